"""PostgreSQL's side of the shared logic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from hashlib import blake2b
from types import NoneType
from typing import Any
from uuid import UUID

import asyncpg

from getgo.backends.postgres.catalog import DESCRIBE, PostgresTable, table_from
from getgo.backends.postgres.columns import KINDS, PostgresColumn
from getgo.backends.sql.batch import RowGroup
from getgo.backends.sql.dialect import Need, Notify, Table, quoted
from getgo.backends.sql.values import NUMBERS, Json

_TYPES: dict[type | None, str] = {
    None: "text",
    bool: "boolean",
    int: "bigint",
    float: "double precision",
    Decimal: "numeric",
    str: "text",
    bytes: "bytea",
    date: "date",
    datetime: "timestamptz",
    time: "time",
    timedelta: "interval",
    UUID: "uuid",
    Json: "jsonb",
}

# Comments mark what getgo may alter later. A user who changes one takes that table or column over.
_OURS = "Made by getgo"
_INFERRED = "getgo: the type follows the values"
_UNDECIDED = "getgo: no value has given it a type yet"

_NAME_BYTES = 63
_KEY_BYTES = 2600
"""A B-tree entry holds 2,704 bytes, with its headers."""
_ALTER_SECONDS = 24 * 3600
"""Changing a column's type rewrites its table, which may rightly take far longer than a commit."""
_ROW_FAULTS = ("09", "0A", "21", "22", "23", "27", "2B", "38", "44", "54", "P0", "42701", "428C9")
_GUARDS = ("ExecWithCheckOptions", "exec_stmt_raise")
"""Where in the server a row meets its security policy, and a trigger raises an error with any code."""
PASSING = ("08", "40", "57P", "55P03", "57014", "25P03", "25P04", "53300")
"""A lost connection, a deadlock, a restart, a time-out of any kind, too many clients."""


