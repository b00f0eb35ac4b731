"""Every contract.

A class meets a protocol by having its methods, and `offers` is the one test of that. What no method shows,
such as that a task lists pages, a class declares by a base class from here.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Mapping,
    Sequence,
)
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeGuard, TypeVar, runtime_checkable

from msgspec import Struct

if TYPE_CHECKING:
    from pathlib import Path

    from getgo.counts import Count
    from getgo.dom.directives import Directives
    from getgo.engine.crawl import Crawl
    from getgo.messages.request import Request
    from getgo.messages.response import Response
    from getgo.report import CrawlTotals, Failure, Guarantee, Report, Skipped
    from getgo.settings import RunKeywords, Settings

T = TypeVar("T")


def offers(candidate: object, protocol: Callable[..., T]) -> TypeGuard[T]:
    """Whether an instance has every member of `protocol`. Unlike `isinstance`, it sees through a proxy."""
    return not isinstance(candidate, type) and all(
        getattr(candidate, name, None) is not None for name in _members(protocol)
    )


@cache
def _members(protocol: type) -> list[str]:
    return [name for name in dir(protocol) if not name.startswith("_")]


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


class KeepsBaseline(Protocol):
    """An output or a frontier with room for a few kilobytes about a crawl's last good runs."""

    async def read_baseline(self, name: str, /) -> bytes | None:
        """What was written; else b"" if a good run would replace items that it holds; else None."""

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        """An output is asked after `end_run`. Raises `StorageError`, which is then a warning."""


class Notebooks(Protocol):
    """An output or a frontier with room for notes on every page, in numbered books that outlast a crawl."""

    async def read_notes(self, book: int, names: Collection[str], /) -> Mapping[str, bytes]:
        """Those of `names` that it has."""

    async def write_notes(self, book: int, notes: Mapping[str, bytes], /) -> None: ...

    async def drop_notes(self, book: int, /) -> None: ...


class NamesNotesFile(Protocol):
    """A keeper of baselines that has a file beside it, in place of `Notebooks` of its own."""

    @property
    def notes_path(self) -> Path: ...


class Revising(Backend, Protocol):
    """A backend that changes stored rows in place, and so must not let a bad run spoil them."""

    def guard_values(self, started: float, varied: Collection[tuple[str, str]], /) -> None:
        """After `start_run`: empty no value before `end_run` has an `ok` report, and be ready to take back
        new values of these tables and fields, if the report's verdict finds them `spoilt`."""


class Tracking(Backend, Protocol):
    """A backend that can record new, changed and gone rows."""

    def track_crawl(self, started: float, /) -> None:
        """Track the run that starts next. All runs of one crawl give the same time, and count as one."""

    async def has_unseen_rows(self, reaches: Sequence[str], /) -> bool:
        """Whether a good end, with these reaches in its verdict, would mark some row gone."""

    async def keep_unseen(self, items: Sequence[Any], /) -> list[Any]:
        """Those of `items` that have a key which this crawl has not stored yet."""


class ExactlyOnce(Database, Protocol):
    """A database that state can keep exact through a crash. Any other gets its items at least once."""

    def exactly_once(self) -> Receipts | Journal | SqlAddress:
        """The means by which it does so. A wrapper returns those of the database that it wraps."""


class Receipts(ABC):
    """Small named values that commit with the items, each saying that one task's items are stored.

    It is used from `open` to `aclose`, which is before its database's `start_run` and after `end_run`.
    """

    async def open(self) -> None:  # noqa: B027
        """Connect, and make room for receipts."""

    @abstractmethod
    async def commit(
        self, tx: Tx, crawl: int, receipts: Mapping[str, bytes], check: Callable[[], Awaitable[None]], /
    ) -> None:
        """Write `receipts` inside `tx`, await `check()`, and then commit `tx`.

        Raises `ReceiptsExist` if the crawl has any of these names already, and then commits nothing.
        """

    @abstractmethod
    async def read(self, crawl: int, names: Collection[str], /) -> Mapping[str, bytes]:
        """Those of `names` that the crawl has, with their values."""

    @abstractmethod
    async def exist(self, crawl: int, /) -> bool:
        """Whether the crawl has any."""

    @abstractmethod
    async def drop(self, crawl: int, /) -> None:
        """Remove all that the crawl has."""

    async def aclose(self) -> None:  # noqa: B027
        """Release what `open` took."""


