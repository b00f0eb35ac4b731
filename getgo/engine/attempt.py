"""One try at one task, from its ticket through fetch and handle to an outcome."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from getgo.counts import SkipKind
from getgo.engine.context import Handlers, LocalHandlers, Workers, piped
from getgo.engine.judge import Judge
from getgo.engine.scripted import read_with_browser
from getgo.engine.subrequests import LocalSubrequests, accepted, afresh, only_reads
from getgo.errors import Skip, UnexpectedPage
from getgo.frontier.scope import Scope
from getgo.frontier.tickets import Tickets
from getgo.frontier.traps import Traps
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, Client, Outcome, ReadsMarkup, Routed, Ticket
from getgo.settings import Settings
from getgo.tasks import members

if TYPE_CHECKING:
    from getgo.engine.manners import Manners


class Attempt:
    """What a runner is given.

    A runner awaits `perform()`, which fetches under the run's policies; or it fetches `request()` itself and
    awaits `handle(response)`. Neither raises the task's failure: that goes to the report.
    """

    def __init__(self, ticket: Ticket, requests: list[Request], begin: Callable[[Attempt], None]) -> None:
        self.ticket = ticket
        self.requests = requests
        """One for each task of a group."""
        self.response: Response | None = None
        self.work: asyncio.Task[None] | None = None
        self.holds_host = True
        self.handling = False
        """The user's code has it, in this process."""
        self._begin = begin

    def request(self) -> Request:
        return self.requests[0]

    async def handle(self, response: Response, /) -> None:
        self.response = response
        await self.perform()

    async def perform(self) -> None:
        """Do the task, and wait until it has ended."""
        self.begin()
        if self.work:
            await asyncio.wait([self.work])

    def begin(self) -> None:
        """Start on the task, unless that has been done or the run is stopping."""
        self._begin(self)

    def __repr__(self) -> str:
        return f"<Attempt {self.ticket.url}>"


