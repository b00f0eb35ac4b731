"""Honours `nofollow`, `noindex` and canonical links, after a page has been handled.

A canonical link is only a claim, and often a wrong one. So it is believed only of a page that gives the same
rows as the page that it names.
"""

import asyncio
import re
from array import array
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from getgo.counts import LINKS, Count, Examples, Measure, SkipKind
from getgo.dom.directives import Directives
from getgo.dom.parse import parse_page
from getgo.errors import Halt, ItemError
from getgo.failures import passed_over
from getgo.frontier.tickets import Tickets, digest
from getgo.items.encode import to_json
from getgo.items.shape import fields_of
from getgo.messages.response import Response
from getgo.protocols import KnowsItsSite, Outcome, Ticket
from getgo.settings import Settings
from getgo.verdict.census import is_filled

_REMEMBERED = 5000
_AFTER_URL = re.compile(r"""["'#)\\ ]""")
_NOFOLLOW = Count(Measure.UNFOLLOWED, "nofollow")
_OTHER_ROWS = Count(Measure.IGNORED, "canonical link to a page with other rows")
_NO_ORIGINAL = Count(Measure.IGNORED, "canonical link to a page that is dead, out of scope or not canonical")


class _Likeness(NamedTuple):
    """What tells whether two pages are one."""

    rows: bytes
    """A digest of the rows, less the page's own URLs."""
    words: Sequence[int]
    """Hashes of the page's words, if the rows hold too little else to go by."""

    def matches(self, other: "_Likeness") -> bool:
        fewer, more = sorted((self.words, other.words), key=len)
        return self.rows == other.rows and set(more).issuperset(fewer)


class _Original(NamedTuple):
    """A page that names no other as canonical."""

    key: bytes
    likeness: _Likeness


