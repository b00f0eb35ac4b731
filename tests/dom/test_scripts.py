"""Script variables, JSON-LD and refreshes."""

import html
import json

import pytest
from hypothesis import given, settings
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


@pytest.mark.parametrize(
    ("script", "value"),
    {
        "var x = {price: 0}; x.price = 12": {"price": 12},
        "var x = x || {}\nif (a) b()\nx.a = {}\nx.a['b c'] = [1]": {"a": {"b c": [1]}},
        "x = window.x || []</script><script>x.push({a: 1})": [{"a": 1}],
        "x = {a: 1}; x.at = Date.now(); x.go = function () {}": {"a": 1},
    }.items(),
)
def test_later_statements_count(script, value):
    assert parse_html(f"<script>{script}</script>").js("x") == value


def test_a_tag_managers_list_is_read_without_its_later_events():
    script = (
        "dataLayer = [{a: 1}]; function gtag() { dataLayer.push(arguments) } gtag(); dataLayer.push({b: 2})"
    )
    assert parse_html(f"<script>{script}</script>").js("dataLayer") == [{"a": 1}, {"b": 2}]


def test_a_member_that_is_computed_later_is_refused_and_the_others_are_read():
    root = parse_html("<script>var v = {price: 0, name: 'A'}; $(function () { v.price = 12 })</script>")
    assert root.js("v.name") == "A"
    for name in ("v", "v.price"):
        with pytest.raises(ExtractError, match=r"changes 'v\.price' in a way that only running"):
            root.js(name, default=None)


def test_a_misspelt_variable_gets_the_nearest_name(parse):
    with pytest.raises(NoMatch, match=r'shop.test.*Did you mean "config"'):
        parse("<script>var config = 1</script>").js("confg")


@pytest.mark.parametrize(
    "value",
    ["JSON.parse('{oops')", "{a: 1", "[1, 'a' 'b']", "{'a' 1}", "{a: 1,299.00}", "[" * 50_000],
    ids=range(6),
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


@pytest.mark.parametrize(
    ("block", "values"),
    {
        '{"gtin12": 036000241457, "n": 0}': [{"gtin12": "036000241457", "n": 0}],
        '{"a": 1}\n{"b": 2},{"c": 3};': [{"a": 1}, {"b": 2}, {"c": 3}],
        "{&quot;a&quot;: &#34;?b&copy=1&amp;c&#34;}": [{"a": "?b&copy=1&c"}],
        '<!-- the shop\'s "data" --> {"a": 1} <!-- end -->': [{"a": 1}],
        '<!--\n{"a": "-->"}\n//-->': [{"a": "-->"}],
        '// <![CDATA[\n{"a": \'b "c"\', // or "d"\n "e": "it\\\'s \\x26",\n}\n// ]]>': [
            {"a": 'b "c"', "e": "it's &"}
        ],
    }.items(),
)
def test_json_ld_with_one_reading_is_mended(block, values):
    assert parse_html(linked(block)).json_ld() == values


@pytest.mark.parametrize(
    "member",
    ["1,299.00", "1,099", "[1,099]", '"A 44" rake"', '"<a href="//a.test">b</a>"\n', "", "12 EUR",
     "{{ price }}", "012.5", '"a" + "b"', '"C:\\dir"', '"5", width: "7"', "1}"],
)  # fmt: skip
def test_json_ld_with_no_sure_reading_is_refused(member):
    with pytest.raises(ExtractError, match=r"cannot be read: .* near "):
        parse_html(linked(f'{{"a": {member}}}')).json_ld()


WORDS = st.lists(st.sampled_from([*"a1 ,:'\"{}[]\n;", "//", "/*", "*/", "&amp;", "-->"]), max_size=6).map(
    "".join
)
WRITTEN = st.one_of(
    WORDS.map(lambda text: (text, f'"{text}"')),
    WORDS.map(lambda text: (text, f"'{text}'")),
    WORDS.map(lambda text: (text, json.dumps(text))),
    st.integers(0, 10**7).map(lambda number: (number, f"{number:,}")),
    st.integers(0, 10**7).map(lambda number: (f"0{number}", f"0{number}")),
)
WRAPPERS = ["{}", "<!-- c -->{}", "/*<![CDATA[*/{}/*]]>*/", "{};"]


@settings(max_examples=400)
@given(
    st.lists(WRITTEN, min_size=1, max_size=3),
    st.sampled_from(["", ",", "\n"]),
    st.sampled_from(WRAPPERS),
    st.booleans(),
)
def test_broken_json_ld_gives_the_intended_value_or_an_error(members, end, wrapper, escaped):
    block = "{" + ",\n".join(f'"k{n}": {written}' for n, (_, written) in enumerate(members)) + end + "}"
    try:
        found = parse_html(linked(wrapper.format(html.escape(block) if escaped else block))).json_ld()
    except ExtractError:
        return
    assert found == [{f"k{n}": value for n, (value, _) in enumerate(members)}]


def things(*values):
    return parse_html(linked(*map(json.dumps, values)), "http://shop.test/p")


def test_a_reference_is_filled_in_from_any_block():
    person = {"@type": "Person", "@id": "http://shop.test/p#p", "name": "Ann", "wrote": {"@id": "#a"}}
    page = {"@type": "WebPage", "@id": "#a"}
    root = things(
        {"@type": "Article", "@id": "#a", "author": {"@id": "#p"}, "on": page}, {"@graph": [person]}
    )
    [article] = root.json_ld("Article")
    assert (article["author"], article["on"]) == (person | {"@id": "#p"}, page)
    assert [each["name"] for each in root.json_ld("Person")] == ["Ann"]


def test_things_that_share_an_id_lend_each_other_nothing():
    products = [{"@id": "#x", "name": "A", "price": 1}, {"@id": "#x", "name": "B"}, {"about": {"@id": "#x"}}]
    assert things(products).json_ld() == products


def test_a_closely_knit_graph_stays_small():
    graph = [{"@id": f"#{n}", "name": n, "knows": [{"@id": f"#{m}"} for m in range(30)]} for n in range(30)]
    found = things(graph).json_ld()
    assert found[0]["knows"][1]["name"] == 1
    assert len(json.dumps(found)) < 2_000_000


OWN, OTHER = (
    {"@type": "Product", "sku": "own", "url": "/p"},
    {"@type": "Product", "sku": "other", "@id": "#o"},
)


@pytest.mark.parametrize(
    "values",
    [
        [{"@type": "ItemList", "itemListElement": [{"item": OTHER}]}, {"mainEntity": OWN}],
        [{"@graph": [{"@type": "ItemList", "itemListElement": [{"@id": "#o"}]}, OTHER, OWN | {"url": "/q"}]}],
        [{"@type": "Review", "itemReviewed": OTHER}, OWN],
        [OTHER, OWN],
    ],
)
def test_the_pages_own_thing_comes_first(values):
    assert [each["sku"] for each in things(*values).json_ld("Product")] == ["own", "other"]


def test_a_carousel_does_not_stand_in_for_a_broken_product():
    root = parse_html(
        linked(json.dumps({"itemListElement": [OTHER]}), '{"@type": "Product", "price": 1,299}')
    )
    with pytest.raises(ExtractError, match="cannot be read"):
        root.json_ld("Product")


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
