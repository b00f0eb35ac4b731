"""Links that run last, and only if no other task has stood in for them.

A page that asks for its parent may also be reached by a link that gives none, such as from a related post.
Whether a better link exists is known only at the end. Until then both leave notes, so it makes no difference
in what order, run or machine they were met.
"""

from collections.abc import Iterable, Sequence

from getgo.engine.notes.pad import ticket_as_note, ticket_from_note
from getgo.frontier.tickets import Tickets
from getgo.protocols import Frontier, Outcome, Routed, Scratchpad, Ticket
from getgo.secrets import Secrets

_KEY = 16


class Reserves:
    """Takes part in the commits of one run."""

    def __init__(self, tickets: Tickets, scratchpad: Scratchpad, secrets: Secrets) -> None:
        self.is_done = False
        self._tickets, self._scratchpad, self._secrets = tickets, scratchpad, secrets
        self._notes: dict[str, bytes] = {}
        self._held: set[bytes] = set()
        self._is_loaded = False
        """The notes of the whole crawl have been read into the next two, which are then kept up."""
        self._needless: set[bytes] = set()
        self._waiting: dict[bytes, bytes] = {}

    def _stand_in(self, ticket: Ticket, url: str) -> None:
        """Note that the ticket's task has tried to read the page at `url`."""
        if isinstance(task := ticket.task, Routed) and (reserve := task.reserve_at(url)):
            key = self._tickets.key_of(reserve)
            self._notes[f"read {key.hex()}"] = key

    async def note(self, outcomes: Sequence[Outcome]) -> None:
        """Before they commit: take the reserves out of their follow-ups."""
        for outcome in outcomes:
            if outcome.failure is None:  # One that was carried over has not been unpacked.
                self._tickets.task_of(outcome.ticket)
            for url in {outcome.ticket.url, outcome.url or outcome.ticket.url}:
                self._stand_in(outcome.ticket, url)
            for each in outcome.follows:
                if each.in_reserve and not (each.second_look or each.key in self._held):
                    self._held.add(each.key)
                    note = ticket_as_note(
                        each, each.packed or self._tickets.codec.pack(each.task), self._secrets
                    )
                    self._notes[f"held {each.key.hex()}"] = each.key + note
            outcome.follows = [each for each in outcome.follows if not each.in_reserve]
        notes, self._notes = self._notes, {}
        if notes:
            await self._scratchpad.jot(notes)
        if self._is_loaded:
            self._take_in(notes.values())

    async def call_up(self, frontier: Frontier) -> bool:
        """Now that nothing else is left, queue those that are still needed. Returns whether any are."""
        await self._load()
        due = [
            ticket_from_note(data, self._secrets)
            for key, data in self._waiting.items()
            if key not in self._needless
        ]
        self._waiting, self.is_done = {}, not due
        await frontier.add(due)
        return bool(due)

    async def is_needless(self, ticket: Ticket, key: bytes) -> bool:
        """Whether `ticket` is a reserve, and a task has stood in for the one with `key`."""
        if not (isinstance(ticket.task, Routed) and ticket.task.is_reserve):
            return False
        await self._load()
        return key in self._needless

    async def _load(self) -> None:
        if not self._is_loaded:
            async for notes in self._scratchpad.jottings():
                self._take_in(notes)
            self._is_loaded = True

    def _take_in(self, notes: Iterable[bytes]) -> None:
        for note in notes:
            if ticket := note[_KEY:]:
                self._waiting[note[:_KEY]] = ticket
            else:
                self._needless.add(note)
