"""What the browser's pages share: the client that fetches for them, their cookies, and their scripts."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error
from playwright.async_api import Request as PageRequest

from getgo.fetch.cookies import Cookie, CookieJar
from getgo.fetch.request import Request
from getgo.fetch.response import Response
from getgo.protocols import Client

_OURS = re.compile(r"cookie$|user-agent|host|accept-encoding|content-length|connection|sec-ch-")
_NOT_FOR_THE_PAGE = re.compile(r"set-cookie|content-(encoding|length|disposition)|transfer-encoding|refresh")
_UNSHARED = re.compile(r"no-store|no-cache|private|max-age=0\b")
_ASSET_BYTES = 64 * 2**20

_Place = tuple[str, str, str]


class Network:
    """The jar stays the one record of cookies. The browser gets a copy of those that scripts may read."""

    def __init__(self, client: Client, jar: CookieJar, context: BrowserContext) -> None:
        self.context = context
        self._client = client
        self._jar = jar
        self._agreed: dict[_Place, str] = {}
        self._syncing = asyncio.Lock()
        self._assets: dict[str, Response] = {}
        self._asset_bytes = 0

    async def fetch(self, request: Request, kind: str) -> Response:
        """Fetch for a page. Scripts and styles that may be cached are fetched once in a run."""
        is_asset = kind in ("script", "stylesheet")
        if is_asset and request.url in self._assets:
            return self._assets[request.url]
        await self.take_cookies()
        response = await self._client.fetch(request)
        await self.give_cookies()
        if is_asset and _is_reusable(response):
            if self._asset_bytes > _ASSET_BYTES:
                self._assets, self._asset_bytes = {}, 0
            self._assets[request.url] = response
            self._asset_bytes += len(response.body) + 1024
        return response

    async def take_cookies(self) -> None:
        """Copy to the jar what scripts have set or deleted."""
        async with self._syncing:
            held: dict[_Place, Any] = {
                (each["name"], each["domain"], each["path"]): each for each in await self.context.cookies()
            }
            for name, domain, path in self._agreed.keys() - held.keys():
                self._jar.add(Cookie(name, "", domain, path, expires=0))
            for (name, domain, path), each in held.items():
                if self._agreed.get((name, domain, path)) != each["value"]:
                    expires = each["expires"] if each["expires"] > 0 else None
                    self._jar.add(Cookie(name, each["value"], domain, path, expires, each["secure"]))
            self._agreed = {place: each["value"] for place, each in held.items()}

    async def give_cookies(self) -> None:
        """Copy to the browser what has changed in the jar."""
        async with self._syncing:
            held = {_place(cookie): cookie for cookie in self._jar if not cookie.http_only}
            for name, domain, path in self._agreed.keys() - held.keys():
                await self.context.clear_cookies(name=name, domain=domain, path=path)
                del self._agreed[name, domain, path]
            for (name, domain, path), cookie in held.items():
                if self._agreed.get((name, domain, path)) != cookie.value:
                    with suppress(Error):  # The jar takes some that Chromium refuses, and still sends them.
                        await self.context.add_cookies(
                            [
                                dict(
                                    name=name,
                                    value=cookie.value,
                                    domain=domain,
                                    path=path,
                                    secure=cookie.secure,
                                )
                            ]  # type: ignore[list-item]
                        )
                        self._agreed[name, domain, path] = cookie.value


def request_of(asked: PageRequest) -> Request:
    """What a page asks for, as a request of ours."""
    headers = {name: value for name, value in asked.headers.items() if not _OURS.match(name)}
    referer = headers.pop("referer", None)
    request = Request(asked.url, asked.method, headers=headers, render=False)
    return request.replace(body=asked.post_data_buffer, referer=referer or None)


def headers_for_page(response: Response) -> dict[str, str]:
    """The headers of `response` that still hold, now that it is decoded and its cookies are taken."""
    names = {name.lower() for name in response.headers}
    headers = {
        name: ", ".join(response.headers.getall(name)).encode(errors="replace").decode()
        for name in names
        if not _NOT_FOR_THE_PAGE.match(name)
    }
    # Without this header Playwright adds one, and any page could read any origin with the run's credentials.
    return {"access-control-allow-origin": "http://none.invalid"} | headers


def _is_reusable(response: Response) -> bool:
    control = response.headers.get("Cache-Control", "").lower()
    static = "max-age" in control or "ETag" in response.headers or "Last-Modified" in response.headers
    return response.status == 200 and static and not _UNSHARED.search(control)


def _place(cookie: Cookie) -> _Place:
    return cookie.name, cookie.domain if cookie.host_only else "." + cookie.domain, cookie.path
