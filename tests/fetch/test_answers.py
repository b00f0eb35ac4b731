"""Answers as servers really send them: malformed, split, cut, or followed by more."""

import asyncio
import gzip
import socket
import ssl
import struct
from contextlib import AsyncExitStack, suppress

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import need

from getgo.engine.loops import new_loop
from getgo.errors import FetchError, UsageError
from getgo.fetch.curl import CurlClient
from getgo.fetch.http import HttpClient
from getgo.messages.request import Request
from getgo.settings import Settings

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = b"Content-Length: 4\r\n\r\npage"
CHUNKS = b"\r\n\r\n1\r\np\r\n3\r\nage\r\n0\r\n\r\n"
CHUNKED = b"Transfer-Encoding: chunked" + CHUNKS
ZIPPED = gzip.compress(b"page", mtime=0)
NEXT = OK + b"Content-Length: 4\r\n\r\nnext"
FORGED = OK + b"Content-Length: 6\r\n\r\nforged"
CLOSE, RESET = object(), object()

# Each says where its body ends.
FRAMED = {
    "a length": OK + SIZED,
    "chunks": OK + CHUNKED,
    "gzip": OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(ZIPPED), ZIPPED),
    "extensions and trailers": OK + b"Transfer-Encoding: chunked\r\n\r\n4;a=b\r\npage\r\n0\r\nX: y\r\n\r\n",
    "space after a chunk's size": OK + b"Transfer-Encoding: chunked\r\n\r\n4  \r\npage\r\n0 \r\n\r\n",
    "bare line feeds": b"HTTP/1.1 200 OK\nX: a\nContent-Length: 4\n\npage",
    "a bare line feed after a chunk": OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\npage\n0\r\n\r\n",
    "a bare line feed after the status": b"HTTP/1.1 200 OK\n" + SIZED,
    "interim answers": b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + SIZED,
    "an offer to upgrade": OK + b"Upgrade: h2\r\nConnection: Upgrade\r\n" + SIZED,
    "a length twice": OK + b"Content-Length: 4\r\n" + SIZED,
    "a list of lengths": OK + b"Content-Length: 4, 4\r\n\r\npage",
    "a length and chunks": OK + b"Content-Length: 2\r\n" + CHUNKED,
    "chunked twice": OK + b"Transfer-Encoding: chunked\r\n" + CHUNKED,
    "chunked, not last": OK + b"Transfer-Encoding: Chunked, identity" + CHUNKS,
    "another coding and a length": OK + b"Transfer-Encoding: identity\r\n" + SIZED,
    "a space in a name": OK + b"Set Cookie: a\r\n" + SIZED,
    "a space after a name": OK + b"Content-Length : 4\r\n\r\npage",
    "no colon": OK + b"oops\r\n" + SIZED,
    "no name": OK + b": a\r\n" + SIZED,
    "a folded line": OK + b"X: a\r\n b\r\nContent-Length:\r\n\t4\r\n\r\npage",
    "an indented first header": OK + b" X: a\r\n" + SIZED,
    "a bare carriage return": OK + b"X: a\rContent-Length: 4\r\n\r\npage",
    "a carriage return too many": OK + b"X: a\r\r\n" + SIZED,
    "control characters": OK + b"X: a\x01\x7f\r\n" + SIZED,
    "bytes that are no UTF-8": b"HTTP/1.1 200 \xe9\r\nX: \xe9\r\n\xe9: a\r\n" + SIZED,
    "lower case": b"http/1.1 200 ok\r\n" + SIZED,
    "spaces first": b"  " + OK + SIZED,
    "blank lines first": b"\r\n\r\n" + OK + SIZED,
    "a byte order mark first": b"\xef\xbb\xbf" + OK + SIZED,
    "no reason": b"HTTP/1.1 200\r\n" + SIZED,
    "no status": b"HTTP/1.1 OK\r\n" + SIZED,
    "a loose status line": b"HTTP/1.1   200OK\r\n" + SIZED,
    "version 2": b"HTTP/2 200\r\n" + SIZED,
    "version 1.2": b"HTTP/1.2 200 OK\r\n" + CHUNKED,
    "no version": b"HTTP 200 OK\r\n" + SIZED,
}
UNFRAMED = {
    "no length": b"HTTP/1.0 200 OK\r\n\r\npage",
    "no headers, and bare line feeds": b"HTTP/1.1 200 OK\n\npage",
    "a length that is no number": OK + b"Content-Length: four\r\n\r\npage",
    "a negative length": OK + b"Content-Length: -1\r\n\r\npage",
    "a signed length": OK + b"Content-Length: +2\r\n\r\npage",
    "an empty length": OK + b"Content-Length:\r\n\r\npage",
    "a length past 64 bits": OK + b"Content-Length: " + b"9" * 30 + b"\r\n\r\npage",
    "another coding": OK + b"Transfer-Encoding: none\r\n\r\npage",
    "more than its length": OK + SIZED + b"<!-- and more -->",
}
PAGES = FRAMED | UNFRAMED
REFUSED = {
    "two lengths": OK + b"Content-Length: 2\r\n" + SIZED,
    "no status line": b"<html>s3cret, and no more",
    "a size that is no number": OK + b"Transfer-Encoding: chunked\r\n\r\nzz\r\npage\r\n0\r\n\r\n",
    "a size with 0x": OK + b"Transfer-Encoding: chunked\r\n\r\n0x4\r\npage\r\n0\r\n\r\n",
    "a chunk past its size": OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\npage\r\n0\r\n\r\n",
    "no last chunk": OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\npage\r\n",
    "endless headers": OK + b"X: y\r\n" * 400_000 + SIZED,
}


