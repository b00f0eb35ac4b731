"""Finds a crawl's baselines outside any run, and passes them on to mended rules."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from getgo.engine.destination import To
from getgo.installed import open_backend
from getgo.protocols import Closable, ExactlyOnce, KeepsBaseline, SqlAddress, offers
from getgo.settings import Settings
from getgo.verdict.baseline import Baseline, pack_baselines, read_baselines
from getgo.verdict.keepers import BaselineFile

T = TypeVar("T")


class Baselines:
    """Those that the crawl `settings.name` has left at the output `to`, or in the `baseline` file."""

    def __init__(self, to: To, settings: Settings) -> None:
        self._name, self._is_ours = settings.name or "", isinstance(to, str | Path) and not settings.baseline
        self._keeper: Any = BaselineFile(Path(settings.baseline)) if settings.baseline else to
        if self._is_ours:
            self._keeper = open_backend(str(to))
        means = self._keeper.exactly_once() if self._is_ours and offers(self._keeper, ExactlyOnce) else None
        # Opening SQLite would make the file.
        is_missing = isinstance(means, SqlAddress) and means.path is not None and not means.path.exists()
        is_kept = offers(self._keeper, KeepsBaseline) and not is_missing
        self.all = (
            read_baselines(self._ask(lambda: self._keeper.read_baseline(self._name))) if is_kept else []
        )

    def of(self, rules: str | None) -> Baseline | None:
        """The latest that was left by these rules, or by rules that give the same rows."""
        return next((each for each in self.all if each.stands_for(rules)), None)

    def hand_on(self, old: str | None, new: str) -> None:
        """Have runs with the rules `new` judged as those with `old` would be. Raises `StorageError`."""
        heirs = [each for each in self.all if each.stands_for(old) and not each.stands_for(new)]
        for each in heirs:
            each.kin.add(new)
        if heirs:
            self._ask(lambda: self._keeper.write_baseline(self._name, pack_baselines(self.all)))

    def _ask(self, question: Callable[[], Awaitable[T]]) -> T:
        async def ask() -> T:
            try:
                return await question()
            finally:
                if self._is_ours and offers(self._keeper, Closable):
                    await self._keeper.aclose()

        return asyncio.run(ask())
