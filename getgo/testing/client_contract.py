"""The behaviour that every transport owes the policies above it, as tests for pytest-asyncio to inherit.

class TestMine(ClientContract):
    def make(self, settings):
        return Mine(settings)
"""

from __future__ import annotations

import asyncio
import gzip
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import pytest
import pytest_asyncio

from getgo.dom.parse import parse_html
from getgo.errors import FetchError, Skip
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, Closable, offers
from getgo.settings import Settings

Fetch = Callable[[Request], Awaitable[Response]]
_PLAIN, _HTML = "Content-Type: text/plain", "Content-Type: text/html"


class Wire:
    """A loopback server that answers every request with the same bytes, and keeps what it was sent."""

    def __init__(self) -> None:
        self.url = ""
        self.heard: list[bytes] = []
        self.reply: bytes | None = None
        """With None it never answers."""

    def answer(self, body: bytes = b"", *headers: str, status: int = 200) -> None:
        lines = [f"HTTP/1.1 {status} Said", f"Content-Length: {len(body)}", "Connection: close", *headers]
        self.reply = "\r\n".join([*lines, "", ""]).encode() + body

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
            self.heard.append(head + await reader.readexactly(int(length or 0)))
            writer.write(await reader.read() if self.reply is None else self.reply)
        finally:
            writer.close()


@pytest.mark.asyncio
class ClientContract:
    """Subclass it under a name that starts with `Test`, and write `make`."""

    def make(self, settings: Settings) -> Client:
        """The client to test. Its `aclose`, if it has one, is called after each test."""
        raise NotImplementedError

    @pytest_asyncio.fixture
    async def wire(self) -> AsyncIterator[Wire]:
        wire = Wire()
        server = await asyncio.start_server(wire.serve, "127.0.0.1", 0)
        wire.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        yield wire
        server.close()

    @pytest_asyncio.fixture
    async def fetch(self) -> AsyncIterator[Fetch]:
        client: Any = self.make(Settings.of(max_body=1_000_000))
        yield client.fetch
        if offers(client, Closable):
            await client.aclose()

    async def test_a_page_arrives_with_its_url_status_and_headers(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer("<p>5 €</p>".encode("iso-8859-15"), _HTML + "; charset=iso-8859-15", "X-A: 1", "X-A: 2")
        response = await fetch(Request(wire.url))
        assert (response.url, response.status, response.headers.getall("x-a")) == (wire.url, 200, ["1", "2"])
        assert parse_html(response.body, wire.url, response.content_type).text("p") == "5 €"

    async def test_the_request_is_sent_once_as_given(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(b"<p>ok", _HTML)
        await fetch(Request(wire.url + "a%7e?s=a%2Fb%3A&c[]", "PUT", data=b"a\0b", headers={"X-Key": "k"}))
        (heard,) = wire.heard
        assert heard.startswith(b"PUT /a%7e?s=a%2Fb%3A&c[] HTTP/1.1\r\n")
        assert b"\r\nX-Key: k\r\n" in heard and heard.endswith(b"\r\n\r\na\0b")

    @pytest.mark.parametrize("status", [300, 404, 503])
    async def test_any_status_is_returned_not_acted_on(self, wire: Wire, fetch: Fetch, status: int) -> None:
        wire.answer(b"why", "Location: /next", status=status)
        response = await fetch(Request(wire.url))
        assert (response.status, response.body, len(wire.heard)) == (status, b"why", 1)

    async def test_a_redirect_is_returned_even_with_a_broken_body(self, wire: Wire, fetch: Fetch) -> None:
        wire.reply = b"HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 9\r\n\r\nabc"
        response = await fetch(Request(wire.url))
        assert (response.status, response.headers["Location"], len(wire.heard)) == (302, "/next", 1)

    async def test_it_keeps_no_cookies(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(b"", "Set-Cookie: a=1")
        assert (await fetch(Request(wire.url))).headers["Set-Cookie"] == "a=1"
        await fetch(Request(wire.url))
        assert b"a=1" not in wire.heard[1]

    async def test_a_head_request_waits_for_no_body(self, wire: Wire, fetch: Fetch) -> None:
        wire.reply = b"HTTP/1.1 200 OK\r\nContent-Length: 5000000\r\n\r\n"
        assert (await fetch(Request(wire.url, "HEAD"))).body == b""

    async def test_large_and_many_headers_arrive(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(b"", "X-Long: " + "a" * 12_000, *(f"X-{number}: 1" for number in range(200)))
        assert len((await fetch(Request(wire.url))).headers["X-Long"]) == 12_000

    async def test_compression_is_undone(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(gzip.compress(b"text" * 999), _PLAIN, "Content-Encoding: gzip")
        assert (await fetch(Request(wire.url))).body == b"text" * 999

    @pytest.mark.parametrize("cut", ["framing", "compression", "everything"])
    async def test_an_answer_cut_short_is_a_transient_error(self, wire: Wire, fetch: Fetch, cut: str) -> None:
        wire.answer(gzip.compress(bytes(range(256)) * 9)[:-30], _PLAIN, "Content-Encoding: gzip")
        short = b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"
        wire.reply = {"framing": short, "compression": wire.reply, "everything": b""}[cut]
        with pytest.raises(FetchError) as raised:
            await fetch(Request(wire.url))
        assert raised.value.transient and raised.value.sent

    async def test_a_body_past_the_limit_is_refused_for_good(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(gzip.compress(bytes(2_000_000)), _PLAIN, "Content-Encoding: gzip")
        with pytest.raises(FetchError, match="max_body") as raised:
            await fetch(Request(wire.url))
        assert not raised.value.transient

    async def test_silence_ends_in_a_timeout(self, wire: Wire, fetch: Fetch) -> None:
        with pytest.raises(FetchError) as raised:
            await fetch(Request(wire.url, timeout=0.3))
        assert (raised.value.cause, raised.value.transient) == ("timeout", True)

    async def test_a_refused_connection_is_known_to_be_unsent(self, fetch: Fetch) -> None:
        server = await asyncio.start_server(Wire().serve, "127.0.0.1", 0, start_serving=False)
        async with server:
            with pytest.raises(FetchError) as raised:
                await fetch(Request(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"))
        assert raised.value.transient and not raised.value.sent

    async def test_a_sink_is_emptied_and_takes_the_body(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(b"<p>new", _HTML)
        sink = io.BytesIO(b"from an earlier try")
        response = await fetch(Request(wire.url).derive(sink=sink))
        assert (sink.getvalue(), response.body) == (b"<p>new", b"")

    async def test_a_binary_answer_to_a_markup_request_is_skipped(self, wire: Wire, fetch: Fetch) -> None:
        wire.answer(b"%PDF", "Content-Type: application/pdf")
        with pytest.raises(Skip):
            await fetch(Request(wire.url).derive(markup=True))
