"""Links that run last, and only if no other task has stood in for them.

A page that asks for its parent may also be reached by a link that gives none, such as from a related post.
Whether a better link exists is known only at the end. Until then both leave notes, so it makes no difference
in what order, run or machine they were met.
"""

from collections.abc import Sequence

import msgspec

from getgo.frontier.tickets import Tickets
from getgo.protocols import RESERVE_NOTE, Frontier, Outcome, Routed, Scratchpad, Ticket
from getgo.secrets import Secrets

_KEY = 16


class Reserves:
    """Takes part in the commits of one run."""

    def __init__(self, tickets: Tickets, scratchpad: Scratchpad, secrets: Secrets) -> None:
        self.needless: set[bytes] = set()
        """The keys that a task has stood in for. It is filled when the first reserves are called up."""
        self.is_done = False
        self._tickets, self._scratchpad, self._secrets = tickets, scratchpad, secrets
        self._notes: dict[str, bytes] = {}
        self._held: set[bytes] = set()
        self._since_call: list[bytes] | None = None

    def stand_in(self, ticket: Ticket, url: str) -> None:
        """Note that the ticket's task has tried to read the page at `url`."""
        if isinstance(task := ticket.task, Routed) and (reserve := task.reserve_at(url)):
            key = self._tickets.key_of(reserve)
            self._notes[f"read {key.hex()}"] = RESERVE_NOTE + key

    async def note(self, outcomes: Sequence[Outcome]) -> None:
        """Before they commit: take the reserves out of their follow-ups."""
        for outcome in outcomes:
            if outcome.failure is None:  # One that was carried over has not been unpacked.
                self._tickets.task_of(outcome.ticket)
            self.stand_in(outcome.ticket, outcome.ticket.url)
            for each in outcome.follows:
                if each.in_reserve and not (each.second_look or each.key in self._held):
                    self._held.add(each.key)
                    self._notes[f"held {each.key.hex()}"] = RESERVE_NOTE + each.key + self._packed(each)
            outcome.follows = [each for each in outcome.follows if not each.in_reserve]
        notes, self._notes = self._notes, {}
        if notes:
            await self._scratchpad.jot(notes)
        if self._since_call is not None:
            self._since_call += notes.values()

    async def call_up(self, frontier: Frontier) -> bool:
        """Now that nothing else is left, queue those that are still needed. Returns whether any was new."""
        if (notes := self._since_call) is None:
            notes = [
                each
                async for some in self._scratchpad.jottings()
                for each in some
                if each[:1] == RESERVE_NOTE
            ]
        self._since_call = []
        self.needless.update(each[1:] for each in notes if len(each) == 1 + _KEY)
        due = [each for each in notes if each[1 : 1 + _KEY] not in self.needless]
        await frontier.add([self._unpacked(each[1 : 1 + _KEY], each[1 + _KEY :]) for each in due])
        self.is_done = not due
        return bool(due)

    def _packed(self, ticket: Ticket) -> bytes:
        packed = ticket.packed or self._tickets.codec.pack(ticket.task)
        texts = [self._secrets.seal(each) for each in (ticket.url, packed.decode(), ticket.referer or "")]
        return msgspec.msgpack.encode((texts, ticket.host, ticket.depth, ticket.priority, ticket.required))

    def _unpacked(self, key: bytes, data: bytes) -> Ticket:
        texts, host, depth, priority, required = msgspec.msgpack.decode(data)
        url, packed, referer = map(self._secrets.unseal, texts)
        return Ticket(key, url, host, None, packed.encode(), depth, priority, referer, required)
