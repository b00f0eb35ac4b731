"""Decides for one field: its selector holds, another is proved, or neither."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from reprlib import repr as brief

from getgo.learn.finding.examples import Example
from getgo.learn.mending.diagnosis import Diagnosis, RuleChange
from getgo.learn.mending.proposals import Proposer
from getgo.learn.mending.readings import Fault, FieldReading, Rank
from getgo.learn.mending.scopes import Case
from getgo.learn.mending.values import StoredField, ValueKind
from getgo.report import quantity

_LEARNT_FROM, _MOST_LOOKED_IN = 3, 10
_MOST_JUDGED = 60
_BY_POSITION = re.compile(r":nth|:eq|:first|:last|\[\d")


class _Unproved(Exception):
    """Its message says why."""


def mend_field(
    stored: StoredField, cases: Sequence[Case], others: Sequence[StoredField], is_new: bool
) -> Diagnosis:
    """`others` are the record's other fields. `is_new` says that the page is known to have a new design."""
    old, label = FieldReading(stored, stored.field, cases), stored.field.label
    if old.fits and not old.faults and 2 * old.exact >= len(old.agreeing):
        return Diagnosis()
    is_working = _is_working(old)
    # Figures and dates may all change in a night, while another element shows what they were.
    may_have_moved = is_working and not old.fits and (old.is_volatile or stored.kind is ValueKind.DATE)
    is_named = not _BY_POSITION.search(str(old)) and bool(re.search(r"[.#[]", str(old)))
    misreads = not is_working and (
        old.has_come_to_read_old_prices
        or Fault.DISPLACED in old.faults.values()
        or (not old.fits and 2 * len(old.changed) > len(old.known))
    )
    try:
        new, evidence = _search(stored, cases, others)
    except _Unproved as error:
        if is_working and (old.fits or may_have_moved) and not (is_new and (old.faults or not is_named)):
            if old.fits:
                return Diagnosis(notes=[f"{label}: {_complaint(old)}."] if old.faults else [])
            return Diagnosis.note(label, f"most of its values have changed, so {old} could not be checked")
        if not (is_new or misreads) and _may_have_lapsed(old):
            return Diagnosis.note(label, "too few of the sampled rows still have a value to check it by")
        reason = f"{label}: {_complaint(old)}, and {error}."
        return Diagnosis(doubts=[reason]) if is_working else Diagnosis(refusals=[reason], misreads=misreads)
    if new.keys == old.keys and not old.errors and new.exact <= 2 * old.exact:
        return Diagnosis()
    if may_have_moved and (is_named or not is_new):
        return Diagnosis(doubts=[f"{label}: {_two_readings(old, new)}."])
    change = RuleChange(label, stored.field.path, dict(new.field.options), f"{_complaint(old)}. {evidence}")
    return Diagnosis([change], misreads=misreads)


def _is_working(old: FieldReading) -> bool:
    """Whether its faults, if it has any, may be as old as the rules."""
    grave = sum(each in (Fault.MISSING, Fault.DISPLACED, Fault.PARTIAL) for each in old.faults.values())
    # It may have come to read one element of the site's frame on every page.
    is_varied = old.fits or len(set(old.keys.values())) > min(2, old.stored.variety - 1)
    return (
        is_varied
        and grave <= len(old.values) / 10
        and len(old.agreeing) + len(old.changed) >= 0.8 * len(old.known)
        and not (old.errors or old.has_come_to_read_old_prices)
    )


def _may_have_lapsed(old: FieldReading) -> bool:
    """Whether it is a value that only some rows have for a while, such as a badge."""
    if old.errors or all(case in old.known for case in old.values if case.row):
        return False
    is_shown = any(each.sightings(old.stored) for each in old.known)
    return any(each is not None for each in old.values.values()) or (len(old.known) < 3 and not is_shown)


