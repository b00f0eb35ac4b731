"""A cookie jar by RFC 6265 that sends values back exactly as they came."""

from __future__ import annotations

import os
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from getgo.fetch.addresses import is_loopback, name_of
from getgo.fetch.cookie import Cookie, check_cookie, domains_of, parse_set_cookie, read_cookies_txt
from getgo.messages.request import Request
from getgo.urls import host_of

__all__ = ["Cookie", "CookieJar"]

_MOST_PER_DOMAIN = 180
_MOST_DOMAINS = 20_000


class CookieJar:
    """The cookies of a session. Pass one as `cookies=` to set them before a run and read them after.

    Past 180 cookies for a domain, or 20,000 domains, the stalest go.
    """

    def __init__(self) -> None:
        self._domains: OrderedDict[str, dict[tuple[str, str, bool], Cookie]] = OrderedDict()
        self._listeners: list[Callable[[Cookie, Cookie | None], None]] = []
        """Each is called with every cookie that is added, and the one that it replaces."""

    def __iter__(self) -> Iterator[Cookie]:
        now = time.time()
        return iter([each for held in self._domains.values() for each in held.values() if each.is_live(now)])

    def get(self, name: str, url: str | None = None) -> str | None:
        """The value of the cookie `name` that `url` would be sent, or that any URL would. Else None."""
        cookies = self if url is None else self._matching(Request(url).url)
        return next((cookie.value for cookie in cookies if cookie.name == name), None)

    def set(self, name: str, value: str, url: str) -> None:
        """Set a cookie for every path on the host of `url`. Raises `UsageError` if it could not be sent."""
        url = Request(url).url
        self.add(Cookie(name, value, name_of(host_of(url)), secure=url.startswith("https:")))

    def add(self, cookie: Cookie) -> None:
        """Keep `cookie` in place of any with its name, path, domain and reach. An expired one only removes.

        Raises `UsageError` if it could not be sent.
        """
        check_cookie(cookie.name, cookie.value)
        if cookie.domain.startswith("."):
            cookie = replace(cookie, domain=cookie.domain[1:], host_only=False)
        held = self._domains.setdefault(cookie.domain, {})
        self._domains.move_to_end(cookie.domain)
        place = cookie.name, cookie.path, cookie.host_only
        for listener in self._listeners:
            listener(cookie, held.get(place))
        if cookie.is_live(time.time()):
            held[place] = cookie
        else:
            held.pop(place, None)
        if len(held) > _MOST_PER_DOMAIN:
            # A flood of tracking cookies should not push out the one that holds the login.
            del held[min(held, key=lambda key: held[key].http_only)]
        if len(self._domains) > _MOST_DOMAINS:
            self._domains.popitem(last=False)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Add the cookies of a Netscape cookies.txt. Raises `UsageError`, naming the line at fault."""
        for cookie in read_cookies_txt(path):
            self.add(cookie)

    def header_for(self, url: str) -> str:
        """The Cookie header for a normalised URL, or ""."""
        if not self._domains:
            return ""
        return "; ".join(
            [f"{each.name}={each.value}" if each.name else each.value for each in self._matching(url)]
        )

    def receive(self, url: str, set_cookie_values: Iterable[str]) -> None:
        """Take the Set-Cookie headers that a normalised URL answered with, ignoring those a browser would."""
        name, path, secure = _place(url)
        for value in set_cookie_values:
            cookie = parse_set_cookie(value, name, path)
            if cookie and (secure or not (cookie.secure or self._shadows_secure(cookie))):
                self.add(cookie)

    def _reset(self) -> None:
        self._domains.clear()
        self._listeners.clear()

    def _shadows_secure(self, cookie: Cookie) -> bool:
        held = self._domains.get(cookie.domain, {})
        namesakes = (held.get((cookie.name, cookie.path, host_only)) for host_only in (True, False))
        return any(old and old.secure and old.is_live(time.time()) for old in namesakes)

    def _matching(self, url: str) -> list[Cookie]:
        name, path, secure = _place(url)
        now = time.time()
        found: list[Cookie] = []
        for domain in domains_of(name):
            if held := self._domains.get(domain):
                self._domains.move_to_end(domain)
                found += [
                    cookie
                    for cookie in held.values()
                    if (domain == name or not cookie.host_only)
                    and (secure or not cookie.secure)
                    and (cookie.path == "/" or cookie.covers(path))
                    and cookie.is_live(now)
                ]
        return sorted(found, key=lambda cookie: -len(cookie.path))


def _place(url: str) -> tuple[str, str, bool]:
    """The host name and path of `url`, and whether it is secure. As in a browser, loopback is."""
    scheme, _, host, rest = url.split("/", 3)
    name = name_of(host)
    return name, "/" + rest.partition("?")[0], scheme == "https:" or is_loopback(name)
