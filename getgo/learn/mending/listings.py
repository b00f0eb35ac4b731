"""The ways to cut pages into records, and how well each accounts for last night's rows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, product
from typing import Any

from getgo.dom.node import Node
from getgo.errors import GetgoError
from getgo.learn.choosing.each import choose_each
from getgo.learn.choosing.selectors import selectors
from getgo.learn.finding.data import json_leaves, json_sources
from getgo.learn.finding.elements import Sighting
from getgo.learn.finding.records import HIGHEST_RECORD, RecordGuess, find_records
from getgo.learn.finding.routes import is_alike
from getgo.learn.mending.matching import Clue, RowMatcher
from getgo.learn.mending.scopes import Case, RowScope, recompiled
from getgo.learn.mending.values import StoredField, as_stored
from getgo.learn.names import BARE, Selector, cheapest_first
from getgo.learn.surroundings import is_aside
from getgo.learn.texts import has_digit
from getgo.learn.tree import lineage, one_per_path, previous, tag_path
from getgo.learn.trials import Row
from getgo.pages.read.field import Field

Hit = tuple[Sighting, Clue]
"""An element that shows a value by which a row is known."""
_MOST_SHAPES, _MOST_SELECTORS = 5, 30
_MOST_LOOKED_AT = 200


class RecordList:
    """The records that `each` finds in the scopes, with their rows. `hits` are where those rows show."""

    def __init__(
        self,
        each: Field,
        scopes: Sequence[RowScope],
        matcher: RowMatcher,
        hits: dict[RowScope, list[Hit]] | None = None,
        cost: float = 0,
    ) -> None:
        self.each, self.cost, self._matcher = each, cost, matcher
        self.by_scope: dict[RowScope, list[Case]] = {scope: [] for scope in scopes}
        self._shown: dict[Case, set[Clue]] = {}
        for scope in scopes:
            with suppress(GetgoError):
                self.by_scope[scope] = [Case(scope, part) for part in each.parts(scope.part)]
            cases = self.by_scope[scope]
            shown = (
                {case: matcher.read(case) for case in cases}
                if hits is None
                else self._see(cases, hits[scope])
            )
            matcher.align(scope, shown)
            if len(cases) == 1 and not (each.type.many or cases[0].row):
                cases[0].row = scope.rows[0]
            self._shown |= shown
        self.cases = list(self._shown)
        self.aligned = [case for case in self.cases if case.row is not None]
        """Its records that have a row."""
        self._times = Counter(id(case.row) for case in self.aligned)
        self.non_rows = self._non_rows()
        """Its records that are no rows: headings, advertisements, or another list's."""
        self.rows = {id(case.row) for case in self.aligned if case not in self.non_rows}
        """The `id` of each row that it finds."""

    @cached_property
    def nodes(self) -> set[Node]:
        return {case.node for case in self.cases if case.node}

    @cached_property
    def is_sidebar(self) -> bool:
        """It is a sidebar or a menu: marked as one, or the same on every page."""
        return 2 * len(self._times) <= len(self.aligned) or 2 * len(self._asides) > len(self.aligned)

    @cached_property
    def _asides(self) -> set[Case]:
        return {case for case in self.aligned if case.node and is_aside(case.node, case.scope.node)}

    def _non_rows(self) -> set[Case]:
        # A row that is on several pages may be a sidebar's.
        sure = {case for case in self.aligned if self._times[id(case.row)] == 1} - self._asides
        sure = set(self.aligned) if self.is_sidebar or not sure else sure
        nodes = [case.node for case in self.aligned if case in sure and case.node]
        models = one_per_path(nodes)
        found = set()
        for scope, cases in self.by_scope.items() if models else ():
            taken = {clue for case in cases if case.row for clue in self._shown[case]}
            homes = {case.node.parent for case in cases if case in sure and case.node}
            is_crowded = len(homes) == 1 and len(cases) > scope.count
            for case in cases[:_MOST_LOOKED_AT] + cases[_MOST_LOOKED_AT:][-10:]:
                if case not in sure and (node := case.node):
                    is_double = (
                        case.row is None
                        and node.parent not in homes
                        and any(map(self._matcher.is_unique, self._shown[case] & taken))
                    )
                    is_apart = case in self._asides or (is_crowded and node.parent not in homes)
                    if (
                        is_double
                        or is_apart
                        or (case.row is None and _is_title_row(node, nodes))
                        or not any(_is_built_like(node, each) for each in models)
                    ):
                        found.add(case)
        return found

    def overlaps(self, other: RecordList) -> bool:
        """Whether they are the same list, at whatever depth."""
        pairs = ((self, other), (other, self))
        return any(not one.nodes.isdisjoint(lineage(node)) for one, two in pairs for node in two.nodes)

    def adds_newcomers_to(self, other: RecordList) -> bool:
        """Whether it has the other's rows, and further records that could be new rows."""
        if self.rows != other.rows or len(self.cases) <= len(other.cases) or not self.overlaps(other):
            return False
        unknown = {case: case.node for case in self.cases if case.row is None and case.node}
        wrappers = {above for node in self.nodes for above in lineage(node)[1:]}
        return (
            len(self.aligned) == len(other.aligned)
            and len({each.text() for each in unknown.values()}) == len(unknown)
            and not any(self._matcher.is_unique(clue) for case in unknown for clue in self._shown[case])
            and not any(each in wrappers or is_aside(each) for each in unknown.values())
        )

    def short_page(self) -> RowScope | None:
        """One that has fewer records than the page that it links to, although it had as many."""
        for (scope, cases), (later, more) in product(self.by_scope.items(), repeat=2):
            if later.part.url in scope.links and len(cases) < len(more) and scope.count >= later.count:
                return scope
        return None

    def _see(self, cases: list[Case], hits: list[Hit]) -> dict[Case, set[Clue]]:
        shown: dict[Case, set[Clue]] = {case: set() for case in cases}
        owners = {case.node: case for case in cases if case.node}
        for sighting, clue in hits:
            if owner := next(filter(None, map(owners.get, lineage(sighting.node))), None):
                shown[owner].add(clue)
        for case in cases:
            if case.node is None:
                values = [value for _, value in json_leaves(as_stored(case.part.data))]
                pairs = product(self._matcher.fields, values)
                shown[case] |= {(stored.name, stored.key(value)) for stored, value in pairs}
                shown[case] |= self._matcher.read(case)
        return shown


