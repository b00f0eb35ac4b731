"""`check_links`: has every link checked once, and lists the dead ones with the pages that link to them.

Each task leaves a note of how it ended and where it points. They are joined when the run ends, so it makes
no difference in what order, run or machine a link and its target were met.
"""

from collections.abc import AsyncIterator, Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct

from getgo.counts import LINKS, SkipKind
from getgo.discover.check import CheckLink
from getgo.errors import BadURL, FetchError, StatusError
from getgo.failures import skipped
from getgo.fetch.faults import PROXY_ERROR
from getgo.fetch.policies.breaker import GIVEN_UP
from getgo.frontier.tickets import Tickets
from getgo.protocols import Outcome, Scratchpad
from getgo.report import LISTED, MOST_LINKING, DeadLink, Report, printable
from getgo.secrets import Secrets
from getgo.settings import Settings

_REMEMBERED = 2**16
_MARK = 8
"""How many bytes of a link's key stand for it in a note."""
_UNFETCHED = (SkipKind.OUT_OF_SCOPE, SkipKind.TOO_DEEP, SkipKind.TRAP)
_TOO_LARGE = "body too large"
_NO_ANSWER = ("robots.txt unreachable", "long Retry-After", PROXY_ERROR, GIVEN_UP)
_REFUSING = (401, 403, 405, 406, 407, 429, 451, 999)


class _Note(Struct, array_like=True):
    url: str
    mark: bytes
    referer: str | None
    cause: str | None
    """Why it is dead, if it is."""
    marks: bytes
    """Those of the page's links, end to end."""


class Auditor:
    """Takes part in the commits of one run."""

    def __init__(self, settings: Settings, tickets: Tickets, scratchpad: Scratchpad) -> None:
        self._tickets, self._scratchpad, self._secrets = tickets, scratchpad, Secrets(settings.secrets)
        self._key_of = lru_cache(_REMEMBERED)(self._key)
        self._covered: set[bytes] = set()
        """The keys of checks that some other task makes needless."""

    def interpret(self, outcome: Outcome) -> Outcome:
        """Whatever a check is answered is a finding, and no failure of the run."""
        ticket, failure = outcome.ticket, outcome.failure
        if type(ticket.task) is not CheckLink:
            return outcome
        if outcome.skipped and outcome.skipped.kind is SkipKind.NOT_A_PAGE:
            return Outcome(ticket)
        if failure and isinstance(failure.error, FetchError):
            if failure.cause == _TOO_LARGE:
                return Outcome(ticket)
            if _cause_of_death(outcome):
                return skipped(ticket, SkipKind.DEAD, failure.cause)
            return skipped(ticket, SkipKind.UNCHECKED, f"{SkipKind.UNCHECKED}: {failure.cause}")
        return outcome

    async def note(self, outcomes: Sequence[Outcome]) -> None:
        """Before they commit: note these outcomes, and add checks of their links to their follow-ups."""
        if len(self._covered) > 4 * _REMEMBERED:
            self._covered.clear()
        for outcome in outcomes:
            self._covered.update(self._key_of(each.url) for each in (outcome.ticket, *outcome.follows))
        notes = {each.ticket.key.hex(): msgspec.msgpack.encode(self._take_up(each)) for each in outcomes}
        await self._scratchpad.jot(notes)

    async def conclude(self, report: Report) -> None:
        """Enter the dead links of the whole crawl."""
        dead: dict[bytes, DeadLink] = {}
        referers: dict[bytes, str | None] = {}
        async for note in self._notes():
            if note.cause and note.mark not in dead:
                if len(dead) == LISTED:
                    report.warnings.append(f"there are more dead links than the {LISTED:,} that are listed")
                    break
                dead[note.mark], referers[note.mark] = DeadLink(note.url, note.cause), note.referer
        pages: dict[bytes, set[str]] = {mark: set() for mark in dead}
        if dead:
            async for note in self._notes():
                marks = (note.marks[at : at + _MARK] for at in range(0, len(note.marks), _MARK))
                for mark in dead.keys() & marks:
                    dead[mark].count += note.url not in pages[mark]
                    if len(pages[mark]) < MOST_LINKING:
                        pages[mark].add(note.url)
        for mark, link in dead.items():
            link.pages = sorted(pages[mark] or filter(None, [referers[mark]]))
            link.count = link.count or len(link.pages)
        report.dead_links = sorted(dead.values(), key=lambda link: link.url)

    def _take_up(self, outcome: Outcome) -> _Note:
        ticket, covered, knows = outcome.ticket, self._covered, self._tickets.knows
        links = {self._key_of(url): url for url in outcome.linked}
        links.pop(b"", None)
        due = [(url, outcome.url) for key, url in links.items() if key not in covered and not knows(key)]
        skip = outcome.skipped
        if skip and skip.kind in _UNFETCHED and ticket.referer and type(ticket.task) is not CheckLink:
            due.append((ticket.url, ticket.referer))
        if due:
            checks = [self._tickets.for_link(CheckLink(url), 1, page, False, False) for url, page in due]
            outcome.follows = [*outcome.follows, *filter(None, checks)]
            outcome.counts[LINKS] = outcome.counts.get(LINKS, 0) + len(checks)
        return _Note(
            self._shown(outcome.url or ticket.url),
            self._key_of(ticket.url)[:_MARK],
            ticket.referer and self._shown(ticket.referer),
            _cause_of_death(outcome),
            b"".join([key[:_MARK] for key in links]),
        )

    def _key(self, url: str) -> bytes:
        try:
            return self._tickets.key_of(CheckLink(url))
        except BadURL:
            return b""

    def _shown(self, url: str) -> str:
        return printable(self._secrets.conceal(url))

    async def _notes(self) -> AsyncIterator[_Note]:
        decode = msgspec.msgpack.Decoder(_Note).decode
        async for notes in self._scratchpad.jottings():
            for note in notes:
                yield decode(note)


def _cause_of_death(outcome: Outcome) -> str | None:
    if skip := outcome.skipped:
        return skip.reason if skip.kind in (SkipKind.MISSING, SkipKind.DEAD) else None
    error = outcome.failure and outcome.failure.error
    if not isinstance(error, FetchError) or error.cause in (_TOO_LARGE, *_NO_ANSWER):
        return None
    return None if isinstance(error, StatusError) and error.status in _REFUSING else error.cause
