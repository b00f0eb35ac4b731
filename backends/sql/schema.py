"""Makes tables from items. Tables, columns and indexes are added; no row or column is ever dropped."""

from __future__ import annotations

from collections.abc import Mapping

from getgo.backends.sql.batch import RowGroup
from getgo.backends.sql.dialect import Dialect, Need, Notify, Table, quoted
from getgo.errors import ItemError


async def prepare(db: Dialect, group: RowGroup, note: Notify) -> Table:
    """The group's table, with room for its rows."""
    table = await db.describe(group.table)
    if table is not None and not await _alterations(db, table, group, lambda _: None):
        return table
    # Another process may be making the same change, so look again once it has finished.
    await db.lock(group.table)
    while True:
        if (table := await db.describe(group.table, again=True)) is None:
            await _create(db, group)
        elif statements := await _alterations(db, table, group, note):
            await db.alter(statements)
        else:
            return table


async def _create(db: Dialect, group: RowGroup) -> None:
    needs, key = _needs(db, None, group), [db.find(None, field) for field in group.key]
    columns = [
        f"{quoted(column)} {db.type_for(None, need)}" + " NOT NULL" * (column in key)
        for column, need in needs.items()
    ]
    primary = [f"PRIMARY KEY ({quoted(*key)})"] if key else []
    await db.create(group.table, ", ".join(columns + primary), needs)


async def _alterations(db: Dialect, table: Table, group: RowGroup, note: Notify) -> list[str]:
    needs, key = _needs(db, table, group), [db.find(table, field) for field in group.key]
    statements = [
        f"ALTER TABLE {table.sql} ADD COLUMN {quoted(column)} {db.type_for(table, need)}"
        for column, need in needs.items()
        if column not in table.columns
    ]
    if key and table.owned and table.indexed.isdisjoint(key):
        statements.append(db.index(table, key))
    return statements + await db.refit(table, needs, key, note)


def _needs(db: Dialect, table: Table | None, group: RowGroup) -> dict[str, Need]:
    needs: dict[str, Need] = {}
    places: dict[str, str] = {}
    for name, (place, kind) in group.fields.items():
        column = db.find(table, name)
        if (twin := places.setdefault(db.fold(column), place)) != place:
            raise ItemError(f"{twin} and {place} would share one column. Rename one of them.")
        needs[column] = Need(place, kind, [row.get(name) for row in group.rows])
    return needs


def parents_first(tables: Mapping[str, Table | None]) -> list[str]:
    """The tables in an order that satisfies their foreign keys, and is the same in every process."""
    ordered: list[str] = []
    left = set(tables)
    names = {table.sql: name for name, table in tables.items() if table}

    def visit(name: str) -> None:
        if name in left:
            left.remove(name)
            table = tables[name]
            for parent in sorted(table.parents) if table else ():
                visit(names.get(parent, ""))
            ordered.append(name)

    for name in sorted(tables):
        visit(name)
    return ordered
