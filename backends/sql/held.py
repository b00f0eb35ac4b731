"""So that a bad run spoils no stored value: emptying one waits for the verdict, and a change is undone."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import msgspec

from getgo.backends.sql.batch import Batch, Row, RowGroup
from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.ledger import Ledger
from getgo.backends.sql.statements import Statements
from getgo.backends.sql.values import SCALARS, Json
from getgo.items.shape import Record, Shape

# A record says: give this field of this row the value `waiting`, if the verdict is as `kind` says.
# Those of the kind "<kind>, fields" list, as their digest, the places that have records of that kind.
_TABLE = (
    "getgo_held",
    {"crawl": str, "run": int, "kind": str, "place": str, "digest": str},
    {"key": str, "waiting": str, "written": str},
)
IF_GOOD, IF_SPOILT = "if good", "if spoilt"

_EMPTY: tuple[object, ...] = (None, "", "[]", "{}", [])
_KINDS = {kind.__name__: kind for kind in SCALARS}
_TAIL = 32
"""A placeholder shows by being repeated. In the last rows of a batch, it has not had the chance."""
_CHUNK = 1000


class Held:
    """The records of one crawl. With state they are beside the items; without, in a temporary database."""

    def __init__(
        self, crawl: str, started: float, varied: Collection[tuple[str, str]], *, durable: bool
    ) -> None:
        self.is_used = durable
        """There may be records."""
        self._crawl, self._run, self._varied, self._durable = crawl, round(started * 1e6), varied, durable
        self._is_new: dict[str, bool] = {}
        self._aside: Any = None

    async def sift(self, db: Dialect, batch: Batch) -> Batch:
        """`batch` without what would empty a stored value. Call `commit` once it has committed."""
        sifted = Batch()
        self._begin()
        for phase in batch.phases:
            sifted.phases.append(
                {
                    name: await self._sift(db, group) if group.key and not group.deleting else group
                    for name, group in phase.items()
                }
            )
        return sifted

    async def release(
        self, db: Dialect, kind: str, fields: Collection[tuple[str, str]] | None = None
    ) -> Batch | None:
        """Take out some records of a kind, only of `fields` if given. Returns their rows; None at the end."""
        self._begin()
        if (side := await self._records_in(db)) is None:
            return None
        ledger = await Ledger.open(side, *_TABLE)
        for place in await self._places(side, kind):
            table, name = msgspec.json.decode(place)
            if fields is not None and (table, name) not in fields:
                continue
            slot = side.text_slot.format
            records = await side.fetch(
                f'SELECT digest, "key", waiting, written FROM getgo_held WHERE {self._ours(side)} '
                f"AND kind = {slot(2)} AND place = {slot(3)} LIMIT {_CHUNK}",
                [(self._crawl, kind, place)],
            )
            keys = [(kind, place, each[0]) for each in records] or [(f"{kind}, fields", "", place)]
            await ledger.delete([(self._crawl, self._run, *each) for each in keys])
            batch = Batch()
            for _, key, waiting, _ in records:
                identity = _decode(key)
                batch.add(Record(Shape(table, key=tuple(identity)), identity | _decode(waiting)))
            # Should the run be accepted after all, what it wrote is written again.
            again = [(digest, key, written, "") for digest, key, _, written in records if written]
            await self._put(side, IF_GOOD, place, again)
            return batch
        return None

    async def clear(self, db: Dialect, *, ours: bool) -> None:
        """Remove the records of the crawl's earlier runs, and with `ours` those of this one."""
        if self._durable and await db.describe(_TABLE[0]):
            which = f"crawl = {db.text_slot.format(1)} AND run {'<=' if ours else '<'} {self._run}"
            await db.fetch(f"DELETE FROM getgo_held WHERE {which}", [(self._crawl,)])

    def commit(self) -> None:
        if self._aside:
            self._aside.connection.commit()

    def close(self) -> None:
        if self._aside:
            self._aside.connection.close()

    def _begin(self) -> None:
        """A transaction may be tried again, or have failed."""
        if self._aside:
            self._aside.rollback()
            self._aside.begin("DEFERRED")

    async def _sift(self, db: Dialect, group: RowGroup) -> RowGroup:
        table = await db.describe(group.table)
        if self._is_new.setdefault(group.table, table is None and not self._durable) or table is None:
            return group
        side = await self._records_in(db)
        places = await self._places(side, IF_GOOD) if side else []
        varied = [
            name for name in group.fields if (group.table, name) in self._varied and name not in group.key
        ]
        if not (places or varied or any(map(_has_empty, group.rows))):
            return group

        rows = _merged(group)
        columns = {name: table.columns.get(db.find(table, name)) for name in group.fields}
        doubts = _doubts(
            rows, [name for name, column in columns.items() if column and not column.required], varied
        )
        doubts = {
            number: names
            for number, names in doubts.items()
            if all(rows[number].get(k) is not None for k in group.key)
        }
        key, names = (
            [columns[name] for name in group.key],
            sorted({name for each in doubts.values() for name in each}),
        )
        names = [name for name in names if columns[name]]
        numbers, keys = [], []
        for number in doubts if names and all(key) else ():
            with suppress(ValueError):  # The writer will say why it does not fit.
                keys.append(
                    [
                        column.fit(rows[number][k], _unheard)
                        for k, column in zip(group.key, key, strict=True)
                        if column
                    ]
                )
                numbers.append(number)
        statements = Statements(db, table, list(filter(None, key)))
        found = await statements.select([db.find(table, name) for name in names], keys) if keys else {}

        records: dict[tuple[str, str], list[tuple[str, str, str, str]]] = {}
        for at, values in found.items():
            row = rows[numbers[at]]
            for name, old in zip(names, values, strict=True):
                if name not in doubts[numbers[at]] or old in _EMPTY or _is_same(old, row[name]):
                    continue
                identity = _encode({k: row[k] for k in group.key})
                if _is_empty(row[name]):
                    record = (_digest(identity), identity, _encode({name: row.pop(name)}), "")
                    records.setdefault((IF_GOOD, name), []).append(record)
                elif type(old) in SCALARS:
                    record = (_digest(identity), identity, _encode({name: old}), _encode({name: row[name]}))
                    records.setdefault((IF_SPOILT, name), []).append(record)
        if side and places:
            await self._cancel(side, group, rows, places)
        for (kind, name), new in records.items():
            await self._put(await self._room(db), kind, _place(group.table, name), new)
        return replace(group, rows=rows)

    async def _cancel(
        self, side: Dialect, group: RowGroup, rows: Sequence[Row], places: Sequence[str]
    ) -> None:
        """A value that is written now wins over one that waits."""
        waiting = {name: place for name in group.fields if (place := _place(group.table, name)) in places}
        keys = [
            (self._crawl, self._run, IF_GOOD, place, _digest(_encode({k: row.get(k) for k in group.key})))
            for name, place in waiting.items()
            for row in rows
            if name in row
        ]
        await (await Ledger.open(side, *_TABLE)).delete(keys)

    async def _put(
        self, side: Dialect, kind: str, place: str, records: Sequence[tuple[str, str, str, str]]
    ) -> None:
        if not records:
            return
        ledger, head = await Ledger.open(side, *_TABLE), (self._crawl, self._run, kind, place)
        # What a row had before the run is in its first record.
        known = await ledger.get([(*head, each[0]) for each in records]) if kind == IF_SPOILT else {}
        rows = [
            (*head, *each[:2], known[n][1] if n in known else each[2], each[3])
            for n, each in enumerate(records)
        ]
        if place not in await self._places(side, kind):
            rows.append((*head[:2], f"{kind}, fields", "", place, "", "", ""))
        await ledger.put(rows)

    async def _places(self, side: Dialect, kind: str) -> list[str]:
        select = (
            f"SELECT digest FROM getgo_held WHERE {self._ours(side)} AND kind = {side.text_slot.format(2)}"
        )
        return [place for (place,) in await side.fetch(select, [(self._crawl, f"{kind}, fields")])]

    def _ours(self, side: Dialect) -> str:
        return f"crawl = {side.text_slot.format(1)} AND run = {self._run}"

    async def _records_in(self, db: Dialect) -> Dialect | None:
        side: Dialect | None = db if self._durable else self._aside
        return side if side and await side.describe(_TABLE[0]) else None

    async def _room(self, db: Dialect) -> Dialect:
        if not self.is_used:
            from getgo.backends.sqlite.dialect import SqliteDialect

            self._aside = SqliteDialect(sqlite3.connect("", isolation_level=None, check_same_thread=False))
            self.is_used = True
            self._begin()
        return db if self._durable else self._aside


