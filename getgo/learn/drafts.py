"""A page's table without types or a key, from wherever the page has the values: elements, scripts or JSON."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from difflib import get_close_matches
from functools import cached_property
from heapq import nlargest
from itertools import chain
from textwrap import shorten

from getgo.dom.node import Node
from getgo.errors import ExtractError, NoMatch
from getgo.learn.choosing.each import choose_each
from getgo.learn.choosing.fields import record_fields
from getgo.learn.choosing.links import LinkField, link_fields
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.choosing.single import choose_fields
from getgo.learn.finding.data import JsonSource, json_sources
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.finding.records import RecordGuess, best_group, listed_examples
from getgo.learn.proposing.lists import main_list
from getgo.learn.tree import root_of
from getgo.learn.trials import Row, Table, has_value, links_of, rows_of, url_of
from getgo.pages.read.part import Part
from getgo.pages.spec.options import several

_EXACT = (Likeness.SAME, Likeness.LOOSE, Likeness.AMOUNT, Likeness.START)


class Draft:
    """Where `page` has the examples or, if there are none, its main list.

    `also` are pages of the same kind. With `is_single`, the page is known to be about one thing.
    """

    def __init__(
        self, page: Part, examples: list[Example], also: Sequence[Part], is_single: bool = False
    ) -> None:
        self.page, self.examples, self._also, self._is_single = page, examples, also, is_single
        self._index = None if page.is_json else PageIndex(page.node)
        self._proposed: list[RecordGuess] = []
        if not examples:
            self._propose()
        index = self._index
        examples = [] if self._proposed else self.examples
        self._sightings = {each: found for each in examples if index and (found := index.sightings(each))}
        self._in_json = {each for each in examples if self._is_unsure(each) and self._json_fields(each)}
        """Those that JSON has, and no element shows for sure."""
        self.missing = [
            each for each in examples if each not in self._sightings and each not in self._in_json
        ]
        self.is_all_shown = not self.missing
        """The page has every value that was asked for, if not all in one record."""

    def only_listed(self) -> Draft | None:
        """The draft for the examples that are in one record of a list, if some others are not."""
        if self._is_single or len(self.examples) < 2 or self._proposed:
            return None
        if self._index and not self._in_json:
            found = list(self._sightings.values())
            listed = [] if not found else listed_examples(self._index, found, self._layout[1])
        else:
            listed = [each for each in self.examples if each not in self.missing]
        if not 0 < len(listed) < len(self.examples):
            return None
        draft = copy(self)
        draft.examples, draft.missing = listed, []
        draft._sightings = {each: found for each, found in self._sightings.items() if each in listed}
        vars(draft).pop("_layout", None)
        return draft if (self._sightings and not self._in_json) or "each" in draft.table([]) else None

    def table(self, others: Sequence[Part]) -> Table:
        """The table that also fits the further pages, `others`. Raises `ExtractError`."""
        if self._index:
            return {"name": "items"} | self._page_table(others)
        table = {"name": "items"} | (self._json_table() or {})
        if "each" not in table or "follow" in table:
            return table
        by_header = table | {"follow": [{"link": "next"}]}
        return by_header if links_of(by_header, self.page) else table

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
        known = dict.fromkeys(chain(shown, (text for each in self._json for _, text in each.leaves)))
        lines = []
        for example in examples or self.missing:
            near = _nearest_text(example.whole.text, known)
            line = f"{example.name}: {example.whole.text[:80]!r} is not in {self._place}."
            if near:
                line += f" The nearest text is {shorten(near, 80, placeholder='…')!r}."
            lines.append(line)
        return NoMatch("\n".join(lines) + advice)

    @property
    def _place(self) -> str:
        return url_of(self.page) or "the page"

    @cached_property
    def _json(self) -> list[JsonSource]:
        return json_sources(self.page, self.examples)

    @cached_property
    def _layout(self) -> tuple[list[Sighting], list[RecordGuess]]:
        """The sighting to take for each example, and the record that they are in, if any."""
        assert self._index is not None
        if self._proposed:
            return self._proposed[0].group, self._proposed
        group, levels = best_group(self._index, list(self._sightings.values()))
        return group, [] if self._is_single or (levels and self._is_fixed(group, levels[0])) else levels

    def _propose(self) -> None:
        if self._index:
            self._proposed = main_list(self._index)
            self.examples = [each.example for record in self._proposed[:1] for each in record.group]
        else:
            self.examples = self._json[0].main_examples()
        if not self.examples:
            raise NoMatch(
                f"no list of records was found in {self._place}. "
                "Give some values that it shows, as NAME=VALUE. If a script adds the list, try --render."
            )

    def _is_unsure(self, example: Example) -> bool:
        return example not in self._sightings or self._sightings[example][0].doubt > Likeness.NUMBER + 0.5

    def _json_fields(self, example: Example) -> list[tuple[float, Table]]:
        """The fields that read the example from JSON, each with its doubt, the likeliest first."""
        found = [(leaf.doubt, each.field(leaf)) for each in self._json for leaf in each.find(example)[:3]]
        return sorted(found, key=lambda pair: pair[0])

    def _is_fixed(self, group: list[Sighting], record: RecordGuess) -> bool:
        """Whether the given pages lack the list or repeat it, while each has values of its own."""
        if not self._also:
            return False
        own = [record.values(each) for each in record.peers[:20]]
        for page in self._also:
            if (peers := record.peers_in(page.node)) and [record.values(each) for each in peers[:20]] != own:
                return False
        table = {"fields": self._single_fields(group, self._also)}
        first, *rows = (row for each in (self.page, *self._also) for row in rows_of(table, each))
        return any(has_value(value) and value != first[name] for row in rows for name, value in row.items())

    def _json_table(self) -> Table | None:
        tables = [pair for each in self._json if (pair := each.table(self.examples, self._is_single))]
        return min(tables, key=lambda pair: pair[0])[1] if tables else None

    def _page_table(self, others: Sequence[Part]) -> Table:
        whole = self._json_table() if self._in_json else None
        if whole and "each" in whole:
            follow = choose_follow(self.page.node, [])
            return whole | {"follow": follow} if follow else whole
        group, levels = self._layout if self._sightings or self._proposed else ([], [])
        if not levels:
            fields = self._single_fields(group, others) if group else {}
            surest = {each.name: self._surest(each, fields.get(each.name), others) for each in self.examples}
            return {"fields": surest}
        if whole:
            return whole
        table = _list_table(levels, [each.node for each in others])
        unseen = self._in_json.difference(self._sightings)
        if hidden := [each.name for each in self.examples if each in unseen]:
            raise ExtractError(
                f"{', '.join(hidden)}: only in a script, while the other values are in a list of elements "
                f"({table['each']}), and rules cannot join the two. Learn them separately, or try --render."
            )
        return table

    def _single_fields(self, group: list[Sighting], others: Sequence[Part]) -> Table:
        assert self._index is not None
        return choose_fields(
            self._index, list(self._sightings.values()), group, [each.node for each in others]
        )

    def _surest(self, example: Example, in_markup: Table | None, others: Sequence[Part]) -> Table:
        """The field from the elements, unless JSON has the value more exactly, or on more of the pages."""

        def misses(options: Table) -> int:
            rows = (rows_of({"fields": {"value": options}}, each) for each in others)
            return sum(not (each and has_value(each[0]["value"])) for each in rows)

        is_exact = example in self._sightings and self._sightings[example][0].likeness in _EXACT
        if in_markup and is_exact and not misses(in_markup):
            return in_markup
        # Beside an element that shows it, a value in a script must be exact and go by the field's name.
        limit = Likeness.PART if self._is_unsure(example) else 0
        found = [options for doubt, options in self._json_fields(example) if doubt < limit]
        found.insert(0 if is_exact else len(found), in_markup or found[0])
        return min(found, key=misses)


def _list_table(levels: list[RecordGuess], others: Sequence[Node]) -> Table:
    """The table for a list, whose record is one of `levels`."""
    root = root_of(levels[0].node)
    record, selector, records = choose_each(root, levels, others)
    fields = record_fields(record, records + [each for other in others for each in other.css(selector)])
    named = re.fullmatch(r"\w+\.([A-Za-z][\w-]{,30})", selector)
    table: Table = {"name": named[1].replace("-", "_")} if named else {}
    follow = choose_follow(root, records)
    return table | {"each": selector} | ({"follow": follow} if follow else {}) | {"fields": fields}


def _nearest_text(typed: str, texts: Iterable[str]) -> str | None:
    """The text whose start is most like `typed`. Shared letter pairs pick the few worth comparing."""
    typed = typed[:100].casefold()
    starts = {text[: len(typed) + 10].casefold(): text for text in texts}
    pairs = {typed[at : at + 2] for at in range(len(typed) - 1)}
    likely = nlargest(50, starts, key=lambda start: (sum(pair in start for pair in pairs), -len(start)))
    return next((starts[each] for each in get_close_matches(typed, likely, n=1)), None)
