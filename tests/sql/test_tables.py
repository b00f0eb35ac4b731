"""What both databases do with tables of their own making and of the user's."""

import asyncio
import random
import sqlite3
import subprocess
import sys
from dataclasses import dataclass, make_dataclass
from decimal import Decimal
from typing import Annotated

import pytest

from getgo import ItemError, KeepIfNone, Key, Report, Settings, StorageError, UsageError
from getgo.backends.sqlite import SQLite
from getgo.items.shape import Record, Shape


@dataclass
class Book:
    sku: Annotated[str | None, Key]
    title: Annotated[str | None, KeepIfNone] = None
    stock: int | None = None


@pytest.mark.parametrize("value", [3.9, Decimal("19.99"), True, "3", 2**63])
async def test_an_int_field_is_never_cut(db, value):
    with pytest.raises(ItemError, match=r"Book\.stock"):
        await db.store(Book("a", stock=value))


async def test_a_key_of_none_is_refused(db):
    with pytest.raises(ItemError, match=r"Book\.sku is None"):
        await db.store(Book(None))


async def test_a_very_long_key_is_still_a_key(db):
    long = random.Random(1).randbytes(4000).hex()
    await db.store(Book("short"))
    await db.store(Book(long, "a"), Book(long + "x"))
    await db.store(Book(long, stock=2), Book("short"))
    assert await db.query("SELECT title, stock FROM book ORDER BY sku") == [
        ("a", 2),
        (None, None),
        (None, None),
    ]


async def test_long_names_stay_apart(db):
    await db.store({"é" * 40 + "a": 1, "é" * 40 + "b": 2})
    assert await db.query("SELECT * FROM items") == [(1, 2)]


async def test_a_users_table_keeps_its_defaults_and_needs_no_unique_index(db):
    await db.query(
        "CREATE TABLE book (SKU text, Title text NOT NULL, stock int NOT NULL DEFAULT 7, mine int DEFAULT 1)"
    )
    await db.store(Book("a", "A"), Book("b", "B", 2))
    await db.store(Book("a", None, 3), Book("c", "C"))
    assert await db.query("SELECT * FROM book ORDER BY 1") == [
        ("a", "A", 3, 1),
        ("b", "B", 2, 1),
        ("c", "C", 7, 1),
    ]
    with pytest.raises(ItemError, match=r"(?i)Book\.title"):
        await db.store(Book("d"))


async def test_the_database_numbers_rows_and_computes_columns(db):
    if db.kind is SQLite and sqlite3.sqlite_version_info < (3, 31):
        pytest.skip("this SQLite has no generated columns")
    twice = "GENERATED ALWAYS AS (net * 2) STORED"
    number = "INTEGER" if db.kind is SQLite else "int GENERATED ALWAYS AS IDENTITY"
    await db.query(f"CREATE TABLE line (id {number} PRIMARY KEY, net int, twice int {twice})")
    line = make_dataclass("Line", ["id", "net", "twice"])
    await db.store(line(None, 1, None), line(None, 2, None))
    await db.store(line(1, 5, None))
    assert await db.query("SELECT * FROM line ORDER BY id") == [(1, 5, 10), (2, 2, 4)]
    with pytest.raises(ItemError, match=r"Line\.twice.*computes"):
        await db.store(line(3, 1, 1))


async def test_any_mix_of_stores_and_deletes_acts_as_if_done_one_by_one(db):
    chance, model = random.Random(2), {}
    for _ in range(10):
        tx = db.backend.begin()
        for _ in range(40):
            book = Book(chance.choice("abcdef"), chance.choice([None, "x", "y"]), chance.choice([None, 1]))
            if chance.random() < 0.15:
                tx.delete(book)
                model.pop(book.sku, None)
            else:
                tx.store(book)
                model[book.sku] = (book.sku, book.title or model.get(book.sku, (0, None))[1], book.stock)
        await tx.commit()
        assert await db.query("SELECT * FROM book ORDER BY sku") == sorted(model.values())


async def test_a_riding_step_shares_the_fate_of_the_items(db):
    await db.query("CREATE TABLE marks (n int)")

    async def commit(book):
        tx = db.backend.begin()
        tx.before_commit(lambda connection: connection.execute("INSERT INTO marks VALUES (1)"))
        tx.store(book)
        await tx.commit()
        return tx

    with pytest.raises(ItemError):
        await commit(Book(None))
    used = await commit(Book("a"))
    assert await db.query("SELECT * FROM marks, book") == [(1, "a", None, None)]
    with pytest.raises(UsageError, match="used once"):
        used.store(Book("b"))


