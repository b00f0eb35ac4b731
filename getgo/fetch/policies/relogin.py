"""Keeping a session alive: log in first, and again when an answer shows that the session has expired."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from getgo.awaiting import settled
from getgo.errors import FetchError, Halt, Skip, UsageError
from getgo.messages.request import Request, as_request, check_headers
from getgo.messages.response import Response
from getgo.protocols import Authenticator, Client, HasLoginPage, offers
from getgo.urls import origin_of, redact

log = logging.getLogger("getgo")

FUTILE_LOGINS, FUTILE_SECONDS = 3, 60.0
"""After this many logins in a row that cured nothing, none is tried for this long."""
DRAIN_SECONDS = 30.0


def page_address(url: str) -> str:
    """What the spellings of one login page share: no scheme, query or final slash."""
    return url.partition("://")[2].partition("?")[0].rstrip("/")


class LoggedIn:
    """Renews the session once for all the requests that saw it expire, and replays them.

    `login` is an `Authenticator`, or an async function of a client. `trusts` tells a start origin's URLs, and
    `grant` is given the headers that the login returned and the login's URL.

    Raises `Halt` if logging in fails, and `FetchError` for a page that looks expired in a fresh session.
    """

    def __init__(
        self,
        client: Client,
        login: Any,
        trusts: Callable[[str], bool],
        grant: Callable[[Mapping[str, str], str | None], None],
    ) -> None:
        self._log_in: Callable[[Client], object]
        self._is_expired: Callable[[Response], object]
        if offers(login, Authenticator):
            self._log_in, self._is_expired = login.log_in, login.is_expired
        elif callable(login):
            self._log_in, self._is_expired = login, self._is_expired_by_default
        else:
            raise UsageError(
                "setting login takes a Login, an async function of a client, "
                "or an object with log_in and is_expired"
            )
        self._client, self._trusts, self._grant = client, trusts, grant
        self._traffic = _LoginTraffic(client, login.url if isinstance(login, HasLoginPage) else None)
        self._turn = asyncio.Lock()
        self._idle = asyncio.Event()
        self._in_flight = self._logins = self._futile = 0
        self._logged_in_at = 0.0
        self._ever_worked = False
        self._incurable: deque[str] = deque(maxlen=256)
        self._halt: Halt | None = None

    async def log_in(self) -> None:
        """Start a session. After one failure no more are tried, as that might lock the account."""
        if self._halt:
            raise self._halt
        try:
            headers = await settled(self._log_in(self._traffic))
            self._grant(check_headers(headers) if isinstance(headers, Mapping) else {}, self._traffic.url)
        except Exception as error:
            self._halt = _as_halt(error)
            # The URL of a form that is sent by GET holds the credentials.
            raise self._halt from (None if isinstance(error, FetchError | Halt) else error)
        self._logins += 1
        self._logged_in_at = time.monotonic()

    async def fetch(self, request: Request, /) -> Response:
        if not self._concerns(request.url):
            return await self._client.fetch(request)
        while True:
            if self._turn.locked():
                async with self._turn:
                    pass
            session = self._logins
            if (response := await self._try(request)) is not None:
                return response
            # A rendered page may call the same forbidden API each time, which must not cost a login each.
            if request.method == "GET" and request.url in self._incurable:
                raise _still_expired(request)
            request = request if request.caching == "off" else request.derive(caching="refresh")
            async with self._turn:
                if session == self._logins:
                    return await self._renew(request)

    async def _renew(self, request: Request) -> Response:
        """Log in and try `request` before any other, which tells whether the session was at fault."""
        if self._in_flight:
            # Late answers to the old session would set cookies over those of the new one.
            self._idle.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), DRAIN_SECONDS)
        if self._futile < FUTILE_LOGINS or time.monotonic() - self._logged_in_at > FUTILE_SECONDS:
            log.info("the session has expired at %s; logging in again", request.url)
            await self.log_in()
            if (response := await self._try(request)) is not None:
                return response
            self._futile += 1
            self._incurable.append(request.url)
        if self._futile >= FUTILE_LOGINS and not self._ever_worked:
            self._halt = Halt("the login has no effect: every page still asks for it. Check its credentials.")
            raise self._halt
        raise _still_expired(request)

    async def _try(self, request: Request) -> Response | None:
        """The answer, or None if it shows an expired session."""
        hops = [request.url]

        def check_hop(url: str) -> None:
            hops.append(url)
            if request.check_hop:
                request.check_hop(url)

        self._in_flight += 1
        try:
            response = await self._client.fetch(request.derive(check_hop=check_hop))
        except Skip:
            # Scope or robots.txt often bars the login page, which must not hide the redirect to it.
            if len(hops) > 1 and page_address(hops[-1]) in self._traffic.pages:
                return None
            raise
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()
        if response.status in request.accept or self._traffic.is_login_page(request.url):
            return response
        if self._looks_expired(request, response):
            return None
        if response.status < 300:
            self._futile, self._ever_worked = 0, True
        return response

    def _looks_expired(self, request: Request, response: Response) -> bool:
        if request.sink and response.status < 300:
            if "html" not in response.content_type.lower():
                return False
            # A login page that came in place of a file has gone to disk.
            request.sink.seek(0)
            response = Response(response.url, response.status, response.headers, request.sink.read(2**20))
        return bool(self._is_expired(response))

    def _concerns(self, url: str) -> bool:
        login = self._traffic.url
        return self._trusts(url) or (login is not None and origin_of(url) == origin_of(login))

    def _is_expired_by_default(self, response: Response) -> bool:
        return response.status == 401 or page_address(response.url) in self._traffic.pages


class _LoginTraffic:
    """The client that a login is given. It keeps clear of the cache, and notes where the login page is."""

    def __init__(self, client: Client, url: str | None) -> None:
        self._client = client
        self._stated = Request(url).url if url else None
        self.url = self._stated
        self.pages = {page_address(self.url)} if self.url else set()

    async def fetch(self, request: Request | str, /) -> Response:
        request = as_request(request)
        response = await self._client.fetch(request.derive(caching="off"))
        if request.method != "GET":
            self.pages.add(page_address(request.url))
        if not self._stated and (request.method != "GET" or not self.pages):
            self.url = request.url
        return response

    def is_login_page(self, url: str) -> bool:
        """A crawl may well come upon the login page by a link; that shows nothing about the session."""
        if self.url is None or not self.pages or page_address(url) != page_address(self.url):
            return False
        return url.partition("?")[2].startswith(self.url.partition("?")[2])


def _still_expired(request: Request) -> FetchError:
    return FetchError("session expired", request.url, "it looks so even right after logging in")


def _as_halt(error: Exception) -> Halt:
    if isinstance(error, Halt):
        return error
    if isinstance(error, FetchError):
        return Halt(f"the login failed: {error.cause} for {error.url.partition('?')[0]}")
    return Halt(f"the login failed: {type(error).__name__}: {redact(str(error))}")
