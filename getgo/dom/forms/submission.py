"""A form's entries as bytes, in each of the three encodings that a browser sends."""

import mimetypes
import re
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote_plus

from getgo.dom.encoders import encode

_LINE_BREAK = re.compile(r"\r\n?|\n")


class Upload(NamedTuple):
    """A file to send. Its media type is guessed from the name unless it is given."""

    filename: str
    content: bytes
    media_type: str = ""


Entries = list[tuple[str, str | Upload]]


def urlencoded(entries: Entries, encoding: str) -> str:
    """`name=value&...`, for a query or a body."""
    pairs = ("=".join(quote_plus(part, "*") for part in pair) for pair in _pairs(entries, encoding))
    return "&".join(pairs).replace("~", "%7E")


def encode_body(entries: Entries, enctype: str, encoding: str) -> tuple[bytes, str]:
    """The body of a POST, and its Content-Type."""
    if enctype == "text/plain":
        return b"".join(b"%s=%s\r\n" % pair for pair in _pairs(entries, encoding)), enctype
    if enctype != "multipart/form-data":
        return urlencoded(entries, encoding).encode(), "application/x-www-form-urlencoded"
    parts = [_part(name, value, encoding) for name, value in entries]
    # Not random: a task is known by its body, so the same form must give the same bytes.
    boundary = b"----getgo" + sha256(b"".join(parts)).hexdigest()[:32].encode()
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, part) for part in parts) + b"--%s--\r\n" % boundary
    return body, f"{enctype}; boundary={boundary.decode()}"


def _pairs(entries: Entries, encoding: str) -> list[tuple[bytes, bytes]]:
    return [
        (_bytes(name, encoding), _bytes(value if isinstance(value, str) else value.filename, encoding))
        for name, value in entries
    ]


def _part(name: str, value: str | Upload, encoding: str) -> bytes:
    head = b"Content-Disposition: form-data; name=" + _quoted(name, encoding)
    if isinstance(value, str):
        return b"%s\r\n\r\n%s" % (head, _bytes(value, encoding))
    media_type = value.media_type or mimetypes.guess_type(value.filename)[0] or "application/octet-stream"
    filename, media = _quoted(value.filename, encoding), _LINE_BREAK.sub("", media_type).encode()
    return b"%s; filename=%s\r\nContent-Type: %s\r\n\r\n%s" % (head, filename, media, value.content)


def _quoted(name: str, encoding: str) -> bytes:
    return b'"%s"' % _bytes(name, encoding).replace(b'"', b"%22").replace(b"\r\n", b"%0D%0A")


def _bytes(text: str, encoding: str) -> bytes:
    return encode(_LINE_BREAK.sub("\r\n", text), encoding)
