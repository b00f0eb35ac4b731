"""What a run tells its caller."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from getgo.counts import Count, Measure, SkipKind

if TYPE_CHECKING:
    from getgo.messages.response import Response

LISTED = 10_000
"""A report lists this many failures and this many skips. It counts them all."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass
class Failure:
    """A task that failed. `response` is there for `on_error` and plug-ins; a report does not keep it."""

    url: str
    cause: str
    message: str
    attempt: int = 1
    task: Any = field(default=None, repr=False)
    error: BaseException | None = field(default=None, repr=False)
    response: Response | None = field(default=None, repr=False)
    snapshot: str | None = None
    """The file that the response was saved to."""


@dataclass(frozen=True)
class Skipped:
    """A task that was left out on purpose."""

    url: str
    reason: str
    kind: SkipKind = SkipKind.OWN


class Guarantee(StrEnum):
    """How often a crawl with state stores each task's items, whatever crashes."""

    EXACTLY_ONCE = "exactly once"
    AT_LEAST_ONCE = "at least once"


@dataclass
class _Counts:
    """What a run and a whole crawl both count."""

    done: int = 0
    failed: int = 0
    skipped: int = 0
    pending: int = 0
    items: int = 0
    failures: list[Failure] = field(default_factory=list)
    counts: Counter[Count] = field(default_factory=Counter, repr=False)

    @property
    def tally(self) -> Counter[str]:
        """The sums of `ctx.count` over the tasks that were done."""
        return Counter({key.subject: n for key, n in list(self.counts.items()) if key.measure is Measure.OWN})

    def as_json(self) -> dict[str, Any]:
        """Its fields as plain values."""
        plain = vars(self) | {"failures": list(map(_plain, self.failures)), "tally": self.tally}
        del plain["counts"]
        return plain


@dataclass
class CrawlTotals(_Counts):
    """A crawl as its state has it, over every invocation and machine."""

    name: str = ""
    started: float = 0.0
    """Seconds since the epoch."""


@dataclass
class Report(_Counts):
    """The counts of one run, live while it goes on. Every task is done, failed, skipped or pending."""

    seconds: float = 0.0
    skips: list[Skipped] = field(default_factory=list)
    causes: Counter[str] = field(default_factory=Counter)
    """How many tasks failed, by cause."""
    reasons: Counter[str] = field(default_factory=Counter)
    """How many tasks were skipped, by reason."""
    fill_rates: dict[str, float] = field(default_factory=dict)
    """For each `page.field`, the share of items in which it matched."""
    dead_ends: int = 0
    """How many `follow` selectors of pages never matched."""
    problems: list[str] = field(default_factory=list)
    """What fails the run as a whole."""
    warnings: list[str] = field(default_factory=list)
    finished: bool = False
    """Every start task was read, and nothing is pending."""
    resumed: bool = False
    starts: str = ""
    """A digest of the start tasks read so far, whatever their order."""
    crawl: CrawlTotals | None = None
    """With durable state, the whole crawl when this run ended."""
    guarantee: Guarantee | None = None
    """What that state and this output give together."""

    @property
    def ok(self) -> bool:
        """Nothing failed, in this run or in the earlier runs of its crawl."""
        return not (self.failed or self.problems or (self.crawl and self.crawl.failed))

    def summary(self) -> str:
        """A few lines for a person, safe to print: counts, then failures by cause, then skips by reason."""
        lines = [
            f"{self.done:,} done, {self.failed:,} failed, {self.skipped:,} skipped, "
            f"{self.pending:,} pending; {self.items:,} items in {self.seconds:.1f} s"
        ]
        if self.resumed and self.crawl:
            lines.append(f"  with earlier runs: {self.crawl.done:,} done, {self.crawl.items:,} items")
        if self.guarantee:
            caveat = ", since this output does not offer exactly_once" * (
                self.guarantee is Guarantee.AT_LEAST_ONCE
            )
            lines.append(f"  stored {self.guarantee}{caveat}")
        examples = {failure.cause: failure for failure in reversed(self.failures)}
        for cause, count in self.causes.most_common():
            example = examples.get(cause)
            detail = f": {example.message.removeprefix(f'{cause} for ')}" if example else ""
            lines.append(f"  failed, {cause} ({count:,}){detail}")
        urls = {skip.reason: skip.url for skip in reversed(self.skips)}
        for reason, count in self.reasons.most_common():
            lines.append(f"  skipped, {reason} ({count:,})" + (f": {urls[reason]}" if reason in urls else ""))
        if self.crawl and (others := self.crawl.failed - self.failed) > 0:
            remedy = "retry_failed=True (--retry-failed) redoes them"
            lines.append(f"  failed elsewhere in this crawl ({others:,}); {remedy}")
        lines += [f"  error: {problem}" for problem in self.problems]
        lines += [f"  warning: {warning}" for warning in self.warnings]
        return printable("\n".join(lines))

    def as_json(self) -> dict[str, Any]:
        """The report as plain values."""
        nested = {"skips": list(map(asdict, self.skips)), "crawl": self.crawl and self.crawl.as_json()}
        return super().as_json() | nested | {"ok": self.ok}


def _plain(failure: Failure) -> dict[str, Any]:
    return {name: getattr(failure, name) for name in ("url", "cause", "message", "attempt", "snapshot")}


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that scraped text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