def listings(
    old: Field, scopes: Sequence[RowScope], matcher: RowMatcher, fields: Sequence[StoredField]
) -> list[RecordList]:
    """Those that account for some rows, the likeliest first. The old one is the cheapest."""
    if not matcher.fields:
        return []
    hits = {scope: list(_hits(scope, matcher)) for scope in scopes}
    found = {_matches(old, scopes): RecordList(old, scopes, matcher, hits, -1)}
    kept = {
        name: value for name, value in old.options.items() if name in ("list", "required", "default", "keep")
    }

    def consider(options: dict[str, Any], cost: float) -> None:
        if (each := recompiled(old, options | kept)) and (matches := _matches(each, scopes)) not in found:
            found[matches] = RecordList(each, scopes, matcher, hits, cost)

    by_rows = sorted(scopes, key=lambda scope: -len({clue for _, clue in hits[scope]}))
    richest = by_rows[: 2 if len(scopes) > 3 else 1]
    proposed = chain.from_iterable(
        _record_selectors(scope, hits[scope], matcher, fields) for scope in richest
    )
    for css, cost in cheapest_first(proposed):
        consider({"css": css}, cost)
    # Scripts are slow to read, and what a reader sees is to be preferred.
    is_seen = old.source.gives_elements and any(each.rows and not each.is_sidebar for each in found.values())
    for options in () if is_seen else _in_json(richest[0], matcher):
        consider(options, 3 * BARE)
    for each in sorted(found.values(), key=_listing_order)[:3]:
        css, odd = each.each.source.selector, [case.node for case in each.non_rows if case.node]
        if css and odd and all(node.tag == "tr" and previous(node) is None for node in odd):
            consider({"css": f"{css}:not(:first-child)"}, max(0, each.cost) + BARE)
    # A featured row may have markup of its own.
    clean = sorted((each for each in found.values() if each.rows and not each.non_rows), key=_listing_order)
    for main, extra in product(clean[:4], clean):
        parts = main.each.source.selector, extra.each.source.selector
        if all(parts) and main.rows.isdisjoint(extra.rows) and len(extra.rows) < len(main.rows):
            consider({"css": ", ".join(parts)}, main.cost + extra.cost + BARE)
    ranked = sorted((each for each in found.values() if each.rows), key=_listing_order)[:60]
    return sorted(
        ranked,
        key=lambda each: (*_listing_order(each)[:3], -_values_held(each, fields), *_listing_order(each)[3:]),
    )


def _listing_order(listing: RecordList) -> tuple[float, ...]:
    merits = listing.is_sidebar, -len(listing.rows), len(listing.non_rows)
    return *merits, listing.cost >= 0, -len(listing.cases), listing.cost


