"""Brings the verdict into a run: loads the baseline, has each page inspected, and judges the whole."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from getgo.counts import DEAD_END, HELD_BACK, Count, Measure, SkipKind, count_of
from getgo.engine.subrequests import only_reads
from getgo.errors import StorageError, UsageError
from getgo.frontier.scope import Scope
from getgo.frontier.seeds import Seeds
from getgo.frontier.tickets import Tickets
from getgo.messages.response import Response
from getgo.protocols import (
    NO_HOST,
    ChecksLink,
    Closable,
    Frontier,
    KeepsBaseline,
    ListsPages,
    NamesNotesFile,
    Notebooks,
    Outcome,
    Revising,
    Routed,
    Scratchpad,
    SharesCensus,
    Ticket,
    Tracking,
    offers,
)
from getgo.report import Report
from getgo.secrets import Secrets
from getgo.settings import Settings
from getgo.tasks import Group
from getgo.verdict.baseline import Baseline, read_baselines, with_baseline
from getgo.verdict.census import A_COPY, Census
from getgo.verdict.inspector import Inspector, table_of
from getgo.verdict.keepers import BaselineFile
from getgo.verdict.runs import Loss, losses

if TYPE_CHECKING:
    from getgo.engine.audit import Auditor
    from getgo.engine.incremental import Carrier
    from getgo.engine.reserves import Reserves
    from getgo.verdict.notes import NotesFile

_SHARE_EVERY = 2.0
_ALIKE = 0.8
"""The share of its start tasks that a run must have in common with another, to be compared with it."""
_BREAKING = (
    SkipKind.MISSING,
    SkipKind.KNOWN_REDIRECT,
    SkipKind.NO_PAGE,
    SkipKind.OUT_OF_SCOPE,
    SkipKind.NOT_A_PAGE,
)
_BEGUN_INCREMENTAL = (
    "this crawl began with incremental, and has held pages back. Go on with incremental, or start anew with "
    "fresh=True (--fresh)."
)
_ACCEPT = "If that is right, accept it once with max_loss=1 (--max-loss 1)."


class Judge:
    """The verdict on one run. `fallback` keeps the baseline if neither the output nor the frontier can."""

    def __init__(
        self,
        settings: Settings,
        seeds: Seeds,
        tickets: Tickets,
        scope: Scope,
        frontier: Frontier,
        output: object,
        fallback: KeepsBaseline | None,
        report: Report,
    ) -> None:
        self._settings, self._seeds, self._tickets, self._scope = settings, seeds, tickets, scope
        self._frontier, self._output, self._report = frontier, output, report
        self._secrets = Secrets(settings.secrets)
        self._keepers: list[KeepsBaseline] = (
            [BaselineFile(Path(settings.baseline))] if settings.baseline else []
        )
        self._keepers = self._keepers or [each for each in (output, frontier) if offers(each, KeepsBaseline)]
        self._keepers = self._keepers or ([fallback] if fallback else [])
        self._earlier: list[Baseline] = []
        self._tonight: Baseline | None = None
        self._had_items = self._looked_twice = False
        self._inspector = self._second_inspector = Inspector(Census(), refusing=False)
        self._lists: set[str] | None = None
        self._shared_at = -math.inf
        self._closing = AsyncExitStack()
        self._auditor: Auditor | None = None
        self.reserves: Reserves | None = None
        self._carrier: Carrier | None = None
        if settings.incremental and settings.check_links:
            raise UsageError("check_links must read every page, so it cannot go with incremental")
        if settings.incremental and not (frontier.durable or any(map(_has_notes, self._keepers))):
            raise UsageError(
                "incremental needs a place for the last run's rows. Send the items to a file or a database, "
                "or give state or baseline."
            )

    async def open(self, name: str, started: float) -> None:
        """Read the baseline. Raises `UsageError` or `StorageError` if there is one that cannot be read."""
        self._name, self._started = name, started
        if self._settings.check_links:
            from getgo.engine import audit

            self._auditor = audit.Auditor(self._settings, self._tickets, self._scratchpad())
        if self._settings.router is not None and self._settings.router.has_reserves:
            from getgo.engine import reserves

            self.reserves = reserves.Reserves(self._tickets, self._scratchpad(), self._secrets)
        for keeper in self._keepers:
            data = await keeper.read_baseline(name)
            self._had_items |= data is not None
            try:
                self._earlier = self._earlier or read_baselines(data)
            except StorageError as error:
                if self._settings.max_loss < 1:
                    raise StorageError(f"{error}. Start a new one with max_loss=1 (--max-loss 1).") from None
        alike = [each for each in self._earlier if each.stands_for(self._seeds.rules)]
        self._report.verdict.has_baseline = bool(alike)
        known = (
            max(alike, key=lambda each: each.starts.share_in(self._seeds.keys)).census if alike else Census()
        )
        self._inspector, self._second_inspector = (
            Inspector(known, refusing=self._settings.check_pages) for _ in range(2)
        )
        self._tickets.copies.originals.update(known.copies)
        if self._settings.incremental:
            self._carrier = await self._open_carrier()
        if offers(self._output, Revising):
            varied = [
                (table, name)
                for table, of in known.tables.items()
                for name, field in of.fields.items()
                if field.is_varied
            ]
            self._output.guard_values(started, varied)

    async def _open_carrier(self) -> Carrier:
        from getgo.engine import incremental
        from getgo.verdict.editions import Shelf, edition_of

        keeper: Any = next(filter(_has_notes, (self._frontier, *self._keepers)))
        notebooks = keeper if offers(keeper, Notebooks) else self._notes_file(keeper.notes_path)
        if notebooks is keeper and offers(keeper, Closable):  # It is used once more after its end.
            self._closing.push_async_callback(keeper.aclose)
        shelf = Shelf(notebooks, self._name, self._started, edition_of(self._settings, self._seeds))
        await shelf.open(
            self._earlier[0] if self._earlier else None, self._report, fresh=self._settings.fresh
        )
        return incremental.Carrier(self._settings, self._tickets, self._scope, shelf, self._scratchpad())

    async def aclose(self) -> None:
        await self._closing.aclose()

    def _scratchpad(self) -> Scratchpad:
        if offers(self._frontier, Scratchpad):
            return self._frontier
        return self._notes_file(None)

    def _notes_file(self, path: Path | None) -> NotesFile:
        from getgo.verdict import notes

        self._closing.push_async_callback((file := notes.NotesFile(path)).aclose)
        return file

    # Each task

    def inspect(self, outcome: Outcome, responses: Sequence[Response]) -> None:
        """Count the page and its links. Raises `UnexpectedPage`."""
        ticket, response, counts = outcome.ticket, responses[0], outcome.counts
        if self.reserves and response.url != ticket.url:
            self.reserves.stand_in(ticket, response.url)
        if isinstance(ticket.task, ListsPages):
            if ticket.task.is_window:
                counts[Count(Measure.WINDOWS, "")] = 1
        elif len(responses) == 1 and response.status < 300 and not isinstance(ticket.task, ChecksLink):
            kind = self._tickets.kind_of(ticket.task, response.url)
            if response.url != ticket.url and not (outcome.items or outcome.links):
                kind = self._tickets.kind_of(ticket.task, ticket.url)
            inspector = self._second_inspector if ticket.second_look else self._inspector
            if DEAD_END in counts:
                inspector.inspect_dead_end(kind, response)
            alone = isinstance(ticket.task, Routed) and ticket.task.may_be_empty
            if count := inspector.inspect(kind, ticket.url, response, outcome.items, outcome.links, alone):
                counts[count._replace(example=A_COPY) if count.example and _REPEATED in counts else count] = 1
            if sample := inspector.sampled:
                links, inspector.sampled = [each.url for each in outcome.follows], None
                sample.links = links if len(links) <= 24 else links[:12] + links[-12:]
                sample.start, sample.rendered = "" if ticket.referer else ticket.url, response.rendered
                sample.is_get = self._tickets.request_of(ticket.task).method == "GET"
        if outcome.links and not ticket.second_look:
            counts[_LINKS] = outcome.links

    def interpret(self, outcome: Outcome) -> Outcome:
        """How a task has ended, now that its outcome is back."""
        return self._auditor.interpret(outcome) if self._auditor else outcome

    @property
    def takes_notes(self) -> bool:
        return bool(self._auditor or self.reserves or self._carrier)

    async def note(self, outcomes: Sequence[Outcome]) -> None:
        """Keep what the run needs to know of outcomes that are about to commit. It may change their links."""
        if self._auditor:
            await self._auditor.note(outcomes)
        if self.reserves:
            await self.reserves.note(outcomes)
        if self._carrier:
            await self._carrier.note(outcomes)

    async def carry(self, tickets: Sequence[Ticket], gather: Callable[[Outcome], None]) -> Sequence[Ticket]:
        """Give `gather` the outcomes of those claimed tickets that need no fetch, and return the others."""
        if not (unchanged := [each for each in tickets if each.host == NO_HOST]):
            return tickets
        if not self._carrier:
            raise UsageError(_BEGUN_INCREMENTAL)
        outcomes = await self._carrier.carry(unchanged)
        for outcome in outcomes:
            for count in outcome.counts:
                if count.measure is Measure.PAGES:
                    self._inspector.note_carried(count.subject, outcome.ticket.url, outcome.items)
            if self.reserves:
                self.reserves.stand_in(outcome.ticket, outcome.url)
            gather(outcome)
        ended = {each.ticket.key for each in outcomes}
        return [each for each in tickets if each.key not in ended]

    def holds_pages(self) -> int:
        """1 if some pages may still wait to be queued, by the report's totals; else 0."""
        if self.reserves and not self.reserves.is_done:
            return 1
        held = (self._report.crawl or self._report).counts[HELD_BACK]
        if held and not self._carrier:
            self._report.problems.append(_BEGUN_INCREMENTAL)
        return int(bool(held) and not (self._carrier and self._carrier.is_done))

    def note_claim(self, key: bytes, outcome: Outcome, won: bool) -> None:
        """Under `canonical`, a page that lost a claim gives way to the same page in later runs."""
        if self._settings.canonical:
            self._tickets.copies.note(key, outcome.url or outcome.ticket.url, won)

    def count(self, outcome: Outcome) -> None:
        """Count the rows of an outcome that is to be committed, or the page that it lacks."""
        ticket, items = outcome.ticket, outcome.items
        if items:
            tables = {table_of(items[0]): items} if len(items) == 1 else _by_table(items)
            for table, rows in tables.items():
                outcome.counts[count_of(Measure.ROWS, table)] = len(rows)
                self._inspector.note_rows(table, rows, ticket.url)
        elif outcome.skipped and outcome.skipped.kind in _BREAKING and ticket.task is not None:
            kind = self._tickets.kind_of(ticket.task, ticket.url)
            if count := self._inspector.note_break(kind, ticket.url, outcome.skipped.kind):
                outcome.counts[count] = 1

    async def share(self, *, at_once: bool = False) -> None:
        """Leave the census where later runs and other machines will find it, if that is due."""
        due = at_once or self._inspector.news or time.monotonic() - self._shared_at > _SHARE_EVERY
        if due and offers(self._frontier, SharesCensus):
            self._shared_at, self._inspector.news = time.monotonic(), False
            await self._frontier.share_census(msgspec.json.encode(self._census()))

    # The second look

    async def look_again(self) -> bool:
        """When nothing is left: queue the pages that were held back, and return whether there is more to do.

        After those, if rows would be marked gone, queue the lists once more: they may have moved while paged.
        """
        report, output = self._report, self._output
        if self._carrier and (released := await self._carrier.release()) is not None:
            await self._frontier.add(released)
            return True
        if self.reserves and await self.reserves.call_up(self._frontier):
            return True
        if self._looked_twice or not (self._settings.track and offers(output, Tracking)):
            return False
        self._looked_twice = True
        report.crawl = await self._frontier.totals()
        tonight = await self._sum_up()
        if (
            not report.ok
            or self._losses(tonight, whole=True)
            or not await output.has_unseen_rows(self._covered(tonight))
        ):
            return False
        tickets = [self._tickets.for_second_look(task, 0, None) for task in self._seeds.first_tasks]
        await self._frontier.add(tickets := await self._lists_among(tickets))
        return bool(tickets)

    async def keep_news(self, outcome: Outcome) -> Outcome:
        """What a second look found that the first did not."""
        assert offers(self._output, Tracking)
        new = [each for each in outcome.follows if not each.second_look]
        lists = await self._lists_among([each for each in outcome.follows if each.second_look])
        items = await self._output.keep_unseen(outcome.items)
        return Outcome(
            outcome.ticket, items, new + lists, outcome.files, {_LOOKED_AGAIN: 1, _LINKS: len(new)}
        )

    async def _lists_among(self, tickets: Sequence[Ticket]) -> list[Ticket]:
        """Those that are for list pages, in scope, and safe to ask for again."""
        if self._lists is None:
            self._lists = {name for name, kind in (await self._sum_up()).census.kinds.items() if kind.is_list}
        kept = []
        for ticket in tickets:
            request = self._tickets.request_of(task := self._tickets.task_of(ticket))
            is_list = self._tickets.kind_of(task, ticket.url) in self._lists and not isinstance(task, Group)
            if is_list and only_reads(request) and not self._scope.refusal(ticket):
                kept.append(ticket)
        return kept

    # The run

    async def conclude(self) -> None:
        """Enter the verdict in the report, whose totals are final."""
        report, whole = self._report, self._report.crawl or self._report
        await self.share(at_once=True)
        if self._auditor:
            await self._auditor.conclude(report)
        report.verdict.spoilt |= self._inspector.doubted
        differed = {each.subject: each.example for each in whole.counts if each.measure is Measure.DIFFERED}
        report.warnings += [
            f"{field}: {url} was followed with two values of this field, and ran with the first. "
            "To run it with each, return the field from the task's key() method."
            for field, url in differed.items()
        ]
        if report.finished:
            ended = whole.done + whole.failed + whole.skipped - whole.counts[_LOOKED_AGAIN]
            report.repeats = max(0, self._seeds.keys.count + whole.counts[_LINKS] - ended)
        tonight = await self._sum_up()
        found = self._losses(tonight, whole=report.finished)
        # A part of a crawl may well be unlike the whole, so its losses fail nothing. With state it goes on.
        report.verdict.may_empty = not found and (report.finished or not self._frontier.durable)
        report.verdict.reach = tonight.reach
        tonight.edition = self._carrier.shelf.edition if self._carrier else ""
        if report.finished:
            self._tonight, report.verdict.covers = tonight, self._covered(tonight)
            report.verdict.spoilt |= {each.field for each in found if each.field}
            report.problems += [each.message for each in found]
            if found and not whole.failed:
                report.problems[-1] += f"\n    {_ACCEPT}"

    async def record(self) -> None:
        """After the output is final: if all went well, make this run the baseline."""
        tonight = self._tonight
        if tonight and self._report.ok and all(each.started != tonight.started for each in self._earlier):
            for keeper in self._keepers:
                try:
                    await keeper.write_baseline(self._name, with_baseline(tonight, self._earlier))
                except StorageError as error:
                    self._report.warnings.append(
                        f"the next run cannot be compared with this one: {error} "
                        "Give baseline (--baseline) a file."
                    )
            if self._carrier:
                await self._carrier.shelf.drop_earlier()

    def _losses(self, tonight: Baseline, *, whole: bool) -> list[Loss]:
        report, max_loss = self._report, self._settings.max_loss
        alike = [
            each for each in self._earlier if each.stands_for(tonight.rules) and each.scope == tonight.scope
        ]
        covered = [each for each in alike if each.is_covered_by(tonight)]
        near = [each for each in alike if each.starts.share_in(tonight.starts) >= _ALIKE]
        if not (covered or near):
            is_empty = whole and not (tonight.total(Measure.ROWS) or tonight.total(Measure.WINDOWS))
            had_rows = any(each.total(Measure.ROWS) for each in self._earlier if each.is_covered_by(tonight))
            if (
                is_empty
                and max_loss < 1
                and report.ok
                and (had_rows or (self._had_items and not self._earlier))
            ):
                return [Loss("the run gave no rows, and the last one gave some.")]
            return []
        return losses((covered or near)[0], tonight, max_loss, whole=whole and bool(covered))

    def _covered(self, tonight: Baseline) -> list[str]:
        if tonight.total(Measure.WINDOWS):
            return []
        return [tonight.reach, *(each.reach for each in self._earlier if each.is_covered_by(tonight))]

    async def _sum_up(self) -> Baseline:
        census = self._census()
        for theirs in await self._frontier.read_censuses() if offers(self._frontier, SharesCensus) else ():
            census.absorb(msgspec.json.decode(theirs, type=Census))
        counts = (self._report.crawl or self._report).counts
        return Baseline.of(self._started, self._seeds.rules, self._seeds.keys, self._settings, counts, census)

    def _census(self) -> Census:
        census = self._inspector.census()
        census.copies = self._tickets.copies.originals
        plain = msgspec.to_builtins(census, str_keys=True)
        return msgspec.convert(_rewritten(plain, self._secrets), Census, str_keys=True)


_REPEATED = Count(Measure.REPEATED, "")
_LINKS, _LOOKED_AGAIN = Count(Measure.LINKS, ""), Count(Measure.LOOKED_AGAIN, "")


def _has_notes(keeper: Any) -> bool:
    return offers(keeper, Notebooks) or offers(keeper, NamesNotesFile)


def _by_table(items: Sequence[object]) -> dict[str, Sequence[object]]:
    tables: dict[str, list[object]] = {}
    for item in items:
        tables.setdefault(table_of(item), []).append(item)
    return dict(tables)


def _rewritten(value: object, secrets: Secrets) -> object:
    """Plain data with no secret, and no half of a surrogate pair, in any text."""
    if isinstance(value, str):
        return secrets.conceal(value.encode(errors="replace").decode())
    if isinstance(value, dict):
        return {_rewritten(key, secrets): _rewritten(each, secrets) for key, each in value.items()}
    return [_rewritten(each, secrets) for each in value] if isinstance(value, list | tuple) else value
