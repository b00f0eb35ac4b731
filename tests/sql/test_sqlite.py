"""SQLite files as people have them."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, make_dataclass
from decimal import Decimal

import pytest

from getgo import HTMLTask, ItemError, Settings, StorageError, UsageError, run
from getgo.backends.sqlite import SQLite, file

Book = make_dataclass("Book", [("id", int), ("price", Decimal), ("new", bool), ("sold", int), "more"])

# Root may write anywhere, so the reader gives that up once it has imported what it needs.
READER = """
import asyncio, concurrent.futures.thread, os, sqlite3, sys
from getgo.backends.changes import changes
from getgo.backends.state import status
if os.geteuid() == 0:
    os.setgid(65534), os.setuid(65534)
print(asyncio.run(status(sys.argv[1]))[0].items, len(asyncio.run(changes(sys.argv[1]))))
print(sqlite3.connect(sys.argv[1]).execute("SELECT id FROM book").fetchall())
"""


@dataclass
class Books(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store(Book(1, Decimal(2), True, 3, "a"))


@pytest.mark.skipif(os.name != "posix", reason="folders have other permissions")
def test_a_finished_file_is_read_in_a_read_only_folder(site):
    site.page("/", "<h1>A</h1>")
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "a?b #1.db")

        def read():
            os.chmod(folder, 0o555)
            ran = subprocess.run([sys.executable, "-c", READER, path], capture_output=True, text=True)
            os.chmod(folder, 0o755)
            return ran.stdout.splitlines()

        run(Books(site.url()), path, state=path, track=True)
        assert read() == ["1 1", "[(1,)]"]
        with closing(sqlite3.connect(path)) as db:  # As earlier releases left it.
            db.execute("PRAGMA journal_mode = WAL")
        assert read()[:1] == ["1 1"]


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 37), reason="this SQLite has no STRICT tables")
async def test_a_strict_table_gets_columns_of_its_own_types(lite):
    await lite.query("CREATE TABLE book (id INT PRIMARY KEY, code BLOB) STRICT, WITHOUT ROWID")
    await lite.store(Book(1, Decimal("1.5"), True, 3, "007"), Book(2, Decimal(2), False, 4, 7))
    assert await lite.query("SELECT price, new, sold, more FROM book") == [(1.5, 1, 3, "007"), (2, 0, 4, 7)]
    with pytest.raises(ItemError, match="refused"):
        await lite.store(make_dataclass("Book", ["id", "code"])(3, "text"))


async def test_a_view_with_triggers_is_written_like_a_table(lite):
    await lite.query(
        "CREATE TABLE kept (number INTEGER PRIMARY KEY, title TEXT)",
        "CREATE VIEW book AS SELECT number AS id, title FROM kept",
        "CREATE TRIGGER a INSTEAD OF INSERT ON book BEGIN INSERT INTO kept VALUES (new.id, new.title); END",
        """CREATE TRIGGER b INSTEAD OF UPDATE ON book
        BEGIN UPDATE kept SET title = new.title WHERE number = old.id; END""",
    )
    book = make_dataclass("Book", ["id", "title"])
    await lite.store(book(1, "a"), book(2, "b"))
    await lite.store(book(2, "c"), book(3, "d"))
    assert await lite.query("SELECT * FROM kept") == [(1, "a"), (2, "c"), (3, "d")]
    with pytest.raises(ItemError, match="Cannot add a column to a view"):
        await lite.store(make_dataclass("Book", ["id", "price"])(1, 2))


async def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "OLDEST", (9, 1))
    with pytest.raises(UsageError, match=r"has SQLite 3\..*needs 9\.1 or later"):
        await SQLite(tmp_path / "items.db").start_run(Settings())
    assert not list(tmp_path.iterdir())


async def test_a_query_that_is_open_at_the_start_is_waited_for_and_then_named(lite):
    await lite.store({"n": 1}, {"n": 2})
    await lite.backend.aclose()
    with closing(sqlite3.connect(lite.location)) as viewer:
        cursor = viewer.execute("SELECT * FROM items")
        with pytest.raises(StorageError, match="Another program has a query"):
            await lite.another(patience=0.1).start_run(Settings())
        cursor.fetchall()
        await lite.store({"n": 3})
