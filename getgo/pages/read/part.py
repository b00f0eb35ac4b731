"""What fields read from: a response, or an element or JSON value within one."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from getgo.counts import Count
from getgo.dom.links import WEB, resolve
from getgo.dom.node import Node
from getgo.dom.parse import parse_html, parse_page, parse_xml
from getgo.dom.runs import declared_language
from getgo.errors import ExtractError, PageRefused, ParseError, StatusError
from getgo.messages.jsondata import read_json
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.read.carried import UNKNOWN
from getgo.pages.spec.requests import Address, Payload
from getgo.pages.values.locales import Given, Language
from getgo.protocols import Context

if TYPE_CHECKING:
    from getgo.dom.content.api import Content

T = TypeVar("T")


class PageRead:
    """One pass over one page: what its fields share, and what they gather besides their values."""

    def __init__(
        self, match: Callable[[], Mapping[str, str] | None], parser: str, ctx: Context | None
    ) -> None:
        self._match = match
        self.parser = parser
        self.ctx = ctx
        self.locale = ctx.settings.locale if ctx else None
        self.request_options: Mapping[str, Any] = {}
        self.carried = UNKNOWN
        self.links: list[str] = []
        self.is_gathered = False
        self.nexts: dict[str, Any] = {}
        """Those that the site gave as the way on, each with its field."""
        self.counts: dict[Count, int] = {}
        self._misses: dict[Count, Callable[[], str]] = {}
        """For each kind of miss, what says where and why the first was."""
        self._subrequests: dict[object, asyncio.Future[Any]] = {}

    @cached_property
    def params(self) -> Mapping[str, str]:
        """What the page's URL has in the holes of its template."""
        return self._match() or {}

    def count(self, keys: Iterable[Count], amount: int = 1) -> None:
        counts = self.counts
        for key in keys:
            counts[key] = counts.get(key, 0) + amount

    def miss(self, key: Count, explain: Callable[[], str]) -> None:
        """Count a miss. `explain` is called later, and only if an example of it is wanted."""
        self.counts[key] = self.counts.get(key, 0) + 1
        self._misses.setdefault(key, explain)

    def explain_misses(self, explained: set[Count]) -> None:
        """Count an example of each kind of miss that is not yet in `explained`."""
        for key, explain in self._misses.items():
            if key not in explained:
                explained.add(key)
                self.counts[key._replace(example=explain()[:500])] = 1

    async def fetch(self, address: Address, *, render: bool) -> Part:
        """The answer at `address`, fetched and parsed once however many fields read it."""

        async def fetch(ctx: Context) -> Part:
            response = await ctx.fetch(self._request(address, render))
            check_answer(address.body, response, ctx)
            return Part(self, response, response.url, response)

        return await self._once(address, fetch)

    async def download(self, url: str, folder: str) -> object:
        """The path of the file, fetched once however many fields name it."""
        return await self._once(
            (url, folder), lambda ctx: ctx.download(self._request(Address(url), False), folder)
        )

    def close(self) -> None:
        """Give up the requests under way, and let go of the parts, so that no cycle keeps a tree alive."""
        for subrequest in self._subrequests.values():
            subrequest.cancel()
        self._subrequests.clear()
        self._misses.clear()

    def _request(self, address: Address, render: bool) -> Request:
        # The page's own Render waits for things that other pages do not have, so the run's applies.
        is_auto = getattr(self.request_options.get("render"), "auto", False)
        return address.request(**{**self.request_options, "render": render and ("auto" if is_auto else None)})

    def _once(self, key: object, start: Callable[[Context], Coroutine[Any, Any, T]]) -> Awaitable[T]:
        if key not in self._subrequests:
            assert self.ctx is not None
            self._subrequests[key] = asyncio.create_task(start(self.ctx))
        return self._subrequests[key]


