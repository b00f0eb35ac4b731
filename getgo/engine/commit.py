"""Makes outcomes take effect, with items, follow-ups and marks together, and enters them in the report."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from traceback import clear_frames
from typing import NamedTuple

from getgo.awaiting import settled
from getgo.counts import SkipKind
from getgo.engine.destination import Destination
from getgo.engine.events import Events
from getgo.engine.judge import Judge
from getgo.engine.notes.taker import NoteTaker
from getgo.errors import Halt, LeaseLost, StorageError, UnexpectedPage, UsageError
from getgo.failures import conceal, describe, failed, passed_over, skipped
from getgo.protocols import ClaimsKeys, Frontier, Outcome, Storer, Ticket, Tx, offers
from getgo.report import LISTED, Failure, Report, Skipped, printable
from getgo.secrets import Secrets
from getgo.settings import Settings

MOST_TRIES = 25
"""An `on_error` that always answers "retry" still lets the run end."""
_WITH_ERRORS = 100
"""Only the first failures keep their exception, which may hold a whole response."""

log = logging.getLogger("getgo")


class Sequel(NamedTuple):
    """What a commit leaves for the scheduler to do."""

    retries: list[Ticket]
    stop: bool


class Committer:
    """Commits many tasks at once, and narrows a refused batch down to the tasks at fault."""

    def __init__(
        self,
        settings: Settings,
        frontier: Frontier,
        destination: Destination,
        judge: Judge,
        notes: NoteTaker,
        events: Events,
        report: Report,
    ) -> None:
        self.frontier_lock = asyncio.Lock()
        """Held around every call to the frontier."""
        self.batches = destination.database is not None or frontier.durable
        """A commit has a cost of its own, so outcomes should wait for each other."""
        self._on_error, self._secrets, self._judge = settings.on_error, Secrets(settings.secrets), judge
        self._frontier, self._destination, self._events, self._report = frontier, destination, events, report
        self._notes = notes
        self._retries: list[Ticket] = []
        self._stop = False

    async def commit(self, outcomes: Sequence[Outcome]) -> Sequel:
        """Raises `Halt` or `UsageError` if nothing more can be committed; the rest then stays pending."""
        self._retries = []
        try:
            ended: list[Outcome] = []
            try:
                for outcome in await self._without_copies(outcomes):
                    if (final := await self._prepare(outcome)) is not None:
                        ended.append(final)
                        if final.failure is not None and self._destination.whole is not None:
                            self._stop = True
                            break
            finally:
                if ended and self._notes.is_on:
                    async with self.frontier_lock:
                        await self._notes.note(ended)
                await self._settle(ended)
            if ended:
                async with self.frontier_lock:
                    await self._judge.share()
        finally:
            discard_files(outcomes)
        return Sequel(self._retries, self._stop)

    async def claim_redirect(self, key: bytes, ticket: Ticket) -> bool:
        """The one change to the frontier that cannot wait for a commit."""
        async with self.frontier_lock:
            if await self._notes.is_needless(ticket, key):
                return False
            return await self._frontier.claim_redirect(key, ticket)

    async def _without_copies(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        """`outcomes`, with those skipped that claim an identity which another task has."""
        frontier, kept = self._frontier, list(outcomes)
        claiming = [at for at, each in enumerate(kept) if each.claims and not each.ticket.second_look]
        turn = 0
        # One key of each at a time: a task that has lost must not take its other keys too.
        while claiming := [at for at in claiming if turn < len(kept[at].claims)]:
            claims = [(kept[at].claims[turn], kept[at].ticket) for at in claiming]
            async with self.frontier_lock:
                if offers(frontier, ClaimsKeys):
                    won = await frontier.claim_keys(claims)
                else:
                    won = [await frontier.claim_redirect(*each) for each in claims]
            for at, (key, _), has_won in zip(claiming, claims, won, strict=True):
                self._judge.note_claim(key, kept[at], has_won)
                if not has_won:
                    kept[at] = passed_over(kept[at], SkipKind.CLAIMED)
            turn += 1
        return kept

    async def _prepare(self, outcome: Outcome) -> Outcome | None:
        """Give a storer the task's items, and `on_error` its failure. None if it is to be tried again."""
        outcome = self._notes.interpret(outcome)
        if outcome.ticket.second_look and outcome.failure is None:
            async with self.frontier_lock:
                outcome = await self._judge.keep_news(outcome)
        self._judge.count(outcome)
        if self._secrets:
            conceal(outcome, self._secrets)
        if (storer := self._destination.storer) is not None:
            try:
                await _store(storer, outcome.items)
            except (Halt, UsageError):
                raise
            except Exception as error:
                outcome = failed(outcome.ticket, error)
                if self._destination.whole is not None:
                    conceal(outcome, self._secrets)
                    # The Tx may now hold part of this task, which no answer of on_error can mend.
                    return outcome
        return outcome if outcome.failure is None else await self._ask_on_error(outcome)

    async def _settle(self, outcomes: Sequence[Outcome]) -> None:
        if not outcomes:
            return
        try:
            await self._transact(outcomes)
        except LeaseLost as lost:
            log.warning("%s; another worker does them", lost)
            await self._settle([outcome for outcome in outcomes if outcome.ticket.key not in lost.keys])
        except (Halt, UsageError):
            raise
        except Exception as error:
            if not any(outcome.items or outcome.files for outcome in outcomes):
                raise StorageError(f"the crawl's state cannot be written: {describe(error)}") from error
            if len(outcomes) > 1:
                half = len(outcomes) // 2
                await self._settle(outcomes[:half])
                await self._settle(outcomes[half:])
            elif final := await self._ask_on_error(failed(outcomes[0].ticket, error)):
                await self._settle([final])
        else:
            for outcome in outcomes:
                outcome.files = ()
            await self._record(outcomes)

    async def _transact(self, outcomes: Sequence[Outcome]) -> None:
        database = self._destination.database
        items = [item for outcome in outcomes for item in outcome.items] if database is not None else ()
        tx: Tx | None = await settled(database.begin()) if database is not None and items else None
        try:
            if tx is not None:
                await _store(tx, items)
            # Files are named first: after a crash between the two, the task runs again and finds them there.
            self._destination.publish([file for outcome in outcomes for file in outcome.files])
            async with self.frontier_lock:
                await self._frontier.commit(outcomes, tx)
        except BaseException:
            if tx is not None:
                with suppress(Exception):
                    await settled(tx.rollback())
            raise

    async def _ask_on_error(self, outcome: Outcome) -> Outcome | None:
        """How a failed task ends: as it is, as a skip, or not yet (None)."""
        failure, ticket = outcome.failure, outcome.ticket
        assert failure is not None
        if isinstance(failure.error, UnexpectedPage) and failure.error.may_ask_again and not ticket.retries:
            self._retry(ticket)
            return None
        if self._secrets:
            conceal(outcome, self._secrets)
        if self._on_error is None:
            return outcome
        try:
            answer = await settled(self._on_error(failure))
            if answer not in (None, "retry", "skip", "stop"):
                raise UsageError(f'{answer!r} is not one of "retry", "skip", "stop" and None')
        except Exception as error:
            self._report.problems.append(f"on_error failed: {describe(error)}")
            answer = "stop"
        if answer == "retry" and failure.attempt < MOST_TRIES:
            self._retry(ticket)
            return None
        self._stop |= answer == "stop"
        if answer == "skip":
            conceal(outcome := skipped(ticket, SkipKind.WAIVED, f"on_error ({failure.cause})"), self._secrets)
        return outcome

    def _retry(self, ticket: Ticket) -> None:
        ticket.retries += 1
        self._retries.append(ticket)

    async def _record(self, outcomes: Sequence[Outcome]) -> None:
        report, counts = self._report, self._report.counts
        for outcome in outcomes:
            for count, amount in outcome.counts.items():
                counts[count] += amount
            if outcome.failure is not None:
                await self._record_failure(outcome.failure)
            elif outcome.skipped is not None:
                await self._record_skip(outcome.skipped)
            else:
                report.done += 1
                report.items += len(outcome.items)
                if self._events.listeners["on_done"]:
                    await self._events.emit("on_done", outcome)

    async def _record_failure(self, failure: Failure) -> None:
        report = self._report
        report.failed += 1
        report.causes[failure.cause] += 1
        if len(report.failures) < LISTED:
            report.failures.append(failure)
        log.warning("failed: %s", printable(failure.message), extra={"cause": failure.cause})
        await self._events.emit("on_failure", failure)
        failure.response = None
        if report.failed > _WITH_ERRORS:
            failure.error = None
        elif failure.error is not None:
            clear_frames(failure.error.__traceback__)

    async def _record_skip(self, skip: Skipped) -> None:
        report = self._report
        report.skipped += 1
        report.reasons[skip.reason] += 1
        if len(report.skips) < LISTED:
            report.skips.append(skip)
        log.debug("skipped, %s: %r", skip.reason, skip.url)
        await self._events.emit("on_skip", skip)


def discard_files(outcomes: Sequence[Outcome]) -> None:
    """Remove the downloads of those that did not commit. A committed outcome has let go of its files."""
    for outcome in outcomes:
        for file in outcome.files:
            file.discard()


async def _store(storer: Storer, items: Sequence[object]) -> None:
    for item in items:
        if (result := storer.store(item)) is not None:
            await settled(result)
