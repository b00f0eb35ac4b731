"""A random shop, the ways in which a night can change it, and scrapers for it."""

import json
import re
from dataclasses import dataclass, field
from typing import Annotated

from aiohttp import web

from getgo import HTMLTask, JSONTask, Key

WORDS = [
    "amber",
    "birch",
    "cedar",
    "dune",
    "ember",
    "fern",
    "grove",
    "heath",
    "iris",
    "jade",
    "kelp",
    "lark",
    "moss",
    "nettle",
    "oak",
    "pine",
    "quartz",
    "reed",
]
WALLS = [
    "Are you human?",
    "Zugriff verweigert",
    "访问过于频繁",
    "Слишком много запросов",
    "حدث خطأ",
    "Un instant…",
]
SHAPES = ["chain", "pager", "starts", "api", "chain to products", "products"]


class Shop:
    """`fault(shop, path, number, page)` may give another answer, for that list page or product."""

    def __init__(self, random, shape=None, pages=None, size=None):
        self.random = random
        self.shape = shape or random.choice(SHAPES)
        self.has_products = "products" in self.shape
        self.size = size or random.choice([5, 10, 20])
        count = self.size * (pages or random.randint(8, 12 if self.has_products else 50))
        self.sparse = random.choice([0.3, 0.7, 0.95, 1])
        self.goods = {
            number: self.make_good() for number in range(count - random.randrange(self.size) * (not pages))
        }
        self.address = random.choice(
            ["/list?page={}", "/list/page/{}/", "/list/page-{}.html", "/list?page={}&limit=20"]
        )
        self.names = {
            part: f"{random.choice(WORDS)}-{part}" for part in ("row", "name", "price", "note", "next")
        }
        self.selectors = dict(self.names)
        self.always_next = self.shape in ("chain", "api") and random.random() < 0.25
        self.linked_pages = self.pages
        self.new_look()
        self.robots = ""
        self.withdrawn, self.on_sale = set(), set()
        self.fault = lambda shop, path, number, page: None

    def make_good(self):
        random = self.random
        return {
            "name": f"{' '.join(random.sample(WORDS, 2))} {random.getrandbits(30):x}",
            "price": f"{random.randint(1, random.choice([30, 900]))}.99",
            "note": " ".join(random.choices(WORDS, k=random.randint(1, 40)))
            * (random.random() < self.sparse),
        }

    def new_look(self):
        random = self.random
        style = [f"{random.choice(WORDS)}{random.choice(WORDS)}" for _ in range(9)]
        menu = "".join(
            f'<li class="{style[0]}"><a href="/about/{word}">{word}</a></li>' for word in WORDS[:6]
        )
        search = (
            '<form><input type="search" name="q"></form><script src="/app.js"></script>'
            * random.randint(0, 1)
        )
        self.head, self.foot = random.choice(
            [
                ("<html><body>", "</body></html>"),
                (
                    f'<!doctype html><html><head><title>Shop</title></head><body><header class="{style[1]}">'
                    f'<nav class="{style[2]}"><ul>{menu}</ul></nav>{search}</header>'
                    f'<main class="{style[3]}">',
                    f'</main><footer class="{style[4]}"><p class="{style[5]}">Since 1921</p></footer>'
                    "</body></html>",
                ),
            ]
        )
        self.holder, self.tag = style[6], random.choice(["div", "li", "article"])

    @property
    def pages(self):
        return -(-len(self.goods) // self.size)

    def rows(self):
        return {
            str(n): (each["name"], each["price"] or None, each["note"] or None)
            for n, each in self.goods.items()
            if n not in self.withdrawn
        }

    def starts(self, origin):
        if self.shape == "products":
            return [f"{origin}/p/{number}" for number in self.goods]
        return [
            origin + self.address.format(n + 1) for n in range(self.pages if self.shape == "starts" else 1)
        ]

    def answer(self, request):
        path = request.path_qs
        if path == "/robots.txt":
            return self.robots
        if not path.startswith(("/list", "/p/")):
            return self.framed("<h1>Back soon</h1><p>We are restocking.</p>")
        number = int(re.findall(r"\d+", path)[0])
        page = self.product(number) if path.startswith("/p/") else self.listing(number)
        page = page if (other := self.fault(self, path, number, page)) is None else other
        return web.json_response(page) if isinstance(page, dict) else page

    def framed(self, content):
        return f"{self.head}{content}{self.foot}"

    def values(self, good, heading):
        parts = zip((heading, "span", "p"), good.items(), strict=True)
        return "".join(
            f'<{tag} class="{self.names[name]}">{value}</{tag}>' for tag, (name, value) in parts if value
        )

    def product(self, number):
        if number not in self.goods:
            return web.Response(status=404)
        return self.framed(
            f'<section class="{self.holder}">{self.values(self.goods[number], "h1")}</section>'
        )

    def listing(self, page):
        goods = list(self.goods.items())[(page - 1) * self.size : page * self.size]
        goods = [(n, good) for n, good in goods if n not in self.withdrawn]
        last = max(self.pages, self.linked_pages)
        onward = self.address.format(page + 1) if page < last or (self.always_next and goods) else None
        if self.shape == "api":
            return {"items": [{"sku": str(n), **good} for n, good in goods], "next": onward}
        rows = "".join(
            f'<{self.tag} class="{self.names["row"]}{" sale" * (n in self.on_sale)}" data-sku="{n}">'
            f'{"<div class=badge>Sale</div>" * (n in self.on_sale)}<a href="/p/{n}">more</a>'
            f"{self.values(good, 'h2')}</{self.tag}>"
            for n, good in goods
        )
        links = [self.address.format(n + 1) for n in range(last)] if self.shape == "pager" else [onward]
        pager = "".join(f'<a class="{self.names["next"]}" href="{url}">on</a>' for url in links if url)
        return self.framed(
            f'<section class="{self.holder}">{rows or "<p>Nothing here.</p>"}</section>{pager}'
        )

    def rules(self):
        css = {part: json.dumps(f".{name}") for part, name in self.selectors.items()}
        fields = "".join(
            f"{name} = {{ css = {css[name]}, required = false }}\n" for name in ("name", "price", "note")
        )
        if self.shape == "api":
            fields = "".join(
                f'{name} = {{ json = "$.{name}" }}\n' for name in ("sku", "name", "price", "note")
            )
            head = 'each = { json = "$.items[*]" }\nfollow = { json = "$.next" }'
        elif self.has_products:
            head, fields = 'url = "/p/{sku}"', 'sku = { param = "sku" }\n' + fields
        else:
            head, fields = (
                f"each = {css['row']}\nfollow = {css['next']}",
                'sku = { css = "", attr = "data-sku" }\n' + fields,
            )
        lists = f'[[page]]\nname = "list"\nfollow = [{css["next"]}, ".{self.selectors["row"]} a"]\n'
        goods = f'[[page]]\nname = "good"\nkey = "sku"\n{head}\n[page.fields]\n{fields}'
        return goods + lists * (self.shape == "chain to products")

    def tasks(self, starts):
        kind = Api if self.shape == "api" else Product if self.shape == "products" else Shelf
        return [kind(url) for url in starts]


@dataclass
class Good:
    sku: Annotated[str, Key]
    name: str | None
    price: str | None
    note: str | None = field(default=None)


def read(sku, node, shop, name):
    """As careless a scraper as can be: whatever is missing is None."""
    css = {part: f".{each}" for part, each in shop.selectors.items()} | ({"name": name} if name else {})
    return Good(sku, *(node.text(css[part], default=None) for part in ("name", "price", "note")))


@dataclass
class Product(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store(read(self.url.rpartition("/")[2], root, ctx.deps, "h1"))


@dataclass
class Shelf(HTMLTask):
    url: str

    def handle(self, root, ctx):
        shop = ctx.deps
        for row in root.css(f".{shop.selectors['row']}"):
            if shop.has_products:
                ctx.follow(Product(row.url("a")))
            else:
                ctx.store(read(row.attr("data-sku"), row, shop, None))
        for url in root.links(f".{shop.selectors['next']}"):
            ctx.follow(Shelf(url))


@dataclass
class Api(JSONTask):
    url: str

    def handle(self, data, ctx):
        for each in data.get("items") or []:
            ctx.store(Good(**each))
        if data.get("next"):
            ctx.follow(Api(self.url.rpartition("/list")[0] + data["next"]))
