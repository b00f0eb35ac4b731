"""The ways to run tasks."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Unpack

from getgo.engine.blocking import block_on, conduct_in_thread
from getgo.engine.crawl import Crawl
from getgo.engine.destination import To
from getgo.engine.loops import running_loop
from getgo.engine.runners import ConcurrentRunner
from getgo.errors import OutputClosed, RunFailed, UsageError
from getgo.protocols import Prepared, Runner, Tasks, offers
from getgo.report import Report
from getgo.settings import RunKeywords, Settings, layered

before_crawl: ContextVar[Callable[[], object]] = ContextVar("getgo_before_crawl", default=lambda: None)
"""Called before a crawl is made. `getgo run` sets it, to catch a file that starts one as it loads."""


def run(tasks: Tasks | Prepared, to: To = None, **settings: Unpack[RunKeywords]) -> Report:
    """Run `tasks` and all that they follow, with their items going to `to`: standard output by default.

    `tasks` may be a `Scraper`. Raises `RunFailed` if anything failed, and `UsageError` for a wrong call.
    """
    if running_loop() is not None:
        raise UsageError("run cannot block inside a running event loop; use `await arun(...)`")
    return block_on(_crawl(tasks, to, settings))


async def arun(tasks: Tasks | Prepared, to: To = None, **settings: Unpack[RunKeywords]) -> Report:
    """`run`, inside a running loop."""
    crawl = _crawl(tasks, to, settings)
    crawl.begin()
    return await crawl


def start(tasks: Tasks | Prepared = (), to: To = None, **settings: Unpack[RunKeywords]) -> Crawl:
    """`run`, without blocking: in the running loop, or else in a thread.

    The crawl takes more tasks until it is stopped, awaited or waited for.
    """
    crawl = _crawl(tasks, to, settings, accepting=True)
    if running_loop() is not None:
        crawl.begin()
    else:
        conduct_in_thread(crawl)
    return crawl


async def stream(tasks: Tasks | Prepared, **settings: Unpack[RunKeywords]) -> AsyncGenerator[Any, None]:
    """Yield each item once its task's handler has returned. A slow reader slows the crawl; leaving stops it.

    Raises `RunFailed` after the last item if anything failed.
    """
    pipe = _Pipe()
    crawl = _crawl(tasks, pipe, settings)
    crawl.begin().add_done_callback(lambda _: pipe.items.put_nowait(pipe))
    try:
        while (item := await pipe.items.get()) is not pipe:
            yield item
            pipe.room.release()
    except BaseException:
        crawl.stop()
        pipe.close()
        with suppress(RunFailed):
            await crawl
        raise
    await crawl


class _Pipe:
    """The storer behind `stream`."""

    def __init__(self) -> None:
        self.items: asyncio.Queue[Any] = asyncio.Queue()
        self.room = asyncio.Semaphore(64)
        self._closed = False

    async def store(self, item: Any, /) -> None:
        await self.room.acquire()
        if self._closed:
            raise OutputClosed("the stream was left")
        self.items.put_nowait(item)

    def close(self) -> None:
        self._closed = True
        self.room.release()


def _crawl(tasks: Tasks | Prepared, to: To, keywords: RunKeywords, accepting: bool = False) -> Crawl:
    before_crawl.get()()
    if isinstance(tasks, Prepared):
        keywords, tasks = layered(tasks.settings, keywords), tasks.tasks
    given: dict[str, Any] = dict(keywords)
    runner = given.pop("runner", None)
    if runner is None:
        runner = ConcurrentRunner()
    elif not offers(runner, Runner):
        raise UsageError(
            f"runner must be an object with run and close, such as SequentialRunner(), not {runner!r}"
        )
    if isinstance(runner, ConcurrentRunner):
        given = {**runner.settings, **given}
    return Crawl(tasks, to, runner, Settings.of(**given), accepting=accepting)
