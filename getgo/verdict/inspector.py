"""Takes the census of a run's pages as they are read, and refuses those that are not what they seem."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from getgo.counts import REPEATED, Count, Measure, count_of
from getgo.errors import ItemError, PageRefused, UnexpectedPage
from getgo.items.encode import to_json
from getgo.items.shape import fields_of, shape_for
from getgo.messages.response import Response
from getgo.protocols import Outcome
from getgo.verdict.census import (
    A_COPY,
    BARREN,
    LINKS_ONLY,
    MANY_ROWS,
    MOST_BREAKS,
    MOST_SAMPLES,
    ONE_ROW,
    Census,
    KindCensus,
    Look,
    Sample,
    abridged,
    is_filled,
    thinned,
)
from getgo.verdict.lengths import Lengths
from getgo.verdict.outline import outline_of
from getgo.verdict.pages import Observed, is_foreign, novelties, objection, unread_entries
from getgo.verdict.sequences import place_of_page

_OUTLINES = 5
"""So many pages of each kind and grade have their outline taken. Later, only those of an unusual size."""
_SHORT_LISTS, _LATER_ONE_IN = 100, 50
"""So many lists that are not full have theirs taken too, and after that a share."""
_PRINTS_KEPT = 4096
_ROWS_AT_ONCE = 100
_SAMPLE_ROWS, _SAMPLE_LENGTH = 20, 4000
_SAMPLED = 16
"""So many one-row pages of each grade are kept as samples. Of lists, `_OUTLINES` are."""
_MOST_GRADES = 40
_MOST_SITEMAPS = 500


class Inspector:
    """`known` is the census of the last good run with these rules. Unless `refusing`, every page is taken."""

    def __init__(self, known: Census, *, refusing: bool) -> None:
        self.news = False
        """The census has learnt of a new look, break or sitemap, which is not to be lost in a crash."""
        self.doubted: set[tuple[str, str]] = set()
        """The tables and fields in which a page that was taken gave the same as one that was refused."""
        self.sampled: Sample | None = None
        """The last page's sample, if it was taken as one, for the caller to fill in and reset."""
        self._known, self._refusing = known, refusing
        self._lists = {name for name, kind in known.kinds.items() if kind.usual == MANY_ROWS}
        self._census, self._lengths = Census(), Lengths(known.lengths)
        self._carried: set[tuple[str, int]] = set()
        self._prints: dict[int, str] = {}
        self._uncounted: dict[tuple[str, int], list[tuple[str, Mapping[str, Any]]]] = {}

    def census(self) -> Census:
        """Of the pages so far."""
        for table, weight in list(self._uncounted):
            self._count_rows(table, weight)
        self._census.lengths = bytes(self._lengths.packed)
        return Census().absorb(self._census)

    def inspect(self, name: str, outcome: Outcome, response: Response, alone: bool) -> Count | None:
        """Note a page of the kind `name`. Returns what it counts as, if anything.

        A page that stands `alone` breaks no sequence. Raises `UnexpectedPage`.
        """
        kind, size = self._census.kinds.get(name) or self._census.kind(name), response.size
        url, items = outcome.ticket.url, outcome.items
        if items:
            (grade, values), entries = _grade(items, response.url), len(items)
        else:
            entries, checksum = outcome.entries
            values = (str(checksum),) if entries > 1 else ()
            grade = LINKS_ONLY if entries or (outcome.links and not self._had_entries(name, url)) else BARREN
        is_single = len(items) == 1 and name not in self._lists
        if is_single:
            self._check_length(name, outcome, values)
        twin = self._twin_of(hash((name, values)), url) if values else None
        look, is_twin, is_new = kind.looks.get(grade), bool(twin and items), False
        is_usual = look is not None and look.smallest <= size <= look.largest and look.samples >= _OUTLINES
        is_short = not is_single and self._is_short(name, kind, entries)
        if look and is_usual and not (is_short or (is_twin and self._twins_are_rare(name))):
            look.pages, look.fullest = look.pages + 1, max(look.fullest, entries)
        else:
            is_new = self._examine(name, kind, response, items, grade, entries, is_twin, is_short)
        kind.twins += is_twin
        if not look or look.pages <= _SAMPLED:
            self._sample(kind, response.url, items, grade)
        if REPEATED in outcome.counts:  # Its rows were dropped. A list's page 1 rightly repeats its front.
            return None if alone or place_of_page(url)[1] < 2 else self.note_break(name, url, A_COPY)
        if not entries:
            kind.note_dead_end(url)
        if grade == BARREN or (grade == LINKS_ONLY and self._usual(name) == MANY_ROWS):
            how, known = "empty in a new way" if is_new else "empty", self._known.kind(name)
            return None if alone else self.note_break(name, url, how, is_news=url not in known.dead_ends)
        if entries and not is_single:
            sequence, number = place_of_page(url)
            first = place_of_page(twin) if twin and not alone and len(items) != 1 else None
            # With one number, they are the same page of two lists that happen to be alike.
            if twin and first and first[0] == sequence and first[1] != number:
                copy = url if number > first[1] else twin
                return self.note_break(name, copy, A_COPY) if max(number, first[1]) > 1 else None
            kind.note_number(sequence, number)
        if items and not outcome.links:
            kind.end = url
        return count_of(Measure.PAGES, name)

    def inspect_dead_end(self, name: str, response: Response) -> None:
        """Note a site's page that has no link into the site. Raises `UnexpectedPage` if it is a stranger.

        Where any text is a row, a block page gives all its values, and only its look can tell.
        """
        kind, known = self._census.kind(name), self._known.kind(name)
        is_new = not known.may_be_dead_end(response.url)
        if self._refusing and is_new and is_foreign(outline_of(response), known):
            example = known.samples[0].url if known.samples else None
            raise UnexpectedPage(name, response.url, "it has neither the site's links nor its look", example)
        kind.note_dead_end(response.url)

    def inspect_sitemap(self, url: str, status: int, links: int) -> None:
        """Raises `PageRefused` if it has ceased to list anything. Its pages may have no other link."""
        if links and len(self._census.sitemaps) < _MOST_SITEMAPS:
            self._census.sitemaps.add(url)
            self.news = True
        elif not links and self._refusing and url in self._known.sitemaps:
            gave = f"answered HTTP {status}" if status >= 300 else "lists no page"
            raise PageRefused(f"{url} {gave}, and in the last good run it listed some")

    def note_carried(self, name: str, outcome: Outcome) -> None:
        """Note a page that was not fetched. It is taken to look as those of its grade did before."""
        kind, known = self._census.kind(name), self._known.kind(name)
        url, items = outcome.ticket.url, outcome.items
        grade, values = _grade(items, url) if items else (BARREN, ())
        if name not in {each for each, _ in self._carried}:
            kind.odd, kind.samples = kind.odd + bool(known.odd), (kind.samples + known.samples)[:MOST_SAMPLES]
        if len(items) == 1:
            self._lengths.note(outcome.ticket.key, values)
        if url in known.dead_ends:
            kind.note_dead_end(url)
        if (name, grade) not in self._carried and grade in known.looks:
            self._carried.add((name, grade))
            kind.looks.setdefault(grade, Look()).absorb(replace(known.looks[grade], pages=0))
        if look := kind.looks.get(grade):
            look.pages += 1
        kind.twins += bool(values and self._twin_of(hash((name, values)), url))
        if grade == MANY_ROWS or name in self._lists:
            kind.note_number(*place_of_page(url))

    def note_break(self, name: str, url: str, how: str, *, is_news: bool = True) -> Count | None:
        """Note a page that gave nothing new, if it is one of a sequence of list pages."""
        kind, known = self._census.kind(name), self._known.kind(name)
        lists = [each.last_numbers for each in (kind, known) if each.last_numbers]
        if not any(place_of_page(url)[0] in each for each in lists):
            return None
        if len(kind.breaks) < MOST_BREAKS and is_news:
            kind.breaks.append(url)
            self.news = True
        return Count(Measure.BROKE_OFF, name, how)

    def was_last(self, name: str, url: str) -> bool:
        """Whether it was the last page of its list in the last good run, or was past its end then too."""
        known, (sequence, number) = self._known.kind(name), place_of_page(url)
        last = known.last_numbers.get(sequence, 0)
        is_past = number > last and (url in known.breaks or url in known.dead_ends)
        return known.is_list and (0 < number == last or is_past)

    def is_new_list(self, name: str, url: str) -> bool:
        """Whether it is in a list that this run has met, and the last good run did not."""
        sequence = place_of_page(url)[0]
        return (
            sequence
            in self._census.kind(name).last_numbers.keys() - self._known.kind(name).last_numbers.keys()
        )

    def note_rows(self, table: str, items: Sequence[Any], url: str) -> None:
        stride = (self._census.tables.get(table) or self._census.table(table)).stride
        if chosen := thinned(items, stride):
            waiting = self._uncounted.setdefault((table, stride), [])
            waiting += [(url, dict(_fields(item))) for item in chosen]
            if len(waiting) >= _ROWS_AT_ONCE:
                self._count_rows(table, stride)

    def _check_length(self, name: str, outcome: Outcome, texts: Sequence[str]) -> None:
        if self._refusing and (fault := self._lengths.objection(outcome.ticket.key, texts)):
            raise UnexpectedPage(name, outcome.url, fault, None)
        self._lengths.note(outcome.ticket.key, texts)

    def _sample(self, kind: KindCensus, url: str, items: Sequence[Any], grade: int) -> None:
        most = MOST_SAMPLES if len(items) == 1 else _OUTLINES if grade and grade >= kind.usual else 0
        if len(kind.samples) < most:
            self.sampled = Sample(url, _as_json(_spread(items)), len(items))
            kind.samples.append(self.sampled)

    def _count_rows(self, table: str, weight: int) -> None:
        self._census.table(table).count(self._uncounted.pop((table, weight)), weight)

    def _twin_of(self, values: int, url: str) -> str | None:
        if len(self._prints) > _PRINTS_KEPT:
            self._prints.clear()
        first = self._prints.setdefault(values, url)
        return None if first == url else first

    def _usual(self, name: str) -> int:
        known = self._known.kind(name)
        return (known if known.looks else self._census.kind(name)).usual

    def _had_entries(self, name: str, url: str) -> bool:
        """Whether it is in a sequence whose pages gave links to other kinds, in the last good run."""
        known = self._known.kind(name)
        is_listed = known.usual == LINKS_ONLY and place_of_page(url)[0] in known.last_numbers
        return is_listed and not known.may_be_dead_end(url)

    def _is_short(self, name: str, kind: KindCensus, entries: int) -> bool:
        """Whether it has fewer entries than lists of its kind do, and is to be looked at for that."""
        if not (entries and kind.is_list):
            return False
        look, then = kind.looks[kind.usual], self._known.kind(name).looks.get(kind.usual)
        is_due = look.samples < _SHORT_LISTS + look.pages // _LATER_ONE_IN
        return is_due and len(look.per_entry) > 1 and entries < max(look.fullest, then.fullest if then else 0)

    def _twins_are_rare(self, name: str) -> bool:
        known = self._known.kinds.get(name)
        return known is not None and known.twins * 20 < known.pages and not known.is_list

    def _is_telling(self, item: Any, url: str) -> bool:
        """Whether it has a text of its own in a field whose values seldom repeat."""
        known = self._known.table(table_of(item)).fields
        own = (name for name, value in _fields(item).items() if type(value) is str and value not in url)
        return any(name in known and known[name].is_varied for name in own)

    def _examine(
        self,
        name: str,
        kind: KindCensus,
        response: Response,
        items: Sequence[Any],
        grade: int,
        entries: int,
        is_twin: bool,
        is_short: bool,
    ) -> bool:
        """Check the page and learn from it. Returns whether it differs from the baseline's of its grade."""
        size, look, is_new = response.size, kind.looks.get(grade) or Look(), False
        this = Look(1, size, size, fullest=entries)
        if look.samples < _OUTLINES or size < 0.9 * look.smallest or is_twin or is_short:
            is_twin = is_twin and self._twins_are_rare(name) and self._is_telling(items[0], response.url)
            page = Observed(grade, size, outline := outline_of(response), entries, is_twin)
            per_entry = [part for part, mark in outline.items() if mark.times == entries]
            this = Look(1, size, size, 1, outline, set(outline), entries, per_entry)
            if fault := self._fault(name, kind, page, response.url):
                if page.is_twin:
                    self.doubted |= {(table_of(items[0]), field) for field in _fields(items[0])}
                samples = self._known.kind(name).samples or kind.samples
                raise UnexpectedPage(name, response.url, fault, samples[0].url if samples else None)
            if grade in (known := self._known.kind(name)).looks:
                is_new = bool(novelties(page, known) & novelties(page, kind))
        self.news |= not look.pages
        if look.pages or len(kind.looks) < _MOST_GRADES:
            kind.looks.setdefault(grade, look).absorb(this)
        return is_new

    def _fault(self, name: str, kind: KindCensus, page: Observed, url: str) -> str | None:
        """A page is refused only if it is unlike both the baseline's pages and this run's."""
        known = self._known.kind(name)
        if self._refusing and known.is_list and (unread := unread_entries(page, known)):
            return unread
        usual = self._usual(name)
        references = [each for each in (known, kind) if usual in each.looks and each.looks[usual].samples]
        if len(references) > 1 and (page.grade < usual or page.is_twin):
            then, now = known.looks[usual], kind.looks[usual]
            # A few pages in the old look add nothing, and this run may have taken a twin's first.
            is_unchanged = len(then.core.keys() - now.seen) * 5 <= len(then.core)
            if page.is_twin or (is_unchanged and (now.samples < 3 or page.grade == BARREN)):
                references = [known]
        faults = [objection(page, each, usual) for each in references]
        # With all its values, a page may be the first in a new look. It takes this run's others to tell.
        if not (faults and all(faults)) or (
            page.grade >= usual and not page.is_twin and usual not in kind.looks
        ):
            return None
        had = known.looks.get(page.grade)
        if had and had.spans(page.size) and not (page.is_twin and not known.twins):
            is_refused = False
        elif known.looks and not known.odd:
            is_refused = True
        else:
            # On a first run, or a site whose pages are of all sorts, only the plainest case will do.
            among = references[0]
            sequences = {*among.last_numbers, *(place_of_page(each.url)[0] for each in among.samples)}
            is_refused = page.grade == BARREN and place_of_page(url)[0] in sequences
            is_refused &= among.looks[usual].pages >= 0.9 * among.pages
        if is_refused and self._refusing:
            return faults[0]
        kind.odd += 1
        return None