def each(answers):
    return pytest.mark.parametrize("answer", answers.values(), ids=answers)


class Script:
    """A server that gives each request the next of `replies`: packets, and perhaps CLOSE or RESET."""

    def __init__(self):
        self.replies, self.heard, self.connections = [], [], 0
        self.replied, self.hung_up = asyncio.Event(), asyncio.Event()

    async def serve(self, reader, writer):
        self.connections += 1
        self.writer = writer
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while True:
                self.heard.append(await reader.readuntil(b"\r\n\r\n"))
                for packet in self.replies.pop(0) if self.replies else [NEXT]:
                    if packet is RESET:
                        linger = struct.pack("ii", 1, 0)
                        writer.get_extra_info("socket").setsockopt(
                            socket.SOL_SOCKET, socket.SO_LINGER, linger
                        )
                    if packet is CLOSE or packet is RESET:
                        raise EOFError
                    writer.write(packet)
                    await writer.drain()
                    for _ in range(3):  # The client shares this loop, and reads the packet meanwhile.
                        await asyncio.sleep(0)
                self.replied.set()
        writer.transport.abort()  # Over TLS this is a truncation: no close_notify is sent.
        self.hung_up.set()

    async def open(self, stack, kind=HttpClient, tls=None, ca_file=None):
        server = await asyncio.start_server(self.serve, "127.0.0.1", 0, ssl=tls)
        stack.callback(server.close)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        self.client = kind(Settings.of(ca_file=ca_file))
        stack.push_async_callback(self.client.aclose)
        return self

    async def get(self, *packets, method="GET"):
        """The body that the client makes of `packets`, or its error."""
        self.replies = [packets]
        try:
            return (await self.client.fetch(Request(self.url, method))).body
        except FetchError as error:
            return error


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def script(stack):
    return await Script().open(stack)


