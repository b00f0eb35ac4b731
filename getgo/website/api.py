"""Crawling a site for the content of its pages."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Unpack

from getgo.errors import NotAPage, Skip, UsageError
from getgo.fetch.browser.program import has_browser
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, Prepared
from getgo.report import Report
from getgo.settings import RunKeywords, layered
from getgo.website.page import NO_PDF_READER, SitePage, folder_of, is_pdf, is_under


class Website(Prepared):
    """Every page under the folder of each of `urls`, for `run`, `start` or `stream`.

    Each gives a row of `url`, `title`, `author`, `date`, `language`, `text` and `markdown`.
    Raises `UsageError` for a bad URL.
    """

    def __init__(self, urls: str | Iterable[str], **settings: Unpack[RunKeywords]) -> None:
        starts = {url: folder_of(Request(url).url) for url in ([urls] if isinstance(urls, str) else urls)}
        if not starts:
            raise UsageError("there is nowhere to start. Give a URL")
        # A page is read once, so it must not matter which of two nested folders led to it.
        widest: dict[str, str] = {}
        outer = ""
        for folder in sorted(set(starts.values())):
            widest[folder] = outer = outer if outer and is_under(folder, outer) else folder
        self.tasks = [SitePage(url, widest[folder], is_start=True) for url, folder in starts.items()]
        defaults = {
            "name": widest[next(iter(starts.values()))].partition("://")[2].rstrip("/"),
            "hosts": (),
            "canonical": True,
            "ignore_params": ("tracking",),
            "render": "auto" if settings.get("chromium") or has_browser() else False,
            "plugins": [_Documents()],
        }
        self.settings = layered(defaults, settings)


class _Documents:
    """The plug-in that lets PDFs through, while other binary answers are still skipped unread."""

    def wrap(self, client: Client) -> Client:
        return _PdfClient(client)

    def review(self, report: Report) -> None:
        whole = report.crawl or report
        if report.finished and report.ok and not whole.items:
            report.problems.append("no page with any content was found. Check the URL, and what was skipped.")


class _PdfClient:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._can_read = find_spec("pypdfium2") is not None

    async def fetch(self, request: Request, /) -> Response:
        if not (is_pdf(request.url) and self._can_read):
            try:
                return await self._client.fetch(request)
            except NotAPage as error:
                if "pdf" not in error.media_type and not is_pdf(request.url):
                    raise
                if not self._can_read:
                    raise Skip(NO_PDF_READER) from None
        return await self._client.fetch(request.derive(markup=False))
