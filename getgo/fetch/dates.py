"""Dates in HTTP headers."""

from calendar import timegm
from email.utils import parsedate_tz


def read_http_date(text: str) -> float | None:
    """Seconds since the epoch, or None if `text` is no date. One without a zone is in UTC."""
    try:
        parts = parsedate_tz(text)
        return timegm(parts[:6]) - (parts[9] or 0) if parts else None
    except (ValueError, OverflowError):
        return None
