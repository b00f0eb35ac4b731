"""Opening and closing a SQLite file, for items and for state."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from getgo.errors import UsageError

OLDEST = (3, 26)

BUSY_SECONDS = 0.25
"""How long SQLite waits for another writer before the event loop gets the chance to cancel."""
WRITE_AHEAD = "PRAGMA journal_mode = WAL"
"""With a write-ahead log, people can read the file while a crawl writes it."""


def connect(path: Path, timeout: float) -> sqlite3.Connection:
    """A connection that begins no transaction by itself. Raises `UsageError` if SQLite is too old."""
    if sqlite3.sqlite_version_info < OLDEST:
        raise UsageError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and getgo needs {OLDEST[0]}.{OLDEST[1]} or "
            "later. Use a Python that brings its own, such as uv's or conda-forge's."
        )
    # A file that was left in write-ahead mode is read through an index, which SQLite makes beside it.
    frozen = not os.access(path.parent, os.W_OK) and _is_left_in_wal(path)
    name = f"{path.as_uri()}?mode=ro&immutable=1" if frozen else path
    return sqlite3.connect(name, timeout=timeout, isolation_level=None, check_same_thread=False, uri=frozen)


def _is_left_in_wal(path: Path) -> bool:
    """It cannot be read as it is, and no log holds a part of it."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
        try:
            probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return not (is_busy(error) or any(os.path.exists(f"{path}-{end}") for end in ("wal", "journal")))
    return False


def close(connection: sqlite3.Connection, *, wrote: bool) -> None:
    """The last writer to leave ends write-ahead mode, so that any program can read a read-only copy."""
    with closing(connection), suppress(sqlite3.Error):
        if wrote:
            connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


def reason_for(error: sqlite3.Error) -> str:
    remedy = ". Another program has a query or a transaction open on it: end that, or close the program"
    return str(error) + remedy * is_busy(error)


def is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