class Journal(ABC):
    """A local output that only grows, and can be cut back to a mark that the state has recorded."""

    path: Path

    @abstractmethod
    def resume(self, mark: bytes | None, /) -> None:
        """Before `start_run`: cut back to `mark`, and sync every commit. None starts a new crawl."""

    @abstractmethod
    def mark(self) -> bytes:
        """How far it has come."""

    @abstractmethod
    def rewind(self, mark: bytes | None, /) -> None:
        """Take back the commits since `mark`, or all of them for None."""


class SqlAddress(Struct, frozen=True):
    """A SQLite file or a PostgreSQL URL where state can write too. Its transactions are `HookedTx`."""

    path: Path | None = None
    dsn: str | None = None


class HookedTx(Tx, Protocol):
    """A SQL transaction in which state can run statements of its own."""

    def before_commit(self, hook: Callable[[Any], Any], /) -> None:
        """Call `hook(connection)` inside the transaction. It may be called again, and may raise to abort."""

    async def commit(self) -> None: ...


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

    def follow_all(
        self, tasks: Iterable[AnyTask], /, *, again: bool = False, required: bool = False
    ) -> Awaitable[None]:
        """`follow` each of them."""

    def claim(self, identity: str | bytes, /) -> None:
        """Store this task's items only if no other task of the crawl has claimed `identity`.

        If one has, this one is skipped as a copy. Its links are followed either way.
        """

    def stamp(self, url: str, value: object, /) -> None:
        """For `incremental`: the page at `url`, which this task follows, is unchanged while `value` is."""

    def count(self, name: str, amount: int = 1, /) -> None:
        """Add to `Report.tally[name]`."""

    def measure(self, counts: Mapping[Count, int], /) -> None:
        """Add to `Report.counts`. This is for kinds of task; a handler has `count`."""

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


class ReadsMarkup:
    """A task that reads HTML or XML, so that an answer of a binary media type is skipped unread."""


class ListsPages:
    """A task such as a sitemap, which only leads to pages. `allow` and `max_depth` apply to those instead."""

    @property
    def is_window(self) -> bool:
        """It lists only what is recent, so a page that it no longer lists may well be there still."""
        return False


class ChecksLink:
    """A task that only sees whether its URL answers. Of the scope, only `deny` and `max_url` apply to it."""


class KnowsItsSite:
    """A task that has its own idea of which addresses belong to its site, and which stand for one page.

    All its pages link to each other, so `incremental` carries one over together with its links.
    """

    def admits(self, url: str, /) -> bool:
        """Whether a link or a redirect may lead it to `url`, besides being in the run's scope."""
        raise NotImplementedError

    def plainer(self, url: str, /) -> str:
        """An address that may have the page at `url` too. It is checked as a canonical link is."""
        raise NotImplementedError


