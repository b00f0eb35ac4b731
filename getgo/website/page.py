"""The tasks of a site's crawl: a page, and a sitemap."""

from __future__ import annotations

import re
from contextvars import Context as Variables
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Annotated

from getgo.counts import DEAD_END, Count, Examples, Measure
from getgo.discover.sitemap import Sitemap
from getgo.dom.content.api import Content
from getgo.dom.node import Node
from getgo.dom.parse import parse_page
from getgo.dom.select.selectors import note_miss
from getgo.dom.unbuilt import refuse_shell
from getgo.errors import BadURL, NotAPage, ParseError, Skip
from getgo.items.marks import Key
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Context, KnowsItsSite, ReadsMarkup, Routed
from getgo.settings import Settings
from getgo.tasks import Kind
from getgo.urls import canonical, host_of, normalize, origin_of, without_index
from getgo.website.corners import (
    Trail,
    adds_filter,
    continued,
    is_corner,
    is_dated,
    is_media,
    unsorted,
    wiki_role,
)

NO_PDF_READER = 'a PDF, which needs pip install ".[pdf]"'
_SCRAP = 200
"""Content of fewer letters may be all that two different pages have in common."""
_FRAME = 5000
"""The most letters in a frame that has no content."""
_LINKS = "a[href], area[href], frame[src], link[rel=next][href]"
_UNFILLED = """
    :is(main, #content, [id$=list i], [id$=results i], [id$=items i], [id$=posts i]):empty:not(span),
    :is(body, main, article, section, #content) > p ~ :is(div, ul, ol):empty:not([class*=clear i], [style])"""
_CORNER = Count(Measure.UNFOLLOWED, "an action, a view of a page or an endless corner")
_NOT_THERE = (400, 401, 403, 404, 405, 406, 410)
_examples = Examples()


@dataclass
class Article:
    """The main content of one page."""

    __table__ = "pages"

    url: Annotated[str, Key]
    title: str | None
    author: str | None
    date: str | None
    language: str | None
    text: str
    markdown: str


@dataclass
class SitePage(Kind, ReadsMarkup, Routed, KnowsItsSite):
    """Stores a page's content, and follows its links that are under `folder`."""

    url: str
    folder: str
    is_start: bool = False
    trail: bytes = b""

    __stored_as__ = "getgo.website.SitePage"

    def admits(self, url: str, /) -> bool:
        is_elsewhere = _place(url).partition("/")[0] != _place(self.folder).partition("/")[0]
        return (is_elsewhere or is_under(url, self.folder)) and not is_corner(url)

    def plainer(self, url: str, /) -> str:
        return url if "#" in url else without_index(url.partition("?")[0])

    def kind_at(self, url: str, settings: Settings, /) -> str:
        return "PDF" if is_pdf(url) else "HTML"

    def adjust(self, request: Request | str, settings: Settings, /) -> Request | str:
        return request

    def adapt(self, response: Response, ctx: Context, /) -> None:
        folder = self._folder_at(response.url)
        if self.is_start:
            ctx.follow(SiteSitemap(origin_of(response.url) + "/", folder=folder))
            ctx.follow(SiteSitemap(folder + "sitemap.xml", folder=folder))
        if response.body.startswith(b"%PDF-"):
            article = _pdf_article(response)
            ctx.claim(article.text)
            ctx.store(article)
        elif response.may_be_html:
            # The selectors used here are not the scraper's, and their misses are no sign of scripts.
            if Variables().run(self._read, parse_page(response, ctx.settings.parser), folder, ctx):
                refuse_shell(response)
                note_miss("the content")
        elif self.is_start and re.search("xml|gzip", response.content_type):
            ctx.follow(SiteSitemap(response.url, folder=folder))
        else:
            raise NotAPage(response.content_type.partition(";")[0])

    def _folder_at(self, url: str) -> str:
        """A start URL may redirect to where the site really is."""
        if not self.is_start:
            return self.folder
        has_moved = not is_under(url, self.folder) or _place(url) == _place(Request(self.url).url) + "/"
        return (
            folder_of(url) if has_moved else origin_of(url) + self.folder.removeprefix(origin_of(self.folder))
        )

    def _read(self, root: Node, folder: str, ctx: Context) -> bool:
        """Returns whether the page seems to lack its content."""
        content, (is_kept, leads_on) = root.content(), wiki_role(root)
        if leads_on or self.is_start:
            self._follow(root, content, folder, ctx)
        if is_kept and content.markdown:
            # Links are compared as they are written, since relative ones differ from address to address.
            links = content.node.xpath(".//@href | .//@src | .//@data-src")
            whole = root.text() if len(content.text) < _SCRAP else ""
            ctx.claim("\n".join([content.title or "", content.text, whole, *links]))
            values = content.title, content.author, content.date, content.language
            ctx.store(Article(ctx.response.url, *values, content.text, content.markdown))
        is_bare = content.text in ("", content.title) and len(root.text()) < _FRAME
        return is_kept and (is_bare or _has_room_for_scripts(root))

    def _follow(self, root: Node, content: Content, folder: str, ctx: Context) -> None:
        url, trail = ctx.response.url, None
        links, host = [continued(each, url) for each in root.links(_LINKS)], host_of(url)
        unwanted = {each for each in root.links("a[rel~=nofollow]") if "?" in each or each.endswith(".txt")}
        if is_dated(url):
            trail = Trail(self.trail, content.markdown, filterfalse(is_dated, links), content.language)
            unwanted.update(filter(is_dated, links) if trail.has_ended else ())
        counts = {} if any(host_of(each) == host and not is_corner(each) for each in links) else {DEAD_END: 1}
        for link in links:
            if not (is_under(link, folder) or (ctx.settings.hosts and host_of(link) != host_of(folder))):
                continue
            if is_corner(link) or link in unwanted or adds_filter(link, url):
                _examples.count(counts, _CORNER, link)
            elif not is_media(link):
                ctx.follow(
                    SitePage(unsorted(link), folder, trail=trail.packed if trail and is_dated(link) else b"")
                )
        ctx.measure(counts)


