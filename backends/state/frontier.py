"""The durable frontier, over any store."""

from __future__ import annotations

import logging
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import AsyncExitStack

from getgo.backends.state.catalog import CATALOG, Membership, census_of, read_totals, scratchpad_of
from getgo.backends.state.claims import ClaimSizer
from getgo.backends.state.hostlimits import StoredHostLimits
from getgo.backends.state.leases import Heartbeat
from getgo.backends.state.records import (
    ENDLESS,
    SUSPECTED,
    Batcher,
    Claimed,
    StateBatch,
    TaskRow,
    ticket_of,
)
from getgo.backends.state.store import SharedStore, Store
from getgo.backends.state.strategies import CommitStrategy
from getgo.errors import LeaseLost
from getgo.protocols import Outcome, SharedHostLimits, Ticket, Tx
from getgo.report import CrawlTotals, Failure, Guarantee, printable
from getgo.secrets import Secrets
from getgo.settings import Settings

FATAL = SUSPECTED + 4
"""The strikes that fail a task: it was then in a small group at one death, and alone at three."""
REMEMBERED = 100_000
_BASELINE = "baseline:"

log = logging.getLogger("getgo")


class DurableFrontier:
    """A `Frontier` whose tasks outlive the process."""

    durable = True
    host_limits: SharedHostLimits | None = None
    warnings: Sequence[str] = ()

    def __init__(self, store: Store, strategy: CommitStrategy, settings: Settings) -> None:
        self._store = store
        self._strategy = strategy
        self.guarantee: Guarantee | None = strategy.guarantee
        self._settings = settings
        self._secrets = Secrets(settings.secrets)
        self._resources = AsyncExitStack()

    async def open(self, name: str, starts: bytes | None, rules: str | None = None, /) -> CrawlTotals | None:
        store = self._store
        self._known, self._older = set[bytes](), set[bytes]()
        self._sizer = ClaimSizer(self._settings)
        self._suspecting = self._finished = False
        self._next_tidying = 0.0
        self._census: bytes | None = None
        self._member = member = Membership(store, name, self._settings, self._strategy.drop)
        async with AsyncExitStack() as resources:
            resources.push_async_callback(store.aclose)
            resources.push_async_callback(self._strategy.aclose)
            await store.connect(name)
            await self._strategy.connect()
            self.warnings = store.warnings
            for warning in self.warnings:
                log.warning("%s", warning)
            resumed = await member.join(starts, rules, self._strategy.sink)
            resources.push_async_callback(lambda: member.quit(self._finished))
            self._seat = member.seat
            self.warnings = [*self.warnings, *member.warnings]
            self._batcher = Batcher(self._secrets, self.knows)
            if isinstance(store, SharedStore):
                heartbeat = Heartbeat(store, self._seat)
                resources.push_async_callback(heartbeat.aclose)
                self.host_limits = host_limits = StoredHostLimits(store.twin(), self._seat, heartbeat)
                resources.push_async_callback(host_limits.aclose)
            totals = await self.totals()
            await self._strategy.open(self._seat, self._batcher, 0 if member.entry.cleared else totals.items)
            self._resources = resources.pop_all()
        return totals if resumed else None

    def knows(self, key: bytes, /) -> bool:
        if key in self._known:
            return True
        if key in self._older:
            self._known.add(key)
            return True
        return False

    async def add(self, tickets: Sequence[Ticket], /) -> None:
        # A cleared crawl has forgotten its keys. Only a late sleeper, or `retry_failed`, is still in one.
        if (rows := self._batcher.rows(tickets)) and not await self._member.is_cleared():
            self._pending = await self._store.write(self._seat, StateBatch(rows), fenced=False)
            self._remember(rows)

    async def claim(self, held: Mapping[str, int], /) -> Sequence[Ticket]:
        while claimed := await self._lease(held):
            claimed = await self._fail_poison_task(await self._strategy.replay(claimed))
            if tickets := self._sizer.take(ticket_of(each, self._secrets) for each in sorted(claimed)):
                return tickets
        return ()

    async def claim_redirect(self, key: bytes, ticket: Ticket, /) -> bool:
        return key == ticket.key or all(await self.claim_keys([(key, ticket)]))

    async def claim_keys(self, claims: Sequence[tuple[bytes, Ticket]], /) -> list[bool]:
        return await self._store.claim_keys(self._seat, [(key, ticket.key) for key, ticket in claims])

    async def commit(self, outcomes: Sequence[Outcome], tx: Tx | None, /) -> None:
        try:
            self._pending, rows = await self._strategy.commit(outcomes, tx)
        except LeaseLost as lost:
            self._sizer.end(lost.keys)
            raise
        self._sizer.end(outcome.ticket.key for outcome in outcomes)
        self._remember(rows)

    async def drained(self) -> bool:
        busy = await self._store.busy(self._seat.crawl)
        if busy and time.monotonic() < self._next_tidying:
            return False
        self._next_tidying = time.monotonic() + 1
        # Any lease in this worker's name is now one whose reply was lost on the way here.
        self._sizer.hosts.clear()
        await self._store.requeue(self._seat, "mine")
        await self._store.requeue(self._seat, "orphans")
        if await self._member.is_cleared():
            return True
        self._pending = (await self._store.counts(self._seat.crawl)).get("pending", 0)
        return not busy

    def pending(self) -> int:
        return self._pending

    async def totals(self) -> CrawlTotals:
        totals = await read_totals(self._store, self._member.name, self._member.entry)
        self._pending = totals.pending
        return totals

    async def share_census(self, census: bytes, /) -> None:
        swaps = {self._seat.worker: (self._census, census)}
        await self._store.swap(census_of(self._seat.crawl), swaps)
        self._census = census

    async def read_censuses(self) -> list[bytes]:
        notes = await self._store.notes(census_of(self._seat.crawl))
        return [census for worker, census in notes.items() if worker != self._seat.worker]

    async def jot(self, notes: Mapping[str, bytes], /) -> None:
        await self._store.put_notes(scratchpad_of(self._seat.crawl), notes)

    async def jottings(self) -> AsyncIterator[list[bytes]]:
        cursor = None
        while cursor != "":
            cursor, notes = await self._store.notes_after(scratchpad_of(self._seat.crawl), cursor or "")
            yield notes

    async def read_notes(self, book: int, names: Collection[str], /) -> Mapping[str, bytes]:
        return await self._store.notes(book, names)

    async def write_notes(self, book: int, notes: Mapping[str, bytes], /) -> None:
        await self._store.put_notes(book, notes)

    async def drop_notes(self, book: int, /) -> None:
        await self._store.drop_notes(book)

    async def read_baseline(self, name: str, /) -> bytes | None:
        return (await self._store.notes(CATALOG, [note := _BASELINE + printable(name)])).get(note)

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        await self._store.swap(CATALOG, {_BASELINE + printable(name): (await self.read_baseline(name), data)})

    async def close(self, finished: bool, /) -> None:
        self._finished = finished
        await self._resources.aclose()

    async def _lease(self, held: Mapping[str, int]) -> Sequence[Claimed]:
        """Suspects wait until nothing else is left, and share the worker with no other task."""
        idle = not self._sizer.hosts
        want = self._sizer.want(held) if idle or not self._suspecting else None
        if not want:
            return ()
        claimed = await self._store.claim(self._seat, want)
        self._suspecting = idle and not claimed
        if not self._suspecting:
            return claimed
        group = await self._store.claim_suspects(self._seat, SUSPECTED, self._settings.concurrency)
        return group or await self._store.claim_suspects(self._seat, ENDLESS, 1)

    async def _fail_poison_task(self, claimed: Sequence[Claimed]) -> Sequence[Claimed]:
        """Fail the suspect in `claimed` if it has had its last chance, and return the rest."""
        if len(claimed) != 1 or claimed[0][4] < FATAL:
            return claimed
        ticket = ticket_of(claimed[0], self._secrets)
        url = self._secrets.conceal(ticket.url)
        message = (
            f"{FATAL} workers died while they held {url}, the last three with no other task. "
            "Its handler may crash the process or run out of memory."
        )
        log.error("%s", message)
        outcome = Outcome(ticket, failure=Failure(url, "worker died", message))
        await self._strategy.force(self._batcher.batch([outcome]))
        return ()

    def _remember(self, rows: Sequence[TaskRow]) -> None:
        self._known.update(row[0] for row in rows)
        if len(self._known) > REMEMBERED:
            self._known, self._older = set(), self._known
