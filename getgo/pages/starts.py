"""Where a crawl with pages starts: URLs, POSTs, sheets of inputs, sitemaps and feeds."""

from __future__ import annotations

from collections.abc import AsyncIterable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from getgo.counts import Count
from getgo.discover.feed import Feed
from getgo.discover.sitemap import Sitemap
from getgo.errors import UsageError
from getgo.frontier.seeds import lazily
from getgo.messages.request import Request
from getgo.pages.read.carried import Carried
from getgo.pages.router import router_of
from getgo.pages.sheets.files import read_urls as read_urls
from getgo.pages.spec.requests import Payload, RequestTemplate
from getgo.pages.visit import CarryingVisit, Visit
from getgo.protocols import AnyTask, Context
from getgo.urls import normalize

OneStart = str | dict[str, Any] | Request | AnyTask
Start = OneStart | Iterable[OneStart] | AsyncIterable[OneStart]

_RESERVE = Carried(is_reserve=True)


class _ForPages:
    def visit(self, url: str, ctx: Context) -> None:
        if plan := (router := router_of(ctx.settings)).route(url.partition("#")[0]):
            ctx.follow(
                CarryingVisit(url, False, carried=_RESERVE) if plan.parents else Visit(url, start=False)
            )
        else:
            counts: dict[Count, int] = {}
            router.count_unmatched(counts, url)
            ctx.measure(counts)


@dataclass
class PageSitemap(_ForPages, Sitemap):
    """Visits those of a sitemap's URLs that some page matches."""

    __stored_as__ = "getgo.pages.starts.PageSitemap"


@dataclass
class PageFeed(_ForPages, Feed):
    """Visits those of a feed's links that some page matches."""

    __stored_as__ = "getgo.pages.starts.PageFeed"


def start_tasks(start: Any) -> Iterable[AnyTask] | AsyncIterable[AnyTask]:
    """A task for each URL; a `Sitemap` or `Feed` with no task leads to the pages. What is lazy stays lazy."""
    return lazily(_task, start if isinstance(start, AsyncIterable) else _each_of(start))


def _each_of(start: Any) -> Iterable[Any]:
    return [start] if isinstance(start, str | dict) or not isinstance(start, Iterable) else start


def _task(start: Any) -> AnyTask:
    if isinstance(start, str):
        return Visit(start)
    if isinstance(start, dict):
        if (address := (template := start_template(start)).fill({})) is None:
            raise UsageError(f"a start has {{{template.names[0]}}}, so it needs a sheet of inputs")
        return CarryingVisit.to_start(address, template)
    if isinstance(start, Request):
        return CarryingVisit(start.url + start.route, body=_body_of(start), is_first=True)
    if type(start) in (Sitemap, Feed) and start.task is None:
        return (PageSitemap if type(start) is Sitemap else PageFeed)(**vars(start))
    return start  # type: ignore[no-any-return]


def start_template(start: str | dict[str, Any]) -> RequestTemplate:
    """Raises `UsageError`."""
    template = RequestTemplate(start, is_start=True)
    if not template.has_names_in_url:
        normalize(template.text)
    return template


def templates_among(start: Any) -> tuple[list[RequestTemplate], list[Any]]:
    """Those of some starts that have `{names}` to fill, and the others."""
    templates, others = [], []
    for each in _each_of(start):
        may_have = isinstance(each, dict) or (isinstance(each, str) and "{" in each)
        if may_have and (template := start_template(each)).names:
            templates.append(template)
        else:
            others.append(each)
    return templates, others


def _body_of(request: Request) -> Payload | None:
    media_type = {name.lower(): value for name, value in request.headers.items()}.get("content-type", "")
    with suppress(UnicodeError):
        body = None if request.body is None else Payload(request.body.decode(), media_type)
        if request.method == ("POST" if body else "GET") and len(request.headers) == bool(body):
            return body
    raise UsageError(
        f"{request!r}: a start is a GET, or a POST of text. Give its headers in the headers setting"
    )
