"""Dates as sites write them. Nothing is guessed, and nothing is taken from today's date or this machine."""

from __future__ import annotations

import re
from datetime import UTC, datetime, tzinfo

from getgo.errors import UsageError
from getgo.pages.values.locales import UNSTATED, Language, tidy
from getgo.pages.values.moments import DateReading, DateText, UnknownWord
from getgo.pages.values.vocabulary import likely_vocabularies, vocabulary_of

_LONGEST = 200
_OUTVOTED = 10
# Other years may be of another calendar. In "10:00-12:00" the second time is no offset.
_PLAIN = re.compile(
    r"(?:1[5-9]\d|20[0-4]|0\d\d)\d-\d\d-\d\d"
    r"(?:T\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?(?:Z|[-+][\d:]+)?"
    r"| \d\d:\d\d(?::\d\d(?:\.\d+)?(?:Z|[-+][\d:]+)?)?)?"
    r"|(?:19|20)\d{6}(?:T\d{4,6}(?:Z|[-+]\d{4})?)?",
    re.ASCII,
)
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


def plain_moment(text: str) -> datetime | None:
    """The time in an ISO 8601 text, which is the same in every locale."""
    try:
        return datetime.fromisoformat(text) if _PLAIN.fullmatch(text) else None
    except ValueError:
        return None


def read_moment(
    text: str,
    order: str | None = None,
    format: str | None = None,
    zone: tzinfo | None = None,
    language: Language = UNSTATED,
    *,
    timed: bool = True,
) -> datetime:
    """The date and time in `text`; `zone` is for one that names none. Raises `ValueError` with the remedy.

    Unless it is `timed`, words that could change only the time are let be.
    """
    if len(text) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST} characters long. Pick the date out with re")
    if format in _UNIX:
        return datetime.fromtimestamp(float(text) / _UNIX[format], zone or UTC)
    if format:
        moment = datetime.strptime(text, format)
    elif re.fullmatch(r"(?:19|20)\d{6} ?\d{4}(?:\d\d)?", text, re.ASCII):
        moment = datetime.fromisoformat(f"{text[:8]}T{text[8:].strip()}")
    else:
        moment = plain_moment(text) or _in_words(DateText(tidy(text), order, zone, language, timed))
    return moment.replace(tzinfo=zone) if zone and not moment.tzinfo else moment


def _in_words(date_text: DateText) -> datetime:
    """Read in the language that is believed, or else in every language that has the words, if they agree."""
    locale = date_text.language.believed if date_text.has_words else None
    try:
        return DateReading(date_text, vocabulary_of(locale)).read()
    except UnknownWord as error:
        refusal: ValueError = error
    readings: dict[str, list[datetime]] = {}
    for vocabulary in likely_vocabularies(date_text.words):
        try:
            moment = DateReading(date_text, vocabulary).read()
            readings.setdefault(moment.isoformat(), []).append(moment)
        except ValueError as error:
            refusal = refusal if isinstance(error, UnknownWord) else error
    if not readings:
        raise refusal
    most, *others = sorted(readings.values(), key=len, reverse=True)
    # "Mai" is May in a dozen languages, and August in Taroko.
    if sum(map(len, others)) * _OUTVOTED > len(most):
        raise ValueError("its words mean different things in different languages. Set locale")
    return most[0]
