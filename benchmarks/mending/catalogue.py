"""The made-up products that every theme shows, on two nights, and the ways in which shops mark up a price."""

import random
from datetime import date, timedelta
from decimal import Decimal

PER_PAGE = 8
_KINDS = [
    "Kettle",
    "Lantern",
    "Satchel",
    "Compass",
    "Hammock",
    "Skillet",
    "Anorak",
    "Trowel",
    "Decanter",
    "Easel",
    "Tripod",
    "Quilt",
]
_MAKES = ["Copper", "Alpine Folding", "Smith & Daughter", "Extra Large Weatherproof Expedition"]
AUTHORS = ["Ada Quill", "Bruno Falk", "Carmen Ortiz", "Dmitri Vale", "Esther Nwosu"]
CATEGORIES = ["Outdoors", "Kitchenware", "Workshop Gear", "Gifts"]
TAGS = ["handmade", "recycled", "bestseller", "imported", "limited", "refurbished"]


def products(night):
    """On night 2, four have gone, three are new, three are dated anew, and a third have another price."""
    chance, rows = random.Random(1), []
    names = [f"{make} {kind}" for make in _MAKES for kind in _KINDS]
    chance.shuffle(names)
    for number, title in enumerate(names):
        price = Decimal(chance.randrange(500, chance.choice([9_000, 250_000]))) / 100
        rows.append(
            {
                "slug": f"item-{number}",
                "title": title,
                "date": date(2024, 1, 3) + timedelta(days=11 * number),
                "author": chance.choice(AUTHORS),
                "category": chance.choice(CATEGORIES),
                "tags": sorted(chance.sample(TAGS, chance.randint(1, 3))),
                "price": price,
                "was": price,
            }
        )
    if night == 1:
        return rows[:45][::-1]
    for row in chance.sample(rows, 16):
        row["price"] = round(row["price"] * Decimal(chance.choice(["0.7", "0.85", "0.9", "1.1"])), 2)
    for number, days in ((8, 350), (21, 260), (40, -300)):
        rows[number]["date"] += timedelta(days=days)
    rows = [row for number, row in enumerate(rows) if number not in (5, 30, 38, 43)]
    return sorted(rows, key=lambda row: row["date"], reverse=True)


def body(row):
    """The price is a token, which the benchmark's server replaces."""
    return f"{token(row)}\n\nIt is made to last, and it comes with a guarantee of ten years.\n"


def token(row):
    return f"PRICE{row['slug'].removeprefix('item-')}X"


def _dollars(amount):
    return f"${amount:,.2f}"


def _euros(amount):
    return f"{amount:,.2f} €".translate(str.maketrans(".,", ",."))


_WOO = '<span class="woocommerce-Price-amount amount"><bdi>{}</bdi></span>'

# By name: the spelling, the markup of a price, and that of a price which has moved.
PRICES = {
    "plain": (_dollars, '<span class="cost">{now}</span>', '<span class="cost">{now}</span>'),
    "woo": (
        _dollars,
        f'<span class="price">{_WOO.format("{now}")}</span>',
        f'<span class="price"><del>{_WOO.format("{was}")}</del> <ins>{_WOO.format("{now}")}</ins></span>',
    ),
    "german": (
        _euros,
        '<span class="preis">{now}</span>',
        '<span class="preis"><s>{was}</s> {now}</span>',
    ),
    "magento": (
        _dollars,
        '<span class="price-box"><span class="regular-price"><span class="price">{now}</span></span></span>',
        '<span class="price-box"><span class="old-price"><span class="price">{was}</span></span> '
        '<span class="special-price"><span class="price">{now}</span></span></span>',
    ),
    "utility": (
        lambda amount: f"USD {amount:.2f}",
        '<span class="flex gap-2"><span class="font-bold">{now}</span></span>',
        '<span class="flex gap-2"><span class="text-sm line-through">{was}</span> '
        '<span class="font-bold text-red-600">{now}</span></span>',
    ),
    "labelled": (
        _dollars,
        '<span class="offer">Price: <b>{now}</b></span>',
        '<span class="offer">Was <span style="text-decoration: line-through">{was}</span>, '
        "now <strong>{now}</strong></span>",
    ),
    "after": (
        lambda amount: f"{amount:.2f} $",
        '<span class="money">{now}</span>',
        '<span class="money money--sale">{now}</span> <span class="money money--compare-at">{was}</span>',
    ),
}
