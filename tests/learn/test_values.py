import json
import tomllib
from datetime import date, datetime
from decimal import Decimal
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo import ExtractError, NoMatch, Response, UsageError, load_rules
from getgo.learn import learn


def listing(*cells):
    return "".join(
        f"<div class='card'><h3>Thing {n}</h3><p class='v'>{cell}</p></div>" for n, cell in enumerate(cells)
    )


def column(teach, cells, typed, name="v"):
    return [
        item[name]
        for item in teach(listing(*cells), url="http://shop.test/list", title="Thing 0", **{name: typed})[1]
    ]


@pytest.mark.parametrize(
    "typed",
    [
        "“It’s André’s café — open all night”",
        "\"It's Andre's cafe - open all night\"",
        "  IT'S   ANDRÉ'S\nCAFÉ — OPEN ALL NIGHT ",
        "It's André's ca",
        "It's André's café...",
    ],
)
def test_a_value_is_found_as_people_type_it(teach, typed):
    cells = ["“It’s André’s café — open all night”", "Shut", "Open <b>late</b>"]
    assert column(teach, cells, typed) == [cells[0], "Shut", "Open late"]


@pytest.mark.parametrize("typed", ["A Light in the ...", "A Light in the Attic", "a light in", "Olio"])
def test_a_cut_title_is_read_in_full_from_its_attribute(teach, typed):
    markup = "<li><a title='A Light in the Attic'>A Light in the ...</a><li><a title='Olio'>Olio</a>"
    assert teach(markup, title=typed)[1] == [{"title": "A Light in the Attic"}, {"title": "Olio"}]


@pytest.mark.parametrize("typed", ["£1,234.50", "1234.5", "1,234.50", "£ 1234.50", "GBP 1234.50"])
def test_a_price_is_found_with_or_without_its_currency(teach, typed):
    assert column(teach, ["£1,234.50", "£7"], typed) == [Decimal("1234.50"), 7]


@pytest.mark.parametrize("typed", ["red,green", "Red, Green", ["red", "green"], ["green", "red"], "green"])
def test_a_list_is_given_by_commas_or_twice_or_by_a_plural(teach, typed):
    cells = ["<a>red</a> <a>green</a> <a>blue</a>", "", "<a>pink</a>"]
    assert column(teach, cells, typed, "tags") == [["red", "green", "blue"], [], ["pink"]]


def test_a_comma_in_one_text_makes_no_list_unless_the_name_is_repeated(teach):
    assert column(teach, ["Doe, Jo", "Roe"], "Doe, Jo") == ["Doe, Jo", "Roe"]
    assert column(teach, ["Doe, Jo", "Roe"], ["Doe", "Jo"]) == [["Doe", "Jo"], ["Roe"]]


@pytest.mark.parametrize(
    ("cells", "typed", "values"),
    [
        (["7", "1,200", ""], "7", [7, 1200, None]),
        (["7", "007"], "7", ["7", "007"]),
        (["7", "many"], "7", ["7", "many"]),
        (["7", "1.5"], "7", [7, Decimal("1.5")]),
        (["7", "A7"], "7", ["7", "A7"]),
        (["1.234", "2.500"], "1.234", ["1.234", "2.500"]),
        (["1.234,50 €", "2.000 €"], "1234,50", [Decimal("1234.50"), 2000]),
        (["$5.00", "€5.00"], "$5.00", ["$5.00", "€5.00"]),
        (["In stock (22 left)", "In stock (3 left)"], "22", [22, 3]),
        (["4 of 5", "2 of 5"], "4", [4, 2]),
        (["Room 4", "Room 5"], "Room 4", ["Room 4", "Room 5"]),
        (["by Ann Lee", "by Bob"], "Ann Lee", ["Ann Lee", "Bob"]),
        (["March 4, 2026", "May 1, 2025"], "March 4, 2026", [date(2026, 3, 4), date(2025, 5, 1)]),
        (["03/04/2026", "25/04/2026"], "03/04/2026", [date(2026, 4, 3), date(2026, 4, 25)]),
        (["03/04/2026", "05/04/2026"], "03/04/2026", ["03/04/2026", "05/04/2026"]),
        (["2026-03-04 10:30"] * 2, "2026-03-04 10:30", [datetime(2026, 3, 4, 10, 30)] * 2),
        (
            ["<a href='/p/1'>x</a>", "<a href='2'>x</a>"],
            "http://shop.test/p/1",
            ["http://shop.test/p/1", "http://shop.test/2"],
        ),
    ],
)
def test_a_field_has_a_type_only_if_every_value_converts(teach, cells, typed, values):
    assert column(teach, cells, typed) == values


def test_a_first_sentence_stands_for_the_whole_text(teach):
    cells = ["It rained all day. We read.", "It snowed. We slept.", "It cleared. We left."]
    assert column(teach, cells, "It rained all day") == cells


def test_a_code_stays_text(teach):
    assert column(teach, ["90210", "10001"], "90210", "zip") == ["90210", "10001"]


QUOTES = [
    {"text": "“First words”", "author": {"full name": "Ann"}, "tags": ["a", "b"], "likes": 3},
    {"text": "“Second words”", "author": {"full name": "Bob"}, "tags": [], "likes": 4},
]
READ = [{"text": "“First words”", "by": "Ann", "tags": ["a", "b"], "likes": 3}]
READ += [{"text": "“Second words”", "by": "Bob", "tags": [], "likes": 4}]
TYPED = {"text": "first words", "by": "Ann", "tags": "a,b", "likes": "3"}


