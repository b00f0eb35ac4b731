"""What a run counts, as typed keys. Counts add up across tasks, workers, resumes and machines."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple


class SkipKind(StrEnum):
    """Why a task was skipped. The value is the reason that a report shows."""

    OWN = "a reason of your own"
    WAIVED = "on_error"
    MISSING = "missing"
    ROBOTS = "robots.txt"
    OUT_OF_SCOPE = "out of scope"
    TOO_DEEP = "deeper than max_depth"
    TRAP = "in a trap"
    TOO_LONG = "URL longer than max_url"
    NOT_HTTP = "not an http URL"
    PRIVATE = "private address"
    NOT_A_PAGE = "not a page"
    NO_PAGE = "no matching page"
    KNOWN_REDIRECT = "redirect to a known page"
    DEAD = "dead link"
    UNCHECKED = "link that cannot be checked"
    NOINDEX = "noindex"
    NOT_CANONICAL = "copy of its canonical page"
    CLAIMED = "copy of another page"


class Measure(StrEnum):
    """What is counted. State stores these values."""

    OWN = "own"
    """`ctx.count`. The subject is its name."""
    SKIPPED = "skipped"
    """Tasks. The subject is a `SkipKind`."""
    PAGES = "pages"
    """Tasks that were done and gave a row or a link. The subject is their kind."""
    ROWS = "rows"
    """Items. The subject is their table."""
    LINKS = "links"
    """Calls of `follow`, known tasks included."""
    LOOKED_AGAIN = "looked again"
    """Lists that were read a second time, before rows were marked gone."""
    BROKE_OFF = "broke off"
    """Pages of a sequence that were missing or empty, or repeated another, by their kind and by how."""
    TRAPPED = "trapped"
    """Groups of pages that were taken for a trap. The example is the URL pattern."""
    WINDOWS = "windows"
    """Feeds, and sitemaps with `since`, that were read."""
    UNFOLLOWED = "unfollowed"
    """Links and entries that were picked, and became no task. The subject is why, and the example is one."""
    IGNORED = "ignored"
    """What pages said, and the crawl took no notice of. The subject is what, and the example is one."""
    DIFFERED = "differed"
    """Repeats of a task that had another value in a field. The subject is `Class.field`."""
    HELD_BACK = "held back"
    """Links to pages that seemed unchanged, and so waited for the end of an `incremental` crawl."""
    CARRIED = "carried"
    """Pages whose rows came from the last good run."""
    REREAD = "reread"
    """Pages that were fetched although nothing said that they had changed. The subject is why."""
    TRIED = "tried"
    """Readings of a page, field or selector. The subject is its label."""
    MISSED = "missed"
    """Those in which a field or selector found nothing."""
    LED_NOWHERE = "led nowhere"
    """Those of a page from which no link was taken."""
    REPEATED = "repeated"
    """Those of a page that repeated its list's first."""


class Count(NamedTuple):
    """The key of one count."""

    measure: Measure
    subject: str
    example: str = ""
    """Where and why it happened once. A count with an example stands beside the one without."""


class Examples:
    """Counts, and gives each count its first few different examples."""

    def __init__(self, most: int = 5) -> None:
        self._most = most
        self._given: dict[Count, set[str]] = {}

    def count(self, counts: dict[Count, int], key: Count, example: str, times: int = 1) -> None:
        counts[key] = counts.get(key, 0) + times
        if len(given := self._given.setdefault(key, set())) < self._most and example not in given:
            given.add(example)
            counts[key._replace(example=example[:500])] = 1


LINKS, REPEATED = Count(Measure.LINKS, ""), Count(Measure.REPEATED, "")
HELD_BACK, CARRIED = Count(Measure.HELD_BACK, ""), Count(Measure.CARRIED, "")

DEAD_END = Count(Measure.LED_NOWHERE, "")
"""A page in the crawl of a whole site has no link into that site."""

count_of = lru_cache(maxsize=1024)(Count)
"""`Count`, for the path of every page."""
