"""The two ways into PostgreSQL: a transaction for each group of tasks, or one for the whole run."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Awaitable, Sequence
from typing import IO, Self, TypeVar

from getgo.backends.postgres.connector import Connector, Source
from getgo.backends.postgres.dialect import PostgresDialect
from getgo.backends.postgres.transaction import Transaction
from getgo.backends.sql.batch import Batch
from getgo.backends.sql.database import BufferedTx, Hook, Notes, SqlDatabase, Work
from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.writer import write
from getgo.errors import StorageError
from getgo.protocols import SqlAddress

T = TypeVar("T")

_FLUSH_BYTES = 2**20


class Postgres(SqlDatabase):
    """Items in PostgreSQL, named as for psql, or by your own asyncpg connection or pool, which stays open.

    `patience` is how many seconds a commit waits for a lost server before it raises `StorageError`.
    """

    def __init__(self, dsn: Source, *, patience: float = 60.0) -> None:
        super().__init__()
        self._connector = Connector(dsn, patience)

    def __repr__(self) -> str:
        return f"<{self}>"

    def __str__(self) -> str:
        return str(self._connector)

    def exactly_once(self) -> SqlAddress:
        return SqlAddress(dsn=self._connector.dsn)

    async def transact(self, work: Work[T], steps: Sequence[Hook] = (), *, writing: bool = True) -> T:
        async def whole(db: Dialect) -> T:
            assert isinstance(db, PostgresDialect)
            for step in steps:
                await step(db.connection)
            return await work(db)

        async with self._connector.turn():
            return await Transaction(self._connector).advance(whole, commit=True)

    async def aclose(self) -> None:
        await self._connector.aclose()


class PostgresTx(BufferedTx):
    """One transaction for a whole run. It takes what `Postgres` takes, and lets go of it when it ends.

    Rows are sent as they come. A copy waits in a temporary file, to be sent again if the connection is lost.
    As an async context manager it commits, or rolls back if the block raises.
    """

    def __init__(self, dsn: Source, *, patience: float = 60.0) -> None:
        super().__init__()
        self._connector = Connector(dsn, patience)
        self._transaction = Transaction(self._connector, self._replay)
        self._beside = Postgres(dsn, patience=patience)
        self._notes = Notes()
        self._spool: IO[bytes] | None = None
        self._sent = 0

    async def read_baseline(self, name: str, /) -> bytes | None:
        async with self._beside:
            return await self._beside.read_baseline(name)

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        await self._beside.write_baseline(name, data)

    def _relieve(self) -> Awaitable[None] | None:
        if not self._connector.reached:
            return self._flush(Batch())  # A wrong URL shows at the first item, not at the end of the run.
        return self._flush() if self._batch.size >= _FLUSH_BYTES else None

    async def _flush(self, batch: Batch | None = None, commit: bool = False) -> None:
        try:
            async with self._connector.turn():
                self._check_open()
                self._ended = commit
                if batch is None:
                    batch, self._batch = self._batch, Batch()
                await self._transaction.advance(lambda db: write(db, batch, self._notes.add), commit=commit)
                if batch.size and not commit:
                    self._keep(batch)
        except BaseException:
            await self.rollback()
            raise

    def _keep(self, batch: Batch) -> None:
        try:
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(batch, self._spool)
            self._spool.flush()
        except OSError as error:
            raise StorageError(f"cannot write to {tempfile.gettempdir()}: {error}. Set TMPDIR.") from error
        self._sent += 1

    async def _replay(self, db: Dialect) -> None:
        if self._spool:
            self._spool.seek(0)
            for _ in range(self._sent):
                await write(db, pickle.load(self._spool), self._notes.add)

    async def commit(self) -> None:
        await self._flush(commit=True)
        await self.rollback()  # With nothing left to undo, this only lets go.

    async def rollback(self) -> None:
        await super().rollback()
        if self._spool:
            self._spool.close()
        await self._transaction.rollback()
        await self._connector.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *error: object) -> None:
        await (self.rollback() if kind or self._ended else self.commit())
