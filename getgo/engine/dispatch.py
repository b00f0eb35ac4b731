"""Starts tasks as fast as the limits allow, and gathers their outcomes."""

import asyncio
import math
import time
from collections.abc import Callable

from getgo.engine.attempt import Job, Stages
from getgo.engine.control import Control
from getgo.engine.queues import HostQueues
from getgo.errors import UsageError
from getgo.failures import failure_of
from getgo.fetch.policies.throttle import Throttle
from getgo.protocols import Outcome, Runner, Ticket

MOST_WAITING = 1000
"""How many tasks may sleep for their hosts' sake, beyond those at work."""


class Dispatcher:
    """Hands tickets to the runner. It asks for a commit through `soon(urgent)`."""

    def __init__(
        self,
        stages: Stages,
        runner: Runner,
        throttle: Throttle,
        control: Control,
        soon: Callable[[bool], None],
        backlog: int,
    ) -> None:
        self.lanes = HostQueues(stages.settings.per_host)
        self.live: set[Job] = set()
        self._stopped = False
        self.error: BaseException | None = None
        """What stopped the run, if anything did."""
        self.wake = asyncio.Event()
        self._outcomes: list[Outcome] = []
        self._retrying: set[bytes] = set()
        self._uncommitted = 0
        self._stages = stages
        self._runner = runner
        self._throttle = throttle
        self._control = control
        self._soon = soon
        self._backlog = backlog
        self._concurrency = stages.settings.concurrency
        self._pages_left = math.inf if stages.settings.max_pages is None else stages.settings.max_pages
        self._last_end = time.monotonic()
        throttle.on_wait = self.wake.set

    @property
    def stopping(self) -> bool:
        return self._stopped or self._control.stopped

    @property
    def spent(self) -> bool:
        """No further task will start."""
        return self.stopping or self._pages_left <= 0

    @property
    def quiet(self) -> bool:
        """No task is under way or waits to be committed."""
        return not self.live and not self._outcomes

    @property
    def has_room(self) -> bool:
        """Another task could start, were there one on a host with room."""
        live = len(self.live)
        return (
            live - self._throttle.waiting < self._concurrency
            and live < self._concurrency + MOST_WAITING
            and self._uncommitted < self._backlog
            and not (self._control.paused or self.spent)
        )

    async def run(self) -> None:
        while True:
            self.wake.clear()
            while self.has_room and (ticket := self.lanes.pop()):
                if ticket.host not in self.lanes.held:
                    self._soon(True)
                if job := self._admit(ticket):
                    try:
                        await self._runner.run(job)
                    except Exception as error:
                        if job.work is None:
                            job.fail(error)
                        else:
                            self.stop(error)
            if self._control.accepting:
                waiting = len(self.lanes)
                room = self.spent or not waiting or (self.has_room and waiting < MOST_WAITING)
                self._control.announce(has_room=room, idle=False)
            await self.wake.wait()

    def requeue(self, ticket: Ticket) -> None:
        self._pages_left += 1
        self._retrying.add(ticket.key)
        self.lanes.push(ticket)

    def take_outcomes(self) -> list[Outcome]:
        """The outcomes so far. They hold back new tasks until `committed`."""
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def committed(self) -> None:
        self._uncommitted = sum(map(_weight, self._outcomes))
        self.wake.set()

    def fail_dropped(self) -> None:
        """Fail the tasks that a user's runner has sat on for longer than any fetch can take."""
        settings = self._stages.settings
        if not self.live or any(job.work for job in self.live):
            self._last_end = time.monotonic()
        elif time.monotonic() - self._last_end > settings.timeout * (settings.retries + 1):
            for job in list(self.live):
                job.fail(UsageError(f"{type(self._runner).__name__} took the task and never ran it"))

    def fetched(self, job: Job, /) -> None:
        self.lanes.release(job.ticket.host)
        self.wake.set()

    def ended(self, job: Job, outcome: Outcome, /) -> None:
        self.live.discard(job)
        self._last_end = time.monotonic()
        self._gather(outcome)
        self.wake.set()

    def stop(self, error: BaseException | None = None, /) -> None:
        """Cancel the tasks under way, which stay pending. Those that have ended are still committed."""
        self.error = self.error or error
        if not self._stopped:
            self._stopped = True
            for job in self.live:
                if job.work is not None and job.work is not asyncio.current_task():
                    job.work.cancel()
            self._soon(True)

    def _admit(self, ticket: Ticket) -> Job | None:
        try:
            self._stages.tickets.task_of(ticket)
        except Exception as error:
            outcome = Outcome(ticket, failure=failure_of(ticket, error))
        else:
            if (reason := self._stages.scope.refusal(ticket)) is None:
                self._pages_left -= 1
                self.live.add(job := Job(ticket, self._stages, self, retry=ticket.key in self._retrying))
                self._retrying.discard(ticket.key)
                return job
            outcome = Outcome(ticket, skipped=reason)
        self.lanes.release(ticket.host)
        self._gather(outcome)
        return None

    def _gather(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        self._uncommitted += _weight(outcome)
        self._soon(
            outcome.failure is not None
            or outcome.ticket.host not in self.lanes.held
            or self._uncommitted * 2 >= self._backlog
            or self.spent
        )


def _weight(outcome: Outcome) -> int:
    """Roughly the memory that an outcome holds, in units of a small task."""
    return 1 + (len(outcome.items) + len(outcome.follows)) // 32
