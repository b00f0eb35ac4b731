"""One page in the browser, from its document to what its scripts leave."""

import asyncio
import html
from contextlib import suppress
from time import monotonic

from multidict import CIMultiDict
from playwright.async_api import Error, Page, Route

from getgo.errors import FetchError, GetgoError, Halt, StatusError
from getgo.fetch.browser_actions import describe, perform
from getgo.fetch.browser_network import Network, headers_for_page, request_of
from getgo.fetch.render import Render
from getgo.fetch.request import Request
from getgo.fetch.response import Response
from getgo.urls import origin_of

QUIET = 0.3
"""Seconds without a request, after which a page counts as built."""
PATIENCE = 5.0
"""A page that is never quiet is read after this many seconds, once the requests then under way have ended."""

_DATA = ("xhr", "fetch")
_HEAVY = ("image", "media", "font")
_ENDLESS_OR_IDLE = ("eventsource", "ping", "prefetch", "cspviolationreport", "manifest")


class Crashed(Exception):
    """The page or the whole browser died."""


class Tab:
    """Answers each request of one page from `network`."""

    def __init__(self, network: Network, request: Request, render: Render, timeout: float) -> None:
        self._network, self._request, self._render, self._timeout = network, request, render, timeout
        self._ready: dict[str, Response] = {}
        self._under_way: set[asyncio.Task[None]] = set()
        self._captured: list[Response] = []
        self._active_at = 0.0
        self._doing = "loading"
        self._ended: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    async def read(self, document: Response) -> Response:
        """Raises `Crashed`, `FetchError` if the page cannot be built in time, and what a policy raises."""
        self._document = self._ready[document.url] = document
        self._page: Page | None = None
        building = asyncio.create_task(self._build())
        try:
            await asyncio.wait((building, self._ended), timeout=self._timeout, return_when="FIRST_COMPLETED")
            if self._ended.done():
                raise self._ended.result()
            if not building.done():
                raise FetchError(
                    "render timeout", document.url, f"still {self._doing} after {self._timeout:g} s"
                )
            return building.result()
        except Error as error:
            if "crashed" in error.message or "has been closed" in error.message:
                raise Crashed from None
            raise FetchError("render failed", document.url, f"{self._doing}: {first_line(error)}") from None
        finally:
            self._end(Crashed())
            tasks = [building, *self._under_way]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            if self._page:
                with suppress(Error, TimeoutError):
                    await asyncio.wait_for(self._page.close(), PATIENCE)

    async def _build(self) -> Response:
        page = self._page = await self._network.context.new_page()
        page.set_default_timeout(0)
        page.on("crash", lambda _: self._end(Crashed()))
        page.on("close", lambda _: self._end(Crashed()))
        page.on("popup", lambda popup: popup.close())
        await page.route("**/*", self._on_request)
        await self._network.give_cookies()
        await page.goto(self._document.url, wait_until="commit", referer=self._request.referer)
        if self._render.steps or not self._render.wait_for:
            await self._settle()
        for action in self._render.steps:
            self._doing = f"at {describe(action)}"
            await perform(action, page, self._settle)
        if self._render.wait_for:
            self._doing = f"waiting for {self._render.wait_for!r}"
            await page.locator(self._render.wait_for).first.wait_for(state="attached")
            await page.wait_for_load_state("domcontentloaded")
            if self._render.capture and self._under_way:
                await asyncio.wait(self._under_way, timeout=PATIENCE)
        markup = await page.content()
        await self._network.take_cookies()
        return self._response(page.url, markup)

    def _response(self, url: str, markup: str) -> Response:
        headers = CIMultiDict(self._document.headers)
        for name in ("Content-Length", "Content-Encoding"):
            headers.popall(name, None)
        # The browser has decoded the page, and a header outranks the page's own <meta charset>.
        headers["Content-Type"] = "text/html; charset=utf-8"
        url = Request(url).url if url.startswith("http") else self._document.url
        response = Response(url, self._document.status, headers, markup.encode(errors="replace"))
        response.captured = self._captured
        return response

    async def _settle(self) -> None:
        assert self._page
        self._active_at = started = monotonic()
        while self._under_way or monotonic() - self._active_at < QUIET:
            if monotonic() - started > PATIENCE:
                if self._under_way:
                    await asyncio.wait(self._under_way, timeout=PATIENCE if self._render.wait_for else None)
                await asyncio.sleep(QUIET)
                break
            await asyncio.sleep(QUIET / 10)
            if not self._under_way:
                await self._page.wait_for_load_state("load")
                with suppress(Error):  # Its answer shows that the page's scripts are not just busy.
                    await self._page.evaluate("0")

    def _on_request(self, route: Route) -> None:
        task = asyncio.create_task(self._answer(route))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)

    async def _answer(self, route: Route) -> None:
        with suppress(Error):  # The page may have moved on, or closed.
            try:
                response = await self._response_for(route)
            except Exception as error:
                if self._is_fatal(route, error):
                    self._end(error)
                response = None
            if response is None:
                await route.abort()
            else:
                await route.fulfill(
                    status=response.status, headers=headers_for_page(response), body=response.body
                )
                self._active_at = monotonic()

    async def _response_for(self, route: Route) -> Response | None:
        asked, kind = route.request, route.request.resource_type
        if self._ended.done() or kind in _ENDLESS_OR_IDLE or (kind in _HEAVY and not self._render.images):
            return None
        request = request_of(asked).replace(caching=self._request.caching, client=self._request.client)
        if asked.is_navigation_request():
            return await self._navigate(request, self._is_main(route))
        response = await self._network.fetch(request, kind)
        if response.status >= 500 or response.status == 429:
            raise StatusError(response)
        if kind in _DATA:
            moved = origin_of(response.url) != origin_of(request.url)
            if moved and response.url.partition(":")[2] != request.url.partition(":")[2]:
                # The page does not see redirects, so it would take the answer for the first origin's.
                if "Access-Control-Allow-Origin" not in response.headers:
                    return None
            if self._render.captures(request.url) and _is_json(response):
                self._captured.append(response)
        return response

    async def _navigate(self, request: Request, is_main: bool) -> Response:
        response = self._ready.pop(request.url, None)
        if response is None:
            if is_main:  # A script or a click moves the page, which is a redirect by other means.
                if self._request.check_hop:
                    self._request.check_hop(request.url)
                request = request.replace(found=self._request.found, check_hop=self._request.check_hop)
            response = await self._network.fetch(request, "document")
        if is_main:
            if not (200 <= response.status < 300 or response.status in self._request.accept):
                raise StatusError(response)
            self._document = response
        if response.url == request.url:
            return response
        # Playwright does not route the hop after a 302, so the frame is sent on by a refresh.
        self._ready[response.url] = response
        refresh = f'<meta http-equiv="refresh" content="0; url={html.escape(response.url)}">'
        return Response(request.url, 200, {"Content-Type": "text/html"}, refresh.encode())

    def _is_main(self, route: Route) -> bool:
        return route.request.is_navigation_request() and route.request.frame.parent_frame is None

    def _is_fatal(self, route: Route, error: Exception) -> bool:
        """A page without its own site's scripts or data must not pass for whole, unless `wait_for` says so."""
        if isinstance(error, Error):
            return False
        if isinstance(error, Halt) or not isinstance(error, GetgoError) or self._is_main(route):
            return True
        needed = route.request.resource_type in ("script", *_DATA) and not self._render.wait_for
        own = route.request.url.startswith(origin_of(self._document.url) + "/")
        return needed and own and isinstance(error, FetchError) and error.cause != "session expired"

    def _end(self, error: Exception) -> None:
        if not self._ended.done():
            self._ended.set_result(error)


def first_line(error: Error) -> str:
    """Playwright's message without its call log, which quotes what was typed."""
    return error.message.partition("\n")[0]


def _is_json(response: Response) -> bool:
    return "json" in response.content_type.lower() or response.body[:64].lstrip().startswith((b"{", b"["))
