"""Reads a table's definition from PostgreSQL's catalog."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from getgo.backends.postgres.columns import AS_TEXT, KINDS, PostgresColumn
from getgo.backends.sql.dialect import Table

# Not to_regclass: its cache can miss a table that was made while this transaction waited for a lock.
_TABLE = """
    SELECT c.oid, relowner, relkind, relreplident FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = $1::text::name AND nspname = ANY (current_schemas(true))
        OR nspname = $2::text::name AND relname = $3::text::name
    ORDER BY relname <> $1::text::name, array_position(current_schemas(true), nspname) LIMIT 1
"""


def _stamp(oid: str) -> str:
    return f"(SELECT {oid} || ' ' || sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = {oid})"


RECEIPT = f"""
    SELECT txid_current_if_assigned(), now(), ARRAY(
        SELECT {_stamp("to_regclass(name)::oid")} FROM unnest($1::text[]) AS name
    )
"""
"""The transaction's number and start, and for each named table a stamp that changes with its columns."""

DESCRIBE = f"""
    WITH RECURSIVE t AS ({_TABLE}),
    resolved (attnum, type, modifier, is_array, depth) AS (
        SELECT attnum, atttypid, atttypmod, false, 0
        FROM t JOIN pg_attribute ON attrelid = t.oid WHERE attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
            greatest(modifier, typtypmod), is_array OR typtype <> 'd', depth + 1
        FROM resolved JOIN pg_type ON oid = type WHERE typtype = 'd' OR typcategory = 'A'
    )
    SELECT json_build_object(
        'sql', t.oid::regclass::text,
        'unidentified', relreplident = 'd',
        'stamp', {_stamp("t.oid")},
        'comment', obj_description(t.oid, 'pg_class'),
        'owned', pg_has_role(relowner, 'USAGE') AND relkind IN ('r', 'p'),
        'primary', (SELECT conname FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p'),
        'parents', ARRAY(
            SELECT confrelid::regclass::text FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f'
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
"""The table $1 on the search path, or else the table $3 in the schema $2."""


@dataclass(kw_only=True)
class PostgresTable(Table):
    columns: dict[str, PostgresColumn]
    stamp: str
    comment: str | None
    primary: str | None
    """The name of its primary key."""
    unidentified: bool
    """Only a primary key would identify its rows to logical replication."""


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