@pytest.fixture
def tls(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return {"tls": context, "ca_file": tmp_path / "ca.pem"}


@each(PAGES)
async def test_a_page_is_the_same_wherever_it_is_split(script, answer):
    for at in range(len(answer)):
        assert await script.get(answer[:at], answer[at:], CLOSE) == b"page", at
        await script.client.aclose()
    assert await script.get(*(bytes([byte]) for byte in answer), CLOSE) == b"page"


@each(FRAMED | {"gzip to the close": OK + b"Content-Encoding: gzip\r\n\r\n" + ZIPPED})
async def test_an_answer_cut_at_any_byte_is_a_transient_error(script, answer):
    for at in range(len(answer)):
        error = await script.get(answer[:at], CLOSE)
        assert isinstance(error, FetchError) and error.transient, at


@each(REFUSED)
async def test_an_answer_whose_body_is_in_doubt_is_refused(script, answer):
    error = await script.get(answer, CLOSE)
    assert isinstance(error, FetchError) and "s3cret" not in str(error)


async def test_chromium_reads_and_refuses_the_same_answers(script):
    playwright = pytest.importorskip("playwright.async_api")
    read = "fetch('/', {cache: 'no-store'}).then(answer => answer.text()).catch(() => null)"
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=need("chromium", "chromium"))
        tab = await browser.new_page()
        script.replies = [[OK + b"Content-Type: text/html\r\n\r\n<link rel=icon href=data:,>", CLOSE]]
        await tab.goto(script.url)
        seen = {}
        for name, answer in (PAGES | REFUSED).items():
            script.replies = [[answer, CLOSE]] * 3  # It may try again.
            seen[name] = await tab.evaluate(read)
        await browser.close()
    assert seen == dict.fromkeys(PAGES, "page") | dict.fromkeys(REFUSED)


@each(FRAMED)
@pytest.mark.parametrize("more", [FORGED, FORGED[:-3], b"junk"], ids=["an answer", "part of one", "junk"])
async def test_what_follows_an_answer_reaches_no_request(script, answer, more):
    assert await script.get(answer + more) == b"page"
    assert await script.get(NEXT) == b"next"


async def test_an_answer_that_nobody_asked_for_is_dropped_though_the_loop_has_not_read_it(script):
    await script.get(OK + SIZED)
    script.writer.write(FORGED)
    assert await script.get(NEXT) == b"next"


@pytest.mark.parametrize("overflow", [b"</body></html>", b'="http://a.test/">\n\n'])
async def test_overflow_that_comes_after_the_next_request_costs_no_retry(script, overflow):
    await script.get(OK + SIZED)
    assert await script.get(overflow + FORGED) == b"next"


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 205), ("GET", 304)])
@pytest.mark.parametrize("framing", [b"Content-Length: %d" % len(FORGED), b"Transfer-Encoding: chunked"])
async def test_a_body_that_must_not_be_sent_is_neither_awaited_nor_read(script, method, status, framing):
    head = b"HTTP/1.1 %d X\r\n%s\r\n\r\n" % (status, framing)
    for late in (b"", FORGED):
        assert await script.get(head + late, method=method) == b""
    assert await script.get(NEXT) == b"next" and script.connections == 3


async def test_sound_answers_share_one_connection(script):
    redirect = b"HTTP/1.1 302 Found\r\nLocation: /a\r\n" + SIZED
    sound = [OK + SIZED, OK + CHUNKED, b"HTTP/1.1 204 None\r\n\r\n", redirect, FRAMED["interim answers"]]
    sound.insert(1, OK + b"Content-Length: 0\r\n\r\n")
    assert [await script.get(answer) for answer in sound] == [b"page", b"", b"page", b"", b"", b"page"]
    assert script.connections == 1


async def test_trailers_are_not_headers_of_this_answer_or_the_next(script):
    script.replies = [[FRAMED["extensions and trailers"]]]
    assert ["X" in (await script.client.fetch(Request(script.url))).headers for _ in "ab"] == [False, False]


@pytest.mark.parametrize("opening", [b"4;", b"0\r\nX: "], ids=["an extension", "a trailer"])
async def test_endless_framing_is_refused(script, opening):
    error = await script.get(OK + b"Transfer-Encoding: chunked\r\n\r\n" + opening + b"a" * 2**21)
    assert error.cause == "bad response"


async def test_a_request_cancelled_at_any_byte_leaves_nothing_for_the_next(script):
    answer = OK + b"Content-Length: %d\r\n\r\n%s" % (len(FORGED), FORGED)
    for at in range(len(answer)):
        script.replied.clear()
        script.hung_up.clear()
        fetching = asyncio.create_task(script.get(answer[:at]))
        await script.replied.wait()
        fetching.cancel()
        await script.hung_up.wait()
    assert await script.get(NEXT) == b"next"


