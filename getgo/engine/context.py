"""Runs a task's handler, and collects what it asks for without yet doing any of it."""

from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from inspect import isawaitable
from pathlib import Path
from typing import Any, Protocol
from zlib import crc32

from getgo.awaiting import settled
from getgo.counts import Count, Measure
from getgo.dom.directives import read_directives
from getgo.dom.links import page_of, resolve
from getgo.dom.select.selectors import watch_misses
from getgo.engine.subrequests import Subrequests
from getgo.errors import BadURL, ItemError, UsageError
from getgo.failures import gravest
from getgo.fetch.policies.robotstxt import product_token
from getgo.frontier.code import sources_of
from getgo.frontier.codec import fields_of_task
from getgo.frontier.tickets import Tickets, digest
from getgo.items.encode import to_json
from getgo.items.shape import capture
from getgo.messages.request import Request, as_request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, ChecksLink, KnowsItsSite, ListsPages, Outcome, Routed, Ticket
from getgo.settings import Settings
from getgo.tasks import members
from getgo.urls import with_route


class Handlers(Protocol):
    """Where handlers run: in this process, or in workers."""

    async def handle(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests, /
    ) -> Outcome: ...


class Workers(Handlers, Protocol):
    """Other processes, which can fetch as well."""

    async def fetch(self, ticket: Ticket, request: Request, /) -> Response | None:
        """The answer, on which the handler may then be at work already. None leaves it to this process."""

    def lead(self) -> Mapping[str, float] | None:
        """By host, how many tasks to start beyond the limits, which hold all the same. None is as before."""


class LocalHandlers:
    """Runs handlers in this process."""

    def __init__(self, settings: Settings, tickets: Tickets) -> None:
        self._settings = settings
        self._tickets = tickets
        self._has_manners = settings.nofollow or settings.noindex or settings.canonical
        self._agent = product_token(settings.user_agent)
        if settings.check_links:
            # Now, so that a worker process knows the task's class before it is sent one.
            from getgo.discover.check import links_to_check

            self._links_to_check = links_to_check

    async def handle(
        self, ticket: Ticket, responses: Sequence[Response], subrequests: Subrequests, /
    ) -> Outcome:
        """Give each member of the task its response. Raises what the handler raises."""
        ctx = TaskContext(self._settings, self._tickets, ticket, subrequests)
        if self._settings.incremental:
            ctx.stamps = {}
        if self._settings.check_links or self._has_manners:
            for response in responses:
                response.trees = response.trees or {}
        misses = watch_misses()
        try:
            for task, ctx.response in zip(members(self._tickets.task_of(ticket)), responses, strict=True):
                result: object = task.adapt(ctx.response, ctx)
                if result is not None and (not isawaitable(result) or await result is not None):
                    raise UsageError(
                        f"{type(task).__name__}.handle returned a value, which would be lost. "
                        "Call ctx.store(item) and ctx.follow(task)."
                    )
        except ExceptionGroup as group:
            raise gravest(group) from None
        finally:
            ctx.ended = True
        if misses and not (ctx.items or ctx.followed):
            from getgo.dom.unbuilt import refuse_shell

            refuse_shell(responses[0])
        if self._tickets.counts:
            ctx.measure(self._tickets.take_counts())
        outcome = Outcome(
            ticket,
            ctx.items,
            ctx.follows,
            counts=ctx.counts,
            links=len(ctx.followed),
            claims=ctx.claims,
            url=responses[0].url,
            misses=misses or (),
        )
        if ctx.followed and not (ctx.items or isinstance(ticket.task, ListsPages)):
            outcome.entries = self._entries(self._tickets.kind_of(ticket.task, outcome.url), ctx.followed)
        if self._has_manners and not isinstance(ticket.task, ListsPages | ChecksLink):
            outcome.directives = read_directives(responses[0], self._agent, self._settings)
        if self._settings.check_links and not isinstance(ticket.task, ChecksLink):
            outcome.linked = [
                url for each in responses for url in self._links_to_check(each, self._settings.parser)
            ]
            outcome.linked += [url for each in ctx.followed if type(url := each.request()) is str]
        if ctx.followed and self._settings.incremental and isinstance(ticket.task, KnowsItsSite):
            pack = self._tickets.codec.pack
            # Following them again would take no notice of `nofollow`.
            outcome.followed = (
                [] if self._settings.nofollow else [pack(each).decode() for each in ctx.followed]
            )
        if ctx.stamps:
            outcome.stamps = list(self._stamps(ctx.followed, ctx.stamps))
        return outcome

    def _entries(self, kind: str, tasks: Iterable[AnyTask]) -> tuple[int, int]:
        """A list that gives no rows has these in their place. Links to its own kind are its paging."""
        asked: dict[object, None] = {}
        for task in tasks:
            if self._tickets.kind_of(task, getattr(task, "url", "")) != kind:
                with suppress(BadURL):
                    request = task.request()
                    asked[request if isinstance(request, str) else (request.url, request.body)] = None
        return len(asked), crc32(ascii(asked).encode())

    def _stamps(self, tasks: Iterable[AnyTask], stamps: Mapping[str, bytes]) -> Iterator[tuple[bytes, bytes]]:
        for task in tasks:
            with suppress(BadURL):
                request = task.request()
                url = request if isinstance(request, str) else request.url + request.route
                if stamp := stamps.get(url) or stamps.get(page_of(with_route(url), True)):
                    if not isinstance(task, Routed):  # Its rows may hold its fields, and its code may change.
                        fields = fields_of_task(task) | {"url": sources_of(type(task))}
                        stamp = digest(_text_of(fields), stamp)
                    yield self._tickets.key_of(task), stamp


