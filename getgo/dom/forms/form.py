"""Fills in a form and submits it as a browser would."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from pathlib import Path

from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.encoders import sending_encoding
from getgo.dom.forms.controls import (
    BUTTONS,
    SUBMITS,
    TICKED,
    choice_value,
    controls_by_form,
    initial_values,
    is_disabled,
    is_shown,
    kind_of,
)
from getgo.dom.forms.submission import Entries, Upload, encode_body, urlencoded
from getgo.dom.links import WEB
from getgo.dom.text import collapse
from getgo.errors import ExtractError, NoMatch, nearest
from getgo.messages.encoding import known_encoding
from getgo.messages.request import Request
from getgo.urls import origin_of, redact

# ASP.NET, JavaServer Faces and Drupal name here the control whose script sent the form.
_SENDERS = ("__EVENTTARGET", ".faces.source", ":_idcl", ":_link_hidden_", "_triggering_element_name")
_Filled = dict[Element, list[str | Upload]]


class Form:
    """A form on a page, as `Node.form` gives it. It never changes, so one form can make many requests."""

    def __init__(self, element: Element, document: Document) -> None:
        forms = controls_by_form(document)
        owning = (form for form, controls in forms.items() if element in controls)
        form = element if element.tag == "form" else next(owning, None)
        if form is None:
            raise NoMatch(f"the {element.tag} that was selected on {document.name} belongs to no form")
        self._form, self._document = form, document
        self._added: dict[str, object] = {}
        self._controls = forms.get(form, [])
        self._named: dict[str, list[Element]] = {}
        for control in self._controls:
            if name := control.attr("name"):
                self._named.setdefault(name, []).append(control)
        buttons = [control for control in self._controls if kind_of(control) in SUBMITS]
        self._is_button_chosen = element in buttons
        self._button = element if element in buttons else next(iter(buttons), None)

    @property
    def names(self) -> list[str]:
        """The names that `request` accepts."""
        return list(self._named | self._added)

    @property
    def fields(self) -> dict[str, str]:
        """What would be sent as the form stands. Of several values with one name, this has the last."""
        return {name: value for name, value in self._entries({})[0] if isinstance(value, str)}

    @property
    def prompts(self) -> dict[str, str]:
        """The names that a person is shown a control for, each with its type."""
        return {
            name: kind_of(control)
            for name, controls in self._named.items()
            for control in controls
            if kind_of(control) not in BUTTONS and is_shown(control) and not is_disabled(control)
        }

    @property
    def passwords(self) -> set[str]:
        """The names of its password boxes, shown or not."""
        return {name for name, controls in self._named.items() if "password" in map(kind_of, controls)}

    def without_button(self) -> Form:
        """A copy that is sent as a script's `submit()` sends it: with no button pressed."""
        form = copy(self)
        form._button = None
        return form

    def add(self, values: Mapping[str, object] | None = None, /, **fields: object) -> Form:
        """A copy that also sends these fields, unchecked, as a script on the page might have made it."""
        form = copy(self)
        form._added = {**self._added, **(values or {}), **fields}
        return form

    def request(self, values: Mapping[str, object] | None = None, /, **fields: object) -> Request:
        """The request that submitting makes. Names that are not identifiers go in `values`.

        A value is text or a number, a list of them, True or False for a checkbox, a `Path` or a
        `(filename, bytes)` pair for a file, or None to leave the field out. Naming a submit button
        presses it; a postback presses none. Raises `NoMatch` for a name or choice that the form lacks, and
        `ExtractError` if only a script could submit it.
        """
        entries, button = self._entries({**(values or {}), **fields})

        def setting(name: str) -> str:
            own = None if button is None else button.attr("form" + name)
            return (self._form.attr(name) or "" if own is None else own).strip()

        document, encoding = self._document, self._encoding()
        url = document.resolve(setting("action") or document.url) or ""
        if not url.startswith(WEB):
            raise ExtractError(
                f"the form on {document.name} has the action {redact(setting('action'))[:200]!r}, which "
                "gives no http or https URL. Write the Request yourself, from the form's fields."
            )
        if setting("method").lower() == "post":
            body, content_type = encode_body(entries, setting("enctype").lower(), encoding)
            headers = {"Content-Type": content_type}
            if document.url.startswith(WEB):
                headers["Origin"] = origin_of(Request(document.url).url)
            request = Request(url, data=body, headers=headers)
        else:
            address, mark, fragment = url.partition("#")
            request = Request(f"{address.partition('?')[0]}?{urlencoded(entries, encoding)}{mark}{fragment}")
        request.referer = document.url.partition("#")[0] or None
        return request

    def _encoding(self) -> str:
        labels = (self._form.attr("accept-charset") or "").replace(",", " ").split()
        return sending_encoding(next(filter(None, map(known_encoding, labels)), self._document.encoding))

    def _entries(self, given: dict[str, object]) -> tuple[Entries, Element | None]:
        """What is sent, in page order, and the button that is pressed."""
        filled: _Filled = {}
        for name in self._named:
            filled |= self._initial(name)
        for name, value in given.items():
            if name in self._named and name not in self._added:
                filled |= self._fill(name, value)
            elif name not in self._added:
                raise NoMatch(
                    f"the form on {self._document.name} has no field {name!r}.{_hint(name, self.names)} "
                    "To send a field that a script would add, use form.add()."
                )
        pressed = [control for control, sent in filled.items() if sent and kind_of(control) in SUBMITS]
        added = {name: _as_entries(given.get(name, value)) for name, value in self._added.items()}
        sending = {control.attr("name") or "": sent for control, sent in filled.items()} | added
        is_postback = any(any(sent) and name.endswith(_SENDERS) for name, sent in sending.items())
        default = None if is_postback and not self._is_button_chosen else self._button
        button = pressed[0] if pressed else default
        if (
            button is not None
            and not pressed
            and button.attr("name") not in given
            and not is_disabled(button)
        ):
            filled[button] = [choice_value(button)]
        entries: Entries = []
        for control in self._controls:
            name, sent = control.attr("name") or "", filled.get(control, [])
            if sent and kind_of(control) == "image":
                entries += [(f"{name}.{axis}" if name else axis, "0") for axis in "xy"]
            elif name and name not in self._added:
                entries += [(name, value) for value in sent]
                if sent and (dirname := control.attr("dirname")):
                    entries.append((dirname, "rtl" if control.matches(":dir(rtl)") else "ltr"))
        entries += [(name, each) for name, sent in added.items() for each in sent]
        return entries, button

    def _initial(self, name: str) -> _Filled:
        filled: _Filled = {}
        ticked = [c for c in self._named[name] if kind_of(c) == "radio" and c.attr("checked") is not None]
        for control in self._named[name]:
            kind = kind_of(control)
            if is_disabled(control) or (kind == "radio" and [control] != ticked[-1:]):
                filled[control] = []
            elif kind == "hidden" and name.lower() == "_charset_":
                filled[control] = [self._encoding()]
            else:
                filled[control] = [Upload("", b"")] if kind == "file" else [*initial_values(control)]
        return filled

    def _fill(self, name: str, value: object) -> _Filled:
        controls = self._named[name]
        if value is None:
            return {control: [] for control in controls}
        # A hidden input beside a choice of the same name is its fallback, and stays as it is.
        choices = [control for control in controls if kind_of(control) in TICKED]
        if not choices and all(kind_of(control) in SUBMITS for control in controls):
            choices = controls
        if choices:
            chosen = set(choices[:value] if isinstance(value, bool) else self._choose(name, choices, value))
            return {control: [choice_value(control)] if control in chosen else [] for control in choices}
        sent = _as_entries(value)
        controls = [control for control in controls if kind_of(control) not in SUBMITS]
        if selects := [control for control in controls if control.tag == "select"]:
            options = [option for select in selects for option in select.select("option")]
            sent, controls = [choice_value(option) for option in self._choose(name, options, value)], selects
        elif any(kind_of(c) == "file" for c in controls) and not all(isinstance(v, Upload) for v in sent):
            raise ExtractError(f"{name!r} on {self._document.name} takes a Path or a (filename, bytes) pair")
        shares: _Filled = {control: sent[place : place + 1] for place, control in enumerate(controls)}
        shares[controls[-1]] += sent[len(controls) :]
        return shares

    def _choose(self, name: str, choices: list[Element], value: object) -> list[Element]:
        """The choices that have these values, or else these labels."""
        known = {label: choice for choice in reversed(choices) if (label := collapse(choice.text))}
        known |= {choice_value(choice): choice for choice in reversed(choices)}
        wanted = [str(each) for each in _as_entries(value)]
        for each in wanted:
            if each not in known:
                raise NoMatch(
                    f"{name!r} on {self._document.name} has no choice {each[:80]!r}."
                    f"{_hint(each, [choice_value(choice) for choice in choices], *known)}"
                )
        return [known[each] for each in wanted]


def _as_entries(value: object) -> list[str | Upload]:
    if isinstance(value, Path):
        return [Upload(value.name, value.read_bytes())]
    if isinstance(value, tuple) and len(value) in (2, 3) and isinstance(value[1], bytes):
        return [Upload(*value)]
    if isinstance(value, list | tuple | set | frozenset):
        return [each for part in value for each in _as_entries(part)]
    if isinstance(value, bytes):
        raise ExtractError("a form's value cannot be bytes; give text, or a (filename, bytes) pair")
    return [] if value is None else [str(value).lower() if isinstance(value, bool) else str(value)]


def _hint(word: str, names: list[str], *aliases: str) -> str:
    printable = [name for name in (*names, *aliases) if name.isprintable()]
    listed = ", ".join(repr(name[:60]) for name in names[:12]) + (", ..." if len(names) > 12 else "")
    return nearest(word, printable) or f" It has {listed or 'none'}."
