"""One run: opens each part, runs the scheduler, and closes them in the order that keeps the output exact."""

import logging
import time
from contextlib import AsyncExitStack
from dataclasses import replace

from getgo import installed
from getgo.engine.attempt import Performer
from getgo.engine.commit import Committer
from getgo.engine.control import Control
from getgo.engine.destination import Destination, To
from getgo.engine.events import Events, load_plugins
from getgo.engine.judge import Judge
from getgo.engine.notes.taker import NoteTaker
from getgo.engine.schedule import Phase, Scheduler
from getgo.errors import OutputClosed, UsageError
from getgo.failures import conceal_error, describe
from getgo.fetch.session import Session
from getgo.frontier.memory import MemoryFrontier
from getgo.frontier.scope import Scope
from getgo.frontier.seeds import Seeds
from getgo.frontier.tickets import Tickets
from getgo.frontier.traps import Traps
from getgo.messages.request import Request
from getgo.protocols import Frontier, KeepsBaseline, Runner, Tasks
from getgo.report import Report
from getgo.secrets import Secrets, concealing_log
from getgo.settings import Settings

log = logging.getLogger("getgo")


class Run:
    """Making one checks the call and touches nothing; `complete` does the work."""

    def __init__(
        self,
        tasks: Tasks,
        to: To,
        runner: Runner,
        settings: Settings,
        control: Control,
        baseline: KeepsBaseline | None,
    ) -> None:
        self.report = Report()
        self.error: BaseException | None = None
        """What stopped the run, if anything did."""
        self.session: Session | None = None
        self.scheduler: Scheduler | None = None
        self._settings = settings
        self._runner = runner
        self._control = control
        self._scope = Scope(settings)
        self._traps = Traps(settings.max_barren)
        self._destination = Destination(to, settings)
        self._plugins = load_plugins(settings)
        self._events = Events(self._plugins, self.report)
        self._frontier = _frontier_for(settings, self._destination)
        self._tickets = Tickets(settings, self._frontier.knows)
        self._seeds = Seeds(tasks, self._tickets, self._trust, self.report)
        output = (
            self._destination.storer if self._destination.database is None else self._destination.database
        )
        self._judge = Judge(
            settings, self._seeds, self._tickets, self._scope, self._frontier, output, baseline, self.report
        )
        self._notes = NoteTaker(settings, self._tickets, self._frontier, self._judge, self.report)
        self._secrets = Secrets(settings.secrets)
        self._written = False

    async def complete(self, crawl: object) -> None:
        """Raises `UsageError`, or what a handler raised that is no `Exception`. All else is in the report."""
        began = time.monotonic()
        try:
            async with AsyncExitStack() as stack:
                stack.callback(self._seeds.close)
                stack.enter_context(concealing_log(self._secrets))
                try:
                    await self._crawl(stack, crawl)
                except BaseException as error:
                    self._note(error)
        except Exception as error:
            self._note(error)
        self.report.seconds = time.monotonic() - began
        for texts in (self.report.problems, self.report.warnings):
            texts[:] = map(self._secrets.conceal, texts)
        conceal_error(self.error, self._secrets)
        await self._events.emit("on_stop", self.report)
        if isinstance(self.error, UsageError) or not isinstance(self.error, Exception | None):
            raise self.error

    async def _crawl(self, stack: AsyncExitStack, crawl: object) -> None:
        settings, seeds, frontier, report = self._settings, self._seeds, self._frontier, self.report
        pool = None
        if settings.workers > 1:
            from getgo.engine.processes.pool import WorkerPool

            # First, so that the forks inherit none of this run's connections, locks or threads.
            pool = WorkerPool(settings, self._tickets, self._plugins)
            stack.push_async_callback(pool.crew.aclose)
        session = self.session = await stack.enter_async_context(Session(settings, self._plugins))
        self._trusting = [session.add_start]
        if pool:
            pool.crew.join(session, fetching=pool.may_fetch)
            stack.push_async_callback(pool.crew.dismiss)
            self._trusting.append(pool.crew.add_start)
        if not self._control.accepting:
            # The first task names the crawl, and says which origin the login may send `headers` to.
            await self._control.unless_stopped(seeds.await_first())
        name = await seeds.open(frontier, settings.name, settings.router)
        stack.push_async_callback(self._close_frontier)
        report.warnings += frontier.warnings
        report.guarantee = frontier.guarantee
        if frontier.host_limits is not None:
            session.share(frontier.host_limits)
        totals = report.crawl or await frontier.totals()
        started = totals.started if totals else time.time()
        await self._destination.start(replace(settings, name=name), started)
        stack.push_async_callback(self._notes.aclose)
        stack.push_async_callback(self._finish)
        await self._judge.open(name, started)
        await self._notes.open(name, started, seeds, self._scope)
        await seeds.catch_up(frontier)
        await self._events.emit("on_start", crawl)
        await self._control.unless_stopped(session.log_in())

        committer = Committer(
            settings, frontier, self._destination, self._judge, self._notes, self._events, report
        )
        self.scheduler = Scheduler(
            settings=settings,
            seeds=seeds,
            frontier=frontier,
            runner=self._runner,
            performer=Performer(
                settings,
                session,
                self._scope,
                self._traps,
                self._tickets,
                pool,
                self._judge,
                committer.claim_redirect,
            ),
            committer=committer,
            judge=self._judge,
            notes=self._notes,
            throttle=session.throttle,
            control=self._control,
            events=self._events,
            report=report,
        )
        await self.scheduler.run()
        self._note(self.scheduler.error)
        if seeds.error is not None:
            report.problems.append(f"reading the start tasks failed: {describe(seeds.error)}")
        await self._runner.close()

    def _trust(self, start: Request) -> None:
        for trust in self._trusting:
            trust(start)
        self._scope.add_start(start.host)

    def _note(self, error: BaseException | None) -> None:
        if error is None or isinstance(error, OutputClosed):
            return
        self.error = self.error or error
        if isinstance(error, Exception):
            log.debug("the run stopped", exc_info=error)
            self.report.problems.append(describe(error))

    async def _finish(self) -> None:
        report, least = self.report, self._settings.min_items
        if self._settings.repeat is None:
            self._control.end()
        try:
            report.crawl = await self._frontier.totals()
        except Exception as error:
            self._note(error)
        report.pending = (
            report.crawl.pending if report.crawl else self._frontier.pending()
        ) + self._control.untaken
        report.pending = report.pending or int(self._notes.holds_pages())
        stopped = not (self.scheduler and self.scheduler.phase is Phase.SPENT) or bool(self._seeds.error)
        report.finished = self._seeds.exhausted and not (report.pending or stopped or self.error)
        items = (report.crawl or report).items
        if report.finished and items < least:
            report.problems.append(f"the crawl gave {items:,} items, and min_items is {least:,}")
        self._traps.conclude(report)
        try:
            if self.scheduler:
                await self._notes.conclude()
                await self._judge.conclude()
        except Exception as error:
            self._note(error)
            report.finished = False
        await self._events.emit("review", report)
        self._written = await self._destination.end(report, stopped=stopped)
        if await self._judge.record():
            await self._notes.drop_earlier()

    async def _close_frontier(self) -> None:
        await self._frontier.close(self.report.finished and self._written)


def _frontier_for(settings: Settings, destination: Destination) -> Frontier:
    if settings.state is None or not settings.durable:
        if settings.retry_failed:
            raise UsageError("retry_failed needs the state of the crawl that failed")
        return MemoryFrontier()
    opener = installed.load("frontier", installed.scheme_of(settings.state) or "sqlite")
    frontier: Frontier = opener(settings.state, destination.database, settings)
    return frontier
