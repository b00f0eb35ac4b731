import time
from dataclasses import dataclass
from decimal import Decimal

import pytest

from getgo import ItemError, Report, Settings, UsageError
from getgo.backends.changes import changes
from getgo.report import CrawlTotals, Verdict


@dataclass
class Offer:
    id: int
    price: Decimal | None = None


@dataclass
class Shop:
    id: int


async def crawl(db, *items, name="shop", started=None, track=True, finished=True, **counts):
    if track:
        db.backend.track_crawl(started or time.time())
    await db.backend.start_run(Settings(track=track, name=name))
    for item in items:
        await db.store(item)
    await db.backend.end_run(
        report := Report(finished=finished, verdict=Verdict(reach="a", covers=["a"]), **counts)
    )
    return report


async def found(db, name=None):
    return [(each.kind, each.key["id"]) for each in await changes(db.location, name)]


async def test_a_run_shows_its_new_changed_and_gone_rows(db):
    await crawl(db, Offer(1, Decimal("9.90")), Offer(2), Offer(3, Decimal(5)))
    await crawl(db, Offer(1, Decimal("8.10")), Offer(2, Decimal(1)), Offer(2), Offer(4))
    new, changed, gone = await changes(db.location)
    assert (new.kind, new.table, new.old, new.new) == ("new", "offer", {}, {"id": 4, "price": None})
    assert (changed.old, changed.new) == ({"price": Decimal("9.9")}, {"price": Decimal("8.1")})
    assert (gone.kind, gone.old, gone.new) == ("gone", {"id": 3, "price": 5}, {})
    assert changed.first_seen < gone.last_seen < changed.last_seen


async def test_a_row_is_gone_once_and_new_when_it_returns(db):
    for ids, expected in [
        ([1, 2], [("new", 1), ("new", 2)]),
        ([1], [("gone", 2)]),
        ([1], []),
        ([1, 2], [("new", 2)]),
    ]:
        await crawl(db, *map(Offer, ids))
        assert await found(db) == expected


async def test_only_a_complete_run_of_the_same_crawl_and_table_marks_rows_gone(db):
    await crawl(db, Offer(1), Offer(2), Shop(1))
    await crawl(db, Offer(9), name="other")
    assert await found(db) == [("new", 9)]
    for item, how in [(Offer(1), {"finished": False}), (Offer(1), {"failed": 1}), (Shop(1), {})]:
        await crawl(db, item, **how)
        assert await found(db) == []
    assert await found(db, "other") == [("new", 9)]


@pytest.mark.parametrize(("tracked", "expected"), [(True, [("gone", 3)]), (False, [])])
async def test_a_resumed_crawl_is_one_run(db, tracked, expected):
    await crawl(db, Offer(1), Offer(2), Offer(3), started=1.0)
    await crawl(db, Offer(1), started=2.0, finished=False, track=tracked)
    report = await crawl(db, Offer(2), started=2.0, crawl=CrawlTotals(items=2))
    assert (await found(db), bool(report.warnings)) == (expected, not tracked)


async def test_a_refused_item_leaves_no_record(db):
    with pytest.raises(ItemError):
        await crawl(db, Offer(1), Offer(2**70 + 1))
    assert await found(db) == [("new", 1)]


async def test_tracking_items_without_a_key_says_so(db):
    assert "no item has a key" in (await crawl(db, {"id": 1})).problems[0]
    assert "no key (items)" in (await crawl(db, {"id": 1}, Offer(1))).warnings[0]


async def test_an_untracked_or_newer_database_is_refused(db):
    await db.store(Offer(1))
    with pytest.raises(UsageError, match="no tracked run"):
        await changes(db.location)
    await crawl(db)
    await db.query("UPDATE getgo_runs SET format = 2")
    with pytest.raises(UsageError, match="format 2"):
        await crawl(db)
