"""The ordinary task that pages compile to."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, filterfalse, repeat
from typing import Any, Protocol
from zlib import crc32

from getgo.awaiting import settled
from getgo.counts import REPEATED, Count, Measure, SkipKind
from getgo.dom.links import page_of, resolve
from getgo.errors import Skip, UsageError
from getgo.items.shape import Unshared, fields_of
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.counting import PAST_THE_END, Counted, Counting, Found, is_blank
from getgo.pages.cursors import has_same_path, nexts_of
from getgo.pages.descent import Descent
from getgo.pages.leads import Lead, leads_of
from getgo.pages.plan import Plan
from getgo.pages.read.carried import NOTHING, Carried
from getgo.pages.read.part import Part, check_answer
from getgo.pages.router import Router, router_of
from getgo.pages.spec.requests import Address, Payload, RequestTemplate
from getgo.protocols import AnyTask, Context, ReadsMarkup, Routed
from getgo.settings import Settings
from getgo.tasks import Kind
from getgo.urls import normalize, redact, with_route

UNMATCHED = Count(Measure.UNFOLLOWED, "no page's url matches")


class PageContext(Context, Protocol):
    """The context of `Page.handle`."""

    def follow(
        self, task: AnyTask | str, /, *, again: bool = False, required: bool = False
    ) -> Awaitable[None]:
        """Queue a task, or a URL, which may be relative. Raises `UsageError` if no page matches the URL."""

    def follow_all(
        self, tasks: Iterable[AnyTask | str], /, *, again: bool = False, required: bool = False
    ) -> Awaitable[None]:
        """`follow` each of them."""


@dataclass
class Visit(Kind, ReadsMarkup, Routed):
    """Fetch `url`, and read it with the first page whose url matches where it ends up."""

    url: str
    start: bool = True
    """It was asked for by name, so it is an error if no page matches."""
    front: str = ""
    """A digest of the list on the start page that led here. Sites serve that list at `/page/1/` too."""

    __stored_as__ = "getgo.pages.visit.Visit"

    def adjust(self, request: Request | str, settings: Settings, /) -> Request | str:
        router: Router | None = settings.router
        if router and router.alters_requests and isinstance(request, str):
            plan = self._plan(router, redact(with_route(request)))
            return Request(request, **plan.request_options) if plan else request
        return request

    def kind_at(self, url: str, settings: Settings, /) -> str:
        plan = self._plan(router_of(settings), url)
        return plan.name if plan else ""

    def adapt(self, response: Response, ctx: Context, /) -> Awaitable[None] | None:
        router = router_of(ctx.settings)
        if router.refresh:
            router.refresh()
        plan = self._plan(router, response.url)
        if plan is None:
            raise router.unmatched(response.url) if self.start else Skip(SkipKind.NO_PAGE, response.url)
        page = self._open(plan, response, ctx)
        if plan.reader.is_fetched or plan.handle or plan.pipelines or plan.count:
            return self._adapt_awaiting(router, plan, page, ctx)
        records = plan.records(page)
        items, _ = self._conclude(router, plan, page, records, plan.reader.read(records), ctx)
        for item in map(Unshared, zip(items)) if plan.reader.unshared else items:
            ctx.store(item)
        page.read.close()
        return None

    def _plan(self, router: Router, url: str) -> Plan | None:
        return router.route_start(url) if self.start else router.route(url)

    def _open(self, plan: Plan, response: Response, ctx: Context) -> Part:
        page = plan.open(response, ctx.settings.parser, ctx, NOTHING)
        plan.check(page)
        return page

    def _place(self, response: Response) -> tuple[Address, Counted | None]:
        """What the next page's request is made from, and what is known of those before."""
        return Address(response.url), None

    async def _adapt_awaiting(self, router: Router, plan: Plan, page: Part, ctx: Context) -> None:
        with closing(page.read):
            found: Found | None = None if plan.count else (plan.records(page), None)
            if plan.count:
                counting = Counting(router.counters[plan], *self._place(ctx.response), router.route, ctx)
                found = await counting.read(page)
                for address, counted in counting.nexts:
                    ctx.follow(_next(address, self.front, page, plan, counted))
            if found is None:
                return _measure(router, page, ctx)
            records, rows = found
            items = await plan.reader.aread(records, rows)
            items, front = self._conclude(router, plan, page, records, items, ctx)
        descent = _descent(router, plan, page)
        for item in items:
            kind = type(item)
            for pipeline in plan.pipelines:
                item = None if item is None else await settled(pipeline(item))
            if plan.handle and isinstance(item, kind):
                own = _Following(ctx, router, front, descent, item)
                if await settled(plan.handle(item, own)) is not None:
                    raise UsageError(
                        f"{plan.name}.handle returned a value, which would be lost. Call ctx.store."
                    )
            elif item is not None:
                ctx.store(item)
        return None

    def _conclude(
        self, router: Router, plan: Plan, page: Part, records: list[Part], items: list[Any], ctx: Context
    ) -> tuple[list[Any], str]:
        """Follow the links and count the matches. Returns the items to keep, and the `front` to pass on."""
        links, front = plan.links(page), self.front
        if ctx.settings.incremental and (links or plan.handle):
            from getgo.pages.stamps import stamps_of

            for url, row in stamps_of(plan, page, records, items, router.route):
                ctx.stamp(url, row)
        descent = _descent(router, plan, page)
        leads = leads_of(plan, page, records, items) if descent and router.parents and links else {}
        is_paged = page.read.nexts or plan.cursors
        nexts = nexts_of(plan, page, self._place(ctx.response)[0], router.route) if is_paged else {}
        others = [url for url in links if url not in nexts] if nexts else links
        taken = list(filter(router.route, others))
        if plan.each and not plan.handle and len(items) > 1:
            if self.start and (taken or nexts):
                front = _head(plan, items[0]) + _digest(plan, items, links)
            elif front and front[:8] == _head(plan, items[0]) and front[8:] == _digest(plan, items, links):
                items = []
                page.read.count([REPEATED])
        for address, required in nexts.values():
            ctx.follow(_next(address, front, page, plan), required=required)
        if descent:
            for url in taken:
                ctx.follow_all(_carrying(url, front, descent, leads.get(url) or Lead()))
        else:
            ctx.follow_all(map(_link, taken, repeat(front)))
        if len(taken) < len(others):
            page.read.count([UNMATCHED], len(others) - len(taken))
            router.give_example(UNMATCHED, filterfalse(router.route, others), page.read.counts)
        if others and not (taken or nexts):
            page.read.miss(plan.led_nowhere, lambda: f"{page.url}, which links to {redact(others[0])}")
        elif not (taken or nexts):
            page.read.count([plan.led_nowhere])
        _measure(router, page, ctx)
        return items, front


