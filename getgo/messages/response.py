"""What a server answered."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from multidict import CIMultiDict, CIMultiDictProxy

from getgo.messages.encoding import decode
from getgo.messages.jsondata import read_json
from getgo.urls import join

if TYPE_CHECKING:
    from pathlib import Path

    from getgo.fetch.browser.templates import PageTemplate

Headers = CIMultiDictProxy[str] | CIMultiDict[str]

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_LINK = re.compile(rf'<([^<>]*+)>((?>(?:[^,"<]++|{_QUOTED})*))')
_PARAMETER = re.compile(rf";\s*([\w*-]++)\s*=\s*({_QUOTED}|[^;]*+)")


class Response:
    """A whole answer: `url` is the final one, and `body` is decompressed.

    If it was `rendered` in a browser, `captured` holds the JSON answers that the page fetched for itself.
    """

    route = ""
    """The client-side route that was asked for, or that a redirect named."""
    rendered = False
    captured: Sequence[Response] = ()
    screenshot: Path | None = None
    """The path that the picture of `Render(screenshot=...)` takes when the task commits."""

    # The browser sets the rest, for the engine.
    picture: tuple[Path, bytes] | None = None
    """Where that picture is wanted, and its PNG."""
    asked_for_data = False
    """Its scripts fetched data from its own site."""
    template: PageTemplate | None = None
    """With `render="auto"`, set for a page that was not rendered although it has scripts."""
    trees: dict[str, Any] | None = None
    """By parser. It is set where something besides the handler reads the page."""
    timing: tuple[float, float] | None = None
    """When it was asked for and how many seconds it took, if a worker process timed it."""

    def __init__(
        self,
        url: str,
        status: int = 200,
        headers: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        body: bytes = b"",
    ) -> None:
        self.url = url
        self.status = status
        self.headers: Headers = headers if isinstance(headers, CIMultiDictProxy) else CIMultiDict(headers)
        self.body = body

    @property
    def size(self) -> int:
        """The length of the body."""
        return len(self.body)

    @property
    def content_type(self) -> str:
        """The Content-Type header, or ""."""
        return self.headers.get("Content-Type", "")

    @property
    def may_be_html(self) -> bool:
        """Its media type is HTML, or it names none."""
        return "html" in (self.content_type.lower() or "html")

    @cached_property
    def links(self) -> dict[str, str]:
        """The first absolute URL of each relation in the Link header, such as `next`."""
        links: dict[str, str] = {}
        for href, parameters in _LINK.findall(",".join(self.headers.getall("Link", ()))):
            given = {name.lower(): value for name, value in reversed(_PARAMETER.findall(parameters))}
            # With an anchor, it is a link of some other page.
            for relation in () if "anchor" in given else given.get("rel", "").strip("\"'").lower().split():
                with suppress(ValueError):
                    links.setdefault(relation, join(self.url, href.strip()))
        return links

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return decode(self.body, self.content_type)

    def json(self) -> Any:
        """The body as JSON or JSONP, whatever its media type. Raises `ParseError`."""
        return read_json(self.body, self.content_type, self.url)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self.url, self.status, list(self.headers.items()), self.body)
        kept = ("route", "rendered", "captured", "screenshot")
        return Response, parts, {name: getattr(self, name) for name in kept}

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"
