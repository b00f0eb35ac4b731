"""A Playwright page that shows one document after another, with nothing left over between them.

A new page costs Chromium more than most documents do, and so does a blank one in between. So the old document
stays until the next replaces it, sealed and with scripts switched off.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from getgo.fetch.browser.scripts import FORGET, SEAL, SOON_MATCHES

_USES = 100
"""A renderer's memory creeps up, so a window is closed after this many pages."""
_SECONDS = 5.0


class Window:
    """`frame` is the id of its main frame. `on_death` is called if it crashes or is closed."""

    def __init__(self, page: Page, devtools: CDPSession, frame: str) -> None:
        self.page, self._devtools, self.frame = page, devtools, frame
        self.on_death: Callable[[], None] = lambda: None
        self.is_alive = True
        self._uses = self._world = 0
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
        world = {"frameId": self.frame, "worldName": "getgo"}
        self._world = (await self._devtools.send("Page.createIsolatedWorld", world))["executionContextId"]
        return await self._evaluate_again(script)

    async def wait_for(self, selector: str) -> None:
        """Wait until something matches one of Playwright's selectors."""
        # Most are plain CSS and match soon, and Playwright would first load its engine into the page.
        with suppress(Error):
            if await self.evaluate(f"({SOON_MATCHES})({json.dumps(selector)})"):
                return
        await self.page.locator(selector).first.wait_for(state="attached")

    async def park(self, origins: set[str]) -> bool:
        """End a page whose frames have shown `origins`. False if the window must be closed instead."""
        self._uses += 1
        if self._uses >= _USES or self.page.workers:
            return False
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                await self._devtools.send("Emulation.setScriptExecutionDisabled", {"value": True})
                # Only a document of an origin can clear its storage. Sealing one removes the frames in it.
                frames = self.page.frames[:0:-1] if origins else []
                cleared = {await frame.evaluate(SEAL) for frame in frames if frame.url.startswith("http")}
                return cleared | {await self._evaluate_again(SEAL)} >= origins
        return False

    async def wake(self) -> bool:
        """Get a parked window ready to navigate. False if it must be closed instead."""
        if self.is_alive:
            with suppress(Error):
                await self._devtools.send("Page.resetNavigationHistory")
                await self._evaluate_again(FORGET)  # Promises settle even while scripts are off.
                await self._devtools.send("Emulation.setScriptExecutionDisabled", {"value": False})
                return True
        return False

    async def close(self) -> None:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self.page.close(), _SECONDS)

    async def _evaluate_again(self, script: str) -> Any:
        """Evaluate in the same document as last time. Raises `Error` if that has gone."""
        options = {"contextId": self._world, "awaitPromise": True, "returnByValue": True}
        outcome = await self._devtools.send("Runtime.evaluate", {"expression": script, **options})
        if "exceptionDetails" in outcome:
            raise Error(outcome["result"].get("description", "a script failed"))
        return outcome["result"].get("value")

    def _die(self, _: Page) -> None:
        self.is_alive = False
        self.on_death()
