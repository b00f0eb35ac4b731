"""What is mended, and what is refused."""

import json
import random
import re
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from getgo.learn.mending import CannotMend, mend

TILE = '<li class="tile"><a class="to" href="/p/{{id}}">{{name}}</a> <p class="buy">{}</p></li>'
DETAIL = """
    start = ["START"]
    [[page]]
    name = "list"
    url = ["/", "/page/{n}"]
    follow = ["h2 a", "a.next"]
    [[page]]
    name = "product"
    url = "/p/{id}"
    [page.fields]
    name = "h1.name"
    price = { css = ".cost", type = "decimal" }
"""
OLD_PAGE = '<h1 class="name">{name}</h1><p class="cost">${price}</p>'
NEW_PAGE = (
    "<main><h1>{name}</h1><dl><dt>Price</dt><dd>${price}</dd><dt>Shipping</dt><dd>$4.90</dd></dl></main>"
)


@pytest.mark.parametrize(
    ("steady", "moved"),
    [
        ("<i>${price}</i>", "<del><i>${was}</i></del> <ins><i>${price}</i></ins>"),
        ("${price}", "<s>${was}</s> ${price}"),
        ('<i class="p">${price}</i>', '<i class="p was">${was}</i> <i class="p">${price}</i>'),
        ('<i class="p">${price}</i>', '<i class="p">${was}</i> <i class="sale">${price}</i>'),
        ('<i class="p">${price}</i>', '<i class="x7">${was}</i> <i class="p">${price}</i>'),
        ('<i data-price="{was}">${price}</i>', None),
        ('<i class="p">${price}</i>', '<i class="p">${price}</i> <i class="q">Save $2.00</i>'),
    ],
    ids=["del", "bare", "class", "sale", "unnamed", "stale attribute", "saving"],
)
def test_the_price_that_holds_is_read_and_not_last_nights(shop, mended, steady, moved):
    mended(lambda: shop.redesign(TILE.format(steady), moved=moved and TILE.format(moved)))
    assert shop.is_in()


@pytest.mark.parametrize(
    "field", ['".cost"', """{ css = ".cost", re = '[\\d.]+' }"""], ids=["text", "digits"]
)
def test_a_price_that_is_kept_as_text_is_not_the_struck_one(shop, mended, field):
    steady, moved = TILE.format("<i>${price}</i>"), TILE.format("<del>${was}</del> <ins>${price}</ins>")
    rules = shop.RULES.replace('{ css = ".cost", type = "decimal" }', field)
    rows, _ = mended(lambda: shop.redesign(steady, moved=moved), rules)
    assert sorted((row["name"], Decimal(row["price"].strip("$"))) for row in rows) == shop.prices


def test_cents_in_an_element_of_their_own(shop, mended):
    def change():
        shop.pass_night()
        for row in shop.rows:
            row["whole"], row["cents"] = f"{row['price']:.2f}".split(".")
        shop.show(TILE.format("<i>$</i><b>{whole}</b><sup>{cents}</sup>"))

    mended(change)
    assert shop.is_in()


def test_a_mark_that_a_theme_adds_to_each_value_is_left_out(shop, mended):
    mended(lambda: shop.show(shop.OLD.replace("{name}", "{name} ¶")))
    assert shop.is_in()


def test_a_selector_that_has_come_to_read_the_old_price_is_mended(shop, mended):
    sale = shop.OLD.replace("<span", '<del><span class="cost">${was}</span></del><span')
    _, said = mended(lambda: shop.redesign(shop.OLD, moved=sale, onward='<a class="next" href="{}">Next</a>'))
    assert shop.is_in()
    assert "reads an old price in 6 of 18 records" in said


def test_a_sidebar_with_all_the_same_rows_is_not_the_list(shop, mended):
    stale = "".join(shop.NEW.format(**row) for row in shop.rows)
    mended(lambda: shop.redesign(frame=f'<div class="x"><ul>{stale}</ul></div>{{}}'))
    assert shop.is_in()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"record": TILE.format("Ask us")}, "product.price: .* its values are no longer on the page"),
        (
            {"record": TILE.format('<i class="a1">${was}</i> <i class="b2">${price}</i>')},
            "price: .* two readings fit",
        ),
        (
            {"record": TILE.format("<i>${price}</i>"), "moved": TILE.format("<i>${was}</i> <i>${price}</i>")},
            "price: .* two (readings|prices)",
        ),
        ({"record": TILE.format("<del>${was}</del>")}, "price: .* reads an old price"),
        ({"record": TILE.replace("{{name}}", "{{name:.7}}…").format("${price}")}, "product.*(name|rows)"),
        ({"frame": "<h1>Checking your browser</h1>"}, "It may be a block page"),
        ({"onward": ""}, "product follow: it finds no link"),
    ],
    ids=["gone", "two", "two in some", "only struck", "cut short", "block page", "no pager"],
)
def test_it_refuses_and_says_which_field_and_why(shop, refused, change, reason):
    assert re.search(reason, refused(lambda: shop.redesign(**change)))