@dataclass
class CarryingVisit(Visit):
    """A visit that brings more than a URL. It is a class apart so that plain visits pay nothing for that."""

    carried: Carried = NOTHING
    body: Payload | None = None
    page: str = ""
    """The name of the page that reads it, whatever its URL."""
    counted: Counted | None = None
    is_first: bool = False
    """It begins a list of its own: an input's, or a parent's."""
    may_be_missing: bool = False
    """A 404 or 410 skips it, though it is a start."""

    __stored_as__ = "getgo.pages.visit.CarryingVisit"
    known_as = Visit

    @classmethod
    def to_start(
        cls, address: Address, template: RequestTemplate, carried: Carried = NOTHING
    ) -> CarryingVisit:
        return cls(
            address.url, True, "", carried, address.body, template.page, None, True, template.may_be_missing
        )

    @property
    def source(self) -> str:
        return self.carried.line

    @property
    def salt(self) -> bytes:
        return self.carried.salt

    @property
    def judges_its_end(self) -> bool:
        return self.counted is not None

    @property
    def may_be_empty(self) -> bool:
        return self.is_first or self.counted is not None

    @property
    def is_reserve(self) -> bool:
        return self.carried.is_reserve and not self.page

    def reserve_at(self, url: str, /) -> Visit | None:
        if self.carried.parent and not self.body:
            return CarryingVisit(url, carried=Carried(self.carried.column, self.carried.copy))
        return None

    def request(self) -> Request | str:
        return self._request({}) if self.body or self.counted or self.may_be_missing else self.url

    def adjust(self, request: Request | str, settings: Settings, /) -> Request | str:
        router: Router | None = settings.router
        if router and router.alters_requests and (plan := self._plan(router, redact(with_route(self.url)))):
            return self._request(plan.request_options)
        return request

    def _request(self, options: dict[str, Any]) -> Request:
        accept = PAST_THE_END if self.counted else (404, 410) if self.may_be_missing else ()
        return Address(self.url, self.body).request(accept=accept, **options)

    def _plan(self, router: Router, url: str) -> Plan | None:
        return router.named(self.page) if self.page else super()._plan(router, url)

    def _open(self, plan: Plan, response: Response, ctx: Context) -> Part:
        if self.may_be_missing and response.status in (404, 410):
            raise Skip(SkipKind.MISSING)
        check_answer(self.body, response, ctx)
        page = plan.open(response, ctx.settings.parser, ctx, self.carried)
        if not (self.counted and is_blank(response)):
            plan.check(page)
        return page

    def _place(self, response: Response) -> tuple[Address, Counted | None]:
        url = redact(normalize(self.url))
        # A form that is answered with a redirect is paged where that leads.
        if self.counted or (self.body and has_same_path(response.url, url)):
            return Address(url, self.body), self.counted
        return super()._place(response)


