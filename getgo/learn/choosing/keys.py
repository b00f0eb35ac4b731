"""Chooses the key. Rows with one key become one, so a wrong key loses data, and none is better than that."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from getgo.learn.choosing.links import OWN_NAMES, LinkField
from getgo.learn.texts import words_of
from getgo.learn.trials import Row, Table, has_value

_IDENTIFIERS = {"id", "uuid", "guid", "sku", "upc", "ean", "gtin", "isbn", "asin", "doi"}
_FEWEST_TEXTS = 8
_LONG_TEXT = 50


def choose_key(table: Table, pages: list[list[Row]], links: list[LinkField], address: str) -> list[str]:
    """Give the table its `key`, and a field for that if it needs one. `pages` are each page's rows."""
    fields, rows = table["fields"], [row for page in pages for row in page]
    if "each" in table:
        key = _identifying_field(fields, rows) or _own_link(fields, rows, links, address)
        key = key or _long_text(fields, rows)
    else:
        key = _own_address(fields, rows[0], address)
    names = [key] if key else []
    # Left to itself, a field named `id` would be the key.
    if key or "id" in fields:
        table["key"] = names
    return names


def _own_address(fields: Table, row: Row, address: str) -> str | None:
    """One page says nothing of whether every page has an identifier, but each has an address."""
    key = next((each for each in OWN_NAMES if each not in fields or row[each] == address), None)
    if not (address and key):
        return None
    fields[key] = {"request": "url"}
    return key


def _identifying_field(fields: Table, rows: list[Row]) -> str | None:
    named = [each for each in fields if "".join(words_of(each)) in _IDENTIFIERS]
    named += [each for each in OWN_NAMES if each in fields and str(rows[0][each]).startswith("http")]
    # An API puts a record's own number first, and those of what it refers to later.
    named += [each for each in list(fields)[:1] if each.lower().endswith("id") and "json" in fields[each]]
    return next((each for each in named if _tells_apart([row[each] for row in rows], rows)), None)


def _own_link(fields: Table, rows: list[Row], links: list[LinkField], address: str) -> str | None:
    for link in links:
        if link.is_own and (address or link.name in fields) and _tells_apart(link.urls, rows):
            fields.setdefault(link.name, link.options)
            return link.name
    return None


def _tells_apart(values: Sequence[object], rows: list[Row]) -> bool:
    """Whether every row has a value, and shares it only with copies of itself."""
    are_single = all(has_value(each) and not isinstance(each, list | dict) for each in values)
    if len(values) != len(rows) or not are_single:
        return False
    pairs = list(zip(values, rows, strict=True))
    owners = dict(pairs)
    return 2 * len(owners) > len(rows) and all(owners[value] == row for value, row in pairs)


def _long_text(fields: Table, rows: list[Row]) -> str | None:
    """A field such as a quotation. Beside a date or a number, the same words may well come twice."""
    if len(rows) < _FEWEST_TEXTS or any(each.get("type", "url") != "url" for each in fields.values()):
        return None
    for name in fields:
        values = [row[name] for row in rows]
        are_texts = all(isinstance(each, str) and " " in each for each in values)
        if are_texts and median(map(len, values)) > _LONG_TEXT and len(set(values)) == len(values):
            return str(name)
    return None
