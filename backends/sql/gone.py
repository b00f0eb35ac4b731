"""Which of the rows that a complete run did not see have gone, and which it merely could not reach.

A reach is a digest of a run's start tasks and scope.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime

from getgo.backends.sql.dialect import Dialect

_REMEMBERED = 50 * 17
"""A row lists the last 50 reaches that came to it, each 16 digits and a space."""


class Sweep:
    """The rows of one crawl, as one run of it has left them."""

    def __init__(self, db: Dialect, crawl: str, run: int) -> None:
        self._db, self._crawl, self._run = db, crawl, run
        self._ours = f"crawl = {db.text_slot.format(1)}"

    async def claim(self, reach: str) -> None:
        """Note that this reach comes to the rows that the run saw."""
        await self._db.fetch(
            f"UPDATE getgo_rows SET reaches = substr('{reach} ' || reaches, 1, {_REMEMBERED}) "
            f"WHERE {self._ours} AND run = {self._run} AND reaches NOT LIKE '%{reach}%'",
            [(self._crawl,)],
        )

    async def count_unseen(self, table: str, reaches: Sequence[str]) -> int:
        """The rows that are not gone, and that a run with one of these reaches should have seen."""
        select = f"SELECT count(*) FROM getgo_rows WHERE {await self._unseen(reaches)}"
        [(count,)] = await self._db.fetch(select, [(self._crawl, table)])
        return int(count)

    async def mark_gone(self, table: str, reaches: Sequence[str], barred: int) -> int:
        """Returns how many rows were spared because less was barred when they were seen."""
        freer = f"SELECT run FROM getgo_runs r WHERE r.crawl = getgo_rows.crawl AND barred < {barred}"
        gone, place = f"{await self._unseen(reaches)} AND run NOT IN ({freer})", [(self._crawl, table)]
        await self._db.fetch(
            "INSERT INTO getgo_changes "
            f"SELECT crawl, {self._run}, table_name, digest, 'gone', fields, '{{}}' "
            f"FROM getgo_rows WHERE {gone}",
            place,
        )
        now = datetime.now(UTC).isoformat()
        await self._db.fetch(f"UPDATE getgo_rows SET gone = '{now}' WHERE {gone}", place)
        return await self.count_unseen(table, reaches)

    async def _unseen(self, reaches: Sequence[str]) -> str:
        select = (
            f"SELECT reach, max(run) FROM getgo_runs WHERE {self._ours} AND run < {self._run} GROUP BY reach"
        )
        last = dict(map(tuple, await self._db.fetch(select, [(self._crawl,)])))
        # A row that another reach has seen since these last ran has only moved.
        previous = max((last.get(reach, 0) for reach in reaches), default=0)
        known = " OR ".join(f"reaches LIKE '%{reach}%'" for reach in reaches if reach in last) or "1 = 0"
        return (
            f"{self._ours} AND table_name = {self._db.text_slot.format(2)} AND gone IS NULL "
            f"AND run <= {previous} AND ({known})"
        )
