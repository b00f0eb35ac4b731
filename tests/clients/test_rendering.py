"""What a rendered page gives, and that it gives the same in a window that has shown others."""

import json
from dataclasses import dataclass

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Items, Walk

from getgo import HTMLTask, Page, acrawl, arun, param
from getgo.dom.parse import parse_html
from getgo.fetch.browser.window import Window
from getgo.messages.render import Render
from getgo.messages.request import Request

SHOW = """<!doctype html><body><script>
const show = value =>
  document.body.append(Object.assign(document.createElement("li"), {textContent: JSON.stringify(value)}));
</script>"""


@pytest.fixture
async def render(open_session, site, chromium):
    session = await open_session(site.url(), render=True, timeout=20)

    async def render(url, *arguments, **options):
        response = await session.fetch(Request(url, render=Render(*arguments, **options)))
        return parse_html(response.body, response.url, response.content_type)

    return render


def shown(root):
    return [json.loads(node.text()) for node in root.css("li")]


@given(
    st.sampled_from(["http://h.test", "http://ann:pw@h.test/a?b"]),
    st.sampled_from(["#/", "#!", "#", "#top", ""]),
    st.text("ab/?#!&=%", max_size=8).map("x".__add__),
)
def test_only_a_route_is_kept_of_a_fragment(url, start, rest):
    fragment = start and start + rest
    request, plain = Request(url + fragment), Request(url)
    route = fragment if start in ("#/", "#!") else ""
    assert (request.url, request.route) == (plain.url, route)
    assert request.replace(params={"p": 1}).route == request.derive(found=True).route == route
    assert (request.replace(url=url).route, plain.replace(url=url + fragment).route) == ("", route)


async def test_a_route_is_opened_and_the_answer_has_the_one_that_the_page_ends_at(render, site):
    script = "if (location.hash == '#/old') location.hash = '/new'; show(location.hash)"
    app = site.page("/app", f"{SHOW}<script>{script}</script>")
    moved = site.redirect("/moved", app)
    sent = site.redirect("/sent", app + "#/b")
    for url, ends in [
        (app + "#/a", "#/a"),
        (sent + "#/a", "#/b"),
        (app + "#!é", "#!%C3%A9"),
        (moved + "#/old", "#/new"),
        (app, ""),
    ]:
        root = await render(url, "li")
        assert (root.page_url, shown(root)) == (app + ends, [ends])


async def test_open_shadow_roots_and_what_controls_hold_are_read(render, site):
    markup = """<x-card><h2>Tea</h2></x-card><form><input name=a value=old><input type=password name=secret>
    <input type=checkbox name=b checked>
    <input type=radio name=c value=1><input type=radio name=c value=2 checked>
    <select name=d><option>1<option selected>2<option>3</select><textarea name=e>old</textarea></form><script>
    const card = document.querySelector("x-card").attachShadow({mode: "open"});
    card.innerHTML = "<slot><i>No name</i></slot><x-price>35</x-price><input>";
    card.querySelector("x-price").attachShadow({mode: "open"}).innerHTML = "<b>$<slot></slot>.99</b>";
    card.querySelector("input").value = "inner";
    const {a, b, c, d, e, secret} = document.forms[0].elements;
    a.value = '"new"'; b.checked = false; c.value = "1"; d.value = "1";
    e.value = "\\n<b>"; secret.value = "hunter2";
    </script>"""
    root = await render(site.page("/", markup), "x-card b")
    assert (root.text("x-card b"), root.text("x-card > h2"), root.first("i")) == ("$35.99", "Tea", None)
    assert root.first("x-card input").attr("value") == "inner"
    assert root.form().fields == {"a": '"new"', "secret": "", "c": "1", "d": "1", "e": "\n<b>"}


LIST = """<!doctype html><style>li {height: 60px} html {scroll-behavior: smooth}</style>%s<script>
let pages = 0, busy = false;
const more = async () => {
  if (busy || pages == 3) return;
  busy = true;
  await fetch("/more");
  document.querySelector("ul").insertAdjacentHTML("beforeend", "<li>1".repeat(20));
  pages++, busy = false;
};
more();
new IntersectionObserver(seen => seen.at(-1).isIntersecting && more()).observe(trigger);
</script>"""
ITEMS = "<ul></ul><p id=trigger>.</p>"


