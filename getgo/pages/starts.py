"""Where a crawl with pages starts: URLs, lists of them in files, sitemaps and feeds."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterable, AsyncIterator, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TextIO

from getgo.discover.feed import Feed
from getgo.discover.sitemap import Sitemap
from getgo.errors import UsageError
from getgo.pages.router import router_of
from getgo.pages.visit import UNMATCHED, Visit
from getgo.protocols import AnyTask, Context
from getgo.urls import normalize, redact

Start = str | AnyTask | Iterable[str | AnyTask] | AsyncIterable[str | AnyTask]

_COMMENT = re.compile(r"(?:^|\s)#.*")


class _ForPages:
    def visit(self, url: str, ctx: Context) -> None:
        if (router := router_of(ctx.settings)).route(url.partition("#")[0]):
            ctx.follow(Visit(url, start=False))
        else:
            router.give_example(UNMATCHED, [url], counts := {UNMATCHED: 1})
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
    if isinstance(start, AsyncIterable):
        return _arriving(start)
    if isinstance(start, str) or not isinstance(start, Iterable):
        start = [start]
    return [_task(each) for each in start] if isinstance(start, Collection) else map(_task, start)


async def _arriving(start: AsyncIterable[Any]) -> AsyncIterator[AnyTask]:
    async for each in start:
        yield _task(each)


def _task(start: Any) -> AnyTask:
    if isinstance(start, str):
        return Visit(start)
    if type(start) in (Sitemap, Feed) and start.task is None:
        return (PageSitemap if type(start) is Sitemap else PageFeed)(**vars(start))
    return start  # type: ignore[no-any-return]


def read_urls(source: str | os.PathLike[str] | TextIO) -> Iterator[str]:
    """The URLs in a file or stream, one a line, read lazily. Blank lines and `#` comments are passed over.

    Raises `UsageError`, naming the line, for anything else; and at the end if there was no URL.
    """
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "the list")
    found = False
    try:
        with _opened(source) as lines:
            for number, line in enumerate(lines, 1):
                if url := _COMMENT.sub("", line.removeprefix("\ufeff")).strip().strip('"'):
                    found = True
                    yield _checked(url, f"{name}:{number}")
    except UnicodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}") from None
    if not found:
        raise UsageError(f"{name} has no URLs")


def _opened(source: str | os.PathLike[str] | TextIO) -> AbstractContextManager[TextIO]:
    return (
        open(source, encoding="utf-8-sig") if isinstance(source, str | os.PathLike) else nullcontext(source)
    )


def _checked(url: str, place: str) -> str:
    try:
        normalize(url)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    if "\t" in url or " http" in url:
        raise UsageError(f"{place}: {redact(url)[:200]!r} is more than a URL. Put one on each line")
    return url
