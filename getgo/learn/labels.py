"""The words by which a page says what a value is."""

from __future__ import annotations

import re
from typing import NamedTuple

from getgo.dom.node import Node
from getgo.learn.texts import has_digit, has_word
from getgo.learn.tree import has_link, lineage, previous, title_of

LINES = "text()[normalize-space()]"
"""An element's lines, in XPath: the runs of text between its children."""
_BEFORE = "preceding-sibling::node()[position() <= 8][not(self::comment() or self::script or self::style)]"
_COLONS = (":", "：")
_NAMED_AS_LABEL = re.compile(r"label|lbl|(?<![a-z])(?:key|term)(?![a-z])", re.I)
_LONGEST_LABEL = 40


class Label(NamedTuple):
    """The words just before a value."""

    text: str
    element: Node | None
    """None for bare text."""
    sibling: Node | None
    """The value, or what holds it, after the label. None if the value is a line."""
    is_marked: bool
    """A colon or the markup says that it is a label. Otherwise it may be content."""


def label_before(node: Node, line: int = 0) -> Label | None:
    """The label of `node`, or of its line of this number, wherever in the markup around it that is."""
    starts = [(node, f"{LINES}[{line}]/")] if line else []
    starts += [(each, "") for each in lineage(node)[:4]]
    for start, path in starts:
        own = "".join(start.xpath(path[:-1])) if path else start.text() if start == node else ""
        colon = own.lstrip().startswith(_COLONS)
        for before in reversed(start.xpath(path + _BEFORE)):
            element = before if isinstance(before, Node) else None
            text = before.text() if element else " ".join(before.split())
            colon |= text.endswith(_COLONS)
            if has_word(text):
                is_marked = colon or (element is not None and _is_marked(element, start))
                if not _is_wordy(text) or (not is_marked and is_content(text, element or start)):
                    return None
                return Label(text, element, None if path else start, is_marked)
    return None


def is_content(text: str, node: Node) -> bool:
    """Whether words that might be a label seem to be this page's own: a link, a number, or its subject."""
    title = title_of(node)
    is_shown = node.text() == text and (node.tag in ("a", "h1") or node.first("a[href], h1") is not None)
    return is_shown or has_digit(text) or len(text.split()) > 4 or (len(text) > 4 and text in title)


def stem(label: str) -> str:
    """What a label's singular and plural share."""
    return re.sub(r"(?:\(s\)|(?<=\w{3})(?<!s)s)?\W*$", "", label)


def as_label(node: Node | None) -> str:
    """The text of `node` if it is short and wordy enough to be a label, else ""."""
    text = node.text() if node else ""
    return text if _is_wordy(text) else ""


def caption(node: Node) -> Node | None:
    """The element that labels `node`: its heading cell, its term, or words and a colon before it."""
    label = previous(node)
    text = as_label(label)
    return label if label and text and (text.endswith(_COLONS) or _is_marked(label, node)) else None


def inner_caption(node: Node) -> Node | None:
    """The label that `node` starts with, as in `<li><b>Weight:</b> 5 kg</li>`."""
    label = node.first("> :is(b, strong, span, label, h3, h4, h5):first-child")
    text = as_label(label).rstrip(":")
    return label if text and node.text().startswith(f"{text}:") else None


def _is_marked(label: Node, value: Node) -> bool:
    if label.tag == "th":
        return value.first("+ td") is None and value.tag == "td"
    if label.tag in ("dt", "label"):
        return True
    return not has_link(label) and bool(_NAMED_AS_LABEL.search(label.attr("class", default="")))


def _is_wordy(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and bool(re.search(r"[^\W\d_]", text))
