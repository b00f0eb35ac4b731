"""Keeping the browser's cookies and the run's jar in step."""

import asyncio
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

from getgo.fetch.addresses import name_of
from getgo.fetch.cookie import Cookie, domains_of
from getgo.fetch.cookies import CookieJar
from getgo.urls import host_of

_Place = tuple[str, str, str]
"""Name, domain and path, as Chromium writes them."""


class SharedCookies:
    """The jar stays the one record. The browser has a copy of the cookies that its pages' scripts may read.

    Each side is compared with its own last state, since the jar takes some cookies that Chromium drops.
    """

    def __init__(self, jar: CookieJar, context: BrowserContext) -> None:
        self._jar = jar
        self._context = context
        self._domains: set[str] = set()
        self._in_jar: dict[_Place, str] = {}
        self._in_browser: dict[_Place, str] = {}
        self._syncing = asyncio.Lock()

    def open_to(self, url: str) -> None:
        """A document from `url` is about to load."""
        self._domains.update(domains_of(name_of(host_of(url))))

    async def take(self) -> None:
        """Copy to the jar what scripts have set or deleted."""
        async with self._syncing:
            held = await self._read_browser()
            changed = _changes(self._in_browser, held)
            hidden = {_place(cookie) for cookie in self._jar if cookie.http_only} if changed else set()
            for place in changed - hidden:
                self._jar.add(held.get(place) or Cookie(place[0], "", place[1], place[2], expires=0))
                _note(self._in_jar, place, held)
            self._in_browser = {place: cookie.value for place, cookie in held.items()}

    async def give(self) -> None:
        """Copy to the browser what has changed in the jar."""
        async with self._syncing:
            held = {
                _place(each): each
                for each in self._jar
                if each.domain in self._domains and not each.http_only
            }
            if changed := _changes(self._in_jar, held):
                for place in changed:
                    await self._write_browser(place, held.get(place))
                    _note(self._in_jar, place, held)
                taken = await self._read_browser()
                for place in changed:
                    _note(self._in_browser, place, taken)

    async def _read_browser(self) -> dict[_Place, Cookie]:
        held: list[Any] = await self._context.cookies()
        return {
            (each["name"], each["domain"], each["path"]): Cookie(
                each["name"],
                each["value"],
                each["domain"],
                each["path"],
                max(each["expires"], 0) or None,
                each["secure"],
            )
            for each in held
        }

    async def _write_browser(self, place: _Place, cookie: Cookie | None) -> None:
        name, domain, path = place
        with suppress(Error):
            if cookie is None:
                await self._context.clear_cookies(name=name, domain=domain, path=path)
            else:
                await self._context.add_cookies(
                    [
                        {
                            "name": name,
                            "value": cookie.value,
                            "domain": domain,
                            "path": path,
                            "secure": cookie.secure,
                        }
                    ]
                )


def _place(cookie: Cookie) -> _Place:
    return cookie.name, cookie.domain if cookie.host_only else "." + cookie.domain, cookie.path


def _changes(before: dict[_Place, str], now: dict[_Place, Cookie]) -> set[_Place]:
    return (before.keys() - now.keys()) | {place for place in now if before.get(place) != now[place].value}


def _note(state: dict[_Place, str], place: _Place, cookies: dict[_Place, Cookie]) -> None:
    if place in cookies:
        state[place] = cookies[place].value
    else:
        state.pop(place, None)
