"""The errors of aiohttp and aiohttp-socks, as `FetchError`s that hold no secret."""

import asyncio
import os
import socket
import ssl

import aiohttp
from aiohttp.http import HttpProcessingError

from getgo.errors import FetchError
from getgo.messages.request import Request

PROXY_ERROR = "proxy error"

# What a working proxy answers when it cannot reach the site: HTTP statuses, then SOCKS 5 and 4 replies.
_SITE_UNREACHABLE = {500, 502, 503, 504, 3, 4, 5, 6, 91}


class Dropped(aiohttp.ClientConnectionError):
    """A new connection was closed before any answer."""


class Stale(aiohttp.ServerDisconnectedError):
    """A reused connection was. aiohttp resends after this, if the method allows."""


def translate(error: Exception, request: Request, seconds: float) -> FetchError | None:
    """The fault behind `error`, or None if it is not the network's."""
    if before := _unsent(error, proxied=request.proxy is not None):
        cause, detail, transient = before
        return FetchError(cause, request.url, detail, transient=transient, sent=False)
    match error:
        case TimeoutError():
            cause, detail = "timeout", f"{'stalled for' if request.sink else 'not done in'} {seconds:g} s"
        case aiohttp.ClientPayloadError():
            cause, detail = "truncated body", "it ended early, or its framing is broken"
        case aiohttp.ClientResponseError() | HttpProcessingError():
            # The status on these is made up, and the lines after the first quote the answer's headers.
            detail = error.message.strip().partition("\n")[0].partition(":")[0]
            return FetchError("bad response", request.url, f"{detail}; the curl client accepts more")
        case aiohttp.ClientError() | ConnectionError() | ssl.SSLError():
            cause, detail = "connection lost", "it was closed before the answer was whole"
        case _:
            return None
    return FetchError(cause, request.url, detail, transient=True)


def _unsent(error: Exception, proxied: bool) -> tuple[str, str, bool] | None:
    """The cause, detail and transience of a failure to connect."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return _unsent(error.certificate_error, proxied)
        case ssl.SSLCertVerificationError():
            return "bad certificate", f"{error.verify_message}; ca_file adds certificates to trust", False
        case aiohttp.ClientSSLError():
            return "TLS error", getattr(error.os_error, "reason", None) or "the handshake failed", False
        case aiohttp.InvalidURL() | UnicodeError():
            return "bad URL", "its host name cannot be looked up", False
        case aiohttp.ClientHttpProxyError():
            return refused_by_proxy(error.status)
        case aiohttp.ConnectionTimeoutError():
            return PROXY_ERROR if proxied else "timeout", "no connection in time", True
        case aiohttp.ClientConnectorDNSError() if not proxied:
            return "unknown host", error.strerror or "", error.errno != socket.EAI_NONAME
        case aiohttp.ClientConnectorError():
            detail = os.strerror(error.errno) if error.errno and error.errno > 0 else "no connection"
            return PROXY_ERROR if proxied else "connection failed", detail, True
        case aiohttp.ClientResponseError() if proxied and error.request_info.method == "CONNECT":
            return PROXY_ERROR, "it does not speak HTTP", True
        case Stale():
            return None
        case asyncio.IncompleteReadError() | aiohttp.ServerDisconnectedError() if proxied:
            return PROXY_ERROR, "it closed the connection", True
    if type(error).__module__.startswith(("aiohttp_socks", "python_socks")):
        code = getattr(error, "error_code", None)
        return (
            refused_by_proxy(code)
            if code
            else (PROXY_ERROR, "no SOCKS connection, or a wrong password", True)
        )
    return None


def refused_by_proxy(code: int) -> tuple[str, str, bool]:
    """The cause, detail and transience of a proxy's HTTP status or SOCKS reply."""
    return (
        "connection failed" if code in _SITE_UNREACHABLE else PROXY_ERROR,
        f"the proxy answered {code}",
        True,
    )
