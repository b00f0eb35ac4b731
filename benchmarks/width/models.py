"""Pages and rules, against handlers written by hand that store the same items."""

from dataclasses import dataclass
from decimal import Decimal

from lab import Discard
from timing import Case

from getgo import HTMLTask, JSONTask, Model, Page, crawl, css, json, load_rules, run

ROWS = 20
RULES = """
[[page]]
name = "product"
each = "li.product"
[page.fields]
title = "h3 a"
url = { css = "h3 a", type = "url" }
price = { css = ".price", type = "decimal" }
stock = { css = ".stock", type = "int" }
tags = { css = "a.tag", list = true }
"""


@dataclass
class Product:
    title: str
    url: str
    price: Decimal
    stock: int
    tags: list[str]


@dataclass
class ByHand(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for row in root.css("li.product"):
            price, stock = Decimal(row.text(".price")), int(row.text(".stock"))
            tags = [tag.text() for tag in row.css("a.tag")]
            ctx.store(Product(row.text("h3 a"), row.url("h3 a"), price, stock, tags))


class ProductModel(Model):
    title: str = css("h3 a")
    url: str = css("h3 a", type="url")
    price: Decimal = css(".price")
    stock: int = css(".stock")
    tags: list[str] = css("a.tag")


class ProductPage(ProductModel, Page, each="li.product"):
    pass


@dataclass
class WithModel(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for row in root.css("li.product"):
            ctx.store(ProductModel.read(row))


class WithModels(WithModel):
    def handle(self, root, ctx):
        for product in ProductModel.read_all(root.css("li.product")):
            ctx.store(product)


@dataclass
class Offer:
    title: str
    price: float


@dataclass
class JsonByHand(JSONTask):
    url: str

    def handle(self, data, ctx):
        for each in data:
            ctx.store(Offer(each["title"], each["price"]))


class OfferPage(Page, each=json("$[*]")):
    title: str = json("$.title")
    price: float = json("$.price")


def handling(task):
    return lambda lab, urls: run(map(task, urls), Discard())


def with_page(page):
    return lambda lab, urls: crawl([page], urls, Discard())


def with_rules(lab, urls):
    path = lab.path("products.toml")
    path.write_text(RULES)
    return crawl(load_rules(path), urls, Discard())


def case(name, go, against=None, kind="listing"):
    def prepare(lab, size):
        urls = lab.urls(kind, ROWS, size // ROWS)
        return lambda: go(lab, urls).items

    return Case(name, 100 * ROWS, "items", prepare, against)


def long_page(lab, size):
    return lambda: crawl([ProductPage], lab.urls("listing", size, 1), Discard()).items


CASES = [
    case("HTML by hand", handling(ByHand)),
    case("`Model.read` in a handler", handling(WithModel), "HTML by hand"),
    case("`Model.read_all` in a handler", handling(WithModels), "HTML by hand"),
    case("`Page`", with_page(ProductPage), "HTML by hand"),
    case("rules", with_rules, "HTML by hand"),
    Case("`Page`, all on one page", 1000, "items", long_page),
    case("JSON by hand", handling(JsonByHand), kind="products"),
    case("`Page` of JSON", with_page(OfferPage), "JSON by hand", "products"),
]
