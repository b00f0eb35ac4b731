"""Finds the element that repeats, and the others like it."""

from __future__ import annotations

import re
from functools import cached_property
from math import log

from getgo.dom.node import Node
from getgo.learn.finding.elements import PageIndex, Sighting, label_at, read
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.finding.routes import Route, followers, is_alike
from getgo.learn.names import meaningful_names
from getgo.learn.texts import SENTENCE, fold, has_digit, unlikeness
from getgo.learn.tree import HEADINGS, lineage, previous, root_of

HIGHEST_RECORD = 8
"""A record is at most so many levels above its values."""
_MOST_GROUPS = 6
_ELEMENTS_TRIED = 60_000
"""Each group costs a pass over the page, so a large page gets fewer."""
_FIRST_EXAMPLES = 3
_TITLE_PARTS = re.compile(r"\s[-|–—·»]\s|: | \(")
_SEARCH = re.compile(r"search|results|suche|recherche|[?&](?:q|s|k|query)=", re.IGNORECASE)
_ITEMS = ("li", "tr", "article", "dt")


class RecordGuess:
    """A guess that `node` is one of many: it holds the group, or starts the run of siblings that does."""

    def __init__(self, node: Node, group: list[Sighting]) -> None:
        self.node, self.group = node, group
        values = {each.node for each in group}
        self.routes = [
            Route(node, each.node, values, bool(each.others) or each.example.is_plural) for each in group
        ]
        self._is_value = node in values

    @cached_property
    def peers(self) -> list[Node]:
        """The records of the page, this one among them; none if it does not repeat."""
        peers = self.peers_in(root_of(self.node))
        # Some records may lack a value, but elements that all lack it are something else.
        needed = len(self.group) // 2 + 1
        is_item = self.node.tag in _ITEMS or bool(meaningful_names(self.node))
        if (
            self._is_value
            and not (is_item or self.node.tag in HEADINGS)
            and (len(peers) < 4 or len(self.node.text()) > SENTENCE)
        ):
            return []
        others = (each for each in peers if each != self.node)
        repeats = (is_item and len(peers) > 3) or any(
            self._places_filled(each) >= needed and 2 * self._resembling(each) >= len(self.group)
            for each in others
        )
        return peers if repeats else []

    def peers_in(self, root: Node) -> list[Node]:
        """The elements of a page that stand where this one does, and have its values."""
        parents = _cousins(self.node.parent, root) if self.node.parent else []
        pool = [each for parent in parents for each in parent.children if each.tag == self.node.tag]
        peers = [each for each in pool if each == self.node or self._is_peer(each)]
        return peers[1:] if self.node.tag == "tr" and len(peers) > 2 and self._is_heading(peers) else peers

    def values(self, record: Node) -> list[str | None]:
        """What `record` shows in the place of each sighting."""
        nodes = (route.walk(record) for route in self.routes)
        return [read(node, each.way) if node else None for node, each in zip(nodes, self.group, strict=True)]

    def _places_filled(self, record: Node) -> int:
        return sum(route.walk(record) is not None for route in self.routes)

    def _resembling(self, record: Node) -> int:
        """How many of its values could be of the same fields. None are, in a block of quite another size."""
        small, large = sorted(len(each.css("*")) + 10 for each in (record, self.node))
        pairs = zip(self.values(self.node), self.values(record), strict=True)
        return sum(unlikeness(own or "", other or "") < 1 for own, other in pairs) if large < 5 * small else 0

    def _is_peer(self, other: Node) -> bool:
        count = self._places_filled(other)
        if is_alike(self.node, other):
            return count >= (1 if meaningful_names(other) else len(self.group) / 2)
        if self._is_value and other.tag not in _ITEMS:
            return False
        # One value is little evidence: a plain row after a named one is more likely its second line.
        is_second_line = other.tag == "tr" and not meaningful_names(other)
        return count == len(self.group) and (count > 1 or (other.tag in _ITEMS and not is_second_line))

    def _is_heading(self, rows: list[Node]) -> bool:
        """Whether the first row has words in a column where the next ones all have numbers."""
        columns = zip(*map(self.values, rows[:20]), strict=True)
        numeric = [[has_digit(cell or "0") for cell in column] for column in columns]
        firsts = [column[0] for column in numeric if all(column[1:])]
        return rows[0] != self.node and previous(rows[0]) is None and bool(firsts) and not any(firsts)


