"""Texts, attributes, links and Markdown, on both trees."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.dom.links import resolve, web_links
from getgo.dom.parse import parse_html
from getgo.errors import ExtractError, NoMatch


@pytest.mark.parametrize(
    ("markup", "text"),
    {
        "<p>a<br>b</p><p>c</p>d": "a b c d",
        "<b>W</b><i>ord</i><!-- x -->s": "Words",
        " a\n\t b&nbsp;c ": "a b c",
        "a<script>x</script><style>y</style><template>z</template>b": "ab",
        "<table><tr><td>1</td><td>2</td></tr></table><ol><li>3</li></ol>": "1 2 3",
        "<x-y><template shadowrootmode=open><p>shown</p></template></x-y>": "shown",
    }.items(),
)
def test_text_is_what_a_reader_sees(parse, markup, text):
    assert parse(f"<title>T</title><div>{markup}</div>").text() == text


def test_a_script_that_is_asked_for_gives_its_source(parse):
    assert parse("<script>\nf('a  <b>')\n</script>").text("script") == "f('a  <b>')"


def test_the_parts_of_an_element(parse):
    root = parse('<p class="a  b" hidden>£5<s>£9</s>each &amp; <b>all</b></p>')
    p = root.first("p")
    assert p.own_text() == "£5 each &"
    assert (p.tag, p.attrs, p.parent.tag) == ("p", {"class": "a  b", "hidden": ""}, "body")
    assert [child.tag for child in p.children] == ["s", "b"]
    assert p.attr("class") == p.attr(name="class") == root.attr("p", "class") == "a  b"
    assert p.attr("hidden") == ""
    assert (p.html("b"), p.html("b", inner=True)) == ("<b>all</b>", "all")
    assert p.re(r"£(\d)") == ["5", "9"]
    assert root.re(r"\w+", "s, b") == ["9", "all"]
    assert (root.parent, p.page_url) == (None, "http://shop.test/dir/page?old=1")
    assert repr(p.first("b")) == "<Node b 'all'>"


def test_a_default_stands_in_for_a_miss(parse):
    root = parse("<p title=x></p>")
    for read in (root.text, root.own_text, root.html, root.url, root.js):
        assert read("b", default=7) == 7
        with pytest.raises(NoMatch):
            read("b")
    assert root.text("p", default=7) == ""
    assert root.attr("p", "id", default=None) is root.attr("b", "id", default=None) is None
    with pytest.raises(NoMatch, match=r"'p' on .* has no attribute 'titel'. Did you mean .title"):
        root.attr("p", "titel")


def test_a_template_is_inert_but_keeps_its_markup(parse):
    markup = "<ul><li>real</li><template><li>row</li><!--c--><template><a></a></template></template></ul>"
    root = parse(markup)
    assert len(root.css("li")) == len(root.xpath("//li")) == 1
    assert (
        root.links()
        == root.css("ul:has(a)")
        == root.css("ul:contains(row)")
        == root.xpath("//comment()")
        == []
    )
    assert root.html("ul") == markup
    assert root.first("li").lxml.text == "real"


def test_links_are_absolute_web_pages_each_once(parse):
    hrefs = [
        "\n /p\n",
        "http://[site]/",
        "mailto:a@b.test",
        "javascript:go()",
        "/ok#1",
        "/ok#2",
        "q",
        "?n=2",
        "#top",
    ]
    hrefs += ["//my_shop.h.test", "http://ab--1.h.test", "HTTPS://bücher.test:443", "/get?sig=a%2Fb%3A"]
    root = parse("".join(f'<a href="{href}">x</a>' for href in hrefs) + "<a name=anchor>x</a>")
    assert (
        root.links("a")
        == root.links()
        == [
            "http://shop.test/p",
            "http://shop.test/ok",
            "http://shop.test/dir/q",
            "http://shop.test/dir/page?n=2",
            "http://shop.test/dir/page?old=1",
            "http://my_shop.h.test/",
            "http://ab--1.h.test/",
            "https://xn--bcher-kva.test/",
            "http://shop.test/get?sig=a%2Fb%3A",
        ]
    )


@pytest.mark.parametrize(
    ("head", "url"),
    {
        '<!-- <base href="/old/"> -->': "http://shop.test/dir/p",
        '<base href="../new/"><base href="/no/">': "http://shop.test/new/p",
        '<template><base href="/no/"></template>': "http://shop.test/dir/p",
        '<base href="http://[bad]/">': "http://shop.test/dir/p",
        '<base href="javascript:x">': "http://shop.test/dir/p",
    }.items(),
)
def test_only_a_real_base_moves_links(parse, head, url):
    root = parse(f'{head}<a href="p">x</a>')
    assert [root.url("a")] == root.links() == [root.resolve("p")] == [url]


def test_a_gbk_page_sends_its_queries_in_gbk(parse):
    root = parse('<a href="/s?q=中">x</a>'.encode("gbk"), content_type="text/html; charset=gb2312")
    assert root.links() == [root.url("a")] == ["http://shop.test/s?q=%D6%D0"]


def test_url_reads_href_src_or_the_link_inside(parse):
    root = parse(
        '<h3><a href="a#x">a</a></h3><img src="i.png"><p>none</p><b><a href="http://[x]">bad</a></b>'
    )
    assert root.url("h3") == root.url("a") == "http://shop.test/dir/a#x"
    assert root.links("h3, img, p") == ["http://shop.test/dir/a", "http://shop.test/dir/i.png"]
    assert root.url("b a", default=None) is None
    with pytest.raises(NoMatch, match="has no href or src"):
        root.url("p")
    with pytest.raises(ExtractError, match="which is no URL"):
        root.url("b a")


def test_a_relative_link_on_a_page_without_a_url_says_so():
    with pytest.raises(ExtractError, match="Give the page's url"):
        parse_html("<a href=#p>").url("a")


HREFS = st.lists(
    st.sampled_from([*"aZ1./\\?#: \t\né_%", "..", "http:", "https://", "\ud800"]), max_size=5
).map("".join)
BASES = st.sampled_from(
    ["http://a/", "http://a/b/c", "https://a:8/b/d?e=/f", "http://a/b/#x/y", "ftp://a/b", ""]
)


@given(BASES, st.lists(HREFS, max_size=6))
def test_shared_joins_give_what_joining_each_link_gives(base, hrefs):
    urls = [(resolve(base, href) or "").partition("#")[0] for href in hrefs]
    expected = [url for url in dict.fromkeys(urls) if url.startswith(("http://", "https://"))]
    assert web_links(base, hrefs, "UTF-8") == expected


def test_markdown_has_absolute_links_and_leaves_the_page_alone(parse):
    root = parse(
        '<title>T</title><h1>Hi</h1><script>x</script><p><a href="a">b</a> <img src="/i" alt="c"></p>'
    )
    assert root.markdown() == "# Hi\n\n[b](http://shop.test/dir/a) ![c](http://shop.test/i)"
    assert root.markdown("a") == "[b](http://shop.test/dir/a)"
    assert root.attr("a", "href") == "a"


def test_lxml_gives_a_real_element_of_the_whole_page(parse):
    root = parse('<p @click="go" x-on:y=1>a\fb<!-- c -- d --><fb:like>e</fb:like>f</p><p id=last></p>')
    element = root.first("p").lxml
    assert element.text_content().split() == ["a", "bef"]
    assert element.items() == [("@click", "go"), ("x-on:y", "1")]
    assert element.getnext() is root.first("#last").lxml
    assert element.getroottree().getroot() is root.lxml


def test_mypy_sees_when_a_read_may_be_none(tmp_path):
    program = """from typing import assert_type
from getgo.dom.node import Node
def read(n: Node) -> None:
    assert_type((n.text("a"), n.url(), n.attr("a", "b"), n.html(inner=True)), tuple[str, str, str, str])
    assert_type(n.text("a", default=None), str | None)
    assert_type(n.attr("b", default=None), str | None)
    assert_type(n.url("a", default=""), str)"""
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--follow-imports=silent",
        f"--cache-dir={tmp_path}",
        "-c",
        program,
    ]
    checked = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
