"""`workers=N`: tasks are fetched and handled in N processes.

The first process keeps what must know of the whole crawl: the frontier, the limits, the verdict, the
pipelines and the output.
"""

import asyncio
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import starmap
from time import monotonic
from typing import Any

from msgspec.structs import astuple, replace

from getgo.engine.processes.answers import Packed, WorkersAnswer
from getgo.engine.processes.channel import PeerGone, Promise
from getgo.engine.processes.crew import Crew
from getgo.engine.processes.lender import Lender
from getgo.engine.processes.slots import fields_of_request
from getgo.engine.processes.worker import is_for_workers
from getgo.engine.subrequests import Subrequests
from getgo.errors import UsageError
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket, hook_of
from getgo.settings import Settings

_TRIES_ALONE = 2
_NEWS_EVERY = 0.02
_LEAD = 0.1
"""Seconds of work that workers are given beforehand, to last them while the first process commits."""
_RESPITE = 1.0
"""Seconds for which the first process does the fetching, after slow handlers have held up every worker."""
_MOST_AWAITED = 5000


class WorkerPool:
    """`Workers` that share the tasks out among a `crew`. Making one forks."""

    def __init__(self, settings: Settings, tickets: Tickets, plugins: Sequence[object]) -> None:
        if not hasattr(os, "fork"):
            raise UsageError(
                "workers needs fork, which Windows lacks. Leave it out; or for more cores, use WSL, or run "
                "the same command several times with its output and state in PostgreSQL."
            )
        # Each of these has to see every request, or to time it.
        self.may_fetch = settings.client == "http" and not (
            settings.login
            or settings.render
            or settings.proxies
            or settings.delay
            or any(hook_of(each, "wrap") for each in plugins)
        )
        self.crew = Crew(settings, tickets)
        self._settings, self._tickets = settings, tickets
        self._alone = asyncio.Semaphore(settings.workers)
        self._awaited: set[bytes] = set()
        """Keys of links that workers have sent. Until one is committed, another page may have to send it."""
        self._done_at_once = Counter[str]()
        self._told_at = self._counted_at = self._all_stuck_at = -math.inf

    def lead(self) -> Mapping[str, float] | None:
        settings, seconds = self._settings, monotonic() - self._counted_at
        # With so few at once, what is wanted is an order.
        if seconds < _LEAD / 2 or settings.concurrency < 2 * settings.workers:
            return None
        done, self._done_at_once, self._counted_at = self._done_at_once, Counter(), monotonic()
        lead = {host: pages * _LEAD / seconds for host, pages in done.items()}
        # What a stuck worker was given must not hold up the rest.
        for worker in filter(Lender.is_stuck, self.crew.workers):
            for host in filter(None, list(worker.jobs.values())[settings.concurrency // settings.workers :]):
                lead[host] = lead.get(host, 0) + 1
        return lead

    async def fetch(self, ticket: Ticket, request: Request, /) -> Response | None:
        if not (self.may_fetch and is_for_workers(request)):
            return None
        if self.crew.is_short:
            await self.crew.fill()
        worker = self._worker_for(request.url)
        if monotonic() < self._all_stuck_at + _RESPITE:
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
            answer.route, answer.handling = request.route, (worker, handled)
        return answer

    async def handle(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests, /
    ) -> Outcome:
        first = responses[0]
        begun = first.handling if type(first) is WorkersAnswer else None
        if self.crew.is_short and not begun:
            await self.crew.fill()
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
                worker = await self.crew.spawn()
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
        workers = self.crew.workers
        if (now := monotonic()) - self._told_at > _NEWS_EVERY:
            self._told_at = now
            self._tell_news()
        usual = workers[hash(url[: url.rfind("/")]) % len(workers)]
        loads = [len(each.jobs) for each in workers]
        chosen = usual if len(usual.jobs) <= 1.5 * min(loads) else workers[loads.index(min(loads))]
        if not chosen.is_stuck():
            return chosen
        if not (free := [each for each in workers if not each.is_stuck()]):
            self._all_stuck_at = now
        return min(free or workers, key=lambda each: len(each.jobs))

    def _tell_news(self) -> None:
        known = list(filter(self._tickets.knows, self._awaited))
        self._awaited.difference_update(known)
        if len(self._awaited) > _MOST_AWAITED:
            self._awaited.clear()
        for worker in self.crew.workers:
            worker.tell("catch_up", known, worker.ring.release())


def _parts_of(ticket: Ticket) -> tuple[Any, ...]:
    return astuple(replace(ticket, task=None))
