import sqlite3
from contextlib import closing

import asyncpg
import pytest

from getgo.backends.postgres import Postgres
from getgo.backends.sqlite import SQLite
from getgo.testing.backend_contract import BackendContract


class TestSQLite(BackendContract):
    @pytest.fixture
    def backend(self, tmp_path):
        return SQLite(tmp_path / "items.db")

    def read(self, backend, table):
        with closing(sqlite3.connect(backend.path)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(f"SELECT * FROM {table}")]


class TestPostgres(BackendContract):
    @pytest.fixture
    def backend(self, pg):
        return Postgres(pg.location)

    async def read(self, backend, table):
        connection = await asyncpg.connect(backend.exactly_once().dsn)
        try:
            return await connection.fetch(f"SELECT * FROM {table}")
        finally:
            await connection.close()
