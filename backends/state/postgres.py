"""State in PostgreSQL."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from asyncpg import InsufficientPrivilegeError, InvalidSchemaNameError

from getgo.backends.postgres import Postgres
from getgo.backends.state.leases import is_cancelled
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
)
from getgo.backends.state.store import NOTES_AT_ONCE, Requeued, Swaps
from getgo.errors import LeaseLost, ReceiptsExist, StorageError
from getgo.protocols import HookedTx

if TYPE_CHECKING:
    from asyncpg import Connection

T = TypeVar("T")

_CHUNK = 50_000
"""Rows that one statement changes at most, so that none runs into a time-out."""

# Unlike to_regclass, this sees a table that another session has only just made.
_HAS_TABLE = "SELECT EXISTS (SELECT FROM pg_class WHERE relname = $1 AND pg_table_is_visible(oid))"
_NOTES_TABLE = "CREATE TABLE getgo_notes (crawl bigint, name text, value bytea, PRIMARY KEY (crawl, name))"
# The key leads the primary key, so that no plan takes that index for a way to list a crawl's tasks.
# A head says that a host may have ready tasks from that place on. Commits only add heads and claims merge
# them, so neither waits for the other. The body of a redirect's target is the key of its claimant.
_SCHEMA = f"""
CREATE TABLE getgo_tasks (
    crawl bigint, depth int, state smallint, strikes smallint DEFAULT 0, key bytea, host text COLLATE "C",
    place bytea, body bytea, worker text, failure bytea, PRIMARY KEY (key, crawl));
CREATE INDEX getgo_ready ON getgo_tasks (crawl, host, place) WHERE state = {READY};
CREATE INDEX getgo_aside ON getgo_tasks (state, crawl, strikes) WHERE state > {READY};
CREATE TABLE getgo_heads (crawl bigint, host text COLLATE "C", place bytea);
CREATE INDEX getgo_heads_in_order ON getgo_heads (crawl, place);
CREATE INDEX getgo_heads_by_host ON getgo_heads (host);
CREATE TABLE getgo_counts (crawl bigint, name text, worker text, amount bigint, UNIQUE (crawl, name, worker));
CREATE TABLE getgo_workers (crawl bigint, worker text, lease_end float8, PRIMARY KEY (crawl, worker));
INSERT INTO getgo_notes VALUES (0, 'format', '{FORMAT}')"""
# Under a publication, PostgreSQL refuses to change a row of a table that has no key, unless it is told this.
_IDENTIFY = """SELECT format('ALTER TABLE %I REPLICA IDENTITY FULL', relname) FROM pg_class
    WHERE oid IN ('getgo_heads'::regclass, 'getgo_counts'::regclass)
    AND relreplident = 'd' AND pg_has_role(relowner, 'USAGE')"""
_RIGHTS = (
    "The crawl's state is kept in tables named getgo_*, which this role must be able to make and write. "
    "Grant it CREATE on the schema, or give it a schema of its own (CREATE SCHEMA AUTHORIZATION the_role). "
    "Or run without state (--state memory): the crawl can then not be resumed."
)

# A queue's size swings faster than its statistics, so the planner is kept to the indexes.
_ENTER = """SET LOCAL application_name = 'getgo lease {lease:f}'; SET LOCAL jit = off;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"""
_LEAVE = """SET LOCAL enable_seqscan TO DEFAULT; SET LOCAL enable_bitmapscan TO DEFAULT;
    SET LOCAL enable_hashjoin TO DEFAULT; SET LOCAL enable_mergejoin TO DEFAULT"""
_END_STALLED = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user AND wait_event = 'ClientRead'
    AND extract(epoch FROM now() - state_change)
        > substring(application_name, '^getgo lease ([0-9.]+)$')::float8"""

_NOTES = "SELECT name, value FROM getgo_notes WHERE crawl = $1"
_SWAP = """WITH swaps AS (SELECT * FROM unnest($2::text[], $3::bytea[], $4::bytea[]) AS s (name, old, new)),
held AS (
    SELECT s.* FROM swaps s, LATERAL (SELECT FROM getgo_notes
        WHERE crawl = $1 AND name = s.name AND value = s.old FOR UPDATE SKIP LOCKED) n),
changed AS (
    UPDATE getgo_notes n SET value = new FROM held
    WHERE crawl = $1 AND n.name = held.name AND new IS NOT NULL),
removed AS (DELETE FROM getgo_notes n USING held WHERE crawl = $1 AND n.name = held.name AND new IS NULL),
made AS (
    INSERT INTO getgo_notes SELECT $1, name, new FROM swaps WHERE old IS NULL ORDER BY name
    ON CONFLICT DO NOTHING RETURNING name)
SELECT name FROM held UNION ALL SELECT name FROM made"""
_PUT = """INSERT INTO getgo_notes SELECT $1, * FROM unnest($2::text[], $3::bytea[]) ORDER BY 2
    ON CONFLICT (crawl, name) DO UPDATE SET value = excluded.value"""
