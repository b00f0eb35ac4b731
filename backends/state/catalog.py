"""Which crawl a name stands for: starting one, joining it, ending it and reading its totals."""

from __future__ import annotations

import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from getgo.backends.state.leases import count_present, leave, new_worker, survivors
from getgo.backends.state.records import ENDLESS, FORMAT, Seat, decode_counts, decode_failure
from getgo.backends.state.store import SharedStore, Store
from getgo.errors import StorageError, UsageError
from getgo.report import LISTED, CrawlTotals, printable
from getgo.settings import Settings

CATALOG = 0
"""The crawl number whose notes are the state's format and an `CrawlEntry` for each name."""

_NAMED = "crawl:"
RESTART_SECONDS = 600.0
"""For this long after a crawl has finished, a worker that is missing from it is expected back."""


class CrawlEntry(Struct, frozen=True):
    """The latest crawl of a name. Each crawl has its own number, so a new one disturbs no straggler."""

    crawl: int
    started: float
    starts: bytes | None
    sink: str
    max_depth: int = ENDLESS
    """In format 1, the limit past which its tasks were kept aside."""
    finished: bool = False
    cleared: bool = False
    """It finished with no failure, and its tasks were removed."""
    former: tuple[int, ...] = ()
    """Earlier crawls of this name that are not removed yet."""
    rules: str | None = None
    seats: int = 0
    """The most workers that it had at once, less those that have seen it finished."""
    ended: float = 0.0
    writer: str = ""
    """Who changed it last, so that the same change by two workers is not taken for one."""


class Membership:
    """One worker's part in the crawl `name`. Every change to the entry is a compare-and-set."""

    seat: Seat
    entry: CrawlEntry

    def __init__(self, store: Store, name: str, settings: Settings, drop: Callable[[int], Awaitable[None]]):
        self.name = name
        self.warnings: list[str] = []
        self._store = store
        self._settings = settings
        self._drop_elsewhere = drop
        self._note = _NAMED + printable(name)
        self._as_read: dict[CrawlEntry, bytes] = {}

    async def join(self, starts: bytes | None, rules: str | None, sink: str) -> bool:
        """Take a seat, and say whether the crawl is an older one. Raises `UsageError` if it does not fit."""
        if (format := await check_state_format(self._store)) < FORMAT:
            # What it holds is read as it is. An older getgo would not understand what is written from now on.
            await self._store.swap(CATALOG, {"format": (b"%d" % format, b"%d" % FORMAT)})
        while True:
            found, self.warnings = await self._read(), []
            going_on = found and await self._going_on(found, starts, rules, sink)
            former = (*found.former, found.crawl) if found else ()
            number = 1 + secrets.randbits(46)
            self.entry = going_on or CrawlEntry(
                number, time.time(), starts, sink, former=former, rules=rules, seats=1
            )
            self.seat = Seat(self.entry.crawl, new_worker(), self._settings.lease)
            # Lease first: whoever finishes the crawl then either sees this worker or fails its swap.
            if isinstance(self._store, SharedStore):
                await self._store.renew(self.seat)
            if await self._swap(found, self.entry):
                break
            await leave(self._store, self.seat)
        if going_on:
            await self._catch_up()
        await self._sweep()
        return bool(going_on)

    async def is_cleared(self) -> bool:
        """Raises `StorageError` if the crawl is gone, which must not pass for its being finished."""
        entry = await self._read()
        if not entry or self.seat.crawl not in (entry.crawl, *entry.former):
            raise StorageError(f"{self._title} is gone: its state was lost, removed or started anew")
        return entry.crawl == self.seat.crawl and entry.cleared

    async def quit(self, finished: bool) -> None:
        """Give back the leases. The last to leave a crawl that finished well removes its tasks."""
        store, crawl = self._store, self.seat.crawl
        await store.requeue(self.seat, "mine")
        if finished := finished and not (await store.counts(crawl)).get("pending"):
            await self._amend(lambda entry: replace(entry, finished=True, ended=entry.ended or time.time()))
        await leave(store, self.seat)
        entry = await self._read()
        if entry and entry.crawl == crawl and entry.finished and not await survivors(store, crawl):
            counts = await store.counts(crawl)
            clean = not (counts.get("failed") or counts.get("pending"))
            if clean and await self._swap(entry, replace(entry, cleared=True)):
                await self._drop(crawl, whole=False)
        await self._sweep()
        if finished:
            await self._amend(lambda entry: replace(entry, seats=max(0, entry.seats - 1)))

    async def _going_on(
        self, entry: CrawlEntry, starts: bytes | None, rules: str | None, sink: str
    ) -> CrawlEntry | None:
        """The entry with this worker in it, or None if a new crawl is to start."""
        settings = self._settings
        over = entry.finished and not (await self._store.counts(entry.crawl)).get("pending")
        if settings.fresh:
            if not over and (workers := await survivors(self._store, entry.crawl)):
                raise UsageError(
                    f"{self._title} is running (workers: {len(workers)}). To join it, leave out fresh "
                    "(--fresh). A worker that died on another machine counts until its lease ends."
                )
            return None
        present = await count_present(self._store, entry.crawl, settings.lease)
        other_starts = starts and entry.starts and starts != entry.starts
        other_rules = rules and entry.rules and rules != entry.rules
        if over and not settings.retry_failed:
            expected = entry.seats > present and time.time() - entry.ended < RESTART_SECONDS
            if not expected or other_starts or other_rules or sink != entry.sink:
                return None
            self.warnings.append(
                f"{self._title} finished while one of its workers was away, and this one takes its place. "
                "The next run starts anew."
            )
            return entry
        anew = "start anew with fresh=True (--fresh), or give this crawl another name (--name)"
        if other_starts:
            raise UsageError(f"{self._title} began with other start URLs. Give the same ones, or {anew}.")
        if sink != entry.sink:
            raise UsageError(
                f"{self._title} sent its items to {entry.sink}. Give the same output, or {anew}."
            )
        if other_rules and not settings.retry_failed:
            raise UsageError(
                f"{self._title} began with other selectors, and going on would mix old rows with new. "
                f"To read every page with these, {anew}. To keep the old rows, go on with "
                "retry_failed=True (--retry-failed)."
            )
        if other_rules:
            self.warnings.append("the rows of the pages that were done before were read with other selectors")
        seats = entry.seats + 1 if over else max(entry.seats, present + 1)
        return replace(entry, finished=entry.cleared, rules=rules, seats=seats, ended=0.0)

    async def _catch_up(self) -> None:
        await survivors(self._store, self.seat.crawl)
        await self._store.requeue(self.seat, "orphans")
        if self._settings.retry_failed:
            await self._store.requeue(self.seat, "failed")
        if self.entry.max_depth != ENDLESS:
            await self._store.requeue(self.seat, "deep")
            await self._amend(lambda entry: replace(entry, max_depth=ENDLESS))

    async def _sweep(self) -> None:
        entry = await self._read()
        if entry and (idle := {each for each in entry.former if not await survivors(self._store, each)}):
            for crawl in idle:
                await self._drop(crawl, whole=True)
            await self._swap(entry, replace(entry, former=tuple(set(entry.former) - idle)))

    async def _drop(self, crawl: int, *, whole: bool) -> None:
        await self._drop_elsewhere(crawl)
        await self._store.drop(crawl, whole=whole)
        if whole:
            await self._store.drop(census_of(crawl), whole=True)
            await self._store.drop_notes(scratchpad_of(crawl))

    async def _amend(self, change: Callable[[CrawlEntry], CrawlEntry]) -> None:
        while (entry := await self._read()) and entry.crawl == self.seat.crawl:
            if await self._swap(entry, change(entry)):
                return

    async def _read(self) -> CrawlEntry | None:
        data = (await self._store.notes(CATALOG, [self._note])).get(self._note)
        if not data:
            return None
        # One of an earlier format would not be encoded the same again.
        self._as_read[entry := msgspec.json.decode(data, type=CrawlEntry)] = data
        return entry

    async def _swap(self, old: CrawlEntry | None, new: CrawlEntry) -> bool:
        values = (
            self._as_read[old] if old else None,
            msgspec.json.encode(replace(new, writer=self.seat.worker)),
        )
        return bool(await self._store.swap(CATALOG, {self._note: values}))

    @property
    def _title(self) -> str:
        return f'the crawl "{printable(self.name)}" in {self._store.label}'


