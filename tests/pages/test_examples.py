"""The examples, on saved copies of real sites and on a shop that is made here."""

import json
import runpy
import sqlite3
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from aiohttp import web

from getgo import Response, crawl, load_rules

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("follow", ["li.next a", ".pager a"])
def test_the_quotes_rules_give_all_100_quotes_once(site, data, rules, kept, follow):
    loaded = rules((EXAMPLES / "quotes.toml").read_text().replace("li.next a", follow))
    crawl(loaded, site.folder(data / "sites" / "quotes"), kept)
    assert len(kept) == len({quote["text"] for quote in kept}) == 100
    assert (kept[0]["author"], kept[0]["about"]) == ("Albert Einstein", site.url("/author/Albert-Einstein"))
    assert kept[0]["tags"] == ["change", "deep-thoughts", "thinking", "world"]


def test_a_lone_list_page_reads_the_start_url_without_parameters(site, data, rules, kept):
    loaded = rules((EXAMPLES / "quotes.toml").read_text() + 'number = { param = "number", type = "int" }')
    crawl(loaded, site.folder(data / "sites" / "quotes"), kept)
    assert [quote["number"] for quote in kept[::10]] == [None, *range(2, 11)]


def test_the_books_rules_put_980_books_with_prices_and_stars_in_sqlite(site, data, tmp_path):
    report = crawl(
        load_rules(EXAMPLES / "books.toml"), site.folder(data / "sites" / "books"), tmp_path / "b.db"
    )
    query = sqlite3.connect(tmp_path / "b.db").execute
    assert query("select count(*), count(price), min(stars), max(stars) from book").fetchone() == (
        980,
        980,
        1,
        5,
    )
    price, stars = query("select price, stars from book where title = 'A Light in the Attic'").fetchone()
    assert (Decimal(str(price)), stars, report.reasons) == (Decimal("51.77"), 3, {"missing": 1})


def test_the_repo_page_reads_the_saved_github_page(data):
    page = runpy.run_path(EXAMPLES / "github_repo.py")["Repo"]
    body = (data / "sites" / "github" / "repo.html").read_bytes()
    repo = page.read(Response("https://github.com/Carpetsmoker/singlepage", body=body))
    assert (repo.user, repo.project, repo.watchers, repo.stars, repo.forks) == (
        "Carpetsmoker",
        "singlepage",
        1,
        0,
        0,
    )
    assert "<p>Bundle external assets" in repo.readme


def open_shop(site):
    """Categories 2, 4 and 5 are leaves; each has as many pages as its number, of two products each."""

    def category(number, *children):
        return f'<li data-id="{number}"><span>Category {number}</span><ul>{"".join(children)}</ul></li>'

    def listing(request):
        number, page = request.query["category"], request.query["page"]
        links = "".join(f'<a class="product" href="product/{number}{page}{n}.html">more</a>' for n in "01")
        return f'{links}<p class="pager">Page {page} of {number}</p>'

    def product(request):
        sku = Path(request.path).stem
        return f"""<p class="breadcrumbs"><a href="/">Shop</a></p><h1>Product {sku}</h1>
            <script>var tracking = false, product = {{sku: '{sku}', stock: {sku[-1]},}};</script>"""

    site.route("/list", listing)
    site.route("/price", lambda request: web.json_response({"price": f"1.{request.query['sku']},50 €"}))
    site.route("*", product)
    return site.page(
        "/", f"<nav><ul>{category(1, category(2), category(3, category(4)))}{category(5)}</ul></nav>"
    )


def test_the_shop_example_prints_every_product(site):
    done = subprocess.run(
        [sys.executable, EXAMPLES / "shop.py", open_shop(site)], capture_output=True, check=True
    )
    products = {each["sku"]: each for each in map(json.loads, done.stdout.splitlines())}
    assert len(products) == len(done.stdout.splitlines()) == 22
    assert products["431"] == {
        "sku": "431",
        "name": "Product 431",
        "trail": [{"text": "Shop", "url": site.url()}],
        "price": 1431.5,
        "stock": 1,
    }
