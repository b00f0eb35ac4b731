"""The SQL backends as a user meets them: through the engine, on a loopback site."""

from dataclasses import dataclass

import pytest

from getgo import HTMLTask, RunFailed, arun
from getgo.backends.changes import changes
from getgo.backends.postgres import PostgresTx


@dataclass
class Product:
    id: str
    stock: int


@dataclass
class Shelf(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for entry in root.css("li"):
            ctx.store(Product(entry.text("b"), int(entry.text("i"))))
        for url in root.links():
            ctx.follow(Shelf(url))


def shelves(site, *stocks):
    for number, stock in enumerate(stocks):
        site.page(f"/{number}", f"<li><b>p{number}</b><i>{stock}</i>" if stock else "Sold out")
    return [Shelf(site.url(f"/{number}")) for number in range(len(stocks))]


async def test_an_item_that_its_column_refuses_fails_only_its_task(db, site):
    with pytest.raises(RunFailed, match=r"Product\.stock") as caught:
        await arun(shelves(site, 1, 2, 2**70 + 1, 4), str(db.location))
    assert caught.value.report.failed == 1
    assert await db.query("SELECT stock FROM product ORDER BY id") == [(1,), (2,), (4,)]


async def test_a_whole_run_transaction_stores_all_or_nothing(pg, site):
    await arun(shelves(site, 1, 2), PostgresTx(pg.location))
    with pytest.raises(RunFailed, match=r"Product\.stock"):
        await arun(shelves(site, 3, 2**70), PostgresTx(pg.location))
    assert await pg.query("SELECT stock FROM product ORDER BY id") == [(1,), (2,)]


async def test_a_second_tracked_run_shows_what_changed(db, site):
    await arun(shelves(site, 1, 2, 3), db.backend, track=True)
    await arun(shelves(site, 1, 5, None), db.backend, track=True)
    assert [(each.kind, each.old, each.new) for each in await changes(db.location)] == [
        ("changed", {"stock": 2}, {"stock": 5}),
        ("gone", {"id": "p2", "stock": 3}, {}),
    ]


async def gone_after(db, tasks, **settings):
    report = await arun(tasks, str(db.location), track=True, **settings)
    return [each.key["id"] for each in await changes(db.location) if each.kind == "gone"], report.warnings


def front(site, *paths):
    return Shelf(site.page("/", "".join(f"<a href={path}>.</a>" for path in paths)))


@pytest.mark.parametrize("given", [list, iter])
async def test_a_row_is_gone_only_for_a_run_with_the_start_tasks_that_saw_it(db, site, given):
    a, b, c = shelves(site, 1, 2, 3)
    await gone_after(db, given([a, b]))
    assert await gone_after(db, given([c])) == ([], [])
    shelves(site, 1, None, 3)
    assert await gone_after(db, given([c])) == ([], [])
    assert await gone_after(db, given([b, a])) == (["p1"], [])


async def test_a_row_that_other_start_tasks_still_find_is_not_gone(db, site):
    _, b = shelves(site, 1, 2)
    await gone_after(db, front(site, "/0", "/1"))
    await gone_after(db, b)
    assert await gone_after(db, front(site, "/0")) == ([], [])
    assert await gone_after(db, front(site, "/0")) == (["p1"], [])


@pytest.mark.parametrize("narrowed", [{"allow": "/0"}, {"deny": "/1$"}])
async def test_a_narrowed_run_marks_nothing_gone_that_it_left_out(db, site, narrowed):
    shelves(site, 1, 2)
    await gone_after(db, front(site, "/0", "/1"))
    assert await gone_after(db, front(site, "/0", "/1"), **narrowed) == ([], [])


async def test_rows_behind_a_failure_that_on_error_skipped_are_not_gone(db, site):
    shelves(site, 1, 2)
    await gone_after(db, front(site, "/0", "/1"))
    site.page("/1", status=403)
    gone, [warning] = await gone_after(db, front(site, "/0", "/1"), on_error=lambda failure: "skip")
    assert (gone, "on_error" in warning) == ([], True)
    site.page("/1", status=404)
    assert await gone_after(db, front(site, "/0", "/1")) == (["p1"], [])


async def test_rows_behind_a_new_robots_rule_are_not_gone_but_others_can_be(db, site):
    shelves(site, 1, 2, 3)
    start = front(site, "/0", "/1", "/2")
    await gone_after(db, start)
    site.page("/robots.txt", "User-agent: *\nDisallow: /1", type="text/plain")
    gone, [warning] = await gone_after(db, start)
    assert (gone, "robots.txt" in warning) == ([], True)
    shelves(site, 1, 2, None)
    assert (await gone_after(db, start))[0] == ["p2"]
