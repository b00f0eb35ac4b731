"""State in PostgreSQL."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from getgo.backends.postgres import Postgres
from getgo.backends.state import postgres_sql as sql
from getgo.backends.state.records import Batch, Claimed, Seat, Want
from getgo.backends.state.roster import is_cancelled
from getgo.backends.state.store import Requeued, RiddenTx, Swaps, label_of
from getgo.errors import LeaseLost, StorageError

if TYPE_CHECKING:
    from asyncpg import Connection

T = TypeVar("T")


class PostgresStore:
    """A `SharedStore` and a `SQLStore`. The items' backend reconnects for it, and settles lost replies."""

    warnings: Sequence[str] = ()

    def __init__(self, dsn: str, lease: float) -> None:
        self.dsn = dsn
        self.label = label_of(dsn)
        self._lease = lease
        self._database = Postgres(dsn)
        self._spare = Postgres(dsn)

    def twin(self) -> Self:
        return type(self)(self.dsn, self._lease)

    async def connect(self, name: str | None, /) -> bool:
        if name is None:
            return bool((await self._fetch(sql.HAS_TABLE, "getgo_tasks"))[0][0])
        await self.prepare_notes()
        if not await self.notes(0, ["format"]):
            await self._create("getgo_tasks", sql.SCHEMA)
        return True

    async def aclose(self) -> None:
        await self._database.aclose()
        await self._spare.aclose()

    async def notes(self, crawl: int, names: Collection[str] | None = None, /) -> dict[str, bytes]:
        if names is None:
            return dict(await self._fetch(sql.NOTES, crawl))
        return dict(await self._fetch(f"{sql.NOTES} AND name = ANY($2)", crawl, list(names)))

    async def swap(self, crawl: int, swaps: Swaps, /) -> set[str]:
        rows = await self._fetch(sql.SWAP, crawl, list(swaps), *zip(*swaps.values(), strict=True))
        return {name for (name,) in rows}

    async def write(self, seat: Seat, batch: Batch, /, *, fenced: bool, tx: RiddenTx | None = None) -> int:
        async def step(db: Connection[Any]) -> int:
            # New tasks go first and in key order, so that two commits never wait for each other.
            columns = zip(*batch.rows, strict=True)
            added = await db.fetchval(sql.ADD, seat.crawl, *columns) if batch.rows else 0
            closed: set[bytes] = set()
            if ended := batch.ended:
                failures = [batch.failed.get(key) for key in ended]
                rows = await db.fetch(sql.END, seat.crawl, ended, failures, seat.worker if fenced else None)
                closed = {key for (key,) in rows}
            if len(closed) < len(ended):
                raise LeaseLost(set(ended) - closed)
            return await _count(db, seat, batch.counts | {"pending": added - len(closed)})

        return await self._run(step, tx)

    async def claim(self, seat: Seat, want: Want, /) -> Sequence[Claimed]:
        rooms = list(want.rooms), list(want.rooms.values())
        return await self._fetch(sql.CLAIM, seat.crawl, seat.worker, want.total, want.room, *rooms)

    async def claim_suspects(self, seat: Seat, strikes: int, limit: int, /) -> Sequence[Claimed]:
        return await self._fetch(sql.CLAIM_SUSPECTS, seat.crawl, seat.worker, strikes, limit)

    async def lost(self, seat: Seat, keys: Sequence[bytes], /) -> list[bytes]:
        return [key for (key,) in await self._fetch(sql.LOST, seat.crawl, seat.worker, keys)]

    async def adopt(self, seat: Seat, key: bytes, by: bytes, /) -> bool:
        async def step(db: Connection[Any]) -> bool:
            if await db.fetchval(sql.ADOPT, seat.crawl, key, by):
                await _count(db, seat, {"pending": -1})
            return bool(await db.fetchval(sql.IS_ADOPTED, seat.crawl, key, by))

        return await self._run(step)

    async def requeue(self, seat: Seat, which: Requeued, /) -> None:
        async def step(db: Connection[Any]) -> int:
            if which == "orphans":
                await db.execute(sql.END_STALLED)
            worker = [seat.worker] if which == "mine" else []
            moved: int = await db.fetchval(sql.REQUEUE[which], seat.crawl, seat.max_depth, *worker)
            if which == "failed":
                await _count(db, seat, {"failed": -moved, "pending": moved})
            return moved

        while await self._run(step) == sql.CHUNK:
            pass

    async def busy(self, crawl: int, /) -> bool:
        return bool((await self._fetch(sql.BUSY, crawl))[0][0])

    async def counts(self, crawl: int, /) -> dict[str, int]:
        return dict(await self._fetch(sql.COUNTS, crawl))

    async def failures(self, crawl: int, limit: int, /) -> list[bytes]:
        return [failure for (failure,) in await self._fetch(sql.FAILURES, crawl, limit)]

    async def drop(self, crawl: int, /, *, whole: bool) -> None:
        await self._purge(crawl, "tasks", "key", b"")
        await self.drop_notes(crawl)
        for table in ("heads", "counts", "workers") if whole else ("heads",):
            await self._fetch(f"DELETE FROM getgo_{table} WHERE crawl = $1", crawl)

    async def renew(self, seat: Seat, /) -> None:
        await self._fetch(sql.RENEW, seat.crawl, seat.worker, seat.lease)

    async def roster(self, crawl: int, /) -> tuple[float, dict[str, float]]:
        rows = await self._fetch(sql.ROSTER, crawl)
        return rows[0][0], {worker: end for _, worker, end in rows if worker}

    async def strike_off(self, crawl: int, workers: Sequence[str], /) -> None:
        await self._fetch(sql.STRIKE_OFF, crawl, workers)

    async def prepare_notes(self) -> None:
        await self._create("getgo_notes", sql.NOTES_TABLE)

    async def commit_with_receipts(
        self, tx: RiddenTx, crawl: int, receipts: Mapping[str, bytes], check: Callable[[], Awaitable[None]], /
    ) -> None:
        async def step(db: Connection[Any]) -> None:
            rows = await db.fetch(sql.RECEIVE, crawl, list(receipts), list(receipts.values()))
            if taken := receipts.keys() - {name for (name,) in rows}:
                raise LeaseLost([*map(bytes.fromhex, taken)])
            await check()

        await self._run(step, tx)

    async def drop_notes(self, crawl: int, /) -> None:
        await self._purge(crawl, "notes", "name", "")

    async def _purge(self, crawl: int, table: str, key: str, least: object) -> None:
        while last := await self._fetch(sql.PURGE.format(table=table, key=key), crawl, least):
            least = last[0][0]

    async def _create(self, table: str, statements: str) -> None:
        async def step(db: Connection[Any]) -> None:
            if not await db.fetchval(sql.HAS_TABLE, table):
                await db.execute("SELECT pg_advisory_xact_lock(hashtext('getgo state'))")
                if not await db.fetchval(sql.HAS_TABLE, table):
                    await db.execute(statements)

        await self._run(step)

    async def _fetch(self, query: str, *values: object) -> list[Any]:
        return [*map(tuple, await self._run(lambda db: db.fetch(query, *values)))]

    async def _run(self, step: Callable[[Connection[Any]], Awaitable[T]], tx: RiddenTx | None = None) -> T:
        results: list[T] = []

        async def ride(db: Connection[Any]) -> None:
            await db.execute(sql.ENTER.format(lease=self._lease))
            results.append(await step(db))
            await db.execute(sql.LEAVE)

        tx = self._database.begin() if tx is None else tx
        tx.ride(ride)
        watching = asyncio.create_task(self._unblock())
        try:
            await tx.commit()
        finally:
            watching.cancel()
        return results[-1]

    async def _unblock(self) -> None:
        """While a transaction is slow, end any that a paused worker left open, since it may be in the way."""
        while not is_cancelled():
            await asyncio.sleep(1)
            tx = self._spare.begin()
            tx.ride(lambda db: db.execute(sql.END_STALLED))
            with suppress(StorageError):
                await tx.commit()


async def _count(db: Connection[Any], seat: Seat, counts: Mapping[str, int]) -> int:
    """Add to this worker's own rows, so that commits share no lock. Returns how many tasks are pending."""
    values = seat.crawl, seat.worker, list(counts), list(counts.values())
    pending: int = await db.fetchval(sql.COUNT, *values)
    return pending + counts["pending"]
