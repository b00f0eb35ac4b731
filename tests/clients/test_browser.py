import asyncio
import os
import signal

import pytest
from aiohttp import web

from getgo.dom.parse import parse_html
from getgo.errors import FetchError, Skip, UsageError
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response

SHOP = """<ul></ul><button onclick="more()">More</button><img src=/logo.png><script src=/app.js></script>"""
APP = """let page = 0;
async function more() {
  const answer = await (await fetch("/api/" + ++page)).json();
  document.querySelector("ul").insertAdjacentHTML("beforeend", `<li style="height: 2000px">${answer.name}`);
  if (page == 3) document.querySelector("button").remove();
}
more();"""


@pytest.fixture
def shop(site, chromium):
    site.page("/app.js", APP, type="text/javascript", headers={"Cache-Control": "max-age=60"})
    for number in (1, 2, 3):
        site.page(f"/api/{number}", f'{{"name": "item {number}"}}', type="application/json", wait=0.05)
    return site.page("/", SHOP)


def texts(response, selector="li"):
    return [
        node.text() for node in parse_html(response.body, response.url, response.content_type).css(selector)
    ]


async def test_a_page_that_builds_itself_is_read_when_built(open_session, site, shop):
    session = await open_session(shop)
    assert texts(await session.fetch(Request(shop))) == []
    for render in (True, Render(wait_for="li")):
        assert texts(await session.fetch(Request(shop, render=render))) == ["item 1"]
    assert site.paths.count("/app.js") == 1 and "/logo.png" not in site.paths
    await session.fetch(Request(shop, render=Render(images=True)))
    assert "/logo.png" in site.paths


async def test_actions_run_and_json_is_captured(open_session, site, shop):
    async def click(page):
        await page.click("button")

    session = await open_session(
        shop, render={"actions": [{"click": "button", "times": 9}], "capture": "/api/[23]"}
    )
    clicked = await session.fetch(Request(shop))
    assert texts(clicked) == ["item 1", "item 2", "item 3"]
    assert [each.json()["name"] for each in clicked.captured] == ["item 2", "item 3"]
    assert len(texts(await session.fetch(Request(shop, render=Render(actions=click))))) == 2
    endless = site.page(
        "/endless", "<!doctype html>" + SHOP + "<script>onscroll = () => page < 3 && more()</script>"
    )
    assert len(texts(await session.fetch(Request(endless, render=Render(actions=[{"scroll": 9}]))))) == 3
    site.route("/find", lambda request: f"<li>{request.query['q']}")
    search = Render("li", [{"fill": "input", "value": "tea"}, {"press": "Enter"}])
    found = await session.fetch(
        Request(site.page("/s", "<form action=/find><input name=q></form>"), render=search)
    )
    assert (found.url, texts(found)) == (site.url("/find?q=tea"), ["tea"])


async def test_a_page_that_cannot_be_built_fails_and_says_why(open_session, site, shop):
    session = await open_session(shop, render=True, retries=0)
    await session.fetch(Request(shop))
    with pytest.raises(FetchError, match="waiting for 'h1'"):
        await session.fetch(Request(shop, render=Render(wait_for="h1"), timeout=3))
    with pytest.raises(FetchError, match="render timeout"):
        await session.fetch(Request(site.page("/busy", "<script>for (;;);</script>"), timeout=1))
    site.page("/api/1", status=500)
    with pytest.raises(FetchError, match=r"HTTP 500 for .*/api/1"):
        await session.fetch(Request(shop))


async def test_a_slow_paced_page_is_waited_for_but_its_polling_is_not(open_session, site, shop, monkeypatch):
    monkeypatch.setattr("getgo.fetch.browser.tab.PATIENCE", 0.1)
    session = await open_session(shop, render=True)
    site.page("/api/1", '{"name": "late"}', wait=1)
    polling = site.page(
        "/polling", SHOP + "<script>setInterval(() => fetch('/poll?' + Date.now()), 80)</script>"
    )
    assert texts(await session.fetch(Request(polling))) == ["late"]


async def test_a_legacy_page_is_decoded_once(open_session, site, chromium):
    markup = "<meta charset=iso-8859-15><li>5 € é<script>document.write('<li>œ')</script>"
    url = site.page("/", markup.encode("iso-8859-15"), type="text/html")
    response = await (await open_session(url, render=True)).fetch(Request(url))
    assert texts(response) == ["5 € é", "œ"] and "5 € é" in response.text


async def test_cookies_are_shared_both_ways(open_session, site, chromium):
    session = await open_session(site.url())
    await session.fetch(Request(site.page("/a", headers={"Set-Cookie": "plain=1"})))
    await session.fetch(Request(site.page("/b", headers={"Set-Cookie": "hidden=2; HttpOnly"})))
    site.route("/echo", lambda request: request.headers["Cookie"])
    script = """<li></li><script>document.querySelector("li").append(document.cookie);
    document.cookie = "script=3"; document.cookie = "hidden=forged";
    document.cookie = "plain=; max-age=0";
    fetch("/echo").then(() => document.cookie = "late=4")</script>"""
    assert texts(await session.fetch(Request(site.page("/", script), render=True))) == ["plain=1"]
    assert site.hits[-1].headers["Cookie"] == "hidden=2; script=3"
    assert {each.name for each in session.cookies} == {"hidden", "script", "late"}


