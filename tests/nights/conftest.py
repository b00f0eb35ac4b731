"""Crawls one shop night after night, into one output."""

import asyncio
import csv
import json
import sqlite3
from contextlib import closing

import asyncpg
import pytest

from getgo import RunFailed, Scraper, load_rules, run
from getgo.backends.changes import changes


class Nights:
    def __init__(self, site, folder, shop, *, rules, output, state=False, **settings):
        folder.mkdir(exist_ok=True)
        self.shop, self.to = shop, output if "://" in output else str(folder / output)
        self.in_sql = "://" in output or output.endswith(".db")
        self.settings = {"deps": shop, "track": self.in_sql, "retries": 0} | settings
        if state:
            self.settings["state"] = self.to if self.in_sql else f"{self.to}.state"
        site.route("*", shop.answer)
        site.route("/robots.txt", shop.answer)
        self.starts = shop.starts(site.origin)
        self.rules = folder / "shop.toml" if rules else None
        if rules:
            self.rules.write_text(shop.rules())

    def crawl(self, **settings):
        """The report, good or not."""
        tasks = Scraper(load_rules(self.rules), self.starts) if self.rules else self.shop.tasks(self.starts)
        try:
            return run(tasks, self.to, **self.settings | settings)
        except RunFailed as failed:
            return failed.report

    def gone(self):
        found = asyncio.run(changes(self.to)) if self.in_sql else []
        return {each.key["sku"] for each in found if each.kind == "gone"}

    def stored(self):
        if self.in_sql:
            rows = self.query("SELECT sku, name, price, note FROM good")
        else:
            with open(self.to, encoding="utf-8-sig") as file:
                items = csv.DictReader(file) if self.to.endswith(".csv") else map(json.loads, file)
                rows = [tuple(each.values()) for each in items]
        assert len({row[0] for row in rows}) == len(rows)
        return {sku: tuple(value or None for value in values) for sku, *values in rows}

    def query(self, sql):
        async def ask():
            connection = await asyncpg.connect(self.to)
            try:
                return await connection.fetch(sql)
            finally:
                await connection.close()

        if "://" in self.to:
            return asyncio.run(ask())
        with closing(sqlite3.connect(self.to)) as connection:
            return connection.execute(sql).fetchall()

    def is_true(self):
        """The output has the shop's rows; in a database, besides those that were just marked gone."""
        gone = self.gone()
        return {sku: row for sku, row in self.stored().items() if sku not in gone} == self.shop.rows()


@pytest.fixture
def nights(site, tmp_path):
    return lambda shop, name="night", **options: Nights(site, tmp_path / name, shop, **options)
