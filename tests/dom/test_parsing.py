"""Trees, encodings, XML and JSON from imperfect bodies."""

import json
import math
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.dom.parse import parse_html, parse_xml
from getgo.errors import NoMatch, ParseError, UsageError
from getgo.messages.encoding import decode
from getgo.messages.jsondata import read_json


@pytest.mark.parametrize(
    ("markup", "selector", "texts"),
    [
        ("<ul><li>a<div></li><li>b</li></ul>", "ul > li", ["a", "b"]),
        ("<p>1<2 kg</p>", "p", ["1<2 kg"]),
        ("<p>a</p>\0<p>b</p>", "p", ["a", "b"]),
        ("<tr><td>1</td></tr>", "tr > td", ["1"]),
        ("\ufeff <!-- <table> --><TD>1<table><tr><td>2</table>", "td", ["1 2", "2"]),
        ("<script>'<table>'</script><p>2 rows</p><tr><td>1</tr>", "p, tr > td", ["2 rows", "1"]),
        ("<script>'<tr>'</script><track><p>a", "table, p", ["a"]),
        ("<table><tr><td>1", "table > tbody > tr", ["1"]),
        ("<html><p>a</html><p>b", "p", ["a", "b"]),
        ("<head><noscript><img></noscript><title>T</title>", "title", ["T"]),
        ("<div>" * 5000 + "<p>deep", "body", ["deep"]),
        ("", "body", [""]),
    ],
    ids=range(12),
)
def test_the_tree_is_a_browsers(markup, selector, texts):
    for form in (markup, markup.encode()):
        assert [node.text() for node in parse_html(form).css(selector)] == texts


def test_lxml_builds_its_own_tree():
    assert parse_html("<table><tr><td>1</td></tr></table>", parser="lxml").text("table > tr > td") == "1"
    assert parse_html(b"", parser="lxml").text() == ""


@pytest.mark.parametrize(
    "markup", ["<div>" * 5000 + "<p>last", "<html><p>a</p></html><p>last</p>"], ids=["deep", "late"]
)
def test_lxml_raises_where_it_would_drop_content(markup):
    with pytest.raises(ParseError, match=r'lxml would drop .*http://shop.test/.*parser="html5"'):
        parse_html(markup, "http://shop.test/", parser="lxml")


@pytest.mark.parametrize(
    "markup",
    ["<div>" * 300, f"<script>{'x' * 11_000_000}</script>", "<p>a</p>\0", "<html><body></body>"],
    ids=["deep", "long", "nul", "after-body"],
)
def test_lxml_keeps_what_it_can(markup):
    assert parse_html(markup + "<i>last</i>", parser="lxml").text("i") == "last"


def test_an_unknown_parser_is_refused():
    with pytest.raises(UsageError, match="html5"):
        parse_html("", parser="soup")


MARKUP = [
    "<p>",
    "</p>",
    "<table>",
    "<tr>",
    "<td>",
    "<template>",
    "</template>",
    "<svg>",
    "<form>",
    "<input name=a>",
]
MARKUP += [
    "</html>",
    "<!--",
    "-->",
    "x",
    "\0",
    "\x01",
    '<a{b c"d=1>',
    "<template shadowrootmode=open>",
    "<frameset>",
    "<?a>",
]


@given(st.lists(st.sampled_from(MARKUP), max_size=10).map("".join), st.sampled_from(["html5", "lxml"]))
def test_any_markup_can_be_read(markup, parser):
    try:
        root = parse_html(markup.encode(), parser=parser)
    except ParseError:
        assert parser == "lxml"
        return
    assert all(node.lxml.tag[0] == node.tag[0] for node in root.css("*"))
    assert "\0" not in root.html() + root.text() + root.markdown()


RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю"


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("\ufeffé".encode(), "text/html; charset=windows-1252", "é"),
        ("\ufeffé".encode("utf-16-be"), "text/html; charset=utf-8", "é"),
        (b'<meta charset="windows-1251">\xe4\xe0', "text/html", "да"),
        (b" " * 3000 + b'<meta charset="windows-1251">\xe4\xe0', "text/html", "да"),
        (b'<meta charset="utf-8">\xe4\xe0', 'text/html; CHARSET="cp1251"', "да"),
        (b'<?xml version="1.0" encoding="windows-1251"?><p>\xe4\xe0', "text/html", "да"),
        (b"caf\xc3\xa9 \x80 ok", "text/html; charset=utf-8", "café \ufffd ok"),
        (b"caf\xc3\xa9 \x80 ok", "text/html", "café \ufffd ok"),
        (b"caf\xc3\xa9 \xe2\x82", "", "café \ufffd"),
        (b"caf\xe9 \x80", "text/html; charset=iso-8859-1", "café €"),
        (b"un caf\xe9 au lait", "text/html", "un café au lait"),
        ("镕".encode("gbk"), "text/html; charset=gb2312", "镕"),
        ("é".encode(), "text/html; charset=utf8mb4", "é"),
        (b"\xa4", "text/html; charset=iso-8859-15", "€"),
        (RUSSIAN.encode("cp1251"), "text/html", RUSSIAN),
    ],
    ids=range(15),
)
def test_a_body_is_decoded_as_a_browser_would(body, content_type, text):
    assert decode(body, content_type).endswith(text)
    assert not decode(body, content_type).startswith("\ufeff")
    for parser in ("html5", "lxml"):
        assert parse_html(body, "", content_type, parser).text() == text


def test_text_is_not_decoded_again():
    assert parse_html('<meta charset="iso-8859-15">€', content_type="text/html; charset=gbk").text() == "€"


def test_a_meta_counts_only_in_html():
    text = '<meta charset="windows-1251">é'
    assert decode(text.encode(), "text/plain") == text


FEED = b"""

<?xml version="1.0" encoding="iso-8859-1"?><!DOCTYPE feed [<!ENTITY shop "Acme">]>
<feed xmlns="urn:feed" xmlns:g="urn:g">
<entry><g:link g:rel="x">/g</g:link><link>/?a=1&b=2&amp;c=3&copy=4</link>
<pubDate>today</pubDate><title>caf\xe9&nbsp;&shop; &lt; <![CDATA[a &amp; <b>]]></title>
<style>plain</style></entry></feed>"""


def test_xml_is_selected_by_names_as_they_are_written():
    root = parse_xml(FEED, "http://shop.test/feed", "text/html")
    assert root.text("feed > entry > pubDate") == root.xpath("/feed/entry/pubDate/text()")[0] == "today"
    assert root.text("title") == "café Acme < a &amp; <b>"
    assert root.links("link") == ["http://shop.test/?a=1&b=2&c=3&copy=4"]
    assert root.text("g|link") == root.text("g\\:link") == root.text("[g|rel=x]") == "/g"
    assert root.xpath("//g:link/@g:rel") == ["x"]
    assert [node.tag for node in root.css("*|link")] == ["g:link", "link"]
    assert root.first("> entry").text().endswith("today café Acme < a &amp; <b> plain")
    assert root.first("pubDate").lxml.tag == "{urn:feed}pubDate"
    with pytest.raises(NoMatch, match="Similar names in the page: pubDate"):
        root.text("pubdate")


def test_xml_may_be_text_utf16_deep_or_long():
    declared = '<?xml version="1.0" encoding="utf-16"?><a>é</a>'
    for markup in (declared, declared.encode("utf-16"), declared.encode()):
        assert parse_xml(markup).text() == "é"
    assert parse_xml("<a>" * 2000 + "x" + "</a>" * 2000).text() == "x"
    assert len(parse_xml(f"<a>{'x' * 11_000_000}</a>").text()) == 11_000_000


@pytest.mark.parametrize("markup", ["", "plain", "<a><b>cut", "<!DOCTYPE html><p>Sorry", "<a></b>"])
def test_broken_xml_is_refused(markup):
    with pytest.raises(ParseError, match=r"http://shop.test/ is not well-formed XML"):
        parse_xml(markup, "http://shop.test/")


def test_xml_reads_no_file_and_expands_no_runaway_entity(tmp_path):
    (tmp_path / "private").write_text("private")
    runaway = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for declarations in (
        f'<!ENTITY e9 SYSTEM "{(tmp_path / "private").as_uri()}">',
        '<!ENTITY e0 "x">' + runaway,
    ):
        with pytest.raises(ParseError):
            parse_xml(f"<!DOCTYPE a [{declarations}]><a>&e9;</a>")


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (b'\xef\xbb\xbf{"a": 1}', {"a": 1}),
        ('["é"]'.encode("utf-16"), ["é"]),
        (b'/**/ jQuery1_2.cb({"a": "(1)"});\n', {"a": "(1)"}),
        (b"typeof cb === 'function' && cb([1]);", [1]),
        (b")]}',\n[1]", [1]),
        (b"for (;;);[1]", [1]),
        (
            b"[12345678901234567890123, -99999999999999999999]",
            [12345678901234567890123, -99999999999999999999],
        ),
        (b"[0.1, 0.30000000000000004, 1.50000000000000000000]", [0.1, 0.30000000000000004, 1.5]),
        (b"[1234567890.1234567890123, 1e999]", [Decimal("1234567890.1234567890123"), Decimal("1e999")]),
        (b'["a\nb", "\\ud83d", Infinity]', ["a\nb", "\ud83d", math.inf]),
        (b'["caf\xc3\xa9 \x80"]', ["café \ufffd"]),
    ],
)
def test_json_is_read_as_servers_send_it(body, value):
    assert read_json(body, "text/plain") == value


