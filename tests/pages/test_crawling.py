import asyncio
import json as jsonlib
import sqlite3
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pytest
from aiohttp import web
from servers import need

from getgo import (
    Feed,
    HTMLTask,
    Link,
    Model,
    Page,
    Render,
    RunFailed,
    Scraper,
    Sitemap,
    UsageError,
    Visit,
    acrawl,
    ajax,
    crawl,
    css,
    json,
    param,
    request,
    run,
)


class Titled(Page, url="/p/{name}", follow="a"):
    name: str = param()
    title: str = css("h1")


def names(items):
    return sorted(item.name for item in items)


def failure_of(*arguments, **settings):
    with pytest.raises(RunFailed) as caught:
        crawl(*arguments, **settings)
    return caught.value.report.failures[0]


def test_links_are_followed_when_in_scope_and_some_page_matches(site, make_site, kept):
    other = make_site()
    site.page(
        "/p/a", f'<h1>A</h1><a href="b#x">b</a><a href="/about">?</a><a href="{other.url("/p/c")}">c</a>'
    )
    site.page("/p/b", '<h1>B</h1><a href="a">a</a><a href="mailto:a@h.test">m</a>')
    report = crawl([Titled], site.url("/p/a"), kept)
    assert (names(kept), site.paths, other.hits) == (["a", "b"], ["/p/a", "/p/b"], [])
    assert report.reasons == {"out of scope": 1}


def test_the_first_page_that_matches_the_final_url_handles_the_response(site, kept):
    class Anything(Page, url="/{rest:path}"):
        rest: str = param()

    site.redirect("/short", "/p/a")
    site.page("/p/a", '<h1>A</h1><a href="/p/b">b</a>')
    site.redirect("/p/b", "/moved/b")
    site.page("/moved/b")
    crawl([Titled, Anything], [site.url("/short")], kept)
    assert kept == [Titled(name="a", title="A"), Anything(rest="moved/b")]


def test_a_start_url_that_no_page_matches_fails_and_a_link_that_ends_at_one_is_skipped(site, kept):
    site.page("/", "<h1>home</h1>")
    assert "They are: /p/{name}" in failure_of([Titled], site.url(), kept).message
    site.page("/p/a", '<h1>A</h1><a href="b">b</a>')
    site.redirect("/p/b", "/")
    assert crawl([Titled], site.url("/p/a"), kept).reasons == {"no matching page": 1}


async def test_start_urls_may_be_lazy_or_async(site, kept):
    async def arriving():
        yield site.page("/p/b", "<h1>B</h1>")

    await acrawl(Titled, iter([site.page("/p/a", "<h1>A</h1>")]), kept)
    await acrawl(Titled, arriving(), kept)
    assert names(kept) == ["a", "b"]


def test_a_link_field_can_be_followed(site, kept):
    class Index(Page, url="/"):
        links: list[Link] = css("a", follow=True)

    site.page("/", '<a href="/p/a#x">first</a>')
    site.page("/p/a", "<h1>A</h1>")
    crawl([Index, Titled], site.url(), kept)
    assert kept == [Index(links=[Link("first", site.url("/p/a#x"))]), Titled(name="a", title="A")]


def test_handle_follows_computed_urls_and_ordinary_tasks(site, kept):
    @dataclass
    class Plain(HTMLTask):
        url: str

        def handle(self, root, ctx):
            ctx.store({"plain": root.text("h1")})

    class Index(Page, url="/"):
        last: int = css("b")

        async def handle(self, ctx):
            await ctx.follow(f"p/{self.last}")
            ctx.follow(Plain(site.page("/plain", "<h1>P</h1>")))

    site.page("/", "<b>2</b>")
    site.page("/p/2", "<h1>two</h1>")
    crawl([Index, Titled], site.url(), kept, concurrency=1)
    assert kept == [Titled(name="2", title="two"), {"plain": "P"}]
    assert "no page's url matches" in failure_of([Index], site.url(), kept).message


def test_a_field_may_be_called_handle(site, kept):
    class Account(Page):
        handle: str = css("b")

    crawl(Account, site.page("/", "<b>@me</b>"), kept)
    assert kept == [Account(handle="@me")]


class Row(Model):
    sku: str = css("b")
    link: str | None = css("a", type="url")
    seller: str | None = ajax("{link}", css=".seller")
    note: str | None = ajax("{link}", css=".note")
    price: int | None = ajax("/price?sku={sku}&by={seller}", json="$.price")


class Rows(Page, url="/"):
    rows: list[Row] = css("li")


