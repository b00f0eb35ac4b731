"""The two shipped runners. Inside `run` they start its attempts; alone, each is a crawl that takes tasks."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, Self, Unpack

from getgo.engine.attempt import Attempt
from getgo.engine.crawl import Crawl, current
from getgo.errors import RunFailed, UsageError
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, PlainTask
from getgo.settings import Keywords, Settings
from getgo.tasks import Task, is_task


class ConcurrentRunner:
    """Does many tasks at once. It takes the settings of `run`, whose own keywords win.

    `at_once` is `concurrency`.

    Alone, `run` waits while `concurrency` tasks are at work, and `close` waits for all and raises `RunFailed`
    if any failed. A handler may call `run` too.
    """

    def __init__(self, at_once: int | None = None, /, **settings: Unpack[Keywords]) -> None:
        if at_once is not None:
            settings["concurrency"] = at_once
        self.settings = settings
        self._checked = Settings.of(**self.settings)
        self._crawl: Crawl | None = None

    async def run(self, task: PlainTask | AnyTask, /) -> None:
        if type(task) is Attempt:
            task.begin()
        elif crawl := await self._add(task):
            await crawl.control.has_room.wait()

    async def close(self) -> None:
        if (crawl := self._crawl) is not None and current.get() is not crawl:
            try:
                await crawl
            finally:
                self._crawl = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind is None:
            await self.close()
        elif self._crawl is not None:
            self._crawl.stop()
            with suppress(RunFailed):
                await self.close()

    async def _add(self, task: Any) -> Crawl | None:
        """Returns the crawl to wait on. A handler does not wait: it may hold the very slot that is wanted."""
        if self._crawl is None:
            self._crawl = Crawl((), None, self, self._checked, accepting=True)
            self._crawl.begin()
        try:
            self._crawl.add(task if is_task(task) else _Plain(task), again=True)
        except UsageError:
            if self._crawl.control.ended:
                await self.close()  # It raises what ended the crawl.
            raise
        return None if current.get() is self._crawl else self._crawl


class SequentialRunner(ConcurrentRunner):
    """Does one task at a time, first in first out. Alone, `run` returns when the task has ended."""

    def __init__(self, **settings: Unpack[Keywords]) -> None:
        super().__init__(settings.get("concurrency", 1), **settings)

    async def run(self, task: PlainTask | AnyTask, /) -> None:
        if type(task) is Attempt:
            await task.perform()
        elif crawl := await self._add(task):
            await crawl.control.idle.wait()


class _Plain(Task):
    """Any object with `request` and `handle`, as a task."""

    def __init__(self, task: PlainTask) -> None:
        self._task = task

    def request(self) -> Request | str:
        return self._task.request()

    def handle(self, response: Response, /) -> Awaitable[None] | None:
        return self._task.handle(response)
