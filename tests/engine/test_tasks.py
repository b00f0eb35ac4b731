import asyncio
from dataclasses import dataclass

import pytest
from aiohttp import web
from scrapers import Do, Items, Walk, links

from getgo import (
    Group,
    HTMLTask,
    JSONTask,
    Request,
    RunFailed,
    Skip,
    StorableTask,
    Task,
    TextTask,
    UsageError,
    XMLTask,
    run,
)
from getgo.tasks import Kind


def failure_of(task, to=None, **settings):
    with pytest.raises(RunFailed) as raised:
        run(task, Items() if to is None else to, **settings)
    (failure,) = raised.value.report.failures
    return failure


@pytest.mark.parametrize(
    ("kind", "type", "body", "read"),
    [
        (HTMLTask, "text/html", "<p>é", lambda root: root.text("p")),
        (XMLTask, "text/xml", "<a><b>é</b></a>", lambda root: root.text("b")),
        (TextTask, "text/plain; charset=utf-8", "é", lambda text: text),
        (JSONTask, "text/plain", '{"a": "é"}', lambda data: data["a"]),
        (StorableTask, "image/png", "é", lambda response: response.body.decode()),
    ],
)
@pytest.mark.parametrize("asynchronous", [False, True])
def test_each_kind_gets_its_own_view_of_the_answer(site, kind, type, body, read, asynchronous):
    class Reader(kind):
        url = site.page("/", body, type=type)

        def handle(self, page, ctx):
            stored = ctx.store({"value": read(page)})
            return stored if asynchronous else None

    run(Reader(), items := Items())
    assert items == [{"value": "é"}]


def test_a_plain_task_gets_the_final_response(site):
    seen = []

    class Plain(Task):
        def request(self):
            return Request(site.redirect("/a", site.page("/b", "hello")))

        async def handle(self, response):
            seen.append((response.url, response.status, response.text))

    assert run(Plain()).done == 1
    assert seen == [(site.url("/b"), 200, "hello")]


def test_a_user_can_add_a_kind(site):
    class LinesTask(Kind):
        def adapt(self, response, ctx):
            return self.handle(response.text.splitlines(), ctx)

    class Count(LinesTask):
        url = site.page("/", "a\nb")

        def handle(self, lines, ctx):
            ctx.store({"lines": len(lines)})

    run(Count(), items := Items())
    assert items == [{"lines": 2}]


def test_a_handler_that_yields_is_refused_when_defined():
    with pytest.raises(UsageError, match=r"Spider.handle yields.*ctx.store"):

        class Spider(HTMLTask):
            def handle(self, root, ctx):
                yield {}


def test_a_task_without_a_handler_cannot_be_made():
    class Empty(HTMLTask):
        pass

    with pytest.raises(TypeError, match="handle"):
        Empty()


def test_a_returned_item_is_not_lost_silently(site):
    assert "returned a value" in failure_of(Do(site.page("/"), lambda ctx: {"a": 1})).message


@pytest.mark.parametrize(
    ("tasks", "message"), [(Walk, "is a class"), ("http://a.test/", "not a task"), (3, "expected a task")]
)
def test_what_is_not_a_task_is_a_wrong_call(tasks, message):
    with pytest.raises(UsageError, match=message):
        run(tasks)


def test_a_bad_start_url_fails_alone(site):
    failure = failure_of([Walk("shop.test/a"), Walk(site.page("/"))], items := Items())
    assert "'shop.test/a' is not an absolute" in failure.message
    assert items.paths() == ["/"]


def test_an_item_is_captured_when_stored(site):
    def reuse(ctx):
        item = {"tags": []}
        for tag in "ab":
            item["tags"].append(tag)
            ctx.store(item)

    run(Do(site.page("/"), reuse), items := Items())
    assert items == [{"tags": ["a"]}, {"tags": ["a", "b"]}]


def test_a_failing_handler_stores_and_follows_nothing(site):
    def half(ctx):
        ctx.store({"a": 1})
        ctx.follow(Walk(site.page("/next")))
        raise KeyError("price")

    failure = failure_of(Do(site.page("/"), half), items := Items())
    assert (items, site.paths) == ([], ["/"])
    assert "KeyError: 'price' (test_tasks.py:" in failure.message
    assert site.url("/") in failure.message


def test_a_context_refuses_work_after_its_handler_returned(site):
    kept = []
    run(Do(site.page("/"), kept.append), Items())
    with pytest.raises(UsageError, match="after its handler had returned"):
        kept[0].store({})


def test_a_handler_can_skip_its_task(site):
    def sold_out(ctx):
        ctx.store({"a": 1})
        raise Skip("sold out")

    report = run(Do(site.page("/"), sold_out), items := Items())
    assert (report.reasons, items) == ({"sold out": 1}, [])


def test_sub_requests_share_cookies_and_do_not_deadlock_on_one_slot(site):
    site.page("/price", "7")

    async def ask(ctx):
        answers = await asyncio.gather(*(ctx.fetch("price") for _ in range(3)))
        ctx.store({"prices": [answer.text for answer in answers], "deps": ctx.deps})

    url = site.page("/", headers={"Set-Cookie": "s=1"})
    run(Do(url, ask), items := Items(), concurrency=1, per_host=1, deps="mine")
    assert items == [{"prices": ["7"] * 3, "deps": "mine"}]
    assert (site.hits[-1].headers["Cookie"], site.hits[-1].headers["Referer"]) == ("s=1", url)


