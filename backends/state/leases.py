"""Who works on a crawl: naming a worker, keeping its lease alive, and noticing that another has died."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import os
import secrets
import socket
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from getgo.backends.state.records import Seat
from getgo.backends.state.store import SharedStore, Store
from getgo.errors import StorageError

_BEAT = 0.5

log = logging.getLogger("getgo")


def new_worker() -> str:
    return f"{_machine()}.{os.getpid()}.{secrets.token_hex(3)}"


@cache
def _machine() -> str:
    """A name shared by the processes that see the same process ids. Containers each have their own."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts += [Path("/proc/sys/kernel/random/boot_id").read_text(), os.readlink("/proc/self/ns/pid")]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def _has_exited(worker: str) -> bool:
    machine, pid, _ = worker.split(".")
    if machine != _machine() or os.name != "posix":
        return False
    with suppress(OSError):
        # A killed process stays in the table until its parent asks after it.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _dead(now: float, leases: dict[str, float]) -> set[str]:
    return {worker for worker, end in leases.items() if end < now or _has_exited(worker)}


async def survivors(store: Store, crawl: int) -> set[str]:
    """The other live workers of `crawl`. The leases of the dead are revoked."""
    if not isinstance(store, SharedStore):
        return set()
    now, leases = await store.leases(crawl)
    if dead := _dead(now, leases):
        await store.revoke(crawl, list(dead))
    return leases.keys() - dead


async def count_present(store: Store, crawl: int, lease: float) -> int:
    """How many workers have just renewed their leases. One that has not may be dead, with time to run."""
    if not isinstance(store, SharedStore):
        return 0
    now, leases = await store.leases(crawl)
    return len(leases.keys() - _dead(now + max(lease - 3 * _BEAT, 0), leases))


async def leave(store: Store, seat: Seat) -> None:
    if isinstance(store, SharedStore):
        await store.revoke(seat.crawl, [seat.worker])


def is_cancelled() -> bool:
    """This task was told to stop. A driver may swallow the error that says so, so endless loops ask."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


class Heartbeat:
    """Renews a worker's lease, and frees the tasks of dead workers.

    It has a thread and a connection of its own, so that a handler which blocks the loop loses nothing.
    """

    def __init__(self, store: SharedStore, seat: Seat) -> None:
        self.alone = True
        """No other worker had a lease at the last beat."""
        self._store = store.twin()
        self._seat = seat
        self._loop = asyncio.new_event_loop()
        self._beating = self._loop.create_task(self._keep_beating())
        self._thread = threading.Thread(target=self._run, name="getgo-lease", daemon=True)
        self._thread.start()

    async def aclose(self) -> None:
        self._loop.call_soon_threadsafe(self._beating.cancel)
        await asyncio.to_thread(self._thread.join)
        self._loop.close()

    def _run(self) -> None:
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._beating)
        self._loop.run_until_complete(self._store.aclose())

    async def _keep_beating(self) -> None:
        overdue: set[str] = set()
        while not is_cancelled():
            try:
                overdue = await self._beat(overdue)
            except StorageError as error:
                log.warning("the lease could not be renewed: %s", error)
            await asyncio.sleep(min(self._seat.lease / 4, _BEAT))

    async def _beat(self, overdue: set[str]) -> set[str]:
        await self._store.renew(self._seat)
        now, leases = await self._store.leases(self._seat.crawl)
        self.alone = leases.keys() <= {self._seat.worker}
        dead = _dead(now, leases) - {self._seat.worker}
        # After a server's outage every lease is overdue, so each worker gets one beat to renew its own.
        if gone := dead & overdue:
            await self._store.revoke(self._seat.crawl, list(gone))
            await self._store.requeue(self._seat, "orphans")
        return dead
