"""Chooses the page or task that `getgo try` means, and runs it on one response."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

import msgspec

from getgo.cli.findings import Findings
from getgo.cli.page import get_page
from getgo.cli.program import pages_of
from getgo.cli.script import MODULE, Script, made, parameters, required
from getgo.errors import GetgoError, UsageError
from getgo.frontier.codec import Codec
from getgo.messages.request import Request, as_request
from getgo.messages.response import Response
from getgo.pages.api import plans_of
from getgo.pages.router import Router
from getgo.pages.trial import try_page
from getgo.protocols import Ticket
from getgo.settings import Settings
from getgo.tasks import members
from getgo.testing.fakes import FakeClient
from getgo.testing.offline import NOWHERE
from getgo.testing.rehearsal import Result, in_scope, rehearse
from getgo.urls import host_of
from getgo.watch.saved import Saved

if TYPE_CHECKING:
    from getgo.pages.rules import Rules


class Replay:
    """`where` is a URL to fetch, or a saved page, which is read with no network; None is the first start."""

    def __init__(
        self, program: Script | Rules, where: str | Saved | None, settings: dict[str, Any], findings: Findings
    ):
        self._program = program
        self._settings = settings
        self._findings = findings
        self._start = program.start() if isinstance(program, Script) else program.start
        self._saved = where if isinstance(where, Saved) else None
        url = where.response.url if isinstance(where, Saved) else where
        self._url = url or self._first_start()

    def run(self, page: str | None, task: str | None, fields: dict[str, str]) -> None:
        """Raises `UsageError` if the choice is unclear, and `GetgoError` if there is no answer to look at."""
        program = self._program
        pages = pages_of(program, task)
        subject = None if page or task or fields else self._saved_task()
        if pages and subject is None:
            return self._read(pages, page)
        assert isinstance(program, Script)
        subject = subject or self._new_task(
            program.task_class(task or page, self._start, with_url=True), fields
        )
        result, response = self._rehearse(subject)
        self._findings.heading(type(subject).__name__, response)
        self._findings.outcome(result)
        return self._findings.verdict(result.report)

    def _read(self, pages: Any, name: str | None) -> None:
        findings, settings = self._findings, self._settings
        result, response = self._rehearse(pages)
        router = Router(plans_of(pages))
        try:
            trial = try_page(pages, response, name=name, parser=settings.get("parser", "html5"))
        except UsageError as error:
            raise UsageError(
                f"{error} Or pass --page NAME, or for a saved page --url URL." if not name else str(error)
            ) from None
        plan = router.named(trial.page)
        links = [Ticket(url.encode(), url, host_of(url), referer=response.url) for url in trial.links]
        kept = in_scope(Settings.of(**{"hosts": ()} | settings), host_of(response.url), links)
        # The fields leave out what needs the engine: further requests, pipelines and `handle`.
        more = plan.reader.is_fetched or plan.handle or plan.pipelines or settings.get("pipelines")
        unread = self._saved and plan.reader.is_fetched
        ran = more and trial.ok and router.route(response.url) is plan and not unread
        findings.heading(trial.page, response)
        findings.fields(trial, late="(see below)" if ran else "(not read)")
        if unread:
            findings.unread(response.url)
        if ran:
            findings.outcome(result)
            findings.verdict(result.report)
        else:
            findings.links([each.url for each in kept])
            if result.report.causes[f"HTTP {response.status}"]:
                findings.verdict(result.report)
        findings.left_out(unmatched=len(trial.ignored), out_of_scope=len(links) - len(kept))
        findings.faults(trial)

    def _rehearse(self, subject: Any) -> tuple[Result, Response]:
        page, settings = self._saved.response if self._saved else None, self._settings
        if page:
            page.url, settings = self._url, settings | {"client": FakeClient()}
        result = asyncio.run(rehearse(subject, self._url, page, settings))
        if result.response is None:
            report = result.report
            causes = [each.message for each in report.failures] + [
                f"skipped, {each}" for each in report.reasons
            ]
            raise GetgoError("; ".join(causes + report.problems))
        return result, result.response

    def _first_start(self) -> str:
        start = self._start
        first = start[0] if isinstance(start, list | tuple) and start else start
        url = first if isinstance(first, str) else getattr(first, "url", None)
        if not (url or self._saved):
            raise UsageError(f"{self._program.path} lists no start URL. Give a URL or a saved page after it")
        return Request(url or NOWHERE).url

    def _saved_task(self) -> Any:
        """The task that a snapshot was for, if that is of one of the file's own classes."""
        if not (self._saved and self._saved.task and isinstance(self._program, Script)):
            return None
        task = Codec().unpack(self._saved.task.replace('"__main__.', f'"{MODULE}.').encode())
        own = [each for each in members(task) if type(each) in self._program.tasks]
        matching = [each for each in own if as_request(each.request()).url == self._url]
        return next(iter(matching or own), None)

    def _new_task(self, cls: type, given: dict[str, str]) -> Any:
        fields = {name: _typed(cls, name, text) for name, text in given.items()}
        if "url" in parameters(cls):
            fields.setdefault("url", self._url)
        if missing := [f"--with {name}=VALUE" for name in required(cls) if name not in fields]:
            raise UsageError(f"{cls.__name__} needs more than a URL. Add: {' '.join(missing)}")
        task = made(cls, **fields)
        if (
            not self._saved
            and "url" not in fields
            and as_request(task.request()).url != Request(self._url).url
        ):
            # The task would fetch a page of its own choosing.
            self._saved = Saved(get_page(self._url, None, self._settings, any_status=True))
            self._url = self._saved.response.url
        return task


def _typed(cls: type, name: str, text: str) -> Any:
    known = parameters(cls)
    if name not in known:
        raise UsageError(f"--with {name}: the fields of {cls.__name__} are {', '.join(known) or 'none'}")
    kind = known[name].annotation
    try:
        return text if kind is known[name].empty else msgspec.convert(text, kind, strict=False)
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(f"--with {name}: {error}") from None
