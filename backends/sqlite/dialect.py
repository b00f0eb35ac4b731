"""SQLite's side of the shared logic. No method here ever suspends."""

from __future__ import annotations

import re
import secrets
import sqlite3
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from getgo.backends.sql.batch import RowGroup
from getgo.backends.sql.dialect import Need, Notify, Table, quoted
from getgo.backends.sqlite.columns import STRICT_TYPES, TYPES, SqliteColumn

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)'
_INDEXES = """
    SELECT list.name, list."unique", list.origin, info.name
    FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS info
    WHERE NOT list.partial ORDER BY info.seqno
"""
# Views and virtual tables have no pages, and take no index.
_DEFINITION = """
    SELECT rootpage > 0, sql FROM sqlite_master WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')
"""
_NO_ROOM = ("too many columns", "too many SQL variables", "Cannot add a column to a view")
_STRICT = re.compile(r"\)[\s\w,]*\bSTRICT\b[^)]*$", re.IGNORECASE)


@dataclass(kw_only=True)
class SqliteTable(Table):
    strict: bool


class SqliteDialect:
    overriding = ""
    row_locks = False
    text_slot = "?"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._tables: dict[str, Table] = {}
        self._version: int | None = None

    def begin(self, mode: str) -> None:
        self.connection.execute(f"BEGIN {mode}")
        (version,) = self.connection.execute("PRAGMA schema_version").fetchone()
        if version != self._version:
            self._version = version
            self._tables.clear()

    def rollback(self) -> None:
        self._version = None
        self.connection.rollback()

    async def create(self, table: str, definitions: str, needs: Mapping[str, Need]) -> None:
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({definitions})")

    def fold(self, name: str) -> str:
        return name.translate(_LOWER)

    def find(self, table: Table | None, field: str) -> str:
        if table is None or field in table.columns:
            return field
        return next((name for name in table.columns if self.fold(name) == self.fold(field)), field)

    def moment(self, when: datetime) -> str:
        return when.isoformat()

    def type_for(self, table: Table | None, need: Need) -> str:
        strict = isinstance(table, SqliteTable) and table.strict
        return (STRICT_TYPES if strict else TYPES).get(need.declared, "TEXT")

    async def describe(self, table: str, *, again: bool = False) -> Table | None:
        if (again or table not in self._tables) and (columns := await self.fetch(_COLUMNS, [(table,)])):
            self._tables[table] = await self._table(table, columns)
        return self._tables.get(table)

    async def _table(self, name: str, columns: Sequence[Sequence[Any]]) -> Table:
        indexes: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
        for index, unique, origin, column in await self.fetch(_INDEXES, [(name,)]):
            indexes[index, unique, origin].append(column)
        # A primary key without an index of its own is the rowid, which SQLite numbers.
        has_index = any(origin == "pk" for _, _, origin in indexes)
        rowid = [] if has_index else [column for column, _, _, _, primary, _ in columns if primary]
        if rowid:
            indexes["rowid", True, "pk"] = rowid
        stored, definition = self.connection.execute(_DEFINITION, (name,)).fetchone() or (False, "")
        return SqliteTable(
            name=name,
            sql=quoted(name),
            owned=bool(stored),
            strict=bool(_STRICT.search(definition)),
            columns={
                column: SqliteColumn(
                    name=column,
                    type=declared,
                    slot="?",
                    required=bool(not_null),
                    defaulted=default is not None or column in rowid,
                    computed=bool(hidden),
                )
                for column, declared, not_null, default, _, hidden in columns
            },
            unique=[frozenset(names) for (_, unique, _), names in indexes.items() if unique],
            indexed={names[0] for names in indexes.values()},
        )

    async def refit(
        self, table: Table, needs: Mapping[str, Need], key: Sequence[str], note: Notify
    ) -> list[str]:
        return []

    def index(self, table: Table, key: Sequence[str]) -> str:
        return f"CREATE INDEX getgo_key_{secrets.token_hex(4)} ON {table.sql} ({quoted(*key)})"

    async def lock(self, table: str) -> None:
        """A transaction that writes has the whole file."""

    async def alter(self, statements: Sequence[str]) -> None:
        for statement in statements:
            self.connection.execute(statement)

    async def fetch(self, sql: str, runs: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
        return [row for parameters in runs for row in self.connection.execute(sql, parameters)]

    def is_duplicate(self, error: Exception) -> bool:
        codes = (sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY)
        return isinstance(error, sqlite3.IntegrityError) and error.sqlite_errorcode in codes

    def objection(self, error: Exception, group: RowGroup) -> str | None:
        refused = isinstance(error, sqlite3.IntegrityError | sqlite3.DataError)
        if refused or (isinstance(error, sqlite3.Error) and str(error).startswith(_NO_ROOM)):
            return f"{group.label}: SQLite refused it: {error}"
        return None
