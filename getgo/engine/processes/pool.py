"""`workers=N`: pages are parsed and handled in N processes.

Fetching and committing stay in the first process, so there is one set of limits, cookies and counts, and
one writer.
"""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from getgo.engine.context import LocalHandlers
from getgo.engine.loops import new_loop
from getgo.engine.processes.channel import Channel, PeerGone, share_classes
from getgo.engine.processes.forker import Forker
from getgo.engine.subrequests import Subrequests
from getgo.errors import Halt, UsageError
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket
from getgo.settings import Settings

_TRIES_ALONE = 2
_KEYS_KEPT = 200_000


class WorkerPool:
    """`Handlers` that give each task to the least busy worker, and replace one that dies."""

    def __init__(self, settings: Settings, tickets: Tickets) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("workers needs a system with fork, such as Linux or macOS")
        self._settings = settings
        self._tickets = tickets
        self._workers: dict[Channel, list[bytes]] = {}
        """For each, the keys that it sent and need not send again."""
        self._subrequests: dict[int, Subrequests] = {}
        self._numbers = count()
        self._mending = asyncio.Lock()
        self._alone = asyncio.Semaphore(settings.workers)

    async def __aenter__(self) -> Self:
        share_classes()
        self._forker = Forker(partial(_work, self._settings, self._tickets))
        return self

    async def __aexit__(self, *error: object) -> None:
        for worker in self._workers:
            await worker.close()
        await self._forker.close()

    async def handle(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests, /
    ) -> Outcome:
        number = next(self._numbers)
        self._subrequests[number] = subrequests
        call = (number, replace(ticket, task=None), responses)
        try:
            try:
                worker = await self._least_busy()
                known, self._workers[worker] = self._workers[worker], []
                outcome: Outcome = await worker.call(*call, known)
            except PeerGone:
                outcome = await self._call_alone(call)
        finally:
            del self._subrequests[number]
        knows, known = self._tickets.knows, self._workers.get(worker, [])
        fresh = []
        for follow in outcome.follows:
            if self._tickets.comparisons_left:  # Two workers may each have followed it once.
                self._tickets.compare(follow.key, self._tickets.codec.unpack(follow.packed), follow.url)
            if knows(follow.key):
                known.append(follow.key)
            else:
                fresh.append(follow)
        return replace(
            outcome, ticket=ticket, follows=fresh, counts=outcome.counts | self._tickets.take_counts()
        )

    async def _least_busy(self) -> Channel:
        workers = self._workers
        while len(workers) < self._settings.workers or any(each.closed.is_set() for each in workers):
            async with self._mending:
                for dead in [each for each in workers if each.closed.is_set()]:
                    del workers[dead]
                if len(workers) < self._settings.workers:
                    workers[await self._spawn()] = []
        return min(workers, key=lambda each: len(each.calls))

    async def _call_alone(self, call: tuple[object, ...]) -> Any:
        """Any task on a worker that died may be the cause. A process to itself shows which."""
        async with self._alone:
            for _ in range(_TRIES_ALONE):
                worker = await self._spawn()
                try:
                    with suppress(PeerGone):
                        return await worker.call(*call, [])
                finally:
                    await worker.close()
        raise PeerGone(f"the task ended the process that handled it, {_TRIES_ALONE + 1} times in a row")

    async def _spawn(self) -> Channel:
        worker = Channel(self._run_subrequest)
        try:
            await worker.connect(self._forker.spawn())
        except OSError as error:
            raise Halt(f"a worker process cannot be started: {error}") from error
        return worker

    async def _run_subrequest(self, number: int, request: Request, folder: str | Path | None) -> object:
        subrequests = self._subrequests[number]
        return await (subrequests.fetch(request) if folder is None else subrequests.download(request, folder))


class _ParentsSubrequests:
    def __init__(self, parent: Channel, number: int) -> None:
        self._call = partial(parent.call, number)

    async def fetch(self, request: Request, /) -> Response:
        response: Response = await self._call(request, None)
        return response

    async def download(self, request: Request, folder: str | Path, /) -> Path:
        path: Path = await self._call(request, folder)
        return path


def _work(settings: Settings, tickets: Tickets, line: socket.socket) -> None:
    keys: set[bytes] = set()
    tickets.knows = keys.__contains__
    handlers = LocalHandlers(settings, tickets)

    async def handle(
        number: int, ticket: Ticket, responses: Sequence[Response], known: list[bytes]
    ) -> object:
        if len(keys) > _KEYS_KEPT:
            keys.clear()
        keys.update(known)
        outcome = await handlers.handle(ticket, responses, _ParentsSubrequests(parent, number))
        return replace(outcome, ticket=replace(ticket, task=None))

    loop = new_loop()
    parent = Channel(handle)
    loop.run_until_complete(parent.connect(line))
    loop.run_until_complete(parent.closed.wait())
