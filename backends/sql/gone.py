"""Which of the rows that a complete run did not see have gone, and which it merely could not reach."""

from __future__ import annotations

from datetime import UTC, datetime
from hashlib import blake2b
from typing import TYPE_CHECKING

from getgo.backends.sql.dialect import Dialect

if TYPE_CHECKING:
    from getgo.settings import Settings

_REMEMBERED = 50 * 17
"""A row lists the last 50 reaches that came to it, each 16 digits and a space."""


def reach_of(starts: str, settings: Settings) -> str:
    """A digest of what decides the pages that a run comes to. `starts` stands for its start tasks."""
    hosts = None if settings.hosts is None else sorted(settings.hosts)
    limits = (starts, hosts, sorted(settings.allow), sorted(settings.deny), settings.max_url)
    return blake2b(ascii(limits).encode(), digest_size=8).hexdigest()


class Sweep:
    """The rows of one crawl, as one run of it with this reach has left them."""

    def __init__(self, db: Dialect, crawl: str, run: int, reach: str) -> None:
        self._db, self._crawl, self._run, self._reach = db, crawl, run, reach
        self._ours = f"crawl = {db.text_slot.format(1)}"

    async def claim(self) -> None:
        """Note that this reach comes to the rows that the run saw."""
        await self._db.fetch(
            f"UPDATE getgo_rows SET reaches = substr('{self._reach} ' || reaches, 1, {_REMEMBERED}) "
            f"WHERE {self._ours} AND run = {self._run} AND reaches NOT LIKE '%{self._reach}%'",
            [(self._crawl,)],
        )

    async def mark_gone(self, table: str, barred: int) -> int:
        """Returns how many rows were spared because less was barred when they were seen."""
        runs = await self._db.fetch(
            f"SELECT run, reach, barred FROM getgo_runs WHERE {self._ours} AND run < {self._run}",
            [(self._crawl,)],
        )
        # A row that another reach has seen since this one last ran has only moved.
        previous = max((run for run, reach, _ in runs if reach == self._reach), default=0)
        unseen = (
            f"{self._ours} AND table_name = {self._db.text_slot.format(2)} AND gone IS NULL "
            f"AND run <= {previous} AND reaches LIKE '%{self._reach}%'"
        )
        freer = ", ".join(["0", *(str(run) for run, _, count in runs if count < barred)])
        gone, place = f"{unseen} AND run NOT IN ({freer})", [(self._crawl, table)]
        await self._db.fetch(
            "INSERT INTO getgo_changes "
            f"SELECT crawl, {self._run}, table_name, digest, 'gone', fields, '{{}}' "
            f"FROM getgo_rows WHERE {gone}",
            place,
        )
        now = datetime.now(UTC).isoformat()
        await self._db.fetch(f"UPDATE getgo_rows SET gone = '{now}' WHERE {gone}", place)
        [(spared,)] = await self._db.fetch(f"SELECT count(*) FROM getgo_rows WHERE {unseen}", place)
        return int(spared)
