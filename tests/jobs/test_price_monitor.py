import json
import sqlite3
from contextlib import closing

import pytest


@pytest.fixture(params=["price_monitor.py --track", "price_monitor.toml"])
def night(request, site, sh):
    """Stocks the shop, two products a page, and runs the monitor. Gives the changes by kind and product."""

    def run(prices, *, broken=None, price_class="price"):
        cards = [
            f'<li class="product"><a class="name" href="/p/{number}">Thé {number}</a>'
            f'<b class="{price_class}">£{price}</b>'
            for number, price in prices.items()
        ]
        site.page("/", f'<ul>{"".join(cards[:2])}</ul><a class="next" href="/?page=2">Next</a>')
        site.page("/?page=2", f"<ul>{''.join(cards[2:])}</ul>")
        for number in prices:
            detail = f'<p class="sku">00{number}</p><p class="stock">In stock ({number}0 available)</p>'
            site.page(f"/p/{number}", detail, status=403 if number == broken else 200)
        failing = broken or price_class != "price"
        sh(f"getgo run examples/{request.param} {site.url()} -o prices.db", status=int(bool(failing)))
        told = sh("getgo changes prices.db --json")
        assert ("incomplete" in told.stderr) == bool(failing)
        return {
            (each["kind"], int(each["key"]["url"][-1])): (each["old"].get("price"), each["new"].get("price"))
            for each in map(json.loads, told.stdout.splitlines())
        }

    return run


def rows(folder):
    with closing(sqlite3.connect(folder / "prices.db")) as db:
        return db.execute("SELECT name, price, sku, stock FROM product ORDER BY name").fetchall()


def test_each_night_tells_what_changed_and_a_failing_page_loses_no_product(night, tmp_path):
    assert len(night({1: "1.50", 2: "2.50", 3: "3.50"})) == 3
    assert rows(tmp_path) == [("Thé 1", 1.5, "001", 10), ("Thé 2", 2.5, "002", 20), ("Thé 3", 3.5, "003", 30)]
    assert night({1: "1.25", 3: "3.50", 4: "4.50"}) == {
        ("changed", 1): (1.5, 1.25),
        ("gone", 2): (2.5, None),
        ("new", 4): (None, 4.5),
    }
    assert night({1: "1.75", 3: "3.50", 4: "4.50"}, broken=4) == {("changed", 1): (1.25, 1.75)}
    assert night({1: "1.75", 3: "3.50", 4: "4.50"}) == {}


def test_a_redesign_fails_the_night_and_keeps_the_prices(night, tmp_path):
    prices = {1: "1.50", 2: "2.50", 3: "3.50"}
    night(prices)
    before = rows(tmp_path)
    assert night(prices, price_class="price-now") == {}
    assert rows(tmp_path) == before
