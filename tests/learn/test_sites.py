import json

import pytest
from servers import need

from getgo import Response
from getgo.dom.parse import parse_html
from getgo.learn import learn


@pytest.fixture
def learn_and_run(getgo, tmp_path):
    def learn_and_run(url, *pairs):
        learnt = getgo("learn", url, *pairs)
        assert learnt.returncode == 0, learnt.stderr
        (rules := tmp_path / "rules.toml").write_text(learnt.stdout, "utf-8")
        ran = getgo("run", rules)
        assert ran.returncode == 0, ran.stderr
        return learnt.stderr, [json.loads(line) for line in ran.stdout.splitlines()]

    return learn_and_run


def quote_values(quote):
    tags = [each.text() for each in quote.css("a.tag")]
    return {
        "text": quote.text(".text")[1:40],
        "author": quote.text(".author").lower(),
        "tags": ",".join(tags),
    }


@pytest.mark.parametrize("page", ["", "page/1/", "page/6/", "page/10/"])
def test_one_quote_from_any_page_gives_all_100(site, data, learn_and_run, page):
    folder = data / "sites" / "quotes"
    values = quote_values(parse_html((folder / page / "index.html").read_bytes()).first("div.quote"))
    told, items = learn_and_run(site.folder(folder) + page, *map("=".join, values.items()))
    assert "10 records" in told
    assert "author  10/10" in told
    assert len(items) == len({item["text"] for item in items}) == 100


def test_one_book_gives_all_980(site, data, learn_and_run):
    _, items = learn_and_run(site.folder(data / "sites" / "books"), "title=A Light in the ...", "price=51.77")
    assert len(items) == 980
    assert items[0]["title"] == "A Light in the Attic"
    assert not any(item["title"].endswith(" ...") for item in items)


def test_a_book_from_a_later_page_leads_back_to_the_first(site, data, learn_and_run):
    folder = data / "sites" / "books"
    # The site serves its first page here too; the saved copy lacks that address.
    site.page(
        "/catalogue/page-1.html", (folder / "index.html").read_text("utf-8").replace('"catalogue/', '"')
    )
    url = site.folder(folder) + "catalogue/page-3.html"
    _, items = learn_and_run(url, "title=slow states of collapse", "price=£57.31")
    assert len(items) == 980


def test_a_value_that_a_script_computes_is_learnt_with_render(site, getgo, learn_and_run):
    need("chromium", "chromium")
    script = "for (n of [2, 3]) document.body.innerHTML += `<p class=sum><b>N${n}</b><i>${n * 111}</i></p>`"
    url = site.page("/", f"<body><script>{script}</script>")
    assert "--render" in getgo("learn", url, "name=N2", "sum=222").stderr
    _, items = learn_and_run(url, "name=N2", "sum=222", "--render")
    assert items == [{"name": "N2", "sum": 222}, {"name": "N3", "sum": 333}]


def test_every_book_on_a_page_teaches_the_same_rules(data):
    response = Response("http://books.test/", body=(data / "sites/books/index.html").read_bytes())
    books = parse_html(response.body).css("article")
    rules = {
        learn(response, {"title": each.text("h3"), "price": each.text(".price_color")}).rules
        for each in books
    }
    assert rules == {
        'start = ["http://books.test/"]\n\n[[page]]\nname = "product_pod"\neach = "article.product_pod"\n'
        'follow = ["li.next a"]\nkey = ["url"]\n\n[page.fields]\ntitle = "h3 a::attr(title)"\n'
        'price = { css = "p.price_color", type = "decimal" }\n'
        'url = { css = "h3 a::attr(href)", type = "url" }\n'
    }


def test_a_missing_value_exits_1_and_prints_no_rules(site, getgo):
    result = getgo("learn", site.page("/", "<h1>Anvils</h1>"), "title=Anvlis")
    assert (result.returncode, result.stdout) == (1, "")
    assert "'Anvils'" in result.stderr
    assert "--render" in result.stderr


def test_a_value_without_quotes_exits_2_and_says_so(site, getgo):
    result = getgo("learn", site.url(), "title=Two", "words")
    assert (result.returncode, site.hits) == (2, [])
    assert "in quotes" in result.stderr


def test_rules_from_a_file_run_on_a_given_url(site, getgo, tmp_path):
    markup = "<li><b>A</b><i>x</i><i>y</i><li><b>B</b><i>z</i>"
    (saved := tmp_path / "saved.html").write_text(markup)
    (rules := tmp_path / "rules.toml").write_text(getgo("learn", saved, "name=A", "tag=x", "tag=y").stdout)
    lines = getgo("run", rules, site.page("/", markup)).stdout.splitlines()
    assert list(map(json.loads, lines)) == [{"name": "A", "tag": ["x", "y"]}, {"name": "B", "tag": ["z"]}]