async def test_writers_may_create_grow_and_fill_one_table_at_once(db):
    async def writer(number):
        async with db.another() as backend:
            for round_ in range(4):
                tx = backend.begin()
                for sku in random.Random(number).sample(range(300), 300):
                    tx.store(Book(str(sku)))
                tx.store({"value": [None, 1, 2.75, 4][(number + round_) % 4], f"own{number}": 1})
                await tx.commit()

    await asyncio.gather(*map(writer, range(4)))
    assert await db.query("SELECT (SELECT count(*) FROM book), count(*), sum(value) FROM items") == [
        (300, 16, 31)
    ]


async def test_sqlite_keeps_each_dict_value_as_it_is(lite):
    values = [None, 1, 2.5, "007", "1.10", 2**53 + 1, b"\0", "a\0b"]
    await lite.store(*({"value": value} for value in [*values, 10**25 + 1]))
    assert await lite.query("SELECT * FROM items") == [(value,) for value in [*values, str(10**25 + 1)]]


async def test_sqlite_sorts_decimals_as_numbers_and_never_rounds_them(lite):
    price = make_dataclass("Price", [("amount", Decimal)])
    amounts = [Decimal(text) for text in ("100", "9.99", "-1.5", "10.10", "9007199254740993")]
    await lite.store(*map(price, amounts))
    assert [Decimal(str(each)) for (each,) in await lite.query("SELECT * FROM price ORDER BY 1")] == sorted(
        amounts
    )
    with pytest.raises(ItemError, match=r"Price\.amount.*15 digits"):
        await lite.store(price(Decimal(1) / 3))


@pytest.mark.parametrize(
    "item",
    [{"code": "00123"}, {"code": "1.10"}, {"ratio": float("nan")}, {"ratio": 2**53 + 1}, {"n": 1, "N": 2}],
)
async def test_sqlite_refuses_what_a_column_would_change(lite, item):
    await lite.query("CREATE TABLE items (code string, ratio real)")
    with pytest.raises(ItemError, match=rf"dict\.{next(iter(item))}"):
        await lite.store(item)


async def test_a_full_sqlite_file_is_a_storage_error(lite):
    tx = lite.backend.begin()
    tx.before_commit(lambda connection: connection.execute("PRAGMA max_page_count = 5"))
    tx.store({"text": "x" * 100_000})
    with pytest.raises(StorageError, match="full"):
        await tx.commit()


@pytest.mark.parametrize(
    ("name", "why"), [("no/a.db", "folder does not exist"), ("text.db", "not a database")]
)
async def test_a_wrong_sqlite_file_fails_at_the_start(tmp_path, name, why):
    (tmp_path / "text.db").write_text("notes " * 100)
    with pytest.raises(StorageError, match=why):
        await SQLite(f"sqlite:///{tmp_path / name}").start_run(Settings())


async def test_postgres_shows_nul_and_says_so(pg):
    await pg.store({"text": "a\0b", "nested": ["\0", "\\u0000"]})
    await pg.backend.end_run(report := Report())
    assert await pg.query("SELECT text, nested ->> 0, nested ->> 1 FROM items") == [("a␀b", "␀", "\\u0000")]
    assert [warning.split(":")[0] for warning in report.warnings] == ["dict.text", "dict.nested"]


def test_sqlite_does_not_load_asyncpg():
    code = "import sys, getgo.backends.changes; sys.exit('asyncpg' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_equal_decimals_are_one_key(db):
    size = make_dataclass("Size", [("id", Decimal), ("stock", int)])
    await db.store(size(Decimal("10.0"), 1), size(Decimal("10.00"), 2), size(Decimal(10), 3))
    assert await db.query("SELECT id, stock FROM size") == [(10, 3)]


async def test_a_key_that_is_not_the_tables_is_named_as_the_cause(db):
    await db.store(make_dataclass("Size", [("id", int)])(1))
    with pytest.raises(ItemError, match=r"key \(none\) is not the table's"):
        await db.store(Record(Shape("size"), {"id": 1}))
