"""The statements that read and write rows. Both databases understand them; each takes many rows at once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

from getgo.backends.sql.dialect import Column, Dialect, Table, quoted

Values = Sequence[Sequence[Any]]

_PARAMETERS = 250
"""In one statement: enough to share its fixed cost, and few enough to be quick to plan."""


class Statements:
    """For one table and key. In the `VALUES` list that each reads, the key's columns come first."""

    def __init__(self, db: Dialect, table: Table, key: Sequence[Column]) -> None:
        self._db = db
        self._table = table.sql
        self._key = key
        self._key_names = quoted(*(column.name for column in key))

    async def insert(self, others: Sequence[Column], rows: Values, *, upsert: bool) -> None:
        columns = [*self._key, *others]
        if not columns:
            await self._db.fetch(f"INSERT INTO {self._table} DEFAULT VALUES", rows)
            return
        names = quoted(*(column.name for column in columns))
        changes = ", ".join(f"{quoted(each.name)} = excluded.{quoted(each.name)}" for each in others)
        action = f"UPDATE SET {changes}" if others else "NOTHING"
        conflict = f" ON CONFLICT ({self._key_names}) DO {action}" if upsert else ""
        await self._over(
            f"INSERT INTO {self._table} ({names}) {self._db.overriding}", conflict, columns, rows
        )

    async def update(self, others: Sequence[Column], rows: Values) -> None:
        if others:
            # SQLite has UPDATE FROM only from 3.33.
            columns, size = [*self._key, *others], len(self._key)
            given = [f"column{n}" for n in range(1, len(columns) + 1)]
            tail = f""") UPDATE {self._table} SET ({quoted(*(each.name for each in others))}) =
                (SELECT {", ".join(given[size:])} FROM getgo_given WHERE {self._match(self._table)})
                WHERE ({self._key_names}) IN (SELECT {", ".join(given[:size])} FROM getgo_given)"""
            await self._over("WITH getgo_given AS (", tail, columns, rows)

    async def delete(self, keys: Values) -> None:
        head = f"DELETE FROM {self._table} WHERE ({self._key_names}) IN (SELECT * FROM ("
        await self._over(head, ") AS v)", self._key, keys)

    async def select(self, names: Sequence[str], keys: Values) -> dict[int, Sequence[Any]]:
        """Those columns of the rows that exist, by their place in `keys`."""
        wanted = ", ".join(
            [f"getgo_given.column{len(self._key) + 1}", *(f"t.{quoted(name)}" for name in names)]
        )
        numbered = [(*key, str(number)) for number, key in enumerate(keys)]
        tail = f") AS getgo_given JOIN {self._table} AS t ON {self._match('t')}"
        found = await self._over(f"SELECT {wanted} FROM (", tail, self._key, numbered, self._db.text_slot)
        return {int(row[0]): row[1:] for row in found}

    def _match(self, table: str) -> str:
        numbered = enumerate(self._key, 1)
        return " AND ".join(f"{table}.{quoted(each.name)} = getgo_given.column{n}" for n, each in numbered)

    async def _over(
        self, head: str, tail: str, columns: Sequence[Column], rows: Values, *extra: str
    ) -> list[Sequence[Any]]:
        slots = [column.slot for column in columns] + list(extra)
        step = max(1, _PARAMETERS // len(slots))
        whole = len(rows) - len(rows) % step
        found: list[Sequence[Any]] = []
        for part, size in ((rows[:whole], step), (rows[whole:], len(rows) - whole)):
            if part:
                numbers = count(1)
                tuples = (
                    ", ".join(slot.replace("{}", str(next(numbers)), 1) for slot in slots)
                    for _ in range(size)
                )
                runs = [list(chain.from_iterable(part[at : at + size])) for at in range(0, len(part), size)]
                found += await self._db.fetch(f"{head}VALUES ({'), ('.join(tuples)}){tail}", runs)
        return found
