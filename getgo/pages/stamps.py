"""For `incremental`: the row of a listing that each link is in, which stands for the linked page."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from getgo.dom.node import Node
from getgo.items.shape import fields_of
from getgo.pages.origins import origins_of
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.spec.options import OF_THE_VISIT

_ROW_TAGS = ("article", "li", "tr")
# A menu says nothing of whether its pages have changed.
_FRAME_TAGS = frozenset({"nav", "header", "footer", "aside"})


def stamps_of(
    plan: Plan, page: Part, records: Sequence[Part], items: Sequence[Any], route: Callable[[str], Plan | None]
) -> Iterator[tuple[str, object]]:
    """URLs, each with its row. A link to a list has none: a list grows, and the link stays the same."""
    if not plan.each:
        links = (url for url in page.read.links if (to := route(url)) and not (to.each or to is plan))
        if wanted := {url.partition("#")[0] for url in links}:
            fields = [
                each for each in plan.reader.fields if each.options.get("follow") and not each.is_fetched
            ]
            for follow in (*plan.follow, *fields):
                yield from _rows_around(follow, page, wanted)
        return
    names = [each.name for each in plan.reader.fields if each.source.kind not in OF_THE_VISIT]
    rows = {
        id(item): (_row_as_seen(record.value), [fields_of(item)[name] for name in names])
        for record, item in zip(records, items, strict=True)
    }
    linked = [
        (url, item) for url, origin in origins_of(plan, page, records, items).items() for item in origin.rows
    ]
    if plan.handle:  # It may follow any address that the item has.
        values = [(value, item) for item in items for value in fields_of(item).values() if type(value) is str]
        linked += [(page.resolve(text) or "", item) for text, item in values if "/" in text]
    for url, item in linked:
        target = route(url.partition("#")[0])
        if not (target and target.each and (target.leads_on or target.spec.follow)):
            yield url, rows[id(item)]


def _rows_around(follow: Field, page: Part, wanted: set[str]) -> Iterator[tuple[str, object]]:
    """Without `each`, a row is the JSON object with the link, or what is around it and no other link."""
    placed = [(str(getattr(url, "url", url)), list(around or ())) for url, around in follow.placed(page)]
    inside = {
        (node, url.partition("#")[0]) for url, around in placed for node in around if type(node) is Node
    }
    links_in = Counter(node for node, _ in inside)
    beside: dict[Node, list[str]] = {}
    for url, around in placed:
        if not around or url.partition("#")[0] not in wanted:
            continue
        if type(around[0]) is not Node:
            yield url, next((each for each in around if type(each) is dict), None)
        elif own := list(takewhile(lambda node: links_in[node] == 1, around)):
            row = next((node for node in reversed(own) if node.tag in _ROW_TAGS), own[-1])
            above = around[around.index(row) + 1 :] if row.tag in _ROW_TAGS else around
            if _FRAME_TAGS.isdisjoint(node.tag for node in above):
                is_bare = row.tag not in _ROW_TAGS and row.parent and row.text() == own[0].text()
                if is_bare and row not in beside:
                    beside |= _texts_after(row, links_in)
                yield url, (_row_as_seen(row), beside[row] if is_bare else None)


def _texts_after(row: Node, links_in: Counter[Node]) -> dict[Node, list[str]]:
    """In a flat list, what is said of a link follows it. For `row` and each of its siblings that has one."""
    assert row.parent is not None
    found: dict[Node, list[str]] = {}
    texts: list[str] = []
    for each in row.parent.xpath("*|text()"):
        if type(each) is not Node:
            texts += each.split()
        elif links_in[each]:
            texts = found[each] = []
        else:
            texts.append(each.text())
    return found


def _row_as_seen(row: Any) -> object:
    """Not its markup, which has classes such as odd and even."""
    return (row.text(), row.xpath("descendant-or-self::*/@datetime")) if type(row) is Node else row
