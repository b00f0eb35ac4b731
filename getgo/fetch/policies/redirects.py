"""Follows redirects and refreshes as a browser does, keeping secrets within their origin."""

import re
from html import escape

from ada_url import join_url

from getgo.dom.refresh import meta_refresh
from getgo.errors import FetchError
from getgo.messages.request import Request, merge_headers
from getgo.messages.response import Headers, Response
from getgo.protocols import Client
from getgo.urls import origin_of, redact

TOO_MANY, BAD_TARGET = "too many redirects", "bad redirect"

_MOST_HOPS = 20
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_HARMLESS = frozenset({"accept", "accept-encoding", "accept-language", "content-type", "range", "user-agent"})
_RAW_BYTE = re.compile("[\udc80-\udcff]")


class Redirected:
    """Each hop is a request of its own to the clients below. A status in `accept` is not followed."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def fetch(self, request: Request, /) -> Response:
        hop = request
        visited: list[str] = []
        while True:
            response = await self._client.fetch(hop)
            following = _next_hop(hop, response)
            if following is None:
                if hop.route:
                    response.route = hop.route
                return response
            visited.append(hop.url)
            if len(visited) > _MOST_HOPS:
                raise FetchError(TOO_MANY, request.url, f"still at {hop.url} after {_MOST_HOPS}")
            hop = following
            if hop.url in visited and hop.caching == "use":
                hop = hop.derive(caching="refresh")  # A replay would lead round the same circle.
            if hop.check_hop:
                hop.check_hop(hop.url)


def is_redirect(request: Request, status: int, headers: Headers) -> bool:
    """An answer with this status and these headers will be followed."""
    return status in _REDIRECTS and bool(headers.get("Location")) and status not in request.accept


def _next_hop(request: Request, response: Response) -> Request | None:
    status, method = response.status, request.method
    if status == 200:
        target = _refresh(response) if request.sink is None else None
        return None if target is None else _moved(request, target, as_get=True).derive(referer=response.url)
    if not is_redirect(request, status, response.headers):
        return None
    location = response.headers["Location"]
    as_get = (status == 303 and method != "HEAD") or (status < 303 and method == "POST")
    try:
        return _moved(request, join_url(response.url, _escape_raw(location)), as_get=as_get)
    except ValueError:
        detail = f"{redact(location)[:200]!r} is not an http or https URL"
        raise FetchError(BAD_TARGET, request.url, detail) from None


def _refresh(response: Response) -> str | None:
    content_type = response.content_type
    body = response.body if "html" in content_type.lower() or not content_type else b""
    if header := response.headers.get("Refresh"):
        # The header means what the element does, and comes first.
        body = f'<meta http-equiv="refresh" content="{escape(_escape_raw(header))}">'.encode() + body
    return meta_refresh(body, response.url, content_type) if body else None


def _escape_raw(header: str) -> str:
    """Percent-encode the bytes that were not UTF-8, which arrive as surrogates."""
    return _RAW_BYTE.sub(lambda raw: f"%{ord(raw[0]) & 0xFF:02X}", header)


def _moved(request: Request, url: str, *, as_get: bool) -> Request:
    target = Request(url)
    headers = dict(request.headers)
    old = origin_of(request.url)
    if origin_of(target.url) not in (old, old.replace("http:", "https:", 1)):
        headers = {name: value for name, value in headers.items() if name.lower() in _HARMLESS}
    if as_get:
        headers = {name: value for name, value in headers.items() if not name.lower().startswith("content-")}
        request = request.derive(method="GET", body=None)
    return request.derive(
        url=target.url,
        route=target.route if "#" in url else request.route,
        headers=merge_headers(headers, target.headers),
    )
