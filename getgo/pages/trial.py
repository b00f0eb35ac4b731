"""One page on one response, with nothing fetched or stored: what each field found, and why not."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from getgo.errors import GetgoError
from getgo.messages.response import Response
from getgo.pages.api import Pages, plans_of
from getgo.pages.counts import tries
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.router import Router


@dataclass
class FieldTrial:
    """One field of one item."""

    name: str
    source: str
    matches: int = 0
    raw: Any = None
    """What matched, before `re`, `map` and conversion."""
    value: Any = None
    error: str | None = None
    """Why the page would fail."""
    note: str | None = None
    """Why there is no value, where that does not fail the page."""


@dataclass
class Trial:
    """What a page made of a response."""

    page: str
    url: str
    items: list[list[FieldTrial]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """The links that some page's url matches, so that they would be followed if in scope."""
    ignored: list[str] = field(default_factory=list)
    """The links that none matches."""
    problems: list[str] = field(default_factory=list)
    """What would fail a run over only this page, apart from the fields' errors."""
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.problems or any(each.error for item in self.items for each in item))


def try_page(pages: Pages, response: Response, *, name: str | None = None, parser: str = "html5") -> Trial:
    """Read `response` with the page called `name`, else the first whose url matches, else the only one.

    `ajax` and `download` fields are not read, and `handle` is not called. Raises `UsageError` if none fits.
    """
    router = Router(plans_of(pages))
    plan = router.named(name) if name else router.route(response.url)
    if plan is None:
        if len(router.plans) > 1:
            raise router.unmatched(response.url)
        plan = router.plans[0]
    trial, page = Trial(plan.name, response.url), plan.open(response, parser, None)
    if plan.match(response.url) is None:
        trial.warnings.append(f"{plan.name}: its url does not match {response.url}")
    try:
        plan.check(page)
    except GetgoError as error:
        trial.problems.append(str(error))
    try:
        records = plan.records(page)
        page.reading.count(plan.reader.tried, len(records))
        trial.items = [[_try(each, part) for each in plan.reader.fields] for part in records]
        for url in plan.links(page):
            (trial.links if router.route(url) else trial.ignored).append(url)
    except GetgoError as error:
        trial.problems.append(str(error))
    _add_misses(trial, plan, page)
    return trial


def _try(field: Field, part: Part) -> FieldTrial:
    trial = FieldTrial(field.name, str(field.source))
    try:
        if not field.ajax:
            trial.matches = len(field.source.all(part))
            raws = [] if field.want.nested else field.raws(part)
            trial.raw = raws if field.want.many else next(iter(raws), None)
        if field.is_fetched:
            trial.note = "needs a request of its own, which is not made here"
        else:
            trial.value = field.read(part)
            if not trial.matches:
                trial.note = f"no match.{field.source.explain(part)}"
    except GetgoError as error:
        trial.error = str(error)
    return trial


def _add_misses(trial: Trial, plan: Plan, page: Part) -> None:
    reading = page.reading
    for each in plan.probes():
        if reading.counts.get(each.missed) == tries(each.label, reading.counts) and not each.want.required:
            message = f"{each.label}: {each.source} never matched on {reading.misses[each.missed]()}"
            (trial.warnings if each.want.optional else trial.problems).append(message)
