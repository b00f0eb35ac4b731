"""Progress on standard error: a live line on a terminal or in a notebook, and plain lines elsewhere."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from getgo.report import Failure, Report, printable
from getgo.urls import redact
from getgo.watch.screen import Screen
from getgo.watch.summary import folded, span, summary

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl

REDRAW = 0.2
PERIOD = 10.0
"""Seconds between plain lines, and over which the rate is taken."""
_SHOWN_PER_CAUSE = 3
"""On a terminal, later failures of a cause are only counted."""

log = logging.getLogger("getgo")


class Progress:
    """Reads the live report on a timer, so it adds nothing to the path of a page."""

    def __init__(self) -> None:
        self._crawl: Crawl | None = None
        self._closing = ExitStack()
        self._samples: deque[tuple[float, int]] = deque()

    def on_start(self, crawl: Crawl) -> None:
        self._crawl, self._screen = crawl, Screen()
        self._screen.open()
        self._closing.callback(self._screen.close)
        self._show_log()
        self._samples.append((time.monotonic(), 0))
        self._closing.callback(asyncio.create_task(self._tick(crawl)).cancel)

    def on_failure(self, failure: Failure) -> None:
        if self._crawl and not (
            self._screen.live and self._crawl.report.causes[failure.cause] > _SHOWN_PER_CAUSE
        ):
            self._note(f"failed: {failure.message}")

    def on_stop(self, report: Report) -> None:
        """A run that never started has only its error to tell, and that is raised."""
        if self._crawl is None:
            return
        self._closing.close()
        self._print("Stopped: " * self._crawl.control.stopped + summary(report))

    async def _tick(self, crawl: Crawl) -> None:
        live = self._screen.live
        while True:
            await asyncio.sleep(REDRAW if live else PERIOD)
            (self._screen.draw if live else self._note)(self._status(crawl))

    def _status(self, crawl: Crawl) -> str:
        report, now = crawl.report, time.monotonic()
        # Skipped links cost next to nothing, so they are no part of the rate.
        ended = report.done + report.failed
        while len(self._samples) > 1 and now - self._samples[1][0] >= PERIOD:
            self._samples.popleft()
        rate = (ended - self._samples[0][1]) / (now - self._samples[0][0])
        self._samples.append((now, ended))
        limit = crawl.settings.max_pages
        left = report.pending if limit is None else min(report.pending, limit - ended)
        parts = [f"{report.done:,} done", f"{report.pending:,} queued", f"{report.failed:,} failed"]
        parts += [f"{report.items:,} items", f"{rate:,.{int(rate < 10)}f} pages/s"]
        if crawl.control.paused:
            parts.append("paused")
        elif rate and left > 0:
            parts.append(f"{span(left / rate)} left")
        if self._screen.live and len(", ".join(parts)) > self._screen.width:
            del parts[3]
        return ", ".join(parts)

    def _note(self, text: str) -> None:
        """One event on one line, whatever line breaks a page has put in it."""
        text = printable(" ".join(text.split()))
        self._print(text if self._screen.live else f"{time.strftime('%H:%M:%S')} {text}")

    def _print(self, text: str) -> None:
        self._screen.print(folded(text, self._screen.width) if self._screen.terminal else text)

    def _show_log(self) -> None:
        """Show the library's log too, unless the program has set up logging for itself."""
        if logging.getLogger().handlers or any(
            type(each) is not logging.NullHandler for each in log.handlers
        ):
            return
        handler = _Notes(self._note)
        log.addHandler(handler)
        self._closing.callback(log.removeHandler, handler)
        if log.level == logging.NOTSET:
            log.setLevel(logging.INFO)
            self._closing.callback(log.setLevel, logging.NOTSET)


class _Notes(logging.Handler):
    def __init__(self, note: Callable[[str], None]) -> None:
        super().__init__()
        self._note = note

    def emit(self, record: logging.LogRecord) -> None:
        # Failures come through on_failure, which knows their causes.
        if "cause" not in vars(record):
            self._note(redact(record.getMessage()))
