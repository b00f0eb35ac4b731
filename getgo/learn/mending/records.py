"""Mends whole records: `each` and the fields in it are proved together, or not at all."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

from getgo.errors import GetgoError
from getgo.learn.mending.diagnosis import Diagnosis, RuleChange
from getgo.learn.mending.fields import mend_field
from getgo.learn.mending.listings import RecordList, listings
from getgo.learn.mending.matching import RowMatcher
from getgo.learn.mending.scopes import Case, RowScope, as_mended, recompiled
from getgo.learn.mending.values import StoredField
from getgo.pages.read.field import Field
from getgo.pages.spec.options import OF_THE_VISIT, several
from getgo.report import quantity

_WITHOUT_SELECTOR = (*OF_THE_VISIT, "source", "content", "link")
_MOST_ALTERNATIVES, _MOST_UNKNOWN = 4, 200


class RecordMender:
    """The fields of one kind of record, and the scopes that held its rows.

    `filled` names the fields that had a value in some row of the last good run, sampled or not.
    """

    def __init__(
        self,
        label: str,
        fields: Sequence[Field],
        key: Collection[str],
        scopes: Sequence[RowScope],
        filled: Collection[str],
    ) -> None:
        self.cases: list[Case] = []
        """The records, once they have been mended."""
        self._label, self._scopes, self._filled = label, scopes, filled
        self._rows = rows = [row for scope in scopes for row in scope.rows]
        self._fields = [
            # The baseline has a download's path, and not the URL that the selector reads.
            StoredField(_undownloaded(each), []) if "download" in each.options else StoredField(each, rows)
            for each in fields
            if each.source.kind not in _WITHOUT_SELECTOR
        ]
        self._matcher = RowMatcher(self._fields, key, scopes)

    def mend(self, each: Field | None) -> Diagnosis:
        """`each` finds the records in a scope. Without it, each scope is one record."""
        return self._mend_list(each) if each else self._mend_pages()

    def _mend_pages(self) -> Diagnosis:
        cases = [Case(scope, scope.part, scope.rows[0]) for scope in self._scopes if scope.rows]
        self.cases = [case for case in cases if self._shows_its_row(case)]
        if 2 * len(self.cases) >= len(cases):
            return self._mend_fields(self.cases)
        return self._without_rows(cases, next(each for each in cases if each not in self.cases).scope)

    def _shows_its_row(self, case: Case) -> bool:
        """A page may have become a notice that its product has gone."""
        telling = self._matcher.fields
        if not (clues := self._matcher.clues(case.row or {})) or clues & self._matcher.read(case):
            return True
        return case.node is None or any(
            each.is_whole(one) for each in telling for one in case.sightings(each)
        )

    def _mend_list(self, each: Field) -> Diagnosis:
        old = RecordList(each, self._scopes, self._matcher)
        as_it_is = self._mend_fields(old.cases) if old.rows else None
        growth = [len(cases) - scope.count for scope, cases in old.by_scope.items()]
        # Odd records that are no more than before may be what the user wants.
        is_mixed = bool(old.non_rows) and max(growth) > 0
        holds = as_it_is is not None and not (as_it_is.changes or as_it_is.refusals or is_mixed)
        self.cases = old.cases
        if as_it_is and holds and min(growth) >= 0:
            return as_it_is
        found = listings(each, self._scopes, self._matcher, self._fields)
        if holds:
            # Only records that it has come to miss are a reason to change a selector that works.
            found = [one for one in found if one.nodes > old.nodes and len(one.rows) > len(old.rows)]
            found = [one for one in found if not (one.non_rows or one.is_sidebar)]
        if as_it_is and not holds and not (as_it_is.changes or as_it_is.refusals):
            # Its fields are read as before, so only a part of its records can be the list.
            found = [one for one in found if one.nodes < old.nodes and one.rows >= old.rows]
            found = [
                one
                for one in found
                if len(one.cases) >= len(old.cases) - len(old.non_rows) and not one.non_rows
            ]
        if not found:
            return as_it_is or self._without_rows(old.cases, self._scopes[0])

        @cache
        def tried(listing: RecordList) -> Diagnosis:
            is_old = listing.each is each and listing.rows == old.rows and not is_mixed
            return as_it_is if as_it_is and is_old else self._mend_listing(listing, old)

        choices = [found[0], *_alternatives(found)[:_MOST_ALTERNATIVES]]
        best = next((one for one in choices if not tried(one).reasons), None)
        if best is None:
            return min(map(tried, choices), key=lambda diagnosis: len(diagnosis.reasons))
        best, doubt = self._with_newcomers(best, found, tried) if tried(best).changes else (best, "")
        self.cases = best.cases
        if not doubt and best.each is not each:
            doubt = _doubt_of(best, found, tried)
        if doubt:
            return Diagnosis(refusals=[f"{each.label}: {doubt}."], misreads=tried(best).misreads)
        return tried(best)

    def _with_newcomers(
        self, best: RecordList, found: list[RecordList], tried: Callable[[RecordList], Diagnosis]
    ) -> tuple[RecordList, str]:
        """The newest row may be featured in markup of its own. No known row shows that it is one of them."""
        usual = max(map(len, best.by_scope.values()))
        for wider in [each for each in found if each.adds_newcomers_to(best)][:2]:
            wider.non_rows = set()
            fields = [(each, as_mended(each.field, tried(wider).changes)) for each in self._fields]
            always = [pair for pair in fields if len(pair[0].values) == len(self._rows)]
            values = [case.read(*pair) for case in wider.cases if case.row is None for pair in always]
            if len(always) > 1 and not tried(wider).reasons and all(map(_is_value, values)):
                if all(len(each) <= max(usual, scope.count) for scope, each in wider.by_scope.items()):
                    return wider, ""
                return best, _two_lists(best, wider)
        return best, ""

    def _mend_listing(self, listing: RecordList, old: RecordList) -> Diagnosis:
        label, source, is_new = old.each.label, listing.each.source, listing.each is not old.each
        complaint = f"{old.each.source} finds {quantity(len(old.cases), 'record')}"
        had = sum(scope.count for scope in self._scopes)
        if is_new and len(listing.rows) < min(3, had):
            reason = f"only {len(listing.rows)} of last night's rows are still there to prove another on"
            return Diagnosis.refusal(label, f"{complaint}, and {reason}")
        if is_new and (listing.non_rows or (listing.is_sidebar and 2 * len(listing.rows) < had)):
            reason = f"the nearest, {source}, finds elements that are not the list's rows"
            return Diagnosis.refusal(label, f"{complaint}, and {reason}")
        diagnosis = self._mend_fields(listing.cases, is_new)
        fields = [(each, as_mended(each.field, diagnosis.changes)) for each in self._fields if each.values]
        unknown = [case for case in listing.cases if case.row is None][:_MOST_UNKNOWN] if is_new else []
        if not diagnosis.reasons and any(
            all(case.read(*pair) is None for pair in fields) for case in unknown
        ):
            reason = f"the nearest, {source}, finds elements that have none of the values"
            return Diagnosis.refusal(label, f"{complaint}, and {reason}")
        if is_new:
            pages = {case.scope.page for case in listing.aligned}
            proof = (
                f"The new one finds {len(listing.cases):,} on {quantity(len(pages), 'page')}, which had "
                f"{had:,}, and {len(listing.rows):,} of them are known from last night."
            )
            change = RuleChange(label, old.each.path, dict(listing.each.options), f"{complaint}. {proof}")
            diagnosis.changes.insert(0, change)
            diagnosis.misreads |= bool(old.non_rows and old.rows)
        return diagnosis

    def _mend_fields(self, cases: list[Case], is_new: bool = False) -> Diagnosis:
        # Of a very long list, the records that no row is known for are only sampled.
        unknown = [case for case in cases if case.row is None]
        sample = unknown[:: len(unknown) // _MOST_UNKNOWN + 1]
        cases = [case for case in cases if case.row is not None] + sample
        each_field = {stored: self._mend_field(stored, cases, is_new) for stored in self._fields}
        if not is_new and any(each.changes or each.refusals for each in each_field.values()):
            unsure = [stored for stored, each in each_field.items() if each.doubts or each.notes]
            each_field |= {stored: self._mend_field(stored, cases, True) for stored in unsure}
        diagnosis = Diagnosis()
        for each in each_field.values():
            diagnosis.add(each)
        return diagnosis

    def _mend_field(self, stored: StoredField, cases: list[Case], is_new: bool) -> Diagnosis:
        field, known = stored.field, [case for case in cases if stored.of(case.row) is not None]
        if not (known and stored.values):
            values = [case.read(stored) for case in cases]
            why = "no sampled row has a value of it that a selector could be learnt from"
            if error := next((each for each in values if isinstance(each, GetgoError)), None):
                return Diagnosis(refusals=[f"{field.label}: {why}. {error}"])
            if stored.name not in self._filled or any(each is not None for each in values):
                return Diagnosis()
            lost = Diagnosis.refusal if is_new else Diagnosis.note
            return lost(field.label, f"{field.source} finds nothing, and {why}")
        if not field.nested:
            return mend_field(stored, cases, [each for each in self._fields if each is not stored], is_new)
        rows = [several(stored.of(case.row)) for case in known]
        scopes = [
            RowScope(case.scope.page, case.part, each, len(each))
            for case, each in zip(known, rows, strict=True)
        ]
        diagnosis = RecordMender(field.label, field.nested.fields, (), scopes, ()).mend(field)
        diagnosis.changes = [_below(field, each) for each in diagnosis.changes]
        return diagnosis

    def _without_rows(self, cases: list[Case], example: RowScope) -> Diagnosis:
        """None of last night's rows is to be seen."""
        values = [case.read(each) for case in cases for each in self._fields if each.values]
        if values and 2 * sum(map(_is_value, values)) > len(values):
            return Diagnosis.note(self._label, "all its rows are new, so they could not be checked")
        if not self._matcher.fields:
            return Diagnosis.refusal(self._label, "its rows have no key, text or link to be found again by")
        reason = f"last night's rows are not on {example.part.url}"
        return Diagnosis.refusal(self._label, f"{reason}. It may be a block page, an error or a login")


