"""A crawl as its owner sees it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Generator, Iterable, Iterator, Mapping
from concurrent import futures
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from getgo.engine.control import Control
from getgo.engine.destination import To
from getgo.engine.loops import running_loop
from getgo.engine.run import Run
from getgo.errors import GetgoError, RunFailed, UsageError
from getgo.failures import place_of
from getgo.messages.request import Request
from getgo.protocols import AnyTask, Runner, Tasks
from getgo.report import Report
from getgo.settings import Settings
from getgo.tasks import check_task
from getgo.verdict.keepers import BaselineInMemory

log = logging.getLogger("getgo")

current: ContextVar["Crawl | None"] = ContextVar("getgo_crawl", default=None)
"""The crawl whose handler or plug-in is running."""


class Crawl:
    """A crawl under way, as `start` returns it and `on_start` is given it. Any thread may steer it."""

    def __init__(self, tasks: Tasks, to: To, runner: Runner, settings: Settings, *, accepting: bool) -> None:
        if settings.repeat and isinstance(tasks, Iterator | AsyncIterator):
            raise UsageError("repeat reads the start tasks once per run, so give a list, not a generator")
        self.settings = settings
        self.control = Control(accepting=accepting and not settings.repeat)
        self._parts = (tasks, to, runner)
        self._baseline = BaselineInMemory() if settings.repeat else None
        self._run = Run(*self._parts, settings, self.control, self._baseline)
        self._result: futures.Future[Report] = futures.Future()
        self._task: asyncio.Task[None] | None = None

    @property
    def report(self) -> Report:
        """The live counts of the current run."""
        return self._run.report

    @property
    def running(self) -> bool:
        return not self._result.done()

    @property
    def is_in_handler(self) -> bool:
        """The code that is running at this instant is a handler's or a pipeline's. For signal handlers."""
        return self._run.scheduler is not None and self._run.scheduler.is_in_handler

    def add(self, task: AnyTask, /, *, again: bool = False) -> None:
        """Add a start task, unless it is known and not `again`. Raises `UsageError` after the end."""
        self.control.add(check_task(task), again)

    def headers_for(self, request: Request, /) -> Mapping[str, str]:
        """What `request` would be sent with now, so that a plug-in can mask those secrets."""
        return self._run.session.headers_for(request) if self._run.session else {}

    def _headers_sent(self) -> Iterable[Mapping[str, str]]:
        return self._run.session.identity.sent if self._run.session else ()

    def pause(self) -> None:
        """Start no more tasks until `resume`. Those under way go on to their end."""
        self.control.set(paused=True)

    def resume(self) -> None:
        self.control.set(paused=False)

    def stop(self) -> None:
        """Commit the tasks that have ended, and leave the others pending."""
        self.control.set(stopped=True)

    def wait(self, timeout: float | None = None) -> Report:
        """Let the crawl end when it runs out of tasks, and block until then. Raises as `run` does."""
        if self._task is not None and self.running and running_loop() is self._task.get_loop():
            raise UsageError("wait would block the loop that the crawl runs in; use `await crawl`")
        self.control.set(accepting=False)
        try:
            # On Windows Ctrl-C does not interrupt a wait, and is seen only between two.
            while timeout is None and not futures.wait([self._result], 0.2).done:
                pass
            return self._result.result(timeout)
        except RunFailed as failed:
            raise failed.with_traceback(None) from failed.__cause__
        except KeyboardInterrupt:
            self.stop()
            self._result.exception()
            raise

    def __await__(self) -> Generator[Any, None, Report]:
        """`wait`, inside a loop. If that is cancelled, the crawl stops and is put in order first."""
        return self._awaited().__await__()

    def begin(self) -> asyncio.Task[None]:
        """Start in the running loop. The task ends with the crawl, and raises nothing."""
        self._task = asyncio.create_task(self._conduct())
        return self._task

    async def _awaited(self) -> Report:
        self.control.set(accepting=False)
        ended = asyncio.Event()
        loop = asyncio.get_running_loop()
        self._result.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(ended.set))
        try:
            await ended.wait()
        except asyncio.CancelledError:
            self.stop()
            await ended.wait()
            raise
        return self._result.result()

    async def _conduct(self) -> None:
        current.set(self)
        try:
            await self._runs()
        except BaseException as error:
            self._result.set_exception(error)
        else:
            self._result.set_result(self.report)
        finally:
            self.control.end()

    async def _runs(self) -> None:
        while True:
            began = time.monotonic()
            await self._run.complete(self)
            if self.settings.repeat is None:
                break
            log.log(logging.INFO if self.report.ok else logging.ERROR, "%s", self.report.summary())
            await self.control.unless_stopped(asyncio.sleep(began + self.settings.repeat - time.monotonic()))
            if self.control.stopped:
                break
            self._run = Run(
                *self._parts,
                replace(self.settings, fresh=False, retry_failed=False),
                self.control,
                self._baseline,
            )
        if not self.report.ok:
            first = self.report.failures[0].error if self.report.failures else None
            if isinstance(first, GetgoError) and not place_of(first):
                first = first.with_traceback(None)  # Its message says it all, and our frames would bury that.
            raise RunFailed(self.report) from self._run.error or first
