"""From an href to the URL that a browser would ask for."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from ada_url import URL

from getgo.dom.encoders import encode
from getgo.errors import ParseError
from getgo.urls import join, redact, route_of

MOST_LINKS = 200_000

WEB = ("http://", "https://")
_ROOTED = ("/", *WEB)
_IN_FOLDER = re.compile(r"[\w.][^:]*\Z")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_QUERY = re.compile(r"([^?#]*\?)([^#]*)(.*)", re.S)
_SAFE_IN_QUERY = "!$%&()*+,/:;=?@[\\]^`{|}"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_CACHED, _JOINS_KEPT = 400, 2**15


def resolve(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """`href` made absolute by the WHATWG rules, or None if it is no URL. Any scheme is allowed.

    `encoding` is the page's, in which a browser writes the query.
    """
    try:
        if href.isascii():
            return _join(base, href)
        href = _SURROGATE.sub("\ufffd", href)
        url = _join(base, href)
        if url.startswith(WEB) and (parts := _QUERY.match(href)):
            query = _NOT_ASCII.sub(lambda run: _escape(run[0], encoding), parts[2])
            return _join(base, parts[1] + query + parts[3])
    except ValueError:
        return None
    return url


def web_links(base: str, hrefs: Iterable[str], encoding: str, *, routes: bool = False) -> list[str]:
    """The http and https URLs that `hrefs` lead to, each once, in order. No fragment is kept but `routes`.

    Raises `ParseError` if more than `MOST_LINKS` of them differ.
    """
    distinct = {href if routes else href.partition("#")[0]: href for href in hrefs}
    if len(distinct) > MOST_LINKS:
        raise ParseError(
            f"{redact(base) or 'the page'} has {len(distinct):,} links, and the limit is {MOST_LINKS:,}. "
            "Take them from a part of the page at a time."
        )
    if routes or not base.startswith(WEB):
        urls = [_web_link(base, href, encoding, routes) for href in distinct.values()]
    else:
        urls = _JOINS.of(base, distinct, encoding)
    return list(filter(None, dict.fromkeys(urls)))


def page_of(url: str, rendered: bool) -> str:
    """An absolute URL less its fragment, unless the page is `rendered` and that is a route to somewhere."""
    route = route_of(url) if rendered else ""
    return url.partition("#")[0] + (route if route.strip("#!/") else "")


def _web_link(base: str, href: str, encoding: str, routes: bool = False) -> str:
    url = resolve(base, href, encoding)
    return page_of(url, routes) if url and url.startswith(WEB) else ""


class _Joins:
    """Most links depend on only the origin or the folder of their page, so pages share their joins."""

    def __init__(self) -> None:
        self._by_part: dict[tuple[str, str, bool], dict[str, str]] = {}
        self._size = 0

    def of(self, base: str, hrefs: dict[str, str], encoding: str) -> list[str]:
        """`hrefs` has each as it was written, by what it is without its fragment. "" is for no web URL."""
        if self._size > _JOINS_KEPT:
            self._by_part, self._size = {}, 0
        path = base.partition("#")[0].partition("?")[0]
        folder = path[: path.rfind("/", 8) + 1] or base
        origin = path[: path.find("/", 8) + 1] or base
        in_folder = self._by_part.setdefault((folder, encoding, False), {})
        rooted = self._by_part.setdefault((origin, encoding, True), {})
        self._size += not in_folder
        urls = []
        for href in hrefs:
            if (url := in_folder.get(href)) is None and (url := rooted.get(href)) is None:
                if not href and base.isascii():
                    url = _web_link("about:blank", base, encoding)
                elif not href or href[-1] <= " " or len(href) > _LONGEST_CACHED:
                    # White space at the end counts if a fragment followed it.
                    url = _web_link(base, hrefs[href], encoding)
                elif href.startswith(_ROOTED):
                    url = rooted[href] = _web_link(origin, href, encoding)
                    self._size += 1
                elif _IN_FOLDER.match(href):
                    url = in_folder[href] = _web_link(folder, href, encoding)
                    self._size += 1
                else:
                    url = _web_link(base, href, encoding)
            urls.append(url)
        return urls


_JOINS = _Joins()


def _join(base: str, href: str) -> str:
    return join(base, href) if base else URL(href).href


def _escape(text: str, encoding: str) -> str:
    """Percent-encode as a query is: a character that the encoding lacks goes as `&#N;`, escaped too."""
    return quote(encode(text, encoding, lambda code: b"%%26%%23%d%%3B" % code), safe=_SAFE_IN_QUERY)
