"""How values go into SQLite's columns, whose declared types convert what they are given."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from types import NoneType
from typing import Any

from getgo.backends.sql.dialect import Column, Notify
from getgo.backends.sql.values import NUMBERS, convert, to_text

# A column without a type keeps each value as it is given. An INTEGER key would stand for the rowid.
TYPES: dict[type | None, str] = {
    None: "",
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "REAL",
    Decimal: "NUMERIC",
    bytes: "BLOB",
}
STRICT_TYPES = TYPES | {None: "ANY", bool: "INT", int: "INT", Decimal: "ANY"}

_AFFINITIES = {"INT": "NUMERIC", "CHAR|CLOB|TEXT": "TEXT", "BLOB|^$|^ANY$": "BLOB", "REAL|FLOA|DOUB": "REAL"}
_LOOKS_NUMERIC = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)


@dataclass(kw_only=True)
class SqliteColumn(Column):
    @cached_property
    def _affinity(self) -> str:
        return next((to for rule, to in _AFFINITIES.items() if re.search(rule, self.type.upper())), "NUMERIC")

    def takes(self, values: Sequence[Any]) -> bool:
        kinds = set(map(type, values)) - {NoneType}
        if kinds == {str}:
            return self._affinity in ("TEXT", "BLOB")
        if kinds and kinds <= {int, bool} and self._affinity != "TEXT":
            return max(map(abs, filter(None, values)), default=0) <= 2**53
        if kinds == {float} and self._affinity != "TEXT":
            return all(value == value for value in values)
        return not kinds

    def fit(self, value: Any, note: Notify) -> Any:
        kind = type(value)
        if kind is bytes or (kind is bool and self._affinity != "TEXT"):
            return value
        if kind in NUMBERS:
            if self._affinity != "TEXT":
                with suppress(ValueError):
                    return self._number(value)
            if self._affinity in ("NUMERIC", "REAL"):
                raise ValueError("SQLite has no NaN, and numbers of about 15 digits. Round it, or store text")
            note("a number is stored as text, and sorts as text")
        text = to_text(value)
        if self._affinity in ("NUMERIC", "REAL") and _LOOKS_NUMERIC.fullmatch(text):
            with suppress(ValueError):
                if str(number := self._number(text)) == text:
                    return number
            raise ValueError("SQLite would turn that text into a number. Declare the column TEXT")
        return text

    def _number(self, value: Any) -> Any:
        if type(value) is not float and self._affinity != "REAL":
            with suppress(ValueError):
                if -(2**63) <= (whole := convert(value, int)) < 2**63:
                    return whole
        number = convert(value, float)
        # SQLite would store NaN as NULL, and keeps a whole float as the integer of its binary value.
        if number != number or (type(value) is int and number != value):
            raise ValueError
        return number
