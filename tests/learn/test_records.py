import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROWS = [("Anvil", "Ann"), ("Bucket", "Bob"), ("Candle", "Cy"), ("Drum", "Di"), ("Easel", "Ed")]
ITEMS = [{"name": name, "maker": maker} for name, maker in ROWS]
MENU = "<ul class='menu'><li><a href='/'>Home</a></li><li><a href='/a'>About</a></li></ul>"
LAYOUTS = {
    "cards": ("<div>{}</div>", "<div class='card'><h3>{}</h3><p class='maker'>{}</p></div>"),
    "bare list": ("<ul>{}</ul>", "<li><a href='/x'>{}</a> <span>{}</span></li>"),
    "own text": ("<ol>{}</ol>", "<li><b>{}</b> {}</li>"),
    "table": ("<table><tr><th>Name<th>Stock<th>Maker</tr>{}</table>", "<tr><td>{}<td>yes<td>{}</tr>"),
    "row headings": ("<table>{}</table>", "<tr><th>{}<td>{}</tr>"),
    "terms": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
    "headings": ("<main><p>Welcome</p>{}</main>", "<h2>{}</h2><img><p>{}</p><hr>"),
    "two rows": (
        "<table>{}</table>",
        "<tr class='thing'><td>{}</tr><tr><td><a class='user'>{}</a></tr><tr class='gap'>",
    ),
    "a table each": ("{}", "<table class='offer'><tr><th>Name<td>{}<tr><th>Maker<td>{}</table>"),
    "one text": ("<ul class='all'>{}</ul>", "<li>{}, made by {}</li>"),
}


def page(layout, rows=ROWS):
    frame, record = LAYOUTS[layout]
    return MENU + frame.format("".join(record.format(*row) for row in rows))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("at", [0, 2, 4])
def test_any_record_teaches_all_of_them(teach, layout, at):
    assert teach(page(layout), **ITEMS[at])[1] == ITEMS


@pytest.mark.parametrize("layout", ["cards", "bare list", "table", "terms", "headings", "two rows"])
def test_one_value_is_enough(teach, layout):
    assert teach(page(layout), name="Candle")[1] == [{"name": name} for name, _ in ROWS]


@settings(max_examples=40)
@given(st.sampled_from(sorted(LAYOUTS)), st.integers(3, 30), st.integers(0, 999))
def test_lists_of_any_length_are_read_whole(teach, layout, count, seed):
    chance = random.Random(seed)
    rows = [tuple("".join(chance.choices("bcdfgaeiou", k=9)) for _ in "nm") for _ in range(count)]
    name, maker = chance.choice(rows)
    assert [tuple(item.values()) for item in teach(page(layout, rows), name=name, maker=maker)[1]] == rows


def test_a_grid_gives_its_cells_even_from_a_row_of_one(teach):
    cells = [f"<div class='col-6'><h3>{name}</h3><i>{maker}</i></div>" for name, maker in ROWS]
    grid = "".join(f"<div class='row'>{''.join(cells[at : at + 2])}</div>" for at in (0, 2, 4))
    for item in ITEMS:
        assert teach(grid, **item)[1] == ITEMS


def test_a_missing_value_is_null_and_not_the_next_records(teach):
    markup = "<h2>A</h2><p>Ann</p><h2>B</h2><h2>C</h2><img><p>Cy</p><h2>D</h2><p>Di"
    assert [item["by"] for item in teach(markup, name="A", by="Ann")[1]] == ["Ann", None, "Cy", "Di"]


def test_an_optional_value_is_not_confused_with_its_neighbour(teach):
    old = "<span class='price old'>$9</span>"
    markup = "".join(
        f"<li><b>{n}</b>{old * (n in 'AC')}<span class='price new'>$5</span></li>" for n in "ABCD"
    )
    _, items = teach(markup, name="A", was="$9", now="$5")
    assert [(item["was"], item["now"]) for item in items] == [(9, 5), (None, 5), (9, 5), (None, 5)]


def test_headings_and_advertisements_are_not_records(teach):
    rows = [f"<tr><td>{name}<td>{len(name)}" for name, _ in ROWS]
    rows.insert(2, "<tr><td colspan=2>Buy now!")
    _, items = teach(f"<table><tr><td>Name<td>Size{''.join(rows)}</table>", name="Drum", size="4")
    assert items == [{"name": name, "size": len(name)} for name, _ in ROWS]


