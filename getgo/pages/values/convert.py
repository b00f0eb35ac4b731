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
from getgo.pages.values.locales import UNSTATED, Given, Language, check_locale
from getgo.pages.values.numbers import PLAIN_NUMBER, read_number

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
NUMBERS, DATES = (int, float, Decimal), (date, datetime)
_ONLY_FOR = {"decimal": NUMBERS, "locale": NUMBERS + DATES} | dict.fromkeys(("order", "format", "tz"), DATES)


def converter(kind: Any, options: Mapping[str, Any]) -> Callable[..., Any]:
    """The function that makes a `kind` of a text or a JSON value. Raises `UsageError` if there is none.

    That of a number or a date takes a `Language` too, and without one goes by the field's `locale`.
    """
    for name, kinds in _ONLY_FOR.items():
        if name in options and kind not in kinds:
            raise UsageError(f"{name} is only for the types {', '.join(k.__name__.lower() for k in kinds)}")
    if kind in NUMBERS + DATES:
        check_locale(options.get("locale"))
        own = Language(options["locale"], Given.FOR_FIELD) if "locale" in options else UNSTATED
        numeric: dict[Any, Callable[..., Any]] = {int: _int, float: _float, Decimal: _decimal}
        read = partial(numeric[kind], options.get("decimal")) if kind in numeric else _dater(kind, options)
        return lambda value, language=own: read(value, own if own.given else language)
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


def plain_converter(kind: Any, options: Mapping[str, Any]) -> Callable[[str], Any] | None:
    """A quick function for the texts that are the same `kind` in every locale. It gives None for others."""
    if kind is int:
        return lambda text: int(text) if text.isdecimal() and len(text) < 100 else None
    if kind in NUMBERS and options.get("decimal") != ",":
        match = PLAIN_NUMBER.fullmatch
        # A longer number, or one with an exponent, may be too large for a float.
        return lambda text: (
            kind(found[1]) if len(text) < 100 and (found := match(text)) and not found[2] else None
        )
    if kind in DATES and not options.keys() & {"format", "tz"}:
        from getgo.pages.values.dates import plain_moment

        return plain_moment if kind is datetime else lambda text: (at := plain_moment(text)) and at.date()
    return None


def as_text(value: Any) -> str:
    """A text, number or truth value as JSON spells it."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise ValueError("it is a JSON object or array. Select a value in it, or make the field a list")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _decimal(point: str | None, value: Any, language: Language, whole: bool = False) -> Decimal:
    if type(value) not in (int, float, Decimal):
        return read_number(as_text(value), point, language, whole=whole)
    if not (number := Decimal(str(value))).is_finite():
        raise ValueError("it is not a finite number")
    return number


def _int(point: str | None, value: Any, language: Language) -> int:
    if type(value) is int:
        return value
    number = _decimal(point, value, language, whole=True)
    if number != number.to_integral_value():
        raise ValueError("it has a fraction. Make the field a decimal or a float")
    return int(number)


def _float(point: str | None, value: Any, language: Language) -> float:
    if not isfinite(number := float(_decimal(point, value, language))):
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


def _dater(kind: type, options: Mapping[str, Any]) -> Callable[[Any, Language], date]:
    from getgo.pages.values.dates import check_date_format, read_moment

    order, format = options.get("order"), options.get("format")
    if format:
        check_date_format(format)
    try:
        zone = ZoneInfo(options["tz"]) if "tz" in options else None
    except (LookupError, ValueError, OSError):
        raise UsageError(f'tz {options["tz"]!r} is not a time zone, such as "Europe/Paris"') from None

    def convert(value: Any, language: Language) -> date:
        try:
            moment = read_moment(
                as_text(value).strip(), order, format, zone, language, timed=kind is datetime
            )
        except (OverflowError, OSError):
            raise ValueError("it is out of range") from None
        return moment if kind is datetime else moment.date()

    return convert
