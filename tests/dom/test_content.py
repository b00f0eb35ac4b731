import random
from pathlib import Path

import pytest

from getgo.dom.parse import parse_html

URL = "https://town.test/notes/harbour"
WORDS = [
    "harbour",
    "town",
    "built",
    "river",
    "stone",
    "bridge",
    "market",
    "winter",
    "trade",
    "ships",
    "grew",
    "around",
    "years",
    "north",
    "road",
]
MENU = "".join(f"<li><a href=/{word}>Menu {word}</a></li>" for word in WORDS[:6])
APPS = Path(__file__).parents[3] / "shared/data/themes/apps"
POSTGRES, PYTHON = Path("/usr/share/doc/postgresql-doc-15/html"), Path("/usr/share/doc/python3.11/html")


def prose(seed, words=WORDS, gap=" ", stop="."):
    return gap.join(random.Random(seed).choices(words, k=45)).capitalize() + stop


def page(main, head="<meta property=og:type content=article>"):
    return f"""<!doctype html><html><head>{head}</head><body>
    <header><a href=/><img src=/logo.png alt=Logo></a><nav><ul>{MENU}</ul></nav></header>
    <main>{main}</main>
    <aside class=sidebar><h3>Popular</h3><ul>{MENU}</ul></aside>
    <div class=cookie-banner><p>We use cookies to improve this site, and you agree by reading on.</p></div>
    <footer><p>All rights are reserved by the publisher of this site.</p></footer></body></html>"""


def paragraphs(*seeds):
    return "".join(f"<p>{prose(seed)}</p>" for seed in seeds)


def content(markup, parser="html5"):
    return parse_html(markup, URL, parser=parser).content()


def saved(path):
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return parse_html(path.read_bytes(), f"https://docs.test/{path.name}")


ARTICLE = page(f"""<article><h1>The harbour</h1><div class=share><a href=/s>Share this</a></div>
    <div class=entry-content>{paragraphs(1, 2)}
    <figure><img data-src=/quay.jpg src="data:," alt=Quay><figcaption>The quay</figcaption></figure>
    <h2>Later <a href=#later>¶</a></h2>{paragraphs(3)}<p>See <a href=map>the map</a> for the north road.</p>
    {paragraphs(4)}</div></article>
    <div id=comments><div class=comment><p>What a fine piece, thank you for writing it.</p></div></div>""")


@pytest.mark.parametrize("parser", ["html5", "lxml"])
def test_an_article_comes_without_its_furniture(parser):
    assert content(ARTICLE, parser).markdown.split("\n\n") == [
        "# The harbour",
        prose(1),
        prose(2),
        "![Quay](https://town.test/quay.jpg)",
        "The quay",
        "## Later",
        prose(3),
        "See [the map](https://town.test/notes/map) for the north road.",
        prose(4),
    ]


def test_the_callers_tree_is_left_as_it_was():
    root = parse_html(ARTICLE, URL)
    before, found = root.html(), root.content()
    assert found.node.url("img") == "https://town.test/quay.jpg"
    assert found.node.lxml.findtext(".//h1") == found.title == "The harbour"
    assert found.markdown
    assert root.html() == before


@pytest.mark.parametrize(
    ("letters", "gap", "stop", "language"),
    [
        ("港口 城市 建于 河流 石桥 市场 冬天 贸易", "", "。", "zh"),
        ("みなと まちは かわの いしの はしを ふゆに", "", "。", "ja"),
        ("λιμάνι πόλη ποτάμι πέτρα γέφυρα αγορά", " ", ".", "el"),
    ],
)
def test_any_script_is_read(letters, gap, stop, language):
    texts = [prose(seed, letters.split(), gap, stop) for seed in range(4)]
    found = content(page("".join(f"<p>{text}</p>" for text in texts)))
    assert (found.text.split("\n"), found.language) == (texts, language)


def test_every_post_of_a_thread_is_kept():
    posts = "".join(f"<div class=post><div class=post-body>{paragraphs(n)}</div></div>" for n in range(8))
    text = content(page(f"<h1>Which road?</h1>{posts}")).text
    assert all(prose(n) in text for n in range(8))
    assert "Menu" not in text


def test_a_long_notice_about_cookies_does_not_outweigh_a_short_page():
    notice = f"<div id=consent-manager>{paragraphs(*range(2, 14))}</div>"
    assert content(f"<main><h1>The harbour</h1>{paragraphs(1)}</main>{notice}").markdown == (
        f"# The harbour\n\n{prose(1)}"
    )


def test_long_comments_do_not_outweigh_an_article():
    comments = "".join(f"<div><a href=/u/{n}>Ann</a>{paragraphs(n)}</div>" for n in range(10, 60))
    found = content(page(f"<h1>The harbour</h1>{paragraphs(*range(5))}<div id=comments>{comments}</div>"))
    assert found.markdown.split("\n\n") == ["# The harbour", *map(prose, range(5))]


