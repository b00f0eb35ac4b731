"""Items and their values as JSON, with nothing changed or lost."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Mapping, Set, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from math import isfinite
from reprlib import repr as brief
from types import NoneType
from typing import Any
from uuid import UUID

import msgspec

from getgo.errors import ItemError
from getgo.items.shape import Record, field_names, fields_of, label_of

_READY = frozenset({str, int, bool, NoneType, bytes, date, datetime, time, timedelta, UUID})
_SUBCLASSED: tuple[type, ...] = (bool, int, float, Decimal, bytes)
_encode = msgspec.json.Encoder(decimal_format="number").encode


def to_json(value: Any, place: str = "") -> bytes:
    """`value` as JSON: items as objects, decimals as exact numbers, dates as ISO 8601, bytes as base64.

    Raises `ItemError` for what JSON cannot hold, naming the field, within `place` if that is given.
    """
    try:
        return _encode(_plain(value))
    except RecursionError:
        raise ItemError(f"{place or label_of(value)} contains itself, or is nested too deeply") from None
    except (TypeError, ValueError) as error:
        raise _blame(value, place or label_of(value), error) from None


def scalar(value: Any) -> Any:
    """The built-in value behind an enum, path, URL object or subclass. Anything else is returned as it is."""
    if isinstance(value, Enum):
        return scalar(value.value)
    if isinstance(value, str):
        return str.__str__(value)
    for builtin in _SUBCLASSED:
        if isinstance(value, builtin):
            return builtin(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, getattr(sys.modules.get("pydantic.networks"), "AnyUrl", ())):
        return str(value)
    if isinstance(value, UUID):
        return UUID(int=value.int)
    return None if value is msgspec.UNSET else value


def _plain(value: Any) -> Any:
    cls = type(value)
    if cls is float or cls is Decimal:
        if not (isfinite(value) if cls is float else value.is_finite()):
            raise ValueError("JSON has no such number. Store None instead")
        return value
    parts = value if cls is dict or cls is Record or cls is list else _parts(value)
    if parts is None:
        simple = scalar(value)
        return value if type(simple) is cls else _plain(simple)
    if isinstance(parts, list):
        return [each if type(each) in _READY else _plain(each) for each in parts]
    if not {str}.issuperset(map(type, parts)):
        parts = _with_text_keys(parts)
    if _READY.issuperset(map(type, parts.values())):
        return parts
    return {name: each if type(each) in _READY else _plain(each) for name, each in parts.items()}


def _parts(value: Any) -> dict[Any, Any] | list[Any] | None:
    """What a container holds. None for a single value."""
    cls: type = type(value)
    if field_names(cls) is not None:
        return fields_of(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, list | tuple | deque | ValuesView) else None


def _with_text_keys(parts: dict[Any, Any]) -> dict[str, Any]:
    named = {str(scalar(name)): each for name, each in parts.items()}
    if len(named) < len(parts):
        raise ValueError("two of its keys are the same text in JSON")
    return named


def _blame(value: Any, place: str, error: Exception) -> ItemError:
    """The error for the innermost part of `value` that cannot be encoded."""
    parts = _parts(value) or {}
    for name, each in enumerate(parts) if isinstance(parts, list) else parts.items():
        try:
            _encode(_plain(each))
        except (TypeError, ValueError) as inner:
            return _blame(each, f"{place}[{name}]" if isinstance(parts, list) else f"{place}.{name}", inner)
    reason = str(error)
    if isinstance(error, UnicodeError):
        reason = "it holds half of a surrogate pair, which is not text"
    elif isinstance(error, TypeError):
        reason = f"it is a {type(value).__name__}. Store text, a number, a date, a list or a dict"
    return ItemError(f"{place}: cannot store {brief(value)}: {reason}.")
