"""The ordinary task that pages compile to."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, filterfalse
from typing import Any, Protocol
from zlib import crc32

from getgo.awaiting import settled
from getgo.counts import REPEATED, SkipKind
from getgo.dom.links import page_of, resolve
from getgo.errors import Skip, UsageError
from getgo.items.shape import Unshared, fields_of
from getgo.memo import Memo
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.counting import PAST_THE_END, CountedPage, Found, PagesBefore, is_blank
from getgo.pages.cursors import first_page_mark, has_same_path, nexts_of
from getgo.pages.descent import Descent
from getgo.pages.origins import LinkOrigin, origins_of
from getgo.pages.plan import Plan
from getgo.pages.read.carried import NOTHING, Carried
from getgo.pages.read.part import Part, check_answer
from getgo.pages.router import Router, router_of
from getgo.pages.spec.requests import Address, Payload, RequestTemplate
from getgo.protocols import AnyTask, Context, ReadsMarkup, Routed
from getgo.settings import Settings
from getgo.tasks import Kind
from getgo.urls import normalize, redact, with_route
from getgo.verdict.sequences import begins_list, place_of_page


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
    """An absolute http or https URL."""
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

    def _place(self, response: Response) -> tuple[Address, PagesBefore | None]:
        """What the next page's request is made from, and what is known of those before."""
        return Address(response.url), None

    async def _adapt_awaiting(self, router: Router, plan: Plan, page: Part, ctx: Context) -> None:
        with closing(page.read):
            found: Found | None = None if plan.count else (plan.records(page), None)
            if plan.count:
                counting = CountedPage(router.counters[plan], *self._place(ctx.response), router.route, ctx)
                found = await counting.read(page)
                for address, counted in counting.nexts:
                    ctx.follow(_next_visit(address, self.front, page, plan, counted))
            if found is None:
                return _hand_in_counts(router, page, ctx)
            records, rows = found
            items = await plan.reader.aread(records, rows)
            items, front = self._conclude(router, plan, page, records, items, ctx)
        descent = _descent(router, plan, page)
        for item in items:
            kind = type(item)
            for pipeline in plan.pipelines:
                item = None if item is None else await settled(pipeline(item))
            if plan.handle and isinstance(item, kind):
                own = _HandlerContext(ctx, router, front, descent, item)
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
        origins = origins_of(plan, page, records, items) if descent and router.parents and links else {}
        is_paged = page.read.nexts or plan.cursors
        nexts = nexts_of(plan, page, self._place(ctx.response)[0], router.route) if is_paged else {}
        others = [url for url in links if url not in nexts] if nexts else links
        taken = list(filter(router.route, others))
        if plan.each and not plan.handle and len(items) > 1:
            if self.start and (taken or nexts):
                front = _quick_digest(plan, items[0]) + _full_digest(plan, items, links)
            elif front and _is_front(front, plan, items, links, page.url):
                items = []
                page.read.count([REPEATED])
            elif begins_list(page.url, links):
                front = _quick_digest(plan, items[0]) + _full_digest(plan, items, links) + _list_of(page.url)
        for address, field in nexts.values():
            visit, required = _next_visit(address, front, page, plan), field.options.get("required", True)
            if required and ctx.settings.check_pages and (plan.each or not records):
                visit.mark = first_page_mark(getattr(self, "mark", ""), field, page, records, taken)
            ctx.follow(visit, required=required)
        if descent:
            for url in taken:
                ctx.follow_all(_carrying_visits(url, front, descent, origins.get(url) or LinkOrigin()))
        else:
            ctx.follow_all(map(_PLAIN_VISITS[front].__getitem__, taken))
        if len(taken) < len(others):
            unmatched = next(filterfalse(router.route, others))
            router.count_unmatched(page.read.counts, unmatched, len(others) - len(taken))
        if others and not (taken or nexts):
            page.read.miss(plan.led_nowhere, lambda: f"{page.url}, which links to {redact(others[0])}")
        elif not (taken or nexts):
            page.read.count([plan.led_nowhere])
        _hand_in_counts(router, page, ctx)
        return items, front


