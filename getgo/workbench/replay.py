"""Chooses the page or task that a trial means, and runs it on one response."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import msgspec

from getgo.dryrun.run import NOWHERE, Result, dry_run_now, in_scope
from getgo.dryrun.trace import Trace, trace_page
from getgo.errors import GetgoError, UsageError
from getgo.frontier.codec import Codec
from getgo.messages.request import Request, as_request
from getgo.messages.response import Response
from getgo.pages.api import Scraper, plans_of
from getgo.pages.plan import Plan
from getgo.pages.read.carried import Carried
from getgo.pages.starts import start_tasks, start_template, templates_among
from getgo.pages.visit import CarryingVisit, Visit
from getgo.protocols import Ticket
from getgo.settings import Settings
from getgo.tasks import members
from getgo.urls import host_of
from getgo.watch.saved import Saved
from getgo.workbench.page import get_page
from getgo.workbench.program import pages_of
from getgo.workbench.script import MODULE, Script, made, parameters, required

if TYPE_CHECKING:
    from getgo.pages.rules import Rules


@dataclass
class Trial:
    """What the page or task class `name` made of one response. Its texts may hold secrets."""

    name: str
    response: Response
    result: Result
    trace: Trace | None = None
    """None for a task class."""
    links: list[str] | None = None
    """Those in scope, if the trace tells all. Otherwise the result has the items and follow-ups."""
    has_unread: bool = False
    """Some fields need requests, which a saved page does not make."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many links would not be followed, by reason."""

    @property
    def errors(self) -> list[str]:
        """Each field's first error, and whatever else failed the task."""
        report, columns = self.result.report, zip(*(self.trace or Trace()).items, strict=True)
        firsts = (next(filter(None, (each.error for each in column)), None) for column in columns)
        errors = list(filter(None, firsts))
        return (
            errors
            + [each.message for each in report.failures if str(each.error) not in errors]
            + report.problems
        )

    @property
    def warnings(self) -> list[str]:
        return self.result.warnings + [f"the task was skipped: {each}" for each in self.result.report.reasons]