def table_of(item: Any) -> str:
    """The table of an item; for any other object, its class."""
    try:
        return shape_for(item).table
    except ItemError:
        return type(item).__name__


def _fields(item: Any) -> Mapping[str, Any]:
    try:
        return fields_of(item)
    except ItemError:
        return {}


def _grade(items: Sequence[Any], url: str) -> tuple[int, tuple[str, ...]]:
    """The grade of a page with rows, and those texts of the first and last that do not come from its URL."""
    first = items[0]
    values: Collection[Any] = (first if isinstance(first, dict) else _fields(first)).values()
    if len(items) > 1:
        grade, values = MANY_ROWS, [*values, *_fields(items[-1]).values()]
        # A short text, such as an id, is in one page's URL by chance and not in its copy's.
        values = [each for each in values if type(each) is str and len(each) > 3] or values
    else:
        grade = ONE_ROW + (len(values) if all(values) else sum(map(is_filled, values)))
    return grade, tuple([each for each in values if type(each) is str and each not in url])


def _spread(items: Sequence[Any]) -> Sequence[Any]:
    """Some from every part of a long list, so that a mended selector is seen to reach them all."""
    last, steps = len(items) - 1, _SAMPLE_ROWS - 1
    return items if last <= steps else [items[each * last // steps] for each in range(_SAMPLE_ROWS)]


def _as_json(items: Sequence[Any]) -> list[str]:
    rows = []
    for item in items:
        with suppress(ItemError):
            rows.append(to_json(abridged(dict(_fields(item)))).decode())
    return [row for row in rows if len(row) <= _SAMPLE_LENGTH]
