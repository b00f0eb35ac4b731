"""With no values, the page's main list."""

import json
from datetime import date
from decimal import Decimal

import pytest

from getgo import NoMatch, Response
from getgo.learn import learn

NAMES = ["Anvil", "Bucket", "Candle", "Drum", "Easel", "Fork"]
MENU = (
    "<nav><ul>"
    + "".join(f"<li><a href='/c/{n}'>Department number {n}</a>" for n in range(40))
    + "</ul></nav>"
)


def each(record):
    return "".join(record.format(name=name, n=n) for n, name in enumerate(NAMES, 1))


@pytest.mark.parametrize(
    ("markup", "first"),
    [
        (
            each(
                "<div class='card'><img src='/blank.gif' data-src='/i/{n}.jpg'>"
                "<h3><a href='/p/{n}'>{name}</a></h3><del>$9{n}.00</del><span>${n}.50</span>"
                "<p>{n}0 reviews</p><button>Buy</button><i>Free returns</i></div>"
            ),
            {"title": "Anvil", "url": "http://shop.test/p/1", "image": "http://shop.test/i/1.jpg"}
            | {"old_price": 91, "price": Decimal("1.50"), "reviews": 10},
        ),
        (
            "<table><tr><th>Tool name<th>In stock<th>Added</tr>"
            + each("<tr><td>{name}<td>{n}<td>2026-03-0{n}")
            + "</table>",
            {"tool_name": "Anvil", "in_stock": 1, "added": date(2026, 3, 1)},
        ),
        (
            each(
                "<article><h2>{name}</h2><p>By Ann {name}son</p>"
                "<time datetime='2026-03-0{n}'>{n} days ago</time>"
                "<p class='tags'><a href='/t'>x{n}</a> <a href='/t'>y{n}</a></p>"
                "<p><b>Made in:</b> {name}ton</p></article>"
            ),
            {
                "title": "Anvil",
                "author": "Ann Anvilson",
                "date": date(2026, 3, 1),
                "tags": ["x1", "y1"],
                "made_in": "Anvilton",
            },
        ),
        (
            "<dl>" + each("<dt>{name}</dt><dd class='meaning'>What a {name} is for</dd>") + "</dl>",
            {"title": "Anvil", "meaning": "What a Anvil is for"},
        ),
    ],
)
def test_the_main_list_gets_named_and_typed_fields(teach, markup, first):
    _, items = teach(MENU + markup, url="http://shop.test/")
    assert (len(items), items[0]) == (len(NAMES), first)


def test_the_cells_of_a_grid_are_the_records(teach):
    cells = [f"<div class='cell'><h3>{name}</h3><b>${n}</b></div>" for n, name in enumerate(NAMES)]
    grid = "".join(f"<div class='line'>{''.join(cells[at : at + 2])}</div>" for at in (0, 2, 4))
    assert [item["title"] for item in teach(grid)[1]] == NAMES


@pytest.mark.parametrize("given", [{}, {"title": "Anvil", "price": "1"}, {"title": "Bucket", "price": "2"}])
def test_a_price_is_the_present_one_in_and_out_of_a_sale(teach, given):
    sale = "<del><span class='amount'>$9</span></del> <ins><span class='amount'>${}</span></ins>"
    prices = [(sale if n % 2 else "<span class='amount'>${}</span>").format(n) for n in range(1, 7)]
    markup = "".join(
        f"<li><h3>{name}</h3><p class='price'>{price}</p>" for name, price in zip(NAMES, prices, strict=True)
    )
    assert [item["price"] for item in teach(markup, **given)[1]] == [1, 2, 3, 4, 5, 6]


def test_an_answer_in_json_gives_its_largest_array():
    hits = [
        {"id": n, "listPrice": "1.50", "maker": {"name": name}, "tags": ["a"]} for n, name in enumerate(NAMES)
    ]
    body = json.dumps({"pages": [{"n": 1}, {"n": 2}], "hits": hits}).encode()
    learned = learn(Response("", 200, {"Content-Type": "application/json"}, body))
    assert learned.items[0] == {"id": 0, "list_price": Decimal("1.50"), "maker_name": "Anvil", "tags": ["a"]}
    assert (len(learned.items), learned.key) == (len(NAMES), ["id"])


@pytest.mark.parametrize(
    "rest", ["", "<h2>You may also like</h2>" + f"<ul>{each('<li><h3>{name}</h3><b>${n}</b>')}</ul>"]
)
def test_menus_and_suggestions_are_not_proposed(teach, rest):
    with pytest.raises(NoMatch, match="no list of records"):
        teach(f"{MENU}<h1>Anvil</h1><p>Heavy.</p>{rest}")


@pytest.mark.parametrize(
    ("site", "count", "names"),
    [("books", 20, "title url image rating price availability"), ("quotes", 10, "text author tags")],
)
def test_real_lists_are_proposed(data, site, count, names):
    learned = learn(Response("http://site.test/", body=(data / "sites" / site / "index.html").read_bytes()))
    assert learned.fill == dict.fromkeys(names.split(), count)