def test_another_table_is_left_out(teach):
    other = "<table><tr><th>Day<th>Open<th>Shut<tr><td>Mon<td>9<td>5<tr><td>Tue<td>9<td>5</table>"
    table, items = teach(other + page("table") + other, **ITEMS[1])
    assert items == ITEMS
    assert "nth" not in table["each"]


def test_generated_and_state_classes_are_not_used(teach):
    card = (
        "<div class='css-1x2y3z active Card_root__a1B2c'><p class='sc-bdVaJa kZxQwe' itemprop='name'>{}</p>"
        "<p class='jsx-2947163892 is-new' data-testid='maker'>{}</p></div>"
    )
    table, _ = teach("".join(card.format(*row) for row in ROWS), **ITEMS[0])
    assert table["each"] == 'div[class*="Card_root__"]'
    assert table["fields"] == {"name": 'p[itemprop="name"]', "maker": 'p[data-testid="maker"]'}


def test_labels_find_values_whose_order_varies(teach):
    facts = ["<dt>Size<dd>big<dt>Colour<dd>red", "<dt>Colour<dd>blue", "<dt>Colour<dd>pink<dt>Size<dd>wee"]
    markup = "".join(f"<article><h2>N{n}</h2><dl>{each}</dl></article>" for n, each in enumerate(facts))
    assert [item["colour"] for item in teach(markup, name="N0", colour="red")[1]] == ["red", "blue", "pink"]


DETAIL = (
    f"{MENU}<h1>Anvil</h1><table><tr><th>UPC<td>a897<tr><th>Kind<td>Tools<tr><th>Made in<td>Peru</table>"
    "<ul><li><b>Weight:</b> 5 kg<li><b>Colour:</b> black</ul><a rel=next href=/2>Next</a>"
)


@pytest.mark.parametrize(
    "values",
    [
        {"upc": "a897"},
        {"upc": "a897", "origin": "Peru"},
        {"title": "Anvil", "colour": "black"},
        {"colour": "black"},
    ],
)
def test_a_page_about_one_thing_has_no_each_and_follows_nothing(teach, values):
    table, items = teach(DETAIL, **values)
    assert table.keys() == {"name", "fields"}
    assert items == [values]


def test_a_label_in_the_same_text_keeps_other_lines_out(teach):
    assert teach("<p>Price: $5.00</p><p>SKU: 007</p>", sku="007")[1] == [{"sku": "007"}]


def test_a_labelled_value_is_found_by_its_label(teach):
    table, _ = teach(DETAIL, upc="a897", colour="black")
    assert table["fields"] == {
        "upc": 'th:contains("UPC") + td',
        "colour": {"css": 'li:contains("Colour:")', "own": True},
    }


@pytest.mark.parametrize(
    ("pager", "follow"),
    [
        ("<a rel='next nofollow' href='?p=2'>2</a>", ['a[rel~="next"]']),
        ("<li class='next'><a href='/2'>→</a>", ["li.next a"]),
        ("<a class='pager__next' href='/2'><svg/></a>", ["a.pager__next"]),
        ("<a aria-label='Next page' href='/2'></a>", ['a[aria-label="Next page"]']),
        ("<div class='nav'><a href='/2'>Weiter »</a></div>", ['div.nav a:contains("Weiter")']),
        (
            "<p class='pages'><a href='/2'>2</a><a href='/2'>›</a><a href='/9'>»</a>",
            ['p.pages a:contains("›")'],
        ),
        ("<p class='pagination'><b>1</b> <a href='/2'>2</a> <a href='/3'>3</a>", ["p.pagination a"]),
        ("<a class='prev' href='/1'>-</a><a class='next' href='/3'>+</a>", ["a.next", "a.prev"]),
        ("<div class='carousel'><a class='next' href='/s'>Next</a></div>", None),
        ("<a href='#'>Next</a> <a href='/film'>Next of Kin</a>", None),
    ],
)
def test_the_links_to_other_pages_are_followed(teach, pager, follow):
    assert teach(page("cards") + pager, **ITEMS[0])[0].get("follow") == follow
