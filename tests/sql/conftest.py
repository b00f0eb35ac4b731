import sqlite3
from contextlib import closing

import asyncpg
import pytest

from getgo.backends.postgres import Postgres
from getgo.backends.sqlite import SQLite


class Place:
    """An empty database: `backend` writes to it as getgo does, and `query` as its owner does."""

    def __init__(self, kind, location):
        self.kind, self.location = kind, location
        self.backend = self.another()

    def another(self, **options):
        return self.kind(self.location, **options)

    async def store(self, *items):
        tx = self.backend.begin()
        for item in items:
            await tx.store(item)
        await tx.commit()

    async def query(self, *statements):
        """The rows of the last statement, as tuples."""
        if self.kind is SQLite:
            with closing(sqlite3.connect(self.location, isolation_level=None)) as connection:
                return [connection.execute(each).fetchall() for each in statements][-1]
        connection = await asyncpg.connect(self.location)
        try:
            return [[tuple(row) for row in await connection.fetch(each)] for each in statements][-1]
        finally:
            await connection.close()


@pytest.fixture(scope="session")
def reused_dsn(postgres_server):
    return postgres_server.new_database()


@pytest.fixture
async def pg(reused_dsn):
    # Emptying a database is many times quicker than making one.
    place = Place(Postgres, reused_dsn)
    await place.query("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    async with place.backend:
        yield place


@pytest.fixture
async def lite(tmp_path):
    place = Place(SQLite, tmp_path / "items.db")
    async with place.backend:
        yield place


@pytest.fixture(params=["lite", "pg"])
def db(request):
    return request.getfixturevalue(request.param)
