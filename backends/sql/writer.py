"""Writes a batch inside a transaction: values fitted to their columns, keyed rows merged and upserted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from reprlib import repr as brief
from typing import Any

from getgo.backends.sql.batch import Batch, Row, RowGroup
from getgo.backends.sql.dialect import Column, Dialect, Notify, Table
from getgo.backends.sql.schema import parents_first, prepare
from getgo.backends.sql.statements import Statements
from getgo.errors import ItemError


async def write(db: Dialect, batch: Batch, note: Notify) -> None:
    """Raises `ItemError` for a row that its table cannot take."""
    for phase in batch.phases:
        groups: dict[str, list[RowGroup]] = defaultdict(list)
        for group in phase.values():
            groups[group.table].append(group)
        tables = {name: await db.describe(name) for name in sorted(groups)}
        order = parents_first(tables)
        for name in reversed(order) if any(group.deleting for group in phase.values()) else order:
            for group in groups[name]:
                with _blaming(db, group, tables[name]):
                    if table := await (db.describe(name) if group.deleting else prepare(db, group, note)):
                        await _Rows(db, table, group, note).write()


@contextmanager
def _blaming(db: Dialect, group: RowGroup, table: Table | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if objection := db.objection(error, group):
            key = frozenset(db.find(table, name) for name in group.key)
            if table and key not in table.unique and db.is_duplicate(error):
                objection = (
                    f"{objection.rstrip('.')}. The item's key ({', '.join(group.key) or 'none'}) "
                    "is not the table's. Give it that key, or use another table"
                )
            raise ItemError(objection) from error
        raise


class _Rows:
    """One group on its way into its table."""

    def __init__(self, db: Dialect, table: Table, group: RowGroup, note: Notify) -> None:
        self._db, self._table, self._group, self._note = db, table, group, note
        self._columns: dict[str, Column] = {}
        # A retry may meet other columns, so the group keeps its own rows as they were.
        self._rows = [row.copy() for row in group.rows]
        for name, field in group.fields.items():
            column = table.columns.get(db.find(table, name))
            if column is None:
                raise ItemError(f'{field.place}: the table "{table.name}" has no such column')
            self._columns[name] = column
            self._fit(name, field.place, column)
        self._key = [self._columns[name] for name in group.key]

    def _fit(self, name: str, place: str, column: Column) -> None:
        values = [row.get(name) for row in self._rows]
        if column.computed or not column.takes(values):
            note: Notify = lambda text: self._note(f"{place}: {text}")  # noqa: E731
            for row, value in zip(self._rows, values, strict=True):
                try:
                    if value is not None:
                        if column.computed:
                            raise ValueError("the database computes that column")
                        row[name] = column.fit(value, note)
                except ValueError as error:
                    where = f"{self._table.name}.{column.name} ({column.type})"
                    reason = f": {error}" if str(error) else ""
                    raise ItemError(f"{place}: {where} cannot hold {brief(value)}{reason}") from None
        in_key = name in self._group.key
        automatic = column.computed or (column.defaulted and (column.required or in_key))
        if (automatic or in_key or column.required) and None in values:
            for row in self._rows:
                if automatic and not self._group.deleting and row.get(name) is None:
                    row.pop(name, None)
                elif row.get(name, None if in_key else "") is None:
                    why = (
                        "it is part of the key" if in_key else f"{self._table.name}.{column.name} is NOT NULL"
                    )
                    raise ItemError(f"{place} is None, but {why}")

    async def write(self) -> None:
        key = self._group.key
        merged: dict[tuple[Any, ...], Row] = {}
        keyless = [] if key else self._rows
        for row in self._rows if key else ():
            identity = tuple(map(row.get, key))
            if None in identity:
                keyless.append(row)  # The database will number it.
            elif (earlier := merged.setdefault(identity, row)) is not row:
                earlier.update(row)
        keyed = Statements(self._db, self._table, self._key)
        if self._group.deleting:
            return await keyed.delete(list(merged))
        if merged:
            await self._upsert(keyed, merged)
        # A missing field is NULL unless its column has a default, so most rows share one statement.
        blank = dict.fromkeys(
            name for name, each in self._columns.items() if not (each.defaulted or each.computed)
        )
        padded = [row if len(row) == len(self._columns) else blank | row for row in keyless]
        for columns, rows in self._alike(padded, ()):
            await Statements(self._db, self._table, ()).insert(columns, rows, upsert=False)
        return None

    async def _upsert(self, statements: Statements, merged: dict[tuple[Any, ...], Row]) -> None:
        key, table = self._group.key, self._table
        unique = frozenset(column.name for column in self._key) in table.unique
        if not unique:
            await self._db.lock(table.name)
        # Writers that take their rows in one order cannot deadlock.
        order = sorted(merged, key=repr) if self._db.row_locks else merged
        required = {each.name for each in table.columns.values() if each.required and not each.defaulted}
        for others, rows in self._alike([merged[identity] for identity in order], key):
            # ON CONFLICT checks NOT NULL before it finds the row, so a part of a row needs a plain UPDATE.
            if not unique or required - {column.name for column in (*self._key, *others)}:
                found = await statements.select((), [row[: len(key)] for row in rows])
                await statements.update(others, [rows[number] for number in sorted(found)])
                rows = [row for number, row in enumerate(rows) if number not in found]
            await statements.insert(others, rows, upsert=unique)

    def _alike(
        self, rows: Sequence[Row], key: Sequence[str]
    ) -> Iterator[tuple[list[Column], list[list[Any]]]]:
        """The rows that have the same fields: their columns besides the key, and their values, key first."""
        sets: dict[frozenset[str] | None, list[Row]] = defaultdict(list)
        for row in rows:
            sets[None if len(row) == len(self._columns) else frozenset(row)].append(row)
        for alike in sets.values():
            others = [name for name in self._columns if name in alike[0] and name not in key]
            names = [*key, *others]
            yield [self._columns[name] for name in others], [[row[name] for name in names] for row in alike]
