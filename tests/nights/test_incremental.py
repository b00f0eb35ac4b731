"""incremental: a night costs what has changed, and its output is a full run's."""

import asyncio
import csv
import enum
import json
import os
import pickle
import random
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import pytest
from aiohttp import web
from click.testing import CliRunner
from scrapers import Items, links

from getgo import (
    HTMLTask,
    Page,
    RunFailed,
    Sitemap,
    UsageError,
    acrawl,
    crawl,
    css,
    load_rules,
    param,
    parent,
    request,
    run,
)
from getgo.backends.changes import changes
from getgo.cli.main import main
from getgo.errors import ItemError
from getgo.items.preserve import Preserver
from getgo.secrets import Secrets

EXAMPLE = Path(__file__).parents[2] / "examples" / "incremental_blog.toml"
LISTINGS = {
    "links": 'follow = ["article h2 a", "a.next"]',
    "rows": 'each = "article"\nfollow = ["h2 a", "a.next"]\nfields = { head = "h2" }',
}
POST = """
[[page]]
name = "post"
url = "/2026/01/{slug}/"
key = "url"
[page.fields]
url = { request = "url" }
price = { css = "b", type = "decimal" }
at = { css = "time", attr = "datetime", type = "datetime" }
tags = { css = ".tags-links a", list = true }
body = ".entry-content"
"""


class Blog:
    """Posts by number, each with its revision. The listing shows `listed`, and the sitemap `dated`."""

    def __init__(self, site, posts):
        self.site, self.url = site, site.url()
        self.posts = dict.fromkeys(range(posts), 0)
        self.listed, self.dated = dict(self.posts), dict(self.posts)
        self.broken, self.undated = set(), set()
        site.route("*", self._answer)

    def write(self, number, *, shown_in=("listed", "dated")):
        self.posts[number] = self.posts.get(number, -1) + 1
        for place in ("listed", "dated"):
            if place in shown_in or not self.posts[number]:
                getattr(self, place)[number] = self.posts[number]

    def remove(self, number):
        for place in (self.posts, self.listed, self.dated):
            del place[number]

    def fetched(self):
        """The posts that were asked for since the last call."""
        asked = [int(path.split("/")[3]) for path in self.site.paths if path.startswith("/2026")]
        self.site.hits.clear()
        return sorted(asked)

    def _answer(self, request):
        if request.path in self.broken:
            return web.Response(status=500)
        if request.path == "/sitemap.xml":
            date = "<lastmod>2026-01-01T00:{:02}:00Z</lastmod>".format
            entries = (
                f"<url><loc>{self.url}2026/01/{n}/</loc>{date(at) * (n not in self.undated)}</url>"
                for n, at in self.dated.items()
            )
            return web.Response(text=f"<urlset>{''.join(entries)}</urlset>", content_type="text/xml")
        if request.path.startswith("/2026"):
            n = int(request.path.split("/")[3])
            return (
                f'<h1 class="entry-title">Post {n}</h1><b>{n}.10</b>'
                f'<p class="entry-content">Text {n} v{self.posts[n]}</p>'
                f'<time class="published" datetime="2026-01-02T03:04:05+01:00"></time>'
                f'<p class="tags-links"><a>t{n % 3}</a><a>007</a>'
            )
        page = int(request.path.strip("/").partition("/")[2] or 1)
        newest = sorted(self.listed, reverse=True)
        rows = (
            f'<article class="row{at % 2}"><h2 class="entry-title"><a href="/2026/01/{n}/">Post {n}</a></h2>'
            f"<p>v{self.listed[n]}</article>"
            for at, n in enumerate(newest[page * 10 - 10 : page * 10])
        )
        return "".join(rows) + f'<a class="next" href="/page/{page + 1}/">Older</a>' * (
            len(newest) > page * 10
        )


@pytest.fixture
def blog(site):
    return Blog(site, 21)


@pytest.fixture
def rules(blog, tmp_path):
    def make(listing="links", sitemap=False, post=POST):
        starts = f'start = "{blog.url}"\n' * bool(listing) + f'sitemap = "{blog.url}sitemap.xml"\n' * sitemap
        lists = f'[[page]]\nname = "row"\nurl = ["/", "/page/{{n}}/"]\n{LISTINGS[listing]}' if listing else ""
        (path := tmp_path / "blog.toml").write_text(f"{starts}[settings]\nincremental = true\n{lists}{post}")
        return load_rules(path)

    return make


