"""Chooses a field's selector: the plainest that picks the same thing in every record."""

from __future__ import annotations

import re
from itertools import takewhile
from math import inf, sqrt
from typing import Any

from getgo.dom.node import Node
from getgo.learn.choosing.patterns import pattern_for
from getgo.learn.choosing.selectors import selectors
from getgo.learn.finding.elements import LINKS, OWN, TEXT, Sighting, read
from getgo.learn.finding.examples import Likeness, fold, is_cut_from
from getgo.learn.names import BARE, Selector, lineage, meaningful_names

Expected = dict[Node, Node | None]
"""By record, the element that should hold the field, where that is known."""
_LOOK_AHEAD = 1
_FULL_FORMS = ("title", "aria-label", "alt")


def choose_field(
    sighting: Sighting, group: list[Sighting], record: Node, expected: Expected
) -> dict[str, Any]:
    """The field's options, apart from its type. On a page about one thing, `record` is the root."""
    nodes = [each for each in expected.values() if each]
    way = _full_form(nodes) or TEXT if sighting.way == TEXT else sighting.way
    many = bool(sighting.others)
    holders = _holders(sighting.node, record) if way == TEXT and not many else [sighting.node]
    candidates = [
        Selector(step.css, step.cost + 0.3 * lift)
        for lift, holder in enumerate(holders)
        for step in set(selectors(holder, record))
        if not _quotes_a_value(step.css, group)
    ]
    candidates.sort(key=lambda step: (step.cost, step.css))
    if many:
        members = {sighting.node, *sighting.others}
        fitting = [each for each in candidates if members <= set(record.css(each.css))] or candidates
    else:
        fitting = [each for each in candidates if record.first(each.css) in holders]
    selector = _surest(fitting or candidates, record, expected, way, many)
    if not many and (run := _run(sighting, candidates, record, expected)):
        selector, many = run, True
    options: dict[str, Any] = {"css": selector if way in (TEXT, OWN) else f"{selector}::attr({way})"}
    if way == OWN:
        options["own"] = True
    if sighting.example.is_list and not many:
        options["re"], many = r"[^,\s](?:[^,]*[^,\s])?", True
    elif way in LINKS and sighting.likeness < Likeness.START:
        options["type"] = "url"
    elif sighting.likeness >= Likeness.START and not many:
        texts = [read(node, way) for node in nodes]
        if pattern := pattern_for(sighting.example.whole, read(sighting.node, way), texts):
            options["re"] = pattern
    return options | {"list": True} if many else options


def _holders(node: Node, record: Node) -> list[Node]:
    """The element, and those around it that have no other text."""
    around = takewhile(
        lambda each: each not in (record, record.parent), lineage(node)[1:3] if node != record else ()
    )
    return [node, *takewhile(lambda each: each.text() == node.text(), around)]


def _quotes_a_value(selector: str, group: list[Sighting]) -> bool:
    """Whether a label in the selector is really this record's own text."""
    labels = [fold(each) for each in re.findall(r':contains\("(.*?)"\)', selector)]
    return any(fold(each.example.whole.text).startswith(label) for label in labels for each in group)


def _surest(steps: list[Selector], example: Node, expected: Expected, way: str, many: bool) -> str:
    """The selector with the least doubt. `steps` are by cost, so the rest need no trial once one is sound."""
    best = (inf, "")
    for step in steps:
        if step.cost > best[0] + _LOOK_AHEAD:
            break
        best = min(best, (_doubt(step, example, expected, way, many), step.css), key=lambda pair: pair[0])
    return best[1]


def _doubt(step: Selector, example: Node, expected: Expected, way: str, many: bool) -> float:
    """The selector's cost, raised by each record in which it picks another element than expected."""
    faults = 0.0
    is_telling = step.cost < BARE and len(example.css(step.css)) == 1
    for record, node in expected.items():
        found = record.css(step.css)
        if many:
            faults += 0.1 * (len({tuple(each.tag for each in lineage(one, record)) for one in found}) > 1)
            faults += 0.1 * (len({meaningful_names(one) for one in found}) > 1)
            faults += node is not None and node not in found
        elif node is not None:
            is_right = found and (found[0] == node or read(found[0], way) == read(node, way))
            faults += (not is_right) + (len(found) > 1) * 0.03 / sqrt(len(expected))
        elif found:
            # A meaningful name still says what the element is, where a record has another shape.
            faults += -0.1 if is_telling else 0.5
    return step.cost + 50 * faults / sqrt(len(expected))


def _run(sighting: Sighting, candidates: list[Selector], record: Node, expected: Expected) -> str | None:
    """The selector for a list, if the one value that was given is of a kind that comes in runs."""
    node = sighting.node
    if node == record or not (meaningful_names(node) or node.tag in ("a", "li")) or node.tag in ("td", "th"):
        return None
    for step in candidates[:12]:
        runs = [found for each in expected if len(found := each.css(step.css)) > 1]
        own = record.css(step.css)
        is_whole = own == [node] and bool(meaningful_names(node)) and len(runs) * 3 > len(expected)
        if node in own and runs and (is_whole or sighting.example.is_plural) and all(map(_is_run, runs)):
            return step.css
    return None


def _is_run(nodes: list[Node]) -> bool:
    homes = {each.parent.parent if each.parent and each.parent.tag == "li" else each.parent for each in nodes}
    return len(homes) == 1 and len({meaningful_names(each) for each in nodes}) == 1


def _full_form(nodes: list[Node]) -> str | None:
    """The attribute that has every element's text in full, if some of the texts are cut short."""
    for name in _FULL_FORMS:
        pairs = [(each.text(), " ".join(read(each, name).split())) for each in nodes]
        cut = [is_cut_from(*pair) for pair in pairs]
        if any(cut) and all(is_cut or text == full for is_cut, (text, full) in zip(cut, pairs, strict=True)):
            return name
    return None