@dataclass
class SiteSitemap(Sitemap):
    """Leads to the listed pages that are under `folder`. One that is missing is no failure."""

    folder: str = ""

    __stored_as__ = "getgo.website.SiteSitemap"

    def key(self) -> object:
        return super().key(), self.folder

    def request(self) -> Request:
        request = super().request()
        # An application may take the name for that of a page in a folder, and break on it.
        breaks = (500,) if self.url.count("/") > 3 else ()
        return request.derive(accept=_NOT_THERE + breaks) if self._is_guess else request

    def handle(self, response: Response, ctx: Context, /) -> None:
        if not self._is_guess:
            super().handle(response, ctx)
        elif response.status < 300:
            try:
                super().handle(response, ctx)
            except ParseError:
                # Many sites answer any unknown address with a page.
                if b"<loc>" in response.body:
                    raise

    @property
    def _is_guess(self) -> bool:
        return self.url in (self.folder + "sitemap.xml", origin_of(self.folder) + "/sitemap.xml")

    def visit(self, url: str, ctx: Context) -> None:
        try:
            url = normalize(url)
        except BadURL:
            return
        if is_under(url, self.folder) and not (is_corner(url) or is_media(url)):
            ctx.follow(SitePage(url, self.folder))

    def descend(self, url: str, ctx: Context) -> None:
        ctx.follow(replace(self, url=url))


def folder_of(url: str) -> str:
    """A normalised URL up to its path's last slash."""
    return re.split("[?#]", url)[0].rpartition("/")[0] + "/"


def is_under(url: str, folder: str) -> bool:
    """Whatever the scheme, with or without www, and with or without the folder's last slash."""
    return (_place(url) + "/").startswith(_place(folder))


def is_pdf(url: str) -> bool:
    return url.partition("?")[0].lower().endswith(".pdf")


def _place(url: str) -> str:
    return canonical(url.partition("?")[0].partition("://")[2].removeprefix("www."))


def _has_room_for_scripts(root: Node) -> bool:
    """It has an empty element, or a script that writes, where content would be."""
    return bool(root.first(_UNFILLED)) or any(".write(" in each.text() for each in root.css("p ~ script"))


def _pdf_article(response: Response) -> Article:
    try:
        from getgo.website.pdf import read_pdf
    except ImportError:
        raise Skip(NO_PDF_READER) from None
    pdf = read_pdf(response.body)
    return Article(response.url, pdf.title, pdf.author, pdf.date, None, pdf.text, pdf.markdown)
