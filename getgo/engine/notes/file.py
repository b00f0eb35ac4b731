"""Notes on each page, in a file of their own, for a crawl that has no state to keep them in."""

import sqlite3
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from getgo.errors import StorageError

_SCHEMA = """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS notes (book INTEGER, name TEXT, value BLOB, UNIQUE (book, name))"""
_AT_ONCE = 1000


class NotesFile:
    """`Notebooks` and a `Scratchpad` in SQLite. With no `path`, the file is a temporary one."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None

    async def read_notes(self, book: int, names: Collection[str], /) -> Mapping[str, bytes]:
        select = f"SELECT name, value FROM notes WHERE book = {book} AND name = ?"
        with self._using() as db:
            return dict(row for name in names for row in db.execute(select, (name,)))

    async def write_notes(self, book: int, notes: Mapping[str, bytes], /) -> None:
        with self._using() as db:
            db.executemany(f"REPLACE INTO notes VALUES ({book}, ?, ?)", notes.items())

    async def drop_notes(self, book: int, /) -> None:
        with self._using() as db:
            db.execute(f"DELETE FROM notes WHERE book = {book}")

    async def jot(self, notes: Mapping[str, bytes], /) -> None:
        await self.write_notes(0, notes)

    async def jottings(self) -> AsyncIterator[list[bytes]]:
        select, last = (
            f"SELECT name, value FROM notes WHERE book = 0 AND name > ? ORDER BY 1 LIMIT {_AT_ONCE}",
            "",
        )
        while True:
            with self._using() as db:
                rows = db.execute(select, (last,)).fetchall()
            if not rows:
                return
            last = rows[-1][0]
            yield [value for _, value in rows]

    async def aclose(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self._connection:
                if self._path:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                self._connection = sqlite3.connect(self._path or "", timeout=60)
                self._connection.executescript(_SCHEMA)
            with self._connection:
                yield self._connection
        except (sqlite3.Error, OSError) as error:
            remedy = " If it is damaged, delete it: every page is then read again." * bool(self._path)
            raise StorageError(f"cannot use {self._path or 'a temporary file'}: {error}.{remedy}") from None