class Part:
    """What a field's source is given: a whole response, or an element or JSON value within one.

    `url` and `response` are the page's, and `value` is the part itself. `node` and `data` are parsed when
    first asked for, and raise `ParseError` if the body is not what they need.
    """

    def __init__(self, read: PageRead, value: Any, url: str, response: Response | None = None) -> None:
        self.read = read
        self.url = url
        self.response = response
        self.value = value
        if type(value) is Node:
            self.node = value
        elif type(value) is dict:
            self.data = value

    def within(self, matches: list[Any]) -> list[Part]:
        """A part for each of these matches in this one, but for nulls."""
        read, url, response = self.read, self.url, self.response
        return [
            self if each is self else Part(read, each, url, response) for each in matches if each is not None
        ]

    @cached_property
    def node(self) -> Node:
        """The element or document. A JSON string is read as HTML; other JSON raises `ExtractError`."""
        value, parser = self.value, self.read.parser
        if isinstance(value, str):
            return parse_html(value, self.url, "", parser)
        if not isinstance(value, Response):
            raise ExtractError(f"a selector cannot read a JSON {type(value).__name__}, on {self.url}")
        if "xml" in (kind := value.content_type) and "html" not in kind:
            return parse_xml(value.body, value.url, kind)
        return parse_page(value, parser)

    @cached_property
    def data(self) -> Any:
        """The JSON value. An element's content is read as JSON."""
        value = self.value
        if isinstance(value, Response):
            return value.json()
        return json_in(value, self.url) if isinstance(value, Node) else value

    @cached_property
    def is_json(self) -> bool:
        """Whether it is JSON and not markup. Many servers call JSON `text/html`, so the body counts too."""
        if not isinstance(self.value, Response):
            return not isinstance(self.value, Node)
        try:
            return "json" in self.value.content_type or isinstance(self.data, dict | list)
        except ParseError:
            return False

    @cached_property
    def content(self) -> Content:
        """The main content of `node`, found once for all fields."""
        return self.node.content()

    def language(self, match: object, for_machines: bool) -> Language:
        """The run's locale, or else the language that the markup declares around a match in this part.

        What is written `for_machines` may or may not follow the locale, which then settles nothing.
        """
        if self.read.locale:
            return Language(self.read.locale, Given.BY_PAGE if for_machines else Given.FOR_RUN)
        node = match if isinstance(match, Node) else vars(self).get("node")
        return Language(declared_language(node) if node else "")

    def resolve(self, href: str | None) -> str | None:
        """`href` made absolute as a link here would be; None unless that is an http or https URL."""
        if href is None:
            return None
        url = self.node.resolve(href) if "node" in vars(self) else resolve(self.url, href)
        return url if url and url.startswith(WEB) else None


def whole_page(response: Response, parser: str) -> Part:
    """A response as fields read it, outside any crawl. Its `node` is HTML, or XML if it says so."""
    return Part(PageRead(dict, parser, None), response, response.url, response)


def check_answer(body: Payload | None, response: Response, ctx: Context) -> None:
    """Raise what a GraphQL server says is wrong, if `body` is a query. It says so with status 200 or 400."""
    if not (body and (response.status == 400 or b'"errors"' in response.body) and body.is_graphql):
        return
    said = ""
    with suppress(ParseError, LookupError, TypeError):
        error = response.json()["errors"][0]
        said = f"GraphQL error {str(error.get('message', error) if type(error) is dict else error)[:300]!r}"
    if response.status == 400:
        raise StatusError(response, said)
    if said and ctx.settings.check_pages:
        raise PageRefused(f"{response.url} answered with the {said}")


def json_in(value: Node | str, url: str) -> Any:
    """The JSON in a text or an element. Raises `ParseError`."""
    text = value if isinstance(value, str) else value.xpath("string(.)")[0]
    return read_json(str(text).encode(), "application/json; charset=utf-8", url)


async def together(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results of `jobs`, run at once. The first to fail ends the others, and its error is raised."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
