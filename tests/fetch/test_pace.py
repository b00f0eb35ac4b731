"""Whole crawls against model servers, on a clock that jumps ahead instead of sleeping."""

import asyncio
import random
import selectors
from collections import Counter, deque

import pytest

from getgo.fetch.policies import lag, throttle
from getgo.fetch.session import Session
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings


class Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout + 1e-6
        return []


@pytest.fixture
def crawl(monkeypatch):
    """Runs `pages` requests against `answer(url, now)`; gives the failed URLs, the seconds and the tries."""

    def run(answer, pages, latency=0.01, seed=0):
        random.seed(seed)
        clock, tries = Clock(), []
        clock.now = start = 100 + random.random()
        loop = asyncio.SelectorEventLoop(clock)
        loop.time, loop._clock_resolution = lambda: clock.now, 1e-9
        for module in (lag, throttle):
            monkeypatch.setattr(module, "monotonic", loop.time)

        class Server:
            async def fetch(self, request):
                await asyncio.sleep(latency * random.uniform(0.4, 0.6))
                tries.append(request.url)
                response = Response(request.url, *answer(request.url, clock.now))
                await asyncio.sleep(latency / 2)
                return response

        async def work(session, urls):
            return [url for url in urls if (await session.fetch(Request(url))).status != 200]

        async def main():
            urls = (f"http://127.0.0.1/{n}" for n in range(pages))
            async with Session(Settings(client=Server())) as session:
                return await asyncio.gather(*[work(session, urls) for _ in range(8)])

        try:
            return (
                [url for failed in loop.run_until_complete(main()) for url in failed],
                clock.now - start,
                tries,
            )
        finally:
            loop.close()

    return run


def bucket(rate, burst):
    tokens, last = burst, 0

    def allows(now):
        nonlocal tokens, last
        tokens, last = min(burst, tokens + (now - last) * rate), now
        allowed = tokens >= 1
        tokens -= allowed
        return allowed

    return allows


def window(rate, seconds):
    seen = Counter()

    def allows(now):
        seen[now // seconds] += 1
        return seen[now // seconds] <= rate * seconds

    return allows


def sliding(rate, seconds):
    served = deque([-seconds], maxlen=rate * seconds)

    def allows(now):
        if allowed := len(served) < served.maxlen or served[0] <= now - seconds:
            served.append(now)
        return allowed

    return allows


REFUSALS = [(429, {}), (503, {}), (429, {"Retry-After": "1"})]


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize(
    ("limiter", "size"), [(bucket, 20), (bucket, 5), (bucket, 2), (window, 1), (sliding, 1)]
)
@pytest.mark.parametrize("latency", [0.002, 0.1])
def test_a_limit_of_20_a_second_is_met_at_80_percent_with_no_failure(crawl, limiter, size, refusal, latency):
    allows = limiter(20, size)
    failed, seconds, tries = crawl(lambda url, now: (200,) if allows(now) else refusal, 500, latency)
    assert not failed and 500 / seconds >= 16 and len(tries) < 625


@pytest.mark.parametrize("burst", [2, 3, 5])
def test_a_short_crawl_finds_a_strict_limit_with_one_more_retry_after(crawl, burst):
    allows = bucket(20, burst)
    failed, seconds, _ = crawl(lambda url, now: (200,) if allows(now) else REFUSALS[2], 200)
    assert not failed and 200 / seconds >= 15.8


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("rate", [1, 3, 200])
def test_other_limits_lose_no_page(crawl, rate, refusal):
    allows = bucket(rate, rate)
    pages = 60 + 10 * rate
    failed, seconds, _ = crawl(lambda url, now: (200,) if allows(now) else refusal, pages)
    assert not failed and pages / seconds >= 0.45 * rate


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("broken", [("/3",), ("00", "50")])
def test_broken_urls_do_not_slow_a_healthy_host(crawl, status, broken):
    failed, seconds, _ = crawl(lambda url, now: (status if url.endswith(broken) else 200,), 1000)
    assert all(url.endswith(broken) for url in failed) and seconds < 8


@pytest.mark.parametrize("share", [0.05, 0.2, 0.3, 0.4])
def test_refusals_that_have_nothing_to_do_with_load_do_not_stall_a_crawl(crawl, share):
    failed, seconds, _ = crawl(lambda url, now: (503 if random.random() < share else 200,), 1000)
    assert len(failed) < 10 + 1500 * share**4 and seconds < 120


def test_a_host_is_spared_during_an_outage_and_recovers_after(crawl):
    times = []
    failed, seconds, _ = crawl(
        lambda url, now: times.append(now) or (503 if 1 < now - times[0] < 3 else 200,), 3000
    )
    assert sum(1 < now - times[0] < 3 for now in times) < 30
    assert not failed and seconds < 10
