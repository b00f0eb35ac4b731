"""Crawl a shop: python examples/shop.py START_URL [OUTPUT]

The front page has a tree of categories. Each leads to a paged list, and each list to products, whose price
comes from a second request and whose stock is in a script.
"""

import sys
from decimal import Decimal
from typing import Annotated

from getgo import Key, Link, Model, Page, PageContext, ajax, crawl, css, js, param


class Category(Model):
    name: str = css("> span")
    id: int = css(attr="data-id")
    children: list["Category"] = css("> ul > li")

    def leaves(self) -> list["Category"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class Front(Page, url="/"):
    categories: list[Category] = css("nav > ul > li")

    def handle(self, ctx: PageContext) -> None:
        for category in self.categories:
            for leaf in category.leaves():
                ctx.follow(f"/list?category={leaf.id}&page=1")


class Listing(Page, url="/list?category={category}&page={page}", follow="a.product"):
    category: int = param()
    page: int = param()
    pages: int = css(".pager", re=r"of (\d+)")

    def handle(self, ctx: PageContext) -> None:
        if self.page < self.pages:
            ctx.follow(f"?category={self.category}&page={self.page + 1}")


class Product(Page, url="/product/{sku}.html"):
    sku: Annotated[str, Key] = param()
    name: str = css("h1")
    trail: list[Link] = css(".breadcrumbs a")
    price: Decimal = ajax("/price?sku={sku}", json="$.price")
    stock: int = js("product", json="$.stock")


if __name__ == "__main__":
    crawl([Front, Listing, Product], sys.argv[1], *sys.argv[2:3])
