"""Answering the requests of one page in the browser."""

import asyncio
from collections import Counter
from contextlib import suppress
from time import monotonic

from playwright.async_api import Error

from getgo.errors import FetchError, GetgoError, Halt, StatusError
from getgo.fetch.browser.intercept import Paused
from getgo.fetch.browser.network import Network
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.urls import origin_of

POLLING = 10
"""A page that has asked one address this many times may be doing so for ever."""

_DATA = ("xhr", "fetch")
_HEAVY = ("image", "media", "font")
_ENDLESS_OR_IDLE = ("eventsource", "ping", "prefetch", "cspviolationreport", "manifest", "icon")


class Routes:
    """`document` is the answer that the page now shows. `ended` gets the error that ends the page early.

    `frame` is the id of the page's main frame. `origins` are those that it has shown, and `framed_origins`
    those that the frames in it have.
    """

    def __init__(self, network: Network, request: Request, render: Render, document: Response) -> None:
        self._network, self._request, self._render = network, request, render
        self.document = document
        self.captured: list[Response] = []
        self.under_way: dict[asyncio.Task[None], str] = {}
        self.ended: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self.frame = ""
        self.asked_for_data = False
        self._wants_images = render.images or bool(render.screenshot)
        self.origins: set[str] = set()
        self.framed_origins: set[str] = set()
        self._first: Response | None = document
        self._redirected: dict[str, Response] = {}
        self._asked: Counter[str] = Counter()
        self._answered_at: dict[str, float] = {}

    def take(self, paused: Paused) -> None:
        """Start answering a request."""
        address = paused.url.partition("?")[0]
        self._asked[address] += 1
        task = asyncio.create_task(self._answer(paused, address))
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

    async def _answer(self, paused: Paused, address: str) -> None:
        response = None
        try:
            response = await self._response_for(paused)
        except Exception as error:
            if self._is_fatal(paused, error):
                self.end(error)
        finally:
            with suppress(Error):  # The page may have moved on, or closed.
                await (paused.refuse() if response is None else paused.answer(response))
        if response is not None:
            self._answered_at[address] = monotonic()

    async def _response_for(self, paused: Paused) -> Response | None:
        kind = paused.kind
        if self.ended.done() or kind in _ENDLESS_OR_IDLE or (kind in _HEAVY and not self._wants_images):
            return None
        if self._first and self._is_main(paused):
            response, self._first = self._first, None
        elif paused.chain in self._redirected:
            response = self._redirected.pop(paused.chain)
        else:
            response, moved = await self._fetch(paused)
            if moved:  # The client has followed every hop. The page is told of one, to where they ended.
                self._redirected[paused.chain] = response
                return paused.passage(303, location=response.url)
        if kind == "document":
            (self.origins if self._is_main(paused) else self.framed_origins).add(origin_of(response.url))
            self._network.cookies.open_to(response.url)
            await self._network.cookies.give()
        return response

    async def _fetch(self, paused: Paused) -> tuple[Response, bool]:
        """The final answer, and whether there was a redirect on the way."""
        ours, is_main, hops = self._request, self._is_main(paused), []

        def check_hop(url: str) -> None:
            hops.append(url)
            if is_main and ours.check_hop:
                ours.check_hop(url)

        request = paused.request().derive(
            caching=ours.caching, client=ours.client, timeout=ours.timeout, check_hop=check_hop
        )
        if is_main:  # A script or a click moves the page, which is a redirect by other means.
            if ours.check_hop:
                ours.check_hop(request.url)
            request = request.derive(found=ours.found)
        response = await self._network.fetch(request, paused.kind)
        if paused.kind in _DATA and request.method == "GET":
            self.asked_for_data |= origin_of(request.url) == origin_of(self.document.url)
        if is_main:
            if not (200 <= response.status < 300 or response.status in ours.accept):
                raise StatusError(response)
            self.document = response
        elif paused.kind != "document" and (response.status >= 500 or response.status == 429):
            raise StatusError(response)
        elif paused.kind in _DATA and self._render.captures(request.url) and _is_json(response):
            self.captured.append(response)
        return response, bool(hops) or response.url != request.url

    def _is_fatal(self, paused: Paused, error: Exception) -> bool:
        """A page without its own site's scripts or data is not whole, unless `wait_for` says so."""
        if isinstance(error, Error):
            return False
        if isinstance(error, Halt) or not isinstance(error, GetgoError) or self._is_main(paused):
            return True
        needed = paused.kind in ("script", *_DATA) and not self._render.wait_for
        own = paused.url.startswith(origin_of(self.document.url) + "/")
        return needed and own and isinstance(error, FetchError) and error.cause != "session expired"

    def _is_main(self, paused: Paused) -> bool:
        return paused.kind == "document" and paused.frame == self.frame


def _is_json(response: Response) -> bool:
    return "json" in response.content_type.lower() or response.body[:64].lstrip().startswith((b"{", b"["))
