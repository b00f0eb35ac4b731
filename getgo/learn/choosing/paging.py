"""Finds the links to a list's other pages."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from getgo.dom.node import Node
from getgo.learn.names import BARE, GOOD, Selector, best_name, css_string, simple_selectors, tag_of, with_text
from getgo.learn.tree import lineage

_NEXT_WORDS = (
    "next|older|weiter|nächste|suivante?|siguiente|próxim[ao]|seguinte|successiv[ao]|volgende|następna"
    "|следующая|далее|次へ|次のページ|下一页|下一頁|다음|load more|show more"
)
_PREVIOUS_WORDS = (
    "prev|previous|newer|zurück|vorherige|précédente?|anterior|precedente|vorige|poprzednia"
    "|предыдущая|назад|前へ|前のページ|上一页|上一頁|이전"
)
_NOUNS = r"(?: (?:page|seite|página|pagina|страница|posts|entries|results|\d+))?"
_MOST_TRIED = 40
_PAGER = re.compile("pag(?:e|in)", re.I)
_NUMBERED_URL = re.compile("page|[?&/](?:p|start|offset)[=/]", re.I)
_OTHER_USE = re.compile("carousel|slide|swiper|slick|gallery|calendar", re.I)


def choose_follow(root: Node, records: list[Node]) -> list[str]:
    """Selectors for the next page and, from a later page, the one before; or else for numbered pages."""
    inside = set(records)
    links = [
        each
        for each in root.css("a[href], link[rel~=next], link[rel~=prev]")
        if len(each.text()) < 40 and inside.isdisjoint(lineage(each)) and _leads_away(each)
    ]
    onward, back = (
        _turn(root, links, "next", _NEXT_WORDS, "›>→»"),
        _turn(root, links, "prev", _PREVIOUS_WORDS, "‹<←«"),
    )
    numbered = [] if onward else _numbered(root, links)
    return numbered or [*onward, *back]


def _leads_away(link: Node) -> bool:
    href = link.attr("href", default="").strip()
    return bool(href) and not href.lower().startswith(("#", "javascript:", "mailto:"))


def _turn(root: Node, links: list[Node], rel: str, words: str, arrows: str) -> list[str]:
    """The best selector for the link that turns one page in a direction."""
    says = re.compile(rf"\W*(?:(?:go to |page |página )?(?:{words}){_NOUNS})\W*", re.I)
    named = re.compile(rf"(?<![a-z]){rel}(?:ious|page|link)?(?![a-z])|{rel.title()}(?:ious)?(?![a-z])")
    targets = cache(lambda css: {each.attr("href", default="") for each in root.css(css)})
    options = []
    for link in links:
        for step in _by_direction(link, says, named, arrows):
            if targets(step.css) == {link.attr("href")}:
                options.append(step.dearer(-1) if _is_in(link, _PAGER) else step)
        if targets.cache_info().currsize > _MOST_TRIED:
            break
    return [min(options, key=lambda step: step.cost).css] if options else []


def _by_direction(
    link: Node, says: re.Pattern[str], named: re.Pattern[str], arrows: str
) -> Iterator[Selector]:
    """Selectors that hold on any page, since each names the link by what shows its direction."""
    text, parent = link.text(), link.parent or link
    found = []
    if named.search(" ".join(link.attrs.values())):
        found += [each for each in simple_selectors(link) if named.search(each.css)]
    if named.search(parent.attr("class", default="") + " " + parent.attr("id", default="")):
        found += [
            Selector(f"{each.css} a", each.cost)
            for each in simple_selectors(parent)
            if named.search(each.css)
        ]
    for name in ("aria-label", "title"):
        if says.fullmatch(label := link.attr(name, default="")) and not re.search(r"\d", label):
            found.append(Selector(f"{tag_of(link)}[{name}={css_string(label)}]", BARE))
    if says.fullmatch(text):
        found.append(Selector(with_text(link, re.sub(r"^\W+|[\W\d]+$", "", text)).css, BARE + 0.5))
    elif len(text) == 1 and text in arrows and _is_in(link, _PAGER):
        found.append(Selector(with_text(link, text).css, BARE + GOOD + arrows.index(text)))
    if found and not _is_in(link, _OTHER_USE):
        for step in found:
            # A title that has the word in it may be on a later page.
            is_wording = ":contains" in step.css
            yield step.dearer(2 * is_wording)
            for scope in _named_above(link):
                yield scope.then(" ", step)


def _numbered(root: Node, links: list[Node]) -> list[str]:
    """The selector for a row of page numbers."""
    rows = defaultdict(list)
    for link in links:
        if link.text().isdecimal() and link.parent:
            rows[link.parent.parent if len(link.parent.children) == 1 else link.parent].append(link)
    for row in list(rows.values())[-_MOST_TRIED:]:
        is_paged = all(_NUMBERED_URL.search(each.attr("href")) for each in row)
        if (is_paged or _is_in(row[0], _PAGER, 3)) and not _is_in(row[0], _OTHER_USE):
            for scope in _named_above(row[0]):
                if all(len(each.text()) < 12 for each in root.css(f"{scope.css} a")):
                    return [f"{scope.css} a"]
    return []


def _named_above(link: Node) -> list[Selector]:
    return [step for each in lineage(link)[1:4] if (step := best_name(each)).cost < BARE]


def _is_in(link: Node, name: re.Pattern[str], levels: int = 4) -> bool:
    around = (each for each in lineage(link)[:levels] if each.tag not in ("body", "html"))
    return any(
        name.search(each.attr(key, default="")) for each in around for key in ("class", "id", "aria-label")
    )
