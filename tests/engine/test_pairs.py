"""Features that must hold together, in whole runs."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from aiohttp import web
from loopback import eventually
from scrapers import Do, Items, Walk, Whole, links

from getgo import Group, HTMLTask, Login, Request, RunFailed, Skip, arun, run, start
from getgo.dom.parse import parse_html
from getgo.testing import FakeClient


@pytest.fixture(params=["memory", "state.db"])
def state(request, tmp_path):
    return request.param if request.param == "memory" else tmp_path / request.param


def test_links_that_were_out_of_scope_do_not_hide_a_site_that_is_added_later(site, make_site, state):
    other = make_site()
    other.page("/", links("/about"))
    other.page("/about")
    home = site.page("/", links(other.url("/"), other.url("/about"), other.url("/")))
    crawl = start(Walk(home), items := Items(), hosts=[], state=state)
    eventually(lambda: crawl.report.skipped == 2)
    crawl.add(Walk(other.url("/")))
    assert crawl.wait().reasons == {"out of scope": 2}
    assert [item["url"] for item in items] == [home, other.url("/"), other.url("/about")]


def test_a_start_task_runs_though_a_link_to_it_was_refused_before_it_was_read(site, state):
    site.route("*", lambda request: links("/list/1199"))
    starts = (Walk(site.url(f"/list/{number}")) for number in range(1200))
    assert run(starts, Items(), allow="/product/", state=state).done == 1200


def test_scope_covers_every_member_of_a_group(site, make_site):
    other = make_site()
    group = Group(Walk(site.page("/a")), Walk(other.page("/b")))
    report = run(Do(site.page("/"), lambda ctx: ctx.follow(group)), Items(), hosts=[])
    assert report.reasons == {"out of scope": 1} and not other.hits


def test_state_keeps_no_password_of_a_group_and_changes_no_query(site, tmp_path):
    paths = ["/a", "/b?to=http://ann@shop.test/"]
    urls = [site.page(path).replace("//", "//ann:hunter2@", 1) for path in paths]
    starts = [Group(*map(Walk, urls)), Walk(urls[1])]
    run(starts, Items(), state=tmp_path / "state.db", max_pages=0)
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())
    run(starts, Items(), state=tmp_path / "state.db")
    assert set(site.paths) == set(paths) and all("Authorization" in hit.headers for hit in site.hits)


def test_a_followed_task_keeps_the_referer_of_its_form(site):
    @dataclass
    class Submit(HTMLTask):
        submission: Request

        def request(self):
            return self.submission

        def handle(self, root, ctx):
            pass

    async def action(ctx):
        ctx.follow(Submit(parse_html((await ctx.fetch("/form")).body, site.url("/form")).form().request()))

    site.page("/form", '<form action="/sent" method="post"></form>')
    site.page("/sent")
    run(Do(site.page("/"), action), Items())
    assert site.hits[-1].headers["Referer"] == site.url("/form")


def test_a_retry_by_on_error_does_not_replay_the_cached_answer(site, tmp_path):
    async def action(ctx):
        ctx.store({"sum": int(ctx.response.text) + int((await ctx.fetch("/part")).text)})

    pages, parts = iter(["blocked", "1", "1"]), iter(["blocked", "2"])
    site.route("/part", lambda request: next(parts))
    task = Do(site.route("/", lambda request: next(pages)), action)
    run(task, items := Items(), cache=tmp_path, on_error=lambda failure: "retry")
    run(task, items, cache=tmp_path)
    assert items == [{"sum": 3}] * 2 and site.paths.count("/") == 3


def test_scope_and_robots_hold_after_a_redirect(site, make_site):
    other = make_site()
    site.page("/robots.txt", "User-agent: *\nDisallow: /private", type="text/plain")
    site.redirect("/a", "/private")
    site.redirect("/b", other.page("/"))
    report = run(Walk(site.page("/", links("/a", "/b"))), Items(), hosts=[])
    assert report.reasons == {"robots.txt": 1, "out of scope": 1}
    assert "/private" not in site.paths and not other.hits


def test_a_tasks_own_headers_stay_within_its_origin(site, make_site):
    class Keyed(Walk):
        def request(self):
            return Request(self.url, headers={"X-Key": "k"})

    other = make_site()
    site.redirect("/b", other.page("/c"))
    run(Keyed(site.redirect("/a", "/b")), Items(), headers={"X-Run": "r"})
    sent = [("X-Key" in hit.headers, "X-Run" in hit.headers) for hit in site.hits + other.hits]
    assert sent == [(True, True), (True, True), (False, False)]


@pytest.mark.parametrize(("error", "files"), [(Skip("no"), ["a.txt"]), (KeyError(), [])])
def test_the_downloads_of_a_tx_wait_for_its_commit(site, tmp_path, error, files):
    async def first(ctx):
        await ctx.download(site.page("/a.txt", "a"), tmp_path)
        ctx.follow(Do(site.page("/second"), second))

    async def second(ctx):
        await ctx.download(site.page("/b.txt", "b"), tmp_path)
        assert not (tmp_path / "a.txt").exists()
        raise error

    try:
        run(Do(site.page("/"), first), Whole())
    except RunFailed as failed:
        assert failed.report.causes == {"KeyError": 1}
    assert [file.name for file in tmp_path.iterdir()] == files


@pytest.mark.parametrize("workers", [1, 2])
def test_a_session_that_keeps_expiring_loses_no_page_and_leaves_no_secret(site, tmp_path, workers):
    uses = {}

    def log_in(request):
        if request.method == "GET":
            return '<form method="post"><input name="user"><input name="pass" type="password"></form>'
        uses[token := f"token-{len(uses)}"] = 0
        return web.Response(text="Welcome", headers={"Set-Cookie": f"s={token}"})

    def page(request):
        token = request.cookies["s"]
        uses[token] += 1
        if uses[token] > 15:
            return web.Response(status=302, headers={"Location": "/login"})
        return links(*(f"/{number}" for number in range(40)))

    login = Login(site.route("/login", log_in), {"user": "ann", "pass": "hunter2"})
    site.route("*", page)
    settings = {"login": login, "workers": workers, "cache": tmp_path / "cache", "state": tmp_path / "s.db"}
    for _ in range(2):
        run(Walk(site.url("/0")), items := Items(), **settings)
        assert sorted(items.paths()) == sorted(f"/{number}" for number in range(40))
    kept = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert len(uses) == 4 and b"hunter2" not in kept and b"token-" not in kept


def test_each_run_of_a_repeating_crawl_starts_anew(site, tmp_path, state):
    class Thrice(list):
        def on_start(self, crawl):
            self.crawl = crawl

        def on_stop(self, report):
            self.append(report.done)
            if len(self) == 3:
                self.crawl.stop()

    site.page("/a")
    out = tmp_path / "out.json"
    run(Walk(site.page("/", links("/a"))), out, state=state, repeat=0.01, plugins=[runs := Thrice()])
    assert runs == [2, 2, 2] and len(json.loads(out.read_text())) == 2


@pytest.mark.parametrize("tasks", [list, lambda: iter(())])
def test_no_tasks_is_a_finished_run(tasks, state):
    report = run(tasks(), Items(), state=state)
    assert report.finished and report.done == 0


def test_the_digest_of_the_start_tasks_ignores_their_order_and_source(site):
    a, b = Walk(site.page("/a")), Walk(site.page("/b"))
    first, same, other = (run(tasks, Items()).verdict.reach for tasks in ([a, b], iter([b, a]), [a]))
    assert first == same != other


def test_a_plugin_can_learn_the_sessions_secrets(site):
    url = site.page("/", headers={"Set-Cookie": "s=1"})
    crawl = start(Walk(url), Items(), headers={"X-Key": "k"})
    crawl.wait()
    assert crawl.headers_for(Request(url)).items() >= {("Cookie", "s=1"), ("X-Key", "k")}


def test_an_offline_client_takes_requests_that_name_another(site):
    async def action(ctx):
        ctx.store({"text": (await ctx.fetch(Request(site.url("/part"), client="http"))).text})

    fake = FakeClient({site.url("/"): "page", site.url("/part"): "part"})
    run(Do(site.url("/"), action), items := Items(), client=fake)
    assert items == [{"text": "part"}] and not site.hits


def test_the_first_task_of_an_async_source_names_the_crawl_and_admits_the_logins_headers(site, tmp_path):
    async def source():
        yield Walk(site.page("/"))

    async def log_in(client):
        await client.fetch(Request(site.page("/login"), data={"user": "ann"}))

    report = run(source(), Items(), login=log_in, headers={"X-Key": "k"}, state=tmp_path / "state.db")
    assert report.crawl.name == "Walk" and [hit.headers.get("X-Key") for hit in site.hits] == ["k", "k"]


def test_a_crawl_can_be_stopped_while_its_source_has_given_nothing():
    async def source():
        yield await asyncio.Future()

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(arun(source(), Items()), 0.1))
