"""Reads a table's definition from PostgreSQL's catalog."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from getgo.backends.postgres.columns import AS_TEXT, KINDS, PostgresColumn
from getgo.backends.sql.dialect import Table


def _table_called(name: str) -> str:
    # Not to_regclass: its cache can miss a table that was made while this transaction waited for a lock.
    return f"""
        SELECT c.oid, c.relowner, c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = {name}::name AND n.nspname = ANY (current_schemas(true))
        ORDER BY array_position(current_schemas(true), n.nspname) LIMIT 1
    """


def _stamp(oid: str) -> str:
    return f"(SELECT {oid} || ' ' || sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = {oid})"


RECEIPT = f"""
    SELECT txid_current_if_assigned(), now(), ARRAY(
        SELECT (SELECT {_stamp("t.oid")} FROM ({_table_called("name")}) t) FROM unnest($1::text[]) AS name
    )
"""
"""The transaction's number and start, and for each named table a stamp that changes with its columns."""

DESCRIBE = f"""
    WITH RECURSIVE t AS ({_table_called("$1::text")}),
    resolved (attnum, type, modifier, is_array, depth) AS (
        SELECT attnum, atttypid, atttypmod, false, 0
        FROM t JOIN pg_attribute ON attrelid = t.oid WHERE attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
            greatest(modifier, typtypmod), is_array OR typtype <> 'd', depth + 1
        FROM resolved JOIN pg_type ON oid = type WHERE typtype = 'd' OR typcategory = 'A'
    )
    SELECT json_build_object(
        'stamp', {_stamp("t.oid")},
        'comment', obj_description(t.oid, 'pg_class'),
        'owned', pg_has_role(relowner, 'USAGE') AND relkind IN ('r', 'p'),
        'primary', (SELECT conname FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p'),
        'parents', ARRAY(
            SELECT relname FROM pg_constraint JOIN pg_class p ON p.oid = confrelid WHERE conrelid = t.oid
        ),
        'indexes', ARRAY(
            SELECT json_build_array(indisunique AND indimmediate, ARRAY(
                SELECT (SELECT attname FROM pg_attribute WHERE attrelid = t.oid AND attnum = indkey[n])
                FROM generate_series(0, indnkeyatts - 1) AS n
            )) FROM pg_index WHERE indrelid = t.oid AND indisvalid AND indpred IS NULL
        ),
        'columns', ARRAY(
            SELECT DISTINCT ON (a.attnum) json_build_object(
                'name', attname, 'type', format_type(atttypid, atttypmod), 'cast', format_type(r.type, -1),
                'base', typname, 'modifier', modifier, 'array', is_array, 'required', attnotnull,
                'defaulted', atthasdef OR attidentity <> '', 'computed', attgenerated <> '',
                'labels', (SELECT array_agg(enumlabel) FROM pg_enum WHERE enumtypid = r.type),
                'comment', col_description(t.oid, a.attnum)
            )
            FROM resolved r JOIN pg_attribute a ON attrelid = t.oid AND a.attnum = r.attnum
            JOIN pg_type y ON y.oid = r.type ORDER BY a.attnum, depth DESC
        )
    )::text FROM t
"""


@dataclass(kw_only=True)
class PostgresTable(Table):
    columns: dict[str, PostgresColumn]
    stamp: str
    comment: str | None
    primary: str | None
    """The name of its primary key."""


def table_from(name: str, description: str) -> PostgresTable:
    """The table that `DESCRIBE` answered with."""
    found = json.loads(description)
    indexes = found.pop("indexes")
    return PostgresTable(
        name=name,
        columns={column["name"]: _column(**column) for column in found.pop("columns")},
        unique=[frozenset(names) for unique, names in indexes if unique],
        indexed={names[0] for _, names in indexes},
        **found,
    )


def _column(cast: str, **about: Any) -> PostgresColumn:
    # The cast has no length, because a cast cuts where an assignment refuses. It also keeps the driver from
    # reusing a statement that was prepared before the column's type changed.
    brackets = "[]" if about["array"] else ""
    by_way_of = f"::text{brackets}" if KINDS.get(about["base"]) in AS_TEXT else ""
    return PostgresColumn(slot="${}" + f"{by_way_of}::{cast}{brackets}", **about)
