"""Whether a run has lost too much since its baseline."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from getgo.counts import Measure
from getgo.verdict.baseline import Baseline
from getgo.verdict.census import A_COPY, HANDFUL, FieldCensus, KindCensus, TableCensus
from getgo.verdict.sequences import place_of_page


class Loss(NamedTuple):
    message: str
    field: tuple[str, str] | None = None
    """The table and field, if it has values that are not to be believed."""


def losses(then: Baseline, now: Baseline, max_loss: float, *, whole: bool) -> list[Loss]:
    """With `whole`, `now` has read all that `then` did, and their numbers of rows can be compared."""
    found: list[Loss] = []
    if max_loss == 1:
        return found
    if whole and not (now.total(Measure.WINDOWS) or then.total(Measure.WINDOWS)):
        found += list(_lost_rows(then, now, max_loss)) or list(_broken_sequences(then, now, max_loss))
    for name, table in now.census.tables.items():
        if (before := then.census.tables.get(name)) and before.rows and table.rows:
            found += _lost_values(name, before, table, max_loss)
    return found


def _lost_rows(then: Baseline, now: Baseline, max_loss: float) -> Iterator[Loss]:
    rows = now.total(Measure.ROWS)
    for table, before in then.total(Measure.ROWS).items():
        if before - rows[table] > max(HANDFUL, max_loss * before):
            message = f"{table}: {rows[table]:,} rows, and the last good run had {before:,}."
            yield Loss(message + _where_it_began(then, now))


def _where_it_began(then: Baseline, now: Baseline) -> str:
    lost = then.total(Measure.PAGES) - now.total(Measure.PAGES)
    names = [name for name, _ in lost.most_common()] or list(then.census.kinds)
    kinds = [now.census.kinds[name] for name in (*names, *now.census.kinds) if name in now.census.kinds]
    for name, kind in now.census.kinds.items():
        if breaks := _new_breaks(then.census.kind(name), kind):
            return f" The pages broke off at {breaks[0]}"
    if end := next((kind.end for kind in sorted(kinds, key=lambda kind: not kind.is_list) if kind.end), None):
        return f" No link led on from {end}"
    samples = (
        sample
        for name in names
        for sample in (*now.census.kind(name).samples, *then.census.kind(name).samples)
    )
    return next((f" Look at {sample.url}" for sample in samples), "")


def _new_breaks(before: KindCensus, kind: KindCensus) -> list[str]:
    return sorted(set(kind.breaks) - set(before.breaks), key=place_of_page)


def _broken_sequences(then: Baseline, now: Baseline, max_loss: float) -> Iterator[Loss]:
    """The last page of a list may go. A gap before the last has lost rows that are still there."""
    lost = then.total(Measure.PAGES) - now.total(Measure.PAGES)
    new, copies = Counter[str](), Counter[str]()
    for count, amount in (Counter(dict(now.totals)) - Counter(dict(then.totals))).items():
        if count.measure is Measure.BROKE_OFF:
            new[count.subject] += amount
            copies[count.subject] += amount * (count.example == A_COPY)
    for name, broken in new.items():
        before, kind = then.census.kind(name), now.census.kind(name)
        breaks = _new_breaks(before, kind)
        gaps = [
            url for url in breaks if (place := place_of_page(url))[1] < kind.last_numbers.get(place[0], 0)
        ]
        # The rows of copies are counted, and so hide the loss of those that they stand for.
        hidden = min(copies[name], lost[name]) > max(1, max_loss * then.total(Measure.PAGES)[name])
        # New pages may make up the number, but not for one that the baseline had.
        # A pager may begin to link to the start page as page 1, which the baseline never had.
        first = 2 if copies[name] else 0
        places = map(place_of_page, gaps)
        had = any(first <= number <= before.last_numbers.get(sequence, 0) for sequence, number in places)
        if before.is_list and breaks and (had or (lost[name] and (gaps or hidden or lost[name] > broken))):
            yield Loss(
                f"{name}: {now.total(Measure.PAGES)[name]:,} pages, and the last good run had "
                f"{then.total(Measure.PAGES)[name]:,}. One before the last is missing, empty or a copy of "
                f"another: {(gaps or breaks)[0]}"
            )


def _lost_values(table: str, before: TableCensus, after: TableCensus, max_loss: float) -> Iterator[Loss]:
    stride = max(before.stride, after.stride)

    def is_too_many(lost: float, of: float) -> bool:
        # Where the amounts come from a sample, the loss must also be more than its chance.
        return lost > max(HANDFUL, max_loss * of, 4 * sqrt(of * (stride - 1)))

    for name, then in before.fields.items():
        now, label = after.fields.get(name, FieldCensus()), f"{table}.{name}"
        expected = then.filled * min(1, after.rows / before.rows)
        if is_too_many(expected - now.filled, expected):
            yield Loss(
                f"{label}: {now.filled / after.rows:.0%} of rows have a value, and in the last good run "
                f"{then.filled / before.rows:.0%} had. The first without one is on {now.first_empty}"
            )
        elif then.is_varied and now.filled:
            value, times = now.commonest
            usual = then.commonest[1] / then.filled
            varied = (1 - usual) * now.filled
            if is_too_many(varied - (now.filled - times), varied):
                yield Loss(
                    f"{label}: {times / now.filled:.0%} of rows have the one value {value!r}, and in the "
                    f"last good run no value had more than {max(usual, 0.01):.0%}.",
                    (table, name),
                )