class PostgresDialect:
    overriding = "OVERRIDING SYSTEM VALUE "
    row_locks = True
    text_slot = "${}::text"

    def __init__(self, connection: Any, tables: dict[str, PostgresTable], careful: bool) -> None:
        """`tables` outlives the transaction. A `careful` one locks each table's name before it looks."""
        self.connection = connection
        self.stamps: dict[str, str] = {}
        """Of the tables as this transaction believes them to be."""
        self._tables = tables
        self._careful = careful
        self._locked: set[str] = set()

    def fold(self, name: str) -> str:
        return name

    def find(self, table: Table | None, field: str) -> str:
        name = _identifier(field)
        if isinstance(table, PostgresTable) and table.comment != _OURS and name not in table.columns:
            # CREATE TABLE folds a name that is not quoted.
            return name.lower() if name.lower() in table.columns else name
        return name

    def moment(self, when: datetime) -> datetime:
        return when

    def type_for(self, table: Table | None, need: Need) -> str:
        return _type(need.declared or _widest(need.values), need)

    async def describe(self, table: str, *, again: bool = False) -> Table | None:
        if again and (former := self._tables.pop(table, None)):
            self.stamps.pop(former.sql, None)
        if self._careful:
            await self.lock(table)
        if table not in self._tables:
            names = _identifier(table), *_schema_and_name(table)
            if description := await self.connection.fetchval(DESCRIBE, *names):
                self._tables[table] = table_from(table, description)
        if found := self._tables.get(table):
            self.stamps.setdefault(found.sql, found.stamp)
        return found

    async def create(self, table: str, definitions: str, needs: Mapping[str, Need]) -> None:
        schema, name = _schema_and_name(table)
        sql = f"{quoted(schema)}.{quoted(name)}" if schema else quoted(name)
        # IF NOT EXISTS would ask for the right to make a schema, even where there is one.
        if schema and not await self.connection.fetchval("SELECT to_regnamespace($1)::oid", quoted(schema)):
            await self.alter([f"CREATE SCHEMA {quoted(schema)}"])
        made = [f"CREATE TABLE {sql} ({definitions})", f"COMMENT ON TABLE {sql} IS '{_OURS}'"]
        await self.alter(made + _mark_inferred(sql, needs))

    async def refit(
        self, table: Table, needs: Mapping[str, Need], key: Sequence[str], note: Notify
    ) -> list[str]:
        assert isinstance(table, PostgresTable)
        new = {column: need for column, need in needs.items() if column not in table.columns}
        statements = _mark_inferred(table.sql, new)
        for column, need in needs.items():
            if column not in new and table.columns[column].comment in (_INFERRED, _UNDECIDED):
                statements += await self._widen(table.sql, table.columns[column], need, note)
        if table.comment == _OURS and table.primary:
            statements += _for_long_keys(table.sql, table.primary, {each: needs[each] for each in key})
        elif table.comment == _OURS and key and table.owned and table.unidentified:
            statements.append(f"ALTER TABLE {table.sql} REPLICA IDENTITY FULL")
        return statements

    async def _widen(self, table: str, column: PostgresColumn, need: Need, note: Notify) -> list[str]:
        name = quoted(column.name)
        held = KINDS.get(column.base) if column.comment == _INFERRED else None
        kind = _widest(need.values, held)
        if kind is held:
            return []
        if held is int and kind is float:
            inexact = f"SELECT EXISTS (SELECT FROM {table} WHERE {name} NOT BETWEEN {-(2**53)} AND {2**53})"
            kind = Decimal if await self.connection.fetchval(inexact, timeout=_ALTER_SECONDS) else float
        wider = _type(kind, need)
        if held and kind not in NUMBERS:
            note(
                f"{need.place} has values of several types, so its column went from {column.type} to {wider}"
            )
        # By way of text, a float keeps the digits that it is shown with.
        casts: dict[type | None, str] = {Json: f"to_jsonb({name})", str: f"to_jsonb({name}) #>> '{{}}'"}
        using = casts.get(kind, f"{name}::text::{wider}")
        retype = f"ALTER TABLE {table} ALTER COLUMN {name} TYPE {wider} USING {using}"
        return [retype] * (wider != column.type) + [_comment(table, column.name, _INFERRED)]

    def index(self, table: Table, key: Sequence[str]) -> str:
        return f"CREATE INDEX ON {table.sql} USING {'hash' if len(key) == 1 else 'btree'} ({quoted(*key)})"

    async def lock(self, table: str) -> None:
        if table not in self._locked:
            await self.connection.execute(
                "SELECT pg_advisory_xact_lock(hashtext('getgo'), hashtext($1))", table
            )
            self._locked.add(table)

    async def alter(self, statements: Sequence[str]) -> None:
        await self.connection.execute("; ".join(statements), timeout=_ALTER_SECONDS)

    async def fetch(self, sql: str, runs: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
        rows: list[Sequence[Any]] = await self.connection.fetchmany(sql, runs)
        return rows

    def is_duplicate(self, error: Exception) -> bool:
        return isinstance(error, asyncpg.UniqueViolationError)

    def objection(self, error: Exception, group: RowGroup) -> str | None:
        if not is_row_fault(error):
            return None
        column = getattr(error, "column_name", None)
        place = f"{group.label}.{column}" if column else group.label
        return f"{place}: PostgreSQL refused it: {' '.join(str(error).split())}"


def is_row_fault(error: BaseException) -> bool:
    """Whether the server objects to the data, and would take other rows."""
    code = getattr(error, "sqlstate", None) or ""
    guarded = getattr(error, "server_source_function", None) in _GUARDS
    return code.startswith(_ROW_FAULTS) or (guarded and not code.startswith(PASSING))


def _identifier(name: str) -> str:
    encoded = name.encode()
    if len(encoded) <= _NAME_BYTES:
        return name
    # The server would cut the name, and two long ones could become one.
    digest = blake2b(encoded, digest_size=4).hexdigest()
    return f"{encoded[: _NAME_BYTES - 9].decode(errors='ignore')}_{digest}"


def _schema_and_name(table: str) -> tuple[str | None, str]:
    parts = [*map(_identifier, table.split("."))]
    return (parts[0], parts[1]) if len(parts) == 2 and all(parts) else (None, _identifier(table))


def _widest(values: Sequence[Any], held: type | None = None) -> type | None:
    """The narrowest kind that holds these values, and any of the kind that the column `held`."""
    kinds = {*map(type, values), held or NoneType} - {NoneType}
    if int in kinds and kinds <= NUMBERS:
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if largest >= (2**53 if float in kinds else 2**63):
            return Decimal
    if time in kinds and any(type(value) is time and value.tzinfo for value in values):
        kinds.add(str)
    if len(kinds) <= 1:
        return next(iter(kinds), None)
    if bytes in kinds:
        return held or bytes  # Nothing holds both, so the odd value is refused.
    if kinds <= NUMBERS:
        return Decimal if Decimal in kinds else float
    return Json if Json in kinds else str


def _type(kind: type | None, need: Need) -> str:
    return "timestamp" if kind is datetime and need.naive else _TYPES[kind]


def _mark_inferred(table: str, new: Mapping[str, Need]) -> list[str]:
    return [
        _comment(table, column, _INFERRED if _widest(need.values) else _UNDECIDED)
        for column, need in new.items()
        if not need.declared
    ]


def _comment(table: str, column: str, text: str) -> str:
    return f"COMMENT ON COLUMN {table}.{quoted(column)} IS '{text}'"


def _for_long_keys(table: str, primary: str, key: Mapping[str, Need]) -> list[str]:
    """Where a key is too long for the primary key's index: swap that for indexes of hashes."""
    lengths = {name: _longest(need.values) for name, need in key.items()}
    if sum(lengths.values()) <= _KEY_BYTES:
        return []
    hashed = ", ".join(
        f"md5({quoted(name)}::text)" if size else quoted(name) for name, size in lengths.items()
    )
    return [
        f"ALTER TABLE {table} DROP CONSTRAINT {quoted(primary)}",
        f"CREATE UNIQUE INDEX ON {table} ({hashed})",
        f"CREATE INDEX ON {table} USING hash ({quoted(max(lengths, key=lengths.__getitem__))})",
    ]


def _longest(values: Sequence[Any]) -> int:
    texts = (value.encode() if isinstance(value, str) else value for value in values)
    return max((len(text) for text in texts if isinstance(text, bytes)), default=0)
