"""The limits on each host, held by all the workers of a crawl together."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from getgo.backends.state.leases import Heartbeat, is_cancelled
from getgo.backends.state.records import LONGEST, Seat
from getgo.backends.state.store import SharedStore
from getgo.errors import StorageError

TICK = 0.1
"""Seconds between looks at what the other workers want."""
IDLE = 0.3
"""Seconds without a request before a worker gives up its slots on a host."""
ROTATION = 2.0
"""Slots that do not divide evenly move on to the next worker this often."""
SLOWED = 10.0
"""Seconds for which the gap of a host that pushed back is kept."""


class Share(Struct, omit_defaults=True):
    """A host's note in the store. Times are the server's."""

    slots: dict[str, int] = {}
    """How many requests each interested worker may have in flight."""
    next_start: float = 0.0
    held_until: float = 0.0
    gap: float = 0.0
    paced: str = ""
    """The worker that last took times to start, so that no two workers write the same note."""


@dataclass
class Use:
    """One worker's use of a host. Times are its own monotonic ones."""

    limit: int = 1
    gap: float = 0.0
    slots: int = 0
    entered: int = 0
    waiting: int = 0
    last: float = 0.0
    held_until: float = 0.0
    slowed_until: float = 0.0
    hold: tuple[float, float] | None = None
    """The end and the gap of a push-back that the others have not been told of."""
    turns: list[asyncio.Future[float]] = field(default_factory=list)
    """Requests that have a slot and need a time to start."""
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self) -> None:
        self.changed.set()
        self.changed.clear()


def divide(slots: dict[str, int], worker: str, limit: int, now: float) -> int:
    """The slots that `worker` may take: its fair part of `limit`, as far as the others have let go."""
    workers = sorted({*slots, worker})
    turn = (workers.index(worker) + int(now / ROTATION)) % len(workers)
    fair = limit // len(workers) + (turn < limit % len(workers))
    return max(0, min(fair, limit - sum(count for other, count in slots.items() if other != worker)))


