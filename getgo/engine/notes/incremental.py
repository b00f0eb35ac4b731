"""`incremental`: takes a page's rows from the last good run, if nothing says that the page has changed.

Each run writes a notebook of its own, with every page's stamps and the rows of those that led nowhere. Only
the notebook that the baseline names is trusted, so a run that fails changes nothing.

A page may be listed in several places. So one whose stamps so far are all old ones is held back until
nothing else is left to do. It is then queued like any task, and its rows commit exactly as fetched ones do.
"""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from functools import lru_cache
from os.path import exists

import msgspec
from msgspec import Struct

from getgo.counts import CARRIED, HELD_BACK, Count, Examples, Measure
from getgo.engine.context import piped
from getgo.engine.notes.editions import Shelf
from getgo.engine.notes.pad import ticket_as_note, ticket_from_note
from getgo.errors import Halt, ItemError, UsageError
from getgo.failures import outcome_of
from getgo.frontier.scope import Scope
from getgo.frontier.tickets import Tickets
from getgo.items.preserve import Preserver
from getgo.protocols import NO_HOST, Outcome, Scratchpad, Staged, Ticket
from getgo.secrets import Secrets
from getgo.settings import Settings
from getgo.urls import host_of

_MOST_STAMPS = 100
"""A page with more is taken to have changed."""
_ROWS = "rows of "
_UNSTAMPED = Count(Measure.REREAD, "no sitemap date or listing row shows them unchanged")
_UNKEPT = Count(Measure.REREAD, "their rows or files could not be kept")


class _Page(Struct, array_like=True):
    stamps: set[bytes] = set()
    is_leaf: bool = False
    """It gave rows, and no link that is not kept with them."""


_encode = msgspec.msgpack.Encoder().encode
_decode_page = msgspec.msgpack.Decoder(_Page).decode


def keeper_of_rows(settings: Settings, tickets: Tickets) -> Callable[[Outcome, Sequence[Staged]], None]:
    """What sets `kept` in the outcome of a page that led nowhere, given its downloads."""
    preserver = Preserver(Secrets(settings.secrets))

    def keep(outcome: Outcome, files: Sequence[Staged]) -> None:
        ticket = outcome.ticket
        if outcome.items and (outcome.followed or not outcome.links) and ticket.referer:
            counts = [
                (key.measure.value, key.subject, n) for key, n in outcome.counts.items() if not key.example
            ]
            alias = tickets.alias(ticket, outcome.url) if outcome.url != ticket.url else None
            claims, paths = [*outcome.claims, *filter(None, [alias])], [str(each.path) for each in files]
            try:
                outcome.kept = preserver.dumps(
                    (list(outcome.items), counts, claims, outcome.url, paths, list(outcome.followed))
                )
            except ItemError:
                outcome.kept = b""

    return keep


