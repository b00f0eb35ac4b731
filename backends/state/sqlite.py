"""State in SQLite. One process works on a crawl at a time, so a leased task is its own or a dead one's."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from getgo.backends.files.disk import Lock, writing
from getgo.backends.sql.database import Patience
from getgo.backends.sqlite.file import BUSY_SECONDS, WRITE_AHEAD, close, connect, is_busy, reason_for
from getgo.backends.state.records import (
    DEEP,
    DONE,
    FAILED,
    FORMAT,
    LEASED,
    READY,
    SUSPECT,
    SUSPECTED,
    Claimed,
    ClaimSize,
    Seat,
    StateBatch,
    heads,
)
from getgo.backends.state.store import NOTES_AT_ONCE, Requeued, Swaps
from getgo.errors import ReceiptsExist, StorageError, UsageError
from getgo.protocols import HookedTx

_PATIENCE = 60
_PRAGMAS = f"""PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}; {WRITE_AHEAD};
    PRAGMA busy_timeout = {_PATIENCE * 1000}; PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 10000"""
_NOTES = "CREATE TABLE IF NOT EXISTS getgo_notes (crawl INTEGER, name TEXT, value BLOB, UNIQUE (crawl, name))"
# The body of a redirect's target is the key of the task that claimed it.
_SCHEMA = f"""
CREATE TABLE getgo_tasks (
    crawl INTEGER, key BLOB, host TEXT, place BLOB, depth INTEGER, state INTEGER, body BLOB,
    strikes INTEGER DEFAULT 0, failure BLOB, UNIQUE (crawl, key));
