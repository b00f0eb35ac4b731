"""What the browser's pages share: the client that fetches for them, their cookies, scripts and windows."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error

from getgo.fetch.browser.cookies import SharedCookies
from getgo.fetch.browser.intercept import MARK, Paused
from getgo.fetch.browser.window import Window
from getgo.fetch.cookies import CookieJar
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client

_UNSHARED = re.compile(r"no-store|no-cache|private|max-age=0\b")
_ASSET_BYTES = 64 * 2**20


class Network:
    """One browser context, with the client that is its only way out.

    `takers` has whoever answers for each mark, and for each main frame. Any other request is refused.
    """

    def __init__(self, client: Client, jar: CookieJar, context: BrowserContext, devtools: CDPSession) -> None:
        self._client, self._context, self._devtools = client, context, devtools
        self.cookies = SharedCookies(jar, context)
        self.takers: dict[str, Callable[[Paused], None]] = {}
        self.spare_windows: list[Window] = []
        self._assets: dict[str, Response] = {}
        self._asset_bytes = 0

    async def intercept(self) -> None:
        """Have every request of the browser wait for an answer from here."""
        self._devtools.on("Fetch.requestPaused", self._dispatch)
        await self._devtools.send("Fetch.enable")

    async def window(self) -> Window:
        """A window that is ready for a page: a spare one, if there is any."""
        while self.spare_windows:
            window, awake = self.spare_windows.pop(), False
            try:
                if awake := await window.wake():
                    return window
            finally:
                if not awake:
                    await window.close()
        return await Window.open(self._context)

    async def fetch(self, request: Request, kind: str) -> Response:
        """Fetch for a page. Scripts and styles that may be cached are fetched once in a run."""
        is_asset = kind in ("script", "stylesheet")
        if is_asset and request.url in self._assets:
            return self._assets[request.url]
        await self.cookies.take()
        response = await self._client.fetch(request)
        await self.cookies.give()
        if is_asset and _is_reusable(response):
            if self._asset_bytes > _ASSET_BYTES:
                self._assets, self._asset_bytes = {}, 0
            self._assets[request.url] = response
            self._asset_bytes += len(response.body) + 1024
        return response

    async def _dispatch(self, event: dict[str, Any]) -> None:
        paused = Paused(self._devtools, event)
        with suppress(Error):
            if paused.is_preflight:
                await paused.answer(paused.passage(204))
            # An action that sets headers of its own takes the mark away.
            elif take := self.takers.get(paused.headers.get(MARK, paused.frame)):
                take(paused)
            else:
                await paused.refuse()


def _is_reusable(response: Response) -> bool:
    control = response.headers.get("Cache-Control", "").lower()
    static = "max-age" in control or "ETag" in response.headers or "Last-Modified" in response.headers
    return response.status == 200 and static and not _UNSHARED.search(control)
