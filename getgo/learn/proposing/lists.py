"""Finds the list that a page is there to show."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from math import log, sqrt

from getgo.dom.node import Node
from getgo.learn.finding.elements import PageIndex
from getgo.learn.finding.records import RecordGuess
from getgo.learn.finding.routes import followers
from getgo.learn.proposing.columns import UNSHOWN, ListColumn, columns_of, template_name
from getgo.learn.proposing.naming import named_sightings
from getgo.learn.texts import is_money
from getgo.learn.tree import HEADINGS, lineage, previous

_MENU = re.compile(
    r"(?<![a-z])(?:nav(?:bar|igation)?|(?:mega|sub)?menu|footer|dropdown|breadcrumbs?|toc)(?![a-z])"
)
_MARGIN = re.compile(
    r"(?<![a-z])(?:sidebar|(?<!elementor-)widget|filters?|facets?|refine\w*|drawer|cookies?|consent|modal"
    r"|pagination|related|recommend\w*|faqs?|testimonials?)(?![a-z])"
)
_OF_OTHERS = re.compile(
    r"recently viewed|(?:may|might) also|also (?:bought|viewed)|^(?:related|similar) ", re.I
)
_ABOUT_ONE = 'meta[property="og:type"][content=product], meta[property="article:published_time"]'
_ONE_THING = re.compile(r'"@type": ?\[?"(?:\w*Article|BlogPosting)"')
_IN_MENU, _IN_MARGIN = 0.1, 0.3
_NO_RECORDS = frozenset({"td", "th", "p", "br", "img", "pre", "code", "input", "label", "button"})
_MOST_COMPARED = 40
_RECORDS_SAMPLED = 24


def main_list(index: PageIndex) -> list[RecordGuess]:
    """The nested elements that could each be called a record of the main list; none if there is no list."""
    groups = nlargest(_MOST_COMPARED, _repeats(index), key=lambda pair: pair[0])
    lists = []
    for _, members in groups:
        weight, columns = _weight(members[0], index), columns_of(_sample(members))
        if (merit := _merit(members, columns)) and weight > _IN_MENU:
            lists.append((weight * merit, members, columns))
    for _, members, columns in nlargest(3, lists, key=lambda entry: entry[0]):
        sample = [each[0] for each in _sample(members)]
        record = max(sample, key=lambda each: sum(each in column.nodes for column in columns))
        group = named_sightings(record, [each for each in columns if record in each.nodes])
        if not group:
            continue
        lines = [lineage(each.node) for each in group]
        inner = [each for each in lines[0] if all(each in line for line in lines) and record in lineage(each)]
        guesses = [RecordGuess(each, group) for each in inner or [record]]
        most = max(len(each.peers) for each in guesses)
        if most and not _is_incidental(members, len(group), index.root):
            return [each for each in guesses if len(each.peers) == most]
    return []


def _is_incidental(members: list[Node], fields: int, root: Node) -> bool:
    """Whether it is a small part of a page that is about something else, as an article's bullets are."""
    is_single = root.first(_ABOUT_ONE) is not None or any(
        _ONE_THING.search(each.text()) for each in root.css("script[type*=ld]")
    )
    if not ((is_single and len(members) < 10) or (fields == 1 and members[0].first("a") is None)):
        return False
    return 4 * sum(len(each.text()) for each in members) < len(root.text("main", default="") or root.text())


def _repeats(index: PageIndex) -> Iterator[tuple[float, list[Node]]]:
    """Each set of elements that stand at one place of the page's template, with a guess at its worth."""
    stack = [index.root.css("body") or [index.root]]
    while stack:
        kinds: dict[str, list[Node]] = {}
        for parent in (parents := stack.pop()):
            for child in parent.children:
                if child.tag not in UNSHOWN:
                    kinds.setdefault(template_name(child), []).append(child)
        for members in kinds.values():
            # What each record has one of is a field, or the same record again.
            if len(members) > max(1, len(parents)) and members[0].tag not in _NO_RECORDS:
                size = min(60, sum(index.sizes[each] for each in members) / len(members))
                yield sqrt(min(len(members), 100) * size) * _weight(members[0], index), members
            stack.append(members)


