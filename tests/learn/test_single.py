"""Pages about one thing: rules learnt from one of them must read the next."""

import json
import random
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo import Response
from getgo.learn import learn

SENTENCE = "The ferry left before dawn, and nobody on the quay saw which way it had gone."
FACTS = {
    "table": ("<table>{}</table>", "<tr><th>{}<td>{}"),
    "plain cells": ("<table><tr><td><table>{}</table></table>", "<tr><td>{}:<td>&nbsp;<td>{}"),
    "terms": ("<dl>{}</dl>", "<dt>{}<dd>{}"),
    "items": ("<ul>{}</ul>", "<li><b>{}:</b> {}"),
    "lines": ("<p>{}</p>", "<b>{}</b>: {}<br>"),
    "bare lines": ("<p>{}</p>", "{}: {}<br>"),
    "links": ("<div>{}</div>", "{}: <a href='/x'>{}</a><br>"),
    "blocks": ("{}", "<div class='fact'><div class='label'>{}</div><div><span>{}</span></div></div>"),
}


def facts(layout, pairs):
    frame, pair = FACTS[layout]
    return "<h1>Thing</h1>" + frame.format("".join(pair.format(*each) for each in pairs.items()))


@settings(max_examples=30)
@given(st.sampled_from(sorted(FACTS)), st.integers(0, 999))
def test_a_labelled_value_is_read_wherever_it_moves_and_never_in_its_absence(teach, apply, layout, seed):
    chance = random.Random(seed)
    labels = ["Maker", "Colour", "Origin", "Material", "Finish"]

    def some(names):
        return {each: "".join(chance.choices("bcdfgaeiou", k=9)) for each in chance.sample(names, len(names))}

    first, moved, lacking = some(labels), some(labels[:3]), some(labels[1:])
    table, _ = teach(facts(layout, first), by=first["Maker"])
    assert apply(table, facts(layout, moved)) == [{"by": moved["Maker"]}]
    assert not apply(table, facts(layout, lacking))[0]["by"]


def test_a_label_is_not_found_inside_a_longer_one(teach, apply):
    table, _ = teach(facts("table", {"Price:": "$5", "List Price:": "$9"}), price="$5")
    assert apply(table, facts("table", {"List Price:": "$8", "Price:": "$4"})) == [{"price": 4}]


def test_a_label_may_become_plural(teach, apply):
    page = "<h1>Film</h1><div><h4>{}:</h4> <a>{}</a></div><div><h4>Writer:</h4> <a>Cy</a></div>"
    table, _ = teach(page.format("Director", "Ann Lee"), director="Ann Lee")
    assert apply(table, page.format("Directors", "Bob Roe")) == [{"director": "Bob Roe"}]


def test_a_line_without_a_label_is_read_by_its_place(teach, apply):
    page = "<h1>Inn</h1><p class='address'>{}<br>{}<br><a href='/map'>Map</a></p>"
    table, _ = teach(page.format("1 High St", "Leeds"), street="1 High St", town="Leeds")
    assert apply(table, page.format("22 Low Road", "York")) == [{"street": "22 Low Road", "town": "York"}]


@pytest.mark.parametrize("before", ["<h2>{}</h2>", "<b>{}</b>"])
def test_content_is_not_taken_for_a_label(teach, apply, before):
    page = "<title>{0} | Shop</title><div><p>Welcome</p>" + before.replace("{}", "{0}") + "<p>{1}</p></div>"
    table, _ = teach(page.format("Anvil", "Heavy and black"), about="Heavy and black")
    assert apply(table, page.format("Bucket", "Holds water")) == [{"about": "Holds water"}]


def test_a_further_page_shows_that_a_heading_is_content(teach, apply):
    page = "<div><p>Welcome</p><h3>{}</h3><p>{}</p></div>"
    table, _ = teach(
        page.format("Anvil", "Heavy and black"), [page.format("Drum", "Very loud")], about="Heavy and black"
    )
    assert apply(table, page.format("Bucket", "Holds water")) == [{"about": "Holds water"}]


def options(chosen):
    return "".join(
        f"<option value={n} {'selected' * (each == chosen)}>{each}"
        for n, each in enumerate(["Low", "Mid", "High"], 71)
    )


