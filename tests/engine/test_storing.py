import asyncio
import json
from contextlib import aclosing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Do, Items, Walk, Whole, links, tree

from getgo import Response, RunFailed, StorageError, UsageError, arun, run, stream


class Ledger:
    """A user's async Database, which refuses some items at commit."""

    def __init__(self, refuses=lambda item: False):
        self.rows, self.commits, self.refuses = Items(), 0, refuses

    async def begin(self):
        ledger = self

        class Transaction(Whole):
            async def commit(self):
                if any(map(ledger.refuses, self.items)):
                    raise ValueError("refused")
                ledger.rows += self.items
                ledger.commits += 1

        return Transaction()


def failed(*arguments, **settings):
    with pytest.raises(RunFailed) as raised:
        run(*arguments, **settings)
    return raised.value.report


def test_items_go_to_stdout_by_default(site, capsys):
    run(Walk(site.page("/")))
    assert json.loads(capsys.readouterr().out) == {"url": site.url("/")}


def test_a_tx_takes_the_whole_run_in_one_commit(site):
    report = run(Walk(tree(site, 20)), tx := Whole())
    assert (len(tx.items), tx.ends, report.items) == (20, ["commit"], 20)


def test_a_failure_stops_the_run_and_rolls_its_tx_back(site):
    start = tree(site, 5000)
    site.page("/3", status=403)
    report = failed(Walk(start), tx := Whole())
    assert (tx.ends, report.items, report.failed) == (["rollback"], 0, 1)
    assert report.pending and len(site.paths) < 1000


def test_a_tx_whose_commit_fails_fails_the_run(site):
    class Broken(Whole):
        def commit(self):
            raise OSError("disk on fire")

    report = failed(Walk(site.page("/")), tx := Broken())
    assert "disk on fire" in report.problems[0]
    assert (tx.ends, report.items) == ([], 0)


def test_a_tx_that_took_half_a_task_is_rolled_back_whatever_on_error_says(site):
    class Picky(Whole):
        def store(self, item):
            assert item["ok"]

    def both(ctx):
        ctx.store({"ok": True})
        ctx.store({"ok": False})

    failed(Do(site.page("/"), both), tx := Picky(), on_error=lambda failure: "skip")
    assert tx.ends == ["rollback"]


def test_tasks_share_commits_and_a_bad_item_fails_only_its_own(site):
    site.route("*", lambda request: links("/unreached") if request.path == "/7" else "")
    ledger = Ledger(lambda item: item["url"].endswith("/7"))
    report = failed([Walk(site.url(f"/{n}")) for n in range(200)], ledger)
    assert sorted(ledger.rows.paths()) == sorted(f"/{n}" for n in range(200) if n != 7)
    assert [failure.url for failure in report.failures] == [site.url("/7")]
    assert ledger.commits < 199 and "/unreached" not in site.paths


@given(
    st.lists(st.lists(st.integers(0, 11), max_size=4), min_size=12, max_size=12), st.sets(st.integers(0, 11))
)
def test_exactly_the_pages_reached_through_good_pages_are_stored_once(graph, bad):
    class Graph:
        async def fetch(self, request):
            targets = graph[int(request.url.rpartition("/")[2])]
            return Response(request.url, 200, {"Content-Type": "text/html"}, links(*targets).encode())

    reached, todo = set(), [0]
    while todo:
        if (page := todo.pop()) not in reached:
            reached.add(page)
            todo += [] if page in bad else graph[page]
    ledger = Ledger(lambda item: int(item["url"].rpartition("/")[2]) in bad)
    try:
        report = run(Walk("http://127.0.0.1/0"), ledger, client=Graph(), robots="off")
    except RunFailed as error:
        report = error.report
    assert sorted(ledger.rows.paths()) == sorted(f"/{page}" for page in reached - bad)
    assert (report.done, report.failed, report.pending) == (len(reached - bad), len(reached & bad), 0)


def test_lost_storage_stops_the_run_and_leaves_tasks_pending(site):
    class Gone:
        def begin(self):
            raise StorageError("the server has gone")

    report = failed(Walk(tree(site, 50)), Gone())
    assert (report.done, report.failed, report.pending, report.problems) == (0, 0, 1, ["the server has gone"])


