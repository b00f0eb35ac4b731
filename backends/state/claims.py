"""How much a worker claims: about half a second of work on each host, and no more."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Mapping

from getgo.backends.state.records import ClaimSize
from getgo.protocols import Ticket
from getgo.settings import Settings

MOST = 2048
"""Tasks in one claim, and waiting for one host."""
MOST_HELD = 50_000
WINDOW = 0.25


class ClaimSizer:
    """The tickets that a worker holds, and the pace at which it ends them.

    Claims start small and grow with that pace. So other machines find work, a slow host's backlog stays
    in the store, and a worker's death casts suspicion on few tasks.
    """

    def __init__(self, settings: Settings) -> None:
        self.hosts: dict[bytes, str] = {}
        """The host of each ticket held, by key."""
        self._room = min(MOST, 2 * settings.per_host)
        self._total = 2 * settings.concurrency
        self._recent, self._earlier = Counter[str](), Counter[str]()
        self._turned = time.monotonic()

    def want(self, unstarted: Mapping[str, int]) -> ClaimSize | None:
        """What to claim, given the tickets that have not started. None if they are enough."""
        now = time.monotonic()
        if now - self._turned > WINDOW:
            self._earlier = self._recent if now - self._turned < 4 * WINDOW else Counter()
            self._recent, self._turned = Counter(), now
        pace = self._recent + self._earlier
        # A host with nothing under way has tickets that could start now. Any other may just be slow.
        holding = Counter(self.hosts.values())
        spare = sum(count for host, count in unstarted.items() if count >= holding[host])
        total = min(MOST, max(self._total, pace.total()) - spare, MOST_HELD - len(self.hosts))
        if total <= 0:
            return None
        rooms = {}
        for host in unstarted.keys() | pace.keys():
            full, waiting = min(MOST, max(self._room, 2 * pace[host])), unstarted.get(host, 0)
            rooms[host] = full - waiting if waiting <= full // 2 else 0
        return ClaimSize(total, self._room, rooms)

    def take(self, tickets: Iterable[Ticket]) -> list[Ticket]:
        """Hold `tickets`, and return those that are not running already under a lease that ran out."""
        new = [ticket for ticket in tickets if ticket.key not in self.hosts]
        self.hosts.update((ticket.key, ticket.host) for ticket in new)
        return new

    def end(self, keys: Iterable[bytes]) -> None:
        self._recent.update(self.hosts.pop(key) for key in keys if key in self.hosts)
