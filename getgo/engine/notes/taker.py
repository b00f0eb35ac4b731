"""Brings the features that keep notes into a run. One that is off is not even imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from getgo.counts import HELD_BACK
from getgo.engine.judge import Judge
from getgo.engine.notes.pad import Pad
from getgo.errors import UsageError
from getgo.frontier.scope import Scope
from getgo.frontier.seeds import Seeds
from getgo.frontier.tickets import Tickets
from getgo.protocols import (
    NO_HOST,
    Closable,
    Frontier,
    NamesNotesFile,
    Notebooks,
    Outcome,
    Scratchpad,
    Ticket,
    offers,
)
from getgo.report import Report
from getgo.secrets import Secrets
from getgo.settings import Settings

if TYPE_CHECKING:
    from getgo.engine.notes.audit import Auditor
    from getgo.engine.notes.file import NotesFile
    from getgo.engine.notes.incremental import Carrier
    from getgo.engine.notes.reserves import Reserves

_BEGUN_INCREMENTAL = (
    "this crawl began with incremental, and has held pages back. Go on with incremental, or start anew with "
    "fresh=True (--fresh)."
)


class NoteTaker:
    """The notes of one run. Raises `UsageError` for settings that cannot work."""

    def __init__(
        self, settings: Settings, tickets: Tickets, frontier: Frontier, judge: Judge, report: Report
    ) -> None:
        self._settings, self._tickets, self._frontier = settings, tickets, frontier
        self._judge, self._report = judge, report
        self._closing = AsyncExitStack()
        self._auditor: Auditor | None = None
        self._reserves: Reserves | None = None
        self._carrier: Carrier | None = None
        if settings.incremental and settings.check_links:
            raise UsageError("check_links must read every page, so it cannot go with incremental")
        if settings.incremental and not (frontier.durable or any(map(_has_notes, judge.keepers))):
            raise UsageError(
                "incremental needs a place for the last run's rows. Send the items to a file or a database, "
                "or give state or baseline."
            )

    @property
    def is_on(self) -> bool:
        return bool(self._auditor or self._reserves or self._carrier)

    async def open(self, name: str, started: float, seeds: Seeds, scope: Scope) -> None:
        """After the judge has read the baseline."""
        settings, tickets = self._settings, self._tickets
        if settings.check_links:
            from getgo.engine.notes import audit

            self._auditor = audit.Auditor(settings, tickets, self._pad("A"))
        if settings.router is not None and settings.router.has_reserves:
            from getgo.engine.notes import reserves

            self._reserves = reserves.Reserves(tickets, self._pad("R"), Secrets(settings.secrets))
        if settings.incremental:
            from getgo.engine.notes import editions, incremental

            self._judge.edition = editions.edition_of(settings, seeds)
            shelf = editions.Shelf(self._notebooks(), name, started, self._judge.edition)
            await shelf.open(self._judge.last_good_run, self._report, fresh=settings.fresh)
            self._carrier = incremental.Carrier(settings, tickets, scope, shelf, self._pad("I"))

    async def aclose(self) -> None:
        await self._closing.aclose()

    # Each task

    async def carry(self, tickets: Sequence[Ticket], gather: Callable[[Outcome], None]) -> Sequence[Ticket]:
        """Give `gather` the outcomes of those claimed tickets that need no fetch, and return the others."""
        if not (unchanged := [each for each in tickets if each.host == NO_HOST]):
            return tickets
        if not self._carrier:
            raise UsageError(_BEGUN_INCREMENTAL)
        outcomes = await self._carrier.carry(unchanged)
        for outcome in outcomes:
            self._judge.count_carried(outcome)
            gather(outcome)
        ended = {each.ticket.key for each in outcomes}
        return [each for each in tickets if each.key not in ended]

    async def is_needless(self, ticket: Ticket, key: bytes) -> bool:
        """Whether `ticket` was in reserve, and redirects to a page that a better link has reached."""
        return self._reserves is not None and await self._reserves.is_needless(ticket, key)

    def interpret(self, outcome: Outcome) -> Outcome:
        """How a task has ended, now that its outcome is back."""
        return self._auditor.interpret(outcome) if self._auditor else outcome

    async def note(self, outcomes: Sequence[Outcome]) -> None:
        """Keep what the run needs to know of outcomes that are about to commit. It may change their links."""
        for feature in (self._auditor, self._reserves, self._carrier):
            if feature:
                await feature.note(outcomes)

    # The run

    async def release(self) -> bool:
        """When nothing is left: queue some of the pages that were held back. False once none is."""
        if self._carrier and (released := await self._carrier.release()) is not None:
            await self._frontier.add(released)
            return True
        return self._reserves is not None and await self._reserves.call_up(self._frontier)

    def holds_pages(self) -> bool:
        """Whether some pages may still wait to be queued, by the report's totals."""
        if self._reserves and not self._reserves.is_done:
            return True
        held = (self._report.crawl or self._report).counts[HELD_BACK]
        if held and not self._carrier:
            self._report.problems.append(_BEGUN_INCREMENTAL)
        return bool(held) and not (self._carrier and self._carrier.is_done)

    async def conclude(self) -> None:
        if self._auditor:
            await self._auditor.conclude(self._report)

    async def drop_earlier(self) -> None:
        """Once this run is the baseline."""
        if self._carrier:
            await self._carrier.shelf.drop_earlier()

    def _pad(self, letter: str) -> Pad:
        return Pad(self._frontier if offers(self._frontier, Scratchpad) else self._file(None), letter)

    def _notebooks(self) -> Notebooks:
        keeper: Any = next(filter(_has_notes, (self._frontier, *self._judge.keepers)))
        if not offers(keeper, Notebooks):
            return self._file(keeper.notes_path)
        notebooks = keeper
        if offers(keeper, Closable):  # It is used once more after its end.
            self._closing.push_async_callback(keeper.aclose)
        return notebooks

    def _file(self, path: Path | None) -> NotesFile:
        from getgo.engine.notes import file

        self._closing.push_async_callback((notes := file.NotesFile(path)).aclose)
        return notes


def _has_notes(keeper: Any) -> bool:
    return offers(keeper, Notebooks) or offers(keeper, NamesNotesFile)
