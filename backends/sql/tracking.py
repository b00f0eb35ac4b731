"""Records when each keyed row was first and last seen, and what each run changed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import msgspec

from getgo.backends.sql.batch import Batch, Row, RowGroup
from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.gone import Sweep
from getgo.backends.sql.ledger import Ledger
from getgo.backends.sql.values import Json, from_json
from getgo.counts import Count, Measure, SkipKind
from getgo.errors import ItemError, UsageError

if TYPE_CHECKING:
    from getgo.report import Report

FORMAT = 1


class _Totals(NamedTuple):
    """A run so far, over every process that took part in it."""

    format: int = FORMAT
    items: int = 0
    tables: str = "{}"
    """Each table that it stored to, with whether its items have a key."""
    reach: str = ""
    barred: int = 0
    """Pages skipped for robots.txt, and `follow` selectors that never matched."""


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


class Tracker:
    """One run of one crawl. Other crawls in the same database have records of their own."""

    def __init__(self, crawl: str, started: float) -> None:
        self._crawl = crawl
        self._checked: set[str] = set()
        self._run = round(started * 1e6)

    async def start(self, db: Dialect) -> None:
        await check_tracking_format(db)
        for ledger in (_RUNS, _ROWS, _CHANGES):
            await Ledger.open(db, *ledger)
        await self._count(db, [])

    async def _count(
        self, db: Dialect, groups: Sequence[RowGroup], report: Report | None = None, items: int = 0
    ) -> _Totals:
        """Add groups of so many `items`, and the report of a process that has ended, to the totals."""
        await db.lock(f"getgo_runs {self._crawl}")
        runs = await Ledger.open(db, *_RUNS)
        totals = _Totals(*(await runs.get([(self._crawl, self._run)])).get(0, ()))
        totals = totals._replace(
            items=totals.items + items,
            tables=_text(from_json(totals.tables) | {group.table: bool(group.key) for group in groups}),
        )
        if report:
            by_robots = (report.crawl or report).counts[Count(Measure.SKIPPED, SkipKind.ROBOTS)]
            totals = totals._replace(reach=report.verdict.reach, barred=by_robots + report.dead_ends)
        await runs.put([(self._crawl, self._run, *totals)])
        return totals

    async def record(self, db: Dialect, batch: Batch, items: int) -> None:
        """Compare the batch's keyed rows, made from so many `items`, with what the crawl last saw of them."""
        if groups := [group for group in batch.groups() if not group.deleting]:
            await self._count(db, groups, items=items)
        for group in groups:
            if group.key:
                if group.table not in self._checked:
                    await self._check_key(db, group)
                await self._compare(db, group)

    async def _compare(self, db: Dialect, group: RowGroup) -> None:
        seen: dict[str, Row] = {}
        for row in group.rows:
            if key := _key_of(group, row):
                seen.setdefault(key, {}).update(row)
        rows, changes = await Ledger.open(db, *_ROWS), await Ledger.open(db, *_CHANGES)
        digests = list(map(_digest, seen))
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
        sweep = Sweep(db, self._crawl, self._run)
        await sweep.claim(totals.reach)
        if not (report.finished and report.ok and report.verdict.covers):
            return [], warnings
        if doubt := _doubt(totals, report):
            return [], [*warnings, f"no row was marked gone, because {doubt}"]
        if spared := sum(
            [await sweep.mark_gone(table, report.verdict.covers, totals.barred) for table in tables]
        ):
            warnings.append(
                "rows not marked gone, because robots.txt bars more pages, or fewer follow selectors match, "
                f"than when they were seen: {spared:,}. Leave out barred pages that hold no items with deny."
            )
        return [], warnings

    async def has_unseen_rows(self, db: Dialect, reaches: Sequence[str]) -> bool:
        sweep, tables = Sweep(db, self._crawl, self._run), from_json((await self._count(db, [])).tables)
        return any([await sweep.count_unseen(table, reaches) for table in tables])

    async def keep_unseen(self, db: Dialect, items: Sequence[Any]) -> list[Any]:
        keyed, ids = [], []
        for item in items:
            with suppress(ItemError):  # The first look has reported it.
                (batch := Batch()).add(item)
                if (group := batch.groups()[0]).key and (key := _key_of(group, group.rows[0])):
                    keyed.append(item)
                    ids.append((self._crawl, group.table, _digest(key)))
        known = await (await Ledger.open(db, *_ROWS)).get(ids)
        return [
            item for number, item in enumerate(keyed) if number not in known or known[number][2] < self._run
        ]

    async def _check_key(self, db: Dialect, group: RowGroup) -> None:
        """Under another key, every row would be gone and new."""
        slot = db.text_slot.format
        select = f'SELECT "key" FROM getgo_rows WHERE crawl = {slot(1)} AND table_name = {slot(2)} LIMIT 1'
        for (key,) in await db.fetch(select, [(self._crawl, group.table)]):
            if (names := tuple(from_json(key))) != group.key:
                raise UsageError(
                    f'the crawl "{self._crawl}" tracks {group.table} by {", ".join(names)}, and the key is '
                    f"now {', '.join(group.key)}. Give the old key, or another table or output."
                )
        self._checked.add(group.table)


def _doubt(totals: _Totals, report: Report) -> str | None:
    """Why a run that is complete, with no failure, may yet have missed rows."""
    whole = report.crawl or report
    if report.crawl and report.crawl.items > totals.items:
        return "part of this crawl ran without track"
    if whole.skipped > sum(n for count, n in whole.counts.items() if count.measure is Measure.SKIPPED):
        return "an earlier release skipped pages of this crawl, and did not say why"
    return (
        "on_error skipped pages that failed"
        if whole.counts[Count(Measure.SKIPPED, SkipKind.WAIVED)]
        else None
    )


def _key_of(group: RowGroup, row: Row) -> str | None:
    identity = {name: row.get(name) for name in group.key}
    return None if None in identity.values() else _text(_comparable(identity))


def _digest(key: str) -> str:
    return blake2b(key.encode(), digest_size=16).hexdigest()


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