def whole(rules):
    crawl(rules, to=(items := Items()), incremental=False)
    return sorted(map(repr, items))


def table(path, query="SELECT * FROM post ORDER BY url"):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def test_the_example_costs_its_listings_and_two_requests(site, tmp_path):
    blog = Blog(site, 200)

    def night(*flags):
        command = [sys.executable, "-m", "getgo", "run", EXAMPLE, blog.url, *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    night("-o", "posts.csv"), night()
    blog.write(200), blog.write(201), blog.fetched()
    assert "carried over from the last good run (200)" in night("-o", "posts.csv").stderr
    assert (len(site.paths), blog.fetched()) == (21 + 2, [200, 201])
    lines = night().stdout.splitlines()
    assert blog.fetched() == [200, 201]
    assert sorted(lines) == sorted(night("--no-incremental").stdout.splitlines())
    with open(tmp_path / "posts.csv", encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == len(lines) == 202


@pytest.mark.parametrize(
    ("listing", "sitemap", "state", "workers"),
    [
        ("links", False, None, 1),
        ("rows", True, None, 2),
        ("", True, "sqlite", 1),
        ("links", True, "dsn", 1),
        ("rows", False, "redis_url", 2),
    ],
)
def test_over_random_nights_the_output_is_a_full_runs(
    blog, rules, tmp_path, request, listing, sitemap, state, workers
):
    chance = random.Random(f"{os.environ.get('GETGO_SEED', 1)} {listing} {sitemap} {state}")
    loaded, places = rules(listing, sitemap), ["listed"] * bool(listing) + ["dated"] * sitemap
    state = tmp_path / "state" if state == "sqlite" else state and request.getfixturevalue(state)
    settings = {"state": state, "workers": workers, "baseline": tmp_path / "baseline", "retries": 0}
    due, numbers = set(blog.posts), iter(range(100, 1000))
    for _ in range(int(os.environ.get("GETGO_NIGHTS", 6))):
        for number in chance.sample(sorted(blog.posts), 2) + [next(numbers) for _ in range(2)]:
            blog.write(number, shown_in=[chance.choice(places)])
            due.add(number)
        blog.remove(chance.choice(sorted(blog.posts)))
        blog.remove(chance.choice(sorted(blog.posts)))
        if chance.random() < 0.3:
            blog.broken = {chance.choice(["/page/2/" if listing else "/sitemap.xml", f"/2026/01/{number}/"])}
            if number in blog.posts:
                with pytest.raises(RunFailed):
                    crawl(loaded, to=Items(), **settings)
            blog.broken = set()
        blog.fetched()
        items, cuts = Items(), chance.randrange(3) if state else 0
        for max_pages in [*chance.choices([1, 2, 3], k=cuts), None]:
            if (report := crawl(loaded, to=items, max_pages=max_pages, **settings)).finished:
                break
        assert blog.fetched() == sorted(due & blog.posts.keys())
        assert (report.crawl or report).carried == len(blog.posts.keys() - due)
        assert sorted(map(repr, items)) == whole(loaded)
        due = set()


@pytest.mark.parametrize("state", ["dsn", "redis_url"])
async def test_two_machines_carry_each_page_once(blog, rules, dsn, request, state):
    loaded, state = rules(post=POST.replace('key = "url"', "")), request.getfixturevalue(state)

    async def night():
        joined = asyncio.Barrier(2)
        together = SimpleNamespace(on_start=lambda _: joined.wait())
        return await asyncio.gather(
            *(acrawl(loaded, to=dsn, state=state, plugins=[together]) for _ in range(2))
        )

    await night()
    blog.write(3), blog.fetched()
    reports = await night()
    assert (blog.fetched(), sum(each.carried for each in reports)) == ([3], 20)
    assert [each.crawl.items for each in reports] == [21, 21]


@pytest.mark.parametrize("output", ["posts.jsonl", "posts.parquet", "posts.db", "dsn"])
def test_each_output_keeps_the_rows_with_no_state(blog, rules, tmp_path, request, output):
    def stored(to):
        if output == "dsn":
            return subprocess.check_output(
                ["psql", to, "-Atc", "SELECT * FROM post ORDER BY url"]
            ).splitlines()
        if output.endswith("parquet"):
            import pyarrow.parquet

            return pyarrow.parquet.read_table(to).sort_by("url").to_pylist()
        return table(to) if output.endswith("db") else sorted(to.read_text().splitlines())

    to = request.getfixturevalue(output) if output == "dsn" else tmp_path / output
    crawl(rules(), to=to)
    blog.write(3), blog.fetched()
    assert (crawl(rules(), to=to).carried, blog.fetched()) == (20, [3])
    carried = stored(to)
    assert crawl(rules(), to=to, fresh=True).carried == 0
    assert len(carried) == 21 and carried == stored(to)


def test_only_a_page_that_is_no_longer_linked_is_marked_gone(blog, rules, tmp_path):
    crawl(rules(), to=(db := tmp_path / "posts.db"), track=True)
    blog.remove(4)
    report = crawl(rules(), to=db, track=True)
    assert (report.carried, report.fill_rates["post.price"], report.warnings) == (20, 1, [])
    found = [(each.kind, each.key) for each in asyncio.run(changes(db))]
    assert found == [("gone", {"url": blog.site.url("/2026/01/4/")})]
    assert table(db, "SELECT count(DISTINCT book) FROM getgo_pages") == [(2,)]


def test_the_verdict_still_knows_pages_that_have_only_been_carried(blog, rules, tmp_path):
    for _ in range(3):
        crawl(rules(), to=tmp_path / "posts.jsonl")
    blog.write(50)
    blog.site.page("/2026/01/50/", "<form><input type=password></form>Are you human?")
    with pytest.raises(RunFailed) as failed:
        crawl(rules(), to=tmp_path / "posts.jsonl")
    assert failed.value.report.causes == {"unexpected page": 1}


def test_a_page_with_no_evidence_is_fetched_and_counted(blog, rules, tmp_path):
    blog.undated = {5, 6}
    crawl(rules("", sitemap=True), to=tmp_path / "posts.jsonl"), blog.fetched()
    report = crawl(rules("", sitemap=True), to=tmp_path / "posts.jsonl")
    assert blog.fetched() == [5, 6]
    assert "fetched again, no sitemap date or listing row shows them unchanged (2)" in report.summary()
    crawl(rules("links", sitemap=True), to=tmp_path / "posts.jsonl"), blog.fetched()
    assert crawl(rules("links", sitemap=True), to=tmp_path / "posts.jsonl").carried == 21


def test_a_day_that_is_not_over_is_no_evidence(site, tmp_path):
    days = {site.page("/old", "<h1>a"): "2020-01-01", site.page("/new", "<h1>b"): datetime.now(UTC).date()}
    entries = "".join(f"<url><loc>{url}</loc><lastmod>{day}</lastmod></url>" for url, day in days.items())
    sitemap = Sitemap(site.page("/sitemap.xml", f"<urlset>{entries}</urlset>", type="text/xml"), Order)
    for _ in range(2):
        run(sitemap, tmp_path / "orders.jsonl", incremental=True)
    assert sorted(site.paths)[:3] == ["/new", "/new", "/old"] and len(site.paths) == 5


@pytest.mark.parametrize(
    "change",
    [
        {"post": POST.replace('css = "b",', 'css = "b", default = 0,')},
        {"sitemap": True},
        {"locale": "en-GB"},
        {"headers": {"Accept-Language": "fr"}},
    ],
)
def test_a_change_of_rules_inputs_or_settings_reads_everything(blog, rules, tmp_path, change):
    crawl(rules(), to=(out := tmp_path / "posts.jsonl"))
    ours = {name: change.pop(name) for name in ("post", "sitemap") if name in change}
    report = crawl(rules(**ours), to=out, **change)
    assert (report.carried, "every page is fetched" in report.warnings[0]) == (0, True)
    assert crawl(rules(**ours), to=out, **change).carried == 21


def test_a_full_run_in_between_is_not_undone(blog, rules, tmp_path):
    crawl(rules(), to=(out := tmp_path / "posts.jsonl"))
    blog.write(3, shown_in=())
    crawl(rules(), to=out, incremental=False), crawl(rules(), to=out)
    assert "Text 3 v1" in out.read_text()


def test_a_crawl_that_holds_pages_back_is_not_finished_without_them(blog, rules, tmp_path):
    settings = {"to": tmp_path / "posts.jsonl", "state": tmp_path / "state"}
    crawl(rules(), **settings)
    assert not crawl(rules(), max_pages=3, **settings).finished
    with pytest.raises(RunFailed, match="began with incremental"):
        crawl(rules(), incremental=False, **settings)
    assert crawl(rules(), **settings).carried == len(settings["to"].read_text().splitlines()) == 21


@pytest.mark.parametrize("moment", ["listing", "carrying"])
def test_a_killed_night_resumes_with_each_row_once(site, tmp_path, moment):
    blog = Blog(site, 120)
    script = f"""if 1:
        import os, sys, getgo
        def die(outcome):
            if outcome.ticket.url.endswith(sys.argv[1]): os.kill(os.getpid(), 9)
        killer = type("Killer", (), {{"on_done": staticmethod(die)}})()
        rules = getgo.load_rules({str(EXAMPLE)!r})
        getgo.crawl(rules, {blog.url!r}, "posts.jsonl", state="s", plugins=[killer])"""

    def night(last):
        return subprocess.run([sys.executable, "-c", script, last], cwd=tmp_path).returncode

    assert night("never") == 0
    blog.write(7), blog.fetched()
    assert (night("/page/2/" if moment == "listing" else "/3/"), night("never")) == (-9, 0)
    rows = [json.loads(line) for line in (tmp_path / "posts.jsonl").read_text().splitlines()]
    assert sorted(row["body"] for row in rows) == sorted(f"Text {n} v{v}" for n, v in blog.posts.items())
    assert set(blog.fetched()) == {7}


@pytest.mark.parametrize(
    "row",
    [
        '<a href="/{0}">Item</a> changed {1}<br>',
        '<h3><a href="/{0}">Item</a></h3><p>changed {1}</p>',
        '<div><a href="/{0}"><img></a><a href="/{0}#top">Item</a><time datetime="{1}">lately</time></div>',
    ],
)
def test_a_row_is_found_with_no_each(site, tmp_path, row):
    class Home(Page, url="/", follow="a"):
        pass

    class Item(Page, url="/{name}"):
        url: str = request("url")

    site.route("*", lambda _: "<p>item")
    for changed in ({"a": 1, "b": 1, "c": 1}, {"d": 1, "a": 1, "b": 2, "c": 1}):
        site.hits.clear()
        menu = f"<nav><li>{links('/about')}</nav>"
        site.page("/", menu + "".join(row.format(*each) for each in changed.items()))
        crawl([Home, Item], site.url(), tmp_path / "items.jsonl", incremental=True)
    assert sorted(site.paths) == ["/", "/about", "/b", "/d"]


def test_a_post_carries_over_under_each_of_its_parents(site, tmp_path):
    class Tag(Page, url="/tag/{name}", each="li", follow="a", key=[]):
        name: str = param()

    class Post(Page, url="/{slug}"):
        slug: str = param()
        tag: str = parent("name")

    def night(*under_b):
        site.hits.clear()
        starts = [
            site.page("/tag/a", "<li>" + links("/one")),
            site.page("/tag/b", "<li>".join(["", *map(links, under_b)])),
        ]
        crawl([Tag, Post], starts, items := [], incremental=True, baseline=tmp_path / "b")
        return sorted((each.slug, each.tag) for each in items if type(each) is Post), sorted(site.paths)

    site.route("*", lambda request: f"<p>{request.path}")
    night("/one", "/two")
    rows = [("one", "a"), ("one", "b"), ("three", "b")]
    assert night("/three", "/one") == (rows, ["/tag/a", "/tag/b", "/three"])


def test_a_paged_api_with_a_sheet_of_inputs(site, tmp_path):
    (rules := tmp_path / "api.toml").write_text(f"""
        start = "{site.url("/api?q={term}&page=1")}"
        [[page]]
        url = "/api"
        follow = [{{ json = "$.hits[*].url" }}, {{ link = "next" }}]
        [[page]]
        url = "/item/{{id}}"
        fields = {{ item = {{ param = "id" }}, client = {{ column = "client" }} }}""")

    def night(client, edited):
        site.hits.clear()
        (tmp_path / "in.csv").write_text(f"term,client\nlamp,{client}\n")
        hits = [{"url": f"/item/{n}", "edited": edited * n} for n in range(2)]
        site.route("/api", lambda _: web.json_response({"hits": hits}))
        done = CliRunner().invoke(
            main, ["run", str(rules), "-i", str(tmp_path / "in.csv"), "--incremental", "-q"]
        )
        assert sorted(done.stdout.splitlines()) == [f'{{"item":"{n}","client":"{client}"}}' for n in "01"]
        return sorted(site.paths)[1:]

    site.route("*", lambda request: f"<p>{request.path}")
    assert [night("007", 1), night("007", 2), night("008", 2)] == [
        ["/item/0", "/item/1"],
        ["/item/1"],
        ["/item/0", "/item/1"],
    ]


def test_a_list_is_read_again_although_its_link_is_the_same(site, tmp_path):
    class Home(Page, url="/", each="li", follow="a"):
        name: str = css("a")

    class Tag(Page, url="/{tag}", each="p", follow="a.next"):
        post: str = css("")

    site.page("/", "<li>" + links("/boats"))
    for posts in ("<p>a", "<p>a<p>b"):
        site.page("/boats", posts)
        report = crawl([Home, Tag], site.url(), Items(), incremental=True, baseline=tmp_path / "b")
    assert (report.items, report.carried) == (3, 0)


class Colour(enum.Enum):
    RED = "red"


class Size(NamedTuple):
    width: int


class Part(msgspec.Struct, frozen=True, kw_only=True):
    code: bytes


@dataclass(slots=True)
class Thing:
    title: str
    values: list


VALUES = [
    Decimal("1.10"), 1.0, 2**70, True, None, "007\ud800", date(2026, 1, 2), Colour.RED, Size(1),
    datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=1),
    Part(code=b"\0"), Path("a"), {1: (2, {3})},
]  # fmt: skip


@dataclass
class Order(HTMLTask):
    url: str
    shop: str = ""

    async def handle(self, root, ctx):
        file = root.first("img") and await ctx.download(root.url("img"), ctx.deps)
        ctx.store(Thing(root.text("h1") + self.shop, [file, *VALUES] if ctx.deps else []))


@dataclass
class Orders(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for row in root.css("li"):
            ctx.stamp(row.attr("a", "href"), row.text())
            ctx.follow(Order(row.url("a"), root.text("h1")))


@pytest.mark.parametrize("workers", [1, 2])
def test_tasks_in_code_carry_their_items_with_every_type(site, tmp_path, workers):
    def night(shop):
        site.hits.clear()
        site.page("/", f"<h1>{shop}</h1><li>{links('/a')}<li>{links('/b')}<li>{links('/moved')}</ul>")
        settings = {"incremental": True, "baseline": tmp_path / "b", "deps": tmp_path / "files"}
        run(Orders(site.url()), items := [], pipelines=[exclaim], workers=workers, **settings)
        return sorted(items, key=lambda item: item.title), sorted(site.paths)

    def exclaim(item):
        item.title += "!"
        return item

    site.page("/a", "<h1>a</h1>"), site.page("/c", "<h1>c</h1>"), site.redirect("/moved", "/c")
    site.page("/b", '<h1>b</h1><img src="/b.png">'), site.page("/b.png", b"png", type="image/png")
    first, _ = night("1")
    second, paths = night("1")
    assert (second, ascii(second), paths) == (first, ascii(first), ["/"])
    first[1].values[0].unlink()
    assert night("1") == (first, ["/", "/b", "/b.png"])
    assert [item.title for item in night("2")[0]] == ["a2!", "b2!", "c2!"]


def test_what_is_kept_holds_no_secret_and_builds_only_data():
    preserver, row = Preserver(Secrets({"KEY": "hunter2hunter2"})), {"url": "/a?key=hunter2hunter2"}
    assert b"hunter2" not in zlib.decompress(kept := preserver.dumps(row))
    assert preserver.loads(kept) == row
    with pytest.raises(ItemError, match="neither plain data nor an item"):
        preserver.loads(zlib.compress(pickle.dumps(os.getcwd)))
    with pytest.raises(ItemError, match="neither plain data nor an item"):
        preserver.dumps(random.Random())


def test_it_needs_a_place_for_the_rows(rules):
    with pytest.raises(UsageError, match="incremental needs a place"):
        crawl(rules(), to=[])