class Manners:
    """`read` fetches and handles a ticket on the side. `claim` gives one ticket the identity of another."""

    def __init__(
        self,
        settings: Settings,
        tickets: Tickets,
        read: Callable[[Ticket], Awaitable[tuple[Outcome, Response]]],
        claim: Callable[[bytes, Ticket], Awaitable[bool]],
    ) -> None:
        self._settings, self._tickets, self._read, self._claim = settings, tickets, read, claim
        self._examples = Examples()
        self._originals: dict[bytes, _Original | None] = {}
        self._locks = WeakValueDictionary[bytes, asyncio.Lock]()

    def prepare(self, responses: Sequence[Response]) -> None:
        """Before the handler, so that a row's URL does not depend on the link that happened to come first."""
        for response in responses:
            response.url = self._tickets.without_ignored(response.url)

    async def observe(self, outcome: Outcome, response: Response) -> Outcome:
        """`outcome`, less what its page asks crawlers to pass over."""
        ticket, settings = outcome.ticket, self._settings
        if outcome.directives is None:
            return outcome
        outcome, url = self._obey(outcome)
        if not (settings.canonical and outcome.items):
            return outcome
        own = ticket if response.url == ticket.url else self._tickets.moved(ticket, response.url) or ticket
        is_original = True
        for other in dict.fromkeys([url, *self._guesses(ticket, response.url, url)]):
            target = self._tickets.moved(ticket, other) if other and other != response.url else None
            if target and target.key not in (ticket.key, own.key):
                async with self._locks.setdefault(target.key, asyncio.Lock()):
                    likeness = _likeness(outcome, response, settings.parser, target.url)
                    if deferred := await self._defer_to(target, outcome, own, likeness, other == url):
                        return deferred
                is_original &= other != url
        self._tickets.copies.forget(response.url)
        if is_original:
            self._remember(own.key, _Original(own.key, _likeness(outcome, response, settings.parser)))
        return outcome

    def _guesses(self, ticket: Ticket, url: str, named: str | None) -> list[str | None]:
        """Other addresses that may have the page, and would be better to store it under."""
        task, earlier = ticket.task, self._tickets.copies.original_of(url)
        if not isinstance(task, KnowsItsSite):
            return [earlier]
        # Two pages must not each give way to the other.
        earlier = None if earlier and task.plainer(earlier) == url else earlier
        return [None if named == url else task.plainer(url), earlier]

    def _obey(self, outcome: Outcome) -> tuple[Outcome, str | None]:
        """The outcome under `nofollow` and `noindex`, and the page's canonical URL."""
        noindex, nofollow, unendorsed, canonical = outcome.directives or Directives()
        if nofollow or unendorsed:
            kept = []
            for each in outcome.follows:
                if nofollow or each.url in unendorsed:
                    self._examples.count(outcome.counts, _NOFOLLOW, each.url)
                    outcome.counts[LINKS] = outcome.counts.get(LINKS, 1) - 1
                else:
                    kept.append(each)
            outcome.follows = kept
        if noindex and outcome.items:
            return passed_over(outcome, SkipKind.NOINDEX), None
        return outcome, canonical

    async def _defer_to(
        self, target: Ticket, outcome: Outcome, own: Ticket, likeness: _Likeness, is_named: bool
    ) -> Outcome | None:
        """If `target` gives the same rows, they are stored once, as its own; as if the page redirected.

        None if it does not. That is counted if it `is_named` by the page, and not a guess.
        """
        theirs = None if target.key in self._originals else await self._read_original(target)
        original = self._originals.get(target.key)
        if original is None or not original.likeness.matches(likeness):
            why = _OTHER_ROWS if original else _NO_ORIGINAL
            if is_named:
                self._examples.count(outcome.counts, why, f"{own.url} names {target.url}")
            return None
        if original.key not in (own.key, outcome.ticket.key):
            if not await self._claim(original.key, outcome.ticket):
                return passed_over(outcome, SkipKind.NOT_CANONICAL)
            if theirs := theirs or await self._read_original(target):
                outcome.items, outcome.claims = theirs.items, (*theirs.claims, original.key)
                outcome.url, outcome.followed = theirs.url, (*theirs.followed, *outcome.followed)
                outcome.links = max(outcome.links, theirs.links)
                more = {each.key: each for each in (*theirs.follows, *outcome.follows)}
                outcome.follows = list(more.values())
        return outcome

    async def _read_original(self, target: Ticket) -> Outcome | None:
        self._remember(target.key, None)
        try:
            outcome, response = await self._read(target)
            outcome, url = self._obey(outcome)
        except Halt:
            raise
        except Exception:  # The page that named it keeps its rows, whatever is wrong.
            return None
        final = self._tickets.moved(target, response.url) or target
        named = self._tickets.moved(target, url) if url else None
        if named and named.key not in (target.key, final.key):
            return None
        self._remember(target.key, _Original(final.key, _likeness(outcome, response, self._settings.parser)))
        return outcome

    def _remember(self, key: bytes, original: _Original | None) -> None:
        if len(self._originals) >= _REMEMBERED:
            self._originals.clear()
        self._originals[key] = original


def _likeness(outcome: Outcome, response: Response, parser: str, *urls: str) -> _Likeness:
    """`urls` are further names of the page."""
    if outcome.claims:  # The task has said what makes its page the same as another.
        return _Likeness(b"".join(outcome.claims), ())
    try:
        text = to_json(list(outcome.items)).decode()
        values = [value for item in outcome.items[:2] for value in fields_of(item).values()]
    except ItemError:
        return _Likeness(digest(repr(outcome.items)), ())
    urls = (response.url, outcome.ticket.url, *urls)
    paths = {urlsplit(url).path for url in urls}
    for path in paths:
        text = text.replace(f'"{path}"', '""')
    for url in set(urls):
        # Only where it ends: the address of a picture may begin with that of its page.
        first, *rest = text.split(url)
        text = first + "".join(each if _AFTER_URL.match(each) else url + each for each in rest)
    others = [each for each in values if is_filled(each) and each not in (*urls, *paths)]
    words = parse_page(response, parser).text().split() if len(others) < 2 else ()
    return _Likeness(digest(text), array("q", set(map(hash, words))))
