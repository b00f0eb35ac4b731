"""One HTTP/1.1 connection: it sends a request, and httptools frames the answer."""

import asyncio
import math
import re
import select
import sys
from collections.abc import Callable
from time import monotonic

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser
from multidict import CIMultiDict, CIMultiDictProxy

from getgo.errors import FetchError
from getgo.fetch.body import PROGRESS, Body
from getgo.fetch.faults import PROXY_ERROR
from getgo.fetch.heads import STATUS_LINE, Malformed, is_framed, is_relayed, tidied
from getgo.fetch.policies.redirects import is_redirect
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings
from getgo.windows import has_unread

LONGEST_HEAD = 2**20
"""The most bytes that may come in a row without any of the body: heads, chunk extensions or trailers."""

_HEAD_END = re.compile(rb"\n\r?\n")
_NO_BODY = frozenset({204, 205, 304})
_NOT_HTTP = "it does not start with an HTTP status line"
_REFUSED = (HttpParserError, HttpParserUpgrade)


class Stale(FetchError):
    """A connection that had been used before gave no answer. The server may have closed it meanwhile."""


class _Message:
    """A parser, and what it has found in one message."""

    __slots__ = ("ended", "fields", "headers", "keeps_alive", "parser", "pieces")

    def __init__(self) -> None:
        self.parser = HttpResponseParser(self)
        # Chromium forgives both between chunks, where nothing can be tidied beforehand.
        self.parser.set_dangerous_leniencies(
            lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )
        self.fields: list[tuple[str, str]] = []
        self.headers: CIMultiDictProxy[str] | None = None
        self.pieces: list[bytes] = []
        self.ended = self.keeps_alive = False

    def on_message_begin(self) -> None:
        if self.ended:
            raise Malformed  # It stops the parser, so nothing of a second message joins the first.

    def on_header(self, name: bytes, value: bytes) -> None:
        self.fields.append((name.decode(), value.rstrip().decode("utf-8", "surrogateescape")))

    def on_headers_complete(self) -> None:
        self.headers = CIMultiDictProxy(CIMultiDict(self.fields))
        # The parser forgets this when the message ends, which one with no body does at once.
        self.keeps_alive = self.parser.should_keep_alive()

    def on_body(self, piece: bytes) -> None:
        self.pieces.append(piece)

    def on_message_complete(self) -> None:
        self.ended = True


