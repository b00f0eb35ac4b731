import asyncio

import pytest

from getgo.errors import FetchError
from getgo.fetch.policies.breaker import GIVEN_UP
from getgo.messages.request import Request
from getgo.messages.response import Response

pytestmark = pytest.mark.usefixtures("quick_retries")

HANG = 0


class Host:
    """A transport whose `status_of` takes a page's number, or -1, and how many requests came before."""

    def __init__(self, status_of):
        self.status_of, self.asked = status_of, 0

    async def fetch(self, request):
        await asyncio.sleep(0)
        name = request.url.rpartition("/")[2]
        status = self.status_of(int(name) if name.isdigit() else -1, self.asked)
        self.asked += 1
        if status == HANG:
            raise FetchError("timeout", request.url, transient=True)
        return Response(request.url, status)


@pytest.fixture
def crawl(open_session):
    """Fetches numbered pages eight at a time, as the scheduler does. Gives each one's status or cause."""

    async def crawled(host, count, **options):
        session = crawled.session = await open_session(client=host, timeout=3)
        numbers, ends = iter(range(count)), {}

        async def work():
            for n in numbers:
                try:
                    ends[n] = (await session.fetch(Request(f"http://127.0.0.1/{n}", **options))).status
                except FetchError as error:
                    ends[n] = error.cause

        session.add_start(Request("http://127.0.0.1/"))
        await asyncio.gather(*(work() for _ in range(8)))
        return [ends[n] for n in range(count)]

    return crawled


async def test_a_host_that_hangs_is_given_up_early(crawl):
    ends = await crawl(host := Host(lambda n, asked: HANG), 96)
    assert host.asked <= 48 and set(ends[24:]) == {GIVEN_UP}


async def test_pages_that_hang_among_good_ones_fail_alone(crawl):
    ends = await crawl(Host(lambda n, asked: HANG if n % 20 < 10 else 200), 400)
    assert ends == (["timeout"] * 10 + [200] * 10) * 20


@pytest.mark.parametrize("served", [100, 0])
async def test_a_host_that_bans_is_given_up(crawl, served):
    ends = await crawl(host := Host(lambda n, asked: 200 if asked < served else 403), 3000)
    assert host.asked < 220 and set(ends[220:]) == {GIVEN_UP}
    assert host.asked - ends.count(200) - ends.count(403) == 5
    with pytest.raises(FetchError, match=r"answered 403 to \d+ URLs in a row.*retry_failed") as raised:
        await crawl.session.fetch(Request("http://127.0.0.1/"))
    assert not raised.value.sent


async def test_a_ban_that_lifts_during_the_pauses_costs_few_pages(crawl):
    ends = await crawl(Host(lambda n, asked: 403 if 100 <= asked < 140 else 200), 1000)
    assert ends.count(200) >= 960


async def test_a_host_that_was_given_up_is_tried_again_later(crawl, monkeypatch):
    await crawl(host := Host(lambda n, asked: HANG), 96)
    host.status_of = lambda n, asked: 200
    monkeypatch.setattr("getgo.fetch.policies.breaker.monotonic", lambda: float("inf"))
    assert (await crawl.session.fetch(Request("http://127.0.0.1/"))).status == 200


@pytest.mark.parametrize("forbidden", [range(50, 1950), range(1950), range(0, 2000, 2)], ids=str)
async def test_pages_that_are_forbidden_one_by_one_are_no_ban(crawl, forbidden):
    ends = await crawl(host := Host(lambda n, asked: 403 if n in forbidden else 200), 2000)
    assert ends == [403 if n in forbidden else 200 for n in range(2000)] and host.asked < 2010


async def test_a_status_that_the_request_accepts_is_no_ban(crawl):
    assert set(await crawl(Host(lambda n, asked: 403), 300, accept=403)) == {403}