def test_a_storer_is_never_called_concurrently(site):
    class Slow:
        busy = overlaps = stored = 0

        async def store(self, item):
            self.overlaps += self.busy
            self.busy = 1
            await asyncio.sleep(0.001)
            self.busy = 0
            self.stored += 1

    run(Walk(tree(site, 60)), storer := Slow())
    assert (storer.stored, storer.overlaps) == (60, 0)


@pytest.mark.parametrize(
    ("to", "message"),
    [
        (type("Half", (Items,), {"commit": print})(), "both commit and rollback"),
        (set(), "cannot go to a set"),
        (Items, "is a class"),
        ("out.jsnl", 'Did you mean ".jsonl"'),
        ("mysql://u:secret@h/db", 'no backend is installed for "mysql"'),
    ],
)
def test_a_wrong_destination_is_refused_before_any_fetch(site, to, message):
    with pytest.raises(UsageError, match=message):
        run(Walk(site.page("/")), to)
    assert not site.hits


@pytest.mark.parametrize("settings", [{"state": "x.state"}, {"workers": 2}, {"repeat": 1}])
def test_a_tx_cannot_go_with(settings):
    with pytest.raises(UsageError, match="a Tx is used once"):
        run([], Whole(), **settings)


def test_pipelines_change_and_drop_items(site):
    async def odd_only(item):
        return item if int(item["url"][-1]) % 2 else None

    report = run(Walk(tree(site, 4)), items := Items(), pipelines=[odd_only, lambda item: item | {"n": 1}])
    assert (sorted(items.paths()), items[0]["n"], report.items) == (["/1", "/3"], 1, 2)


class TestOnError:
    def test_retry_runs_the_task_again(self, site):
        def third_time(ctx):
            ctx.store({"hits": len(site.paths)})
            assert len(site.paths) == 3

        attempts = []
        on_error = lambda failure: attempts.append(failure.attempt) or "retry"  # noqa: E731
        run(Do(site.page("/"), third_time), items := Items(), on_error=on_error, max_pages=1)
        assert (items, attempts) == ([{"hits": 3}], [1, 2])

    def test_retrying_without_end_still_ends(self, site):
        assert failed(Do(site.page("/"), len), Items(), on_error=lambda _: "retry").failures[0].attempt == 25

    def test_skip_saves_a_tx(self, site):
        async def on_error(failure):
            return "skip" if failure.response.status == 403 else None

        tasks = [Walk(site.page("/a", status=403)), Walk(site.page("/b"))]
        assert (run(tasks, tx := Whole(), on_error=on_error).skipped, tx.ends) == (1, ["commit"])

    def test_stop_leaves_the_rest_pending(self, site):
        tasks = [Walk(site.page("/a", status=403)), Walk(site.page("/b", wait=60))]
        report = failed(tasks, Items(), on_error=lambda _: "stop")
        assert (report.failed, report.pending) == (1, 1)

    @pytest.mark.parametrize("on_error", [lambda _: "again", lambda _: 1 / 0])
    def test_a_broken_one_is_reported(self, site, on_error):
        assert "on_error failed" in failed(Walk(site.url("/")), Items(), on_error=on_error).problems[0]


class TestStream:
    async def test_it_yields_every_item_and_then_raises(self, site):
        items = []
        with pytest.raises(RunFailed):
            async for item in stream([Walk(tree(site, 300)), Walk(site.page("/no", status=403))]):
                items.append(item)
        assert len(items) == 300

    async def test_a_slow_reader_holds_the_crawl_back_and_leaving_stops_it(self, site):
        before = asyncio.all_tasks()
        async with aclosing(stream(Walk(tree(site, 100_000)))) as items:
            await anext(items)
            await asyncio.sleep(0.5)
        assert len(site.paths) < 300
        assert asyncio.all_tasks() == before


async def test_run_inside_a_loop_points_to_arun(site):
    with pytest.raises(UsageError, match="arun"):
        run(Walk(site.page("/")))
    assert (await arun(Walk(site.url("/")), Items())).done == 1


def test_a_connection_from_another_loop_points_to_arun(site, dsn):
    import asyncpg

    from getgo.backends.postgres import Postgres, PostgresTx

    with asyncio.Runner() as other:
        connection = other.run(asyncpg.connect(dsn))
        for to in (connection, PostgresTx(connection), Postgres(connection)):
            with pytest.raises(UsageError, match="arun"):
                run(Walk(site.page("/")), to)
        other.run(connection.close())