class Performer:
    """The three steps of an attempt. Each raises what fails or skips the task."""

    def __init__(
        self,
        settings: Settings,
        client: Client,
        scope: Scope,
        traps: Traps,
        tickets: Tickets,
        workers: Workers | None,
        judge: Judge,
        claim_redirect: Callable[[bytes, Ticket], Awaitable[bool]],
    ) -> None:
        self._settings, self._client, self._scope, self._tickets = settings, client, scope, tickets
        self._traps = traps
        self.workers = workers
        self._handlers: Handlers = workers or LocalHandlers(settings, tickets)
        self._judge, self._claim_redirect = judge, claim_redirect
        self._manners: Manners | None = None
        if settings.nofollow or settings.noindex or settings.canonical or settings.ignore_params:
            from getgo.engine import manners

            self._manners = manners.Manners(settings, tickets, self._read_aside, claim_redirect)
        self._keep_rows = None
        if settings.incremental:
            from getgo.engine.notes.incremental import keeper_of_rows

            self._keep_rows = keeper_of_rows(settings, tickets)

    def prepare(self, ticket: Ticket, begin: Callable[[Attempt], None]) -> Attempt:
        """Unpack the task, check its scope, and make its requests."""
        first, *others = members(self._tickets.task_of(ticket))
        if kind := self._scope.refusal(ticket):
            raise Skip(kind)
        if self._traps.holds(ticket):
            raise Skip(SkipKind.TRAP)
        requests = [self._request(ticket, first)]
        for task in others:
            requests.append(self._request(ticket, task))
            self._scope.check_member(ticket, task, requests[-1].url)
        return Attempt(ticket, requests, begin)

    async def fetch(self, attempt: Attempt) -> list[Response]:
        """An accepted answer to each request."""
        first, *others = attempt.requests
        if not others:
            if self.workers and not attempt.response:
                attempt.response = await self.workers.fetch(attempt.ticket, first)
            return [await self._fetch_one(attempt, first, attempt.response)]
        fetches = [self._fetch_one(attempt, first, attempt.response)]
        fetches += [self._fetch_one(attempt, each, None) for each in others]
        responses = []
        for result in await asyncio.gather(*fetches, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            responses.append(result)
        return responses

    async def handle(self, attempt: Attempt, responses: list[Response], seeding: bool) -> Outcome:
        """Run the handler, the page check and the pipelines. While `seeding`, start tasks may still come."""
        subrequests = LocalSubrequests(self._client, self._settings, attempt.ticket)
        try:
            attempt.handling = self._settings.workers == 1
            try:
                outcome = await self._read(attempt.ticket, attempt.requests, responses, subrequests)
            except Skip as skip:
                if skip.kind is SkipKind.NO_PAGE:  # It may have been sent to a wall.
                    self._judge.inspect(Outcome(attempt.ticket), responses)
                raise
            self._judge.inspect(outcome, responses)
            if self._manners:
                outcome = await self._manners.observe(outcome, responses[0])
            if self._keep_rows:
                self._keep_rows(outcome, subrequests.files)
            self._traps.note(outcome, responses[0])
            attempt.handling = True
            for pipeline in self._settings.pipelines:
                outcome.items = await piped(pipeline, outcome.items)
            outcome.follows = self._scope.defer_out_of_scope(outcome.follows, self._tickets, seeding)
            if not outcome.skipped:
                outcome.files, subrequests.files = subrequests.files, []
            return outcome
        except UnexpectedPage as error:
            error.may_ask_again = only_reads(attempt.request())
            raise
        finally:
            attempt.handling = False
            subrequests.close()

    async def _read_aside(self, ticket: Ticket) -> tuple[Outcome, Response]:
        """What a task would give. Nothing of it takes effect."""
        request = self.prepare(ticket, lambda attempt: None).request()
        responses = [accepted(request, await self._client.fetch(request))]
        with closing(LocalSubrequests(self._client, self._settings, ticket)) as subrequests:
            return await self._read(ticket, [request], responses, subrequests), responses[0]

    async def _read(
        self,
        ticket: Ticket,
        requests: list[Request],
        responses: list[Response],
        subrequests: LocalSubrequests,
    ) -> Outcome:
        """Run the handler. An answer that turns out to need the browser is replaced in `responses`."""

        def read(responses: list[Response]) -> Awaitable[Outcome]:
            if self._manners:
                self._manners.prepare(responses)
            return self._handlers.handle(ticket, responses, subrequests)

        if any(each.template or each.picture for each in responses):
            kind = self._tickets.kind_of(ticket.task, responses[0].url)
            return await read_with_browser(read, ticket, kind, requests, responses, subrequests)
        return await read(responses)

    def _request(self, ticket: Ticket, task: AnyTask) -> Request:
        request = afresh(self._tickets.request_of(task, ticket), ticket, self._settings)
        markup = isinstance(task, ReadsMarkup)
        if ticket.referer is None:
            return request.derive(markup=markup)
        check_hop = partial(self._scope.check_hop, ticket)
        referer = request.referer or ticket.referer
        return request.derive(markup=markup, found=True, referer=referer, check_hop=check_hop)

    async def _fetch_one(self, attempt: Attempt, request: Request, given: Response | None) -> Response:
        ticket = attempt.ticket
        attempt.response = response = given or await self._client.fetch(request)
        is_missing = response.status in (404, 410) and response.status not in request.accept
        if is_missing and await self._judge.may_be_missing(ticket, self._read_aside):
            raise Skip(SkipKind.MISSING)
        accepted(request, response)
        # Only the last hop is claimed: many pages may pass through one address that sets a cookie.
        stays = response.url == request.url or (
            isinstance(ticket.task, Routed) and ticket.task.judges_its_end
        )
        alias = None if stays else self._tickets.alias(ticket, response.url)
        if alias and not await self._claim_redirect(alias, ticket):
            raise Skip(SkipKind.KNOWN_REDIRECT)
        return response
