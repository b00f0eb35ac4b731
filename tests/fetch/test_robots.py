import asyncio
import json

import pytest

from getgo.errors import FetchError, Skip
from getgo.fetch.policies import robots
from getgo.fetch.policies.robotstxt import RobotsRules, product_token
from getgo.messages.request import Request

pytestmark = pytest.mark.usefixtures("quick_retries")

RULES = "\ufeffUser-agent: *\nDisallow: /p\n"


def found(url):
    return Request(url).derive(found=True)


def test_every_standard_case_passes(data):
    cases = [
        case for case in json.loads((data / "robots/cases.json").read_bytes()) if case["type"] == "STANDARD"
    ]
    assert len(cases) == 124
    for case in cases:
        body = bytes.fromhex(case["robots_hex"]) if "robots_hex" in case else case["robots"].encode()
        assert RobotsRules(body, case["agent"]).allows(case["url"]) == case["allowed"], case


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("User-agent: get\nDisallow: /", "/", True),
        ("User-agent: GetGo/2.0\nDisallow: /", "/", False),
        ("User-agent: getgo\nCrawl-delay: 1\nUser-agent: b\nDisallow: /", "/", False),
        ("User-agent: *\nDisallow: /d/\nAllow: /d/index.html", "/d/", False),
        ("User-agent: *\nDisallow: /%7ejoe", "/~joe", False),
        ("User-agent: *\nDisallow: /~joe", "/%7ejoe", False),
        ("User-agent: *\nDisallow: /é x", "/%c3%a9 x", False),
        ("User-agent: *\nDisallow: /*?q='", "/s?q='", False),
        ("User-agent: *\nDisallow: /a|b^c", "/a|b^c", False),
        ("User-agent: *\nDisallow: /a%2Ab", "/a*b", False),
        ("User-agent: *\nDisallow: /" + "*a" * 200 + "b$", "/" + "a" * 3000, True),
        ("<html><p>Not found</p></html>", "/", True),
    ],
)
def test_rules_match_the_whole_token_and_any_spelling_of_the_path(text, path, allowed):
    assert RobotsRules(text.encode(), "getgo").allows(Request("http://h.test" + path).url) == allowed


@pytest.mark.parametrize(("value", "delay"), [("1.5", 1.5), ("1000000000", 60), ("-1", 0), ("nan", 0)])
def test_crawl_delay_is_bounded(value, delay):
    assert RobotsRules(f"User-agent: *\nCrawl-delay: {value}".encode(), "getgo").delay == delay


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        (None, "getgo"),
        ("desktop", "getgo"),
        ("Mozilla/5.0 (X11) Chrome/1", "getgo"),
        ("MyBot/2.0 (+http://h.test)", "MyBot"),
        ("Mozilla/5.0 (compatible; MyBot/2.0)", "MyBot"),
    ],
)
def test_the_product_token_comes_from_the_user_agent(agent, token):
    assert product_token(agent) == token


@pytest.mark.parametrize(
    ("mode", "is_found", "skipped"),
    [("followed", True, True), ("followed", False, False), ("all", False, True), ("off", True, False)],
)
async def test_the_setting_decides_which_urls_obey(site, fetch, mode, is_found, skipped):
    site.page("/robots.txt", RULES)
    try:
        await fetch(Request(site.page("/p")).derive(found=is_found), robots=mode)
    except Skip as skip:
        assert skip.reason == "robots.txt"
    assert [hit.path for hit in site.hits] == ["/robots.txt" if skipped else "/p"]


async def test_a_redirect_obeys_the_file_of_the_origin_that_it_leads_to(site, make_site, fetch):
    other = make_site()
    other.redirect("/robots.txt", other.page("/moved.txt", RULES))
    with pytest.raises(Skip):
        await fetch(found(site.redirect("/", other.page("/p"))))
    assert other.paths == ["/moved.txt"]


async def test_the_file_is_read_once_though_its_first_asker_is_cancelled(site, open_session):
    site.page("/robots.txt", RULES, wait=0.1)
    session = await open_session()
    first, *rest = [asyncio.create_task(session.fetch(found(site.page("/")))) for _ in range(5)]
    await asyncio.sleep(0)
    assert session.throttle.waiting == 5
    first.cancel()
    await asyncio.gather(*rest)
    assert [hit.path for hit in site.hits] == ["/robots.txt"] + ["/"] * 4


@pytest.mark.parametrize("status", [401, 403, 404, 302])
async def test_an_unavailable_file_allows_everything(site, fetch, status):
    site.page("/robots.txt", RULES, status=status, headers={"Location": "/robots.txt"})
    assert (await fetch(found(site.page("/p")))).status == 200


async def test_a_failing_file_is_retried_and_fails_its_urls_until_it_is_back(site, open_session, monkeypatch):
    site.page("/robots.txt", status=503)
    session = await open_session()
    for _ in range(2):
        with pytest.raises(FetchError, match=r"robots\.txt unreachable.*HTTP 503"):
            await session.fetch(found(site.page("/")))
    assert [hit.path for hit in site.hits] == ["/robots.txt"] * 4

    site.page("/robots.txt", RULES)
    later = robots.monotonic() + 60
    monkeypatch.setattr(robots, "monotonic", lambda: later)
    assert (await session.fetch(found(site.url()))).status == 200


async def test_crawl_delay_spaces_requests(site, open_session):
    site.page("/robots.txt", "User-agent: *\nCrawl-delay: 0.2")
    session, started = await open_session(), robots.monotonic()
    await asyncio.gather(*[session.fetch(found(site.page("/"))) for _ in range(3)])
    assert site.hits[-1].at - started >= 0.6


async def test_the_rules_of_only_so_many_origins_are_kept(make_site, open_session, monkeypatch):
    monkeypatch.setattr(robots, "_MOST_ORIGINS", 1)
    one, two, session = make_site(), make_site(), await open_session()
    for each in (one, two, one):
        await session.fetch(found(each.page("/")))
    assert [hit.path for hit in one.hits].count("/robots.txt") == 2
