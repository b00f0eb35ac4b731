"""What a crawl's owner has asked for, in a form that any thread may write and the engine reads."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from getgo.errors import UsageError
from getgo.protocols import AnyTask


class Control:
    """Outlives the runs of a repeating crawl."""

    def __init__(self, *, accepting: bool) -> None:
        self.accepting = accepting
        """More tasks may be added, so having none is no reason to end."""
        self.paused = False
        self.stopped = False
        self.has_room = asyncio.Event()
        """The added tasks are under way, or wait only for a busy host."""
        self.idle = asyncio.Event()
        """Every task so far has ended."""
        self._added: list[tuple[AnyTask, bool]] = []
        self.ended = False
        self._lock = threading.Lock()
        self._notify: Callable[[], object] = lambda: None

    def listen(self, changed: Callable[[], None]) -> None:
        """Have `changed` called in this loop after each change."""
        loop = asyncio.get_running_loop()
        self._notify = lambda: loop.call_soon_threadsafe(changed)

    def set(self, **flags: bool) -> None:
        """Change `accepting`, `paused` or `stopped`. This takes no lock, so a signal handler may call it."""
        vars(self).update(flags)
        with suppress(RuntimeError):  # The loop has closed, with the crawl.
            self._notify()

    async def unless_stopped(self, work: Coroutine[Any, Any, object]) -> None:
        """Await `work`, but give it up as soon as the crawl is stopped."""
        task = asyncio.create_task(work)

        def check() -> None:
            if self.stopped:
                task.cancel()

        self.listen(check)
        self.set()
        try:
            await task
        except asyncio.CancelledError:
            if not self.stopped:
                raise

    @property
    def untaken(self) -> int:
        return len(self._added)

    def add(self, task: AnyTask, again: bool) -> None:
        with self._lock:
            if self.ended:
                raise UsageError("the crawl has ended, so it takes no more tasks")
            self._added.append((task, again))
            self.has_room.clear()
            self.idle.clear()
        self.set()

    def take(self) -> list[tuple[AnyTask, bool]]:
        with self._lock:
            added, self._added = self._added, []
        return added

    def announce(self, *, has_room: bool, idle: bool) -> None:
        with self._lock:
            if has_room and not self._added:
                self.has_room.set()
            if idle and not self._added:
                self.idle.set()

    def end(self, *, unless_added: bool = False) -> bool:
        """Take no more tasks, and release whoever waits."""
        with self._lock:
            if unless_added and self._added:
                return False
            self.ended = True
        self.has_room.set()
        self.idle.set()
        return True
