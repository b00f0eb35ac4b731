"""Measures how long the event loop itself is held up, so that no host is blamed for it."""

import asyncio
from collections.abc import Callable
from time import monotonic

_TICK = 0.02


class Lag:
    """The summed lateness of a timer that runs for as long as it is being read. It calls `on_tick`."""

    def __init__(self, on_tick: Callable[[], None] = lambda: None) -> None:
        self._on_tick = on_tick
        self._total = self._due = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self.watchers = 0
        """The timer stops when this is 0."""

    def clock(self, now: float) -> float:
        """`now` without the delays so far. Only the difference between two readings means anything."""
        if self._timer is None:
            self._arm(now)
        return (self._due if now > self._due else now) - self._total

    def _arm(self, now: float) -> None:
        self._due = now + _TICK
        self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick)

    def _tick(self) -> None:
        now = monotonic()
        self._total += max(now - self._due, 0)
        self._timer = None
        if self.watchers:
            self._arm(now)
            self._on_tick()
