"""Sheets, `parent` and each kind of paging, against the plainest rules that read the same pages.

The pages come from a client that makes them, since the shop's server takes no POST.
"""

import csv
import json
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import xlsxwriter
from lab import Discard
from timing import Case

from getgo import Page, Response, Scraper, column, count, crawl, css, link, parent
from getgo import json as path
from getgo.protocols import Offline

ORIGIN = "http://shop.test"
ROWS = 20
HEADER = ("url", "client")


class Shop(Offline):
    """`/api` is a list of so many pages. `/list/N` links to ROWS products."""

    def __init__(self, pages=0):
        self.pages = pages

    async def fetch(self, request):
        url = urlsplit(request.url)
        if url.path != "/api":
            body = shelf(url.path[6:]) if url.path.startswith("/list/") else b"<h1>Tea</h1>"
            return Response(request.url, headers={"Content-Type": "text/html"}, body=body)
        number = int((json.loads(request.body) if request.body else dict(parse_qsl(url.query)))["page"])
        header = f'</api?page={number + 1}>; rel="next"' * (number < self.pages)
        return Response(request.url, headers={"Link": header}, body=api(number, self.pages))


@cache
def api(number, pages):
    rows = [{"id": number * ROWS + n, "title": f"Tea {n}"} for n in range(ROWS * (number <= pages))]
    following = {"next": f"/api?page={number + 1}", "cursor": number + 1} if number < pages else {}
    return json.dumps({"rows": rows, **following}).encode()


@cache
def shelf(number):
    return "".join(f'<li><a href="/p/{number}-{n}">Tea {number} {n}</a>' for n in range(ROWS)).encode()


class Row(Page, each=path("$.rows[*]")):
    id: int = path("$.id")
    title: str = path("$.title")


class Shelf(Page, url="/list/{number}", each="li", follow="li a"):
    name: str = css("a")


class Product(Page, url="/p/{id}"):
    title: str = css("h1")


class Child(Product):
    listed_as: str = parent("name")


class Ordered(Product):
    client: str = column()


def go(pages, start, shop, **options):
    return crawl(pages, start, Discard(), client=shop, robots="off", **options)


def paging(name, follow, start=f"{ORIGIN}/api?page=1", against="next URL in JSON"):
    class Paged(Row, follow=follow):
        pass

    def prepare(lab, size):
        return lambda: go(Paged, start, Shop(size)).items // ROWS

    return Case(name, 200, "pages", prepare, against)


def descending(name, page, against=None):
    def prepare(lab, size):
        starts = [f"{ORIGIN}/list/{number}" for number in range(size // ROWS)]
        return lambda: go([Shelf, page], starts, Shop()).items // 2

    return Case(name, 1000, "pages", prepare, against)


def write_sheet(file, size):
    rows = ((f"{ORIGIN}/p/{number}", f"Client {number % 50}") for number in range(size))
    if file.suffix == ".xlsx":
        with xlsxwriter.Workbook(file, {"strings_to_urls": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate((HEADER, *rows)):
                sheet.write_row(number, 0, row)
        return file
    with file.open("w", newline="") as text:
        if file.suffix == ".csv":
            csv.writer(text).writerows((HEADER, *rows))
        elif file.suffix == ".jsonl":
            text.writelines(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows)
        else:
            text.writelines(f"{url}\n" for url, _ in rows)
    return file


def reading(name, suffix):
    def prepare(lab, size):
        file = write_sheet(lab.path("in" + suffix), size)
        return lambda: sum(1 for _ in Scraper(Ordered, inputs=file).tasks)

    return Case(name, 2000, "rows", prepare)


def starting(name, suffix, page, against=None):
    def prepare(lab, size):
        file = write_sheet(lab.path("in" + suffix), size)
        return lambda: go(page, None, Shop(), inputs=file).items

    return Case(name, 1000, "pages", prepare, against)


CASES = [
    paging("next URL in JSON", path("$.next"), against=None),
    paging("`link`", link()),
    paging("`count`", count("page")),
    paging("cursor in a body", path("$.cursor", body="page"), {"url": f"{ORIGIN}/api", "json": {"page": 1}}),
    descending("lists and their pages", Product),
    descending("with `parent`", Child, "lists and their pages"),
    starting("from a list of URLs", ".txt", Product),
    starting("from a sheet, with `column`", ".csv", Ordered, "from a list of URLs"),
    reading("reading CSV", ".csv"),
    reading("reading JSON lines", ".jsonl"),
    reading("reading XLSX", ".xlsx"),
]
