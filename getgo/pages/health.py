"""A redesign or a block page must not look like success: count each selector's matches, then judge them."""

from __future__ import annotations

from collections import Counter

from getgo.pages.field import Field
from getgo.pages.part import Reading
from getgo.pages.router import Router
from getgo.protocols import Context
from getgo.report import Report

REPEATED = "pages that repeated the start page"
_EXAMPLE = " missed on "


def tally(reading: Reading, explained: set[str], ctx: Context) -> None:
    """Count one page. The tally is what crosses from workers and earlier runs, so explanations ride in it."""
    for name, amount in reading.counts.items():
        ctx.count(name, amount)
    for label, explain in reading.misses.items():
        if label not in explained:
            explained.add(label)
            ctx.count(label + _EXAMPLE + explain()[:500])


class Health:
    """The plug-in that turns the tally into fill rates, problems and warnings."""

    def __init__(self, router: Router) -> None:
        self._router = router

    def review(self, report: Report) -> None:
        counts = report.crawl.tally if report.crawl else report.tally
        plans = self._router.plans
        for field in {field.label: field for plan in plans for field in plan.reader.walk()}.values():
            if tries := counts[field.tried]:
                report.fill_rates[field.label] = (tries - counts[field.missed]) / tries
        probes = {field.label: field for plan in plans for field in plan.probes()}
        for field in probes.values():
            if counts[field.missed] == counts[field.tried] > 0:
                (report.warnings if field.want.optional else report.problems).append(_never(field, counts))
        if counts[REPEATED]:
            report.warnings.append(f"{REPEATED} ({counts[REPEATED]:,}): their items were stored once")
        if report.finished and (report.done or report.skipped) and not report.failed:
            self._judge_reach(report, counts)
        ours = {REPEATED, *(plan.visited for plan in plans)}
        ours.update(name for field in probes.values() for name in (field.tried, field.missed))
        report.tally = Counter({k: n for k, n in report.tally.items() if k not in ours and _EXAMPLE not in k})
        self._router.explained.clear()

    def _judge_reach(self, report: Report, counts: Counter[str]) -> None:
        giving = [plan for plan in self._router.plans if plan.reader.fields]
        unseen = [plan for plan in giving if not counts[plan.visited]]
        barren = len(unseen) == len(giving) and not (report.crawl or report).items
        for plan in unseen:
            urls = ", ".join(pattern.text for pattern in plan.patterns) or "any that no earlier page takes"
            (report.problems if barren else report.warnings).append(
                f"{plan.name}: no page of this kind was reached. Check its url ({urls}) and the links to it."
            )


def _never(field: Field, counts: Counter[str]) -> str:
    prefix = field.label + _EXAMPLE
    example = next(
        (f", as on {name.removeprefix(prefix)}" for name in counts if name.startswith(prefix)), "."
    )
    tries = "1 try" if counts[field.missed] == 1 else f"{counts[field.missed]:,} tries"
    return f"{field.label}: {field.source} never matched in {tries}{example}"
