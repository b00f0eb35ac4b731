import io
import logging
import sqlite3
import time
from datetime import date
from decimal import Decimal

import pytest
from aiohttp import web

from getgo import Response, Scraper, UsageError, crawl, load_rules
from getgo.dryrun.trace import trace_page
from getgo.pages.starts import read_urls

TITLE = '[[page]]\n[page.fields]\ntitle = "h1"\n'


def test_a_rules_file_has_every_source_and_type(site, rules, kept):
    site.page("/price", '{"now": "1.234,50 €"}', type="application/json")
    site.page(
        "/p/7",
        "<h1>Hat</h1><time>03/04/2026</time><i>Yes</i><script>var p = {n: [1, 2]}</script>"
        "<dl><dt>a<dd>1</dl><dl><dt>b<dd>2</dl>",
    )
    loaded = rules(f"""
        start = "{site.url("/p/7")}"
        [[page]]
        url = "/p/{{id}}"
        [page.fields]
        "Product name" = {{ xpath = "//h1" }}
        id = {{ param = "id", type = "int" }}
        from = {{ request = "url" }}
        day = {{ css = "time", type = "date", order = "dmy" }}
        new = {{ css = "i", type = "bool" }}
        rank = {{ css = "h1", map = {{ Hat = 1 }} }}
        sizes = {{ js = "p", json = "$.n" }}
        fee = {{ css = ".fee", type = "decimal", default = 0.1 }}
        price = {{ ajax = "/price?id={{id}}", json = "$.now", type = "decimal" }}
        specs = {{ css = "dl", list = true, fields.name = "dt", fields.value = "dd" }}
    """)
    report = crawl(loaded, to=kept)
    assert kept == [
        {
            "Product name": "Hat",
            "id": 7,
            "from": site.url("/p/7"),
            "day": date(2026, 4, 3),
            "new": True,
            "rank": 1,
            "sizes": [1, 2],
            "fee": Decimal("0.1"),
            "price": Decimal("1234.50"),
            "specs": [{"name": "a", "value": "1"}, {"name": "b", "value": "2"}],
        }
    ]
    assert report.fill_rates["items.specs.value"] == 1


