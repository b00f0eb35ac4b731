"""Which page a URL is. Tasks find their crawl's router in its settings, so state holds no rule."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

from getgo.counts import Count, Examples, Measure
from getgo.errors import UsageError, nearest
from getgo.memo import Memo
from getgo.pages.counting import PageCounter
from getgo.pages.plan import Plan
from getgo.pages.spec.digest import digest_of_pages, edition_of_page
from getgo.pages.spec.options import at
from getgo.settings import Settings
from getgo.urls import redact

_UNMATCHED = Count(Measure.UNFOLLOWED, "no page's url matches")


class Router:
    """The pages of one crawl, in one process."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.refresh: Callable[[], None] | None = None
        """Called before each page is handled; it may call `use`."""
        self.for_starts: Plan | None = None
        """The page that reads every start URL, whatever its own url."""
        self.forget_examples()
        self.use(plans)

    def use(self, plans: Sequence[Plan]) -> None:
        """Handle every later response with these pages."""
        self.route: Callable[[str], Plan | None] = Memo(partial(_first_fitting, plans)).__getitem__
        """The first page that matches a normalised URL."""
        self.plans = plans
        self.alters_requests = any(plan.request_options for plan in plans)
        self.counters = {plan: PageCounter(plan, plan.count) for plan in plans if plan.count}
        self.parents = {name for plan in plans for name in plan.parents}

    @property
    def has_reserves(self) -> bool:
        """Whether a link may be held back, in case another to the same page gives it a parent."""
        return bool(self.parents)

    def route_start(self, url: str) -> Plan | None:
        """As `route`. A lone list page takes any start: sites serve its first page under another address."""
        lone = self.plans[0] if len(self.plans) == 1 and self.plans[0].each else None
        return self.for_starts or self.route(url) or lone

    def forget_examples(self) -> None:
        """Start anew, for another run or for other rules."""
        self.explained: set[Count] = set()
        """The misses that have been explained once."""
        self._unmatched = Examples()

    def count_unmatched(self, counts: dict[Count, int], url: str, times: int = 1) -> None:
        """Count links that no page's url matches, of which `url` is one."""
        self._unmatched.count(counts, _UNMATCHED, redact(url), times)

    def digest(self) -> str | None:
        """Stands for what the pages read. None while they may change."""
        return None if self.refresh else digest_of_pages([(plan.spec, plan.handle) for plan in self.plans])

    def edition(self) -> object:
        """Differs whenever anything does that could change a row, the pages' code included."""
        return os.urandom(8) if self.refresh else [edition_of_page(plan.spec) for plan in self.plans]

    def named(self, name: str) -> Plan:
        """Raises `UsageError` if no page has this name."""
        plans = {plan.name: plan for plan in self.plans}
        if name not in plans:
            raise UsageError(f'no page is named "{name}".{nearest(name, plans)}')
        return plans[name]

    def unmatched(self, url: str) -> UsageError:
        """The error for a URL that was asked for by name, and that no page matches."""
        urls = ", ".join(pattern.text for plan in self.plans for pattern in plan.patterns)
        error = UsageError(f"no page's url matches {url}. They are: {urls}. Add one; url may be a list.")
        error.cause = "no matching page"
        return error


def router_of(settings: Settings) -> Router:
    """The router of a run. Raises `UsageError` if it has no pages."""
    router: Router | None = settings.router
    if router is None:
        raise UsageError("a page's task ran without its pages. Use crawl(), or give run a Scraper")
    return router


def check_parents(plan: Plan, plans: Sequence[Plan]) -> None:
    """Raise `UsageError` if `plan` asks for a parent's field that no page with links has."""
    names = {name for each in plans if each.leads_on for name in each.names}
    for field in plan.probes():
        if field.source.kind == "parent" and (name := field.source.asked) not in names:
            with at(*field.path, label=field.label):
                raise UsageError(f'no page that follows links has a field "{name}".{nearest(name, names)}')


def _first_fitting(plans: Sequence[Plan], url: str) -> Plan | None:
    for plan in plans:
        if plan.fits(url):
            return plan
    return None