def _values_held(listing: RecordList, fields: Sequence[StoredField]) -> float:
    """How many of their values the first few records hold, in themselves or in the siblings after them."""
    held = 0.0
    for case, stored in product(listing.aligned[:4], fields):
        found = case.sightings(stored)
        if case.node is None or any(case.node in lineage(each.node) for each in found):
            held += 1
        elif found:
            held += 0.9
    return held


def _matches(each: Field, scopes: Sequence[RowScope]) -> object:
    if not each.source.gives_elements:
        return str(each.source)
    with suppress(GetgoError):
        return tuple(
            match
            for scope in scopes
            for match in each.source.all(scope.part)[: None if each.type.many else 1]
        )
    return ()


def _hits(scope: RowScope, matcher: RowMatcher) -> Iterator[Hit]:
    """Where the scope shows the values that tell its rows apart."""
    whole = Case(scope, scope.part)
    for stored in matcher.fields:
        for key, row in {stored.key_in(row): row for row in matcher.rows_for(scope)}.items():
            found = whole.sightings(stored, stored.of(row))
            yield from ((each, (stored.name, key)) for each in found if stored.is_whole(each))


def _record_selectors(
    scope: RowScope, hits: list[Hit], matcher: RowMatcher, fields: Sequence[StoredField]
) -> Iterator[Selector]:
    """For each element that holds one row's first telling value and no other row's."""
    root, index = scope.node, scope.page.index
    if root is None or index is None or not hits:
        return
    hits = [each for each in hits if each[1][0] == hits[0][1][0]]
    below: dict[Node, set[Clue]] = defaultdict(set)
    shapes: dict[tuple[str, ...], list[Hit]] = defaultdict(list)
    for hit in hits:
        shapes[tag_path(hit[0].node)].append(hit)
        for node in lineage(hit[0].node):
            below[node].add(hit[1])
    rows: dict[Clue, Row] = {clue: row for row in matcher.rows_for(scope) for clue in matcher.clues(row)}
    ranked = sorted(shapes.values(), key=lambda alike: (is_aside(alike[0][0].node, root), alike[0][0].doubt))
    for alike in ranked[:_MOST_SHAPES]:
        sighting, clue = alike[len(alike) // 2]
        levels = [each for each in lineage(sighting.node, root)[:HIGHEST_RECORD] if len(below[each]) == 1]
        for node in levels:
            yield from cheapest_first(selectors(node, root))[:_MOST_SELECTORS]
        guesses = [[RecordGuess(each, [sighting])] for each in levels]
        whole = Case(scope, scope.part, rows[clue])
        others = [found for each in fields if each.name != clue[0] and (found := whole.sightings(each))]
        guesses += [find_records(group) for _, group in index.groups([[sighting], *others])[:1]]
        for guess in guesses:
            if guess and guess[0].peers and root in lineage(guess[0].node)[1:]:
                yield Selector(choose_each(root, guess)[1], BARE)


def _in_json(scope: RowScope, matcher: RowMatcher) -> Iterator[dict[str, Any]]:
    pairs = product(matcher.fields[:2], matcher.rows_for(scope)[:6])
    values = ((stored, stored.of(row)) for stored, row in pairs)
    examples = [each for stored, value in values if value is not None for each in stored.examples(value)[:1]]
    for source in json_sources(scope.part, examples):
        tables = filter(None, (source.table([each]) for each in examples))
        yield from (table["each"] for _, table in tables if "each" in table)


def _is_built_like(node: Node, model: Node) -> bool:
    """Whether a record without a row is built like one that has one."""
    tags, theirs = ({each.tag for each in one.css("*")} for one in (node, model))
    parents = zip(lineage(node)[1:3], lineage(model)[1:3], strict=False)
    is_kin = node.tag == model.tag and (is_alike(node, model) or node.parent == model.parent)
    return (
        is_kin
        and all(is_alike(*pair) for pair in parents)
        and 2 * len(tags & theirs) >= len(theirs)
        and ("td" in tags) == ("td" in theirs)
        and is_aside(node, node.parent) <= is_aside(model, model.parent)
    )


def _is_title_row(node: Node, rows: list[Node]) -> bool:
    """Whether it is a table's first row, with markup that no known row has or without their figures."""

    def parts(row: Node) -> set[tuple[str, str]]:
        return {(each.tag, each.attr("class", default="")) for each in (row, *row.css("*"))}

    if node.tag != "tr" or previous(node) is not None:
        return False
    has_figures = [has_digit(each.text()) for each in (node, *rows)]
    return (all(has_figures[1:]) and not has_figures[0]) or not parts(node) <= set().union(*map(parts, rows))
