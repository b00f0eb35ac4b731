"""Start tasks: read from a task or any iterable, and queued no faster than the crawl needs them."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from getgo.errors import UsageError
from getgo.failures import describe
from getgo.frontier.code import digest_of_tasks
from getgo.frontier.sample import KeySample
from getgo.frontier.tickets import Tickets, digest
from getgo.messages.request import Request
from getgo.protocols import AnyTask, Frontier, Routing, Tasks, Ticket
from getgo.report import Report
from getgo.tasks import Kind, check_task, members

Seed = tuple[AnyTask, bool]
"""A start task, and whether it runs again if it is known."""

_CHUNK = 256
"""How many tasks are read from a lazy source at a time."""
_KEPT = 10_000


class Seeds:
    """A run's start tasks. A collection is there whole; any other source is read as needed.

    `on_request` is given each one's request, since start hosts are trusted. Raises `UsageError`.
    """

    def __init__(
        self, tasks: Tasks, tickets: Tickets, on_request: Callable[[Request], None], report: Report
    ) -> None:
        self.error: Exception | None = None
        """What the source raised. It is not read further."""
        self.rules: str | None = None
        """A digest of what reads their pages, once the crawl is open."""
        self.keys = KeySample()
        self.first_tasks: list[AnyTask] = []
        self._tickets, self._on_request, self._report = tickets, on_request, report
        self._read: deque[AnyTask] = deque()
        self._iterator: Iterator[AnyTask] | None = None
        self._source: AsyncIterator[AnyTask] | None = None
        self._wanted = asyncio.Event()
        self._first: list[Ticket] = []
        self._variants: sqlite3.Connection | None = None
        if isinstance(tasks, Kind | type | str | bytes | dict):
            tasks = [check_task(tasks)]
        self._listed = isinstance(tasks, Collection)
        if isinstance(tasks, Collection):
            self._read.extend(map(check_task, tasks))
        elif isinstance(tasks, Iterable):
            self._iterator = iter(tasks)
        elif isinstance(tasks, AsyncIterable):
            self._source = aiter(tasks)
        else:
            raise UsageError(f"expected a task or an iterable of tasks, not a {type(tasks).__name__}")

    @property
    def exhausted(self) -> bool:
        return not self._read and self._iterator is None and self._source is None

    @property
    def on_hand(self) -> bool:
        """`take` has something to give, or can find out at once that it has not."""
        return bool(self._read) or self._iterator is not None

    async def await_first(self) -> None:
        """Wait until an async source has given a task, or has ended."""
        if self._source is None:
            return
        try:
            self._read.append(await anext(self._source))
        except StopAsyncIteration:
            self._source = None
        except Exception as error:
            self.error, self._source = error, None

    async def open(self, frontier: Frontier, name: str | None, router: Routing | None) -> str:
        """Open the crawl and return its name: `name`, or else that of its first task."""
        tasks = [task for task, _ in self.take()]
        if isinstance(self.error, UsageError):
            raise self.error
        self._first = first = [self._ticket(task) for task in tasks]
        whole = self._listed and frontier.durable
        fingerprint = digest("", b"".join(sorted({ticket.key for ticket in first}))) if whole else None
        self.rules = router.digest() if router else digest_of_tasks(tasks)
        name = name or (type(members(tasks[0])[0]).__name__ if tasks else "crawl")
        self._report.crawl = await frontier.open(name, fingerprint, self.rules)
        self._report.resumed = self._report.crawl is not None
        return name

    async def catch_up(self, frontier: Frontier) -> None:
        """Queue the first tasks. A resumed crawl reads on past those it knows, to learn their hosts."""
        known = frontier.pending()
        await frontier.add(self._first)
        self._first = []
        while self._report.resumed and self.on_hand and frontier.pending() <= known:
            await self.feed(frontier, self.take())

    async def pump(self, arrived: Callable[[], None]) -> None:
        """Read an async source, at most a chunk ahead of `take`."""
        if self._source is None:
            return
        try:
            async for task in self._source:
                self._read.append(task)
                arrived()
                if len(self._read) >= _CHUNK:
                    self._wanted.clear()
                    await self._wanted.wait()
        except Exception as error:
            self.error = error
        self._source = None
        arrived()

    def take(self) -> list[Seed]:
        """The tasks on hand: all of a collection, or a chunk of a lazy source."""
        if self._iterator is not None:
            try:
                self._read.extend(islice(self._iterator, _CHUNK))
            except Exception as error:
                self.error = error
            if self.error or len(self._read) < _CHUNK:
                self._iterator = None
        seeds = [(task, False) for task in self._read]
        self._read.clear()
        self._wanted.set()
        return seeds

    async def feed(self, frontier: Frontier, seeds: Sequence[Seed]) -> None:
        """Queue these. A bad one is a problem of the run."""
        tickets = []
        for task, again in seeds:
            try:
                tickets.append(self._ticket(task, again))
            except Exception as error:
                problem = f"a start task was left out: {describe(error)}"
                if problem not in self._report.problems[-100:]:
                    self._report.problems.append(problem)
        if tickets:
            await frontier.add(tickets)

    def _ticket(self, task: AnyTask, again: bool = False) -> Ticket:
        ticket = self._tickets.for_start(check_task(task), again=again)
        if ticket.host:
            for member in members(task):
                self._on_request(self._tickets.request_of(member))
            if (
                not again
                and (variant := self._tickets.variant_of(task))
                and self._differs(ticket.key, variant)
            ):
                ticket.key = digest("variant", ticket.key + variant)
            if len(self.first_tasks) < _KEPT:
                self.first_tasks.append(task)
        self.keys.add(ticket.key)
        return ticket

    def _differs(self, key: bytes, variant: bytes) -> bool:
        """Whether an earlier start task had this key, and other fields or headers."""
        if self._variants is None:
            # It has no name, so SQLite keeps it in a temporary file once it has outgrown its cache.
            self._variants = sqlite3.connect("")
            self._variants.execute("CREATE TABLE firsts (key BLOB PRIMARY KEY, variant BLOB) WITHOUT ROWID")
        if self._variants.execute("INSERT OR IGNORE INTO firsts VALUES (?, ?)", (key, variant)).rowcount:
            return False
        return not self._variants.execute(
            "SELECT 1 FROM firsts WHERE key = ? AND variant = ?", (key, variant)
        ).fetchone()

    def close(self) -> None:
        if self._variants is not None:
            self._variants.close()


def lazily(
    make: Callable[[Any], AnyTask], starts: Iterable[Any] | AsyncIterable[Any]
) -> Iterable[AnyTask] | AsyncIterable[AnyTask]:
    """`make` of each start. What is lazy stays lazy."""

    async def arriving(starts: AsyncIterable[Any]) -> AsyncIterator[AnyTask]:
        async for each in starts:
            yield make(each)

    if isinstance(starts, AsyncIterable):
        return arriving(starts)
    return list(map(make, starts)) if isinstance(starts, Collection) else map(make, starts)
