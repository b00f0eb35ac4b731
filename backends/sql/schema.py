"""Makes tables from items. Tables, columns and indexes are added; no row or column is ever dropped."""

from __future__ import annotations

from collections.abc import Mapping

from getgo.backends.sql.batch import RowGroup
from getgo.backends.sql.dialect import Dialect, Need, Notify, Table, quoted
from getgo.errors import ItemError


async def prepare(db: Dialect, group: RowGroup, note: Notify) -> Table:
    """The group's table, with room for its rows."""
    name = db.identifier(group.table)
    table = await db.describe(name)
    if table is not None and not await _alterations(db, name, table, group, lambda _: None):
        return table
    # Another process may be making the same change, so look again once it has finished.
    await db.lock(name)
    while True:
        table = await db.describe(name, again=True)
        statements = await _alterations(db, name, table, group, note)
        if table is not None and not statements:
            return table
        await db.alter(statements)


async def _alterations(
    db: Dialect, name: str, table: Table | None, group: RowGroup, note: Notify
) -> list[str]:
    needs = _needs(db, table, group)
    key = [db.find(table, field) for field in group.key]
    new = [
        f"{quoted(column)} {db.type_for(need)}" + (" NOT NULL" if table is None and column in key else "")
        for column, need in needs.items()
        if table is None or column not in table.columns
    ]
    if table is None:
        primary = [f"PRIMARY KEY ({quoted(*key)})"] if key else []
        statements = [f"CREATE TABLE {quoted(name)} ({', '.join(new + primary)})"]
    else:
        statements = [f"ALTER TABLE {quoted(name)} ADD COLUMN {column}" for column in new]
        if key and table.owned and table.indexed.isdisjoint(key):
            statements.append(db.index(name, key))
    return statements + await db.refit(name, table, needs, key, note)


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

    def visit(name: str) -> None:
        if name in left:
            left.remove(name)
            table = tables[name]
            for parent in sorted(table.parents) if table else ():
                visit(parent)
            ordered.append(name)

    for name in sorted(tables):
        visit(name)
    return ordered
