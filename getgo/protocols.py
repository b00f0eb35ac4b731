"""Every contract. A class meets one by having its methods; it needs no base class."""

from __future__ import annotations

from collections.abc import Awaitable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from msgspec import Struct

if TYPE_CHECKING:
    from pathlib import Path

    from getgo.engine.crawl import Crawl
    from getgo.messages.request import Request
    from getgo.messages.response import Response
    from getgo.report import CrawlTotals, Failure, Report, Skipped
    from getgo.settings import Settings

# Storage


@runtime_checkable
class Storer(Protocol):
    """Takes items. It may be sync or async, and is never called concurrently."""

    def store(self, item: Any, /) -> Awaitable[object] | None: ...


@runtime_checkable
class Tx(Storer, Protocol):
    """A storer whose items take effect together or not at all. It is used once."""

    def commit(self) -> Awaitable[object] | None: ...

    def rollback(self) -> Awaitable[object] | None: ...


@runtime_checkable
class Database(Protocol):
    """A source of transactions.

    Several tasks share one. If `store` or `commit` raises, it is rolled back and the tasks are tried again
    in smaller groups, until the one at fault fails alone. `StorageError` stops the run instead.
    """

    def begin(self) -> Awaitable[Tx] | Tx: ...


@runtime_checkable
class Backend(Database, Protocol):
    """A database that is told when a run starts and ends."""

    async def start_run(self, settings: Settings) -> None:
        """Connect or lock, so that a wrong location is known before the first fetch."""

    async def end_run(self, report: Report) -> None:
        """Finish the output and release what `start_run` took. Follows every `start_run` that returned."""


# Tasks


class Context(Protocol):
    """What a handler acts through. Nothing takes effect until it has returned."""

    @property
    def response(self) -> Response: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def deps(self) -> Any:
        """What `run(deps=...)` was given."""

    def store(self, item: Any, /) -> Awaitable[None]:
        """Capture `item` as it is now. Awaiting the result is optional."""

    def follow(self, task: AnyTask, /, *, again: bool = False, required: bool = False) -> Awaitable[None]:
        """Queue `task`, unless it is known and not `again`. A 404 or 410 skips it, unless `required`."""

    def count(self, name: str, amount: int = 1, /) -> None:
        """Add to `Report.tally[name]`."""

    async def fetch(self, request: Request | str, /) -> Response:
        """A sub-request, under the run's policies and cookies. Raises `FetchError` or `Skip`."""

    async def download(self, url: Request | str, folder: str | Path, /) -> Path:
        """Stream a file to disk, and return the path that it takes when this task commits."""


class AnyTask(Protocol):
    """What the engine asks of every kind of task."""

    def request(self) -> Request | str: ...

    def key(self) -> object: ...

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        """Turn the response into what `handle` takes, and call it."""


class PlainTask(Protocol):
    """What a runner is given."""

    def request(self) -> Request | str: ...

    def handle(self, response: Response, /) -> Awaitable[None] | None: ...


class Runner(Protocol):
    """Decides when tasks run."""

    async def run(self, task: PlainTask, /) -> None:
        """Do `task`, now or later. Waiting here holds back the tasks behind it."""

    async def close(self) -> None:
        """Wait for every task, and raise if any failed."""


# Fetching


class Client(Protocol):
    """A transport, or a policy wrapped around another client."""

    async def fetch(self, request: Request, /) -> Response:
        """The answer, whatever its status. Raises `FetchError`, `Skip` or `Halt`."""


class Authenticator(Protocol):
    """What `login=` takes."""

    async def log_in(self, client: Client, /) -> Mapping[str, str] | None:
        """Start a session; return any headers that it needs. Raises `Halt` if the site refuses."""

    def is_expired(self, response: Response, /) -> bool: ...


class SharedHostLimits(Protocol):
    """The limits on each host that the machines of one crawl share."""

    async def enter(self, host: str, limit: int, gap: float, /) -> None:
        """Wait until a request may start: fewer than `limit` in flight, `gap` seconds after the last."""

    def leave(self, host: str, /) -> None:
        """That request has ended."""

    def hold(self, host: str, seconds: float, gap: float, /) -> None:
        """The host pushed back: all leave it alone for `seconds`, then keep `gap` for a while."""


# The frontier


