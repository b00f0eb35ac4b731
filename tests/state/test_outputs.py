"""Outputs and states together, through `run`."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pytest

from getgo import HTMLTask, RunFailed, UsageError, arun, run
from getgo.backends.state.sqlite import SQLiteStore
from getgo.errors import StorageError


@dataclass
class Page(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"title": root.text("h1")})
        for url in root.links():
            ctx.follow(Page(url))


@pytest.fixture
def start(site):
    for number in range(1, 4):
        site.page(f"/{number}", f"<h1>{number}</h1>")
    return Page(site.page("/0", "<h1>0</h1><a href=1></a><a href=2></a><a href=3></a>"))


def titles(path):
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            return sorted(title for (title,) in connection.execute("SELECT title FROM items"))
    return sorted(json.loads(line)["title"] for line in path.read_text().splitlines())


@pytest.fixture(params=[("out.jsonl", "state"), ("out.db", "out.db"), ("out.db", "state")], ids="+".join)
def pairing(request, tmp_path):
    return {"to": tmp_path / request.param[0], "state": tmp_path / request.param[1]}


def test_max_pages_leaves_the_rest_for_the_same_call(site, start, pairing):
    first = run(start, **pairing, max_pages=2)
    second = run(start, **pairing)
    assert (first.resumed, first.pending, second.resumed, second.crawl.done) == (False, 2, True, 4)
    assert titles(pairing["to"]) == list("0123")
    assert len(site.paths) == 4


def test_retry_failed_adds_the_missing_rows_and_then_has_nothing_to_do(site, start, pairing):
    site.page("/2", "no heading")
    with pytest.raises(RunFailed):
        run(start, **pairing)
    site.page("/2", "<h1>2</h1>")
    assert [run(start, **pairing, retry_failed=True).done for _ in range(2)] == [1, 0]
    assert titles(pairing["to"]) == list("0123")


def test_a_state_that_cannot_be_written_stops_the_run_and_doubles_nothing(site, start, pairing, monkeypatch):
    write = SQLiteStore.write

    async def disk_full(self, seat, batch, **options):
        if batch.done:
            raise StorageError("the disk is full")
        return await write(self, seat, batch, **options)

    with monkeypatch.context() as patch, pytest.raises(RunFailed, match="the disk is full"):
        patch.setattr(SQLiteStore, "write", disk_full)
        run(start, **pairing)
    assert run(start, **pairing).crawl.items == 4
    assert titles(pairing["to"]) == list("0123")
    has_receipts = pairing["to"].suffix == ".db" and pairing["to"] != pairing["state"]
    assert site.paths.count("/0") == (1 if has_receipts else 2)


def test_a_crawl_does_not_go_on_into_a_database_that_lacks_its_rows(start, tmp_path):
    run(start, tmp_path / "out.db", state=tmp_path / "state", max_pages=1)
    with pytest.raises(UsageError, match=r"other\.db is not the database that holds"):
        run(start, tmp_path / "other.db", state=tmp_path / "state")


def test_a_crawl_keeps_to_its_kind_of_output(start, tmp_path):
    run(start, tmp_path / "out.jsonl", state=tmp_path / "state", max_pages=1)
    with pytest.raises(UsageError, match=r"sent its items to a file.*--fresh"):
        run(start, tmp_path / "out.db", state=tmp_path / "state")


@pytest.mark.parametrize(("output", "remedy"), [("out.csv", "out.csv.state"), ("out.db", "out.db")])
@pytest.mark.parametrize("state", ["postgres", "redis"], indirect=True)
async def test_a_local_output_with_a_shared_state_is_refused(start, tmp_path, state, output, remedy):
    with pytest.raises(UsageError, match=f"PostgreSQL, or keep the state in {remedy}"):
        await arun(start, tmp_path / output, state=state.location)


async def test_a_storer_works_with_any_state(start, state):
    class Kept(list):
        store = list.append

    kept = Kept()
    await arun(start, kept, state=state.location, max_pages=2)
    await arun(start, kept, state=state.location)
    assert sorted(item["title"] for item in kept) == list("0123")


def test_a_resume_logs_in_again_and_the_state_holds_no_secret(site, start, tmp_path):
    class Token:
        logins = 0

        async def log_in(self, client):
            self.logins += 1
            return {"X-Token": "secret"}

        def is_expired(self, response):
            return False

    settings = {"login": Token(), "headers": {"X-Key": "secret"}, "cookies": "id=secret", "max_pages": 1}
    for _ in range(2):
        run(Page(start.url.replace("://", "://me:secret@")), None, state=tmp_path / "state", **settings)
    assert settings["login"].logins == 2
    assert site.hits[-1].headers["X-Token"] == "secret"
    assert b"secret" not in (tmp_path / "state").read_bytes()
