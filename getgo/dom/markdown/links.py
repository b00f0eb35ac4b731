"""Links made absolute, without those that only mark a place."""

import re
from functools import cache

from turbohtml import Element

from getgo.dom.document import Document

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_TO_PLACE = re.compile(r"([!\"$-~]*+)(#[\w.:-]*+)", re.ASCII)
_PERMALINK = re.compile(r"(?i)[\s\u200b¶§#🔗⚓\ufe0f\ue000-\uf8ff]*+(?:permalink|link|anchor)?\s*")


def is_permalink(link: Element) -> bool:
    """True if a link to a place in its own page is only a mark, such as `¶`."""
    text = link.text
    return bool(_PERMALINK.fullmatch(text) and (not text.strip().isalpha() or link.closest(_HEADINGS)))


def settle_links(holder: Element, document: Document) -> None:
    here = document.url.partition("#")[0] + "#"
    resolve = cache(document.resolve)
    headings = holder.select(_HEADINGS)
    in_headings = {link for heading in headings for link in heading.iter_elements("a")}
    # A link cannot hold blocks, so a card's goes on its heading.
    cards = {link: heading for heading in reversed(headings) if (link := heading.closest("a[href]"))}
    for link in holder.select("a"):
        href, text = link.attr("href"), link.text
        if link.attr("title") is not None:
            del link.attrs["title"]
        if href is None:
            continue
        if "#" in href:
            # Links to places in a few pages are most of a manual's, and each page need be resolved only once.
            place = _TO_PLACE.fullmatch(href)
            page = resolve(place[1] if place else href)
            url = href if page is None else page + place[2] if place else page
            is_local = href[0] == "#" or url.startswith(here)
        else:
            url, is_local = resolve(href) or href, False
        if (not text.strip() or (is_local and is_permalink(link))) and link.select_one("img") is None:
            link.set_text(" " if text[:1].isspace() else "")
            link.unwrap()
        elif (is_local and link in in_headings and not link.closest("sup")) or (
            url[:1] != "h" and url.lower().startswith(("javascript:", "data:"))
        ):
            link.unwrap()
        elif cards and (heading := cards.get(link)):
            if not is_local and heading.select_one("a") is None:
                heading.wrap_children(Element("a", {"href": url}))
            link.tag = "div"
        elif url != href:
            link.attrs["href"] = url
