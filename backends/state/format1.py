"""The counts of a crawl that was begun in format 1, which kept those of pages as sentences in the tally."""

import re

from getgo.counts import Count, Measure

TALLY = "tally:"

_TRIED = re.compile(r"pages: (.*?) tried;", re.DOTALL)
_MISSED = re.compile(r"pages: (.*?)( links)? missed(?: on (.*))?", re.DOTALL)


def counts_in_tally(name: str) -> list[Count]:
    """What one name of that tally counted."""
    if name == "pages: repeated the start page":
        return [Count(Measure.REPEATED, "")]
    if missed := _MISSED.fullmatch(name):
        return [Count(Measure.LED_NOWHERE if missed[2] else Measure.MISSED, missed[1], missed[3] or "")]
    return [Count(Measure.TRIED, label) for label in _TRIED.findall(name)] or [Count(Measure.OWN, name)]
