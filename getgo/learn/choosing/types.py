"""A field's type. It gets one only if every value on the page converts, and loses nothing by it."""

from __future__ import annotations

import re
from typing import Any

from getgo.errors import ExtractError
from getgo.learn.finding.examples import Example
from getgo.learn.texts import AMOUNT, GLUED, TITLE_WORDS
from getgo.learn.trials import Row, Table, read_page, rows_of
from getgo.pages.read.part import Part
from getgo.pages.spec.options import several
from getgo.pages.values.convert import TYPES, converter

_CODE = re.compile(
    r"(?:^|[\W_])(?:id|sku|upc|ean|gtin|isbn|zip|postcode|code|phone|tel|version)\d*(?:$|[\W_])", re.I
)
_DIGITS_AS_CODE = re.compile(r"(?<![\d.,])(?<!\d[ '])0\d|\d{16}|^\+\d{6}")
_INTEGER = re.compile(r"\D*(?:\d+|\d{1,3}(?:[, ]\d{3})+)\D*")
_MONEY = re.compile(r"price|cost|amount|total|[$¢-¥₠-₿]", re.I)
_CLOCK = re.compile(
    r"\d:\d\d|\d ?(?:[ap]\.?m\b|h ?\d|uhr|[時时시])|\d{4}[ ,]\D*\d\d?\.\d\d|noon|midnight", re.I
)
_WHEN = re.compile(r"date|time|day|when|ed(?:_at|_on)?$", re.I)
_LONGEST_DATE = 45


def add_types(
    table: Table, examples: list[Example], pages: list[Part], are_given: bool = True
) -> list[list[Row]]:
    """Give each field the type that all its values on `pages` have. Returns each page's rows without types.

    A field that does not read its example on the first is dropped; if they `are_given`, that raises
    `ExtractError`.
    """
    rows = [read_page(table, pages[0])[0], *(rows_of(table, each) for each in pages[1:])]
    for example in examples:
        options = table["fields"][example.name]
        values = [[value for row in each for value in several(row[example.name])] for each in rows]
        if not (values[0] if "type" in options else any(map(example.is_shown_by, values[0]))):
            if not are_given and len(table["fields"]) > 1:
                del table["fields"][example.name]
                continue
            raise ExtractError(
                f"{example.name} is in the page, but no rule was found to read it. Try another record"
            )
        typed = {} if "type" in options else choose_type(example, [each for page in values for each in page])
        # The page's language, or an element inside the value, may still stand in the way.
        alone = table | {"follow": [], "fields": {example.name: options | typed}}
        if typed and all(rows_of(alone, page) for page, found in zip(pages, rows, strict=True) if found):
            options |= typed
    return rows


def choose_type(example: Example, values: list[Any]) -> dict[str, str]:
    """The `type`, and the options that it needs; nothing for text, or for JSON that has its own types."""
    if not all(isinstance(each, str) for each in values) or _CODE.search(example.name):
        return {}
    texts = set(values) - {""}
    if not texts or not TITLE_WORDS.isdisjoint(example.words):
        return {}
    if (example.members or [example.whole])[0].is_number or all(map(AMOUNT.fullmatch, texts)):
        return _number_type(example, texts) or _date_type(texts)
    # A date takes two words at most. Others would be lost, unless the field is there for the date.
    is_wordy = any(len(re.findall(r"[^\W\d]{4,}|(?<!\S)[^\W\d]{3}(?!\S)", each)) > 2 for each in texts)
    return {} if is_wordy and not _WHEN.search(example.name) else _date_type(texts)


def _number_type(example: Example, texts: set[str]) -> dict[str, str]:
    currencies = {"".join(found.groups()) for each in texts if (found := AMOUNT.fullmatch(each))} - {""}
    if len(currencies) > 1 or any(map(_DIGITS_AS_CODE.search, texts)):
        return {}
    # Words around the numbers must be a caption that they all have, and not part of a code such as "A7".
    is_mixed = len({bool(AMOUNT.fullmatch(each)) for each in texts}) > 1
    if is_mixed or (not currencies and any(map(GLUED.search, texts))):
        return {}
    may_have_cents = currencies or _MONEY.search(example.name + min(texts))
    if not may_have_cents and all(map(_INTEGER.fullmatch, texts)) and _converts(texts, {"type": "int"}):
        return {"type": "int"}
    points = [each for each in ".," if _converts(texts, {"type": "decimal", "decimal": each})]
    if points != [","] and _converts(texts, {"type": "decimal"}):
        return {"type": "decimal"}
    return {"type": "decimal", "decimal": points[0]} if len(points) == 1 else {}


def _date_type(texts: set[str]) -> dict[str, str]:
    if any(len(each) > _LONGEST_DATE or not re.search(r"(?<!\d)\d{4}(?!\d)", each) for each in texts):
        return {}
    plain = {"type": "datetime" if any(map(_CLOCK.search, texts)) else "date"}
    orders = [each for each in ("dmy", "mdy") if _converts(texts, plain | {"order": each})]
    if len(orders) == 1:
        return plain | {"order": orders[0]}
    # Dates such as 03/03/2026 convert either way, and say nothing of the next page's.
    is_open = any(re.search(r"(?<![\d-])\d\d?[-/.]\d\d?[-/.]\d{4}", each) for each in texts)
    return plain if orders and not is_open else {}


def _converts(texts: set[str], options: Any) -> bool:
    convert = converter(TYPES[options["type"]], options)
    try:
        for text in texts:
            convert(text)
    except (ValueError, ArithmeticError):
        return False
    return True
