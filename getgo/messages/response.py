"""What a server answered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from multidict import CIMultiDict, CIMultiDictProxy

from getgo.messages.encoding import decode
from getgo.messages.jsondata import read_json

Headers = CIMultiDictProxy[str] | CIMultiDict[str]


class Response:
    """A whole answer: `url` is the final one, and `body` is decompressed.

    If it was `rendered` in a browser, `captured` holds the JSON answers that the page fetched for itself.
    """

    route = ""
    """The client-side route that was asked for, or that a redirect named."""
    rendered = False
    captured: Sequence[Response] = ()
    trees: dict[str, Any] | None = None
    """By parser. The engine sets it where it reads the page after the handler has."""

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
    def content_type(self) -> str:
        """The Content-Type header, or ""."""
        return self.headers.get("Content-Type", "")

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return decode(self.body, self.content_type)

    def json(self) -> Any:
        """The body as JSON or JSONP, whatever its media type. Raises `ParseError`."""
        return read_json(self.body, self.content_type, self.url)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self.url, self.status, list(self.headers.items()), self.body)
        return Response, parts, {"route": self.route, "rendered": self.rendered, "captured": self.captured}

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"