class Carrier:
    """Takes part in the claims and commits of one run."""

    def __init__(
        self, settings: Settings, tickets: Tickets, scope: Scope, shelf: Shelf, scratchpad: Scratchpad
    ) -> None:
        self.shelf = shelf
        self.is_done = False
        """Every page that was held back has been queued."""
        self._settings, self._tickets, self._scope = settings, tickets, scope
        self._notebooks, self._book, self._trusted = shelf.notebooks, shelf.book, shelf.trusted
        self._scratchpad = scratchpad
        self._secrets = Secrets(settings.secrets)
        self._preserver, self._examples = Preserver(self._secrets), Examples()
        self._unpack = lru_cache(2**14)(tickets.codec.unpack)
        self._holding = shelf.trusted is not None
        self._released: AsyncIterator[list[bytes]] | None = None

    async def note(self, outcomes: Sequence[Outcome]) -> None:
        """Before they commit: note their rows and stamps, and hold back their links to unchanged pages."""
        own = {each.ticket.key for each in outcomes if each.ticket.referer}
        stamps = [pair for each in outcomes for pair in each.stamps]
        stamped = {key for key, _ in stamps}
        linked = {ticket.key for each in outcomes for ticket in each.follows} if self._trusted else set()
        fetched = {
            each.ticket.key for each in outcomes if each.kept is not None and each.ticket.host != NO_HOST
        }
        then = await self._read(self._trusted, linked | fetched)
        now = await self._read(self._book, own | stamped | (linked & then.keys()))
        for key, stamp in stamps:
            if len((page := now.setdefault(key, _Page())).stamps) <= _MOST_STAMPS:
                page.stamps.add(stamp)
        notes, held = dict[str, bytes](), dict[str, bytes]()
        for outcome in outcomes:
            ticket = outcome.ticket
            if outcome.kept is not None or ticket.key in now:
                now.setdefault(ticket.key, _Page()).is_leaf = outcome.kept is not None
            if outcome.kept is not None:
                notes[_ROWS + ticket.key.hex()] = outcome.kept
            if ticket.key in fetched and (why := _why_reread(then.get(ticket.key), now[ticket.key])):
                self._examples.count(outcome.counts, why, self._secrets.conceal(ticket.url))
            if self._holding and outcome.follows:
                held |= self._hold_back(outcome, then, now)
            elif outcome.kept is not None:  # It was released, and may link to a page that is about to be.
                for link in outcome.follows:
                    if _is_unchanged(then.get(link.key), now.get(link.key)) and not self._scope.refusal(link):
                        link.host = NO_HOST
        notes |= {key.hex(): _encode(now[key]) for key in (own | stamped) & now.keys()}
        if notes:
            await self._notebooks.write_notes(self._book, notes)
        if held:
            await self._scratchpad.jot(held)

    async def release(self) -> list[Ticket] | None:
        """The next of the pages that were held back, now that all their stamps are in. None at the end."""
        self._holding = False
        self._released = self._released or self._scratchpad.jottings()
        if (notes := await anext(self._released, None)) is None:
            self.is_done = True
            return None
        tickets = [ticket_from_note(each, self._secrets) for each in notes]
        tickets = [each for each in tickets if not self._tickets.knows(each.key)]
        keys = [each.key for each in tickets]
        then, now = await self._read(self._trusted, keys), await self._read(self._book, keys)
        for ticket in tickets:
            if _is_unchanged(then.get(ticket.key), now.get(ticket.key)):
                ticket.host = NO_HOST
        return tickets

    async def carry(self, tickets: Sequence[Ticket]) -> list[Outcome]:
        """The outcomes of released pages that are unchanged. One that has none gets its real host back."""
        self._holding = False
        names = [_ROWS + ticket.key.hex() for ticket in tickets]
        kept = {} if self._trusted is None else await self._notebooks.read_notes(self._trusted, names)
        outcomes = []
        for ticket, name in zip(tickets, names, strict=True):
            if outcome := self._recall(ticket, kept.get(name, b"")):
                outcomes.append(
                    await self._through_pipelines(outcome) if self._settings.pipelines else outcome
                )
            else:
                ticket.host = host_of(ticket.url)
        return outcomes

    def _recall(self, ticket: Ticket, kept: bytes) -> Outcome | None:
        try:
            items, amounts, claims, url, paths, followed = self._preserver.loads(kept)
            self._tickets.task_of(ticket)
            follows = self._follow_again(ticket, followed)
        except (ItemError, UsageError):
            return None
        counts = {Count(Measure(measure), subject): n for measure, subject, n in amounts} | {CARRIED: 1}
        return (
            Outcome(ticket, items, follows, counts=counts, claims=claims, url=url, kept=kept)
            if all(map(exists, paths))
            else None
        )

    def _follow_again(self, ticket: Ticket, followed: list[str]) -> Sequence[Ticket]:
        tickets = self._tickets
        tasks = map(self._unpack, map(str.encode, followed))
        links = [tickets.for_link(task, ticket.depth + 1, ticket.url, False, False) for task in tasks]
        return self._scope.defer_out_of_scope(list(filter(None, links)), tickets, False)

    async def _through_pipelines(self, outcome: Outcome) -> Outcome:
        try:
            for pipeline in self._settings.pipelines:
                outcome.items = await piped(pipeline, outcome.items)
        except Halt:
            raise
        except Exception as error:
            outcome.ticket.host = host_of(outcome.ticket.url)  # A retry fetches it.
            return outcome_of(outcome.ticket, error)
        return outcome

    def _hold_back(
        self, outcome: Outcome, then: dict[bytes, _Page], now: dict[bytes, _Page]
    ) -> dict[str, bytes]:
        held, others = {}, []
        for ticket in outcome.follows:
            old, new = then.get(ticket.key), now.get(ticket.key) or _Page()
            if old and _may_be_carried(old) and new.stamps <= old.stamps and (packed := self._packed(ticket)):
                held[ticket.key.hex()] = ticket_as_note(ticket, packed, self._secrets)
            else:
                others.append(ticket)
        if held:
            outcome.follows, outcome.counts[HELD_BACK] = others, len(held)
        return held

    def _packed(self, ticket: Ticket) -> bytes | None:
        """None for a task that is out of scope tonight, or cannot be stored."""
        try:
            return (
                None
                if self._scope.refusal(ticket)
                else ticket.packed or self._tickets.codec.pack(ticket.task)
            )
        except UsageError:
            return None

    async def _read(self, book: int | None, keys: Collection[bytes]) -> dict[bytes, _Page]:
        if book is None or not keys:
            return {}
        notes = await self._notebooks.read_notes(book, [key.hex() for key in keys])
        return {bytes.fromhex(name): _decode_page(note) for name, note in notes.items()}


def _may_be_carried(page: _Page) -> bool:
    return page.is_leaf and 0 < len(page.stamps) <= _MOST_STAMPS


def _why_reread(then: _Page | None, now: _Page) -> Count | None:
    """For a page that was fetched. None if it is new or has changed."""
    if then and then.is_leaf and not (then.stamps or now.stamps):
        return _UNSTAMPED
    return _UNKEPT if _is_unchanged(then, now) else None


def _is_unchanged(then: _Page | None, now: _Page | None) -> bool:
    return then is not None and now is not None and _may_be_carried(then) and then.stamps == now.stamps
