"""A SQL database as a backend, and its transactions."""

from __future__ import annotations

import asyncio
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from getgo.backends.sql.batch import Batch
from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.tracking import Tracker
from getgo.backends.sql.withheld import Withheld
from getgo.backends.sql.writer import write
from getgo.errors import UsageError
from getgo.protocols import SqlAddress

if TYPE_CHECKING:
    from getgo.report import Report
    from getgo.settings import Settings

T = TypeVar("T")
Work = Callable[[Dialect], Awaitable[T]]
Hook = Callable[[Any], Any]

log = logging.getLogger("getgo")


class SqlDatabase(ABC):
    """Connects on first use, and again after it was closed."""

    def __init__(self) -> None:
        self._tracked_from: float | None = None
        self._tracker: Tracker | None = None
        self._notes, self._withheld = Notes(), Withheld()

    @abstractmethod
    async def transact(self, work: Work[T], steps: Sequence[Hook] = ()) -> T:
        """Do the steps, then `work`, and commit once, trying again after passing faults."""

    @abstractmethod
    async def aclose(self) -> None:
        """Close the connection, unless it is the caller's own."""

    @abstractmethod
    def exactly_once(self) -> SqlAddress: ...

    def track_crawl(self, started: float, /) -> None:
        self._tracked_from = started

    def begin(self) -> SqlTx:
        return SqlTx(self._commit)

    async def _commit(self, batch: Batch, steps: Sequence[Hook]) -> None:
        async def work(db: Dialect) -> list[str]:
            notes: dict[str, None] = {}
            if self._tracker:
                await self._tracker.record(db, batch)
            await write(db, batch, notes.setdefault)
            return list(notes)

        sequels = self._withheld.sift(batch)
        self._notes.add(*await self.transact(work, steps))
        for sequel in sequels:
            sequel()

    async def start_run(self, settings: Settings) -> None:
        """Connect. Raises `StorageError` or `UsageError` if the location is wrong."""
        self._notes, self._withheld = Notes(), Withheld()
        started, self._tracked_from = self._tracked_from, None
        tracker = None if started is None else Tracker(settings, started)
        try:
            await self.transact(tracker.start if tracker else _nothing)
        except BaseException:
            await self.aclose()
            raise
        self._tracker = tracker

    async def end_run(self, report: Report) -> None:
        """Mark the rows that are gone, warn of values that had to be adapted, and close."""
        try:
            if report.ok and (nulls := self._withheld.rest()).phases:
                await self._commit(nulls, ())
            report.warnings += self._notes.texts
            if tracker := self._tracker:
                problems, warnings = await self.transact(lambda db: tracker.finish(db, report))
                report.problems += problems
                report.warnings += warnings
        finally:
            self._tracker = None
            await self.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()


async def _nothing(db: Dialect) -> None:
    pass


class Notes:
    """The ways in which values were adapted. Each is logged once."""

    def __init__(self) -> None:
        self.texts: dict[str, None] = {}

    def add(self, *texts: str) -> None:
        for text in texts:
            if text not in self.texts:
                self.texts[text] = None
                log.warning("%s", text)


class BufferedTx(ABC):
    """`store` and `delete` act at once, so awaiting them is optional. It is used once."""

    def __init__(self) -> None:
        self._batch = Batch()
        self._ended = False

    def store(self, item: Any, /) -> Awaitable[None]:
        """Insert the item, or update the row with its key. Raises `ItemError`."""
        return self._add(item, False)

    def delete(self, item: Any, /) -> Awaitable[None]:
        """Delete the row with the item's key, if there is one. Raises `ItemError`."""
        return self._add(item, True)

    def _add(self, item: Any, deleting: bool) -> Awaitable[None]:
        self._check_open()
        self._batch.add(item, deleting)
        return _Later(self._relieve)

    def _relieve(self) -> Awaitable[None] | None:
        """What a caller who awaits `store` waits for."""
        return None

    def _check_open(self) -> None:
        if self._ended:
            raise UsageError("this transaction has ended. A Tx is used once: make another.")

    @abstractmethod
    async def commit(self) -> None:
        """Raises `ItemError` or `StorageError`, and then nothing was stored."""

    async def rollback(self) -> None:
        self._ended = True
        self._batch = Batch()


class _Later:
    """Unlike a coroutine, it may be dropped without a warning."""

    __slots__ = ("_start",)

    def __init__(self, start: Callable[[], Awaitable[None] | None]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, None]:
        if (waiting := self._start()) is not None:
            yield from waiting.__await__()


class SqlTx(BufferedTx):
    """Touches the database only in `commit`."""

    def __init__(self, commit: Callable[[Batch, Sequence[Hook]], Awaitable[None]]) -> None:
        super().__init__()
        self._commit = commit
        self._steps: list[Hook] = []

    def before_commit(self, step: Hook) -> None:
        """Call `step(connection)` inside the transaction, before its rows are written.

        It is a coroutine function for asyncpg and a plain one for sqlite3. It runs again if the transaction
        is retried, and may raise to abort it.
        """
        self._steps.append(step)

    async def commit(self) -> None:
        self._check_open()
        self._ended = True
        if self._batch.size or self._steps:
            await self._commit(self._batch, self._steps)


class Patience:
    """Paces the retries of one transaction, for `seconds` from its first fault."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadline: float | None = None
        self._pause = 0.01

    async def wait(self) -> bool:
        """Pause before another try. False once the time is up."""
        now = time.monotonic()
        self._deadline = self._deadline or now + self._seconds
        if now >= self._deadline:
            return False
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(self._pause * 2, 0.5)
        return True
