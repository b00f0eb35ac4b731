"""Finds a crawl's baseline, and fetches the pages that it has samples of."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from getgo.dryrun.run import ALONE
from getgo.engine.api import run
from getgo.engine.destination import To
from getgo.errors import RunFailed
from getgo.installed import open_backend
from getgo.learn.mending.findings import CannotMend
from getgo.learn.mending.values import Row
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.plan import Plan
from getgo.protocols import Context, ExactlyOnce, KeepsBaseline, ReadsMarkup, SqlAddress, offers
from getgo.settings import Settings
from getgo.tasks import Kind
from getgo.urls import origin_of
from getgo.verdict.baseline import Baseline, pack_baselines, read_baselines
from getgo.verdict.census import Sample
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
                if self._is_ours and hasattr(self._keeper, "aclose"):
                    await self._keeper.aclose()

        return asyncio.run(ask())


@dataclass
class _Refetch(Kind, ReadsMarkup):
    asked: Request
    answers: dict[str, Response]
    others: Sequence[_Refetch] = ()

    def request(self) -> Request:
        return self.asked

    def adapt(self, response: Response, ctx: Context, /) -> None:
        self.answers[self.asked.url + self.asked.route] = response
        # With render="auto", a page that gives nothing would be tried in the browser.
        ctx.store({"url": response.url})
        ctx.follow_all(self.others)


class Fetcher:
    """Fetches with a crawl's own settings. `starts` are its start URLs, as far as they are known."""

    def __init__(self, settings: Settings, given: dict[str, Any], starts: Iterable[str]) -> None:
        self.failure = ""
        """What went wrong with a page that is not in the answers."""
        self._settings, self._starts = settings, list(dict.fromkeys(starts))
        self._given: Any = (
            given | ALONE | {"max_pages": None, "cache": None, "pipelines": (), "check_pages": False}
        )

    def request(self, url: str, plan: Plan, *, rendered: bool = False) -> Request:
        options = dict(plan.request_options)
        if render := Render.of(options.get("render", self._settings.render)):
            options["render"] = replace(render, auto=render.auto and not rendered, screenshot=None)
        return Request(self.revealed(url), **options)

    def fetch(self, requests: Sequence[Request]) -> list[Response | None]:
        """Only start URLs begin the run, since headers and cookies go to their origins and to no other."""
        answers: dict[str, Response] = {}
        tasks = [_Refetch(each, answers) for each in requests]
        starts = [Request(self.revealed(each)) for each in self._starts]
        urls, origins = {each.url for each in starts}, {origin_of(each.url) for each in starts}
        roots = [each.asked for each in tasks if each.asked.url in urls]
        roots = roots or [each.asked for each in tasks if origin_of(each.asked.url) in origins] or starts[:1]
        # The session takes a password from a start URL.
        roots = [each for each in starts[:20] if "Authorization" in each.headers] + roots
        try:
            report = run([_Refetch(each, answers, tasks) for each in roots], [], **self._given)
        except RunFailed as failed:
            report = failed.report
        troubles = [*report.problems, *(each.message for each in report.failures)]
        self.failure = next(iter([*troubles, *(f"{each.url}: {each.reason}" for each in report.skips)]), "")
        if report.problems and not answers:
            raise CannotMend([f"no page could be fetched: {self.failure}"])
        return [answers.get(each.url + each.route) for each in requests]

    def revealed(self, text: str) -> str:
        """The baseline has `${NAME}` in place of each secret."""
        for name, value in (self._settings.secrets or {}).items():
            text = text.replace(f"${{{name}}}", value)
        return text

    def rows(self, sample: Sample) -> list[Row]:
        rows = []
        for text in sample.rows:
            with suppress(ValueError):
                rows.append(json.loads(self.revealed(text), parse_float=Decimal))
        return rows
