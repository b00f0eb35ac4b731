"""Obeys each origin's robots.txt."""

import asyncio
import math
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic

from getgo.counts import SkipKind
from getgo.errors import FetchError, Skip
from getgo.fetch.policies.redirects import BAD_TARGET, TOO_MANY, Redirected
from getgo.fetch.policies.robotstxt import RobotsRules, product_token
from getgo.fetch.policies.throttle import Pacer
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings
from getgo.urls import origin_of

_MOST_ORIGINS = 10_000
_RULES_LAST = 24 * 3600.0
_FAULT_LASTS = 30.0
_LARGEST_FILE = 16 * 2**20

Reading = RobotsRules | FetchError | Skip
"""An origin's rules, or why there are none."""
Reader = Callable[[str], Awaitable[Reading]]


@dataclass(slots=True)
class _Entry:
    reading: "asyncio.Task[Reading]"
    expires: float = math.inf


class RobotsObeyed:
    """Raises `Skip` for a disallowed URL, and `FetchError` while the file cannot be had.

    `reader` gives an origin's rules, in place of a request through `client`.
    """

    def __init__(self, client: Client, throttle: Pacer, settings: Settings, reader: Reader | None = None):
        self._client = client
        self._reader = reader or self._fetch_rules
        self._throttle = throttle
        self._always = settings.robots == "all"
        self._token = product_token(settings.user_agent)
        self._origins: OrderedDict[str, _Entry] = OrderedDict()

    async def fetch(self, request: Request, /) -> Response:
        if (request.found or self._always) and request.url != (
            origin := origin_of(request.url)
        ) + "/robots.txt":
            reading = self._reading(origin)
            if not reading.done():
                with self._throttle.asleep():
                    await asyncio.shield(reading)
            rules = reading.result()
            if isinstance(rules, Skip):
                raise Skip(rules.reason if rules.kind is SkipKind.OWN else rules.kind, request.host)
            if isinstance(rules, FetchError):
                # A host that cannot be reached at all is better reported as that.
                cause = "robots.txt unreachable" if rules.sent else rules.cause
                raise FetchError(cause, request.url, str(rules), sent=False)
            if not rules.allows(request.url):
                raise Skip(SkipKind.ROBOTS)
            if rules.delay:
                self._throttle.slow_to(request.host, rules.delay)
        return await self._client.fetch(request)

    async def rules_of(self, origin: str) -> Reading:
        """What is known of the origin, which is asked only if nothing is."""
        return await asyncio.shield(self._reading(origin))

    async def aclose(self) -> None:
        """Stop the reads that are under way."""
        readings = [entry.reading for entry in self._origins.values() if entry.reading.cancel()]
        await asyncio.gather(*readings, return_exceptions=True)

    def _reading(self, origin: str) -> "asyncio.Task[Reading]":
        entry = self._origins.get(origin)
        if entry is None or entry.expires < monotonic():
            entry = self._origins[origin] = _Entry(
                asyncio.create_task(self._read(origin)), monotonic() + _RULES_LAST
            )
            if len(self._origins) > _MOST_ORIGINS:
                self._origins.popitem(last=False)
        self._origins.move_to_end(origin)
        return entry.reading

    async def _read(self, origin: str) -> Reading:
        rules = await self._reader(origin)
        if isinstance(rules, FetchError) and (entry := self._origins.get(origin)):
            entry.expires = monotonic() + _FAULT_LASTS
        return rules

    async def _fetch_rules(self, origin: str) -> Reading:
        request = Request(origin + "/robots.txt", render=False).derive(max_body=_LARGEST_FILE)
        try:
            response = await Redirected(self._client).fetch(request)
            if response.status == 429 or response.status >= 500:
                raise FetchError(f"HTTP {response.status}", request.url)
        except Skip as skip:
            return skip.with_traceback(None)
        except FetchError as error:
            if error.cause in (TOO_MANY, BAD_TARGET):
                return RobotsRules(b"", self._token)
            return error.with_traceback(None)
        return RobotsRules(response.body if response.status < 300 else b"", self._token)
