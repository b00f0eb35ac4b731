"""The tables in which getgo keeps records of its own, beside the items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from getgo.backends.sql.batch import RowField, RowGroup
from getgo.backends.sql.dialect import Dialect, Table
from getgo.backends.sql.schema import prepare
from getgo.backends.sql.statements import Statements


class Ledger:
    """One such table, made as it is opened. Rows are tuples in the order of its columns."""

    def __init__(self, db: Dialect, table: Table, key: Sequence[str], others: Sequence[str]) -> None:
        self._others = [table.columns[name] for name in others]
        self._statements = Statements(db, table, [table.columns[name] for name in key])
        self.delete = self._statements.delete

    @classmethod
    async def open(cls, db: Dialect, name: str, key: dict[str, Any], others: dict[str, Any]) -> Ledger:
        fields = {column: RowField(f"{name}.{column}", kind) for column, kind in (key | others).items()}
        table = await prepare(db, RowGroup(name, tuple(key), name, False, fields), lambda _: None)
        return cls(db, table, list(key), list(others))

    async def get(self, keys: Sequence[Sequence[Any]]) -> dict[int, Sequence[Any]]:
        return await self._statements.select([column.name for column in self._others], keys)

    async def put(self, rows: Sequence[Sequence[Any]]) -> None:
        await self._statements.insert(self._others, rows, upsert=True)
