"""Takes new rules from the file while the crawl runs."""

from __future__ import annotations

import logging
import os
import time
from contextlib import suppress

from getgo.errors import UsageError
from getgo.pages.router import Router
from getgo.pages.rules import Rules, load_rules
from getgo.report import Report

_log = logging.getLogger("getgo")
_INTERVAL = 1.0


class RulesReloader:
    """A plug-in that polls. Each worker process has a copy and looks for itself; only the parent reports."""

    def __init__(self, rules: Rules, router: Router) -> None:
        self._rules = rules
        self._router = router
        self._process = os.getpid()
        self._stamp = self._stamp_now()
        self._due = 0.0
        self._warnings: list[str] = []
        router.refresh = self.poll

    def poll(self) -> None:
        """Look at the file, unless that was done within the last second."""
        if (now := time.monotonic()) >= self._due:
            self._due = now + _INTERVAL
            self._look()

    def on_done(self, outcome: object) -> None:
        self.poll()

    def review(self, report: Report) -> None:
        self._look()
        report.warnings += self._warnings
        self._warnings.clear()

    def _look(self) -> None:
        before, self._stamp = self._stamp, self._stamp_now()
        if self._stamp == before:
            return
        try:
            rules = load_rules(self._rules.path)
        except UsageError as error:
            self._tell(logging.WARNING, f"the old rules stay: {error}")
            return
        self._router.use(rules.pages)
        self._router.forget_examples()
        self._tell(logging.INFO, f"took new rules from {rules.path}")
        if (rules.start, rules.settings) != (self._rules.start, self._rules.settings):
            self._tell(
                logging.WARNING, f"{rules.path}: changed start URLs and settings wait for the next run"
            )

    def _tell(self, level: int, message: str) -> None:
        if os.getpid() == self._process:
            _log.log(level, "%s", message)
            if level >= logging.WARNING and message not in self._warnings:
                self._warnings.append(message)

    def _stamp_now(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = self._rules.path.stat()
            return status.st_mtime_ns, status.st_size
        return None
