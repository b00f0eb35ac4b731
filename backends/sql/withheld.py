"""Keeps a redesigned site from blanking a column: a field's nulls wait until it has matched once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from getgo.backends.sql.batch import Batch, RowGroup


class Withheld:
    """The nulls of one run that are not yet written, for the fields in `Shape.expected`."""

    def __init__(self) -> None:
        self._matched: set[tuple[str, str]] = set()
        self._waiting: dict[tuple[str, str], RowGroup] = {}

    def sift(self, batch: Batch) -> list[Callable[[], object]]:
        """Take doubtful nulls out of `batch`, and put in those that it confirms.

        Returns what to call once it has committed.
        """
        sequels: list[Callable[[], object]] = []
        for group in batch.groups():
            for name in group.expected:
                if (column := (group.table, name)) in self._matched:
                    continue
                if any(row.get(name) is not None for row in group.rows):
                    if waiting := self._waiting.get(column):
                        batch.phases.insert(0, {(waiting.table, waiting.key): _copy(waiting)})
                    sequels += [partial(self._matched.add, column), partial(self._waiting.pop, column, None)]
                else:
                    nulls = [
                        {each: row.get(each) for each in (*group.key, name)}
                        for row in group.rows
                        if name in row
                    ]
                    for row in group.rows:
                        row.pop(name, None)
                    waiting = self._waiting.setdefault(column, replace(group, rows=[], expected=frozenset()))
                    sequels.append(partial(waiting.rows.extend, nulls))
        return sequels

    def rest(self) -> Batch:
        """The nulls that still wait, for a run that turned out well after all."""
        batch = Batch()
        batch.phases = [{(each.table, each.key): each} for each in self._waiting.values() if each.rows]
        return batch


def _copy(group: RowGroup) -> RowGroup:
    return replace(group, rows=[dict(row) for row in group.rows])
