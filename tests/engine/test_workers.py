import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from aiohttp import web
from loopback import eventually
from scrapers import Items, Walk, links, tree

from getgo import CookieJar, Group, HTMLTask, NoMatch, Request, RunFailed, TextTask, arun, run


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


def connections_to(site):
    """This process's."""
    found = 0
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                with socket.socket(fileno=os.dup(int(name))) as line:
                    found += line.getpeername() == ("127.0.0.1", site.port)
    return found


@dataclass
class Echo(TextTask):
    url: str
    body: str | None = None

    def request(self):
        return Request(self.url, data=self.body)

    def handle(self, text, ctx):
        ctx.store({"text": text, "url": ctx.response.url, "seen": ctx.deps and ctx.deps()})


def test_workers_fetch_over_connections_of_their_own(site):
    site.page("*", "text")
    run(
        [Echo(site.url(f"/{n}")) for n in range(8)],
        rows := Items(),
        workers=2,
        deps=lambda: connections_to(site),
    )
    assert any(row["seen"] for row in rows)


@pytest.mark.parametrize(("body", "delay"), [("a=1", 0), (None, 0.05)])
def test_posts_and_paced_requests_stay_with_the_first_process(site, body, delay):
    site.page("*", "text")
    tasks = [Echo(site.url(f"/{n}"), body) for n in range(6)]
    run(tasks, rows := Items(), workers=2, delay=delay, deps=lambda: connections_to(site))
    assert [row["seen"] for row in rows] == [0] * 6 == [0] * len(site.hits)


@pytest.mark.parametrize("wrapped", [False, True])
def test_redirects_retries_and_plug_ins_apply(site, wrapped):
    class Shouting:
        def wrap(self, client):
            self.client = client
            return self

        async def fetch(self, request):
            response = await self.client.fetch(request)
            response.body = response.body.upper()
            return response

    answers = iter([web.Response(status=503), web.Response(text="second")])
    starts = [
        site.redirect("/old", site.page("/new", "moved")),
        site.route("/flaky", lambda request: next(answers)),
    ]
    run(list(map(Echo, starts)), rows := Items(), workers=2, plugins=[Shouting()] * wrapped)
    assert {row["url"]: row["text"] for row in rows} == {
        site.url("/new"): "MOVED" if wrapped else "moved",
        site.url("/flaky"): "SECOND" if wrapped else "second",
    }


def test_a_request_need_not_pickle(site):
    class Odd(Echo):
        def request(self):
            request = Request(self.url, headers={"X-Own": "1"}, accept={404: "gone"}.keys())
            request.note = lambda: None
            return request

    assert run(Odd(site.page("/", status=404)), Items(), workers=2).done == 1
    assert site.hits[0].headers["X-Own"] == "1"


def test_a_worker_that_replaces_another_has_no_cookie_that_was_taken_back(site, tmp_path):
    class Deadly(Walk):
        def handle(self, root, ctx):
            if self.url.endswith("/kill") and not ctx.deps.exists():
                ctx.deps.touch()
                for pid in Path(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read_text().split():
                    if int(pid) != os.getpid():
                        os.kill(int(pid), signal.SIGKILL)
                os._exit(1)
            for url in root.links():
                ctx.follow(Deadly(url))

    (jar := CookieJar()).set("old", "1", site.url())
    site.page("*")
    site.page("/kill", links(*(f"/{n}" for n in range(10))), headers={"Set-Cookie": "new=2"})
    first = site.page("/", links("/kill"), headers={"Set-Cookie": "old=; Max-Age=0"})
    run(Deadly(first), workers=2, cookies=jar, deps=tmp_path / "killed")
    assert [hit.headers.get("Cookie") for hit in site.hits[-10:]] == ["new=2"] * 10


def test_an_item_that_cannot_leave_its_worker_fails_only_its_task(site):
    class Odd(Walk):
        def handle(self, root, ctx):
            ctx.store({"url": self.url, "value": (lambda: 1) if self.url.endswith("/7") else 1})

    site.page("*")
    with pytest.raises(RunFailed, match="cannot pass between") as raised:
        run([Odd(site.url(f"/{n}")) for n in range(40)], items := Items(), workers=2)
    assert ([failure.url for failure in raised.value.report.failures], len(items)) == ([site.url("/7")], 39)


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
