import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo import ExtractError, Page, Response, SelectorError, UsageError, param
from getgo.pages.read.jsonpath import JSONPath
from getgo.pages.spec.template import UrlPattern, UrlTemplate, with_parameter
from getgo.urls import normalize


@pytest.mark.parametrize(
    ("template", "url", "params"),
    [
        ("https://h.test/{user}/{repo}", "https://h.test/a/b", {"user": "a", "repo": "b"}),
        ("https://h.test/{user}/{repo}", "http://www.h.test/a/b/?tab=x", {"user": "a", "repo": "b"}),
        ("https://h.test/{user}/{repo}", "https://h.test/a/b/c", None),
        ("https://h.test/{user}", "https://h.test.other.test/a", None),
        ("https://{lang}.h.test/", "https://de.h.test/", {"lang": "de"}),
        ("http://H.test:8000/a", "http://h.test:8000/a", {}),
        ("http://h.test:8000/a", "http://h.test/a", None),
        ("/", "http://any.test/", {}),
        ("/", "http://any.test/a", None),
        ("/docs/{page:path}.html", "http://h.test/docs/a/b.html", {"page": "a/b"}),
        ("/docs/{page:path}.html", "http://h.test/docs/aXhtml", None),
        ("/docs/{page:path}", "http://h.test/docs/", {"page": ""}),
        ("/p/{slug}-{id:int}", "http://h.test/p/red-hat-12", {"slug": "red-hat", "id": "12"}),
        ("/p/{id:int}-{slug}", "http://h.test/p/12-red-hat", {"id": "12", "slug": "red-hat"}),
        ("/p/{id:int}", "http://h.test/p/new", None),
        ("/bücher/{name}", "http://h.test/b%c3%bccher/a%20b%2Fc", {"name": "a b/c"}),
        ("/s?q={q}&page={n}", "http://h.test/s?page=2&x=1&q=a+b%26c", {"q": "a b&c", "n": "2"}),
        ("/s?q={q}&page={n}", "http://h.test/s?q=a", None),
        ("/s?q={q}&page={n?}", "http://h.test/s?q=a", {"q": "a"}),
        ("/index.php?route=product", "http://h.test/index.php?route=cart", None),
    ],
)
def test_a_pattern_gives_the_parameters_of_the_urls_that_fit(template, url, params):
    assert UrlPattern(template).match(normalize(url)) == params


@pytest.mark.parametrize(
    "template",
    ["page/{n}", "/{a}/{a}", "/{a", "/{}", "/{a:pth}", "/{a?}", "/s?{a}=1", "/{a}{b}", "/{a:path}/{b:path}"],
)
def test_a_bad_pattern_is_refused(template):
    with pytest.raises(UsageError):
        UrlPattern(template)


@given(st.text(min_size=1).filter(lambda text: text.strip(".")), st.text())
def test_what_is_filled_into_a_template_is_matched_back_unchanged(segment, query):
    text, values = "/p/{a}/x?q={b}", {"a": segment, "b": query}
    assert UrlPattern(text).match(normalize("http://h.test" + UrlTemplate(text).fill(values))) == values


def test_a_very_long_link_is_refused_without_trying_every_split():
    assert not UrlPattern("/{a}-{b}-{c}-{d}.html").fits("http://h.test/" + "a-" * 50_000)


def test_setting_a_query_parameter_leaves_the_others_as_they_were():
    assert (
        with_parameter("http://h.test/?s=%E9+x&at=1&c", "at", "a+/") == "http://h.test/?s=%E9+x&c&at=a%2B%2F"
    )


def test_jsonpath_passes_the_compliance_suite(data):
    cases = json.loads((data / "jsonpath" / "cts.json").read_text(encoding="utf-8"))["tests"]
    wrong = []
    for case in cases:
        try:
            found = JSONPath(case["selector"]).find(case.get("document"))
        except SelectorError:
            found = "invalid"
        if found not in (
            ["invalid"] if "invalid_selector" in case else case.get("results") or [case["result"]]
        ):
            wrong.append(case["name"])
    assert (len(cases), wrong) == (703, [])


@pytest.mark.parametrize(
    ("encoding", "escaped", "text"),
    [
        ("GBK", "%D6%D0", "中"),
        ("GBK", "%CD%A8", "通"),
        ("GBK", "%E4%B8%AD%E5%9B%BD", "中国"),
        ("GBK", "%D6%D0%26%23128512%3B", "中😀"),
        ("windows-1251", "%E4%E0+%E4%E0", "да да"),
        ("windows-1252", "caf%C3%A9", "café"),
    ],
)
def test_a_parameter_is_in_utf8_or_in_the_encoding_of_its_page(encoding, escaped, text):
    class Search(Page, url="/s?q={q}"):
        q: str = param()

    page = Response(f"http://h.test/s?q={escaped}", body=f"<meta charset={encoding}>".encode())
    assert Search.read(page).q == text


def test_a_parameter_in_no_known_encoding_is_refused():
    class Search(Page, url="/s?q={q}"):
        q: str = param()

    with pytest.raises(ExtractError, match="neither UTF-8"):
        Search.read(Response("http://h.test/s?q=%D6%D0", body=b"<meta charset=utf-8>"))
