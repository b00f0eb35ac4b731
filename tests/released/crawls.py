"""Crawls of a made-up shop that one release begins and a later one ends. They use documented names only."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from getgo import Feed, Group, HTMLTask, Key, Sitemap, crawl, load_rules, run
from getgo.testing import FakeClient

SHOP = "http://shop.test"
PRODUCTS = range(30)
RULES = f"""
start = "{SHOP}/list/0"
sitemap = "{SHOP}/index.xml"
feed = "{SHOP}/feed.xml"

[[page]]
name = "listing"
url = "/list/{{number}}"
follow = ["a.product", "a.next"]

[[page]]
name = "product"
url = "/p/{{number}}"
key = "name"
fields = {{ name = "h1", price = {{ css = ".price", type = "int" }}, note = ".note" }}
"""


def shop(price=lambda number: number, products=PRODUCTS):
    """Lists, sitemaps and a feed each lead to a part of the products. Only the first has a note."""

    def urls(tag, paths):
        return "".join(f"<{tag}><loc>{SHOP}{path}</loc></{tag}>" for path in paths)

    pages = {
        f"/p/{n}": f'<h1>Tea {n}</h1><p class="price">{price(n)}</p>' + '<p class="note">new</p>' * (n == 0)
        for n in products
    }
    for n in range(3):
        links = "".join(f'<a class="product" href="/p/{4 * n + step}">tea</a>' for step in range(4))
        pages[f"/list/{n}"] = links + f'<a class="next" href="/list/{n + 1}">next</a>' * (n < 2)
        pages[f"/map{n}.xml"] = f"<urlset>{urls('url', (f'/p/{12 + 4 * n + s}' for s in range(4)))}</urlset>"
    pages["/index.xml"] = (
        f"<sitemapindex>{urls('sitemap', (f'/map{n}.xml' for n in range(3)))}</sitemapindex>"
    )
    entries = "".join(f"<item><link>{SHOP}/p/{n}</link></item>" for n in range(24, 30))
    pages["/feed.xml"] = f"<rss><channel>{entries}</channel></rss>"
    return FakeClient({SHOP + path: body for path, body in pages.items()})


def raised(number):
    return number + 100 * (number % 10 == 0)


@dataclass
class Tea:
    name: Annotated[str, Key]
    price: int


@dataclass
class Product(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store(Tea(root.text("h1"), int(root.text(".price"))))
        ctx.store({"seen": root.text("h1")})
        ctx.count("teas")


@dataclass
class Shelf(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.follow(Group(*map(Product, root.links("a.product"))))
        for url in root.links("a.next"):
            ctx.follow(Shelf(url))


def with_tasks(to, client=None, **settings):
    tasks = [
        Shelf(f"{SHOP}/list/0"),
        Sitemap(f"{SHOP}/index.xml", Product),
        Feed(f"{SHOP}/feed.xml", Product),
    ]
    return run(tasks, to, client=client or shop(), concurrency=1, **settings)


def with_rules(to, client=None, **settings):
    Path("shop.toml").write_text(RULES)
    return crawl(load_rules("shop.toml"), to=to, client=client or shop(), concurrency=1, **settings)
