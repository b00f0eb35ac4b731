"""A sheet, counted paging, `parent` and `incremental` together, killed, with state on a server."""

import asyncio
import os
import subprocess
import sys
import threading
from collections import Counter

import asyncpg
import pytest

RULES = """
start = "%s/search?q={term}"
settings = { incremental = true, concurrency = 3 }

[[page]]
name = "hit"
url = "/search"
each = "li"
follow = ["a", { count = "page" }]
fields = { price = "b" }

[[page]]
name = "product"
url = "/p/{id}"
fields = { client = { column = "client" }, price = { parent = "price" }, title = "h1" }
"""
CLIENTS = {"Ann": "a", "Bob": "b", "Cy": "a"}
PAGES, ROWS = 4, 3
LONG = os.environ.get("GETGO_CHAOS") == "long"


class Shop:
    """It holds back every answer from the `fatal`th on, until the crawl has been killed."""

    def __init__(self, site):
        self.prices = {f"{term}{n}": str(n) for term in "ab" for n in range(PAGES * ROWS)}
        self.fatal, self.reached, self.details = None, threading.Event(), 0
        site.route("*", self._answer)

    async def _answer(self, request):
        if self.fatal is not None:
            self.fatal -= 1
        while self.fatal is not None and self.fatal <= 0:
            self.reached.set()
            await asyncio.sleep(0.01)
        if request.path != "/search":
            self.details += 1
            return f"<h1>{request.path[3:]}</h1>"
        first = (int(request.query.get("page", 1)) - 1) * ROWS
        names = [name for name in self.prices if name[0] == request.query["q"]][first : first + ROWS]
        return "<h1>Hits</h1>" + "".join(
            f'<li><a href="/p/{n}">{n}</a> <b>{self.prices[n]}</b>' for n in names
        )

    def rows(self):
        return Counter(
            (client, price, name)
            for client, term in CLIENTS.items()
            for name, price in self.prices.items()
            if name[0] == term
        )


async def take_rows(dsn):
    connection = await asyncpg.connect(dsn)
    rows = await connection.fetch("DELETE FROM product RETURNING client, price, title")
    await connection.close()
    return Counter(map(tuple, rows))


@pytest.mark.parametrize("fatal", range(2, 20) if LONG else [12])
@pytest.mark.parametrize("state", ["dsn", "redis_url"])
def test_two_nights_that_are_killed_store_each_row_once(site, tmp_path, dsn, request, state, fatal):
    shop = Shop(site)
    (tmp_path / "rules.toml").write_text(RULES % site.origin)
    (tmp_path / "terms.csv").write_text("client,term\n" + "".join(f"{c},{t}\n" for c, t in CLIENTS.items()))
    command = [sys.executable, "-m", "getgo", "run", "rules.toml", "-i", "terms.csv", "-o", dsn, "--state"]
    command.append(request.getfixturevalue(state))

    def night(fatal):
        shop.fatal, shop.details = fatal, 0
        shop.reached.clear()
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            is_killed = shop.reached.wait(60)
            process.kill()
        shop.fatal = None
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert is_killed and ran.returncode == 0, ran.stderr
        assert asyncio.run(take_rows(dsn)) == shop.rows()

    night(fatal * 2)
    shop.prices["a1"] = shop.prices["b7"] = "99"
    del shop.prices["b11"]
    night(fatal)
    assert 3 <= shop.details <= 6
