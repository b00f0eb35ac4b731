"""One page to look at, from a URL, a file or standard input."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from getgo.errors import StatusError, UsageError
from getgo.settings import Settings

if TYPE_CHECKING:
    from getgo.messages.response import Response
    from getgo.pages.read.part import Part
    from getgo.watch.saved import Saved


def is_web_address(source: str) -> bool:
    return source.lstrip().lower().startswith(("http://", "https://"))


def get_page(source: str, url: str | None, settings: dict[str, Any], *, any_status: bool = False) -> Response:
    """The page at the URL `source`, or in that file; "-" is standard input. A file's `url` may be "".

    Raises `UsageError` or `FetchError`; the latter also for a status outside 2xx, unless `any_status`.
    """
    if not is_web_address(source):
        return saved_page(source, url).response
    import asyncio

    response = asyncio.run(_fetch(source, Settings.of(**settings)))
    if not (any_status or 200 <= response.status < 300):
        raise StatusError(response)
    return response


def saved_page(source: str, url: str | None) -> Saved:
    """The page in a file or on standard input. Raises `UsageError`."""
    from getgo.messages.request import Request
    from getgo.messages.response import Response
    from getgo.watch.saved import Saved, read_saved

    if source == "-":
        saved = Saved(Response("", body=sys.stdin.buffer.read()))
    elif os.path.exists(source):
        saved = read_saved(source)
    else:
        raise UsageError(f"{source} is neither a file nor a URL that starts with http:// or https://")
    if url:
        saved.response.url = Request(url).url
    return saved


def part_of(response: Response, settings: dict[str, Any]) -> Part:
    """The page as a rules file reads it. Its `node` is HTML, or XML if the page says so."""
    from getgo.pages.read.part import whole_page

    return whole_page(response, settings.get("parser", "html5"))


async def _fetch(url: str, settings: Settings) -> Response:
    from getgo.dryrun.fetching import fetch_page
    from getgo.fetch.session import Session
    from getgo.messages.request import Request

    request = Request(url)
    async with Session(settings) as session:
        session.add_start(request)
        return await fetch_page(session, request)
