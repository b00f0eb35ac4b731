"""One date, taken apart: first the figures that need no language, then its words in some language."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo

from getgo.pages.values.calendars import Calendar, calendar_of, to_gregorian
from getgo.pages.values.lexicon import all_locales
from getgo.pages.values.locales import Language, key_of, words_in
from getgo.pages.values.vocabulary import Vocabulary, orders_of
from getgo.pages.values.zones import ZoneName, in_zone

# Letters that stand where the figures were. No date has them, and a text that does is refused.
_DATE, _TIME = "ꙮ", "ꚙ"
_NUMERIC = r"(?<![\d:])(%s) ?([-/.]) ?(\d\d?) ?\2 ?(%s)(?!\d|:\d\d(?!:\d\d:))"
_NUMERICS = [
    re.compile(r"(?<!\d)(\d{1,4}) ?([年년]) ?(\d\d?) ?[月월] ?(\d\d?) ?[日일号]"),
    re.compile(_NUMERIC % (r"\d{4}", r"\d\d?")),
    re.compile(r"(?<![\d:])(\d\d?) ?([-/.]) ?(\d\d?) ?(?:\2 ?|(?<=/\d) |(?<=/\d\d) )(\d{4})(?!\d)"),
    re.compile(_NUMERIC % (r"\d{1,3}", r"\d\d?")),
]
_CLOCKS = [
    re.compile(r"(?<!\d)(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?(?!\d)"),
    re.compile(
        r"(?<!\d)(\d\d?) ?(?:h|[時时点點시]|นาฬิกา) ?(\d\d?)(?![\d/])"
        r"(?: ?(?:min|[m分분]|นาที)(?: ?(\d\d?) ?(?:[s秒초]|วินาที))?(?![a-z]))?()"
    ),
    re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)(?:\.(\d\d))?(?!\.?\d)()"),
    re.compile(
        r"(?<!\d)(\d\d?) ?(?:(?:h|Uhr|uur|o'clock)\b|[時时点點시]|(?=[ap]\.? ?m\b|noon|midnight))()()()", re.I
    ),
]
_OFFSET = re.compile(
    r"(?:(?:GMT|UTC?) ?|(?<![a-z])(?=\+|.\d\d:?\d\d))([-+−])(\d\d?)(?:[:.]?(\d\d))?(?!\d)", re.I
)
_SPAN = re.compile(r"(?<![\dT:])\d\d?[:.]\d\d-\d\d?[:.]\d\d|^\d{4}-\d\d-\d\d[-+]\d\d:\d\d$")
_MOST_JOINING = 3


class UnknownWord(ValueError):
    """Another language may have the word."""


class DateText:
    """A tidy text with its numeric date, its time and its offset taken out, and how it is to be read."""

    def __init__(self, text: str, order: str | None, zone: tzinfo | None, language: Language, timed: bool):
        self.order, self.zone, self.language, self.timed = order, zone, language, timed
        if re.fullmatch(r"\d{9,}(\.\d+)?", text):
            raise ValueError('for a time stamp, set format="unix" or format="unix_ms"')
        if _SPAN.search(text):
            raise ValueError("it has two times, or a time and a zone. Pick one out with re, or set format")
        text = text.replace(_DATE, "?").replace(_TIME, "?")
        # Beside a full year, 10.45.00 is a time.
        has_year = re.search(r"(?<![\d+.-])\d{4}(?!\d)|[a-z]-\d{4}", text)
        self.numeric, text = _take(_NUMERICS[:-1] if has_year else _NUMERICS, text, _DATE)
        if self.numeric and re.search(f"(?<![^\\W\\d])[A-Z] {_DATE}", text):
            raise ValueError("the letter before it may name an era. Pick the date out with re")
        self.offset: timezone | None = None
        self.clock, text = _take(_CLOCKS, _named_offset_last(text), _TIME)
        if self.clock:
            head, _, tail = text.partition(_TIME)
            found, tail = _take([_OFFSET], tail, "")
            if found:
                span = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
                self.offset = timezone(span if found[1] == "+" else -span)
                tail = re.sub(r"\([^()\d]*\)", " ", tail)
            text = head + _TIME + tail
        self.words = words_in(text)
        self.has_words = any(not each.isdecimal() and each not in (_DATE, _TIME) for each in self.words)


def _named_offset_last(text: str) -> str:
    """Chinese writes "GMT+05:30 10:00", where the offset would be taken for the time."""
    found = re.search(r"(?:GMT|UTC)[-+−]\d\d?(?:[:.]\d\d)?(?= .*\d[:.]\d)", text)
    return f"{text[: found.start()]}{text[found.end() :]} {found[0]}" if found else text


def _take(patterns: list[re.Pattern[str]], text: str, stand_in: str) -> tuple[re.Match[str] | None, str]:
    """The match of the first pattern that has one, and `text` with the stand-in in its place."""
    for pattern in patterns:
        for found in pattern.finditer(text):
            # An offset such as +05:30 is no time.
            if stand_in != _TIME or not re.search(r"(?:\+|(?:GMT|UTC)[-−])$", text[: found.start()]):
                return found, f"{text[: found.start()]} {stand_in} {text[found.end() :]}"
    return None, text


class DateReading:
    """A date as one language reads it. Words before the date are its label; any other must be known."""

    def __init__(self, date_text: DateText, vocabulary: Vocabulary) -> None:
        self._text, self._code = date_text, vocabulary.code or date_text.language.code
        phrases = list(vocabulary.read(date_text.words))
        figures = [at for at, (text, its) in enumerate(phrases) if not its and _is_figure(text)]
        start = figures[0] if figures else len(phrases)
        while start and phrases[start - 1][1]:
            start -= 1
        self._label = [text for text, _ in phrases[:start]]
        self._phrases = phrases[start:]
        self._texts = [text for text, _ in self._phrases]
        self._numbers = [text for text, its in self._phrases if not its and text.isdecimal()]
        self._meanings = [its for _, its in self._phrases if its]

    def read(self) -> datetime:
        """Raises `UnknownWord`, or another `ValueError` with the remedy."""
        date_text = self._text
        if not date_text.numeric and not any(len(each) == 4 for each in self._numbers):
            raise ValueError('it has no four-digit year. Read it as str, or set format, such as "%d %b %y"')
        zones = self._zones() | self._unknown_zones()
        day = self._numeric_day() if date_text.numeric else self._named_day()
        if not date_text.timed:
            return datetime.combine(day, time())
        moment = datetime.combine(day, self._time())
        if date_text.offset:
            return moment.replace(tzinfo=date_text.offset)
        if len(zones) > 1:
            raise ValueError("it names two time zones. Pick one out with re")
        return in_zone(moment, zones.pop(), date_text.zone) if zones else moment

    def _zones(self) -> set[ZoneName]:
        """French has "et", and a label may end in "West", so a short name counts only in capitals."""
        first = next((at for at, text in enumerate(self._texts) if _is_figure(text)), 0)
        after_time = self._texts.index(_TIME) if _TIME in self._texts else len(self._texts)
        return {
            its.zone
            for at, (text, its) in enumerate(self._phrases)
            if its and its.zone and at > first and (text.isupper() or at > after_time or not its.idle)
        }

    def _unknown_zones(self) -> set[ZoneName]:
        """The unknown words that look like zones. Raises `UnknownWord` for others that could matter."""
        texts, zones = self._texts, set()
        unknown = [at for at, (text, its) in enumerate(self._phrases) if not (its or _is_figure(text))]
        dated = [at for at, text in enumerate(texts) if text == _DATE or text.isdecimal()]
        clock = texts.index(_TIME) if _TIME in texts else None
        joining = []
        for at in unknown:
            if clock is None or dated[0] < at < dated[-1] or clock < dated[-1] < at:
                raise _unknown(texts[at])
            if re.fullmatch("[A-Z]{2,4}T|[A-Z]{3}", texts[at]) and at > clock:
                zones.add(ZoneName(texts[at]))
            elif dated[-1] < at < clock and not texts[at].isupper():
                joining.append(texts[at])
            elif at < dated[0] or (self._text.timed and not (len(unknown) == 1 and self._is_idle(texts[at]))):
                raise _unknown(texts[at])
        if clock is not None and self._text.timed:
            self._check_joining(joining if clock > dated[0] else self._label[-_MOST_JOINING:])
        return zones

    def _is_idle(self, word: str) -> bool:
        """Whether a word after the time can only be the "at" of the user's locale: no zone, and no "pm"."""
        date_text = self._text
        plain = date_text.language.given and self._code != "en" and word == word.lower()
        return bool(plain) and not date_text.zone and self._knows_half()

    def _knows_half(self) -> bool:
        clock = self._text.clock
        return not clock or int(clock[1]) > 12 or any(each.hours for each in self._meanings)

    def _check_joining(self, words: list[str]) -> None:
        """Words such as "a las" lead up to a time. babel lacks most, so those that say nothing may pass."""
        if len(words) > _MOST_JOINING or "time" in words:
            raise _unknown(" ".join(words))
        if words and not self._knows_half():
            key, periods = key_of(" ".join(words)), all_locales().periods
            if any(key[start:] in periods for start in range(len(key))):
                raise _unknown(words[-1])

    def _calendar(self, year: int, named_month: bool) -> Calendar:
        # "BE" may be a word of the label, so an era counts only if the year is likely in it.
        named = {
            each.calendar
            for each in self._meanings
            if each.calendar and (each.months or 1800 < year + each.calendar.value < 2200)
        }
        return named.pop() if len(named) == 1 else calendar_of(year, self._code, named_month)

    def _named_day(self) -> date:
        named = [each for each in self._meanings if each.months]
        # In Spanish "mar" is March, and Tuesday too.
        sure = [each for each in named if not (each.idle or each.hours)] or named[-1:]
        months = set.intersection(*(each.months for each in sure)) if sure else set()
        if not sure:
            raise UnknownWord("it has no month that is a number or a known name. Set locale, or format")
        days = [each for each in self._numbers if len(each) < 3]
        if len(self._numbers) > 2 or not months:
            raise (UnknownWord if self._label else ValueError)("it has more than one date. Pick one with re")
        if len(days) != 1 or len(months) > 1:
            raise ValueError("it lacks a day, a month or a year. Read it as str, or set format")
        year = int(max(self._numbers, key=len))
        calendar = self._calendar(year, True)
        try:
            return to_gregorian(calendar, year, min(months), int(days[0]))
        except ValueError:
            raise ValueError("there is no such day") from None

    def _numeric_day(self) -> date:
        found = self._text.numeric
        assert found is not None
        if self._numbers:
            raise (UnknownWord if self._label else ValueError)("it has more than one date. Pick one with re")
        parts, readings = (found[1], found[3], found[4]), {}
        orders = self._orders(parts, found[2])
        for each in orders:
            year, month, day = (parts[each.index(letter)] for letter in "ymd")
            if len(day) < 3 and (len(year) > 1 or len(orders) == 1):
                calendar, number = self._year(year)
                with suppress(ValueError):
                    readings[to_gregorian(calendar, number, int(month), int(day))] = each, year
        if not readings:
            raise ValueError(
                "there is no such day" + (f' with order="{orders[0]}"' if len(orders) == 1 else "")
            )
        choices = " or ".join(f'order="{each}"' for each, _ in readings.values())
        if len(readings) > 1:
            raise ValueError(f"the order of its parts is unclear. Set locale, or {choices}")
        day_read, (_, year) = readings.popitem()
        if len(orders) > 1 and 31 < int(year) < 100:
            raise ValueError(f"its century is unclear. Set locale, or {choices}")
        return day_read

    def _orders(self, parts: tuple[str, str, str], mark: str) -> list[str]:
        locale, order = self._text.language.settled, self._text.order
        year_at = 0 if len(parts[0]) > 2 else 2 if len(parts[2]) > 2 else None
        if mark in "年년":
            return ["ymd"]
        if order and year_at != 0:
            return [order]
        own = orders_of(locale, mark, year_at) if locale and not order else []
        return own or (["ymd"] if year_at == 0 else ["dmy", "mdy", "ymd"])

    def _year(self, text: str) -> tuple[Calendar, int]:
        year = int(text)
        if len(text) == 2 and not any(each.calendar for each in self._meanings):
            # As strptime has it, but for Thai, whose years are now in the 2500s.
            year += 2500 if self._code == "th" and year > 42 else 1900 if year > 68 else 2000
        return self._calendar(year, False), year

    def _time(self) -> time:
        clock, texts = self._text.clock, self._texts
        at = texts.index(_TIME) if clock else -9
        hour, minute, second = (int(each or 0) for each in clock.groups()[:3]) if clock else (0, 0, 0)
        # German has "am 14. März" and Welsh "am 15:05", so that word counts only beside a morning's time.
        periods = [
            its.hours
            for place, (text, its) in enumerate(self._phrases)
            if its
            and its.hours
            and (
                (abs(place - at) == 1 and (text != "am" or place > at or hour < 13))
                or not (text == "am" or its.idle or its.months)
            )
        ]
        hours = set.intersection(*periods) if periods else set(range(24))
        if not clock:
            if periods and len(hours) > 1:
                raise ValueError("it has a part of the day, but no time. Pick the date out with re")
            return time(min(hours, default=0))
        if hour == 12 and texts[at - 1 : at] == ["am"] and self._code in ("", "cy"):
            raise ValueError('"am" before a time may not mean the morning. Pick the date out with re')
        if periods:
            hour = _within(hour, hours)
        if hour > 23 or minute > 59 or second > 59:
            raise ValueError("there is no such time. Pick the date out with re")
        return time(hour, minute, second, int(f"{clock[4] or ''}000000"[:6]))


def _within(hour: int, hours: set[int]) -> int:
    """The hour of the day that a twelve-hour clock means. People begin an evening sooner than CLDR does."""
    possible = {hour} if hour > 12 else {hour % 12, hour % 12 + 12}
    near = {(each + shift) % 24 for each in hours for shift in range(-2, 3)} if len(hours) < 12 else hours
    fitting = possible & hours or possible & near
    if len(fitting) != 1:
        raise ValueError("its hour and its part of the day disagree. Pick the date out with re")
    return fitting.pop()


def _is_figure(text: str) -> bool:
    return text.isdecimal() or text in (_DATE, _TIME)


def _unknown(word: str) -> UnknownWord:
    return UnknownWord(f'"{word}" is not understood. Set locale, or pick the date out with re')
