"""One way to read a field, tried on every record and held against last night's rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any

from getgo.dom.node import Node
from getgo.errors import GetgoError, NoMatch
from getgo.learn.finding.elements import is_attribute
from getgo.learn.finding.routes import is_alike
from getgo.learn.mending.scopes import Case
from getgo.learn.mending.values import StoredField, ValueKind
from getgo.learn.surroundings import (
    amounts_around,
    is_aside,
    is_former,
    is_same_part,
    label_for,
    shows_a_price,
    speaks_of_the_past,
    successors,
)
from getgo.learn.texts import fold, has_digit, is_cut_from
from getgo.learn.tree import lineage
from getgo.pages.read.field import Field
from getgo.pages.spec.options import several


class Fault(StrEnum):
    """Why what is read in a record is no mere change of its value."""

    FAILS = "fails the page"
    MISSING = "finds nothing"
    FORMER = "reads an old price"
    DISPLACED = "misses the value, which is still there"
    PARTIAL = "reads more or less than the value"
    STRAY = "reads another kind of element"
    CONTESTED = "reads one of two prices, and nothing says which holds"


class Rank(IntEnum):
    """Where a value is read. The earlier, the less likely it is to be a stale copy."""

    MAIN = 0
    """What a reader sees in the main content."""
    FOR_MACHINES = 1
    ASIDE = 2


class FieldReading:
    """What `field` reads in `cases`. `nodes` are the elements that it reads, where that is known."""

    def __init__(
        self,
        stored: StoredField,
        field: Field,
        cases: Sequence[Case],
        nodes: Sequence[Node | None] | None = None,
        cost: float = 0,
    ) -> None:
        self.stored, self.field, self.cost = stored, field, cost
        self.nodes = dict(zip(cases, nodes or [_node_read(field, each) for each in cases], strict=True))
        read = {case: case.read(stored, field) for case in cases}
        self.errors = {case: each for case, each in read.items() if isinstance(each, GetgoError)}
        self.values = {case: None if case in self.errors else each for case, each in read.items()}
        self.keys = {case: stored.key(each) for case, each in self.values.items()}
        self.known = {case: value for case in cases if (value := stored.of(case.row)) is not None}
        """Last night's value, for each record that had one."""
        self.agreeing = [case for case, value in self.known.items() if stored.key(value) == self.keys[case]]
        self.exact = sum(self.values[case] == self.known[case] for case in self.agreeing)
        """How many of those that agree are spelt as they were."""
        same = set(self.agreeing)
        self.changed = [each for each in self.known if each not in same and self.values[each] is not None]

    @property
    def gaps(self) -> int:
        """In how many new records it finds nothing."""
        return sum(value is None and case.row is None for case, value in self.values.items())

    def __str__(self) -> str:
        return str(self.field.source)

    @cached_property
    def fits(self) -> bool:
        """It gives more of last night's values than chance would, and enough for the rest to have changed."""
        stored, total = self.stored, len(self.known)
        then = Counter(map(stored.key, self.known.values()))
        if len({self.keys[each] for each in self.agreeing}) < min(2, len(then)) or not self.agreeing:
            return False
        # How often it gives some other row's value shows how often it would agree by luck.
        crossed = sum(then[self.keys[each]] for each in self.known) - len(self.agreeing)
        chance = crossed / (total**2 - total or 1)
        least = 1 / 3 if self.is_volatile else 0.7
        return len(self.agreeing) >= total * max(least, min(0.8, chance + 0.4 * (1 - chance)))

    @cached_property
    def is_volatile(self) -> bool:
        """The field holds figures or states, of which many may change in a night."""
        stored = self.stored
        if stored.kind is not ValueKind.TEXT:
            return stored.kind is ValueKind.NUMBER
        patterns = {"".join(filter(str.isalpha, str(each))) for each in stored.values}
        return len(patterns) <= 3 < len(stored.values)

    @cached_property
    def rank(self) -> Rank:
        case = self.agreeing[0]
        if (node := self.nodes[case]) is None:
            return Rank.MAIN if case.node is None else Rank.FOR_MACHINES
        if is_aside(node, case.node):
            return Rank.ASIDE
        is_data = (
            self.field.source.attribute not in (None, "datetime") and self.stored.kind is not ValueKind.URL
        )
        return Rank.FOR_MACHINES if is_data or node.tag in ("title", "meta", "link") else Rank.MAIN

    def is_beside(self, other: FieldReading) -> bool:
        """Whether the two find last night's values in different places."""
        pairs = [(self.nodes[each], other.nodes[each]) for each in set(self.agreeing) & set(other.agreeing)]
        if not pairs or not all(map(all, pairs)):
            return self.field.options != other.field.options
        apart = sum(one not in lineage(two) and two not in lineage(one) for one, two in pairs if one and two)
        return 2 * apart > len(pairs) or self.rank != other.rank

    def differing(self, other: FieldReading) -> list[Case]:
        """The records in which both read a value, and not the same."""
        filled = (case for case, value in self.values.items() if None not in (value, other.values[case]))
        return [case for case in filled if self.keys[case] != other.keys[case]]

    @cached_property
    def faults(self) -> dict[Case, Fault]:
        """The records in which it does something other than read a value, old or changed."""
        found = {case: fault for case in self.values if (fault := self._fault(case))}
        empty = [case for case in self.known if self.values[case] is None]
        lacked = [case for case in self.values if case.row and case not in self.known]
        gained = [case for case in lacked if self.values[case] is not None]
        alike = Counter(self.keys[case] for case in self.changed).most_common(1)
        if alike and alike[0][1] > max(3, len(self.changed) / 2) and self.stored.variety > 5:
            found = {case: Fault.STRAY for case in self.changed if self.keys[case] == alike[0][0]} | found
        if len(empty) > len(self.known) * (0.5 if lacked else 0.2 if self.is_volatile else 0.1):
            found = dict.fromkeys(empty, Fault.MISSING) | found
        if len(gained) > max(2, 0.6 * len(lacked)):
            found = dict.fromkeys(gained, Fault.STRAY) | found
        return dict.fromkeys(self._contested(), Fault.CONTESTED) | found

    @cached_property
    def has_come_to_read_old_prices(self) -> bool:
        """It passes over the price that holds in some records. To do so in all may be what it is for."""
        former = [(case.node, self.nodes[case]) for case, each in self.faults.items() if each is Fault.FORMER]
        beside = (each for record, node in former if record and node for each in amounts_around(node, record))
        is_partly = len(former) < sum(each is not None for each in self.values.values())
        return is_partly and any(not each.is_former for each in beside)

    def _fault(self, case: Case) -> Fault | None:
        value, key, node, then = self.values[case], self.keys[case], self.nodes[case], self.known.get(case)
        if case in self.errors:
            return Fault.MISSING if isinstance(self.errors[case], NoMatch) else Fault.FAILS
        if value is None:
            # A price that has moved may have other markup.
            has_price = shows_a_price if case.node and case.node.parent else successors
            is_replaced = self._is_price and case.node and has_price(case.node)
            is_there = any(not is_aside(each, case.node) for each in self._shown(case))
            return Fault.MISSING if is_there or (is_replaced and (then or not case.row)) else None
        if node and self._wants_current and self._is_former(case, node):
            return Fault.FORMER
        if case in self.agreeing or node is None:
            return None
        if then is not None and self.stored.kind is ValueKind.TEXT and _is_part(value, then):
            return Fault.PARTIAL
        # A text field of prices or dates, which reads "$12 $10".
        if self.stored.kind in (ValueKind.NUMBER, ValueKind.DATE) and type(key) is str and has_digit(key):
            return Fault.PARTIAL
        for each in () if self.field.type.many else self._shown(case):
            is_twin = each.attrs.get("class") == node.attrs.get("class") and self._is_usual(each)
            if is_twin or node in lineage(each) or each in lineage(node)[:2]:
                return Fault.DISPLACED
        if self._wants_current and case.node and node in _around_each(successors(case.node)):
            return None
        # A new record may be a featured one, whose markup differs around the value.
        is_usual = self._is_usual(node, is_same_part if case.row else is_alike)
        return None if is_usual or not self.agreeing else Fault.STRAY

    @cached_property
    def _wants_current(self) -> bool:
        old = self.stored.field
        return self.is_volatile and not speaks_of_the_past(f"{old.name} {old.source}")

    @cached_property
    def _is_price(self) -> bool:
        """It reads a sum of money that holds, and every row had one."""
        nodes = [node for case in self.agreeing[:1] if (node := self.nodes[case])]
        is_always = all(case in self.known for case in self.values if case.row)
        return self._wants_current and is_always and any(map(shows_a_price, nodes))

    def _is_former(self, case: Case, node: Node) -> bool:
        assert case.node is not None
        same = [each for each in amounts_around(node, case.node) if each.value == self.keys[case]]
        return all(each.is_former for each in same) if same else is_former(node)

    def _shown(self, case: Case) -> list[Node]:
        """The elements that show last night's value as if it still held."""
        if case not in self.known or self.field.options.get("exists") or case.node is None:
            return []
        found = [each for each in case.sightings(self.stored) if self.stored.is_whole(each)]
        if self.stored.kind is not ValueKind.NUMBER:
            return [each.node for each in found]
        then = self.stored.key(self.known[case])
        return [
            each.node
            for each in found
            if not is_attribute(each.way)
            and not is_former(each.node)
            and not any(one.is_former for one in amounts_around(each.node, case.node) if one.value == then)
        ]

    def _is_usual(self, node: Node, is_like: Callable[[Node, Node], bool] = is_same_part) -> bool:
        """Whether it is like the elements in which last night's values are read, and has their label."""
        models, labels = self._usual
        return any(is_like(node, each) for each in models) and (len(labels) > 2 or label_for(node) in labels)

    @cached_property
    def _usual(self) -> tuple[list[Node], set[str]]:
        nodes, models = list(filter(None, map(self.nodes.get, self.agreeing))), list[Node]()
        for node in nodes:
            if len(models) < 6 and not any(is_same_part(node, each) for each in models):
                models.append(node)
        return models, set(map(label_for, nodes))

    def _contested(self) -> list[Case]:
        """The records with a second, unmarked price, unless it is seen not to be the one that holds."""
        contested, settled = [], True
        for case, node in self.nodes.items() if self._wants_current else ():
            if not (node and case.node) or self.values[case] is None or self.field.type.many:
                continue
            amounts, ours = amounts_around(node, case.node), self.keys[case]
            own = {
                self.stored.key(each) for name, each in (case.row or {}).items() if name != self.stored.name
            }
            others = [each for each in amounts if not (each.is_former or each.value in (ours, *own))]
            if others and any(each.value == ours for each in amounts):
                contested.append(case)
                then = self.stored.key(self.known.get(case))
                # An old price is last night's, or higher than one that is seen to move;
                # and its markup sets it apart.
                settled &= all(
                    (each.value == then or (self.changed and each.value > ours))  # type: ignore[operator]
                    and each.node.attrs.get("class") != node.attrs.get("class")
                    for each in others
                )
        is_everywhere = len(contested) == sum(each is not None for each in self.values.values())
        return [] if settled or (is_everywhere and self.changed) else contested


def _node_read(field: Field, case: Case) -> Node | None:
    with suppress(GetgoError):
        found = field.source.all(case.part) if field.source.gives_elements else []
        return next((each for each in found if isinstance(each, Node)), None)
    return None


def _around_each(nodes: list[Node]) -> set[Node]:
    return {above for each in nodes for above in lineage(each)[:4]}


def _is_part(value: Any, then: Any) -> bool:
    """Whether one is a piece of the other, as when a theme cuts titles short or shows only the first tags."""
    if isinstance(then, list):
        now, before = ({fold(str(member)) for member in several(each)} for each in (value, then))
        return now < before or before < now
    if not (isinstance(value, str) and isinstance(then, str)):
        return False
    short, long = sorted((fold(value), fold(then)), key=len)
    return is_cut_from(value, then) or (len(short) > 3 and short in long)
