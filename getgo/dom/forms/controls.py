"""A form's controls, and what each sends."""

import re
from collections.abc import Iterator
from itertools import takewhile

from turbohtml import Element, Namespace, Token, TokenType, tokenize

from getgo.dom.document import Document
from getgo.dom.text import is_hidden
from getgo.messages.encoding import decode_as

CONTROLS = "input, select, textarea, button"
SUBMITS = ("submit", "image")
BUTTONS = (*SUBMITS, "button", "reset")
TICKED = ("checkbox", "radio")
"""Kinds of control, as `kind_of` gives them."""
_SPACE = re.compile(r"[ \t\n\f\r]+")
_COLOR = re.compile(r"#[0-9a-fA-F]{6}")


def kind_of(control: Element) -> str:
    """An input's type, a button's ("submit" unless it says otherwise), or "select" or "textarea"."""
    stated = (control.attr("type") or "").lower()
    if control.tag == "button":
        return stated if stated in ("button", "reset") else "submit"
    return (stated or "text") if control.tag == "input" else control.tag


def controls_by_form(document: Document) -> dict[Element, list[Element]]:
    """Each form's controls, in page order. Worked out once for a page."""
    forms: dict[Element, list[Element]] = document.memo.setdefault(controls_by_form, {})
    if not forms:
        for control, form in _owned(document):
            forms.setdefault(form, []).append(control)
    return forms


def _owned(document: Document) -> Iterator[tuple[Element, Element]]:
    latest, enclosed = None, None
    for element in document.tree.select(f"form, {CONTROLS}"):
        if element.tag == "form":
            latest = element
            continue
        name = element.attr("form")
        form = element.closest("form") if name is None else document.by_id.get(name)
        if form is None and name is None and latest is not None:
            enclosed = set(_enclosed_in_source(document)) if enclosed is None else enclosed
            form = latest if (_signature(latest), _signature(element)) in enclosed else None
        if form is not None and form.tag == "form" and element.namespace is Namespace.HTML:
            yield element, form


def _enclosed_in_source(document: Document) -> Iterator[tuple[object, object]]:
    """Each form with the controls before its end tag, which it owns even where the tree closed it early."""
    form, source = None, document.source
    for token in tokenize(source if isinstance(source, str) else decode_as(source, document.encoding)):
        if token.type is TokenType.END_TAG and token.tag == "form":
            form = None
        elif token.type is TokenType.START_TAG:
            if form is not None:
                yield form, _signature(token)
            elif token.tag == "form":
                form = _signature(token)


def _signature(tag: Element | Token) -> object:
    """What tells a tag in the source from others, and is the same on its element."""
    return tag.tag, *(tag.attr(name) or "" for name in ("id", "name", "type", "value", "action"))


def is_disabled(control: Element) -> bool:
    """True if the control, or a fieldset around it, is disabled."""
    return control.matches(":disabled")


def is_shown(control: Element) -> bool:
    """False if the markup within its form keeps it from a person. The whole form may be in a dialog."""
    if kind_of(control) == "hidden" or control.attr("tabindex") == "-1":
        return False
    around = takewhile(lambda each: isinstance(each, Element) and each.tag != "form", control.ancestors)
    return not any(
        is_hidden(each) or each.matches("[aria-hidden=true], .hide, .hidden")
        for each in (control, *around)
        if isinstance(each, Element)
    )


def choice_value(control: Element) -> str:
    """What a checkbox, radio button, submit button or option sends when it is chosen."""
    value = control.attr("value")
    if value is not None:
        return value
    if control.tag == "option":
        return _SPACE.sub(" ", control.text).strip(" ")
    return {"submit": "Submit" if control.tag == "input" else "", "image": ""}.get(kind_of(control), "on")


def initial_values(control: Element) -> list[str]:
    """What a control sends as the page left it. Buttons and file inputs send nothing by themselves."""
    kind = kind_of(control)
    if kind in (*BUTTONS, "file"):
        return []
    if kind in TICKED:
        return [] if control.attr("checked") is None else [choice_value(control)]
    if kind == "select":
        return [choice_value(option) for option in selected_options(control) if not is_disabled(option)]
    if kind == "textarea":
        return [control.text]
    if kind == "color":
        value = control.attr("value") or ""
        return [value.lower() if _COLOR.fullmatch(value) else "#000000"]
    # The tree's library knows how each type of input cleans its value, but only inside a form.
    attributes = {name: control.attr(name) for name in ("type", "value", "min", "max", "step", "multiple")}
    alone = Element("input", {"name": "field"} | {name: v for name, v in attributes.items() if v is not None})
    return [value for _, value in Element("form", children=[alone]).form_data()]


def selected_options(select: Element) -> list[Element]:
    """The options that are chosen as the page loads; in a drop-down list, by default, the first."""
    options = select.select("option")
    chosen = select.select("option[selected]")
    if select.attr("multiple") is not None:
        return chosen
    size = "".join(takewhile(str.isdigit, (select.attr("size") or "").strip())).lstrip("0")
    if chosen or size not in ("", "1"):
        return chosen[-1:]
    return [option for option in options if not is_disabled(option)][:1]
