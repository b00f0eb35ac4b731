import re
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
BOOKS = {"a-light-in-the-attic_1000": "A Light in the Attic", "emma_2": "Emma", "ulysses_3": "Ulysses"}
CARD = """<article class="product_pod">
<div class="image_container"><a href="/catalogue/{0}/index.html"></a></div>
<h3><a title="{1}">{1}</a></h3><p class="{2}">£{3}</p></article>"""


def stock(site, last_price, price_class="price_color"):
    prices = ["51.77", "9.99", last_price]
    cards = [
        CARD.format(*book, price_class, price) for book, price in zip(BOOKS.items(), prices, strict=True)
    ]
    site.page("/", f'{cards[0]}{cards[1]}<ul><li class="next"><a href="/page-2.html">next</a></ul>')
    site.page("/page-2.html", cards[2])
    for slug in BOOKS:
        site.page(f"/catalogue/{slug}/index.html", f"<table><tr><th>UPC<td>{slug}</table>")


def test_the_tutorial_works_from_learning_to_mending(site, sh, tmp_path):
    text = TUTORIAL.read_text().replace("https://books.toscrape.com/", site.url())
    look, learn, rules, trial, upc, resume, nightly = re.findall(r"```(?:sh|toml)\n(.*?)```", text, re.S)
    stock(site, "20.00")
    assert sh(look).stdout == "£51.77\n£9.99\n"
    sh(learn)
    assert [row[1] for row in openpyxl.load_workbook(tmp_path / "books.xlsx").active.values][1:] == [
        51.77,
        9.99,
        20,
    ]

    (tmp_path / "books.toml").write_text(rules + upc)
    assert "Item 1 of 2" in sh(trial).stdout
    assert "unfinished" in sh(resume).stdout
    with closing(sqlite3.connect(tmp_path / "books.db")) as db:
        assert dict(db.execute("SELECT upc, title FROM book")) == BOOKS

    stock(site, "18.50")
    assert re.search(r"changed .*ulysses.* price +20.00 +18.50", sh(nightly).stdout)

    stock(site, "18.50", "price_colour")
    (replay,) = re.findall(r"getgo try .*", sh(nightly, status=1).stderr)
    assert ".price_colour" in sh(replay, status=1).stdout
    (tmp_path / "books.toml").write_text(rules.replace("price_color", "price_colour") + upc)
    sh(replay)
    (tmp_path / "books").symlink_to(tmp_path)
    (cron,) = re.findall(r"0 3 \* \* \* (.*)", text)
    assert sh(cron, HOME=str(tmp_path)).stderr == "0 changed, 0 new, 0 gone\n"
