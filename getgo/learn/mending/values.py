"""Last night's values of a field: whether a new value is one of them, and where a page shows one."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from getgo.items.encode import to_json
from getgo.learn.finding.elements import LINKS, Sighting, read
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.texts import AMOUNT, amount_in, fold
from getgo.learn.trials import Row
from getgo.pages.read.field import Field
from getgo.pages.spec.options import several
from getgo.pages.spec.types import Link
from getgo.pages.values.convert import DATES, NUMBERS, as_text
from getgo.pages.values.dates import read_moment
from getgo.verdict.census import GAP, abridged, is_filled

DATE_PATTERNS = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",
    r"\d\d?(?:st|nd|rd|th|\.)? [^\W\d]+\.?,? \d{4}",
    r"[^\W\d]+\.? \d\d?(?:st|nd|rd|th)?,? \d{4}",
)
_SOME_WORDS = re.compile(r"(?<![<\w/])[^\W_]+(?:[ ,.']+[^\W_]+){2,7}")
_CURRENCY_OR_CENTS = re.compile(r"[^\d.,' -]|[.,]\d\d$")
_MARKUP = re.compile(r"<[^>]*>?|\]\([^)]*\)?")


class ValueKind(Enum):
    """What a field's values are, whatever its type: a `str` may hold prices or dates."""

    NUMBER = auto()
    DATE = auto()
    URL = auto()
    TEXT = auto()


class StoredField:
    """One field, and what the baseline's rows hold for it."""

    def __init__(self, field: Field, rows: Sequence[Row]) -> None:
        self.field, self.name = field, field.name
        self._blank = [False] if field.options.get("exists") else []
        if "default" in field.options:
            self._blank.append(as_stored(field.options["default"]))
        self.values = [value for row in rows if (value := self.of(row)) is not None]
        self.kind = _value_kind(field, [member for each in self.values for member in several(each)])
        self.variety = len(set(map(self.key, self.values)))
        """How many different values the rows have."""

    def of(self, row: Row | None) -> Any:
        """The field's value in the row; None if it has none, or if there is no row."""
        return self.filled(row.get(self.name)) if row else None

    def key_in(self, row: Row | None) -> Hashable:
        """The `key` of its value in the row."""
        return self.key(self.of(row))

    def filled(self, value: Any) -> Any:
        """None in place of what a field gives when it finds nothing."""
        return value if is_filled(value) and value not in self._blank else None

    def key(self, value: Any) -> Hashable:
        """What all spellings of a value share."""
        if isinstance(value, list):
            return frozenset(map(self.key, value))
        if isinstance(value, dict):
            return frozenset((name, self.key(each)) for name, each in value.items())
        if not isinstance(value, str) or self.kind is ValueKind.URL:
            return value  # type: ignore[no-any-return]
        if self.kind is ValueKind.NUMBER and (number := amount_in(value)) is not None:
            return number
        if self.kind is ValueKind.DATE and (moment := _date_of(value)):
            return moment
        folded = fold(value)
        return folded[:40] + folded[-40:] if GAP in value or len(folded) > 150 else folded

    def examples(self, value: Any) -> list[Example]:
        """What a page may show for the value. For a date, that is only its year."""
        members = [each["url"] if isinstance(each, dict) else each for each in several(value)]
        if self.kind is ValueKind.DATE and (moment := _date_of(members[0])):
            return [Example(self.name, [str(moment.year)])]
        if self.kind is ValueKind.URL and len(path := urlsplit(members[0]).path) > 1:
            return [Example(self.name, each) for each in (members[:5], [path])]
        mapped = [
            text for text, to in self.field.options.get("map", {}).items() if as_stored(to) == members[0]
        ]
        texts = [self._words(as_text(each)) for each in members[:5]]
        # A list may be in one text, and in another order.
        choices = [texts, *([each] for each in mapped + texts[: len(texts) > 1])]
        return [Example(self.name, each) for each in choices if all(map(str.strip, each))]

    def sightings(self, value: Any, find: Callable[[Example], list[Sighting]]) -> list[Sighting]:
        found = [each for example in self.examples(value) for each in find(example)]
        if self.kind is ValueKind.DATE and (moment := _date_of(several(value)[0])):
            return [each for each in found if moment.date() in _dates_in(read(each.node, each.way))]
        if self.kind is ValueKind.URL:
            # A link may have gained a fragment, or a query that counts clicks.
            url = self.examples(value)[0].whole.text
            whole = [each for each in found if each.example.whole.text == url]
            links = ((each, each.node.resolve(read(each.node, each.way)) or "") for each in found)
            return whole or [
                each for each, link in links if each.way in LINKS and re.split("[?#]", link)[0] == url
            ]
        return found

    def is_whole(self, sighting: Sighting) -> bool:
        """Whether the element is about the value, and does not merely mention it."""
        is_picked = self.kind in (ValueKind.DATE, ValueKind.URL) or "re" in self.field.options
        return is_picked or sighting.likeness <= Likeness.AMOUNT or sighting.likeness is Likeness.NUMBER

    def _words(self, text: str) -> str:
        """A long text, or markup, is found by its first few words."""
        options = self.field.options
        if options.get("html") or options.get("markdown") or GAP in text:
            text = _MARKUP.sub("|", text.partition(GAP)[0])
            return found[0] if (found := _SOME_WORDS.search(text)) else text.strip("| ").partition("|")[0]
        return text


def as_stored(value: Any) -> Any:
    """A value that a field has read, as the baseline would give it back."""
    if value is None or type(value) in (str, int, bool, Decimal):
        return abridged(value)
    return abridged(json.loads(to_json(value), parse_float=Decimal))


def _value_kind(field: Field, members: list[Any]) -> ValueKind:
    kind = field.type.kind
    if field.is_url or kind is Link:
        return ValueKind.URL
    if kind in NUMBERS + DATES:
        return ValueKind.NUMBER if kind in NUMBERS else ValueKind.DATE
    if members and all(type(each) in (int, Decimal) for each in members):
        return ValueKind.NUMBER
    if not (members and all(type(each) is str for each in members)):
        return ValueKind.TEXT
    # Digits alone may be a code, in which a leading zero counts.
    if all(map(AMOUNT.fullmatch, members)) and any(map(_CURRENCY_OR_CENTS.search, members)):
        return ValueKind.NUMBER
    return ValueKind.DATE if all(map(_date_of, members)) else ValueKind.TEXT


@lru_cache(maxsize=4096)
def _date_of(text: str, order: str | None = None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return read_moment(text, order) if len(text) < 60 and re.search(r"\d{4}", text) else None
    return None


@lru_cache(maxsize=4096)
def _dates_in(text: str) -> set[date]:
    parts = (text, *(found for pattern in DATE_PATTERNS for found in re.findall(pattern, text[:300])))
    moments = (_date_of(part, order) for part in parts for order in (None, "dmy", "mdy"))
    return {each.date() for each in moments if each}
