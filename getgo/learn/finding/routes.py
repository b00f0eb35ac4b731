"""The way from a record to one of its values, so that it can be walked in other records."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

from getgo.dom.node import Node
from getgo.learn.labels import as_label, caption, inner_caption
from getgo.learn.names import chosen_mark, meaningful_names
from getgo.learn.texts import has_digit
from getgo.learn.tree import CELLS, lineage, previous

REACH = 5
"""How many siblings after its first element a record may spread over."""


def is_alike(one: Node, other: Node) -> bool:
    """Whether two elements seem to come from the same place in a template."""
    if one.tag != other.tag:
        return False
    if one.tag == "body":
        return True
    if one.tag == "table" and one.text("th", default="") != other.text("th", default=""):
        return False
    mine, theirs = meaningful_names(one), meaningful_names(other)
    return bool(mine & theirs) or (mine == theirs and _id_stem(one) == _id_stem(other))


def followers(head: Node) -> list[Node]:
    """The siblings after `head`, until the next like it."""
    found: list[Node] = []
    while len(found) < REACH and (node := (found[-1] if found else head).first("+ *")):
        if is_alike(head, node):
            break
        found.append(node)
    return found


class _Hop:
    """One step of a route: it picks, among some siblings, the one that plays the part of `node`."""

    def __init__(self, node: Node, siblings: list[Node], values: set[Node], many: bool) -> None:
        self._tag, self._many = node.tag, many
        self._is_last = node in values
        self._is_chosen = bool(chosen_mark(node))
        self._caption = previous if caption(node) else inner_caption
        label = self._caption(node)
        is_value = label is not None and any(label in lineage(each) for each in values)
        self._label = "" if is_value else as_label(label)
        rivals = [each for each in siblings if each.tag == node.tag and each != node]
        self._is_alone = not rivals
        names = meaningful_names(node)
        self._names = names.difference(*map(meaningful_names, rivals)) or names
        is_by_column = node.tag in CELLS and not (self._label or self._is_chosen)
        self._column = siblings.index(node) if is_by_column else None
        self._width = len(siblings)
        self._index = self._candidates(siblings).index(node)

    def take(self, siblings: list[Node]) -> Node | None:
        if self._column is not None and len(siblings) == self._width:
            cell = siblings[self._column]
            return cell if cell.tag == self._tag else None
        found = self._candidates(siblings)
        if self._column is not None and len(siblings) == 1:
            return None
        index = 0 if self._many and self._index >= len(found) else self._index
        return found[index] if index < len(found) else None

    def _candidates(self, siblings: list[Node]) -> list[Node]:
        same = [each for each in siblings if each.tag == self._tag]
        if self._is_chosen:
            return [each for each in same if chosen_mark(each)]
        if self._label:
            return [each for each in same if as_label(self._caption(each)) == self._label]
        if (
            self._is_alone
            and len(same) == 1
            and not (self._is_last and self._names and meaningful_names(same[0]))
        ):
            return same
        if self._names:
            return [each for each in same if self._names & meaningful_names(each)]
        return [each for each in same if not meaningful_names(each)]


class Route:
    """From `record` to `node`, which is in it or in one of its followers. `values` are all such nodes.

    With `many`, the node may be any member of a list, which is shorter in some records.
    """

    def __init__(self, record: Node, node: Node, values: set[Node], many: bool) -> None:
        path = lineage(node, record.parent)[::-1]
        self._sideways = None if path[0] == record else _Hop(path[0], followers(record), values, many)
        self._hops = [_Hop(each, above.children, values, many) for above, each in pairwise(path)]
        self.walk = cache(self._walk)
        """The element that is to another record what `node` is to this one."""

    def _walk(self, record: Node) -> Node | None:
        node = self._sideways.take(followers(record)) if self._sideways else record
        for hop in self._hops:
            if node is None:
                break
            node = hop.take(node.children)
        return node


def _id_stem(node: Node) -> str:
    """An id, unless it has a digit, which tells instances apart and not kinds."""
    name = node.attr("id", default="")
    return "" if has_digit(name) else name