def test_a_table_of_links_is_no_menu_whatever_its_class():
    rows = "".join(f"<tr><td>{n}<td><a href=/b/{n}>The {word} book</a>" for n, word in enumerate(WORDS))
    text = content(
        page(
            f"<h1>Top books</h1><p>As voted on by all our readers.</p><table class=tooltips>{rows}</table>",
            "",
        )
    ).text
    assert all(f"The {word} book" in text for word in WORDS)


def test_an_article_that_opens_in_a_dialog_is_found_by_its_title():
    title = "How the harbour came to be built"
    stream = "".join(f"<li><h3><a href=/{n}>Story {n}</a></h3>{paragraphs(n)}" for n in range(10, 30))
    markup = f"<div class=modal><form><h1>{title}</h1>{paragraphs(*range(5))}</form></div>"
    text = content(page(f"<ul>{stream}</ul>{markup}", f"<title>{title}</title>")).text
    assert all(prose(n) in text for n in range(5))


def test_each_entry_of_a_list_keeps_its_linked_title():
    entries = "".join(f"<div><h2><a href=/{n}>Story {n}</a></h2>{paragraphs(n)}</div>" for n in range(6))
    markdown = content(page(f"<h1>News</h1>{entries}")).markdown
    assert all(f"## [Story {n}](https://town.test/{n})\n\n{prose(n)}" in markdown for n in range(6))


def test_a_manual_keeps_its_short_parts_whatever_their_ids():
    found = content(
        page(
            f"""<h1>Client</h1><div class=toc><ul><li><a href=#cookies>Jump to cookies</a></ul></div>
            {paragraphs(1, 2)}<section id=cookies><h2>Cookies</h2><p>None.</p></section>
            <div class=highlight-python><pre>if a:\n    b()</pre></div>
            <table><tr><th>Key<th>Value<tr><td>a<td>1</table>
            <dl><dt class=sig><em>get</em>(<em>*args</em>)<dd>Gets.</dl><pre>done</pre>""",
            head="",
        )
    )
    assert found.markdown.split("\n\n")[3:] == [
        "## Cookies",
        "None.",
        "```python\nif a:\n    b()\n```",
        "| Key | Value |\n| --- | --- |\n| a | 1 |",
        "`get(*args)`",
        "Gets.",
        "```\ndone\n```",
    ]
    assert "if a:\n    b()\nKey\tValue\na\t1\n" in found.text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("", ""),
        ("<script>start()</script><div id=app></div>", ""),
        ("<body><noscript>You need to enable JavaScript to run this app.</noscript><div id=app></div>", ""),
        (f"<div id=app></div><footer>{paragraphs(1)}</footer>", ""),
        (f"<body><noscript>{paragraphs(1, 2)}</noscript>", f"{prose(1)}\n{prose(2)}"),
        ("Hi", "Hi"),
        ("<h1>Hi</h1>", "Hi"),
        ("<p>One<br>two</p>", "One\ntwo"),
        ("<div><span>Ann Lee</span><span>Editor</span></div>", "Ann Lee Editor"),
        (f"<form>{paragraphs(1)}</form>", prose(1)),
        (f"<nav><ul>{MENU}</ul></nav>", "\n".join(f"Menu {word}" for word in WORDS[:6])),
        ("<div>" * 1500 + "Deep", "Deep"),
    ],
    ids=lambda each: each[:20],
)
@pytest.mark.parametrize("parser", ["html5", "lxml"])
def test_a_page_with_little_in_it_gives_what_it_has(markup, text, parser):
    found = content(markup, parser)
    assert (found.text, found.author, found.date) == (text, None, None)
    assert found.node.text().split() == text.split()


def test_an_element_is_read_without_what_the_page_says_of_itself():
    markup = "<title>All</title><meta name=author content=Site>" + "".join(
        f"<article><h2>Part {n}</h2><time datetime=2024-03-0{n}>x</time>{paragraphs(n)}</article>"
        for n in (1, 2)
    )
    second = parse_html(markup).css("article")[1].content()
    assert (second.title, second.author, second.date) == ("Part 2", None, "2024-03-02")
    assert prose(2) in second.text
    assert prose(1) not in second.markdown


LINKED_DATA = """<script type=application/ld+json>{"@graph": [
    {"@type": "Article", "datePublished": "2024-03-01T23:00:00-08:00", "author": [{"@id": "#a"}, "Bo Wu"]},
    {"@type": "Person", "@id": "#a", "name": "Ann Lee"}]}</script>"""


