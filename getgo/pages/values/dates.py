"""Dates as sites write them. Nothing is guessed, and nothing is taken from today's date or this machine."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from dateutil import parser

from getgo.errors import UsageError

_LONGEST = 200
_WORDS = parser.parserinfo()
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_NUMERIC = re.compile(r"(?<![\d:])(\d{1,4})\s?([-/.])\s?(\d\d?)\s?\2\s?(\d{1,4})(?![\d:])\.?")
_CJK = re.compile(r"(\d{4})\s?[年년]\s?(\d\d?)\s?[月월]\s?(\d\d?)\s?[日일]")
_YEAR = re.compile(r"(?<![\d+])\d{4}(?!\d)|^\d{8}(?!\d)")
_HOURS_SPAN = re.compile(r"(?<![\dT:])\d\d?:\d\d-\d\d?:\d\d")
_LEAD = re.compile(r"([^\W\d_]+)[\s:,.]*|[\s(\[|·•—-]+")
# To dateutil "GMT+3" is west of Greenwich, as in POSIX. To a site it is east.
_GMT = re.compile(r"\b(?:GMT|UTC)\s?(?=[-+]\d)")
_HOURS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
# Two defaults that share no part: whatever the text leaves out comes back different.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)
_UNIX = {"unix": 1, "unix_ms": 1000}


def check_date_format(format: str) -> None:
    """Raise `UsageError` unless `format` can read a date."""
    codes = re.findall("%(.?)", format.replace("%%", ""))
    fault = None if {"Y", "y", "G"} & set(codes) or format in _UNIX else "has no year"
    for code in codes:
        if code not in set("aAbBcdfGHIjmMpSuUVwWxXyYzZ") or codes.count(code) > 1:
            fault = f"cannot have %{code} there"
    if fault:
        raise UsageError(f'format {format!r} {fault}. It is "unix", "unix_ms", or as for strptime')


def read_moment(
    text: str, order: str | None = None, format: str | None = None, zone: tzinfo | None = None
) -> datetime:
    """The date and time in `text`; `zone` is for one that names none. Raises `ValueError` with the remedy."""
    if len(text) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST} characters long. Pick the date out with re")
    if format in _UNIX:
        return datetime.fromtimestamp(float(text) / _UNIX[format], zone or UTC)
    if not format and _HOURS_SPAN.search(text):
        raise ValueError("it has two times, or a time and a zone. Pick one out with re, or set format")
    moment = datetime.strptime(text, format) if format else _iso(text) or _free(text, order, zone)
    return moment.replace(tzinfo=zone) if zone and not moment.tzinfo else moment


def _iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _ISO.match(text) and text[10:11] in "T " else None
    except ValueError:
        return None


def _free(text: str, order: str | None, zone: tzinfo | None) -> datetime:
    if re.fullmatch(r"\d{9,}(\.\d+)?", text):
        raise ValueError('for a time stamp, set format="unix" or format="unix_ms"')
    text = _GMT.sub("", _CJK.sub(r"\1-\2-\3 ", _unlabelled(text))).rstrip(" )]")
    if numeric := _NUMERIC.search(text):
        text = f"{_ordered(numeric, order)} {text[: numeric.start()]} {text[numeric.end() :].lstrip('T')}"
    elif not _YEAR.search(text):
        raise ValueError('it has no four-digit year. Read it as str, or set format, such as "%d %b %y"')
    elif not re.match(r"\d{8}", text) and not any(map(_WORDS.month, re.findall(r"[A-Za-z]+", text))):
        raise ValueError("it has no month that is a number or an English name. Set format, or use convert")
    names: list[str] = []

    def named(name: str | None, offset: int | None) -> Any:
        if offset is None and name in _HOURS:
            offset = _HOURS[name] * 3600
        elif offset is None and name:
            names.append(name)
        return None if offset is None else timezone(timedelta(seconds=offset))

    try:
        moment, twin = (parser.parse(text, default=each, tzinfos=named) for each in _DEFAULTS)
    except (ValueError, OverflowError):
        raise ValueError("pick the date out with re, or set format") from None
    if moment != twin:
        raise ValueError("it lacks a day, a month or a year. Read it as str, or set format")
    # To dateutil, "1-3 May 2026" is in 2001, at 20:26.
    if f"{moment.year:04}" not in text:
        raise ValueError("it has more than one date. Pick one with re")
    if names and not (zone and zone.tzname(moment) == names[0]):
        raise ValueError(f'"{names[0]}" names no one time zone. Set tz, such as "Europe/London"')
    return moment


def _unlabelled(text: str) -> str:
    """`text` from its first digit or month, without a label such as "Posted on"."""
    at = 0
    while (lead := _LEAD.match(text, at)) and not (lead[1] and _WORDS.month(lead[1])):
        at = lead.end()
    return text[at:]


def _ordered(numeric: re.Match[str], order: str | None) -> str:
    """A date in three numbers, as ISO 8601."""
    parts = numeric[1], numeric[3], numeric[4]
    possible = ["ymd"] if len(parts[0]) > 2 else [order] if order else ["dmy", "mdy", "ymd"]
    readings = {}
    for each in possible:
        year, month, day = (parts[each.index(letter)] for letter in "ymd")
        try:
            date = datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) > 2 else "%y %m %d")
        except ValueError:
            continue
        readings[date.date().isoformat()] = each
    if not readings:
        raise ValueError("there is no such day" + (f' with order="{order}"' if order else ""))
    if len(readings) > 1:
        choices = " or ".join(f'order="{each}"' for each in readings.values())
        raise ValueError(f"the order of its parts is unclear. Set {choices}")
    return next(iter(readings))
