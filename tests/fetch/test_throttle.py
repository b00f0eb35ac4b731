import asyncio
import time
from collections import Counter
from email.utils import formatdate

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo.errors import FetchError
from getgo.fetch.policies import stragglers
from getgo.fetch.policies.throttle import Throttle, retry_after
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings


class Wire:
    """A transport that counts what is in flight."""

    def __init__(self, seconds=0):
        self.seconds, self.now, self.most = seconds, Counter(), Counter()

    async def fetch(self, request):
        keys = Counter([request.host, "all"])
        self.now += keys
        self.most |= self.now
        try:
            await asyncio.sleep(self.seconds)
        finally:
            self.now -= keys
        return Response(request.url)


def launch(client, urls):
    return [asyncio.create_task(client.fetch(Request(url))) for url in urls]


class SlowCommons:
    inside = 0

    async def enter(self, host, limit, gap):
        await asyncio.sleep(0)
        self.inside += 1

    def leave(self, host):
        self.inside -= 1


@pytest.mark.parametrize("host_limits", [None, SlowCommons()])
@settings(max_examples=60)
@given(
    st.integers(1, 4),
    st.integers(1, 3),
    st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.integers(0, 6))),
)
def test_limits_hold_and_no_slot_is_lost_whatever_is_cancelled(host_limits, concurrency, per_host, plan):
    async def main():
        wire = Wire()
        throttle = Throttle(wire, Settings(concurrency=concurrency, per_host=per_host))
        throttle.host_limits = host_limits
        tasks = launch(throttle, [f"http://{host}/" for host, _ in plan])
        for turn in range(7):
            await asyncio.sleep(0)
            for task, (_, cancel_at) in zip(tasks, plan, strict=True):
                if cancel_at == turn:
                    task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        assert wire.most.pop("all", 0) <= concurrency and max(wire.most.values(), default=0) <= per_host
        await asyncio.gather(*launch(throttle, [f"http://{host}/" for host in "abcd" * 4]))
        assert (wire.most["all"], throttle.waiting) == (concurrency, 0)
        assert not (host_limits and host_limits.inside)

    asyncio.run(main())


async def test_only_those_held_back_by_their_host_count_as_waiting():
    throttle = Throttle(Wire(), Settings(concurrency=3, per_host=2))
    tasks = launch(throttle, [f"http://{host}/" for host in "aaaabcd"])
    await asyncio.sleep(0)
    assert throttle.waiting == 2
    await asyncio.gather(*tasks)