class HttpConnection(asyncio.Protocol):
    """Carries one request at a time, and stays open only after an answer that ended just where it should.

    `on_close` is called once, as soon as it is closed by either side.
    """

    _request: Request
    _status: int
    _headers: CIMultiDictProxy[str]
    _body: Body | None

    def __init__(
        self, transport: asyncio.Transport, settings: Settings, on_close: Callable[["HttpConnection"], None]
    ) -> None:
        self.is_open = True
        self._transport, self._settings, self._on_close = transport, settings, on_close
        self._loop = asyncio.get_running_loop()
        self._answer: asyncio.Future[Response] | None = None
        self._in_body = self._used = False
        self._reusable = True
        self._partial_head = bytearray()
        self._bodiless_bytes = self._progress = 0
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = self._timer_due = math.inf
        self._message = _Message()
        if sys.platform != "win32":
            self._unread = select.poll()
            self._unread.register(transport.get_extra_info("socket").fileno(), select.POLLIN)
        transport.set_protocol(self)

    def send(self, request: Request, head: bytes, deadline: float) -> asyncio.Future[Response]:
        """The answer, or `FetchError` or `Skip`. A caller that stops waiting for it must `close`."""
        self._request = request
        self._answer = answer = self._loop.create_future()
        self.close_at(deadline)
        self._transport.write(head + request.body if request.body else head)
        return answer

    def is_quiet(self) -> bool:
        """Nothing has come since the last answer, not even bytes that the event loop has yet to read."""
        if sys.platform == "win32":
            return not (self._transport.is_closing() or has_unread(self._transport))
        return not (self._transport.is_closing() or self._unread.poll(0))

    def close_at(self, deadline: float) -> None:
        """Close at this `monotonic` time, in place of any given before."""
        # The timer is left to ring early and be set again, which saves making one for each request.
        self._deadline = deadline
        if deadline < self._timer_due:
            if self._timer:
                self._timer.cancel()
            self._timer_due = deadline
            self._timer = self._loop.call_later(max(deadline - monotonic(), 0.001), self._ring)

    def close(self) -> None:
        """Free the descriptor now. A polite end of TLS would wait on the server."""
        if self.is_open:
            self.is_open = False
            if self._timer:
                self._timer.cancel()
            self._transport.abort()
            self._on_close(self)
            self._fail("connection lost", "it was closed before the answer was whole")

    # What the event loop calls

    def data_received(self, data: bytes) -> None:
        if self._answer is None or self._answer.done():
            self.close()  # Nobody asked for it.
            return
        try:
            self._bodiless_bytes += len(data)
            rest = data if self._in_body else self._read_heads(data)
            if rest is not None:
                self._read_body(rest)
            if self._bodiless_bytes > LONGEST_HEAD:
                raise FetchError("bad response", self._request.url, "its headers pass 1 MiB")
        except Malformed as error:
            # On a used connection this may be the overflow of the last answer.
            kind = Stale if self._used else FetchError
            self._raise(kind("bad response", self._request.url, str(error), transient=self._used))
        except Exception as error:
            self._raise(error)

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if self._answer is not None and self._in_body:
            # Even nothing, once compressed, takes some bytes.
            is_missing = self._bodiless_bytes and "Content-Encoding" in self._headers
            if error or is_framed(self._headers) or is_missing:
                self._fail("truncated body", "it ended early")
            else:
                try:
                    self._finish()
                except FetchError as cut:
                    self._raise(cut)
        elif self._used and not self._bodiless_bytes:
            self._fail("connection lost", "it was closed before any answer", Stale)
        self.close()

    def _ring(self) -> None:
        self._timer, self._timer_due = None, math.inf
        if monotonic() < self._deadline:
            self.close_at(self._deadline)
            return
        if self._answer is not None:
            seconds = self._request.timeout or self._settings.timeout
            self._fail("timeout", f"{'stalled for' if self._request.sink else 'not done in'} {seconds:g} s")
        self.close()

    # Reading an answer

    def _read_heads(self, data: bytes) -> bytes | None:
        """Pass over interim answers. Returns what follows the final head, or None until that is whole."""
        searched = 0
        if partial := self._partial_head:
            searched = max(len(partial) - 2, 0)
            partial += data
            if searched > 16 and not _HEAD_END.search(partial, searched):
                return None
            data = bytes(partial)
            partial.clear()
        start = 0
        while True:
            if not data.startswith(b"HTTP", start):
                if lead := STATUS_LINE.match(data, start):
                    start = lead.end()
                elif len(data[start:].lstrip()) < 8:
                    break
                else:
                    raise Malformed(_NOT_HTTP)
            if not (end := _HEAD_END.search(data, start)):
                break
            self._parse_head(data[start : end.end()])
            start = end.end()
            if self._status >= 200:
                self._begin_body()
                return data[start:]
            self._message = _Message()
        partial += data[start:]
        return None

    def _parse_head(self, head: bytes) -> None:
        if not self._takes_as_head(head):
            if self._used and head[:5].upper() != b"HTTP/":
                raise Malformed(_NOT_HTTP)
            self._reusable = False
            self._message = _Message()
            if not self._takes_as_head(tidied(head)):
                raise Malformed("it is not an answer in HTTP/1")

    def _takes_as_head(self, head: bytes) -> bool:
        """Give `head` to the parser. Returns whether that found it well formed, and to end where it does."""
        try:
            self._message.parser.feed_data(head)
        except _REFUSED:
            return False
        headers, self._message.headers = self._message.headers, None
        if headers is None or self._message.pieces:
            return False
        self._status, self._headers = self._message.parser.get_status_code(), headers
        # Under any other coding the parser would hand over the sizes of chunks as part of the body.
        return "Transfer-Encoding" not in headers or headers.getall("Transfer-Encoding") == ["chunked"]

    def _begin_body(self) -> None:
        request, status, headers = self._request, self._status, self._headers
        self._in_body = True
        self._reusable &= self._message.keeps_alive
        if request.body and self._transport.get_write_buffer_size():
            self._reusable = False  # The server has answered without reading it all.
        if status == 407 and is_relayed(request):
            raise FetchError(PROXY_ERROR, request.url, "it answered 407", transient=True, sent=False)
        if status >= 300 and is_redirect(request, status, headers):
            self._body = None  # As in a browser, nothing that is wrong with its body matters.
        else:
            self._body = Body(request, self._settings, status, headers)
        if status in _NO_BODY or request.method == "HEAD":
            # Some servers send the body all the same, and it would pass for the next answer.
            declared = headers.get("Content-Length", "0") != "0" or "Transfer-Encoding" in headers
            self._reusable &= self._message.ended and not declared
            self._message.ended = True

    def _read_body(self, data: bytes) -> None:
        message, body = self._message, self._body
        if message.ended:
            self._reusable &= not data
        else:
            try:
                message.parser.feed_data(data)
            except _REFUSED:
                self._reusable = False
                if body and not message.ended:
                    self._fail("truncated body", "its framing is broken")
                    return
        if pieces := message.pieces:
            piece = b"".join(pieces)
            pieces.clear()
            self._bodiless_bytes = 0
            if body:
                body.feed(piece)
            if self._request.sink is not None:
                self._note_progress(len(piece))
        if message.ended or body is None:
            self._reusable &= message.ended
            self._finish()

    def _note_progress(self, size: int) -> None:
        self._progress += size
        if self._progress >= PROGRESS:
            self._progress = 0
            self.close_at(monotonic() + (self._request.timeout or self._settings.timeout))

    def _finish(self) -> None:
        body = self._body.finish() if self._body else b""
        answer, self._answer, self._body = self._answer, None, None
        if answer is not None and not answer.done():
            answer.set_result(Response(self._request.url, self._status, self._headers, body))
        self._used = True
        self._in_body = self._message.ended = False
        self._message.fields.clear()
        self._bodiless_bytes = 0
        if not self._reusable:
            self.close()

    def _fail(self, cause: str, detail: str, kind: type[FetchError] = FetchError) -> None:
        if self._answer is not None:
            self._raise(kind(cause, self._request.url, detail, transient=True))

    def _raise(self, error: Exception) -> None:
        answer, self._answer, self._body = self._answer, None, None
        if answer is not None and not answer.done():
            answer.set_exception(error)
        self.close()
