"""Claimed tickets in one queue per host, so that a busy host holds up no other."""

from heapq import heappop, heappush
from itertools import count

from getgo.ledger import Ticket


class Lanes:
    """Gives the ticket of highest priority, then the oldest, among the hosts that have room."""

    def __init__(self, per_host: int) -> None:
        self.held: dict[str, int] = {}
        """How many tickets wait, by host."""
        self._per_host = per_host
        self._size = 0
        self._arrivals = count()
        self._queues: dict[str, list[tuple[int, int, Ticket]]] = {}
        self._fetching: dict[str, int] = {}
        # The head of each host's queue. One that is no longer the head is dropped when it comes up.
        self._heads: list[tuple[int, int, Ticket]] = []
        self._full: set[str] = set()

    def __len__(self) -> int:
        return self._size

    def push(self, ticket: Ticket) -> None:
        host = ticket.host
        entry = (-ticket.priority, next(self._arrivals), ticket)
        queue = self._queues.setdefault(host, [])
        heappush(queue, entry)
        self.held[host] = len(queue)
        self._size += 1
        if queue[0] is entry and host not in self._full:
            heappush(self._heads, entry)

    def pop(self) -> Ticket | None:
        """The next ticket, which takes a place on its host until `release`."""
        while self._heads:
            entry = heappop(self._heads)
            host = entry[2].host
            queue = self._queues.get(host)
            if not queue or queue[0] is not entry:
                continue
            fetching = self._fetching.get(host, 0)
            if fetching >= self._per_host:
                self._full.add(host)
                continue
            self._fetching[host] = fetching + 1
            self._size -= 1
            heappop(queue)
            if queue:
                self.held[host] = len(queue)
                heappush(self._heads, queue[0])
            else:
                del self._queues[host], self.held[host]
            return entry[2]
        return None

    def release(self, host: str) -> None:
        if left := self._fetching.pop(host) - 1:
            self._fetching[host] = left
        if host in self._full:
            self._full.remove(host)
            if queue := self._queues.get(host):
                heappush(self._heads, queue[0])
