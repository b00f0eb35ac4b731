"""Content codings, undone in small pieces so that a compressed bomb can be refused part way."""

import sys
from collections.abc import Iterator
from typing import Protocol, cast

import brotli
from isal import isal_zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CORRUPT = (cast(type[Exception], isal_zlib.error), zstd.ZstdError, brotli.error)
"""What `Decoder.feed` raises."""

_PIECE = 2**20
_GZIP_MAGIC = b"\x1f\x8b"


class Decoder(Protocol):
    def feed(self, data: bytes, /) -> Iterator[bytes]:
        """What `data` decodes to, about a megabyte at a time."""

    def is_whole(self) -> bool:
        """The stream may end here."""


class _Zlib:
    """gzip, in any number of members, or deflate, with or without its wrapper."""

    def __init__(self, gzip: bool) -> None:
        self._gzip = gzip
        self._member: isal_zlib.Decompress | None = None
        self._held = b""
        self._started = self._plain = self._ended = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        data, self._held = self._held + data, b""
        while not self._ended:
            if self._plain:
                yield data
                return
            if self._member is None:
                if len(data) < 2:
                    self._held = data
                    return
                self._begin(data)
                continue
            piece = self._member.decompress(data, _PIECE)
            yield piece
            if self._member.eof:
                data, self._member = self._member.unused_data, None
            elif len(piece) < _PIECE:
                return
            else:
                data = self._member.unconsumed_tail

    def is_whole(self) -> bool:
        return self._member is None and (self._started or not self._held)

    def _begin(self, data: bytes) -> None:
        if data.startswith(_GZIP_MAGIC):
            self._member = isal_zlib.decompressobj(31)
        elif self._started:
            self._ended = True  # Servers append comments and padding, which browsers ignore.
        elif self._gzip:
            self._plain = True
        else:
            wrapped = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
            self._member = isal_zlib.decompressobj(15 if wrapped else -15)
        self._started = True


class _Zstd:
    def __init__(self) -> None:
        self._frame: zstd.ZstdDecompressor | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data or (self._frame and not self._frame.needs_input):
            self._frame = self._frame or zstd.ZstdDecompressor()
            yield self._frame.decompress(data, _PIECE)
            data = b""
            if self._frame.eof:
                data, self._frame = self._frame.unused_data, None

    def is_whole(self) -> bool:
        return self._frame is None


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()
        self._started = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._started |= bool(data)
        while not self._stream.is_finished():
            piece = self._stream.process(data, output_buffer_limit=_PIECE)
            if not piece and self._stream.can_accept_more_data():
                return
            yield piece
            data = b""

    def is_whole(self) -> bool:
        return not self._started or bool(self._stream.is_finished())


def decoders_for(content_encoding: str) -> list[Decoder]:
    """The decoders to apply, in order. As in a browser, a name that is no known coding is ignored."""
    decoders: list[Decoder] = []
    for name in reversed(content_encoding.lower().split(",")):
        match name.strip():
            case "gzip" | "x-gzip":
                decoders.append(_Zlib(gzip=True))
            case "deflate":
                decoders.append(_Zlib(gzip=False))
            case "br":
                decoders.append(_Brotli())
            case "zstd":
                decoders.append(_Zstd())
    return decoders
