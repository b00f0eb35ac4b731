"""Crawling with pages."""

from __future__ import annotations

from collections.abc import AsyncIterable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Unpack

from getgo.engine import api as engine
from getgo.engine.destination import To
from getgo.errors import UsageError
from getgo.failures import conceal_error
from getgo.pages.health import Health
from getgo.pages.model import Page
from getgo.pages.plan import Plan
from getgo.pages.reloading import RulesReloader
from getgo.pages.router import Router, check_parents
from getgo.pages.rules import Rules
from getgo.pages.spec.types import is_page_class
from getgo.pages.starts import Start, start_tasks, templates_among
from getgo.pages.values.locales import check_locale
from getgo.pages.visit import CarryingVisit
from getgo.protocols import Prepared, Tasks
from getgo.report import Report
from getgo.secrets import Secrets
from getgo.settings import RunKeywords, layered

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl
    from getgo.pages.inputs import Sheets

Pages = Rules | type[Page] | Iterable[type[Page] | Plan]


def crawl(
    pages: Pages,
    start: Start | None = None,
    to: To = None,
    *,
    inputs: Sheets | None = None,
    watch: bool = False,
    **settings: Unpack[RunKeywords],
) -> Report:
    """Crawl from `start` with `Page` classes or loaded rules, and return the report.

    `inputs` and `watch` are as for `Scraper`; `to` and `settings` as for `run`. Raises `RunFailed` if
    anything failed, and `UsageError` for a wrong argument.
    """
    return engine.run(Scraper(pages, start, inputs=inputs, watch=watch, **settings), to)


async def acrawl(
    pages: Pages,
    start: Start | None = None,
    to: To = None,
    *,
    inputs: Sheets | None = None,
    watch: bool = False,
    **settings: Unpack[RunKeywords],
) -> Report:
    """As `crawl`, inside a running event loop."""
    return await engine.arun(Scraper(pages, start, inputs=inputs, watch=watch, **settings), to)


class Scraper(Prepared):
    """Pages and where they start, for `run`, `start` or `stream`.

    `start` and `settings` win over those of a rules file. `inputs` is a sheet, or dicts: each row fills the
    `{names}` in a start, or has a `url`. With `watch`, edits to the rules file's pages take effect while the
    crawl runs. Raises `UsageError` for a wrong argument, and for a faulty row of the inputs.
    """

    def __init__(
        self,
        pages: Pages,
        start: Start | None = None,
        *,
        inputs: Sheets | None = None,
        watch: bool = False,
        **settings: Unpack[RunKeywords],
    ) -> None:
        self.router = router = Router(plans_of(pages))
        rules = pages if isinstance(pages, Rules) else None
        if start is None and inputs is None and not (rules and rules.start):
            raise UsageError("there is nowhere to start. Give start URLs")
        if watch and not rules:
            raise UsageError("only a rules file can be watched")
        plugins = [self, Health(router), *([RulesReloader(rules, router)] if rules and watch else [])]
        own = default_settings(rules, router.plans) | {"router": router, "plugins": plugins}
        self.settings = layered(own, settings)
        self._has_workers = (self.settings.get("workers") or 1) > 1
        try:
            self.tasks = self._starts(
                rules.start if rules and start is None else start, start is None, inputs
            )
        except UsageError as error:
            conceal_error(error, Secrets(self.settings.get("secrets")))
            raise

    def _starts(self, start: Any, is_replaceable: bool, inputs: Sheets | None) -> Tasks:
        plans = self.router.plans
        if isinstance(start, CarryingVisit):  # One page is being tried by itself.
            return [start]
        for plan in plans:
            check_parents(plan, plans)
        is_lazy = isinstance(start, AsyncIterable | Iterable) and not isinstance(start, Collection)
        templates, others = ([], start) if is_lazy else templates_among(start or ())
        if inputs is None:
            asked = [f"the start has {{{each.names[0]}}}" for each in templates]
            if others and not is_replaceable:  # In a list of URLs, some may have braces of their own.
                asked, others = [], start
            asked += [
                f'{plan.name} asks for the column "{min(plan.columns)}"'
                for plan in plans
                if plan.needs_inputs
            ]
            if asked:
                raise UsageError(
                    f"{asked[0]}, so it needs a sheet of inputs. Give one with -i FILE (inputs=)"
                )
            return start_tasks(others)
        from getgo.pages.inputs import Inputs
        from getgo.pages.sheets.files import MOST_LISTED

        if is_lazy:
            raise UsageError("with inputs, start is a URL or a list")
        kept: Any = [] if is_replaceable and not templates else start_tasks(others)
        tasks = Inputs(inputs, templates, kept, plans, self.settings.get("locale"))
        if not tasks.count:
            raise UsageError("inputs has no rows")
        return list(tasks) if tasks.count <= MOST_LISTED else tasks

    def run(self, to: To = None) -> Report:
        """Crawl into `to`, and return the report. Raises `RunFailed` if anything failed."""
        return engine.run(self, to)

    async def arun(self, to: To = None) -> Report:
        """As `run`, inside a running event loop."""
        return await engine.arun(self, to)

    def start(self, to: To = None) -> Crawl:
        """Begin without blocking. The crawl's `add` takes `Visit(url)`."""
        return engine.start(self, to)

    def on_start(self, crawl: Crawl) -> None:
        """A hook: a scraper is a plug-in of its own runs, since `run` may be given other settings."""
        check_locale(crawl.settings.locale)
        self._has_workers = crawl.settings.workers > 1

    def active(self) -> AbstractContextManager[None]:
        """A block in which to pass on `tasks` and `settings`. They work outside one too."""
        return nullcontext()

    def use(self, pages: Pages) -> None:
        """Read every later response with these pages. It may be called from any thread.

        Raises `UsageError` for what is not pages, and in a run with `workers`.
        """
        if self._has_workers:
            raise UsageError("worker processes cannot be given new pages. Edit a rules file, with watch=True")
        self.router.use(plans_of(pages))


def default_settings(rules: Rules | None, plans: Sequence[Plan]) -> dict[str, Any]:
    """What a crawl with these pages has, unless it is told otherwise. `rules` is their file, if any."""
    if rules is None:
        return {"hosts": (), "name": plans[0].name}
    return {"hosts": (), "name": rules.path.stem} | rules.settings


def plans_of(pages: Pages) -> list[Plan]:
    """Raises `UsageError` for what is not pages."""
    if isinstance(pages, Rules):
        return list(pages.pages)
    plans = []
    for each in pages if isinstance(pages, Iterable) and not isinstance(pages, str) else [pages]:
        plan = each if isinstance(each, Plan) else each.__plan__ if is_page_class(each) else None
        if plan is None:
            raise UsageError(f"{each!r} is not a Page class. For a rules file, pass load_rules(path)")
        plans.append(plan)
    if not plans:
        raise UsageError("there are no pages to crawl with")
    return plans