_RECEIVE = """INSERT INTO getgo_notes SELECT $1, * FROM unnest($2::text[], $3::bytea[]) ORDER BY 2
    ON CONFLICT DO NOTHING RETURNING name"""

_NOTE_HEADS = f"""noted AS (INSERT INTO getgo_heads
    SELECT DISTINCT ON (host) $1, host, place FROM moved WHERE state = {READY} ORDER BY host, place)"""
_ADD = f"""WITH new AS (
    SELECT n.*
    FROM unnest($2::bytea[], $3::text[], $4::bytea[], $5::int[], $6::smallint[], $7::bytea[])
        AS n (key, host, place, depth, state, body)
    LEFT JOIN LATERAL (
        SELECT state FROM getgo_tasks WHERE key = n.key AND crawl = $1 LIMIT 1) known ON true
    WHERE known.state IS NULL),
moved AS (
    INSERT INTO getgo_tasks (crawl, key, host, place, depth, state, body)
    SELECT $1, key, host, place, depth, state, body FROM new ORDER BY key
    ON CONFLICT DO NOTHING RETURNING host, place, state),
{_NOTE_HEADS}
SELECT count(*) FROM moved"""
# State and worker are tested apart from the look-up, so that no plan can walk a queue's index instead.
_END = f"""WITH ended AS MATERIALIZED (
    SELECT t.*, e.failure FROM unnest($2::bytea[], $3::bytea[]) AS e (key, failure),
    LATERAL (SELECT key, state, worker FROM getgo_tasks WHERE key = e.key AND crawl = $1 FOR UPDATE) t)
UPDATE getgo_tasks t SET worker = NULL, failure = e.failure,
    state = CASE WHEN e.failure IS NULL THEN {DONE} ELSE {FAILED} END,
    host = CASE WHEN e.failure IS NOT NULL THEN host END,
    place = CASE WHEN e.failure IS NOT NULL THEN place END,
    body = CASE WHEN e.failure IS NOT NULL THEN body END
FROM ended e WHERE t.key = e.key AND crawl = $1
    AND e.state NOT IN ({DONE}, {FAILED}) AND ($4::text IS NULL OR e.worker = $4)
RETURNING t.key"""
_COUNT = """WITH counted AS (
    INSERT INTO getgo_counts AS c SELECT $1, name, $2, amount
    FROM unnest($3::text[], $4::bigint[]) AS n (name, amount) WHERE amount <> 0
    ON CONFLICT (crawl, name, worker) DO UPDATE SET amount = c.amount + excluded.amount)
SELECT coalesce(sum(amount), 0)::bigint FROM getgo_counts WHERE crawl = $1 AND name = 'pending'"""

