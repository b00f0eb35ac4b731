"""Each backend through `run`, with 100 items from each page."""

from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated

from lab import Discard
from timing import Case

from getgo import Key, StorableTask, run
from getgo.backends.postgres import PostgresTx

PER_PAGE = 100


@dataclass
class Row:
    sku: int
    title: str
    url: str
    price: float
    in_stock: bool


@dataclass
class KeyedRow(Row):
    sku: Annotated[int, Key]


@dataclass
class Rows(StorableTask):
    url: str
    first: int
    kind: type
    price: float

    def handle(self, response, ctx):
        for sku in range(self.first, self.first + PER_PAGE):
            ctx.store(
                self.kind(sku=sku, title=f"Product {sku}", url=self.url, price=self.price, in_stock=True)
            )


def store(lab, size, to, kind=Row, price=9.5, **settings):
    urls = lab.urls("products", 1, size // PER_PAGE)
    return run([Rows(url, n * PER_PAGE, kind, price) for n, url in enumerate(urls)], to, **settings).items


def case(name, place, kind=Row, size=5000, again=False, **settings):
    """With `again`, every row is there already, at another price."""

    def prepare(lab, size):
        to = place(lab)
        if again:
            store(lab, size, to, kind, 8.5, **settings)
        return lambda: store(lab, size, to, kind, **settings)

    return Case(name, size, "items", prepare)


def file(name):
    return lambda lab: lab.path(name)


def database(name, place):
    yield case(f"{name}, inserts", place)
    yield case(f"{name}, dicts", place, dict)
    yield case(f"{name}, upserts of new rows", place, KeyedRow)
    yield case(f"{name}, upserts of changed rows", place, KeyedRow, again=True)
    yield case(f"{name}, `track`", place, KeyedRow, 1000, again=True, track=True)


def to_stdout(lab, size):
    def action():
        with lab.path("stdout").open("w") as output, redirect_stdout(output):
            return store(lab, size, None)

    return action


CASES = [
    case("a storer that discards", lambda lab: Discard()),
    Case("standard output", 5000, "items", to_stdout),
    *(
        case(f"`.{suffix}`", file(f"items.{suffix}"))
        for suffix in ("jsonl", "jsonl.gz", "json", "csv", "parquet")
    ),
    case("`.jsonl`, dicts", file("items.jsonl"), dict),
    case("`.jsonl`, keyed", file("items.jsonl"), KeyedRow),
    case("`.xlsx`", file("items.xlsx"), size=1000),
    *database("SQLite", file("items.db")),
    *database("PostgreSQL", lambda lab: lab.postgres()),
    case("`PostgresTx`", lambda lab: PostgresTx(lab.postgres()), KeyedRow),
]
