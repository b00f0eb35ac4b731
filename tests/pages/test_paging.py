"""Lists are read to their end by every kind of paging, and a fault on the way is never taken for the end."""

import json as jsonlib

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo import Page, Request, Response, RunFailed, UsageError, ajax, count, crawl, css, json, link
from getgo.testing import FakeClient

LIST = """
[[page]]
each = {{ json = "$.rows[*]" }}
follow = [{}]
fields = {{ n = {{ json = "$.n" }} }}
"""
ENDS = ["empty", "blank", "last", "first", "around", "redirect", 404, 400]


def rows(numbers, **more):
    return web.json_response({"rows": [{"n": each} for each in numbers], **more})


def numbers(kept):
    return sorted(each["n"] for each in kept)


def pager(total, size, end, first=1, by_offset=False):
    """The answer for a page's number, from a server that ends its list in this way."""
    pages = -(-total // size)

    def answer(number):
        start = int(number or 0) if by_offset else (int(number or first) - first) * size
        if start >= total:
            if end in (400, 404):
                return web.json_response({"detail": "Invalid page."}, status=end)
            if end in ("blank", "redirect"):
                return web.Response() if end == "blank" else web.HTTPFound("/list")
            start = {
                "empty": total,
                "last": (pages - 1) * size,
                "first": 0,
                "around": start % (pages * size),
            }[end]
        return rows(range(start, min(total, start + size)))

    return answer


def serve(site, answer, name="page"):
    def handler(request):
        if isinstance(response := answer(request.query.get(name)), web.HTTPException):
            raise response
        return response

    return site.route("/list", handler)


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("first", [0, 1])
def test_counting_ends_however_the_server_does(site, rules, end, first):
    for total in (1, 3, 4, 6, 7, 20):
        kept, url = [], serve(site, pager(total, 3, end, first))
        report = crawl(rules(LIST.format('{ count = "page" }')), url, kept)
        assert (numbers(kept), report.skipped) == (list(range(total)), 0)


@pytest.mark.parametrize("end", ENDS)
def test_offsets(site, rules, end):
    for total in (2, 3, 19):
        kept, url = [], serve(site, pager(total, 3, end, by_offset=True), "offset")
        crawl(rules(LIST.format('{ count = "offset", step = 3 }')), url, kept)
        assert numbers(kept) == list(range(total))


@pytest.mark.parametrize("total", [4, 8, 30])
def test_a_step_that_is_longer_than_a_page_fails(site, rules, total):
    url = serve(site, pager(total, 3, "empty", by_offset=True), "offset")
    with pytest.raises(RunFailed, match="Write step = 3"):
        crawl(rules(LIST.format('{ count = "offset", step = 5 }')), url, [])


FAULTS = {
    "404": lambda: web.Response(status=404),
    "400": lambda: web.Response(status=400),
    "500": lambda: web.Response(status=500),
    "empty": lambda: rows([]),
    "first": lambda: rows(range(3)),
    "home": lambda: web.HTTPFound("/list"),
    "error": lambda: web.json_response({"error": "slow down"}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_middle_is_not_the_end(site, rules, fault):
    answer = pager(14, 3, 404)
    url = serve(site, lambda number: FAULTS[fault]() if number == "3" else answer(number))
    with pytest.raises(RunFailed, match="page=3"):
        crawl(rules(LIST.format('{ count = "page" }')), url, [], retries=0)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("at", ["2", "4", "5"])
def test_a_fault_that_passes_loses_nothing(site, rules, kept, fault, at):
    answer, faults = pager(14, 3, 404), {at: FAULTS[fault]}
    url = serve(site, lambda number: faults.pop(number)() if number in faults else answer(number))
    crawl(rules(LIST.format('{ count = "page" }')), url, kept)
    assert numbers(kept) == list(range(14))


@pytest.mark.parametrize("fault", ["404", "400", "empty", "error"])
def test_a_server_that_stops_answering_has_not_come_to_the_end(site, rules, fault):
    answer = pager(30, 3, 404)
    url = serve(site, lambda number: FAULTS[fault]() if len(site.paths) > 5 else answer(number))
    with pytest.raises(RunFailed, match="the page before it now has none either"):
        crawl(rules(LIST.format('{ count = "page" }')), url, [])


def test_a_gap_can_be_accepted(site, rules, kept):
    answer = pager(12, 3, 404)
    url = serve(site, lambda number: rows([]) if number == "3" else answer(number))
    crawl(rules(LIST.format('{ count = "page" }')), url, kept, check_pages=False)
    assert numbers(kept) == [*range(6), 9, 10, 11]


@pytest.mark.parametrize(
    ("written", "name", "more", "told"),
    [
        ("pgae", "page", {}, 'page=2 is one. Write count = "page"'),
        ("ofset", "offset", {}, 'Write count = "offset", step = 3'),
        ("page", "seite", {"links": ["?q=a&seite=2"]}, 'Write count = "seite"'),
        ("page", "n", {"meta": {"total": 9}}, 'its "total" is 9'),
        ("page", "n", {"hasMore": True}, 'its "hasMore" is True'),
    ],
)
def test_a_name_that_the_server_ignores_fails(site, rules, written, name, more, told):
    def answer(number):
        start = int(number or 0) if name == "offset" else 3 * int(number or 1) - 3
        return rows(range(start, start + 3), **more)

    with pytest.raises(RunFailed, match=told):
        crawl(rules(LIST.format(f'{{ count = "{written}" }}')), serve(site, answer, name), [])


def test_a_page_that_links_to_its_second_shows_a_misspelt_path(site):
    class Post(Page, url=["/blog/", "/blog/pgae/{n}/"], each="li", follow=count("n")):
        title: str = css()

    site.page("/blog/page/2/", "<li>c<li>d")
    with pytest.raises(RunFailed, match="/blog/page/2/ is one"):
        crawl(Post, site.page("/blog/", '<ul><li>a<li>b</ul><a href="page/2/">2</a>'), [])


@pytest.mark.parametrize("more", [{}, {"total": 3, "pages": 1, "next": None, "has_more": False}])
def test_a_single_page_that_the_server_repeats_is_warned_of(site, rules, kept, more):
    report = crawl(rules(LIST.format('{ count = "p" }')), serve(site, lambda _: rows(range(3), **more)), kept)
    assert numbers(kept) == [0, 1, 2]
    assert "count 'p' never matched" in report.warnings[0]


@pytest.mark.parametrize("start", ["/shop/tea/?by=name", "/shop/tea/page/1/?by=name"])
def test_counting_in_a_path_through_lists_of_links(site, kept, start):
    class Shelf(Page, url=["/shop/{kind}/", "/shop/{kind}/page/{n:int}/"], follow=["li a", count("n")]):
        heading: str = css("h1")

    class Thing(Page, url="/p/{id}"):
        name: str = css("h1")

    def shelf(request):
        number = int(request.path.split("/")[-2]) if "page" in request.path else 1
        assert request.query["by"] == "name"
        return f'<h1>Page {number}</h1><li><a href="/p/{min(number, 3)}">p</a>'

    site.route("*", lambda request: f"<h1>{request.path}</h1>" if "/p/" in request.path else shelf(request))
    crawl([Shelf, Thing], site.url(start), kept)
    assert sorted(each.name for each in kept if type(each) is Thing) == ["/p/1", "/p/2", "/p/3"]
    assert [each.heading for each in kept if type(each) is Shelf] == ["Page 1", "Page 2", "Page 3"]


def test_rows_that_are_alike_or_name_their_page_neither_end_a_list_nor_prolong_it(site, rules, kept):
    page = """
        [[page]]
        each = "li"
        follow = { count = "page" }
        fields = { stars = "b", source = { request = "url" } }
        """
    site.route("/", lambda request: f"<li><b>5</b> by {min(int(request.query['page']), 3)}" * 2)
    crawl(rules(page), site.url("/?page=1"), kept)
    assert len(kept) == 6


@pytest.mark.parametrize(
    ("body", "name", "read"),
    [
        (
            'json = { q = "tea", paging = { page = 1 } }',
            "paging.page",
            lambda sent: jsonlib.loads(sent)["paging"]["page"],
        ),
        ('data = { q = "tea", page = 1 }', "page", lambda sent: sent.rpartition("page=")[2]),
    ],
)
def test_counting_in_a_body(site, rules, kept, body, name, read):
    answer = pager(8, 3, "last")

    async def search(request):
        assert request.method == "POST" and "tea" in await request.text()
        return answer(read(await request.text()))

    start = f'start = [{{ url = "{site.route("/search", search)}", {body} }}]'
    crawl(rules(start + LIST.format(f'{{ count = "{name}" }}')), to=kept)
    assert numbers(kept) == list(range(8))


def test_a_post_must_show_where_its_number_goes(site, rules):
    start = {"url": serve(site, pager(8, 3, 404)), "json": {"q": "tea"}}
    with pytest.raises(RunFailed, match="has no page to count from"):
        crawl(rules(LIST.format('{ count = "page" }')), start, [])


def graphql(site, spoil=lambda after: None):
    async def answer(request):
        after = (await request.json())["variables"].get("after")
        start = int(after or 0)
        found = [{"n": each} for each in range(start, min(start + 3, 8))]
        return spoil(after) or web.json_response(
            {"data": {"rows": found, "end": str(start + 3) if found else None}}
        )

    return {
        "url": site.route("/graphql", answer),
        "json": {"query": "query { rows{n} end }", "variables": {}},
    }


class Row(Page, each=json("$.data.rows[*]"), follow=json("$.data.end", body="variables.after")):
    n: int = json("$.n")


@pytest.mark.parametrize("as_request", [False, True])
def test_graphql_cursors(site, kept, as_request):
    start = graphql(site)
    crawl(Row, Request(**start) if as_request else start, kept)
    assert [each.n for each in kept] == list(range(8))
    assert jsonlib.loads(site.hits[-1].body) == {
        "query": "query { rows{n} end }",
        "variables": {"after": "9"},
    }


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ({"data": None, "errors": [{"message": "Too costly"}]}, 200, "GraphQL error 'Too costly'"),
        ({"message": "Slow down"}, 200, "is unlike the other Row pages"),
        ({"errors": [{"message": "No such field"}]}, 400, "HTTP 400 .*: GraphQL error 'No such field'"),
        ({}, 400, "HTTP 400"),
        ({}, 404, "HTTP 404"),
    ],
)
def test_a_fault_behind_a_cursor_fails_the_run(site, answer, status, message):
    start = graphql(site, lambda after: after == "3" and web.json_response(answer, status=status))
    with pytest.raises(RunFailed, match=message):
        crawl(Row, start, [])


def test_a_post_is_sent_again_after_a_server_error(site, kept):
    faults = {"3": web.Response(status=502)}
    crawl(Row, graphql(site, lambda after: faults.pop(after, None) or None), kept)
    assert len(kept) == 8


def test_the_link_header_leads_on_whatever_its_url(site, rules, kept):
    def answer(number, link):
        return lambda request: web.json_response({"rows": [{"n": number}]}, headers={"Link": link})

    site.route("/list", answer(1, '</v2/x?a=1,2>; rel="next", </last>; rel="last"'))
    site.route("/v2/x", answer(2, "</list>; rel=prev"))
    pages = LIST.format('{ link = "next" }').replace("each", 'url = "/list"\neach')
    crawl(rules(pages), site.url("/list"), kept)
    assert (numbers(kept), site.paths) == ([1, 2], ["/list", "/v2/x?a=1,2"])


def test_rel_next_in_a_page_must_be_there_unless_told_otherwise(site, kept):
    class Post(Page, each="li", follow=link()):
        title: str = css()

    class Lenient(Post, follow=link(required=False)):
        pass

    site.page("/2", '<li>b</li><a rel="nofollow Next" href="3">next</a>')
    start = site.page("/", '<link rel="next" href="/2"><li>a')
    with pytest.raises(RunFailed, match="HTTP 404"):
        crawl(Post, start, [])
    crawl(Lenient, start, kept)
    assert [each.title for each in kept] == ["a", "b"]


@pytest.mark.parametrize(("written", "expired"), [("afer", None), ("after", "6")])
def test_a_cursor_that_leads_back_to_the_first_page_fails(site, rules, written, expired):
    def answer(cursor):
        start = 0 if cursor == expired else int(cursor or 0)
        return rows(range(start, start + 3), cursor=start + 3 if start < 9 else None)

    with pytest.raises(RunFailed, match="repeats the first"):
        crawl(
            rules(LIST.format(f'{{ json = "$.cursor", query = "{written}" }}')),
            serve(site, answer, "after"),
            [],
        )


def test_a_link_to_the_page_before_may_lead_to_the_first(site, rules, kept):
    def answer(number):
        return rows([2, 3], back="?page=1") if number == "2" else rows([0, 1], next="?page=2")

    crawl(rules(LIST.format('{ json = "$.next" }, { json = "$.back" }')), serve(site, answer), kept)
    assert numbers(kept) == [0, 1, 2, 3]


def test_a_next_link_in_json_must_be_there(site, rules):
    start = site.route("/list", lambda request: rows([1], next="/gone"))
    with pytest.raises(RunFailed, match="HTTP 404"):
        crawl(rules(LIST.format('{ json = "$.next" }')), start, [])


@pytest.mark.parametrize(
    ("header", "links"),
    [
        ('<a>; title="x, <b>; rel=next"; rel="prev first"', {"prev": "/a", "first": "/a"}),
        ("<a;b>;REL=Next,<c>; rel=next", {"next": "/a;b"}),
        ('<a>; rel=next; anchor="#x", <http://[>; rel=up, <b>, nonsense', {}),
    ],
)
def test_response_links(header, links):
    found = Response("http://h.test/", headers=[("link", header)]).links
    assert found == {name: "http://h.test" + path for name, path in links.items()}


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip))
def test_a_second_request_may_be_a_post_and_its_values_stay_values(sku):
    query = '{ item(sku: "{sku}", n: {n}) { a{id} } }'

    class Offer(Page, each=json("$[*]")):
        sku: str = json("$.sku")
        n: int = json("$.n")
        echo: dict = ajax({"url": "/echo", "json": {"n": "{n}", "text": "<{sku}>", "query": query}}, json="$")

    class Echo(FakeClient):
        async def fetch(self, request):
            return Response(request.url, body=request.body or jsonlib.dumps([{"sku": sku, "n": 7}]).encode())

    crawl(Offer, "http://h.test/", kept := [], client=Echo(), robots="off")
    quoted = kept[0].echo.pop("query").removeprefix("{ item(sku: ").removesuffix(", n: 7) { a{id} } }")
    assert (kept[0].echo, jsonlib.loads(quoted)) == ({"n": 7, "text": f"<{sku}>"}, sku)


@pytest.mark.parametrize(
    ("follow", "message"),
    [
        ('{ count = "a" }, { count = "b" }', "only one number"),
        ('{ count = "a", step = 0 }', "step is 1 or more"),
        ('{ count = "a", body = "b" }', "count takes only step"),
        ('{ json = "$.a", body = "b", query = "c" }', "both body and query"),
    ],
)
def test_mistakes_are_named_with_their_line(rules, follow, message):
    with pytest.raises(UsageError, match=f"toml:3: .*{message}"):
        rules(LIST.format(follow))
