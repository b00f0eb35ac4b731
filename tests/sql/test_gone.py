"""Reruns into a database: which rows are gone, which values are emptied, and what is added."""

from dataclasses import dataclass, make_dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from scrapers import Do

from getgo import Feed, HTMLTask, RunFailed, Sitemap, UsageError, acrawl, arun, load_rules
from getgo.backends.changes import changes


@dataclass
class Thing:
    id: int


@dataclass
class Listing(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for entry in root.css("li"):
            ctx.store(Thing(int(entry.text())))
        for url in root.links():
            ctx.follow(Listing(url))


async def gone_after(db, tasks, **settings):
    await arun(tasks, str(db.location), track=True, **settings)
    return sorted(each.key["id"] for each in await changes(db.location) if each.kind == "gone")


@pytest.mark.parametrize("row", ["<li>{}</li>", '<a href="/p/{}">.</a>'], ids=["rows", "links"])
@pytest.mark.parametrize("with_state", [False, True])
async def test_rows_that_moved_while_the_list_was_paged_are_not_gone(db, site, row, with_state):
    stock, selling = list(range(100)), []

    def listing(request):
        page = int(request.query["page"])
        if page == 3 and selling:
            del stock[: selling.pop()]
        onward = f'<a href="?page={page + 1}">on</a>' * (len(stock) > 20 * page)
        return "".join(map(row.format, stock[20 * page - 20 : 20 * page])) + onward

    @dataclass
    class Shelf(Listing):
        def handle(self, root, ctx):
            for url in root.links():
                ctx.follow(Listing(url) if "/p/" in url else Shelf(url))

    site.route("/list", listing)
    site.route("*", lambda request: f"<li>{request.path[3:]}")
    task = (Listing if "li>" in row else Shelf)(site.url("/list?page=1"))
    settings = {"state": str(db.location)} if with_state else {}
    await gone_after(db, task, **settings)
    selling.append(10)
    site.hits.clear()
    assert await gone_after(db, task, **settings) == []
    assert len([path for path in site.paths if "/p/" in path]) in (0, 100)
    assert await gone_after(db, task, **settings) == list(range(10))


async def test_rows_go_on_the_night_that_a_start_url_is_added(db, site):
    def page(path, numbers):
        return Listing(site.page(path, "".join(f"<li>{number}" for number in numbers)))

    await gone_after(db, [page("/a", range(100))])
    assert await gone_after(db, [page("/a", range(10, 100)), page("/b", [500, 501])]) == list(range(10))


@pytest.mark.parametrize("kind", ["feed", "since"])
async def test_nothing_is_gone_or_lost_when_a_window_moves(db, site, kind):
    site.route("*", lambda request: f"<li>{request.path[1:]}")

    def window(numbers, since):
        if kind == "feed":
            entries = "".join(f"<item><link>{site.url(f'/{n}')}</link></item>" for n in numbers)
            return Feed(site.page("/feed", f"<rss><channel>{entries}</channel></rss>"), Listing)
        entries = "".join(
            f"<url><loc>/{n}</loc><lastmod>2026-01-{n:02}</lastmod></url>" for n in range(1, 31)
        )
        return Sitemap(site.page("/map.xml", f"<urlset>{entries}</urlset>"), Listing, since=since)

    await gone_after(db, window(range(1, 31), "2026-01-01"))
    assert await gone_after(db, window(range(28, 31), "2026-01-28")) == []


async def test_an_edited_key_is_refused(db, site, tmp_path):
    async def crawl(key):
        (tmp_path / "a.toml").write_text(f'[[page]]\nkey = "{key}"\nfields = {{ name = "h1", sku = "b" }}')
        await acrawl(
            load_rules(tmp_path / "a.toml"), site.page("/", "<h1>A</h1><b>1"), str(db.location), track=True
        )

    await crawl("name")
    with pytest.raises(UsageError, match="tracks items by name, and the key is now sku"):
        await crawl("sku")
    assert await changes(db.location) == []


async def test_a_listings_nulls_never_wipe_what_its_detail_pages_gave(db, site, tmp_path):
    (tmp_path / "a.toml").write_text(
        '[[page]]\nname = "p"\nurl = "/p/{n}"\nkey = "name"\nfields = { name = "h1", price = "b" }\n'
        '[[page]]\nname = "p"\neach = "li"\nfollow = "a"\nkey = "name"\nfields = { name = "i", price = "b" }'
    )
    start = site.page(
        "/", "".join(f'<li><i>{n}</i><a href="/p/{n}"></a></li>' for n in range(10)) + "<a href=/2>"
    )
    site.page("/2", "<li><i>10</i><b>9</b>", wait=0.3)
    site.route("*", lambda request: f"<h1>{request.path[3:]}</h1><b>5</b>")
    for state in (None, None, str(db.location)):
        await acrawl(load_rules(tmp_path / "a.toml"), start, str(db.location), state=state)
        assert await db.query("SELECT count(price) FROM p") == [(11,)]


@pytest.mark.parametrize(
    "key",
    [1.5, Decimal("2.50"), "é'\"", b"\0", date(2026, 1, 2), datetime(2026, 1, 2, tzinfo=UTC), UUID(int=7)],
)
async def test_a_value_is_emptied_only_by_a_good_run(db, site, key):
    row = make_dataclass(
        "Row", [("id", type(key)), ("tags", list[str]), ("note", str), ("price", int | None)]
    )

    def night(*values, status=200):
        tasks = [
            Do(site.page("/"), lambda ctx: ctx.store(row(key, *values))),
            Listing(site.page("/2", status=status)),
        ]
        return arun(tasks, str(db.location))

    await night(["a"], "b", 3)
    before = await db.query('SELECT tags, note, price FROM "row"')
    with pytest.raises(RunFailed):
        await night([], "", None, status=403)
    assert await db.query('SELECT tags, note, price FROM "row"') == before
    await night([], "", None)
    assert await db.query('SELECT tags, note, price FROM "row"') == [("[]", "", None)]


async def test_a_keyless_rerun_says_how_many_rows_were_there(db, site):
    task = Do(site.page("/"), lambda ctx: [ctx.store({"n": n}) for n in range(3)] and None)
    first, second = [await arun(task, str(db.location)) for _ in range(2)]
    assert first.warnings == [] and "3 rows were added to 3 that were there already" in second.warnings[0]
    assert "Key" in second.warnings[0] and await db.query("SELECT count(*) FROM items") == [(6,)]
