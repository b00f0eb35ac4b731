"""Chooses the selector for `each`."""

from __future__ import annotations

from collections.abc import Iterator

from getgo.dom.node import Node
from getgo.learn.names import (
    BARE,
    GOOD,
    POSITION,
    Step,
    as_label,
    containing,
    lineage,
    meanings,
    position,
    steps,
    tag_of,
)
from getgo.learn.records import Record

_FARTHEST_SCOPE = 6


def choose_each(root: Node, levels: list[Record]) -> tuple[Record, str, list[Node]]:
    """The record, the plainest selector that finds its peers and little else, and what that finds."""
    ranked = [(rank, step.css, record) for record in levels for rank, step in _ranked(root, record)]
    _, selector, record = min(ranked, key=lambda entry: entry[0])
    return record, selector, root.css(selector)


def _ranked(root: Node, record: Record) -> Iterator[tuple[tuple[float, float], Step]]:
    """Selectors with their faults and their cost, until one has no fault."""
    peers = set(record.peers)
    # A record that is nothing but its value leaves no room for more fields.
    cramped = any(each.node == record.node for each in record.scene) / 2
    for step, is_named in sorted(set(_selectors(record)), key=lambda pair: (pair[0].cost, pair[0].css)):
        found = set(root.css(step.css))
        if record.node in found:
            strays = sum(not (is_named and _is_kin(record, each, found)) for each in found - peers)
            faults = 2 * len(peers - found) + strays
            yield (faults, step.cost + cramped), step
            if not faults:
                return


def _is_kin(record: Record, other: Node, found: set[Node]) -> bool:
    """Whether an element that has the record's name, in another place or shape, shows its values too."""
    shown = [each.node == record.node or other.first(steps(each.node)[0].css) for each in record.scene]
    return sum(map(bool, shown)) * 2 >= len(shown) and found.isdisjoint(lineage(other)[1:])


def _selectors(record: Record) -> Iterator[tuple[Step, bool]]:
    """Each selector to try, and whether it calls the record by a meaningful name."""
    node = record.node
    own = steps(node)[:5]
    bare = next(each for each in steps(node) if each.css == tag_of(node))
    scopes = list(_scopes(node))
    tests = [Step("", 0), *_tests(record)]
    for step in {*own, bare}:
        is_named = step != bare and step.cost < BARE
        for test in tests:
            tested = step.then("", test)
            yield tested, is_named
            for scope, joint in scopes:
                yield scope.then(joint, tested), is_named


def _scopes(node: Node) -> Iterator[tuple[Step, str]]:
    """Selectors for what is around the record, each with the combinator that leads on to it."""
    above = lineage(node)[1 : _FARTHEST_SCOPE + 1]
    for distance, ancestor in enumerate(above):
        names = steps(ancestor)[:3]
        if ancestor.tag == "table" and (heading := ancestor.first("th")) and (text := as_label(heading)):
            names.append(Step(f"table:has({containing(heading, text).css})", BARE + GOOD))
        down = "".join(f" > {steps(each)[0].css}" for each in above[:distance][::-1]) + " > "
        for name in [*names, position(ancestor)]:
            if distance:
                yield Step(name.css, name.cost + distance / 10), " "
            yield Step(name.css, name.cost + distance), down


def _tests(record: Record) -> Iterator[Step]:
    """Ways to tell records from the headings and advertisements between them."""
    for each in record.scene[:3]:
        if record.node in lineage(each.node)[1:]:
            name = steps(each.node)[0]
            yield Step(f":has({name.css})", BARE + name.cost / 10)
    peers = set(record.peers)
    siblings = record.node.parent.children if record.node.parent else []
    odd = [each for each in siblings if each.tag == record.node.tag and each not in peers]
    if odd:
        for name in sorted(meanings(odd[0]) - meanings(record.node))[:2]:
            if name.startswith("."):
                yield Step(f":not({name})", BARE + 0.5)
        yield Step(":not(:first-child)", POSITION)
