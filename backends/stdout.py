"""Items as JSON lines on standard output."""

from __future__ import annotations

import asyncio
import os
import re
import select
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

from getgo.errors import OutputClosed, StorageError, UsageError
from getgo.items.encode import to_json
from getgo.items.shape import fields_of, label_of
from getgo.windows import reader_has_left

_CHUNK = 2**20
_LEFT = "the reader of standard output has left"

# JSON escapes only C0. These are DEL, C1, the Unicode line separators and the bidirectional overrides.
_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")

_unread: list[TextIO] = []
"""Streams whose reader has left. They now lead nowhere, so writing to them would seem to work."""


def json_line(item: Any) -> bytes:
    """`item` as one line of UTF-8 that cannot drive a terminal. Raises `ItemError` naming the field."""
    line = to_json(fields_of(item), label_of(item))
    if not line.isascii() or 0x7F in line:
        line = _CONTROL.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), line)
    return line + b"\n"


class StdoutTx:
    """Prints its items when it commits, and nothing if it rolls back. Many items wait in a temporary file."""

    def __init__(self) -> None:
        self._lines = bytearray()
        self._overflow: IO[bytes] | None = None
        self._cleanup = ExitStack()
        self._ended = False

    def store(self, item: Any, /) -> None:
        """Raises `ItemError` for an item that JSON cannot hold."""
        self._check_open()
        self._lines += json_line(item)
        if len(self._lines) > _CHUNK:
            try:
                self._overflow = self._overflow or self._cleanup.enter_context(TemporaryFile())  # noqa: SIM115
                self._overflow.write(self._lines)
            except OSError as error:
                raise StorageError(f"cannot hold the items in a temporary file: {error}") from error
            self._lines.clear()

    async def commit(self) -> None:
        """Raises `OutputClosed` if the reader has left, and `StorageError` for any other fault."""
        self._check_open()
        self._ended = True
        try:
            # A slow reader, such as a pager, must not stall the requests in flight.
            await asyncio.to_thread(_print, sys.stdout, self._chunks())
        finally:
            self.rollback()

    def rollback(self) -> None:
        self._ended = True
        self._lines = bytearray()
        with suppress(OSError):
            self._cleanup.close()

    def _chunks(self) -> Iterable[bytes]:
        if self._overflow:
            self._overflow.seek(0)
            while lines := self._overflow.readlines(_CHUNK):
                yield b"".join(lines)
        yield bytes(self._lines)

    def _check_open(self) -> None:
        if self._ended:
            raise UsageError("this StdoutTx has ended. A Tx is used once: make a new one.")


class Stdout:
    """A database that prints each commit as JSON lines."""

    def __init__(self, location: str = "stdout:") -> None:
        self.location = location

    def begin(self) -> StdoutTx:
        return StdoutTx()


def _print(stream: TextIO | None, chunks: Iterable[bytes]) -> None:
    if stream is None or getattr(stream, "closed", False):
        raise StorageError("standard output is closed. Send the items to a file instead.")
    if stream in _unread:
        raise OutputClosed(_LEFT)
    try:
        stream.flush()
        for chunk in chunks:
            _write(stream, chunk)
        stream.flush()
    except OSError as error:
        if not reader_has_left(error):
            raise StorageError(f"cannot write to standard output: {error}") from error
        # Python flushes the stream again at exit, and would complain of whatever was printed since.
        with suppress(OSError, AttributeError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
            _unread.append(stream)
        raise OutputClosed(_LEFT) from None


def _write(stream: TextIO, chunk: bytes) -> None:
    """Write below the text layer, whose encoding follows the locale, and below the buffer."""
    buffer = getattr(stream, "buffer", None)
    if buffer is None:
        stream.write(chunk.decode())
        return
    raw = getattr(buffer, "raw", buffer)
    rest = memoryview(chunk)
    while rest:
        written = raw.write(rest)
        if written is None:  # a full pipe that some other program made non-blocking
            select.select([], [raw], [])
        rest = rest[written:]
