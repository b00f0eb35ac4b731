"""A Playwright page that shows one document after another, with nothing left over between them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page

_USES = 100
"""A renderer's memory creeps up, so a window is closed after this many pages."""
_SECONDS = 5.0


class Window:
    """`frame` is the id of its main frame. `on_death` is called if it crashes or is closed."""

    def __init__(self, page: Page, devtools: CDPSession, frame: str) -> None:
        self.page, self._devtools, self.frame = page, devtools, frame
        self.on_death: Callable[[], None] = lambda: None
        self.is_alive = True
        self._uses = 0
        page.set_default_timeout(0)
        page.on("crash", self._die)
        page.on("close", self._die)
        page.on("popup", lambda popup: popup.close())

    @classmethod
    async def open(cls, context: BrowserContext) -> Window:
        page = await context.new_page()
        devtools = await context.new_cdp_session(page)
        return cls(page, devtools, (await devtools.send("Target.getTargetInfo"))["targetInfo"]["targetId"])

    async def evaluate(self, script: str) -> Any:
        """The value of `script`, which sees the document but none of the page's variables. Raises `Error`."""
        send = self._devtools.send
        world = await send("Page.createIsolatedWorld", {"frameId": self.frame, "worldName": "getgo"})
        options = {"contextId": world["executionContextId"], "awaitPromise": True, "returnByValue": True}
        outcome = await send("Runtime.evaluate", {"expression": script, **options})
        if "exceptionDetails" in outcome:
            raise Error(outcome["result"].get("description", "a script failed"))
        return outcome["result"].get("value")

    async def wipe(self) -> bool:
        """Make it as good as new, if it has shown only one origin. False if it must be closed instead."""
        self._uses += 1
        if self._uses < _USES:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(_SECONDS):
                    await self._leave()
                    return self.is_alive
        return False

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self.page.close(), _SECONDS)

    async def _leave(self) -> None:
        # A blank page that the document opens itself keeps its process and origin. So its storage can be
        # cleared from there, after its last handlers have run.
        async with self.page.expect_event("framenavigated", lambda _: self.page.url == "about:blank"):
            await self._devtools.send("Runtime.evaluate", {"expression": "location.replace('about:blank')"})
        await self.evaluate("sessionStorage.clear(); window.name = ''")
        await self._devtools.send("Page.resetNavigationHistory")

    def _die(self, _: Page) -> None:
        self.is_alive = False
        self.on_death()