class Routed:
    """A task that the run's `router` gives its meaning."""

    known_as: ClassVar[type | None] = None
    """The class whose tasks it shares identities with, unless its `salt` sets it apart."""

    @property
    def salt(self) -> bytes:
        return b""

    @property
    def judges_its_end(self) -> bool:
        """It tells the end of a list from a fault by itself, so it reads even a redirect to a known page."""
        return False

    @property
    def may_be_empty(self) -> bool:
        """Its giving nothing, or the same as another, breaks no sequence of pages."""
        return False

    @property
    def source(self) -> str:
        """Where the input that it descends from is, if it has one."""
        return ""

    @property
    def is_reserve(self) -> bool:
        """A link to it is followed last, unless another task has stood in for it by then."""
        return False

    def reserve_at(self, url: str, /) -> AnyTask | None:
        """The task that it stands in for, if it reads the page at `url`."""
        return None

    def kind_at(self, url: str, settings: Settings, /) -> str:
        """What kind of page it takes `url` for. Any other task's kind is its class."""
        raise NotImplementedError

    def adjust(self, request: Request | str, settings: Settings, /) -> Request | str:
        """What to fetch in place of `request`, which is the task's own."""
        raise NotImplementedError


class Routing(Protocol):
    """What the engine asks of the `router` setting."""

    @property
    def has_reserves(self) -> bool:
        """Whether some of its tasks may be reserves."""

    def digest(self) -> str | None:
        """Stands for the rules that pages are read with. None if they may change during the run."""

    def edition(self) -> object:
        """Plain data that differs after any change to the rules, or to the code that they name."""


Tasks = AnyTask | Iterable[AnyTask] | AsyncIterable[AnyTask]


class Prepared:
    """Start tasks with the settings that they need. `run`, `start` and `stream` take one in their place."""

    tasks: Tasks
    settings: RunKeywords


class PlainTask(Protocol):
    """What a runner is given."""

    def request(self) -> Request | str: ...

    def handle(self, response: Response, /) -> Awaitable[None] | None: ...


class Runner(Protocol):
    """Decides when tasks run."""

    async def run(self, task: Any, /) -> None:
        """Do `task`, now or later. Waiting here holds back those behind it. In a run it is an `Attempt`."""

    async def close(self) -> None:
        """Wait for every task, and raise if any failed."""


# Fetching


class Client(Protocol):
    """A transport, or a policy wrapped around another client."""

    async def fetch(self, request: Request, /) -> Response:
        """The answer, whatever its status. Raises `FetchError`, `Skip` or `Halt`."""


class Closable(Protocol):
    """A client that holds connections. getgo closes those that it made."""

    async def aclose(self) -> None: ...


class Offline:
    """A client that reaches no network. It takes every request, and no host is looked up or guarded."""


class Authenticator(Protocol):
    """What `login=` takes, besides an async function of a client."""

    async def log_in(self, client: Client, /) -> Mapping[str, str] | None:
        """Start a session; return any headers that it needs. Raises `Halt` if the site refuses."""

    def is_expired(self, response: Response, /) -> bool: ...


class Credentials(Protocol):
    """A login that shows what it sends. Snapshots mask the values, and the cache keeps accounts apart."""

    @property
    def fields(self) -> Mapping[str, Any]: ...


class HasLoginPage:
    """An authenticator that knows the address of the page that asks for credentials."""

    url: str


class SharedHostLimits(Protocol):
    """The limits on each host that the machines of one crawl share."""

    async def enter(self, host: str, limit: int, gap: float, /) -> None:
        """Wait until a request may start: fewer than `limit` in flight, `gap` seconds after the last."""

    def leave(self, host: str, /) -> None:
        """That request has ended."""

    def hold(self, host: str, seconds: float, gap: float, /) -> None:
        """The host pushed back: all leave it alone for `seconds`, then keep `gap` for a while."""


# The frontier


NO_HOST = "carried over"
"""The host of a ticket whose rows are to come from the last good run."""


