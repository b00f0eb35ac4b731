"""A rules file's `[[page]]` tables, compiled to what `Page` classes compile to."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any

from getgo.errors import UsageError, nearest
from getgo.items.shape import Record, Shape
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.reader import Reader
from getgo.pages.read.want import FieldType, is_url
from getgo.pages.spec.options import Options, PageOptions, at, checked, several
from getgo.pages.values.convert import TYPES, converter

_PAGE_KEYS = ["name", "fields", *(PageOptions.__annotations__.keys() - {"plugins", "pipelines"})]
_DEEPEST = 20


def compile_pages(tables: object) -> list[Plan]:
    """Raises `UsageError`. Pages may share a name, and so a table; reports then call the second `name#2`."""
    if not (isinstance(tables, list) and tables and all(isinstance(each, dict) for each in tables)):
        raise UsageError("it needs at least one [[page]] table, with two pairs of brackets")
    plans = []
    names: Counter[str] = Counter()
    for number, table in enumerate(tables):
        with at(number):
            check_keys(table, _PAGE_KEYS, "a page")
            name = table.get("name", "items")
            if not (isinstance(name, str) and name):
                with at("name"):
                    raise UsageError("a page's name is text: the name of its table")
            names[name] += 1
            plans.append(_page(name, name if names[name] == 1 else f"{name}#{names[name]}", table))
    return plans


def check_keys(table: dict[str, Any], known: list[str], owner: str) -> None:
    """Raise `UsageError` for the first key of `table` that is not known."""
    for key in table:
        if key not in known:
            with at(key):
                choices = nearest(key, known) or f" It has: {', '.join(sorted(known))}."
                raise UsageError(f'{owner} has no key "{key}".{choices}')


def _page(name: str, label: str, table: dict[str, Any]) -> Plan:
    options: Any = {key: value for key, value in table.items() if key not in ("name", "fields")}
    plan = Plan(label, options)
    key = tuple(dict.fromkeys(several(options.get("key"))))
    fields = _fields(label, table.get("fields", {}), plan.params, key)
    columns = {each.name: _column(each.want) for each in fields}
    with at("key", label=label):
        for each in key:
            if each not in columns:
                raise UsageError(f'key "{each}" is not a field.{nearest(each, columns)}')
    if not fields and (plan.each or not plan.follow):
        raise UsageError(
            f"{label}: it has no [page.fields]" + ("" if plan.each else " and nothing to follow")
        )
    keep = frozenset(each.name for each in fields if each.options.get("keep"))
    expected = frozenset(
        each.name for each in fields if key and not (each.want.required or each.want.optional)
    )
    plan.shape = Shape(name, columns, key, keep, expected)
    plan.reader = Reader(partial(Record, plan.shape))
    plan.reader.key = key
    plan.reader.define(fields, plan.params)
    return plan


def _fields(
    owner: str, table: object, params: list[str], key: tuple[str, ...], depth: int = 0
) -> list[Field]:
    with at("fields", label=owner):
        if not isinstance(table, dict):
            raise UsageError("fields is a table of names and selectors")
        if depth > _DEEPEST:
            raise UsageError(f"fields are nested more than {_DEEPEST} deep")
    return [
        _field(f"{owner}.{name}", name, given, params, name in key, depth) for name, given in table.items()
    ]


def _field(label: str, name: str, given: object, params: list[str], is_key: bool, depth: int) -> Field:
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
        written = {"css": given} if isinstance(given, str) else dict(given)
        inner = written.pop("fields", None)
        options: Options = checked(written, Options)
    nested = None
    if inner is not None:
        with at("fields", name):
            nested = Reader(dict)
            nested.define(_fields(label, inner, params, (), depth + 1), params)
    with at("fields", name, label=label):
        kind, many = dict if nested else _kind(options), options.get("list", False)
        optional = options.get("required") is False or "default" in options or options.get("exists", False)
        required = options.get("required", is_key and not optional)
        field = Field(label, name, options, FieldType(kind, many, required, optional, nested=nested), params)
        if "default" in options and not many and not nested:
            options["default"] = _default(kind, options)
        return field


def _kind(options: Options) -> Any:
    if "type" in options:
        return TYPES[options["type"]]
    mapped = {type(value) for value in options.get("map", {}).values()}
    if options.get("exists") or mapped == {bool}:
        return bool
    if options.get("request") == "status" or mapped == {int}:
        return int
    if mapped and mapped <= {int, float}:
        return float
    is_json = options.keys() & {"json", "js", "json_ld"}
    return Any if is_json and "re" not in options and not is_url(options) else str


def _default(kind: Any, options: Options) -> Any:
    value = options["default"]
    try:
        return value if type(value) is kind else converter(kind, options)(value)
    except ValueError as error:
        with at("default"):
            raise UsageError(f"its default, {value!r}, is not a {kind.__name__}: {error}") from None


def _column(want: FieldType) -> Any:
    return list[want.kind] if want.many else want.kind  # type: ignore[name-defined]
