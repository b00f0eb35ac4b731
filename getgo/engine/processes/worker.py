"""What a worker process does: it fetches and handles the tasks that the first process gives it."""

import asyncio
import socket
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp.abc import AbstractResolver, ResolveResult
from msgspec.structs import astuple

from getgo.engine.context import LocalHandlers
from getgo.engine.loops import new_loop
from getgo.engine.processes.answers import RingWriter
from getgo.engine.processes.channel import Channel
from getgo.engine.processes.cookies import Changes, SharedJar
from getgo.engine.processes.slots import Slots
from getgo.engine.subrequests import LocalSubrequests, only_reads
from getgo.fetch.http import HttpClient
from getgo.fetch.policies.identity import Identified, Identity
from getgo.fetch.policies.robots import Reading
from getgo.fetch.session import above_the_limits
from getgo.frontier.scope import Scope
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request, request_with
from getgo.messages.response import Response
from getgo.protocols import Client, Ticket
from getgo.settings import Settings

_KEYS_KEPT = 200_000


def is_for_workers(request: Request) -> bool:
    """Whether it needs nothing that only the first process has, and may be sent again if a worker dies."""
    is_plain = not (request.render or request.plugins) and request.client in (None, "http")
    return is_plain and type(request) is Request and only_reads(request)


class Worker:
    """Its public methods are called over the channel, by name."""

    def __init__(self, settings: Settings, tickets: Tickets, rings: Sequence[memoryview]) -> None:
        self.parent = Channel(self)
        self._settings, self._tickets, self._rings = settings, tickets, rings
        self._keys: set[bytes] = set()
        tickets.knows = self._keys.__contains__
        self._handlers = LocalHandlers(settings, tickets)
        self._scope = Scope(settings)
        self._client: Client | None = None
        self._turn: object = None

    def open_session(self, user_agent: str) -> None:
        """From now on it makes requests itself."""
        settings, parent = self._settings, self.parent
        self._identity = Identity(replace(settings, user_agent=user_agent))
        self._identity.on_send = self._report_headers
        client = Identified(HttpClient(settings, _ParentsGuard(parent)), self._identity)
        self._slots = Slots(client, parent, settings)
        self._client, _ = above_the_limits(self._slots, self._slots, settings, self._read_robots)
        self._identity.cookies._reset()  # It is as it was at the fork, and the first process has the latest.
        self._jar = SharedJar(self._identity.cookies, lambda some: parent.news("take_cookies").update(some))

    def use_ring(self, number: int) -> None:
        self._ring = RingWriter(self._rings[number])

    def add_starts(self, starts: Iterable[tuple[str, str]]) -> None:
        for origin, authorization in starts:
            request = Request(origin, headers={"Authorization": authorization})
            self._identity.add_start(request)
            self._scope.add_start(request.host)

    def take_cookies(self, changes: Changes) -> None:
        self._jar.take(changes)

    def recall(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            self._slots.recall(host)

    def catch_up(self, known: list[bytes], released: int) -> None:
        """Links with the `known` keys need not be sent again."""
        self._ring.released = released
        if len(self._keys) > _KEYS_KEPT:
            self._keys.clear()
        self._keys.update(known)

    async def perform(self, number: int, fetched: int, parts: tuple[Any, ...], fields: dict[str, Any]) -> Any:
        """Fetch, and give that answer the number `fetched`. Then handle it, if it is plainly the page.

        What a redirect or an error means depends on the rest of the crawl, which the first process knows.
        """
        ticket, request = Ticket(*parts), request_with(fields)
        try:
            assert self._client
            self._tickets.task_of(ticket)
            if ticket.referer is not None:
                request.check_hop = partial(self._scope.check_hop, ticket)
            response = await self._client.fetch(request)
            url, status = response.url, response.status
            if not (200 <= status < 300 and url == request.url == self._tickets.without_ignored(url)):
                return self.parent.give(fetched, response)
            self.parent.give(fetched, self._ring.pack(response))
        except Exception as error:
            return self.parent.give(fetched, error)
        return await self._handle(number, ticket, [response])

    async def handle(self, number: int, parts: tuple[Any, ...], responses: Sequence[Response]) -> Any:
        return await self._handle(number, Ticket(*parts), responses)

    async def _handle(self, number: int, ticket: Ticket, responses: Sequence[Response]) -> tuple[Any, ...]:
        """Whether the handler ran without waiting, and the outcome's fields after its ticket."""
        await asyncio.sleep(0)  # As in the scheduler; and the answers go out before a handler holds them up.
        if (turn := self._turn) is None:
            turn = self._turn = asyncio.get_running_loop().call_soon(setattr, self, "_turn", None)
        own = LocalSubrequests(self._client, self._settings, ticket) if self._client else None
        try:
            outcome = await self._handlers.handle(ticket, responses, _Subrequests(own, self.parent, number))
        finally:
            if own:
                own.close()
        _, items, follows, *rest = astuple(outcome)
        # Tuples are much cheaper to pickle than tickets.
        return turn is self._turn, items, list(map(astuple, follows)), *rest

    async def _read_robots(self, origin: str) -> Reading:
        rules: list[Reading] = await self.parent.call("read_robots", origin)
        return rules[0]

    def _report_headers(self, headers: Mapping[str, str]) -> None:
        if len(headers) > 1 + ("Referer" in headers):
            own = tuple([each for each in headers.items() if each[0] != "Referer"])
            self.parent.news("note_headers")[own] = None


class _Subrequests:
    """Those of one task: made by `own` if they can be, and else by the first process."""

    def __init__(self, own: LocalSubrequests | None, parent: Channel, number: int) -> None:
        self._own, self._parent, self._number = own, parent, number

    async def fetch(self, request: Request, /) -> Response:
        if self._own and is_for_workers(request):
            return await self._own.fetch(request)
        response: Response = await self._parent.call("subrequest", self._number, request, None)
        return response

    async def download(self, request: Request, folder: str | Path, /) -> Path:
        path: Path = await self._parent.call("subrequest", self._number, request, folder)
        return path


class _ParentsGuard(AbstractResolver):
    def __init__(self, parent: Channel) -> None:
        self._parent = parent

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found: list[ResolveResult] = await self._parent.call("resolve", host, port, family)
        return found

    async def close(self) -> None:
        """It holds nothing."""


def work(settings: Settings, tickets: Tickets, rings: Sequence[memoryview], line: socket.socket) -> None:
    """Serve the first process until it closes `line`."""
    loop, worker = new_loop(), Worker(settings, tickets, rings)
    loop.run_until_complete(worker.parent.connect(line))
    loop.run_until_complete(worker.parent.closed.wait())