@dataclass
class CarryingVisit(Visit):
    """A visit that brings more than a URL. It is a class apart so that plain visits pay nothing for that."""

    carried: Carried = NOTHING
    body: Payload | None = None
    page: str = ""
    """The name of the page that reads it, whatever its URL."""
    counted: PagesBefore | None = None
    is_first: bool = False
    """It begins a list of its own: an input's, or a parent's."""
    may_be_missing: bool = False
    """A 404 or 410 skips it, though it is a start."""
    mark: str = ""
    """Stands for the first page of its list, if the site named it as the next."""

    __stored_as__ = "getgo.pages.visit.CarryingVisit"
    known_as = Visit

    @classmethod
    def to_start(
        cls, address: Address, template: RequestTemplate, carried: Carried = NOTHING
    ) -> CarryingVisit:
        """The start task for an `address` that `template` has made."""
        return cls(
            address.url,
            carried=carried,
            body=address.body,
            page=template.page,
            is_first=True,
            may_be_missing=template.may_be_missing,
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

    def _place(self, response: Response) -> tuple[Address, PagesBefore | None]:
        url = redact(normalize(self.url))
        # A form that is answered with a redirect is paged where that leads.
        if self.counted or (self.body and has_same_path(response.url, url)):
            return Address(url, self.body), self.counted
        return super()._place(response)


def _next_visit(
    address: Address, front: str, page: Part, plan: Plan, counted: PagesBefore | None = None
) -> CarryingVisit:
    """Paging passes on what this page was given."""
    return CarryingVisit(address.url, False, front, page.read.carried, address.body, plan.name, counted)


def _hand_in_counts(router: Router, page: Part, ctx: Context) -> None:
    page.read.explain_misses(router.explained)
    ctx.measure(page.read.counts)


def _descent(router: Router, plan: Plan, page: Part) -> Descent | None:
    """None where links carry nothing."""
    carried = page.read.carried
    if router.parents or carried.column or carried.copy:
        return Descent(router, plan, page.url, carried)
    return None


def _carrying_visits(url: str, front: str, descent: Descent, origin: LinkOrigin) -> Iterator[Visit]:
    for each in descent.along(url, origin):
        is_first = each is not descent.carried and bool(each.parent or each.column)
        yield CarryingVisit(url, False, front, each, is_first=is_first)


_PLAIN_VISITS = Memo[str, Memo[str, Visit]](lambda front: Memo(lambda url: Visit(url, False, front)), 4)
"""By `front` and URL. Most links have been met before, and a task is never changed."""


def _is_front(front: str, plan: Plan, items: list[Any], links: list[str], url: str) -> bool:
    """Whether this list is the start page's again, or the first page's of its own list."""
    if front[:8] != _quick_digest(plan, items[0]):
        return False
    return front[8:].removesuffix(_list_of(url)) == _full_digest(plan, items, links)


def _list_of(url: str) -> str:
    return f" {crc32(place_of_page(url)[0].encode(errors='replace')):x}"


def _quick_digest(plan: Plan, item: Any) -> str:
    """A digest of one value, which is enough to tell nearly every list from the start page's."""
    value = fields_of(item).get(next(iter(plan.shape.key or plan.shape.columns), ""))
    return f"{crc32(str(value).encode(errors='replace')):08x}"


def _full_digest(plan: Plan, items: list[Any], links: list[str]) -> str:
    """Equal for two lists with the same keys; without a key, only if all values and links are the same."""
    rows, key = [fields_of(item) for item in items], plan.shape.key
    facts = [[row[name] for name in key] for row in rows] if key else (rows, links)
    return blake2b(ascii((plan.name, facts)).encode(), digest_size=8).hexdigest()


class _HandlerContext:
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
            return _carrying_visits(
                url, self._front, self._descent, LinkOrigin([self._item], is_computed=True)
            )
        return [_PLAIN_VISITS[self._front][url]]
