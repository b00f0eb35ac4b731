"""The SQLite backend: its file, its connection and its transactions."""

from __future__ import annotations

import asyncio
import os
import sqlite3
import threading
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import TypeVar

from getgo.backends.sql.database import Hook, Patience, SqlDatabase, Work
from getgo.backends.sqlite.dialect import SqliteDialect
from getgo.backends.sqlite.file import BUSY_SECONDS, WRITE_AHEAD, close, connect, is_busy, reason_for
from getgo.errors import StorageError, UsageError
from getgo.protocols import SqlAddress

T = TypeVar("T")


class SQLite(SqlDatabase):
    """Items in a SQLite file, given as a path, `sqlite:///relative.db` or `sqlite:////absolute.db`.

    `patience` is how many seconds a commit waits for other writers before it raises `StorageError`.
    """

    def __init__(self, location: str | os.PathLike[str], *, patience: float = 60.0) -> None:
        super().__init__()
        path = os.fspath(location)
        for prefix in ("sqlite:///", "sqlite://", "sqlite:"):
            if path.lower().startswith(prefix):
                path = path[len(prefix) :]
                break
        if path in ("", ":memory:"):
            raise UsageError("SQLite needs a file, such as items.db: rows in memory would end with the run")
        self.path = Path(path).expanduser().absolute()
        self._patience = patience
        self._db: SqliteDialect | None = None
        self._wrote = False
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"SQLite({str(self.path)!r})"

    def exactly_once(self) -> SqlAddress:
        return SqlAddress(path=self.path)

    async def transact(self, work: Work[T], steps: Sequence[Hook] = (), *, writing: bool = True) -> T:
        patience = Patience(self._patience)
        while True:
            try:
                return await asyncio.to_thread(self._attempt, work, steps, writing)
            except sqlite3.Error as error:
                if not (is_busy(error) and await patience.wait()):
                    reason = reason_for(error) if self.path.parent.is_dir() else "its folder does not exist"
                    raise StorageError(f"cannot use {self.path}: {reason}") from error

    def _attempt(self, work: Work[T], steps: Sequence[Hook], writing: bool) -> T:
        with self._lock:
            db = self._db = self._db or SqliteDialect(connect(self.path, BUSY_SECONDS))
            try:
                if writing:
                    db.connection.execute(WRITE_AHEAD)
                    self._wrote = True
                db.begin("IMMEDIATE" if writing else "DEFERRED")
                for step in steps:
                    step(db.connection)
                result = _result_of(work(db))
                db.connection.commit()
            except BaseException:
                db.rollback()
                raise
            return result

    async def aclose(self) -> None:
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        with self._lock:
            if self._db:
                close(self._db.connection, wrote=self._wrote)
            self._db, self._wrote = None, False


def _result_of(work: Awaitable[T]) -> T:
    """The shared logic is async for PostgreSQL's sake. On sqlite3 it never suspends, so it needs no loop."""
    try:
        next(work.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("a SQLite transaction tried to wait for the event loop")
