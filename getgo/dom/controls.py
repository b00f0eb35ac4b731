"""A form's controls, and what each sends."""

import re
from collections.abc import Iterator
from itertools import takewhile

from turbohtml import Element, Namespace

from getgo.dom.page import Page

CONTROLS = "input, select, textarea, button"
_SPACE = re.compile(r"[ \t\n\f\r]+")
_COLOR = re.compile(r"#[0-9a-fA-F]{6}")
_TABLE_PARTS = ("table", "thead", "tbody", "tfoot", "tr")


def kind_of(control: Element) -> str:
    """An input's type, a button's ("submit" unless it says otherwise), or "select" or "textarea"."""
    stated = (control.attr("type") or "").lower()
    if control.tag == "button":
        return stated if stated in ("button", "reset") else "submit"
    return (stated or "text") if control.tag == "input" else control.tag


def owners(page: Page) -> dict[Element, Element]:
    """The form of each control that has one, in page order. Worked out once for a page."""
    if owners not in page.memo:
        page.memo[owners] = dict(_owned(page))
    found: dict[Element, Element] = page.memo[owners]
    return found


def _owned(page: Page) -> Iterator[tuple[Element, Element]]:
    named = {element.attr("id"): element for element in reversed(page.document.select("[id]"))}
    latest = None
    for element in page.document.select(f"form, {CONTROLS}"):
        if element.tag == "form":
            latest = element
        elif element.namespace is Namespace.HTML:
            name = element.attr("form")
            form = (
                named.get(name) if name is not None else element.closest("form") or _adopter(latest, element)
            )
            if form is not None and form.tag == "form":
                yield element, form


def _adopter(form: Element | None, control: Element) -> Element | None:
    """A form opened between table rows is left empty by the parser, yet owns the controls that follow."""
    if form is None or not isinstance(form.parent, Element) or form.parent.tag not in _TABLE_PARTS:
        return None
    return form if form.closest("table") in control.ancestors else None


def is_disabled(control: Element) -> bool:
    """True if the control, or a fieldset around it, is disabled."""
    return control.matches(":disabled")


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
    if kind in ("submit", "image", "button", "reset", "file"):
        return []
    if kind in ("checkbox", "radio"):
        return [] if control.attr("checked") is None else [choice_value(control)]
    if kind == "select":
        return [choice_value(option) for option in _selected(control) if not is_disabled(option)]
    if kind == "textarea":
        return [control.text]
    if kind == "color":
        value = control.attr("value") or ""
        return [value.lower() if _COLOR.fullmatch(value) else "#000000"]
    # The tree's library knows how each type of input cleans its value, but only inside a form.
    attributes = {name: control.attr(name) for name in ("type", "value", "min", "max", "step", "multiple")}
    alone = Element("input", {"name": "field"} | {name: v for name, v in attributes.items() if v is not None})
    return [value for _, value in Element("form", children=[alone]).form_data()]


def _selected(select: Element) -> list[Element]:
    options = select.select("option")
    chosen = select.select("option[selected]")
    if select.attr("multiple") is not None:
        return chosen
    size = "".join(takewhile(str.isdigit, (select.attr("size") or "").strip())).lstrip("0")
    if chosen or size not in ("", "1"):
        return chosen[-1:]
    return [option for option in options if not is_disabled(option)][:1]
