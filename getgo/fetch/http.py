"""The default transport: one hop, on connections that aiohttp opens."""

import asyncio
import ssl
from functools import partial
from time import monotonic

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp.connector import Connection
from yarl import URL

from getgo.errors import FetchError, require
from getgo.fetch.connection import HttpConnection, Stale
from getgo.fetch.descriptors import spare_descriptors
from getgo.fetch.faults import failure_to_connect
from getgo.fetch.guard import Guard
from getgo.fetch.heads import is_relayed, request_head
from getgo.fetch.policies.retry import is_repeatable
from getgo.fetch.tls import trusting
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings
from getgo.urls import origin_of

_KEEP_ALIVE = 15.0
_MOST_SPARE = 768
_NO_TIMEOUT = aiohttp.ClientTimeout()

_Route = tuple[str, str | None]
"""An origin, and the proxy that leads to it."""


class HttpClient:
    """Fetches one hop, with no redirects or cookies. `guard` resolves the names of direct requests."""

    def __init__(self, settings: Settings, guard: AbstractResolver | None = None) -> None:
        self._settings = settings
        self._guard = guard or Guard(settings)
        self._tls: ssl.SSLContext | None = trusting(settings.ca_file) if settings.ca_file else None
        self._connectors: dict[str | None, aiohttp.TCPConnector] = {}
        self._open: set[HttpConnection] = set()
        self._idle: dict[HttpConnection, None] = {}
        """Oldest first."""
        self._idle_by_route: dict[_Route, dict[HttpConnection, None]] = {}
        self._dialing = 0
        self._most_open = settings.concurrency + min(2 * spare_descriptors(settings.concurrency), _MOST_SPARE)

    async def fetch(self, request: Request, /) -> Response:
        """The answer, whatever its status. Raises `FetchError` or `Skip`."""
        deadline = monotonic() + (request.timeout or self._settings.timeout)
        route = (origin_of(request.url), request.proxy)
        head = request_head(request)
        connection = self._reuse(route)
        while True:
            try:
                if connection is None:
                    connection, answer = await self._connect(route, request, head, deadline)
                else:
                    answer = connection.send(request, head, deadline)
                response = await answer
            except BaseException as error:
                if connection:
                    connection.close()
                # As in a browser, a kept connection that has gone bad costs no retry.
                if not (isinstance(error, Stale) and is_repeatable(request)):
                    raise
                connection = None
            else:
                if connection.is_open:
                    self._keep(route, request, connection)
                return response

    async def aclose(self) -> None:
        """Close every connection."""
        for connection in list(self._open):
            connection.close()
        while self._connectors:
            await self._connectors.popitem()[1].close()
        await asyncio.sleep(0)  # The loop closes the sockets on its next turn.

    def _reuse(self, route: _Route) -> HttpConnection | None:
        while idle := self._idle_by_route.get(route):
            connection = idle.popitem()[0]
            del self._idle[connection]
            if not idle:
                del self._idle_by_route[route]
            if connection.is_quiet():
                return connection
            connection.close()
        return None

    def _keep(self, route: _Route, request: Request, connection: HttpConnection) -> None:
        # Some proxies close after each answer without saying so, which would lose the next POST.
        if request.proxy and is_relayed(request):
            connection.close()
            return
        connection.close_at(monotonic() + _KEEP_ALIVE)
        self._idle[connection] = self._idle_by_route.setdefault(route, {})[connection] = None

    def _forget(self, route: _Route, opened: Connection, connection: HttpConnection) -> None:
        opened.close()
        self._open.remove(connection)
        if connection in self._idle:
            del self._idle[connection], self._idle_by_route[route][connection]
            if not self._idle_by_route[route]:
                del self._idle_by_route[route]

    async def _connect(
        self, route: _Route, request: Request, head: bytes, deadline: float
    ) -> tuple[HttpConnection, asyncio.Future[Response]]:
        """Send `request` on a new connection, for which the longest idle make room."""
        self._dialing += 1
        try:
            while self._idle and len(self._open) + self._dialing > self._most_open:
                next(iter(self._idle)).close()
            opened = await self._dial(request)
        finally:
            self._dialing -= 1
        transport, handler = opened.transport, opened.protocol
        if transport is None or handler is None or transport.is_closing():
            opened.close()
            raise FetchError("connection lost", request.url, "it was closed at once", transient=True)
        connection = HttpConnection(transport, self._settings, partial(self._forget, route, opened))
        self._open.add(connection)
        answer = connection.send(request, head, deadline)
        # A server may speak first, as one that is full does, and aiohttp then holds what it said.
        if early := handler._tail:
            connection.data_received(early)
        return connection, answer

    async def _dial(self, request: Request) -> Connection:
        proxy = request.proxy
        if self._tls is None and "https" in (request.url[:5], (proxy or "")[:5]):
            self._tls = trusting(None)  # It takes long enough to be spared a crawl without TLS.
        by_http = proxy is not None and proxy.startswith("http")
        try:
            # Connecting has a limit of its own, so that its failure is known to have sent nothing.
            async with asyncio.timeout((request.timeout or self._settings.timeout) / 2):
                # It holds none of the site's headers, so a tunnel's proxy is told none.
                target = aiohttp.ClientRequest(
                    "GET",
                    URL(origin_of(request.url), encoded=True),
                    loop=asyncio.get_running_loop(),
                    proxy=URL(proxy) if proxy and by_http else None,
                    ssl=self._tls or True,
                )
                return await self._connector("http" if by_http else proxy).connect(target, [], _NO_TIMEOUT)
        except Exception as error:
            fault = failure_to_connect(error, request)
            if fault is None:
                raise
        # Raised out here so that it has no context: aiohttp's errors hold passwords.
        raise fault

    def _connector(self, way: str | None) -> aiohttp.TCPConnector:
        """The one for direct requests (None), for all HTTP proxies ("http"), or for one SOCKS proxy."""
        if way not in self._connectors:
            if way is None or way == "http":
                resolver = aiohttp.ThreadedResolver() if way else self._guard
                self._connectors[way] = aiohttp.TCPConnector(resolver=resolver, ttl_dns_cache=60, limit=0)
            else:
                require("aiohttp_socks", "socks", "A SOCKS proxy")
                from aiohttp_socks import ProxyConnector

                scheme, _, rest = way.partition(":")
                # Names go to the proxy, unless its protocol cannot carry them.
                url, rdns = f"{scheme[:6]}:{rest}", scheme != "socks4"
                self._connectors[way] = ProxyConnector.from_url(url, rdns=rdns, limit=0)
        return self._connectors[way]
