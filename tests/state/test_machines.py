"""Several workers on one PostgreSQL or Redis state."""

import asyncio
import time
from collections import Counter
from itertools import pairwise

import pytest

from getgo.backends.state import status
from getgo.errors import LeaseLost, UsageError
from getgo.protocols import Outcome
from getgo.testing.frontier_contract import CountingTx, names, ticket, work_off

pytestmark = pytest.mark.parametrize("state", ["postgres", "redis"], indirect=True)


async def claim_soon(frontier):
    async with asyncio.timeout(30):
        while not (tickets := await frontier.claim({})):
            await asyncio.sleep(0.02)
    return tickets


async def fall_silent(frontier):
    """Stop a worker's heartbeat, as pausing its process would."""
    heartbeat = frontier.host_limits._heartbeat
    heartbeat._loop.call_soon_threadsafe(heartbeat._beating.cancel)


async def test_workers_share_a_crawl_and_stop_together(state):
    async def work(frontier):
        await frontier.add([ticket(0)])
        mine = []
        while not await frontier.drained():
            while tickets := await frontier.claim({}):
                links = [
                    [ticket((int(name) * 3 + step) % 1500) for step in range(5)] for name in names(tickets)
                ]
                await asyncio.sleep(0.01)
                await frontier.commit([*map(Outcome, tickets, [()] * len(links), links)], None)
                mine += names(tickets)
        return mine

    workers = await asyncio.gather(*(state.open() for _ in range(3)))
    assert [each.found is None for each in workers].count(True) == 1
    shares = await asyncio.gather(*map(work, workers))
    assert Counter(name for share in shares for name in share) == Counter(map(str, range(1500)))
    assert all(shares)
    assert [(each.done, each.pending) for each in await status(state.location)] == [(1500, 0)]


async def test_a_blocked_event_loop_keeps_its_lease(state):
    busy, other = await state.open(lease=1), await state.open(lease=1)
    await busy.add([ticket(1)])
    (claimed,) = await busy.claim({})
    time.sleep(2.5)
    assert not await other.claim({})
    assert not await other.drained()
    await busy.commit([Outcome(claimed)], None)


async def test_a_worker_past_its_lease_commits_no_second_copy(state):
    paused, other = await state.open(lease=0.3), await state.open(lease=2)
    await paused.add([ticket(1)])
    (late,) = await paused.claim({})
    await fall_silent(paused)
    (taken,) = await claim_soon(other)
    for tx in (None, CountingTx()):
        with pytest.raises(LeaseLost) as lost:
            await paused.commit([Outcome(late, follows=[ticket(2)])], tx)
        assert list(lost.value.keys) == [late.key]
    assert tx.commits == 0
    await other.commit([Outcome(taken)], None)
    assert await other.drained()
    assert (await other.totals()).done == 1


async def test_a_worker_that_wakes_after_the_end_does_not_start_the_crawl_over(state):
    paused, other = await state.open(lease=0.3), await state.open(lease=2)
    await paused.add([ticket(1)])
    (late,) = await paused.claim({})

    class SleepsInCommit(CountingTx):
        async def commit(self):
            await fall_silent(paused)
            await other.commit([Outcome(*await claim_soon(other), follows=[ticket(2)])], None)
            await work_off(other)
            await other.close(True)

    await paused.commit([Outcome(late, follows=[ticket(2)])], SleepsInCommit())
    await paused.add([ticket(3)])
    assert not await paused.claim({})
    assert await paused.drained()
    assert (await paused.totals()).done == 2


async def test_a_worker_that_leaves_gives_its_tasks_back(state):
    leaving, staying = await state.open(), await state.open()
    await leaving.add([ticket(1)])
    await leaving.claim({})
    await leaving.close(False)
    assert names(await staying.claim({})) == ["1"]


async def test_a_running_crawl_is_not_changed_under_its_workers(state):
    await state.open()
    with pytest.raises(UsageError, match=r"is running .* To join it"):
        await state.open(fresh=True)


