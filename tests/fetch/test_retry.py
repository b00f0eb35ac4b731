import asyncio

import pytest
from aiohttp import web
from servers import free_port

from getgo.errors import FetchError
from getgo.fetch.policies.retry import back_off
from getgo.messages.request import Request

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.mark.parametrize(
    ("status", "options", "tries"),
    [
        (408, {}, 4),
        (429, {}, 4),
        (500, {}, 4),
        (503, {"accept": 503}, 1),
        (404, {}, 1),
        (410, {}, 1),
        (502, {"method": "POST"}, 1),
        (502, {"method": "POST", "idempotent": True}, 4),
        (429, {"method": "POST"}, 4),
    ],
)
async def test_a_status_that_may_pass_is_retried_and_then_returned(site, fetch, status, options, tries):
    response = await fetch(Request(site.page("/", status=status), **options))
    assert (response.status, len(site.hits)) == (status, tries)


async def test_a_retry_carries_the_cookie_that_the_refusal_set(site, fetch):
    refusal = {"status": 503, "headers": {"Set-Cookie": "a=1"}}
    url = site.route("/", lambda request: "in" if request.cookies else web.Response(**refusal))
    assert (await fetch(url)).body == b"in"


@pytest.mark.parametrize(("idempotent", "tries"), [(False, 1), (True, 4)])
async def test_a_post_that_may_have_arrived_is_resent_only_if_idempotent(site, fetch, idempotent, tries):
    with pytest.raises(FetchError):
        await fetch(Request(site.raw("/"), data="x", idempotent=idempotent))
    assert len(site.hits) == tries


async def test_a_post_that_never_left_is_retried(fetch, caplog):
    caplog.set_level("DEBUG", "getgo")
    with pytest.raises(FetchError):
        await fetch(Request(f"http://127.0.0.1:{free_port()}/", data="x"))
    assert caplog.text.count("retrying") == 3


async def test_a_pause_holds_no_slot_and_counts_as_waiting(site, open_session, monkeypatch):
    monkeypatch.setattr("getgo.fetch.policies.retry.back_off", lambda tried: 99)
    session, asleep = await open_session(concurrency=1), asyncio.Event()
    session.throttle.on_wait = asleep.set
    paused = asyncio.create_task(session.fetch(Request(site.page("/bad", status=500))))
    await asleep.wait()
    assert (await session.fetch(Request(site.page("/")))).status == 200 and session.throttle.waiting == 1
    paused.cancel()


def test_the_back_off_doubles_from_a_quarter_second_with_jitter():
    for tried, middle in [(0, 0.25), (1, 0.5), (2, 1), (5000, 32)]:
        waits = {back_off(tried) for _ in range(50)}
        assert len(waits) > 1 and all(0.75 * middle <= wait <= 1.25 * middle for wait in waits)