class _Done:
    def __await__(self) -> Generator[None, None, None]:
        yield from ()


_DONE = _Done()


class TaskContext:
    """The `Context` of one try at one task."""

    response: Response
    claims: tuple[bytes, ...] = ()
    stamps: dict[str, bytes] | None = None

    def __init__(
        self, settings: Settings, tickets: Tickets, ticket: Ticket, subrequests: Subrequests
    ) -> None:
        self.settings = settings
        self.deps = settings.deps
        self.items: list[Any] = []
        self.follows: list[Ticket] = []
        self.followed: list[AnyTask] = []
        """Every task that was followed, known ones included."""
        self.counts: dict[Count, int] = {}
        self.ended = False
        self._tickets = tickets
        self._depth = ticket.depth + 1
        self._second_look = ticket.second_look
        self._subrequests = subrequests

    def store(self, item: Any, /) -> Awaitable[None]:
        if self.ended:
            raise _too_late("store")
        self.items.append(capture(item))
        return _DONE

    def follow(self, task: AnyTask, /, *, again: bool = False, required: bool = False) -> Awaitable[None]:
        return self.follow_all((task,), again=again, required=required)

    def follow_all(
        self, tasks: Iterable[AnyTask], /, *, again: bool = False, required: bool = False
    ) -> Awaitable[None]:
        if self.ended:
            raise _too_late("follow")
        tickets, known_urls = self._tickets, {} if again or self._second_look else self._tickets.known_urls
        self.followed += (tasks := list(tasks))
        task: Any
        for task in tasks:
            # Most links have been met before.
            if (known := known_urls.get(type(task))) and task.url in known:
                continue
            if ticket := tickets.for_link(task, self._depth, self.response.url, again, required):
                self.follows.append(ticket)
            if self._second_look and not again:
                with suppress(BadURL):
                    self.follows.append(tickets.for_second_look(task, self._depth, self.response.url))
        return _DONE

    def claim(self, identity: str | bytes, /) -> None:
        if self.ended:
            raise _too_late("claim")
        if not isinstance(identity, str | bytes):
            raise UsageError(f"ctx.claim takes text or bytes, not a {type(identity).__name__}")
        data = identity.encode(errors="surrogatepass") if isinstance(identity, str) else identity
        self.claims += (digest("claim", data),)

    def stamp(self, url: str, value: object, /) -> None:
        if self.ended:
            raise _too_late("stamp")
        if self.stamps is not None and value not in (None, "") and (found := resolve(self.response.url, url)):
            found = page_of(found, True)
            self.stamps[found] = digest(_text_of(value), self.stamps.get(found, b""))

    def count(self, name: str, amount: int = 1, /) -> None:
        self.measure({Count(Measure.OWN, name): amount})

    def measure(self, counts: Mapping[Count, int], /) -> None:
        if not self.counts:
            self.counts = dict(counts)
            return
        for count, amount in counts.items():
            self.counts[count] = self.counts.get(count, 0) + amount

    async def fetch(self, request: Request | str, /) -> Response:
        return await self._subrequests.fetch(self._sub_request(request))

    async def download(self, url: Request | str, folder: str | Path, /) -> Path:
        return await self._subrequests.download(self._sub_request(url), folder)

    def _sub_request(self, request: Request | str) -> Request:
        if self.ended:
            raise _too_late("fetch")
        if isinstance(request, str):
            request = resolve(self.response.url, request) or request
        request = as_request(request)
        return request.derive(found=True, referer=request.referer or self.response.url)


async def piped(pipeline: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The items that `pipeline` gives back."""
    return [kept for item in items if (kept := await settled(pipeline(item))) is not None]


def _text_of(value: object) -> str:
    try:
        return to_json(value).decode()
    except ItemError:
        return repr(value)


def _too_late(method: str) -> UsageError:
    return UsageError(
        f"ctx.{method} was called after its handler had returned; await that work in the handler"
    )
