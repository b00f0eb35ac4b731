"""One PostgreSQL transaction that takes effect exactly once, whatever happens to its connection."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

import asyncpg

from getgo.backends.postgres.catalog import RECEIPT
from getgo.backends.postgres.connector import Connector
from getgo.backends.postgres.dialect import PASSING, PostgresDialect, is_row_fault
from getgo.backends.sql.database import Patience, Work
from getgo.errors import ItemError, StorageError

T = TypeVar("T")

_DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
_ROLLBACK_SECONDS = 5

# A crash can lose a transaction's number, which the server then gives to another. So if the last checkpoint
# ended a recovery since the transaction began, and had not counted that far, it did not commit.
_STATUS = """
    SELECT CASE
        WHEN redo_lsn = checkpoint_lsn AND (SELECT stats_reset FROM pg_stat_archiver) > $2
            AND (split_part(next_xid, ':', 1)::bigint << 32) + split_part(next_xid, ':', 2)::bigint <= $1
        THEN 'aborted' ELSE txid_status($1)
    END FROM pg_control_checkpoint()
"""
_END_ORPHAN = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_xid::text::bigint = $1 % 4294967296 AND xact_start = $2
"""


class _Again(Exception):
    """The transaction must wait, or start over."""


class Transaction:
    """Work is done in one or more calls of `advance`. The caller holds the connector's turn.

    `replay` does the work of the earlier calls again, when the transaction has to start over. Without it
    the transaction is taken to be brief, and the server ends it if its process freezes while holding locks.
    """

    def __init__(self, connector: Connector, replay: Work[None] | None = None) -> None:
        self._connector = connector
        self._replay = replay
        self._db: PostgresDialect | None = None
        self._block: Any = None
        self._in_doubt: tuple[int, datetime] | None = None

    async def advance(self, work: Work[T], *, commit: bool) -> T:
        """Raises `ItemError`, `StorageError` or what `work` raises, and has then rolled everything back."""
        patience, careful, result = Patience(self._connector.patience), False, None
        while True:
            try:
                if self._in_doubt and await self._has_committed(*self._in_doubt):
                    assert result is not None
                    return result[0]
                db = self._db or await self._begin(careful)
                result = (await work(db),)
                await self._settle(db, commit)
                return result[0]
            except (_Again, ItemError, *_DRIVER_ERRORS) as error:
                passing = self._is_passing(error)
                await self.rollback()
                if passing and await patience.wait():
                    continue
                if careful and isinstance(error, ItemError):
                    raise
                if passing or careful:
                    raise self._explained(error) from error
                # The fault may lie in a table that changed since it was described.
                careful = True
            except BaseException:
                await self.rollback()
                raise

    async def _begin(self, careful: bool) -> PostgresDialect:
        connection = await self._connector.acquire()
        db = self._db = PostgresDialect(connection, self._connector.tables, careful)
        nested = connection.is_in_transaction()
        block = connection.transaction(isolation=None if nested else "read_committed")
        await block.start()
        self._block = block
        if not nested:
            # An ALTER that waits for a reader holds up everyone behind it, so it gives way now and then.
            limit = self._connector.patience * 1000
            locks, idle = (limit / 2, 0.0) if self._replay else (min(limit, 5000), max(limit / 2, 5000))
            await connection.execute(
                f"SET LOCAL lock_timeout = {int(locks) + 1}; "
                f"SET LOCAL idle_in_transaction_session_timeout = {int(idle)}"
            )
        if self._replay:
            await self._replay(db)
        return db

    async def _settle(self, db: PostgresDialect, commit: bool) -> None:
        # The rows' locks now keep their tables as they are, so this shows whether they fit the right columns.
        number, started, stamps = await db.connection.fetchrow(RECEIPT, list(db.stamps))
        if stamps != list(db.stamps.values()):
            raise _Again("its tables keep changing")
        if commit:
            self._in_doubt = (number, started) if number else None
            block, self._block = self._block, None
            try:
                await block.commit()
            except _DRIVER_ERRORS as error:
                if is_row_fault(error):
                    self._in_doubt = None
                    raise ItemError(f"PostgreSQL refused an item: {error}") from error
                raise
            self._db = None
            with suppress(*_DRIVER_ERRORS):
                await self._connector.release(db.connection)

    async def _has_committed(self, number: int, started: datetime) -> bool:
        connection = await self._connector.acquire()
        try:
            status = await connection.fetchval(_STATUS, number, started)
            if status == "in progress":
                await connection.execute(_END_ORPHAN, number, started)
                raise _Again("an earlier connection has not ended")
        finally:
            await self._connector.release(connection)
        self._in_doubt = None
        return bool(status == "committed")

    def _is_passing(self, error: Exception) -> bool:
        if isinstance(error, _Again | ItemError):
            return isinstance(error, _Again)
        lost = (
            isinstance(error, ConnectionError | TimeoutError)
            or self._db is None
            or _is_closed(self._db.connection)
        )
        if lost:
            return self._connector.renewable and self._connector.reached
        return (getattr(error, "sqlstate", None) or "").startswith(PASSING)

    def _explained(self, error: Exception) -> StorageError:
        doubt = " Its last commit may or may not have taken effect." if self._in_doubt else ""
        return StorageError(f"cannot use {self._connector}: {str(error).rstrip('.') or 'no answer'}.{doubt}")

    async def rollback(self) -> None:
        db, block, self._db, self._block = self._db, self._block, None, None
        self._connector.tables.clear()
        if db is None:
            self._connector.abandon()
            return
        try:
            with suppress(*_DRIVER_ERRORS):
                if block:
                    await asyncio.wait_for(block.rollback(), _ROLLBACK_SECONDS)
                    return
            self._connector.abandon()
        finally:
            with suppress(*_DRIVER_ERRORS):
                await self._connector.release(db.connection)


def _is_closed(connection: Any) -> bool:
    try:
        return bool(connection.is_closed())
    except asyncpg.InterfaceError:  # Its pool has taken it back.
        return True