def test_second_requests_run_together_once_each_and_may_build_on_one_another(site, kept):
    both = asyncio.Barrier(2)

    async def detail(request):
        await both.wait()
        return "<p class=seller>A&amp;B</p><p class=note>n</p>"

    site.page(
        "/", "<li><b>x/1</b><a href=d1></a><li><b>2</b><a href=d2></a><li><b>3</b><li><b>4</b><a href=gone>"
    )
    site.route("/d1", detail)
    site.route("/d2", detail)
    site.route("/price", lambda request: web.json_response({"price": len(request.query["sku"])}))
    crawl(Rows, site.url(), kept, timeout=20)
    assert [(row.seller, row.note, row.price) for row in kept[0].rows] == [
        ("A&B", "n", 3),
        ("A&B", "n", 1),
        (None, None, None),
        (None, None, None),
    ]
    assert sorted(site.paths) == [
        "/",
        "/d1",
        "/d2",
        "/gone",
        "/price?sku=2&by=A%26B",
        "/price?sku=x%2F1&by=A%26B",
    ]


def test_a_failed_second_request_fails_its_page_whole(site, kept):
    site.page("/", "<li><b>1</b><a href=slow></a><li><b>2</b><a href=broken></a>")
    site.page("/slow", wait=60)
    site.page("/broken", status=500)
    assert failure_of(Rows, site.url(), kept, retries=0).cause == "HTTP 500"
    assert kept == []


def test_a_model_works_in_any_handler(site, kept):
    @dataclass
    class Listing(HTMLTask):
        url: str

        async def handle(self, root, ctx):
            ctx.store(await Row.aread(root.first("li"), ctx))

    site.page("/d", "<p class=seller>S</p>")
    run(Listing(site.page("/", "<li><b>1</b><a href=d></a>")), kept)
    assert asdict(kept[0]) == {"sku": "1", "link": site.url("/d"), "seller": "S", "note": None, "price": None}


def test_images_are_downloaded_with_their_page(site, kept, tmp_path):
    class Gallery(Page):
        cover: Path = css("img", download=str(tmp_path))
        images: list[str] = css("img", download=str(tmp_path))

    site.page("/", '<img src="a.png"><img src="gone.png"><img src="data:,x">')
    site.page("/a.png", b"PNG", type="image/png")
    crawl(Gallery, site.url(), kept)
    assert (kept[0].cover.read_bytes(), kept[0].images) == (b"PNG", [str(kept[0].cover)])
    assert site.paths.count("/a.png") == 1


@pytest.mark.parametrize(
    "follow", [json("$.next"), json("$.cursor", query="at"), json("$.cursor", url="?q={q}&at={value}")]
)
def test_json_is_paged_by_next_link_or_by_cursor(site, kept, follow):
    class Order(Page, url="/api?q={q}", each=json("$.orders"), follow=follow):
        id: int = json("$.id")

    def answer(request):
        at = int(request.query.get("at", "0").rstrip("+"))
        more = (
            {"cursor": f"{at + 2}+", "next": f"/api?q=x&at={at + 2}"}
            if at < 4
            else {"cursor": "", "next": None}
        )
        return web.json_response({"orders": [{"id": at}, {"id": at + 1}], **more})

    report = crawl(Order, site.route("/api", answer) + "?q=x", kept)
    assert ([order.id for order in kept], report.warnings) == ([0, 1, 2, 3, 4, 5], [])


def test_an_xml_answer_is_read_as_xml(site, kept):
    class Entry(Page, each="item"):
        link: str = css("link", type="url")
        date: str = css("pubDate")

    feed = "<rss><item><link>http://h.test/a</link><pubDate>x</pubDate></item></rss>"
    crawl(Entry, site.page("/", feed, type="application/rss+xml"), kept)
    assert kept == [Entry(link="http://h.test/a", date="x")]


def test_a_page_has_its_own_timeout_hooks_and_pipelines(site, kept):
    seen = []

    class Hook:
        def wrap(self, client):
            class Noting:
                async def fetch(self, request):
                    seen.append((request.url, request.timeout))
                    return await client.fetch(request)

            return Noting()

    async def shout(item):
        return replace(item, name=item.name.upper())

    def no_b(item):
        return None if item.name == "b" else item

    class Special(Page, url="/s", each="b", timeout=7, plugins=[Hook()], pipelines=[no_b, shout]):
        name: str = css()

    site.page("/p/x", '<h1>X</h1><a href="/s">s</a>')
    site.page("/s", "<b>a</b><b>b</b>")
    crawl([Titled, Special], site.url("/p/x"), kept)
    assert (names(kept), seen) == (["A", "x"], [(site.url("/s"), 7)])


