"""What an element's surroundings say of the value in it: that it is in a sidebar, or an old price."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from getgo.dom.node import Node
from getgo.learn.finding.routes import is_alike
from getgo.learn.labels import is_content, label_before, stem
from getgo.learn.texts import AMOUNT, amount_in, has_digit
from getgo.learn.tree import is_struck, lineage


def _any_word(choices: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])")


_SIDEBAR = _any_word(
    r"side ?(?:bar|nav)|widgets?|related|recommend\w*|recent|popular|breadcrumbs?|toc|sponsored|ads?|promo"
)
_FORMER = _any_word(
    r"old|was|before|former|prev|previous|yesterday|strike\w*|struck|crossed|line through|compare|original"
    r"|msrp|rrp|uvp|statt|list price|non sale"
)
_CURRENT = _any_word("ins|sale|special|now|current|final|new|reduced|discounted")
_OTHER_SUM = _any_word(r"ship\w*|deliver\w*|sav\w*|off|unit|per|tax|vat|net|month\w*|instal\w*|deposit")
_BOXES_OF_ONE = ("td", "th", "li", "dd")
_LARGEST_BOX = 40


class Amount(NamedTuple):
    """A sum of money that an element shows."""

    node: Node
    value: Decimal
    is_former: bool
    is_current: bool
    """The markup says so. Of most amounts it says neither."""


def is_aside(node: Node, top: Node | None = None) -> bool:
    """Whether it is in a sidebar, a menu or an advertisement. What holds the main content is none."""
    for each in lineage(node, top)[: None if top and top.parent else -2]:
        is_marked = each.tag in ("aside", "nav") or _SIDEBAR.search(_naming_words(each))
        if is_marked and each.first("main, h1, [role=main]") is None:
            return True
    return False


def is_same_part(one: Node, other: Node) -> bool:
    """Whether two elements are alike, and in like elements."""
    return all(map(is_alike, lineage(one)[:2], lineage(other)))


def speaks_of_the_past(text: str) -> bool:
    """Whether a field's name or selector shows that it is meant to read an old price."""
    return bool(_FORMER.search(words := _spaced(text)) or re.search(r"\b(?:del|s|regular|list)\b", words))


def is_former(node: Node) -> bool:
    """Whether it is struck out, or called old by its class or its label."""
    around = _showing_the_same(node)
    words = " ".join(
        [*map(_naming_words, around), *(each.attr("style", default="") for each in around), label_for(node)]
    )
    return is_struck(node) or bool(_FORMER.search(_spaced(words)))


def amounts_around(node: Node, record: Node) -> list[Amount]:
    """The sums of money in and beside `node`, but for those that are called something other than a price."""
    box = _showing_the_same(node)[-1]
    if (
        box.tag not in _BOXES_OF_ONE
        and box != record
        and box.parent
        and len(box.parent.css("*")) < _LARGEST_BOX
    ):
        box = box.parent
    amounts = _amounts_in(box)
    if len({each.value for each in amounts}) > 1 and any(each.is_current for each in amounts):
        return [each._replace(is_former=each.is_former or not each.is_current) for each in amounts]
    return amounts


def shows_a_price(node: Node) -> bool:
    """Whether it has a sum of money that is not marked as old."""
    return any(not each.is_former for each in _amounts_in(node))


def successors(record: Node) -> list[Node]:
    """The elements that show the one price which has replaced an old price beside it."""
    found = []
    for each in _amounts_in(record):
        if each.is_former or each.is_current:
            around = amounts_around(each.node, record)
            live = [one for one in around if not one.is_former]
            found += [one.node for one in live if len(around) > len(live) == 1]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1024)
def _amounts_in(box: Node) -> list[Amount]:
    amounts = []
    for node in (box, *box.css("*")):
        own = node.own_text()
        if not has_digit(own):
            continue
        # A currency's sign may have an element of its own.
        texts = [own, *(each.text() for each in lineage(node)[:2] if len(each.children) < 4)]
        priced = (found for text in texts for found in AMOUNT.finditer(text[:200]) if any(found.groups()))
        found = next((each for each in priced if each.string == own or each[0] == each.string), None)
        if found and (value := amount_in(found[0].strip())) is not None:
            words = " ".join(
                [*map(_naming_words, _showing_the_same(node)), _spaced(f"{own} {label_for(node)}")]
            )
            if not _OTHER_SUM.search(words):
                former = is_former(node)
                amounts.append(Amount(node, value, former, not former and bool(_CURRENT.search(words))))
    return amounts


def _showing_the_same(node: Node) -> list[Node]:
    """The element, and those around it that have no other number."""
    digits = re.sub(r"\D", "", node.text())
    around = [node]
    for each in lineage(node)[1:4]:
        if len(text := each.text()) > 60 or re.sub(r"\D", "", text) != digits or each.tag == "tr":
            break
        around.append(each)
    return around


@lru_cache(maxsize=4096)
def label_for(node: Node) -> str:
    """The words that the page gives for the value: its column's heading, or its own label."""
    cell = next((each for each in lineage(node)[:3] if each.tag == "td"), None)
    if cell and cell.parent and (headings := cell.xpath("ancestor::table[1]/descendant::tr[1][not(td)]/th")):
        column = cell.parent.children.index(cell)
        if text := "".join(each.text() for each in headings[column : column + 1]):
            return text
    label = label_before(node)
    is_label = label and (label.is_marked or cell or (label.element is None and len(label.text) < 8))
    return (
        stem(label.text) if label and is_label and not is_content(label.text, label.element or node) else ""
    )


def _naming_words(node: Node) -> str:
    return _spaced(" ".join([node.tag, node.attr("class", default=""), node.attr("id", default="")]))


@lru_cache(maxsize=4096)
def _spaced(text: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", text).lower()
