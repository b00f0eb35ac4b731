import pickle
from dataclasses import asdict
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, ClassVar

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo import (
    ExtractError,
    KeepIfNone,
    Key,
    Link,
    Model,
    NoMatch,
    Page,
    Response,
    UsageError,
    ajax,
    css,
    field,
    js,
    json,
    json_ld,
    param,
    request,
    xpath,
)
from getgo.dom.parse import parse_html
from getgo.items.shape import shape_of
from getgo.pages.read.part import PageRead, Part
from getgo.pages.spec import fields

URL = "http://shop.test/p/7?ref=x"
HTML = """<head><base href="/b/"><meta property="og:image" content="i.png"></head>
<h1 title="T">Hat <small>red</small></h1><p class=price>£1,234.50</p><p class=empty></p>
<ul><li>Size: M<li>Weight: 12 g<li><a href="x#top">X</a><li><a href="mailto:a@h.test">mail</a></ul>
<time datetime="2026-03-04">today</time><div data-p='{"n": 3}'></div>
<script>var a = 1, b = {k: 'v', list: [1, 2],}; window.x = JSON.parse("{\\"y\\": 5}")</script>
<script id=state type="application/json">{"props": {"a<b": 1}}</script>
<script type="application/ld+json">{"@graph": [{"@type": "Product", "offers": {"price": "9.90"}}]}</script>"""


def model(annotation, spec):
    return type("M", (Model,), {"__annotations__": {"value": annotation}, "value": spec})


def value(annotation, spec, source=None):
    source = Response(URL, body=HTML.encode()) if source is None else source
    return model(annotation, spec).read(source).value


@pytest.mark.parametrize(
    ("annotation", "spec", "expected"),
    [
        (str, css("h1"), "Hat red"),
        (str, css("h1\xa0small"), "red"),
        (str, css("h1::text"), "Hat red"),
        (str, css("h1", own=True), "Hat"),
        (str, css("h1", html=True), "Hat <small>red</small>"),
        (str, css("small", html="outer"), "<small>red</small>"),
        (str, css("h1", attr="title"), "T"),
        (str, css("a::attr(href)"), "x#top"),
        (str, css("a", type="url"), "http://shop.test/b/x#top"),
        (str, css("[property='og:image']", type="url"), "http://shop.test/b/i.png"),
        (str, css("small", url="/colour/{value}"), "http://shop.test/colour/red"),
        (list[Link], css("a"), [Link("X", "http://shop.test/b/x#top")]),
        (Decimal, css(".price"), Decimal("1234.50")),
        (date, css("time", attr="datetime"), date(2026, 3, 4)),
        (int, css("li", re=r"Weight: (\d+)"), 12),
        (list[str], css("li", re=r"(\w+):"), ["Size", "Weight"]),
        (int, css("small", map={"red": 1}), 1),
        (str | None, css("small", map={"red": None}), None),
        (complex, css("li", re=r"\d+", convert=complex), 12 + 0j),
        (list[str], css("h1", convert=str.split, list=False), ["Hat", "red"]),
        (bool, css("h1", exists=True), True),
        (bool, css("h2", exists=True), False),
        (str | None, css("h2"), None),
        (str, css("h2", default="none"), "none"),
        (list[str], css("h2"), []),
        (list[str] | None, css("h2"), None),
        (str, css(".empty"), ""),
        (int | None, css(".empty"), None),
        (str, xpath("//h1/@title"), "T"),
        (int, xpath("count(//li)"), 4),
        (str, xpath("count(//li)"), "4"),
        (list[str], xpath("//li[a]"), ["X", "mail"]),
        (int, js("a"), 1),
        (dict, js("b"), {"k": "v", "list": [1, 2]}),
        (list[int], js("b", json="$.list"), [1, 2]),
        (int, js("x", json="$.y"), 5),
        (int | None, js("nope"), None),
        (int, css("script", re=r"a = (\d+)"), 1),
        (int, css("#state", json="$.props['a<b']"), 1),
        (int, css("div::attr(data-p)", json="$.n"), 3),
        (Decimal, json_ld("Product", json="$.offers.price"), Decimal("9.90")),
        (str, request(), URL),
        (str, request("path"), "/p/7"),
        (int, request("status"), 200),
    ],
)
def test_the_source_and_the_annotation_decide_the_value(annotation, spec, expected):
    found = value(annotation, spec)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("annotation", "path", "expected"),
    [
        (str, "$.id", "7"),
        (Decimal, "$.price", Decimal("19.99")),
        (list[str], "$.tags", ["a", "b"]),
        (list[str], "$.tags[*]", ["a", "b"]),
        (list[str], "$.none", []),
        (str | None, "$.null", None),
        (Any, "$.tags", ["a", "b"]),
        (list[list[int]], "$.grid", [[1], [2, 3]]),
    ],
)
def test_json_values_are_converted_too(annotation, path, expected):
    data = {"id": 7, "price": 19.99, "tags": ["a", "b"], "none": [], "null": None, "grid": [[1], [2, 3]]}
    assert value(annotation, json(path), data) == expected


