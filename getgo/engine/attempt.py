"""One task on its way from fetch through handle to an outcome."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from getgo.awaiting import settled
from getgo.engine.context import Handlers
from getgo.errors import Halt, Skip, StatusError
from getgo.failures import failure_of
from getgo.frontier.scope import Scope
from getgo.frontier.tickets import Tickets
from getgo.messages.request import Request, as_request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, Client, Outcome, Staged, Ticket
from getgo.settings import Settings
from getgo.tasks import members


@dataclass(frozen=True)
class Stages:
    """What the jobs of one run have in common."""

    settings: Settings
    client: Client
    scope: Scope
    tickets: Tickets
    handlers: Handlers
    claim_redirect: Callable[[bytes, Ticket], Awaitable[bool]]
    more_starts: Callable[[], bool]
    """Start tasks may still come."""


class Overseer(Protocol):
    """Who a job tells of its progress."""

    @property
    def stopping(self) -> bool: ...

    def fetched(self, job: Job, /) -> None:
        """The job needs its host no more. Called once, before `ended`."""

    def ended(self, job: Job, outcome: Outcome, /) -> None: ...

    def stop(self, error: BaseException | None = None, /) -> None: ...


class Job:
    """The plain task that a runner is given.

    A runner awaits `perform()`, which fetches under the run's policies; or it fetches `request()` itself and
    awaits `handle(response)`. Neither raises the task's failure: that goes to the report.
    """

    def __init__(self, ticket: Ticket, stages: Stages, overseer: Overseer, *, retry: bool) -> None:
        self.ticket = ticket
        self.work: asyncio.Task[None] | None = None
        self._stages = stages
        self._overseer = overseer
        self._retry = retry
        self._files: list[Staged] = []
        self._errands: set[asyncio.Task[Any] | None] = set()
        self._response: Response | None = None
        self._fetching = True

    def request(self) -> Request:
        return self._request_of(members(self._stages.tickets.task_of(self.ticket))[0])

    async def handle(self, response: Response, /) -> None:
        self._response = response
        await self.perform()

    async def perform(self) -> None:
        """Do the task, and wait until it has ended."""
        if work := self.begin():
            await asyncio.wait([work])

    def begin(self) -> asyncio.Task[None] | None:
        """Start on the task, unless that has been done or the run is stopping."""
        if self.work is None and self._fetching and not self._overseer.stopping:
            self.work = asyncio.create_task(self._run())
        return self.work

    def fail(self, error: BaseException) -> None:
        self._end(Outcome(self.ticket, failure=failure_of(self.ticket, error, self._response)))

    async def fetch(self, request: Request, /) -> Response:
        with self._errand():
            return _accepted(request, await self._stages.client.fetch(self._afresh(request)))

    async def download(self, request: Request, folder: str | Path, /) -> Path:
        from getgo.fetch.download import download  # It needs fcntl, which Windows lacks.

        stages = self._stages
        with self._errand():
            self._files.append(await download(stages.client, self._afresh(request), folder, stages.settings))
        return self._files[-1].path

    @contextmanager
    def _errand(self) -> Iterator[None]:
        """`gather` leaves its other requests running when one fails. They must end with the job."""
        self._errands.add(task := asyncio.current_task())
        try:
            yield
        finally:
            self._errands.discard(task)

    def _afresh(self, request: Request) -> Request:
        """A retry must not be given the cached answer that failed."""
        return request.replace(caching="refresh") if self._retry and request.caching == "use" else request

    async def _run(self) -> None:
        try:
            responses = await self._fetch_all()
            self._leave_host()
            # The other answers that are in are read first: like work done in a row stays in the CPU's cache.
            await asyncio.sleep(0)
            outcome = await self._stages.handlers.handle(self.ticket, responses, self)
            for pipeline in self._stages.settings.pipelines:
                outcome.items = await _through(pipeline, outcome.items)
            if self._stages.more_starts():
                outcome.follows = self._stages.scope.defer_out_of_scope(outcome.follows, self._stages.tickets)
            outcome.files, self._files = self._files, []
            self._end(outcome)
        except Skip as skip:
            self._end(Outcome(self.ticket, skipped=skip.reason))
        except Halt as error:
            self._overseer.stop(error)
        except Exception as error:
            self.fail(error)
        except asyncio.CancelledError as error:
            if not self._overseer.stopping:
                self.fail(error)
        except BaseException as error:
            self._overseer.stop(error)
        finally:
            for errand in filter(None, self._errands):
                errand.cancel()
            for file in self._files:
                file.discard()

    async def _fetch_all(self) -> list[Response]:
        first, *others = members(self._stages.tickets.task_of(self.ticket))
        if not others:
            return [await self._fetch_page(first, self._response)]
        if self.ticket.referer is not None:
            for task in others:
                self._stages.scope.check_member(self.ticket.referer, task, as_request(task.request()).url)
        pages = [self._fetch_page(first, self._response), *(self._fetch_page(task, None) for task in others)]
        responses = []
        for result in await asyncio.gather(*pages, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            responses.append(result)
        return responses

    async def _fetch_page(self, task: AnyTask, given: Response | None) -> Response:
        stages, ticket = self._stages, self.ticket
        request = self._request_of(task)
        self._response = response = given or await stages.client.fetch(request)
        if response.status in (404, 410) and not ticket.required and response.status not in request.accept:
            raise Skip("missing")
        _accepted(request, response)
        # Only the last hop is claimed: many pages may pass through one address that sets a cookie.
        alias = None if response.url == request.url else stages.tickets.alias(ticket, response.url)
        if alias and not await stages.claim_redirect(alias, ticket):
            raise Skip("redirect to a known page")
        return response

    def _request_of(self, task: AnyTask) -> Request:
        request = self._afresh(as_request(task.request()))
        markup = getattr(task, "reads_markup", False)
        if self.ticket.referer is None:
            return request.replace(markup=markup)
        check_hop = partial(self._stages.scope.check_hop, self.ticket)
        referer = request.referer or self.ticket.referer
        return request.replace(markup=markup, found=True, referer=referer, check_hop=check_hop)

    def _leave_host(self) -> None:
        if self._fetching:
            self._fetching = False
            self._overseer.fetched(self)

    def _end(self, outcome: Outcome) -> None:
        self._leave_host()
        self._overseer.ended(self, outcome)

    def __repr__(self) -> str:
        return f"<Job {self.ticket.url}>"


def _accepted(request: Request, response: Response) -> Response:
    if 200 <= response.status < 300 or response.status in request.accept:
        return response
    raise StatusError(response)


async def _through(pipeline: Callable[[Any], Any], items: Any) -> list[Any]:
    return [kept for item in items if (kept := await settled(pipeline(item))) is not None]
