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


def shelves(site, *stocks):
    for number, stock in enumerate(stocks):
        site.page(f"/{number}", f"<li><b>p{number}</b><i>{stock}</i>")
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
    await arun(shelves(site, 1, 5), db.backend, track=True)
    assert [(each.kind, each.old, each.new) for each in await changes(db.location)] == [
        ("changed", {"stock": 2}, {"stock": 5}),
        ("gone", {"id": "p2", "stock": 3}, {}),
    ]