CHOICES = {
    "select": lambda chosen: f"<select name='level'>{options(chosen)}</select>",
    "grouped": lambda chosen: (
        f"<select><optgroup label=a><option>None</optgroup><optgroup>{options(chosen)}</select>"
    ),
    "radios": lambda chosen: "".join(
        f"<input type=radio name=level value={each} {'checked' * (each == chosen)}>"
        for each in ("Low", "Mid", "High")
    ),
    "tabs": lambda chosen: (
        "<ul>"
        + "".join(f"<li class='{'active' * (each == chosen)}'>{each}" for each in ("Low", "Mid", "High"))
        + "</ul>"
    ),
}


@pytest.mark.parametrize("kind", CHOICES)
def test_a_choice_is_read_by_being_chosen(teach, apply, kind):
    show = CHOICES[kind]
    table, _ = teach(f"<h1>Ticket</h1>{show('Mid')}", title="Ticket", level="Mid")
    assert apply(table, f"<h1>Other</h1>{show('High')}") == [{"title": "Other", "level": "High"}]
    levels = ["Mid", "High", "Low", "High"]
    rows = "".join(f"<tr><td>Task {n}<td>{show(each)}" for n, each in enumerate(levels))
    assert [
        item["level"] for item in teach(f"<table>{rows}</table>", task="Task 0", level="Mid")[1]
    ] == levels


def test_a_selects_value_is_that_of_its_chosen_option(teach, apply):
    table, _ = teach(CHOICES["select"]("Mid"), level="72")
    assert apply(table, CHOICES["select"]("High")) == [{"level": 73}]


@pytest.mark.parametrize("more", [0, 3, 400])
@pytest.mark.parametrize("typed", ["It began to rain", "It began to rain that night."])
def test_a_post_is_read_whole(teach, apply, more, typed):
    post = "<h1>Rain</h1><div class='entry'><p>{}</p>{}</div><p>Share this</p>"
    table, _ = teach(post.format("It began to rain that night.", f"<p>{SENTENCE}</p>" * more), body=typed)
    assert apply(table, post.format("One.", "<h2>Two</h2><p>Three.</p>")) == [{"body": "One. Two Three."}]


def test_a_long_post_may_be_given_whole(teach):
    text = " ".join([SENTENCE] * 400)
    assert teach(f"<div class='entry'>{f'<p>{SENTENCE}</p>' * 400}</div><p>End", body=text)[1] == [
        {"body": text}
    ]


def test_posts_of_a_list_are_whole_even_if_the_example_is_short(teach):
    posts = ["<p>Just this one line.</p>", f"<p>First.</p><p>{SENTENCE}</p>", "<p>A.</p><ul><li>B</ul>"]
    markup = "".join(f"<article><b>N{n}</b><div>{each}</div></article>" for n, each in enumerate(posts))
    assert [item["said"] for item in teach(markup, who="N0", said="Just this one")[1]][1:] == [
        f"First. {SENTENCE}",
        "A. B",
    ]


def test_paragraphs_beside_the_title_are_kept_as_a_list_and_an_intro_is_one(teach):
    markup = f"<article><h1>Rain</h1><p>It began to rain that night.</p><p>{SENTENCE}</p></article>"
    assert teach(markup, body="It began to rain")[1] == [{"body": ["It began to rain that night.", SENTENCE]}]
    assert teach(markup, intro="It began to rain")[1] == [{"intro": "It began to rain that night."}]


@pytest.mark.parametrize(
    ("first", "typed", "second", "value"),
    [
        ("Acme Anvil 5 kg", "5", "Big Red Bucket 2 12 kg", 12),
        ("Posted in Travel by Ann Lee", "Ann Lee", "Posted in Craft by Bob", "Bob"),
        ("Ann Lee wrote on 2026-03-04", "Ann Lee wrote on 2026-03-04", "Bob wrote", "Bob wrote"),
        ("Leeds, West Yorkshire, England", "West Yorkshire", "Bath, Somerset, England", "Somerset"),
        ("Boston MA 02110", "02110", "San Jose CA 95112", "95112"),
        ("Acme Ltd (617) 555-0100 Boston", "(617) 555-0100", "Bo (408) 555-0199 San Jose", "(408) 555-0199"),
        ("Penguin (May 2010)", "Penguin", "Faber and Faber; 2nd edition (2011)", "Faber and Faber"),
        ("Anvil has 3 reviews", "3", "Mark 2 got 1 review", 1),
        ("Size: big Colour: dark red", "big", "Size: very small Colour: blue", "very small"),
    ],
)
def test_a_pattern_has_none_of_the_examples_own_words(teach, apply, first, typed, second, value):
    table, _ = teach(f"<p class='line'>{first}</p>", v=typed)
    assert apply(table, f"<p class='line'>{second}</p>") == [{"v": value}]


