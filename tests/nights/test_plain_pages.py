"""Pages with next to no structure, where the least evidence must do."""

from dataclasses import dataclass

import pytest

from getgo import HTMLTask, JSONTask, RunFailed, run
from getgo.testing import FakeClient

FRAMES = {
    "none": "{}",
    "bare": "<html><body>{}</body></html>",
    "site": '<html><head><title>Shop</title></head><body><nav class="top"><a href="/">Home</a></nav>'
    '<main id="m">{}</main><footer class="end">Us</footer></body></html>',
}
framed = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


@dataclass
class Product(HTMLTask):
    url: str
    fields: tuple[str, ...] = ("h1", ".price", ".stock")

    def handle(self, root, ctx):
        ctx.store({"url": self.url} | {name: root.text(name, default=None) for name in self.fields})


@dataclass
class Shelf(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for row in root.css(".row"):
            ctx.store({"name": row.text("b")})
        for url in root.links(".next"):
            ctx.follow(Shelf(url))


@dataclass
class Api(JSONTask):
    url: str

    def handle(self, data, ctx):
        rows = data if isinstance(data, list) else data.get("items") or []
        for row in rows:
            ctx.store(row)
        if rows:
            ctx.follow(Api(f"http://shop.test/{int(self.url.rpartition('/')[2]) + 1}"))


@pytest.fixture
def passes(tmp_path):
    """Whether a second night passes, on which some pages are others."""

    def second_night(tasks, pages, changed):
        def crawl(pages):
            client = FakeClient({f"http://shop.test/{name}": page for name, page in pages.items()})
            return run(tasks, tmp_path / "out.jsonl", client=client)

        crawl(pages)
        try:
            return crawl(pages | changed).ok
        except RunFailed:
            return False

    return second_night


def product(number, price=True, stock=True):
    parts = [
        f'<span class="price big">{number}.50</span>' * price,
        f'<i class="stock">{number % 9}</i>' * stock,
    ]
    return f"<h1>Green tea {number * 7}</h1>{''.join(parts)}"


def shelf(number, last=10):
    rows = "".join(f'<li class="row"><b>Tea {number}-{row}</b></li>' for row in range(20))
    return f'<ul class="list">{rows}</ul>' + f'<a class="next" href="/{number + 1}">on</a>' * (number < last)


@framed
@pytest.mark.parametrize(
    ("page", "numbers", "is_healthy"),
    [
        (lambda n: product(n, price=False), [0, 1, 70], True),
        (lambda n: product(n, price=False, stock=False), [0, 70], True),
        (lambda n: product(n, price=False) + '<p class="out">Sold out</p>', [0, 1, 2, 70], True),
        (lambda n: "<h1>Sind Sie ein Mensch?</h1>", [0, 20, 21, 50, 99], False),
        (lambda n: f"<h1>Access denied</h1><p>Incident {n}</p>", [50], False),
        (lambda n: "<h1>Log in</h1><form><input type=password></form>", [99], False),
    ],
)
def test_a_product_may_lose_values_but_not_be_a_wall(passes, frame, page, numbers, is_healthy):
    pages = {n: frame.format(product(n)) for n in range(100)}
    tasks = [Product(f"http://shop.test/{n}") for n in pages]
    assert passes(tasks, pages, {n: frame.format(page(n)) for n in numbers}) is is_healthy


@framed
def test_walls_are_refused_although_they_fill_every_field(passes, frame):
    pages = {n: frame.format(product(n)) for n in range(100)}
    tasks = [Product(f"http://shop.test/{n}", ("h1",)) for n in pages]
    assert not passes(tasks, pages, dict.fromkeys([3, 40, 41, 60, 80], frame.format("<h1>Ошибка</h1>")))


@framed
@pytest.mark.parametrize(
    ("number", "page", "is_healthy"),
    [
        (10, '<ul class="list"></ul>', True),
        (10, '<p class="none">No results</p>', True),
        (10, '<h2>Nothing found</h2><form><input type="search" name="s"></form>', True),
        (9, shelf(9, last=9), True),
        (9, "<p>Trop de requêtes</p>", False),
        (9, '<ul class="list"></ul>', False),
        (10, '<div class="box"><iframe src="/puzzle"></iframe></div>', False),
        (10, shelf(10).replace('"row"', '"tile"'), False),
    ],
)
def test_a_list_may_end_early_but_not_break_off(passes, frame, number, page, is_healthy):
    pages = {n: frame.format(shelf(n)) for n in range(1, 11)}
    assert passes(Shelf("http://shop.test/1"), pages, {number: frame.format(page)}) is is_healthy


@framed
@pytest.mark.parametrize("left", [2, 1, 0])
def test_a_short_list_may_shrink(passes, frame, left):
    def page(count):
        return frame.format(
            "".join(f'<li class="row"><b>Job {n}</b></li>' for n in range(count)) or "<p>No jobs"
        )

    assert passes(Shelf("http://shop.test/1"), {1: page(3)}, {1: page(left)})


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"items": rows, "total": 200}])
@pytest.mark.parametrize(
    ("page", "is_healthy"),
    [(None, True), ({"error": "slow down"}, False), ({"message": "限流", "code": 9}, False)],
)
def test_an_api_may_end_early_but_not_in_an_error(passes, wrap, page, is_healthy):
    pages = {n: wrap([{"id": 20 * n + row} for row in range(20 * (n <= 10))]) for n in range(1, 12)}
    assert passes(Api("http://shop.test/1"), pages, {10: page or wrap([])}) is is_healthy