def census_of(crawl: int) -> int:
    """The number under which each worker of `crawl` has a note with its census."""
    return -crawl


def scratchpad_of(crawl: int) -> int:
    """The number under which `crawl` has notes on its pages."""
    return 2**50 + crawl


async def check_state_format(store: Store) -> int:
    """The state's format. Raises `UsageError` for a state that a newer getgo wrote."""
    found = int((await store.notes(CATALOG, ["format"])).get("format", FORMAT))
    if found > FORMAT:
        raise UsageError(
            f"the state in {store.label} has format {found}, and this getgo reads up to {FORMAT}. "
            "Upgrade getgo, or choose another state."
        )
    return found


async def read_totals(store: Store, name: str, entry: CrawlEntry) -> CrawlTotals:
    counts = Counter(await store.counts(entry.crawl))
    failures = await store.failures(entry.crawl, LISTED) if counts["failed"] else []
    totals: dict[str, Any] = {key: counts[key] for key in ("done", "failed", "skipped", "pending", "items")}
    return CrawlTotals(
        **totals,
        failures=[*map(decode_failure, failures)],
        counts=decode_counts(counts),
        name=name,
        started=entry.started,
    )


async def read_all_totals(store: Store) -> list[CrawlTotals]:
    """The latest crawl of each name, in the order of their names."""
    await check_state_format(store)
    return [
        await read_totals(store, note.removeprefix(_NAMED), msgspec.json.decode(data, type=CrawlEntry))
        for note, data in sorted((await store.notes(CATALOG)).items())
        if note.startswith(_NAMED)
    ]