def _sample(members: list[Node]) -> list[list[Node]]:
    """Some records, each as its first element and the siblings that it spreads over."""
    spaced = members[:: len(members) // _RECORDS_SAMPLED + 1]
    heads = [each for each in spaced if not _is_heading_row(each)] or members[:1]
    runs = [followers(each) for each in heads]
    before = members[0].xpath("preceding-sibling::*[position() < 5]")
    # A sibling belongs to the record if nearly all have one, and it does not come first in the list.
    times = Counter(kind for run in runs for kind in set(map(template_name, run)))
    usual = {kind for kind, count in times.items() if count > max(2, 0.7 * len(heads))}
    usual -= set(map(template_name, before))
    return [
        [head, *(each for each in run if template_name(each) in usual)]
        for head, run in zip(heads, runs, strict=True)
    ]


def _is_heading_row(node: Node) -> bool:
    """A table's first row may have its headings in plain cells, so it is never taken as a sample."""
    return node.tag == "tr" and (
        node.first("td") is None or (previous(node) is None and node.first("+ tr + tr") is not None)
    )


def _weight(node: Node, index: PageIndex) -> float:
    """Less than 1 in menus, footers and what is hidden; more in what the page calls its main part."""
    weight = 1.0
    for each in lineage(node)[:-2]:
        attrs = each.attrs
        if each.tag == "main" or attrs.get("role") == "main":
            return weight * (1.5 if weight == 1 else 1)
        names = " ".join(attrs.get(name, "") for name in ("class", "id", "role"))
        names = re.sub("(?<=[a-z])(?=[A-Z])", " ", names).lower()
        # A class such as "has-sidebar" may be on what holds the whole page.
        if each.first("h1, main") and each.tag != "header":
            continue
        if (before := previous(each)) and index.sizes[before] < 5 and _OF_OTHERS.search(before.text()[:60]):
            weight = min(weight, _IN_MENU)
        if each.tag in ("nav", "footer", "header", "aside", "dialog") or _MENU.search(names):
            is_most_of_page = each.tag != "nav" and 2 * index.sizes[each] >= index.sizes[index.root]
            weight = min(weight, _IN_MARGIN if is_most_of_page else _IN_MENU)
        elif (
            "hidden" in attrs
            or "display:none" in attrs.get("style", "").replace(" ", "")
            or _MARGIN.search(names)
        ):
            weight = min(weight, _IN_MARGIN)
    return weight


def _merit(members: list[Node], columns: list[ListColumn]) -> float:
    """Many records with many fields each, among them a title, a link, a picture and a price, are best."""
    varied = [each for each in columns if each.varies and not each.is_run]
    texts = [each for each in varied if each.first.tag != "img"]
    if not texts:
        return 0
    length = sum(min(150, sum(map(len, each.texts)) / len(each.texts)) for each in texts)
    signs = (
        any(each.first.tag in HEADINGS for each in texts),
        any(each.first.tag == "a" or each.first.first("a[href]") for each in texts) or members[0].tag == "a",
        len(texts) < len(varied),
        any(is_money(each.texts[0]) for each in texts),
    )
    # An element that holds several records has every field several times.
    flatness = min(1, 1.6 * len(varied) / sum(each.varies for each in columns)) ** 2
    if all(each.has_twin for each in varied) and len({each.first.tag for each in varied}) > 1:
        flatness = 0.1
    filled = max(len(each.nodes) for each in texts) / len(_sample(members))
    count = min(len(members) * filled, 60) - 1
    return float(
        max(0, count) ** 0.6
        * min(len(varied) + sum(each.is_run for each in columns) / 2 - 0.6, 6)
        * log(length + 2)
        * 1.4 ** sum(signs)
        * flatness
    )
