"""What a run tells its caller."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from getgo.counts import CARRIED, Count, Measure, SkipKind

if TYPE_CHECKING:
    from getgo.messages.response import Response

LISTED = 10_000
"""A report lists this many failures and this many skips. It counts them all."""
MOST_LINKING = 1000
"""It lists this many pages for each dead link."""
_LINKS_SHOWN, _PAGES_SHOWN = 100, 10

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
    referer: str | None = None
    """The page that linked to it."""


@dataclass(frozen=True)
class Skipped:
    """A task that was left out on purpose."""

    url: str
    reason: str
    kind: SkipKind = SkipKind.OWN
    referer: str | None = None
    """The page that linked to it."""


@dataclass
class DeadLink:
    """A URL that does not answer, and the pages that link to it."""

    url: str
    cause: str
    pages: list[str] = field(default_factory=list)
    count: int = 0
    """How many pages link to it, listed or not."""


class Guarantee(StrEnum):
    """How often a crawl with state stores each task's items, whatever crashes."""

    EXACTLY_ONCE = "exactly once"
    AT_LEAST_ONCE = "at least once"


@dataclass
class Verdict:
    """What comparing a run with its baseline tells a backend, besides whether the report is `ok`."""

    spoilt: set[tuple[str, str]] = field(default_factory=set)
    """Each table and field whose new values are not to be believed."""
    has_baseline: bool = False
    """These rules have had a good run."""
    may_empty: bool = False
    """Values that the run found empty are to be believed."""
    reach: str = ""
    """A digest of the run's start tasks and scope."""
    covers: list[str] = field(default_factory=list)
    """The reaches whose every page it could come to, so that a row of theirs that it did not see has gone."""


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

    @property
    def unfollowed(self) -> dict[str, tuple[int, list[str]]]:
        """The links and entries that were picked and became no task: by reason, how many, and examples."""
        return self._with_examples(Measure.UNFOLLOWED)

    @property
    def ignored(self) -> dict[str, tuple[int, list[str]]]:
        """Wrong canonical links, and links with a parameter in `ignore_params`: how many, and examples."""
        return self._with_examples(Measure.IGNORED)

    @property
    def carried(self) -> int:
        """Under `incremental`, how many pages were not fetched. They and their rows count as done."""
        return self.counts[CARRIED]

    @property
    def reread(self) -> dict[str, tuple[int, list[str]]]:
        """Under `incremental`, pages that were fetched for want of evidence: how many, and examples."""
        return self._with_examples(Measure.REREAD)

    def _with_examples(self, measure: Measure) -> dict[str, tuple[int, list[str]]]:
        counts = [each for each in list(self.counts.items()) if each[0].measure is measure]
        return {
            key.subject: (
                amount,
                [each.example for each, _ in counts if each.subject == key.subject and each.example],
            )
            for key, amount in counts
            if not key.example
        }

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
    dead_links: list[DeadLink] | None = None
    """Under `check_links`, those of the whole crawl when this run ended."""
    repeats: int = 0
    """When the crawl has finished, how many start tasks and links were for a task that was known."""
    problems: list[str] = field(default_factory=list)
    """What fails the run as a whole."""
    warnings: list[str] = field(default_factory=list)
    finished: bool = False
    """Every start task was read, and nothing is pending."""
    resumed: bool = False
    verdict: Verdict = field(default_factory=Verdict, repr=False)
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
            lines.append(f"  failed, {cause} ({count:,}){detail}{linked_from(example)}")
        skips = {skip.reason: skip for skip in reversed(self.skips)}
        for reason, count in self.reasons.most_common():
            detail = f": {skip.url}" if (skip := skips.get(reason)) else ""
            lines.append(f"  skipped, {reason} ({count:,}){detail}{linked_from(skip)}")
        if self.carried:
            lines.append(f"  unchanged, and carried over from the last good run ({self.carried:,})")
        for what, counted in {
            "not followed": self.unfollowed,
            "ignored": self.ignored,
            "fetched again": self.reread,
        }.items():
            for reason, (count, urls) in counted.items():
                lines.append(f"  {what}, {reason} ({count:,}){': ' * bool(urls)}{', '.join(urls[:3])}")
        if looks := self.counts[Count(Measure.LOOKED_AGAIN, "")]:
            lines.append(f"  lists read again, to be sure of the rows that have gone ({looks:,})")
        if self.repeats:
            lines.append(f"  not run again, known already ({self.repeats:,})")
        if self.crawl and (others := self.crawl.failed - self.failed) > 0:
            remedy = "retry_failed=True (--retry-failed) redoes them"
            lines.append(f"  failed elsewhere in this crawl ({others:,}); {remedy}")
        if self.dead_links is not None:
            lines += _dead_links(self.dead_links)
        lines += [f"  error: {problem}" for problem in self.problems]
        lines += [f"  warning: {warning}" for warning in self.warnings]
        return printable("\n".join(lines))

    def as_json(self) -> dict[str, Any]:
        """The report as plain values."""
        nested = {"skips": list(map(asdict, self.skips)), "crawl": self.crawl and self.crawl.as_json()}
        derived: dict[str, Any] = {"ok": self.ok, "unfollowed": self.unfollowed, "ignored": self.ignored}
        derived |= {"carried": self.carried, "reread": self.reread}
        derived["dead_links"] = self.dead_links and list(map(asdict, self.dead_links))
        plain = super().as_json() | nested | derived
        del plain["verdict"]
        return plain


def linked_from(ended: Failure | Skipped | None) -> str:
    return f" (linked from {ended.referer})" if ended and ended.referer else ""


def _dead_links(links: list[DeadLink]) -> Iterator[str]:
    yield f"  dead links: {len(links):,}"
    for link in links[:_LINKS_SHOWN]:
        yield f"    {link.url} ({link.cause})"
        yield from (f"      linked from {page}" for page in link.pages[:_PAGES_SHOWN])
        if link.count > _PAGES_SHOWN:
            yield f"      and {link.count - _PAGES_SHOWN:,} more pages; the JSON report (--report) lists them"
    if len(links) > _LINKS_SHOWN:
        yield f"    and {len(links) - _LINKS_SHOWN:,} more; the JSON report (--report) lists them"


def _plain(failure: Failure) -> dict[str, Any]:
    return {
        name: getattr(failure, name) for name in ("url", "cause", "message", "attempt", "snapshot", "referer")
    }


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that scraped text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def quantity(number: int, noun: str) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
