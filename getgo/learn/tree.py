"""An element's place in its page: what is around it, and what comes before it."""

from __future__ import annotations

from collections.abc import Iterable

from getgo.dom.node import Node

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th")


def lineage(node: Node, top: Node | None = None) -> list[Node]:
    """`node` and its ancestors, nearest first, up to but without `top`."""
    found: list[Node] = []
    current: Node | None = node
    while current is not None and current != top:
        found.append(current)
        current = current.parent
    return found


def root_of(node: Node) -> Node:
    """The page's outermost element."""
    return lineage(node)[-1]


def title_of(node: Node) -> str:
    """The text of the page's `<title>`, or ""."""
    return root_of(node).text("title", default="")


def tag_path(node: Node, top: Node | None = None) -> tuple[str, ...]:
    """The tags of its `lineage`. Elements from one place in a template have the same."""
    return tuple(each.tag for each in lineage(node, top))


def one_per_path(nodes: Iterable[Node]) -> list[Node]:
    """One of the elements for each `tag_path` that they have."""
    return list({tag_path(each): each for each in nodes}.values())


def previous(node: Node) -> Node | None:
    """The element just before this one."""
    return next(iter(node.xpath("preceding-sibling::*[1]")), None)


def place_of_type(node: Node) -> int:
    """Its number among the siblings that have its tag, from 1."""
    return len(node.xpath("preceding-sibling::*[name() = $tag]", tag=node.tag)) + 1


def is_struck(node: Node) -> bool:
    """Whether the element is struck out, as an old price is."""
    return any(each.tag in ("del", "s", "strike") for each in lineage(node)[:4])


def has_link(node: Node) -> bool:
    """Whether the element is a link, or holds one."""
    return node.tag == "a" or node.first("a") is not None
