"""Where a page's elements show the examples, and which of those places belong together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import log

from getgo.dom.links import WEB
from getgo.dom.node import Node
from getgo.learn.finding.examples import Example, Likeness, Value
from getgo.learn.labels import LINES, Label, label_before
from getgo.learn.names import meaningful_names
from getgo.learn.texts import SENTENCE, fold
from getgo.learn.tree import is_struck, lineage

OWN, TEXT, LINE, CHOSEN, CHOSEN_VALUE = "::own", "::text", "::line", "::chosen", "::chosen-value"
"""Ways to read an element. `LINE` is followed by a number, from 1, and `CHOSEN` is a select's option. Any
other way is the name of an attribute."""
LINKS = ("href", "src", "data-src")
_UNREAD = frozenset({"script", "style", "template"})
_ATTRIBUTE_DOUBT = {"title": 0.6, "content": 0.9, "datetime": 0.6, "href": 0.6, "src": 0.6, "alt": 0.9}
_TAG_DOUBT = {"h1": -0.2, "title": 1, "meta": 1, "option": 1.5}
_WAY_DOUBT = {TEXT: 0, CHOSEN: 0, OWN: 0.1, CHOSEN_VALUE: 0.5}
_LARGEST_VALUE = 300
"""In elements. Reading the text of anything larger would cost the page's size for each level of nesting."""
_MOST_ANCHORS = 30
_FEWEST_LABELLED, _MOST_LABELLED = 20, 80
_PROSE_TAGS = ("p", "ul", "ol", "pre", "blockquote", "h2", "h3", "h4", "figure", "table")
_WHOLE_TEXT = {"body", "content", "text", "post", "article", "description", "message", "comment", "review"}
_FIRST_PART = {"intro", "introduction", "lead", "first", "summary", "teaser", "excerpt", "title", "subtitle"}


@dataclass(frozen=True)
class Sighting:
    """An element that shows an example. For a list, `others` show the members after the first."""

    example: Example
    node: Node
    way: str
    likeness: Likeness
    doubt: float
    others: tuple[Node, ...] = ()
    opening: Node | None = None
    """The paragraph that shows the example, if `node` is the whole text that it opens."""
    is_named: bool = False
    """Its label, class or id has a word of the field's name."""


def read(node: Node, way: str) -> str:
    """What `node` shows in this way."""
    if is_attribute(way):
        return node.attr(way, default="")
    if way == TEXT:
        return node.text()
    if way == OWN:
        return node.own_text()
    if line := line_number(way):
        return " ".join("".join(node.xpath(f"{LINES}[{line}]")).split())
    option = node.first("option:selected")
    return read(option, TEXT if way == CHOSEN else "value") if option else ""


def is_attribute(way: str) -> bool:
    """Whether `way` is the name of an attribute."""
    return not way.startswith("::")


def line_number(way: str) -> int:
    """The number of the line that `way` reads, or 0."""
    return int(way.removeprefix(LINE)) if way.startswith(LINE) else 0


def label_at(node: Node, way: str) -> Label | None:
    """The label of what `node` shows in this way."""
    return label_before(node, 1 if way == OWN else line_number(way))


def later_paragraphs(sighting: Sighting) -> list[Node]:
    """The rest of a text whose start was given, where its paragraphs have no element to themselves."""
    is_start = sighting.node.tag == "p" and sighting.likeness is Likeness.START
    return _more_prose(sighting.node) if is_start and _FIRST_PART.isdisjoint(sighting.example.words) else []


