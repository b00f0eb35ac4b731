"""A site becomes one row for each page."""

import json
from contextlib import nullcontext
from datetime import date
from pathlib import Path

import pytest
from aiohttp import web
from click.testing import CliRunner
from scrapers import links

from getgo import RunFailed, Website, run
from getgo.cli.main import main
from getgo.website.corners import is_corner


def article(name, *to, head="", body=""):
    text = f"The {name} stands by the sea, and has done so for longer than anybody there can remember. " * 4
    top = f"<title>{name}</title>{head}<body {body}><nav>{links(*to)}</nav>"
    return f"{top}<main><h1>{name}</h1><p>{text}</main>"


def pdf(text):
    stream = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
    font = "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    return f"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R{font}>>endobj
4 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj
5 0 obj<</Title(Tides)/CreationDate(D:20240301120000Z)>>endobj
trailer<</Root 1 0 R/Info 5 0 R>>"""


@pytest.fixture
def pages(site):
    """Crawls from a path, and gives the rows by path."""

    def pages(path="/", **settings):
        run(Website(site.url(path)), rows := [], **settings)
        by_path = {row.url.removeprefix(site.origin): row for row in rows}
        assert len(by_path) == len(rows)
        return by_path

    return pages


def test_pages_under_the_folder_are_found_by_links_and_sitemaps(site, pages):
    site.page(
        "/docs/intro.html", article("mill", "a/b.html", "/blog/", "out", "pic.png", "http://127.0.0.1:1/")
    )
    site.page("/docs/a/b.html", article("kiln", "../gone.html"))
    site.redirect("/docs/out", "/blog/")
    site.page("/docs/orphan", article("ferry")), site.page("/docs/other", article("tower"))
    site.page("/robots.txt", "Sitemap: /map.xml\nSitemap: /stale.xml", type="text/plain")
    for path, listed in (("/map.xml", ["/docs/orphan", "/blog/"]), ("/docs/sitemap.xml", ["/docs/other"])):
        entries = "".join(f"<url><loc>{site.url(each)}</loc></url>" for each in listed)
        site.page(path, f"<urlset>{entries}</urlset>", type="application/xml")
    found = pages("/docs/intro.html")
    assert found.keys() == {"/docs/intro.html", "/docs/a/b.html", "/docs/orphan", "/docs/other"}
    assert (found["/docs/orphan"].title, "link" in found["/docs/intro.html"].markdown) == ("ferry", False)
    assert not {"/blog/", "/docs/pic.png"} & set(site.paths)


@pytest.mark.parametrize("start", ["/docs", "/latest/", "/docs/"])
def test_the_folder_is_where_the_start_leads(site, pages, start):
    site.redirect("/docs", "/docs/"), site.redirect("/latest/", "/docs/")
    site.page("/docs/", article("mill", "a", "/blog")), site.page("/docs/a", article("kiln"))
    site.page("/blog", article("ferry"))
    assert pages(start).keys() == {"/docs/", "/docs/a"}


def test_a_page_in_place_of_a_sitemap_is_no_fault(site, pages):
    site.page("*", article("mill"))
    assert pages().keys() == {"/"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_page_with_several_addresses_is_stored_once_under_the_plainest(site, pages, order):
    aliases = ["/a/index.html", "/a/?ref=top", "/a/?utm_source=x", "/old", "/named"]
    site.page("/", article("home", *aliases[::order], "/list?page=2", "/b", "/copy/b"))
    mill = article("mill", head='<link rel=canonical href="/a/">')
    site.page("/a/", article("mill")), site.page("/a/index.html", article("mill")), site.page("/named", mill)
    site.redirect("/old", "/a/")
    site.page("/list", article("first")), site.page("/list?page=2", article("second"))
    site.page("/b", article("kiln")), site.page("/copy/b", article("kiln"))
    assert pages(concurrency=1).keys() == {"/", "/a/", "/list?page=2", "/b"}


def test_of_two_equal_pages_the_one_that_was_stored_is_kept(site, pages, tmp_path):
    def night(*order):
        site.page("/", article("home", *order))
        return pages(concurrency=1, baseline=tmp_path / "baseline").keys() - {"/"}

    site.page("/a", article("mill")), site.page("/b", article("mill"))
    assert night("/b", "/a") == night("/a", "/b") == night("/a", "/b") == {"/b"}
    site.page("/b", status=404)
    assert night("/a", "/b") == {"/a"}
    site.page("/b", article("mill"))
    assert night("/a", "/b") == night("/b", "/a") == {"/a"}
    site.page("/b", article("kiln"))
    assert night("/b", "/a") == {"/a", "/b"}


@pytest.mark.parametrize("workers", [1, 2])
def test_incremental_fetches_what_the_sitemap_does_not_show_unchanged(
    site, pages, tmp_path, monkeypatch, workers
):
    def night(**days):
        entries = [
            f"<url><loc>{site.url('/' + name)}</loc><lastmod>2020-01-0{day}</lastmod></url>"
            for name, day in days.items()
        ]
        site.page("/sitemap.xml", f"<urlset>{''.join(entries)}</urlset>", type="application/xml")
        site.hits.clear()
        found = pages(incremental=True, baseline=tmp_path / "baseline", workers=workers)
        return {path: row.title for path, row in found.items()}, set(site.paths) - {"/", "/sitemap.xml"}

    monkeypatch.setattr("getgo.engine.notes.file._AT_ONCE", 1)
    site.page("/", article("home", "/a")), site.page("/unlisted", article("tower", "/a"))
    for name in "abc":
        site.page(f"/{name}", article(name, "/", "/a", "/b", "/c", *["/unlisted"] * (name == "b")))
    first, _ = night(a=1, b=1, c=1)
    assert night(a=1, b=1, c=1) == night(a=1, b=1, c=1) == (first, {"/unlisted"})
    site.page("/c", article("edited", "/a", "/new")), site.page("/new", article("new"))
    assert night(a=1, b=1, c=2) == (first | {"/c": "edited", "/new": "new"}, {"/unlisted", "/c", "/new"})


def test_a_block_page_is_no_content_but_a_page_that_stands_alone_is(site, pages, tmp_path):
    site.page("/", article("home", "/a", "/demo")), site.page("/a", article("mill", "/"))
    site.page("/demo", "<p>A demo.")
    assert len(pages(baseline=tmp_path / "baseline")) == len(pages(baseline=tmp_path / "baseline")) == 3
    site.page("/a", "<title>One moment</title><div class=check>" + "<p>We are checking your browser. " * 15)
    with pytest.raises(RunFailed, match=r"unexpected page.*/a is unlike"):
        pages(baseline=tmp_path / "baseline", retries=0)


@pytest.mark.parametrize(("title", "is_good"), [("Error", False), ("mill", True)])
def test_a_page_may_be_cut_short_but_not_become_a_notice(site, pages, tmp_path, title, is_good):
    site.page("/", article("home", "/a"))
    site.page("/a", article("mill", "/"))
    pages(baseline=tmp_path / "baseline")
    site.page(
        "/a", f"<title>{title}</title><nav>{links('/')}</nav><main><h1>{title}</h1><p>Come back later.</main>"
    )
    with nullcontext() if is_good else pytest.raises(RunFailed, match=r"/a is unlike .* begins 'Error'"):
        pages(baseline=tmp_path / "baseline")


def test_pages_that_differ_only_in_a_picture_are_not_copies(site, pages):
    site.page("/", article("home", "/1", "/2", "/copy/1"))
    for path in ("/1", "/2", "/copy/1"):
        site.page(
            path,
            article("lamp").replace("</main>", f"<img src='pictures/{path[-1]}/large.jpg' alt=lamp></main>"),
        )
    assert sorted(path.removeprefix("/copy") for path in pages()) == ["/", "/1", "/2"]


@pytest.mark.parametrize("path", ["/sitemap.xml", "/named.xml"])
@pytest.mark.parametrize("answer", [{"status": 404}, {"body": "<h1>One moment</h1>"}, {"body": "<urlset/>"}])
def test_a_sitemap_that_ceases_to_list_pages_fails_the_run(site, pages, tmp_path, answer, path):
    site.page("/robots.txt", f"Sitemap: {path}", type="text/plain")
    site.page("/", article("home"))
    site.page("/orphan", article("mill"))
    site.page(path, "<urlset><url><loc>/orphan</loc></url></urlset>", type="application/xml")
    assert "/orphan" in pages(baseline=tmp_path / "baseline")
    site.page(path, answer.get("body", ""), status=answer.get("status", 200))
    with pytest.raises(RunFailed, match=r"in the last good run it listed some|is no sitemap"):
        pages(baseline=tmp_path / "baseline")


def test_a_named_sitemap_that_is_refused_fails_the_run(site, pages):
    site.page("/", article("home")), site.page("/map.xml", status=403)
    site.page("/robots.txt", "Sitemap: /map.xml", type="text/plain")
    with pytest.raises(RunFailed, match="HTTP 403"):
        pages()


def test_a_canonical_link_that_every_page_has_loses_none(site, pages):
    for path, name in (("/", "home"), ("/a", "mill"), ("/b", "kiln")):
        site.page(path, article(name, "/a", "/b", head='<link rel=canonical href="/">'))
    assert len(pages()) == 3


@pytest.mark.parametrize(
    "path",
    [
        "/w/index.php?title=A&action=edit",
        "/wiki/A?oldid=3",
        "/wiki/Special:Random",
        "/wiki/Sp%C3%A9cial:Recherche",
        "/doku.php?id=a&do=revisions",
        "/a/?replytocom=3",
        "/wp-login.php",
        "/A/_history",
        "/a/x/a/x/a/x/a/",
    ],
)
def test_actions_and_views_are_corners(path):
    assert is_corner("http://a.test" + path)


@pytest.mark.parametrize(
    "path",
    [
        "/wiki/History",
        "/docs/edit.html",
        "/index.php?title=Edit",
        "/?action=view&id=3",
        "/?action=address",
        "/?view=article",
        "/special/offers",
        "/1/1/1/1",
        "/docs/login",
        "/?page=2",
        "/wiki/Help:Editing",
    ],
)
def test_pages_about_such_things_are_not(path):
    assert not is_corner("http://a.test" + path)


def test_a_wiki_gives_its_articles(site, pages):
    site.page("/Mill", article("mill", "/Kategorie:Orte", "/Erikoinen:Haku", "/Mill?action=history"))
    category = "class='mediawiki ns-14'"
    site.page("/Kategorie:Orte", article("places", "/w/?title=Kategorie:Orte&pagefrom=K", body=category))
    site.page("/Kategorie:Orte?pagefrom=K", article("more places", "/Kiln", body=category))
    site.page("/Erikoinen:Haku", article("search", "/Endless", body="class='mediawiki ns-special'"))
    site.page("/Kiln", article("kiln", body="class='mediawiki ns-0'"))
    assert pages("/Mill").keys() == {"/Mill", "/Kiln"}
    assert not {"/Mill?action=history", "/Endless"} & set(site.paths)


def test_a_calendar_ends_but_not_before_its_events(site, pages):
    def month(request):
        year, month = map(int, request.path.split("/")[2:])
        near = [divmod(12 * year + month - 1 + step, 12) for step in (-1, 1)]
        events = "<p>The regatta is held." * ((year, month) == (2027, 8))
        return f"<h1>{date(year, month, 1):%B %Y}</h1>{events}" + links(
            *(f"/cal/{y}/{m + 1}" for y, m in near)
        )

    (
        site.page("/", article("home", "/cal/2027/1")),
        site.page("/sitemap.xml", status=404),
        site.route("*", month),
    )
    assert "regatta" in pages()["/cal/2027/8"].text
    assert len(site.paths) < 40


def test_dated_pages_that_differ_in_their_figures_are_all_read(site, pages):
    for day in range(1, 21):
        site.page(f"/2027/01/{day}", f"<p>High water: {day}.5 m</p>" + links(day + 1))
    assert len(pages("/2027/01/1")) == 20


def test_a_sitemap_may_be_the_start(site, pages):
    site.page(
        "/map.xml",
        f"<urlset><url><loc>{site.page('/a', article('mill'))}</loc></url></urlset>",
        type="text/xml",
    )
    assert pages("/map.xml").keys() == {"/a"}


def test_filters_are_not_combined_without_end(site, pages):
    def shop(request):
        more = [request.rel_url.update_query({name: 1}) for name in "abcdefgh" if name not in request.query]
        return article(f"lamps {request.query_string}", *more, "?sort=price")

    site.route("/", shop)
    assert max(path.count("=") for path in pages()) == 2
    assert not any("sort" in path for path in site.paths)


def test_linked_pdfs_give_their_text(site, pages):
    pytest.importorskip("pypdfium2")
    site.page("/", article("home", "/a.pdf", "/get?id=1", "/bad.pdf", "/big"))
    site.page("/a.pdf", pdf("High water at *noon*"), type="application/octet-stream")
    site.page("/get?id=1", pdf("Low water"), type="application/pdf")
    site.page("/bad.pdf", "%PDF-1.4 cut", type="application/pdf")
    site.page("/big", b"PK" * 9000, type="application/zip")
    found = pages(max_body=9000)
    first = found["/a.pdf"]
    assert (first.title, first.date, first.markdown) == ("Tides", "2024-03-01", r"High water at \*noon\*")
    assert (found["/get?id=1"].text, len(found)) == ("Low water", 3)


def test_a_page_that_scripts_build_is_rendered_or_fails(site, pages):
    pytest.importorskip("playwright")
    site.page("/", article("home", "/app", "/frame"))
    site.page("/app.js", "document.querySelector('div').innerHTML = '<p>' + location.pathname + ' is late'")
    site.page("/app", "<div id=root></div><script src=/app.js></script>")
    site.page(
        "/frame",
        article("frame").replace("</main>", "<div id=results></div></main><script src=/app.js></script>"),
    )
    found = pages()
    assert all(f"{path} is late" in found[path].text for path in ("/app", "/frame"))
    with pytest.raises(RunFailed, match="empty shell"):
        pages(render=False)


def test_a_crawl_that_finds_nothing_fails(site, pages):
    site.page("/", "{}", type="application/json")
    with pytest.raises(RunFailed, match="no page with any content"):
        pages()


def test_the_command_resumes_and_a_bad_night_changes_no_file(site, tmp_path, monkeypatch):
    def crawl(*flags):
        return CliRunner().invoke(main, ["crawl", site.url("/"), "-o", "site/", "--retries", "0", *flags])

    def files():
        return {each.name: each.read_text() for each in Path("site").glob("*.md")}

    monkeypatch.chdir(tmp_path)
    names = [f"room {letter}" for letter in "abcdefghijkl"]
    site.page("/", article("home", *(f"/{name[-1]}" for name in names)))
    for name in names:
        site.page(f"/{name[-1]}", article(name))
    crawl("--max-pages", "6")
    assert 0 < len(files()) < 13
    assert (crawl().exit_code, len(first := files()), site.paths.count("/")) == (0, 13, 1)

    site.page("/", article("new home", "/a"))
    assert (crawl().exit_code, files()) == (1, first)
    assert (crawl("--max-loss", "1").exit_code, files().keys()) == (0, {"index.md", "a.md"})
    assert "new home" in files()["index.md"]


def test_the_command_tracks_changes(site, tmp_path):
    def crawl():
        words = ["crawl", site.url("/"), "-o", str(tmp_path / "site.db"), "--track", "--workers", "2"]
        assert CliRunner().invoke(main, words).exit_code == 0

    site.page("/", article("home", "/a")), site.page("/a", article("mill"))
    crawl()
    site.route("/a", lambda request: web.Response(status=404))
    crawl()
    (line,) = CliRunner().invoke(main, ["changes", "--json", str(tmp_path / "site.db")]).stdout.splitlines()
    assert "gone" in json.loads(line).values()
