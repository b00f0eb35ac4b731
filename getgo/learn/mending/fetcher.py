"""Fetches again the pages that the baseline has samples of."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from getgo.dryrun.run import ALONE
from getgo.engine.api import run
from getgo.errors import RunFailed
from getgo.learn.mending.diagnosis import CannotMend
from getgo.learn.trials import Row
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.plan import Plan
from getgo.protocols import Context, ReadsMarkup
from getgo.settings import Settings
from getgo.tasks import Kind
from getgo.urls import origin_of
from getgo.verdict.census import Sample

_AS_THEY_ARE_NOW = {"max_pages": None, "cache": None, "pipelines": (), "check_pages": False}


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


class SampleFetcher:
    """Fetches with a crawl's own settings. `starts` are its start URLs, as far as they are known."""

    def __init__(self, settings: Settings, given: dict[str, Any], starts: Iterable[str]) -> None:
        self.failure = ""
        """What went wrong with a page that is not in the answers."""
        self._settings, self._starts = settings, list(dict.fromkeys(starts))
        self._given: Any = given | ALONE | _AS_THEY_ARE_NOW

    def request(self, url: str, plan: Plan, *, rendered: bool = False) -> Request:
        options = dict(plan.request_options)
        if render := Render.of(options.get("render", self._settings.render)):
            options["render"] = replace(render, auto=render.auto and not rendered, screenshot=None)
        return Request(self.revealed(url), **options)

    def fetch(self, requests: Sequence[Request]) -> list[Response | None]:
        """An answer for each, or None. Raises `CannotMend` if a fault of the run leaves none at all."""
        answers: dict[str, Response] = {}
        tasks = [_Refetch(each, answers) for each in requests]
        starts = [Request(self.revealed(each)) for each in self._starts]
        urls, origins = {each.url for each in starts}, {origin_of(each.url) for each in starts}
        # Only start URLs begin the run, since headers and cookies go to their origins and to no other.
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
        """Last night's rows of the page."""
        rows = []
        for text in sample.rows:
            with suppress(ValueError):
                rows.append(json.loads(self.revealed(text), parse_float=Decimal))
        return rows
