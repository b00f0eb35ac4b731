"""What the durable frontier asks of SQLite, PostgreSQL and Redis."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Literal, Protocol, Self, runtime_checkable

from getgo.backends.state.records import Claimed, ClaimSize, Seat, StateBatch
from getgo.protocols import HookedTx

Requeued = Literal["mine", "orphans", "failed", "deep"]
"""Which tasks to queue again.

- mine: those leased to this worker.
- orphans: those leased to a worker that has no lease. Each gets a strike.
- failed: their strikes are forgiven, and they count as pending again.
- deep: those that format 1 kept aside, past `max_depth`.
"""

NOTES_AT_ONCE = 1000

Swaps = Mapping[str, tuple[bytes | None, bytes | None]]
"""By name, the value that a note must have and the value that it then takes. None is no note."""


class Store(Protocol):
    """The tasks, counts, notes and workers of any number of crawls.

    Each method is atomic, rides out a short outage, and raises `StorageError` for anything else.
    """

    location: str
    label: str
    """Where it is, without secrets."""
    warnings: Sequence[str]
    """What `connect` found that weakens the guarantee."""

    async def connect(self, name: str | None, /) -> bool:
        """Get ready to work on the crawl `name`, or with None only to read. False if it holds no state."""

    async def aclose(self) -> None: ...

    async def notes(self, crawl: int, names: Collection[str] | None = None, /) -> dict[str, bytes]:
        """Small named values: all of them, or those of `names` that exist."""

    async def swap(self, crawl: int, swaps: Swaps, /) -> set[str]:
        """Compare and set each note. Returns the names of those that were set.

        A reply may be lost, so one that already has the new value may count. Values should name their writer.
        """

    async def put_notes(self, crawl: int, notes: Mapping[str, bytes], /) -> None:
        """Set each note, whatever it was."""

    async def notes_after(self, crawl: int, cursor: str, /) -> tuple[str, list[bytes]]:
        """About `NOTES_AT_ONCE` values, and the cursor for the next. The first cursor and the last are ""."""

    async def drop_notes(self, crawl: int, /) -> None: ...

    async def write(self, seat: Seat, batch: StateBatch, /, *, fenced: bool) -> int:
        """Apply `batch`, and return how many tasks are pending.

        Raises `LeaseLost`, and changes nothing, unless every task that it ends is pending and, if `fenced`,
        leased to this worker.
        """

    async def claim(self, seat: Seat, want: ClaimSize, /) -> Sequence[Claimed]:
        """Lease ready tasks, host by host in the order of each host's first task."""

    async def claim_suspects(self, seat: Seat, strikes: int, limit: int, /) -> Sequence[Claimed]:
        """Lease the `limit` suspects that have the fewest strikes, and no more than `strikes`."""

    async def lost(self, seat: Seat, keys: Sequence[bytes], /) -> list[bytes]:
        """Those of `keys` that are not leased to this worker."""

    async def claim_keys(self, seat: Seat, claims: Sequence[tuple[bytes, bytes]], /) -> list[bool]:
        """Make each new key a second name of the task beside it, in order. True where it now is one."""

    async def requeue(self, seat: Seat, which: Requeued, /) -> None:
        """Make tasks ready or suspect, as their strikes say."""

    async def busy(self, crawl: int, /) -> bool:
        """Some task is ready, suspect or leased."""

    async def counts(self, crawl: int, /) -> dict[str, int]: ...

    async def failures(self, crawl: int, limit: int, /) -> list[bytes]: ...

    async def drop(self, crawl: int, /, *, whole: bool) -> None:
        """Remove its tasks, and if `whole` all else too. Its counts and its file's mark outlast the tasks."""


@runtime_checkable
class SharedStore(Store, Protocol):
    """A store on a server, where a crawl may have many workers."""

    def twin(self) -> Self:
        """The same store over connections of its own."""

    async def renew(self, seat: Seat, /) -> None:
        """Start or extend this worker's lease."""

    async def leases(self, crawl: int, /) -> tuple[float, dict[str, float]]:
        """The server's time, and when each worker's lease ends."""

    async def revoke(self, crawl: int, workers: Sequence[str], /) -> None:
        """End the leases of `workers`."""


class SQLStore(Store, Protocol):
    """A store whose database may hold the items too."""

    async def write(
        self, seat: Seat, batch: StateBatch, /, *, fenced: bool, tx: HookedTx | None = None
    ) -> int:
        """With `tx`, the batch is written inside it, and it is committed."""

    async def prepare_notes(self) -> None:
        """Get ready to hold notes and nothing else. A receipt is one, named by its task's key in hex."""

    async def commit_with_receipts(
        self, tx: HookedTx, crawl: int, receipts: Mapping[str, bytes], check: Callable[[], Awaitable[None]], /
    ) -> None:
        """Commit `tx` unless a receipt exists already, which raises `ReceiptsExist`, or `check` raises."""

    async def has_notes(self, crawl: int, /) -> bool: ...
