"""Logins that take several pages, or end short of a member's page. No site here is in English."""

from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo.errors import Halt
from getgo.login import Login
from getgo.messages.request import Request

FIELDS = {"mail": "ann@h.test", "pw": "hunter2", "tier": "Rex"}
TWO = {"mail": "ann@h.test", "pw": "hunter2"}
CHROME = """<nav><a href=/>Start</a><a href=/hilfe>Hilfe</a></nav><form action=/suche><input name=wort></form>
<footer><form method=post action=/rundbrief><input name=mail></form></footer>"""
MAIL, PW, PET = "<input name=mail>", "<input type=password name=pw>", "Ihr erstes Tier? <input name=tier>"
DECOY = "<div style='display: none'><input type=password name=pw></div>"
RELAYS = [
    "<body onload='document.forms[0].submit()'>{}<input type=submit name=no></form>",
    "{}<noscript><button name=no>OK</button></noscript></form><script>document.forms[0].submit()</script>",
    "{}<button>OK</button></form><script>addEventListener('load', () => document.forms[0].submit())</script>",
    "{}</form><script src=/weiter.js></script>",
]


def html(text, **headers):
    return web.Response(text=text, content_type="text/html", headers=headers)


class Portal:
    """Shows each of `steps` in turn, the same one again after a wrong answer, and then `home`."""

    def __init__(self, site, *steps, home="Willkommen"):
        self.steps, self.home, self.session = steps, home, f"s{len(site.hits)}"
        self.refusal, self.logins, self.passwords = None, 0, 0
        self.url = site.route("/tor", self.gate)
        site.route("/schritt", self.answer)
        site.route("/", lambda request: "geheim" if self.knows(request) else self.show(0))

    def knows(self, request):
        return request.cookies.get("sid") == self.session

    def gate(self, request):
        return "Hallo" if self.knows(request) else self.show(0)

    def show(self, step):
        form = f"<form method=post action=/schritt><input type=hidden name=step value={step}>"
        inputs = self.steps[step]
        return (
            inputs.format(form) if inputs in RELAYS else f"{CHROME}{form}{inputs}<button>OK</button></form>"
        )

    async def answer(self, request):
        sent = dict(parse_qsl(await request.text()))
        step = int(sent["step"])
        asked = [name for name in FIELDS if f"name={name}" in self.steps[step].replace(DECOY, "")]
        self.passwords += "pw" in asked
        if "no" in sent or any(sent.get(name) != FIELDS[name] for name in asked):
            return self.refusal or self.show(step)
        if step + 1 < len(self.steps):
            return html(self.show(step + 1), **{"Set-Cookie": f"step={step}"})
        self.logins += 1
        return html(self.home, **{"Set-Cookie": f"sid={self.session}"})


@settings(max_examples=30)
@given(
    pages=st.sampled_from([[MAIL + PW], [MAIL, PW], [MAIL + DECOY, PW], [MAIL + DECOY], [MAIL, PW, PET]]),
    relays=st.lists(st.tuples(st.integers(0, 3), st.sampled_from(RELAYS)), max_size=2),
)
async def test_every_page_of_a_login_is_answered_and_again_when_it_expires(open_session, site, pages, relays):
    steps = list(pages)
    for place, relay in relays:
        steps.insert(place, relay)
    portal = Portal(site, *steps)
    session = await open_session(site.url(), login=Login(portal.url, FIELDS))
    for logins in (1, 2):
        assert (await session.fetch(Request(site.url()))).text == "geheim"
        assert portal.logins == logins and "/rundbrief" not in site.paths
        portal.session += "x"


@pytest.mark.parametrize("steps", [[MAIL + PW, PET], [MAIL, PW, RELAYS[0], PET]])
async def test_a_question_that_no_field_answers_stops_the_login(open_session, site, steps):
    with pytest.raises(Halt, match="asks for 'tier'"):
        await open_session(site.url(), login=Login(Portal(site, *steps).url, TWO))


@pytest.mark.parametrize("wrong", ["mail", "pw", "tier"])
async def test_a_wrong_answer_on_any_page_stops_it_after_one_try(open_session, site, wrong):
    portal = Portal(site, MAIL, PW, PET)
    with pytest.raises(Halt, match="refused"):
        await open_session(site.url(), login=Login(portal.url, FIELDS | {wrong: "nein"}))
    assert portal.passwords == (wrong != "mail")


@pytest.mark.parametrize(
    ("body", "cookie"),
    [
        ("Falsches Passwort", False),
        (CHROME + "<p role=alert>パスワードが違います", True),
        ("<script>alert('密码错误'); location.href = '/tor'</script>", True),
        ('{"success": false}', True),
    ],
)
async def test_a_refusal_is_seen_in_any_language(open_session, site, body, cookie):
    portal = Portal(site, MAIL + PW)
    portal.refusal = html(body, **({"Set-Cookie": "tries=1"} if cookie else {}))
    with pytest.raises(Halt, match="refused"):
        await open_session(site.url(), login=Login(portal.url, TWO | {"pw": "nein"}))


@pytest.mark.parametrize(
    "home",
    [
        "<form method=post action=/notiz><input name=text></form>",
        "<p class=error>Ihr Abo endet bald",
        "<form method=post action=/weg><input type=hidden name=t value=1><button>Abmelden</button></form>",
        "<form id=f method=post action=/weg><input type=hidden name=t value=1></form><a id=weg>Abmelden</a>"
        "<script>$(function () { $('#weg').on('click', () => f.submit()) })</script>",
        CHROME,
    ],
)
async def test_a_members_page_is_not_taken_for_a_further_step(open_session, site, home):
    session = await open_session(site.url(), login=Login(Portal(site, MAIL, PW, home=home).url, TWO))
    assert (await session.fetch(Request(site.url()))).text == "geheim"
    assert {hit.path for hit in site.hits if hit.method == "POST"} == {"/schritt"}


@pytest.mark.parametrize("fields", [{"mail": "a", "pws": "b"}, {"mai": "a", "pw": "b"}])
async def test_a_misspelt_field_costs_no_attempt(open_session, site, fields):
    with pytest.raises(Halt, match="Did you mean"):
        await open_session(site.url(), login=Login(Portal(site, MAIL + PW).url, fields))
    assert site.paths == ["/tor"]


async def test_forms_that_submit_themselves_for_ever_stop_the_login(open_session, site):
    with pytest.raises(Halt, match="from form to form"):
        await open_session(site.url(), login=Login(Portal(site, MAIL + PW, *RELAYS * 9).url, TWO))