def best_group(index: PageIndex, found: list[list[Sighting]]) -> tuple[list[Sighting], list[RecordGuess]]:
    """Of the places that show the examples about equally well, a heading's or the longest list's."""
    groups = index.groups(found)
    count = min(_MOST_GROUPS, _ELEMENTS_TRIED // index.sizes[index.root] + 1)
    ranked = []
    for doubt, group in groups[:count]:
        if doubt < groups[0][0] + 1:
            levels = find_records(group)
            is_headed = any(map(_is_page_heading, group))
            merit = 1 if is_headed else min(0.8, log(len(levels[0].peers)) / 5) if levels else 0
            ranked.append((doubt - merit, group, levels))
    return min(ranked, key=lambda entry: entry[0])[1:]


def listed_examples(
    index: PageIndex, found: list[list[Sighting]], levels: list[RecordGuess]
) -> list[Example]:
    """The examples that one record of a list shows. `levels` are the records that show them all, if any."""
    if levels:
        return [each[0].example for each in found]
    best: list[Example] = []
    for sightings in found[:_FIRST_EXAMPLES] if len(found) > 1 else ():
        if records := best_group(index, [sightings])[1]:
            inside = {records[-1].node, *records[-1].node.css("*")}
            shown = [
                each
                for each in found
                if any(one.node in inside and one.likeness < Likeness.PART for one in each)
            ]
            # A lone brand or genre in a menu makes no list of a page about one thing.
            is_enough = len(shown) > 1 or sightings is found[0]
            if is_enough and len(best) < len(shown) < len(found) and best_group(index, shown)[1]:
                best = [each[0].example for each in shown]
        elif sightings is found[0]:
            break
    return best


def find_records(group: list[Sighting]) -> list[RecordGuess]:
    """The nested elements that could each be called the record; none on a page about one thing."""
    nodes = [node for each in group for node in (each.node, *each.others)]
    lines = [lineage(node)[::-1] for node in nodes]
    depth = sum(len(set(level)) == 1 for level in zip(*lines, strict=False))
    chain = lines[0][:depth][::-1]
    if any(map(_is_page_heading, group)):
        return []
    levels = _enclosing(chain, group)
    if all(len(line) > depth for line in lines):
        run = _record_of_siblings(chain[0], {line[depth] for line in lines}, group)
        if run and len(run.peers) > (len(levels[0].peers) * 1.5 if levels else 0):
            levels = [run]
    return [] if levels and _is_one_of_a_kind(levels[0]) else levels


def _is_page_heading(sighting: Sighting) -> bool:
    """Whether it is the page's own heading, and not one of a list's."""
    return any(each.tag == "h1" and len(_cousins(each)) == 1 for each in lineage(sighting.node)[:4])


def _is_one_of_a_kind(record: RecordGuess) -> bool:
    """Whether what repeats is only the layout of a page about one thing."""
    line = lineage(record.node)
    if any("breadcrumb" in " ".join(each.attrs.values()).lower() for each in line[:3] if each.tag != "body"):
        return True
    root, others = line[-1], [each for each in record.peers[:50] if each != record.node]
    title = root.text("title", default="")
    subjects = {
        title,
        *_TITLE_PARTS.split(title),
        *(each.text() for each in root.css("h1:only-of-type")[:3] if len(_cousins(each)) == 1),
    }
    subjects = set() if _SEARCH.search(title + root.page_url) else set(map(fold, subjects))
    values, labelled = {each.node for each in record.group}, 0
    for sighting, route in zip(record.group, record.routes, strict=True):
        places = [node for node in map(route.walk, others) if node]
        own = read(sighting.node, sighting.way)
        if len(own) > 3 and fold(own) in subjects and all(read(each, sighting.way) != own for each in places):
            return True
        if label := _own_label(sighting, sighting.node, values):
            labelled += all(_own_label(sighting, each, set()) != label for each in places)
    return 2 * labelled >= len(record.group) + (len(record.group) == 2)


def _own_label(sighting: Sighting, node: Node, values: set[Node]) -> str:
    """The words that surely label `node`, in its text or before it, and are none of the `values`."""
    example = sighting.example
    lead, colon, _ = read(node, sighting.way).partition(":")
    if colon and example.name_overlap(lead) and not example.whole.around(lead):
        return lead
    label = label_at(node, sighting.way)
    if label is None or any(label.element in lineage(each) for each in values):
        return ""
    return label.text if label.is_marked or example.name_overlap(label.text) == 1 else ""


def _enclosing(chain: list[Node], group: list[Sighting]) -> list[RecordGuess]:
    """The elements of `chain`, innermost first, that repeat as often as any of them does."""
    levels: list[RecordGuess] = []
    for node in chain[:-1][:HIGHEST_RECORD]:
        if node.tag == "td" and len(group) == 1:
            levels = []
            continue
        if levels and _holds_several(node, levels[-1]):
            break
        record = RecordGuess(node, group)
        if record.peers:
            # A record that shows everything twice is still one record.
            is_doubled = levels and len(record.peers) * 2 == len(levels[-1].peers) and _is_doubled(levels[-1])
            levels = [record] if is_doubled else [*levels, record]
    most = max((len(each.peers) for each in levels), default=0)
    return [each for each in levels if len(each.peers) == most]


def _holds_several(node: Node, inner: RecordGuess) -> bool:
    """Whether `node` holds records of the `inner` level that differ, and so is their list."""
    if node.tag == "tr" and len(inner.group) == 1:
        return False
    own = inner.values(inner.node)
    inside = set(node.css(inner.node.tag.replace(":", "\\:")))
    return any(inner.values(each) != own for each in inner.peers if each in inside)


def _is_doubled(record: RecordGuess) -> bool:
    return record.values(record.peers[0]) == record.values(record.peers[1])


def _record_of_siblings(parent: Node, members: set[Node], group: list[Sighting]) -> RecordGuess | None:
    """The record that starts at the first of these siblings, if the others follow before the next does."""
    head = next(each for each in parent.children if each in members)
    if not members <= {head, *followers(head)}:
        return None
    heads = _cousins(head)
    if len({each.parent for each in heads}) == len(heads) > 1:
        return None
    record = RecordGuess(head, group)
    return record if len({each.parent for each in record.peers}) < len(record.peers) else None


def _cousins(node: Node, root: Node | None = None) -> list[Node]:
    """The elements that are reached from a page's root through elements like this one's ancestors."""
    own_root, *path = lineage(node)[::-1]
    found = [root or own_root]
    for step in path:
        found = [each for parent in found for each in parent.children if is_alike(step, each)]
    return found
