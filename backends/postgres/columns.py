"""How values go into PostgreSQL's columns. The driver and the server would round, cut and guess zones."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

from getgo.backends.sql.dialect import Column, Notify
from getgo.backends.sql.values import Json, convert, from_json
from getgo.errors import ItemError
from getgo.items.encode import to_json

KINDS: dict[str, type] = {
    "bool": bool,
    "int2": int,
    "int4": int,
    "int8": int,
    "float4": float,
    "float8": float,
    "numeric": Decimal,
    "text": str,
    "varchar": str,
    "bpchar": str,
    "bytea": bytes,
    "date": date,
    "timestamp": datetime,
    "timestamptz": datetime,
    "time": time,
    "interval": timedelta,
    "uuid": UUID,
    "json": Json,
    "jsonb": Json,
}
"""By the catalog's name for each type. Any other type is given text, which the server parses."""

AS_TEXT = (None, Decimal, UUID, Json)
"""These travel as text, so that the codecs on a user's own connection play no part."""

_BITS = {"int2": 15, "int4": 31, "int8": 63}
_JSON_ESCAPE = re.compile(r"\\\\|\\u0000")
_NUL_NOTE = "PostgreSQL cannot store NUL, so it is stored as ␀ (U+2400)"


@dataclass(kw_only=True)
class PostgresColumn(Column):
    base: str
    """The catalog's name for its type, or its elements' type, with any domain resolved."""
    modifier: int
    array: bool
    labels: list[str] | None
    comment: str | None

    def takes(self, values: Sequence[Any]) -> bool:
        kinds = set(map(type, values)) - {NoneType}
        if self.array or self.modifier >= 0 or kinds != {KINDS.get(self.base)}:
            return not kinds
        if kinds == {str}:
            return not any("\0" in value for value in values if value)
        if kinds == {int}:
            return max(map(int.bit_length, filter(None, values)), default=0) <= _BITS[self.base]
        return self.base in ("bool", "float8", "bytea", "date")

    def fit(self, value: Any, note: Notify) -> Any:
        if not self.array:
            return self._single(value, note)
        elements = from_json(str(value)) if type(value) is Json else None
        if not isinstance(elements, list):
            raise ValueError("it is not a list")
        return self._elements(elements, note)

    def _elements(self, values: list[Any], note: Notify) -> list[Any]:
        nested = KINDS.get(self.base) is not Json
        return [
            self._elements(each, note) if nested and isinstance(each, list) else self._single(each, note)
            for each in values
        ]

    def _single(self, value: Any, note: Notify) -> Any:
        kind = KINDS.get(self.base)
        if value is None:
            return None
        if kind is Json:
            return _json(value, note)
        if isinstance(value, dict):
            value = _json(value, note)
        if kind is str and type(value) is not str:
            note(f"the column is {self.type}, so other values are stored as text too")
        value = convert(value, kind or str)
        if isinstance(value, str) and "\0" in value:
            note(_NUL_NOTE)
            value = value.replace("\0", "␀")
        if self.labels and value not in self.labels:
            raise ValueError(f"its values are {', '.join(self.labels)}")
        if kind in _LIMITS:
            _LIMITS[kind](self, value)
        if kind is datetime and (value.tzinfo is None) == (self.base == "timestamptz"):
            return _in_utc(value, note)
        return str(value) if kind in AS_TEXT else value


def _json(value: Any, note: Notify) -> str:
    try:
        if isinstance(value, bytes):
            raise ValueError
        text = str(value) if type(value) is Json else to_json(value).decode()
    except ItemError:
        raise ValueError from None
    if "\\u0000" not in text:
        return text
    visible = _JSON_ESCAPE.sub(lambda match: "␀" if match[0] == "\\u0000" else match[0], text)
    if visible != text:
        note(_NUL_NOTE)
    return visible


def _in_utc(value: datetime, note: Notify) -> datetime:
    if value.tzinfo is None:
        note("the column has time zones, so a time without one is taken as UTC")
        return value.replace(tzinfo=UTC)
    note("the column has no time zones, so a time with one is stored in UTC")
    return value.astimezone(UTC).replace(tzinfo=None)


def _check_int(column: PostgresColumn, value: int) -> None:
    if not -(2 ** _BITS[column.base]) <= value < 2 ** _BITS[column.base]:
        raise ValueError("it is out of range")


def _check_float(column: PostgresColumn, value: float) -> None:
    if column.base == "float4" and value == value:
        # A real is shown with the fewest digits that identify it, and those must be the value's own.
        single = _single_precision(value)
        spellings = (float(f"{single:.{digits}g}") for digits in range(6, 10))
        if value not in (single, next(each for each in spellings if _single_precision(each) == single)):
            raise ValueError("it would be rounded")


def _single_precision(value: float) -> float:
    return array("f", [value])[0]


def _check_decimal(column: PostgresColumn, value: Decimal) -> None:
    if column.modifier >= 0 and value.is_finite() and value:
        precision, packed = divmod(column.modifier - 4, 2**16)
        scale = (packed ^ 1024) - 1024
        if value.adjusted() >= precision - scale:
            raise ValueError("it is out of range")
        _, digits, exponent = value.as_tuple()
        if (excess := -int(exponent) - scale) > 0 and any(digits[-excess:]):
            raise ValueError("it would be rounded")


def _check_text(column: PostgresColumn, value: str) -> None:
    if 0 <= column.modifier < len(value) + 4:
        raise ValueError(f"it has {len(value):,} characters")


def _check_time(column: PostgresColumn, value: datetime | time) -> None:
    if isinstance(value, time) and value.tzinfo:
        raise ValueError("it would lose its zone")
    if column.modifier >= 0 and value.microsecond % 10 ** (6 - column.modifier):
        raise ValueError("it would be rounded")


_LIMITS: dict[type | None, Callable[[PostgresColumn, Any], None]] = {
    int: _check_int,
    float: _check_float,
    Decimal: _check_decimal,
    str: _check_text,
    datetime: _check_time,
    time: _check_time,
}