class Tree(Model):
    name: str = css("> b")
    below: list["Tree"] = css("> ul > li")


def test_models_nest_even_in_themselves_and_are_plain_dataclasses():
    root = parse_html("<ul><li><b>a</b><ul><li><b>b</b><li><b>c</b></ul></ul>")
    tree = Tree.read(root.first("li"))
    assert tree == Tree(name="a", below=[Tree(name="b", below=[]), Tree(name="c", below=[])])
    assert asdict(tree)["below"][0] == {"name": "b", "below": []}
    assert pickle.loads(pickle.dumps(tree)) == tree


def test_post_init_sees_the_values():
    class Shouting(Model):
        name: str = json("$.name")

        def __post_init__(self):
            self.name = self.name.upper()

    assert Shouting.read({"name": "a"}).name == "A"


SHAPES = [{}, {"re": r"\d"}, {"map": {"x": "7"}}, {"attr": "title"}, {"type": "url"}]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "href=a", "href=tel:1", "title=3"]), st.sampled_from(["", "x", "1", "a 2"])
        ),
        max_size=3,
    ),
    st.sampled_from(SHAPES),
    st.sampled_from([str | None, list[str]]),
)
def test_reading_a_column_at_once_gives_what_reading_each_record_does(links, shape, annotation):
    body = "".join(f"<a {attribute}>{text}</a>" for attribute, text in links).encode()
    (field,) = (reader := model(annotation, css("a", **shape)).__reader__).fields
    quick, slow = (Part(PageRead(dict, "html5", None), Response(URL, body=body), URL) for _ in range(2))
    assert reader.read([quick])[0].value == field.read(slow)
    assert quick.read.counts.get(field.missed) == slow.read.counts.get(field.missed)


def test_html_inside_json_is_read_with_selectors():
    class Row(Model):
        cell: int = css("tr > td")

    assert value(Row, json("$.html"), {"html": "<tr><td>1</td></tr>"}) == Row(cell=1)


def test_a_user_adds_a_kind_of_field_with_a_function():
    def open_graph(name, **options):
        return field(
            source=lambda part: part.node.css(f"meta[property='og:{name}']"), attr="content", **options
        )

    assert value(str, open_graph("image", type="url")) == "http://shop.test/b/i.png"
    assert value(int, field(source=lambda part: [len(part.response.body)])) == len(HTML.encode())


def test_a_subclass_inherits_fields_and_options_and_may_have_plain_attributes():
    class Base(Page, url="/p/{id}", table="products"):
        limit: ClassVar[int] = 3
        id: Annotated[int, Key] = param()
        name: str = css("small")

    class Child(Base):
        name: str = css("h1", own=True)
        note: str = "plain"
        stock: int | None = css(".stock", keep=True)
        size: Annotated[str | None, KeepIfNone] = css(".size")

    child = Child.read(Response(URL, body=HTML.encode()))
    assert asdict(child) == {"id": 7, "name": "Hat", "note": "plain", "stock": None, "size": None}
    shape = shape_of(Child)
    assert (shape.table, shape.key, shape.keep) == ("products", ("id",), {"stock", "size"})


