"""Which URLs a crawl may follow."""

import math
import re
from collections.abc import Sequence

from getgo.counts import SkipKind
from getgo.errors import BadURL, Skip, UsageError
from getgo.frontier.tickets import Tickets, digest
from getgo.protocols import ChecksLink, KnowsItsSite, ListsPages, Ticket
from getgo.settings import Settings
from getgo.urls import host_of, normalize

_DEFERRABLE = {kind.value: kind for kind in (SkipKind.OUT_OF_SCOPE, SkipKind.TOO_DEEP)}
"""By what stands for the host of a deferred link, and salts its key. State stores it."""


class Scope:
    """The settings that limit links, from `hosts` to `max_url`. Start tasks are exempt."""

    def __init__(self, settings: Settings) -> None:
        self._anywhere = settings.hosts is None
        self._hosts = [_host_pattern(host) for host in settings.hosts or ()]
        self._allow = [_compile("allow", pattern) for pattern in settings.allow]
        self._deny = [_compile("deny", pattern) for pattern in settings.deny]
        self._max_url = settings.max_url
        self._max_depth = math.inf if settings.max_depth is None else settings.max_depth
        self._starts: set[str] = set()

    def add_start(self, host: str) -> None:
        if not self._anywhere:
            self._starts.add(host.removeprefix("www."))

    def refusal(self, ticket: Ticket) -> SkipKind | None:
        """Why an unpacked ticket is not to be fetched, if it is not."""
        if ticket.referer is None:
            return None
        if not ticket.host:
            return SkipKind.NOT_HTTP
        if ticket.host in _DEFERRABLE:
            return _DEFERRABLE[ticket.host]
        if isinstance(ticket.task, ChecksLink):
            return self._refusal(ticket.task, ticket.url, ticket.host, ticket.referer)
        kind = self._refusal(ticket.task, ticket.url, ticket.host, ticket.referer)
        return kind or (SkipKind.TOO_DEEP if ticket.depth > self._max_depth else None)

    def defer_out_of_scope(
        self, follows: Sequence[Ticket], tickets: Tickets, seeding: bool
    ) -> Sequence[Ticket]:
        """`follows`, with those that are refused for now under other keys and on no real host.

        They must not become known: a shorter way may turn up to one that is too deep, and while `seeding`, a
        start task may come that widens the scope.
        """
        if not seeding and self._max_depth == math.inf:
            return follows
        deferred = []
        for ticket in follows:
            if (kind := self.refusal(ticket)) and kind in _DEFERRABLE:
                if tickets.knows(digest(kind, ticket.key)):
                    continue
                tickets.task_of(ticket)  # A packed one may turn out to list pages.
                if (kind := self.refusal(ticket)) and kind in _DEFERRABLE:
                    ticket.key, ticket.host = digest(kind, ticket.key), kind.value
            deferred.append(ticket)
        return deferred

    def check_member(self, ticket: Ticket, task: object, url: str) -> None:
        """Raise `Skip` if a followed group may not hold this task."""
        if ticket.referer is not None and (reason := self._refusal(task, url, host_of(url), ticket.referer)):
            raise Skip(reason, url)

    def check_hop(self, ticket: Ticket, target: str) -> None:
        """Raise `Skip` if a followed link may not redirect to `target`."""
        if reason := self._refusal(ticket.task, target, host_of(target), ticket.url):
            raise Skip(reason, target)

    def _refusal(self, task: object, url: str, host: str, source: str) -> SkipKind | None:
        if len(url) > self._max_url:
            return SkipKind.TOO_LONG
        if self._deny and any(pattern.search(url) for pattern in self._deny):
            return SkipKind.OUT_OF_SCOPE
        if isinstance(task, ChecksLink):
            return None
        if isinstance(task, KnowsItsSite) and not task.admits(url):
            return SkipKind.OUT_OF_SCOPE
        # Staying on the source's host is what lets a crawl go on where its start URL redirected to.
        if not (
            self._anywhere
            or host.removeprefix("www.") in self._starts
            or host == host_of(source)
            or any(pattern.match(host) for pattern in self._hosts)
        ):
            return SkipKind.OUT_OF_SCOPE
        # `allow` describes the wanted pages, which the sitemaps and feeds that list them do not resemble.
        allow = () if isinstance(task, ListsPages) else self._allow
        if allow and not any(pattern.search(url) for pattern in allow):
            return SkipKind.OUT_OF_SCOPE
        return None


def _host_pattern(host: str) -> re.Pattern[str]:
    """A name without a port stands for any port, and `*.name` includes `name`."""
    try:
        name = host_of(normalize(host if "://" in host else f"http://{host.strip()}"))
    except BadURL:
        raise UsageError(f"setting hosts: {host!r} is not a host name") from None
    below = r"(.*\.)?" if name.startswith("*.") else ""
    return re.compile(below + re.escape(name.removeprefix("*.")).replace(r"\*", ".*") + r"(:\d+)?$")


def _compile(setting: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(f"setting {setting}: {pattern!r} is not a regular expression: {error}") from None
