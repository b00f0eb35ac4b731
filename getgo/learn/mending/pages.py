"""Mends one kind of page, from its samples: its records, its second requests, its links and its `expect`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from getgo.dom.links import WEB, resolve
from getgo.errors import GetgoError
from getgo.learn.mending.diagnosis import Diagnosis
from getgo.learn.mending.expect import mend_expect
from getgo.learn.mending.fetcher import SampleFetcher
from getgo.learn.mending.follow import FollowMender
from getgo.learn.mending.records import RecordMender
from getgo.learn.mending.scopes import RowScope, SampledPage, as_mended
from getgo.learn.trials import Row
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.router import Router
from getgo.settings import Settings
from getgo.verdict.census import Census

_MOST_SECOND_REQUESTS = 16


class PageMender:
    """Mends one kind of page. Give `mend` an answer to each of its `requests`."""

    def __init__(
        self, plan: Plan, router: Router, census: Census, fetcher: SampleFetcher, settings: Settings
    ) -> None:
        self._plan, self._router, self._fetcher, self._settings = plan, router, fetcher, settings
        self._all = census.kind(plan.name).samples
        self._samples = [each for each in self._all if each.is_get]
        self._filled = {name for name, each in census.table(plan.shape.table).fields.items() if each.filled}
        self.requests = [
            fetcher.request(each.start or each.url, plan, rendered=each.rendered) for each in self._samples
        ]
        by_template: dict[str, list[Field]] = defaultdict(list)
        for each in plan.reader.fields:
            if each.ajax:
                by_template[str(each.options["ajax"])].append(each)
        self._asked = [(fields, self._second_requests(fields[0])) for fields in by_template.values()]
        self.requests += [request for _, asked in self._asked for request, _ in asked]

    def mend(self, answers: Sequence[Response | None]) -> Diagnosis:
        plan, rest = self._plan, iter(answers)
        if not self._samples:
            why = "answer a POST, which mending does not send" if self._all else "are not in the baseline"
            return Diagnosis(
                notes=[f"{plan.name}: not checked, since its pages {why}."], is_checked=not self._all
            )
        scopes = [
            self._scope(response, self._fetcher.rows(sample), sample.count, sample.links)
            for sample, response in zip(self._samples, rest, strict=False)
            if response
            and (self._router.route_start if sample.start else self._router.route)(response.url) is plan
        ]
        if not scopes:
            why = self._fetcher.failure or f"{self._samples[0].url} leads to another kind of page"
            return Diagnosis(refusals=[f"{plan.name}: none of its pages could be fetched: {why}"])
        diagnosis, cases = Diagnosis(), []
        fields = [each for each in plan.reader.fields if not each.ajax]
        if any(scope.rows for scope in scopes):
            table = RecordMender(plan.name, fields, plan.shape.key, scopes, self._filled)
            diagnosis, cases = table.mend(plan.each), table.cases
        for asking, asked in self._asked:
            found = [self._scope(each, [row], 1) for (_, row), each in zip(asked, rest, strict=False) if each]
            if found:
                diagnosis.add(RecordMender(asking[0].label, asking, (), found, self._filled).mend(None))
            else:
                why = "not checked, since no second request was answered"
                diagnosis.add(Diagnosis.note(asking[0].label, why))
        if diagnosis.reasons:
            return diagnosis
        mended = [as_mended(each, diagnosis.changes) for each in fields]
        each = plan.each and as_mended(plan.each, diagnosis.changes)
        follows = FollowMender(plan, self._router, scopes, cases, lambda url: self._goes_on(url, scopes[0]))
        diagnosis.add(follows.mend([field for field in mended if field.options.get("follow")]))
        diagnosis.add(mend_expect(plan, scopes, cases, [each] if each else mended))
        return diagnosis

    def _scope(self, response: Response, rows: list[Row], count: int, links: Sequence[str] = ()) -> RowScope:
        part = self._plan.open(response, self._settings.parser, None)
        part.read.locale = self._settings.locale
        return RowScope(SampledPage(part), part, rows, count, list(map(self._fetcher.revealed, links)))

    def _second_requests(self, field: Field) -> list[tuple[Request, Row]]:
        assert field.ajax is not None
        asked: dict[str, Row] = {}
        for sample in self._samples:
            page = self._fetcher.revealed(sample.url)
            for row in self._fetcher.rows(sample):
                with suppress(GetgoError):
                    address = field.ajax.fill((self._plan.match(page) or {}) | row)
                    if address and not address.body and (url := resolve(page, address.url)):
                        asked.setdefault(url, row)
        options = {**self._plan.request_options, "render": None if field.source.kind else False}
        urls = [url for url in asked if url.startswith(WEB)][:_MOST_SECOND_REQUESTS]
        return [(Request(url, **options), asked[url]) for url in urls]

    def _goes_on(self, url: str, first: RowScope) -> bool:
        """Whether the page at `url` shows what the further sampled pages had, and `first` does not."""
        request = self._fetcher.request(url, self._plan, rendered=self._samples[0].rendered)
        (response,) = self._fetcher.fetch([request])
        if response is None:
            return False
        later = self._samples[1:]
        values = (value for one in later for row in self._fetcher.rows(one) for value in row.values())
        then = {url for one in later for url in one.links} | {each for each in values if type(each) is str}
        return (
            response is not None
            and len(then & _links_and_texts(self._scope(response, [], 0)) - _links_and_texts(first)) > 2
        )


def _links_and_texts(scope: RowScope) -> set[str]:
    index = scope.page.index
    return {*index.root.links(), *index.texts()} if index else set()
