"""A capability is declared, and no accident of naming gives or takes one."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pytest
from scrapers import Do, Walk, Whole, links, tree

from getgo import (
    Guarantee,
    Page,
    Receipts,
    ReceiptsExist,
    Response,
    RunFailed,
    Skip,
    SkipKind,
    StorageError,
    UsageError,
    arun,
    crawl,
    css,
    run,
)
from getgo.backends.changes import changes
from getgo.backends.files import File
from getgo.backends.sqlite import SQLite
from getgo.backends.state.sqlite import SQLiteStore


class Wrapper:
    def __init__(self, inner):
        self.inner = inner
        self.begin, self.start_run, self.end_run = inner.begin, inner.start_run, inner.end_run


class Declaring(Wrapper):
    def exactly_once(self):
        return self.inner.exactly_once()


class Proxy(Wrapper):
    def __getattr__(self, name):
        return getattr(self.inner, name)


class Ledger(Receipts):
    """A third party's database, in memory."""

    def __init__(self):
        self.rows, self.receipts = [], {}

    def begin(self):
        return Whole()

    def exactly_once(self):
        return self

    async def commit(self, tx, crawl, receipts, check):
        known = self.receipts.setdefault(crawl, {})
        if twice := known.keys() & receipts.keys():
            raise ReceiptsExist(twice)
        await check()
        known.update(receipts)
        self.rows += tx.items

    async def read(self, crawl, names):
        return {name: value for name, value in self.receipts.get(crawl, {}).items() if name in names}

    async def exist(self, crawl):
        return bool(self.receipts.get(crawl))

    async def drop(self, crawl):
        self.receipts.pop(crawl, None)


@pytest.fixture
def after_a_lost_mark(site, tmp_path, monkeypatch):
    """Crawls seven pages in two runs. In the first, the state misses a commit that the items had."""
    write = SQLiteStore.write

    async def disk_full(self, seat, batch, **options):
        if batch.done:
            raise StorageError("the disk is full")
        return await write(self, seat, batch, **options)

    def crawl(to):
        with monkeypatch.context() as patch, pytest.raises(RunFailed, match="the disk is full"):
            patch.setattr(SQLiteStore, "write", disk_full)
            run(Walk(tree(site, 7)), to, state=tmp_path / "state")
        return run(Walk(tree(site, 7)), to, state=tmp_path / "state")

    return crawl


@pytest.mark.parametrize(
    ("wrap", "rows", "guarantee"),
    [(Declaring, 7, "exactly once"), (Proxy, 7, "exactly once"), (Wrapper, 8, "at least once")],
)
def test_the_report_states_the_guarantee_of_a_wrapped_backend(
    after_a_lost_mark, tmp_path, wrap, rows, guarantee
):
    report = after_a_lost_mark(wrap(SQLite(tmp_path / "out.db")))
    with closing(sqlite3.connect(tmp_path / "out.db")) as connection:
        assert connection.execute("SELECT count(*) FROM items").fetchall() == [(rows,)]
    assert report.as_json()["guarantee"] == guarantee and f"stored {guarantee}" in report.summary()


def test_a_wrapped_file_stays_exact(after_a_lost_mark, tmp_path):
    assert after_a_lost_mark(Declaring(File(tmp_path / "out.jsonl"))).guarantee is Guarantee.EXACTLY_ONCE
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 7


def test_a_third_partys_backend_opts_into_exactly_once(after_a_lost_mark, site):
    assert after_a_lost_mark(ledger := Ledger()).guarantee is Guarantee.EXACTLY_ONCE
    assert (len(ledger.rows), len(site.paths), ledger.receipts) == (7, 7, {})


def test_a_wrapper_that_hides_the_transaction_is_told_what_it_needs(site, tmp_path):
    hiding = Declaring(SQLite(tmp_path / "out.db"))
    hiding.begin = Whole
    with pytest.raises(UsageError, match="Whole needs before_commit"):
        run(Walk(site.page("/")), hiding, state=tmp_path / "out.db")


def test_a_run_without_state_claims_no_guarantee(site):
    assert run(Walk(site.page("/")), []).guarantee is None


def test_a_database_may_have_methods_of_any_name(site, tmp_path):
    class Tape:
        begin, rewind, crawl_started, dsn, path = Whole, print, 1, "x", "y"

    assert run(Walk(site.page("/")), Tape(), state=tmp_path / "state").guarantee is Guarantee.AT_LEAST_ONCE


def test_a_task_may_have_fields_of_any_name(site):
    @dataclass
    class Odd(Walk):
        lists_pages: bool = True
        reads_markup: bool = False

        def handle(self, root, ctx):
            for url in root.links():
                ctx.follow(Odd(url))

    site.page("/a.pdf", type="application/pdf")
    report = run(Odd(site.page("/", links("/a.pdf", "/b"))), [], allow="/a")
    assert report.reasons == {"out of scope": 1, "not a page": 1}


def test_a_client_with_an_attribute_called_offline_is_still_guarded():
    class Mine:
        offline = True

        async def fetch(self, request):
            return Response(request.url, body=links("http://127.0.0.1/admin").encode())

    # The client answers by itself, so nothing is sent to either address.
    assert run(Walk("http://93.184.216.34/"), [], client=Mine()).reasons == {"private address": 1}


async def test_a_handlers_reason_is_never_taken_for_a_policys(site, tmp_path):
    @dataclass
    class Toy:
        id: int

    def night(sold_out):
        def action(ctx):
            if sold_out:
                raise Skip("toy robots sold out, says on_error")
            ctx.store(Toy(0))

        others = [Do(site.page(f"/{n}"), lambda ctx, n=n: ctx.store(Toy(n))) for n in range(1, 9)]
        return arun([Do(site.page("/0"), action), *others], tmp_path / "toys.db", track=True)

    await night(False)
    assert [each.kind for each in (await night(True)).skips] == [SkipKind.OWN]
    assert [(each.kind, each.key) for each in await changes(tmp_path / "toys.db")] == [("gone", {"id": 0})]


@pytest.mark.parametrize("settings", [{}, {"state": "state"}, {"workers": 2}])
def test_a_count_may_have_any_name(site, tmp_path, monkeypatch, settings):
    names = ["pages: seen", "pages: Title.text missed", "tally:x", 'count:["own"]']

    class Title(Page):
        text: str = css("h1")

        def handle(self, ctx):
            for name in names:
                ctx.count(name)

    monkeypatch.chdir(tmp_path)
    report = crawl([Title], site.page("/", "<h1>A"), [], **settings)
    assert report.tally == (report.crawl or report).tally == dict.fromkeys(names, 1)
    assert report.fill_rates == {"Title.text": 1}