async def test_delay_spaces_one_hosts_requests_and_holds_up_no_other():
    throttle, started = Throttle(Wire(), Settings(concurrency=1, delay=0.2)), time.monotonic()
    *slow, other = launch(throttle, ["http://a/"] * 3 + ["http://b/"])
    await other
    assert not slow[-1].done()
    await asyncio.gather(*slow)
    assert time.monotonic() - started >= 0.4


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": " 2"}, 2),
        ({"Retry-After": "0.5"}, 0.5),
        ({"Retry-After": formatdate(1030, usegmt=True), "Date": formatdate(1000, usegmt=True)}, 30),
        ({"Retry-After": formatdate(1030, usegmt=True)}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "-1"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(headers, seconds):
    assert retry_after(headers) == seconds


async def test_retry_after_rests_the_whole_host_and_no_other(site, make_site, open_session):
    session = await open_session(retries=0)
    await session.fetch(Request(site.page("/busy", status=429, headers={"Retry-After": "1"})))
    held, free = launch(session, [site.page("/"), make_site().page("/")])
    await free
    assert not held.done()
    await held
    assert site.hits[1].at - site.hits[0].at >= 1


async def test_a_retry_after_past_the_cap_fails_without_asking_again(site, open_session):
    session = await open_session()
    for url in (site.page("/busy", status=503, headers={"Retry-After": "86400"}), site.page("/")):
        with pytest.raises(FetchError, match=r"long Retry-After.*86,[34]\d\d s"):
            await session.fetch(Request(url))
    assert site.paths == ["/busy"]


async def test_a_rate_limited_site_loses_no_page(site, open_session):
    seen = Counter()

    def limited(request):
        seen[second := int(time.monotonic())] += 1
        return web.Response(status=200 if seen[second] <= 20 else 429)

    site.route("*", limited)
    responses = await asyncio.gather(*launch(await open_session(), [site.url(f"/{n}") for n in range(60)]))
    assert {response.status for response in responses} == {200} and len(site.hits) < 100


async def test_a_host_that_slows_down_gets_less_load_and_recovers():
    wire = Wire()
    throttle = Throttle(wire, Settings())
    rooms = []
    for wire.seconds, count in [(0, 40), (0.5, 8), (0, 40)]:
        await asyncio.gather(*launch(throttle, ["http://a/"] * count))
        rooms.append(int(throttle._hosts["a"].limit))
    assert rooms == [8, 4, 8]


async def test_a_busy_loop_is_not_read_as_a_slow_host():
    throttle = Throttle(Wire(0.001), Settings())
    await asyncio.gather(*launch(throttle, ["http://a/"] * 40))
    tasks = launch(throttle, ["http://a/"] * 8)
    await asyncio.sleep(0)
    time.sleep(0.4)
    await asyncio.gather(*tasks)
    assert throttle._hosts["a"].limit == 8


async def test_idle_hosts_are_forgotten():
    throttle = Throttle(Wire(), Settings())
    for n in range(6000):
        await throttle.fetch(Request(f"http://h{n}.test/"))
    assert len(throttle._hosts) <= 2048


async def test_shared_limits_are_obeyed_and_told_of_push_back(site, open_session):
    calls = []

    class SharedHostLimits:
        async def enter(self, host, limit, gap):
            calls.append(("enter", limit, gap, len(site.hits)))

        def leave(self, host):
            calls.append(("leave", host))

        def hold(self, host, seconds, gap):
            calls.append(("hold", round(seconds)))

    session = await open_session(retries=0, per_host=3, delay=0.5)
    session.share(SharedHostLimits())
    request = Request(site.page("/", status=429, headers={"Retry-After": "7"}))
    await session.fetch(request)
    assert calls == [("enter", 3, 0.5, 0), ("hold", 7), ("leave", request.host)]


class Tarpit(Wire):
    """Hosts whose names start with "slow" answer only once `freed` is set."""

    def __init__(self):
        super().__init__()
        self.freed, self.stuck = asyncio.Event(), Counter()

    async def fetch(self, request):
        if request.host.startswith("slow"):
            self.stuck[request.host] += 1
            await self.freed.wait()
        return await super().fetch(request)


async def test_slow_hosts_give_their_slots_to_other_hosts_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(stragglers, "PATIENCE", 0.01)
    throttle = Throttle(wire := Tarpit(), Settings(concurrency=2))
    slow = launch(throttle, ["http://slow/"] * 5 + [f"http://slow{n}/" for n in range(6)])
    await asyncio.gather(*launch(throttle, ["http://a/"] * 10))
    assert (wire.stuck["slow"], len(wire.stuck), wire.most["all"] <= 2) == (2, 7, True)
    slow[-1].cancel()
    wire.freed.set()
    await asyncio.gather(*slow, return_exceptions=True)
    assert (throttle.waiting, throttle._free) == (0, 2)


def test_stragglers_are_bounded_and_are_judged_by_the_usual_time():
    watch = stragglers.Stragglers(most=2)
    for key in "abc":
        watch.watch(key, 0, suspect=key == "c")
    assert [watch.find(0.5), watch.find(2), watch.find(3)] == [1, 1, 0]
    assert [watch.release(key) for key in "abc"] == [True, False, True]
    for _ in range(50):
        watch.answered(3)
    watch.watch("d", 0, suspect=False)
    assert [watch.find(9), watch.find(15)] == [0, 1]
