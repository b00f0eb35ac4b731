"""Items in PostgreSQL."""

from getgo.backends.postgres.database import Postgres, PostgresTx

__all__ = ["Postgres", "PostgresTx"]
