"""Runs a crawl in a loop of its own, with the signals and collector tuned for as long as it lasts."""

import asyncio
import contextvars
import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from getgo.engine.crawl import Crawl
from getgo.engine.loops import new_loop
from getgo.errors import RunFailed
from getgo.report import Report

_OBJECTS_PER_REQUEST = 500
"""Python collects after every 700 new objects, and so looks at each task in flight many times over."""
_LARGE_BLOCK = 12 * 2**20
_in_threads: WeakKeyDictionary[threading.Thread, Crawl] = WeakKeyDictionary()


class _Interrupted(SystemExit, KeyboardInterrupt):
    """Caught as a KeyboardInterrupt; if nobody does, no traceback buries the report."""


def conduct(crawl: Crawl) -> None:
    """Run `crawl` in this thread. Its result is left in it, for `Crawl.wait`."""

    async def main() -> None:
        await crawl.begin()

    with asyncio.Runner(loop_factory=new_loop) as runner:
        runner.run(main())


def conduct_in_thread(crawl: Crawl) -> None:
    """Run `crawl` in a new thread. If the main thread ends first, the crawl is stopped in good order."""
    thread = threading.Thread(target=contextvars.copy_context().run, args=(conduct, crawl), name="getgo")
    thread.start()
    _stop_threads_at_exit()
    _in_threads[thread] = crawl


@cache
def _stop_threads_at_exit() -> None:
    def stop() -> None:
        for thread, crawl in list(_in_threads.items()):
            crawl.stop()
            thread.join()

    # Finishing an output needs thread pools, which close before `atexit` runs. They use this same hook,
    # whose last entry runs first.
    import_module("concurrent.futures.thread")
    threading._register_atexit(stop)  # type: ignore[attr-defined]


def block_on(crawl: Crawl) -> Report:
    """Run `crawl` to its end. Ctrl-C or SIGTERM stops it in good order and prints the report."""
    # Having freed one large block, glibc keeps each page's tree memory for the next and not for the system.
    bytes(_LARGE_BLOCK)
    with (
        _fewer_collections(_OBJECTS_PER_REQUEST * crawl.settings.concurrency),
        _stopping_on_signals(crawl) as caught,
    ):
        conduct(crawl)
    if not caught:
        return crawl.wait()
    with suppress(RunFailed):
        crawl.wait()
    if not crawl.settings.progress:
        print(f"Interrupted: {crawl.report.summary()}", file=sys.stderr)
    # From Python 3.13, whatever is a KeyboardInterrupt goes to the hook.
    hook = sys.excepthook
    sys.excepthook = lambda kind, *rest: None if kind is _Interrupted else hook(kind, *rest)
    raise (_Interrupted if caught[0] == signal.SIGINT else SystemExit)(128 + caught[0])


@contextmanager
def _fewer_collections(objects: int) -> Iterator[None]:
    thresholds = gc.get_threshold()
    if 0 < thresholds[0] < objects:
        gc.set_threshold(min(objects, 2**20), *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _stopping_on_signals(crawl: Crawl) -> Iterator[list[int]]:
    caught: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        caught.append(number)
        if len(caught) > 1:
            raise KeyboardInterrupt
        crawl.stop()
        # A handler that computes or sleeps without awaiting would never see its task cancelled.
        if crawl.is_in_handler:
            raise asyncio.CancelledError

    defaults: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    if sys.platform == "win32":
        defaults[signal.SIGBREAK] = signal.SIG_DFL
    main = threading.current_thread() is threading.main_thread()
    taken = [number for number, default in defaults.items() if main and signal.getsignal(number) == default]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield caught
    finally:
        for number in taken:
            signal.signal(number, defaults[number])
