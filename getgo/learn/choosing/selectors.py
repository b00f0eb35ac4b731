"""The ways in which a selector could name an element of a record."""

from __future__ import annotations

from collections.abc import Iterator

from getgo.dom.node import Node
from getgo.learn.finding.routes import REACH, followers
from getgo.learn.labels import as_label, caption, previous
from getgo.learn.names import BARE, GOOD, Selector, lineage, position, steps, tag_of, with_text


def selectors(node: Node, record: Node) -> Iterator[Selector]:
    """Selectors that may lead from `record` to `node`, which is in it or in one of its followers."""
    if record in lineage(node):
        yield from _within(node, record)
        return
    member = lineage(node, record.parent)[-1]
    inner = (
        [Selector("", 0)]
        if member == node
        else [Selector(f" {css}", cost) for css, cost in _within(node, member)]
    )
    later = followers(record)
    exact = "".join(f"+ {steps(each)[0].css} " for each in later[: later.index(member)])
    gap = f"+ :not({steps(record)[0].css}) "
    for name in steps(member)[:3]:
        for rest in inner:
            last = name.then("", rest)
            yield Selector(f"{exact}+ {last.css}", last.cost)
            for reach in range(2, REACH + 1):
                yield Selector(
                    ", ".join(f"{gap * n}+ {last.css}" for n in range(reach)), last.cost + BARE + reach
                )


def _within(node: Node, record: Node) -> Iterator[Selector]:
    if node == record:
        yield Selector(":scope", 0)
        return
    path = lineage(node, record)
    own = [*steps(node)[:6], Selector(tag_of(node), BARE), position(node), *_anchored(node)]
    if record.parent is None:
        # On a whole page, that a bare tag comes first is luck.
        yield from (
            Selector(each.css, each.cost + 2 * (each.cost >= BARE and "+" not in each.css)) for each in own
        )
    else:
        yield from own
    for distance, ancestor in enumerate(path[1:7]):
        for scope in [*steps(ancestor)[:3], position(ancestor), *_anchored(ancestor)]:
            for each in own:
                joined = scope.then(" ", each)
                yield Selector(joined.css, joined.cost - 0.5 + distance / 10)
                if not distance:
                    yield scope.then(" > ", each)
    if len(path) == 1:
        yield from (Selector(f"> {each.css}", each.cost + 0.5) for each in own)
    exact = [position(each) for each in reversed(path)]
    yield Selector("> " + " > ".join(each.css for each in exact), sum(each.cost for each in exact) + GOOD)
    yield Selector("> " + " > ".join(tag_of(each) for each in reversed(path)), BARE * len(path) + GOOD)


def _anchored(node: Node) -> Iterator[Selector]:
    """The element by its label, or by the element before it."""
    tag = tag_of(node)
    if (before := previous(node)) is not None:
        if text := as_label(before):
            is_label = caption(node) or before.tag in ("td", "th", "label", "h2", "h3", "h4", "b", "strong")
            yield Selector(f"{with_text(before, text).css} + {tag}", GOOD + 0.5 if is_label else 4 * BARE)
        if (name := steps(before)[0]).cost < BARE:
            yield Selector(f"{name.css} + {tag}", name.cost + BARE + (-0.2 if name.css[0] == "#" else 0.3))
    label, colon, _ = node.text()[:40].partition(":") if len(node.children) < 5 else ("", "", "")
    if colon and label and not any(map(str.isdigit, label)):
        yield Selector(with_text(node, label + colon).css, GOOD + 0.8)
