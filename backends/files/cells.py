"""Items as rows of cells, for the formats that have columns.

In the journal a cell that JSON has no type for is a pair of its kind and its text: ["date", "2026-03-04"].
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from math import isfinite
from pathlib import Path
from types import NoneType
from typing import Any

import msgspec

from getgo.errors import ItemError
from getgo.items.encode import scalar, to_json
from getgo.items.shape import fields_of, label_of

Cell = str | int | float | bool | None | list[str]
Cells = dict[str, Cell]

_NATIVE = frozenset({str, int, bool, NoneType})
_KINDS = {Decimal: "decimal", datetime: "datetime", date: "date", time: "time", bytes: "bytes"}
_decode = msgspec.json.Decoder().decode


def row_of(item: Any) -> Cells:
    """Raises `ItemError`, naming the field, for a value that cannot be stored."""
    fields = fields_of(item)
    if not fields:
        raise ItemError(f"this {label_of(item)} has no fields, so it cannot be a row")
    return {
        name: value if type(value) in _NATIVE else _cell(value, item, name) for name, value in fields.items()
    }


def row_line(item: Any) -> bytes:
    return to_json(row_of(item), label_of(item)) + b"\n"


def read_rows(journal: Path) -> Iterator[Cells]:
    with journal.open("rb") as lines:
        yield from map(_decode, lines)


def text_of(cell: Cell) -> str:
    """The cell as a person reads it: numbers, lists and dicts as in JSON, dates as in ISO 8601."""
    if isinstance(cell, list):
        return cell[1]
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else str(cell)


def _cell(value: Any, item: Any, name: str) -> Cell:
    if type(value) is float and isfinite(value):
        return value
    text = to_json(value, f"{label_of(item)}.{name}").decode()
    value = scalar(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if text.startswith('"'):
        text = _decode(text)
    return [_KINDS.get(type(value)) or _list_kind(value) or "text", text]


def _list_kind(value: Any) -> str | None:
    """A list of one plain type is of a kind such as "list str". An empty one is just a "list"."""
    if type(value) in (list, tuple, set, frozenset):
        types = set(map(type, value)) - {NoneType}
        if not types:
            return "list"
        if types in ({str}, {float}, {bool}) or (
            types == {int} and all(abs(each or 0) < 2**63 for each in value)
        ):
            return f"list {types.pop().__name__}"
    return None
