"""The engine's one loop: start tasks as the limits allow, commit what has ended, and claim more."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from functools import partial

from getgo.engine.attempt import Attempt, Performer
from getgo.engine.commit import Committer, discard_files
from getgo.engine.control import Control
from getgo.engine.events import Events
from getgo.engine.judge import Judge
from getgo.engine.notes.taker import NoteTaker
from getgo.engine.queues import HostQueues
from getgo.errors import Halt, UsageError
from getgo.failures import outcome_of
from getgo.fetch.policies.throttle import Throttle
from getgo.frontier.seeds import Seeds
from getgo.protocols import Frontier, Outcome, Runner, Ticket
from getgo.report import Report
from getgo.settings import Settings

BEAT = 0.1
"""Seconds between commits while there is plenty to do."""
_HURRIED = 0.01
_READ_AHEAD = 500
_READ_AHEAD_WHEN_SLOW = 20_000
_MOST_WAITING = 1000
"""How many tasks may sleep for their hosts' sake, beyond those at work."""


class Phase(Enum):
    RUNNING = auto()
    SPENT = auto()
    """It ran out of tasks, or reached `max_pages`."""
    STOPPED = auto()
    """Tasks under way are cancelled, and stay pending. Those that have ended are still committed."""
    BROKEN = auto()
    """Stopped, and nothing more can be committed."""