def _is_empty(value: Any) -> bool:
    return value is None or (value in ("[]", "{}") if type(value) is Json else value == "")


def _has_empty(row: Row) -> bool:
    values = row.values()
    return None in values or "" in values or "[]" in values or "{}" in values


def _is_same(stored: Any, new: Any) -> bool:
    return (
        bool(stored == new)
        or str(stored) == str(new)
        or (type(stored) is float and repr(stored) == str(new).rstrip("0"))
    )


def _merged(group: RowGroup) -> list[Row]:
    """Copies of the rows, with those of one key made one."""
    merged: dict[object, Row] = {}
    for number, row in enumerate(group.rows):
        identity = tuple(map(row.get, group.key))
        merged.setdefault(number if None in identity else identity, {}).update(row)
    return list(merged.values())


def _doubts(rows: Sequence[Row], may_be_empty: Sequence[str], varied: Sequence[str]) -> dict[int, set[str]]:
    """By row, the fields whose stored value is to be looked at."""
    doubts: dict[int, set[str]] = {}
    for number, row in enumerate(rows):
        if _has_empty(row) and (
            empty := {name for name in may_be_empty if name in row and _is_empty(row[name])}
        ):
            doubts[number] = empty
    for name in varied:
        times = Counter(values := [row.get(name) for row in rows])
        repeated = {value for value, count in times.items() if count > 1 and count * 20 >= len(rows)}
        for number in range(0 if repeated else max(0, len(rows) - _TAIL), len(rows)):
            if not _is_empty(values[number]) and (number >= len(rows) - _TAIL or values[number] in repeated):
                doubts.setdefault(number, set()).add(name)
    return doubts


def _place(table: str, name: str) -> str:
    return msgspec.json.encode((table, name)).decode()


def _encode(values: Row) -> str:
    typed = {
        name: (type(value).__name__, str(value) if type(value) in (Json, float) else value)
        for name, value in values.items()
    }
    return msgspec.json.encode(typed).decode()


def _decode(text: str) -> Row:
    return {
        name: value
        if value is None
        else msgspec.json.decode(value)
        if kind == "Json"
        else msgspec.convert(value, _KINDS[kind], strict=False)
        for name, (kind, value) in msgspec.json.decode(text).items()
    }


def _digest(identity: str) -> str:
    return blake2b(identity.encode(), digest_size=16).hexdigest()


def _unheard(note: str) -> None:
    pass
