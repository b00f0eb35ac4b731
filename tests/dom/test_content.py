from getgo.dom.parse import parse_html

PROSE = "The harbour was built in 1820, and the town grew up around it over the next fifty years. "


def test_the_article_is_kept_and_the_furniture_is_not():
    page = parse_html(
        f"<html lang=en><nav><a href=/>Home</a></nav><article><h1>Harbour</h1><p>{PROSE}</article>"
    )
    content = page.content()
    assert (content.title, content.language) == ("Harbour", "en")
    assert content.markdown == f"# Harbour\n\n{PROSE.strip()}"
