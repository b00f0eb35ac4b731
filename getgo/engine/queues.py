"""Claimed tickets in one queue per host, so that a busy host holds up no other."""

from collections.abc import Mapping
from heapq import heappop, heappush
from itertools import count

from getgo.protocols import Ticket

_Bid = tuple[int, int, int, str]
"""A host's claim to the next slot: its best ticket's priority, its fetches under way, that ticket's age."""


class HostQueues:
    """Gives the ticket of highest priority; among equals, the oldest on the least busy host with room."""

    def __init__(self, per_host: int) -> None:
        self.held: dict[str, int] = {}
        """How many tickets wait, by host."""
        self._per_host = per_host
        self._wider: dict[str, int] = {}
        self._size = 0
        self._arrivals = count()
        self._queues: dict[str, list[tuple[int, int, Ticket]]] = {}
        self._fetching: dict[str, int] = {}
        self._bids: dict[str, _Bid] = {}
        # A heap of bids. One that has been replaced is dropped when it comes up.
        self._auction: list[_Bid] = []

    def __len__(self) -> int:
        return self._size

    def push(self, ticket: Ticket) -> None:
        entry = (-ticket.priority, next(self._arrivals), ticket)
        queue = self._queues.setdefault(ticket.host, [])
        heappush(queue, entry)
        self.held[ticket.host] = len(queue)
        self._size += 1
        if queue[0] is entry:
            self._bid(ticket.host)

    def pop(self) -> Ticket | None:
        """The next ticket, which takes a place on its host until `release`."""
        while self._auction:
            bid = heappop(self._auction)
            if self._bids.get(host := bid[3]) is not bid:
                continue
            del self._bids[host]
            queue = self._queues[host]
            ticket = heappop(queue)[2]
            self._fetching[host] = bid[1] + 1
            self._size -= 1
            if queue:
                self.held[host] = len(queue)
                self._bid(host)
            else:
                del self._queues[host], self.held[host]
            return ticket
        return None

    def release(self, host: str) -> None:
        if left := self._fetching.pop(host) - 1:
            self._fetching[host] = left
        if host in self._queues:
            self._bid(host)

    def widen(self, more: Mapping[str, float]) -> None:
        """Give these hosts so many places beyond `per_host`, and the others none."""
        before = self._wider
        self._wider = {host: self._per_host + int(places) for host, places in more.items() if places >= 1}
        for host in (before.keys() | self._wider.keys()) & self._queues.keys():
            self._bids.pop(host, None)
            self._bid(host)

    def _bid(self, host: str) -> None:
        if (fetching := self._fetching.get(host, 0)) < self._wider.get(host, self._per_host):
            priority, arrival, _ = self._queues[host][0]
            self._bids[host] = bid = (priority, fetching, arrival, host)
            heappush(self._auction, bid)
            if len(self._auction) > 2 * len(self._bids) + 32:
                self._auction = sorted(self._bids.values())
