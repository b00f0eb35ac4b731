"""A nightly price monitor, with a listing and its detail pages in one typed row.

getgo run examples/price_monitor.py URL -o prices.db --track; getgo changes prices.db
"""

from decimal import Decimal

from getgo import Page, ajax, css


class Product(Page, each="li.product", follow="a.next", key="url"):
    url: str = css("a.name", type="url")
    name: str = css("a.name")
    price: Decimal = css(".price")
    sku: str = ajax("{url}", css=".sku")
    stock: int = ajax("{url}", css=".stock")