def test_figures_that_all_move_are_not_mended_into_yesterdays(shop, getgo):
    shop.show(record := shop.OLD.replace("</div>", '<span class="k">${was}</span></div>'))
    getgo("run shop.toml -o out.jsonl")
    for row in shop.rows:
        row["price"] += Decimal("0.11")
    shop.show(record)
    assert "warning" in getgo("run shop.toml -o out.jsonl --mend").stderr
    assert shop.is_in()


@pytest.mark.parametrize("seed", range(4))
def test_an_ordinary_night_changes_nothing(shop, getgo, seed):
    getgo("run shop.toml -o out.jsonl")
    chance = random.Random(seed)
    for row in chance.sample(shop.rows, chance.randrange(19)):
        row["price"] += chance.randrange(1, 9)
    for row in chance.sample(shop.rows, chance.randrange(19)):
        row["name"] = f"Novelty {chance.random()}"
    shop.rows = chance.sample(shop.rows, chance.randrange(14, 19))
    shop.show(shop.OLD)
    assert getgo("mend shop.toml out.jsonl").stdout == Path("shop.toml").read_text()


def test_a_field_that_is_meant_to_read_the_struck_price_and_sales_that_end(shop, getgo):
    sale = shop.OLD.replace("</div>", ' <del><i class="k">${was}</i></del></div>')
    shop.write(shop.RULES + 'streichpreis = { css = ".k", type = "decimal" }')
    shop.pass_night()
    shop.show(shop.OLD, moved=sale)
    getgo("run shop.toml -o out.jsonl")
    assert "Nothing to mend" in getgo("mend shop.toml out.jsonl").stderr
    for number, row in enumerate(shop.rows):
        is_on_sale = not row["moved"] and number % 2
        row.update(moved=is_on_sale, price=row["was"] - is_on_sale)
    shop.show(shop.OLD, moved=sale)
    getgo("run shop.toml -o out.jsonl --mend")
    assert shop.is_in() and not Path("shop.mended.toml").exists()


def test_detail_pages_and_the_links_to_them(shop, mended, site):
    def change():
        shop.redesign(page=NEW_PAGE, frame='<aside><a href="/p/500">Gift card</a> <dd>$5.00</dd></aside>{}')
        site.page("/p/7", "<h1>This product has gone</h1>")

    shop.show(shop.OLD, page=OLD_PAGE)
    _, said = mended(change, DETAIL)
    assert shop.is_in() and "/p/500" not in site.paths
    assert "further pages" in said


def test_a_link_selector_that_has_come_to_miss_a_few_rows(shop, mended):
    def change():
        shop.rows[1]["moved"] = shop.rows[8]["moved"] = True
        shop.show(shop.OLD, moved=shop.OLD.replace("h2", "h3"), page=OLD_PAGE)

    shop.show(shop.OLD, page=OLD_PAGE)
    mended(change, DETAIL)
    assert shop.is_in()


def test_one_page_proves_nothing(shop, refused, site):
    site.page("/", OLD_PAGE.format(name="Jug", price=3))
    rules = 'start = "START"\n[[page]]\nfields = { name = "h1.name" }'
    assert "only one row" in refused(lambda: site.page("/", "<h1>Jug</h1>"), rules)


@pytest.mark.parametrize("cell", ["<th>", "<td>"])
def test_a_table_with_a_heading_and_columns_in_another_order(shop, mended, cell):
    def change():
        shop.pass_night()
        rows = "".join(
            "<tr><td>{id}<td>{price} €<td>{name}".format(**row).replace(".", ",") for row in shop.rows
        )
        shop.site.page("/", f"<table><tr>{cell}No.{cell}Price{cell}Name{rows}</table>")

    shop.site.page("/", "".join(shop.OLD.format(**row) for row in shop.rows))
    mended(change, shop.RULES.replace('follow = "a.next"\n', ""))
    assert shop.is_in()


def test_the_end_of_a_long_list_is_not_lost(shop, mended, site):
    shop.rows = [{"id": at, "name": f"Item {at}x", "price": Decimal(at + 100)} for at in range(60)]
    old, first, rest = (
        "".join(record.format(**row) for row in rows)
        for record, rows in ((shop.OLD, shop.rows), (shop.NEW, shop.rows[:54]), (shop.NEW, shop.rows[54:]))
    )
    site.page("/", old)
    mended(
        lambda: site.page("/", f'<ul id="new">{first}</ul><div><ol>{rest.replace("tile", "late")}</ol></div>')
    )
    assert shop.is_in()


