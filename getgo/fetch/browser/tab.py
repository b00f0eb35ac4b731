"""One page in the browser, from its document to what its scripts leave."""

import asyncio
import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic

from multidict import CIMultiDict
from playwright.async_api import Error

from getgo.errors import FetchError
from getgo.fetch.browser.actions import describe_action, perform
from getgo.fetch.browser.intercept import MARK
from getgo.fetch.browser.network import Network
from getgo.fetch.browser.routes import Routes
from getgo.fetch.browser.scripts import IDLE, READ
from getgo.fetch.browser.window import Window
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response

QUIET = 0.5
"""Seconds without a request, after which a page counts as built."""
PATIENCE = 5.0
"""Seconds after which a page that only polls counts as quiet. With `wait_for`, any page does."""

_TICK = 0.05
_QUEUEING = 0.2
"""The pace of a page's clock while its requests are with the client, which queues and times them itself."""


class Crashed(Exception):
    """The page or the whole browser died."""


class Tab:
    """Opens a page, builds it, reads it and leaves it. Not to open in `opening` seconds is a crash."""

    def __init__(
        self, network: Network, request: Request, render: Render, document: Response, opening: float
    ) -> None:
        self._opening = opening
        self._network, self._request, self._render = network, request, render
        self._routes = Routes(network, request, render, document)
        self._window: Window | None = None
        self._mark = secrets.token_hex(8)
        self._doing = "loading"

    async def read(self, timeout: float) -> Response:
        """Raises `Crashed`, `FetchError` if the page cannot be built in time, and what a policy raises."""
        routes, left = self._routes, timeout
        building, built = asyncio.create_task(self._build()), False
        try:
            while left > 0:
                await asyncio.wait(
                    (building, routes.ended), timeout=_TICK, return_when=asyncio.FIRST_COMPLETED
                )
                if routes.ended.done():
                    raise routes.ended.result()
                if building.done():
                    built = building.exception() is None
                    return building.result()
                left -= _TICK * (_QUEUEING if routes.under_way else 1)
            raise FetchError(
                "render timeout", routes.document.url, f"still {self._doing} after {timeout:g} s"
            )
        except Error as error:
            if "crashed" in error.message or "has been closed" in error.message:
                raise Crashed from None
            raise FetchError(
                "render failed", routes.document.url, f"{self._doing}: {first_line(error)}"
            ) from None
        finally:
            await self._leave(built, building, *routes.under_way)

    async def _leave(self, built: bool, *tasks: asyncio.Task[object]) -> None:
        network, routes = self._network, self._routes
        routes.end(Crashed())  # Whatever the page still asks for is refused.
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if window := self._window:
            del network.takers[self._mark], network.takers[window.frame]
            # What an earlier origin stored is out of reach, and a function may have changed anything.
            plain = built and len(routes.origins) == 1 and not any(map(callable, self._render.steps))
            if plain and await window.park(routes.framed_origins - routes.origins):
                network.spare_windows.append(window)
            else:
                await window.close()

    async def _open(self) -> Window:
        network, routes = self._network, self._routes
        window = self._window = await network.window()
        window.on_death = lambda: routes.end(Crashed())
        routes.frame = window.frame
        network.takers[self._mark] = network.takers[window.frame] = routes.take
        await window.page.set_extra_http_headers({MARK: self._mark})
        await window.page.goto(routes.document.url + routes.document.route, wait_until="commit")
        return window

    async def _build(self) -> Response:
        routes, render = self._routes, self._render
        try:
            window = await asyncio.wait_for(self._open(), self._opening)
        except TimeoutError:
            raise Crashed from None
        if render.steps or not render.wait_for:
            await self._settle(window)
        for action in render.steps:
            self._doing = f"at {describe_action(action)}"
            await perform(action, window, partial(self._settle, window))
        if render.wait_for:
            self._doing = f"waiting for {render.wait_for!r}"
            await window.wait_for(render.wait_for)
            await window.page.wait_for_load_state("domcontentloaded")
            if render.capture and routes.under_way:
                await asyncio.wait(routes.under_way, timeout=PATIENCE)
        picture = await self._take_picture(window, Path(render.screenshot)) if render.screenshot else None
        url, markup = await window.evaluate(READ)
        await self._network.cookies.take()
        response = self._response(url, markup)
        response.picture = picture
        return response

    async def _take_picture(self, window: Window, wanted: Path) -> tuple[Path, bytes]:
        self._doing = "taking the screenshot"
        if self._routes.under_way:  # `wait_for` does not wait for images.
            await asyncio.wait(self._routes.under_way, timeout=PATIENCE)
        return wanted, await window.page.screenshot(full_page=True, animations="disabled")

    async def _settle(self, window: Window) -> None:
        started = monotonic()
        while True:
            await asyncio.sleep(_TICK)
            now = monotonic()
            patient = now - started < PATIENCE
            if self._render.wait_for and not patient:
                return
            if now - started > QUIET and not self._routes.is_active(now - QUIET, polling_counts=patient):
                await window.page.wait_for_load_state("load")
                with suppress(Error):  # Its answer shows that the page's scripts were not just busy.
                    await window.evaluate(IDLE)
                    if not self._routes.is_active(now - QUIET, polling_counts=patient):
                        return

    def _response(self, url: str, markup: str) -> Response:
        document = self._routes.document
        headers = CIMultiDict(document.headers)
        for name in ("Content-Length", "Content-Encoding"):
            headers.popall(name, None)
        # The browser has decoded the page, and a header outranks the page's own <meta charset>.
        headers["Content-Type"] = "text/html; charset=utf-8"
        shown = Request(url if url.startswith("http") else document.url)
        response = Response(shown.url + shown.route, document.status, headers, markup.encode())
        response.rendered, response.captured = True, self._routes.captured
        response.asked_for_data = self._routes.asked_for_data
        return response


def first_line(error: Error) -> str:
    """Playwright's message without its call log, which quotes what was typed."""
    return error.message.partition("\n")[0]