def test_a_missing_required_field_names_itself_its_selector_the_page_and_a_similar_class():
    with pytest.raises(NoMatch, match=r'M\.value: "\.prise" .* on http://shop\.test/p/7.*\.price'):
        value(str, css(".prise"))


def test_a_bad_value_names_the_field_the_text_the_page_and_the_remedy():
    with pytest.raises(
        ExtractError, match=r"M\.value: \"h1\" matched 'Hat red' on http://shop.*Decimal.*map"
    ):
        value(Decimal, css("h1"))


@pytest.mark.parametrize(
    ("annotation", "spec", "message"),
    [
        (str, css("a["), "not a valid selector"),
        (str, xpath("//a["), "not a valid XPath"),
        (str, json("price"), r"\$\.price"),
        (str, css("a", re="("), "regular expression"),
        (str, css("a", atr="x"), 'Did you mean "attr"'),
        (str, css("a", attr="x", html=True), "give one"),
        (str, json("$.a", attr="x"), "needs an element"),
        (complex, css("a"), "convert="),
        (int | str, css("a"), "more than one type"),
        (int, css("a", type="url"), "disagrees"),
        (str, css("a", required=False), r"\| None"),
        (str, css("a", exists=True), "bool"),
        (str, field(), "no source"),
        (Tree, css("a", re="x"), "fields of its own"),
        (str, ajax("/x/{valu}", css="a"), 'Did you mean "value"'),
        (str, ajax("/x/{value}", css="a"), "its own value"),
        ("Later", css("a"), "Later"),
    ],
)
def test_a_mistake_in_a_field_fails_when_the_class_is_defined(annotation, spec, message):
    with pytest.raises(UsageError, match=f"^M.*{message}"):
        model(annotation, spec)


def test_a_mistake_in_a_page_fails_when_the_class_is_defined():
    with pytest.raises(UsageError, match='Did you mean "user"'):

        class Misnamed(Page, url="/{user}"):
            usr: str = param()

    with pytest.raises(UsageError, match="needs a type"):

        class Untyped(Page):
            title = css("h1")

    with pytest.raises(UsageError, match="needs a source"):

        class Sourceless(Page):
            title: str

    with pytest.raises(UsageError, match='Did you mean "follow"'):

        class Misspelt(Page, folow="a"):
            pass

    with pytest.raises(UsageError, match='"titel" is not a field'):

        class Keyed(Page, key="titel"):
            title: str = css("h1")

    with pytest.raises(UsageError, match="yields"):

        class Yielding(Page):
            def handle(self, ctx):
                yield self


def test_a_model_that_makes_requests_cannot_be_read_without_a_context():
    with pytest.raises(UsageError, match="aread"):
        value(str, ajax("/x", css="a"))


def test_read_all_gives_what_read_gives_for_each():
    class Row(Model):
        url: str = css("a", type="url")
        note: str | None = css("i")

    rows = parse_html("<p><a href=a></a><p><a href=b></a><i>new</i>", "http://h.test/").css("p")
    expected = [Row(url="http://h.test/a", note=None), Row(url="http://h.test/b", note="new")]
    assert Row.read_all(rows) == list(map(Row.read, rows)) == expected
    assert Row.read_all([]) == []


def test_type_checkers_know_every_function_that_declares_a_field():
    public = {each for name, each in vars(fields).items() if name[0] != "_" and callable(each)}
    declaring = {each for each in public if each.__module__ == fields.__name__} - {fields.count}
    assert set(Model.__dataclass_transform__["field_specifiers"]) == declaring
