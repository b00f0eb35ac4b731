"""From what a page holds to a field's type. Each converter raises `ValueError` with the remedy."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import partial
from math import isfinite
from typing import Any, Literal, get_args, get_origin
from zoneinfo import ZoneInfo

import msgspec

from getgo.errors import UsageError
from getgo.pages.values.numbers import read_number

TYPES: dict[str, type] = {
    "str": str,
    "int": int,
    "float": float,
    "decimal": Decimal,
    "bool": bool,
    "date": date,
    "datetime": datetime,
    "url": str,
}
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "off", "0"), False)
_ONLY_FOR = {"decimal": (int, float, Decimal)} | dict.fromkeys(("order", "format", "tz"), (date, datetime))


def converter(kind: Any, options: Mapping[str, Any]) -> Callable[[Any], Any]:
    """The function that makes a `kind` of a text or a JSON value. Raises `UsageError` if there is none."""
    for name, kinds in _ONLY_FOR.items():
        if name in options and kind not in kinds:
            raise UsageError(f"{name} is only for the types {', '.join(k.__name__.lower() for k in kinds)}")
    numeric: dict[Any, Callable[..., Any]] = {int: _int, float: _float, Decimal: _decimal}
    if kind in numeric:
        return partial(numeric[kind], options.get("decimal"))
    if kind in (date, datetime):
        return _dater(kind, options)
    if get_origin(kind) is Literal:
        return partial(_choice, {as_text(each): each for each in get_args(kind)})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return partial(_choice, {as_text(each.value): each for each in kind})
    if (get_origin(kind) or kind) in (dict, list):
        return partial(msgspec.convert, type=kind)
    simple: dict[Any, Callable[[Any], Any]] = {str: as_text, bool: _bool, Any: lambda same: same}
    if found := simple.get(kind):
        return found
    raise UsageError(f"nothing converts text to {getattr(kind, '__name__', kind)}. Pass convert=")


def as_text(value: Any) -> str:
    """A text, number or truth value as JSON spells it."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise ValueError("it is a JSON object or array. Select a value in it, or make the field a list")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _decimal(point: str | None, value: Any, whole: bool = False) -> Decimal:
    if type(value) is str:
        return read_number(value, point, whole=whole)
    if type(value) not in (int, float, Decimal):
        return read_number(as_text(value), point, whole=whole)
    if not (number := Decimal(str(value))).is_finite():
        raise ValueError("it is not a finite number")
    return number


def _int(point: str | None, value: Any) -> int:
    if type(value) is int or (type(value) is str and value.isdecimal() and len(value) < 100):
        return int(value)
    number = _decimal(point, value, whole=True)
    if number != number.to_integral_value():
        raise ValueError("it has a fraction. Make the field a decimal or a float")
    return int(number)


def _float(point: str | None, value: Any) -> float:
    if not isfinite(number := float(_decimal(point, value))):
        raise ValueError("it is too large. Make the field a decimal")
    return number


def _bool(value: Any) -> bool:
    if (truth := _TRUTH.get(as_text(value).strip().lower())) is None:
        raise ValueError("give it a value with map, or set exists to ask only whether it is there")
    return truth


def _choice(choices: dict[str, Any], value: Any) -> Any:
    text = as_text(value.value if isinstance(value, Enum) else value)
    if text not in choices:
        raise ValueError(f"the choices are {', '.join(choices)}")
    return choices[text]


def _dater(kind: type, options: Mapping[str, Any]) -> Callable[[Any], date]:
    from getgo.pages.values.dates import check_date_format, read_moment

    order, format = options.get("order"), options.get("format")
    if format:
        check_date_format(format)
    try:
        zone = ZoneInfo(options["tz"]) if "tz" in options else None
    except (LookupError, ValueError, OSError):
        raise UsageError(f'tz {options["tz"]!r} is not a time zone, such as "Europe/Paris"') from None

    def convert(value: Any) -> date:
        try:
            moment = read_moment(as_text(value).strip(), order, format, zone)
        except (OverflowError, OSError):
            raise ValueError("it is out of range") from None
        return moment if kind is datetime else moment.date()

    return convert