def _next(address: Address, front: str, page: Part, plan: Plan, counted: Counted | None = None) -> Visit:
    """Paging passes on what this page was given."""
    return CarryingVisit(address.url, False, front, page.read.carried, address.body, plan.name, counted)


def _measure(router: Router, page: Part, ctx: Context) -> None:
    page.read.explain_misses(router.explained)
    ctx.measure(page.read.counts)


def _descent(router: Router, plan: Plan, page: Part) -> Descent | None:
    """None where links carry nothing."""
    carried = page.read.carried
    if router.parents or carried.column or carried.copy:
        return Descent(router, plan, page.url, carried)
    return None


def _carrying(url: str, front: str, descent: Descent, lead: Lead) -> Iterator[Visit]:
    for each in descent.along(url, lead):
        is_first = each is not descent.carried and bool(each.parent or each.column)
        yield CarryingVisit(url, False, front, each, is_first=is_first)


@lru_cache(maxsize=2**12)
def _link(url: str, front: str) -> Visit:
    """Most links have been met before, and a task is never changed."""
    return Visit(url, False, front)


def _head(plan: Plan, item: Any) -> str:
    """A digest of one value, which is enough to tell nearly every list from the start page's."""
    value = fields_of(item).get(next(iter(plan.shape.key or plan.shape.columns), ""))
    return f"{crc32(str(value).encode(errors='replace')):08x}"


def _digest(plan: Plan, items: list[Any], links: list[str]) -> str:
    """Equal for two lists with the same keys; without a key, only if all values and links are the same."""
    rows, key = [fields_of(item) for item in items], plan.shape.key
    facts = [[row[name] for name in key] for row in rows] if key else (rows, links)
    return blake2b(ascii((plan.name, facts)).encode(), digest_size=8).hexdigest()


class _Following:
    """A handler's context, whose `follow` takes URLs too."""

    def __init__(self, ctx: Context, router: Router, front: str, descent: Descent | None, item: Any) -> None:
        self._ctx, self._router, self._front, self._descent, self._item = ctx, router, front, descent, item

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)

    def follow(self, task: AnyTask | str, /, **options: bool) -> Awaitable[None]:
        return self.follow_all([task], **options)

    def follow_all(self, tasks: Iterable[AnyTask | str], /, **options: bool) -> Awaitable[None]:
        given = [tasks] if isinstance(tasks, str) else tasks
        return self._ctx.follow_all(chain.from_iterable(map(self._as_tasks, given)), **options)

    def _as_tasks(self, task: AnyTask | str) -> Iterable[AnyTask]:
        if not isinstance(task, str):
            return [task]
        url = resolve(self._ctx.response.url, task) or task
        url = page_of(with_route(url), self._ctx.response.rendered)
        if not self._router.route(url):
            raise self._router.unmatched(redact(url))
        if self._descent:
            return _carrying(url, self._front, self._descent, Lead([self._item], is_computed=True))
        return [_link(url, self._front)]
