"""`workers=N`: tasks are fetched and handled in N processes.

The first process keeps what must know of the whole crawl: the frontier, the limits, the verdict, the
pipelines and the output.
"""

import asyncio
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap
from mmap import mmap
from time import monotonic
from typing import Any, Self

from msgspec.structs import astuple

from getgo.engine.processes.answers import RING, Packed, RingReader, WorkersAnswer
from getgo.engine.processes.channel import PeerGone, Promise, share_classes
from getgo.engine.processes.cookies import Changes, SharedJar
from getgo.engine.processes.forker import Forker
from getgo.engine.processes.lender import Lender
from getgo.engine.processes.slots import fields_of_request
from getgo.engine.processes.worker import is_for_workers, work
from getgo.engine.subrequests import Subrequests
from getgo.errors import Halt, UsageError
from getgo.fetch.session import Session
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket, hook_of
from getgo.settings import Settings
from getgo.urls import origin_of

_TRIES_ALONE = 2
_NEWS_EVERY = 0.02
_LEAD = 0.1
"""Seconds of work that workers are given beforehand, to last them while the first process commits."""
_MOST_AWAITED = 5000


class WorkerPool:
    """`Workers` that share the tasks out, and replace a process that dies."""

    def __init__(self, settings: Settings, tickets: Tickets, plugins: Sequence[object]) -> None:
        if not hasattr(os, "fork"):
            raise UsageError(
                "workers needs fork, which Windows lacks. Leave it out; or for more cores, use WSL, or run "
                "the same command several times with its output and state in PostgreSQL."
            )
        self._settings = settings
        self._tickets = tickets
        # Each of these has to see every request, or to time it.
        self._may_fetch = settings.client == "http" and not (
            settings.login
            or settings.render
            or settings.proxies
            or settings.delay
            or any(hook_of(each, "wrap") for each in plugins)
        )
        self._workers: list[Lender] = []
        self._lines: set[Lender] = set()
        """To those, and to the processes that try a task alone."""
        self._starts: dict[tuple[str, str], None] = {}
        self._is_short = True
        self._filling = asyncio.Lock()
        self._alone = asyncio.Semaphore(settings.workers)
        self._awaited: set[bytes] = set()
        """Keys of links that workers have sent. Until one is committed, another page may have to send it."""
        self._done_at_once = Counter[str]()
        self._told_at = self._counted_at = 0.0
        self._jar: SharedJar | None = None

    async def __aenter__(self) -> Self:
        share_classes()
        self._rings = [memoryview(mmap(-1, RING)) for _ in range(self._settings.workers)]
        self._forker = Forker(partial(work, self._settings, self._tickets, self._rings))
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.dismiss()
        await self._forker.close()

    def join(self, session: Session) -> None:
        """Have the workers share this session's limits and cookies."""
        self._session = session
        if self._may_fetch:
            self._jar = SharedJar(session.cookies, partial(self._spread, "take_cookies"))
            session.throttle.on_slow = lambda host: self._spread("recall", {host: None})

    async def dismiss(self) -> None:
        """End the workers, and all that the session is doing for them."""
        while self._lines:
            await self._lines.pop().close()
        if self._jar:
            self._jar.close()
            self._jar = None

    def add_start(self, request: Request) -> None:
        start = origin_of(request.url), request.headers.get("Authorization", "")
        if self._may_fetch and start not in self._starts:
            self._starts[start] = None
            self._spread("add_starts", {start: None})

    def lead(self) -> Mapping[str, float] | None:
        settings, seconds = self._settings, monotonic() - self._counted_at
        # With so few at once, what is wanted is an order.
        if seconds < _LEAD / 2 or settings.concurrency < 2 * settings.workers:
            return None
        done, self._done_at_once, self._counted_at = self._done_at_once, Counter(), monotonic()
        lead = {host: pages * _LEAD / seconds for host, pages in done.items()}
        for worker in filter(Lender.is_stuck, self._workers):  # What it was given must not hold up the rest.
            for host in filter(None, list(worker.jobs.values())[settings.concurrency // settings.workers :]):
                lead[host] = lead.get(host, 0) + 1
        return lead

    async def fetch(self, ticket: Ticket, request: Request, /) -> Response | None:
        if not (self._may_fetch and is_for_workers(request)):
            return None
        if self._is_short:
            await self._fill()
        worker = self._worker_for(request.url)
        if worker.is_stuck():
            return None
        fetched, handled = worker.expect(), worker.expect()
        worker.jobs[number := handled.number] = ticket.host
        worker.start(number, "perform", number, fetched.number, _parts_of(ticket), fields_of_request(request))
        answer: Response | Packed | None = None
        try:
            answer = await worker.wait(fetched)
        except PeerGone:
            pass
        finally:
            if not isinstance(answer, tuple):
                del worker.jobs[number]
                worker.cancel(number)
        if isinstance(answer, tuple):
            answer = worker.ring.unpack(request.url, answer)
            answer.handling = worker, handled
        return answer

    async def handle(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests, /
    ) -> Outcome:
        first = responses[0]
        begun = first.handling if type(first) is WorkersAnswer else None
        if self._is_short and not begun:
            await self._fill()
        try:
            worker, promise = begun or self._give(self._worker_for(first.url), ticket, responses)
            at_once, items, follows, *rest = await self._outcome_from(worker, promise, subrequests)
        except PeerGone:
            at_once, items, follows, *rest = await self._handle_alone(ticket, responses, subrequests)
        if begun and at_once:
            self._done_at_once[ticket.host] += 1
        outcome = Outcome(ticket, items, follows and self._unknown(follows), *rest)
        if self._tickets.counts:
            outcome.counts |= self._tickets.take_counts()
        return outcome

    def _give(self, worker: Lender, ticket: Ticket, responses: Sequence[Response]) -> tuple[Lender, Promise]:
        promise = worker.expect()
        worker.jobs[promise.number] = ""
        worker.start(promise.number, "handle", promise.number, _parts_of(ticket), responses)
        return worker, promise

    async def _outcome_from(self, worker: Lender, promise: Promise, subrequests: Subrequests) -> Any:
        worker.subrequests[promise.number] = subrequests
        try:
            return await worker.wait(promise)
        finally:
            del worker.subrequests[promise.number], worker.jobs[promise.number]

    async def _handle_alone(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests
    ) -> Any:
        """Any task on a worker that died may be the cause. A process to itself shows which."""
        async with self._alone:
            for _ in range(_TRIES_ALONE):
                worker = await self._spawn()
                try:
                    with suppress(PeerGone):
                        return await self._outcome_from(*self._give(worker, ticket, responses), subrequests)
                finally:
                    await worker.close()
        raise PeerGone(f"the task ended the process that handled it, {_TRIES_ALONE + 1} times in a row")

    def _unknown(self, follows: list[tuple[Any, ...]]) -> list[Ticket]:
        tickets, unknown = self._tickets, list(starmap(Ticket, follows))
        if tickets.comparisons_left:  # Two workers may each have followed it once.
            for follow in unknown[: tickets.comparisons_left]:
                tickets.compare(follow.key, tickets.codec.unpack(follow.packed), follow.url)
        else:
            self._awaited.update([each.key for each in unknown])
        return [each for each in unknown if not tickets.knows(each.key)]

    def _worker_for(self, url: str) -> Lender:
        """A folder's pages keep to one worker where they can, which has connections and links at hand."""
        workers = self._workers
        if (now := monotonic()) - self._told_at > _NEWS_EVERY:
            self._told_at = now
            self._tell_news()
        usual = workers[hash(url[: url.rfind("/")]) % len(workers)]
        loads = [len(each.jobs) for each in workers]
        chosen = usual if len(usual.jobs) <= 1.5 * min(loads) else workers[loads.index(min(loads))]
        return (
            min(workers, key=lambda each: (each.is_stuck(), len(each.jobs))) if chosen.is_stuck() else chosen
        )

    async def _fill(self) -> None:
        """Start the workers, or replace those that have died."""
        async with self._filling:
            workers = self._workers
            while len(workers) < self._settings.workers or not self._lines.issuperset(workers):
                seat = next((n for n, each in enumerate(workers) if each not in self._lines), len(workers))
                worker = await self._spawn()
                for dead in workers[seat : seat + 1]:
                    dead.ring.release()
                worker.ring, workers[seat : seat + 1] = RingReader(self._rings[seat]), [worker]
                worker.tell("use_ring", seat)
            self._is_short = False

    def _note_end(self, worker: Lender) -> None:
        self._lines.discard(worker)
        self._is_short |= worker in self._workers

    def _tell_news(self) -> None:
        known = list(filter(self._tickets.knows, self._awaited))
        self._awaited.difference_update(known)
        if len(self._awaited) > _MOST_AWAITED:
            self._awaited.clear()
        for worker in self._workers:
            worker.tell("catch_up", known, worker.ring.release())

    def _take_cookies(self, source: Lender, changes: Changes) -> None:
        if self._jar:
            self._jar.take(changes)
            self._spread("take_cookies", changes, source)

    def _spread(self, name: str, news: Mapping[Any, Any], source: Lender | None = None) -> None:
        for worker in self._lines:
            if worker is not source:
                worker.news(name).update(news)

    async def _spawn(self) -> Lender:
        worker = Lender(self._session, self._settings.workers, self._take_cookies, self._note_end)
        try:
            await worker.connect(self._forker.spawn())
        except OSError as error:
            raise Halt(f"a worker process cannot be started: {error}") from error
        if not worker.closed.is_set():
            self._lines.add(worker)
        if self._jar:
            worker.tell("open_session", self._session.identity.user_agent)
            worker.tell("add_starts", list(self._starts))
            worker.tell("take_cookies", self._jar.whole())
        return worker


def _parts_of(ticket: Ticket) -> tuple[Any, ...]:
    parts = astuple(ticket)
    return *parts[:3], None, *parts[4:]
