"""What a page asks of crawlers: in meta robots, X-Robots-Tag, `rel` attributes and the Link header."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from getgo.dom.links import resolve
from getgo.dom.node import Node
from getgo.dom.parse import is_html, parse_page
from getgo.messages.response import Response

_UNENDORSED = ":is(a, area, link):is([rel~=nofollow i], [rel~=ugc i], [rel~=sponsored i])"
_OTHER_LINKS = f":is(a, area, link)[href]:not({_UNENDORSED})"
# A name before a colon is a crawler's, unless it is one of the directives that take a value.
_ADDRESSED = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")
_WITH_VALUE = re.compile(r"[\w-]+\s*:\s*\S*")
_CANONICAL = re.compile(r"""(?i)<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"[^"]*)?\bcanonical\b""")


class Directives:
    """Those of one response, for the crawler called `agent`. Each is read when it is asked for."""

    def __init__(self, response: Response, agent: str, parser: str) -> None:
        self._response, self._agent = response, agent.lower()
        self._root: Node | None = parse_page(response, parser) if is_html(response) else None

    def bans(self) -> "Bans":
        words = {word for text in self._texts() for word in _WITH_VALUE.sub("", text).split()}
        return Bans(bool(words & {"noindex", "none"}), bool(words & {"nofollow", "none"}))

    def unendorsed(self) -> Collection[str]:
        """The URLs to which every link on the page is marked nofollow, ugc or sponsored."""
        marked = self._root.links(_UNENDORSED) if self._root else ()
        return set(marked).difference(self._root.links(_OTHER_LINKS)) if self._root and marked else ()

    def canonical(self) -> str | None:
        """The address that the page gives as its own. None if it gives none, or several."""
        response = self._response
        urls = set(self._root.links("link[rel~=canonical i][href]") if self._root else ())
        for href in _CANONICAL.findall(",".join(response.headers.getall("Link", ()))):
            urls.add((resolve(response.url, href) or "").partition("#")[0])
        return urls.pop() or None if len(urls) == 1 else None

    def _texts(self) -> Iterator[str]:
        for header in self._response.headers.getall("X-Robots-Tag", ()):
            agent = self._agent
            for text in header.lower().split(","):
                if addressed := _ADDRESSED.match(text):
                    agent, text = addressed.groups()
                if agent in (self._agent, "robots"):
                    yield text
        for meta in self._root.css("meta[name]") if self._root else ():
            if meta.attr("name").strip().lower() in (self._agent, "robots"):
                yield from re.split("[,;]", meta.attr("content", default="").lower())


class Bans(NamedTuple):
    """What a page forbids as a whole."""

    noindex: bool
    nofollow: bool
