"""How much load one host takes, learnt from its answers. The caller gives the time."""

import math
from collections import deque

_WARM_UP = 16
_FASTEST_GAP = 0.0005
_SLOWEST_GAP = 10.0
_FIRST_GAP = 0.1
_TELLING_BURST = 16
"""Fewer answers than this before the first refusals show an allowance for bursts, and not a rate."""
_LONGEST_PAUSE = 2.0
_TWICE, _OFTEN, _MOSTLY = 0.2, 0.4, 0.85
"""Shares of refusals among about the last eight answers."""
_PATIENCE = 10
"""After this many pauses with nothing served, a URL that answers 503 again earns no more."""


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
        self._pauses = self._served_since_cut = 0
        self._guessed = False
        """Too little was served to tell the host's rate, so it is searched for quickly."""
        self._burst = 0
        """How many answers it gave at once, before it first refused."""
        self._costly = False
        """The last refusal came with a Retry-After."""
        self._flaky = False
        """The host has refused requests whatever their rate."""
        self._refused_share = 0.0
        self._paced_at = self._burst_until = 0.0
        self._served_since_paced = 0
        self._best_rate = 0.0
        """The most answers a second that the host has kept up since it was paced."""
        self._served_at: deque[float] = deque(maxlen=256)
        self._refused: dict[str, int] = {}
        self._last_refused = ""
        self._usual = 0.0
        self._timed = self._slow_run = 0

    def opens_at(self, url: str) -> float:
        """When a request for `url` may start. One that was refused waits longer, so as not to be again."""
        gap = self.gap
        if url in self._refused:  # A Retry-After has been its first wait.
            gap = max(gap, 0.005) * 2.0 ** (self._refused[url] - self._costly)
        return max(self.held_until, self.last_start + max(gap, self.delay))

    def served(self, url: str, started: float, now: float) -> None:
        """The host answered without pushing back."""
        self._served_at.append(now)
        self._refused_share *= 7 / 8
        if self._refused:
            self._refused.pop(url, None)
        if self.gap and started < self._paced_at:
            self._guess(now)  # It was on its way when pacing began, and belongs to what the host took.
            self._burst += started < self._burst_until
        elif self.gap:
            self._served_since_cut += 1
            self._served_since_paced += 1
            self.gap /= 1 + self._growth()
            if self.gap < _FASTEST_GAP:
                self.gap = 0.0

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

    def refused(self, url: str, status: int, retry_after: float | None, started: float, now: float) -> None:
        """The host pushed back on a request that began at `started`."""
        again = url in self._refused
        # A URL that is refused time after time, with no other between, says nothing about the host.
        telling = url != self._last_refused
        self._last_refused = url
        self._refused[url] = min(self._refused.get(url, 0) + 1, 3)
        if len(self._refused) > 256:
            del self._refused[next(iter(self._refused))]
        if not again:
            self._halve(started, now, least=1)
        if retry_after:
            self.held_until = max(self.held_until, now + retry_after)
        if not telling:
            return
        self._refused_share += (1 - self._refused_share) / 8
        if started <= self._cut_at:
            return
        if not self.gap:
            explicit = not again and (retry_after or status == 429)
            if self._refused_share > (_MOSTLY if self._flaky else _TWICE if explicit else _OFTEN):
                self._begin(started, now)
        elif not self._served_since_cut:
            # A quota is spent or the host is down, which says nothing about its rate.
            if self._pauses < _PATIENCE or status == 429 or not again:
                self._pause(now)
        elif not again or (status == 429 and self._refused_share > _OFTEN):
            self._cut(now)
        self._costly = bool(retry_after)

    def _halve(self, started: float, now: float, least: float) -> None:
        if started > self._halved_at:
            self._halved_at = now
            self.limit = min(self.limit, max(1, least, self.limit / 2))

    def _begin(self, started: float, now: float) -> None:
        self._burst, self._burst_until = sum(at > now - 1 for at in self._served_at), started + 0.01
        self._paced_at, self._served_since_paced, self._best_rate = now, 0, 0.0
        self._restart(_FIRST_GAP, now)
        self._guess(now)

    def _guess(self, now: float) -> None:
        """Most limits are by the second, so go a little under what the last second served."""
        self.gap = min(self.gap, 1.06 * self._served_gap(now, 1.0))
        self._guessed = self.gap > 1 / _TELLING_BURST

    def _pause(self, now: float) -> None:
        self._pauses = min(self._pauses + 1, _PATIENCE)
        self.held_until = max(self.held_until, now + min(0.1 * 1.5**self._pauses, _LONGEST_PAUSE))
        self._cut_at = now

    def _cut(self, now: float) -> None:
        # A quick search overshoots. Where each refusal costs a Retry-After, one step back must suffice.
        refill = self._refill_gap() if self._costly and self._guessed else 0.0
        self._guessed = False
        # Two answers may have come from a quota that was saved up.
        self._best_rate = max(self._best_rate, (self._served_since_paced - 2) / (now - self._paced_at))
        if refill:
            self._restart(min(1.03 * max(refill, self.gap), 5 * self.gap, _SLOWEST_GAP), now)
        elif self.gap * self._best_rate > 1.5:
            # It refuses at a rate well under one that it has served, so load is not the cause.
            self._flaky = True
            self._restart(0.0, now)
        else:
            # The time for which the host was left alone says nothing about its rate.
            served = 0.95 * self._served_gap(now, min(max(1.0, 6 * self.gap), now - self.held_until))
            step = 1.2 if self._costly and self._served_since_cut < 30 else 1.1
            self._restart(min(max(served, step * self.gap), 2 * self.gap, _SLOWEST_GAP), now)

    def _restart(self, gap: float, now: float) -> None:
        self.gap, self._cut_at = gap, now
        self._pauses = self._served_since_cut = 0

    def _served_gap(self, now: float, window: float) -> float:
        """The mean gap between the answers of the last `window` seconds."""
        count = sum(at > now - window for at in self._served_at)
        if count == self._served_at.maxlen:
            window = now - self._served_at[0]
        return max(window / max(count, 1), _FASTEST_GAP)

    def _refill_gap(self) -> float:
        """The gap that the host has proved it keeps up, once its burst is discounted; 0 if there is none."""
        times = [at for at in reversed(self._served_at) if at > self._paced_at]
        spans = enumerate(times[max(self._burst, 1) :], 1)
        return min(((times[0] - at) / count for count, at in spans), default=0.0)

    def _growth(self) -> float:
        """The share by which one good answer raises the rate."""
        if self._guessed:
            return 0.07 if self._costly else 0.03
        # Linger just under the rate that was refused, and longer where a refusal costs a Retry-After.
        return min(0.03, (2e-8 if self._costly else 1e-5) * self._served_since_cut**2)
