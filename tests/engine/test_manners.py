"""nofollow, noindex, canonical links, ignored parameters and claims."""

from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Items, links

from getgo import HTMLTask, Response, Sitemap, crawl, load_rules, run
from getgo.dom.directives import read_directives
from getgo.frontier.parameters import parameter_dropper
from getgo.settings import Settings

RULES = """[[page]]
follow = "a"
fields = { url = { request = "url" }, title = { css = "h1", required = false } }
"""


@dataclass
class Titled(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"url": ctx.response.url, "title": root.text("h1", default=None)})
        ctx.follow_all(map(Titled, root.links()))


@dataclass
class Distinct(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.claim(title := root.text("h1"))
        ctx.store({"title": title})
        ctx.follow_all(map(Distinct, root.links()))


def page(title, *paths, canonical=None, robots=None):
    head = f'<link rel="Canonical" href="{canonical}">' if canonical else ""
    head += f'<meta name="ROBOTS" content="{robots}">' if robots else ""
    return f"<head>{head}</head><h1>{title}</h1>{links(*paths)}"


@pytest.fixture(params=["task", "rules", "rules with workers and state"])
def walk(request, site, tmp_path):
    """Crawls the site, and gives the paths of the rows and the report."""

    def go(**settings):
        items = Items()
        if request.param == "task":
            report = run(Titled(site.url()), items, **{"hosts": []} | settings)
        else:
            (rules := tmp_path / "site.toml").write_text(RULES)
            more = {"workers": 2, "state": tmp_path / "state"} if "state" in request.param else {}
            report = crawl(load_rules(rules), site.url(), items, **settings, **more)
        return sorted(items.paths()), report

    return go


def test_nofollow_passes_over_marked_links_and_pages(site, walk):
    marked = "".join(f'<a rel="x {rel}" href="{to}">' for rel, to in [("NoFollow", "/no"), ("ugc", "/twice")])
    site.route("*", lambda request: page(request.path))
    site.page("/", page("home", "/meta", "/header", "/twice") + marked)
    site.page("/meta", page("meta", "/behind-meta", robots="index, nofollow"))
    site.page("/header", page("header", "/behind-header"), headers={"X-Robots-Tag": "none"})
    paths, report = walk(nofollow=True)
    assert paths == ["/", "/header", "/meta", "/twice"]
    count, examples = report.unfollowed["nofollow"]
    assert (count, sorted(examples)) == (
        3,
        [site.url(each) for each in ("/behind-header", "/behind-meta", "/no")],
    )
    assert report.repeats == 0
    assert len(walk()[0]) == 7


def test_noindex_drops_the_rows_and_follows_the_links(site, walk):
    site.page("/", page("home", "/a", robots="noindex"))
    site.page("/a", page("a", "/b"), headers={"X-Robots-Tag": "noindex"})
    site.page("/b", page("b"))
    paths, report = walk(noindex=True)
    assert (paths, report.reasons) == (["/b"], {"noindex": 2})


def test_a_sitemap_is_exempt(site):
    listed = f"<urlset><url><loc>{site.page('/a', page('a'))}</loc></url></urlset>"
    url = site.page("/sitemap.xml", listed, type="text/xml", headers={"X-Robots-Tag": "none"})
    assert run(Sitemap(url, Titled), Items(), nofollow=True, noindex=True).items == 1


@pytest.mark.parametrize(
    ("header", "meta", "bans"),
    [
        ("googlebot: noindex, nofollow", "", (False, False)),
        ("otherbot: nofollow, GetGo: noindex", "", (True, False)),
        ("max-snippet: 20, nofollow", "", (False, True)),
        ("unavailable_after: Friday, 25-Jun-10 15:00:00 PST, noindex", "", (True, False)),
        ("", '<meta name=robots content="max-image-preview: none">', (False, False)),
        ("", '<meta name=robots content="NOINDEX NOFOLLOW">', (True, True)),
        ("", "<meta name=googlebot content=none><meta name=getgo content=nofollow>", (False, True)),
        ("", "<!-- <meta name=robots content=none> --><meta name=robots>", (False, False)),
    ],
)
def test_directives_count_only_if_they_are_for_this_crawler(header, meta, bans):
    response = Response(
        "http://a.test/", 200, {"X-Robots-Tag": header, "Content-Type": "text/html"}, meta.encode()
    )
    assert read_directives(response, "getgo", Settings(noindex=True, nofollow=True))[:2] == bans


@pytest.mark.parametrize("linked", [[], ["/lamp"]], ids=["unlinked", "linked"])
def test_copies_are_stored_once_under_the_canonical_url(site, walk, linked):
    site.page("/", page("home", "/sale/lamp", "/lamp?colour=red", "/print", *linked))
    site.page("/lamp", page("lamp", "/shade", canonical="/lamp") + "<p>In stock")
    site.page("/sale/lamp", page("lamp", "/only-from-the-copy", canonical="../lamp"))
    site.page("/print", page("lamp"), headers={"Link": '</a.css>; rel=preload, </lamp>; rel="canonical"'})
    site.route("*", lambda request: page(request.path))
    paths, report = walk(canonical=True)
    assert paths == ["/", "/lamp", "/only-from-the-copy", "/shade"]
    assert report.reasons == {"copy of its canonical page": 2 + len(linked)}
    assert site.paths.count("/lamp") <= 1 + len(linked)


def test_a_wrong_canonical_link_loses_no_row(site, make_site, walk):
    elsewhere = make_site()
    named = {
        "/home": "/", "/page/2": "/page/1", "/page/1": "/page/1", "/dead": "/404", "/broken": "/500",
        "/away": elsewhere.page("/", page("/away")), "/back": "/redirect", "/mail": "mailto:a@b.test",
    }  # fmt: skip
    for path, target in named.items():
        site.page(path, page(path, canonical=target))
    site.page("/ping", page("ball", canonical="/pong"))
    site.page("/pong", page("ball", canonical="/ping"))
    site.page("/shy", page("twin", canonical="/hidden"))
    site.page("/hidden", page("twin", robots="noindex"))
    site.page("/500", status=500)
    site.redirect("/redirect", "/back")
    site.page("/", page("home", *named, "/ping", "/pong", "/shy"))
    paths, report = walk(canonical=True, noindex=True, retries=0)
    assert paths == sorted(["/", *named, "/ping", "/pong", "/shy"])
    assert not elsewhere.hits
    assert f"{site.url('/page/2')} names {site.url('/page/1')}" in str(report.as_json()["ignored"])


def test_rows_of_little_but_a_url_are_no_proof_of_a_copy(site):
    site.route("*", lambda request: page("Shop", "/a", "/b", canonical="/") + f"<p>This is {request.path}.")
    assert run(Titled(site.url()), Items(), canonical=True).items == 3


def test_a_home_page_that_every_page_names_is_not_fetched_again(site):
    site.route("*", lambda request: page(request.path, *map(str, range(30)), canonical="/"))
    assert run(Titled(site.url()), Items(), canonical=True).items == len(site.paths) == 31


def test_ignored_parameters_make_no_other_page(site, walk):
    spellings = [
        "/a?utm_source=x",
        "/a?UTM_medium=y&fbclid=1",
        "/a",
        "/b?sort_by=1&id=2",
        "/b?id=2",
        "/b?id=3",
    ]
    site.route("*", lambda request: page(request.path, *spellings))
    paths, report = walk(ignore_params=["tracking", "sort_*"])
    assert paths == ["/", "/a", "/b?id=2", "/b?id=3"]
    assert "/a?utm_source=x" in site.paths
    assert site.url("/b?sort_by=1&id=2") in report.summary()
    assert not report.warnings


@given(st.text("ab/?&=%#", max_size=12).map("http://shop.test/".__add__))
def test_a_url_without_an_ignored_parameter_stays_as_written(url):
    assert parameter_dropper(["tracking", "c*"])(url) == url


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("state", ["sqlite", "dsn", "redis_url"])
def test_one_task_has_an_identity_over_all_the_runs_of_a_crawl(site, tmp_path, request, state, workers):
    site.route("*", lambda request: page(int(request.path[1:]) % 3, f"/{(int(request.path[1:]) + 1) % 9}"))
    state = tmp_path / "state" if state == "sqlite" else request.getfixturevalue(state)
    items = Items()
    reports = [
        run(Distinct(site.url("/0")), items, state=state, workers=workers, max_pages=n) for n in (2, 3, 9)
    ]
    assert [each["title"] for each in items] == ["0", "1", "2"]
    assert (reports[-1].finished, reports[-1].reasons) == (True, {"copy of another page": 4})