_LEASE = f"""UPDATE getgo_tasks SET state = {LEASED}, worker = $2
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM taken)) RETURNING place, key, host, depth, strikes, body"""
_READY_FROM = f"FROM getgo_tasks WHERE crawl = $1 AND host = l.host AND state = {READY} AND place >= l.place"
_CLAIM = f"""WITH rooms AS (SELECT jsonb_object($5::text[], $6::int[]::text[]) AS room),
firsts AS (
    SELECT host FROM getgo_heads WHERE crawl = $1 AND (SELECT room FROM rooms) ->> host IS DISTINCT FROM '0'
    ORDER BY place LIMIT $3 FOR UPDATE SKIP LOCKED),
merged AS MATERIALIZED (
    SELECT h.* FROM (SELECT DISTINCT host FROM firsts) f,
    LATERAL (SELECT ctid, * FROM getgo_heads WHERE host = f.host AND crawl + 0 = $1
        FOR UPDATE SKIP LOCKED) h),
lanes AS MATERIALIZED (
    SELECT * FROM (SELECT DISTINCT ON (host) host, place FROM merged ORDER BY host, place) l ORDER BY place),
taken AS MATERIALIZED (
    SELECT t.* FROM lanes l, LATERAL (SELECT ctid {_READY_FROM} ORDER BY place
        LIMIT coalesce(((SELECT room FROM rooms) ->> l.host)::int, $4) FOR UPDATE SKIP LOCKED) t LIMIT $3),
cleared AS (DELETE FROM getgo_heads WHERE ctid = ANY (ARRAY(SELECT ctid FROM merged))),
noted AS (
    INSERT INTO getgo_heads SELECT $1, l.host, t.place FROM lanes l, LATERAL (
        SELECT place {_READY_FROM} AND ctid NOT IN (SELECT ctid FROM taken) ORDER BY place LIMIT 1) t)
{_LEASE}"""
_CLAIM_SUSPECTS = f"""WITH taken AS MATERIALIZED (
    SELECT ctid FROM getgo_tasks WHERE crawl = $1 AND state = {SUSPECT} AND strikes <= $3::int
    ORDER BY strikes LIMIT $4 FOR UPDATE SKIP LOCKED)
{_LEASE}"""
_LOST = """SELECT k FROM unnest($3::bytea[]) AS k
    WHERE $2 IS DISTINCT FROM (SELECT worker FROM getgo_tasks WHERE key = k AND crawl = $1)"""

_CLAIM_KEYS = f"""INSERT INTO getgo_tasks (crawl, state, key, body)
    SELECT $1, {DONE}, * FROM unnest($2::bytea[], $3::bytea[]) ORDER BY 3 ON CONFLICT DO NOTHING"""
_OWNERS = """SELECT t.* FROM unnest($2::bytea[]) AS k (key),
    LATERAL (SELECT key, body FROM getgo_tasks WHERE key = k.key AND crawl = $1 LIMIT 1) t"""


def _requeue(where: str, strikes: str) -> str:
    state = f"CASE WHEN {strikes} >= {SUSPECTED} THEN {SUSPECT} ELSE {READY} END"
    return f"""WITH moved AS (
        UPDATE getgo_tasks SET state = {state}, strikes = {strikes}, worker = NULL, failure = NULL
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM getgo_tasks t
            WHERE crawl = $1 AND {where} AND state <> {state} LIMIT {_CHUNK} FOR UPDATE SKIP LOCKED))
        RETURNING host, place, state), {_NOTE_HEADS}
    SELECT count(*) FROM moved"""


_LEASED = "SELECT FROM getgo_workers WHERE crawl = $1 AND worker = t.worker"
_REQUEUE = {
    "mine": _requeue(f"state = {LEASED} AND worker = $2", "strikes"),
    "orphans": _requeue(f"state = {LEASED} AND NOT EXISTS ({_LEASED})", "strikes + 1"),
    "failed": _requeue(f"state = {FAILED}", "0"),
    "deep": _requeue(f"state = {DEEP}", "strikes"),
}

_PURGE = f"""WITH gone AS (DELETE FROM getgo_{{table}} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM getgo_{{table}} WHERE crawl = $1 AND {{key}} >= $2 ORDER BY {{key}} LIMIT {_CHUNK}))
    RETURNING {{key}})
SELECT {{key}} FROM gone ORDER BY 1 DESC LIMIT 1"""

_BUSY = f"""SELECT EXISTS (SELECT FROM getgo_heads WHERE crawl = $1)
    OR EXISTS (SELECT FROM getgo_tasks WHERE crawl = $1 AND state IN ({LEASED}, {SUSPECT}))"""
_COUNTS = "SELECT name, sum(amount)::bigint FROM getgo_counts WHERE crawl = $1 GROUP BY name"
_FAILURES = f"SELECT failure FROM getgo_tasks WHERE crawl = $1 AND state = {FAILED} LIMIT $2"

_NOW = "extract(epoch FROM clock_timestamp())::float8"
_RENEW = f"""INSERT INTO getgo_workers VALUES ($1, $2, {_NOW} + $3)
    ON CONFLICT (crawl, worker) DO UPDATE SET lease_end = excluded.lease_end"""
_LEASES = f"SELECT {_NOW}, worker, lease_end FROM (SELECT) one LEFT JOIN getgo_workers ON crawl = $1"
_REVOKE = """DELETE FROM getgo_workers WHERE crawl = $1 AND worker IN (
    SELECT worker FROM getgo_workers WHERE crawl = $1 AND worker = ANY($2) FOR UPDATE SKIP LOCKED)"""


