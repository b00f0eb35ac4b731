"""One task through the real engine, with nothing stored and nothing followed."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from getgo.counts import SkipKind
from getgo.dryrun.fakes import FakeClient
from getgo.engine.api import arun
from getgo.engine.loops import running_loop
from getgo.errors import RunFailed, Skip
from getgo.frontier.scope import Scope
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Prepared
from getgo.report import Report
from getgo.settings import Settings, layered
from getgo.tasks import is_task

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl
    from getgo.protocols import Client, Outcome, Ticket

T = TypeVar("T")
NOWHERE = "http://example.test/"
"""The URL of a page that was given none."""

ALONE = {
    "max_pages": 1, "max_depth": None, "min_items": 0, "state": None, "workers": 1, "repeat": None,
    "track": False, "retry_failed": False, "progress": False, "metrics": None, "snapshots": None,
    "on_error": None, "baseline": None, "check_links": False, "incremental": False,
}  # fmt: skip
"""The settings of a run of one page that leaves nothing behind."""
_OFFLINE = {
    "login": None, "proxies": (), "cache": None, "robots": "off", "retries": 0, "delay": 0, "private": True,
}  # fmt: skip


@dataclass
class Result:
    """What one task did in `run_on`. Nothing was stored or fetched because of it."""

    items: list[Any] = field(default_factory=list)
    """What it stored, after the pipelines."""
    follows: list[Any] = field(default_factory=list)
    """The tasks that it followed, each once, without those that a run would skip as out of scope."""
    urls: list[str] = field(default_factory=list)
    """The URL of each of `follows`."""
    response: Response | None = field(default=None, repr=False)
    """The page that it was given."""
    report: Report = field(default_factory=Report, repr=False)
    """That of the one-page run."""
    warnings: list[str] = field(default_factory=list, repr=False)
    """Those of the report that are about the page."""

    def check(self) -> None:
        """Raise what failed or skipped the task, or `RunFailed` for a fault of the run."""
        report = self.report
        if report.failures and report.failures[0].error:
            raise report.failures[0].error
        for skip in report.skips:
            raise Skip(skip.reason if skip.kind is SkipKind.OWN else skip.kind)
        if not (report.ok and report.done):
            raise RunFailed(report)


async def dry_run(subject: Any, url: str | None, page: Response | None, settings: dict[str, Any]) -> Result:
    """Run a task or a `Scraper`, or read `url` with pages. A failure is left in the result's report.

    Given `page`, that answers the first request, and no other leaves a `FakeClient`.
    """
    watcher = _Watcher(page)
    if not (is_task(subject) or isinstance(subject, Prepared)):
        from getgo.pages.api import Scraper
        from getgo.pages.read.carried import UNKNOWN
        from getgo.pages.visit import CarryingVisit

        subject = Scraper(subject, url and CarryingVisit(url, carried=UNKNOWN))
    given = layered(settings, {"plugins": [watcher]})
    if isinstance(subject, Prepared):
        given, subject = layered(subject.settings, given), subject.tasks
    forced: dict[str, Any] = {**given, **ALONE}
    if page:
        client = given.get("client")
        forced |= _OFFLINE | {"client": FakeClient() if isinstance(client, str | None) else client}
    with suppress(RunFailed):
        await arun(subject, _Discarding(), **forced)
    return watcher.result


def dry_run_now(subject: Any, url: str | None, page: Response | None, settings: dict[str, Any]) -> Result:
    """`dry_run`, blocking."""
    return finish_now(dry_run(subject, url, page, settings))


def finish_now(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, blocking. Inside a running loop it takes a thread."""
    if running_loop() is None:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def in_scope(settings: Settings, host: str, tickets: Any) -> list[Ticket]:
    """The `tickets` that a crawl which started on `host` would fetch, each once."""
    scope = Scope(settings)
    scope.add_start(host)
    return list({each.key: each for each in tickets if scope.refusal(each) is None}.values())


class _Discarding:
    """A run into a `Tx` names its downloads only when it commits, and a stopped run rolls back."""

    def store(self, item: Any, /) -> None: ...

    def commit(self) -> None: ...

    def rollback(self) -> None: ...


class _Watcher:
    """The innermost plug-in. It notes the first answer and the outcome, and then stops the run."""

    def __init__(self, page: Response | None) -> None:
        self.result = Result()
        self._page = page
        self._first = True

    def on_start(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self.result.report = crawl.report

    def wrap(self, client: Client) -> Client:
        self._client = client
        return self

    async def fetch(self, request: Request, /) -> Response:
        if self._page:
            request = request.derive(render=False, client=None)
        if not self._first:
            return await self._client.fetch(request)
        self._first = False
        self.result.response = response = self._page or await self._client.fetch(request)
        response.url = response.url or request.url
        return response

    def review(self, report: Report) -> None:
        self.result.warnings = list(report.warnings)

    def on_done(self, outcome: Outcome) -> None:
        follows = in_scope(self._crawl.settings, outcome.ticket.host, outcome.follows)
        self.result.items = list(outcome.items)
        self.result.follows = [each.task for each in follows]
        self.result.urls = [each.url for each in follows]
        self._crawl.stop()