def product(name, brand, *, sale=""):
    brands = "".join(f"<li><a href='/b'>{each}</a>" for each in ("Acme", "Bolt", "Crown", "Dart", "Elm"))
    related = "".join(
        f"<div class='card'><h3>{each}</h3><i>$5.00</i></div>" for each in ("Anvil", "Rake", "Saw", "Vice")
    )
    top = f"<div class='top'><h2>{name}</h2>{sale}<p><a href='/b'>{brand}</a></p><b>$5.00</b></div>"
    return f"<title>{name} | Shop</title><ul>{brands}</ul>{top}{related}"


def test_a_page_that_is_named_after_the_example_is_no_list(teach, apply):
    table, _ = teach(product("Anvil", "Acme"), name="Anvil", price="$5.00")
    assert apply(table, product("Drum", "Bolt")) == [{"name": "Drum", "price": 5}]


def test_further_pages_tell_a_value_from_the_same_word_in_a_menu(teach, apply):
    table, _ = teach(
        product("Anvil", "Acme"),
        [product("Drum", "Bolt"), product("Saw", "Elm", sale="<p>Sale</p>")],
        brand="Acme",
    )
    assert apply(table, product("Easel", "Dart")) == [{"brand": "Dart"}]


def test_rows_of_facts_are_no_list(teach):
    pairs = {
        "Height:": "tall",
        "Weight:": "heavy",
        "Born:": "Leeds",
        "Team:": "Owls",
        "Coach:": "Ann",
        "Kit:": "blue",
    }
    markup = "<table>" + "".join(
        f"<tr class='{'ab'[n % 2]}x-row'><td>{a}<td>{b}" for n, (a, b) in enumerate(pairs.items())
    )
    assert teach(markup, height="tall", weight="heavy")[1] == [{"height": "tall", "weight": "heavy"}]


def test_a_post_under_a_logo_that_is_a_heading_too_is_no_list(teach):
    markup = f"<header><h1>Blog</h1></header><main><h1>Rain</h1>{f'<p>{SENTENCE}</p>' * 5}</main>"
    assert "each" not in teach(markup, title="Rain", first=SENTENCE)[0]


def answer(data):
    return Response("", 200, {"Content-Type": "application/json"}, json.dumps(data).encode())


def test_in_json_an_exact_value_beats_a_nearer_or_looser_one():
    posts = [
        {
            "slug": f"its-day-{n}",
            "title": {"rendered": escape(f"It's day {n}")},
            "id": n,
            "offer": {"sku": f"0{n}", "price": n + 0.5},
        }
        for n in (17, 18)
    ]
    rules = learn(answer(posts), {"title": "It's day 17", "number": "17", "price": "17.5"}).rules
    assert all(each in rules for each in ('"$[*]"', '"$.title.rendered"', '"$.id"', '"$.offer.price"'))


def test_an_answer_about_one_thing_is_not_a_list_of_its_variants():
    variants = [{"title": "Anvil", "price": 5}, {"title": "Big anvil", "price": 9}]
    learned = learn(
        answer({"title": "Anvil", "price": 5, "variants": variants}), {"title": "Anvil", "price": "5"}
    )
    assert learned.items == [{"title": "Anvil", "price": 5}]


def test_json_ld_serves_where_a_further_page_has_other_markup(teach, apply):
    page = '<h1>A</h1>{}<script type=\'application/ld+json\'>{{"@type": "Product", "sku": "{}"}}</script>'
    table, _ = teach(page.format("<p class='sku'>AN-1</p>", "AN-1"), [page.format("", "BU-2")], sku="AN-1")
    assert apply(table, page.format("", "CA-3")) == [{"sku": "CA-3"}]


def test_a_value_that_is_shown_twice_does_not_outvote_the_one_with_the_fields_name(teach, apply):
    def question(title, votes, answers):
        return (
            f'<h1>{title}</h1><div class="votes">{votes}</div>'
            f'<b class="replies">{answers}</b><i class="total">{answers}</i><u class="sum">{answers}</u>'
        )

    also = [question("Why?", 30, 4), question("When?", 42, 7)]
    table, _ = teach(question("How?", 2, 2), also=also, title="How?", votes="2")
    assert apply(table, question("Who?", 67, 11))[0]["votes"] == 67
