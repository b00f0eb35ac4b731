"""Stand-ins for the two ends of a run: the network and the storage."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from getgo.awaiting import settled
from getgo.errors import UsageError
from getgo.fetch.body import Body
from getgo.items.encode import to_json
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Offline
from getgo.settings import Settings
from getgo.urls import canonical
from getgo.watch.saved import read_saved

PageContent = str | bytes | dict[str, Any] | list[Any] | os.PathLike[str] | Response
"""HTML or other text, a body, JSON data, a saved page, or a whole response."""
Answer = PageContent | int | Exception | Callable[[Request], Any]

_LIMITS = Settings()


class FakeClient(Offline):
    """A transport that answers from a table of URLs, and with 404 for any other. Pass it as `client=`.

    An answer is content, a status, an error to raise, or a function from the request to one of these.
    `requests` lists what was asked, as it would have gone on the wire.
    """

    def __init__(self, pages: Mapping[str, Answer] | None = None) -> None:
        self.requests: list[Request] = []
        self._pages = {canonical(Request(url).url): answer for url, answer in (pages or {}).items()}

    async def fetch(self, request: Request, /) -> Response:
        """The answer for the request's URL. An answer that is an exception is raised."""
        self.requests.append(request)
        answer: Any = self._pages.get(canonical(request.url), 404)
        if callable(answer):
            answer = await settled(answer(request))
        if isinstance(answer, Exception):
            raise answer
        whole = Response("", answer) if isinstance(answer, int) else response_of(answer)
        body = Body(request, _LIMITS, whole.status, whole.headers, decoded=True)
        body.feed(whole.body)
        return Response(request.url, whole.status, whole.headers.items(), body.finish())


class RecordingStorer:
    """A `Storer` that keeps what it is given in `items`."""

    def __init__(self) -> None:
        self.items: list[Any] = []

    def store(self, item: Any, /) -> None:
        """Add the item to `items`."""
        self.items.append(item)


def response_of(content: PageContent) -> Response:
    """`content` as a new response, whose URL is "" unless it is known. Raises `UsageError`."""
    match content:
        case Response():
            copy = Response(content.url, content.status, content.headers.items(), content.body)
            copy.captured = content.captured
            return copy
        case str():
            kind = "application/xml" if content.lstrip().startswith("<?xml") else "text/html"
            return Response("", 200, {"PageContent-Type": f"{kind}; charset=utf-8"}, content.encode())
        case bytes():
            return Response("", body=content)
        case dict() | list():
            return Response("", 200, {"PageContent-Type": "application/json"}, to_json(content))
        case os.PathLike():
            return read_saved(content).response
    raise UsageError(
        f"a page is text, bytes, JSON data, a Path or a Response, not a {type(content).__name__}"
    )