def _more_prose(node: Node) -> list[Node]:
    """The blocks that go on with the text of the paragraph `node`, if there is a sentence among them."""
    blocks = [each for each in node.css("~ *")[:50] if each.tag in _PROSE_TAGS] if node.first("+ *") else []
    plain = [
        each for each in blocks if meaningful_names(each) <= meaningful_names(node) or each.tag != node.tag
    ]
    return plain if any(len(each.text()) > SENTENCE for each in plain) else []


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
        return (text for _, way, text, _ in self._texts if way in (TEXT, OWN, CHOSEN))

    def sightings(self, example: Example) -> list[Sighting]:
        """The places that show `example`, the likeliest first."""
        found = self._find(example, example.whole)
        if example.members:
            found = [replace(each, doubt=each.doubt + 0.2) for each in found] + list(self._lists(example))
        found.sort(key=lambda each: each.doubt)
        # Looking at labels is slow, and settles only what is otherwise a near tie.
        near = max(
            _FEWEST_LABELLED, sum(each.doubt < found[0].doubt + 1.2 for each in found[:_MOST_LABELLED])
        )
        found[:near] = sorted(map(_in_context, found[:near]), key=lambda each: each.doubt)
        return found

    def groups(self, found: list[list[Sighting]]) -> list[tuple[float, list[Sighting]]]:
        """Ways to take one sighting of each example, with their doubt: sure and close together is best."""
        below = [_by_ancestor(each) for each in found]
        groups: dict[tuple[Sighting, ...], float] = {}
        anchors = min(found, key=lambda each: sum(one.doubt < each[0].doubt + 1 for one in each))
        for anchor in anchors[:_MOST_ANCHORS]:
            for top in lineage(anchor.node):
                if all(top in each for each in below):
                    group, doubt = _group_around(anchor, [each[top] for each in below])
                    groups.setdefault(group, doubt + log(self.sizes[top] + 10) / 2)
        return sorted(
            ((doubt, [apart_from(each, group) for each in group]) for group, doubt in groups.items()),
            key=lambda pair: pair[0],
        )

    def _shown(self, node: Node) -> Iterator[tuple[str, str]]:
        if node.tag == "select":
            yield from ((way, read(node, way)) for way in (CHOSEN, CHOSEN_VALUE))
            return
        text = node.text() if self.sizes[node] <= _LARGEST_VALUE else ""
        yield TEXT, text
        if self.sizes[node] > 1 and (own := node.own_text()):
            if own != text:
                yield OWN, own
            lines = (" ".join(each.split()) for each in node.xpath(LINES))
            yield from ((f"{LINE}{at}", line) for at, line in enumerate(lines, 1) if line != text)
        for name, value in node.attrs.items():
            if name not in ("style", "id") and not name.startswith("on") and len(value) < 2000:
                yield name, value.strip()

    def _find(self, example: Example, value: Value) -> list[Sighting]:
        if value.text.startswith(WEB):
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
                doubt = 0.2 if line_number(way) else _WAY_DOUBT.get(way, _ATTRIBUTE_DOUBT.get(way, 1.2))
                # Part of a text is best cut from its line.
                if likeness > Likeness.START and way in (TEXT, OWN) and node.first("> br"):
                    doubt += 0.4
                doubt += _TAG_DOUBT.get(node.tag, 0)
                found.append(Sighting(example, node, way, likeness, likeness + doubt))
        # An element shows whatever its children do, and only the innermost is the value's own.
        inner = {each.node.parent: each.likeness for each in reversed(found) if each.way == TEXT}
        found = [each for each in found if each.way != TEXT or each.likeness < inner.get(each.node, 9)]
        # A text that was given by its start goes on past its first line.
        starts = {each.node for each in found if each.way == TEXT and each.likeness is Likeness.START}
        found = [
            each
            for each in found
            if not (line_number(each.way) and each.likeness is Likeness.START and each.node in starts)
        ]
        return found or list(self._long_texts(example, value))

    def _long_texts(self, example: Example, value: Value) -> Iterator[Sighting]:
        """Elements too large for the index, found by their first paragraph."""
        typed = fold(value.text)
        for node, way, _, folded in self._texts if len(typed) > SENTENCE else ():
            if way == TEXT and len(folded) > SENTENCE / 3 and typed.startswith(folded):
                large = next((each for each in lineage(node) if self.sizes[each] > _LARGEST_VALUE), None)
                if large and (likeness := value.likeness(large.text())) is not None:
                    yield Sighting(example, large, TEXT, likeness, likeness)
                    return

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
    """Whether the two could be members of one list."""
    mine, theirs = meaningful_names(one.node), meaningful_names(other.node)
    if one.node == other.node or (one.way, one.node.tag) != (other.way, other.node.tag):
        return False
    return mine == theirs or not mine.isdisjoint(theirs)


def apart_from(sighting: Sighting, group: Iterable[Sighting]) -> Sighting:
    """`sighting`, or only its opening paragraph if the whole text would take in another of the values."""
    others = (each.node for each in group if each.example is not sighting.example)
    if sighting.opening and any(sighting.node in lineage(each) for each in others):
        return replace(sighting, node=sighting.opening, opening=None)
    return sighting


def _in_context(sighting: Sighting) -> Sighting:
    """`sighting` as the whole text that it opens, and less doubtful if the page calls it by its name."""
    node, way, overlap = sighting.node, sighting.way, sighting.example.name_overlap
    names = [
        name for each in lineage(node)[:2] for name in (*meaningful_names(each), each.attr("id", default=""))
    ]
    label = label_at(node, way)
    doubt = sighting.doubt - 0.35 * overlap(" ".join([*names, way] if is_attribute(way) else names))
    if label:
        # "Price" says more of a price than "List price" does.
        doubt -= overlap(label.text) * (0.3 + 0.25 / len(label.text.split()))
    is_named = doubt < sighting.doubt
    doubt += 0.3 * is_struck(node)
    whole = _whole_text(sighting) if way == TEXT and not sighting.others else node
    return replace(
        sighting, doubt=doubt, node=whole, opening=None if whole == node else node, is_named=is_named
    )


def _whole_text(sighting: Sighting) -> Node:
    """What holds the paragraphs that the sighting starts, or else its own element."""
    words = set(sighting.example.words)
    is_named = bool(words & _WHOLE_TEXT)
    if words & _FIRST_PART or not (is_named or sighting.likeness is Likeness.START):
        return sighting.node
    whole, start = sighting.node, sighting.node.text()
    for block, parent in pairwise(lineage(whole)[:4]):
        if parent.tag in ("body", "tr", "ul", "ol") or not (text := parent.text()).startswith(start):
            break
        if block.tag == "p" or (is_named and block.tag in _PROSE_TAGS):
            is_alone = text == block.text() and not meaningful_names(block)
            has_plain_sequel = is_named and not meaningful_names(block) and block.first("~ p:not([class])")
            return parent if is_alone or has_plain_sequel or _more_prose(block) else whole
        if meaningful_names(block) or block.tag in ("div", "td", "li"):
            break
    return whole


def _by_ancestor(sightings: list[Sighting]) -> dict[Node, list[Sighting]]:
    """For each element, the first few of the sightings that are in it."""
    below: dict[Node, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        node: Node | None = sighting.node
        while node is not None and len(below[node]) < 4:
            below[node].append(sighting)
            node = node.parent
    return dict(below)


def _group_around(anchor: Sighting, choices: list[list[Sighting]]) -> tuple[tuple[Sighting, ...], float]:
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
