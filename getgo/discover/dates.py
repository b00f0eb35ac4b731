"""Whether the date on an entry is certainly before a moment. A wrong yes loses a page, so doubt means no."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from getgo.fetch.dates import MONTHS

_NUMBERS = {name[:size]: n for n, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
# The zones of RFC 822. CST is also China's, which only makes a date seem later than it is.
_HOURS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "edt": -4, "est": -5, "cdt": -5, "cst": -6}
_HOURS |= {"mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_LAST_ZONE = -12
_ZERO = 1970
"""Programs write this year, or an earlier one, for a date that they lack."""

_WEEKDAY = r"(?:[^\W\d]+\.?,\s*|[a-z]{3}\s+)?"
_TIME = r"""(?: (?:t|,?\s+) (?P<hour>\d\d?) :? (?P<minute>\d\d) (?: :? (?P<second>\d\d(?:[.,]\d+)?) )?
    (?: \s* (?P<half>[ap]) \.?m\b\.? )? )?"""
_ZONE = r"""\s* (?: (?:gmt|utc)? (?P<sign>[+-]) (?P<hours>\d\d??) (?: :? (?P<minutes>\d\d) )? (?:\s*\(.*\))?
    | (?P<zone>[a-z]{1,5}) )?"""
_FORMS = [
    re.compile(form, re.VERBOSE)
    for form in (
        r"(?P<year>\d{4}) (?: -(?P<month>\d\d) )?",
        r"(?P<year>\d{4}) (?P<month>\d\d) (?P<day>\d\d)" + _TIME + _ZONE,
        r"(?P<year>\d{4}) [-/] (?P<month>\d\d?) [-/] (?P<day>\d\d?)" + _TIME + _ZONE,
        _WEEKDAY + r"(?P<day>\d\d?) [\s-]+ (?P<month>[a-z]+) [\s-]+ (?P<year>\d{4}|\d\d)" + _TIME + _ZONE,
        _WEEKDAY + r"(?P<month>[a-z]+) \s+ (?P<day>\d\d?) ,?\s+ (?P<year>\d{4})" + _TIME + _ZONE,
    )
]


def is_before(stamp: str, moment: datetime) -> bool:
    """All that `stamp` may mean lies before `moment`, which has a zone.

    Without a zone, a time is in UTC, and a day, month or year is in the zone of `moment`.
    """
    if stamp[10:11] == "T":  # The usual form, which Python reads ten times as fast.
        with suppress(ValueError):
            time = datetime.fromisoformat(stamp)
            return time.year > _ZERO and (time if time.tzinfo else time.replace(tzinfo=UTC)) < moment
    return 0 < len(stamp) < 200 and _is_read_as_before(stamp, moment, moment.tzinfo)


@lru_cache(maxsize=4096)
def _is_read_as_before(stamp: str, moment: datetime, zone: tzinfo | None) -> bool:
    """Many entries share a day. `zone` tells apart moments that are equal, and have different days."""
    text = " ".join(stamp.lower().split())
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    with suppress(ValueError, OverflowError):
        if found:
            return _is_over({name: part for name, part in found.groupdict().items() if part}, moment)
    return False


def _is_over(parts: dict[str, str], moment: datetime) -> bool:
    year, month = int(parts["year"]), parts.get("month", "1")
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if year <= _ZERO:
        return False
    start = datetime(year, _NUMBERS.get(month) or int(month), int(parts.get("day", 1)))
    if "hour" not in parts:
        size = sum(name in parts for name in ("year", "month", "day"))
        local = moment.astimezone(_zone(parts) or moment.tzinfo)
        return start.timetuple()[:size] < local.timetuple()[:size]
    hours = int(parts["hour"])
    if "half" in parts:
        hours = hours % 12 + 12 * (parts["half"] == "p" or hours > 12)
    seconds = float(parts.get("second", "0").replace(",", "."))
    time = timedelta(hours=hours, minutes=int(parts["minute"]), seconds=seconds)
    return start.replace(tzinfo=_zone(parts) or UTC) + time < moment


def _zone(parts: dict[str, str]) -> tzinfo | None:
    if "sign" in parts:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts.get("minutes", 0)))
        return timezone(offset if parts["sign"] == "+" else -offset)
    return timezone(timedelta(hours=_HOURS.get(parts["zone"], _LAST_ZONE))) if "zone" in parts else None
