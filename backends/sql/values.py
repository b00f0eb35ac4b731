"""The kinds of value that a column holds, each a Python type, and the lossless ways between them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

import msgspec

from getgo.items.encode import scalar
from getgo.items.shape import field_names


class Json(str):
    """A nested value, already encoded."""

    __slots__ = ()


SCALARS: tuple[type, ...] = (bool, int, float, Decimal, str, bytes, datetime, date, time, timedelta, UUID)
NUMBERS = frozenset({int, float, Decimal})

from_json = msgspec.json.Decoder(float_hook=Decimal).decode


def value_kind(hint: Any) -> type | None:
    """The kind that a field's type declares. None if only its values can tell."""
    cls = get_origin(hint) or hint
    if cls is Literal or (isinstance(cls, type) and issubclass(cls, Enum)):
        kinds = {type(scalar(choice)) for choice in get_args(hint) or hint}
        return value_kind(kinds.pop()) if len(kinds) == 1 else None
    if not isinstance(cls, type):
        return None
    for kind in SCALARS:
        if issubclass(cls, kind):
            return kind
    return Json if issubclass(cls, Mapping | Sequence | Set) or field_names(cls) is not None else None


def convert(value: Any, kind: type) -> Any:
    """`value` as that kind. Raises `ValueError` unless the result says exactly the same."""
    if type(value) is kind:
        return value
    if kind is str:
        return to_text(value)
    if kind in NUMBERS and type(value) in (*NUMBERS, str):
        return _as_number(value, kind)
    if kind is datetime and type(value) is date:
        return datetime.combine(value, time())
    if type(value) is str and kind in _READERS:
        return _READERS[kind](value)
    raise ValueError


_READERS: dict[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
    UUID: UUID,
}


def to_text(value: Any) -> str:
    """A value as JSON spells it, without the quotes. Raises `ValueError` for bytes."""
    if isinstance(value, bytes):
        raise ValueError
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(msgspec.to_builtins(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_number(value: Any, kind: type) -> Any:
    try:
        # By way of its text, the float 19.99 is 19.99 and not 19.98999999999999843...
        exact = Decimal(str(value))
        if isinstance(value, str) and (str(exact) != value or not exact.is_finite()):
            raise ValueError  # Such as 007, which no number gives back.
        if kind is int and exact.adjusted() > 100:
            raise ValueError  # 1e999999999 would take minutes to write out.
        number = kind(exact)
        if Decimal(str(number)) == exact or exact.is_nan():
            return number
    except ArithmeticError:
        pass
    raise ValueError