def test_a_sub_request_that_is_missing_fails_its_task(site):
    async def ask(ctx):
        await ctx.fetch("/gone")

    assert failure_of(Do(site.page("/"), ask)).cause == "HTTP 404"


def test_a_download_takes_its_name_only_if_its_task_commits(site, tmp_path):
    def fetcher(name, fail):
        async def action(ctx):
            path = await ctx.download(site.page(f"/{name}", name), tmp_path)
            assert not path.exists()
            ctx.store({"fail": fail})

        return Do(site.page(f"/page-{name}"), action)

    class Picky:
        def store(self, item):
            if item["fail"]:
                raise ValueError("no")

    failure_of([fetcher("good.txt", False), fetcher("bad.txt", True)], Picky())
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["good.txt"]


def test_only_accepted_statuses_reach_the_handler(site):
    url = site.page("/", "denied", status=403)

    class Tolerant(Walk):
        def request(self):
            return Request(self.url, accept=[403])

    assert failure_of(Walk(url)).cause == "HTTP 403"
    assert run(Tolerant(url), Items()).done == 1


def test_a_missing_link_is_skipped_but_a_required_one_fails(site):
    report = run(Walk(site.page("/", links("/gone"))), Items())
    assert [(skip.url, skip.reason) for skip in report.skips] == [(site.url("/gone"), "missing")]
    required = Do(site.url("/"), lambda ctx: ctx.follow(Walk(site.url("/gone")), required=True))
    assert failure_of(required).cause == failure_of(Walk(site.url("/gone"))).cause == "HTTP 404"


def test_a_mailto_link_is_skipped_and_a_relative_one_is_a_mistake(site):
    url = site.page("/")
    assert run(Do(url, lambda ctx: ctx.follow(Walk("mailto:a@b.test"))), Items()).skipped == 1
    assert "cannot follow: '/p/2'" in failure_of(Do(url, lambda ctx: ctx.follow(Walk("/p/2")))).message


class TestIdentity:
    def test_case_counts_but_fragments_and_needless_escapes_do_not(self, site):
        site.route("*", lambda request: "")
        paths = ["/v/aB", "/v/Ab", "/a?x=1#top", "/a?x=1", "/~me", "/%7eme"]
        assert run([Walk(site.url(path)) for path in paths], Items()).done == 4

    def test_class_method_and_body_count(self, site):
        url = site.page("/")

        @dataclass
        class Post(Walk):
            body: str

            def request(self):
                return Request(self.url, data={"q": self.body})

        tasks = [Post(url, "a"), Post(url, "b"), Post(url, "a"), Walk(url), Do(url, lambda ctx: None)]
        assert run(tasks, Items()).done == 4

    def test_classes_that_share_a_name_are_still_different(self, site):
        def make():
            class Same(Walk):
                pass

            return Same(site.page("/"))

        assert run([make(), make()], Items()).done == 2

    def test_key_replaces_the_url(self, site):
        site.route("*", lambda request: "")

        class ByPath(Walk):
            def key(self):
                return self.url.partition("?")[0]

        assert run([ByPath(site.url(path)) for path in ("/a?s=1", "/a?s=2", "/b")], Items()).done == 2

    def test_again_runs_a_known_task(self, site):
        def poll(ctx):
            if len(site.paths) < 3:
                ctx.follow(Do(site.url("/"), poll), again=True)

        assert run(Do(site.page("/"), poll), Items()).done == 3

    def test_a_redirect_claims_its_target(self, site):
        answers = [web.Response(status=503), web.Response(status=302, headers={"Location": "/x"})]
        site.route("/y", lambda request: answers.pop(0))
        site.page("/x")
        site.redirect("/z", site.page("/new", links("/new")))
        report = run(Walk(site.page("/", links("/x", "/y", "/z"))), items := Items())
        assert sorted(items.paths()) == ["/", "/x", "/z"]
        assert report.reasons == {"redirect to a known page": 1}

    def test_pages_that_bounce_through_one_address_are_all_handled(self, site):
        def page(request):
            bounced = site.paths.count(request.path) > 1
            return "" if bounced else web.Response(status=302, headers={"Location": "/consent"})

        site.route("*", page)
        site.route("/consent", lambda _: web.Response(status=302, headers={"Location": site.paths[-2]}))
        assert run([Walk(site.url("/a")), Walk(site.url("/b"))], Items(), concurrency=1).done == 2


class TestGroup:
    def test_members_are_handled_in_order_with_their_own_responses(self, site):
        def note(ctx):
            ctx.store({"url": ctx.response.url})

        group = Group(Do(site.page("/a", wait=0.05), note), Group(Do(site.page("/b"), note)))
        assert run(group, items := Items()).done == 1
        assert items.paths() == ["/a", "/b"]

    @pytest.mark.parametrize(
        "bad", [lambda site: Walk(site.url("/no")), lambda site: Do(site.page("/b"), len)]
    )
    def test_one_failure_voids_all(self, site, bad):
        failure_of([Group(Walk(site.page("/a")), bad(site)), Walk(site.page("/c"))], items := Items())
        assert items.paths() == ["/c"]

    def test_groups_that_begin_alike_differ(self, site):
        a, b, c = (Walk(site.page(path)) for path in ("/a", "/b", "/c"))
        assert run([Group(a, b), Group(a, c), Group(a, b)], Items()).done == 2
