"""Which URLs a crawl may follow."""

import re

from getgo.errors import BadURL, Skip, UsageError
from getgo.ledger import Ticket
from getgo.settings import Settings
from getgo.urls import host_of, normalize


class Scope:
    """The `hosts`, `allow`, `deny` and `max_url` settings. Start tasks are not subject to them."""

    def __init__(self, settings: Settings) -> None:
        self._anywhere = settings.hosts is None
        self._hosts = [_host_pattern(host) for host in settings.hosts or ()]
        self._allow = [_compile("allow", pattern) for pattern in settings.allow]
        self._deny = [_compile("deny", pattern) for pattern in settings.deny]
        self._max_url = settings.max_url
        self._starts: set[str] = set()

    def add_start(self, host: str) -> None:
        if not self._anywhere:
            self._starts.add(host.removeprefix("www."))

    def refusal(self, ticket: Ticket) -> str | None:
        """Why an unpacked ticket is not to be fetched, if it is not."""
        if ticket.referer is None:
            return None
        if not ticket.host:
            return "not an http URL"
        return self._refusal(ticket.task, ticket.url, ticket.host, ticket.referer)

    def check_hop(self, ticket: Ticket, target: str) -> None:
        """Raise `Skip` if a followed link may not redirect to `target`."""
        if reason := self._refusal(ticket.task, target, host_of(target), ticket.url):
            raise Skip(reason, target)

    def _refusal(self, task: object, url: str, host: str, source: str) -> str | None:
        if len(url) > self._max_url:
            return "URL longer than max_url"
        # Staying on the source's host is what lets a crawl go on where its start URL redirected to.
        if not (
            self._anywhere
            or host.removeprefix("www.") in self._starts
            or host == host_of(source)
            or any(pattern.match(host) for pattern in self._hosts)
        ):
            return "out of scope"
        # `allow` describes the wanted pages, which the sitemaps and feeds that list them do not resemble.
        allow = () if hasattr(task, "lists_pages") else self._allow
        if allow and not any(pattern.search(url) for pattern in allow):
            return "out of scope"
        if self._deny and any(pattern.search(url) for pattern in self._deny):
            return "out of scope"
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
