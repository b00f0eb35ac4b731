"""The server's hold on a crawl that runs in another thread."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl
    from getgo.protocols import Outcome

_SAMPLE = 3


class Steering:
    """A plug-in. `items` are the first that the crawl stored."""

    def __init__(self) -> None:
        self.crawl: Crawl | None = None
        self.items: list[Any] = []
        self._deadline: float | None = None

    def stop_after(self, seconds: float | None) -> None:
        """Set a limit before the crawl starts. An earlier one stands."""
        if seconds is not None and self._deadline is None:
            self._deadline = time.monotonic() + seconds

    def stop(self) -> None:
        """Stop the crawl, now or as soon as it starts."""
        self._deadline = time.monotonic()
        if self.crawl:
            self.crawl.stop()

    def progress(self) -> tuple[int, int, str] | None:
        """How many pages have ended and how many are known, and a line that holds no text of theirs."""
        if self.crawl is None:
            return None
        report = self.crawl.report
        ended = report.done + report.failed + report.skipped
        line = f"{report.done:,} pages done, {report.failed:,} failed; {report.items:,} items"
        return ended, ended + report.pending, line

    def on_start(self, crawl: Crawl) -> None:
        self.crawl = crawl
        if self._deadline is not None:
            asyncio.get_running_loop().call_later(self._deadline - time.monotonic(), crawl.stop)

    def on_done(self, outcome: Outcome) -> None:
        self.items += outcome.items[: _SAMPLE - len(self.items)]
