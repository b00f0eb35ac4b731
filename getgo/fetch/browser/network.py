"""What the browser's pages share: the client that fetches for them, their cookies, and their scripts."""

import re

from playwright.async_api import BrowserContext
from playwright.async_api import Request as PageRequest

from getgo.fetch.browser.cookies import SharedCookies
from getgo.fetch.cookies import CookieJar
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client

_OURS = re.compile(r"cookie$|user-agent|host|accept-encoding|content-length|connection|sec-ch-")
_NOT_FOR_THE_PAGE = re.compile(r"set-cookie|content-(encoding|length|disposition)|transfer-encoding|refresh")
_UNSHARED = re.compile(r"no-store|no-cache|private|max-age=0\b")
_ASSET_BYTES = 64 * 2**20


class Network:
    """One browser context, with the client that is its only way out."""

    def __init__(self, client: Client, jar: CookieJar, context: BrowserContext) -> None:
        self.context = context
        self._client = client
        self.cookies = SharedCookies(jar, context)
        self._assets: dict[str, Response] = {}
        self._asset_bytes = 0

    async def fetch(self, request: Request, kind: str) -> Response:
        """Fetch for a page. Scripts and styles that may be cached are fetched once in a run."""
        is_asset = kind in ("script", "stylesheet")
        if is_asset and request.url in self._assets:
            return self._assets[request.url]
        await self.cookies.take()
        response = await self._client.fetch(request)
        await self.cookies.give()
        if is_asset and _is_reusable(response):
            if self._asset_bytes > _ASSET_BYTES:
                self._assets, self._asset_bytes = {}, 0
            self._assets[request.url] = response
            self._asset_bytes += len(response.body) + 1024
        return response


def request_of(asked: PageRequest) -> Request:
    """What a page asks for, as a request of ours."""
    headers = {name: value for name, value in asked.headers.items() if not _OURS.match(name)}
    referer = headers.pop("referer", None)
    request = Request(asked.url, asked.method, headers=headers, render=False)
    return request.derive(body=asked.post_data_buffer, referer=referer or None)


def headers_for_page(response: Response) -> dict[str, str]:
    """The headers of `response` that still hold, now that it is decoded and its cookies are taken."""
    names = {name.lower() for name in response.headers}
    headers = {
        name: ", ".join(response.headers.getall(name)).encode(errors="replace").decode()
        for name in names
        if not _NOT_FOR_THE_PAGE.match(name)
    }
    # Without this header Playwright adds one, and any page could read any origin with the run's credentials.
    return {"access-control-allow-origin": "http://none.invalid"} | headers


def _is_reusable(response: Response) -> bool:
    control = response.headers.get("Cache-Control", "").lower()
    static = "max-age" in control or "ETag" in response.headers or "Last-Modified" in response.headers
    return response.status == 200 and static and not _UNSHARED.search(control)
