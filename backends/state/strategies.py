"""How a commit stays whole, for each pairing of an output with a state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import cast

import msgspec

from getgo.awaiting import settled
from getgo.backends.state.records import READY, Batcher, Claimed, Seat, StateBatch, TaskRow
from getgo.backends.state.store import SQLStore, Store
from getgo.errors import LeaseLost, ReceiptsExist, UsageError
from getgo.protocols import Database, HookedTx, Journal, Outcome, Receipts, Tx, offers
from getgo.report import Guarantee


class CommitStrategy(ABC):
    """Commits the items' transaction together with the state's batch."""

    sink: str
    """Where the items go, in words. A crawl keeps to one kind of output."""
    guarantee = Guarantee.EXACTLY_ONCE

    def __init__(self, store: Store) -> None:
        self._store = store

    async def connect(self) -> None:  # noqa: B027
        """Reach what is kept beside the items."""

    async def open(self, seat: Seat, batcher: Batcher, items: int) -> None:
        """`items` is how many the output must hold already, for the crawl to go on."""
        self._seat = seat
        self._batcher = batcher

    async def commit(self, outcomes: Sequence[Outcome], tx: Tx | None) -> tuple[int, Sequence[TaskRow]]:
        """Returns how many tasks are pending, and the rows that were queued."""
        batch = self._batcher.batch(outcomes)
        return await self._commit(outcomes, batch, tx), batch.rows

    @abstractmethod
    async def _commit(self, outcomes: Sequence[Outcome], batch: StateBatch, tx: Tx | None) -> int: ...

    async def replay(self, claimed: Sequence[Claimed]) -> Sequence[Claimed]:
        """End those of `claimed` whose items are stored already, and return the rest."""
        return claimed

    async def drop(self, crawl: int) -> None:  # noqa: B027
        """Remove what `crawl` keeps beside its items."""

    async def aclose(self) -> None:  # noqa: B027
        """Release what `connect` took."""

    async def force(self, batch: StateBatch) -> None:
        """Apply the batch of one task, whoever holds it, unless it has ended."""
        with suppress(LeaseLost):
            await self._store.write(self._seat, batch, fenced=False)

    async def _record(self, outcomes: Sequence[Outcome], batch: StateBatch) -> int:
        """End tasks whose items are out already, even if their leases ran out meanwhile."""
        try:
            return await self._store.write(self._seat, batch, fenced=True)
        except LeaseLost:
            for outcome in outcomes:
                await self.force(self._batcher.batch([outcome]))
            return (await self._store.counts(self._seat.crawl)).get("pending", 0)

    async def _check_leases(self, batch: StateBatch) -> None:
        if lost := await self._store.lost(self._seat, batch.ended):
            raise LeaseLost(lost)


class OneTransaction(CommitStrategy):
    """Items and state are in one SQL database."""

    sink = "the state's database"

    async def _commit(self, outcomes: Sequence[Outcome], batch: StateBatch, tx: Tx | None) -> int:
        store = cast(SQLStore, self._store)
        return await store.write(self._seat, batch, fenced=True, tx=None if tx is None else _hooked(tx))


class MarkedFile(CommitStrategy):
    """Items are synced to a file's journal, then its length is recorded with the done marks."""

    sink = "a file"

    def __init__(self, store: Store, file: Journal) -> None:
        super().__init__(store)
        self._file = file

    async def open(self, seat: Seat, batcher: Batcher, items: int) -> None:
        await super().open(seat, batcher, items)
        self._mark = (await self._store.notes(seat.crawl, ["mark"])).get("mark")
        self._file.resume(self._mark)

    async def _commit(self, outcomes: Sequence[Outcome], batch: StateBatch, tx: Tx | None) -> int:
        try:
            if tx is not None:
                await settled(tx.commit())
            batch.mark = self._file.mark()
            pending = await self._store.write(self._seat, batch, fenced=True)
        except BaseException:
            self._file.rewind(self._mark)
            raise
        self._mark = batch.mark
        return pending


