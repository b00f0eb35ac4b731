"""Listing to detail, into one table: python examples/bookshop.py http://localhost:8000/ books.db"""

import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from getgo import Context, HTMLTask, Key, Node, run


@dataclass
class Book:
    sku: Annotated[str, Key]
    title: str
    price: Decimal
    url: str


@dataclass
class Listing(HTMLTask):
    url: str

    def handle(self, root: Node, ctx: Context) -> None:
        for book in root.css("li.product"):
            ctx.follow(Detail(book.url("a.name"), Decimal(book.text(".price").lstrip("£"))))
        for url in root.links("a.next"):
            ctx.follow(Listing(url))


@dataclass
class Detail(HTMLTask):
    url: str
    price: Decimal

    def handle(self, root: Node, ctx: Context) -> None:
        ctx.store(Book(root.text(".sku"), root.text("h1"), self.price, self.url))


if __name__ == "__main__":
    print(run(Listing(sys.argv[1]), sys.argv[2]).summary(), file=sys.stderr)
