"""The words of dates in one language, and what each means."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from getgo.fetch.dates import MONTHS
from getgo.pages.values.calendars import ERAS, PERSIAN_MONTHS, Calendar
from getgo.pages.values.lexicon import DATE_FORMATS, all_locales, literal_text, period_names
from getgo.pages.values.locales import Words, caseless, data_of, find_locale, key_of, leaves
from getgo.pages.values.zones import ZONE_NAMES, ZoneName

if TYPE_CHECKING:
    from babel import Locale

_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_FILLERS = (
    "tues weds thur thurs at on of the and st nd rd th t ad hrs h o'clock uhr uur er º 年 日 년 일 分 분"
)
_HALVES = {"am": range(12), "pm": range(12, 24), "noon": [12], "midnight": [0]}
_GLUED_TO_MONTH = re.compile(r"([^\sA-Za-z']*)M{3,4}(?:'(\w+)'|([^\sA-Za-z']*))")
_NUMERIC_FIELD = re.compile(r"'[^']*'|(y+|M+|d+)")


@dataclass
class Meaning:
    """All that some words can stand for. One that stands for nothing, such as a weekday, is `idle`."""

    months: set[int] = field(default_factory=set)
    hours: set[int] = field(default_factory=set)
    calendar: Calendar | None = None
    zone: ZoneName | None = None
    idle: bool = False


class Vocabulary:
    """A locale's words, and English where it has no other use for them. With no locale, only English."""

    def __init__(self, locale: Locale | None) -> None:
        self.code = locale.language if locale else ""
        self._meanings: dict[Words, Meaning] = {}
        if locale:
            self._learn(locale)
            self._meanings = vocabulary_of(None)._meanings | self._meanings
        else:
            self._learn_english()
        self._longest = Counter[str]()
        for key in filter(None, self._meanings):
            self._longest[key[0]] = max(self._longest[key[0]], len(key))

    def read(self, words: Words) -> Iterator[tuple[str, Meaning | None]]:
        """The longest known phrases in `words`, and each other word or number without a meaning."""
        keys, at = tuple(map(caseless, words)), 0
        while at < len(words):
            ends = range(min(at + self._longest[keys[at]], len(words)), at, -1)
            end = next((end for end in ends if keys[at:end] in self._meanings), at + 1)
            yield " ".join(words[at:end]), self._meanings.get(keys[at:end])
            at = end

    def _of(self, name: str) -> Meaning:
        key = key_of(name)
        return (
            Meaning()
            if all(not k or k.isdecimal() for k in key)
            else self._meanings.setdefault(key, Meaning())
        )

    def _learn_english(self) -> None:
        for number, name in [*enumerate(MONTHS, 1), (9, "sept")]:
            self._of(name).months = self._of(name[:3]).months = {number}
        for name in (*_DAYS.split(), *(each[:3] for each in _DAYS.split()), *_FILLERS.split()):
            self._of(name).idle = True
        for name, hours in (_HALVES | {"a.m.": _HALVES["am"], "p.m.": _HALVES["pm"]}).items():
            self._of(name).hours = set(hours)
        for name in ZONE_NAMES:
            self._of(name).zone = ZoneName(name)
        for calendar, names in ERAS.items():
            for name in names.split("|"):
                self._of(name).calendar = calendar
        for names in PERSIAN_MONTHS:
            for number, name in enumerate(names.split(), 1):
                self._of(name).months, self._of(name).calendar = {number}, Calendar.PERSIAN

    def _learn(self, locale: Locale) -> None:
        data = data_of(locale)
        patterns = {
            text for each in (*DATE_FORMATS, "datetime_skeletons") for _, text in leaves(data.get(each))
        }
        # Hebrew writes "in March" as one word.
        glue = {("", "")} | {(a, b + c) for each in patterns for a, b, c in _GLUED_TO_MONTH.findall(each)}
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in data["months"][context][width].items():
                    for start, end in glue:
                        self._of(start + name + end).months.add(number)
                for name in data["days"][context][width].values():
                    self._of(name).idle = True
        rules = data.get("day_period_rules", {}).get(None, {})
        for period, name in period_names(data):
            self._of(name).hours.update(_HALVES.get(period) or _hours(rules.get(period, ())))
        for group, widths in data["meta_zones"].items():
            for season, name in leaves(widths):
                # English has CST for America's, though China and Cuba write it too.
                if (
                    not (self.code == "en" and len(name) < 4)
                    and key_of(name) not in vocabulary_of(None)._meanings
                ):
                    self._of(name).zone = ZoneName(group, season)
        for _, name in leaves(data["time_zones"].get("Etc/UTC")):
            self._of(name).zone = ZoneName("UTC")
        eras = [name for era, name in leaves(data["eras"]) if era == 1]
        # As in "2026 года" and "10:30 horas".
        spans = [data["unit_patterns"].get(f"duration-{each}", {}).get("long") for each in ("year", "hour")]
        units = [text.replace("{0}", "") for each in spans for _, text in leaves(each)]
        for name in (
            *eras,
            *units,
            data["zone_formats"]["gmt"].replace("%s", ""),
            *(word for each in patterns for word in literal_text(each).split()),
        ):
            self._of(name).idle = True


vocabulary_of = cache(Vocabulary)


def likely_vocabularies(words: Words) -> list[Vocabulary]:
    """Those of the locales that write the most of these words."""
    writers = all_locales().writers
    written = defaultdict(set)
    for word in {caseless(each) for each in words if not each.isdecimal()}:
        for name in writers.get(word, ()):
            written[name].add(word)
    # A region inherits its language's words.
    scores = {name: len(its | written.get(name.partition("_")[0], its)) for name, its in written.items()}
    best = max(scores.values(), default=0)
    return [vocabulary_of(find_locale(name)) for name in sorted(scores) if scores[name] == best]


@lru_cache(maxsize=1024)
def orders_of(locale: Locale, mark: str, year_at: int | None) -> list[str]:
    """The orders, such as "dmy", in which a locale writes a date in numbers that are parted by `mark`.

    `year_at` is the place of a four-digit year, if it has one.
    """
    data = data_of(locale)
    formats = (
        data["date_formats"]["short"],
        data["date_formats"]["medium"],
        data["datetime_skeletons"]["yMd"],
    )
    orders = {
        each.pattern: "".join(letters[:1].lower() for letters in _NUMERIC_FIELD.findall(each.pattern))
        for each in formats
        if "MMM" not in each.pattern
    }
    fitting = [each for each, order in orders.items() if year_at is None or order[year_at] == "y"]
    if year_at == 0:
        # Whoever writes the year first is mostly following ISO 8601.
        fitting = [each for each in fitting if mark in each]
    fitting = [each for each in fitting if mark in each] or fitting
    fitting = [each for each in fitting if ("yy" in each) == (year_at is None)] or fitting
    return sorted({orders[each] for each in fitting})


def _hours(rules: list[dict[str, int]]) -> Iterator[int]:
    for rule in rules:
        if "from" in rule:
            start, end = rule["from"] // 3600, rule["before"] // 3600
            yield from (hour % 24 for hour in range(start, end + 24 * (end <= start)))
