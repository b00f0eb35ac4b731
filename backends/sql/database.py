"""A SQL database as a backend, and its transactions."""

from __future__ import annotations

import asyncio
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Generator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from getgo.backends.sql.baselines import select_baseline, upsert_baseline
from getgo.backends.sql.batch import Batch
from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.held import IF_GOOD, IF_SPOILT, Held
from getgo.backends.sql.notebooks import delete_notes, select_notes, upsert_notes
from getgo.backends.sql.tracking import Tracker
from getgo.backends.sql.writer import write
from getgo.counts import Count, Measure
from getgo.errors import StorageError, UsageError
from getgo.protocols import SqlAddress

if TYPE_CHECKING:
    from getgo.report import Report
    from getgo.settings import Settings

T = TypeVar("T")
Work = Callable[[Dialect], Awaitable[T]]
Hook = Callable[[Any], Any]

_MOST_COUNTED = 1_000_000

log = logging.getLogger("getgo")


class SqlDatabase(ABC):
    """Connects on first use, and again after it was closed."""

    def __init__(self) -> None:
        self._tracked_from: float | None = None
        self._tracker: Tracker | None = None
        self._held: Held | None = None
        self._notes, self._keyless = Notes(), set[str]()

    @abstractmethod
    async def transact(self, work: Work[T], steps: Sequence[Hook] = (), *, writing: bool = True) -> T:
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

    async def start_run(self, settings: Settings) -> None:
        """Connect. Raises `StorageError` or `UsageError` if the location is wrong."""
        self._notes, self._keyless, self._settings = Notes(), set(), settings
        started, self._tracked_from = self._tracked_from, None
        tracker = None if started is None else Tracker(settings.name or "", started)
        try:
            await self.transact(tracker.start if tracker else _nothing)
        except BaseException:
            await self.aclose()
            raise
        self._tracker = tracker

    def guard_values(self, started: float, varied: Collection[tuple[str, str]], /) -> None:
        self._held = Held(self._settings.name or "", started, varied, durable=self._settings.durable)

    async def has_unseen_rows(self, reaches: Sequence[str], /) -> bool:
        tracker = self._tracker
        assert tracker is not None
        return await self.transact(lambda db: tracker.has_unseen_rows(db, reaches))

    async def keep_unseen(self, items: Sequence[Any], /) -> list[Any]:
        tracker = self._tracker
        assert tracker is not None
        return await self.transact(lambda db: tracker.keep_unseen(db, items)) if items else []

    async def end_run(self, report: Report) -> None:
        """Act on the verdict, warn of values that had to be adapted, and close."""
        try:
            if self._held and self._held.is_used:
                await self._release(self._held, report)
            report.warnings += self._notes.texts
            if tracker := self._tracker:
                problems, warnings = await self.transact(lambda db: tracker.finish(db, report))
                report.problems += problems
                report.warnings += warnings
            for table in sorted(self._keyless) if report.finished else ():
                await self._warn_of_earlier_rows(table, report)
        finally:
            if self._held:
                self._held.close()
            self._tracker = self._held = None
            await self.aclose()

    async def read_baseline(self, name: str, /) -> bytes | None:
        # A role that may not read the table has none, and hears of that when it cannot write one.
        with suppress(StorageError):
            return await self.transact(lambda db: select_baseline(db, name), writing=False)
        return None

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        async with self:
            await self.transact(lambda db: upsert_baseline(db, name, data))

    async def read_notes(self, book: int, names: Collection[str], /) -> Mapping[str, bytes]:
        return await self.transact(lambda db: select_notes(db, book, names))

    async def write_notes(self, book: int, notes: Mapping[str, bytes], /) -> None:
        await self.transact(lambda db: upsert_notes(db, book, notes))

    async def drop_notes(self, book: int, /) -> None:
        await self.transact(lambda db: delete_notes(db, book))

    async def _commit(self, batch: Batch, steps: Sequence[Hook]) -> None:
        # Before sifting, which makes one row of the items that share a key.
        items = sum(len(group.rows) for group in batch.groups() if not group.deleting)

        async def work(db: Dialect) -> list[str]:
            return await self._write(db, await self._held.sift(db, batch) if self._held else batch, items)

        self._notes.add(*await self.transact(work, steps))
        self._keyless.update(group.table for group in batch.groups() if not group.key)
        if self._held:
            self._held.commit()

    async def _write(self, db: Dialect, batch: Batch, items: int = 0) -> list[str]:
        notes: dict[str, None] = {}
        if self._tracker:
            await self._tracker.record(db, batch, items)
        await write(db, batch, notes.setdefault)
        return list(notes)

    async def _release(self, held: Held, report: Report) -> None:
        """Empty the values that a good run found empty, or take back those that a bad one spoilt."""
        is_good = report.ok and report.verdict.may_empty

        async def work(db: Dialect) -> bool:
            batch = await (
                held.release(db, IF_GOOD) if is_good else held.release(db, IF_SPOILT, report.verdict.spoilt)
            )
            if batch is None:
                await held.clear(db, ours=is_good)
                return False
            await self._write(db, batch)
            return True

        while await self.transact(work):
            held.commit()

    async def _warn_of_earlier_rows(self, table: str, report: Report) -> None:
        ours = (report.crawl or report).counts[Count(Measure.ROWS, table)]

        async def count(db: Dialect) -> int:
            if (found := await db.describe(table)) is None:
                return 0
            some = f"SELECT 1 FROM {found.sql} LIMIT {ours + _MOST_COUNTED}"
            return int((await db.fetch(f"SELECT count(*) FROM ({some}) AS t", [()]))[0][0])

        with suppress(StorageError):  # A role may be allowed only to insert.
            if ours and (earlier := await self.transact(count) - ours) > 0:
                more = " or more" * (earlier == _MOST_COUNTED)
                report.warnings.append(
                    f"{table}: {ours:,} rows were added to {earlier:,}{more} that were there already, since "
                    "the items have no key. To update rows instead, give one: "
                    "Annotated[T, Key] in Python, key = [...] in a rules file."
                )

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
