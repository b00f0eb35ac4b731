"""What a run tells its caller."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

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


@dataclass
class CrawlTotals:
    """A crawl as its state has it, over every invocation and machine."""

    name: str = ""
    started: float = 0.0
    """Seconds since the epoch."""
    done: int = 0
    failed: int = 0
    skipped: int = 0
    pending: int = 0
    items: int = 0
    failures: list[Failure] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)


@dataclass
class Report:
    """The counts of one run, live while it goes on. Every task is done, failed, skipped or pending."""

    done: int = 0
    failed: int = 0
    skipped: int = 0
    pending: int = 0
    items: int = 0
    seconds: float = 0.0
    failures: list[Failure] = field(default_factory=list)
    skips: list[Skipped] = field(default_factory=list)
    causes: Counter[str] = field(default_factory=Counter)
    """How many tasks failed, by cause."""
    reasons: Counter[str] = field(default_factory=Counter)
    """How many tasks were skipped, by reason."""
    tally: Counter[str] = field(default_factory=Counter)
    """The sums of `ctx.count` over the tasks that were done."""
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
        plain = vars(self) | {"ok": self.ok, "skips": [asdict(skip) for skip in self.skips]}
        plain["failures"] = [_plain(failure) for failure in self.failures]
        if self.crawl:
            plain["crawl"] = vars(self.crawl) | {"failures": [_plain(each) for each in self.crawl.failures]}
        return plain


def _plain(failure: Failure) -> dict[str, Any]:
    return {name: getattr(failure, name) for name in ("url", "cause", "message", "attempt", "snapshot")}


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that scraped text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
