"""Dates in HTTP headers."""

import re
from calendar import timegm
from datetime import UTC, datetime
from email.utils import parsedate_tz

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

_TOKEN = re.compile(r"[^\t\x20-\x2f\x3b-\x40\x5b-\x60\x7b-\x7e]+")
_SHORT_MONTHS = [name[:3] for name in MONTHS]
_PARTS = {
    "time": re.compile(r"\d\d?:\d\d?:\d\d?(?!\d)", re.ASCII),
    "day": re.compile(r"\d\d?(?!\d)", re.ASCII),
    "month": re.compile("|".join(_SHORT_MONTHS)),
    "year": re.compile(r"\d{1,4}(?!\d)", re.ASCII),
}


def read_http_date(text: str) -> float | None:
    """Seconds since the epoch, or None if `text` is no date. One without a zone is in UTC."""
    try:
        parts = parsedate_tz(text)
        return timegm(parts[:6]) - (parts[9] or 0) if parts else None
    except (ValueError, OverflowError):
        return None


def read_cookie_date(text: str) -> float | None:
    """The same for a cookie's Expires, by RFC 6265: its parts come in any order, and any zone means UTC."""
    found: dict[str, str] = {}
    for token in _TOKEN.findall(text.lower()):
        for name, pattern in _PARTS.items():
            if name not in found and (part := pattern.match(token)):
                found[name] = part[0]
                break
    if len(found) < len(_PARTS):
        return None
    year = int(found["year"])
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    hour, minute, second = map(int, found["time"].split(":"))
    month = _SHORT_MONTHS.index(found["month"]) + 1
    try:
        return datetime(year, month, int(found["day"]), hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None
