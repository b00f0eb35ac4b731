import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from loopback import eventually
from scrapers import Items, Walk, tree

from getgo import Group, HTMLTask, NoMatch, RunFailed, arun, run


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_workers_share_one_crawl_one_limit_and_one_report(site):
    @dataclass
    class Row:
        url: str
        pid: int

    @dataclass
    class Page(HTMLTask):
        url: str

        def handle(self, root, ctx):
            ctx.store(Row(self.url, os.getpid()))
            ctx.count("pages")
            for url in root.links():
                ctx.follow(Page(url))

    report = run(Page(tree(site, 400)), rows := Items(), workers=3, per_host=4)
    pids = {row.pid for row in rows}
    assert (report.done, report.tally, len({row.url for row in rows}), len(rows)) == (
        400,
        {"pages": 400},
        400,
        400,
    )
    assert type(rows[0]) is Row and site.most_in_flight <= 4
    assert 1 < len(pids) <= 3 and os.getpid() not in pids and not any(map(alive, pids))


async def test_sub_requests_downloads_groups_and_deps_work_in_workers(site, tmp_path):
    site.page("/file.txt", "content")

    class Busy(Walk):
        async def handle(self, root, ctx):
            answer = await ctx.fetch("/file.txt")
            ctx.store({"text": ctx.deps(answer.text), "path": await ctx.download("/file.txt", tmp_path)})

    group = Group(Busy(site.page("/", headers={"Set-Cookie": "s=1"})), Walk(site.page("/other")))
    await arun(group, items := Items(), workers=2, deps=lambda text: text.upper())
    assert (items[0]["text"], items[0]["path"].read_text(), len(items)) == ("CONTENT", "content", 2)
    assert site.hits[-1].headers["Cookie"] == "s=1"


def test_failures_come_back_as_they_were_raised(site):
    class Awkward(Exception):
        def __init__(self, a, b):
            super().__init__(f"{a} and {b}")

    class Failing(Walk):
        def handle(self, root, ctx):
            if self.url.endswith("miss"):
                root.text(".price")
            raise KeyError("key") if self.url.endswith("key") else Awkward(1, 2)

    with pytest.raises(RunFailed) as raised:
        run([Failing(site.page(path)) for path in ("/miss", "/key", "/odd")], Items(), workers=2)
    failures = {failure.cause: failure for failure in raised.value.report.failures}
    assert isinstance(failures["no match"].error, NoMatch)
    assert "(test_workers.py:" in failures["KeyError"].message
    assert "1 and 2" in failures["Awkward"].message


def test_a_task_that_kills_its_worker_fails_alone(site):
    class Deadly(Walk):
        def handle(self, root, ctx):
            if self.url.endswith("/77"):
                os.kill(os.getpid(), signal.SIGKILL)
            ctx.store({"url": self.url})

    site.page("*")
    with pytest.raises(RunFailed, match="worker died") as raised:
        run([Deadly(site.url(f"/{n}")) for n in range(200)], items := Items(), workers=2)
    assert [failure.url for failure in raised.value.report.failures] == [site.url("/77")]
    assert len(items) == len(set(items.paths())) == 199


def test_no_worker_outlives_a_killed_parent(site):
    code = """
import os, sys, getgo
class Spin(getgo.Task):
    url = sys.argv[1]
    def handle(self, response):
        print(os.getpid(), os.getppid(), flush=True)
        while True: pass
getgo.run(Spin(), workers=2)
"""
    with subprocess.Popen([sys.executable, "-c", code, site.page("/")], stdout=subprocess.PIPE) as parent:
        pids = [int(pid) for pid in parent.stdout.readline().split()]
        assert len(pids) == 2 and all(map(alive, pids))
        parent.kill()
    eventually(lambda: not any(map(alive, pids)))
