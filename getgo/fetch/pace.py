"""How much load one host takes, learnt from its answers. The caller gives the time."""

import math
from collections import deque

_CLUSTER = 4
"""Refusals of two URLs within this many answers are about load. A lone one is about its URL."""
_WARM_UP = 16
_FASTEST_GAP = 0.0005
_SLOWEST_GAP = 10.0
_FIRST_GAP = 0.1
_LONGEST_PAUSE = 2.0


class Pace:
    """A limit on requests in flight and a gap between them: cut when the host suffers, regained after."""

    def __init__(self, per_host: int, delay: float) -> None:
        self.limit: float = per_host
        self.delay = delay
        """The least gap: the user's `delay`, or the site's Crawl-delay."""
        self.gap = 0.0
        self.held_until = self.last_start = -math.inf
        self._most = per_host
        self._cut_at = self._halved_at = -math.inf
        self._cuts = self._barren_cuts = self._served_since_cut = 0
        self._costly = False
        self._served_at: deque[float] = deque(maxlen=256)
        self._refused: dict[str, None] = {}
        self._last_refused = ""
        self._since_refusal = _CLUSTER
        self._usual = 0.0
        self._timed = self._slow_run = 0

    def opens_at(self, url: str) -> float:
        """When a request for `url` may start. One that was refused waits longer, so as not to be again."""
        gap = 2 * self.gap if url in self._refused else self.gap
        return max(self.held_until, self.last_start + max(gap, self.delay))

    def served(self, url: str, now: float) -> None:
        """The host answered without pushing back."""
        self._served_at.append(now)
        self._since_refusal += 1
        if self._refused:
            self._refused.pop(url, None)
        if self.gap:
            self._served_since_cut += 1
            self.gap /= 1 + self._growth()
            if self.gap < _FASTEST_GAP:
                self.gap = self._cuts = 0

    def timed(self, seconds: float, started: float, now: float) -> None:
        """A request took the host this long. Three slow ones in a row halve the limit."""
        self._timed += 1
        if self._timed > _WARM_UP and seconds > 2 * self._usual + 0.1:
            self._slow_run += 1
            if self._slow_run >= 3:
                self._halve(started, now, least=self._most / 4)
        else:
            self._slow_run = 0
            if self.limit < self._most:
                self.limit = min(self._most, self.limit + 0.25)
        # What lasts becomes usual, so a host that stays slow at any load gets its limit back.
        self._usual += (seconds - self._usual) * (1 / self._timed if self._timed <= _WARM_UP else 0.02)

    def refused(self, url: str, started: float, now: float, retry_after: float | None) -> None:
        """The host answered 429 or 503 to a request that began at `started`."""
        again = url in self._refused
        clustered = url != self._last_refused and self._since_refusal < (1 if again else _CLUSTER)
        self._last_refused, self._since_refusal = url, 0
        self._refused[url] = None
        if len(self._refused) > 256:
            del self._refused[next(iter(self._refused))]
        if not again:
            self._halve(started, now, least=1)
        if retry_after:
            self.held_until = max(self.held_until, now + retry_after)
        if started > self._cut_at and (clustered or (retry_after and self.gap and not again)):
            self._costly = bool(retry_after)
            self._cut(now)

    def _halve(self, started: float, now: float, least: float) -> None:
        if started > self._halved_at:
            self._halved_at = now
            self.limit = min(self.limit, max(1, least, self.limit / 2))

    def _cut(self, now: float) -> None:
        if not self.gap:
            self.gap = min(self._served_gap(now, 1.0), _FIRST_GAP)
            self._cuts, self._barren_cuts = 1, 0
        elif self._served_since_cut:
            served = self._served_gap(now, max(1.0, 10 * self.gap))
            self.gap = min(max(served, 1.12 * self.gap), 2 * self.gap, _SLOWEST_GAP)
            self._cuts, self._barren_cuts = self._cuts + 1, 0
        else:
            # Nothing got through, so a quota is spent or the host is down. That says nothing about its rate.
            self._barren_cuts = min(self._barren_cuts + 1, 10)
            self.held_until = max(self.held_until, now + min(0.1 * 1.5**self._barren_cuts, _LONGEST_PAUSE))
        self._cut_at, self._served_since_cut = now, 0

    def _served_gap(self, now: float, window: float) -> float:
        """The mean gap between the answers of the last `window` seconds."""
        count = sum(at > now - window for at in self._served_at)
        if count == self._served_at.maxlen:
            window = now - self._served_at[0]
        return max(window / max(count, 1), _FASTEST_GAP)

    def _growth(self) -> float:
        """The share by which one good answer raises the rate."""
        if self._cuts == 1:
            return 0.03  # The first gap is a guess.
        # Where each refusal costs a Retry-After, stay just under the rate that drew it for a long while.
        return min(0.015, 3e-6 * self._served_since_cut) if self._costly else 0.015
