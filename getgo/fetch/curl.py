"""A transport on curl_cffi: HTTP/2, with Chrome's TLS and header profile."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from typing import Any

from multidict import CIMultiDict

from getgo.errors import FetchError, require
from getgo.fetch.addresses import name_of
from getgo.fetch.body import PROGRESS, Body
from getgo.fetch.faults import PROXY_ERROR, refused_by_proxy
from getgo.fetch.guard import Guard
from getgo.fetch.heads import is_framed
from getgo.fetch.policies.redirects import is_redirect
from getgo.fetch.policies.retry import is_repeatable
from getgo.fetch.tls import trusting
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings
from getgo.urls import origin_of

require("curl_cffi", "curl", 'client="curl"')

from curl_cffi import AsyncCurl, Curl, CurlECode, CurlError, CurlHttpVersion, CurlInfo, CurlOpt  # noqa: E402
from curl_cffi.curl import CURL_WRITEFUNC_ERROR, DEFAULT_CACERT  # noqa: E402
from curl_cffi.requests.impersonate import DEFAULT_CHROME  # noqa: E402

# By libcurl's code: the cause, whether another try may succeed, and whether the request may have been sent.
_FAULTS = {
    CurlECode.COULDNT_RESOLVE_HOST: ("unknown host", False, False),
    CurlECode.COULDNT_CONNECT: ("connection failed", True, False),
    CurlECode.PEER_FAILED_VERIFICATION: ("bad certificate", False, False),
    # libcurl has one code for a handshake that is refused and for one that is dropped.
    CurlECode.SSL_CONNECT_ERROR: ("TLS error", True, False),
    CurlECode.URL_MALFORMAT: ("bad URL", False, False),
    CurlECode.OPERATION_TIMEDOUT: ("timeout", True, True),
    CurlECode.PARTIAL_FILE: ("truncated body", True, True),
    CurlECode.WEIRD_SERVER_REPLY: ("bad response", False, True),
    CurlECode.UNSUPPORTED_PROTOCOL: ("bad response", False, True),
}
# CURLINFO_PROXY_ERROR codes by which a working SOCKS proxy says that it cannot reach the site.
_SITE_UNREACHABLE = {19, 21, 22, 24, 26, 27}
_PINS_LAST = 60.0


class CurlClient:
    """Fetches one hop, with no redirects or cookies. It connects only to addresses that `guard` passed."""

    def __init__(self, settings: Settings, guard: Guard | None = None) -> None:
        self._settings = settings
        self._guard = guard or Guard(settings)
        self._trusted = _certificates(settings.ca_file) if settings.ca_file else None
        self._multi: AsyncCurl | None = None
        self._pins: dict[str, list[str]] = {}
        self._pins_expire = 0.0

    async def fetch(self, request: Request, /) -> Response:
        """The answer, whatever its status. Raises `FetchError` or `Skip`."""
        multi = self._multi = self._multi or AsyncCurl()
        pins = await self._pinned(request)
        curl = Curl()
        transfer = _Transfer(curl, request, self._settings)
        try:
            curl.impersonate(DEFAULT_CHROME)
            for option, value in (*self._options(request), *transfer.callbacks(), (CurlOpt.RESOLVE, pins)):
                curl.setopt(option, value)
            await multi.add_handle(curl)
            return transfer.response()
        except CurlError as error:
            if transfer.redirects or transfer.is_ended_by(error):
                return transfer.response()
            raise transfer.fault(error) from None
        finally:
            multi.remove_handle(curl)
            curl.close()

    async def aclose(self) -> None:
        """Close every connection."""
        multi, self._multi = self._multi, None
        if multi:
            await multi.close()  # type: ignore[no-untyped-call]

    async def _pinned(self, request: Request) -> list[str]:
        if time.monotonic() > self._pins_expire:
            self._pins, self._pins_expire = {}, time.monotonic() + _PINS_LAST
        pins, origin = self._pins, origin_of(request.url)
        if origin not in pins:
            pins[origin] = await self._look_up(request)
        return pins[origin]

    async def _look_up(self, request: Request) -> list[str]:
        try:
            addresses = await self._guard.check(request.host)
        except (OSError, UnicodeError) as error:
            transient = getattr(error, "errno", socket.EAI_NONAME) != socket.EAI_NONAME
            raise FetchError("unknown host", request.url, transient=transient, sent=False) from None
        listed = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
        name = name_of(request.host)
        port = request.host[len(name) + 1 :] or (443 if request.url.startswith("https") else 80)
        return [f"{name}:{port}:{listed}"] if listed else []

    def _options(self, request: Request) -> Iterator[tuple[CurlOpt, Any]]:
        seconds = request.timeout or self._settings.timeout
        yield CurlOpt.URL, request.url
        plain = request.url.startswith("http:")
        whole = plain and (request.proxy or "").startswith("http")
        # libcurl would respell the escapes in the path.
        yield CurlOpt.REQUEST_TARGET, request.url if whole else request.url[len(origin_of(request.url)) :]
        if plain:  # No browser offers an upgrade to HTTP/2 without TLS.
            yield CurlOpt.HTTP_VERSION, CurlHttpVersion.V1_1
        yield CurlOpt.CONNECTTIMEOUT_MS, max(1, int(seconds * 500))
        # libcurl takes compression that is cut short for whole, so `Body` undoes it instead.
        yield CurlOpt.HTTP_CONTENT_DECODING, 0
        yield CurlOpt.SUPPRESS_CONNECT_HEADERS, 1
        # Both are set even when empty, or libcurl would take them from the environment.
        yield CurlOpt.PROXY, (request.proxy or "").replace("socks5://", "socks5h://", 1)
        yield CurlOpt.NOPROXY, ""
        lines = [f"{name}: {value}" if value else f"{name};" for name, value in request.headers.items()]
        yield CurlOpt.HTTPHEADER, [line.encode(errors="surrogateescape") for line in (*lines, "Expect:")]
        if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
            yield CurlOpt.POSTFIELDSIZE_LARGE, len(request.body or b"")
            yield CurlOpt.POSTFIELDS, request.body or b""
        yield (CurlOpt.NOBODY, 1) if request.method == "HEAD" else (CurlOpt.CUSTOMREQUEST, request.method)
        if not is_repeatable(request):  # libcurl resends whatever meets a kept connection that closes.
            yield CurlOpt.FRESH_CONNECT, 1
            yield CurlOpt.FORBID_REUSE, 1
        if self._trusted:
            yield CurlOpt.CAINFO_BLOB, self._trusted
            yield CurlOpt.PROXY_CAINFO_BLOB, self._trusted
        if request.sink is None:
            yield CurlOpt.TIMEOUT_MS, max(1, int(seconds * 1000))
        else:
            yield CurlOpt.LOW_SPEED_TIME, max(1, int(seconds))
            yield CurlOpt.LOW_SPEED_LIMIT, max(1, int(PROGRESS / seconds))


class _Transfer:
    """Takes what libcurl receives for one request."""

    def __init__(self, curl: Curl, request: Request, settings: Settings) -> None:
        self._curl, self._request, self._settings = curl, request, settings
        self._status = 0
        self._headers: CIMultiDict[str] = CIMultiDict()
        self._body: Body | None = None
        self._refusal: Exception | None = None
        self.redirects = False
        """The headers are in and lead elsewhere, so nothing that is wrong with the body matters."""

    def callbacks(self) -> list[tuple[CurlOpt, Any]]:
        return [(CurlOpt.HEADERFUNCTION, self._on_header), (CurlOpt.WRITEFUNCTION, self._on_data)]

    def response(self) -> Response:
        if self._status == 407 and self._request.proxy and self._request.url.startswith("http:"):
            raise FetchError(PROXY_ERROR, self._request.url, "it answered 407", transient=True, sent=False)
        body = b"" if self.redirects else self._started().finish()
        return Response(self._request.url, self._status, self._headers, body)

    def is_ended_by(self, error: CurlError) -> bool:
        """The body runs to the close, and the server closed without ending TLS first, as many do."""
        return (
            error.code == CurlECode.RECV_ERROR
            and self._body is not None
            and not is_framed(self._headers)
            and self._curl.getinfo(CurlInfo.HTTP_VERSION) in (CurlHttpVersion.V1_0, CurlHttpVersion.V1_1)
            and not self._curl.getinfo(CurlInfo.OS_ERRNO)
        )

    def fault(self, error: CurlError) -> Exception:
        """What to raise for `error`."""
        if self._refusal:
            return self._refusal
        cause, transient, sent = _FAULTS.get(CurlECode(error.code), ("connection lost", True, True))
        detail = str(error).partition("curl: ")[2].partition(". See https")[0]
        connected = bool(self._curl.getinfo(CurlInfo.REQUEST_SIZE))
        if self._request.proxy:
            tunnel = self._curl.getinfo(CurlInfo.HTTP_CONNECTCODE)
            if isinstance(tunnel, int) and tunnel >= 300:
                (cause, detail, transient), sent = refused_by_proxy(tunnel), False
            elif self._curl.getinfo(CurlInfo.PROXY_ERROR) in _SITE_UNREACHABLE:
                cause, sent = "connection failed", False
            elif transient and not connected:
                cause = PROXY_ERROR
        return FetchError(cause, self._request.url, detail, transient=transient, sent=sent and connected)

    def _on_header(self, raw: bytes) -> int:
        line = raw.decode(errors="surrogateescape")
        name, colon, value = line.partition(":")
        if line.startswith("HTTP/"):
            self._status = int(line.split()[1][:3])
            self._headers.clear()  # What came before was an interim answer.
        elif colon:
            self._headers.add(name, value.strip(" \t\r\n"))
        elif not line.strip():
            self.redirects = is_redirect(self._request, self._status, self._headers)
        return len(raw)

    def _on_data(self, chunk: bytes) -> int:
        try:
            if not self.redirects:
                self._started().feed(chunk)
        except Exception as error:  # It cannot pass through libcurl.
            self._refusal = error
            return int(CURL_WRITEFUNC_ERROR)
        return len(chunk)

    def _started(self) -> Body:
        self._body = self._body or Body(self._request, self._settings, self._status, self._headers)
        return self._body


def _certificates(ca_file: str) -> bytes:
    trusting(ca_file)  # For its error, if the file is no PEM.
    with open(DEFAULT_CACERT, "rb") as usual, open(ca_file, "rb") as further:
        return usual.read() + b"\n" + further.read()
