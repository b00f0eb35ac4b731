"""Script variables, JSON-LD and refreshes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.dom.parse import parse_html
from getgo.dom.refresh import meta_refresh
from getgo.errors import ExtractError, NoMatch


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("var a = 1, x = {k: 'v',}", {"k": "v"}),
        ("x = {a: null, b: [true, false, 010]}", {"a": None, "b": [True, False, 8]}),
        ("var x = 1, b = 2", 1),
        ("window.x = [1, , 2,];", [1, None, 2]),
        ("window['x']=-.5", -0.5),
        ("const x = 'it\\'s \\x41\\u00e9\\u{1F600}\\ud83d\\ude00\\\n!'\nnext()", "it's Aé😀😀!"),
        ("let x = `a\nb`;", "a\nb"),
        (r'x = JSON.parse("{\"a\": \"\\u00e9\"}");', {"a": "é"}),
        ("x = JSON.parse(decodeURIComponent('%5B1%5D'))", [1]),
        ("x = {a: JSON.parse('[1]'), b: 'c' + \"d\"}", {"a": [1], "b": "cd"}),
        ("x = {a: !0, b: undefined, c: 0x1f, d: 1e3, 5: 1_000, null: 1}",
         {"a": True, "b": None, "c": 31, "d": 1e3, "5": 1000, "null": 1}),
        ("x = {id: 12345678901234567890123}", {"id": 12345678901234567890123}),
        ("x = { // it's }\n a: 'http://h/}', /* ] */ b: /[}']/g }", {"a": "http://h/}", "b": "/[}']/g"}),
        ("x = {f: function (a, b) { return {a: 1} }, g: a ? 1 : 2, h: new Date(1, 2), n: 1}",
         {"f": "function (a, b) { return {a: 1} }", "g": "a ? 1 : 2", "h": "new Date(1, 2)", "n": 1}),
        ("x = {a, go() { return 1 }, ...rest, n: 1}", {"n": 1}),
        ("// x = 1\n/* x = 2; */ s = 'x = 3;'; r = /'/; ax = 4; o.x = 5; if (x == 6) {} x = 7", 7),
        ("x = 7; s = \"x = 8;\"", 7),
        ("var x = null; x = 2; function reset() { x = 0; }", 2),
        ("(function () { var x = true })()", True),
        ("window.x = window.x || {}; var x = y = 3", 3),
        ("<!--\nvar x = 1 // one\n//-->", 1),
    ],
)  # fmt: skip
def test_a_variable_is_read_without_running_the_script(parse, script, value):
    assert parse(f"<script>{script}</script>").js("x") == value


@pytest.mark.parametrize(
    "value", ["1 + 2", "1\n + 2", "load()", "[1].map(f)", "`${a}`", "trueish", "'a' + b"]
)
def test_a_computed_value_is_never_half_read(value):
    with pytest.raises(NoMatch, match="computed"):
        parse_html(f"<script>x = {value};</script>").js("x")


def test_dots_lead_to_an_assignment_and_into_it(parse):
    root = parse(
        "<script>window.app.state = {users: [{id: 7}]}</script>"
        '<script id=__NEXT_DATA__ type=application/json>{"page": 1}</script>'
    )
    assert root.js("app.state.users.0.id") == root.js("window.app.state")["users"][0]["id"] == 7
    assert root.js("__NEXT_DATA__.page") == 1
    with pytest.raises(NoMatch, match=r"'app.state' is there, without 'cart'"):
        root.js("app.state.cart")


def test_a_misspelt_variable_gets_the_nearest_name(parse):
    with pytest.raises(NoMatch, match=r'shop.test.*Did you mean "config"'):
        parse("<script>var config = 1</script>").js("confg")


@pytest.mark.parametrize(
    "value", ["JSON.parse('{oops')", "{a: 1", "[1, 'a' 'b']", "{'a' 1}", "[" * 50_000], ids=range(5)
)
def test_an_unreadable_value_is_an_error_even_with_a_default(parse, value):
    with pytest.raises(ExtractError, match="cannot be read"):
        parse(f"<script>x = {value}</script>").js("x", default=None)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(VALUES)
def test_any_value_comes_back_from_each_way_of_writing_it(value):
    text = json.dumps(value).replace("<", "\\u003c")
    root = parse_html(f"<script>a = {text}; b = {{v: {text},}}; c = JSON.parse({json.dumps(text)})</script>")
    assert root.js("a") == root.js("b")["v"] == root.js("c") == value


def linked(*blocks):
    return "".join(f'<script type="application/LD+json">{block}</script>' for block in blocks)


def test_json_ld_opens_lists_and_graphs(parse):
    offer = {"@type": ["Thing", "http://schema.org/Offer"]}
    product = {"@type": "Product", "offers": [offer]}
    root = parse(
        linked(json.dumps({"@graph": [product]}), '[{"a": "1\n2"}]', '/*<![CDATA[*/{"b": 1,};/*]]>*/', " ")
    )
    assert root.json_ld() == [product, {"a": "1\n2"}, {"b": 1}]
    assert root.json_ld("Offer") == [offer]
    assert root.json_ld("Event") == []


def test_broken_json_ld_is_never_passed_over_in_silence(parse, caplog):
    root = parse(linked('{"@type": "Product"}', '{"@type": "Event", "name": "cut'))
    assert root.json_ld() == [{"@type": "Product"}]
    assert "cannot be read" in caplog.text
    with pytest.raises(ExtractError, match="JSON-LD block on http"):
        root.json_ld("Event")


def refresh(content):
    return f'<meta http-equiv="refresh" content="{content}">'


ARTICLE = "<p>" + "word " * 100


@pytest.mark.parametrize(
    ("markup", "path"),
    [
        (refresh("0; url=/n") + ARTICLE, "/n"),
        ("<META CONTENT=\"0.5,URL = 'n?a=1&amp;b#x'\" HTTP-EQUIV = Refresh>", "/dir/n?a=1&b"),
        ("<base href=/base/>" + refresh("0;n"), "/base/n"),
        (f"<head><style>{' ' * 100_000}</style>{refresh('0; url=/n')}</head>", "/n"),
        (f"<head></head><body>{' ' * 3000}{refresh('0; url=/n')}", "/n"),
        (refresh("5; url=/n") + "We have moved.", "/n"),
        (f"<noscript>{refresh('0; url=/n')}</noscript><script>location = '/n'</script>", "/n"),
        (f"<noscript>{refresh('0; url=/n')}</noscript>Content", None),
        (refresh("5; url=/n") + ARTICLE, None),
        (refresh("600; url=/logout"), None),
        (refresh("0"), None),
        (refresh("0; url=page#again"), None),
        (refresh("soon; url=/n"), None),
        (refresh("0; url=javascript:go()"), None),
        (f"<!-- {refresh('0; url=/n')} -->", None),
        (f"<script>'{refresh('0; url=/n')}'</script>", None),
        (f"<template>{refresh('0; url=/n')}</template>", None),
        ("Please refresh the page", None),
    ],
    ids=range(18),
)
def test_only_a_prompt_refresh_to_another_page_is_a_redirect(markup, path):
    target = meta_refresh(markup.encode(), "http://shop.test/dir/page", "text/html")
    assert target == (path and "http://shop.test" + path)
