import pytest

from getgo.errors import UsageError
from getgo.fetch.cookies import CookieJar
from getgo.fetch.policies.identity import Identity, referer_for
from getgo.messages.request import Request
from getgo.settings import Settings


@pytest.mark.parametrize(
    ("start", "url", "trusted"),
    [
        ("http://h.test/a", "http://h.test/b", True),
        ("http://h.test/", "https://www.h.test/", True),
        ("https://www.h.test/", "https://h.test/", True),
        ("https://h.test/", "http://h.test/", False),
        ("https://h.test/", "https://h.test:8443/", False),
        ("https://h.test/", "https://api.h.test/", False),
        ("https://h.test/", "https://h.test.other.test/", False),
    ],
)
def test_the_users_secrets_go_to_start_origins_and_their_twins(start, url, trusted):
    identity = Identity(Settings.of(headers={"X-Key": "k"}, cookies={"a": "1"}))
    identity.add_start(Request(start.replace("//", "//me:pw@")))
    identity.grant({"X-Login": "t"}, None)
    secrets = {"X-Key", "Cookie", "Authorization", "X-Login"}
    assert secrets & set(identity.headers_for(Request(url))) == (secrets if trusted else set())


@pytest.mark.parametrize(
    ("url", "referer"),
    [
        ("https://h.test/n", "https://h.test/a?q=1"),
        ("https://h.test.other.test/", "https://h.test/"),
        ("http://h.test/", None),
    ],
)
def test_the_referer_is_strict_origin_when_cross_origin(url, referer):
    assert referer_for("https://h.test/a?q=1", url) == referer


async def test_the_referer_is_worked_out_for_each_hop(site, make_site, fetch):
    other = make_site()
    await fetch(Request(site.redirect("/", other.page("/"))).derive(referer=site.url("/from?q=1")))
    assert [each.hits[0].headers["Referer"] for each in (site, other)] == [
        site.url("/from?q=1"),
        site.url("/"),
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"cookies": {"a": "1", "b": "1", "c": "1"}},
        {"cookies": "Cookie: a=1; b=1;c=1;"},
        {"headers": {"cookie": "a=1; b=1; c=1"}},
    ],
)
async def test_a_requests_cookie_beats_the_servers_which_beats_the_settings(site, fetch, settings):
    url = site.page("/", status=302, headers={"Location": "/n", "Set-Cookie": "b=2"})
    await fetch(Request(url, headers={"COOKIE": "c=3"}), **settings)
    assert site.hits[1].headers.getall("Cookie") == ["a=1; b=2; c=3"]


async def test_a_users_jar_is_the_sessions_own(site, fetch):
    jar = CookieJar()
    jar.set("mine", "1", site.url())
    await fetch(site.page("/", headers={"Set-Cookie": "theirs=2"}), cookies=jar)
    assert (site.hits[0].headers["Cookie"], jar.get("theirs")) == ("mine=1", "2")


async def test_cookies_may_name_a_file(site, fetch, tmp_path):
    (tmp_path / "a=b.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\ta\t1")
    await fetch(site.page("/"), cookies=str(tmp_path / "a=b.txt"))
    assert site.hits[0].headers["Cookie"] == "a=1"


@pytest.mark.parametrize(
    "settings",
    [
        {"cookies": "s3cret"},
        {"cookies": 5},
        {"cookies": {"a": "s3cret; b=1"}},
        {"headers": {"X": "s3cret\r\nY: 1"}},
        {"user_agent": "a\nb"},
    ],
)
def test_a_setting_that_cannot_be_sent_is_refused_without_showing_it(settings):
    with pytest.raises(UsageError) as caught:
        Identity(Settings.of(**settings))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("device", ["desktop", "mobile"])
async def test_a_random_user_agent_is_steady_within_a_session(site, fetch, device):
    for _ in range(12):
        await fetch(site.redirect("/", "/n"), user_agent=device)
    agents = [hit.headers["User-Agent"] for hit in site.hits]
    assert agents[::2] == agents[1::2] and len(set(agents)) > 1
    assert all(
        agent.startswith("Mozilla/5.0") and ("Mobile" in agent) == (device == "mobile") for agent in agents
    )
