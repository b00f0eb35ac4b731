"""Brings the verdict into a run: loads the baseline, has each page inspected, and judges the whole."""

import math
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import msgspec

from getgo.counts import DEAD_END, LINKS, Count, Measure, SkipKind, count_of
from getgo.engine.subrequests import only_reads
from getgo.errors import Halt, PageRefused, StorageError
from getgo.frontier.scope import Scope
from getgo.frontier.seeds import Seeds
from getgo.frontier.tickets import Tickets
from getgo.messages.response import Response
from getgo.protocols import (
    ChecksLink,
    Frontier,
    KeepsBaseline,
    ListsPages,
    Outcome,
    Revising,
    Routed,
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
from getgo.verdict.census import Census
from getgo.verdict.inspector import Inspector, table_of
from getgo.verdict.keepers import BaselineFile
from getgo.verdict.runs import Loss, losses
from getgo.verdict.sequences import is_next_page, page_after

_Read = Callable[[Ticket], Awaitable[tuple[Outcome, Response]]]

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
_LOOKED_AGAIN = Count(Measure.LOOKED_AGAIN, "")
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
        self.keepers: list[KeepsBaseline] = (
            [BaselineFile(Path(settings.baseline))] if settings.baseline else []
        )
        self.keepers = self.keepers or [each for each in (output, frontier) if offers(each, KeepsBaseline)]
        self.keepers = self.keepers or ([fallback] if fallback else [])
        self._earlier: list[Baseline] = []
        self._tonight: Baseline | None = None
        self._had_items = self._looked_twice = False
        self._inspector = self._second_inspector = Inspector(Census(), refusing=False)
        self._lists: set[str] | None = None
        self._shared_at = -math.inf
        self.edition = ""
        """What the baseline is to say of the rules and code that an `incremental` run had."""

    @property
    def last_good_run(self) -> Baseline | None:
        return self._earlier[0] if self._earlier else None

    async def open(self, name: str, started: float) -> None:
        """Read the baseline. Raises `UsageError` or `StorageError` if there is one that cannot be read."""
        self._name, self._started = name, started
        for keeper in self.keepers:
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
        if offers(self._output, Revising):
            varied = [
                (table, name)
                for table, of in known.tables.items()
                for name, field in of.fields.items()
                if field.is_varied
            ]
            self._output.guard_values(started, varied)

    # Each task

    def inspect(self, outcome: Outcome, responses: Sequence[Response]) -> None:
        """Count the page and its links. Raises `UnexpectedPage`."""
        ticket, response, counts = outcome.ticket, responses[0], outcome.counts
        if isinstance(ticket.task, ListsPages):
            if ticket.task.is_window:
                counts[Count(Measure.WINDOWS, "")] = 1
            else:
                self._inspector.inspect_sitemap(ticket.url, response.status, outcome.links)
        elif len(responses) == 1 and response.status < 300 and not isinstance(ticket.task, ChecksLink):
            kind = self._tickets.kind_of(ticket.task, response.url)
            if response.url != ticket.url and not (outcome.items or outcome.links):
                kind = self._tickets.kind_of(ticket.task, ticket.url)
            inspector = self._second_inspector if ticket.second_look else self._inspector
            if DEAD_END in counts:
                inspector.inspect_dead_end(kind, response)
            alone = isinstance(ticket.task, Routed) and ticket.task.may_be_empty
            if count := inspector.inspect(kind, outcome, response, alone):
                counts[count] = 1
            if sample := inspector.sampled:
                links, inspector.sampled = [each.url for each in outcome.follows], None
                sample.links = links if len(links) <= 24 else links[:12] + links[-12:]
                sample.start, sample.rendered = "" if ticket.referer else ticket.url, response.rendered
                sample.is_get = self._tickets.request_of(ticket.task).method == "GET"
        if outcome.links and not ticket.second_look:
            counts[LINKS] = outcome.links

    async def may_be_missing(self, ticket: Ticket, read: _Read) -> bool:
        """Whether a 404 or 410 skips the task. `read` gives what another task would.

        A list may lose its last page and still name it. Raises `PageRefused` if there is a page after that.
        """
        task, url = ticket.task, ticket.url
        if isinstance(task, ListsPages) and not ticket.required:
            self._inspector.inspect_sitemap(url, 404, 0)
        if ticket.referer is None or (ticket.required and not isinstance(task, Routed)):
            return not ticket.required
        kind, is_next = (
            self._tickets.kind_of(task, url),
            not ticket.required and is_next_page(url, ticket.referer),
        )
        # Of any other page of a list, the baseline shows that more came after it.
        if not (self._inspector.was_last(kind, url) or (is_next and self._inspector.is_new_list(kind, url))):
            return not ticket.required
        after = self._tickets.moved(ticket, page_after(url, ticket.referer))
        if after and self._settings.check_pages and await _has_entries(after, read):
            raise PageRefused(f"{kind}: {url} is missing, but the list has not ended: {after.url} has more")
        return True

    def count_carried(self, outcome: Outcome) -> None:
        """Count a page whose rows come from the last good run."""
        for count in outcome.counts:
            if count.measure is Measure.PAGES:
                self._inspector.note_carried(count.subject, outcome)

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
        """If rows would be marked gone, queue the lists once more: they may have moved while being paged."""
        report, output = self._report, self._output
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
        return Outcome(outcome.ticket, items, new + lists, outcome.files, {_LOOKED_AGAIN: 1, LINKS: len(new)})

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
        report.verdict.spoilt |= self._inspector.doubted
        differed = {each.subject: each.example for each in whole.counts if each.measure is Measure.DIFFERED}
        report.warnings += [
            f"{field}: {url} was followed with two values of this field, and ran with the first. "
            "To run it with each, return the field from the task's key() method."
            for field, url in differed.items()
        ]
        if report.finished:
            ended = whole.done + whole.failed + whole.skipped - whole.counts[_LOOKED_AGAIN]
            report.repeats = max(0, self._seeds.keys.count + whole.counts[LINKS] - ended)
        tonight = await self._sum_up()
        found = self._losses(tonight, whole=report.finished)
        # A part of a crawl may well be unlike the whole, so its losses fail nothing. With state it goes on.
        report.verdict.may_empty = not found and (report.finished or not self._frontier.durable)
        report.verdict.reach = tonight.reach
        tonight.edition = self.edition
        if report.finished:
            self._tonight, report.verdict.covers = tonight, self._covered(tonight)
            report.verdict.spoilt |= {each.field for each in found if each.field}
            report.problems += [each.message for each in found]
            if found and not whole.failed:
                report.problems[-1] += f"\n    {_ACCEPT}"

    async def record(self) -> bool:
        """After the output is final: if all went well, make this run the baseline. Returns whether it did."""
        tonight = self._tonight
        if tonight and self._report.ok and all(each.started != tonight.started for each in self._earlier):
            for keeper in self.keepers:
                try:
                    await keeper.write_baseline(self._name, with_baseline(tonight, self._earlier))
                except StorageError as error:
                    self._report.warnings.append(
                        f"the next run cannot be compared with this one: {error} "
                        "Give baseline (--baseline) a file."
                    )
            return True
        return False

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
        plain = msgspec.to_builtins(census, str_keys=True, builtin_types=[bytes])
        return msgspec.convert(_rewritten(plain, self._secrets), Census, str_keys=True)


async def _has_entries(ticket: Ticket, read: _Read) -> bool:
    try:
        outcome, response = await read(ticket)
    except Halt:
        raise
    except Exception:  # Nothing has linked to it, so it may be anything.
        return False
    return response.url == ticket.url and bool(outcome.items or outcome.entries[0])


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
