import json
import sys
from decimal import Decimal
from pathlib import Path
from textwrap import dedent

import pytest
from click.testing import CliRunner

from getgo.cli.main import main

NAMES = [
    f"{make} {kind}"
    for kind in ("Kettle", "Lantern", "Compass")
    for make in ("Red", "Tall", "Iron", "Oak", "Tin", "Big")
]
OLD = '<div class="card"><h2><a href="/p/{id}">{name}</a></h2><span class="cost">${price}</span></div>'
NEW = '<li class="tile"><b class="amount">${price}</b> <a class="to" href="/p/{id}">{name}</a></li>'
RULES = """\
# Tea things, every night.
start = ["START"]

[[page]]
name = "product"
each = "div.card"        # one for each product
follow = "a.next"
key = ["name"]

[page.fields]
name  = "h2"   # as shown
price = { css = ".cost", type = "decimal" }
"""


class Shop:
    """Eighteen products on three list pages, each with a page of its own."""

    def __init__(self, site):
        self.site = site
        self.rows = [
            {"id": at, "name": name, "price": Decimal(1000 + 137 * at) / 100} for at, name in enumerate(NAMES)
        ]
        self.rows = [row | {"was": row["price"], "moved": False} for row in self.rows]

    def pass_night(self):
        """A third of the prices fall, a row goes, one comes, and the order turns."""
        for row in self.rows[::3]:
            row.update(price=row["price"] - 2, moved=True)
        new = {
            "id": 99,
            "name": "Glass Jug",
            "price": Decimal("7.25"),
            "was": Decimal("7.25"),
            "moved": False,
        }
        self.rows = [*self.rows[:7], new, *self.rows[8:]][::-1]

    def show(
        self,
        record,
        *,
        moved=None,
        onward='<a class="next" href="{}">Next</a>',
        frame="{}",
        page=None,
        at="/page/{}",
    ):
        for number in (1, 2, 3):
            rows = self.rows[6 * number - 6 : 6 * number]
            records = "".join((moved if moved and row["moved"] else record).format(**row) for row in rows)
            body = f"<main><ul>{records}</ul>{onward.format(at.format(number + 1)) * (number < 3)}</main>"
            self.site.page("/" if number == 1 else at.format(number), frame.format(body))
        for number in range(len(NAMES)):
            self.site.page(f"/p/{number}", status=404)
        for row in self.rows if page else ():
            self.site.page(
                f"/p/{row['id']}", frame.format(page(row) if callable(page) else page.format(**row))
            )

    def redesign(self, record=NEW, **options):
        self.pass_night()
        self.show(record, **{"onward": '<a class="pager-next" href="{}">More</a>'} | options)

    def write(self, text=RULES, name="shop.toml"):
        Path(name).write_bytes(dedent(text).replace("START", self.site.url()).encode())

    def is_in(self, file="out.jsonl"):
        rows = [json.loads(line, parse_float=Decimal) for line in Path(file).read_text().splitlines()]
        return sorted((row["name"], row["price"]) for row in rows) == self.prices

    @property
    def prices(self):
        return sorted((row["name"], row["price"]) for row in self.rows)


@pytest.fixture
def shop(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    shop = Shop(site)
    shop.OLD, shop.NEW, shop.RULES = OLD, NEW, RULES
    shop.show(OLD)
    shop.write()
    return shop


@pytest.fixture
def getgo():
    """Runs a command line, and checks its exit status."""

    def call(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call


@pytest.fixture
def mended(shop, getgo):
    """Runs the rules, calls `change`, mends them and runs them again. Gives the rows and what mend said."""

    def mended(change, rules=None):
        if rules:
            shop.write(rules)
        getgo("run shop.toml -o out.jsonl")
        change()
        said = getgo("mend shop.toml out.jsonl --write").stderr
        getgo("run shop.toml -o out.jsonl")
        return [
            json.loads(line, parse_float=Decimal) for line in Path("out.jsonl").read_text().splitlines()
        ], said

    return mended


@pytest.fixture
def refused(shop, getgo):
    """As `mended`, where mend must exit 1 and touch nothing. Gives its reasons."""

    def refused(change, rules=None):
        if rules:
            shop.write(rules)
        getgo("run shop.toml -o out.jsonl")
        change()
        files = {each: each.read_bytes() for each in (Path("shop.toml"), Path(".out.jsonl.baseline"))}
        result = getgo("mend shop.toml out.jsonl --write", 1)
        assert (result.stdout, {each: each.read_bytes() for each in files}) == ("", files)
        return result.stderr

    return refused