def test_one_kind_of_page_can_be_rendered_while_the_others_are_not(site, kept):
    need("chromium", "chromium")

    class Built(Page, url="/app", render=Render(wait_for="h1")):
        name: str = css("h1")
        price: int = ajax("/price", json="$.n")

    site.page("/p/a", '<h1>A</h1><a href="/app"></a><script>fetch("/ran")</script>')
    site.page("/app", "<script>document.write('<h' + '1>built')</script>")
    site.page("/price", '{"n": 3}', type="application/json")
    crawl([Titled, Built], site.url("/p/a"), kept)
    assert kept[1] == Built(name="built", price=3) and "/ran" not in site.paths


@pytest.mark.parametrize("kind", [Sitemap, Feed])
def test_a_sitemap_or_feed_leads_to_the_pages_that_match(site, kept, kind):
    entry = "<url><loc>{}</loc></url>" if kind is Sitemap else "<item><link>{}</link></item>"
    entries = entry.format(site.page("/p/a", "<h1>A</h1>")) + entry.format(site.url("/about"))
    body = f"<urlset>{entries}</urlset>" if kind is Sitemap else f"<rss><channel>{entries}</channel></rss>"
    crawl(Titled, kind(site.page("/list.xml", body, type="text/xml")), kept)
    assert (names(kept), site.paths) == (["a"], ["/list.xml", "/p/a"])


class Word(Page, each="b", follow="a"):
    word: str = css()


class KeyedWord(Word, key="word"):
    url: str = request()


class PlacedWord(Word):
    url: str = request()


@pytest.mark.parametrize(("page", "words"), [(Word, "abcd"), (KeyedWord, "abcd"), (PlacedWord, "abcdab")])
def test_the_start_pages_list_is_stored_once_when_it_comes_again_as_page_one(site, kept, page, words):
    for path in ("/", "/1"):
        site.page(path, "<b>a</b><b>b</b><a href=/2></a>")
    site.page("/2", "<b>c</b><b>d</b><a href=/1></a>")
    report = crawl(page, site.url(), kept)
    assert "".join(item.word for item in kept) == words
    assert any("repeated the start page" in warning for warning in report.warnings) == (len(words) == 4)


def test_two_crawls_at_once_keep_their_own_pages(site, kept):
    site.page("/p/a", "<h1>A</h1><b>w</b>")

    async def both():
        await asyncio.gather(*(acrawl(page, site.url("/p/a"), kept) for page in (Titled, Word)))

    asyncio.run(both())
    assert {type(item) for item in kept} == {Titled, Word}


def test_a_running_crawl_takes_new_pages_and_urls_from_code(site, kept):
    scraper = Scraper(Titled, [])
    running = scraper.start(kept)
    scraper.use(Word)
    running.add(Visit(site.page("/x", "<b>w</b>")))
    running.wait(30)
    assert kept == [Word(word="w")]


def chain(site, length):
    for number in range(length):
        site.page(f"/p/{number}", f'<h1>t</h1><a href="{(number + 1) % length}">next</a>')
    return site.url("/p/0")


def test_a_crawl_with_pages_resumes_from_its_state(site, tmp_path):
    start, out = chain(site, 5), tmp_path / "out.db"
    assert crawl(Titled, start, out, state=out, max_pages=2).pending == 1
    assert crawl(Titled, start, out, state=out).fill_rates == {"Titled.name": 1, "Titled.title": 1}
    assert sqlite3.connect(out).execute("select count(*) from titled").fetchone() == (5,)
    assert len(site.paths) == 5


def test_worker_processes_read_with_the_same_pages(site, tmp_path):
    report = crawl(Titled, chain(site, 6), tmp_path / "out.jsonl", workers=2)
    rows = map(jsonlib.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert sorted(row["name"] for row in rows) == list("012345")
    assert report.fill_rates["Titled.title"] == 1


@pytest.mark.parametrize(
    ("pages", "start", "message"),
    [
        ([], "http://h.test", "no pages"),
        ([Row], [], "not a Page"),
        ("a.toml", [], "load_rules"),
        (Titled, None, "start"),
    ],
)
def test_a_wrong_call_is_refused(pages, start, message):
    with pytest.raises(UsageError, match=message):
        crawl(pages, start)


def test_a_value_that_items_share_is_stored_as_it_was(site, kept):
    seen = []

    class Step(Page, follow="a"):
        so_far: list[str] = css("h1", convert=lambda text: seen.append(text) or seen, list=False)

    site.page("/2", "<h1>b</h1><a href=/>.</a>")
    crawl(Step, site.page("/", "<h1>a</h1><a href=/2>.</a>"), kept)
    assert [step.so_far for step in kept] == [["a"], ["a", "b"]]
