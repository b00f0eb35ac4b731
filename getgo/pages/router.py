"""Which page a URL is. Tasks find their crawl's router in a context variable, so state holds no rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import lru_cache, partial

from getgo.errors import UsageError, nearest
from getgo.pages.plan import Plan

CURRENT: ContextVar[Router | None] = ContextVar("getgo.pages", default=None)


class Router:
    """The pages of one crawl, in one process."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.refresh: Callable[[], None] | None = None
        """Called before each page is handled; it may call `use`."""
        self.explained: set[str] = set()
        """The misses that have been explained once."""
        self.use(plans)

    def use(self, plans: Sequence[Plan]) -> None:
        """Handle every later response with these pages."""
        self.route: Callable[[str], Plan | None] = lru_cache(maxsize=2**14)(partial(_first, plans))
        """The first page that matches a normalised URL."""
        self.plans = plans
        self.front = plans[0] if len(plans) == 1 and plans[0].each else None
        """A lone list page reads the start URLs too: sites serve its first page under another address."""
        self.alters_requests = any(plan.request_options for plan in plans)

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


def current_router() -> Router:
    """The router of the running crawl. Raises `UsageError` outside one."""
    if (router := CURRENT.get()) is None:
        raise UsageError("a page's task ran without its pages. Use crawl(), or `with scraper.active():`")
    return router


def _first(plans: Sequence[Plan], url: str) -> Plan | None:
    for plan in plans:
        if plan.fits(url):
            return plan
    return None