@pytest.mark.parametrize(
    "layout",
    [
        ITEMS + "<footer style='height: 4000px'></footer>",
        f"<p style='height: 2000px'></p><div style='height: 300px; overflow: auto'>{ITEMS}</div>",
    ],
)
async def test_scrolling_passes_the_trigger_wherever_it_is(render, site, layout):
    site.page("/more", wait=0.2)
    assert len((await render(site.page("/", LIST % layout), actions={"scroll": 9})).css("li")) == 60


async def test_a_redirect_shows_to_scripts_as_in_a_browser(render, site, make_site):
    other = make_site()
    other.page("/open", "theirs", headers={"Access-Control-Allow-Origin": "*"})
    site.route("/echo", lambda request: request.method)
    site.page("/lib/part.js", "export default 'part'", type="text/javascript")
    site.page("/lib/main.js", "export {default} from './part.js'", type="text/javascript")
    for path, to, status in [
        ("/a", "/b", 301),
        ("/b", "/echo", 302),
        ("/keep", "/echo", 307),
        ("/out", other.url("/open"), 302),
        ("/main.js", "/lib/main.js", 302),
    ]:
        site.redirect(path, to, status)
    script = """const post = {method: "POST", body: "x", headers: {"X-Own": "1"}};
    const get = (...asked) => fetch(...asked).then(async got => [got.url, got.redirected, await got.text()]);
    Promise.all([
      get("/echo"), get("/a", post), get("/keep", post), get("/out", post),
      fetch("/a", {redirect: "manual"}).then(got => got.type), import("/main.js").then(got => got.default),
    ]).then(show)"""
    echo = site.url("/echo")
    assert shown(await render(site.page("/", f"{SHOW}<script>{script}</script>"), "li")) == [
        [
            [echo, False, "GET"],
            [echo, True, "GET"],
            [echo, True, "POST"],
            [other.url("/open"), True, "theirs"],
            "opaqueredirect",
            "part",
        ]
    ]
    assert site.paths.count("/echo") == 4
    assert not any("Via" in hit.headers for hit in site.hits + other.hits)


async def test_frames_and_workers_fetch_but_streams_and_icons_do_not(render, site, make_site):
    other = make_site(host="127.0.0.2")
    other.page("/data", "framed")
    frame = "<script>fetch('/data').then(got => got.text()).then(text => top.postMessage(text, '*'))</script>"
    site.page("/data", "worked")
    site.page("/w.js", "fetch('/data').then(got => got.text()).then(postMessage)", type="text/javascript")
    script = """onmessage = new Worker("/w.js").onmessage = event => show(event.data);
    new EventSource("/stream"); navigator.sendBeacon("/beacon")"""
    markup = f"{SHOW}<script>{script}</script><iframe src={other.page('/', frame)}></iframe>"
    assert sorted(shown(await render(site.page("/", markup), "li + li", {"wait": 0}))) == ["framed", "worked"]
    assert sorted(site.paths) == ["/", "/data", "/w.js"]


UNTIDY = """<p style="height: 5000px"></p><script>
const mark = () => { sessionStorage.old = window.name = window.old = "old"; return fetch("/old") };
const insist = () => mark().then(insist, () => setTimeout(insist));
history.pushState("old", ""); history.pushState("old", ""); scrollTo(0, 900);
fetch("/held").catch(() => setInterval(mark, 1)); insist(); setInterval(mark, 5);
onpagehide = onbeforeunload = () => { mark(); fetch("/old", {keepalive: true}) };
document.onvisibilitychange = mark;
navigation.onnavigate = event => event.intercept();
new BroadcastChannel("all").onmessage = mark;
show("untidy");
</script>"""
LOOK = """<script>
const look = () => [sessionStorage.length, name, window.old, history.state, scrollY, document.referrer];
</script>"""


