"""What each field of a page finds in a response. Unlike a run, it goes on past a field that fails."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from getgo.errors import GetgoError
from getgo.messages.response import Response
from getgo.pages.plan import Plan
from getgo.pages.read.carried import UNKNOWN, Carried
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part


@dataclass
class FieldTrace:
    """One field of one item."""

    name: str
    source: str
    fetched: bool
    """It needs a request of its own, so it is not read here."""
    matches: int = 0
    raw: Any = None
    """What matched, before `re`, `map` and conversion."""
    value: Any = None
    error: str | None = None
    """Why the page fails."""


@dataclass
class Trace:
    """What one page finds."""

    items: list[list[FieldTrace]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """Whether or not some page's url matches them."""


def trace_page(
    plan: Plan,
    response: Response,
    parser: str = "html5",
    locale: str | None = None,
    carried: Carried = UNKNOWN,
) -> Trace:
    """A fault of the whole page cuts the trace short. The run reports it."""
    trace, page = Trace(), plan.open(response, parser, None, carried)
    page.read.locale = locale
    try:
        trace.items = [[_trace(each, part) for each in plan.reader.fields] for part in plan.records(page)]
        trace.links = plan.links(page)
    except GetgoError:
        pass
    return trace


def _trace(field: Field, part: Part) -> FieldTrace:
    trace = FieldTrace(field.name, str(field.source), field.is_fetched)
    try:
        if not field.ajax:
            trace.matches = len(field.source.all(part))
            raws = [] if field.nested else field.raws(part)
            trace.raw = raws if field.type.many else next(iter(raws), None)
        if not field.is_fetched:
            trace.value = field.read(part)
    except GetgoError as error:
        trace.error = str(error)
    return trace
