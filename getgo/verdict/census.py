"""What a run's pages and rows are like, in a size that does not grow with the crawl.

Exact totals are `Count`s. A census has what cannot be added up in state: outlines, and shares by a sample.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from msgspec import Struct, field

from getgo.verdict.lengths import MOST_BYTES
from getgo.verdict.outline import Outline, Showing

T = TypeVar("T")

BARREN, LINKS_ONLY, ONE_ROW, MANY_ROWS = 0, 1, 2, 1000
"""A page's grade says what it gave. That of one row is `ONE_ROW` plus its number of filled fields."""

A_COPY = "a copy"
"""One way in which a sequence of pages breaks off."""
HANDFUL = 5
"""So many rows are never too many to lose."""

MOST_SAMPLES, MOST_BREAKS = 32, 20
GAP = " [[…]] "
"""Stands for the middle of a long text."""

_VARIES = -1
_MOST_NAMES = 200
"""Of kinds, grades, sequences, tables and a table's fields."""
_MOST_SEEN = 2000
_MOST_DEAD_ENDS = 500
_MOST_VALUES = 512
_READ_WHOLE = 2000
"""Past this many rows of a table, ever fewer are looked at."""
_COMPARED = (str, int, float, Decimal)


class Look(Struct):
    """The pages of one kind and grade."""

    pages: int = 0
    smallest: int = 0
    largest: int = 0
    samples: int = 0
    """How many outlines were taken."""
    core: Outline = {}
    """The parts that all of them have, with the fewest times."""
    seen: set[str] = set()
    """The parts that any has."""
    fullest: int = 0
    """The most entries that one had: rows, or links in place of rows."""
    per_entry: list[str] = []
    """The parts that all of them have once for each entry, the outermost first."""

    def spans(self, size: int) -> bool:
        return 0.9 * self.smallest <= size <= 1.1 * self.largest

    def varies(self, part: str) -> bool:
        """Whether the part holds what differs from page to page, as against the site's frame."""
        return self.core[part].text == _VARIES

    def absorb(self, other: Look) -> None:
        self.smallest = min(self.smallest, other.smallest) if self.pages else other.smallest
        self.largest, self.pages = max(self.largest, other.largest), self.pages + other.pages
        self.fullest = max(self.fullest, other.fullest)
        if self.samples and other.samples:
            self.per_entry = [part for part in self.per_entry if part in other.per_entry]
            shared = [
                (part, mark, other.core[part]) for part, mark in self.core.items() if part in other.core
            ]
            self.core = {
                part: Showing(min(one.times, two.times), one.text if one.text == two.text else _VARIES)
                for part, one, two in shared
            }
        elif other.samples:
            self.core, self.per_entry = other.core, other.per_entry
        self.samples += other.samples
        if len(self.seen) < _MOST_SEEN:
            self.seen = self.seen | other.seen


class Sample(Struct):
    """A page and what it gave, which is what mending goes by."""

    url: str
    rows: list[str]
    """Some of them, as JSON, with long texts `abridged`."""
    count: int = 0
    """Of all its rows."""
    links: list[str] = []
    """Some of those that no earlier page had."""
    start: str = ""
    """The start URL that led straight to it."""
    is_get: bool = True
    rendered: bool = False


class KindCensus(Struct):
    """The pages of one kind."""

    looks: dict[int, Look] = {}
    """By grade."""
    samples: list[Sample] = []
    odd: int = 0
    """How many were taken although they are unlike the others."""
    twins: int = 0
    """How many gave the same values as another."""
    last_numbers: dict[str, int] = {}
    """For each sequence of list pages, the highest number of one that gave something."""
    breaks: list[str] = []
    """The first pages at which a sequence broke off."""
    end: str = ""
    """The last that gave rows and no link."""
    dead_ends: set[str] = set()
    """Those that gave no entry; and in the crawl of a whole site, those that have no link into it."""

    @property
    def pages(self) -> int:
        return sum(look.pages for look in self.looks.values())

    @property
    def usual(self) -> int:
        """The commonest grade; of two as common, the higher."""
        return max(self.looks, key=lambda grade: (self.looks[grade].pages, grade), default=BARREN)

    @property
    def is_list(self) -> bool:
        return self.usual in (LINKS_ONLY, MANY_ROWS)

    def absorb(self, other: KindCensus) -> None:
        for grade, look in other.looks.items():
            self.looks.setdefault(grade, Look()).absorb(look)
        for sequence, number in other.last_numbers.items():
            self.note_number(sequence, number)
        self.samples, self.breaks = (
            (self.samples + other.samples)[:MOST_SAMPLES],
            (self.breaks + other.breaks)[:MOST_BREAKS],
        )
        self.odd, self.twins, self.end = self.odd + other.odd, self.twins + other.twins, self.end or other.end
        self.dead_ends = self.dead_ends | other.dead_ends

    def note_dead_end(self, url: str) -> None:
        if len(self.dead_ends) < _MOST_DEAD_ENDS:
            self.dead_ends.add(url)

    def may_be_dead_end(self, url: str) -> bool:
        """It was one, or there were too many to remember."""
        return url in self.dead_ends or len(self.dead_ends) >= _MOST_DEAD_ENDS

    def note_number(self, sequence: str, number: int) -> None:
        if sequence in self.last_numbers or len(self.last_numbers) < _MOST_NAMES:
            self.last_numbers[sequence] = max(number, self.last_numbers.get(sequence, 0))


