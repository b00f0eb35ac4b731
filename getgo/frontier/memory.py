"""The frontier of a crawl that lives in one process."""

from collections.abc import Mapping, Sequence

from getgo.awaiting import settled
from getgo.protocols import Outcome, SharedHostLimits, Ticket, Tx
from getgo.report import CrawlTotals, Guarantee


class MemoryFrontier:
    """Remembers every key, and hands each new ticket straight to the engine's queues."""

    durable = False
    guarantee: Guarantee | None = None
    host_limits: SharedHostLimits | None = None
    warnings: Sequence[str] = ()

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._claimants: dict[bytes, bytes] = {}
        self._unclaimed: list[Ticket] = []
        self._claimed = 0

    async def open(self, name: str, starts: bytes | None, rules: str | None = None, /) -> CrawlTotals | None:
        return None

    def knows(self, key: bytes, /) -> bool:
        return key in self._seen

    async def add(self, tickets: Sequence[Ticket], /) -> None:
        for ticket in tickets:
            if ticket.key not in self._seen:
                self._seen.add(ticket.key)
                self._unclaimed.append(ticket)

    async def claim(self, held: Mapping[str, int], /) -> Sequence[Ticket]:
        tickets, self._unclaimed = self._unclaimed, []
        self._claimed += len(tickets)
        return sorted(tickets, key=lambda ticket: -ticket.priority)

    async def claim_redirect(self, key: bytes, ticket: Ticket, /) -> bool:
        if key not in self._seen:
            self._seen.add(key)
            self._claimants[key] = ticket.key
        return self._claimants.get(key) == ticket.key

    async def commit(self, outcomes: Sequence[Outcome], tx: Tx | None, /) -> None:
        if tx is not None:
            await settled(tx.commit())
        self._claimed -= len(outcomes)
        await self.add([ticket for outcome in outcomes for ticket in outcome.follows])

    async def drained(self) -> bool:
        return not self._unclaimed and not self._claimed

    def pending(self) -> int:
        return len(self._unclaimed) + self._claimed

    async def totals(self) -> CrawlTotals | None:
        return None

    async def close(self, finished: bool, /) -> None:
        self._seen.clear()
