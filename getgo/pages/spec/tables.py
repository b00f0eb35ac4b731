"""A rules file's `[[page]]` tables as page specs."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from getgo.errors import UsageError
from getgo.pages.spec.options import PageOptions, at, check_keys
from getgo.pages.spec.types import FieldSpec, PageSpec
from getgo.pages.values.convert import TYPES

_PAGE_KEYS = ["name", "fields", *(PageOptions.__annotations__.keys() - {"plugins", "pipelines"})]
_DEEPEST = 20


def specs_of_tables(tables: object) -> list[PageSpec]:
    """Raises `UsageError`. Pages may share a name, and so a table; reports then call the second `name#2`."""
    if not (isinstance(tables, list) and tables and all(isinstance(each, dict) for each in tables)):
        raise UsageError("it needs at least one [[page]] table, with two pairs of brackets")
    specs = []
    names: Counter[str] = Counter()
    for number, table in enumerate(tables):
        with at(number):
            check_keys(table, _PAGE_KEYS, "a page")
            name = table.get("name", "items")
            if not (isinstance(name, str) and name):
                with at("name"):
                    raise UsageError("a page's name is text: the name of its table")
            names[name] += 1
            label = name if names[name] == 1 else f"{name}#{names[name]}"
            options: Any = {key: value for key, value in table.items() if key not in ("name", "fields")}
            specs.append(PageSpec(label, name, options, _fields(label, table.get("fields", {}))))
    return [replace(each, fields=tuple(_typed(field, specs) for field in each.fields)) for each in specs]


def _typed(field: FieldSpec, pages: list[PageSpec]) -> FieldSpec:
    """A `parent` field that says nothing of its type has that of the field which it copies."""
    name = field.options.get("parent")
    if not name or field.options.keys() - {"parent", "required", "default", "keep"}:
        return field
    name = field.name if name is True else name
    givers = [
        each.options for page in pages for each in page.fields if each.name == name and each is not field
    ]
    kinds = {(str(each.get("type")), each.get("list") is True) for each in givers if "parent" not in each}
    if len(kinds) != 1:
        return field
    kind, many = kinds.pop()
    copied: Any = {"list": many} | ({"type": kind} if kind in TYPES and kind != "url" else {})
    return replace(field, options=field.options | copied)


def _fields(owner: str, table: object, depth: int = 0) -> tuple[FieldSpec, ...]:
    with at("fields", label=owner):
        if not isinstance(table, dict):
            raise UsageError("fields is a table of names and selectors")
        if depth > _DEEPEST:
            raise UsageError(f"fields are nested more than {_DEEPEST} deep")
    return tuple(_field(f"{owner}.{name}", name, given, depth) for name, given in table.items())


def _field(label: str, name: str, given: object, depth: int) -> FieldSpec:
    with at("fields", name, label=label):
        if not isinstance(given, str | dict):
            hint = ". Keys of the page go above [page.fields]" if name in _PAGE_KEYS else ""
            raise UsageError(
                f"a field is a selector, or a table such as {{ css = ... }}, not {given!r}" + hint
            )
        if isinstance(given, str) and name in ("each", "follow", "expect") and not depth:
            raise UsageError("it goes above [page.fields]. For a field of this name, write { css = ... }")
        if isinstance(given, str) and not given.strip():
            raise UsageError('its selector is empty. For the text of the record itself, write { css = "" }')
    options: Any = {"css": given} if isinstance(given, str) else dict(given)
    inner = options.pop("fields", None)
    with at("fields", name):
        return FieldSpec(name, options, fields=None if inner is None else _fields(label, inner, depth + 1))
