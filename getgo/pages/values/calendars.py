"""Years that are not counted as the Gregorian calendar counts them. babel has only that one."""

from datetime import date, timedelta
from enum import Enum


class Calendar(Enum):
    """The value is what to add to a year, where months and days are the Gregorian ones."""

    GREGORIAN = 0
    BUDDHIST = -543
    MINGUO = 1911
    SHOWA = 1925
    HEISEI = 1988
    REIWA = 2018
    PERSIAN = 621


ERAS = {
    Calendar.BUDDHIST: "พ.ศ.|พุทธศักราช|BE|佛曆|佛历",
    Calendar.MINGUO: "民國|民国|ROC|Minguo",
    Calendar.SHOWA: "昭和|Shōwa",
    Calendar.HEISEI: "平成|Heisei",
    Calendar.REIWA: "令和|Reiwa",
    Calendar.PERSIAN: "AP|ه.ش.|هجری شمسی",
}
PERSIAN_MONTHS = (
    "فروردین اردیبهشت خرداد تیر مرداد شهریور مهر آبان آذر دی بهمن اسفند",
    "حمل ثور جوزا سرطان اسد سنبلهٔ میزان عقرب قوس جدی دلو حوت",
    "وری غویی غبرگولی چنگاښ زمری وږی تله لړم لیندۍ مرغومی سلواغه کب",
    "Farvardin Ordibehesht Khordad Tir Mordad Shahrivar Mehr Aban Azar Dey Bahman Esfand",
)
_PERSIAN_LANGUAGES = ("fa", "ps", "mzn", "lrc")
_NOWRUZ_1400 = date(2021, 3, 21)


def calendar_of(year: int, code: str, named_month: bool) -> Calendar:
    """The calendar of a year with no era, in the language `code`. Raises `ValueError` if it is in doubt.

    `named_month` says that a Gregorian month's name rules out the Persian and Islamic calendars.
    """
    if 2400 <= year < 2700:
        if code in ("th", "lo", "km"):
            return Calendar.BUDDHIST
    elif 1300 <= year < 1500 and not named_month:
        if code in _PERSIAN_LANGUAGES:
            return Calendar.PERSIAN
    elif year >= 1000 and not (code == "ne" and year > 2050):
        return Calendar.GREGORIAN
    raise ValueError(f"the year {year} may be of another calendar. Set locale, or format if it is Gregorian")


def to_gregorian(calendar: Calendar, year: int, month: int, day: int) -> date:
    """Raises `ValueError` if there is no such day."""
    if calendar is not Calendar.PERSIAN:
        return date(year + calendar.value, month, day)
    days = 31 * min(month - 1, 6) + 30 * max(month - 7, 0) + day - 1
    if not (1 <= month <= 12 and 1 <= day <= 30 + (month < 7) and days < _elapsed(year + 1) - _elapsed(year)):
        raise ValueError("there is no such day")
    return _NOWRUZ_1400 + timedelta(_elapsed(year) - _elapsed(1400) + days)


def _elapsed(year: int) -> int:
    """The days before a Persian year. Eight years in 33 are leap years."""
    return 365 * (year - 1) + (8 * year + 21) // 33
