"""Finds the requests that take far longer than the run's others. The caller gives the time."""

import math
from collections import OrderedDict

PATIENCE = 1.0
"""No request is a straggler sooner than this many seconds."""

_TIMES_USUAL = 4
_STEP = 1.1


class Stragglers:
    """Where all requests are slow, as on a full link, none is a straggler: more at once would not help."""

    def __init__(self, most: int) -> None:
        self.count = 0
        self._most = most
        self._watched: OrderedDict[object, float] = OrderedDict()
        """When each began, oldest first."""
        self._limit = PATIENCE
        """Follows `_TIMES_USUAL` times the median time of an answer."""

    def watch(self, key: object, now: float, *, suspect: bool) -> None:
        """A request begins. One that is `suspect` is a straggler from the start."""
        self._watched[key] = -math.inf if suspect else now
        if suspect:
            self._watched.move_to_end(key, last=False)

    def answered(self, seconds: float) -> None:
        """An answer took this long."""
        if seconds * _TIMES_USUAL > self._limit:
            self._limit *= _STEP
        elif self._limit > PATIENCE:
            self._limit /= _STEP

    def release(self, key: object) -> bool:
        """The request has ended. Returns whether it had been found a straggler."""
        if self._watched.pop(key, None) is not None:
            return False
        self.count -= 1
        return True

    def find(self, now: float) -> int:
        """How many have become stragglers since the last call."""
        found = 0
        while self._watched and self.count < self._most:
            key, began = next(iter(self._watched.items()))
            if now - began < self._limit:
                break
            del self._watched[key]
            self.count += 1
            found += 1
        return found
