"""What `to` means: a database, one transaction for the whole run, a bare storer or a list."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from getgo.awaiting import settled
from getgo.errors import OutputClosed, UsageError
from getgo.failures import describe
from getgo.installed import open_backend
from getgo.protocols import Backend, Database, Staged, Storer, Tracking, Tx, offers
from getgo.report import Report
from getgo.settings import Settings

To = Database | Tx | Storer | list[Any] | str | os.PathLike[str] | None


class Destination:
    """Exactly one of `database` and `storer` is set. `whole` is the storer too, if that is a `Tx`."""

    def __init__(self, to: To, settings: Settings) -> None:
        target = _target(to)
        self.database: Database | None = target if offers(target, Database) else None
        self.storer: Storer | None = None if self.database is not None else target
        self.whole: Tx | None = self.storer if offers(self.storer, Tx) else None
        self._files: list[Staged] = []
        if self.whole is not None and (settings.durable or settings.workers > 1 or settings.repeat):
            raise UsageError(
                "a Tx is used once, so it cannot go with state, workers or repeat; give a Database"
            )
        if settings.track and not offers(target, Tracking):
            raise UsageError("track needs SQLite or PostgreSQL output, such as items.db")

    async def start(self, settings: Settings, crawl_started: float) -> None:
        if settings.track and offers(self.database, Tracking):
            self.database.track_crawl(crawl_started)
        if offers(self.database, Backend):
            await self.database.start_run(settings)

    def publish(self, files: Sequence[Staged]) -> None:
        """Name the files of a task that is about to commit. Those of a whole run wait for its end."""
        if self.whole is not None:
            self._files += files
            return
        for file in files:
            file.publish()

    async def end(self, report: Report, *, stopped: bool) -> bool:
        """Finish the output. If that fails, report it and return False. Raises `UsageError`."""
        try:
            with suppress(OutputClosed):
                if offers(self.database, Backend):
                    await self.database.end_run(report)
                elif self.whole is not None:
                    await self._end_whole(self.whole, report, commit=report.ok and not stopped)
        except UsageError:
            raise
        except Exception as error:
            report.problems.append(f"the output could not be finished: {describe(error)}")
            return False
        finally:
            for file in self._files:
                file.discard()
        return True

    async def _end_whole(self, tx: Tx, report: Report, *, commit: bool) -> None:
        items, report.items = report.items, 0
        if not commit:
            report.warnings.append("the transaction was rolled back, so nothing is stored")
            await settled(tx.rollback())
            return
        for file in self._files:
            file.publish()
        await settled(tx.commit())
        report.items = items
        self._files.clear()


class _Collector:
    """The storer that fills a list."""

    def __init__(self, items: list[Any]) -> None:
        self.store = items.append


def _target(to: To) -> Any:
    if isinstance(to, str | os.PathLike | None):
        return open_backend(os.fspath(to or "-"))
    name = type(to).__name__
    if isinstance(to, type):
        raise UsageError(f"{to.__name__} is a class; give an instance of it")
    if offers(to, Database) or offers(to, Tx):
        return to
    if offers(to, Storer):
        if {"commit", "rollback"} & set(dir(to)):
            raise UsageError(f"{name} needs both commit and rollback to be a Tx, or neither to be a Storer")
        return to
    if isinstance(to, list):
        return _Collector(to)
    hint = "give a URL, a file name, a list, or an object with store(item) or begin()"
    if type(to).__module__.startswith("asyncpg"):
        hint = "wrap it in PostgresTx or Postgres, and await arun(...) in the loop that opened it"
    raise UsageError(f"items cannot go to a {name}: {hint}")
