"""Mends `expect`, which names an element that every page of its kind has."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from getgo.errors import GetgoError
from getgo.learn.mending.diagnosis import Diagnosis, RuleChange
from getgo.learn.mending.scopes import Case, RowScope
from getgo.learn.names import BARE, best_name
from getgo.learn.tree import lineage
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.report import quantity


def mend_expect(
    plan: Plan, scopes: Sequence[RowScope], cases: Sequence[Case], marks: Sequence[Field]
) -> Diagnosis:
    """A new `expect` is a named element around the values, on every page that has them.

    `marks` are the page's `each`, or else its fields, as mended.
    """
    pages = [
        scope for scope in scopes if any(case.scope is scope and case.row for case in cases) or not cases
    ]
    if plan.expect is None or not pages:
        return Diagnosis()
    with suppress(GetgoError):
        if 2 * sum(bool(plan.expect.source.first(each.part)) for each in pages) > len(pages):
            return Diagnosis()
    complaint = (
        f"{plan.expect.source} is not on the {quantity(len(pages), 'page')} that have last night's rows"
    )
    roots = [each.node for each in pages if each.node]
    found = [
        node
        for each in marks
        if roots and each.source.selector
        for node in roots[0].css(each.source.selector)[:1]
    ]
    # A record would be missing from an empty list, and the body is on any page.
    for node in lineage(found[0])[1 if plan.each else 0 : -2] if found else ():
        if (step := best_name(node)).cost < BARE and all(root.first(step.css) for root in roots):
            evidence = f"{complaint}. The new one holds their values on each."
            return Diagnosis([RuleChange(plan.expect.label, plan.expect.path, {"css": step.css}, evidence)])
    return Diagnosis.refusal(plan.expect.label, f"{complaint}, and no named element could take its place")
