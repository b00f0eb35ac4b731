"""The words by which a page says what a value is."""

from __future__ import annotations

import re

from getgo.dom.node import Node

_LONGEST_LABEL = 40


def previous(node: Node) -> Node | None:
    """The element just before this one."""
    return next(iter(node.xpath("preceding-sibling::*[1]")), None)


def as_label(node: Node | None) -> str:
    """The text of `node` if it is short and wordy enough to be a label, else ""."""
    text = node.text() if node else ""
    return text if len(text) <= _LONGEST_LABEL and re.search(r"[^\W\d_]", text) else ""


def caption(node: Node) -> Node | None:
    """The element that labels `node`: its heading cell, its term, or words and a colon before it."""
    label = previous(node)
    text = as_label(label)
    if label is None or not text:
        return None
    is_pair = label.tag == "th" and node.tag == "td" and node.first("+ td") is None
    return label if is_pair or label.tag == "dt" or text.endswith((":", "：")) else None


def inner_caption(node: Node) -> Node | None:
    """The label that `node` starts with, as in `<li><b>Weight:</b> 5 kg</li>`."""
    label = node.first("> :is(b, strong, span, label):first-child")
    text = as_label(label).rstrip(":")
    return label if text and node.text().startswith(f"{text}:") else None
