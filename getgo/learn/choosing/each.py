"""Chooses the selector for `each`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from getgo.dom.node import Node
from getgo.learn.finding.records import RecordGuess
from getgo.learn.labels import as_label
from getgo.learn.names import (
    BARE,
    GOOD,
    POSITION,
    Selector,
    best_name,
    meaningful_names,
    position,
    simple_selectors,
    tag_of,
    with_text,
)
from getgo.learn.tree import lineage

_FARTHEST_SCOPE = 6


def choose_each(
    root: Node, levels: list[RecordGuess], others: Sequence[Node] = ()
) -> tuple[RecordGuess, str, list[Node]]:
    """The record, the plainest selector that finds its peers and little else, and what that finds here.

    The selector must hold on the further pages, `others`, too.
    """
    ranked = [(rank, step.css, record) for record in levels for rank, step in _ranked(root, record, others)]
    _, selector, record = min(ranked, key=lambda entry: entry[0])
    return record, selector, root.css(selector)


def _ranked(
    root: Node, record: RecordGuess, others: Sequence[Node]
) -> Iterator[tuple[tuple[float, float], Selector]]:
    """Selectors with their faults and their cost, until one has no fault."""
    further = {other: there for other in others if (there := record.peers_in(other))}
    peers, has_values = set(record.peers).union(*further.values()), _value_test(record)
    wrappers = {above for each in peers for above in lineage(each)[1:4]}
    # A record that is nothing but its value leaves no room for more fields.
    cramped = any(each.node == record.node for each in record.group) / 2
    for step, is_named in sorted(set(_candidates(record)), key=lambda pair: (pair[0].cost, pair[0].css)):
        found = set(root.css(step.css))
        if record.node in found:
            found.update(each for other in further for each in other.css(step.css))
            extra = found - peers
            # A record in another place, such as a featured one, is a gain if it has the name and the values.
            welcome = sum(
                is_named and has_values(each) and _is_apart(each, found) for each in extra - wrappers
            )
            faults = 2 * len(peers - found) + len(extra) - welcome
            yield (faults - welcome, step.cost + cramped), step
            if not faults:
                return


def _value_test(record: RecordGuess) -> Callable[[Node], bool]:
    """Tells whether an element of another place or shape has the values, by their names in this one."""
    clues = []
    for each in record.group:
        around = [best_name(node) for node in lineage(each.node, record.node)[:3]]
        clues.append(", ".join(step.css for step in around if step.cost < BARE))
    return cache(lambda other: 2 * sum(bool(clue and other.first(clue)) for clue in clues) >= len(clues))


def _is_apart(node: Node, others: set[Node]) -> bool:
    """Whether the element is in none of the others."""
    return others.isdisjoint(lineage(node)[1:])


def _candidates(record: RecordGuess) -> Iterator[tuple[Selector, bool]]:
    """Each selector to try, and whether it calls the record by a meaningful name."""
    node = record.node
    own = simple_selectors(node)[:5]
    bare = next(each for each in simple_selectors(node) if each.css == tag_of(node))
    scopes = list(_scopes(node))
    nothing = Selector("", 0)
    tests = [
        one.then("", other)
        for one in (nothing, *_inclusions(record))
        for other in (nothing, *_exclusions(record))
    ]
    for step in {*own, bare}:
        is_named = step != bare and step.cost < BARE
        for test in tests:
            tested = step.then("", test)
            # That a bare tag finds only records on this page is luck.
            yield tested.dearer(1.5 * (step.cost == BARE)), is_named
            for scope, joint in scopes:
                yield scope.then(joint, tested), is_named


def _scopes(node: Node) -> Iterator[tuple[Selector, str]]:
    """Selectors for what is around the record, each with the combinator that leads on to it."""
    above = lineage(node)[1 : _FARTHEST_SCOPE + 1]
    for distance, ancestor in enumerate(above):
        names = simple_selectors(ancestor)[:3]
        if ancestor.tag == "table" and (heading := ancestor.first("th")) and (text := as_label(heading)):
            names.append(Selector(f"table:has({with_text(heading, text).css})", BARE + GOOD))
        down = "".join(f" > {best_name(each).css}" for each in above[:distance][::-1]) + " > "
        for name in [*names, position(ancestor)]:
            if distance:
                yield name.dearer(distance / 10), " "
            yield name.dearer(distance), down


def _inclusions(record: RecordGuess) -> Iterator[Selector]:
    """What records have, and the headings and advertisements between them may lack."""
    if record.node.tag == "tr":
        yield Selector(":has(td + td)", BARE + 0.4)
    for each in record.group[:3]:
        if record.node in lineage(each.node)[1:]:
            name = best_name(each.node)
            yield Selector(f":has({name.css})", BARE + name.cost / 10)
            if each.node.parent == record.node:
                yield Selector(f":has(> {name.css})", BARE + 0.5)


def _exclusions(record: RecordGuess) -> Iterator[Selector]:
    """Ways to leave out the first sibling that has the record's tag but is no record."""
    peers = set(record.peers)
    siblings = record.node.parent.children if record.node.parent else []
    odd = [each for each in siblings if each.tag == record.node.tag and each not in peers]
    if odd:
        for name in sorted(meaningful_names(odd[0]) - meaningful_names(record.node))[:2]:
            if name.startswith("."):
                yield Selector(f":not({name})", BARE + 0.5)
        yield Selector(":not(:first-child)", POSITION)
