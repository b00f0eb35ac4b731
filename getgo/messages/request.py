"""What to fetch."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TypedDict, Unpack
from urllib.parse import unquote_to_bytes, urlencode

import msgspec

from getgo.errors import UsageError, nearest
from getgo.messages.render import Render
from getgo.urls import host_of, normalize, redact, route_of

if TYPE_CHECKING:
    from getgo.messages.response import Response

Pairs = Mapping[str, Any] | Iterable[tuple[str, Any]]

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class RequestChanges(TypedDict, total=False):
    """The arguments of `Request`, as `replace` takes them."""

    url: str
    method: str
    params: Pairs | None
    headers: Mapping[str, str] | None
    data: Pairs | str | bytes | None
    json: object
    accept: int | Collection[int]
    idempotent: bool
    priority: int
    timeout: float | None
    render: bool | Literal["auto"] | Render | None
    client: str | None
    plugins: Sequence[object]


_CHANGEABLE = RequestChanges.__annotations__.keys()


class Request:
    """An HTTP request. Treat it as frozen: `replace` makes a changed copy.

    `params` are appended to the query. `data` is a form, or the body itself; `json` is a JSON body; with
    either, the method defaults to POST. `accept` lists the statuses outside 2xx that reach the handler.
    `idempotent=True` lets a POST be retried though it may have reached the server. A higher `priority` runs
    sooner. `timeout`, `render` and `client` override the run's settings, and `plugins` add to them.

    `url` loses its fragment. One that is a client-side route, `#/...` or `#!...`, is kept as `route`, and a
    rendered request opens it.

    Raises `UsageError` for a URL that is not http or https, or a header that could not be sent as it is.
    """

    url: str
    host: str
    route = ""
    method = "GET"
    headers: Mapping[str, str] = MappingProxyType({})
    body: bytes | None = None
    accept: Collection[int] = ()
    idempotent = False
    priority = 0
    timeout: float | None = None
    render: bool | Literal["auto"] | Render | None = None
    client: str | None = None
    plugins: Sequence[object] = ()

    # The engine and the policies set the rest, for the clients below them.
    found = False
    """The crawl found this URL, rather than being given it."""
    referer: str | None = None
    """The page that led here."""
    check_hop: Callable[[str], None] | None = None
    """Called with each redirect's target before it is fetched; raises `Skip` to refuse it."""
    markup = False
    """The task reads HTML or XML, so a 2xx body of a binary media type is skipped unread."""
    sink: BinaryIO | None = None
    """A seekable file that takes a 2xx body, in place of `Response.body`. Each try empties it first."""
    max_body: int | None = None
    """The most decoded bytes to take, in place of the run's `max_body`."""
    caching: Literal["use", "refresh", "off"] = "use"
    """With `refresh` the cache is written but not read; with `off` it is left alone."""
    paced = False
    """Its turn was timed, so it must go on the wire at once."""
    borrower: Callable[[], Awaitable[Response | None]] | None = None
    """Lends its slot to a worker process, in place of the transport. None leaves it to the transport."""
    proxy: str | None = None
    """The URL of the proxy to go through."""

    def __init__(
        self,
        url: str,
        method: str | None = None,
        *,
        params: Pairs | None = None,
        headers: Mapping[str, str] | None = None,
        data: Pairs | str | bytes | None = None,
        json: object = None,
        accept: int | Collection[int] = (),
        idempotent: bool = False,
        priority: int = 0,
        timeout: float | None = None,
        render: bool | Literal["auto"] | Render | None = None,
        client: str | None = None,
        plugins: Sequence[object] = (),
    ) -> None:
        written, url = url, normalize(url)
        if "#" in written:
            self.route = route_of(written)
        implied: dict[str, str] = {}
        if params and (query := _urlencode(params)):
            url += query if url.endswith(("?", "&")) else ("&" if "?" in url else "?") + query
        self.host = host_of(url)
        if "@" in self.host:
            credentials, _, self.host = self.host.rpartition("@")
            user, _, password = credentials.partition(":")
            implied["Authorization"] = "Basic " + b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
            url = url.replace(credentials + "@", "", 1)
        self.url = url
        if data is not None or json is not None:
            self.method = "POST"
            self.body, implied["Content-Type"] = _encode_body(url, data, json)
        if method is not None:
            if not _TOKEN.fullmatch(method):
                raise UsageError(f"{method!r} is not an HTTP method, in the request for {url}")
            self.method = method.upper()
        if headers or implied:
            self.headers = merge_headers(implied, check_headers(headers or {}))
        # `derive` copies only what an instance holds, so defaults stay on the class.
        if accept or idempotent or priority or plugins or (timeout, render, client) != (None, None, None):
            self.accept = (accept,) if isinstance(accept, int) else accept
            self.idempotent = idempotent
            self.priority = priority
            self.timeout = timeout
            self.render = render
            self.client = client
            self.plugins = plugins

    def replace(self, **changes: Unpack[RequestChanges]) -> Request:
        """A copy with other values for these arguments of `Request`. Raises `UsageError` for any other name.

        `params` are appended, and `headers` take the place of all the old ones. A body given to a GET makes
        it a POST, and `data=None` takes the body away.
        """
        for name in changes.keys() - _CHANGEABLE:
            raise UsageError(f'Request.replace takes no "{name}".{nearest(name, _CHANGEABLE)}')
        given: dict[str, Any] = {"url": self.url + self.route, **changes}
        made = Request(**given)
        fields = {name: getattr(made, name) for name in given.keys() - {"params", "data", "json"}}
        fields["route"] = made.route
        kept = {} if "headers" in given else self.headers
        if given.keys() & {"data", "json"}:
            fields["body"] = made.body
            kept = {name: value for name, value in kept.items() if name.lower() != "content-type"}
            if self.method == "GET":
                fields["method"] = made.method
        return self.derive(**fields | {"headers": merge_headers(kept, made.headers)})

    def derive(self, **changes: Any) -> Request:
        """For policies: a copy with these attributes, unchecked. A `url` must be as `Request` leaves it."""
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        if "url" in changes:
            copy.host = host_of(copy.url)
        return copy

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.url}{self.route}>"


