import socket
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal

import pytest

from getgo import (
    FetchError,
    HTMLTask,
    JSONTask,
    NoMatch,
    Page,
    Request,
    Response,
    RunFailed,
    Skip,
    StatusError,
    UsageError,
    ajax,
    css,
    load_rules,
    param,
    run,
)
from getgo.testing import FakeClient, RecordingStorer, arun_on, run_on
from getgo.watch.saved import Saved, write_saved

URL = "http://shop.test/p/1"


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*address, **options):
        pytest.fail(f"{address} was looked up or connected to")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@dataclass
class Title(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"title": root.text("h1")})
        for url in root.links():
            ctx.follow(Title(url))


@dataclass
class Stock(JSONTask):
    url: str

    async def handle(self, data, ctx):
        answer = await ctx.fetch(Request(data["more"], client="curl", render=True))
        ctx.store({"stock": answer.json()["n"], "deps": ctx.deps})


class Product(Page, url="/p/{id}", follow="a"):
    id: int = param()
    price: Decimal = css(".price")


class Stocked(Page):
    stock: int = ajax("/stock", json="$.n")


def test_a_task_gives_its_items_and_follow_ups_and_none_is_run():
    result = run_on(Title(URL), '<h1>Thé</h1><a href="2">next</a><a href="2#top">again</a>')
    assert (result.items, result.follows) == ([{"title": "Thé"}], [Title("http://shop.test/p/2")])


async def test_it_works_inside_a_loop():
    assert (await arun_on(Title(URL), b"<h1>Tea</h1>")).items == [{"title": "Tea"}]
    with pytest.raises(UsageError, match="arun_on"):
        run_on(Title(URL), "")


def test_a_page_gives_typed_items_and_the_links_in_scope():
    result = run_on(Product, '<p class="price">£2.50<a href="2">x</a><a href="//away.test/p/3">y</a>', URL)
    assert (result.items, result.urls) == ([Product(id=1, price=Decimal("2.50"))], ["http://shop.test/p/2"])


def test_rules_run_without_their_login_state_or_browser(tmp_path):
    (tmp_path / "a.toml").write_text(
        f"""
        settings = {{ render = true, state = "{tmp_path}/a.state", min_items = 9, workers = 2 }}
        login = {{ url = "http://shop.test/login", fields = {{ user = "me" }} }}
        page = [{{ name = "tea", each = "li", fields = {{ name = "b" }} }}]
        """
    )
    rules = load_rules(tmp_path / "a.toml")
    assert run_on(rules, "<li><b>A</b><li><b>B</b>").items == [{"name": "A"}, {"name": "B"}]
    assert [each.name for each in tmp_path.iterdir()] == ["a.toml"]
    with pytest.raises(RunFailed, match="never matched"):
        run_on(rules, "<p>redesigned")


def test_sub_requests_are_answered_from_others_whatever_their_host_or_transport():
    others = {"http://api.test/n": {"n": 7}}
    assert run_on(Stock(URL), {"more": "http://api.test/n"}, others=others, deps=1).items == [
        {"stock": 7, "deps": 1}
    ]
    assert run_on(Stocked, "<p>", URL, others={"http://shop.test/stock": {"n": 3}}).items == [
        Stocked(stock=3)
    ]
    with pytest.raises(StatusError, match="404"):
        run_on(Stock(URL), {"more": "http://shop.test/none"})


def test_pipelines_apply():
    assert run_on(Title(URL), "<h1>a</h1>", pipelines=[lambda item: item | {"n": 1}]).items[0]["n"] == 1


def test_what_fails_or_skips_the_task_is_raised():
    def skip(item):
        raise Skip("sold out")

    with pytest.raises(NoMatch, match="'h1' matched nothing"):
        run_on(Title(URL), "<p>")
    with pytest.raises(StatusError, match="500"):
        run_on(Title(URL), Response(URL, 500))
    with pytest.raises(Skip, match="sold out"):
        run_on(Title(URL), "<h1>", pipelines=[skip])
    with pytest.raises(UsageError, match="is a class"):
        run_on(Title, "<h1>")


def test_a_saved_page_keeps_its_url_and_encoding(tmp_path):
    response = Response(
        URL, 200, {"Content-Type": "text/html; charset=koi8-r"}, '<h1>чай</h1><a href="2">'.encode("koi8-r")
    )
    write_saved(tmp_path / "a.html", Saved(response))
    result = run_on(Title("http://other.test/"), tmp_path / "a.html")
    assert (result.items, result.urls) == ([{"title": "чай"}], ["http://shop.test/p/2"])


def test_a_whole_crawl_runs_on_a_fake_client_under_the_real_policies():
    tries = iter([FetchError("connection lost", URL, transient=True), "<h1>Second try</h1>"])
    client = FakeClient(
        {
            "http://shop.test": '<h1>Front</h1><a href="old">a</a><a href="gone">b</a>',
            "http://shop.test/old": Response("", 301, {"Location": "/p/1", "Set-Cookie": "a=1"}),
            URL: lambda request: next(tries),
        }
    )
    report = run(Title("http://shop.test/"), storer := RecordingStorer(), client=client)
    assert storer.items == [{"title": "Front"}, {"title": "Second try"}]
    assert (report.reasons, client.requests[-1].headers["Cookie"]) == ({"missing": 1}, "a=1")


def test_a_fake_client_serves_downloads(tmp_path):
    class Photo(Title):
        async def handle(self, root, ctx):
            ctx.store({"path": await ctx.download("/a.png", tmp_path)})

    client = FakeClient({URL: "", "http://shop.test/a.png": b"png"})
    run(Photo(URL), storer := RecordingStorer(), client=client)
    assert storer.items[0]["path"].read_bytes() == b"png"


def test_importing_it_needs_no_pytest():
    subprocess.run(
        [sys.executable, "-c", "import sys; sys.modules['pytest'] = None; import getgo.testing"], check=True
    )


def test_a_fake_client_takes_other_hosts_and_named_clients_with_no_look_up():
    class ByCurl(Title):
        def request(self):
            return Request(self.url, client="curl")

    client = FakeClient({URL: '<h1>A</h1><a href="//other.test/">b</a>', "http://other.test/": "<h1>B</h1>"})
    run(ByCurl(URL), storer := RecordingStorer(), client=client)
    assert storer.items == [{"title": "A"}, {"title": "B"}]
