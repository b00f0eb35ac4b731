"""Whatever the user's code does, the run ends, says why, and leaves nothing behind."""

import asyncio
import signal
import subprocess
import sys
from dataclasses import dataclass

import pytest
from loopback import eventually
from scrapers import Do, Items, Walk

from getgo import (
    ConcurrentRunner,
    Halt,
    HTMLTask,
    RunFailed,
    SequentialRunner,
    Skip,
    UsageError,
    arun,
    run,
    start,
)


def report_of(*arguments, **settings):
    with pytest.raises(RunFailed) as failed:
        run(*arguments, **settings)
    return failed.value.report


def test_an_error_that_cannot_be_printed_fails_its_task(site):
    class Mute(Exception):
        def __str__(self):
            return self.missing

    def action(ctx):
        raise Mute

    assert report_of(Do(site.page("/"), action), Items()).causes == {"Mute": 1}


@pytest.mark.parametrize(
    ("error", "told"),
    [(KeyError("sku"), "KeyError: 'sku' (test_mishaps.py"), (Halt("banned"), "error: banned")],
)
def test_an_error_inside_a_task_group_counts_as_itself(site, error, told):
    async def part(error):
        raise error

    async def action(ctx):
        async with asyncio.TaskGroup() as group:
            group.create_task(part(Skip("sold out")))
            group.create_task(part(error))

    assert told in report_of(Do(site.page("/"), action), Items()).summary()


def test_a_runner_that_is_cancelled_stops_the_run(site):
    class Cancelled:
        async def run(self, task):
            raise asyncio.CancelledError

        async def close(self):
            pass

    report = report_of(Walk(site.page("/")), Items(), runner=Cancelled())
    assert report.pending == 1 and "the runner was cancelled" in report.summary()


def test_a_source_that_is_cancelled_stops_the_run(site):
    async def source():
        yield Walk(site.page("/"))
        raise asyncio.CancelledError

    assert "start tasks was cancelled" in report_of(source(), Items()).summary()


@pytest.mark.parametrize("workers", [1, 2])
async def test_requests_that_a_failed_handler_left_running_end_with_it(site, tmp_path, workers):
    @dataclass
    class Both(HTMLTask):
        url: str

        async def handle(self, root, ctx):
            await asyncio.gather(ctx.download("/slow", tmp_path), ctx.fetch("/slow"), ctx.fetch("/gone"))

    site.page("/slow", "file", wait=0.3)
    site.page("/gone", status=404, wait=0.1)
    with pytest.raises(RunFailed):
        await arun([Both(site.page("/")), Walk(site.page("/later", wait=0.6))], Items(), workers=workers)
    assert list(tmp_path.iterdir()) == []
    assert asyncio.all_tasks() == {asyncio.current_task()}


def test_a_field_that_hides_a_method_is_named(site):
    @dataclass
    class Keyed(Walk):
        key: str

    with pytest.raises(UsageError, match=r"Keyed\.key"):
        run(Keyed(site.page("/"), "k"), Items())


@pytest.mark.parametrize("kind", [ConcurrentRunner, SequentialRunner])
async def test_a_runner_alone_that_was_halted_says_why(site, kind):
    def action(ctx):
        raise Halt("banned")

    with pytest.raises(RunFailed, match="banned"):
        async with kind() as runner:
            while True:
                await runner.run(Do(site.page("/"), action))


def test_a_task_added_while_the_output_is_finished_is_refused(site):
    class Late:
        def on_start(self, crawl):
            self.crawl = crawl

        def on_stop(self, report):
            with pytest.raises(UsageError, match="has ended"):
                self.crawl.add(Walk(site.page("/late")))

    assert start(Walk(site.page("/")), Items(), plugins=[Late()], max_pages=1).wait().ok


STARTED = """
import sys, time
sys.path[:0] = {path!r}
from getgo import start
from scrapers import Walk
crawl = start([Walk(url) for url in sys.argv[2:]], sys.argv[1])
while not crawl.report.done:
    time.sleep(0.01)
{ending}
"""


@pytest.mark.parametrize("name", ["out.csv", "out.db"])
@pytest.mark.parametrize("ending", ["pass", "print(flush=True); crawl.wait()"])
def test_a_started_crawl_keeps_its_items_when_the_program_ends(site, tmp_path, ending, name):
    program = STARTED.format(path=sys.path, ending=ending)
    urls = [site.page("/first"), site.page("/stuck", wait=60)]
    command = [sys.executable, "-X", "dev", "-c", program, tmp_path / name, *urls]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        if child.stdout.readline():
            child.send_signal(signal.SIGINT)
        eventually(lambda: child.poll() is not None)
        assert b"Warning" not in child.stderr.read()
    assert b"/first" in (tmp_path / name).read_bytes()


def test_a_run_needs_no_module_that_windows_lacks(site):
    program = f"""
import asyncio, sys, uvloop
sys.path[:0] = {sys.path!r}
sys.modules["fcntl"] = None
from getgo import run
from scrapers import Walk
run(Walk({site.page("/")!r}))
"""
    assert site.url("/") in subprocess.check_output([sys.executable, "-c", program], text=True)
