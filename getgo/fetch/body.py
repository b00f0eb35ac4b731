"""What every transport does with a body: decode it, bound it, and keep it or write it to the sink."""

import re
from collections.abc import Sequence
from functools import lru_cache

from getgo.errors import FetchError, NotAPage
from getgo.fetch.codings import CORRUPT, Decoder, decoders_for
from getgo.messages.request import Request
from getgo.messages.response import Headers
from getgo.settings import Settings

PROGRESS = 16 * 1024
"""A transfer into a sink times out unless it brings this many bytes in every `timeout` seconds."""

# application/octet-stream and gzip are missing on purpose: servers send pages and sitemaps under them.
_BINARY = re.compile(
    r"\s*(?![^;]*[/+]xml\b)(image/|audio/|video/|font/|application/(pdf|zip|x-tar|x-7z|x-rar|x-bzip|x-xz"
    r"|ogg|wasm|msword|postscript|epub|java-archive|x-iso|x-msdo|x-apple|vnd\.))[^;]*",
    re.IGNORECASE,
)
_MOST_CODINGS = 4
# A decoder copies its unread input at the end of each member, so long input of tiny members is quadratic.
_SLICE = 32 * 1024


class Body:
    """Takes the body of one answer: `feed` it each chunk, then `finish`.

    Make it as soon as the headers are in. `decoded` says that the transport has undone Content-Encoding.
    Raises `Skip` for a binary answer to a `markup` request, and `FetchError` past the limit.
    """

    __slots__ = ("_decoders", "_limit", "_pieces", "_sink", "_sizes", "_url")

    def __init__(
        self, request: Request, settings: Settings, status: int, headers: Headers, *, decoded: bool = False
    ) -> None:
        self._url = request.url
        self._pieces: list[bytes] = []
        self._sink = None
        self._limit = request.max_body or settings.max_body
        if 200 <= status < 300:
            if request.markup and (binary := _binary_type(headers.get("Content-Type", ""))):
                raise NotAPage(binary)
            if request.sink is not None:
                self._sink = request.sink
                self._sink.seek(0)
                self._sink.truncate()
        elif request.sink is not None:
            self._limit = settings.max_body  # The error page of a download is held in memory.
        self._decoders: Sequence[Decoder] = ()
        if "Content-Encoding" not in headers:
            length = headers.get("Content-Length", "")
            if length.isdecimal() and float(length) > self._limit and _has_body(request, status):
                raise self._too_large()
        elif not decoded:
            self._decoders = decoders_for(",".join(headers.getall("Content-Encoding")))
            if len(self._decoders) > _MOST_CODINGS:
                raise FetchError("bad compression", self._url, f"more than {_MOST_CODINGS} codings")
        self._sizes = [0] * (len(self._decoders) + 1)

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes. Raises `FetchError` if they are corrupt or pass the limit."""
        try:
            self._pass(chunk, 0)
        except CORRUPT as error:
            raise FetchError("bad compression", self._url, str(error), transient=True) from None

    def finish(self) -> bytes:
        """The whole body, or b"" if it went to the sink. Raises `FetchError` if it was cut short."""
        for decoder in self._decoders:
            if not decoder.is_whole():
                raise FetchError("truncated body", self._url, "its compression ends early", transient=True)
        return b"".join(self._pieces)

    def _pass(self, data: bytes, stage: int) -> None:
        # Every stage is bounded, since an inner coding can be huge and still decode to nothing.
        self._sizes[stage] += len(data)
        if stage < len(self._decoders):
            if self._sizes[stage] > 2 * self._limit + _SLICE:
                raise self._too_large()
            for start in range(0, len(data), _SLICE):
                for piece in self._decoders[stage].feed(data[start : start + _SLICE]):
                    self._pass(piece, stage + 1)
        elif self._sizes[stage] > self._limit:
            raise self._too_large()
        elif self._sink is None:
            self._pieces.append(data)
        else:
            self._sink.write(data)

    def _too_large(self) -> FetchError:
        self._pieces.clear()  # The error's traceback keeps this object alive.
        setting = "max_body" if self._sink is None else "max_download"
        return FetchError("body too large", self._url, f"more than {self._limit:,} bytes; see {setting}")


@lru_cache(maxsize=64)
def _binary_type(content_type: str) -> str | None:
    binary = _BINARY.match(content_type)
    return binary[0].strip() if binary else None


def _has_body(request: Request, status: int) -> bool:
    return request.method != "HEAD" and status != 304
