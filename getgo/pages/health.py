"""A redesign or a block page must not look like success: count each selector's misses, then judge them."""

from __future__ import annotations

from collections import Counter

from getgo.pages.counts import OURS, REPEATED, example_name, example_of, tries
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.part import PageRead
from getgo.pages.router import Router
from getgo.protocols import Context
from getgo.report import Report


def tally(reading: PageRead, explained: set[str], ctx: Context) -> None:
    """Count one page, and explain each kind of miss that is not yet in `explained`."""
    for name, amount in reading.counts.items():
        ctx.count(name, amount)
    for name, explain in reading.misses.items():
        if name not in explained:
            explained.add(name)
            ctx.count(example_name(name, explain()))


class Health:
    """The plug-in that turns the tally into fill rates, problems and warnings."""

    def __init__(self, router: Router) -> None:
        self._router = router

    def review(self, report: Report) -> None:
        counts = report.crawl.tally if report.crawl else report.tally
        plans = self._router.plans
        for field in (field for plan in plans for field in plan.reader.walk()):
            if tried := tries(field.label, counts):
                report.fill_rates[field.label] = (tried - counts[field.missed]) / tried
        for field in {field.label: field for plan in plans for field in plan.probes()}.values():
            if counts[field.missed] == tries(field.label, counts) > 0:
                (report.warnings if field.want.optional else report.problems).append(_never(field, counts))
                report.dead_ends += bool(field.options.get("follow"))
        for plan in plans:
            example = example_of(plan.dead_end, counts)
            if example and counts[plan.dead_end] == tries(plan.name, counts):
                report.warnings.append(
                    f"{plan.name}: no page's url matches any of its links, as on {example}"
                )
        if repeats := counts[REPEATED]:
            report.warnings.append(
                f"pages that repeated the start page and were not stored again: {repeats:,}"
            )
        if report.finished and (report.done or report.skipped) and not report.failed:
            _judge_reach([plan for plan in plans if plan.reader.fields], report, counts)
        for counted in (report, report.crawl or report):
            counted.tally = Counter(
                {name: n for name, n in counted.tally.items() if not name.startswith(OURS)}
            )
        self._router.explained.clear()


def _judge_reach(plans: list[Plan], report: Report, counts: Counter[str]) -> None:
    unseen = [plan for plan in plans if not tries(plan.name, counts)]
    barren = unseen and not (report.crawl or report).items
    for plan in unseen:
        urls = ", ".join(pattern.text for pattern in plan.patterns) or "any that no earlier page takes"
        (report.problems if barren else report.warnings).append(
            f"{plan.name}: no page of this kind was reached. Check its url ({urls}) and the links to it."
        )


def _never(field: Field, counts: Counter[str]) -> str:
    times = "1 try" if counts[field.missed] == 1 else f"{counts[field.missed]:,} tries"
    example = example_of(field.missed, counts)
    return f"{field.label}: {field.source} never matched in {times}" + (
        f", as on {example}" if example else ""
    )
