"""Crawling with pages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from getgo.engine import api as engine
from getgo.errors import UsageError
from getgo.pages.health import Health
from getgo.pages.model import Page
from getgo.pages.plan import Plan
from getgo.pages.router import CURRENT, Router
from getgo.pages.rules import Rules
from getgo.pages.starts import Start, start_tasks
from getgo.pages.watch import Watch
from getgo.report import Report
from getgo.settings import check_setting

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl

Pages = Rules | type[Page] | Iterable[type[Page] | Plan]


def crawl(pages: Pages, start: Start | None = None, to: Any = None, **settings: Any) -> Report:
    """Crawl from `start` with `Page` classes or loaded rules. `to`, settings and errors are as for `run`."""
    return Scraper(pages, start, **settings).run(to)


async def acrawl(pages: Pages, start: Start | None = None, to: Any = None, **settings: Any) -> Report:
    """As `crawl`, inside a running event loop."""
    return await Scraper(pages, start, **settings).arun(to)


class Scraper:
    """Pages, made ready for the engine as `tasks` and `settings`.

    `start` and `settings` win over those of a rules file. With `watch`, edits to that file's pages take
    effect while the crawl runs. Raises `UsageError`.
    """

    def __init__(self, pages: Pages, start: Start | None = None, *, watch: bool = False, **settings: Any):
        self._router = router = Router(plans_of(pages))
        rules = pages if isinstance(pages, Rules) else None
        if start is None and not (rules and rules.start):
            raise UsageError("there is nowhere to start. Give start URLs")
        if watch and not rules:
            raise UsageError("only a rules file can be watched")
        self.tasks = start_tasks(rules.start if rules and start is None else start)
        given = {name: value for name, value in settings.items() if value is not None}
        defaults = {"hosts": (), "name": rules.path.stem if rules else router.plans[0].name}
        self.settings: dict[str, Any] = defaults | (rules.settings if rules else {}) | given
        own = [Health(router), *([Watch(rules, router)] if rules and watch else [])]
        self.settings["plugins"] = (*own, *check_setting("plugins", self.settings.get("plugins")))

    def run(self, to: Any = None) -> Report:
        with self.active():
            return engine.run(self.tasks, to, **self.settings)

    async def arun(self, to: Any = None) -> Report:
        with self.active():
            return await engine.arun(self.tasks, to, **self.settings)

    def start(self, to: Any = None) -> Crawl:
        """Begin without blocking. The crawl's `add` takes `Visit(url)`."""
        with self.active():
            return engine.start(self.tasks, to, **self.settings)

    @contextmanager
    def active(self) -> Iterator[None]:
        """An engine that is started within this, on `tasks` and `settings`, reads with these pages."""
        token = CURRENT.set(self._router)
        try:
            yield
        finally:
            CURRENT.reset(token)

    def use(self, pages: Pages) -> None:
        """Read every later response with these pages. It may be called from any thread."""
        if self.settings.get("workers", 1) > 1:
            raise UsageError("worker processes cannot be given new pages. Edit a rules file, with watch=True")
        self._router.use(plans_of(pages))


def plans_of(pages: Pages) -> list[Plan]:
    """Raises `UsageError` for what is not pages."""
    if isinstance(pages, Rules):
        return list(pages.pages)
    plans = []
    for each in pages if isinstance(pages, Iterable) and not isinstance(pages, str) else [pages]:
        plan = each if isinstance(each, Plan) else each.__plan__ if hasattr(each, "__plan__") else None
        if plan is None:
            raise UsageError(f"{each!r} is not a Page class. For a rules file, pass load_rules(path)")
        plans.append(plan)
    if not plans:
        raise UsageError("there are no pages to crawl with")
    return plans
