"""Enters committed outcomes in the report, and tells the log and the plug-ins."""

import logging
from collections.abc import Sequence
from traceback import clear_frames

from getgo.engine.events import Events
from getgo.protocols import Outcome
from getgo.report import LISTED, Failure, Report, Skipped, printable

_WITH_ERRORS = 100
"""Only the first failures keep their exception, which may hold a whole response."""

log = logging.getLogger("getgo")


class Recorder:
    """Keeps one run's report."""

    def __init__(self, report: Report, events: Events) -> None:
        self.report = report
        self._events = events

    async def record(self, outcomes: Sequence[Outcome]) -> None:
        report = self.report
        for outcome in outcomes:
            if outcome.failure is not None:
                await self._failed(outcome.failure)
            elif outcome.skipped is not None:
                await self._skipped(Skipped(outcome.ticket.url, outcome.skipped))
            else:
                report.done += 1
                report.items += len(outcome.items)
                if outcome.tally:
                    for name, amount in outcome.tally.items():
                        report.tally[name] += amount
                if self._events.listeners["on_done"]:
                    await self._events.emit("on_done", outcome)

    async def _failed(self, failure: Failure) -> None:
        report = self.report
        report.failed += 1
        report.causes[failure.cause] += 1
        if len(report.failures) < LISTED:
            report.failures.append(failure)
        log.warning("failed: %s", printable(failure.message))
        await self._events.emit("on_failure", failure)
        failure.response = None
        if report.failed > _WITH_ERRORS:
            failure.error = None
        elif failure.error is not None:
            clear_frames(failure.error.__traceback__)

    async def _skipped(self, skipped: Skipped) -> None:
        report = self.report
        report.skipped += 1
        report.reasons[skipped.reason] += 1
        if len(report.skips) < LISTED:
            report.skips.append(skipped)
        log.debug("skipped, %s: %r", skipped.reason, skipped.url)
        await self._events.emit("on_skip", skipped)
