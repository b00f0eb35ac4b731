"""Fields that read microdata, OpenGraph and the payloads of frameworks."""

from decimal import Decimal
from pathlib import Path

import pytest

from getgo import ExtractError, Model, Page, UsageError, css, microdata, next_data, nuxt_data, opengraph
from getgo.dom.parse import parse_html
from getgo.pages.rules import compile_pages
from getgo.testing import run_on

BUILT = Path(__file__).parents[1] / "dom/built"
SHOP = """<meta property="og:title" content="Rakes"><meta property="product:price:amount" content="12.50">
<meta property="og:image" content="/1.jpg"><meta property="og:image" content="/2.jpg">
<li itemscope itemtype=https://schema.org/Product><b itemprop=name>Rake</b><i itemprop=price content=3.5></i>
<li itemscope itemtype=https://schema.org/Product><b itemprop=name>Hoe</b><i itemprop=price content=4></i>"""


@pytest.mark.parametrize("built", sorted(BUILT.glob("*.html")), ids=lambda path: path.stem)
def test_a_payload_is_read_by_a_class_and_by_rules(built):
    source = next_data if built.stem.startswith("next") else nuxt_data

    class Brand(Model):
        name: str = source("$..product.brand.name")

    class Product(Page):
        price: Decimal = source("$..product.price")
        related: list[int] = source("$..related[*].id")
        absent: str | None = (nuxt_data if source is next_data else next_data)("$..name")

    (item,) = run_on(Product, built.read_text("utf-8")).items
    assert (item.price, item.related, item.absent) == (Decimal("12.5"), [8, 9], None)
    assert Brand.read(parse_html(built.read_bytes())).name == "Acme"
    table = {
        "name": "related",
        "each": {source.__name__: "$..related[*]"},
        "fields": {"id": {"json": "$.id"}},
    }
    assert [dict(each) for each in run_on(compile_pages([table])[0], built.read_text("utf-8")).items] == [
        {"id": 8},
        {"id": 9},
    ]


def test_opengraph_is_named_as_the_page_names_it_and_a_list_takes_every_value():
    class Card(Page):
        title: str = opengraph("og:title")
        price: Decimal = opengraph("product:price:amount")
        image: str = opengraph("image")
        images: list[str] = opengraph("image")
        video: str | None = opengraph("video")

    (card,) = run_on(Card, SHOP, url="http://shop.test/").items
    assert (card.title, card.price, card.video) == ("Rakes", Decimal("12.50"), None)
    assert [card.image, *card.images] == [f"http://shop.test/{n}.jpg" for n in (1, 1, 2)]


def test_microdata_is_read_within_each_record():
    class Product(Page, each="li"):
        name: str = css("b")
        price: Decimal = microdata("Product", json="$.price")

    assert [(each.name, each.price) for each in run_on(Product, SHOP).items] == [("Rake", 3.5), ("Hoe", 4)]


def test_a_damaged_payload_fails_even_an_optional_field():
    class Product(Model):
        price: Decimal | None = nuxt_data("$..price")

    with pytest.raises(ExtractError):
        Product.read(parse_html('<script id="__NUXT_DATA__" type="application/json">[{"a":</script>'))


def test_a_bad_path_is_refused_as_the_class_is_defined():
    with pytest.raises(UsageError, match=r"Product\.price"):

        class Product(Page):
            price: int = next_data("$..[")
