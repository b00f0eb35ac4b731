import asyncio
import json
import traceback
from dataclasses import make_dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import asyncpg
import pytest
from servers import PostgresServer, free_port
from sql.flaky_proxy import FlakyProxy

from getgo import ItemError, Settings, StorageError, UsageError
from getgo.backends.postgres import Postgres, PostgresTx

NOON = datetime(2026, 1, 1, 12)


async def commit(tx, *items):
    for item in items:
        await tx.store(item)
    await tx.commit()


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([None, 1, 19.99], [None, 1.0, 19.99]),
        ([2**53 + 1, 0.1], [2**53 + 1, Decimal("0.1")]),
        ([0.1 + 0.2, 10**30], [Decimal("0.30000000000000004"), 10**30]),
        ([7, "007", True], ["7", "007", "true"]),
        (["a", [1], 2], ['"a"', "[1]", "2"]),
        ([None, NOON], [None, NOON]),
    ],
)
async def test_a_dict_column_widens_to_hold_every_value(pg, values, stored):
    for number, value in enumerate(values):
        await pg.store({"n": number, "value": value})
    assert [value for (value,) in await pg.query("SELECT value FROM items ORDER BY n")] == stored


async def test_a_column_that_someone_else_changed_is_noticed(pg):
    await pg.store({"value": 1})
    await pg.query("ALTER TABLE items ALTER value TYPE real", "COMMENT ON COLUMN items.value IS NULL")
    with pytest.raises(ItemError, match="rounded"):
        await pg.store({"value": 2**24 + 1})


@pytest.mark.parametrize(
    ("column", "good", "stored", "bad"),
    [
        ("smallint", "3", 3, 40_000),
        ("integer", 3.0, 3, "007"),
        ("real", 0.5, 0.5, 0.123456789),
        ("real", 2, 2, 1e300),
        ("float8", Decimal("0.1"), 0.1, 2**53 + 1),
        ("numeric(4,2)", 19.99, Decimal("19.99"), Decimal("19.999")),
        ("numeric(4,2)", Decimal("1.500"), Decimal("1.5"), 100),
        ("varchar(3)", "abc", "abc", "abc "),
        ("code", "ab", "ab", "abc"),
        ("varchar(2)[]", ["a", None], ["a", None], ["abc"]),
        ("int[]", [[1], [2]], [[1], [2]], [1.5]),
        ("mood[]", ["glad"], ["glad"], ["cross"]),
        ("uuid", str(UUID(int=1)), UUID(int=1), "x"),
        ("date", "2026-01-01", NOON.date(), NOON),
        ("timestamptz(0)", NOON, NOON.replace(tzinfo=UTC), NOON.replace(microsecond=1)),
        ("timestamp", "2026-01-01T13:00+01:00", NOON, "noon"),
        ("jsonb", "a", '"a"', float("nan")),
    ],
)
async def test_a_users_column_takes_only_what_it_holds_exactly(pg, column, good, stored, bad):
    await pg.query(
        "CREATE TYPE mood AS ENUM ('glad')",
        "CREATE DOMAIN code varchar(2)",
        f"CREATE TABLE items (v {column})",
    )
    await pg.store({"v": good})
    with pytest.raises(ItemError, match=r"dict\.v: items\.v \("):
        await pg.store({"v": bad})
    assert await pg.query("SELECT v FROM items") == [(stored,)]


async def test_parents_are_written_first_and_a_broken_constraint_is_an_item_error(pg):
    await pg.query("CREATE TABLE shop (id int PRIMARY KEY)", "CREATE TABLE items (shop int REFERENCES shop)")
    await pg.store({"shop": 1}, make_dataclass("Shop", ["id"])(1))
    with pytest.raises(ItemError, match=r"Key \(shop\)=\(2\)"):
        await pg.store({"shop": 2})


async def test_a_step_that_swallows_an_error_does_not_look_like_a_commit(pg):
    tx = pg.backend.begin()
    tx.before_commit(
        lambda connection: asyncio.gather(connection.execute("SELECT 1 / 0"), return_exceptions=True)
    )
    with pytest.raises(StorageError, match="aborted"):
        await tx.commit()


async def test_a_full_disk_is_a_storage_error(pg):
    tx = pg.backend.begin()
    tx.before_commit(lambda connection: connection.execute("DO $$ BEGIN RAISE disk_full; END $$"))
    with pytest.raises(StorageError, match="disk_full"):
        await tx.commit()


