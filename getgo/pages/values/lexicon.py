"""The words that can change a value, in one locale and in all of them."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from getgo.pages.values.locales import Words, data_of, every_locale, find_locale, key_of, leaves, tidy

if TYPE_CHECKING:
    from babel import Locale

_COMPACT = ("compact_decimal_formats", "compact_currency_formats")
DATE_FORMATS = ("date_formats", "time_formats", "datetime_formats", "datetime_formats_relative")
_FIELD_OR_QUOTED = re.compile(r"'([^']*)'|[A-Za-z]+|\{\d\}")
# The units whose names are another language's magnitudes: "mile", "mila", "mil", "kun".
_LOOK_ALIKES = ("length-mile", "length-mile-scandinavian", "duration-day", "duration-minute")


class Scale(NamedTuple):
    """One way to write a power of ten. `spelling` is what follows the digits, with any space."""

    power: int
    spelling: str


Scales = dict[tuple[Words, Words], set[Scale]]
"""By the words before the digits, and those after them."""


class NumberWords:
    """What one locale writes beside a number."""

    def __init__(self, locale: Locale) -> None:
        self._data = data = data_of(locale)
        self.scales: Scales = {}
        _add_scales(self.scales, data)
        self.currencies = set(_symbols(data))
        symbols = data["number_symbols"]["latn"]
        self.point: str = symbols["decimal"]
        self.groups = {tidy(symbols[each]) for each in ("group", "currencyGroup") if each in symbols}
        if self.point == "." and all(
            each.spelling.strip() in "KMGT" for s in self.scales.values() for each in s
        ):
            # Of a small language babel may have only what all inherit. That holds if its country agrees.
            country = _country_locale(locale)
            if country and data_of(country)["number_symbols"]["latn"]["decimal"] != ".":
                self.point, self.groups = "", set()
        self.minus_follows = any(re.search("0.*-", p) for _, p in _negatives(data["currency_formats"]))

    @cached_property
    def units(self) -> set[Words]:
        return {key_of(text.replace("{0}", "")) for _, text in leaves(self._data["unit_patterns"])}


number_words = cache(NumberWords)


class AllLocales:
    """What any locale writes. It takes a pass over all of CLDR, so it is the last thing asked."""

    def __init__(self) -> None:
        self.scales: Scales = {}
        self.currencies: set[str] = set()
        self.units: set[Words] = set()
        self._dates: list[tuple[str, dict[str, Any]]] = []
        for name, data in every_locale():
            _add_scales(self.scales, data)
            self.currencies.update(_symbols(data))
            units = {each: data.get("unit_patterns", {}).get(each, {}).get("long") for each in _LOOK_ALIKES}
            self.units.update(key_of(text.replace("{0}", "")) for _, text in leaves(units))
            self._dates.append(
                (name, {k: data.get(k) for k in ("months", "days", "day_periods", *DATE_FORMATS)})
            )
        self.stems = tuple(
            {unaccented(b[0]) for _, b in self.scales if len(b) == 1 and len(unaccented(b[0])) > 5}
        )
        """The long names of magnitudes, which languages inflect in more ways than CLDR lists."""

    @cached_property
    def writers(self) -> dict[str, set[str]]:
        """For each word in a date, the locales that write it."""
        writers = defaultdict(set)
        for name, data in self._dates:
            texts = {text for each in ("months", "days", "day_periods") for _, text in leaves(data[each])}
            texts |= {literal_text(text) for each in DATE_FORMATS for _, text in leaves(data[each])}
            for word in key_of(" ".join(texts)):
                writers[word].add(name)
        return dict(writers)

    @cached_property
    def periods(self) -> set[Words]:
        """The names of parts of the day."""
        return set(map(key_of, {name for _, data in self._dates for _, name in period_names(data)}))


all_locales = cache(AllLocales)


def period_names(data: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each part of the day and a name for it. Most narrow names are left out: "a" and "v" are words too."""
    for widths in (data["day_periods"] or {}).values():
        for width, names in widths.items() if isinstance(widths, Mapping) else ():
            for period, name in leaves(names):
                if width != "narrow" or (period in ("am", "pm") and len(name.strip(".")) > 1):
                    yield period, name


def unaccented(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))


def literal_text(pattern: str) -> str:
    """The words that a date pattern writes as they are."""
    return _FIELD_OR_QUOTED.sub(lambda found: found[1] or " ", pattern)


def _country_locale(locale: Locale) -> Locale | None:
    """The main locale of the country where `locale` is used."""
    from babel.core import get_global

    likely = get_global("likely_subtags")
    country = locale.territory or likely.get(locale.language, "").rpartition("_")[2]
    return find_locale(likely.get(f"und_{country}", ""))


def _add_scales(scales: Scales, data: Mapping[str, Any]) -> None:
    for size, pattern in {each for kind in _COMPACT for each in leaves(data.get(kind))}:
        plain = tidy(pattern.partition(";")[0]).replace("'", "").replace("¤", "")
        if found := re.fullmatch("([^0]*)(0+)([^0]*)", plain):
            key = key_of(found[1]), key_of(found[3])
            if any(key):
                scales.setdefault(key, set()).add(Scale(len(size) - len(found[2]), found[3].rstrip()))


def _symbols(data: Mapping[str, Any]) -> Iterator[str]:
    return (tidy(each).strip(". ") for each in data.get("currency_symbols", {}).values())


def _negatives(formats: object) -> Iterator[tuple[Any, str]]:
    return ((key, pattern.partition(";")[2]) for key, pattern in leaves(formats))
