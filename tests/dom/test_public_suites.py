"""Real pages as Chromium read them, and the public encoding and URL suites."""

import json

from getgo.dom.links import resolve
from getgo.dom.parse import parse_html
from getgo.messages.encoding import encoding_of, known_encoding


def saved_pages(data):
    for name, page in json.loads((data / "pages/chromium.json").read_bytes()).items():
        body = (data / "pages" / name).read_bytes()
        yield name, page, body, parse_html(body, page["url"], page["content_type"])


def test_every_text_is_as_chromium_has_it(data):
    results = [
        (name, selector, "".join(root.text(selector).split()), "".join(text.split()))
        for name, page, _, root in saved_pages(data)
        for selector, text in page["texts"]
    ]
    assert len(results) == 4856
    assert [result for result in results if result[2] != result[3]] == []


def test_every_link_is_as_chromium_has_it(data):
    count = 0
    for name, page, _, root in saved_pages(data):
        crawled = root.links()
        for selector, url in page["links"]:
            assert root.url(selector) == url, name
            assert url.partition("#")[0] in crawled
            count += 1
    assert count == 1240


def test_every_page_has_chromiums_encoding(data):
    for name, page, body, _ in saved_pages(data):
        assert encoding_of(body, page["content_type"]) == page["encoding"], name


def test_every_page_can_be_read_in_every_way(data):
    for name, _, _, root in saved_pages(data):
        assert [each.tag for each in root.lxml.iter("a", "p")] == [each.tag for each in root.css("a, p")], (
            name
        )
        assert root.markdown() or not root.text()
        for table in root.css("table"):
            assert len({tuple(row) for row in table.table()}) <= 1
        for node in root.css("form"):
            assert isinstance(node.form().fields, dict)


def test_the_html5lib_encoding_cases(data):
    cases = [
        case.split(b"\n#encoding\n")
        for file in sorted((data / "encoding").glob("*.dat"))
        for case in file.read_bytes().split(b"#data\n")[1:]
    ]
    assert len(cases) == 82
    wrong = [
        (body[:200], encoding_of(body, "text/html"))
        for body, label in cases
        if encoding_of(body, "text/html") != known_encoding(label.split()[0].decode())
    ]
    assert wrong == []


def test_the_web_platform_url_cases(data):
    cases = [
        case for case in json.loads((data / "url/urltestdata.json").read_bytes()) if isinstance(case, dict)
    ]
    assert len(cases) == 891
    results = [(case, resolve(case["base"] or "", case["input"])) for case in cases]
    assert [(case["input"], case["base"], url) for case, url in results if url != case.get("href")] == []
