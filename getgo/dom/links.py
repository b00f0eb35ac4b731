"""From an href to the URL that a browser would ask for."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from ada_url import join_url

from getgo.dom.encoding import encoder_for

_WEB = ("http://", "https://")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_QUERY = re.compile(r"([^?#]*\?)([^#]*)(.*)", re.S)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_CACHED = 400


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """`href` made absolute by the WHATWG rules, or None if it is no URL. Any scheme is allowed.

    `encoding` is the page's, in which a browser writes the query.
    """
    try:
        if href.isascii():
            return join_url(base or "about:blank", href)
        href = _SURROGATE.sub("\ufffd", href)
        url = join_url(base or "about:blank", href)
        codec = encoder_for(encoding)
        if codec != "utf-8" and url.startswith(_WEB) and (parts := _QUERY.match(href)):
            query = _NOT_ASCII.sub(lambda run: _escape(run[0], codec), parts[2])
            return join_url(base or "about:blank", parts[1] + query + parts[3])
    except ValueError:
        return None
    return url


def web_links(base: str, hrefs: Iterable[str], encoding: str) -> list[str]:
    """The http and https URLs that `hrefs` lead to, without fragments, each once, in order."""
    # Most links depend on only a part of the base, so their joins are shared between pages.
    origin = folder = base
    if base.startswith(_WEB):
        path = base.partition("#")[0].partition("?")[0]
        origin = path[: path.find("/", 8) + 1] or base
        folder = path[: path.rfind("/", 8) + 1] or base
    urls: dict[str | None, None] = {}
    # The "#" stays, or a space before it would be stripped as trailing.
    for href in {href[: href.index("#") + 1] if "#" in href else href: None for href in hrefs}:
        if len(href) > _LONGEST_CACHED:
            urls[_web_link(base, href, encoding)] = None
        elif href > "@" and ":" not in href and href[0] != "\\":
            urls[_cached_link(folder, href, encoding)] = None
        else:
            part = origin if href.startswith(_ROOTED) else folder if href.startswith(_IN_FOLDER) else base
            urls[_cached_link(part, href, encoding)] = None
    urls.pop(None, None)
    return list(urls)  # type: ignore[arg-type]


def _web_link(base: str, href: str, encoding: str) -> str | None:
    url = resolve(base, href, encoding)
    return url.partition("#")[0] if url and url.startswith(_WEB) else None


_cached_link = lru_cache(maxsize=16384)(_web_link)
_ROOTED = ("/", *_WEB)
_IN_FOLDER = tuple(".0123456789")


def _escape(text: str, codec: str) -> str:
    """Percent-encode as a query is: a character that the encoding lacks goes as `&#N;`, escaped too."""
    return "".join(
        quote(encoded, safe="@[\\]^`{|}")
        if (encoded := character.encode(codec, "ignore"))
        else f"%26%23{ord(character)}%3B"
        for character in text
    )