class Ticket(Struct):
    """A task that waits its turn.

    A durable frontier stores every field but `in_reserve`, `retries` and `task`, which `packed` rebuilds.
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
    second_look: bool = False
    """It reads a list once more, for rows that the first reading missed."""
    in_reserve: bool = False
    """It is not queued before all else has ended, and then only if no task has stood in for it."""
    retries: int = 0
    """How often this run has put it back."""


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
    counts: dict[Count, int] = {}
    links: int = 0
    """How many tasks the handler followed, known ones included."""
    failure: Failure | None = None
    skipped: Skipped | None = None
    claims: Sequence[bytes] = ()
    """Further keys that the task must be the first to have, for its items to be stored."""
    url: str = ""
    """Where its page was found, after any redirect."""
    linked: Sequence[str] = ()
    """Under `check_links`, every URL that the page points to."""
    stamps: Sequence[tuple[bytes, bytes]] = ()
    """Under `incremental`, the keys of tasks that it followed, each with a digest of what it says of them."""
    kept: bytes | None = None
    """Under `incremental`, all that a later run needs of a page that led nowhere."""
    followed: Sequence[str] = ()
    """Under `incremental`, every task that a `KnowsItsSite` task followed, packed."""
    misses: Collection[str] = ()
    """The handler's selectors that found nothing."""
    entries: tuple[int, int] = (0, 0)
    """If it gave no item: how many different tasks of another kind it followed, and a checksum of them."""
    directives: Directives | None = None
    """Under `nofollow`, `noindex` or `canonical`, what its page asks of crawlers."""


class Frontier(Protocol):
    """The tasks of one crawl, known and pending. The engine never calls it concurrently, but for `knows`.

    A method that cannot reach its store for good raises `StorageError`.
    """

    durable: bool
    """Tickets must be `packed`."""
    guarantee: Guarantee | None
    """What a crash does to the items, if it is durable."""
    host_limits: SharedHostLimits | None
    """Set, after `open`, where other machines may join."""
    warnings: Sequence[str]
    """What `open` found amiss, for the report."""

    async def open(self, name: str, starts: bytes | None, rules: str | None = None, /) -> CrawlTotals | None:
        """Start the crawl `name`, or join it and return its totals so far.

        `starts` is a digest of the start tasks, and `rules` one of what reads their pages; None is unknown.
        Raises `UsageError` if either differs from that of the unfinished crawl.
        """

    def knows(self, key: bytes, /) -> bool:
        """True only if adding this key would certainly change nothing. Called for every link."""

    async def add(self, tickets: Sequence[Ticket], /) -> None:
        """Queue those with new keys."""

    async def claim(self, held: Mapping[str, int], /) -> Sequence[Ticket]:
        """Lease more tickets, by priority and then age.

        `held` counts, by host, the claimed tickets that have not started, so that a slow host's backlog
        does not crowd out the others. Called after each commit and whenever the engine runs short.
        """

    async def claim_redirect(self, key: bytes, ticket: Ticket, /) -> bool:
        """Give `ticket` a further identity, such as its redirect's target's. False if that is another's."""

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


class ClaimsKeys(Protocol):
    """A frontier for which each `claim_redirect` is a round trip."""

    async def claim_keys(self, claims: Sequence[tuple[bytes, Ticket]], /) -> list[bool]:
        """What `claim_redirect` gives for each in turn."""


class SharesCensus(Protocol):
    """A frontier whose crawl may have several runs and machines, each of which sees a part of it."""

    async def share_census(self, census: bytes, /) -> None:
        """Keep this worker's latest, for as long as the crawl's counts."""

    async def read_censuses(self) -> list[bytes]:
        """Those of all other workers, past and present."""


class Scratchpad(Protocol):
    """A frontier that keeps notes on a crawl's pages, for all of its runs and machines."""

    async def jot(self, notes: Mapping[str, bytes], /) -> None:
        """Keep these by name, in place of any that had the name, for as long as the crawl's counts."""

    def jottings(self) -> AsyncIterator[list[bytes]]:
        """All of them, about a thousand at a time and in any order."""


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


HOOKS = _members(Plugin)


def hook_of(plugin: object, name: str) -> Any:
    """The plug-in's method for one of `HOOKS`; None if it has none, or only `Plugin`'s idle one."""
    method = getattr(plugin, name, None)
    return None if getattr(method, "__func__", None) is getattr(Plugin, name) else method
