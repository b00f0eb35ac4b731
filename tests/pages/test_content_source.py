from datetime import date

import pytest

from getgo import Model, Response, UsageError, content, css, load_rules
from getgo.dom.parse import parse_html

PROSE = "The harbour was built in 1820, and the town grew up around it over the next fifty years."
PAGE = f"""<html lang=en><meta property=article:published_time content=2024-03-01T10:00:00Z>
<nav><a href=/>Home</a></nav>
<article><h1>Harbour</h1><p>{PROSE} <a href=/map>See <b>the map</b></a></article>"""
RESPONSE = Response("https://town.test/a", body=PAGE.encode())
LINKED = f"{PROSE} [See **the map**](https://town.test/map)"


def test_a_class_reads_the_content_and_an_element_as_markdown():
    class Post(Model):
        title: str = content("title")
        day: date = content("date")
        author: str | None = content("author")
        body: str = content()
        first: str = css("p", markdown=True)

    post = Post.read(RESPONSE)
    assert (post.title, post.day, post.author) == ("Harbour", date(2024, 3, 1), None)
    assert (post.body, post.first) == (f"# Harbour\n\n{LINKED}", LINKED)


def test_records_are_read_as_markdown_too():
    class Item(Model):
        body: str = css("p", markdown=True)

    assert [each.body for each in Item.read_all(parse_html(PAGE, RESPONSE.url).css("article") * 30)] == [
        LINKED
    ] * 30


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ('{ content = "titel" }', 'content is one of .*"title"'),
        ('{ content = "text", markdown = true }', "markdown needs an element"),
        ('{ css = "p", markdown = true, html = true }', "both html and markdown"),
    ],
)
def test_rules_that_do_not_fit_are_refused(tmp_path, field, message):
    (path := tmp_path / "rules.toml").write_text(f"[[page]]\n[page.fields]\nbody = {field}")
    with pytest.raises(UsageError, match=message):
        load_rules(path)