async def test_a_server_that_speaks_first_is_heard(stack):
    def refuse(reader, writer):
        stack.callback(writer.close)
        writer.write(b"HTTP/1.1 503 Full\r\n" + SIZED)

    script = Script()
    script.serve = refuse
    assert await (await script.open(stack)).get() == b"page"


@pytest.mark.parametrize("kind", [HttpClient, CurlClient])
@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("loop", [asyncio.new_event_loop, new_loop])
def test_a_close_ends_only_a_body_that_has_no_other_end(kind, secure, loop, tls):
    async def main():
        async with AsyncExitStack() as stack:
            script = await Script().open(stack, kind, **(tls if secure else {}))
            assert await script.get(UNFRAMED["no length"], CLOSE) == b"page"
            for packets in [
                (UNFRAMED["no length"], RESET),
                (OK + SIZED[:-1], CLOSE),
                (OK + CHUNKED[:-5], CLOSE),
                (OK + b"Content-Encoding: gzip\r\n\r\n" + ZIPPED[:-1], CLOSE),
            ]:
                error = await script.get(*packets)
                assert isinstance(error, FetchError) and error.transient, packets

    with asyncio.Runner(loop_factory=loop) as runner:
        runner.run(main())


@pytest.mark.parametrize("kind", [HttpClient, CurlClient])
async def test_a_post_is_not_resent_when_a_kept_connection_closes(stack, kind):
    script = await Script().open(stack, kind)
    await script.get(OK + SIZED)
    error = await script.get(CLOSE, method="POST")
    assert (error.cause, error.sent, len(script.heard)) == ("connection lost", True, 2)


@pytest.mark.parametrize("kind", [HttpClient, CurlClient])
async def test_a_dropped_handshake_may_be_retried(stack, kind):
    async def drop(reader, writer):
        await reader.read(9999)
        writer.close()

    script = Script()
    script.serve = drop
    await script.open(stack, kind)
    script.url = script.url.replace("http", "https")
    error = await script.get()
    assert (error.transient, error.sent) == (True, False)


@pytest.mark.parametrize("suite", ["AES128-GCM-SHA256", "ECDHE-RSA-AES128-SHA", "AES256-SHA"])
async def test_an_old_server_with_one_of_chromiums_suites_is_reached(stack, tls, suite):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(tls["ca_file"])
    authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).configure_cert(tls["tls"])
    tls["tls"].maximum_version = ssl.TLSVersion.TLSv1_2
    tls["tls"].set_ciphers(suite)
    assert await (await Script().open(stack, **tls)).get(OK + SIZED) == b"page"


async def test_a_request_cannot_carry_another(script):
    lies = {"Content-Length": "1", "Transfer-Encoding": "chunked"}
    await script.client.fetch(Request(script.url, headers=lies, data=b"abc"))
    assert b"Content-Length: 3\r\n" in script.heard[0] and b"chunked" not in script.heard[0]
    with pytest.raises(UsageError, match="line break"):
        await script.client.fetch(Request(script.url).derive(headers={"X": "a\r\nY: b"}))


@settings(max_examples=150)
@given(st.sampled_from(list(FRAMED.values())), st.data())
def test_a_damaged_answer_reads_the_same_however_it_arrives_and_harms_no_other(answer, data):
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(answer)))
        damage = data.draw(st.sampled_from([b"", b"\r", b"\n", b"\r\n", b" ", b":", b"1", b"\0", b",", OK]))
        answer = answer[:at] + damage + answer[at + data.draw(st.integers(0, 2)) :]
    at = data.draw(st.integers(0, len(answer)))

    async def read(*packets):
        async with AsyncExitStack() as stack:
            script = await Script().open(stack)
            body = await script.get(*packets, CLOSE)
            await script.hung_up.wait()
            assert await script.get(NEXT) == b"next"
            return None if isinstance(body, FetchError) else body

    assert asyncio.run(read(answer)) == asyncio.run(read(answer[:at], answer[at:]))
