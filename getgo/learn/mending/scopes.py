"""Tonight's pages and records, each beside the rows that it had last night."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from typing import Any

from getgo.dom.node import Node
from getgo.errors import GetgoError, UsageError
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.examples import Example, Value, fold
from getgo.learn.finding.routes import followers
from getgo.learn.mending.findings import RuleChange
from getgo.learn.mending.values import Row, Sort, Stored, plain
from getgo.learn.names import lineage
from getgo.messages.response import Response
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.spec.types import FieldSpec

Clue = tuple[str, Hashable]
"""A field's name, and the key of a value."""
_MOST_TELLING = 3


def markup_of(part: Part) -> Node | None:
    """The part's element; None for JSON."""
    value = part.value
    is_json = isinstance(value, Response) and value.body[:200].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (
        b"[",
        b"{",
    )
    return part.node if isinstance(value, Response | Node) and not is_json else None


def recompiled(old: Field, options: Any) -> Field | None:
    """`old` with other options; None if they do not compile."""
    try:
        return Field(FieldSpec(old.name, options, old.type, None, old.label), None, old.nested)
    except UsageError:
        return None


def as_mended(old: Field, changes: Sequence[RuleChange]) -> Field:
    options = next((each.options for each in changes if each.path == old.path), None)
    return (options and recompiled(old, options)) or old


@dataclass(eq=False)
class SampledPage:
    """A page that was fetched again."""

    part: Part
    _sightings: dict[tuple[str, str], list[Sighting]] = field(default_factory=dict)

    @cached_property
    def index(self) -> PageIndex | None:
        return PageIndex(root) if (root := markup_of(self.part)) else None

    def sightings(self, example: Example) -> list[Sighting]:
        if (asked := (example.name, example.whole.text)) not in self._sightings:
            is_possible = self.index and (example.members or self._may_show(example.whole))
            self._sightings[asked] = self.index.sightings(example) if self.index and is_possible else []
        return self._sightings[asked]

    def _may_show(self, value: Value) -> bool:
        """Most of the rows that are looked for are on other pages, and this finds that out quickly."""
        text = value.text.rstrip("/").rpartition("/")[2] if value.text.startswith("http") else value.text
        return value.is_number or "%" in text or fold(text)[:40] in self._letters

    @cached_property
    def _letters(self) -> str:
        return fold(self.part.node.text() + unescape(self.part.node.html()))


@dataclass(eq=False)
class RowScope:
    """What holds records: a page, or for a field with fields of its own, a record."""

    page: SampledPage
    part: Part
    rows: list[Row]
    """Some of those that it had."""
    count: int
    links: Sequence[str] = ()


@dataclass(eq=False)
class Case:
    """A record, and the row that it gave last night, if that is known."""

    scope: RowScope
    part: Part
    row: Row | None = None

    @cached_property
    def node(self) -> Node | None:
        return markup_of(self.part)

    @cached_property
    def members(self) -> set[Node]:
        """Its element, and the siblings that it may spread over."""
        return {self.node, *followers(self.node)} if self.node else set()

    def sightings(self, stored: Stored, value: Any = None) -> list[Sighting]:
        """Where it shows `value`: by default, its row's."""
        value = stored.of(self.row or {}) if value is None else value
        found = [] if value is None else stored.sightings(value, self.scope.page.sightings)
        return [each for each in found if not self.members.isdisjoint(lineage(each.node))]

    def read(self, stored: Stored, field: Field | None = None) -> Any:
        """What the field reads here; None for nothing, and the error if it fails the page."""
        try:
            return stored.filled(plain((field or stored.field).read(self.part)))
        except GetgoError as error:
            return error


class Identities:
    """Tells which row a record is, by the fields whose values set rows apart."""

    def __init__(self, fields: Sequence[Stored], key: Collection[str], scopes: Sequence[RowScope]) -> None:
        def merit(each: Stored) -> tuple[bool, float]:
            return each.name in key, each.variety * (1 if each.sort in (Sort.TEXT, Sort.URL) else 0.5)

        usable = [
            each
            for each in fields
            if not (each.field.type.many or each.field.nested or each.field.options.get("exists"))
            and each.values
            and (each.name in key or each.sort is not Sort.NUMBER)
        ]
        usable.sort(key=merit, reverse=True)
        if usable and usable[0].sort is not Sort.DATE and usable[0].variety > 0.8 * len(usable[0].values):
            usable = [each for each in usable if each.name in key or each.sort is not Sort.DATE]
        most = max((each.variety for each in usable), default=0)
        self.fields = [each for each in usable if each.name in key or 4 * each.variety >= most][
            :_MOST_TELLING
        ]
        self._clues = {id(row): self.clues(row) for scope in scopes for row in scope.rows}
        everywhere = [row for scope in scopes for row in scope.rows]
        self._times = Counter(clue for row in everywhere for clue in self._clues[id(row)])
        # Rows move from page to page, unless each page has the same ones with values of its own.
        distinct = {self._clues[id(row)]: row for row in everywhere}
        self.rows_recur = 3 * len(distinct) <= 2 * len(everywhere)
        self._pool = [] if self.rows_recur else list(distinct.values())

    def clues(self, row: Row) -> frozenset[Clue]:
        values = ((each, each.of(row)) for each in self.fields)
        return frozenset((each.name, each.key(value)) for each, value in values if value is not None)

    def rows_for(self, scope: RowScope) -> list[Row]:
        own = {self._clues[id(row)] for row in scope.rows}
        return scope.rows + [row for row in self._pool if self._clues[id(row)] not in own]

    def is_unique(self, clue: Clue) -> bool:
        return self._times[clue] == 1 or self.rows_recur

    def read(self, case: Case) -> set[Clue]:
        """What the old selectors find in the record."""
        values = ((each, case.read(each)) for each in self.fields)
        return {(each.name, each.key(value)) for each, value in values if not isinstance(value, Exception)}

    def align(self, scope: RowScope, shown: dict[Case, set[Clue]]) -> None:
        """Give each record the row that is most like it, if no other record is as like that row."""
        holders = defaultdict(list)
        for case, clues in shown.items():
            for clue in clues:
                holders[clue].append(case)
        offers: dict[Case, list[tuple[float, Row]]] = defaultdict(list)
        for row in self.rows_for(scope):
            own, scores = self._clues[id(row)], Counter[Case]()
            for clue in own:
                scores.update(dict.fromkeys(holders[clue], 1000 // self._times[clue] + 1))
            most = max(scores.values(), default=0)
            best = [case for case, score in scores.items() if score == most]
            # Of records that are copies of each other, the first will do.
            if len(best) == 1 or len({case.node.text() if case.node else id(case) for case in best[:5]}) == 1:
                case = best[0]
                names = [each.name for each in self.fields if each.variety > 0.8 * len(each.values)]
                if own <= shown[case] or any(each[0] in names for each in own & shown[case]):
                    offers[case].append((most, row))
        for case, offered in offers.items():
            offered.sort(key=lambda pair: -pair[0])
            if all(score < offered[0][0] or row == offered[0][1] for score, row in offered):
                case.row = offered[0][1]
