"""The engine's heartbeat: commit what has ended, read start tasks, claim more, until nothing is left."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial

from getgo.engine.commit import Committer, discard_files
from getgo.engine.control import Control
from getgo.engine.dispatch import Dispatcher
from getgo.engine.events import Events
from getgo.errors import Halt, UsageError
from getgo.frontier.intake import Intake
from getgo.protocols import Frontier
from getgo.report import Report
from getgo.settings import Settings

BEAT = 0.1
"""Seconds between commits while there is plenty to do."""
_HURRIED = 0.01
_READ_AHEAD = 500
_READ_AHEAD_WHEN_SLOW = 20_000


class Pulse:
    """Says when the next cycle is due."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._event = asyncio.Event()
        self._due = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def within(self, seconds: float) -> None:
        if not seconds:
            self._event.set()
        elif (due := self._loop.time() + seconds) < self._due:
            self.cancel()
            self._due, self._timer = due, self._loop.call_at(due, self._event.set)

    async def wait(self) -> None:
        await asyncio.sleep(0)
        await self._event.wait()
        self._event.clear()
        self.cancel()

    def cancel(self) -> None:
        self._due = math.inf
        if self._timer is not None:
            self._timer.cancel()


class Cycle:
    """Everything that touches the frontier, but for a redirect's claim, happens here in turn."""

    dispatcher: Dispatcher
    committer: Committer

    def __init__(
        self,
        settings: Settings,
        frontier: Frontier,
        intake: Intake,
        control: Control,
        events: Events,
        report: Report,
        *,
        batching: bool,
    ) -> None:
        self._settings = settings
        self._frontier = frontier
        self._intake = intake
        self._control = control
        self._events = events
        self._report = report
        self._batching = batching
        self._pulse = Pulse()
        self._paused = self._over = False
        self._writable = True
        self._began = self._last_read = time.monotonic()
        self._done_at_read = 0

    def soon(self, urgent: bool) -> None:
        """An outcome waits, or tickets run short."""
        if not self._batching or (urgent and (not self.dispatcher.live or self.dispatcher.stopping)):
            self._pulse.within(0)
        elif urgent:
            self._pulse.within(_HURRIED)

    async def run(self) -> None:
        dispatcher = self.dispatcher
        self._control.listen(self._controlled)
        self._controlled()
        pump = partial(self._intake.starts.pump, lambda: self.soon(True))
        aides = [
            asyncio.create_task(self._aide("the runner", dispatcher.run)),
            asyncio.create_task(self._aide("the source of start tasks", pump)),
        ]
        try:
            while not dispatcher.stopping:
                await self._pulse.wait()
                self._pulse.within(BEAT)
                await self._commit()
                if not dispatcher.stopping and await self._refill():
                    break
        except Exception as error:
            dispatcher.stop(error)
        finally:
            self._pulse.cancel()
            if dispatcher.live:
                dispatcher.stop()
            self._over = True
            for aide in aides:
                aide.cancel()
            await asyncio.wait([*aides, *(job.work for job in dispatcher.live if job.work)])
        await self._commit()

    async def _aide(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        """The cycle would wait for ever on an aide that had died."""
        try:
            await work()
        except asyncio.CancelledError:
            if not self._over:
                self.dispatcher.stop(Halt(f"{name} was cancelled"))
        except BaseException as error:
            self.dispatcher.stop(error)

    def _controlled(self) -> None:
        if self._control.stopped:
            self.dispatcher.stop()
        self._pulse.within(0)

    async def _commit(self) -> None:
        outcomes = self.dispatcher.take_outcomes()
        try:
            if self._writable:
                await self.committer.commit(outcomes)
            else:
                discard_files(outcomes)
        except (Halt, UsageError) as error:
            self._writable = False
            self.dispatcher.stop(error)
        self.dispatcher.committed()
        self._report.pending = self._frontier.pending()
        self._report.seconds = time.monotonic() - self._began

    async def _refill(self) -> bool:
        """Returns whether the run is over."""
        dispatcher, control, starts = self.dispatcher, self._control, self._intake.starts
        if control.paused != self._paused:
            self._paused = control.paused
            await self._events.emit("on_pause" if control.paused else "on_resume")
        dispatcher.fail_dropped()
        async with self.committer.lock:
            wanted = self._intake.read() if self._wants_starts() else []
            await self._intake.feed(self._frontier, wanted + control.take())
            if not dispatcher.spent:
                for ticket in await self._frontier.claim(dispatcher.lanes.held):
                    dispatcher.lanes.push(ticket)
            self._report.pending = self._frontier.pending()
            dispatcher.wake.set()
            if not dispatcher.quiet:
                return False
            if dispatcher.spent:
                return True
            if dispatcher.lanes:
                return False
            if starts.on_hand:
                self._pulse.within(0)
                return False
            if not starts.exhausted or not await self._frontier.drained():
                return False
        control.announce(has_room=True, idle=True)
        return not control.accepting and (self._settings.repeat is not None or control.end(unless_added=True))

    def _wants_starts(self) -> bool:
        dispatcher = self.dispatcher
        if not self._intake.starts.on_hand or dispatcher.spent:
            return False
        pending = self._frontier.pending()
        if pending < _READ_AHEAD + self._settings.concurrency or not dispatcher.lanes:
            return True
        if (now := time.monotonic()) - self._last_read < BEAT:
            return False
        # Slots stand idle behind slow hosts; the source may have other hosts further on.
        slow = self._report.done - self._done_at_read < self._settings.concurrency
        self._last_read, self._done_at_read = now, self._report.done
        return slow and dispatcher.has_room and pending < _READ_AHEAD_WHEN_SLOW
