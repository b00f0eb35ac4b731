"""A redesign or a block page must not look like success: judge how often each selector missed."""

from __future__ import annotations

from collections import Counter

from getgo.counts import REPEATED, Count
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.reader import walk
from getgo.pages.router import Router
from getgo.report import Report


class Health:
    """The plug-in that turns the pages' counts into fill rates, problems and warnings."""

    def __init__(self, router: Router) -> None:
        self._router = router

    def review(self, report: Report) -> None:
        counts, plans = (report.crawl or report).counts, self._router.plans
        examples = {each._replace(example=""): each.example for each in reversed(counts) if each.example}
        for field in (field for plan in plans for field in walk(plan.reader)):
            if tried := counts[field.tried]:
                report.fill_rates[field.label] = (tried - counts[field.missed]) / tried
        for field in {field.label: field for plan in plans for field in plan.probes()}.values():
            if (misses := counts[field.missed]) == counts[field.tried] > 0:
                message = _never(field, misses, examples.get(field.missed))
                (report.warnings if field.type.optional else report.problems).append(message)
                report.dead_ends += bool(field.options.get("follow"))
        for plan in plans:
            if (example := examples.get(plan.led_nowhere)) and counts[plan.led_nowhere] == counts[plan.tried]:
                report.warnings.append(
                    f"{plan.name}: no page's url matches any of its links, as on {example}"
                )
        if repeats := counts[REPEATED]:
            report.warnings.append(
                f"pages that repeated the start page and were not stored again: {repeats:,}"
            )
        if report.finished and (report.done or report.skipped) and not report.failed:
            _judge_reach([plan for plan in plans if plan.reader.fields], report, counts)
        self._router.forget_examples()


def _judge_reach(plans: list[Plan], report: Report, counts: Counter[Count]) -> None:
    unseen = [plan for plan in plans if not counts[plan.tried]]
    barren = unseen and not (report.crawl or report).items
    for plan in unseen:
        urls = ", ".join(pattern.text for pattern in plan.patterns) or "any that no earlier page takes"
        (report.problems if barren else report.warnings).append(
            f"{plan.name}: no page of this kind was reached. Check its url ({urls}) and the links to it."
        )


def _never(field: Field, misses: int, example: str | None) -> str:
    times = "1 try" if misses == 1 else f"{misses:,} tries"
    where = f", as on {example}" if example else ""
    return f"{field.label}: {field.source} never matched in {times}{where}"
