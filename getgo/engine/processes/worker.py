"""What a worker process does: it fetches the requests and handles the pages that the first process sends."""

import socket
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp.abc import AbstractResolver, ResolveResult
from msgspec.structs import astuple

from getgo.engine.context import LocalHandlers
from getgo.engine.loops import new_loop
from getgo.engine.processes.channel import Channel
from getgo.fetch.http import HttpClient
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Ticket
from getgo.settings import Settings

_KEYS_KEPT = 200_000


class Worker:
    """Its public methods are called over the channel, by name."""

    def __init__(self, settings: Settings, tickets: Tickets) -> None:
        self.parent = Channel(self)
        self._keys: set[bytes] = set()
        tickets.knows = self._keys.__contains__
        self._handlers = LocalHandlers(settings, tickets)
        self._client = HttpClient(settings, _ParentsGuard(self.parent))
        self._answers: dict[int, Response] = {}

    async def fetch(self, number: int, fields: dict[str, Any]) -> tuple[Any, ...]:
        """One hop. The answer is kept as `number`, so that it need not be sent back to be handled."""
        request = object.__new__(Request)
        request.__dict__ = fields
        response = self._answers[number] = await self._client.fetch(request)
        return response.status, list(response.headers.items()), response.body

    async def handle(
        self, number: int, ticket: tuple[Any, ...], responses: Sequence[Response | int]
    ) -> tuple[Any, ...]:
        """The outcome's fields after its ticket. Tickets go as tuples, which are much cheaper to pickle."""
        answers = [self._answers[each] if isinstance(each, int) else each for each in responses]
        subrequests = _ParentsSubrequests(self.parent, number)
        _, items, follows, *rest = astuple(await self._handlers.handle(Ticket(*ticket), answers, subrequests))
        return items, list(map(astuple, follows)), *rest

    async def catch_up(self, known: list[bytes], unwanted: list[int]) -> None:
        """Links with the `known` keys need not be sent again, nor the `unwanted` answers kept."""
        if len(self._keys) > _KEYS_KEPT:
            self._keys.clear()
        self._keys.update(known)
        for number in unwanted:
            self._answers.pop(number, None)


class _ParentsSubrequests:
    def __init__(self, parent: Channel, number: int) -> None:
        self._call = partial(parent.call, "subrequest", number)

    async def fetch(self, request: Request, /) -> Response:
        response: Response = await self._call(request, None)
        return response

    async def download(self, request: Request, folder: str | Path, /) -> Path:
        path: Path = await self._call(request, folder)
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


def work(settings: Settings, tickets: Tickets, line: socket.socket) -> None:
    """Serve the first process until it closes `line`."""
    loop, worker = new_loop(), Worker(settings, tickets)
    loop.run_until_complete(worker.parent.connect(line))
    loop.run_until_complete(worker.parent.closed.wait())
