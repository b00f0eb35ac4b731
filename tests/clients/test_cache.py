import asyncio
import subprocess
import sys

import pytest
from aiohttp import web

from getgo.errors import FetchError, Skip, UsageError
from getgo.fetch.download import download
from getgo.fetch.policies.cache_folder import CacheFolder
from getgo.messages.request import Request
from getgo.settings import Settings


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(open_session, site, cache):
    """Fetches one request in a run of its own."""

    async def run(request, **settings):
        session = await open_session(site.url(), cache=cache, retries=0, **settings)
        return await session.fetch(Request(request) if isinstance(request, str) else request)

    return run


def entries(cache):
    return list(cache.glob("*/*"))


async def test_a_second_run_costs_no_requests(run, site):
    site.page("/robots.txt", "User-agent: *\nDisallow: /no")
    site.page(
        "/new", "é".encode("latin-1"), type="text/html; charset=latin-1", headers={"X-Next-Page-Token": "2"}
    )
    requests = [Request(site.redirect("/old", "/new")).derive(found=True), Request(site.url("/missing"))]
    for request in requests:
        await run(request)
    site.hits.clear()
    page, missing = [await run(request) for request in requests]
    assert (page.url, page.text, page.headers["X-Next-Page-Token"]) == (site.url("/new"), "é", "2")
    assert missing.status == 404 and site.hits == []


async def test_requests_that_differ_have_their_own_entries(run, site):
    url = site.route("/", lambda request: str(len(site.hits)))
    variants = [
        (Request(url), {}),
        (Request(url, data={"page": 1}), {}),
        (Request(url, data={"page": 2}), {}),
        (Request(url, headers={"Accept-Language": "de"}), {}),
        (Request(url, headers={"Cookie": "currency=EUR"}), {}),
        (Request(url), {"cookies": {"account": "ann"}}),
        (Request(url), {"cookies": {"account": "bob"}}),
        (Request(url), {"user_agent": "mobile"}),
    ]
    for _ in range(2):
        assert [(await run(request, **settings)).text for request, settings in variants] == list("12345678")


async def test_a_renewed_cookies_file_is_not_shown_what_the_old_one_got(run, site, tmp_path):
    url = site.route("/", lambda request: request.cookies["sid"])
    for value in ("old", "new"):
        (file := tmp_path / "cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{value}\n")
        assert (await run(url, cookies=file)).text == value


@pytest.mark.parametrize("status", [401, 403, 408, 429, 500, 503])
async def test_a_failure_that_may_pass_is_not_kept(run, site, status):
    await run(site.page("/", status=status))
    assert (await run(site.page("/", "back"))).text == "back"


async def test_no_secret_is_stored(run, site, cache):
    echoed = {"Set-Cookie": "s=hunter2", "X-Mine": "hunter2", "X-Auth-Token": "hunter2"}
    url = site.page("/?key=hunter2", "page", headers=echoed)
    await run(url.replace("//", "//ann:hunter2@"), headers={"X-Mine": "hunter2"}, cookies="c=hunter2")
    (entry,) = entries(cache)
    assert b"page" in entry.read_bytes() and b"hunter2" not in entry.read_bytes()


async def test_a_redirect_that_sets_a_cookie_and_comes_back_does_not_loop(run, site):
    def gate(request):
        if "seen" in request.cookies:
            return "in"
        return web.Response(status=302, headers={"Location": "/", "Set-Cookie": "seen=1"})

    url = site.route("/", gate)
    assert [(await run(url)).text for _ in range(2)] == ["in", "in"]
    assert len(site.hits) == 2


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
async def test_revalidating_asks_and_takes_only_what_changed(run, site, validator, condition):
    version, statuses = "1", []

    def page(request):
        statuses.append(304 if request.headers.get(condition) == version else 200)
        return web.Response(status=statuses[-1], text=f"v{version}", headers={validator: version})

    url = site.route("/", page)
    answers = []
    for version in "1122":  # noqa: B007
        answers.append(await run(url, revalidate=True))
    assert [(answer.status, answer.text) for answer in answers] == [(200, "v1")] * 2 + [(200, "v2")] * 2
    assert statuses == [200, 304, 200, 304]


async def test_a_replay_obeys_the_limit_of_the_run(run, site):
    await run(site.page("/", "x" * 100))
    with pytest.raises(FetchError, match="max_body"):
        await run(site.url(), max_body=99)


async def test_a_skipped_binary_is_not_asked_for_again_until_it_is_wanted(run, site):
    url = site.page("/a.pdf", "%PDF", type="application/pdf")
    for _ in range(2):
        with pytest.raises(Skip, match="application/pdf"):
            await run(Request(url).derive(markup=True))
    assert len(site.hits) == 1
    assert (await run(url)).body == b"%PDF"


async def test_downloads_are_replayed(open_session, site, cache, tmp_path):
    for folder in ("one", "two"):
        session = await open_session(site.url(), cache=cache)
        staged = await download(session, Request(site.page("/a.txt", "file")), tmp_path / folder, Settings())
        staged.publish()
        assert staged.path.read_text() == "file"
    assert len(site.hits) == 1


async def test_an_entry_torn_anywhere_is_fetched_again(run, site, cache):
    await run(site.page("/", "whole page"))
    (entry,) = entries(cache)
    whole = entry.read_bytes()
    for length in (0, 4, 20, len(whole) - 1):
        entry.write_bytes(whole[:length])
        assert (await run(site.url())).text == "whole page"
    assert len(site.hits) == 5


WRITER = """
import sys
from getgo.fetch.policies.cache_folder import CacheFolder, Response

folder = CacheFolder(sys.argv[1])
print(folder.salt.decode(), flush=True)
while True:
    folder.write("abcd", Response("", 200, {}, sys.argv[2].encode() * 100_000))
"""


async def test_two_writers_and_a_kill_never_give_a_mixed_entry(cache):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, cache, letter], stdout=subprocess.PIPE)
        for letter in "ab"
    ]
    try:
        salts = {writer.stdout.readline().strip() for writer in writers}
        folder, seen = CacheFolder(str(cache)), []
        async with asyncio.timeout(60):
            while len(seen) < 20:
                await asyncio.sleep(0)
                seen += filter(None, [folder.read("abcd", "")])
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    seen += filter(None, [folder.read("abcd", "")])
    assert salts == {folder.salt} and {each.body for each in seen} <= {b"a" * 100_000, b"b" * 100_000}


async def test_a_newer_format_or_a_file_is_refused(run, site, cache):
    cache.write_text("a file")
    with pytest.raises(UsageError, match="as a folder"):
        await run(site.url())
    cache.unlink()
    cache.mkdir()
    (cache / "getgo-cache").write_text("2 salt\n")
    with pytest.raises(UsageError, match="format 2"):
        await run(site.url())
