"""Microdata, OpenGraph, and the payloads of Next.js and Nuxt."""

import json
from math import inf
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.dom.parse import parse_html
from getgo.errors import ExtractError, NoMatch
from getgo.pages.read.jsonpath import JSONPath

BUILT = Path(__file__).parent / "built"
# What built/data.js gave each framework.
BRAND = {"name": "Acme", "country": "NO"}
PRODUCT = {
    "id": 7,
    "name": 'Émile\'s "best" </script> rake 😀',
    "price": 12.5,
    "label": "$5 off",
    "code": "$L1",
}
PRODUCT |= {"stock": None, "sale": True, "tags": ["a", "b"], "brand": BRAND}
PRODUCT |= {"description": 'Ünï 😀 line\n1:["x"]\n' * 80}
RELATED = [{"id": 8, "price": -3, "brand": BRAND}, {"id": 9, "price": 0, "brand": BRAND}]
RICH = {"date": "2026-03-04T05:06:07.000Z", "set": [1, 2], "map": {"k": {"v": 1}, "j": 2}, "missing": None}
RICH |= {"infinite": inf, "zero": 0, "loop": {"name": "loop", "self": None}}
BIG = {"big": 12345678901234567890}
NUXT_2 = {"$..rich": RICH, "$..bare": {"a": 1}, "$..holes": [1, None, 3]}
NUXT_3 = {"$.state['$srich']": RICH | BIG}
NUXT_3 |= {"$.state['$srefs']": {"zero": 0, "no": False, "empty": "", "nil": None, "one": 1}}
EXTRAS = {
    "next-pages": {},
    "next-app": {"$..rich": RICH | BIG, "$..later.eta": 3, "$..reviews": [{"stars": 5, "brand": BRAND}]},
    "nuxt2-served": NUXT_2,
    "nuxt2-generated": NUXT_2,
    "nuxt3": NUXT_3,
    "nuxt4": NUXT_3,
}


def payload(name, markup):
    root = parse_html(markup)
    return root.next_data() if name.startswith("next") else root.nuxt_data()


@pytest.mark.parametrize("name", EXTRAS)
def test_a_built_page_gives_back_the_data_that_went_in(name):
    data = payload(name, (BUILT / f"{name}.html").read_bytes())
    for path, value in {"$..product": PRODUCT, "$..related": RELATED, **EXTRAS[name]}.items():
        assert JSONPath(path).find(data) == [value]


@pytest.mark.parametrize("name", EXTRAS)
@given(st.data())
def test_a_page_that_is_cut_short_gives_all_its_data_or_an_error(name, data):
    page = (BUILT / f"{name}.html").read_text("utf-8")
    try:
        found = payload(name, page[: data.draw(st.integers(0, len(page)))])
    except ExtractError:
        return
    assert found == payload(name, page)


def test_a_page_without_such_data(parse):
    root = parse("<script>window.__NUXT__={};window.__NUXT__.config={}</script>")
    assert (root.microdata(), root.opengraph()) == ([], {})
    for read in (root.next_data, root.nuxt_data):
        with pytest.raises(NoMatch, match=r"shop\.test.* has no N"):
            read()


def flight(*chunks):
    pushes = (json.dumps([1, chunk]).replace("<", "\\u003c") for chunk in chunks)
    return "".join(f"<script>self.__next_f.push({push})</script>" for push in pushes)


def table(values):
    return f"<script id=__NUXT_DATA__ type=application/json>{json.dumps(values)}</script>"


def program(source):
    return f"<script>window.__NUXT__={source}</script>"


@given(st.text(), st.integers(0, 60))
def test_a_text_row_is_read_whole_wherever_the_stream_is_split(text, cut):
    stream = f'1:T{len(text.encode()):x},{text}0:["$","p",null,{{"a":"$1"}}]\n'
    assert payload("next", flight(stream[:cut], stream[cut:])) == [{"a": text}]


def test_later_statements_of_a_nuxt_program_are_obeyed():
    source = '(function(a,b,c,d){a[0]=c;a[1]=d;b.set("k",c).set("j",2);c["x y"]=1;'
    source += "d.add(3).add(4);return {a:a,b:b}}"
    assert payload("nuxt", program(source + "(Array(2),new Map,{},new Set))")) == {
        "a": [{"x y": 1}, [3, 4]],
        "b": {"k": {"x y": 1}, "j": 2},
    }


