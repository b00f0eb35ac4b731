"""The headline among a page's boxes, and the title without the site's name."""

import re

from getgo.dom.content.head import Head
from getgo.dom.content.layout import HEADINGS, Box
from getgo.dom.content.roles import roles
from getgo.urls import host_of

_ELSEWHERE = roles("nav navigation footer bottom popup hidden noscript side")
_NOT_WORD = re.compile(r"[\W_]+")
_SEPARATOR = re.compile(r"( [-|–—·•»«/:>]{1,2} |\s?[|｜]\s?|(?<=[^\x00-\u2e7f])(?:_|--?|——))")
_FOR_SHARING = {"og:title", "description"}
_LONGEST = 500


def find_headline(texts: list[Box], head: Head) -> Box | None:
    """The heading that agrees best with the page's stated titles, or else its first `<h1>` of any use."""
    sites = _site_names(head)
    titles = [_bare(each) for each in _stated(head, sites)]

    def worth(box: Box) -> float:
        text = _bare(box.text)
        agreement = max((_agreement(text, title) for title in titles), default=0)
        return (
            (box.tag == "h1")
            + (agreement > 0.25) * (0.5 + agreement)
            + 0.3 * (box is texts[0])
            - 0.7 * bool(box.roles & _ELSEWHERE)
            - 0.4 * bool(box.linked)
            - 1.5 * any(_agreement(text, site) > 0.7 for site in sites)
        )

    headings = [box for box in texts if box.tag in HEADINGS]
    worths = {box: worth(box) for box in headings if box.tag == "h1"}
    # No lesser heading can be worth more than this.
    if max(worths.values(), default=0) <= 1.8:
        worths = {box: worths.get(box) or worth(box) for box in dict.fromkeys([*headings[:15], *worths])}
    best = max(worths, key=worths.__getitem__, default=None)
    return best if best and worths[best] > 0.2 else None


def find_title(headline: Box | None, texts: list[Box], head: Head) -> str | None:
    """The headline, unless a title that was made for sharing says better what the page is."""
    stated = _stated(head, _site_names(head))
    has_rival = stated and head.meta.keys() & _FOR_SHARING
    if headline and not (has_rival and _is_doubtful(headline, texts, stated, head)):
        return headline.text
    return stated[0] if stated else head.title or None


def _is_doubtful(headline: Box, texts: list[Box], stated: list[str], head: Head) -> bool:
    """True for a slogan, a section's heading, and a heading with a label or a subtitle in it."""
    text, told = headline.text[:_LONGEST], f"{head.title} {head.meta.get('og:title', '')}".lower()
    if any(thing.get("headline") == text for thing in head.things):
        return False
    is_told = _bare(text) in _bare(told)
    if headline.tag != "h1":
        return not is_told or len(text) < min(map(len, stated))
    words = set(_NOT_WORD.split(text.lower()))
    is_sole = sum(box.tag == "h1" for box in texts) == 1
    if (len(words) > 2 or not is_sole) and sum(word in told for word in words) < 0.4 * len(words):
        return True
    return not (is_told or head.is_article) and any(_bare(each) in _bare(text) for each in stated)


def _stated(head: Head, sites: set[str]) -> list[str]:
    """The titles for machines, each without the site's name."""
    found = []
    for title in (head.meta.get("og:title", ""), head.title):
        parts = _SEPARATOR.split(title[:_LONGEST])
        if len(parts) > 1 and _bare(parts[0]) in sites:
            del parts[:2]
        while len(parts) > 1:
            # What follows a bar is a site or a section. A dash may be part of the title.
            longest = 40 if parts[-2].strip() in "|｜_" else 25 * (title == head.title and len(parts) == 3)
            is_site = any(_agreement(_bare(parts[-1]), site) > 0.3 for site in sites)
            if len(parts[-1]) > longest and not is_site:
                break
            del parts[-2:]
        if (title := "".join(parts).strip()) and _bare(title) not in sites:
            found.append(title)
    return found


def _site_names(head: Head) -> set[str]:
    host = host_of(head.url).removeprefix("www.") if "//" in head.url else ""
    names = map(_bare, (head.meta.get("og:site_name", ""), host, *host.split(".")[:-1]))
    return {name for name in names if len(name) > 2}


def _agreement(one: str, other: str) -> float:
    """How much of the longer text the shorter is, if it is in it."""
    short, long = (one, other) if len(one) < len(other) else (other, one)
    return len(short) / len(long) if short and short in long else 0


def _bare(text: str) -> str:
    return _NOT_WORD.sub("", text[:_LONGEST].lower())
