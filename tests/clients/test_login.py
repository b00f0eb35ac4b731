import asyncio
import logging
import secrets
import traceback
from urllib.parse import parse_qsl

import pytest
from aiohttp import web

from getgo.errors import FetchError, Halt, UsageError
from getgo.fetch.download import download
from getgo.login import Login
from getgo.messages.request import Request
from getgo.settings import Settings

FIELDS = {"user": "ann", "password": "hunter2"}
FORMS = """<form action=/search><input name=q></form>
<form method=post action=/join><input name=user><input name=email><input type=password name=password>
<input type=password name=again></form>
<form id=in method={method} action=/session><input type=hidden name=csrf value={csrf}>
<input name=user><input type=password name=password></form>"""


class Members:
    """A site whose form has a token tied to a cookie, and whose pages need a session."""

    def __init__(self, site):
        self.site = site
        self.logins = self.attempts = 0
        self.pages_left = self.pages_per_session = 10**6
        self.session = None
        self.method, self.expiry, self.refusal = "post", "redirect", "form"
        self.login = Login(site.route("/login", self.form), FIELDS)
        site.route("/session", self.submit)
        site.route("*", self.page)

    def form(self, request):
        token = secrets.token_hex(4)
        answer = web.Response(text=FORMS.format(csrf=token, method=self.method), content_type="text/html")
        answer.set_cookie("sid", token)
        return answer

    async def submit(self, request):
        self.attempts += 1
        sent = dict(parse_qsl(await request.text())) or dict(request.query)
        if sent != FIELDS | {"csrf": request.cookies["sid"]}:
            return {
                "form": self.form(request),
                "redirect": web.Response(status=302, headers={"Location": "/login?error=1"}),
                "status": web.Response(status=403),
                "text": web.json_response({"error": "Invalid password"}),
            }[self.refusal]
        self.logins += 1
        self.session, self.pages_left = request.cookies["sid"], self.pages_per_session
        return "<a class=logout>Welcome</a>"

    async def page(self, request):
        valid = request.cookies.get("sid") == self.session and self.pages_left > 0
        valid = valid and not request.path.startswith("/never")
        self.pages_left -= valid
        await asyncio.sleep(hash(request.path) % 5 / 100)
        if valid:
            return f"secret {request.path}"
        return {
            "redirect": web.Response(status=302, headers={"Location": f"/login?next={request.path}"}),
            "401": web.Response(status=401),
            "in place": self.form(request),
            "notice": "<p class=signed-out>Please sign in</p>",
        }[self.expiry]

    async def read(self, session, count):
        paths = [f"/{number}" for number in range(count)]
        answers = await asyncio.gather(*(session.fetch(Request(self.site.url(path))) for path in paths))
        assert [answer.text for answer in answers] == [f"secret {path}" for path in paths]


@pytest.fixture
def members(site):
    return Members(site)


@pytest.mark.parametrize(
    ("expiry", "test"),
    [
        ("redirect", None),
        ("401", None),
        ("in place", None),
        ("401", 401),
        ("notice", ".signed-out"),
        ("notice", lambda response: "sign in" in response.text),
    ],
)
async def test_each_expiry_costs_one_login_however_many_saw_it(open_session, site, members, expiry, test):
    members.expiry = expiry
    session = await open_session(site.url(), login=Login(site.url("/login"), FIELDS, expired=test))
    for logins in (1, 2, 3):
        await members.read(session, 20)
        assert members.logins == members.attempts == logins
        members.session = None


async def test_a_session_that_ends_every_few_pages_loses_none(open_session, site, members):
    members.pages_per_session = 7
    await members.read(await open_session(site.url(), login=members.login), 28)
    assert members.logins == 4


async def test_expiry_is_seen_though_robots_txt_bars_the_login_page(open_session, site, members):
    site.page("/robots.txt", "User-agent: *\nDisallow: /login")
    session = await open_session(site.url(), login=members.login)
    members.session = None
    assert (await session.fetch(Request(site.url("/a")).derive(found=True))).text == "secret /a"


async def test_pages_that_always_look_expired_fail_without_a_login_loop(open_session, site, members):
    members.expiry = "401"
    session = await open_session(site.url(), login=members.login)
    await members.read(session, 1)
    for number in range(10):
        with pytest.raises(FetchError, match="session expired"):
            await session.fetch(Request(site.url(f"/never/{number}")))
    assert members.logins <= 4
    await members.read(session, 3)


async def test_one_such_page_costs_one_login_however_often_it_is_asked_for(open_session, site, members):
    members.expiry = "401"
    session = await open_session(site.url(), login=members.login)
    for _ in range(4):
        await members.read(session, 1)
        with pytest.raises(FetchError, match="session expired"):
            await session.fetch(Request(site.url("/never")))
    assert members.logins == 2


