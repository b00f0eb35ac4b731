"""Each example runs as its docstring says. The examples of declarative pages are tested in tests/pages."""

import asyncio
import json
import runpy
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import asyncpg
import pytest
from aiohttp import web
from scrapers import links
from servers import missing

EXAMPLES = Path(__file__).parents[1] / "examples"
BLOG = """<div id="content">
<p class="blogtitle"><a href="/maps">Maps in action</a>, <span class="date">6 Feb</span>
  <span class="tags">map technical</span></p>
<p class="blogtitle"><a href="/slices">Slices</a> <span class="tags">technical</span></p>
<p class="blogtitle"><a href="/birthday">Go turns four</a></p>
</div><div id="sidebar"><p class="blogtitle"><a href="/other">Not an entry</a></p></div>"""


def example(name, *arguments):
    ran = subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran


def lines(ran):
    return [json.loads(line) for line in ran.stdout.splitlines()]


def rows(dsn, query):
    async def fetch():
        connection = await asyncpg.connect(dsn)
        try:
            return [tuple(row) for row in await connection.fetch(query)]
        finally:
            await connection.close()

    return asyncio.run(fetch())


def test_demo():
    books = {book["sku"]: book["title"] for book in lines(example("demo.py"))}
    assert (len(books), books["013"]) == (24, "Les Misérables")


def test_go_blog(site):
    assert lines(example("go_blog.py", site.page("/index", BLOG))) == [
        {"title": "Maps in action", "url": site.url("/maps"), "tags": "map technical"},
        {"title": "Slices", "url": site.url("/slices"), "tags": "technical"},
        {"title": "Go turns four", "url": site.url("/birthday"), "tags": None},
    ]


def test_custom_storer(site):
    assert example("custom_storer.py", site.page("/", BLOG)).stdout == "2 'technical'\n1 'map'\n"


def test_bookshop(site, dsn):
    site.route("*", runpy.run_path(EXAMPLES / "practice.py")["Shop"]().answer)
    example("bookshop.py", site.url(), dsn)
    books = rows(dsn, "select sku, title, price from book order by 1")
    assert (len(books), books[0]) == (24, ("001", "Emma", Decimal("11.39")))


def test_cursor_api(site):
    pages = {None: {"orders": [{"id": 1}], "next": "a+b="}, "a+b=": {"orders": [{"id": 2}], "next": None}}
    url = site.route("/orders", lambda request: web.json_response(pages[request.query.get("cursor")]))
    assert lines(example("cursor_api.py", url)) == [{"id": 1}, {"id": 2}]


def test_slowest_pages(site):
    site.page("/slow", "<title>Slow</title>", wait=1)
    ran = example("slowest_pages.py", site.page("/", "<title>Home</title>" + links("/slow")))
    assert ran.stderr.splitlines()[0].endswith(site.url("/slow"))


@pytest.fixture
def manual(site):
    folder = Path("/usr/share/doc/postgresql-doc-15/html")
    if not folder.is_dir():
        missing("the PostgreSQL manual", "postgresql-doc-15")
    return site.folder(folder) + "index.html", len(list(folder.glob("*.html")))


def test_the_postgresql_manual_gives_one_row_a_page_however_often_it_is_crawled(manual, dsn):
    url, pages = manual
    for _ in range(2):
        example("manual.py", url, dsn)
        assert rows(dsn, "select count(*) from chapter") == [(pages,)]
    ((title, headings),) = rows(dsn, "select title, headings from chapter where url like '%/sql-select.html'")
    assert (title, json.loads(headings)[:3]) == ("SELECT", ["SELECT", "Synopsis", "Description"])
