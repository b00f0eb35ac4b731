"""Listing to detail, into one table: python examples/bookshop.py URL postgresql://localhost/shop"""

import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from getgo import Context, HTMLTask, Key, Node, run


@dataclass
class Book:
    upc: Annotated[str, Key]
    title: str
    price: Decimal
    url: str


@dataclass
class Listing(HTMLTask):
    url: str

    def handle(self, root: Node, ctx: Context) -> None:
        for book in root.css("article.product_pod"):
            ctx.follow(Detail(book.url("h3 a"), Decimal(book.text(".price_color").lstrip("£"))))
        for url in root.links("li.next a"):
            ctx.follow(Listing(url))


@dataclass
class Detail(HTMLTask):
    url: str
    price: Decimal

    def handle(self, root: Node, ctx: Context) -> None:
        ctx.store(Book(root.text('th:contains("UPC") + td'), root.text("h1"), self.price, self.url))


if __name__ == "__main__":
    print(run(Listing(sys.argv[1]), sys.argv[2]).summary(), file=sys.stderr)