def test_json_may_hold_nan_or_a_legacy_charset():
    assert math.isnan(read_json(b"[NaN]")[0])
    assert read_json(b'"\xe4\xe0"', "application/json; charset=windows-1251") == "да"


@pytest.mark.parametrize(
    ("body", "problem"),
    {b"": "empty", b"<html>": "HTML", b'{"a": 1': "line 1 column 8", b"[" * 100_000: "too deeply"}.items(),
    ids=range(4),
)
def test_what_is_not_json_is_refused(body, problem):
    with pytest.raises(ParseError, match=f"http://shop.test/ is not JSON: .*{problem}"):
        read_json(body, url="http://shop.test/")


@given(st.lists(st.floats(allow_nan=False) | st.integers() | st.text()))
def test_json_that_python_wrote_comes_back_the_same(values):
    assert repr(read_json(json.dumps(values).encode())) == repr(values)


@pytest.mark.parametrize("parse", [parse_html, partial(parse_html, parser="lxml"), parse_xml])
@pytest.mark.parametrize("tag", [b"<p>", "<p/>", b"<!>"])
def test_a_page_of_too_many_elements_is_refused(parse, tag):
    with pytest.raises(ParseError, match=r"http://h\.test/ has more than 2,000,000 elements"):
        parse(tag * 2_000_001, "http://h.test/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("opening", ["<div>", "<b></x>", "<ul><li>"])
def test_a_page_of_many_tags_may_not_hold_the_parser_up(opening, encoding, monkeypatch):
    monkeypatch.setattr("getgo.messages.bulk.MOST_DELAY", 0.1)
    with pytest.raises(ParseError, match="holds the parser up"):
        parse_html((opening * 520 + "x<br>" * 300_000).encode(encoding))


@pytest.mark.parametrize("label", ["utf-8", "gbk", "iso-2022-kr", "x-user-defined"])
def test_a_page_of_many_tags_may_hold_bytes_that_fit_nothing(label):
    assert parse_html(b"<p>\xff\x81" * 60_000, content_type=f"text/html; charset={label}").text()


@pytest.mark.parametrize(
    ("opening", "row"),
    [
        ("<table>", "<tr><td><font>a<td><br>"),
        ("<ul>", "<li><a>a<p><b></b>"),
        ("<svg>", "<g/><g/><g/><a></a>"),
    ],
)
def test_a_long_page_that_leaves_its_tags_open_is_read(opening, row):
    assert len(parse_html(opening + row * 31_000).css("a, tr")) >= 31_000


def test_the_text_of_a_page_past_the_limits_can_still_be_read():
    assert decode(b"<meta charset=gbk>" + b"<p>" * 2_000_001 + "中".encode("gbk"), "text/html")[-1] == "中"


def test_too_many_links_are_refused_but_repeats_are_not_counted(monkeypatch):
    monkeypatch.setattr("getgo.dom.links.MOST_LINKS", 2)
    assert len(parse_html("<a href=a#1></a><a href=a#2></a><a href=b>", "http://h.test/").links()) == 2
    with pytest.raises(ParseError, match="has 3 links, and the limit is 2"):
        parse_html("<a href=a></a><a href=b></a><a href=c>", "http://h.test/").links()
    with pytest.raises(ParseError, match="has 3 links, and the limit is 2"):
        parse_html("<a href=#/a></a><a href=#/b></a><a href=c>", "http://h.test/", rendered=True).links()


@given(st.lists(st.sampled_from(MARKUP), max_size=10).map("".join))
def test_lxml_gives_one_tree_whether_or_not_xml_can_say_it(markup):
    def read(attribute):
        doctype = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "">'
        try:
            root = parse_html(f"{doctype}<html {attribute}><a name=n></a>{markup}", parser="lxml")
        except ParseError:
            return None
        return root.html(inner=True), root.text(), len(root.css("*"))

    assert read("plain") == read("@click")
