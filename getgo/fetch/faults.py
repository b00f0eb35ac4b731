"""The failures of aiohttp and aiohttp-socks to connect, as `FetchError`s that hold no secret."""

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


def failure_to_connect(error: Exception, request: Request) -> FetchError | None:
    """The fault behind `error`, or None if it is not the network's."""
    if fault := _unsent(error, proxied=request.proxy is not None):
        cause, detail, transient = fault
        return FetchError(cause, request.url, detail, transient=transient, sent=False)
    return None


def _unsent(error: Exception, proxied: bool) -> tuple[str, str, bool] | None:
    """The cause, detail and transience of a failure to connect."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return _unsent(error.certificate_error, proxied)
        case ssl.SSLCertVerificationError():
            return "bad certificate", f"{error.verify_message}; ca_file adds certificates to trust", False
        case aiohttp.ClientSSLError():
            return _unsent(error.os_error, proxied)
        case ssl.SSLEOFError() | ssl.SSLZeroReturnError():
            return "connection failed", "it was closed during the TLS handshake", True
        case ssl.SSLError():
            return "TLS error", getattr(error, "reason", None) or "the handshake failed", False
        case aiohttp.InvalidURL() | UnicodeError():
            return "bad URL", "its host name cannot be looked up", False
        case aiohttp.ClientHttpProxyError():
            return refused_by_proxy(error.status)
        case TimeoutError():
            return PROXY_ERROR if proxied else "timeout", "no connection in time", True
        case aiohttp.ClientConnectorDNSError() if not proxied:
            return "unknown host", error.strerror or "", error.errno != socket.EAI_NONAME
        case aiohttp.ClientConnectorError():
            detail = os.strerror(error.errno) if error.errno and error.errno > 0 else "no connection"
            if getattr(error.os_error, "winerror", None):  # Its errno is a stand-in.
                detail = str(error.strerror)
            return PROXY_ERROR if proxied else "connection failed", detail, True
        case aiohttp.ClientResponseError() | HttpProcessingError():
            return PROXY_ERROR, "it does not speak HTTP", True
        case EOFError() | aiohttp.ClientError() | ConnectionError():
            return PROXY_ERROR if proxied else "connection failed", "it closed the connection", True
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
