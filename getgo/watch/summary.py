"""The lines that end a run, for a person."""

import sys
import textwrap
import time
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

from getgo.report import Report, printable
from getgo.windows import command_line

scraper_file: ContextVar[str] = ContextVar("getgo_scraper_file")
"""The FILE of `getgo run`. Unset, it is the main script; "" if there is no scraper to try."""

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
_COMMAND = "    getgo "


def summary(report: Report) -> str:
    """The report's summary, then fill rates, then for each cause the command that replays a failure."""
    lines = [report.summary(), *_fill_rates(report.fill_rates)]
    snapshots = {each.cause: each.snapshot for each in reversed(report.failures) if each.snapshot}
    if snapshots:
        file = scraper_file.get(getattr(sys.modules["__main__"], "__file__", "FILE"))
        for cause, _ in report.causes.most_common():
            if cause in snapshots:
                lines += [
                    f"  to see a page that failed with {cause}:",
                    _COMMAND
                    + command_line(["try", file, snapshots[cause]] if file else ["get", snapshots[cause]]),
                ]
    return printable("\n".join(lines))


def folded(text: str, width: int) -> str:
    """`text` with its long lines folded between words. URLs and commands stay whole, to be copied."""
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(line if line.startswith(_COMMAND) else wrapper.fill(line) for line in text.split("\n"))


def span(seconds: float) -> str:
    """Such as "45 seconds" or "3 hours"."""
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), _UNITS[-1])
    count = max(1, int(seconds / size))
    return f"{count:,} {unit}{'s' * (count > 1)}"


def age(moment: float) -> str:
    """How long ago `moment` was, in seconds since the epoch."""
    return f"{span(time.time() - moment)} ago"


def _fill_rates(rates: Mapping[str, float]) -> Iterator[str]:
    pages: dict[str, list[str]] = {}
    for label, rate in rates.items():
        page, _, field = label.partition(".")
        # Rounding must not hide a single miss, or a single match.
        percent = rate * 100 if rate in (0, 1) else min(99, max(1, round(rate * 100)))
        pages.setdefault(page, []).append(f"{field} {percent:.0f}%")
    for page, fields in pages.items():
        yield f"  filled, {page}: {', '.join(fields)}"