@pytest.mark.parametrize(
    ("head", "byline", "author", "date"),
    [
        (LINKED_DATA, "", "Ann Lee, Bo Wu", "2024-03-01"),
        (
            "<script type=application/ld+json>{</script><meta name=author content='Ann Lee'>",
            "",
            "Ann Lee",
            None,
        ),
        (
            "<meta property=article:author content=https://x.test/ann>",
            "By Ann Lee on 1 March 2024",
            "Ann Lee",
            "2024-03-01",
        ),
        ("", "<a rel=author href=/a>Ann Lee</a> 01.03.2024", "Ann Lee", "2024-03-01"),
        ("", "2024年3月1日 作者：李安", "李安", "2024-03-01"),
        ("", "<article><footer><a rel=author>Ann Lee</a></footer></article>", "Ann Lee", None),
        ("", "<form><p class=comment-form-author>Name</p></form>", None, None),
        ("", "Published 3/21/2024", None, "2024-03-21"),
        ("", "03/04/2024", None, "2024-04-03"),
        ("<html lang=en-US>", "03/04/2024", None, "2024-03-04"),
        ("", "<p>9 May 2025<p>Published 1 March 2024", None, "2024-03-01"),
        ("", "<p>Ships" * 25 + "<p>Last updated: 1 March 2024", None, "2024-03-01"),
        ("", "<pre>SELECT DATE '1999-01-08'</pre>", None, None),
    ],
)
def test_author_and_date(head, byline, author, date):
    found = content(page(f"<h1>The harbour</h1><div>{byline}</div>{paragraphs(1, 2)}", head))
    assert (found.author, found.date) == (author, date)


@pytest.mark.parametrize(
    ("head", "main", "title"),
    [
        ("<title>The harbour | Town</title>", "<h1>Town</h1><h2>The harbour</h2>", "The harbour"),
        ("<title>The harbour - Town</title>", "", "The harbour"),
        ("<title>Manual</title>", "<h1>Install<a href=#install>#</a></h1>", "Install"),
        ("<meta property=og:title content='Boat hire'>", "<h1>Live your dream</h1>", "Boat hire"),
        ("<meta property=og:title content='Boat hire'>", "<h2>Why choose boat hire</h2>", "Boat hire"),
        ("<meta property=og:title content='Oak oar'>", "<h1>Oak oar <small>In stock</small></h1>", "Oak oar"),
        ("", "", None),
    ],
)
def test_title(head, main, title):
    assert content(page(main + paragraphs(1, 2), head)).title == title


def test_any_tag_soup_gives_only_words_of_the_page():
    chance = random.Random(1)
    parts = [
        "p",
        "div",
        "a",
        "h1",
        "h2",
        "pre",
        "li",
        "ul",
        "table",
        "tr",
        "td",
        "nav",
        "span",
        "b",
        "figure",
        "img",
        "br",
        "noscript",
        "button",
        "dl",
        "dt",
        "form",
    ]
    parts += ["div class=menu", "a href=#x", "div hidden", "div class=toc", "time", "span class=author"]
    for _ in range(300):
        pieces = (
            chance.choice([f"<{part}>", f"<{part}>", f"</{part.split()[0]}>", f" {chance.choice(WORDS)} "])
            for part in chance.choices(parts, k=chance.randrange(80))
        )
        root = parse_html("".join(pieces), URL)
        found = root.content()
        assert set(found.text.split()) <= set(found.node.text().split()) <= set(root.text().split())
        assert isinstance(found.markdown, str)
        assert found.author is None or found.author in root.text()


@pytest.mark.parametrize("theme", ["vector", "minerva", "timeless"])
def test_a_wiki_page_is_its_article_in_any_skin(theme):
    root = saved(APPS / f"mw-town.{theme}.html")
    markdown = root.content().markdown
    assert markdown.startswith("# Town 002\n\nTown 002\n\n|")
    assert [line for line in markdown.split("\n") if line.startswith("## ")] == [
        "## History",
        "## Economy",
        "## Notes",
    ]
    assert "| 2021 | 2 |" in markdown
    assert not any(word in markdown for word in ("action=edit", "Special:", "Retrieved from", "Contents"))


@pytest.mark.parametrize(
    ("path", "article", "furniture"),
    [
        *(
            (POSTGRES / name, "body > div:not(.navheader, .navfooter)", "[Prev]")
            for name in ("sql-comment.html", "functions-logical.html", "tutorial-sql.html")
        ),
        *(
            (PYTHON / "library" / name, ".body", "Report a Bug")
            for name in ("http.cookies.html", "constants.html", "text.html")
        ),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_a_real_manuals_page_is_whole_and_clean(path, article, furniture):
    root = saved(path)
    markdown = root.content().markdown
    assert markdown.split() == root.markdown(article).split()
    assert furniture not in markdown
    assert "¶" not in markdown
