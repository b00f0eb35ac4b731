"""One feature's part of a crawl's scratchpad, and tickets that wait on it."""

from collections.abc import AsyncIterator, Mapping

import msgspec

from getgo.protocols import Scratchpad, Ticket
from getgo.secrets import Secrets


class Pad:
    """A `Scratchpad` that sees only the notes with its `letter`."""

    def __init__(self, scratchpad: Scratchpad, letter: str) -> None:
        self._scratchpad, self._letter, self._mark = scratchpad, letter, letter.encode()

    async def jot(self, notes: Mapping[str, bytes], /) -> None:
        await self._scratchpad.jot({self._letter + name: self._mark + note for name, note in notes.items()})

    async def jottings(self) -> AsyncIterator[list[bytes]]:
        async for notes in self._scratchpad.jottings():
            yield [each[1:] for each in notes if each[:1] == self._mark]


def ticket_as_note(ticket: Ticket, packed: bytes, secrets: Secrets) -> bytes:
    """A link's ticket with its `packed` task, and no secret."""
    texts = [secrets.seal(each) for each in (ticket.url, packed.decode(), ticket.referer or "")]
    return msgspec.msgpack.encode(
        (ticket.key, texts, ticket.host, ticket.depth, ticket.priority, ticket.required)
    )


def ticket_from_note(note: bytes, secrets: Secrets) -> Ticket:
    key, texts, host, depth, priority, required = msgspec.msgpack.decode(note)
    url, packed, referer = map(secrets.unseal, texts)
    return Ticket(key, url, host, None, packed.encode(), depth, priority, referer, required)
