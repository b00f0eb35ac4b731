"""A form login, then a JSON API paged by cursor, into a workbook. getgo logs in again when a session ends.

SHOP=URL SHOP_USER=... SHOP_PASSWORD=... python examples/orders.py
"""

import os
from datetime import date
from decimal import Decimal

from getgo import Login, Page, crawl, json


class Order(Page, each=json("$.orders[*]"), follow=json("$.next", query="cursor"), key="number"):
    number: str = json("$.number")
    placed: date = json("$.placed")
    customer: str = json("$.customer.name")
    total: Decimal = json("$.total")


if __name__ == "__main__":
    shop = os.environ["SHOP"]
    # The form's hidden inputs, such as a CSRF token, are sent with these.
    fields = {"user": os.environ["SHOP_USER"], "password": os.environ["SHOP_PASSWORD"]}
    crawl([Order], f"{shop}/api/orders", "orders.xlsx", login=Login(f"{shop}/login", fields), progress=True)
