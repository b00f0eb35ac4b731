"""HTTP/1.1 heads: a request's as it is sent, and a malformed answer's as Chromium reads it."""

import re
from base64 import b64encode
from urllib.parse import unquote_to_bytes

from getgo.errors import UsageError
from getgo.messages.request import Request
from getgo.messages.response import Headers

_DEFAULTS = {"accept": "Accept: */*", "accept-encoding": "Accept-Encoding: gzip, deflate, br, zstd"}
_BODILESS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE"})

STATUS_LINE = re.compile(rb"(?:\s*+|.{1,4}?)(?=http)", re.I | re.S)
"""Matches what may stand before an answer's status line."""

_STATUS = re.compile(rb"http(?:/([0-9])(?:\.([0-9]))?)?[^ \t]*[ \t]*([0-9]*)", re.I)
_FOLD = re.compile(rb"\n[ \t]+")
_LINE_ENDS = re.compile(rb"[\r\n]+")
_FIELD = re.compile(rb"^([!#$%&'*+.^_`|~0-9A-Za-z-]++)[ \t]*+:(.*)", re.M)
_CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]")
_LONGEST_LENGTH = 18


class Malformed(Exception):
    """An answer that cannot be read. The message quotes none of it, since headers hold secrets."""


def is_relayed(request: Request) -> bool:
    """An HTTP proxy is asked for the page itself, and not for a tunnel."""
    return request.proxy is not None and request.proxy.startswith("http") and request.url.startswith("http:")


def is_framed(headers: Headers) -> bool:
    """The body has an end of its own, and does not run until the connection closes."""
    return "Content-Length" in headers or "Transfer-Encoding" in headers


def request_head(request: Request) -> bytes:
    """The request line and headers. Raises `UsageError` if a line break in one would start another."""
    url = request.url
    lines = {"": "", "host": f"Host: {request.host}", **_DEFAULTS}
    for name, value in request.headers.items():
        lines[name.lower()] = f"{name}: {value}"
    if request.proxy is None or not is_relayed(request):
        url = url[url.index("/", 8) :]
    elif credentials := request.proxy.partition("://")[2].rpartition("@")[0]:
        basic = b64encode(unquote_to_bytes(credentials)).decode()
        lines["proxy-authorization"] = f"Proxy-Authorization: Basic {basic}"
    lines[""] = f"{request.method} {url} HTTP/1.1"
    # Only the body itself says how long it is, or its end would be read as another request.
    lines.pop("transfer-encoding", None)
    if request.body is not None or request.method not in _BODILESS or "content-length" in lines:
        lines["content-length"] = f"Content-Length: {len(request.body or b'')}"
    text = "".join(lines.values())
    if "\n" in text or "\r" in text:
        raise UsageError(f"a header of the request for {request.url} holds a line break")
    return ("\r\n".join(lines.values()) + "\r\n\r\n").encode("utf-8", "surrogateescape")


def tidied(head: bytes) -> bytes:
    """A well-formed head that says what Chromium takes `head` to say. It starts at its status line.

    Raises `Malformed` if the status or the length of the body cannot be told.
    """
    first, _, rest = _LINE_ENDS.sub(b"\n", head).partition(b"\n")
    status = _STATUS.match(first)
    code = (status[3] or b"200").lstrip(b"0") if status else b""
    if status is None or len(code) != 3:
        raise Malformed("its status is not a number of three digits")
    lines = [b"HTTP/1.%d %s " % ((status[1] or b"", status[2] or b"") >= (b"1", b"1"), code)]
    lengths: set[bytes] = set()
    codings: set[bytes] = set()
    framing = {b"content-length": lengths, b"transfer-encoding": codings}
    for name, value in _FIELD.findall(_FOLD.sub(b" ", _CONTROL.sub(b" ", rest))):
        if (values := framing.get(name.lower())) is None:
            lines.append(b"%s: %s" % (name, value.strip()))
        else:
            values.update(each.strip() for each in value.lower().split(b","))
    if b"chunked" in codings:
        lines.append(b"Transfer-Encoding: chunked")
    elif len(lengths) > 1:
        raise Malformed("it states different lengths for its body")
    else:
        lines += [b"Content-Length: " + n for n in lengths if n.isdigit() and len(n) <= _LONGEST_LENGTH]
    return b"\r\n".join([*lines, b"", b""])
