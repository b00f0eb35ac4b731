"""A run's worker processes: starts them, replaces those that die, and keeps their sessions up to date."""

import asyncio
from collections.abc import Mapping
from functools import partial
from mmap import mmap
from typing import Any

from getgo.engine.loops import running_loop
from getgo.engine.processes.answers import RING, RingReader
from getgo.engine.processes.channel import share_classes
from getgo.engine.processes.cookies import Changes, SharedJar
from getgo.engine.processes.forker import Forker
from getgo.engine.processes.lender import Lender
from getgo.engine.processes.worker import work
from getgo.errors import Halt
from getgo.fetch.session import Session
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request
from getgo.settings import Settings
from getgo.urls import origin_of


class Crew:
    """Making one fixes the program as every worker will see it."""

    def __init__(self, settings: Settings, tickets: Tickets) -> None:
        self.workers: list[Lender] = []
        self.is_short = True
        """`fill` is due."""
        self._rings = [memoryview(mmap(-1, RING)) for _ in range(settings.workers)]
        self._lines: set[Lender] = set()
        """To the living workers, and to the processes that try a task alone."""
        self._starts: dict[tuple[str, str], None] = {}
        self._jar: SharedJar | None = None
        self._loop, self._filling = asyncio.get_running_loop(), asyncio.Lock()
        share_classes()
        self._forker = Forker(partial(work, settings, tickets, self._rings))

    def join(self, session: Session, *, fetching: bool) -> None:
        """Workers that are `fetching` share the limits and cookies of this session."""
        self._session = session
        if fetching:
            self._jar = SharedJar(session.cookies, self._spread_own_cookies)
            session.throttle.on_slow = lambda host: self._spread("recall", {host: None})

    def add_start(self, request: Request) -> None:
        start = origin_of(request.url), request.headers.get("Authorization", "")
        if self._jar and start not in self._starts:
            self._starts[start] = None
            self._spread("add_starts", {start: None})

    async def fill(self) -> None:
        """Start the workers, or replace those that have died."""
        async with self._filling:
            workers = self.workers
            while len(workers) < len(self._rings) or not self._lines.issuperset(workers):
                seat = next((n for n, each in enumerate(workers) if each not in self._lines), len(workers))
                worker = await self.spawn()
                for dead in workers[seat : seat + 1]:
                    dead.ring.release()
                worker.ring, workers[seat : seat + 1] = RingReader(self._rings[seat]), [worker]
                worker.tell("use_ring", seat)
            self.is_short = False

    async def spawn(self) -> Lender:
        """The line to a new process, which ends when that is closed. Raises `Halt`."""
        worker = Lender(self._session, len(self._rings), self._take_cookies, self._note_end)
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

    async def dismiss(self) -> None:
        """End the workers, and all that the session is doing for them."""
        while self._lines:
            await self._lines.pop().close()
        if self._jar:
            self._jar.close()

    async def aclose(self) -> None:
        await self._forker.close()

    def _note_end(self, worker: Lender) -> None:
        self._lines.discard(worker)
        self.is_short |= worker in self.workers

    def _spread_own_cookies(self, changes: Changes) -> None:
        if running_loop() is self._loop:
            self._spread("take_cookies", changes)
        else:  # The jar is the user's, who may set a cookie from any thread.
            self._loop.call_soon_threadsafe(self._spread, "take_cookies", changes)

    def _take_cookies(self, source: Lender, changes: Changes) -> None:
        assert self._jar
        self._jar.take(changes)
        self._spread("take_cookies", changes, source)

    def _spread(self, name: str, news: Mapping[Any, Any], source: Lender | None = None) -> None:
        for worker in self._lines:
            if worker is not source:
                worker.news(name).update(news)
