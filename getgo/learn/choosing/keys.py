"""Chooses the key. Rows with one key become one, so a wrong key loses data, and none is better than that."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from getgo.learn.choosing.links import OWN_NAMES, LinkField
from getgo.learn.finding.examples import words_of
from getgo.learn.trials import Row, Table, has_value

_IDENTIFIERS = {"id", "uuid", "guid", "sku", "upc", "ean", "gtin", "isbn", "asin", "doi"}
_FEWEST_TEXTS = 8
_LONG_TEXT = 50


def choose_key(table: Table, pages: list[list[Row]], links: list[LinkField], address: str) -> list[str]:
    """Give the table its `key`, and a field for that if it needs one. `pages` are each page's rows."""
    fields, rows = table["fields"], [row for page in pages for row in page]
    key = None
    if "each" not in table:
        # One page says nothing of whether every page has an identifier, but each has an address.
        free = (each for each in OWN_NAMES if each not in fields or rows[0][each] == address)
        if address and (key := next(free, None)):
            fields[key] = {"request": "url"}
    else:
        named = [each for each in fields if "".join(words_of(each)) in _IDENTIFIERS]
        named += [each for each in OWN_NAMES if each in fields and str(rows[0][each]).startswith("http")]
        # An API puts a record's own number first, and those of what it refers to later.
        named += [each for each in list(fields)[:1] if each.lower().endswith("id") and "json" in fields[each]]
        key = next((each for each in named if _tells_apart([row[each] for row in rows], rows)), None)
        for link in links:
            if (
                key is None
                and link.is_own
                and (address or link.name in fields)
                and _tells_apart(link.urls, rows)
            ):
                key = link.name
                fields.setdefault(key, link.options)
        key = key or _long_text(fields, rows)
    # Left to itself, a field named `id` would be the key.
    if key or "id" in fields:
        table["key"] = [key] if key else []
    return [key] if key else []


def _tells_apart(values: Sequence[object], rows: list[Row]) -> bool:
    """Whether every row has a value, and shares it only with copies of itself."""
    if len(values) != len(rows) or not all(
        has_value(each) and not isinstance(each, list | dict) for each in values
    ):
        return False
    owners = dict(zip(values, rows, strict=True))
    return 2 * len(owners) > len(rows) and all(
        owners[each] == row for each, row in zip(values, rows, strict=True)
    )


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