class Ticket(Struct):
    """A task that waits its turn.

    A durable frontier stores every field but `task`; the engine rebuilds that from `packed`.
    """

    key: bytes
    """Sixteen bytes of identity. A frontier takes each key once."""
    url: str
    host: str
    task: Any = None
    packed: bytes = b""
    depth: int = 0
    """0 for a start task."""
    priority: int = 0
    referer: str | None = None
    required: bool = False
    """A 404 or 410 fails it."""


class Staged(Protocol):
    """A downloaded file that is not yet under its name."""

    path: Path
    """The name that it will take."""

    def publish(self) -> None:
        """Give it its name. Calling this again does nothing."""

    def discard(self) -> None:
        """Remove it, and undo `publish` unless the same file was there already or another task wants it."""


class Outcome(Struct):
    """How a task ended, and all that takes effect with it. With no `failure` or `skipped`, it is done."""

    ticket: Ticket
    items: Sequence[Any] = ()
    follows: Sequence[Ticket] = ()
    files: Sequence[Staged] = ()
    tally: Mapping[str, int] | None = None
    failure: Failure | None = None
    skipped: str | None = None
    """The reason."""


class Frontier(Protocol):
    """The tasks of one crawl, known and pending. The engine never calls it concurrently, but for `knows`.

    A method that cannot reach its store for good raises `StorageError`.
    """

    durable: bool
    """Tickets must be `packed`."""
    host_limits: SharedHostLimits | None
    """Set, after `open`, where other machines may join."""
    warnings: Sequence[str]
    """What `open` found amiss, for the report."""

    async def open(self, name: str, starts: bytes | None, /) -> CrawlTotals | None:
        """Start the crawl `name`, or join it and return its totals so far.

        `starts` is a digest of the start tasks, or None if they are read lazily. Raises `UsageError` if
        they differ from those of the unfinished crawl.
        """

    def knows(self, key: bytes, /) -> bool:
        """True only if adding this key would certainly change nothing. Called for every link."""

    async def add(self, tickets: Sequence[Ticket], /) -> None:
        """Queue those with new keys. A known one that is too deep to run takes the lesser depth."""

    async def claim(self, held: Mapping[str, int], /) -> Sequence[Ticket]:
        """Lease more tickets, by priority and then age, none deeper than `max_depth`.

        `held` counts, by host, the claimed tickets that have not started, so that a slow host's backlog
        does not crowd out the others. Called after each commit and whenever the engine runs short.
        """

    async def claim_redirect(self, key: bytes, ticket: Ticket, /) -> bool:
        """Give `ticket` the identity of its redirect's target. False if that is another task's."""

    async def commit(self, outcomes: Sequence[Outcome], tx: Tx | None, /) -> None:
        """Commit `tx`, which holds the outcomes' items, with their follow-ups and marks.

        Raises `LeaseLost` or what `tx` raises; nothing then took effect, and the engine rolls back.
        """

    async def drained(self) -> bool:
        """No worker holds a ticket and none can be claimed. Asked only when this engine holds none."""

    def pending(self) -> int:
        """How many tickets have not ended, claimed or not, as last seen."""

    async def totals(self) -> CrawlTotals | None:
        """The whole crawl now, if it is durable."""

    async def close(self, finished: bool, /) -> None:
        """Give back any leases. After `finished`, the next `open` starts anew."""


# Plug-ins


class Plugin:
    """Wraps the client and listens to events. Any object with some of these methods will do.

    A listener may be async. One that raises fails the run, which still goes on to its end.
    """

    def wrap(self, client: Client, /) -> Client:
        """A client to use in place of `client`, to act before and after each download."""
        return client

    def on_start(self, crawl: Crawl, /) -> Awaitable[None] | None:
        """The run is about to fetch its first page."""

    def on_done(self, outcome: Outcome, /) -> Awaitable[None] | None:
        """A task has committed."""

    def on_failure(self, failure: Failure, /) -> Awaitable[None] | None:
        """A task has failed for good."""

    def on_skip(self, skipped: Skipped, /) -> Awaitable[None] | None:
        """A task was skipped."""

    def on_pause(self) -> Awaitable[None] | None:
        """No new task will start until `on_resume`."""

    def on_resume(self) -> Awaitable[None] | None:
        """Tasks start again."""

    def review(self, report: Report, /) -> Awaitable[None] | None:
        """The last task has ended. Adding to `report.problems` fails the run before its output is final."""

    def on_stop(self, report: Report, /) -> Awaitable[None] | None:
        """The run has ended, however it did."""
