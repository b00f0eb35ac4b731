"""`workers=N`: pages are fetched, parsed and handled in N processes.

The first process decides when each request may go and with which headers, and commits. So there is one set
of limits, cookies and counts, one login and one writer.
"""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any, Self

from msgspec.structs import astuple, replace
from multidict import CIMultiDict, CIMultiDictProxy

from getgo.engine.processes.channel import Channel, PeerGone, share_classes
from getgo.engine.processes.forker import Forker
from getgo.engine.processes.worker import work
from getgo.engine.subrequests import Subrequests, only_reads
from getgo.errors import Halt, UsageError
from getgo.fetch.guard import Guard
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket
from getgo.settings import Settings

_TRIES_ALONE = 2
_NEWS_EVERY = 0.02
_STUCK = 0.1
_MOST_AWAITED = 5000
_FOR_POLICIES = frozenset({"check_hop", "plugins", "render", "referer"})


class _Worker(Channel):
    """The line to one process."""

    def __init__(self, served: object) -> None:
        super().__init__(served)
        self.handling: dict[int, float] = {}
        """When it was given each page, oldest first."""
        self.unwanted: list[int] = []
        """The numbers of the answers that it need keep no longer."""

    def is_stuck(self) -> bool:
        """It has had one page for so long that it would keep a request waiting."""
        return bool(self.handling) and monotonic() - next(iter(self.handling.values())) > _STUCK


class _Answer(Response):
    """An answer that the worker which fetched it keeps too, for as long as this lives."""

    def __init__(self, worker: _Worker, number: int, url: str, status: int, headers: Any, body: bytes):
        super().__init__(url, status, CIMultiDictProxy(CIMultiDict(headers)), body)
        self.worker, self.number = worker, number
        self._as_fetched = (url, status, self.headers, body, "")

    def for_worker(self, worker: _Worker) -> Response | int:
        is_same = self._as_fetched == (self.url, self.status, self.headers, self.body, self.route)
        return self.number if is_same and worker is self.worker else self

    def __del__(self) -> None:
        self.worker.unwanted.append(self.number)


class WorkerPool:
    """`Handlers` that give each request and page to the least busy worker, and replace one that dies."""

    def __init__(self, settings: Settings, tickets: Tickets) -> None:
        if not hasattr(os, "fork"):
            raise UsageError(
                "workers needs fork, which Windows lacks. Leave it out; or for more cores, use WSL, or run "
                "the same command several times with its output and state in PostgreSQL."
            )
        self.guard = Guard(settings)
        self._settings = settings
        self._tickets = tickets
        self._workers: list[_Worker] = []
        self._subrequests: dict[int, Subrequests] = {}
        self._numbers = count()
        self._mending = asyncio.Lock()
        self._alone = asyncio.Semaphore(settings.workers)
        self._awaited: set[bytes] = set()
        """Keys of links that workers have sent. Until one is committed, another page may have to send it."""
        self._told_at = 0.0

    async def __aenter__(self) -> Self:
        share_classes()
        self._forker = Forker(partial(work, self._settings, self._tickets))
        return self

    async def __aexit__(self, *error: object) -> None:
        for worker in self._workers:
            await worker.close()
        await self._forker.close()

    async def fetch(self, request: Request, /) -> Response | None:
        """One hop, made by a worker. None leaves it to the first process.

        That has a download's file, starts a paced request on time, and does not die with a POST under way.
        """
        if request.sink or request.paced or not only_reads(request):
            return None
        idlest = await self._least_busy()
        # A host's requests keep to one worker where they can, for the sake of its open connections.
        worker = self._workers[hash(request.host) % len(self._workers)]
        if _load(worker) > 1.5 * _load(idlest) or worker.is_stuck():
            worker = idlest
        if worker.is_stuck():
            return None
        fields = {name: value for name, value in vars(request).items() if name not in _FOR_POLICIES}
        number = next(self._numbers)
        try:
            return _Answer(worker, number, request.url, *await worker.call("fetch", number, fields))
        except PeerGone:
            return None
        except asyncio.CancelledError:
            worker.unwanted.append(number)
            raise

    async def handle(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests, /
    ) -> Outcome:
        number = next(self._numbers)
        self._subrequests[number] = subrequests
        call = (number, astuple(replace(ticket, task=None)), responses)
        try:
            try:
                items, follows, *rest = await self._handle_on(await self._worker_for(responses[0]), *call)
            except PeerGone:
                items, follows, *rest = await self._handle_alone(call)
        finally:
            del self._subrequests[number]
        outcome = Outcome(ticket, items, self._unknown([Ticket(*each) for each in follows]), *rest)
        outcome.counts |= self._tickets.take_counts()
        return outcome

    # What workers call

    async def subrequest(self, number: int, request: Request, folder: str | Path | None) -> object:
        subrequests = self._subrequests[number]
        return await (subrequests.fetch(request) if folder is None else subrequests.download(request, folder))

    async def resolve(self, host: str, port: int, family: socket.AddressFamily) -> object:
        return await self.guard.resolve(host, port, family)

    def _unknown(self, follows: list[Ticket]) -> list[Ticket]:
        tickets = self._tickets
        for follow in follows:
            if tickets.comparisons_left:  # Two workers may each have followed it once.
                tickets.compare(follow.key, tickets.codec.unpack(follow.packed), follow.url)
            else:
                self._awaited.add(follow.key)
        return [each for each in follows if not tickets.knows(each.key)]

    async def _worker_for(self, response: Response) -> _Worker:
        if type(response) is _Answer and not (response.worker.closed.is_set() or response.worker.is_stuck()):
            return response.worker
        return await self._least_busy()

    async def _handle_on(
        self, worker: _Worker, number: int, ticket: object, responses: Sequence[Response]
    ) -> Any:
        sent = [each.for_worker(worker) if type(each) is _Answer else each for each in responses]
        worker.handling[number] = monotonic()
        try:
            return await worker.call("handle", number, ticket, sent)
        finally:
            del worker.handling[number]

    async def _handle_alone(self, call: tuple[Any, ...]) -> Any:
        """Any task on a worker that died may be the cause. A process to itself shows which."""
        async with self._alone:
            for _ in range(_TRIES_ALONE):
                worker = await self._spawn()
                try:
                    with suppress(PeerGone):
                        return await self._handle_on(worker, *call)
                finally:
                    await worker.close()
        raise PeerGone(f"the task ended the process that handled it, {_TRIES_ALONE + 1} times in a row")

    async def _least_busy(self) -> _Worker:
        workers = self._workers
        while len(workers) < self._settings.workers or any(each.closed.is_set() for each in workers):
            async with self._mending:
                workers[:] = [each for each in workers if not each.closed.is_set()]
                if len(workers) < self._settings.workers:
                    workers.append(await self._spawn())
        if (now := monotonic()) - self._told_at > _NEWS_EVERY:
            self._told_at = now
            self._tell_news()
        return min(workers, key=_load)

    def _tell_news(self) -> None:
        known = list(filter(self._tickets.knows, self._awaited))
        self._awaited.difference_update(known)
        if len(self._awaited) > _MOST_AWAITED:
            self._awaited.clear()
        for worker in self._workers:
            unwanted, worker.unwanted = worker.unwanted, []
            if known or unwanted:
                worker.tell("catch_up", known, unwanted)

    async def _spawn(self) -> _Worker:
        worker = _Worker(self)
        try:
            await worker.connect(self._forker.spawn())
        except OSError as error:
            raise Halt(f"a worker process cannot be started: {error}") from error
        return worker


def _load(worker: _Worker) -> int:
    return len(worker.calls) + len(worker.handling)