class Replay:
    """`where` is a URL to fetch, or a saved page, which is read with no network; None is the first start."""

    def __init__(self, program: Script | Rules, where: str | Saved | None, settings: dict[str, Any]):
        self._program = program
        self._settings = settings
        self._start = program.start() if isinstance(program, Script) else program.start
        self._saved = where if isinstance(where, Saved) else None
        url = where.response.url if isinstance(where, Saved) else where
        self._url = url or ""

    def run(
        self, page: str | None, task: str | None, fields: dict[str, str], sheet: str | None = None
    ) -> Trial:
        """Raises `UsageError` if the choice is unclear, and `GetgoError` if there is no answer to look at."""
        program = self._program
        pages = pages_of(program, task)
        subject = None if page or task or fields else self._saved_task()
        if pages and subject is None:
            return self._read(pages, page, self._visit(pages, fields, sheet))
        self._url = self._url or self._first_url()
        assert isinstance(program, Script)
        subject = subject or self._new_task(
            program.task_class(task or page, self._start, with_url=True), fields
        )
        result, response = self._dry_run(subject)
        return Trial(type(subject).__name__, response, result)

    def _visit(self, pages: Any, given: dict[str, str], sheet: str | None) -> CarryingVisit:
        """The start. What neither `given` nor the sheet's first row has for it is None."""
        start = self._first_start()
        if sheet:
            start = self._url or (start if templates_among(start or ())[0] else None)
            tasks: Any = Scraper(pages, start, inputs=sheet, locale=self._settings.get("locale")).tasks
            start = next(each for each in tasks if isinstance(each, Visit))
        elif self._url or not isinstance(start, str | dict | Request):
            start = Visit(self._url or self._first_url())
        elif isinstance(start, Request):
            (start,) = start_tasks(start)  # type: ignore[misc]
        else:
            template = start_template(start)
            if (address := template.fill(given)) is None:
                missing = " ".join(f"--with {name}=VALUE" for name in template.names if name not in given)
                raise UsageError(f"the start has names to fill. Add -i FILE, or: {missing}")
            start = CarryingVisit.to_start(address, template)
        visit = start if isinstance(start, CarryingVisit) else CarryingVisit(start.url)
        self._url = self._url or Request(visit.url).url
        values = {name: json.dumps(text) for name, text in given.items()}
        return replace(visit, carried=Carried(visit.carried.column | values, parent=values, is_partial=True))

    def _read(self, pages: Any, name: str | None, visit: CarryingVisit) -> Trial:
        plans = plans_of(pages)
        scraper = Scraper(
            list(map(_without_requests, plans)) if self._saved else plans, replace(visit, page="")
        )
        router = scraper.router
        name = name or visit.page
        router.for_starts = router.named(name) if name else router.plans[0] if len(plans) == 1 else None
        result, response = self._dry_run(scraper)
        if (ran := router.route_start(response.url)) is None:
            raise UsageError(
                f"{router.unmatched(response.url)} Or pass --page NAME, or for a saved page --url URL."
            )
        plan = plans[router.plans.index(ran)]
        trace = trace_page(
            plan, response, self._settings.get("parser", "html5"), self._settings.get("locale"), visit.carried
        )
        matched = filter(router.route, trace.links)
        links = [Ticket(url.encode(), url, host_of(url), referer=response.url) for url in matched]
        kept = in_scope(Settings.of(**{"hosts": ()} | self._settings), host_of(response.url), links)
        # The trace leaves out what needs the engine: further requests, pipelines and `handle`.
        more = plan.reader.is_fetched or plan.handle or plan.pipelines or self._settings.get("pipelines")
        more = more or plan.count or plan.cursors
        whole = more and ran is plan and result.report.done
        if plan.match(response.url) is None:
            result.warnings.insert(0, f"{plan.name}: its url does not match {response.url}")
        left_out = {
            "no page's url matches": len(trace.links) - len(links),
            "out of scope": len(links) - len(kept),
        }
        urls = None if whole else [each.url for each in kept]
        return Trial(
            plan.name,
            response,
            result,
            trace,
            urls,
            ran is not plan,
            {why: count for why, count in left_out.items() if count},
        )

    def _dry_run(self, subject: Any) -> tuple[Result, Response]:
        page, settings = self._saved.response if self._saved else None, self._settings
        if page:
            page.url, settings = self._url, settings | {"client": None}
        result = dry_run_now(subject, self._url, page, settings)
        if result.response is None:
            report = result.report
            causes = [each.message for each in report.failures] + [
                f"skipped, {each}" for each in report.reasons
            ]
            raise GetgoError("; ".join(causes + report.problems))
        return result, result.response

    def _first_start(self) -> Any:
        return self._start[0] if isinstance(self._start, list | tuple) and self._start else self._start

    def _first_url(self) -> str:
        first = self._first_start()
        url = first if isinstance(first, str) else getattr(first, "url", None)
        if not (url or self._saved):
            raise UsageError(
                f"{self._program.path} lists no start URL. Give a URL or a saved page after it, "
                "or set `start = [...]` at its top level"
            )
        return Request(url or NOWHERE).url

    def _saved_task(self) -> Any:
        """The task that a snapshot was for, if that is of one of the file's own classes."""
        if not (self._saved and self._saved.task and isinstance(self._program, Script)):
            return None
        task = Codec().unpack(self._saved.task.replace('"__main__.', f'"{MODULE}.').encode())
        own = [each for each in members(task) if type(each) in self._program.tasks]
        matching = [each for each in own if as_request(each.request()).url == self._saved.response.url]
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


def _without_requests(plan: Plan) -> Plan:
    """`plan`, or if some fields need requests, one that reads only the others."""
    if not plan.reader.is_fetched:
        return plan
    fetched = {each.name for each in plan.reader.fields if each.is_fetched}
    fields = tuple(each for each in plan.spec.fields if each.name not in fetched)
    return Plan(
        replace(plan.spec, options=plan.spec.options | {"pipelines": ()}, fields=fields, key=(), cls=None)
    )


def _typed(cls: type, name: str, text: str) -> Any:
    known = parameters(cls)
    if name not in known:
        raise UsageError(f"--with {name}: the fields of {cls.__name__} are {', '.join(known) or 'none'}")
    kind = known[name].annotation
    try:
        return text if kind is known[name].empty else msgspec.convert(text, kind, strict=False)
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(f"--with {name}: {error}") from None