def test_records_that_spread_over_siblings(shop, mended):
    mended(lambda: shop.redesign('<dt><a href="/p/{id}">{name}</a></dt><dd>${price}</dd>'))
    assert shop.is_in()


@pytest.mark.parametrize("featured", ["known", "new", "unlike"])
def test_a_featured_row_is_not_lost(shop, getgo, featured):
    getgo("run shop.toml -o out.jsonl")
    shop.redesign(f"<article>{shop.NEW}</article>".replace("li", "div"))
    first, *others = shop.rows[:6]
    first.update({} if featured == "known" else {"name": "Brand New", "id": 100})
    tile = "<p>{name} for ${price}</p>" if featured == "unlike" else f"<article>{shop.NEW}</article>"
    rest = "".join(f"<article>{shop.NEW}</article>".format(**row) for row in others)
    page = f"<section>{tile.format(**first)}</section><main><ul>{rest}</ul>"
    page += '<a class="pager-next" href="/page/2">More</a>'
    shop.site.page("/", page.replace("<li", "<div").replace("</li", "</div"))
    if featured == "unlike":
        with pytest.raises(CannotMend, match="fewer rows"):
            mend("shop.toml", "out.jsonl")
    else:
        getgo("run shop.toml -o out.jsonl --mend")
        assert shop.is_in()


def test_pages_at_new_addresses_are_proved_by_going_there(shop, mended, site):
    def change():
        shop.show(shop.NEW, onward='<a rel="next" href="{}">More</a>', at="/?p={}")
        for number in (2, 3):
            site.page(f"/page/{number}", status=404)

    assert "goes on with the list" in mended(change)[1]
    assert shop.is_in()


def test_every_sort_of_field(shop, mended):
    rules = """
        start = "START"
        [[page]]
        name = "list"
        url = ["/", "/page/{n}"]
        follow = ["a"]
        [[page]]
        name = "product"
        url = "/p/{id}"
        expect = "#old"
        [page.fields]
        id = { param = "id", type = "int" }
        name = "h1"
        day = { css = ".day", type = "date", format = "%Y%m%d" }
        spelt = ".spelt"
        stars = { css = ".stars", attr = "class", re = 'stars (\\w+)', map = { One = 1, Two = 2, Three = 3 } }
        sku = { css = ".sku", re = 'SKU (\\S+)' }
        tags = { css = ".tag", list = true }
        in_stock = { css = ".stocked", exists = true }
        body = { css = ".body", markdown = true }
        [page.fields.reviews]
        css = ".review"
        list = true
        fields = { who = ".who", score = { css = ".score", type = "int" } }
    """

    def facts(row):
        at, text = row["id"], f"The {row['name']} is <b>very</b> good. " + "It lasts for years. " * 30
        return row | {
            "day": at + 10,
            "word": ["One", "Two", "Three"][at % 3],
            "stars": at % 3 + 1,
            "tags": [f"tag{at % 4}", f"group{at % 5}"],
            "text": f"<p>{text}</p><p>Order the {row['name']} now.</p>",
            "reviews": [(f"Reader {at}{each}", (at + n) % 9 + 1) for n, each in enumerate("ab")],
        }

    def old(row):
        page = '<div id="old"><h1>{name}</h1><i class="day">202403{day}</i>'
        page += '<i class="spelt">March {day}, 2025</i>'
        page += '<i class="stars {word}"></i><i class="sku">SKU K-{id}x</i><div class="body">{text}</div>'
        page += "".join(f'<i class="tag">{each}</i>' for each in facts(row)["tags"])
        page += "".join(
            f'<p class="review"><i class="who">{who}</i> <i class="score">{n}</i>'
            for who, n in facts(row)["reviews"]
        )
        return page.format(**facts(row)) + '<i class="stocked">yes</i>' * (row["id"] % 2)

    def new(row):
        page = '<div class="item"><h1>{name}</h1><p class="meta">Added {day}/03/2024 in Shop</p>'
        page += "<time>2025-03-{day}</time>"
        page += '<p class="rating">{stars} stars</p><p class="code">Code: K-{id}x</p>'
        page += '<section class="prose">{text}</section>'
        page += f'<p class="topics">{", ".join(facts(row)["tags"][::-1])}</p><ol>'
        page += "".join(f"<li><em>{n}</em> from <cite>{who}</cite>" for who, n in facts(row)["reviews"])
        return page.format(**facts(row)) + "</ol>" + '<b class="stock-badge">!</b>' * (row["id"] % 2)

    before = []

    def change():
        before.extend(map(json.loads, Path("out.jsonl").read_text().splitlines()))
        shop.show(shop.OLD, page=new)

    shop.show(shop.OLD, page=old)
    rows, said = mended(change, rules)
    for row in before:
        row.update(tags=row["tags"][::-1], spelt=f"2025-03-{row['id'] + 10}")
    assert {row["id"]: row for row in rows} == {row["id"]: row for row in before}
    assert "now spells 'March" in said


