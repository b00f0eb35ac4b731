"""What a release stored opens whole: state, journals, the cache and tracking tables. write.py made it."""

import asyncio
import csv
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import asyncpg
import pytest
import redis
from released.crawls import PRODUCTS, raised, shop, with_rules, with_tasks

from getgo.backends.changes import changes
from getgo.backends.state import status
from getgo.testing import FakeClient

NAMES = sorted(f"Tea {number}" for number in PRODUCTS)


@pytest.fixture(
    autouse=True, params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name
)
def unpacked(request, tmp_path, monkeypatch):
    shutil.unpack_archive(
        request.param, tmp_path, **({"filter": "data"} if sys.version_info >= (3, 12) else {})
    )
    monkeypatch.chdir(tmp_path)


def query(location, sql):
    async def ask():
        connection = await asyncpg.connect(location)
        try:
            return await (connection.fetch(sql) if sql.startswith("SELECT") else connection.execute(sql))
        finally:
            await connection.close()

    if location.startswith("postgres"):
        return asyncio.run(ask())
    with closing(sqlite3.connect(location)) as connection:
        return connection.execute(sql).fetchall()


def seen(location):
    """The rows that have no key, so that no upsert hides a double."""
    return sorted(name for (name,) in query(location, "SELECT seen FROM items"))


def pages_in(client):
    return [request.url for request in client.requests if not request.url.endswith("robots.txt")]


@pytest.mark.parametrize(("name", "done"), [("early.csv", 1), ("late.csv", 20)])
def test_a_rules_crawl_into_a_file_goes_on(name, done):
    (before,) = asyncio.run(status(f"{name}.state"))
    report = with_rules(name, client := shop(), state=f"{name}.state")
    with open(name, encoding="utf-8-sig") as file:
        assert sorted(row["name"] for row in csv.DictReader(file)) == NAMES
    assert (before.done, len(pages_in(client)), report.resumed) == (done, 38 - done, True)
    assert report.fill_rates == {"product.name": 1, "product.price": 1, "product.note": 1 / 30}
    assert not (report.warnings or report.crawl.tally)


@pytest.mark.parametrize(("to", "state"), [("early.db", "early.db"), ("apart.db", "apart.state")])
def test_a_task_crawl_into_sqlite_goes_on(to, state):
    report = with_tasks(to, state=state)
    assert (seen(to), report.resumed, report.crawl.tally) == (NAMES, True, {"teas": 30})


def test_a_crawl_with_state_in_redis_goes_on(dsn, redis_url):
    query(dsn, Path("apart.sql").read_text())
    with redis.Redis.from_url(redis_url) as client:
        for command in json.loads(Path("apart.redis.json").read_text()):
            name, *words = map(bytes.fromhex, command)
            client.execute_command(name.decode(), *words)
    report = with_tasks(dsn, state=redis_url)
    assert (seen(dsn), report.resumed, report.crawl.tally) == (NAMES, True, {"teas": 30})


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_tracked_run_goes_on_and_is_compared_with_the_one_before(request, kind):
    to = "tracked.db" if kind == "sqlite" else request.getfixturevalue("dsn")
    if kind == "postgres":
        query(to, Path("tracked.sql").read_text())
    assert with_tasks(to, shop(raised, products=set(PRODUCTS) - {21}), state=to, track=True).resumed
    assert [(each.kind, each.key["name"], each.new) for each in asyncio.run(changes(to))] == [
        *(("changed", f"Tea {number}", {"price": number + 100}) for number in (0, 10, 20)),
        ("gone", "Tea 21", {}),
    ]


def test_the_cache_answers_everything():
    report = with_tasks("again.db", client := FakeClient(), cache="cache")
    assert (seen("again.db"), report.ok, client.requests) == (NAMES, True, [])
