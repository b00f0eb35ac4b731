import asyncio
import gc
import json
import signal
import subprocess
import sys
import time

import pytest
from loopback import eventually
from scrapers import Items, Walk, Whole, tree

from getgo import Plugin, RunFailed, UsageError, arun, run, start


class Listener(Plugin):
    def __init__(self):
        self.events = []

    def on_start(self, crawl):
        self.events.append("start")

    async def on_done(self, outcome):
        self.events.append("done")

    def on_failure(self, failure):
        self.events.append(failure.cause)

    def on_pause(self):
        self.events.append("pause")

    def on_resume(self):
        self.events.append("resume")

    def on_stop(self, report):
        self.events.append("stop")


def test_a_started_crawl_takes_tasks_pauses_and_resumes(site):
    crawl = start(Walk(site.page("/a")), items := Items(), plugins=[listener := Listener()])
    eventually(lambda: crawl.report.done == 1)
    crawl.pause()
    crawl.add(Walk(site.page("/b")))
    crawl.add(Walk(site.url("/a")))
    eventually(lambda: crawl.report.pending == 1)
    time.sleep(0.2)
    assert site.paths == ["/a"] and crawl.running
    crawl.resume()
    assert crawl.wait().finished
    assert items.paths() == ["/a", "/b"]
    assert listener.events == ["start", "done", "pause", "resume", "done", "stop"]
    with pytest.raises(UsageError, match="has ended"):
        crawl.add(Walk(site.url("/c")))


async def test_stop_leaves_the_rest_pending(site):
    crawl = start([Walk(site.page("/a")), Walk(site.page("/b", wait=600))], Items())
    while not crawl.report.done:
        await asyncio.sleep(0.01)
    with pytest.raises(UsageError, match="await crawl"):
        crawl.wait()
    crawl.stop()
    report = await crawl
    assert (report.done, report.pending, report.finished) == (1, 1, False)


async def test_cancelling_arun_rolls_back_and_leaves_nothing_running(site):
    before = asyncio.all_tasks()
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.5):
            await arun([Walk(site.page("/a")), Walk(site.page("/b", wait=600))], tx := Whole())
    assert (tx.ends, asyncio.all_tasks()) == (["rollback"], before)


def test_repeat_runs_again_even_after_a_failure(site):
    crawl = start(Walk(site.url("/")), items := Items(), repeat=0.05)
    eventually(lambda: site.paths)
    site.page("/")
    eventually(lambda: len(items) >= 2)
    crawl.stop()
    assert crawl.wait().ok


def test_a_plugin_wraps_the_client_and_hears_of_failures(site):
    class Stamp(Listener):
        def wrap(self, client):
            self.client = client
            return self

        async def fetch(self, request):
            return await self.client.fetch(request.replace(headers={"X-Stamp": "1"}))

    with pytest.raises(RunFailed):
        run(Walk(site.page("/", status=403)), Items(), plugins=[stamp := Stamp()])
    assert (stamp.events, site.hits[0].headers["X-Stamp"]) == (["start", "HTTP 403", "stop"], "1")


def test_a_listener_that_raises_fails_the_run_but_loses_nothing(site):
    class Broken:
        def on_done(self, outcome):
            raise KeyError("oops")

    with pytest.raises(RunFailed, match="on_done raised KeyError") as raised:
        run(Walk(tree(site, 5)), items := Items(), plugins=[Broken()])
    assert (len(items), len(raised.value.report.problems)) == (5, 1)


def test_run_restores_what_it_tunes(site):
    def state():
        return gc.get_threshold(), gc.get_freeze_count(), signal.getsignal(2), signal.getsignal(15)

    gc.unfreeze()  # What a test of `getgo run` froze would lower the count as it is freed.
    before = state()
    run(Walk(site.page("/")), Items())
    assert state() == before


PROGRAM = """
import sys, time
from dataclasses import dataclass
from getgo import HTMLTask, run

@dataclass
class Pair(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"url": self.url})
        if self.url.endswith("/" + sys.argv[2]):
            print("stuck", file=sys.stderr, flush=True)
            while True:  # Python does not look at a signal that comes just before a sleep until its end.
                time.sleep(0.05)
        ctx.store({"url": self.url})
        for url in root.links():
            ctx.follow(Pair(url))

run(Pair(sys.argv[1]), workers=int(sys.argv[3]))
"""


def program(site, stuck_on="none", workers=1):
    command = [sys.executable, "-c", PROGRAM, tree(site, 10**9), stuck_on, str(workers)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(("stuck_on", "workers"), [("none", 1), ("20", 1), ("20", 2)])
def test_a_signal_leaves_each_task_whole_and_prints_the_report(site, number, stuck_on, workers):
    with program(site, stuck_on, workers) as process:
        if stuck_on == "none":
            eventually(lambda: len(site.paths) > 50)
        else:
            assert process.stderr.readline() == "stuck\n"
        process.send_signal(number)
        out, err = process.communicate(timeout=30)
    urls = [json.loads(line)["url"] for line in out.splitlines()]
    assert urls and urls[::2] == urls[1::2]
    assert f"Interrupted: {len(urls) // 2:,} done, 0 failed" in err
    assert "Traceback" not in err
    assert process.returncode in (-number, 128 + number)


def test_a_closed_pipe_ends_the_run_quietly(site):
    with program(site) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)