@pytest.mark.parametrize(
    ("script", "each"),
    [
        ("<script>var n = 1; var data = %s;</script>", {"js": "data", "json": "$[*]"}),
        ("<script>window.app = {list: %s}</script>", {"js": "app", "json": "$.list[*]"}),
        (
            "<script id='__NEXT_DATA__' type='application/json'>%s</script>",
            {"js": "__NEXT_DATA__", "json": "$[*]"},
        ),
        (
            '<script type="application/ld+json">{"@type": "List", "all": %s}</script>',
            {"json_ld": "List", "json": "$.all[*]"},
        ),
    ],
)
def test_records_that_are_only_in_a_script_are_read_there(teach, script, each):
    table, items = teach(script % json.dumps(QUOTES) + "<li class=next><a href=/2>Next</a>", **TYPED)
    assert (table["each"], table["follow"], items) == (each, ["li.next a"], READ)


def test_an_answer_in_json_is_learnt_too():
    response = Response(
        "http://shop.test/", 200, {"Content-Type": "application/json"}, json.dumps({"hits": QUOTES}).encode()
    )
    assert learn(response, TYPED).items == READ


def test_one_page_may_mix_elements_json_ld_and_variables(teach):
    product = {"@type": "Product", "name": "Anvil", "offers": {"price": "19.90"}}
    markup = f"<h1>Anvil</h1><script type='application/ld+json'>{json.dumps(product)}</script>"
    markup += "<script>sku = 'AN-1'</script>"
    assert teach(markup, name="Anvil", price="$19.90", sku="an-1")[0]["fields"] == {
        "name": "h1",
        "price": {"json_ld": "Product", "json": "$.offers.price", "type": "decimal"},
        "sku": {"js": "sku"},
    }


def test_a_script_value_is_not_joined_to_a_list_of_elements(teach):
    with pytest.raises(ExtractError, match="code: only in a script"):
        teach(listing("a", "b") + "<script>codes = ['XY', 'XZ']</script>", title="Thing 0", code="XY")


def test_each_missing_value_is_named_with_the_nearest_text(teach):
    with pytest.raises(NoMatch) as caught:
        teach(
            listing("Albert Einstein", "Jane Austen"),
            url="http://shop.test/list",
            title="Thing 0",
            by="Albert Einstien",
            price="9.99",
        )
    by, price, advice = str(caught.value).splitlines()
    assert (
        by == "by: 'Albert Einstien' is not in http://shop.test/list. The nearest text is 'Albert Einstein'."
    )
    assert price == "price: '9.99' is not in http://shop.test/list."
    assert "--render" in advice


@pytest.mark.parametrize("values", [{"a": " "}, {"": "x"}, {"a": []}, {"a": 5}])
def test_an_empty_name_or_value_is_refused(values):
    with pytest.raises(UsageError):
        learn(Response("", body=b"x"), values)


@settings(max_examples=60)
@given(st.text("ab \n\"'\\${}[]#=\x1b\x7f\u202e😀", max_size=12))
def test_scraped_text_stays_text_in_the_rules(tmp_path_factory, noise):
    label, url = f"Key{noise}", "http://me:secret@shop.test/?q=${HOME}"
    markup = f"<meta charset=utf-8><table><tr><th>Other<td>no<tr><th>{escape(label)}<td>value</table>"
    learned = learn(Response(url, body=markup.encode()), {label: "value"})
    assert learned.items == [{label: "value", "url": "http://shop.test/?q=${HOME}"}]
    assert learned.rules.replace("\n", "").isprintable()
    assert "\\" in label or "Key" in str(tomllib.loads(learned.rules)["page"][0]["fields"][label])
    path = tmp_path_factory.mktemp("rules") / "rules.toml"
    path.write_text(learned.rules, "utf-8")
    assert load_rules(path).start == ["http://shop.test/?q=${HOME}"]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["14 März 2026", "15 April 2026"], date(2026, 3, 14)),
        (["14 mars 2026 à 10h30", "15 avril 2026 à 9h05"], datetime(2026, 3, 14, 10, 30)),
        (["2026.03.14", "2026.04.15"], date(2026, 3, 14)),
        (["12 rb", "15 rb"], "12 rb"),
    ],
)
def test_a_value_in_another_language_gets_a_type_only_if_nothing_is_lost(teach, cells, first):
    assert column(teach, cells, cells[0])[0] == first


@pytest.mark.parametrize("media_type", ["text/html; charset=utf-8", "text/plain", ""])
def test_json_is_known_by_its_body_whatever_the_server_calls_it(media_type):
    body = b'{"items": [{"name": "Anvil", "price": 19.9}, {"name": "Rope", "price": 4.5}]}'
    page = Response("https://shop.test/api.php", 200, {"Content-Type": media_type}, body)
    assert [each["name"] for each in learn(page, {"name": "Anvil"}).items] == ["Anvil", "Rope"]
    assert [each["name"] for each in learn(page).items] == ["Anvil", "Rope"]


def test_a_page_that_starts_with_a_bracket_is_still_markup(teach):
    assert teach("[an error occurred]<h1>Anvil</h1>", name="Anvil")[1] == [{"name": "Anvil"}]
