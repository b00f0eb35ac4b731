"""Items in a SQLite file."""

from getgo.backends.sqlite.database import SQLite

__all__ = ["SQLite"]