CREATE INDEX getgo_ready ON getgo_tasks (crawl, host, place) WHERE state = {READY};
CREATE INDEX getgo_aside ON getgo_tasks (crawl, state, strikes) WHERE state NOT IN ({DONE}, {READY});
CREATE TABLE getgo_heads (crawl INTEGER, host TEXT, place BLOB, PRIMARY KEY (crawl, host)) WITHOUT ROWID;
CREATE INDEX getgo_heads_in_order ON getgo_heads (crawl, place);
CREATE TABLE getgo_counts (crawl INTEGER, name TEXT, amount INTEGER, PRIMARY KEY (crawl, name)) WITHOUT ROWID;
INSERT INTO getgo_notes VALUES (0, 'format', CAST('{FORMAT}' AS BLOB))"""

# SQLite uses a partial index only if the query repeats its condition.
_ASIDE = f"crawl = :crawl AND state NOT IN ({DONE}, {READY}) AND state"
_OF_HOST = f"crawl = :crawl AND host = :host AND state = {READY} ORDER BY place LIMIT :limit"
_SUSPECTS = f"{_ASIDE} = {SUSPECT} AND strikes <= :strikes ORDER BY strikes LIMIT :limit"
_LOWER_HEAD = "ON CONFLICT (crawl, host) DO UPDATE SET place = excluded.place WHERE excluded.place < place"
# The crawl's number is written into the statements that run for each task, which saves a binding each.
_ADD = "INSERT OR IGNORE INTO getgo_tasks VALUES ({}, ?, ?, ?, ?, ?, ?, 0, NULL)"
_OPEN = f"state NOT IN ({DONE}, {FAILED})"
_BLANK = f"state = {DONE}, host = NULL, place = NULL"
_REQUEUED: dict[str, tuple[str, str]] = {
    "mine": (f"{_ASIDE} = {LEASED}", "strikes"),
    "orphans": (f"{_ASIDE} = {LEASED}", "strikes + 1"),
    "failed": (f"{_ASIDE} = {FAILED}", "0"),
    "deep": (f"{_ASIDE} = {DEEP}", "strikes"),
}


class SQLiteStore:
    """A `SQLStore`. It works on the event loop, since a thread would wait for the GIL after every row."""

    warnings: Sequence[str] = ()

    def __init__(self, path: Path) -> None:
        self.location = self.label = str(path)
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock: Lock | None = None
        self._wrote = self._dropped = False

    async def connect(self, name: str | None, /) -> bool:
        if name is None:
            with self._using() as db:
                return _has_table(db, "getgo_notes")
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
        try:
            with writing(self.path):
                self._lock = Lock(Path(f"{self.path}-{digest}.lock"), self.path)
        except UsageError:
            raise UsageError(
                f'another run is working on the crawl "{name}" in {self.path}. Wait for it to end. '
                "To share a crawl, use workers, or keep its state in PostgreSQL or Redis."
            ) from None
        await self.prepare_notes()
        if not await self.notes(0, ["format"]):
            with self._writing() as db:
                for statement in () if _has_table(db, "getgo_tasks") else _SCHEMA.split(";"):
                    db.execute(statement)
        return True

    async def aclose(self) -> None:
        try:
            # Shrinking is a courtesy, which a full disk or another writer may prevent.
            with suppress(sqlite3.Error):
                if self._connection and self._dropped and _is_mostly_free(self._connection):
                    self._connection.execute("VACUUM")
        finally:
            if self._connection:
                close(self._connection, wrote=self._wrote)
            if self._lock:
                self._lock.release()
            self._connection = self._lock = None
            self._wrote = False

    async def notes(self, crawl: int, names: Collection[str] | None = None, /) -> dict[str, bytes]:
        select = "SELECT name, value FROM getgo_notes WHERE crawl = ?"
        with self._using() as db:
            if names is None:
                return dict(db.execute(select, (crawl,)))
            return dict(row for name in names for row in db.execute(f"{select} AND name = ?", (crawl, name)))

    async def swap(self, crawl: int, swaps: Swaps, /) -> set[str]:
        with self._writing() as db:
            found = await self.notes(crawl, swaps)
            new = {name: value for name, (old, value) in swaps.items() if found.get(name) == old}
            db.executemany(f"REPLACE INTO getgo_notes VALUES ({crawl}, ?, ?)", new.items())
        return set(new)

    async def put_notes(self, crawl: int, notes: Mapping[str, bytes], /) -> None:
        with self._writing() as db:
            db.executemany(f"REPLACE INTO getgo_notes VALUES ({crawl}, ?, ?)", notes.items())

    async def notes_after(self, crawl: int, cursor: str, /) -> tuple[str, list[bytes]]:
        select = "SELECT name, value FROM getgo_notes WHERE crawl = ? AND name > ? ORDER BY name LIMIT ?"
        with self._using() as db:
            rows = db.execute(select, (crawl, cursor, NOTES_AT_ONCE)).fetchall()
        return rows[-1][0] if rows else "", [value for _, value in rows]

    async def write(
        self, seat: Seat, batch: StateBatch, /, *, fenced: bool, tx: HookedTx | None = None
    ) -> int:
        if tx is None:
            with self._writing() as db:
                return _write(db, seat.crawl, batch)
        pending = []
        tx.before_commit(lambda db: pending.append(_write(db, seat.crawl, batch)))
        await tx.commit()
        return pending[-1]

    async def claim(self, seat: Seat, want: ClaimSize, /) -> Sequence[Claimed]:
        claimed: list[Claimed] = []
        with self._writing() as db:
            first = "SELECT host FROM getgo_heads WHERE crawl = ? ORDER BY place LIMIT ?"
            for (host,) in db.execute(first, (seat.crawl, want.total + len(want.rooms))).fetchall():
                if limit := min(want.rooms.get(host, want.room), want.total - len(claimed)):
                    lane = {"crawl": seat.crawl, "host": host, "limit": 1}
                    claimed += _lease(db, _OF_HOST, lane | {"limit": limit})
                    db.execute("DELETE FROM getgo_heads WHERE crawl = :crawl AND host = :host", lane)
                    head = f"SELECT crawl, host, place FROM getgo_tasks WHERE {_OF_HOST}"
                    db.execute(f"INSERT INTO getgo_heads {head}", lane)
        return claimed

    async def claim_suspects(self, seat: Seat, strikes: int, limit: int, /) -> Sequence[Claimed]:
        with self._writing() as db:
            return _lease(db, _SUSPECTS, {"crawl": seat.crawl, "strikes": strikes, "limit": limit})

    async def lost(self, seat: Seat, keys: Sequence[bytes], /) -> list[bytes]:
        return []

    async def claim_keys(self, seat: Seat, claims: Sequence[tuple[bytes, bytes]], /) -> list[bool]:
        known = f"SELECT 1 FROM getgo_tasks WHERE crawl = {seat.crawl} AND key = ? AND body = ?"
        with self._writing() as db:
            db.executemany(_ADD.format(seat.crawl), [(key, None, None, 0, DONE, by) for key, by in claims])
            return [any(db.execute(known, each)) for each in claims]

    async def requeue(self, seat: Seat, which: Requeued, /) -> None:
        where, strikes = _REQUEUED[which]
        state = f"CASE WHEN {strikes} >= {SUSPECTED} THEN {SUSPECT} ELSE {READY} END"
        values = {"crawl": seat.crawl}
        with self._writing() as db:
            firsts = f"SELECT crawl, host, min(place) FROM getgo_tasks WHERE {where} AND {state} = {READY}"
            db.execute(f"INSERT INTO getgo_heads {firsts} GROUP BY host {_LOWER_HEAD}", values)
            update = f"UPDATE getgo_tasks SET state = {state}, strikes = {strikes}, failure = NULL"
            moved = db.execute(f"{update} WHERE {where} AND state != {state}", values).rowcount
            if which == "failed":
                _count(db, seat.crawl, {"failed": -moved, "pending": moved})

    async def busy(self, crawl: int, /) -> bool:
        some = f"""SELECT EXISTS (SELECT 1 FROM getgo_tasks WHERE crawl = :crawl AND state = {READY})
            OR EXISTS (SELECT 1 FROM getgo_tasks WHERE {_ASIDE} IN ({LEASED}, {SUSPECT}))"""
        with self._using() as db:
            if db.execute(some, {"crawl": crawl}).fetchall()[0][0]:
                return True
            # An output file's journal is removed next, so a power cut must not take the last marks back.
            db.execute("PRAGMA wal_checkpoint").fetchall()
            return False

    async def counts(self, crawl: int, /) -> dict[str, int]:
        with self._using() as db:
            return dict(db.execute("SELECT name, amount FROM getgo_counts WHERE crawl = ?", (crawl,)))

    async def failures(self, crawl: int, limit: int, /) -> list[bytes]:
        select = f"SELECT failure FROM getgo_tasks WHERE {_ASIDE} = {FAILED} LIMIT :limit"
        with self._using() as db:
            return [failure for (failure,) in db.execute(select, {"crawl": crawl, "limit": limit})]

    async def drop(self, crawl: int, /, *, whole: bool) -> None:
        with self._writing() as db:
            for table in ("tasks", "heads", *(("counts", "notes") if whole else ())):
                db.execute(f"DELETE FROM getgo_{table} WHERE crawl = ?", (crawl,))
        self._dropped = True

    async def prepare_notes(self) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        patience = Patience(_PATIENCE)
        with self._using() as db:
            while not self._wrote:
                try:
                    db.executescript(f"{_PRAGMAS}; {_NOTES}")
                    self._wrote = True
                except sqlite3.Error as error:  # A change of mode waits for readers too.
                    if not (is_busy(error) and await patience.wait()):
                        raise

    async def commit_with_receipts(
        self, tx: HookedTx, crawl: int, receipts: Mapping[str, bytes], check: Callable[[], Awaitable[None]], /
    ) -> None:
        def step(db: sqlite3.Connection) -> None:
            insert = f"INSERT OR IGNORE INTO getgo_notes VALUES ({crawl}, ?, ?)"
            if taken := [each[0] for each in receipts.items() if not db.execute(insert, each).rowcount]:
                raise ReceiptsExist(taken)

        await check()
        tx.before_commit(step)
        await tx.commit()

    async def has_notes(self, crawl: int, /) -> bool:
        with self._using() as db:
            return bool(db.execute("SELECT 1 FROM getgo_notes WHERE crawl = ? LIMIT 1", (crawl,)).fetchall())

    async def drop_notes(self, crawl: int, /) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM getgo_notes WHERE crawl = ?", (crawl,))

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self._connection:
                self._connection = connect(self.path, _PATIENCE)
            yield self._connection
        except sqlite3.Error as error:
            raise StorageError(f"cannot use the crawl's state in {self.path}: {reason_for(error)}") from error

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._using() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db


def _lease(db: sqlite3.Connection, which: str, values: Mapping[str, object]) -> list[Claimed]:
    select = f"SELECT rowid, place, key, host, depth, strikes, body FROM getgo_tasks WHERE {which}"
    rows = db.execute(select, values).fetchall()
    db.executemany(f"UPDATE getgo_tasks SET state = {LEASED} WHERE rowid = ?", [row[:1] for row in rows])
    return [row[1:] for row in rows]


def _write(db: sqlite3.Connection, crawl: int, batch: StateBatch) -> int:
    end = f"UPDATE getgo_tasks SET {{}} WHERE crawl = {crawl} AND key = ? AND {_OPEN}"
    closed = db.executemany(end.format(f"{_BLANK}, body = NULL"), zip(batch.done)).rowcount
    failed = [(failure, key) for key, failure in batch.failed.items()]
    closed += db.executemany(end.format(f"state = {FAILED}, failure = ?"), failed).rowcount
    if closed < len(batch.ended):
        raise StorageError("another process changed the crawl's state. Was its lock removed?")
    added = db.executemany(_ADD.format(crawl), batch.rows).rowcount
    db.executemany(f"INSERT INTO getgo_heads VALUES ({crawl}, ?, ?) {_LOWER_HEAD}", heads(batch.rows).items())
    if batch.mark:
        db.execute("REPLACE INTO getgo_notes VALUES (?, 'mark', ?)", (crawl, batch.mark))
    _count(db, crawl, batch.counts | {"pending": added - closed})
    pending = db.execute("SELECT amount FROM getgo_counts WHERE crawl = ? AND name = 'pending'", (crawl,))
    return sum(amount for (amount,) in pending)


def _count(db: sqlite3.Connection, crawl: int, counts: Mapping[str, int]) -> None:
    add = f"""INSERT INTO getgo_counts VALUES ({crawl}, ?, ?)
        ON CONFLICT (crawl, name) DO UPDATE SET amount = amount + excluded.amount"""
    db.executemany(add, [each for each in counts.items() if each[1]])


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall())


def _is_mostly_free(db: sqlite3.Connection) -> bool:
    sizes = "SELECT freelist_count * 2 > page_count FROM pragma_freelist_count, pragma_page_count"
    return bool(db.execute(sizes).fetchall()[0][0])
