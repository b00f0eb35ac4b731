"""Finds the element that repeats, and the others like it."""

from __future__ import annotations

from functools import cached_property

from getgo.dom.node import Node
from getgo.learn.finding.elements import OWN, Sighting, read
from getgo.learn.finding.routes import Route, followers, is_alike
from getgo.learn.labels import as_label, caption, inner_caption, previous
from getgo.learn.names import lineage, meaningful_names

_HIGHEST = 8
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
        parents = _cousins(self.node.parent) if self.node.parent else []
        pool = [each for parent in parents for each in parent.children if each.tag == self.node.tag]
        peers = [each for each in pool if each == self.node or self._is_peer(each)]
        if self.node.tag == "tr" and len(peers) > 2 and self._is_heading(peers):
            del peers[0]
        # Some records may lack a value, but elements that all lack it are something else.
        needed = len(self.group) // 2 + 1
        is_item = self.node.tag in _ITEMS or bool(meaningful_names(self.node))
        others = (each for each in peers if each != self.node)
        repeats = any(self._count(each) >= needed for each in others) or (is_item and len(peers) > 3)
        return peers if repeats else []

    def values(self, record: Node) -> list[str | None]:
        """What `record` shows in the place of each sighting."""
        nodes = (route.walk(record) for route in self.routes)
        return [read(node, each.way) if node else None for node, each in zip(nodes, self.group, strict=True)]

    def _count(self, record: Node) -> int:
        return sum(route.walk(record) is not None for route in self.routes)

    def _is_peer(self, other: Node) -> bool:
        count = self._count(other)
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
        numeric = [[any(map(str.isdigit, cell or "0")) for cell in column] for column in columns]
        firsts = [column[0] for column in numeric if all(column[1:])]
        return rows[0] != self.node and previous(rows[0]) is None and bool(firsts) and not any(firsts)


def find_records(group: list[Sighting]) -> list[RecordGuess]:
    """The nested elements that could each be called the record; none on a page about one thing."""
    nodes = [node for each in group for node in (each.node, *each.others)]
    lines = [lineage(node)[::-1] for node in nodes]
    depth = sum(len(set(level)) == 1 for level in zip(*lines, strict=False))
    chain = lines[0][:depth][::-1]
    if _is_one_of_a_kind(group, chain[-1]):
        return []
    whole = _enclosing(chain, group)
    if all(len(line) > depth for line in lines):
        spread = _spread(chain[0], {line[depth] for line in lines}, group)
        if spread and len(spread.peers) > (len(whole[0].peers) * 1.5 if whole else 0):
            return [spread]
    return whole


def _is_one_of_a_kind(group: list[Sighting], root: Node) -> bool:
    """The page's own heading is in the group, or the group is one labelled value."""
    headings = root.css("h1")
    if len(headings) == 1 and any(headings[0] in lineage(each.node) for each in group):
        return True
    if len(group) > 1:
        return False
    node, example = group[0].node, group[0].example
    lead, _ = example.whole.around(node.text()) or ("", "")
    if lead.rstrip().endswith(":") and example.name_overlap(lead):
        return sum(each.text().startswith(lead) for each in _cousins(node)) == 1
    for each in lineage(node)[:2]:
        label = caption(each) or (
            previous(each) if example.name_overlap(as_label(previous(each))) == 1 else None
        )
        label = label or (inner_caption(each) if group[0].way == OWN or each != node else None)
        if label and sum(other.text() == label.text() for other in _cousins(label)) == 1:
            return True
    return False


def _enclosing(chain: list[Node], group: list[Sighting]) -> list[RecordGuess]:
    levels: list[RecordGuess] = []
    for node in chain[:-1][:_HIGHEST]:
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
    if node.tag == "tr" and len(inner.group) == 1:
        return False
    own = inner.values(inner.node)
    inside = set(node.css(inner.node.tag.replace(":", "\\:")))
    return any(inner.values(each) != own for each in inner.peers if each in inside)


def _is_doubled(record: RecordGuess) -> bool:
    return record.values(record.peers[0]) == record.values(record.peers[1])


def _spread(parent: Node, members: set[Node], group: list[Sighting]) -> RecordGuess | None:
    """The record that starts at the first of these siblings, if the others follow before the next does."""
    head = next(each for each in parent.children if each in members)
    if not members <= {head, *followers(head)}:
        return None
    record = RecordGuess(head, group)
    return record if len({each.parent for each in record.peers}) < len(record.peers) else None


def _cousins(node: Node) -> list[Node]:
    """The elements that are reached from the root through elements like this one's ancestors."""
    root, *path = lineage(node)[::-1]
    found = [root]
    for step in path:
        found = [each for parent in found for each in parent.children if is_alike(step, each)]
    return found