async def abandoned_by_one(state):
    """A crawl that one worker left unfinished, and that the other then finished."""
    leaving, staying = await state.open(), await state.open()
    await staying.add([ticket(1)])
    await leaving.close(False)
    await work_off(staying)
    await staying.close(True)


async def test_a_worker_that_comes_back_learns_that_its_crawl_is_done_and_the_next_run_starts_anew(state):
    await abandoned_by_one(state)
    back = await state.open()
    await back.add([ticket(1)])
    assert (back.found.done, await work_off(back), await back.drained()) == (1, [], True)
    await back.close(True)
    assert (await state.open()).found is None


async def test_a_worker_that_never_came_back_does_not_stop_tomorrows_run(state, monkeypatch):
    await abandoned_by_one(state)
    monkeypatch.setattr("getgo.backends.state.catalog.RESTART_SECONDS", 0)
    assert (await state.open()).found is None


async def test_a_worker_that_came_back_in_time_is_not_expected_again(state):
    leaving, staying = await state.open(), await state.open()
    await leaving.close(False)
    back = await state.open()
    await staying.close(True)
    await back.close(True)
    assert (await state.open()).found is None


async def test_after_a_finish_exactly_one_new_crawl_starts_and_the_straggler_keeps_its_own(state):
    first, straggler = await state.open(), await state.open()
    await first.add([ticket(1)])
    await work_off(first)
    await first.close(True)
    new = await asyncio.gather(*(state.open() for _ in range(3)))
    assert [each.found is None for each in new].count(True) == 1
    await new[0].add([ticket(1)])
    await straggler.add([ticket(1)])
    assert await straggler.drained()
    assert (await straggler.totals()).done == 1
    await straggler.close(True)
    assert names(await work_off(new[1])) == ["1"]


async def requests(host_limits, seconds, limit, gap, log, flying):
    async def lane():
        while time.monotonic() < end:
            await host_limits.enter("a.test", limit, gap)
            flying.append(host_limits)
            log.append((time.monotonic(), len(flying), host_limits))
            await asyncio.sleep(0.01)
            flying.remove(host_limits)
            host_limits.leave("a.test")

    end = time.monotonic() + seconds
    await asyncio.gather(*(lane() for _ in range(limit)))


@pytest.mark.parametrize("limit", [1, 4])
async def test_per_host_holds_for_all_workers_together(state, limit):
    workers, log, flying = [await state.open() for _ in range(3)], [], []
    await asyncio.gather(*(requests(each.host_limits, 1.5, limit, 0, log, flying) for each in workers))
    assert max(at_once for _, at_once, _ in log) == limit
    assert len({host_limits for _, _, host_limits in log}) == 3


async def test_the_delay_holds_for_all_workers_together(state):
    workers, log = [await state.open() for _ in range(2)], []
    began = time.monotonic()
    await asyncio.gather(*(requests(each.host_limits, 1, 4, 0.1, log, []) for each in workers))
    assert min(at - began - number * 0.1 for number, (at, _, _) in enumerate(log)) >= 0
    assert any(one[2] is not next_one[2] for one, next_one in pairwise(log))


async def test_a_push_back_reaches_the_other_workers(state):
    refused, other = await state.open(), await state.open()
    began = time.monotonic()
    refused.host_limits.hold("a.test", 1.0, 0.0)
    await asyncio.sleep(0.5)
    await other.host_limits.enter("b.test", 8, 0)
    await other.host_limits.enter("a.test", 8, 0)
    assert time.monotonic() - began > 0.95


async def test_requests_without_a_delay_need_no_round_trip(state):
    host_limits = (await state.open()).host_limits
    await host_limits.enter("a.test", 2, 0)
    for _ in range(100):
        with pytest.raises(StopIteration):
            host_limits.enter("a.test", 2, 0).send(None)
        host_limits.leave("a.test")


async def test_workers_that_leave_together_all_give_up_their_places(state):
    for _ in range(5):
        workers = [await state.open() for _ in range(4)]
        assert workers[0].found is None
        await asyncio.gather(*(each.close(True) for each in workers))