def test_json_whose_keys_were_renamed(shop, mended, site):
    rules = """
        start = "START"
        [[page]]
        each = { json = "$.items[*]" }
        fields = { name = { json = "$.name" }, price = { json = "$.price", type = "decimal" } }
    """

    def change():
        shop.pass_night()
        found = [{"title": row["name"], "cost": {"now": float(row["price"])}} for row in shop.rows]
        site.page("/", json.dumps({"data": {"products": found}}), type="application/json")

    site.page("/", json.dumps({"items": shop.rows}, default=float), type="application/json")
    mended(change, rules)
    assert shop.is_in()


def test_a_value_that_is_now_only_in_json_ld(shop, mended):
    page = '<h1>{name}</h1><script type="application/ld+json">'
    page += '{{"@type":"Product","offers":{{"price":{price}}}}}</script>'
    shop.show(shop.OLD, page=OLD_PAGE)
    mended(lambda: shop.redesign(page=page), DETAIL)
    assert shop.is_in()


def test_the_page_of_a_second_request(shop, mended):
    rules = shop.RULES.replace("price = {", 'link = { css = "a", type = "url" }\nprice = { ajax = "{link}",')
    shop.show(shop.OLD, page=OLD_PAGE)
    mended(lambda: shop.redesign(page=NEW_PAGE), rules)
    assert shop.is_in()


def test_parent_column_and_paging_by_count(shop, getgo, site):
    shop.write("""
        start = "START?q={term}"
        [[page]]
        name = "found"
        url = "/?q={q}"
        each = "div.card"
        follow = [{ count = "page" }]
        fields = { title = "h2", link = { css = "h2 a", follow = true } }
        [[page]]
        name = "product"
        url = "/p/{id}"
        fields.name = { parent = "title" }
        fields.term = { column = "term" }
        fields.price = { css = ".cost", type = "decimal" }
    """)
    Path("terms.csv").write_text("term\ntea\n")

    def serve(record):
        def answer(request):
            number = int(request.query.get("page", 1))
            return "<ul>" + "".join(record.format(**row) for row in shop.rows[6 * number - 6 : 6 * number])

        site.route("/", answer)

    shop.show(shop.OLD, page=OLD_PAGE)
    serve(shop.OLD)
    getgo("run shop.toml -i terms.csv -o out.db")
    shop.redesign(page=NEW_PAGE)
    serve(shop.NEW)
    getgo("mend shop.toml out.db --write")
    getgo("run shop.toml -i terms.csv -o new.db")
    with closing(sqlite3.connect("new.db")) as db:
        rows = db.execute("SELECT name, price FROM product WHERE term = 'tea'").fetchall()
    assert sorted((name, Decimal(str(price))) for name, price in rows) == shop.prices


def test_paging_by_the_link_header_is_left_alone(shop, mended, site):
    def serve(record):
        for number, path in enumerate(["/", "/page/2", "/page/3"], 1):
            records = "".join(record.format(**row) for row in shop.rows[6 * number - 6 : 6 * number])
            site.page(
                path, records, headers={"Link": f'</page/{number + 1}>; rel="next"'} if number < 3 else {}
            )

    serve(shop.OLD)
    mended(lambda: serve(shop.NEW), shop.RULES.replace('"a.next"', '{ link = "next" }'))
    assert shop.is_in() and '{ link = "next" }' in Path("shop.toml").read_text()


def test_pages_behind_a_post_are_refused_and_not_asked_for(shop, refused, site):
    rules = shop.RULES.replace('["START"]', '[{ url = "START", data = { q = "tea" } }]').replace(
        'follow = "a.next"', ""
    )
    assert "POST" in refused(lambda: (shop.redesign(), site.hits.clear()), rules)
    assert site.paths == []


def test_the_diff_numbers_lines_as_patch_does(shop, getgo):
    shop.write(shop.RULES.replace("Tea things", "Tea\u2028things"))
    getgo("run shop.toml -o out.jsonl")
    shop.redesign()
    assert '@@ -6,2 +6,2 @@\n-each = "div.card"' in mend("shop.toml", "out.jsonl").diff
