"""A page's table without types or a key, from wherever the page has the values: elements, scripts or JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from difflib import get_close_matches
from functools import cached_property
from heapq import nlargest
from itertools import chain
from textwrap import shorten

from getgo.dryrun.run import NOWHERE
from getgo.errors import ExtractError, NoMatch
from getgo.learn.choosing.links import LinkField, link_fields
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.choosing.single import choose_fields
from getgo.learn.finding.data import JsonSource, documents
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.finding.records import RecordGuess
from getgo.learn.markup import best_group, list_table, listed_examples
from getgo.learn.proposing.lists import main_list
from getgo.learn.trials import Row, Table, has_value, read_page, rows_of
from getgo.pages.read.part import Part
from getgo.pages.spec.options import several
from getgo.urls import redact

_EXACT = (Likeness.SAME, Likeness.LOOSE, Likeness.AMOUNT, Likeness.START)


class Draft:
    """Where `page` has the examples or, if there are none, its main list.

    `also` are pages of the same kind. With `is_single`, the page is known to be about one thing.
    """

    def __init__(
        self, page: Part, examples: list[Example], also: Sequence[Part], is_single: bool = False
    ) -> None:
        self.page, self.examples, self._also, self._is_single = page, examples, also, is_single
        is_json = page.response is not None and "json" in page.response.content_type
        self._index = None if is_json else PageIndex(page.node)
        self._proposed: list[RecordGuess] = []
        if not examples:
            self._propose()
        index = self._index
        examples = [] if self._proposed else self.examples
        self._seen = {each: found for each in examples if index and (found := index.sightings(each))}
        self._held = {each for each in examples if self._is_unsure(each) and self._in_data(each)}
        self.missing = [each for each in examples if each not in self._seen and each not in self._held]
        self.is_all_shown = not self.missing
        """The page has every value that was asked for, if not all in one record."""

    def only_listed(self) -> Draft | None:
        """The draft for the examples that are in one record of a list, if some others are not."""
        if self._is_single or len(self.examples) < 2 or self._proposed:
            return None
        if self._index and not self._held:
            found = list(self._seen.values())
            listed = [] if not found else listed_examples(self._index, found, self._layout[1])
        else:
            listed = [each for each in self.examples if each not in self.missing]
        if not 0 < len(listed) < len(self.examples):
            return None
        draft = copy(self)
        draft.examples, draft.missing = listed, []
        draft._seen = {each: found for each, found in self._seen.items() if each in listed}
        vars(draft).pop("_layout", None)
        return draft if (self._seen and not self._held) or "each" in draft.table([]) else None

    def table(self, others: Sequence[Part]) -> Table:
        """The table that also fits the further pages, `others`. Raises `ExtractError`."""
        if self._index:
            return {"name": "items"} | self._page_table(others)
        table = {"name": "items"} | (self._data_table() or {})
        by_header = table | {"follow": [{"link": "next"}]}
        return (
            by_header
            if "each" in table and "follow" not in table and read_page(by_header, self.page, records=False)[1]
            else table
        )

    def links(self, table: Table, rows: list[Row], others: Sequence[Part]) -> list[LinkField]:
        """The links of the example's record, the likeliest to lead to its own page first."""
        if "each" not in table:
            return []
        return link_fields(table, self.example_row(rows), self.examples, [self.page, *others])

    def example_row(self, rows: list[Row]) -> int:
        """The number of the row that is most like the examples."""

        def doubt(row: Row) -> float:
            firsts = ((each, several(row[each.name])[:1]) for each in self.examples if each.name in row)
            found = (each.whole.likeness(str(value[0])) if value else None for each, value in firsts)
            return sum(5 if likeness is None else likeness for likeness in found)

        return min(range(len(rows)), key=lambda at: doubt(rows[at]))

    def not_found(self, advice: str, examples: Sequence[Example] = ()) -> NoMatch:
        """The error for the missing examples, each with the nearest text."""
        shown = self._index.texts() if self._index else ()
        known = dict.fromkeys(chain(shown, (text for each in self._data for _, text in each.leaves)))
        lines = []
        for example in examples or self.missing:
            near = _nearest(example.whole.text, known)
            line = f"{example.name}: {example.whole.text[:80]!r} is not in {self._place}."
            lines.append(
                line + (f" The nearest text is {shorten(near, 80, placeholder='…')!r}." if near else "")
            )
        return NoMatch("\n".join(lines) + advice)

    @property
    def _place(self) -> str:
        return "the page" if self.page.url == NOWHERE else redact(self.page.url)

    @cached_property
    def _data(self) -> list[JsonSource]:
        return (
            list(documents(self.page.node, self.examples))
            if self._index
            else [JsonSource({}, self.page.data)]
        )

    @cached_property
    def _layout(self) -> tuple[list[Sighting], list[RecordGuess]]:
        """The sighting to take for each example, and the record that they are in, if any."""
        assert self._index is not None
        if self._proposed:
            return self._proposed[0].group, self._proposed
        group, levels = best_group(self._index, list(self._seen.values()))
        return group, [] if self._is_single or (levels and self._is_fixed(group, levels[0])) else levels

    def _propose(self) -> None:
        if self._index:
            self._proposed = main_list(self._index)
            self.examples = [each.example for record in self._proposed[:1] for each in record.group]
        else:
            self.examples = self._data[0].main_examples()
        if not self.examples:
            raise NoMatch(
                f"no list of records was found in {self._place}. "
                "Give some values that it shows, as NAME=VALUE. If a script adds the list, try --render."
            )

    def _is_unsure(self, example: Example) -> bool:
        return example not in self._seen or self._seen[example][0].doubt > Likeness.NUMBER + 0.5

    def _in_data(self, example: Example) -> list[tuple[float, Table]]:
        """The fields that read the example from JSON, each with its doubt, the likeliest first."""
        found = [(leaf.doubt, each.field(leaf)) for each in self._data for leaf in each.find(example)[:3]]
        return sorted(found, key=lambda pair: pair[0])

    def _is_fixed(self, group: list[Sighting], record: RecordGuess) -> bool:
        """Whether the given pages lack the list or repeat it, while each has values of its own."""
        own = [record.values(each) for each in record.peers[:20]]
        for page in self._also:
            if (peers := record.peers_in(page.node)) and [record.values(each) for each in peers[:20]] != own:
                return False
        if not self._also:
            return False
        table = {"fields": self._single_fields(group, self._also)}
        first, *rows = (row for each in (self.page, *self._also) for row in rows_of(table, each))
        return any(has_value(value) and value != first[name] for row in rows for name, value in row.items())

    def _data_table(self) -> Table | None:
        tables = [pair for each in self._data if (pair := each.table(self.examples, self._is_single))]
        return min(tables, key=lambda pair: pair[0])[1] if tables else None

    def _page_table(self, others: Sequence[Part]) -> Table:
        whole = self._data_table() if self._held else None
        if whole and "each" in whole:
            follow = choose_follow(self.page.node, [])
            return whole | {"follow": follow} if follow else whole
        group, levels = self._layout if self._seen or self._proposed else ([], [])
        if not levels:
            fields = self._single_fields(group, others) if group else {}
            return {
                "fields": {
                    each.name: self._surest(each, fields.get(each.name), others) for each in self.examples
                }
            }
        if whole:
            return whole
        table = list_table(levels, [each.node for each in others])
        if hidden := [each.name for each in self.examples if each not in self._seen and each in self._held]:
            raise ExtractError(
                f"{', '.join(hidden)}: only in a script, while the other values are in a list of elements "
                f"({table['each']}), and rules cannot join the two. Learn them separately, or try --render."
            )
        return table

    def _single_fields(self, group: list[Sighting], others: Sequence[Part]) -> Table:
        assert self._index is not None
        return choose_fields(self._index, list(self._seen.values()), group, [each.node for each in others])

    def _surest(self, example: Example, in_markup: Table | None, others: Sequence[Part]) -> Table:
        """The field from the elements, unless JSON has the value more exactly, or on more of the pages."""

        def misses(options: Table) -> int:
            rows = (rows_of({"fields": {"value": options}}, each) for each in others)
            return sum(not (each and has_value(each[0]["value"])) for each in rows)

        is_exact = example in self._seen and self._seen[example][0].likeness in _EXACT
        if in_markup and is_exact and not misses(in_markup):
            return in_markup
        # Beside an element that shows it, a value in a script must be exact and go by the field's name.
        limit = Likeness.PART if self._is_unsure(example) else 0
        found = [options for doubt, options in self._in_data(example) if doubt < limit]
        found.insert(0 if is_exact else len(found), in_markup or found[0])
        return min(found, key=misses)


def _nearest(typed: str, texts: Iterable[str]) -> str | None:
    """The text whose start is most like `typed`. Shared letter pairs pick the few worth comparing."""
    typed = typed[:100].casefold()
    starts = {text[: len(typed) + 10].casefold(): text for text in texts}
    pairs = {typed[at : at + 2] for at in range(len(typed) - 1)}
    likely = nlargest(50, starts, key=lambda start: (sum(pair in start for pair in pairs), -len(start)))
    return next((starts[each] for each in get_close_matches(typed, likely, n=1)), None)
