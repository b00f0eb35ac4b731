"""Replaying stored answers, or asking the server whether they still hold."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from multidict import CIMultiDict

from getgo.errors import NotAPage
from getgo.fetch.body import Body
from getgo.fetch.cookies import CookieJar
from getgo.fetch.policies.cache_folder import CacheFolder
from getgo.messages.request import Request
from getgo.messages.response import Headers, Response
from getgo.protocols import Client, Credentials, offers
from getgo.settings import Settings

_LASTING = (301, 302, 303, 307, 308, 400, 404, 405, 410, 414, 451)
_SECRET = re.compile(r"cookie|authoriz|authentic|(auth|access|refresh|[cx]srf|session)-?(token|id)|api-?key")
_OF_THE_TRANSFER = ("content-encoding", "content-length", "transfer-encoding", "connection")
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_UNREAD = "Getgo-Unread"


class Cached:
    """Keeps each hop's answer. An entry is known by the request and by who the run says it is.

    Raises `UsageError` for a folder that cannot be used, and `StorageError` if it cannot be written later.
    """

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._folder = CacheFolder(settings.cache or "")
        self._methods = ("GET", "HEAD") if settings.revalidate else ("GET", "HEAD", "POST")
        # A slow hash, so that the names of entries are no quick way to test guesses at a password.
        self._identity = hashlib.scrypt(_identity(settings), salt=self._folder.salt, n=2**13, r=8, p=1)

    async def fetch(self, request: Request, /) -> Response:
        if request.caching == "off" or request.method not in self._methods:
            return await self._client.fetch(request)
        key = self._key(request)
        if request.caching == "refresh":
            self._folder.remove(key)
        stored = self._folder.read(key, request.url)
        if stored and _UNREAD in stored.headers:
            if request.markup and not self._settings.revalidate:
                self._replay(request, stored)
            stored = None
        if stored and not self._settings.revalidate:
            return self._replay(request, stored)
        conditions = _conditions(stored) if stored else {}
        response = await self._ask(request, key, conditions)
        if stored and conditions and response.status == 304:
            return self._replay(request, stored)
        if 200 <= response.status < 300 or response.status in _LASTING:
            self._keep(key, request, response)
        return response

    async def _ask(self, request: Request, key: str, conditions: Mapping[str, str]) -> Response:
        if conditions:
            request = request.derive(headers={**request.headers, **conditions})
        try:
            return await self._client.fetch(request)
        except NotAPage as skip:  # Its media type is enough to skip it again next time.
            self._folder.write(
                key, Response(request.url, 200, {"Content-Type": skip.media_type, _UNREAD: "1"})
            )
            raise

    def _replay(self, request: Request, stored: Response) -> Response:
        body = Body(request, self._settings, stored.status, stored.headers)
        body.feed(stored.body)
        return Response(request.url, stored.status, stored.headers, body.finish())

    def _keep(self, key: str, request: Request, response: Response) -> None:
        body = response.body
        if request.sink and response.status < 300 and not body:
            if request.sink.seek(0, os.SEEK_END) > self._settings.max_body:
                return self._folder.remove(key)
            request.sink.seek(0)
            body = request.sink.read()
        headers = self._without_secrets(request, response.headers)
        return self._folder.write(key, Response(request.url, response.status, headers, body))

    def _without_secrets(self, request: Request, headers: Headers) -> Headers:
        sent = {*request.headers.items(), *(self._settings.headers or {}).items()}
        echoes = {(name.lower(), value) for name, value in sent if name.lower() != "content-type"}
        return CIMultiDict(
            (name, value)
            for name, value in headers.items()
            if not (_SECRET.search(low := name.lower()) or low in _OF_THE_TRANSFER or (low, value) in echoes)
        )

    def _key(self, request: Request) -> str:
        own = sorted((name.lower(), value) for name, value in request.headers.items())
        named = ascii((request.method, request.url, [pair for pair in own if pair[0] != "referer"]))
        data = named.encode() + (request.body or b"")
        return hashlib.blake2b(data, key=self._identity, digest_size=16).hexdigest()


def _conditions(stored: Response) -> dict[str, str]:
    if not 200 <= stored.status < 300:
        return {}
    return {ask: stored.headers[name] for name, ask in _VALIDATORS.items() if name in stored.headers}


def _identity(settings: Settings) -> bytes:
    """The settings that change a site's answers, so that one account is never shown another's pages."""
    login, cookies = settings.login, settings.cookies
    if isinstance(cookies, CookieJar):
        cookies = sorted((each.domain, each.name, each.value) for each in cookies)
    elif isinstance(cookies, str | os.PathLike) and os.path.isfile(cookies):
        cookies = Path(cookies).read_bytes()
    name = getattr(login, "__qualname__", type(login).__name__)
    account = login and (name, login.fields if offers(login, Credentials) else None)
    parts = (settings.headers, cookies, settings.user_agent, account)
    return msgspec.json.encode(parts, enc_hook=str, order="deterministic")
