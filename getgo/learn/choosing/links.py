"""A record's links, as fields: one may lead to more of its values, and one may say which record it is."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

from getgo.dom.node import Node
from getgo.learn.choosing.fields import record_fields
from getgo.learn.finding.data import links_in
from getgo.learn.finding.elements import Sighting
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.finding.records import RecordGuess
from getgo.learn.texts import TITLE_WORDS
from getgo.learn.tree import HEADINGS, lineage
from getgo.learn.trials import Table, open_page, rows_of
from getgo.pages.read.part import Part

OWN_NAMES = ("url", "link", "href", "permalink")
_TITLES = TITLE_WORDS | {"subject", "product", "model"}
_ACTION = re.compile(
    r"(?<![a-z])(?:add|cart|basket|buy|checkout|wishlist|delete|remove|trash|edit|reply|vote|hide|flag|report"
    r"|like|share|(?:un)?(?:follow|subscribe)|(?:log|sign)[-_]?(?:in|out)|action|\w*nonce|token)(?![a-z])"
)
_SHARED_PAGE = re.compile(
    r"(?<![a-z])(?:user|author|member|profile|tag|categor(?:y|ie))s?(?:[/=?]|\.php|$)|/u/"
)
_MOST_OF_A_RECORD = 4


class LinkField(NamedTuple):
    """A field that holds a link. It may be one that the table has not got yet."""

    name: str
    options: dict[str, Any]
    urls: list[Any]
    """Its value in each row of the pages, or None."""
    is_own: bool
    """It leads to the record's own page, and not to one that records share, such as their author's."""


def link_fields(table: Table, at: int, examples: list[Example], pages: Sequence[Part]) -> list[LinkField]:
    """The links of the first page's record number `at`, its own first."""
    fields = table["fields"]
    given = [(name, each, name in OWN_NAMES) for name, each in fields.items() if each.get("type") == "url"]
    names = chain(OWN_NAMES[:2], (f"link_{number}" for number in count(2)))
    own_name, other_name = islice((each for each in names if each not in fields), 2)
    found = [
        (own_name if is_own else other_name, each, is_own)
        for each, is_own in _link_options(table, at, examples, pages)
    ]
    links: dict[object, LinkField] = {}
    for name, options, is_own in (*given, *found):
        alone = {"each": table["each"], "fields": {name: options}}
        urls = [row[name] for page in pages for row in rows_of(alone, page)]
        if urls[at : at + 1] not in ([], [None]) and "list" not in options:
            # A field of the user's serves for the same link.
            first = links.setdefault(urls[at], LinkField(name, options, urls, is_own))
            links[urls[at]] = first._replace(is_own=first.is_own or is_own)
    return sorted(links.values(), key=lambda link: not link.is_own)


def own_link(record: Node, titles: Sequence[Example] = (), least: float = 1) -> Node | None:
    """The link that is the record's title or the whole of it, by at `least` so many signs."""
    ranked = [
        (signs, link) for link in _page_links(record) if (signs := _signs(link, record, titles)) >= least
    ]
    return max(ranked, key=lambda pair: (pair[0], min(50, len(pair[1].text()))))[1] if ranked else None


def _link_options(
    table: Table, at: int, examples: list[Example], pages: Sequence[Part]
) -> Iterator[tuple[Table, bool]]:
    """The options that read each of the record's links, and whether it is its own."""
    if not isinstance(table["each"], str):
        plan, page = open_page(table, pages[0])
        for query, key in links_in(plan.records(page)[at].data):
            yield {"json": query, "type": "url"}, key in OWN_NAMES
        return
    records = [each for page in pages for each in page.node.css(table["each"])]
    record = records[at]
    own = own_link(record, [each for each in examples if _TITLES.intersection(each.words)])
    by_target = {each.attr("href"): each for each in reversed([own, *_page_links(record)]) if each}
    for link in sorted(by_target.values(), key=lambda each: each != own)[:_MOST_OF_A_RECORD]:
        if record in lineage(link):
            sighting = Sighting(Example("url", [link.attr("href")]), link, "href", Likeness.SAME, 0)
            yield record_fields(RecordGuess(record, [sighting]), records)["url"], link == own
        else:
            yield {"xpath": "ancestor::a[1]", "type": "url"}, link == own


def _page_links(record: Node) -> list[Node]:
    """Those that lead to a page. One that may do something, such as buy or delete, is never taken."""
    around = [each for each in lineage(record)[:3] if each.tag == "a"]
    found = []
    for link in around + record.css("a[href]")[:30]:
        href = link.attr("href", default="").strip().lower()
        path, _, query = href.partition("?")
        steps = [each for each in path.split("/") if len(each) < 16]
        is_action = any(map(_ACTION.match, steps)) or _ACTION.search(query) or "data-method" in link.attrs
        if not is_action and href[:1] not in "#" and (link.resolve(href) or "").startswith("http"):
            found.append(link)
    return found


def _signs(link: Node, record: Node, titles: Sequence[Example]) -> float:
    """How much speaks for its leading to the record's own page."""
    href, text = link.attr("href"), link.text()
    shown = text, link.attr("title", default="")
    is_title = any(title.is_shown_by(each) for title in titles for each in shown)
    if _SHARED_PAGE.search(href.lower()):
        # A list of people has little beside their names. A list of what they wrote has more.
        return 0.4 + is_title if len(record.text()) < len(text) + 80 else 0
    is_in_heading = any(each.tag in HEADINGS for each in lineage(link, record)[:4])
    is_headed = is_in_heading or link.first(", ".join(HEADINGS)) is not None
    classes = (each.attr("class", default="") for each in lineage(link, record.parent)[:2])
    is_named = any("title" in each.lower() for each in classes)
    is_bookmark = "bookmark" in link.attr("rel", default="")
    is_whole = link in lineage(record) or (bool(text) and text == record.text())
    has_twin = bool(text) and any(each.attr("href") == href for each in record.css("a[href]:has(img)")[:30])
    is_first = len(text) > 3 and record.text().startswith(text)
    return 3 * is_title + 2 * (is_headed + is_whole) + is_named + is_bookmark + 0.4 * (has_twin + is_first)
