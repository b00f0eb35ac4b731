"""Where a page's elements show the examples, and which of those places belong together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log

from getgo.dom.node import Node
from getgo.learn.finding.examples import Example, Likeness, Value, fold
from getgo.learn.labels import as_label, previous
from getgo.learn.names import lineage, meaningful_names

OWN, TEXT = "::own", "::text"
"""Ways to read an element. Any other way is the name of an attribute."""
LINKS = ("href", "src", "data-src")
_UNREAD = frozenset({"script", "style", "template"})
_ATTRIBUTE_DOUBT = {"title": 0.6, "content": 0.9, "datetime": 0.6, "href": 0.6, "src": 0.6, "alt": 0.9}
_TAG_DOUBT = {"h1": -0.2, "title": 1, "meta": 1, "option": 1}
_LARGEST_VALUE = 300
"""In elements. Reading the text of anything larger would cost the page's size for each level of nesting."""
_MOST_ANCHORS = 30


@dataclass(frozen=True)
class Sighting:
    """An element that shows an example. For a list, `others` show the members after the first."""

    example: Example
    node: Node
    way: str
    likeness: Likeness
    doubt: float
    others: tuple[Node, ...] = ()


def read(node: Node, way: str) -> str:
    """What `node` shows in this way."""
    return node.text() if way == TEXT else node.own_text() if way == OWN else node.attr(way, default="")


class PageIndex:
    """A page, measured once so that any number of values can be looked for."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.sizes: Counter[Node | None] = Counter()
        self._texts: list[tuple[Node, str, str, str]] = []
        for node in reversed(root.css("*")):
            self.sizes[node] += 1
            self.sizes[node.parent] += self.sizes[node]
            if node.tag not in _UNREAD:
                self._texts += [(node, way, text, fold(text)) for way, text in self._shown(node) if text]
        self._texts.reverse()

    def texts(self) -> Iterator[str]:
        """Every text that a reader sees."""
        return (text for _, way, text, _ in self._texts if way in (TEXT, OWN))

    def sightings(self, example: Example) -> list[Sighting]:
        """The places that show `example`, the likeliest first."""
        found = self._find(example, example.whole)
        if example.members:
            found = [replace(each, doubt=each.doubt + 0.2) for each in found] + list(self._lists(example))
        found.sort(key=lambda each: each.doubt)
        # Looking at labels is slow, and settles only what is otherwise a near tie.
        found[:_MOST_ANCHORS] = sorted(
            map(_with_name_overlap, found[:_MOST_ANCHORS]), key=lambda each: each.doubt
        )
        return found

    def groups(self, found: list[list[Sighting]]) -> list[tuple[float, list[Sighting]]]:
        """Ways to take one sighting of each example, with their doubt: sure and close together is best."""
        below = [_by_ancestor(each) for each in found]
        groups: dict[tuple[Sighting, ...], float] = {}
        anchors = min(found, key=lambda each: sum(one.doubt < each[0].doubt + 1 for one in each))
        for anchor in anchors[:_MOST_ANCHORS]:
            for top in lineage(anchor.node):
                if all(top in each for each in below):
                    group, doubt = _distinct(anchor, [each[top] for each in below])
                    groups.setdefault(group, doubt + log(self.sizes[top] + 10) / 2)
        return sorted(((doubt, list(group)) for group, doubt in groups.items()), key=lambda pair: pair[0])

    def _shown(self, node: Node) -> Iterator[tuple[str, str]]:
        text = node.text() if self.sizes[node] <= _LARGEST_VALUE else ""
        yield TEXT, text
        if self.sizes[node] > 1 and (own := node.own_text()) != text:
            yield OWN, own
        for name, value in node.attrs.items():
            if name not in ("style", "id") and not name.startswith("on") and len(value) < 2000:
                yield name, value.strip()

    def _find(self, example: Example, value: Value) -> list[Sighting]:
        if value.text.startswith(("http://", "https://")):
            links = [
                Sighting(example, node, way, Likeness.SAME, 0)
                for node, way, text, _ in self._texts
                if way in LINKS and node.resolve(text) == node.resolve(value.text)
            ]
            if links:
                return links
        found = []
        for node, way, text, folded in self._texts:
            if value.needle in folded and (likeness := value.likeness(text)) is not None:
                doubt = {TEXT: 0, OWN: 0.1}.get(way, _ATTRIBUTE_DOUBT.get(way, 1.2))
                doubt += _TAG_DOUBT.get(node.tag, 0)
                found.append(Sighting(example, node, way, likeness, likeness + doubt))
        # An element shows whatever its children do, and only the innermost is the value's own.
        inner = {each.node.parent: each.likeness for each in reversed(found) if each.way == TEXT}
        return [each for each in found if each.way != TEXT or each.likeness < inner.get(each.node, 9)]

    def _lists(self, example: Example) -> Iterator[Sighting]:
        first, *rest = (
            [each for each in self._find(example, member) if each.likeness < Likeness.NUMBER]
            for member in example.members
        )
        below = [_by_ancestor(each) for each in rest]
        for head in first:
            for top in lineage(head.node)[1:5]:
                near = [[one for one in each.get(top, ()) if _is_fellow(head, one)] for each in below]
                if all(near):
                    doubt = max(head.doubt, *(each[0].doubt for each in near))
                    doubt += 0 if example.is_plural or example.is_list else 0.3
                    yield replace(head, doubt=doubt, others=tuple(each[0].node for each in near))
                    break


def _is_fellow(one: Sighting, other: Sighting) -> bool:
    mine, theirs = meaningful_names(one.node), meaningful_names(other.node)
    is_alike = (one.way, one.node.tag) == (other.way, other.node.tag) and bool(
        mine == theirs or mine & theirs
    )
    return is_alike and one.node != other.node


def _with_name_overlap(sighting: Sighting) -> Sighting:
    node, name_overlap = sighting.node, sighting.example.name_overlap
    clues = " ".join([*meaningful_names(node), as_label(previous(node)), sighting.way.removeprefix(TEXT)])
    return replace(sighting, doubt=sighting.doubt - 0.25 * name_overlap(clues))


def _by_ancestor(sightings: list[Sighting]) -> dict[Node, list[Sighting]]:
    """For each element, the first few of the sightings that are in it."""
    below: dict[Node, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        node: Node | None = sighting.node
        while node is not None and len(below[node]) < 4:
            below[node].append(sighting)
            node = node.parent
    return dict(below)


def _distinct(anchor: Sighting, choices: list[list[Sighting]]) -> tuple[tuple[Sighting, ...], float]:
    """The anchor and a sighting of each other example. Two equal values get an element each, if they can."""
    group, doubt, taken = [], anchor.doubt, {(anchor.node, anchor.way)}

    def doubt_of(each: Sighting) -> float:
        return each.doubt + (each.likeness < Likeness.START and (each.node, each.way) in taken)

    for options in choices:
        best = anchor if options[0].example is anchor.example else min(options, key=doubt_of)
        doubt += 0 if best is anchor else doubt_of(best)
        taken.add((best.node, best.way))
        group.append(best)
    return tuple(group), doubt
