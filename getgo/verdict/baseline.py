"""What a good run leaves for later runs of its crawl to be judged by."""

from __future__ import annotations

import zlib
from base64 import b85decode, b85encode
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct

from getgo.counts import Count, Measure, SkipKind
from getgo.errors import StorageError, UsageError
from getgo.frontier.sample import KeySample
from getgo.settings import Settings
from getgo.verdict.census import Census

_FORMAT = 1
_MOST_KEPT = 20
"""One scraper may run on several lists of start URLs."""
_JUDGED = (Measure.PAGES, Measure.ROWS, Measure.BROKE_OFF, Measure.WINDOWS)


class Baseline(Struct):
    """One run, whole."""

    started: float
    rules: str | None
    scope: str
    """A digest of the settings that limit where it went."""
    reach: str
    """A digest of those and its start tasks."""
    starts: KeySample
    totals: list[tuple[Count, int]]
    census: Census
    kin: set[str] = set()
    """Digests of other rules that give the same rows: those mended from its own, or its own from them."""
    edition: str = ""
    """If it was `incremental`, a digest of all that decided its pages' rows."""

    @classmethod
    def of(
        cls,
        started: float,
        rules: str | None,
        starts: KeySample,
        settings: Settings,
        counts: Counter[Count],
        census: Census,
    ) -> Baseline:
        hosts = None if settings.hosts is None else sorted(settings.hosts)
        limits: tuple[object, ...] = (hosts, sorted(settings.allow), sorted(settings.deny), settings.max_url)
        manners = (settings.nofollow, settings.noindex, settings.canonical, sorted(settings.ignore_params))
        limits += manners if any(manners) else ()
        cut = (settings.max_depth,) if counts[Count(Measure.SKIPPED, SkipKind.TOO_DEEP)] else ()
        scope, reach = _digest((*limits, settings.max_depth)), _digest((starts.total, *limits, *cut))
        totals = [(count, amount) for count, amount in counts.items() if count.measure in _JUDGED]
        return cls(started, rules, scope, reach, starts, totals, census)

    def total(self, measure: Measure) -> Counter[str]:
        """By subject, for a measure that has no examples."""
        return Counter({count.subject: amount for count, amount in self.totals if count.measure is measure})

    def stands_for(self, rules: str | None) -> bool:
        return rules == self.rules or rules in self.kin

    def is_covered_by(self, later: Baseline) -> bool:
        """Whether the later run could come to every page that this one did."""
        return self.reach == later.reach or (
            self.scope == later.scope and self.starts.is_within(later.starts)
        )


class _Stored(Struct):
    format: int
    baselines: str


def read_baselines(data: bytes | None) -> list[Baseline]:
    """The latest first. Raises `UsageError` for a newer format, and `StorageError` if it is damaged."""
    if not data:
        return []
    try:
        if (stored := msgspec.json.decode(data, type=_Stored)).format > _FORMAT:
            raise UsageError(
                f"the baseline has format {stored.format}, and this getgo reads {_FORMAT}. Upgrade it."
            )
        return msgspec.msgpack.decode(zlib.decompress(b85decode(stored.baselines)), type=list[Baseline])
    except (msgspec.MsgspecError, zlib.error, UnicodeError) as error:
        raise StorageError(f"the baseline is damaged: {error}") from None


def with_baseline(new: Baseline, earlier: Sequence[Baseline]) -> bytes:
    """The stored form of `new`, and of those of `earlier` that it does not replace."""
    for each in earlier:
        if each.rules and each.kin and each.stands_for(new.rules):
            new.kin |= {each.rules, *each.kin}
    return pack_baselines([new, *(each for each in earlier if not each.is_covered_by(new))][:_MOST_KEPT])


def pack_baselines(baselines: Sequence[Baseline]) -> bytes:
    packed = b85encode(zlib.compress(msgspec.msgpack.encode(baselines), 1)).decode()
    return msgspec.json.encode(_Stored(_FORMAT, packed))


def _digest(facts: object) -> str:
    """Tracking tables hold these."""
    return blake2b(ascii(facts).encode(), digest_size=8).hexdigest()
