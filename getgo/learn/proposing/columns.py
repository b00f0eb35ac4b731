"""The values that a list's records have in common places."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from getgo.dom.node import Node
from getgo.learn.finding.elements import OWN, TEXT, read
from getgo.learn.labels import inner_caption
from getgo.learn.names import first_name, meaningful_names
from getgo.learn.texts import AMOUNT, SENTENCE, has_word, is_money
from getgo.learn.tree import HEADINGS

UNSHOWN = frozenset({"script", "style", "template", "noscript", "svg", "select"})
_FOR_OTHERS = re.compile(r"sr-(?:only|text)|visually-?hidden|screen-reader", re.IGNORECASE)
_BUTTON = re.compile(r"\b(?:btn|button)\b")
_ONE_VALUE = (*HEADINGS, "time", "th")
_PHRASE_TAGS = frozenset({"b", "strong", "i", "em", "mark", "code", "sup", "sub", "br", "wbr", "u", "abbr"})
_MOST_VALUES = 200


@dataclass
class ListColumn:
    """One place in the records. With `is_run`, a record may have several values there."""

    way: str
    nodes: dict[Node, Node] = field(default_factory=dict)
    """By record, the element that holds its value, or the first of them."""
    is_run: bool = False
    has_twin: bool = False
    """The records have another column at the same place."""

    @property
    def first(self) -> Node:
        return next(iter(self.nodes.values()))

    @cached_property
    def texts(self) -> list[str]:
        return [self.text(each) for each in self.nodes.values()]

    @property
    def varies(self) -> bool:
        return len(set(self.texts)) > 1

    def text(self, node: Node) -> str:
        return node.url(default="") if node.tag == "img" else read(node, self.way)


def template_name(node: Node) -> str:
    """What elements from one place in a template have in common."""
    return node.tag + first_name(node)


def columns_of(records: list[list[Node]]) -> list[ListColumn]:
    """The places that a good share of the records fill, in page order. A record is a run of siblings."""
    places: dict[tuple[str, str], dict[Node, list[Node]]] = defaultdict(dict)
    for head, *later in records:
        found = chain(_values(head, ""), *(_values(each, template_name(each)) for each in later))
        for path, way, node in islice(found, _MOST_VALUES):
            places[path, way].setdefault(head, []).append(node)
    columns = []
    for (_, way), by_record in places.items():
        counts = sorted(map(len, by_record.values()))
        first = next(iter(by_record.values()))[0]
        is_run = counts[-1] > 1 and first.tag in ("a", "li") and not AMOUNT.fullmatch(first.text())
        usual = 1 if first.tag == "img" else counts[len(counts) // 2]
        is_run |= usual > 3 or (counts[0] != counts[-1] and usual > 1)
        # Plain elements that every record has the same few of are so many fields.
        for at in range(1 if is_run else usual):
            nodes = {record: each[at] for record, each in by_record.items() if at < len(each)}
            if len(nodes) >= max(2, 0.3 * len(records)):
                columns.append(ListColumn(way, nodes, is_run, usual > 1))
    return columns


def _values(node: Node, path: str, depth: int = 0) -> Iterator[tuple[str, str, Node]]:
    """Each element that holds one value, with its path from the record and the way to read it."""
    classes = node.attr("class", default="")
    if node.tag in UNSHOWN or node.tag == "button" or depth > 25 or _FOR_OTHERS.search(classes):
        return
    if node.tag == "img":
        yield path, next((each for each in ("src", "data-src") if each in node.attrs), "srcset"), node
        return
    text, children = node.text(), node.children
    if re.search("rating|stars", classes) and not has_word(text):
        yield path, next((each for each in ("aria-label", "title") if each in node.attrs), "class"), node
    elif text and _is_one_value(node, text, children, depth):
        while len(children) == 1 and children[0].text() == text and node.tag not in ("a", "time"):
            node, children = children[0], children[0].children
        # A record's prices are often told apart only by a second class.
        if is_money(text):
            path += "".join(sorted(meaningful_names(node)))
        if has_word(text) and not _BUTTON.search(classes):
            yield path, "datetime" if node.attr("datetime", default="")[:4].isdecimal() else TEXT, node
    else:
        if has_word(node.own_text()):
            yield path, OWN, node
        for at, child in enumerate(children):
            yield from _values(child, f"{path}/{at if node.tag == 'tr' else template_name(child)}", depth + 1)


def _is_one_value(node: Node, text: str, children: list[Node], depth: int) -> bool:
    if not children or (depth and node.tag in _ONE_VALUE):
        return True
    if AMOUNT.fullmatch(text) and not node.first("del, s, img"):
        return True
    if not depth or inner_caption(node):
        return False
    tags = {each.tag for each in children}
    if node.tag == "td":
        return len(node.css("[class]")) < 3 and not node.first("table, div, p, " + ", ".join(HEADINGS))
    own = node.own_text()
    if len(own) > SENTENCE or (own and tags <= _PHRASE_TAGS and ":" not in text):
        return True
    opens_with_paragraph = children[0].tag == "p" and not children[0].attrs
    return opens_with_paragraph and len(text) > SENTENCE and not node.first("> :is(div, footer)")
