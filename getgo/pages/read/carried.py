"""The values that a visit brings to its page, for `column` and `parent` fields to read."""

from __future__ import annotations

from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

_DECODE = {False: msgspec.json.Decoder().decode, True: msgspec.json.Decoder(float_hook=Decimal).decode}


class Passed(NamedTuple):
    """A page on the way from the start."""

    kind: str
    url: int
    """A checksum."""
    had_parents: bool


class Carried(Struct, frozen=True, omit_defaults=True):
    """Values are JSON texts, so that a page reads the same with or without state and workers."""

    column: dict[str, str] = {}
    copy: int = 0
    """How many earlier inputs had the same request and columns."""
    line: str = ""
    """Where that input is, for messages."""
    parent: dict[str, str] = {}
    trail: tuple[Passed, ...] = ()
    is_reserve: bool = False
    """The link gave no parent, and another to the same page may."""
    is_partial: bool = False
    """The page is read by itself, as in a test. What it is not given is None, even if it is required."""

    @property
    def salt(self) -> bytes:
        """What sets the visit apart from others to its URL."""
        values = (self.column, self.copy, self.parent)
        return msgspec.json.encode(values, order="sorted") if any(values) else b""

    def find(self, source: str, name: str, *, exact: bool) -> list[Any]:
        """The value as a list of one, if there is one. With `exact`, a fraction is a `Decimal`."""
        text = (self.column if source == "column" else self.parent).get(name)
        return [None] * self.is_partial if text is None else [_DECODE[exact](text)]


NOTHING, UNKNOWN = Carried(), Carried(is_partial=True)