HOSTILE = {
    "next doubling": flight("".join(f'{n:x}:["${n + 1:x}","${n + 1:x}"]\n' for n in range(60)) + "3c:1\n"),
    "next long text": flight(f'0:{json.dumps(["$1"] * 20000)}\n1:"{"x" * 20000}"\n'),
    "next circle": flight('0:["$1"]\n1:"$2"\n2:"$1"\n'),
    "next own props": flight('0:["$","p",null,"$0"]\n'),
    "next missing row": flight('0:["$L5"]\n'),
    "next bad path": flight('0:["$1:a:b"]\n1:{"a":3}\n'),
    "next bad length": flight("0:[]\n1:Tffffffffffff,a"),
    "nuxt doubling": table([[n + 1, n + 1] for n in range(60)] + [1]),
    "nuxt knot": table([list(range(40))] * 40),
    "nuxt own ref": table([["Ref", 0]]),
    "nuxt chain": table([[n + 1] for n in range(5000)] + [1]),
    "nuxt sparse": table([[-7, 10**12]]),
    "nuxt bad place": table([{"a": 9}]),
    "nuxt bad ref": table([["EmptyRef", 1], ""]),
    "nuxt vast array": program("(function(a){return {a:a}}(Array(1e12),Array(1000000000000)))"),
    "nuxt code": program("(function(a){return {a:fetch(a)}}(1))"),
    "nuxt unclosed": program("(function(a,b"),
    "nuxt odd target": program("(function(a){a.b=1;return {}}(1))"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_payload_is_refused(name):
    with pytest.raises(ExtractError, match="cannot be read"):
        payload(name, HOSTILE[name])


PARTS = st.recursive(
    st.integers(-8, 5)
    | st.sampled_from(
        [None, 1.5, "$", "$0", "$1", "$Q1", "$W2", "$1:0", "$2:props:a", "$n", "Map", "Set", "null"]
    )
    | st.sampled_from(["Ref", "EmptyRef", "Date", "BigInt", "Object"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("a"), inner),
    max_leaves=8,
)


@given(st.lists(PARTS, min_size=3, max_size=3))
def test_any_payload_gives_plain_data_or_a_clear_error(values):
    rows = "".join(f"{number}:{json.dumps(value)}\n" for number, value in enumerate(values))
    for name, markup in (("next", flight(rows)), ("nuxt", table(values))):
        try:
            assert json.dumps(payload(name, markup))
        except ExtractError as error:
            assert "cannot be read" in str(error)


def test_microdata_has_the_shape_of_json_ld(parse):
    root = parse("""
        <ul itemscope itemtype="https://schema.org/ItemList">
          <li itemprop=itemListElement itemscope itemtype="https://schema.org/Product">
            <b itemprop=name>Hoe</b></li></ul>
        <div id=own itemscope itemtype="http://schema.org/Product" itemid="#p" itemref="far gone">
          <a itemprop=name href=/r>A<br>rake</a><meta itemprop=name content="A rake">
          <img itemprop=image src=/blank.gif data-src=1.jpg><link itemprop=image href=/2.jpg>
          <p itemprop=offers itemscope itemtype="https://schema.org/Offer">
            <span itemprop="price lowPrice" content=35.99>$35<sup>99</sup></span>
            <time itemprop=validFrom datetime=2026-03-04>today</time></p></div>
        <i id=far itemprop=sku>7</i>""")
    offer = {"@type": "Offer", "price": "35.99", "lowPrice": "35.99", "validFrom": "2026-03-04"}
    own = {"@type": "Product", "@id": "http://shop.test/dir/page?old=1#p", "name": "A rake", "offers": offer}
    own |= {"image": ["http://shop.test/dir/1.jpg", "http://shop.test/2.jpg"], "sku": "7"}
    other = {"@type": "Product", "name": "Hoe"}
    assert root.microdata() == [{"@type": "ItemList", "itemListElement": other}, own]
    assert root.microdata("Product") == root.microdata("https://schema.org/Product") == [own, other]
    assert root.first("li").microdata() == [other]
    assert root.first("#own").microdata("Offer") == [offer]


def test_microdata_that_refers_to_itself_ends():
    item = '<p id=i{0} itemprop="a b" itemscope itemref="i{1}"></p>'.format
    assert parse_html(item(0, 1) + item(1, 0)).microdata() == [
        {"a": {"a": None, "b": None}, "b": {"a": None, "b": None}}
    ]
    with pytest.raises(ExtractError, match="stand for more than"):
        parse_html("".join(item(n, n + 1) for n in range(60))).microdata()


def test_opengraph_gives_first_values_and_lists(parse):
    tags = "og:title=T og:title=U og:image=/1 og:image:url=/1 og:image=/2 og:image:width=9 og:description="
    tags += " product:price:amount=3 article:tag=a twitter:card=no"
    root = parse(
        "".join('<meta property="{}" content="{}">'.format(*tag.split("=")) for tag in tags.split())
        + '<meta name="OG:site_name" content=" S ">'
    )
    assert root.opengraph() == {
        "title": "T",
        "site_name": "S",
        "image": "http://shop.test/1",
        "images": ["http://shop.test/1", "http://shop.test/2"],
        "product_price_amount": "3",
        "article_tag": "a",
        "article_tags": ["a"],
    }
