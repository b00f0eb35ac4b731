import asyncio
import itertools
from dataclasses import dataclass

import aiohttp
import pytest
from scrapers import Do, Items, Walk, links, tree

from getgo import ConcurrentRunner, Request, Response, RunFailed, SequentialRunner, Task, arun, run

both = pytest.mark.parametrize("runner", [SequentialRunner, ConcurrentRunner])


@dataclass
class Note(Task):
    url: str
    seen: list

    def handle(self, response):
        self.seen.append(response.url)


@both
def test_a_crawl_handles_each_page_once(site, runner):
    report = run(Walk(tree(site, 100)), items := Items(), runner=runner())
    assert (report.done, report.finished, len(set(items.paths())), len(site.paths)) == (100, True, 100, 100)


def test_sequential_is_first_in_first_out_across_hosts(site, make_site):
    other = make_site()
    starts = [site.page("/a", links("/c")), other.page("/b", links("/d"), wait=0.05), site.page("/e")]
    site.page("/c"), other.page("/d")
    run([Walk(url) for url in starts], items := Items(), runner=SequentialRunner())
    assert items.paths() == ["/a", "/b", "/e", "/c", "/d"]


@pytest.mark.parametrize(
    ("settings", "most"),
    [({}, 8), ({"per_host": 3}, 3), ({"concurrency": 2}, 2), ({"runner": ConcurrentRunner(5)}, 5)],
)
def test_limits_are_reached_and_kept(site, settings, most):
    site.page("*", wait=0.1)
    run([Walk(site.url(f"/{n}")) for n in range(3 * most)], Items(), **settings)
    assert site.most_in_flight == most


@pytest.mark.parametrize("source", [list, iter])
def test_a_stuck_host_does_not_hold_up_another(site, make_site, source):
    fast, released = make_site(), asyncio.Event()

    async def stuck(request):
        while len(fast.paths) < 20:
            await asyncio.sleep(0.01)
        released.set()
        return ""

    site.route("*", stuck)
    fast.page("*")
    tasks = [Walk(site.url(f"/{n}")) for n in range(1200)] + [Walk(fast.url(f"/{n}")) for n in range(20)]
    assert run(source(tasks), Items(), timeout=30, retries=0).done == 1220


def test_a_slow_host_that_could_fill_every_slot_still_shares_them(site, make_site):
    fast = make_site()
    site.page("*", wait=0.2)
    fast.page("*")
    tasks = [Walk(each.url(f"/{n}")) for each in (site, fast) for n in range(16)]
    run(tasks, Items(), concurrency=4)
    assert fast.hits[-1].at < site.hits[-1].at


def test_higher_priorities_run_first(site):
    site.page("*")

    class Ranked(Walk):
        def request(self):
            return Request(self.url, priority=int(self.url[-1]))

    run([Ranked(site.url(f"/{n}")) for n in (1, 3, 0, 2)], Items(), concurrency=1)
    assert site.paths == ["/3", "/2", "/1", "/0"]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_ten_million_start_tasks_are_read_lazily(site, asynchronous):
    site.page("*")
    read = itertools.count()
    tasks = (Walk(site.url(f"/{next(read)}")) for _ in range(10_000_000))

    async def slowly():
        for task in tasks:
            yield task

    report = run(slowly() if asynchronous else tasks, Items(), max_pages=50)
    assert (report.done, report.finished) == (50, False)
    assert next(read) < 25_000


def test_a_source_that_raises_fails_the_run_after_what_it_gave(site):
    def tasks():
        yield Walk(site.page("/"))
        raise OSError("list unreadable")

    with pytest.raises(RunFailed, match="list unreadable") as raised:
        run(tasks(), Items())
    assert (raised.value.report.done, raised.value.report.finished) == (1, False)


@both
@pytest.mark.parametrize("error", [ValueError, StopIteration, asyncio.CancelledError, TimeoutError])
def test_a_handler_that_raises_never_hangs_the_run(site, runner, error):
    def explode(ctx):
        raise error

    site.page("*")
    with pytest.raises(RunFailed) as raised:
        run([Do(site.url(f"/{n}"), explode) for n in range(50)], Items(), runner=runner())
    assert raised.value.report.failed == 50


def test_a_handler_that_exits_ends_the_program(site):
    def leave(ctx):
        raise SystemExit(3)

    with pytest.raises(SystemExit, match="3"):
        run([Do(site.page("/"), leave), Walk(site.page("/slow", wait=60))], Items())


class TestAlone:
    @both
    async def test_close_drains_and_raises(self, site, runner):
        seen = []
        with pytest.raises(RunFailed, match="HTTP 404"):
            async with runner() as alone:
                for url in (site.page("/a"), site.url("/missing"), site.page("/b"), site.url("/a")):
                    await alone.run(Note(url, seen))
        assert sorted(seen) == [site.url("/a"), site.url("/a"), site.url("/b")]

    async def test_sequential_has_done_the_task_when_run_returns(self, site):
        class Duck:
            def request(self):
                return site.page("/")

            def handle(self, response):
                self.status = response.status

        async with SequentialRunner() as runner:
            await runner.run(task := Duck())
            assert task.status == 200

    async def test_concurrent_pushes_back(self, site):
        site.page("*", wait=0.02)
        seen = []
        async with ConcurrentRunner(concurrency=3) as runner:
            for given in range(1, 30):
                await runner.run(Note(site.url(f"/{given}"), seen))
                assert given - len(seen) <= 3
        assert (len(seen), site.most_in_flight) == (29, 3)

    @both
    async def test_a_handler_may_run_more_tasks(self, site, runner):
        site.page("*")
        seen = []

        class Parent(Note):
            async def handle(self, response):
                for n in range(5):
                    await alone.run(Note(site.url(f"/{n}"), seen))

        async with runner(concurrency=1) as alone:
            await alone.run(Parent(site.url("/"), seen))
        assert len(seen) == 5

    async def test_an_error_in_the_block_stops_the_tasks(self, site):
        with pytest.raises(KeyError):
            async with ConcurrentRunner() as runner:
                await runner.run(Note(site.page("/", wait=600), []))
                raise KeyError


class TestAUsersOwnRunner:
    class Fetching:
        async def run(self, task):
            async with aiohttp.request("GET", task.request().url) as answer:
                await task.handle(
                    Response(str(answer.url), answer.status, answer.headers, await answer.read())
                )

        async def close(self):
            self.closed = True

    class Queueing:
        def __init__(self):
            self.tasks = []

        async def run(self, task):
            self.tasks.append(asyncio.create_task(task.perform()))

        async def close(self):
            await asyncio.gather(*self.tasks)
            self.closed = True

    @pytest.mark.parametrize("kind", [Fetching, Queueing])
    async def test_it_works_in_run(self, site, kind):
        report = await arun(Walk(tree(site, 15)), Items(), runner=(runner := kind()))
        assert (report.done, len(site.paths), runner.closed) == (15, 15, True)

    @pytest.mark.parametrize(("action", "message"), [(len, "TypeError"), (id, "never ran it")])
    async def test_a_task_that_it_loses_fails(self, site, action, message):
        class Careless(self.Fetching):
            async def run(self, task):
                action(task)

        with pytest.raises(RunFailed, match=message):
            await arun(Walk(site.page("/")), Items(), runner=Careless(), timeout=0.1, retries=0)
