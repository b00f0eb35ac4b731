"""The default transport: one hop over aiohttp."""

from __future__ import annotations

import asyncio
import math
import os
import ssl
import time
from functools import lru_cache
from typing import Any
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from getgo.errors import FetchError, UsageError, require
from getgo.fetch.body import PROGRESS, Body
from getgo.fetch.faults import PROXY_ERROR, Dropped, Stale, translate
from getgo.fetch.guard import Guard
from getgo.fetch.policies.redirects import is_redirect
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings

_KEEP_ALIVE = 15.0
_TUNNEL, _RELAY = "https through an HTTP proxy", "http through an HTTP proxy"
_USED: WeakSet[object] = WeakSet()


class HttpClient:
    """Fetches one hop, with no redirects or cookies. `guard` resolves the names of direct requests."""

    def __init__(self, settings: Settings, guard: Guard | None = None) -> None:
        self._settings = settings
        self._guard = guard or Guard(settings)
        self._tls = trusting(settings.ca_file) if settings.ca_file else True
        self._sessions: dict[str | None, aiohttp.ClientSession] = {}
        self._kept: set[str] = set()
        self._kept_until = 0.0
        self._most_kept = _most_kept_hosts(settings)

    async def fetch(self, request: Request, /) -> Response:
        """The answer, whatever its status. Raises `FetchError` or `Skip`."""
        seconds = request.timeout or self._settings.timeout
        try:
            if request.sink is None:
                return await self._exchange(request, _timeout(seconds, seconds), None)
            async with asyncio.timeout(seconds) as deadline:
                return await self._exchange(request, _timeout(seconds, None), deadline)
        except Exception as error:
            fault = translate(error, request, seconds)
            if fault is None:
                raise
        # Raised out here so that it has no context: aiohttp's errors hold passwords and headers.
        raise fault

    async def aclose(self) -> None:
        """Close every connection."""
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def _exchange(
        self, request: Request, timeout: aiohttp.ClientTimeout, deadline: asyncio.Timeout | None
    ) -> Response:
        route = proxy = request.proxy
        if proxy is not None and proxy.startswith("socks"):
            proxy = None
        elif proxy is not None:
            route = _TUNNEL if request.url.startswith("https:") else _RELAY
        session = self._sessions.get(route) or self._open(route)
        answer = await session.request(
            request.method,
            _target(request.url),
            headers=request.headers
            if self._keeps(request.host)
            else {**request.headers, "Connection": "close"},
            data=request.body,
            allow_redirects=False,
            proxy=proxy,
            timeout=timeout,
        )
        try:
            if proxy and answer.status == 407:
                raise FetchError(PROXY_ERROR, request.url, "it answered 407", transient=True, sent=False)
            if answer.status >= 300 and is_redirect(request, answer.status, answer.headers):
                answer.release()  # As in a browser, nothing that is wrong with its body matters.
                return Response(request.url, answer.status, answer.headers)
            body = Body(request, self._settings, answer.status, answer.headers)
            content, due = answer.content, PROGRESS
            while chunk := await content.readany():
                body.feed(chunk)
                if content.at_eof():
                    break
                if deadline is not None and (due := due - len(chunk)) <= 0:
                    seconds = request.timeout or self._settings.timeout
                    deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                    due = PROGRESS
        except BaseException:
            answer.close()
            raise
        return Response(request.url, answer.status, answer.headers, body.finish())

    def _keeps(self, host: str) -> bool:
        """aiohttp puts no bound on idle connections, so a wide crawl would run out of file descriptors."""
        if host not in self._kept:
            if len(self._kept) >= self._most_kept:
                if time.monotonic() < self._kept_until:
                    return False
                self._kept.clear()
            self._kept.add(host)
            self._kept_until = time.monotonic() + _KEEP_ALIVE
        return True

    def _open(self, route: str | None) -> aiohttp.ClientSession:
        """The session for direct requests (None), for a way through HTTP proxies, or for one SOCKS proxy."""
        options: dict[str, Any] = {"limit": 0, "ssl": self._tls}
        # Some proxies close after each answer without saying so, which would lose the next POST.
        options |= {"force_close": True} if route == _RELAY else {"keepalive_timeout": _KEEP_ALIVE}
        if route in (None, _TUNNEL, _RELAY):
            resolver = aiohttp.ThreadedResolver() if route else self._guard
            connector = aiohttp.TCPConnector(resolver=resolver, ttl_dns_cache=60, **options)
        else:
            require("aiohttp_socks", "socks", "A SOCKS proxy")
            from aiohttp_socks import ProxyConnector

            scheme, _, rest = str(route).partition(":")
            # Names go to the proxy, unless its protocol cannot carry them.
            connector = ProxyConnector.from_url(f"{scheme[:6]}:{rest}", rdns=scheme != "socks4", **options)
        self._sessions[route] = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            response_class=_Answer,
            auto_decompress=False,
            max_line_size=2**18,
            max_field_size=2**18,
            max_headers=1000,
        )
        return self._sessions[route]


class _Answer(aiohttp.ClientResponse):
    """aiohttp silently resends after any drop. As in a browser, only a reused connection deserves that."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        reused = connection.protocol in _USED
        if not reused:
            _USED.add(connection.protocol)
        try:
            return await super().start(connection)
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
            raise (Stale if reused else Dropped)() from error


def _most_kept_hosts(settings: Settings) -> int:
    """As many as can be busy at once, if the process may open that many files."""
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 1024
    affordable = (files - settings.concurrency - 64) // settings.per_host
    return max(1, min(affordable, max(128, settings.concurrency)))


def _target(url: str) -> URL:
    # Given as one encoded path, the query is neither requoted nor stripped of a bare "?".
    cut = url.index("/", 8)
    return _origin(url[:cut]).with_path(url[cut:], encoded=True)


@lru_cache(maxsize=1024)
def _origin(origin: str) -> URL:
    return URL(origin, encoded=True)


@lru_cache(maxsize=64)
def _timeout(seconds: float, total: float | None) -> aiohttp.ClientTimeout:
    # Connecting has a limit of its own, so that its failure is known to have sent nothing.
    return aiohttp.ClientTimeout(total=total, connect=seconds / 2, ceil_threshold=math.inf)


def trusting(ca_file: str) -> ssl.SSLContext:
    """A context that trusts the system's certificates and those in `ca_file`. Raises `UsageError`."""
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        raise UsageError(f"setting ca_file: {ca_file} is no readable PEM file: {error.strerror}") from None
    context.set_alpn_protocols(["http/1.1"])
    return context