async def test_nothing_of_one_page_reaches_the_next_in_its_window(render, site, make_site, monkeypatch):
    other, windows, open_window = make_site(), [], Window.open

    async def counted(context):
        windows.append(await open_window(context))
        return windows[-1]

    monkeypatch.setattr(Window, "open", counted)
    frame = other.page("/", LOOK + "<script>top.postMessage(look(), '*'); sessionStorage.old = 1</script>")
    tidy = f"""{SHOW}{LOOK}<p style="height: 5000px"></p><iframe src={frame}></iframe><script>
    onmessage = async event => {{
      new BroadcastChannel("all").postMessage(1);
      await fetch("/new");
      show([look(), event.data, history.length]);
    }}</script>"""
    pages = [tidy, SHOW + UNTIDY, tidy]
    site.route("/", lambda request: pages.pop(0))
    site.page("/held", wait=60)
    site.route("*", lambda request: web.json_response({}))
    fresh = shown(await render(site.url(), "li"))
    assert shown(await render(site.url(), "li")) == ["untidy"]
    assert shown(await render(site.url(), "li")) == fresh
    assert site.paths[-2:] == ["/", "/new"] and len(windows) == 1


async def test_a_window_that_cannot_be_cleaned_is_not_used_again(render, site, make_site):
    async def tamper(page):
        await page.add_init_script("window.old = 1")
        await page.set_extra_http_headers({"X-Old": "1"})
        await page.evaluate("fetch('/look')")

    look = site.page("/look", f"{SHOW}{LOOK}<script>show(look())</script>")
    away = make_site().page("/", "<li>0")
    fresh = shown(await render(look, "li"))
    await render(look, "li", tamper)
    assert site.hits[-1].headers["X-Old"] == "1"
    assert shown(await render(look, "li")) == fresh
    await render(site.page("/leaves", f"<script>sessionStorage.old = 1; location = '{away}'</script>"), "li")
    assert shown(await render(look, "li")) == fresh


async def test_data_that_may_be_cached_is_captured_on_every_page(open_session, site, chromium):
    site.page("/api", "[1]", type="application/json", headers={"Cache-Control": "max-age=600"})
    site.page("*", f"{SHOW}<script>fetch('/api').then(got => got.json()).then(show)</script>")
    session = await open_session(site.url(), render=Render("li", capture=True))
    for path in ("/a", "/b"):
        assert [each.json() for each in (await session.fetch(Request(site.url(path)))).captured] == [[1]]


APP = """<!doctype html><body><a href="#/">home</a><a href="#/item/1">1</a><a href="#!/item/2?x=1">2</a>
<a href="#top">up</a><h1></h1><script>document.querySelector("h1").append(location.hash || "home")</script>"""


@pytest.mark.parametrize("everywhere", [True, False])
async def test_each_route_of_a_rendered_page_is_a_task(site, chromium, everywhere):
    @dataclass
    class Screen(HTMLTask):
        url: str

        def request(self):
            return self.url if everywhere else Request(self.url, render=True)

        def handle(self, root, ctx):
            ctx.store({"shown": root.text("h1")})
            ctx.follow_all(map(Screen, root.links()))

    url = site.page("/", APP)
    await arun([Screen(url), Screen(url + "#/start")], items := Items(), render=everywhere)
    assert sorted(each["shown"] for each in items) == ["#!/item/2?x=1", "#/item/1", "#/start", "home"]
    assert not any("#" in hit.headers.get("Referer", "") for hit in site.hits)


async def test_a_template_names_a_route_and_one_that_does_not_matches_any(site, chromium):
    class Item(Page, url="/#/item/{number:int}"):
        number: int = param()

    class Other(Page, url="/", follow="a"):
        pass

    url = site.page("/", APP)
    await acrawl([Item, Other], url + "#/welcome", items := Items(), render=True)
    assert sorted(each.number for each in items) == [1, 2]


async def test_without_a_browser_routes_are_one_page(site):
    url = site.page("/", APP)
    assert (await arun([Walk(url + "#/a"), Walk(url + "#/b")], Items())).done == 1
