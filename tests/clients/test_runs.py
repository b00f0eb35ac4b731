"""Downloads, logins, proxies and the browser inside a whole run."""

from dataclasses import dataclass

import pytest
from aiohttp import web
from servers import free_port

from getgo import HTMLTask, Login, Render, RunFailed, run


@dataclass
class Page(HTMLTask):
    url: str

    async def handle(self, root, ctx):
        for url in root.links("a[download]"):
            await ctx.download(url, ctx.deps)
        ctx.store({"title": root.text("h1")})
        for url in root.links("nav a"):
            ctx.follow(Page(url))


class Titles(list):
    def store(self, item):
        self.append(item["title"])


def test_only_the_files_of_tasks_that_commit_are_kept(site, tmp_path):
    for name in ("good", "bad", "both"):
        site.page(f"/{name}.txt", name)
    good = site.page("/good", "<h1>a</h1><a download href=good.txt></a><a download href=both.txt></a>")
    bad = site.page("/bad", "<a download href=bad.txt></a><a download href=both.txt></a>")
    with pytest.raises(RunFailed):
        run([Page(bad), Page(good)], Titles(), deps=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["both.txt", "good.txt"]


@pytest.fixture
def club(site):
    """Thirty pages behind a login that lasts for ten."""
    left = 0

    async def login(request):
        nonlocal left
        if "password=right" not in await request.text():
            return "<form method=post><input name=user><input type=password name=password></form>"
        left = 10
        return "Welcome"

    def page(request):
        nonlocal left
        if (left := left - 1) < 0:
            return web.Response(status=302, headers={"Location": "/login"})
        return f"<h1>{request.path}</h1><nav>" + "".join(f"<a href=/{number}></a>" for number in range(30))

    site.route("*", page)
    return site.route("/login", login)


def test_a_crawl_outlives_its_sessions_and_loses_no_page(site, club):
    run(Page(site.url("/0")), titles := Titles(), login=Login(club, {"user": "ann", "password": "right"}))
    assert sorted(titles) == sorted(f"/{number}" for number in range(30))
    assert [hit.method for hit in site.hits].count("POST") == 3


def test_wrong_credentials_stop_the_run_before_any_page(site, club):
    with pytest.raises(RunFailed, match="refused"):
        run(Page(site.url("/0")), Titles(), login=Login(club, {"user": "ann", "password": "wrong"}))
    assert set(site.paths) == {"/login"}


def test_dead_proxies_fail_the_run(site):
    with pytest.raises(RunFailed, match="every proxy is down"):
        run(Page(site.page("/")), Titles(), proxies=f"127.0.0.1:{free_port()}", retries=0)
    assert site.hits == []


def test_links_that_a_script_wrote_are_followed(site, chromium):
    site.route(
        "*", lambda request: f"<script>document.write('<h1>{request.path}</h1><nav><a href=/b>')</script>"
    )
    run(Page(site.url("/a")), titles := Titles(), render=Render(wait_for="h1"))
    assert titles == ["/a", "/b"]
