"""Makes outcomes take effect: items, follow-ups and marks together."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from getgo.awaiting import settled
from getgo.engine.destination import Destination
from getgo.engine.record import Recorder
from getgo.errors import Halt, LeaseLost, StorageError, UsageError
from getgo.failures import describe, failure_of
from getgo.protocols import Frontier, Outcome, Storer, Ticket, Tx
from getgo.settings import Settings

MOST_TRIES = 25
"""An `on_error` that always answers "retry" still lets the run end."""

log = logging.getLogger("getgo")


class Committer:
    """Commits many tasks at once, and narrows a refused batch down to the tasks at fault."""

    def __init__(
        self,
        settings: Settings,
        frontier: Frontier,
        destination: Destination,
        recorder: Recorder,
        requeue: Callable[[Ticket], None],
        stop: Callable[[], None],
    ) -> None:
        self.lock = asyncio.Lock()
        """Held around every call to the frontier."""
        self._on_error = settings.on_error
        self._frontier = frontier
        self._destination = destination
        self._recorder = recorder
        self._requeue = requeue
        self._stop = stop
        self._tries: dict[bytes, int] = {}

    async def commit(self, outcomes: Sequence[Outcome]) -> None:
        """Raises `Halt` or `UsageError` if nothing more can be committed; the rest then stays pending."""
        try:
            ended: list[Outcome] = []
            try:
                for outcome in outcomes:
                    if (standing := await self._prepare(outcome)) is not None:
                        ended.append(standing)
                        if standing.failure is not None and self._destination.whole is not None:
                            self._stop()
                            break
            finally:
                await self._settle(ended)
        finally:
            discard_files(outcomes)

    async def _prepare(self, outcome: Outcome) -> Outcome | None:
        """Give a storer the task's items, and `on_error` its failure. None if it is to be tried again."""
        if (storer := self._destination.storer) is not None:
            try:
                await _store(storer, outcome.items)
            except (Halt, UsageError):
                raise
            except Exception as error:
                outcome = _failed(outcome, error)
                if self._destination.whole is not None:
                    # The Tx may now hold part of this task, which no answer of on_error can mend.
                    return outcome
        return outcome if outcome.failure is None or await self._stands(outcome) else None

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
            elif await self._stands(failed := _failed(outcomes[0], error)):
                await self._settle([failed])
        else:
            for outcome in outcomes:
                outcome.files = ()
            await self._recorder.record(outcomes)

    async def _transact(self, outcomes: Sequence[Outcome]) -> None:
        database = self._destination.database
        items = [item for outcome in outcomes for item in outcome.items] if database is not None else ()
        tx: Tx | None = await settled(database.begin()) if database is not None and items else None
        try:
            if tx is not None:
                await _store(tx, items)
            # Files are named first: after a crash between the two, the task runs again and finds them there.
            self._destination.publish([file for outcome in outcomes for file in outcome.files])
            async with self.lock:
                await self._frontier.commit(outcomes, tx)
        except BaseException:
            if tx is not None:
                with suppress(Exception):
                    await settled(tx.rollback())
            raise

    async def _stands(self, outcome: Outcome) -> bool:
        """Ask `on_error` about a failure. False if the task is to be tried again; it may become a skip."""
        failure, ticket = outcome.failure, outcome.ticket
        if failure is None or self._on_error is None:
            return True
        failure.attempt = self._tries.pop(ticket.key, 1)
        try:
            answer = await settled(self._on_error(failure))
            if answer not in (None, "retry", "skip", "stop"):
                raise UsageError(f'{answer!r} is not one of "retry", "skip", "stop" and None')
        except Exception as error:
            self._recorder.report.problems.append(f"on_error failed: {describe(error)}")
            answer = "stop"
        if answer == "retry" and failure.attempt < MOST_TRIES:
            self._tries[ticket.key] = failure.attempt + 1
            self._requeue(ticket)
            return False
        if answer == "skip":
            outcome.failure, outcome.skipped = None, f"on_error ({failure.cause})"
        elif answer == "stop":
            self._stop()
        return True


def discard_files(outcomes: Sequence[Outcome]) -> None:
    """Remove the downloads of those that did not commit. A committed outcome has let go of its files."""
    for outcome in outcomes:
        for file in outcome.files:
            file.discard()


async def _store(storer: Storer, items: Sequence[object]) -> None:
    for item in items:
        if (result := storer.store(item)) is not None:
            await settled(result)


def _failed(outcome: Outcome, error: Exception) -> Outcome:
    return Outcome(outcome.ticket, failure=failure_of(outcome.ticket, error))