class PostgresStore:
    """A `SharedStore` and a `SQLStore`. The items' backend reconnects for it, and settles lost replies."""

    warnings: Sequence[str] = ()

    def __init__(self, dsn: str, lease: float) -> None:
        self.location = dsn
        self._lease = lease
        self._database = Postgres(dsn)
        self._spare = Postgres(dsn)
        self.label = str(self._database)

    def twin(self) -> Self:
        return type(self)(self.location, self._lease)

    async def connect(self, name: str | None, /) -> bool:
        if name is None:
            return bool((await self._fetch(_HAS_TABLE, "getgo_tasks"))[0][0])
        await self.prepare_notes()
        if not await self.notes(0, ["format"]):
            await self._create("getgo_tasks", _SCHEMA)
        for (statement,) in await self._fetch(_IDENTIFY):
            await self._fetch(statement)
        return True

    async def aclose(self) -> None:
        await self._database.aclose()
        await self._spare.aclose()

    async def notes(self, crawl: int, names: Collection[str] | None = None, /) -> dict[str, bytes]:
        if names is None:
            return dict(await self._fetch(_NOTES, crawl))
        return dict(await self._fetch(f"{_NOTES} AND name = ANY($2)", crawl, list(names)))

    async def swap(self, crawl: int, swaps: Swaps, /) -> set[str]:
        rows = await self._fetch(_SWAP, crawl, list(swaps), *zip(*swaps.values(), strict=True))
        return {name for (name,) in rows}

    async def put_notes(self, crawl: int, notes: Mapping[str, bytes], /) -> None:
        await self._fetch(_PUT, crawl, list(notes), list(notes.values()))

    async def notes_after(self, crawl: int, cursor: str, /) -> tuple[str, list[bytes]]:
        rows = await self._fetch(f"{_NOTES} AND name > $2 ORDER BY name LIMIT {NOTES_AT_ONCE}", crawl, cursor)
        return rows[-1][0] if rows else "", [value for _, value in rows]

    async def write(
        self, seat: Seat, batch: StateBatch, /, *, fenced: bool, tx: HookedTx | None = None
    ) -> int:
        async def step(db: Connection[Any]) -> int:
            # New tasks go first and in key order, so that two commits never wait for each other.
            columns = zip(*batch.rows, strict=True)
            added = await db.fetchval(_ADD, seat.crawl, *columns) if batch.rows else 0
            closed: set[bytes] = set()
            if ended := batch.ended:
                failures = [batch.failed.get(key) for key in ended]
                rows = await db.fetch(_END, seat.crawl, ended, failures, seat.worker if fenced else None)
                closed = {key for (key,) in rows}
            if len(closed) < len(ended):
                raise LeaseLost(set(ended) - closed)
            return await _count(db, seat, batch.counts | {"pending": added - len(closed)})

        return await self._run(step, tx)

    async def claim(self, seat: Seat, want: ClaimSize, /) -> Sequence[Claimed]:
        rooms = list(want.rooms), list(want.rooms.values())
        return await self._fetch(_CLAIM, seat.crawl, seat.worker, want.total, want.room, *rooms)

    async def claim_suspects(self, seat: Seat, strikes: int, limit: int, /) -> Sequence[Claimed]:
        return await self._fetch(_CLAIM_SUSPECTS, seat.crawl, seat.worker, strikes, limit)

    async def lost(self, seat: Seat, keys: Sequence[bytes], /) -> list[bytes]:
        return [key for (key,) in await self._fetch(_LOST, seat.crawl, seat.worker, keys)]

    async def claim_keys(self, seat: Seat, claims: Sequence[tuple[bytes, bytes]], /) -> list[bool]:
        firsts = dict(reversed(claims))

        async def step(db: Connection[Any]) -> list[bool]:
            await db.execute(_CLAIM_KEYS, seat.crawl, list(firsts), list(firsts.values()))
            owners = dict(map(tuple, await db.fetch(_OWNERS, seat.crawl, list(firsts))))
            return [owners.get(key) == by for key, by in claims]

        return await self._run(step)

    async def requeue(self, seat: Seat, which: Requeued, /) -> None:
        async def step(db: Connection[Any]) -> int:
            if which == "orphans":
                await db.execute(_END_STALLED)
            worker = [seat.worker] if which == "mine" else []
            moved: int = await db.fetchval(_REQUEUE[which], seat.crawl, *worker)
            if which == "failed":
                await _count(db, seat, {"failed": -moved, "pending": moved})
            return moved

        while await self._run(step) == _CHUNK:
            pass

    async def busy(self, crawl: int, /) -> bool:
        return bool((await self._fetch(_BUSY, crawl))[0][0])

    async def counts(self, crawl: int, /) -> dict[str, int]:
        return dict(await self._fetch(_COUNTS, crawl))

    async def failures(self, crawl: int, limit: int, /) -> list[bytes]:
        return [failure for (failure,) in await self._fetch(_FAILURES, crawl, limit)]

    async def drop(self, crawl: int, /, *, whole: bool) -> None:
        await self._purge(crawl, "tasks", "key", b"")
        await self.drop_notes(crawl)
        for table in ("heads", "counts", "workers") if whole else ("heads",):
            await self._fetch(f"DELETE FROM getgo_{table} WHERE crawl = $1", crawl)

    async def renew(self, seat: Seat, /) -> None:
        await self._fetch(_RENEW, seat.crawl, seat.worker, seat.lease)

    async def leases(self, crawl: int, /) -> tuple[float, dict[str, float]]:
        rows = await self._fetch(_LEASES, crawl)
        return rows[0][0], {worker: end for _, worker, end in rows if worker}

    async def revoke(self, crawl: int, workers: Sequence[str], /) -> None:
        await self._fetch(_REVOKE, crawl, workers)

    async def prepare_notes(self) -> None:
        await self._create("getgo_notes", _NOTES_TABLE)

    async def commit_with_receipts(
        self, tx: HookedTx, crawl: int, receipts: Mapping[str, bytes], check: Callable[[], Awaitable[None]], /
    ) -> None:
        async def step(db: Connection[Any]) -> None:
            rows = await db.fetch(_RECEIVE, crawl, list(receipts), list(receipts.values()))
            if taken := receipts.keys() - {name for (name,) in rows}:
                raise ReceiptsExist(taken)
            await check()

        await self._run(step, tx)

    async def has_notes(self, crawl: int, /) -> bool:
        return bool(await self._fetch(f"{_NOTES} LIMIT 1", crawl))

    async def drop_notes(self, crawl: int, /) -> None:
        await self._purge(crawl, "notes", "name", "")

    async def _purge(self, crawl: int, table: str, key: str, least: object) -> None:
        while last := await self._fetch(_PURGE.format(table=table, key=key), crawl, least):
            least = last[0][0]

    async def _create(self, table: str, statements: str) -> None:
        async def step(db: Connection[Any]) -> None:
            if not await db.fetchval(_HAS_TABLE, table):
                await db.execute("SELECT pg_advisory_xact_lock(hashtext('getgo state'))")
                if not await db.fetchval(_HAS_TABLE, table):
                    await db.execute(statements)

        await self._run(step)

    async def _fetch(self, query: str, *values: object) -> list[Any]:
        return [*map(tuple, await self._run(lambda db: db.fetch(query, *values)))]

    async def _run(self, step: Callable[[Connection[Any]], Awaitable[T]], tx: HookedTx | None = None) -> T:
        results: list[T] = []

        async def before_commit(db: Connection[Any]) -> None:
            await db.execute(_ENTER.format(lease=self._lease))
            results.append(await step(db))
            await db.execute(_LEAVE)

        alone, tx = tx is None, self._database.begin() if tx is None else tx
        tx.before_commit(before_commit)
        watching = asyncio.create_task(self._unblock())
        try:
            await tx.commit()
        except StorageError as error:
            if alone and isinstance(error.__cause__, InsufficientPrivilegeError | InvalidSchemaNameError):
                raise StorageError(f"{error} {_RIGHTS}") from error.__cause__
            raise
        finally:
            watching.cancel()
        return results[-1]

    async def _unblock(self) -> None:
        """While a transaction is slow, end any that a paused worker left open, since it may be in the way."""
        while not is_cancelled():
            await asyncio.sleep(1)
            tx = self._spare.begin()
            tx.before_commit(lambda db: db.execute(_END_STALLED))
            with suppress(StorageError):
                await tx.commit()


async def _count(db: Connection[Any], seat: Seat, counts: Mapping[str, int]) -> int:
    """Add to this worker's own rows, so that commits share no lock. Returns how many tasks are pending."""
    values = seat.crawl, seat.worker, list(counts), list(counts.values())
    pending: int = await db.fetchval(_COUNT, *values)
    return pending + counts["pending"]
