"""Moves start tasks into the frontier, no faster than the crawl needs them."""

from collections.abc import Sequence

from getgo.errors import UsageError
from getgo.failures import describe
from getgo.fetch.session import Session
from getgo.frontier.scope import Scope
from getgo.frontier.seeds import Starts
from getgo.frontier.tickets import Tickets, check_task, digest
from getgo.messages.request import as_request
from getgo.protocols import AnyTask, Frontier, Ticket
from getgo.report import Report
from getgo.tasks import members


class Intake:
    """Turns start tasks into tickets, and tells the scope and the session of their hosts."""

    def __init__(
        self, starts: Starts, tickets: Tickets, scope: Scope, session: Session, report: Report
    ) -> None:
        self.starts = starts
        self._tickets = tickets
        self._scope = scope
        self._session = session
        self._report = report
        self._first: list[Ticket] = []
        self._sum_of_keys = 0

    async def open(self, frontier: Frontier, name: str | None) -> str:
        """Open the crawl and return its name: `name`, or else that of its first task."""
        tasks = self.starts.take()
        if isinstance(self.starts.error, UsageError):
            raise self.starts.error
        first = [self._ticket(task) for task in tasks]
        whole = self.starts.listed is not None and frontier.durable
        fingerprint = digest("", b"".join(sorted({ticket.key for ticket in first}))) if whole else None
        name = name or (type(members(tasks[0])[0]).__name__ if tasks else "crawl")
        self._report.crawl = await frontier.open(name, fingerprint)
        self._report.resumed = self._report.crawl is not None
        self._first = first
        return name

    async def catch_up(self, frontier: Frontier) -> None:
        """Queue the first tasks. A resumed crawl reads on past those it knows, to learn their hosts."""
        known = frontier.pending()
        await frontier.add(self._first)
        self._first = []
        while self._report.resumed and self.starts.on_hand and frontier.pending() <= known:
            await self.feed(frontier, self.read())

    def read(self) -> list[tuple[AnyTask, bool]]:
        return [(task, False) for task in self.starts.take()]

    async def feed(self, frontier: Frontier, tasks: Sequence[tuple[AnyTask, bool]]) -> None:
        """Queue these tasks, each with whether it runs again if known. A bad one is a problem of the run."""
        tickets = []
        for task, again in tasks:
            try:
                tickets.append(self._ticket(task, again))
            except Exception as error:
                problem = f"a start task was left out: {describe(error)}"
                if problem not in self._report.problems[-100:]:
                    self._report.problems.append(problem)
        if tickets:
            await frontier.add(tickets)

    def _ticket(self, task: AnyTask, again: bool = False) -> Ticket:
        check_task(task)
        ticket = self._tickets.for_start(task, again=again)
        if ticket.host:
            for member in members(task):
                request = as_request(member.request())
                self._session.add_start(request)
                self._scope.add_start(request.host)
        self._sum_of_keys = (self._sum_of_keys + int.from_bytes(ticket.key)) % 2**128
        self._report.starts = f"{self._sum_of_keys:032x}"
        return ticket