async def test_a_new_column_does_not_wait_for_ever_behind_a_reader(pg):
    await pg.store({"a": 1})
    reader = await asyncpg.connect(pg.location)
    await reader.execute("BEGIN; SELECT * FROM items")
    async with pg.another(patience=0.2) as backend:
        await commit(backend.begin(), {"a": 2})
        with pytest.raises(StorageError, match="lock timeout"):
            await commit(backend.begin(), {"b": 1})
    await reader.close()


@pytest.mark.parametrize("fault", ["drop", "lose_commit", "lose_commit_reply"])
@pytest.mark.parametrize("whole_run", [False, True])
async def test_a_dropped_connection_loses_and_doubles_nothing(pg, fault, whole_run):
    with FlakyProxy(pg.location) as proxy:
        async with Postgres(proxy.dsn) as backend:
            await backend.start_run(Settings())
            tx = PostgresTx(proxy.dsn) if whole_run else backend.begin()
            for number in range(3000):
                await tx.store({"n": number, "text": "x" * 1000})
            getattr(proxy, fault)()
            await tx.commit()
    assert proxy.faults == (fault != "drop")
    assert await pg.query("SELECT count(*), count(DISTINCT n) FROM items") == [(3000, 3000)]


async def test_a_restart_is_ridden_out_though_it_reuses_the_transactions_number():
    with PostgresServer() as server, FlakyProxy(dsn := server.new_database()) as proxy:

        async def restart_and_commit_others():
            server.crash()
            server.start()
            async with Postgres(dsn) as other:
                for _ in range(3):
                    await commit(other.begin(), {"n": 0})

        async with Postgres(proxy.dsn, patience=1) as backend:
            await commit(backend.begin(), {"n": 0})
            proxy.lose_commit(then=lambda: asyncio.run(restart_and_commit_others()))
            await commit(backend.begin(), {"n": 1})
            assert await backend.transact(lambda db: db.fetch("SELECT sum(n) FROM items", [()])) == [(1,)]
            server.crash()
            with pytest.raises(StorageError, match="cannot use PostgreSQL"):
                await commit(backend.begin(), {"n": 2})
        server.start()


@pytest.mark.parametrize(
    "shape", ["postgresql://u:{}@127.0.0.1:{}/d", "postgresql://127.0.0.1:{}/x@127.0.0.1:{}/d"]
)
async def test_a_wrong_url_fails_at_the_start_without_its_password(shape):
    password = "hunter" + "2"
    with pytest.raises((StorageError, UsageError)) as caught:
        await Postgres(shape.format(password, free_port())).start_run(Settings())
    assert password not in "".join(traceback.format_exception(caught.value))


async def test_a_whole_run_transaction_sends_as_it_goes_and_rolls_back_whole(pg):
    others = "SELECT count(backend_xid) FROM pg_stat_activity WHERE datname = current_database()"
    tx = PostgresTx(pg.location)
    for _ in range(30):
        await tx.store({"text": "x" * 100_000})
    assert await pg.query(others) == [(1,)]
    await tx.rollback()
    assert await pg.query(f"SELECT ({others}), to_regclass('items')") == [(0, None)]
    with pytest.raises(UsageError, match="used once"):
        await tx.commit()


@pytest.mark.parametrize(
    "open_", [asyncpg.connect, lambda dsn: asyncpg.create_pool(dsn, min_size=1, max_size=1)]
)
async def test_the_users_connection_or_pool_stays_open_and_belongs_to_its_loop(pg, open_):
    own = await open_(pg.location)
    if isinstance(own, asyncpg.Connection):
        await own.set_type_codec("jsonb", encoder=json.dumps, decoder=json.loads, schema="pg_catalog")
    await commit(PostgresTx(own), {"n": 1, "tags": ["a"]})
    async with Postgres(own) as backend:
        await commit(backend.begin(), {"n": 2.75, "tags": ["b"]})
    with pytest.raises(UsageError, match="arun"):
        await asyncio.to_thread(asyncio.run, commit(PostgresTx(own), {"n": 3}))
    assert await own.fetch("SELECT n, tags ->> 0 FROM items ORDER BY n") == [(1, "a"), (2.75, "b")]
    await own.close()


async def test_a_wrong_password_is_reported_at_once_and_not_shown(pg, postgres_server):
    rules = Path(postgres_server.folder, "data", "pg_hba.conf")
    rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    await pg.query("CREATE USER guarded PASSWORD 'right'", "SELECT pg_reload_conf()", "SELECT pg_sleep(0.5)")
    with pytest.raises(StorageError, match="password authentication failed") as caught:
        await Postgres(pg.location.replace("postgres@", "guarded:hunter2@")).start_run(Settings())
    assert "hunter2" not in str(caught.value)
