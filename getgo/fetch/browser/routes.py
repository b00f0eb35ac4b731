"""Answering the requests of one page in the browser."""

import asyncio
import html
from collections import Counter
from contextlib import suppress
from time import monotonic

from playwright.async_api import Error, Route

from getgo.errors import FetchError, GetgoError, Halt, StatusError
from getgo.fetch.browser.network import Network, headers_for_page, request_of
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.urls import host_of, origin_of

POLLING = 10
"""A page that has asked one address this many times may be doing so for ever."""

_DATA = ("xhr", "fetch")
_HEAVY = ("image", "media", "font")
_ENDLESS_OR_IDLE = ("eventsource", "ping", "prefetch", "cspviolationreport", "manifest")


class Routes:
    """`document` is the answer that the page now shows. `ended` gets the error that ends the page early."""

    def __init__(self, network: Network, request: Request, render: Render, document: Response) -> None:
        self._network, self._request, self._render = network, request, render
        self.document = document
        self.captured: list[Response] = []
        self.under_way: dict[asyncio.Task[None], str] = {}
        self.ended: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._ready = {document.url: document}
        self._asked: Counter[str] = Counter()
        self._answered_at: dict[str, float] = {}

    def take(self, route: Route) -> None:
        """Start answering a request."""
        address = route.request.url.partition("?")[0]
        self._asked[address] += 1
        task = asyncio.create_task(self._answer(route, address))
        self.under_way[task] = address
        task.add_done_callback(self.under_way.pop)

    def end(self, error: Exception) -> None:
        if not self.ended.done():
            self.ended.set_result(error)

    def is_active(self, since: float, *, polling_counts: bool) -> bool:
        """A request is under way, or was answered after the moment `since`."""
        recent = [address for address, moment in self._answered_at.items() if moment > since]
        return any(
            polling_counts or self._asked[each] < POLLING for each in (*self.under_way.values(), *recent)
        )

    async def _answer(self, route: Route, address: str) -> None:
        with suppress(Error):  # The page may have moved on, or closed.
            try:
                response = await self._response_for(route)
            except Exception as error:
                if self._is_fatal(route, error):
                    self.end(error)
                response = None
            if response is None:
                await route.abort()
            else:
                await route.fulfill(
                    status=response.status, headers=headers_for_page(response), body=response.body
                )
                self._answered_at[address] = monotonic()

    async def _response_for(self, route: Route) -> Response | None:
        kind, ours = route.request.resource_type, self._request
        if self.ended.done() or kind in _ENDLESS_OR_IDLE or (kind in _HEAVY and not self._render.images):
            return None
        request = request_of(route.request).derive(
            caching=ours.caching, client=ours.client, timeout=ours.timeout
        )
        if route.request.is_navigation_request():
            return await self._navigate(request, _is_main(route))
        response = await self._network.fetch(request, kind)
        if response.status >= 500 or response.status == 429:
            raise StatusError(response)
        if kind in _DATA:
            # The page does not see redirects, so it would take another host's answer for the first one's.
            if (
                host_of(response.url) != request.host
                and "Access-Control-Allow-Origin" not in response.headers
            ):
                return None
            if self._render.captures(request.url) and _is_json(response):
                self.captured.append(response)
        return response

    async def _navigate(self, request: Request, is_main: bool) -> Response:
        response = self._ready.pop(request.url, None)
        if response is None:
            if is_main:  # A script or a click moves the page, which is a redirect by other means.
                if self._request.check_hop:
                    self._request.check_hop(request.url)
                request = request.derive(found=self._request.found, check_hop=self._request.check_hop)
            response = await self._network.fetch(request, "document")
        if is_main:
            if not (200 <= response.status < 300 or response.status in self._request.accept):
                raise StatusError(response)
            self.document = response
        if response.url == request.url:
            self._network.cookies.open_to(response.url)
            await self._network.cookies.give()
            return response
        # Playwright does not route the hop after a 302, so the frame is sent on by a refresh.
        self._ready[response.url] = response
        refresh = f'<meta http-equiv="refresh" content="0; url={html.escape(response.url)}">'
        return Response(request.url, 200, {"Content-Type": "text/html"}, refresh.encode())

    def _is_fatal(self, route: Route, error: Exception) -> bool:
        """A page without its own site's scripts or data is not whole, unless `wait_for` says so."""
        if isinstance(error, Error):
            return False
        if isinstance(error, Halt) or not isinstance(error, GetgoError) or _is_main(route):
            return True
        needed = route.request.resource_type in ("script", *_DATA) and not self._render.wait_for
        own = route.request.url.startswith(origin_of(self.document.url) + "/")
        return needed and own and isinstance(error, FetchError) and error.cause != "session expired"


def _is_main(route: Route) -> bool:
    return route.request.is_navigation_request() and route.request.frame.parent_frame is None


def _is_json(response: Response) -> bool:
    return "json" in response.content_type.lower() or response.body[:64].lstrip().startswith((b"{", b"["))
