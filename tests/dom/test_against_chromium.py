"""Doubtful cases, put to a real Chromium on loopback."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo.dom.parse import parse_html
from getgo.errors import ExtractError


def visit(tab, site, markup, charset="utf-8"):
    content_type = f"text/html; charset={charset}"
    body = f"<!doctype html>{markup}".encode(charset, "xmlcharrefreplace")
    site.page("*", "done")
    site.page("/dir/page", body, type=content_type)
    tab.goto(site.url("/dir/page?old=1"))
    return parse_html(body, tab.url, content_type)


PAGE = """<div id=a class="x y"><p id=b> </p><p id=c></p><p id=d><!-- --></p><img id=e alt=A></div>
<div id=f lang=en-GB><template id=g><img id=h></template><a id=i href=X.PDF data-Key=1>k</a></div>
<svg id=j viewBox="0 0 1 1"><linearGradient id=k gradientUnits=u /></svg>
<form id=l><input id=m type=TEXT required><input id=n type=checkbox checked>
<fieldset id=o disabled><legend id=p><input id=q></legend><input id=r></fieldset>
<select id=s><option id=t>1<option id=u>2</select></form><b id=v class="md:flex 1x">z</b>"""
SELECTORS = """
p:empty; p:not(:empty); div:not(:has(img)); a[href$=".pdf" i]; [viewBox]; [viewbox]; [viewBox^="0 0"];
[gradientUnits=u]; linearGradient; [data-Key]; [data-key="1"]; input[type=text]; :checked;
input:disabled; :is(div > p); p:not(#b, #c); :not(:not(img)); :nth-child(2 of p); .x:first-of-type;
[lang|=en]; :lang(en); a:any-link; .md\\:flex; .\\31 x; #\\61  > p:empty; :required; DIV > P;
p:has(+ img); p:has(~ p:empty); div:has(> :is(a, img)); :root > body > b; template img;
p:where(:empty) ~ *; *|a; a:link; div:has(p:empty + img)"""


def test_selectors_find_what_chromium_finds(tab, site):
    root = visit(tab, site, PAGE)
    selectors = [selector.strip() for selector in SELECTORS.split(";")]
    theirs = {s: tab.evaluate("s => [...document.querySelectorAll(s)].map(e => e.id)", s) for s in selectors}
    assert {s: [node.attr("id", default="") for node in root.css(s)] for s in selectors} == theirs


@pytest.mark.parametrize("charset", ["utf-8", "gbk", "shift_jis", "windows-1252", "euc-kr", "big5", "euc-jp"])
@pytest.mark.parametrize("base", ["", "<base target=_top><base href=../b/c?z><base href=/no/>"])
def test_links_resolve_as_in_chromium(tab, site, charset, base):
    hrefs = [
        "/s?q=中#中",
        "é/中?é=€&amp;x=😀",
        "?q=表ソ能",
        "\n /p\n",
        "",
        "#",
        "a #b",
        "\\x\\y",
        "http:x",
        "//bücher.test",
    ]
    hrefs += ["?a=1&copy=2", "%7e/../%2f?'", "/a\tb", "?¥―①"]
    root = visit(tab, site, base + "".join(f'<a href="{href}">x</a>' for href in hrefs), charset)
    theirs = tab.evaluate("[...document.links].map(a => a.href)")
    assert [link.url() for link in root.css("a")] == theirs
    assert root.links() == list(dict.fromkeys(url.partition("#")[0] for url in theirs))


SPANS = ["", "", "colspan=2", "colspan=100%", "colspan=0", "rowspan=2", "rowspan=0", "rowspan=2 colspan=2"]
PLACES = """markup => {
    document.body.innerHTML = markup;
    const cells = [...document.querySelectorAll("td")];
    const boxes = cells.map(cell => [cell.innerText, cell.getBoundingClientRect()]);
    const lefts = [...new Set(boxes.map(([, box]) => box.left))].sort((a, b) => a - b);
    const tops = [...document.querySelectorAll("tr")].map(row => row.getBoundingClientRect().top);
    const at = (x, y) => boxes.filter(([, b]) => b.left <= x && x <= b.right && b.top < y && y < b.bottom);
    return tops.map(top => lefts.map(left => at(left, top + 1).map(([text]) => text)));
}"""


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(SPANS), min_size=1, max_size=4), min_size=1, max_size=4))
def test_cells_are_where_chromium_draws_them(tab, rows):
    markup = "<table cellspacing=9>" + "".join(
        "<tr style='height:30px'>"
        + "".join(
            f"<td {span}><p style='width:40px;margin:0'>{y}{x}<i hidden>0</i></p>"
            for x, span in enumerate(row)
        )
        for y, row in enumerate(rows)
    )
    ours = [list(record.values()) for record in parse_html(markup).table()]
    for mine, theirs in zip(ours, tab.evaluate(PLACES, markup), strict=True):
        # Cells may overlap, and then either is right.
        assert all(text in (texts or [""]) for text, texts in zip(mine, theirs, strict=True))


SURE = [
    "v.price = 12", "window.v['price'] = 13", "v.tags.push('b')", "v.tags[0] = 'z'",
    "v = {price: 5, tags: []}", "v = v || {}", "(function () { v.price = 14 })()",
    "try { v.price = 15 } catch (e) {}", "w.v = 1", "function never() { v.price = 16 }",
    "(function (v) { v.price = 17 })({})", "{ let v = {}; v.price = 18 }",
    "(function () { var v = {price: 19} })()", "if (w.no) { w.a = 1 }", "if (w.no) w.a = 1",
    "w.s = 'v.price = 1'",
]  # fmt: skip
UNSURE = [
    "var u = v; u.price = 32", "w.n ? v.price = 33 : v.price = 34",
    "v.price++", "v.price *= 2", "v.price = w.n + 1", "delete v.price", "v[w.key] = 20", "v.tags.pop()",
    "Object.assign(v, {price: 21})", "if (w.no) v.price = 22",
    "if (w.n) { v.price = 23 } else { v.price = 24 }", "w.no && (v.price = 25)",
    "if (w.no)\n w.a = 1, v.price = 26", "function go() { v.price = 27 }\ngo()",
    "w.list.forEach(() => { v.price = 28 })", "for (const n of w.list) v.tags.push('c')", "v.price ||= 29",
    "w.list.forEach(n => v.price = 30)", "switch (w.n) { case 7: v.price = 31 }", "v = w.make()",
    "w.list.forEach(function () { v.tags.push('d') })",
]  # fmt: skip


@settings(max_examples=150)
@given(st.lists(st.sampled_from(SURE + UNSURE), max_size=4, unique=True))
def test_a_variable_has_the_value_that_chromium_gives_it_or_is_refused(tab, statements):
    others = "var w = {n: 3, key: 'price', list: [1, 2], make: () => ({price: 9, tags: []})}"
    script = ";\n".join([others, "var v = {price: 0, tags: ['a']}", *statements])
    theirs = tab.evaluate("script => { (0, eval)(script); return v }", script)
    for name in ("price", "tags"):
        try:
            assert parse_html(f"<script>{script}</script>").js(f"v.{name}") == theirs[name]
        except ExtractError:
            assert set(statements) & set(UNSURE)


CONTROLS = """
<input type=hidden name=token value="a b&amp;~*"><input name=q value="é中&#10;x">
<input name=off disabled><input type=checkbox name=c checked><input type=checkbox name=c value=2>
<input value=nameless><input type=odd name=odd><input type=radio name=r value=1 checked>
<input type=radio name=r value=2 checked><input type=hidden name=_charset_>
<select name=s><option disabled>0<option> one  two <option>3</select>
<select name=none size=3><option>1</select>
<select name=m multiple><option selected>1<option selected value=b>2
<optgroup disabled><option selected>3</select>
<select name=last><option selected>1<option selected>2</select>
<select name=hint><option selected disabled>?<option>1</select><textarea name='t"x'>\na\nb</textarea>
<fieldset disabled><legend><input name=legend></legend><input name=no></fieldset>
<input type=number name=n value=x><input type=range name=range><input type=color name=color>
<input type=file name=file><input type=email name=e value=" a@b.test ">
<input name=dir dirname=way value=x><input name=away form=other><input type=reset name=reset>
<button type=button name=b>b</button><output name=out>1</output><input type=date name=d value=1>
<template><input name=inert></template><input type=submit name=go id=press>
<button name=second value=2>2</button>"""
FORMS = [
    f"<form novalidate action='/to?old=1#f'>{CONTROLS}</form>",
    f"<form novalidate method=POST>{CONTROLS}</form>",
    f"<form novalidate method=post enctype=multipart/form-data action=to>{CONTROLS}</form>",
    f"<form novalidate method=post enctype=text/plain>{CONTROLS}</form>",
    f"<form novalidate accept-charset='bogus gbk'>{CONTROLS}</form>",
    "<input name=before form=f><form id=f><button id=press name=b></button></form><input name=after form=f>",
    "<form><input name=a><button id=press formaction=/other formmethod=post>go</button></form>",
    "<form action=/to><input type=image name=map id=press></form>",
    "<base href=/base/><form><input name=a><button id=press>go</button></form>",
    "<table><form method=post><input type=hidden name=h value=1><tr><td><input name=a value=1>"
    "<td><input type=submit id=press></tr></form></table><input name=outside>",
    "<div><form action=/to><input name=a></div><div><input name=b>"
    "<input type=submit id=press></form></div><input name=c>",
]


def without_boundary(body):
    return re.sub(rb"----\w+", b"BOUNDARY", body or b"")


@pytest.mark.parametrize("charset", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("markup", FORMS, ids=range(len(FORMS)))
def test_a_form_is_submitted_as_chromium_submits_it(tab, site, markup, charset):
    request = visit(tab, site, markup, charset).form().request()
    with tab.expect_navigation():
        tab.evaluate("press.click()")
    hit = [hit for hit in site.hits if hit.path != "/favicon.ico"][-1]
    assert (request.method, request.url) == (hit.method, site.url(hit.path))
    assert without_boundary(request.body) == without_boundary(hit.body)
    assert request.headers.get("Origin") == hit.headers.get("Origin")
    assert request.headers.get("Content-Type", "")[:30] == hit.headers.get("Content-Type", "")[:30]