def _below(field: Field, change: RuleChange) -> RuleChange:
    """A change within `field`, with its path from the page. The paths in a class of model start anew."""
    is_own = change.label == field.label
    is_whole = is_own or change.path[:-2] == field.path or len(change.path) > len(field.path) + 2
    return change if is_whole else replace(change, path=(*field.path, *change.path))


def _is_value(read: object) -> bool:
    return not isinstance(read, GetgoError | None)


def _alternatives(found: list[RecordList]) -> list[RecordList]:
    """Those that could stand in for the first without losing its rows."""
    first = found[0]
    return [
        each
        for each in found[1:]
        if each.is_sidebar == first.is_sidebar
        and len(each.rows) >= (len(first.rows) if first.overlaps(each) else 0.8 * len(first.rows))
    ]


def _doubt_of(best: RecordList, found: list[RecordList], tried: Callable[[RecordList], Diagnosis]) -> str:
    """Why a new `each` is not to be trusted although its fields are proved, if there is a reason."""
    for other in _alternatives([best, *found]):
        if len(other.cases) != len(best.cases) and not (other.non_rows or best.overlaps(other)):
            if not tried(other).reasons:
                return _two_lists(best, other)
            break
    if short := best.short_page():
        return f"{best.each.source} finds fewer rows on {short.part.url} than on the next page"
    return ""


def _two_lists(one: RecordList, other: RecordList) -> str:
    found = (f"{each.each.source} finds {quantity(len(each.cases), 'record')}" for each in (one, other))
    return f"two readings fit: {' and '.join(found)}"


def _undownloaded(field: Field) -> Field:
    options = {name: each for name, each in field.options.items() if name != "download"}
    return recompiled(field, options | {"type": "url"}) or field
