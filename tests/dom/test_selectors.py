"""Selectors mean the same whichever parser built the tree."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo.dom.parse import parse_html
from getgo.dom.select.selectors import check_css, check_xpath
from getgo.errors import NoMatch, SelectorError

PAGE = """<div id=outer><h2 id=h>Shop</h2>
<ul id=u1><li id=a class=x>one</li><li id=b>two
   words <ul id=u2><li id=c class=x>Three, (3)</li></ul></li><li id=d title=t></li></ul>
<table><tr id=r><th id=th>UPC</th><td id=td>42</td></tr></table>
<form id=f><input id=i><input id=box type=checkbox checked><select id=s><option id=o1>1</option>
<option id=o2 selected>2</option></select><button id=go>go</button></form></div>"""


def ids(nodes):
    return " ".join(node.attr("id", default=node.tag) for node in nodes)


@pytest.mark.parametrize(
    ("selector", "expected"),
    {
        "html": "html",
        "> body": "body",
        "li:first": "a",
        "li:last": "d",
        "ul > li:first": "a",
        "li:eq(2)": "c",
        "li:eq(-1)": "d",
        "li:eq(-2)": "c",
        "li:eq(9)": "",
        "li:gt(1)": "c d",
        "li:gt(-1)": "",
        "li:gt(-3)": "c d",
        "li:lt(2)": "a b",
        "li:lt(-1)": "a b c",
        "li:even": "a c",
        "li:odd": "b d",
        "li:gt(0):lt(2)": "b c",
        "li.x:last": "c",
        "li:last.x": "",
        "ul:eq(1) li": "c",
        "ul:lt(5) li": "a b c d",
        "ul:lt(5) > li": "a b c d",
        "li:first ~ li": "b d",
        "li:last, li:first, #h": "h a d",
        "li[title!=t]": "a b c",
        "li[class != 'x']": "b d",
        'th:contains("UPC") + td': "td",
        "th:contains(upc)": "",
        "li:contains(two words)": "b",
        "li.x:contains(Three, (3))": "c",
        "li:not(:first)": "b c d",
        "li:not(:contains(one), [title])": "b c",
        "li:not(ul:eq(1) li)": "a b d",
        "li:is(:last, .x)": "a c d",
        "ul:has(> li:contains(one))": "u1",
        "li:has(~ li:contains(two))": "a",
        "li:has(+ li:empty)": "b",
        "ul:has(li:eq(1))": "u1",
        "li:has(div li:contains(Three))": "",
        "li:parent": "a b c",
        "li:nth-child(2 of li):contains(two)": "b",
        ":header": "h",
        "form :input": "i box s go",
        ":text, :checkbox, :submit": "i box go",
        ":selected": "o2",
        ":checked": "box o2",
        '[title=":first"], [title="a,b"]': "",
    }.items(),
)
def test_jquerys_extensions(parse, selector, expected):
    root = parse(PAGE)
    assert ids(root.css(selector)) == expected
    assert root.first(selector) == next(iter(root.css(selector)), None)


@pytest.mark.parametrize(
    ("start", "selector", "expected"),
    [
        ("#u1", "> li", "a b d"),
        ("#u1", "> li:eq(1) > ul, > li:last", "u2 d"),
        ("#u1", "ul", "u2"),
        ("#u2", "#outer li", "c"),
        ("#u2", "li:first", "c"),
        ("#a", "+ li", "b"),
        ("#a", "~ li", "b d"),
        ("#a", "+ li li", "c"),
        ("#a", ":scope + li + li", "d"),
        ("#a", ":scope", "a"),
        ("#a", ":scope.y", ""),
    ],
)
def test_a_selector_runs_from_its_node(parse, start, selector, expected):
    node = parse(PAGE).first(start)
    assert ids(node.css(selector)) == expected
    assert node.first(selector) == next(iter(node.css(selector)), None)


def test_the_root_is_the_same_however_it_is_reached(parse):
    root = parse(PAGE)
    for same in (root.first("html"), root.first("body").parent, root.xpath("/")[0]):
        assert same == root
        assert ids(same.css("html")) == "html"


@pytest.mark.parametrize(
    ("selector", "message"),
    {
        "a::text": r"call text\(selector\)",
        "a::attr(href)": r"call attr\(selector, name\)",
        "a:is(b, :bogus)": ":bogus is not a pseudo-class",
        "a:is(b, ..c)": "not a valid",
        ".md:flex": "colon is part of a name",
        "a:visible": "depends on layout",
        "li:eq(x)": "whole number",
        "li:contains(x": "never closed",
        'li:contains("x)': "Unclosed string",
        "li:first >": "nothing on one side",
        "li:not(> a:first)": "no leading combinator",
        "//div[@id='a']": "looks like XPath",
        "": "not a valid",
        "a[]:first": "not a valid",
        ":not(" * 2000 + "a:first" + ")" * 2000: "nested too deeply",
    }.items(),
    ids=lambda value: value[:20],
)
def test_a_bad_selector_says_what_is_wrong(selector, message):
    with pytest.raises(SelectorError, match=message):
        check_css(selector)
    with pytest.raises(SelectorError):
        parse_html("<a>").text(selector, default=None)


FRAGMENTS = [
    "li",
    "*",
    " ",
    ">",
    "+",
    "~",
    ",",
    ":",
    "(",
    ")",
    "[",
    "]",
    "|",
    "!=",
    "=",
    '"',
    "\\",
    ".x",
    "#a",
    "1",
]
FRAGMENTS += [":not(", ":has(", ":is(", ":eq(", ":contains(", ":first", ":scope", "viewBox", "é", "\0"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=7).map("".join))
def test_any_selector_gives_text_or_one_of_two_errors(selector):
    try:
        assert isinstance(parse_html(PAGE).first("div").text(selector), str)
    except (SelectorError, NoMatch) as error:
        assert repr(selector) in str(error)


TREES = st.recursive(
    st.just(""),
    lambda inner: st.lists(st.tuples(st.sampled_from(["x-a", "x-b"]), inner), max_size=4).map(
        lambda children: "".join(f"<{tag}>{inside}</{tag}>" for tag, inside in children)
    ),
)
CHAINS = st.lists(
    st.tuples(st.sampled_from(" >+~"), st.sampled_from(["x-a", "x-b", "*"])), min_size=1, max_size=3
)


@settings(max_examples=400)
@given(TREES, CHAINS, st.sampled_from(["body * {}", "*:has({})", "*:not(x-a {})", "*:is(x-b {})"]))
def test_an_extension_that_keeps_everything_changes_nothing(tree, chain, frame):
    root = parse_html(tree)
    plain = frame.format(" ".join(f"{combinator} {tag}" for combinator, tag in chain))
    extended = frame.format(" ".join(f'{combinator} {tag}:contains("")' for combinator, tag in chain))
    assert root.css(extended) == root.css(plain)


def test_long_lists_of_siblings_are_matched(parse):
    root = parse("<ul>" + "<li><b>x</b></li>" * 30_000 + "</ul>")
    counts = {
        "li + li": 29_999,
        "li ~ li": 29_999,
        "li:nth-child(2n)": 15_000,
        "li:has(b)": 30_000,
        "li:contains(x) ~ li:nth-last-child(2n)": 14_999,
        "li:has(~ li:contains(y))": 0,
        "li:has(+ li:nth-child(2n):contains(x))": 15_000,
        "li:eq(29999) b": 1,
    }
    assert {selector: len(root.css(selector)) for selector in counts} == counts


ROW_SELECTORS = [
    "li:nth-child(2n) b",
    "li:nth-last-of-type(3n) > b:contains(x)",
    "ul:has(> p) i, p ~ li b",
    "> b:nth-child(1) ~ i",
]


@pytest.mark.parametrize("selector", ROW_SELECTORS)
def test_a_row_gets_the_same_matches_however_many_rows_asked_before(parse, selector):
    markup = "<ul>" + "<li><b>x</b><i></i><b>y</b></li>" * 150 + "<p></p><li><b>x</b></li></ul>"

    def read(row):
        first = row.first(selector)
        return [node.html() for node in row.css(selector)], first and first.html()

    in_turn = [read(row) for row in parse(markup).css("li")]
    assert in_turn[-8:] == [read(parse(markup).css("li")[n]) for n in range(-8, 0)]
    assert any(matches for matches, _ in in_turn[-8:])


@given(
    st.lists(st.sampled_from(["<div>", "</div>", "<b>", "</b>", "<br>", "x", "<!--c-->"]), max_size=25),
    st.sampled_from(["following-sibling", "preceding-sibling", "following", "preceding"]),
    st.sampled_from(["b", "div", "*"]),
    st.sampled_from(["{}", "./{}/text()", "count({}//*)", "{} | .", "{}[b]", "({})[1]/.."]),
)
def test_xpath_finds_the_nearest_element_as_counting_them_all_does(pieces, axis, name, frame):
    short, counted = (frame.format(f"{axis}::{name}[{test}]") for test in ("1", "position() = 1"))
    for node in parse_html("".join(pieces)).css("*"):
        assert node.xpath(short) == node.xpath(counted)


def test_xpath_gives_nodes_strings_and_values(parse):
    root = parse(PAGE.replace("42", "4<!--note-->2"))
    assert ids(root.xpath("//li[@class=$name]", name="x")) == "a c"
    assert root.xpath("//th/text() | //li/@title") == ["t", "UPC"]
    assert root.xpath("count(//li)") == [4]
    assert ids(root.first("#u2").xpath(".//li")) == "c"
    assert ids(root.xpath("//li[re:test(@id, '^[ab]')]")) == "a b"
    assert root.xpath("//comment()") == ["note"]
    assert root.xpath("//td/text()") == ["4", "2"]


@pytest.mark.parametrize("expression", ["//a[", "nothing()", "//a[nothing()]", ""])
def test_a_bad_xpath_is_refused(expression):
    with pytest.raises(SelectorError, match="not a valid XPath"):
        check_xpath(expression)
    with pytest.raises(SelectorError, match="not a valid XPath"):
        parse_html("<a>").xpath(expression)


def test_an_xpath_is_checked_without_knowing_its_prefixes():
    assert check_xpath("//g:price/@xlink:href | child::a[re:test(., 'x(') and (text() or not(b))]") is None


@pytest.mark.parametrize(
    ("selector", "explanation"),
    {
        "div.product > p.price": "'div.product' matches 2 elements, then '> p.price' matches none. "
        "Similar classes in the page: .prices, .price_color.",
        "#mian p": "Nothing matches '#mian'. Similar ids in the page: #main.",
        "p .product": "The page has .product elsewhere.",
        "p:contains(free)": "Nothing matches 'p:contains(free)'.",
    }.items(),
)
def test_a_miss_names_the_page_the_step_and_similar_names(parse, selector, explanation):
    root = parse("<main id=main>" + "<div class=product><p class='price_color prices'>1</p></div>" * 2)
    with pytest.raises(NoMatch) as miss:
        root.text(selector)
    assert str(miss.value).startswith(f"{selector!r} matched nothing on http://shop.test/dir/page?old=1.")
    assert str(miss.value).endswith(explanation)


def test_a_miss_inside_a_node_blames_the_right_step(parse):
    with pytest.raises(
        NoMatch, match=r"nothing in ul on .* '#outer' matches 1 element, then 'b' matches none"
    ):
        parse(PAGE).first("#u2").text("#outer b")


def test_a_miss_explains_the_tbody_and_hides_credentials():
    with pytest.raises(NoMatch, match=r"on http://shop.test/\. .*inside a tbody"):
        parse_html(PAGE, "http://me:secret@shop.test/").text("table > tr")


def test_plain_work_loads_neither_lxml_nor_cssselect():
    program = """if True:
        import sys
        from getgo.dom.parse import parse_html
        root = parse_html(b"<a href=/x>x</a>", "http://shop.test/")
        root.text("a:nth-child(1)"), root.text("b", default=None), root.links('a[href^="http://"]')
        print({"lxml", "cssselect"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
