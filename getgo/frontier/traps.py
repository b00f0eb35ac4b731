"""Notices pages that lead to more of their like without end, as a calendar or a set of filters does."""

import logging
import re
from dataclasses import dataclass, field

from getgo.counts import Count, Measure
from getgo.messages.response import Response
from getgo.protocols import Outcome, Ticket
from getgo.report import Report, printable

_DEEP = 20
_SUSPECT = 500
_SAMPLE_EVERY = 50
_SAMPLED_BYTES = 200_000
_MOST_GROUPS, _MOST_KEPT = 1000, 50_000
_DIGITS = re.compile(r"\d+")
_MARKUP = re.compile(rb"(?is)<(?:script|style)\b.*?(?:</s|\Z)|<[^<>]*+>")
_LAST_PART = re.compile(r"[^/?&=]*\Z")

log = logging.getLogger("getgo")


@dataclass(slots=True)
class _Group:
    """Pages that have led to more of their group."""

    prefix: str
    pages: int = 0
    stale: int = 0
    """How many there have been since a sampled one had a new word."""
    words: set[bytes] = field(default_factory=set)
    is_suspect: bool = False

    @property
    def pattern(self) -> str:
        return _LAST_PART.sub("", self.prefix, count=1) + "*"


class Traps:
    """Watches one process's share of a crawl. Other work delays a verdict for as long as it gives rows."""

    def __init__(self, max_barren: int) -> None:
        self._max_barren = max_barren
        self._groups: dict[str, _Group] = {}
        self._closed: set[str] = set()
        self._rows: set[int] = set()
        self._barren: int | None = None
        """Pages since the last new row. None until there is a row, as handlers may store by themselves."""

    def holds(self, ticket: Ticket) -> bool:
        """Whether a followed link leads into a group that has been taken for a trap."""
        return bool(self._closed) and _is_watched(ticket) and _group_of(ticket.url) in self._closed

    def note(self, outcome: Outcome, response: Response) -> None:
        """Take in a page that was handled. If it shows a trap, that is counted in `outcome`."""
        ticket = outcome.ticket
        if outcome.items and ("?" not in ticket.url or self._has_new_row(outcome)):
            self._barren = 0
        elif self._barren is not None:
            self._barren += 1
        if not (outcome.follows and _is_watched(ticket)):
            return
        name = _group_of(ticket.url)
        if not any(_group_of(each.url) == name for each in outcome.follows if each.host == ticket.host):
            return
        group = self._count(name, ticket.url, response)
        if group.stale >= min(_SUSPECT, self._max_barren) and not group.is_suspect:
            group.is_suspect = True
            log.warning("%s", printable(_suspicion(group)))
        if min(group.stale, self._barren or 0) >= self._max_barren and name not in self._closed:
            self._closed.add(name)
            outcome.counts[Count(Measure.TRAPPED, "", group.pattern)] = 1

    def conclude(self, report: Report) -> None:
        """Enter what was found in a report whose totals are final."""
        found = [each.example for each in (report.crawl or report).counts if each.measure is Measure.TRAPPED]
        report.problems += [
            f"{pattern} looks like a trap: its pages led to ever more, with no new word or row, so the rest "
            "were skipped. Keep the crawl out with deny (--deny); or, if they do end, raise max_barren."
            for pattern in found
        ]
        if not (report.finished or found):
            report.warnings += [_suspicion(each) for each in self._groups.values() if each.is_suspect]

    def _has_new_row(self, outcome: Outcome) -> bool:
        """Filters list the same rows again. The first and the last stand for all."""
        if len(self._rows) > _MOST_KEPT:
            self._rows.clear()
        before = len(self._rows)
        self._rows.update({hash(repr(outcome.items[each])) for each in {0, len(outcome.items) - 1}})
        return len(self._rows) > before

    def _count(self, name: str, url: str, response: Response) -> _Group:
        if (group := self._groups.pop(name, None)) is None:
            group = _Group(url)
            if len(self._groups) >= _MOST_GROUPS:
                del self._groups[next(iter(self._groups))]
        self._groups[name] = group
        group.pages += 1
        group.stale += 1
        if group.pages % _SAMPLE_EVERY == 0:
            text = _MARKUP.sub(b" ", response.body[:_SAMPLED_BYTES])
            if words := {each for each in set(text.split()) - group.words if not re.search(rb"\d", each)}:
                group.words = words | (group.words if len(group.words) < _MOST_KEPT // 10 else set())
                group.stale, group.prefix = 0, url
        while not url.startswith(group.prefix):
            group.prefix = group.prefix[:-1]
        return group


def _is_watched(ticket: Ticket) -> bool:
    return ticket.referer is not None and (ticket.depth >= _DEEP or "?" in ticket.url)


def _group_of(url: str) -> str:
    """The host and the first segment of the path, without its numbers."""
    _, _, host, first, *_ = url.partition("?")[0].split("/", 4)
    return f"{host}/{_DIGITS.sub('', first)}"


def _suspicion(group: _Group) -> str:
    return (
        f"{group.pattern} may be a trap: {group.pages:,} of its pages have led to more, with nothing new to "
        "read. Keep the crawl out with deny (--deny), or limit it with max_depth."
    )
