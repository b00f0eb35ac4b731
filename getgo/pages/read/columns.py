"""The commonest fields, read for all of a page's records at once, at the cost of a hand-written loop.

A column has None wherever the first match does not settle the value. `Field.read` then decides, so that
misses, defaults and errors are dealt with in one place.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import repeat
from math import isfinite
from typing import Any

from getgo.dom.links import WEB
from getgo.dom.node import Node
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.read.raw import figures_reader
from getgo.pages.spec.types import Link
from getgo.pages.values.convert import DATES, NUMBERS

ColumnReader = Callable[[list[Part]], list[Any]]

_SLOW = {"html", "markdown", "own", "url", "query", "follow", "download", "convert", "ajax"}
_AS_THEY_ARE = (str, int, bool, float)
_NEVER_BLANK = frozenset({int, bool, float})


def column_reader(field: Field) -> ColumnReader:
    """The function that gives the field's value in each of some parts. It raises `ExtractError`."""
    read, quick = field.read, _quick(field)
    if quick is None:
        return lambda parts: [read(part) for part in parts]

    def column(parts: list[Part]) -> list[Any]:
        values = quick(parts)
        if all(values) or _NEVER_BLANK.issuperset(map(type, values)):
            return values
        return [
            read(part) if value is None or value == "" else value
            for value, part in zip(values, parts, strict=True)
        ]

    return column


def _quick(field: Field) -> ColumnReader | None:
    options, wanted, source = field.options, field.type, field.source
    if field.nested or wanted.kind is Link or options.keys() & _SLOW:
        return None
    selector = source.selector if source.gives_elements else ""
    shaped = bool(options.keys() & {"re", "map"})
    if options.get("exists") or field.is_url or wanted.many:
        if not selector or shaped or source.attribute:
            return None
        if options.get("exists"):
            return lambda parts: [part.node.first(selector) is not None or None for part in parts]
        if field.is_url:
            return None if wanted.many else lambda parts: [_web_url(part, selector) for part in parts]
        if wanted.kind is not str:
            return None
        return lambda parts: [_texts(part, selector) for part in parts]
    if selector and (wanted.kind in NUMBERS + DATES):
        return _figures(field, selector, shaped)
    raws = _first_raws(field, selector)
    if raws is None or (wanted.kind is str and not shaped and "json" not in options):
        return raws
    ready, shape = wanted.kind if wanted.kind in _AS_THEY_ARE and not shaped else None, field.shape

    def converted(parts: list[Part]) -> list[Any]:
        values = raws(parts)
        if {ready}.issuperset(map(type, values)) and (ready is not float or isfinite(sum(values))):
            return values
        return [None if raw is None else shape(raw, part) for raw, part in zip(values, parts, strict=True)]

    return converted


def _figures(field: Field, selector: str, shaped: bool) -> ColumnReader:
    """Numbers and dates need their elements, whose markup and language say how to read them."""
    attribute, shape, plain = field.source.attribute, field.shape, None if shaped else field.plain
    take: Callable[[Node], str | None] = figures_reader(field.source, field.options, field.type.kind) or (
        (lambda node: node.attr(None, attribute, default=None)) if attribute else Node.text
    )

    def value(part: Part) -> Any:
        node = part.node.first(selector)
        if node is None or (raw := take(node)) is None:
            return None
        return (plain and plain(raw)) or shape(raw, part, node)

    return lambda parts: list(map(value, parts))


def _first_raws(field: Field, selector: str) -> ColumnReader | None:
    source, attribute = field.source, field.source.attribute
    if selector and attribute:
        return lambda parts: [part.node.attr(selector, attribute, default=None) for part in parts]
    if selector:
        return lambda parts: [part.node.text(selector, default=None) for part in parts]
    if field.options.get("request") == "url":
        return lambda parts: [part.url for part in parts]
    if source.kind is None and source.path and (names := source.path.names) is not None:
        return lambda parts: _members(names, [part.data for part in parts])
    return None


def _members(names: list[str], column: list[Any]) -> list[Any]:
    for name in names:
        try:
            column = list(map(dict.get, column, repeat(name)))
        except TypeError:
            column = [each.get(name) if type(each) is dict else None for each in column]
    return column


def _texts(part: Part, selector: str) -> list[str] | None:
    texts = [node.text() for node in part.node.css(selector)]
    return texts if any(texts) else None


def _web_url(part: Part, selector: str) -> str | None:
    url = part.node.url(selector, default=None)
    return url if url and url.startswith(WEB) else None
