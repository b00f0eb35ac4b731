"""What a page asks of crawlers: in meta robots, X-Robots-Tag, `rel` attributes and the Link header."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from getgo.dom.links import resolve
from getgo.dom.node import Node
from getgo.dom.parse import is_html, parse_page
from getgo.messages.response import Response
from getgo.settings import Settings

_UNENDORSED = ":is(a, area, link):is([rel~=nofollow i], [rel~=ugc i], [rel~=sponsored i])"
_OTHER_LINKS = f":is(a, area, link)[href]:not({_UNENDORSED})"
# A name before a colon is a crawler's, unless it is one of the directives that take a value.
_ADDRESSED = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")
_WITH_VALUE = re.compile(r"[\w-]+\s*:\s*\S*")
_CANONICAL = re.compile(r"""(?i)<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"[^"]*)?\bcanonical\b""")


class Directives(NamedTuple):
    """What one page asks. The default is nothing."""

    noindex: bool = False
    nofollow: bool = False
    unendorsed: Collection[str] = ()
    """The URLs to which every link on the page is marked nofollow, ugc or sponsored."""
    canonical: str | None = None
    """The address that the page gives as its own. None if it gives none, or several."""


def read_directives(response: Response, agent: str, settings: Settings) -> Directives:
    """Those that are meant for the crawler called `agent`, and that the settings honour."""
    root = parse_page(response, settings.parser) if is_html(response) else None
    texts = _texts(response, root, agent.lower()) if settings.noindex or settings.nofollow else ()
    words = {word for text in texts for word in _WITH_VALUE.sub("", text).split()}
    return Directives(
        settings.noindex and not words.isdisjoint(("noindex", "none")),
        settings.nofollow and not words.isdisjoint(("nofollow", "none")),
        _unendorsed(root) if root and settings.nofollow else (),
        _canonical(response, root) if settings.canonical else None,
    )


def _unendorsed(root: Node) -> Collection[str]:
    marked = root.links(_UNENDORSED)
    return set(marked).difference(root.links(_OTHER_LINKS)) if marked else ()


def _canonical(response: Response, root: Node | None) -> str | None:
    urls = set(root.links("link[rel~=canonical i][href]") if root else ())
    for href in _CANONICAL.findall(",".join(response.headers.getall("Link", ()))):
        urls.add((resolve(response.url, href) or "").partition("#")[0])
    return urls.pop() or None if len(urls) == 1 else None


def _texts(response: Response, root: Node | None, agent: str) -> Iterator[str]:
    for header in response.headers.getall("X-Robots-Tag", ()):
        addressee = agent
        for text in header.lower().split(","):
            if addressed := _ADDRESSED.match(text):
                addressee, text = addressed.groups()
            if addressee in (agent, "robots"):
                yield text
    for meta in root.css("meta[name]") if root else ():
        if meta.attr("name").strip().lower() in (agent, "robots"):
            yield from re.split("[,;]", meta.attr("content", default="").lower())