def as_request(request: Request | str) -> Request:
    """`request` itself, or a GET for that URL."""
    if isinstance(request, Request):
        return request
    if isinstance(request, str):
        return Request(request)
    raise UsageError(f"expected a Request or a URL, not {redact(repr(request))[:200]}")


def request_with(fields: dict[str, Any]) -> Request:
    """A request with these attributes, unchecked, which must be as `Request` leaves them."""
    request = object.__new__(Request)
    request.__dict__ = fields
    return request


def check_headers(headers: Mapping[str, str]) -> Mapping[str, str]:
    """Return `headers`, or raise `UsageError` for one that cannot be sent. Values may be secret."""
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name):
            raise UsageError(f"{name!r} is not a header name")
        if not isinstance(value, str) or _CONTROL.search(value):
            raise UsageError(f"the value of header {name} must be text without control characters")
    return headers


def merge_headers(under: Mapping[str, str], over: Mapping[str, str]) -> dict[str, str]:
    """Both sets of headers; where a name is in both, in any case, `over` wins."""
    taken = {name.lower() for name in over}
    return {name: value for name, value in under.items() if name.lower() not in taken} | dict(over)


def _urlencode(pairs: Pairs) -> str:
    listed = pairs.items() if isinstance(pairs, Mapping) else pairs
    return urlencode([(name, value) for name, value in listed if value is not None], doseq=True)


def _encode_body(url: str, data: Pairs | str | bytes | None, json: object) -> tuple[bytes, str]:
    if data is None:
        return msgspec.json.encode(json), "application/json"
    if json is not None:
        raise UsageError(f"the request for {url} has both data and json; give one")
    if isinstance(data, bytes):
        return data, "application/octet-stream"
    if isinstance(data, str):
        return data.encode(), "text/plain; charset=utf-8"
    return _urlencode(data).encode(), "application/x-www-form-urlencoded"
