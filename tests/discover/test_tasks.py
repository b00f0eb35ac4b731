import gzip
from dataclasses import dataclass
from datetime import date

import pytest

from getgo import Feed, HTMLTask, RunFailed, Sitemap, UsageError, run
from getgo.counts import Count, Measure


@dataclass
class Title(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"title": root.text("h1")})


class Titles(list):
    def store(self, item):
        self.append(item["title"])


def titles(task, **settings):
    run(task, found := Titles(), **settings)
    return sorted(found)


def urlset(*paths, lastmod=""):
    return (
        "<urlset>"
        + "".join(f"<url><loc>{path}</loc><lastmod>{lastmod}</lastmod></url>" for path in paths)
        + "</urlset>"
    )


def index(*paths):
    return (
        "<sitemapindex>"
        + "".join(f"<sitemap><loc>{path}</loc></sitemap>" for path in paths)
        + "</sitemapindex>"
    )


@pytest.fixture
def shop(site):
    site.route("*", lambda request: f"<h1>{request.path}")
    site.page("/robots.txt", "Sitemap: /index.xml\nSitemap: /s.txt")
    site.page("/index.xml", index("/plain.xml.gz", "/real.xml.gz", "/index.xml"))
    site.page("/plain.xml.gz", urlset("/p/old", lastmod="2020-01-01"), type="application/gzip")
    site.page(
        "/real.xml.gz",
        gzip.compress(urlset("/p/new", lastmod="2026-05-01").encode()),
        type="application/gzip",
    )
    site.page("/s.txt", site.url("/about") + "\n" + site.url("/p/new"), type="text/plain")
    return site


@pytest.mark.parametrize("durable", [False, True])
def test_a_site_is_crawled_from_its_robots_txt(shop, tmp_path, durable):
    state = tmp_path / "state.db" if durable else None
    assert titles(Sitemap(shop.origin, Title, since=date(2000, 1, 1)), state=state) == [
        "/about",
        "/p/new",
        "/p/old",
    ]


@pytest.mark.parametrize("since", [date(2026, 1, 1), "2026-01-01", "2026-01-01T10:00+02:00"])
def test_since_and_match_choose_the_pages(shop, since):
    assert titles(Sitemap(shop.url(), Title, since)) == ["/about", "/p/new"]
    assert titles(Sitemap(shop.url(), Title, since, match="/p/")) == ["/p/new"]


def test_allow_and_depth_apply_to_the_pages_and_not_to_the_sitemaps(shop):
    assert titles(Sitemap(shop.url(), Title), allow="/p/", max_depth=1) == ["/p/new", "/p/old"]


def test_without_robots_txt_the_usual_name_is_tried(site):
    site.page("/sitemap.xml", urlset(site.page("/a", "<h1>a")))
    assert titles(Sitemap(site.url(), Title)) == ["a"]


def test_a_missing_child_sitemap_is_reported_and_the_rest_is_crawled(shop):
    shop.page("/plain.xml.gz", status=404)
    with pytest.raises(RunFailed, match=r"HTTP 404 .*/plain\.xml\.gz") as raised:
        titles(Sitemap(shop.url(), Title))
    assert (raised.value.report.failed, raised.value.report.items) == (1, 2)


def test_a_feed_leads_to_its_recent_entries(shop):
    items = (
        f"<item><link>/{year}</link><pubDate>1 Mar {year} 09:00 GMT</pubDate></item>" for year in (2020, 2026)
    )
    url = shop.page("/feed", f"<rss><channel>{''.join(items)}</channel></rss>")
    assert titles(Feed(url, Title)) == ["/2020", "/2026"]
    assert titles(Feed(url, Title, since="2025-01-01")) == ["/2026"]


@pytest.mark.parametrize("wrong", [{"task": Title("/")}, {"since": "03/04/2026"}, {"match": "("}])
def test_a_wrong_argument_is_refused_at_once(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        Sitemap("http://h.test/", **wrong)


def test_entries_that_give_no_task_are_counted_with_an_example(shop):
    old = "<item><link>/p/old</link><pubDate>2026-03-04T04:00Z</pubDate></item>"
    items = f"<item><enclosure url='/a.mp3'/></item><item/>{old}<item><link>/ad</link></item>"
    url = shop.page("/feed", f"<rss><channel>{items}<item><link>/p/new</link></item></channel></rss>")
    report = run(Feed(url, Title, since="2026-03-04-05:00", match="/p/"), found := Titles())
    expected = {}
    for reason, amount, entry in [
        ("entry without a link", 2, "/a.mp3"),
        ("entry older than since", 1, shop.url("/p/old")),
        ("entry outside match", 1, shop.url("/ad")),
    ]:
        expected[Count(Measure.UNFOLLOWED, reason)] = amount
        expected[Count(Measure.UNFOLLOWED, reason, f"'{entry}' in {url}")] = 1
    assert {
        key: amount for key, amount in report.counts.items() if key.measure == Measure.UNFOLLOWED
    } == expected
    assert found == ["/p/new"]
