"""One task through the real engine, with nothing stored and nothing followed."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from getgo.engine.api import arun
from getgo.errors import RunFailed
from getgo.frontier.scope import Scope
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.report import Report
from getgo.settings import Settings, check_setting

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl
    from getgo.protocols import Client, Outcome, Ticket

_ALONE = {
    "max_pages": 1, "max_depth": None, "min_items": 0, "state": None, "workers": 1, "repeat": None,
    "track": False, "retry_failed": False, "progress": False, "metrics": None, "snapshots": None,
    "on_error": None,
}  # fmt: skip
_OFFLINE = {
    "login": None,
    "proxies": (),
    "cache": None,
    "robots": "off",
    "retries": 0,
    "delay": 0,
    "private": True,
}


@dataclass
class Result:
    """What one task asked for."""

    items: list[Any] = field(default_factory=list)
    """What it stored, after the pipelines."""
    follows: list[Any] = field(default_factory=list)
    """The tasks that it followed, each once, without those that a run would skip as out of scope."""
    urls: list[str] = field(default_factory=list)
    """The URL of each of `follows`."""
    response: Response | None = field(default=None, repr=False)
    report: Report = field(default_factory=Report, repr=False)


async def rehearse(subject: Any, url: str | None, page: Response | None, settings: dict[str, Any]) -> Result:
    """Run the task `subject`, or read `url` with those pages. A failure is left in the result's report.

    Given `page`, that is the answer to the first request, and every other goes to the `client` setting.
    """
    watcher = _Watcher(page)
    if is_task(subject):
        tasks, active = subject, nullcontext()
    else:
        from getgo.pages.api import Scraper

        scraper = Scraper(subject, url, **settings)
        tasks, settings, active = scraper.tasks, scraper.settings, scraper.active()  # type: ignore[assignment]
    plugins = (*check_setting("plugins", settings.get("plugins")), watcher)
    settings = settings | _ALONE | (_OFFLINE if page else {}) | {"plugins": plugins}
    with active, suppress(RunFailed):
        await arun(tasks, _Discarding(), **settings)
    return watcher.result


def is_task(subject: object) -> bool:
    """`subject` is a task or a task class, rather than pages."""
    return hasattr(subject, "adapt")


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
            request = request.replace(render=False, client=None)
        if not self._first:
            return await self._client.fetch(request)
        self._first = False
        self.result.response = response = self._page or await self._client.fetch(request)
        response.url = response.url or request.url
        return response

    def on_done(self, outcome: Outcome) -> None:
        follows = in_scope(self._crawl.settings, outcome.ticket.host, outcome.follows)
        self.result.items = list(outcome.items)
        self.result.follows, self.result.urls = (
            [each.task for each in follows],
            [each.url for each in follows],
        )
        self._crawl.stop()