async def test_a_link_to_the_login_page_is_no_expiry(open_session, site, members):
    session = await open_session(site.url(), login=members.login)
    assert (await session.fetch(Request(site.url("/login")))).status == 200
    assert members.logins == 1


async def test_a_401_that_is_accepted_or_from_another_site_is_no_expiry(
    open_session, site, make_site, members
):
    session = await open_session(site.url(), login=members.login)
    assert (await session.fetch(Request(make_site().page("/", status=401)))).status == 401
    assert (await session.fetch(Request(site.page("/a", status=401), accept=401))).status == 401
    assert members.logins == 1


@pytest.mark.parametrize("refusal", ["form", "redirect", "status", "text"])
@pytest.mark.parametrize("method", ["post", "get"])
async def test_wrong_credentials_halt_and_are_not_shown(open_session, site, members, caplog, refusal, method):
    caplog.set_level(logging.DEBUG, "getgo")
    members.refusal, members.method = refusal, method
    login = Login(site.url("/login"), FIELDS | {"password": (wrong := "hunter3")})
    with pytest.raises(Halt, match="refused") as raised:
        await open_session(site.url(), login=login)
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text + repr(login)
    assert wrong not in shown and members.attempts == 1


async def test_a_password_that_stops_working_is_tried_once(open_session, site, members):
    fields = dict(FIELDS)
    session = await open_session(site.url(), login=Login(site.url("/login"), fields))
    fields["password"], members.session = "changed", None
    requests = (session.fetch(Request(site.url(f"/{number}"))) for number in range(10))
    assert {type(each) for each in await asyncio.gather(*requests, return_exceptions=True)} == {Halt}
    assert members.attempts == 2


async def test_a_login_that_never_takes_effect_halts(open_session, site, members):
    async def log_in(client):
        await client.fetch(site.url("/login"))

    members.expiry = "401"
    session = await open_session(site.url(), login=log_in)
    requests = (session.fetch(Request(site.url(f"/{number}"))) for number in range(10))
    assert "no effect" in str(await asyncio.gather(*requests, return_exceptions=True))


async def test_a_rules_table_names_the_form_and_the_sign_of_success(open_session, site, members):
    table = {"url": site.url("/login"), "fields": FIELDS, "form": "#in"}
    await members.read(await open_session(site.url(), login=Login.of(table | {"success": "a.logout"})), 1)
    with pytest.raises(Halt, match="success"):
        await open_session(site.url(), login=Login.of(table | {"success": "a.other"}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sucess": "a"}, 'mean "success"'),
        ({"url": "/login"}, "absolute"),
        ({"fields": {}}, "fields"),
        ({"expired": "a["}, "a\\["),
    ],
)
def test_a_wrong_table_is_refused(change, message):
    with pytest.raises(UsageError, match=message):
        Login.of({"url": "http://h.test/", "fields": FIELDS} | change)


async def test_a_functions_headers_go_only_to_the_start_and_login_origins(open_session, site, make_site):
    accounts, stranger = make_site(), make_site()
    accounts.route("*", lambda request: str(len(accounts.hits)))
    site.route("/", lambda request: web.Response(status=200 if request.headers["X-Token"] == "2" else 401))

    async def log_in(client):
        return {"X-Token": (await client.fetch(Request(accounts.url("/token"), json=FIELDS))).text}

    session = await open_session(site.url(), login=log_in)
    for url in (site.url(), accounts.url("/me"), site.redirect("/out", stranger.page("/"))):
        assert (await session.fetch(Request(url))).status == 200
    assert accounts.hits[-1].headers["X-Token"] == "2" and "X-Token" not in stranger.hits[0].headers


async def test_the_login_page_is_not_saved_in_place_of_a_download(open_session, site, members, tmp_path):
    session = await open_session(site.url(), login=members.login)
    members.session = None
    staged = await download(session, Request(site.url("/a.txt")), tmp_path, Settings())
    staged.publish()
    assert staged.path.read_text() == "secret /a.txt"


@pytest.mark.parametrize("expiry", ["redirect", "in place"])
async def test_a_cache_replays_neither_the_login_nor_an_expiry(open_session, site, members, tmp_path, expiry):
    members.expiry = expiry
    await (await open_session(site.url(), cache=tmp_path)).fetch(Request(site.url("/0")))
    session = await open_session(site.url(), login=members.login, cache=tmp_path)
    members.session = None
    await members.read(session, 5)
    site.hits.clear()
    await members.read(await open_session(site.url(), login=members.login, cache=tmp_path), 5)
    assert site.paths == ["/login", "/session"]
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.glob("*/*"))