async def test_the_browser_has_no_way_round_the_proxy_or_the_origin_rules(
    open_session, start_proxy, site, make_site, chromium
):
    stranger, callers = make_site(), set()

    def note(request):
        callers.add(request.remote)
        return web.Response(text="private")

    for each in (site, stranger):
        each.route("*", note)
    site.redirect("/hop", stranger.url("/hopped"))
    site.page(
        "/",
        f"""<iframe src="{stranger.url("/frame")}"></iframe><script>
        const show = text => document.body.insertAdjacentHTML("beforeend", "<li>" + text);
        for (const url of ["/own", "/hop", "{stranger.url("/theirs")}"])
            fetch(url).then(answer => answer.text()).then(show, () => show("barred"));
        new WebSocket("ws://127.0.0.1:{site.port}/socket").onerror = () => show("no socket");</script>""",
    )
    session = await open_session(site.url(), proxies=start_proxy("http"), headers={"X-Key": "k"})
    response = await session.fetch(
        Request(site.url(), render=Render(wait_for="li:nth-of-type(4)", actions={"wait": 0}))
    )
    assert sorted(texts(response)) == ["barred", "barred", "no socket", "private"]
    assert callers == {"127.0.0.2"} and "/socket" not in site.paths
    assert all(hit.headers["X-Key"] == "k" for hit in site.hits)
    assert sorted(stranger.paths) == ["/frame", "/hopped", "/theirs"]
    assert not any("X-Key" in hit.headers for hit in stranger.hits)


async def test_a_script_that_moves_the_page_is_a_redirect_under_robots_and_scope(
    open_session, site, chromium
):
    def moving(to):
        return Request(site.page("/from" + to, f"<script>location = '{to}'</script>")).derive(found=True)

    def in_scope(url):
        if url.endswith("/far"):
            raise Skip("out of scope")

    site.page("/robots.txt", "User-agent: *\nDisallow: /no")
    site.redirect("/hop", site.page("/end", "<li>end"))
    session = await open_session(site.url(), render=True)
    arrived = await session.fetch(moving("/hop"))
    assert (arrived.url, texts(arrived)) == (site.url("/end"), ["end"])
    with pytest.raises(Skip, match="robots"):
        await session.fetch(moving("/no"))
    with pytest.raises(Skip, match="scope"):
        await session.fetch(moving("/far").derive(check_hop=in_scope))
    assert site.paths.count("/end") == 1 and not {"/no", "/far"} & set(site.paths)


async def test_a_public_page_cannot_reach_a_private_address(open_session, site, chromium):
    asked = []

    class PublicSite:
        async def fetch(self, request):
            asked.append(request.url)
            return Response(
                request.url,
                200,
                {"Content-Type": "text/html"},
                f"<li>a<script src={site.url()}></script>".encode(),
            )

    # Behind a proxy no name is looked up, and this transport opens no connection.
    session = await open_session("http://shop.test/", client=PublicSite(), proxies=site.origin, render=True)
    assert texts(await session.fetch(Request("http://shop.test/"))) == ["a"]
    assert asked == ["http://shop.test/"] and site.hits == []


@pytest.mark.parametrize("victim", ["browser", "renderer"])
async def test_a_crash_is_retried_in_a_working_browser(open_session, shop, victim):
    tries = []

    async def crash_once(page):
        tries.append(page)
        if len(tries) == 1:
            devtools = await page.context.browser.new_browser_cdp_session()
            for process in (await devtools.send("SystemInfo.getProcessInfo"))["processInfo"]:
                if process["type"] == victim:
                    os.kill(process["id"], signal.SIGKILL)
            await asyncio.sleep(60)

    session = await open_session(shop, render=Render(actions=crash_once))
    assert texts(await session.fetch(Request(shop))) == ["item 1"]
    assert len(tries) >= 2


async def test_a_rendered_page_replays_from_the_cache(open_session, site, shop, tmp_path):
    for _ in range(2):
        site.hits.clear()
        session = await open_session(shop, render=Render(wait_for="li"), cache=tmp_path)
        assert texts(await session.fetch(Request(shop))) == ["item 1"]
    assert site.hits == []


async def test_a_missing_chromium_is_known_before_any_request(open_session, site, monkeypatch):
    with pytest.raises(UsageError, match="setting chromium"):
        await open_session(site.url(), render=True, chromium="/nowhere/chromium")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="apt-get install chromium"):
        await open_session(site.url(), render=True)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"waitfor": "a"}, 'mean "wait_for"'),
        ({"actions": [{"clik": "a"}]}, 'mean "click"'),
        ({"actions": [{"click": "a", "time": 2}]}, 'mean "times"'),
        ({"actions": [{"scroll": "far"}]}, "scroll"),
        ({"actions": [{"fill": "a"}]}, "needs a value"),
        ({"capture": "("}, "not a regex"),
    ],
)
def test_a_wrong_render_table_is_refused(table, message):
    with pytest.raises(UsageError, match=message):
        Render.of(table)
