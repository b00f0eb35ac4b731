import html
import json
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from getgo import Login, UsageError
from getgo.watch import snapshots
from getgo.watch.saved import NOTE, read_saved
from getgo.watch.secrets import concealer


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "kept"


def everything_in(folder):
    return "".join(each.name + each.read_text(errors="replace") for each in folder.iterdir())


def test_a_failed_page_is_saved_as_it_came_for_its_owner_alone(site, titles, folder):
    body, kind = "<p>чай</p>".encode("koi8-r"), "text/html; charset=koi8-r"
    (failure,) = titles(site.page("/", body, type=kind), snapshots=folder).failures
    response = read_saved(failure.snapshot).response
    assert (response.url, response.status, response.body, response.text) == (
        site.url(),
        200,
        body,
        "<p>чай</p>",
    )
    assert Path(failure.snapshot).stat().st_mode & 0o077 == 0


def test_no_folder_is_made_until_there_is_a_page_to_save(site, titles, folder):
    huge = site.page("/huge", b"x" * (snapshots.LARGEST + 1))
    report = titles(site.page("/", "<h1>"), site.page("/empty", status=403), huge, snapshots=folder)
    assert report.failed == 2
    assert not folder.exists()


def test_one_cause_does_not_crowd_out_another_and_a_run_saves_few(site, titles, folder):
    site.route("*", lambda request: web.Response(status=int(request.path[1:4]), text="no"))
    urls = [site.url(f"/{status}/{number}") for status in range(411, 423) for number in range(5)]
    saved = [each.cause for each in titles(*urls, snapshots=folder).failures if each.snapshot]
    assert len(saved) == snapshots.MOST_PER_RUN
    assert max(map(saved.count, saved)) == snapshots.MOST_PER_CAUSE


def test_the_folder_stays_bounded_over_runs_and_keeps_other_files(site, titles, folder, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_KEPT", 4)
    folder.mkdir()
    (folder / "deadbeef.html").write_text("mine")
    site.page("*", "<p>")
    for number in range(3):
        report = titles(*(site.url(f"/{number}/{each}") for each in "abc"), snapshots=folder)
        assert all(Path(each.snapshot).exists() for each in report.failures)
    assert len(list(folder.glob("*.html"))) == len(list(folder.glob(f"*{NOTE}"))) + 1 == 5


def test_a_folder_that_cannot_be_written_is_one_warning(site, titles, folder):
    folder.write_text("a file")
    report = titles(site.page("/a", "<p>"), site.page("/b", "<p>"), snapshots=folder)
    assert (len(report.warnings), report.problems) == (1, [])


def test_secrets_that_the_page_echoes_are_masked(site, titles, folder):
    password = "p&ss wörd/1"
    site.page("/login", '<form method="post" action="/in"><input name="user"><input name="pw"></form>')
    site.page("/in", "welcome")

    def echo(request):
        spellings = [password, html.escape(password), quote_plus(password), json.dumps(password)]
        others = "new-cookie-4 basic-pw-6 task-token-5 login-name-3"
        text = f'<p class="keep">{list(request.headers.items())} {spellings} {others}'
        return web.Response(text=text, content_type="text/html", headers={"Set-Cookie": "s=new-cookie-4"})

    basic = b64encode(b"me:basic-pw-6").decode()
    report = titles(
        site.route("/", echo) + "?key=api-key-1&page=2",
        token="task-token-5",
        snapshots=folder,
        headers={"X-Key": "api-key-1", "Authorization": f"Basic {basic}", "Accept": "keep"},
        cookies="a=cookie-2; b=1",
        login=Login(site.url("/login"), {"user": "login-name-3", "pw": password}),
    )
    kept = everything_in(folder)
    for secret in (
        "api-key-1",
        "cookie-2",
        "login-name-3",
        "new-cookie-4",
        "task-token-5",
        "basic-pw-6",
        basic,
        "rd/1",
        "rd%2F1",
    ):
        assert secret not in kept
    response = read_saved(report.failures[0].snapshot).response
    assert response.url == site.url("/?key=REDACTED&page=2")
    assert 'class="keep"' in response.text


def test_a_session_cookie_in_a_list_of_the_requests_headers_is_masked(site, titles, folder):
    site.page("/", status=302, headers={"Location": "/debug", "Set-Cookie": "sid=set-on-an-earlier-hop"})
    site.route(
        "/debug", lambda request: f"<tr><td>HTTP_COOKIE</td><td>&#x27;a=1; {request.headers['Cookie']}"
    )
    (failure,) = titles(site.url(), snapshots=folder).failures
    assert read_saved(failure.snapshot).response.text.endswith("a=1; sid=REDACTED")


def test_the_values_in_a_cookies_file_are_masked(site, titles, folder, tmp_path):
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tfrom-the-file\n")
    url = site.route("/", lambda request: request.headers["Cookie"])
    (failure,) = titles(url, snapshots=folder, cookies=tmp_path / "cookies.txt").failures
    assert read_saved(failure.snapshot).response.text == "sid=REDACTED"


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=6))
def test_a_secret_is_found_however_it_is_escaped(secret):
    pattern = concealer([secret])
    for spelling in (
        secret,
        quote(secret),
        quote_plus(secret),
        html.escape(secret),
        json.dumps(secret)[1:-1],
    ):
        assert pattern.search(f"\n{spelling}\n")


def test_a_long_secret_is_found_in_its_usual_spellings():
    secret = "a/b+c=" * 50
    assert concealer([secret]).sub("*", f"{secret} {quote_plus(secret)}") == "* *"


def test_a_short_secret_is_masked_only_as_a_word():
    assert concealer(["tab", "1", "true"]).sub("*", "<table>tab u%3Dtab 1 true") == "<table>* u%3D* 1 true"


@pytest.mark.parametrize(("note", "told"), [('{"format": 2}', "newer getgo"), ("{", "damaged")])
def test_a_note_that_cannot_be_read_is_refused(tmp_path, note, told):
    (tmp_path / "a.html").write_text("<p>")
    (tmp_path / f"a.html{NOTE}").write_text(note)
    with pytest.raises(UsageError, match=told):
        read_saved(tmp_path / "a.html")


@pytest.mark.parametrize("renewed", [{}, {"Set-Cookie": "sid=second-session"}], ids=["kept", "replaced"])
def test_the_sessions_cookie_and_token_are_masked_wherever_they_show(site, titles, folder, renewed):
    site.page("/in", headers={"Set-Cookie": "sid=first-session"})
    site.page("/prefer", headers={"Set-Cookie": "view=list"})
    site.page(
        "/", '<ul class="list"></ul><script>boot("first-session", "granted-token")</script>', headers=renewed
    )

    async def log_in(client):
        await client.fetch(site.url("/prefer"))
        await client.fetch(site.url("/in"))
        return {"Authorization": "Bearer granted-token"}

    (failure,) = titles(site.url(), login=log_in, snapshots=folder).failures
    text = read_saved(failure.snapshot).response.text
    assert text == '<ul class="list"></ul><script>boot("REDACTED", "REDACTED")</script>'