class WithReceipts(CommitStrategy):
    """Items are in a database and the state is elsewhere.

    Each task's done mark and follow-ups go in the items' transaction as a unique receipt. If the state
    never hears of that commit, the task is claimed again, and its receipt is replayed in place of a fetch.
    """

    sink = "a database apart from the state"

    def __init__(self, store: Store, database: Database, receipts: Receipts, label: str) -> None:
        super().__init__(store)
        self._database, self._receipts, self._label = database, receipts, label

    async def connect(self) -> None:
        await self._receipts.open()

    async def open(self, seat: Seat, batcher: Batcher, items: int) -> None:
        await super().open(seat, batcher, items)
        if items and not await self._receipts.exist(seat.crawl):
            raise UsageError(
                f"{self._label} is not the database that holds this crawl's {items:,} items. "
                "Give the same output, or start anew with fresh=True (--fresh)."
            )

    async def _commit(self, outcomes: Sequence[Outcome], batch: StateBatch, tx: Tx | None) -> int:
        receipts = {
            outcome.ticket.key.hex(): msgspec.msgpack.encode(self._batcher.batch([outcome]))
            for outcome in outcomes
            if not outcome.failure
        }
        tx = await settled(self._database.begin()) if tx is None else tx
        try:
            # The leases are checked too, because a crawl's receipts are removed when it finishes.
            await self._receipts.commit(tx, self._seat.crawl, receipts, lambda: self._check_leases(batch))
        except (ReceiptsExist, LeaseLost) as error:
            keys = error.keys if isinstance(error, LeaseLost) else [*map(bytes.fromhex, error.names)]
            await self._replay(keys)
            raise LeaseLost(keys) from None
        return await self._record(outcomes, batch)

    async def replay(self, claimed: Sequence[Claimed]) -> Sequence[Claimed]:
        replayed = await self._replay([each[1] for each in claimed])
        return [each for each in claimed if each[1] not in replayed]

    async def _replay(self, keys: Collection[bytes]) -> set[bytes]:
        receipts = await self._receipts.read(self._seat.crawl, [key.hex() for key in keys])
        for receipt in receipts.values():
            batch = msgspec.msgpack.decode(receipt, type=StateBatch)
            batch.rows = [(*row[:4], READY, row[5]) for row in batch.rows]  # Format 1 had other states.
            await self.force(batch)
        return set(map(bytes.fromhex, receipts))

    async def drop(self, crawl: int) -> None:
        await self._receipts.drop(crawl)

    async def aclose(self) -> None:
        await self._receipts.aclose()


class SqlReceipts(Receipts):
    """Receipts as the notes of a store in the items' database."""

    def __init__(self, store: SQLStore) -> None:
        self._store = store

    async def open(self) -> None:
        await self._store.prepare_notes()

    async def commit(
        self, tx: Tx, crawl: int, receipts: Mapping[str, bytes], check: Callable[[], Awaitable[None]], /
    ) -> None:
        await self._store.commit_with_receipts(_hooked(tx), crawl, receipts, check)

    async def read(self, crawl: int, names: Collection[str], /) -> Mapping[str, bytes]:
        return await self._store.notes(crawl, names)

    async def exist(self, crawl: int, /) -> bool:
        return await self._store.has_notes(crawl)

    async def drop(self, crawl: int, /) -> None:
        await self._store.drop_notes(crawl)

    async def aclose(self) -> None:
        await self._store.aclose()


class AtLeastOnce(CommitStrategy):
    """Items go out first, so a crash before the done marks sends them again."""

    sink = "standard output or a storer"
    guarantee = Guarantee.AT_LEAST_ONCE

    async def _commit(self, outcomes: Sequence[Outcome], batch: StateBatch, tx: Tx | None) -> int:
        if tx is None:
            return await self._store.write(self._seat, batch, fenced=True)
        await self._check_leases(batch)
        await settled(tx.commit())
        return await self._record(outcomes, batch)


def _hooked(tx: Tx) -> HookedTx:
    if not offers(tx, HookedTx):
        raise UsageError(
            f"{type(tx).__name__} needs before_commit(hook), passed on to the transaction that it wraps, "
            "since its database offers exactly_once"
        )
    return tx