def _search(
    stored: StoredField, cases: Sequence[Case], others: Sequence[StoredField]
) -> tuple[FieldReading, str]:
    """The reading that is proved, and the evidence. Raises `_Unproved`."""
    known = [each for each in cases if stored.of(each.row) is not None]
    if len(known) < 2:
        raise _Unproved("with only one row of last night's, no new selector could be proved")
    proposer, readings = Proposer(stored, cases), []
    for case in known[:_MOST_LOOKED_IN]:
        if len(proposer.learnt_from) < min(_LEARNT_FROM, len(known) // 2):
            readings += proposer.from_record(case)
    if not readings:
        example = f"{brief(stored.of(known[0].row))} on {known[0].part.url}"
        if any(each.sightings(stored) for each in known[:10]):
            raise _Unproved(f"no selector reads its values as they were, such as {example}")
        raise _Unproved(f"its values are no longer on the page, such as {example}")
    readings = sorted((each for each in readings if not _is_another(each, others)), key=_reading_order)
    fitting = [each for each in readings if each.fits][:_MOST_JUDGED]
    # A reading that is right for one sort of record, and finds nothing in others, may yet be completed.
    partial = [each for each in readings if len(each.agreeing) > 1 and not each.changed][:2]
    for _ in range(2):
        rank = min((each.rank for each in fitting), default=Rank.MAIN)
        if any(not each.faults for each in fitting if each.rank == rank):
            break
        nearest = sorted(fitting, key=lambda each: (each.rank, len(each.faults), each.cost))[:3] or partial
        repairs = [
            one for each in nearest if each.faults for one in proposer.repairs(each, next(iter(each.faults)))
        ]
        fitting += sorted((each for each in repairs if each.fits), key=_reading_order)[:_MOST_JUDGED]
    if not fitting:
        most = max((len(each.agreeing) for each in readings), default=0)
        raise _Unproved(f"no selector gives more than {most} of its {len(known)} values of last night")
    best = _choose(fitting)
    return best, _proof(best, proposer.learnt_from)


def _reading_order(reading: FieldReading) -> tuple[float, ...]:
    """A copy of a figure for machines, or in a sidebar, may be stale, and so agree all the better."""
    merits = -len(reading.agreeing), reading.rank
    first = merits[::-1] if reading.stored.kind is ValueKind.NUMBER else merits
    return *first, -reading.exact, reading.gaps, reading.cost


def _choose(fitting: list[FieldReading]) -> FieldReading:
    """The reading to believe. Raises `_Unproved` if all have faults, or if two disagree."""
    fitting.sort(key=_reading_order)
    best = next((each for each in fitting if not each.faults), None)
    # What a reader sees is not passed over for a copy that may be stale.
    seen = [each for each in fitting if best and each.rank < best.rank and best.differing(each)]
    if best is None or (best.stored.kind is ValueKind.NUMBER and seen):
        nearest = min(seen or fitting, key=lambda each: (each.rank, len(each.faults)))
        rival = next((each for each in fitting if each.is_beside(nearest) and each.differing(nearest)), None)
        is_contested = rival and Fault.CONTESTED in nearest.faults.values()
        raise _Unproved(_two_readings(nearest, rival) if rival and is_contested else _complaint(nearest))
    rivals = [each for each in fitting if each.is_beside(best) and not _is_discredited(each)]
    for rival in rivals:
        if rival.differing(best) and not _prevails(best, rival):
            raise _Unproved(_two_readings(best, rival))
    return best if best.stored.variety > 1 else _by_name(best, rivals)


def _is_discredited(reading: FieldReading) -> bool:
    return any(each in (Fault.FORMER, Fault.STRAY) for each in reading.faults.values())


def _prevails(best: FieldReading, rival: FieldReading) -> bool:
    """Whether `best` is to be believed where the two differ."""
    gains = set(best.agreeing) - set(rival.agreeing)
    if best.stored.kind is ValueKind.NUMBER:
        return rival.rank > best.rank and (
            bool(best.changed) or rival.rank is Rank.ASIDE or not rival.changed
        )
    return rival.rank > best.rank or (bool(gains) and set(rival.agreeing) <= set(best.agreeing))


def _by_name(best: FieldReading, rivals: list[FieldReading]) -> FieldReading:
    """Where every row has one value, any element with that text fits. Only a name says which is meant."""
    peers = [best, *(each for each in rivals if each.rank == best.rank and not each.faults)]
    name = Example(best.stored.name, ["-"])
    named = [each for each in peers if name.name_overlap(str(each))]
    if len(peers) > 1 and not named:
        value = brief(best.stored.values[0])
        raise _Unproved(f"two readings fit, {peers[0]} and {peers[1]}, since every sampled row has {value}")
    return (named or peers)[0]


def _is_another(reading: FieldReading, others: Sequence[StoredField]) -> bool:
    """Whether it reads another of the row's fields, which is equal to this one in some rows."""
    read = [(case.row, key) for case, key in reading.keys.items() if case.row and key is not None]
    alike = (each for each in others if each.kind is reading.stored.kind)
    return any(sum(each.key_in(row) == key for row, key in read) > len(reading.agreeing) for each in alike)


def _proof(reading: FieldReading, learnt_from: set[Case]) -> str:
    """Raises `_Unproved` unless it is right on rows that it was not learnt from, and on such pages if any."""
    seen = {each.scope.page for each in learnt_from}
    unseen = [each for each in reading.known if each not in learnt_from]
    right = [each for each in reading.agreeing if each not in learnt_from]
    pages = {each.scope.page for each in right} - seen
    is_elsewhere = pages or sum(each.scope.page not in seen for each in unseen) < 3
    if not is_elsewhere or len(right) < max(1 + (len(unseen) > 3), len(unseen) / 4):
        raise _Unproved(f"{reading} holds on only {len(right)} of {quantity(len(unseen), 'further row')}")
    proof = f"The new one was learnt from {quantity(len(learnt_from), 'row')}, "
    proof += f"and gives last night's value in {len(right)} of {quantity(len(unseen), 'other')}"
    proof += f", on {quantity(len(pages), 'further page')}." if pages else "."
    if changed := reading.changed:
        then, now = (str(each[changed[0]]) for each in (reading.known, reading.values))
        proof += f" Changed on the site: {len(changed)}, such as {brief(then)} to {brief(now)}."
    respelt = [each for each in reading.agreeing if reading.values[each] != reading.known[each]]
    if respelt and not reading.field.type.many:
        then, now = (str(each[respelt[0]]) for each in (reading.known, reading.values))
        proof += f" The site now spells {brief(then)} as {brief(now)}."
    return proof


def _complaint(reading: FieldReading) -> str:
    if not reading.faults:
        if reading.fits:
            return f"{reading} spells the values differently"
        return f"{reading} gives {len(reading.agreeing)} of last night's {len(reading.known)} values"
    fault, times = Counter(reading.faults.values()).most_common(1)[0]
    where = f"in {times} of {quantity(len(reading.values), 'record')}"
    if times < len(reading.values):
        first = next(case for case, each in reading.faults.items() if each is fault)
        where += f", as on {first.part.url}"
    return f"{reading} {fault} {where}"


def _two_readings(one: FieldReading, other: FieldReading) -> str:
    case = next(iter(one.differing(other) or one.values))
    first, second = (f"{each} gives {brief(str(each.values[case]))}" for each in (one, other))
    return f"two readings fit: on {case.part.url}, {first} and {second}"
