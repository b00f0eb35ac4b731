"""Tells which of last night's rows each of tonight's records is."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence

from getgo.learn.mending.scopes import Case, RowScope
from getgo.learn.mending.values import StoredField, ValueKind
from getgo.learn.trials import Row

Clue = tuple[str, Hashable]
"""A field's name, and the key of a value."""
_MOST_TELLING = 3


class RowMatcher:
    """Tells which row a record is, by the fields whose values set rows apart."""

    def __init__(
        self, fields: Sequence[StoredField], key: Collection[str], scopes: Sequence[RowScope]
    ) -> None:
        def merit(each: StoredField) -> tuple[bool, float]:
            return each.name in key, each.variety * (
                1 if each.kind in (ValueKind.TEXT, ValueKind.URL) else 0.5
            )

        usable = [
            each
            for each in fields
            if not (each.field.type.many or each.field.nested or each.field.options.get("exists"))
            and each.values
            and (each.name in key or each.kind is not ValueKind.NUMBER)
        ]
        usable.sort(key=merit, reverse=True)
        if (
            usable
            and usable[0].kind is not ValueKind.DATE
            and usable[0].variety > 0.8 * len(usable[0].values)
        ):
            usable = [each for each in usable if each.name in key or each.kind is not ValueKind.DATE]
        most = max((each.variety for each in usable), default=0)
        telling = [each for each in usable if each.name in key or 4 * each.variety >= most]
        self.fields = telling[:_MOST_TELLING]
        self._clues = {id(row): self.clues(row) for scope in scopes for row in scope.rows}
        everywhere = [row for scope in scopes for row in scope.rows]
        self._times = Counter(clue for row in everywhere for clue in self._clues[id(row)])
        # Rows move from page to page, unless each page has the same ones with values of its own.
        distinct = {self._clues[id(row)]: row for row in everywhere}
        self._rows_recur = 3 * len(distinct) <= 2 * len(everywhere)
        self._pool = [] if self._rows_recur else list(distinct.values())

    def clues(self, row: Row) -> frozenset[Clue]:
        return frozenset((each.name, key) for each in self.fields if (key := each.key_in(row)) is not None)

    def rows_for(self, scope: RowScope) -> list[Row]:
        """Its own rows, and those that may have moved to it from another page."""
        own = {self._clues[id(row)] for row in scope.rows}
        return scope.rows + [row for row in self._pool if self._clues[id(row)] not in own]

    def is_unique(self, clue: Clue) -> bool:
        """Whether only one row has it."""
        return self._times[clue] == 1 or self._rows_recur

    def read(self, case: Case) -> set[Clue]:
        """What the old selectors find in the record."""
        values = ((each, case.read(each)) for each in self.fields)
        return {(each.name, each.key(value)) for each, value in values if not isinstance(value, Exception)}

    def align(self, scope: RowScope, shown: dict[Case, set[Clue]]) -> None:
        """Give each record the row that is most like it, if no other record is as like that row."""
        holders = defaultdict(list)
        for case, clues in shown.items():
            for clue in clues:
                holders[clue].append(case)
        offers: dict[Case, list[tuple[float, Row]]] = defaultdict(list)
        for row in self.rows_for(scope):
            own, scores = self._clues[id(row)], Counter[Case]()
            for clue in own:
                scores.update(dict.fromkeys(holders[clue], 1000 // self._times[clue] + 1))
            most = max(scores.values(), default=0)
            best = [case for case, score in scores.items() if score == most]
            # Of records that are copies of each other, the first will do.
            if len(best) == 1 or len({case.node.text() if case.node else id(case) for case in best[:5]}) == 1:
                case = best[0]
                names = [each.name for each in self.fields if each.variety > 0.8 * len(each.values)]
                if own <= shown[case] or any(each[0] in names for each in own & shown[case]):
                    offers[case].append((most, row))
        for case, offered in offers.items():
            offered.sort(key=lambda pair: -pair[0])
            if all(score < offered[0][0] or row == offered[0][1] for score, row in offered):
                case.row = offered[0][1]
