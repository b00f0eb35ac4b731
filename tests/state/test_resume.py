"""What a durable frontier remembers between runs."""

import asyncio
from collections import Counter

import pytest

from getgo.backends.state import status
from getgo.counts import Count, Measure
from getgo.errors import UsageError
from getgo.protocols import Outcome
from getgo.report import Failure, Skipped
from getgo.testing.frontier_contract import names, ticket, work_off


def failed(claimed, message="broken"):
    return Outcome(claimed, failure=Failure(claimed.url, "HTTP 500", message, attempt=2))


async def one_done_one_failed(state, *, finished):
    frontier = await state.open(starts=b"starts")
    await frontier.add([ticket(1), ticket(2)])
    first, second = await frontier.claim({})
    await frontier.commit([Outcome(first), failed(second)], None)
    await frontier.close(finished)


async def test_the_next_run_goes_on_with_the_counts_so_far(state):
    frontier = await state.open()
    await frontier.add([*map(ticket, range(5))])
    first, second, third, *_ = await frontier.claim({})
    done = Outcome(
        first, items=[{}, {}], counts={Count(Measure.OWN, "done"): 7, Count(Measure.OWN, "cents"): 2**40}
    )
    await frontier.commit(
        [done, failed(second), Outcome(third, skipped=Skipped(third.url, "sold out"))], None
    )
    started = (await frontier.totals()).started
    await frontier.close(False)

    resumed = await state.open()
    found = resumed.found
    assert (found.done, found.failed, found.skipped, found.pending, found.items) == (1, 1, 1, 2, 2)
    assert (found.name, found.started, found.tally) == ("crawl", started, Counter(done=7, cents=2**40))
    assert found.failures == [Failure(second.url, "HTTP 500", "broken", 2)]
    await resumed.add([*map(ticket, range(5))])
    assert names(await work_off(resumed)) == ["3", "4"]


@pytest.mark.parametrize("settings", [{}, {"fresh": True}])
async def test_a_finished_crawl_is_followed_by_a_new_one(state, settings):
    await one_done_one_failed(state, finished=True)
    frontier = await state.open(starts=b"others", **settings)
    await frontier.add([ticket(1), ticket(2)])
    assert frontier.found is None
    assert names(await work_off(frontier)) == ["1", "2"]
    assert (await frontier.totals()).failed == 0


async def test_changed_starts_need_fresh(state):
    await one_done_one_failed(state, finished=False)
    with pytest.raises(UsageError, match=r"other start URLs.*--fresh"):
        await state.open(starts=b"others")
    assert (await status(state.location))[0].done == 1
    assert (await state.open(starts=b"others", fresh=True)).found is None
    assert (await status(state.location))[0].done == 0


@pytest.mark.parametrize("finished", [True, False])
async def test_retry_failed_redoes_only_the_failures(state, finished):
    await one_done_one_failed(state, finished=finished)
    frontier = await state.open(starts=b"starts", retry_failed=True)
    await frontier.add([ticket(1), ticket(2)])
    assert await work_off(frontier) == [ticket(2)]
    totals = await frontier.totals()
    assert (totals.done, totals.failed, totals.pending, totals.failures) == (2, 0, 0, [])


async def test_retry_failed_after_a_clean_finish_does_nothing(state):
    frontier = await state.open()
    await frontier.add([ticket(1)])
    await work_off(frontier)
    await frontier.close(True)
    again = await state.open(retry_failed=True)
    await again.add([ticket(1)])
    assert await work_off(again) == []
    await again.close(True)
    assert (await state.open()).found is None


async def test_changed_rules_need_fresh_or_retry_failed(state):
    frontier = await state.open(rules="old")
    await frontier.add([ticket(1)])
    await frontier.close(False)
    with pytest.raises(UsageError, match=r"other selectors.*--fresh.*--retry-failed"):
        await state.open(rules="new")
    frontier = await state.open(rules="new", retry_failed=True)
    assert "other selectors" in frontier.warnings[-1]
    assert names(await work_off(frontier)) == ["1"]


async def test_a_redirect_target_stays_with_its_task(state):
    frontier = await state.open()
    await frontier.add([ticket(1), ticket(2)])
    assert await frontier.claim_redirect(ticket("target").key, ticket(2))
    await frontier.close(False)
    frontier = await state.open()
    assert not await frontier.claim_redirect(ticket("target").key, ticket(1))
    assert await frontier.claim_redirect(ticket("target").key, ticket(2))


async def test_two_crawls_share_a_store_and_status_reads_both_as_they_run(state):
    books, films = await asyncio.gather(state.open("books"), state.open("films"))
    await books.add([ticket(1), ticket(2)])
    await films.add([ticket(1)])
    assert names(await work_off(films)) == ["1"]
    await films.close(True)
    seen = [(each.name, each.done, each.pending) for each in await status(state.location)]
    assert seen == [("books", 0, 2), ("films", 1, 0)]
    assert names(await work_off(books)) == ["1", "2"]


async def test_a_newer_format_is_refused(state):
    frontier = await state.open()
    assert await frontier._store.swap(0, {"format": (b"2", b"3")})
    await frontier.close(False)
    for attempt in (state.open(), state.open(fresh=True), status(state.location)):
        with pytest.raises(UsageError, match=r"has format 3.*Upgrade getgo"):
            await attempt


async def test_a_failure_is_kept_without_its_password(state):
    frontier = await state.open()
    await frontier.add([ticket(1)])
    await frontier.commit(
        [failed(*await frontier.claim({}), "no answer from http://me:secret@b.test/")], None
    )
    assert (await frontier.totals()).failures[0].message == "no answer from http://b.test/"


async def test_suspects_wait_and_then_run_alone_so_that_only_the_guilty_one_fails(state):
    async def crawl_until_the_poison():
        frontier = await state.open()
        await frontier.add([ticket("poison"), *map(ticket, range(5))])
        while tickets := await frontier.claim({}):
            assert not await frontier.claim({})
            if "poison" in names(tickets):
                # A death: the worker leaves the roster with its leases still held.
                frontier._store.requeue = lambda seat, which: asyncio.sleep(0)
                await frontier.close(False)
                return len(tickets)
            await frontier.commit([Outcome(each) for each in tickets], None)
        return await frontier.totals()

    *held_at_death, totals = [await crawl_until_the_poison() for _ in range(7)]
    assert held_at_death == [6, 6, 6, 1, 1, 1]
    assert (totals.done, totals.pending) == (5, 0)
    assert [(each.url, each.cause) for each in totals.failures] == [(ticket("poison").url, "worker died")]


async def test_a_worker_takes_little_until_it_shows_its_pace(state):
    frontier = await state.open(per_host=4)
    await frontier.add([*map(ticket, range(1000))])
    assert len(await frontier.claim({})) == 8
    assert not await frontier.claim({"a.test": 8})
