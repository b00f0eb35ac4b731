"""Durable state: a crawl's frontier in SQLite, PostgreSQL or Redis.

Each `open_` function takes the state's location, the database that items go to (None for a bare storer)
and the settings. It raises `UsageError` for a strategy that could lose or double an item.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from getgo.backends.state.catalog import read_all_totals
from getgo.backends.state.frontier import DurableFrontier
from getgo.backends.state.sqlite import SQLiteStore
from getgo.backends.state.strategies import (
    AtLeastOnce,
    CommitStrategy,
    MarkedFile,
    OneTransaction,
    SqlReceipts,
    WithReceipts,
)
from getgo.errors import UsageError, require
from getgo.installed import scheme_of
from getgo.protocols import ExactlyOnce, Journal, Receipts, SqlAddress, offers

if TYPE_CHECKING:
    from getgo.backends.state.store import SQLStore, Store
    from getgo.protocols import Database, Frontier
    from getgo.report import CrawlTotals
    from getgo.settings import Settings

__all__ = ["open_postgres", "open_redis", "open_sqlite", "status"]


def open_sqlite(location: str, database: Database | None, settings: Settings) -> Frontier:
    """State in the file at `location`, a path or a `sqlite:` URL, for one process at a time."""
    return _frontier(_sqlite(location), database, settings)


def open_postgres(location: str, database: Database | None, settings: Settings) -> Frontier:
    """State in PostgreSQL, which machines can share."""
    return _frontier(_postgres(location, settings.lease), database, settings)


def open_redis(location: str, database: Database | None, settings: Settings) -> Frontier:
    """State in Redis, which machines can share."""
    return _frontier(_redis(location), database, settings)


async def status(location: str) -> list[CrawlTotals]:
    """The latest crawl of each name in the state at `location`, running or not. It changes nothing.

    Raises `UsageError` if there is no such state or it is newer, and `StorageError` if it cannot be read.
    """
    store: Store
    match scheme_of(location):
        case "postgres" | "postgresql":
            store = _postgres(location)
        case "redis" | "rediss":
            store = _redis(location)
        case None | "sqlite":
            store = _sqlite(location)
            if not store.path.is_file():
                raise UsageError(f"there is no state at {store.path}")
        case scheme:
            raise UsageError(f"state is kept in a file, PostgreSQL or Redis, not at a {scheme}: URL")
    try:
        return await read_all_totals(store) if await store.connect(None) else []
    finally:
        await store.aclose()


def _sqlite(location: str) -> SQLiteStore:
    if scheme_of(location):
        from getgo.backends.sqlite import SQLite

        return SQLiteStore(Path(SQLite(location).path).resolve())
    return SQLiteStore(Path(location).expanduser().resolve())


def _postgres(dsn: str, lease: float = 30.0) -> SQLStore:
    from getgo.backends.state.postgres import PostgresStore

    return PostgresStore(dsn, lease)


def _redis(url: str) -> Store:
    require("redis", "redis", "State in Redis")
    from getgo.backends.state.redis import RedisStore

    return RedisStore(url)


def _frontier(store: Store, database: Database | None, settings: Settings) -> Frontier:
    return DurableFrontier(store, _strategy_for(store, database, settings), settings)


def _strategy_for(store: Store, database: Database | None, settings: Settings) -> CommitStrategy:
    if not offers(database, ExactlyOnce):
        return AtLeastOnce(store)
    match database.exactly_once():
        case Receipts() as receipts:
            return WithReceipts(store, database, receipts, f"this {type(database).__name__}")
        case Journal() as journal:
            if _local(store, journal.path, ".state") == (path := journal.path.resolve()):
                raise UsageError(
                    f"{path} cannot be both the output and the state. Keep the state in {path.name}.state."
                )
            return MarkedFile(store, journal)
        case SqlAddress(path=Path() as path):
            if _local(store, path, "") == path.resolve():
                return OneTransaction(store)
            beside_items: SQLStore = SQLiteStore(path.resolve())
        case SqlAddress(dsn=str() as dsn):
            if dsn == store.location:
                return OneTransaction(store)
            beside_items = _postgres(dsn, settings.lease)
        case SqlAddress():
            raise UsageError("with state, give Postgres a URL rather than a connection or a pool")
        case other:
            raise UsageError(f"{type(database).__name__}.exactly_once gave {other!r}, which is no Receipts")
    return WithReceipts(store, database, SqlReceipts(beside_items), beside_items.label)


def _local(store: Store, output: Path, suffix: str) -> Path:
    """The state's file. Raises `UsageError` for a state on a server."""
    if not isinstance(store, SQLiteStore):
        raise UsageError(
            f"items in {output.name} cannot be kept exact by state in {store.label}, which other "
            f"machines may share. Send the items to PostgreSQL, or keep the state in {output.name}{suffix}."
        )
    return store.path
