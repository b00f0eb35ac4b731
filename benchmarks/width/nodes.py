"""Selectors on each tree, and what else a node can read."""

from shop import feed, listing, page, products, repeated
from timing import Case

from getgo import Response
from getgo.dom.parse import parse_html, parse_xml

URL = "https://shop.test/products/"
ROWS = 1000


def each_row(read):
    return lambda root: [read(row) for row in root.css("li")]


# Each gives one result for each product.
QUERIES = {
    "CSS": lambda root: root.css("ul#products > li.product span.price"),
    "CSS `+`": lambda root: root.css("li:first-child, li + li"),
    "CSS `:has`": lambda root: root.css("li:has(> .price ~ .tag)"),
    "CSS in each row": each_row(lambda row: row.text("h3 a")),
    "CSS `:nth-child` in each row": each_row(lambda row: row.first("li:nth-child(2n) a")),
    "jQuery `:contains`": lambda root: root.css("li:contains(sturdy) > h3"),
    "jQuery `:even, :odd`": lambda root: root.css("li:even, li:odd"),
    "jQuery `:eq` in each row": each_row(lambda row: row.text("a:eq(1)")),
    "jQuery `+` in each row": each_row(lambda row: row.first("+ li")),
    "XPath": lambda root: root.xpath("//li[@class='product']/h3/a/@href"),
    "XPath in each row": each_row(lambda row: row.xpath("span[@class='price']/text()")),
    "XPath `following-sibling` in each row": each_row(lambda row: row.xpath("following-sibling::li[1]")),
}


def reading(name, make, read, unit="rows", parse=lambda markup: parse_html(markup, URL)):
    """`read` gives a list with one result for each unit of `make(size)`. Only `read` is timed."""

    def prepare(lab, size):
        parsed = parse(make(size).encode())
        return lambda: len(read(parsed))

    return Case(name, ROWS, unit, prepare)


def selecting(parser):
    def parse(markup):
        return parse_html(markup, URL, parser=parser)

    yield reading(f"{parser}: parse", listing, lambda markup: parse(markup).css("li"), parse=bytes)
    for name, query in QUERIES.items():
        yield reading(f"{parser}: {name}", listing, query, parse=parse)


def table(size):
    rows = repeated("<tr><td>Product {n}</td><td>{n}.50</td><td><b>{n}</b> left</td></tr>", size)
    return page(f"<table><tr><th>Name</th><th>Price</th><th>Stock</th></tr>{rows}</table>")


def form(size):
    return page(
        f"<form method=post>{repeated('<label>Field <input name=f{n} value={n}></label>', size)}</form>"
    )


def script(size):
    literal = repeated("{id: {n}, title: 'Product {n}', sale: !0},", size)
    return page(f"<script>var products = [{literal}];</script>")


def json_script(size):
    return page(f"<script>window.products = {products(size)};</script>")


def linked_data(size):
    return page(
        repeated('<script type="application/ld+json">{"@type": "Product", "sku": "{n}"}</script>', size)
    )


SELECTORS = [*selecting("html5"), *selecting("lxml")]
READING = [
    reading("`text`", listing, lambda root: root.text().split("sturdy")[1:]),
    reading("`html`", listing, lambda root: root.html().split("sturdy")[1:]),
    reading("`markdown`", listing, lambda root: root.markdown().split("sturdy")[1:]),
    reading("`re`", listing, lambda root: root.re(r"Product (\d+)")),
    reading("`links`", listing, lambda root: root.links("h3 a")),
    reading("`url` in each row", listing, each_row(lambda row: row.url("h3 a"))),
    reading("`lxml`", listing, lambda root: root.lxml.findall(".//li")),
    reading("`table`", table, lambda root: root.table()),
    reading("`form`", form, lambda root: root.form().request(f0="x").body.split(b"&"), "fields"),
    reading("`js`, a literal", script, lambda root: root.js("products"), "objects"),
    reading("`js`, JSON", json_script, lambda root: root.js("products"), "objects"),
    reading("`json_ld`", linked_data, lambda root: root.json_ld("Product"), "scripts"),
    reading("XML: parse", feed, lambda body: parse_xml(body).css("item"), parse=bytes),
    reading("JSON: parse", products, lambda body: Response(URL, body=body).json(), "objects", parse=bytes),
]
