"""What the last tracked run found: new, changed and gone rows."""

from __future__ import annotations

import os
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeVar

from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.tracking import check_tracking_format
from getgo.backends.sql.values import from_json
from getgo.backends.sqlite import SQLite
from getgo.errors import UsageError, nearest
from getgo.installed import scheme_of

T = TypeVar("T")
_LAST_RUNS = "SELECT crawl, max(run) FROM getgo_runs GROUP BY crawl ORDER BY 2 DESC"
_CHANGES = """
    SELECT kind, table_name, key, old, new, first_seen, last_seen
    FROM getgo_changes c JOIN getgo_rows USING (crawl, table_name, digest)
    WHERE crawl = {crawl} AND c.run = {run}
    ORDER BY table_name, CASE kind WHEN 'new' THEN 0 WHEN 'changed' THEN 1 ELSE 2 END, key
"""


@dataclass(frozen=True)
class Change:
    """One row. Its values are as JSON has them, with fractions as `Decimal`."""

    kind: Literal["new", "changed", "gone"]
    table: str
    key: dict[str, Any]
    old: dict[str, Any]
    """The fields that changed, as they were. For a gone row all of them, for a new one none."""
    new: dict[str, Any]
    """The fields that changed, as they are. For a new row all of them, for a gone one none."""
    first_seen: datetime
    last_seen: datetime


async def changes(location: str | os.PathLike[str], name: str | None = None) -> list[Change]:
    """The changes of the last tracked run in a SQLite file or at a PostgreSQL URL, or of the crawl `name`.

    Raises `UsageError` if there was no such run, and `StorageError` if the database cannot be read.
    """

    async def read(db: Dialect) -> list[Change]:
        crawl, run = await _last_run(db, name)
        rows = await db.fetch(_CHANGES.format(crawl=db.text_slot.format(1), run=run), [(crawl,)])
        return [_change(*row) for row in rows]

    return await _asked(location, read)


async def last_tracked(location: str | os.PathLike[str], name: str | None = None) -> tuple[str, float]:
    """The name of the crawl whose `changes` those are, and when it started. Raises as `changes` does."""
    crawl, run = await _asked(location, lambda db: _last_run(db, name))
    return crawl, run / 1e6


async def _last_run(db: Dialect, name: str | None) -> tuple[str, int]:
    runs = dict(map(tuple, await db.fetch(_LAST_RUNS, [()]))) if await check_tracking_format(db) else {}
    if not runs:
        raise UsageError("this database has no tracked run. Run the crawl with --track, or track=True.")
    crawl = next(iter(runs)) if name is None else name
    if crawl not in runs:
        raise UsageError(f'no tracked crawl is called "{crawl}".{nearest(crawl, runs)}')
    return crawl, runs[crawl]


async def _asked(location: str | os.PathLike[str], read: Callable[[Dialect], Coroutine[Any, Any, T]]) -> T:
    where = os.fspath(location)
    if (scheme := scheme_of(where)) in ("postgres", "postgresql"):
        from getgo.backends.postgres import Postgres

        async with Postgres(where) as postgres:
            return await postgres.transact(read)
    if scheme not in (None, "sqlite"):
        raise UsageError("changes are tracked in a SQLite file or at a postgresql:// URL")
    async with SQLite(where) as sqlite:
        if not sqlite.path.is_file():
            raise UsageError(f"there is no file {sqlite.path}")
        return await sqlite.transact(read, writing=False)


def _change(kind: Any, table: str, key: str, old: str, new: str, *seen: object) -> Change:
    first_seen, last_seen = (datetime.fromisoformat(str(each)) for each in seen)
    return Change(kind, table, from_json(key), from_json(old), from_json(new), first_seen, last_seen)
