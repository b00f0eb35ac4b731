"""The time zone that a name in a date stands for."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_HOURS = {
    -8: "PST AKDT", -7: "PDT MST", -6: "MDT", -5: "EST CDT", -4: "EDT", -3: "BRT", -9: "AKST", -10: "HST",
    0: "UTC GMT UT Z WET", 1: "CET WEST", 2: "CEST EET SAST", 3: "EEST MSK МСК", 7: "WIB", 8: "HKT SGT AWST",
    9: "JST KST", 10: "AEST", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_FIXED = {name: timezone(timedelta(hours=hours)) for hours, names in _HOURS.items() for name in names.split()}
_AMERICAN = {"Eastern": "New_York", "Central": "Chicago", "Mountain": "Denver", "Pacific": "Los_Angeles"}
_SEASONAL = {
    name.upper(): f"America/{city}"
    for region, city in _AMERICAN.items()
    for name in (f"{region[0]}T", region, f"{region} Time")
}
ZONE_NAMES = (*_FIXED, *_SEASONAL)
"""The names that need no locale. CST, IST and BST are not here, since each names several zones."""


class ZoneName(NamedTuple):
    """A name as written, or one of CLDR's groups of zones and a season: standard, daylight or generic."""

    name: str
    season: str = ""


def in_zone(moment: datetime, named: ZoneName, given: tzinfo | None) -> datetime:
    """A naive `moment` in the zone that the page names. `given` is the field's, which settles its own names.

    Raises `ValueError` if the name stands for no one zone.
    """
    name = named.name
    if _FIXED.get(name) == UTC and name != "WET":
        return moment.replace(tzinfo=UTC)
    if named.season:
        zones = _zones_in(name)
        offsets = {_offset(moment, each, named.season) for each in zones}
        if given in zones:
            offsets = {_offset(moment, given, named.season)}
        if len(offsets) == 1:
            return moment.replace(tzinfo=timezone(offsets.pop()))
    elif given and name in {each.tzname() for each in _seasons(moment, given)}:
        # Sites write PST all year. In the hour that comes twice, the name says which is meant.
        return moment.replace(
            tzinfo=given, fold=given.tzname(moment) != name == given.tzname(moment.replace(fold=1))
        )
    elif name in _FIXED:
        return moment.replace(tzinfo=_FIXED[name])
    elif name in _SEASONAL:
        return moment.replace(tzinfo=ZoneInfo(_SEASONAL[name]))
    remedy = (
        f"It is no name of {given}; pick the time out with re" if given else 'Set tz, such as "Europe/London"'
    )
    raise ValueError(f'"{name}" names no one time zone. {remedy}')


def _seasons(moment: datetime, zone: tzinfo) -> list[datetime]:
    return [moment.replace(tzinfo=zone), *(datetime(moment.year, month, 15, tzinfo=zone) for month in (1, 7))]


def _offset(moment: datetime, zone: tzinfo, season: str) -> timedelta:
    now, *others = (each.utcoffset() or timedelta() for each in _seasons(moment, zone))
    return now if season == "generic" else min(others) + timedelta(hours=season == "daylight")


@cache
def _zones_in(group: str) -> list[tzinfo]:
    from babel.core import get_global

    try:
        return [ZoneInfo(name) for name, its in get_global("meta_zones").items() if its == group]
    except ZoneInfoNotFoundError:
        return []