def test_two_pages_with_one_name_fill_one_row(site, rules, tmp_path):
    site.page("/", '<li><a href="/p/1">Hat</a>')
    site.page("/p/1", "<b>007</b>")
    loaded = rules("""
        [[page]]
        name = "product"
        url = "/"
        each = "li"
        key = "url"
        fields = { url = { css = "a", follow = true }, name = "a" }
        [[page]]
        name = "product"
        key = "url"
        fields = { url = { request = "url" }, code = "b" }
    """)
    report = crawl(loaded, site.url(), tmp_path / "out.db")
    assert sqlite3.connect(tmp_path / "out.db").execute("select name, code from product").fetchall() == [
        ("Hat", "007")
    ]
    assert "product#2.code" in report.fill_rates


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ('strat = "http://h.test"\n' + TITLE, 1, 'Did you mean "start"'),
        ('start = [\n"http://h.test",\n"h.test",\n]\n' + TITLE, 1, "not an absolute"),
        ("[settings]\n\nper_hots = 2\n" + TITLE, 3, 'Did you mean "per_host"'),
        ('[settings]\ndelay = "slow"\n' + TITLE, 2, "setting delay"),
        ('[settings]\nchromium = "/bin/true"\n' + TITLE, 2, "runs no code"),
        ('[settings]\nplugins = ["x"]\n' + TITLE, 2, "runs no code"),
        ('[settings]\nclient = "x"\n' + TITLE, 2, "runs no code"),
        ('[settings]\npipelines = ["os.system"]\n' + TITLE, 2, "only in Python"),
        ('[settings]\nrender = { wait_fr = "a" }\n' + TITLE, 2, 'Did you mean "wait_for"'),
        ('[settings]\nstart = "http://h.test"\n' + TITLE, 2, "top of the file"),
        ('[login]\nurl = "http://h.test"\nfeilds = {}\n' + TITLE, 3, 'Did you mean "fields"'),
        ('[login]\nurl = "${GETGO_UNSET}"\n' + TITLE, 2, "GETGO_UNSET is not set"),
        ('sitemap = { url = "http://h.test", sinse = 1 }\n' + TITLE, 1, 'Did you mean "since"'),
        (TITLE + '[[page]]\nfolow = "a"', 5, 'Did you mean "follow"'),
        (TITLE + '[[page]]\nurl = "p/{n}"', 5, "start with /"),
        (TITLE + '[[page]]\neach = "a["', 5, "not a valid selector"),
        (TITLE + '[[page]]\nfollow = [{ jsn = "$" }]', 5, 'Did you mean "json"'),
        (TITLE + '[[page]]\nfollow = "a"\nclient = "x"', 6, "runs no code"),
        (TITLE + '[[page]]\nname = "x"', 4, "no .page.fields."),
        (TITLE + 'price = "p["', 4, "items.price: .* not a valid selector"),
        (TITLE + 'price = ""', 4, "selector is empty"),
        (TITLE + "price = 3", 4, "a field is a selector"),
        (TITLE + 'price = { css = "p", type = "decmal" }', 4, 'Did you mean "decimal"'),
        (TITLE + 'price = { css = "p", list = "yes" }', 4, "Expected `bool`"),
        (TITLE + 'price = { css = "p", convert = "os.system" }', 4, "Python only"),
        (TITLE + 'price = { css = "p", type = "int", default = "x" }', 4, "default"),
        (TITLE + "price = { xpath = \"document('x')\" }", 4, "not a valid XPath"),
        (TITLE + 'price = { ajax = "/p/{titel}", css = "p" }', 4, 'Did you mean "title"'),
        (TITLE + 'n = { param = "n" }', 4, "url has no"),
        (
            TITLE + '[page.fields.a]\ncss = "a"\n[page.fields.a.fields.b]\ncss = "b"\nre = "("',
            8,
            "items.a.b: re",
        ),
        ('[[page]]\nkey = "titel"\nfields = { title = "h1" }', 2, 'Did you mean "title"'),
        ('[page]\nname = "x"', 1, "two pairs of brackets"),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_the_nearest_spelling(rules, text, line, message):
    with pytest.raises(UsageError, match=rf"rules\.toml:{line}: .*{message}"):
        rules(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "at least one"),
        (b"a = \n", "not valid TOML.*line 1"),
        (b'a = "\\d"', "single quotes"),
        ((TITLE + "# é").encode("cp1252"), "not UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 2**23, "characters long"),
        (None, "cannot be read"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_is_not_rules_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "r.toml").write_bytes(content)
    with pytest.raises(UsageError, match=rf"r\.toml: .*{message}"):
        load_rules(tmp_path / "r.toml")


def test_a_login_takes_its_secret_from_the_environment(site, rules, kept, monkeypatch):
    def login(request):
        if request.method == "GET":
            return "<form method=post><input name=password type=password></form>"
        return web.Response(headers={"Set-Cookie": "in=1"})

    monkeypatch.setenv("SECRET", 'hun"ter2')
    site.route("/", lambda request: f"<h1>{request.cookies.get('in')}</h1>")
    loaded = rules(
        f'[login]\nurl = "{site.route("/login", login)}"\nfields.password = "${{SECRET}}$${{A}}"\n{TITLE}'
    )
    crawl(loaded, site.url(), kept)
    assert kept == [{"title": "1"}]
    assert b"password=hun%22ter2%24%7BA%7D" in [hit.body for hit in site.hits]
    assert "ter2" not in repr(loaded)


@pytest.mark.parametrize("text", ['start = "${SECRET}"', 'settings.robots = "${SECRET}"'])
def test_no_error_echoes_a_secret(rules, monkeypatch, text):
    monkeypatch.setenv("SECRET", "hunter2")
    with pytest.raises(UsageError, match=r"\$\{SECRET\}") as caught:
        rules(f"{text}\n{TITLE}")
    assert "hunter2" not in str(caught.value) and caught.value.__context__ is None


def test_given_start_urls_and_settings_win_over_the_files(rules):
    loaded = rules('start = "http://a.test"\n[settings]\nper_host = 4\ndelay = 2\n' + TITLE)
    scraper = Scraper(loaded, ["http://b.test"], per_host=1, delay=None)
    assert [task.url for task in scraper.tasks] == ["http://b.test"]
    assert (scraper.settings["per_host"], scraper.settings["delay"]) == (1, 2)


def test_rules_may_start_from_a_sitemap(site, rules, kept):
    site.page("/sitemap.xml", f"{site.page('/a', '<h1>A</h1>')}\n{site.url('/b')}", type="text/plain")
    crawl(rules(f'sitemap = {{ url = "{site.url()}", match = "/a", since = 2020-01-01 }}\n{TITLE}'), to=kept)
    assert kept == [{"title": "A"}]


RESAVINGS = [
    lambda text: text,
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "\n\n" + text.replace("\n", " \t\n\n  "),
]


@pytest.mark.parametrize("resave", RESAVINGS)
def test_resaved_rules_url_lists_and_pages_give_the_same_result(site, kept, tmp_path, resave):
    url = site.page("/a", resave("<!doctype html>\n<h1>Café\nnoir</h1>\n"))
    (tmp_path / "r.toml").write_bytes(resave(TITLE).encode())
    (tmp_path / "urls.txt").write_bytes(resave(f"# shops\n{url}#top # the first\n").encode())
    crawl(load_rules(tmp_path / "r.toml"), read_urls(tmp_path / "urls.txt"), kept)
    assert kept == [{"title": "Café noir"}]


@pytest.mark.parametrize("line", ["h.test/b", "http://h.test/b\tShop B", "http://h.test/b http://h.test/c"])
def test_a_bad_line_in_a_url_list_is_named(line):
    urls = read_urls(io.StringIO(f'\ufeff"http://h.test/a"\n\n{line}\n'))
    assert next(urls) == "http://h.test/a"
    with pytest.raises(UsageError, match=r":3: .*h\.test/b"):
        next(urls)


def test_a_url_list_with_no_url_is_refused():
    with pytest.raises(UsageError, match="no URLs"):
        list(read_urls(io.StringIO("# nothing\n")))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_watched_crawl_takes_good_edits_and_reports_broken_ones(site, rules, kept, caplog, workers):
    text = '[[page]]\nfollow = "a"\nfields.title = "{}"'
    loaded = rules(text.format("h1"))

    def editing(selector, following):
        def answer(request):
            if selector:
                loaded.path.write_text(text.format(selector))
                time.sleep(1.05)
            return f'<h1>old</h1><h2>new</h2><a href="{following}"></a>'

        return answer

    site.route("/1", editing(None, "/2"))
    site.route("/2", editing("h2[", "/3"))
    site.route("/3", editing("h2", "/3"))
    with caplog.at_level(logging.WARNING, "getgo"):
        report = crawl(loaded, site.url("/1"), kept, watch=True, workers=workers)
    assert [item["title"] for item in kept] == ["old", "old", "new"]
    (warning,) = report.warnings
    assert "the old rules stay" in warning and "rules.toml:3" in warning and warning in caplog.text


def test_a_trace_shows_each_fields_matches_values_and_errors_and_the_links(rules):
    loaded = rules("""
        [[page]]
        url = "/p/{n}"
        follow = "a"
        [page.fields]
        price = { css = "b", type = "decimal" }
        count = { css = "i", type = "int" }
        name = ".titel"
        stock = { ajax = "/stock", json = "$.n" }
    """)
    body = "<b>£1.50</b><b>£2</b><i>many</i><p class=title></p><a href=2></a><a href=/about></a>".encode()
    trace = trace_page(loaded.pages[0], Response("http://h.test/p/1", body=body))
    ((price, count, name, stock),) = trace.items
    assert (price.matches, price.raw, price.value, price.error) == (2, "£1.50", Decimal("1.50"), None)
    assert count.raw == "many" and "no digits" in count.error
    assert (name.matches, name.error, stock.fetched) == (0, None, True)
    assert trace.links == ["http://h.test/p/2", "http://h.test/about"]


@pytest.mark.parametrize("option", ["each", "follow", "expect"])
def test_a_page_option_below_the_fields_is_not_taken_for_a_field(rules, option):
    with pytest.raises(UsageError, match=rf"rules.toml:4: items.{option}: it goes above"):
        rules(f'[[page]]\n[page.fields]\ntitle = "h1"\n{option} = "a"')