class StoredHostLimits:
    """`SharedHostLimits`. A worker keeps its slots between requests, so only a gap costs round trips."""

    def __init__(self, store: SharedStore, seat: Seat, heartbeat: Heartbeat) -> None:
        self._store = store
        self._seat = seat
        self._heartbeat = heartbeat
        self._uses: dict[str, Use] = {}
        self._urgent: set[str] = set()
        self._called = asyncio.Event()
        self._error: StorageError | None = None
        self._syncing = asyncio.create_task(self._keep_in_step())

    async def enter(self, host: str, limit: int, gap: float, /) -> None:
        use = self._use(host)
        use.limit, use.gap = limit, gap
        use.waiting += 1
        try:
            while use.entered >= use.slots:
                await self._change(use)
        finally:
            use.waiting -= 1
        use.entered += 1
        try:
            await self._await_turn(host, use, gap)
        except BaseException:
            self.leave(host)
            raise

    def leave(self, host: str, /) -> None:
        use = self._uses[host]
        use.entered -= 1
        use.last = time.monotonic()
        use.wake()

    def hold(self, host: str, seconds: float, gap: float, /) -> None:
        use = self._use(host)
        use.held_until = max(use.held_until, time.monotonic() + seconds)
        use.hold = (use.held_until, gap)
        self._call(host)

    async def aclose(self) -> None:
        self._syncing.cancel()
        await asyncio.wait([self._syncing])
        await self._store.aclose()

    def _use(self, host: str) -> Use:
        if not (use := self._uses.get(host)):
            use = self._uses[host] = Use(last=time.monotonic())
            self._call(host)
        return use

    def _call(self, host: str) -> None:
        self._urgent.add(host)
        self._called.set()

    async def _change(self, use: Use) -> None:
        if self._error:
            raise self._error
        await use.changed.wait()

    async def _await_turn(self, host: str, use: Use, gap: float) -> None:
        while True:
            if (pause := use.held_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
                continue
            if not gap and use.slowed_until < time.monotonic():
                return
            turn = asyncio.Future[float]()
            use.turns.append(turn)
            self._call(host)
            while not turn.done():
                await self._change(use)
            await asyncio.sleep(turn.result() - time.monotonic())
            if use.held_until <= turn.result():
                return

    async def _keep_in_step(self) -> None:
        looked = 0.0
        try:
            # An outage is waited out only on a connection that has once worked.
            await self._store.leases(self._seat.crawl)
            while not is_cancelled():
                with suppress(TimeoutError):
                    async with asyncio.timeout(TICK):
                        await self._called.wait()
                self._called.clear()
                hosts, self._urgent = self._urgent, set()
                if (now := time.monotonic()) - looked >= TICK:
                    looked, alone = now, self._heartbeat.alone
                    hosts.update(
                        host
                        for host, use in self._uses.items()
                        if not alone or use.slots != use.limit or _is_idle(use, now)
                    )
                if hosts := hosts & self._uses.keys():
                    await self._exchange(hosts)
        except StorageError as error:
            self._error = error
            for use in self._uses.values():
                use.wake()

    async def _exchange(self, hosts: Collection[str]) -> None:
        """Read each host's share, change this worker's part, and write it unless another worker did."""
        crawl, worker = self._seat.crawl, self._seat.worker
        notes = await self._store.notes(crawl, [host[:LONGEST] for host in hosts])
        now, leases = await self._store.leases(crawl)
        skew = time.monotonic() - now
        swaps, plans = {}, []
        for host in hosts:
            use, name = self._uses[host], host[:LONGEST]
            old = notes.get(name)
            share = msgspec.json.decode(old, type=Share) if old else Share()
            share.slots = {other: count for other, count in share.slots.items() if other in leases}
            slots, starts = _plan(share, use, worker, now, skew)
            needed = share.slots or max(share.next_start, share.held_until + SLOWED) > now
            if (new := msgspec.json.encode(share) if needed else None) != old:
                swaps[name] = (old, new)
            plans.append((host, name, slots, starts, use.hold, worker not in share.slots))
        refused = swaps.keys() - await self._store.swap(crawl, swaps) if swaps else set()
        for host, name, slots, starts, hold, gone in plans:
            use = self._uses[host]
            if name in refused:
                self._call(host)
                continue
            use.slots = slots
            use.hold = None if use.hold is hold else use.hold
            for turn, start in zip(use.turns, starts, strict=False):
                turn.set_result(start)
            del use.turns[: len(starts)]
            use.wake()
            if gone and _is_idle(use, time.monotonic()):
                del self._uses[host]


def _is_idle(use: Use, now: float) -> bool:
    return not (use.entered or use.waiting or use.hold) and now - use.last > IDLE


def _plan(share: Share, use: Use, worker: str, now: float, skew: float) -> tuple[int, list[float]]:
    """Put `use` into `share`. Returns the slots and the start times that it has once that is written."""
    if use.hold:
        share.held_until, share.gap = max(share.held_until, use.hold[0] - skew), use.hold[1]
    if share.held_until:
        use.held_until = max(use.held_until, share.held_until + skew) if share.held_until > now else 0.0
        use.slowed_until = share.held_until + SLOWED + skew if share.gap else 0.0
    if _is_idle(use, now + skew):
        share.slots.pop(worker, None)
        slots = 0
    else:
        slots = divide(share.slots, worker, use.limit, now)
        share.slots[worker] = max(slots, use.entered)
    # Slots are given up before the others hear of it, and taken only after.
    use.slots = min(use.slots, slots)
    gap = max(use.gap, share.gap if now < share.held_until + SLOWED else 0.0)
    starts = []
    for _ in use.turns:
        start = max(now, share.next_start, share.held_until)
        share.next_start, share.paced = start + gap, worker
        starts.append(start + skew)
    return slots, starts
