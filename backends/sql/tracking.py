"""Records when each keyed row was first and last seen, and what each run changed."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import msgspec

from getgo.backends.sql.batch import Batch, Field, Group, Row
from getgo.backends.sql.dialect import Dialect, Table
from getgo.backends.sql.schema import prepare
from getgo.backends.sql.statements import Statements
from getgo.backends.sql.values import Json, from_json
from getgo.errors import UsageError

if TYPE_CHECKING:
    from getgo.report import Report

FORMAT = 1

# A run is the time at which its crawl started, in microseconds. JSON is kept as text, which holds any value.
_RUNS = ("getgo_runs", {"crawl": str, "run": int}, {"format": int, "items": int, "tables": str})
_ROWS = (
    "getgo_rows",
    {"crawl": str, "table_name": str, "digest": str},
    {"key": str, "fields": str, "run": int, "first_seen": datetime, "last_seen": datetime, "gone": datetime},
)
_CHANGES = (
    "getgo_changes",
    {"crawl": str, "run": int, "table_name": str, "digest": str},
    {"kind": str, "old": str, "new": str},
)

_encode = msgspec.json.Encoder(decimal_format="number").encode


class _Ledger:
    """One of the tracking tables. Rows are tuples in the order of its columns."""

    def __init__(self, db: Dialect, table: Table, key: Sequence[str], others: Sequence[str]) -> None:
        self._others = [table.columns[name] for name in others]
        self._statements = Statements(db, table.name, [table.columns[name] for name in key])
        self.delete = self._statements.delete

    @classmethod
    async def open(cls, db: Dialect, name: str, key: dict[str, Any], others: dict[str, Any]) -> _Ledger:
        fields = {column: Field(f"{name}.{column}", kind) for column, kind in (key | others).items()}
        table = await prepare(db, Group(name, tuple(key), name, False, fields), lambda _: None)
        return cls(db, table, list(key), list(others))

    async def get(self, keys: Sequence[Sequence[Any]]) -> dict[int, Sequence[Any]]:
        return await self._statements.select([column.name for column in self._others], keys)

    async def put(self, rows: Sequence[Sequence[Any]]) -> None:
        await self._statements.insert(self._others, rows, upsert=True)


class Tracker:
    """One run of one crawl. Other crawls in the same database have records of their own."""

    def __init__(self, crawl: str, started: float) -> None:
        self._crawl = crawl
        self._run = round(started * 1e6)

    async def start(self, db: Dialect) -> None:
        await check_format(db)
        for ledger in (_RUNS, _ROWS, _CHANGES):
            await _Ledger.open(db, *ledger)
        await self._count(db, [])

    async def _count(self, db: Dialect, groups: Sequence[Group]) -> tuple[int, dict[str, bool]]:
        """Add to the run's item count and tables (each with whether it has a key), and return both."""
        await db.lock(f"getgo_runs {self._crawl}")
        runs = await _Ledger.open(db, *_RUNS)
        _, items, listed = (await runs.get([(self._crawl, self._run)])).get(0, (FORMAT, 0, "{}"))
        items += sum(len(group.rows) for group in groups)
        tables = from_json(listed) | {group.table: bool(group.key) for group in groups}
        await runs.put([(self._crawl, self._run, FORMAT, items, _text(tables))])
        return items, tables

    async def record(self, db: Dialect, batch: Batch) -> None:
        """Compare the batch's keyed rows with what the crawl last saw of them."""
        if groups := [group for group in batch.groups() if not group.deleting]:
            await self._count(db, groups)
        for group in groups:
            if group.key:
                await self._compare(db, group)

    async def _compare(self, db: Dialect, group: Group) -> None:
        seen: dict[str, Row] = {}
        for row in group.rows:
            identity = {name: row.get(name) for name in group.key}
            if None not in identity.values():
                seen.setdefault(_text(_comparable(identity)), {}).update(row)
        rows, changes = await _Ledger.open(db, *_ROWS), await _Ledger.open(db, *_CHANGES)
        digests = [blake2b(key.encode(), digest_size=16).hexdigest() for key in seen]
        ids = [(self._crawl, self._run, group.table, digest) for digest in digests]
        known = await rows.get([(self._crawl, group.table, digest) for digest in digests])
        again = [number for number, (_, _, run, *_) in known.items() if run == self._run]
        earlier = {again[n]: change for n, change in (await changes.get([ids[n] for n in again])).items()}
        now = db.moment(datetime.now(UTC))
        sightings, changed, restored = [], [], []
        for number, (key, row) in enumerate(seen.items()):
            _, stored, run, first_seen, _, gone = known.get(number, (key, "{}", 0, now, now, now))
            before = from_json(stored)
            after = before | from_json(fields := _text(_comparable(row)))
            fields = fields if len(after) == len(row) else _text(after)
            kind, old, _ = earlier.get(number, ("changed", "{}", "{}"))
            # Within one run only the net change counts, however many pages wrote the row.
            before |= from_json(old)
            if gone is not None or kind == "new":
                changed.append((*ids[number], "new", "{}", fields))
            elif names := [name for name in after if after[name] != before.get(name)]:
                old, new = (_text({name: each.get(name) for name in names}) for each in (before, after))
                changed.append((*ids[number], "changed", old, new))
            elif number in earlier:
                restored.append(ids[number])
            latest = max(run, self._run)
            sightings.append(
                (self._crawl, group.table, digests[number], key, fields, latest, first_seen, now, None)
            )
        await rows.put(sightings)
        await changes.put(changed)
        await changes.delete(restored)

    async def finish(self, db: Dialect, report: Report) -> tuple[list[str], list[str]]:
        """After a complete run, mark the rows that it did not see. Returns problems and warnings."""
        items, tables = await self._count(db, [])
        keyless = ", ".join(name for name, keyed in tables.items() if not keyed)
        remedy = "Give items a key: Annotated[T, Key] in Python, key = [...] in a rules file."
        if keyless and not any(tables.values()):
            return [f"track recorded nothing, because no item has a key ({keyless}). {remedy}"], []
        warnings = [f"track leaves out the items that have no key ({keyless}). {remedy}"] if keyless else []
        if report.finished and report.ok:
            if report.crawl and report.crawl.items > items:
                return [], [*warnings, "no row was marked gone, because part of this crawl ran without track"]
            for table in tables:
                await self._mark_gone(db, table)
        return [], warnings

    async def _mark_gone(self, db: Dialect, table: str) -> None:
        crawl, name = db.text_slot.format(1), db.text_slot.format(2)
        unseen = f"crawl = {crawl} AND table_name = {name} AND run < {self._run} AND gone IS NULL"
        await db.fetch(
            "INSERT INTO getgo_changes "
            f"SELECT crawl, {self._run}, table_name, digest, 'gone', fields, '{{}}' "
            f"FROM getgo_rows WHERE {unseen}",
            [(self._crawl, table)],
        )
        now = f"'{datetime.now(UTC).isoformat()}'"
        await db.fetch(f"UPDATE getgo_rows SET gone = {now} WHERE {unseen}", [(self._crawl, table)])


async def check_format(db: Dialect) -> bool:
    """Whether the database was ever tracked. Raises `UsageError` if a newer getgo did it."""
    if await db.describe(_RUNS[0]) is None:
        return False
    [(found,)] = await db.fetch("SELECT coalesce(max(format), 0) FROM getgo_runs", [()])
    if found > FORMAT:
        raise UsageError(
            f"the tracking tables have format {found}, and this getgo reads {FORMAT}. Upgrade it."
        )
    return True


def _comparable(row: Row) -> Row:
    return {name: value if type(value) in (str, int) else _as_json(value) for name, value in row.items()}


def _as_json(value: Any) -> Any:
    if type(value) is Json:
        return msgspec.Raw(value.encode())
    return str(value) if isinstance(value, float | Decimal) and not Decimal(value).is_finite() else value


def _text(value: Any) -> str:
    return _encode(value).decode()
