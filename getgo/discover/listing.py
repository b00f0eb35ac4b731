"""What sitemaps and feeds share as tasks."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

from getgo.counts import Count, Measure
from getgo.errors import UsageError
from getgo.messages.request import Request, as_request
from getgo.messages.response import Response
from getgo.protocols import Context, ListsPages
from getgo.tasks import StorableTask
from getgo.urls import canonical, redact

NO_LINK, TOO_OLD, UNMATCHED = "entry without a link", "entry older than since", "entry outside match"


@dataclass
class Listing(StorableTask, ListsPages):
    """A document that lists URLs, each of which is followed as `task(url)`.

    `since`, a date or ISO text, leaves out the entries that are dated before it. `match` is a regex that a
    page's URL must contain. Raises `UsageError` if one of these cannot be understood.
    """

    url: str
    task: Callable[[str], Any] | None = None
    since: date | str | None = None
    match: str | None = None

    def __post_init__(self) -> None:
        name = type(self).__name__
        if self.task is not None and not callable(self.task):
            raise UsageError(
                f"{name}: task is a class to call with each URL, such as Product, not Product(url)"
            )
        try:
            re.compile(self.match or "")
            # Kept as text, which state can store whichever of the types was given.
            self.since = self.since and _moment(self.since).isoformat()
        except re.error as error:
            raise UsageError(f"{name}: match {self.match!r} is not a regex: {error}") from None
        except ValueError:
            raise UsageError(f"{name}: since {self.since!r} is not a date such as 2026-03-04") from None

    @property
    def is_window(self) -> bool:
        return bool(self.since)

    def key(self) -> object:
        task = getattr(self.task, "__qualname__", None)
        return canonical(as_request(self.request()).url), task, self.match

    def request(self) -> Request:
        return Request(self.url, render=False)

    def handle(self, response: Response, ctx: Context, /) -> None:
        # This loads lxml, which most crawls never need.
        from getgo.discover.entries import Unlinked, read_listing

        since = _moment(self.since) if self.since else None
        wanted = re.compile(self.match or "").search
        shown: set[str] = set()
        now = datetime.now(UTC)

        def leave_out(reason: str, entry: str) -> None:
            ctx.measure({Count(Measure.UNFOLLOWED, reason): 1})
            if reason not in shown:
                shown.add(reason)
                example = redact(f"{entry.strip()[:200]!r} in {response.url}")
                ctx.measure({Count(Measure.UNFOLLOWED, reason, example): 1})

        for entry in read_listing(response.body, response.url, response.content_type, ctx.settings.max_body):
            if isinstance(entry, Unlinked):
                leave_out(NO_LINK, entry.hint)
            elif since and entry.is_older_than(since):
                leave_out(TOO_OLD, entry.url)
            elif entry.is_sitemap:
                self.descend(entry.url, ctx)
            elif wanted(entry.url):
                if ctx.settings.incremental:
                    ctx.stamp(entry.url, entry.stamp(now))
                self.visit(entry.url, ctx)
            else:
                leave_out(UNMATCHED, entry.url)

    def visit(self, url: str, ctx: Context) -> None:
        """Called with each page's URL."""
        if self.task is not None:
            ctx.follow(self.task(url))

    def descend(self, url: str, ctx: Context) -> None:
        """Called with each further sitemap's URL. One that is missing fails, as its pages would be lost."""
        ctx.follow(replace(self, url=url), required=True)


def _moment(since: date | str) -> datetime:
    # Python would take the zone of a date such as 2026-03-04-05:00 for a time.
    moment = datetime.fromisoformat(re.sub(r"^(\d{4}-\d\d-\d\d)(?=[Z+-])", r"\1T00:00", str(since).strip()))
    return moment.replace(tzinfo=moment.tzinfo or UTC)
