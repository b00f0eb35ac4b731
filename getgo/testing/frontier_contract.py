"""The behaviour that every frontier owes the engine, as pytest tests to inherit.

class TestMine(FrontierContract):
    @pytest.fixture
    def make_frontier(self):
        return lambda settings: MyFrontier(settings)
"""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from hashlib import blake2b
from typing import Any

import pytest

from getgo.protocols import Frontier, Outcome, Ticket
from getgo.report import Failure, Skipped
from getgo.settings import Settings

Opener = Callable[..., Awaitable[Frontier]]


def ticket(name: object, host: str = "a.test", **fields: Any) -> Ticket:
    """The ticket for the page `/name` of `host`."""
    url = f"http://{host}/{name}"
    return Ticket(blake2b(url.encode(), digest_size=16).digest(), url, host, packed=b"task", **fields)


def names(tickets: Sequence[Ticket]) -> list[str]:
    return [each.url.rpartition("/")[2] for each in tickets]


async def work_off(frontier: Frontier) -> list[Ticket]:
    """Claim and commit until nothing is left, and return the tickets in the order that they came."""
    ended: list[Ticket] = []
    while tickets := await frontier.claim({}):
        await frontier.commit([Outcome(each) for each in tickets], None)
        ended += tickets
    return ended


class CountingTx:
    """A transaction that counts its commits, or refuses them with `error`."""

    def __init__(self, error: Exception | None = None) -> None:
        self.commits = 0
        self._error = error

    def store(self, item: Any, /) -> None:
        pass

    def commit(self) -> None:
        if self._error:
            raise self._error
        self.commits += 1

    def rollback(self) -> None:
        pass


class FrontierContract:
    """Subclass it, with a fixture `make_frontier` that gives a function from `Settings` to a frontier."""

    @pytest.fixture
    async def opened(self, make_frontier: Callable[[Settings], Frontier]) -> AsyncIterator[Opener]:
        frontiers = []

        async def open_one(**settings: Any) -> Frontier:
            frontier = make_frontier(Settings.of(**settings))
            assert await frontier.open("crawl", None) is None
            frontiers.append(frontier)
            return frontier

        yield open_one
        for frontier in frontiers:
            await frontier.close(False)

    async def test_a_new_frontier_is_drained(self, opened: Opener) -> None:
        frontier = await opened()
        assert not await frontier.claim({})
        assert await frontier.drained()
        assert frontier.pending() == 0

    async def test_a_ticket_comes_back_as_it_went_in(self, opened: Opener) -> None:
        frontier = await opened()
        sent = ticket(
            "é", depth=70_000, priority=-3, referer="http://a.test/", required=True, second_look=True
        )
        await frontier.add([sent])
        assert list(await frontier.claim({})) == [sent]

    async def test_a_link_to_an_absurd_host_stops_nothing(self, opened: Opener) -> None:
        frontier = await opened()
        sent = ticket(1, "".join(ticket(number).key.hex() for number in range(300)))
        await frontier.add([sent])
        assert await work_off(frontier) == [sent]

    async def test_a_key_is_taken_once_whether_waiting_claimed_or_ended(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(1), ticket(1)])
        await frontier.add([ticket(1)])
        (claimed,) = await frontier.claim({})
        await frontier.add([ticket(1)])
        assert not await frontier.claim({})
        await frontier.commit([Outcome(claimed, follows=[ticket(1)])], None)
        await frontier.add([ticket(1)])
        assert not await frontier.claim({})
        assert await frontier.drained()

    async def test_it_does_not_claim_to_know_a_new_key(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(1)])
        assert not frontier.knows(ticket(2).key)

    async def test_tickets_come_by_priority_and_then_age(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket("low", priority=-1), *map(ticket, range(700))])
        await frontier.add([ticket("high", priority=2), ticket("highest", priority=2**40)])
        assert names(await work_off(frontier)) == ["highest", "high", *map(str, range(700)), "low"]

    async def test_priority_holds_across_hosts(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(number, f"h{number}.test") for number in range(900)])
        await frontier.add([ticket("urgent", "z.test", priority=1)])
        assert names(await work_off(frontier)) == ["urgent", *map(str, range(900))]

    async def test_the_backlog_of_one_host_hides_no_other(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(number, "slow.test", priority=number) for number in range(3000)])
        held = list(await frontier.claim({}))
        await frontier.add([ticket("late", "quick.test", priority=-1)])
        more = await frontier.claim({"slow.test": len(held) - 1})
        assert names(more) == ["late"]

    async def test_a_commit_queues_follow_ups_and_commits_the_transaction(self, opened: Opener) -> None:
        frontier, tx = await opened(), CountingTx()
        await frontier.add([ticket(1), ticket(2)])
        first, second = await frontier.claim({})
        outcomes = [Outcome(first, follows=[ticket(3), ticket(4)]), Outcome(second, follows=[ticket(4)])]
        await frontier.commit(outcomes, tx)
        assert (tx.commits, frontier.pending()) == (1, 2)
        assert not await frontier.drained()
        assert names(await work_off(frontier)) == ["3", "4"]
        assert await frontier.drained()

    async def test_a_refused_transaction_changes_nothing(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(1)])
        (claimed,) = await frontier.claim({})
        with pytest.raises(ZeroDivisionError):
            await frontier.commit([Outcome(claimed, follows=[ticket(2)])], CountingTx(ZeroDivisionError()))
        assert not frontier.knows(ticket(2).key)
        assert not await frontier.claim({})
        await frontier.commit([Outcome(claimed, follows=[ticket(2)])], CountingTx())
        assert names(await work_off(frontier)) == ["2"]

    async def test_failed_and_skipped_tasks_have_ended(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(1), ticket(2)])
        first, second = await frontier.claim({})
        failure = Failure(first.url, "HTTP 500", "a NUL \0 and half a pair \ud800")
        await frontier.commit(
            [Outcome(first, failure=failure), Outcome(second, skipped=Skipped(second.url, "sold out"))], None
        )
        await frontier.add([first, second])
        assert await frontier.drained()
        assert frontier.pending() == 0

    async def test_a_redirect_target_goes_to_one_task(self, opened: Opener) -> None:
        frontier = await opened()
        await frontier.add([ticket(1), ticket(2)])
        first, second = await frontier.claim({})
        target = ticket("target")
        assert await frontier.claim_redirect(target.key, first)
        assert await frontier.claim_redirect(target.key, first)
        assert not await frontier.claim_redirect(target.key, second)
        assert not await frontier.claim_redirect(second.key, first)
        await frontier.add([target])
        assert not await frontier.claim({})
        assert frontier.pending() == 2

    async def test_each_page_of_a_tangled_site_is_claimed_once(self, opened: Opener) -> None:
        def page(number: int) -> Ticket:
            return ticket(number, f"h{number % 7}.test", priority=number % 3)

        frontier, claims = await opened(), Counter[str]()
        await frontier.add([page(0)])
        while tickets := await frontier.claim({}):
            claims.update(names(tickets))
            links = [[page((int(name) * 3 + step) % 2000) for step in range(5)] for name in names(tickets)]
            await frontier.commit([*map(Outcome, tickets, [()] * len(links), links)], None)
        assert claims == Counter(map(str, range(2000)))
        assert await frontier.drained()
        assert frontier.pending() == 0
