"""Tonight's pages and records, each beside the rows that it had last night."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from typing import Any

from getgo.dom.node import Node
from getgo.errors import GetgoError, UsageError
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.examples import Example, Value
from getgo.learn.finding.routes import followers
from getgo.learn.mending.diagnosis import RuleChange
from getgo.learn.mending.values import StoredField, as_stored
from getgo.learn.texts import fold
from getgo.learn.tree import lineage
from getgo.learn.trials import Row
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.spec.types import FieldSpec


def recompiled(old: Field, options: Any) -> Field | None:
    """`old` with other options; None if they do not compile."""
    try:
        return Field(FieldSpec(old.name, options, old.type, None, old.label), None, old.nested)
    except UsageError:
        return None


def as_mended(old: Field, changes: Sequence[RuleChange]) -> Field:
    """`old` with its change, if `changes` has one for it."""
    options = next((each.options for each in changes if each.path == old.path), None)
    return (options and recompiled(old, options)) or old


@dataclass(eq=False)
class SampledPage:
    """A page that was fetched again."""

    part: Part
    _sightings: dict[tuple[str, str], list[Sighting]] = field(default_factory=dict)

    @cached_property
    def index(self) -> PageIndex | None:
        return None if self.part.is_json else PageIndex(self.part.node)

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
    """How many it had."""
    links: Sequence[str] = ()
    """The links that were followed from it."""

    @property
    def node(self) -> Node | None:
        """None for JSON."""
        return None if self.part.is_json else self.part.node


@dataclass(eq=False)
class Case:
    """A record, and the row that it gave last night, if that is known."""

    scope: RowScope
    part: Part
    row: Row | None = None

    @cached_property
    def node(self) -> Node | None:
        """None for JSON."""
        return None if self.part.is_json else self.part.node

    @cached_property
    def members(self) -> set[Node]:
        """Its element, and the siblings that it may spread over."""
        return {self.node, *followers(self.node)} if self.node else set()

    def sightings(self, stored: StoredField, value: Any = None) -> list[Sighting]:
        """Where it shows `value`: by default, its row's."""
        value = stored.of(self.row) if value is None else value
        found = [] if value is None else stored.sightings(value, self.scope.page.sightings)
        return [each for each in found if not self.members.isdisjoint(lineage(each.node))]

    def read(self, stored: StoredField, field: Field | None = None) -> Any:
        """What the field reads here; None for nothing, and the error if it fails the page."""
        try:
            return stored.filled(as_stored((field or stored.field).read(self.part)))
        except GetgoError as error:
            return error