class FieldCensus(Struct):
    """One field. The amounts are of rows, as the sample suggests."""

    filled: int = 0
    common: dict[str, int] = {}
    """Its commonest texts or numbers."""
    first_empty: str = ""
    """The first page with a row that lacks it."""

    @property
    def commonest(self) -> tuple[str, int]:
        return max(self.common.items(), key=lambda pair: pair[1], default=("", 0))

    @property
    def is_varied(self) -> bool:
        """It is no flag or status, which may well be the same in most rows on any night."""
        return len(self.common) >= 5 and self.commonest[1] <= 0.75 * self.filled

    def count(self, values: Mapping[str, int], most: int) -> None:
        for value, amount in values.items():
            self.common[value] = self.common.get(value, 0) + amount
        if len(self.common) > most:
            self.common = dict(Counter(self.common).most_common(max(5, most // 8)))


class TableCensus(Struct):
    """The rows of one table."""

    rows: int = 0
    fields: dict[str, FieldCensus] = {}

    @property
    def stride(self) -> int:
        """One row in this many is looked at by now."""
        return 1 + self.rows // _READ_WHOLE

    def count(self, rows: Sequence[tuple[str, Mapping[str, Any]]], weight: int) -> None:
        """Add rows, each with its page's URL, that stand for `weight` rows apiece."""
        self.rows += weight * len(rows)
        for name in {name for _, row in rows for name in row} | self.fields.keys():
            if (census := _entry(self.fields, name, FieldCensus) if type(name) is str else None) is None:
                continue
            filled = [value for _, row in rows if is_filled(value := row.get(name))]
            census.filled += weight * len(filled)
            if len(filled) < len(rows) and not census.first_empty:
                census.first_empty = next(url for url, row in rows if not is_filled(row.get(name)))
            texts = Counter(_short(str(value)) for value in filled if type(value) in _COMPARED)
            census.count({text: weight * times for text, times in texts.items()}, _MOST_VALUES)

    def absorb(self, other: TableCensus) -> None:
        self.rows += other.rows
        for name, theirs in other.fields.items():
            ours = self.fields.setdefault(name, FieldCensus())
            ours.filled += theirs.filled
            ours.first_empty = ours.first_empty or theirs.first_empty
            ours.count(theirs.common, 40)


class Census(Struct):
    """By kind of page, and by table."""

    kinds: dict[str, KindCensus] = field(default_factory=dict)
    tables: dict[str, TableCensus] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    """For some pages that lost a claim, the URL of the page that had it."""
    sitemaps: set[str] = field(default_factory=set)
    """Some of those that listed a page or another sitemap."""
    lengths: bytes = b""
    """As `Lengths` packs them."""

    def kind(self, name: str) -> KindCensus:
        return _entry(self.kinds, name, KindCensus) or KindCensus()

    def table(self, name: str) -> TableCensus:
        return _entry(self.tables, name, TableCensus) or TableCensus()

    def absorb(self, other: Census) -> Census:
        """Add another's pages and rows, keeping only each field's few commonest values."""
        for name, kind in other.kinds.items():
            self.kind(name).absorb(kind)
        for name, table in other.tables.items():
            self.table(name).absorb(table)
        self.copies, self.sitemaps = other.copies | self.copies, other.sitemaps | self.sitemaps
        self.lengths = (self.lengths + other.lengths)[:MOST_BYTES]
        return self


def is_filled(value: object) -> bool:
    """Zero and False are values. None, and an empty text or container, are not."""
    return value is not None and not (type(value) in (str, list, dict, tuple) and not value)


def abridged(value: Any) -> Any:
    """Plain data, with only the two ends of each long text."""
    if type(value) is str:
        return value if len(value) <= 400 else value[:150] + GAP + value[-150:]
    if type(value) is dict:
        return {name: abridged(each) for name, each in value.items()}
    return list(map(abridged, value)) if type(value) is list else value


def thinned(rows: Sequence[T], stride: int) -> Sequence[T]:
    """One in `stride` of `rows`, from a random one on, so that no pattern in them is in step with it."""
    return rows if stride == 1 else rows[int(random.random() * stride) :: stride]


def _entry(known: dict[str, T], name: str, make: type[T]) -> T | None:
    if name not in known and len(known) < _MOST_NAMES:
        known[name] = make()
    return known.get(name)


def _short(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:60]}…{text[-60:]}"