class Scheduler:
    """Runs the tasks of one run. `_dispatch` starts them; `run` takes turns with the frontier."""

    def __init__(
        self,
        *,
        settings: Settings,
        seeds: Seeds,
        frontier: Frontier,
        runner: Runner,
        performer: Performer,
        committer: Committer,
        judge: Judge,
        notes: NoteTaker,
        throttle: Throttle,
        control: Control,
        events: Events,
        report: Report,
    ) -> None:
        self.phase = Phase.RUNNING
        self.error: BaseException | None = None
        """What stopped the run, if anything did."""
        self._settings, self._seeds, self._frontier = settings, seeds, frontier
        self._runner, self._performer, self._committer, self._judge = runner, performer, committer, judge
        self._notes = notes
        self._throttle, self._control, self._events, self._report = throttle, control, events, report

        self._queues = HostQueues(settings.per_host)
        self._live: set[Attempt] = set()
        self._outcomes: list[Outcome] = []
        self._uncommitted = 0
        self._at_once = settings.concurrency
        self._backlog = 2 * settings.concurrency + (2000 if committer.batches else 0)
        self._pages_left = math.inf if settings.max_pages is None else settings.max_pages

        self._loop = asyncio.get_running_loop()
        self._may_dispatch, self._turn_is_due = asyncio.Event(), asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._due = math.inf
        self._paused = False
        self._began = self._last_end = self._last_read = time.monotonic()
        self._done_at_read = 0
        throttle.on_wait = self._may_dispatch.set

    @property
    def is_in_handler(self) -> bool:
        """The code that is running at this instant is a handler's or a pipeline's. For signal handlers."""
        return any(each.handling and each.work is asyncio.current_task(self._loop) for each in self._live)

    # Turns with the frontier

    async def run(self) -> None:
        """Return once nothing is left, or the run is stopped. `phase` and `error` then say which."""
        self._control.listen(self._control_changed)
        self._control_changed()
        pump = partial(self._seeds.pump, partial(self._ask_for_turn, urgent=True))
        aides = [
            asyncio.create_task(self._watched("the runner", self._dispatch)),
            asyncio.create_task(self._watched("the source of start tasks", pump)),
        ]
        try:
            while self._goes_on():
                await asyncio.sleep(0)
                await self._turn_is_due.wait()
                self._turn_is_due.clear()
                self._due = math.inf
                self._turn_within(BEAT)
                await self._commit()
                if self._goes_on() and await self._refill() and self._goes_on():
                    self.phase = Phase.SPENT
        except Exception as error:
            self._stop(error)
        finally:
            self._stop()
            for aide in aides:
                aide.cancel()
            await asyncio.wait([*aides, *(each.work for each in self._live if each.work)])
            if self._timer:
                self._timer.cancel()
        await self._commit()

    async def _commit(self) -> None:
        outcomes, self._outcomes = self._outcomes, []
        try:
            if self.phase is Phase.BROKEN:
                discard_files(outcomes)
            else:
                retries, stop = await self._committer.commit(outcomes)
                self._pages_left += len(retries)
                for ticket in retries:
                    self._queues.push(ticket)
                if stop:
                    self._stop()
        except (Halt, UsageError) as error:
            self._stop(error)
            self.phase = Phase.BROKEN
        self._uncommitted = sum(map(_weight, self._outcomes))
        self._may_dispatch.set()
        self._report.pending = self._frontier.pending()
        self._report.seconds = time.monotonic() - self._began

    async def _refill(self) -> bool:
        """Read start tasks and claim tickets. Returns whether the run is over."""
        control, seeds, frontier = self._control, self._seeds, self._frontier
        if control.paused != self._paused:
            self._paused = control.paused
            await self._events.emit("on_pause" if control.paused else "on_resume")
        self._fail_dropped()
        if (workers := self._performer.workers) and (lead := workers.lead()) is not None:
            self._at_once = self._settings.concurrency + int(sum(lead.values()))
            self._queues.widen(lead)
        async with self._committer.frontier_lock:
            await seeds.feed(frontier, (seeds.take() if self._wants_seeds() else []) + control.take())
            if self._pages_left > 0:
                for ticket in await self._notes.carry(await frontier.claim(self._queues.held), self._gather):
                    self._queues.push(ticket)
            self._report.pending = frontier.pending()
            self._may_dispatch.set()
            if self._live or self._outcomes:
                return False
            if self._pages_left <= 0:
                return True
            if self._queues:
                return False
            if seeds.on_hand:
                self._turn_within(0)
                return False
            if not seeds.exhausted or not await frontier.drained():
                return False
            if not control.accepting and (await self._notes.release() or await self._judge.look_again()):
                self._turn_within(0)
                return False
        control.announce(has_room=True, idle=True)
        return not control.accepting and (self._settings.repeat is not None or control.end(unless_added=True))

    def _wants_seeds(self) -> bool:
        if not self._seeds.on_hand or self._pages_left <= 0:
            return False
        pending = self._frontier.pending()
        if pending < _READ_AHEAD + self._settings.concurrency or not self._queues:
            return True
        if (now := time.monotonic()) - self._last_read < BEAT:
            return False
        # Slots stand idle behind slow hosts; the source may have other hosts further on.
        slow = self._report.done - self._done_at_read < self._settings.concurrency
        self._last_read, self._done_at_read = now, self._report.done
        return slow and self._has_room() and pending < _READ_AHEAD_WHEN_SLOW

    def _ask_for_turn(self, *, urgent: bool) -> None:
        """An outcome waits, or tickets run short."""
        if not self._committer.batches or (urgent and not self._live):
            self._turn_within(0)
        elif urgent:
            self._turn_within(_HURRIED)

    def _turn_within(self, seconds: float) -> None:
        if not seconds:
            self._turn_is_due.set()
        elif (due := self._loop.time() + seconds) < self._due:
            if self._timer:
                self._timer.cancel()
            self._due, self._timer = due, self._loop.call_at(due, self._turn_is_due.set)

    # Starting and ending tasks

    async def _dispatch(self) -> None:
        while True:
            self._may_dispatch.clear()
            while self._has_room() and (ticket := self._queues.pop()):
                if ticket.host not in self._queues.held:
                    self._ask_for_turn(urgent=True)
                if attempt := self._admit(ticket):
                    try:
                        await self._runner.run(attempt)
                    except Exception as error:
                        if attempt.work is None:
                            self._end(attempt, outcome_of(ticket, error))
                        else:
                            self._stop(error)
            if self._control.accepting:
                waiting = len(self._queues)
                room = self._pages_left <= 0 or not waiting or (self._has_room() and waiting < _MOST_WAITING)
                self._control.announce(has_room=room, idle=False)
            await self._may_dispatch.wait()

    def _has_room(self) -> bool:
        """Another task could start, were there one on a host with room."""
        live, concurrency = len(self._live), self._at_once
        return (
            live - self._throttle.waiting < concurrency
            and live < concurrency + _MOST_WAITING
            and self._uncommitted < self._backlog
            and self._pages_left > 0
            and not self._control.paused
            and self._goes_on()
        )

    def _admit(self, ticket: Ticket) -> Attempt | None:
        try:
            attempt = self._performer.prepare(ticket, self._begin)
        except Exception as error:
            self._queues.release(ticket.host)
            self._gather(outcome_of(ticket, error))
            return None
        self._pages_left -= 1
        self._live.add(attempt)
        return attempt

    def _begin(self, attempt: Attempt) -> None:
        if attempt.work is None and attempt in self._live and self.phase is Phase.RUNNING:
            attempt.work = self._loop.create_task(self._work(attempt))

    async def _work(self, attempt: Attempt) -> None:
        try:
            responses = await self._performer.fetch(attempt)
            self._leave_host(attempt)
            if not self._performer.workers:
                # The other answers that are in are read first: like work in a row stays in the CPU's cache.
                await asyncio.sleep(0)
            seeding = self._control.accepting or self._control.untaken > 0 or not self._seeds.exhausted
            self._end(attempt, await self._performer.handle(attempt, responses, seeding))
        except Halt as error:
            self._stop(error)
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, Exception) or self._goes_on():
                self._end(attempt, outcome_of(attempt.ticket, error, attempt.response))
        except BaseException as error:
            self._stop(error)

    def _leave_host(self, attempt: Attempt) -> None:
        if attempt.holds_host:
            attempt.holds_host = False
            self._queues.release(attempt.ticket.host)
            self._may_dispatch.set()

    def _end(self, attempt: Attempt, outcome: Outcome) -> None:
        self._leave_host(attempt)
        self._live.discard(attempt)
        self._last_end = time.monotonic()
        self._gather(outcome)
        self._may_dispatch.set()

    def _gather(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        self._uncommitted += _weight(outcome)
        self._ask_for_turn(
            urgent=outcome.failure is not None
            or outcome.ticket.host not in self._queues.held
            or self._uncommitted * 2 >= self._backlog
            or self._pages_left <= 0
        )

    def _fail_dropped(self) -> None:
        """Fail the tasks that a user's runner has sat on for longer than any fetch can take."""
        if not self._live or any(each.work for each in self._live):
            self._last_end = time.monotonic()
        elif time.monotonic() - self._last_end > self._settings.timeout * (self._settings.retries + 1):
            error = UsageError(f"{type(self._runner).__name__} took the task and never ran it")
            for attempt in list(self._live):
                self._end(attempt, outcome_of(attempt.ticket, error))

    # Stopping

    def _goes_on(self) -> bool:
        """Whether it is still running, now that it has obeyed any request to stop."""
        if self._control.stopped:
            self._stop()
        return self.phase is Phase.RUNNING

    def _control_changed(self) -> None:
        if self._goes_on():
            self._turn_within(0)

    def _stop(self, error: BaseException | None = None) -> None:
        self.error = self.error or error
        if self.phase is Phase.RUNNING:
            self.phase = Phase.STOPPED
            for attempt in self._live:
                if attempt.work is not None and attempt.work is not asyncio.current_task():
                    attempt.work.cancel()
            self._turn_within(0)

    async def _watched(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        """The run would wait for ever on an aide that had died."""
        try:
            await work()
        except asyncio.CancelledError:
            if self.phase is Phase.RUNNING:
                self._stop(Halt(f"{name} was cancelled"))
        except BaseException as error:
            self._stop(error)


def _weight(outcome: Outcome) -> int:
    """Roughly the memory that an outcome holds, in units of a small task."""
    return 1 + (len(outcome.items) + len(outcome.follows)) // 32
