"""Records when each keyed row was first and last seen, and what each run changed."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import msgspec

from getgo.backends.sql.batch import Batch, Row, RowField, RowGroup
from getgo.backends.sql.dialect import Dialect, Table
from getgo.backends.sql.gone import Sweep, reach_of
from getgo.backends.sql.schema import prepare
from getgo.backends.sql.statements import Statements
from getgo.backends.sql.values import Json, from_json
from getgo.counts import Count, Measure, SkipKind
from getgo.errors import UsageError

if TYPE_CHECKING:
    from getgo.report import Report
    from getgo.settings import Settings

FORMAT = 1


class _Totals(NamedTuple):
    """A run so far, over every process that took part in it."""

    format: int = FORMAT
    items: int = 0
    tables: str = "{}"
    """Each table that it stored to, with whether its items have a key."""
    reach: str = ""
    skipped: int = 0
    barred: int = 0
    """Pages skipped for robots.txt, and `follow` selectors that never matched."""
    waived: int = 0
    """Failures that `on_error` made skips."""


# A run is the time at which its crawl started, in microseconds. JSON is kept as text, which holds any value.
_RUNS = ("getgo_runs", {"crawl": str, "run": int}, get_type_hints(_Totals))
_ROWS = (
    "getgo_rows",
    {"crawl": str, "table_name": str, "digest": str},
    {"key": str, "fields": str, "run": int, "reaches": str}
    | dict.fromkeys(("first_seen", "last_seen", "gone"), datetime),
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
        fields = {column: RowField(f"{name}.{column}", kind) for column, kind in (key | others).items()}
        table = await prepare(db, RowGroup(name, tuple(key), name, False, fields), lambda _: None)
        return cls(db, table, list(key), list(others))

    async def get(self, keys: Sequence[Sequence[Any]]) -> dict[int, Sequence[Any]]:
        return await self._statements.select([column.name for column in self._others], keys)

    async def put(self, rows: Sequence[Sequence[Any]]) -> None:
        await self._statements.insert(self._others, rows, upsert=True)


class Tracker:
    """One run of one crawl. Other crawls in the same database have records of their own."""

    def __init__(self, settings: Settings, started: float) -> None:
        self._settings = settings
        self._crawl = settings.name or ""
        self._run = round(started * 1e6)

    async def start(self, db: Dialect) -> None:
        await check_tracking_format(db)
        for ledger in (_RUNS, _ROWS, _CHANGES):
            await _Ledger.open(db, *ledger)
        await self._count(db, [])

    async def _count(self, db: Dialect, groups: Sequence[RowGroup], report: Report | None = None) -> _Totals:
        """Add these groups, and the report of a process that has ended, to the run's totals."""
        await db.lock(f"getgo_runs {self._crawl}")
        runs = await _Ledger.open(db, *_RUNS)
        totals = _Totals(*(await runs.get([(self._crawl, self._run)])).get(0, ()))
        totals = totals._replace(
            items=totals.items + sum(len(group.rows) for group in groups),
            tables=_text(from_json(totals.tables) | {group.table: bool(group.key) for group in groups}),
        )
        if report:
            by_robots = report.counts[Count(Measure.SKIPPED, SkipKind.ROBOTS)]
            totals = totals._replace(
                reach=reach_of(report.starts, self._settings),
                skipped=totals.skipped + report.skipped,
                barred=totals.barred + by_robots + (report.dead_ends if report.finished else 0),
                waived=totals.waived + report.counts[Count(Measure.SKIPPED, SkipKind.WAIVED)],
            )
        await runs.put([(self._crawl, self._run, *totals)])
        return totals

    async def record(self, db: Dialect, batch: Batch) -> None:
        """Compare the batch's keyed rows with what the crawl last saw of them."""
        if groups := [group for group in batch.groups() if not group.deleting]:
            await self._count(db, groups)
        for group in groups:
            if group.key:
                await self._compare(db, group)

    async def _compare(self, db: Dialect, group: RowGroup) -> None:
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
            _, stored, run, reaches, first, _, gone = known.get(number, (key, "{}", 0, "", now, now, now))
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
                (self._crawl, group.table, digests[number], key, fields, latest, reaches, first, now, None)
            )
        await rows.put(sightings)
        await changes.put(changed)
        await changes.delete(restored)

    async def finish(self, db: Dialect, report: Report) -> tuple[list[str], list[str]]:
        """After a complete run, mark the rows that it did not see. Returns problems and warnings."""
        totals = await self._count(db, [], report)
        tables = from_json(totals.tables)
        keyless = ", ".join(name for name, keyed in tables.items() if not keyed)
        remedy = "Give items a key: Annotated[T, Key] in Python, key = [...] in a rules file."
        if keyless and not any(tables.values()):
            return [f"track recorded nothing, because no item has a key ({keyless}). {remedy}"], []
        warnings = [f"track leaves out the items that have no key ({keyless}). {remedy}"] if keyless else []
        sweep = Sweep(db, self._crawl, self._run, totals.reach)
        await sweep.claim()
        if not (report.finished and report.ok):
            return [], warnings
        if doubt := _doubt(totals, report):
            return [], [*warnings, f"no row was marked gone, because {doubt}"]
        if spared := sum([await sweep.mark_gone(table, totals.barred) for table in tables]):
            warnings.append(
                "rows not marked gone, because robots.txt bars more pages, or fewer follow selectors match, "
                f"than when they were seen: {spared:,}. Leave out barred pages that hold no items with deny."
            )
        return [], warnings


def _doubt(totals: _Totals, report: Report) -> str | None:
    """Why a run that is complete, with no failure, may yet have missed rows."""
    if report.crawl and report.crawl.items > totals.items:
        return "part of this crawl ran without track"
    if report.crawl and report.crawl.skipped > totals.skipped:
        return "another process of this crawl skipped pages, and has not said why"
    return "on_error skipped pages that failed" if totals.waived else None


async def check_tracking_format(db: Dialect) -> bool:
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
