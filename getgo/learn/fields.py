"""Chooses a field's selector: the plainest that picks the same thing in every record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from getgo.dom.node import Node
from getgo.learn.likeness import Likeness, is_cut_from
from getgo.learn.names import (
    BARE,
    GOOD,
    Step,
    as_label,
    containing,
    lineage,
    meanings,
    position,
    previous,
    steps,
    tag_of,
)
from getgo.learn.patterns import pattern_for
from getgo.learn.routes import REACH, caption, followers
from getgo.learn.sightings import LINKS, OWN, TEXT, Sighting, read

Expected = dict[Node, Node | None]
"""By record, the element that should hold the field, where that is known."""
_SELF = ":scope"
_FULL_FORMS = ("title", "aria-label", "alt")


def choose_field(sighting: Sighting, record: Node, expected: Expected) -> dict[str, Any]:
    """The field's options, apart from its type. On a page about one thing, `record` is the root."""
    candidates = sorted(set(_selectors(sighting, record)), key=lambda step: (step.cost, step.css))
    fitting = [each for each in candidates if _finds(sighting, record, each.css)]
    many = bool(sighting.others)
    selector = min(fitting, key=lambda step: _doubt(step, expected, many)).css
    if not many and (run := _run(sighting, record, expected)):
        selector, many = run, True
    nodes = [node for each in expected if (node := _first(each, selector))]
    way = _full_form(nodes) or TEXT if sighting.way == TEXT else sighting.way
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


def _first(record: Node, selector: str) -> Node | None:
    return record if selector == _SELF else record.first(selector)


def _finds(sighting: Sighting, record: Node, selector: str) -> bool:
    if sighting.others:
        return {sighting.node, *sighting.others} <= set(record.css(selector))
    return _first(record, selector) == sighting.node


def _doubt(step: Step, expected: Expected, many: bool) -> float:
    """The selector's cost, raised by each record in which it picks another element than expected."""
    faults = 0.0
    for record, node in expected.items():
        found = record.css(step.css)
        if many:
            faults += 0.1 * (len({tuple(each.tag for each in lineage(one, record)) for one in found}) > 1)
            faults += 0.1 * (len({meanings(one) for one in found}) > 1)
            faults += node is not None and node not in found
        elif node is not None:
            faults += (found[:1] != [node]) + (len(found) > 1) * 0.03 / len(expected) ** 0.5
        elif found:
            # A meaningful name still says what the element is, where a record has another shape.
            faults += -0.1 if step.cost < BARE else 0.5
    return step.cost + 50 * faults / len(expected) ** 0.5


def _run(sighting: Sighting, record: Node, expected: Expected) -> str | None:
    """The selector for a list, if the one value that was given is of a kind that comes in runs."""
    node = sighting.node
    if node == record or not (meanings(node) or node.tag in ("a", "li")) or node.tag in ("td", "th"):
        return None
    for step in sorted(set(_selectors(sighting, record)), key=lambda step: (step.cost, step.css))[:12]:
        runs = [found for each in expected if len(found := each.css(step.css)) > 1]
        own = record.css(step.css)
        is_whole = own == [node] and bool(meanings(node)) and len(runs) * 3 > len(expected)
        if node in own and runs and (is_whole or sighting.example.is_plural) and all(map(_is_run, runs)):
            return step.css
    return None


def _is_run(nodes: list[Node]) -> bool:
    homes = {each.parent.parent if each.parent and each.parent.tag == "li" else each.parent for each in nodes}
    return len(homes) == 1 and len({meanings(each) for each in nodes}) == 1


def _full_form(nodes: list[Node]) -> str | None:
    """The attribute that has every element's text in full, if some of the texts are cut short."""
    for name in _FULL_FORMS:
        pairs = [(each.text(), " ".join(read(each, name).split())) for each in nodes]
        cut = [is_cut_from(*pair) for pair in pairs]
        if any(cut) and all(is_cut or text == full for is_cut, (text, full) in zip(cut, pairs, strict=True)):
            return name
    return None


def _selectors(sighting: Sighting, record: Node) -> Iterator[Step]:
    node = sighting.node
    if record in lineage(node):
        yield from _within(node, record)
        return
    member = lineage(node, record.parent)[-1]
    inner = (
        [Step("", 0)] if member == node else [Step(f" {css}", cost) for css, cost in _within(node, member)]
    )
    later = followers(record)
    exact = "".join(f"+ {steps(each)[0].css} " for each in later[: later.index(member)])
    gap = f"+ :not({steps(record)[0].css}) "
    for name in steps(member)[:3]:
        for rest in inner:
            last = name.then("", rest)
            yield Step(f"{exact}+ {last.css}", last.cost)
            for reach in range(2, REACH + 1):
                yield Step(
                    ", ".join(f"{gap * n}+ {last.css}" for n in range(reach)), last.cost + BARE + reach
                )


def _within(node: Node, record: Node) -> Iterator[Step]:
    if node == record:
        yield Step(_SELF, 0)
        return
    path = lineage(node, record)
    own = [*steps(node)[:6], Step(tag_of(node), BARE), position(node), *_anchored(node)]
    if record.parent is None:
        # On a whole page, that a bare tag comes first is luck.
        yield from (
            Step(each.css, each.cost + 2 * (each.cost >= BARE and "+" not in each.css)) for each in own
        )
    else:
        yield from own
    for distance, ancestor in enumerate(path[1:7]):
        for scope in [*steps(ancestor)[:3], position(ancestor), *_anchored(ancestor)]:
            for each in own:
                joined = scope.then(" ", each)
                yield Step(joined.css, joined.cost - 0.5 + distance / 10)
                if not distance:
                    yield scope.then(" > ", each)
    if len(path) == 1:
        yield from (Step(f"> {each.css}", each.cost + 0.5) for each in own)
    exact = [position(each) for each in reversed(path)]
    yield Step("> " + " > ".join(each.css for each in exact), sum(each.cost for each in exact) + GOOD)
    yield Step("> " + " > ".join(tag_of(each) for each in reversed(path)), BARE * len(path) + GOOD)


def _anchored(node: Node) -> Iterator[Step]:
    """The element by its label, or by the element before it."""
    tag = tag_of(node)
    if (before := previous(node)) is not None:
        if text := as_label(before):
            is_label = caption(node) or before.tag in ("td", "th", "label", "h2", "h3", "h4", "b", "strong")
            yield Step(f"{containing(before, text).css} + {tag}", GOOD + 0.5 if is_label else 4 * BARE)
        if (name := steps(before)[0]).cost < BARE:
            yield Step(f"{name.css} + {tag}", name.cost + BARE + (-0.2 if name.css[0] == "#" else 0.3))
    label, colon, _ = node.text()[:40].partition(":") if len(node.children) < 5 else ("", "", "")
    if colon and label and not any(map(str.isdigit, label)):
        yield Step(containing(node, label + colon).css, GOOD + 0.8)
