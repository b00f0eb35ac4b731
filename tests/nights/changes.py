"""What a night can do to a shop. Each function changes it, or returns False if it is of another shape."""

import re

from aiohttp import web
from nights.shop import WALLS


def off_frame_wall(shop, page):
    words = shop.random.choice(WALLS)
    extra = shop.random.choice(["", "<script>check()</script>", "<form><input type=checkbox></form>"])
    return f"<html><head><title>{words}</title></head><body><h1>{words}</h1>{extra}</body></html>"


def framed_challenge(shop, page):
    return shop.framed(
        f'<h1>{shop.random.choice(WALLS)}</h1><div class="puzzle"><iframe src="/puzzle"></iframe></div>'
    )


def framed_notice(shop, page):
    return shop.framed(f'<div class="notice"><h1>{WALLS[1]}</h1><p>{WALLS[3]}</p></div>')


def login_wall(shop, page):
    return shop.framed(
        '<h1>Anmelden</h1><form><input name="u"><input type="password"><button>OK</button></form>'
    )


def blank(shop, page):
    return ""


def missing(shop, page):
    return web.Response(status=404)


def to_maintenance(shop, page):
    return web.Response(status=302, headers={"Location": "/maintenance"})


def to_page_one(shop, page):
    return web.Response(status=302, headers={"Location": shop.address.format(1)})


def copy_of_page_one(shop, page):
    return shop.listing(1)


def new_row_class(shop, page):
    return page.replace(shop.names["row"], "tile")


def some_rows_in_a_new_class(shop, page):
    return page.replace(shop.names["row"], "tile", 1 + shop.size // 4)


def only_the_pager(shop, page):
    if isinstance(page, dict):
        return page | {"items": []}
    return re.sub(r"(<section[^>]*>).*(</section>)", r"\1\2", page)


def error_object(shop, page):
    return shop.random.choice(
        [{"error": "slow down"}, {"errors": [{"code": 88}], "items": None}, {"msg": WALLS[2]}]
    )


WALLED = [off_frame_wall, framed_challenge, framed_notice, login_wall, blank, to_maintenance]
LISTS = [missing, to_page_one, copy_of_page_one, only_the_pager]


def spoil_pages(shop, answer=None, which=None, products=None):
    """Some pages get another answer. The last list page is never alone in that, since it may honestly go."""
    random = shop.random
    if products is None:
        products = shop.shape == "products" or (shop.has_products and random.random() < 0.6)
    answers = (
        WALLED
        if products
        else [error_object, *LISTS]
        if shop.shape == "api"
        else [*WALLED, *LISTS, new_row_class, some_rows_in_a_new_class]
    )
    answer = answer or random.choice(answers)
    numbers = list(shop.goods) if products else list(range(2, shop.pages + 1))
    choices = {
        "one": [random.choice(numbers[:-1])],
        "five": random.sample(numbers[:-1], 5),
        "one before the end": numbers[-2:-1],
        "every second": numbers[::2],
        "the second half": numbers[len(numbers) // 2 :],
        "all but one": numbers[1:],
    }
    name = random.choice(list(choices))
    chosen = set(which or choices[name])
    shop.fault = lambda shop, path, number, page: (
        answer(shop, page) if number in chosen and path.startswith("/p/") == products else None
    )
    return f"{answer.__name__} for {name} of the {'products' if products else 'lists'}"


def wall_that_lifts(shop):
    asked, wall = set(), error_object if shop.shape == "api" else framed_challenge

    def fault(shop, path, number, page):
        if number == 7 and path not in asked:
            asked.add(path)
            return wall(shop, page)
        return None

    shop.fault = fault


def new_next_class(shop):
    shop.names["next"] = "onward"
    return shop.shape in ("chain", "pager", "chain to products")


def robots_bars_all(shop):
    shop.robots = "User-agent: *\nDisallow: /"
    return shop.shape not in ("starts", "products")


def on_half_the_pages(shop, pattern, replacement):
    def fault(shop, path, number, page):
        return re.sub(pattern, replacement, page) if number % 2 and isinstance(page, str) else None

    shop.fault = fault
    return shop.shape != "api"


def new_price_class(shop):
    return on_half_the_pages(shop, shop.names["price"], "cost")


def signed_out_half_way(shop):
    def fault(shop, path, number, page):
        half = len(shop.goods) / 2 if path.startswith("/p/") else shop.pages / 2
        return re.sub(r"\d+\.99", "", page) if number > half and isinstance(page, str) else None

    shop.fault = fault
    return shop.shape != "api"


def placeholder_prices(shop):
    def fault(shop, path, number, page):
        if isinstance(page, dict):
            return page | {"items": [each | {"price": "0.00"} for each in page["items"]]}
        return re.sub(r"\d+\.99", "0.00", page) if isinstance(page, str) else None

    shop.fault = fault


def some_placeholder_prices(shop):
    return on_half_the_pages(shop, r"\d+\.99", "{{ price }}")


BAD = [
    *[spoil_pages] * 14,
    wall_that_lifts,
    new_next_class,
    robots_bars_all,
    new_price_class,
    signed_out_half_way,
    placeholder_prices,
    some_placeholder_prices,
]


def nothing(shop):
    pass


def a_twentieth_go(shop):
    for number in shop.random.sample(list(shop.goods), len(shop.goods) // 20):
        del shop.goods[number]
    shop.linked_pages = shop.pages
    return shop.shape != "products"


def a_few_go_and_leave_short_pages(shop):
    shop.withdrawn = set(shop.random.sample(list(shop.goods)[: -shop.size], min(4, len(shop.goods) // 20)))
    return shop.shape != "products"


def some_rows_get_a_badge(shop):
    shop.on_sale = set(shop.random.sample(list(shop.goods), len(shop.goods) // 5))


def every_price_changes(shop):
    for good in shop.goods.values():
        good["price"] = shop.make_good()["price"]


def a_few_lose_a_value(shop):
    for number in shop.random.sample(list(shop.goods), 4):
        shop.goods[number][shop.random.choice(["price", "note"])] = ""


def the_last_page_goes(shop):
    """It may still be linked to, and then be missing or empty."""
    last = shop.pages
    shop.goods = dict(list(shop.goods.items())[: (last - 1) * shop.size])
    shop.linked_pages = shop.random.choice([last, last - 1])
    if shop.shape != "starts" and shop.random.random() < 0.5:
        shop.fault = lambda shop, path, number, page: (
            missing(shop, page) if number == last > shop.pages and "list" in path else None
        )
    return shop.shape != "products"


def a_new_look(shop):
    shop.new_look()


def goods_come_and_move(shop):
    new = {10_000 + number: shop.make_good() for number in range(len(shop.goods) // 4)}
    goods = [*new.items(), *shop.goods.items()]
    shop.goods = dict(shop.random.sample(goods, len(goods)))
    return shop.shape not in ("starts", "products")


HEALTHY = [
    nothing,
    a_twentieth_go,
    a_few_go_and_leave_short_pages,
    some_rows_get_a_badge,
    every_price_changes,
    a_few_lose_a_value,
    the_last_page_goes,
    a_new_look,
    goods_come_and_move,
]
