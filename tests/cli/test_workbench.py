"""`getgo get`, `getgo shell` and `getgo try`."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

PAGE = """<title>Teas</title><h1>All <b>teas</b></h1>
<ul><li><a href="/a">Assam</a><li><a href="b" title="Black">Ceylon</a></ul>
<table><tr><th>Name<th>Price<tr><td>[red]Assam[/red]<td>3<tr><td>Ceylon\x1b[2J<td>4</table>
<script type="application/ld+json">{"@type": "Product", "name": "Assam"}</script>"""


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        (["li"], "Assam\nCeylon"),
        (["a", "--attr", "title"], "Black"),
        (["a::attr(href)"], "/a\nb"),
        (["h1", "--html"], "<h1>All <b>teas</b></h1>"),
        (["h1", "--markdown"], "# All **teas**"),
        (["//a/@href"], "/a\nb"),
        (["li:last", "--links"], "{origin}/b"),
        (["--links"], "{origin}/a\n{origin}/b"),
        (["--json-ld"], '{"@type":"Product","name":"Assam"}'),
        (["--tables"], '{"Name":"[red]Assam[/red]","Price":"3"}\n{"Name":"Ceylon\\u001b[2J","Price":"4"}'),
        (["td:contains(Ceylon)"], "Ceylon\\x1b[2J"),
    ],
)
def test_get_prints_the_same_from_a_url_a_file_and_stdin(getgo, site, write, words, printed):
    url = site.page("/", PAGE)
    for source in ([url], [write("a.html", PAGE), "--url", url], ["-", "--url", url]):
        result = getgo("get", *source, *words, input=PAGE)
        assert (result.exit_code, result.stdout.strip()) == (0, printed.replace("{origin}", site.origin))


def test_get_alone_prints_markdown_or_json(getgo, site):
    assert f"[Assam]({site.origin}/a)" in getgo("get", site.page("/", PAGE)).stdout
    api = site.page("/api", '{"teas": [{"name": "Assam"}, {"name": "Ceylon"}]}', type="application/json")
    assert len(json.loads(getgo("get", api).stdout)["teas"]) == 2
    mislabelled = site.page("/api.php", '{"a_b": [1]}', type="text/html")
    assert json.loads(getgo("get", mislabelled).stdout) == {"a_b": [1]}
    assert getgo("get", api, "$.teas[*].name").stdout == "Assam\nCeylon\n"


def test_get_reads_xml_as_xml(getgo, write):
    feed = write("a.xml", "<rss><item><link>http://shop.test/1</link></item></rss>")
    assert getgo("get", feed, "item link").stdout == "http://shop.test/1\n"


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["p .prise"], "Similar classes in the page: .price"),
        (["b", "--attr", "clas"], 'Did you mean "class"'),
        (["--tables"], "no table"),
        (["--json-ld"], "no JSON-LD"),
        (["--links"], "--url"),
        (["$.a"], "not JSON"),
    ],
)
def test_get_exits_1_and_says_why_nothing_matched(getgo, write, words, told):
    result = getgo("get", write("a.html", '<p><b class="price">3</b><a href="/x">x</a>'), *words)
    assert (result.exit_code, result.stdout) == (1, "")
    assert told in result.stderr


def test_get_takes_the_fetch_flags_and_fails_on_an_error_status(getgo, site):
    result = getgo("get", site.page("/", "no", status=403), "-H", "X-Key: 1", "--cookies", "a=2")
    assert (result.exit_code, result.stdout) == (1, "")
    assert (site.hits[0].headers["X-Key"], site.hits[0].headers["Cookie"]) == ("1", "a=2")


def test_a_drawn_table_shows_scraped_text_as_text(write, on_terminal):
    sent, _ = on_terminal("get", write("a.html", PAGE), "--tables")
    assert "[red]Assam[/red]" in sent
    assert "Ceylon\\x1b[2J" in sent


def test_the_shell_has_the_page_and_keeps_headers_to_its_origin(site, make_site, spawn):
    other = make_site()
    site.page("/b", "<h1>Second</h1>")
    process = spawn("shell", site.page("/", PAGE), "-H", "X-Key=secret", stdin=subprocess.PIPE)
    typed = ["root.text('h1'), response.status", "fetch('b')", "root.text('h1')", f"fetch({other.url()!r})"]
    printed = process.communicate("\n".join(typed) + "\n")[0]
    assert re.search(r"\('All teas', 200\).*'Second'", printed, re.DOTALL)
    assert ["X-Key" in hit.headers for hit in (*site.hits, *other.hits)] == [True, True, False]


def test_try_shows_matches_raw_and_converted_values_and_stores_nothing(getgo, shop):
    result = getgo("try", "shop.toml", shop.url("/p/1"))
    assert result.exit_code == 0
    assert ["price", "1", '"£1.50"', "1.50"] in [line.split() for line in result.stdout.splitlines()]
    assert sorted(os.listdir()) == ["shop.py", "shop.toml"]


def test_try_lists_links_without_following_them(getgo, shop, make_site):
    away = make_site()
    shop.page("/", f'<a href="/p/1">1</a><a href="/about">us</a><a href="{away.url("/p/2")}">2</a>')
    shown = getgo("try", "shop.toml", shop.url()).stdout
    assert f"Would follow 1 link:\n  {shop.url('/p/1')}\n" in shown
    assert "no page's url matches: 1 link" in shown
    assert "out of scope: 1 link" in shown
    assert (shop.paths, away.hits) == (["/"], [])


def test_try_shows_the_item_that_fails(getgo, write):
    rules = write("a.toml", '[[page]]\nname = "n"\neach = "li"\nfields = { n = { css = "b", type = "int" } }')
    page = write("a.html", "<li><b>1</b><li><b>many</b><li><b>3</b><li>")
    result = getgo("try", rules, page)
    assert result.exit_code == 1
    assert "Item 2 of 4" in result.stdout
    assert "misses in 1 of the items" in result.stdout
    assert getgo("try", rules, page, "--all").stdout.count("Item ") == 4


def test_try_names_the_step_of_each_that_fails(getgo, write):
    rules = write("a.toml", '[[page]]\nname = "n"\neach = "ul li.tea"\nfields = { n = "b" }')
    result = getgo("try", rules, write("a.html", '<ul><li class="teas"><b>1</b></ul>'))
    assert result.exit_code == 1
    assert "then 'li.tea' matches none. Similar classes in the page: .teas" in result.stdout


def test_a_saved_page_is_the_start_page_unless_told_otherwise(getgo, shop, write):
    page = write("a.html", '<h1>Tea</h1><p class="price">2</p><a href="/p/9">more</a>')
    assert getgo("try", "shop.toml", page).stdout.startswith("front on")
    assert getgo("try", "shop.toml", page, "--page", "product").stdout.startswith("product on")
    assert getgo("try", "shop.toml", page, "--url", shop.url("/p/5")).stdout.startswith("product on")
    assert shop.hits == []


def test_try_fails_on_an_error_status_or_no_answer(getgo, shop):
    refused = getgo("try", "shop.toml", shop.page("/p/1", '<h1>A</h1><p class="price">1</p>', status=403))
    assert refused.exit_code == 1
    assert "Error: HTTP 403" in refused.stdout
    dropped = getgo("try", "shop.toml", shop.raw("/p/2", b""), "--retries", "0")
    assert (dropped.exit_code, dropped.stdout) == (1, "")


def test_try_makes_a_pages_further_requests_only_for_a_url_and_keeps_no_download(getgo, site, write):
    rules = """
    [[page]]
    name = "tea"
    [page.fields]
    name = "h1"
    stock = { ajax = "/stock", json = "$.n", type = "int" }
    photo = { css = "img", download = "photos" }
    """
    markup = '<h1>Assam</h1><img src="/a.png">'
    site.page("/stock", '{"n": 7}')
    site.page("/a.png", b"png", type="image/png")
    offline = getgo("try", write("a.toml", rules), write("a.html", markup), "--url", site.url())
    assert (offline.exit_code, site.hits) == (0, [])
    assert "(not read)" in offline.stdout
    assert '"stock":7' in getgo("try", "a.toml", site.page("/", markup)).stdout
    assert not list(Path().rglob("*.png"))


def test_try_shows_a_tasks_items_and_follow_ups(getgo, shop):
    assert (
        f"Would follow 3 links:\n  Product {shop.url('/p/1')}" in getgo("try", "shop.py", shop.url()).stdout
    )
    product = ["try", "shop.py", shop.url("/p/2"), "--task", "Product"]
    assert "--with rank=VALUE" in getgo(*product).stderr
    assert getgo(*product, "--with", "rank=high").exit_code == 2
    assert '{"name":"Tea 2","price":"£2.50","rank":4}' in getgo(*product, "--with", "rank=4").stdout
    assert shop.paths == ["/", "/p/2"]


def test_try_takes_the_first_start_page_or_asks_for_one(getgo, shop, write):
    assert getgo("try", "shop.toml").stdout.startswith(f"front on {shop.url()} ")
    asked = getgo("try", write("a.toml", '[[page]]\nfields = { name = "h1" }'))
    assert (asked.exit_code, "lists no start URL" in asked.stderr) == (2, True)


def test_try_says_where_to_see_a_field_that_needs_a_request(getgo, shop, write):
    rules = write("a.toml", '[[page]]\nfields = { price = { ajax = "/p/2", css = ".price" } }')
    live = getgo("try", rules, shop.url()).stdout
    assert "(see below)" in live and "£2.50" in live
    saved = getgo("try", rules, write("a.html", "<p>"), "--url", shop.url()).stdout
    assert "(not read)" in saved and f"try {shop.url()} in place of the saved page" in saved


def test_get_prints_the_main_content_or_says_that_there_is_none(getgo, write):
    page = "<nav><a href=/>Home</a></nav><h1>Tea</h1><p>Assam is a strong black tea, grown by the river."
    result = getgo("get", write("a.html", page), "--content")
    assert result.stdout == "# Tea\n\nAssam is a strong black tea, grown by the river.\n"
    result = getgo("get", write("b.html", "<div id=app></div>"), "--content")
    assert (result.exit_code, "--render" in result.stderr) == (1, True)
