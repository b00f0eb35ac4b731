"""An element's text, run by run, with what the markup says of each. Numbers are read from these."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Flag, auto
from functools import lru_cache
from typing import NamedTuple

from turbohtml import CData, Element, Text

from getgo.dom.node import Node
from getgo.dom.text import UNSEEN, gap_around, is_hidden, visible_text

_ASIDE = re.compile(r"hidden|\bhide\b|d-none|sr-only|screen-?reader|offscreen|\bold|strike|\bwas\b", re.I)
_NOTE = re.compile(r"footnote|noteref|\breference\b|\bfn\b", re.I)
_NOT_SIMPLE = re.compile(r"<sup|hidden|sortkey|style=|note|reference|fn")
_DIGIT = re.compile(r"\d")
_CENTS = re.compile(r"(?<![a-z])(?:[cC]ents?|[fF]raction|[dD]ecimals?)(?![a-z])")


class Shown(Flag):
    """How a run is shown, as far as its elements' tags and attributes tell."""

    PLAIN = 0
    HIDDEN = auto()
    STRUCK = auto()
    RAISED = auto()
    LINKED = auto()
    NOTE = auto()
    CENTS = auto()
    ASIDE = auto()
    """Its class suggests that it is hidden or out of date, but only a style sheet could tell."""


class TextRun(NamedTuple):
    """A text node, or the edge of an element: "" if that is inline, and " " if it is a block."""

    text: str
    look: Shown
    is_edge: bool = False


def simple_text(node: Node, own: bool) -> str | None:
    """The element's text, if its digits are all in one run and nothing in it may be hidden or a note."""
    element = node._element
    if len(element) == 1 and type(only := element[0]) is Text:
        return " ".join(only.data.split())
    if own or len([*filter(_DIGIT.search, element.strings)]) > 1 or _NOT_SIMPLE.search(element.inner_html):
        return None
    return visible_text(element, node._document.xml)


def text_runs(node: Node, own: bool = False) -> Iterator[TextRun]:
    """The runs in `node`, in order. With `own`, each child element is only a gap."""
    xml = node._document.xml
    stack = [(iter(node._element), Shown.PLAIN, "")]
    while stack:
        children, look, gap = stack[-1]
        for child in children:
            if type(child) is Text or type(child) is CData:
                yield TextRun(child.data, look)
            elif type(child) is Element and own:
                yield TextRun(" ", look, True)
            elif type(child) is Element and (xml or (child.tag not in UNSEEN and child.tag != "wbr")):
                edge = gap_around(child.tag, xml)
                stack.append((iter(child), look | _look(child), edge))
                yield TextRun(edge, stack[-1][1], True)
                break
        else:
            stack.pop()
            yield TextRun(gap, look, True)


def declared_language(node: Node) -> str:
    """The `lang` of the element or its nearest ancestor that has one."""
    element = node._element.closest(r"[lang], [xml\:lang]")
    return "" if element is None else (element.attr("lang") or element.attr("xml:lang") or "").strip()


def _look(element: Element) -> Shown:
    attr = element.attr
    return _look_of(element.tag, attr("style") or "", f"{attr('class')} {attr('role')}", is_hidden(element))


@lru_cache(maxsize=1024)
def _look_of(tag: str, style: str, names: str, hidden: bool) -> Shown:
    marks = {
        Shown.HIDDEN: hidden,
        Shown.STRUCK: tag in ("del", "s", "strike") or "line-through" in style or "line-through" in names,
        Shown.RAISED: tag == "sup" or "super" in style,
        Shown.LINKED: tag == "a",
        Shown.NOTE: _NOTE.search(names),
        Shown.CENTS: _CENTS.search(names),
        Shown.ASIDE: _ASIDE.search(names),
    }
    return Shown(sum(look.value for look, shown in marks.items() if shown))
