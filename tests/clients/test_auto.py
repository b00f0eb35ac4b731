"""`render="auto"` uses the browser for pages that scripts build, and for no others."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from scrapers import links

from getgo import (
    HTMLTask,
    Page,
    Render,
    Request,
    Response,
    RunFailed,
    UsageError,
    crawl,
    css,
    load_rules,
    run,
)
from getgo.cli.main import main
from getgo.dom.unbuilt import signs_in
from getgo.fetch.browser.process import Chromium

PROSE = "<p>" + "These lamps are made by hand, in a small workshop by the sea. " * 6 + "</p>"
BUNDLE = '<script src="/app.js"></script>'
FRAME = '<nav><a href="/">Shop</a></nav><h1>Lamps</h1>' + PROSE + "%s<footer>© Shop</footer>" + BUNDLE
FILL = """const list = document.querySelector("#root, #stock");
if (list) fetch("/data" + location.pathname).then(answer => answer.json()).then(rows =>
  list.innerHTML = rows.map(row => `<p class=row>${row}</p>`).join(""));"""
NO_BROWSER = {"render": "auto", "chromium": "/no/such/program"}


@dataclass
class Rows(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for row in root.css(".row"):
            ctx.store({"name": row.text()})
        ctx.follow_all(map(Rows, root.links(".next")))


@pytest.fixture
def serve(site):
    site.page("/app.js", FILL, type="text/javascript")

    def serve(path, markup, *rows):
        site.page("/data" + path, json.dumps(rows), type="application/json")
        return site.page(path, markup)

    return serve


@pytest.fixture
def rendered(monkeypatch, chromium):
    """The paths that the browser has shown."""
    paths, render = [], Chromium.render

    def noting(self, request, *rest):
        paths.append("/" + request.url.split("/", 3)[3])
        return render(self, request, *rest)

    monkeypatch.setattr(Chromium, "render", noting)
    return paths


def names(tasks, **settings):
    run(tasks, items := [], **settings)
    return sorted(item["name"] for item in items)


def is_shell(markup):
    signs = signs_in(
        Response("http://a.test/", body=markup if isinstance(markup, bytes) else markup.encode())
    )
    return bool(signs and signs.is_shell)


@pytest.mark.parametrize(
    "markup",
    [
        '<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>' + BUNDLE,
        '<script type="module" src="/assets/index-4f.js"></script><body><div id="app"></div>',
        '<div id="__next"><p>Loading...</p></div><script type="application/json">{}</script>' + BUNDLE,
        "<app-root></app-root>" + BUNDLE,
        '<div id="app"><h1>Lamps</h1><p v-for="x in all">{{ x.name }}</p></div>' + BUNDLE,
        f'<header>{PROSE}</header><h1>Lamps</h1><div class="skeleton-card"></div>{BUNDLE}',
        "<body><script>document.write('<p>late</p>')</script>",
    ],
)
def test_a_shell_is_known_by_its_markup(markup):
    assert is_shell(markup)


@pytest.mark.parametrize(
    "markup",
    [
        '<div id="root"></div>',
        '<div id="root"></div><script type="application/ld+json">{}</script>',
        "<h1>Lamp</h1><b>£3</b><div id=ad></div>" + BUNDLE,
        "<h1>Loading</h1><p>Put the bags in first.</p>" + BUNDLE,
        "<img src=lamp.jpg>" + BUNDLE,
        "<i>A lamp.</i>" + BUNDLE,
        "<iframe src=/map></iframe>" + BUNDLE,
        f'<div id="__next">{PROSE}</div><div class=spinner></div>{BUNDLE}',
        f'<section id="main"></section><noscript>{PROSE * 4}</noscript>{BUNDLE}',
    ],
)
def test_a_page_with_content_or_without_scripts_is_no_shell(markup):
    assert not is_shell(markup)


def test_of_the_saved_pages_only_the_shell_is_taken_for_one(data):
    pages = [*data.glob("pages/*.html"), *data.glob("themes/**/*.html")]
    assert [each.name for each in pages if is_shell(each.read_bytes())] == ["sb-17-asos.html"]


def test_plain_pages_need_no_browser_though_they_have_scripts_and_gaps(serve):
    for page in range(3):
        more = f"<a class=next href=/{page + 1}>next</a>" * (page < 2)
        start = serve(f"/{page}", FRAME % f"<p class=row>{page}</p><div id=extras></div>{more}")
    assert names(Rows(start[:-1] + "0"), **NO_BROWSER) == ["0", "1", "2"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_mixed_site_is_read_whole(serve, site, rendered, workers):
    start = serve("/plain", FRAME % "<p class=row>a</p><a class=next href=/frame1>next</a>")
    serve("/frame1", FRAME % "<div id=stock></div><a class=next href=/frame2>next</a>", "b", "c")
    serve("/frame2", FRAME % "<div id=stock></div><a class=next href=/shell>next</a>", "d")
    serve("/shell", "<div id=root></div>" + BUNDLE, "e")
    assert names(Rows(start), render="auto", workers=workers) == list("abcde")
    if workers == 1:
        assert rendered == ["/frame1", "/frame2", "/shell"]
        assert [site.paths.count(each) for each in rendered] == [2, 1, 1]


def test_lists_that_are_empty_today_do_not_hide_a_later_one(serve, site, chromium):
    for page in range(4):
        more = f"<a class=next href=/{page + 1}>next</a>" * (page < 3) or "<a class=next href=/0>first</a>"
        serve(f"/{page}", FRAME % f"<div id=stock></div>{more}", *["last"] * (page == 3))
    assert names(Rows(site.url("/0")), render="auto") == ["last"]


@pytest.mark.parametrize("holder", ["<p>Loading…</p>", '<div class="spinner"> </div>'])
def test_plain_pages_do_not_hide_a_later_one_that_waits(serve, holder, chromium):
    urls = [serve(f"/{n}", FRAME % f'<p class=row>{n}</p><div id="stock">Sold out</div>') for n in range(3)]
    urls.append(serve("/late", FRAME % f'<p class=row>3</p><div id="stock">{holder}</div>', "late"))
    assert names(map(Rows, urls), render="auto", concurrency=1) == [*"0123", "late"]


def test_a_gap_that_no_script_fills_is_tried_twice(serve, rendered):
    class Lamp(Page):
        name: str = css("h1")
        sale: str | None = css(".sale")

    urls = [serve(f"/{page}", FRAME % "<div id=extras></div>") for page in range(5)]
    assert crawl(Lamp, urls, [], render="auto", concurrency=1).items == 5
    assert len(rendered) == 2


def test_one_page_of_a_rules_file_may_be_auto_and_an_optional_value_is_not_lost(serve, tmp_path, rendered):
    start = serve("/", FRAME % links("/p/1"))
    serve("/p/1", FRAME % "<div id=stock></div>", "3 left")
    (file := tmp_path / "shop.toml").write_text(
        '[[page]]\nurl = "/p/{n}"\nrender = "auto"\n'
        'fields = { name = "h1", stock = { css = ".row", default = "" } }\n'
        '[[page]]\nurl = "/"\nfollow = "a"\n'
    )
    crawl(load_rules(file), start, items := [])
    assert ([item["stock"] for item in items], rendered) == (["3 left"], ["/p/1"])


def test_only_the_downloads_of_the_reading_that_is_kept_appear(serve, site, tmp_path, chromium):
    @dataclass
    class Files(HTMLTask):
        url: str

        async def handle(self, root, ctx):
            await ctx.download(root.text(".row", default="/none.txt"), tmp_path)

    site.page("/none.txt", "none"), site.page("/real.txt", "real")
    run(Files(serve("/", FRAME % "<div id=stock></div>", "/real.txt")), [], render="auto")
    assert [each.name for each in tmp_path.iterdir()] == ["real.txt"]


def test_a_post_is_not_sent_again(serve, site):
    class Search(Rows):
        def request(self):
            return Request(self.url, data={"q": "lamp"})

    assert names(Search(serve("/", FRAME % "<div id=stock></div>")), **NO_BROWSER) == []
    assert site.paths == ["/"]


@pytest.mark.parametrize("workers", [1, 2])
def test_without_auto_a_shell_fails_and_says_what_to_do(serve, workers):
    with pytest.raises(RunFailed, match=r'empty shell.*render="auto"') as failed:
        run(Rows(serve("/", "<div id=root></div>" + BUNDLE, "a")), [], workers=workers)
    assert failed.value.report.failures[0].message.count("--render auto") == 1


@pytest.mark.parametrize("words", [[".row"], [], ["--content"], ["//p"], ["#root"], ["--links"]])
def test_get_suggests_auto_for_a_shell(serve, words):
    result = CliRunner().invoke(main, ["get", serve("/", "<div id=root></div>" + BUNDLE), *words])
    assert (result.exit_code, result.stderr.count("empty shell")) == (1, 1)


@pytest.mark.parametrize("flag", [["--render", "auto"], ["--render=auto"], ["--render"]])
def test_the_flag_takes_auto_or_nothing(serve, chromium, flag):
    url = serve("/", FRAME % "<div id=stock></div>", "a")
    assert CliRunner().invoke(main, ["get", *flag, url, ".row"]).stdout == "a\n"


def test_a_screenshot_is_a_download_that_appears_only_if_its_task_commits(site, tmp_path, chromium):
    @dataclass
    class Shot(HTMLTask):
        url: str

        def handle(self, root, ctx):
            assert not ctx.response.screenshot.exists()
            ctx.store({"name": root.text("h1"), "picture": ctx.response.screenshot})

    urls = [
        site.page("/a/lamp?x=1", "<h1 style='height: 2000px'>Lamp</h1>"),
        site.page("/bad", "<p>no title"),
    ]
    with pytest.raises(RunFailed):
        run(map(Shot, urls), items := [], render=Render(screenshot=tmp_path))
    (picture,) = tmp_path.iterdir()
    assert items == [{"name": "Lamp", "picture": picture}]
    assert picture.name == f"127.0.0.1-{site.port}-a-lamp-x-1.png"
    assert struct.unpack(">I", picture.read_bytes()[20:24])[0] > 2000


@pytest.mark.parametrize("value", ["always", {"screenshot": True}, {"screenshot": "a", "auto": True}])
def test_a_wrong_value_is_refused(value):
    with pytest.raises(UsageError, match="render"):
        Render.of(value)


def test_the_example_renders_only_its_product_pages(site, serve, rendered):
    rules = load_rules(Path(__file__).parents[2] / "examples" / "mixed_site.toml")
    start = serve(
        "/catalog", FRAME % '<a class="product" href="/p/a">A</a><a class="next" href="?page=2">2</a>'
    )
    serve("/catalog?page=2", FRAME % '<a class="product" href="/p/b">B</a>')
    for sku, stock in (("a", "3 left"), ("b", "7 left")):
        serve(f"/p/{sku}", '<div id="root"></div>' + BUNDLE, stock)
    crawl(rules, start, rows := [])
    assert {row["sku"]: row["stock"] for row in rows} == {"a": 3, "b": 7}
    assert sorted(rendered) == ["/p/a", "/p/b"]
