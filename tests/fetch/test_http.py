import asyncio
import io
import ssl
import traceback

import pytest
import trustme
from aiohttp import web
from servers import free_port

from getgo.errors import FetchError, Skip, UsageError
from getgo.fetch import http
from getgo.messages.request import Request

pytestmark = pytest.mark.usefixtures("quick_retries")

OK = b"HTTP/1.1 200 OK\r\n"


async def failure(fetching):
    with pytest.raises(FetchError) as caught:
        await fetching
    return caught.value


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("/get?sig=a%2Fb%3A", None),
        ("/%7E%3A%40%2C%28/x?%7e=%3F%40&c&d=%zz&e=[1]|{2}+%20%2B", None),
        ("/s?q=%D6%D0", None),
        ("/p?", None),
        ("//a/b//", None),
        ("/a b/é?q=a b&r=中#top", "/a%20b/%C3%A9?q=a%20b&r=%E4%B8%AD"),
    ],
)
async def test_a_url_goes_on_the_wire_as_a_browser_sends_it(site, fetch, given, sent):
    await fetch(site.url(given))
    assert site.paths == [sent or given]


async def test_large_and_many_headers_arrive(site, fetch):
    headers = {"Content-Security-Policy": "x" * 100_000} | {f"X-{n}": "v" for n in range(200)}
    response = await fetch(site.page("/", "hi", headers=headers))
    assert response.body == b"hi" and response.headers["X-199"] == "v"


async def test_a_request_names_getgo_and_accepts_every_coding(site, fetch):
    await fetch(site.page("/"))
    assert site.hits[0].headers["User-Agent"].startswith("getgo/")
    assert site.hits[0].headers["Accept-Encoding"] == "gzip, deflate, br, zstd"


async def test_a_body_that_comes_in_pieces_is_whole(site, fetch):
    assert (await fetch(site.raw("/", OK + b"Content-Length: 4\r\n\r\nab", b"c", b"d"))).body == b"abcd"


@pytest.mark.parametrize(
    "rest", [b"Content-Length: 9\r\n\r\nabc", b"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n"]
)
async def test_a_short_body_is_retried_and_never_returned(site, fetch, rest):
    error = await failure(fetch(site.raw("/", OK + rest), retries=1))
    assert (error.cause, len(site.hits)) == ("truncated body", 2)


async def test_a_broken_chunk_header_does_not_hang(site, fetch):
    url = site.raw("/", OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n", b"zz\r\n")
    assert (await failure(fetch(url, retries=0, timeout=0.5))).transient


async def test_an_endless_drip_times_out(site, fetch):
    url = site.raw("/", OK + b"\r\n", *[b"x"] * 10_000)
    assert (await failure(fetch(Request(url, timeout=0.3), retries=0))).cause == "timeout"


async def test_time_in_the_queue_is_not_timed(site, open_session):
    url = site.page("/", wait=0.1)
    session = await open_session(per_host=1, timeout=1, retries=0)
    responses = await asyncio.gather(*[session.fetch(Request(url)) for _ in range(12)])
    assert {response.status for response in responses} == {200}


async def test_a_download_may_outlast_the_timeout_while_it_makes_progress(site, fetch):
    url = site.raw("/", OK + b"\r\n", *[b"x" * 20_000] * 25, pause=0.05)
    sink = io.BytesIO(b"from an earlier try" * 99_999)
    response = await fetch(Request(url).derive(sink=sink), timeout=0.8, retries=0)
    assert response.body == b"" and sink.getvalue() == b"x" * 500_000


async def test_a_download_that_only_drips_times_out(site, fetch):
    request = Request(site.raw("/", OK + b"\r\n", *[b"x"] * 10_000)).derive(sink=io.BytesIO())
    assert (await failure(fetch(request, timeout=0.3, retries=0))).cause == "timeout"


async def test_an_error_page_stays_out_of_the_sink(site, fetch):
    sink = io.BytesIO()
    response = await fetch(Request(site.page("/", "gone", status=404)).derive(sink=sink))
    assert (response.body, sink.getvalue()) == (b"gone", b"")


async def test_a_video_is_skipped_unread_by_a_task_that_reads_markup(site, fetch):
    url = site.raw("/", OK + b"Content-Type: video/mp4\r\n\r\n", *[b"x"] * 10_000)
    with pytest.raises(Skip, match="not a page: video/mp4"):
        await fetch(Request(url).derive(markup=True))


async def test_what_is_not_http_is_not_mistaken_for_http_400(site, fetch):
    error = await failure(fetch(site.raw("/", b"<html>s3cret")))
    assert (error.cause, len(site.hits)) == ("bad response", 1) and "s3cret" not in str(error)


async def test_a_refused_connection_is_transient_and_sent_nothing(fetch):
    error = await failure(fetch(f"http://127.0.0.1:{free_port()}/"))
    assert (error.cause, error.transient, error.sent) == ("connection failed", True, False)


async def test_a_dropped_request_is_not_silently_resent(site, fetch):
    error = await failure(fetch(site.raw("/"), retries=2))
    assert (error.cause, len(site.hits)) == ("connection lost", 3)


async def test_a_kept_connection_that_has_gone_stale_costs_no_retry(site, open_session):
    def drop_second(request):
        if len(site.hits) == 2:
            request.transport.close()
        return "hi"

    session = await open_session(retries=0)
    request = Request(site.route("/", drop_second))
    assert [(await session.fetch(request)).body for _ in range(2)] == [b"hi", b"hi"]


async def test_the_connection_that_has_been_idle_longest_makes_room(make_site, open_session, monkeypatch):
    monkeypatch.setattr(http, "spare_descriptors", lambda concurrency: 0)
    session = await open_session(concurrency=2)
    a, b, c = (make_site().route("/", lambda it: str(it.transport.get_extra_info("peername"))) for _ in "abc")
    ports = [(await session.fetch(Request(url))).text for url in (a, b, a, c, a, b)]
    assert ports[0] == ports[2] == ports[4] and ports[1] != ports[5]


async def test_proxies_in_the_environment_are_not_used(site, fetch, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    assert (await fetch(site.page("/"))).status == 200


async def test_tls_is_verified_and_ca_file_adds_trust(make_site, fetch, tmp_path):
    root = trustme.CA()
    intermediate = root.create_child_ca()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    intermediate.issue_cert("127.0.0.1").configure_cert(context)
    root.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = make_site(ssl=context)

    error = await failure(fetch(site.page("/", "hi")))
    assert (error.cause, error.transient, site.hits) == ("bad certificate", False, [])
    assert (await fetch(site.url(), ca_file=tmp_path / "ca.pem")).body == b"hi"
    wrong_name = fetch(f"https://localhost:{site.port}/", ca_file=tmp_path / "ca.pem")
    assert (await failure(wrong_name)).cause == "bad certificate"
    with pytest.raises(UsageError, match="ca_file"):
        await fetch(site.url(), ca_file=tmp_path / "absent.pem")


async def test_https_to_a_plain_server_is_a_tls_error(site, fetch):
    assert (await failure(fetch(f"https://127.0.0.1:{site.port}/"))).cause == "TLS error"


@pytest.fixture
async def proxy():
    """A proxy that gives `replies` in turn, and notes what it `heard`."""

    class Proxy:
        replies = ()
        heard = b""

    async def serve(reader, writer):
        for reply in Proxy.replies:
            Proxy.heard += await reader.read(9999)
            writer.write(reply)
        await writer.drain()
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        Proxy.address = f"me:s3cret@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield Proxy


SOCKS_WELCOME = [b"\x05\x02", b"\x01\x00"]


@pytest.mark.parametrize(
    ("kind", "scheme", "replies", "cause"),
    [
        ("http", "https", [b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n"], "proxy error"),
        ("http", "http", [b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n"], "proxy error"),
        ("http", "https", [b""], "proxy error"),
        ("http", "https", [b"SSH-2.0\r\n\r\n"], "proxy error"),
        ("http", "https", [b"HTTP/1.1 502 No\r\nContent-Length: 0\r\n\r\n"], "connection failed"),
        ("socks5", "http", [b"\x05\x02", b"\x01\x01"], "proxy error"),
        ("socks5", "http", [b""], "proxy error"),
        ("socks5h", "http", [*SOCKS_WELCOME, b"\x05\x04\x00\x01" + bytes(6)], "connection failed"),
    ],
)
async def test_a_proxy_at_fault_is_told_from_a_site_that_is_down(proxy, fetch, kind, scheme, replies, cause):
    proxy.replies = replies
    request = Request(f"{scheme}://shop.test/").derive(proxy=f"{kind}://{proxy.address}")
    error = await failure(fetch(request, retries=0))
    assert (error.cause, error.sent, error.__context__) == (cause, False, None)
    assert "s3cret" not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize("kind", ["http", "socks4", "socks5"])
async def test_a_dead_proxy_is_a_proxy_error(site, fetch, kind):
    request = Request(site.page("/")).derive(proxy=f"{kind}://127.0.0.1:{free_port()}")
    assert (await failure(fetch(request))).cause == "proxy error"
    assert not site.hits


async def test_a_tunnel_tells_the_proxy_none_of_the_sites_headers(proxy, fetch):
    proxy.replies = [b"HTTP/1.1 502 No\r\nContent-Length: 0\r\n\r\n"]
    request = Request("https://shop.test/").derive(proxy=f"http://{proxy.address}")
    await failure(fetch(request, retries=0, headers={"Authorization": "Bearer t0ken"}, cookies="a=t0ken"))
    assert b"Proxy-Authorization: Basic" in proxy.heard and b"t0ken" not in proxy.heard


@pytest.mark.parametrize(
    ("kind", "opening", "seen"),
    [
        ("http", [], b"GET http://shop.test/a?b=%2F HTTP"),
        ("socks5", [*SOCKS_WELCOME, b"\x05\x00\x00\x01" + bytes(6)], b"\x09shop.test"),
    ],
)
async def test_a_page_comes_through_a_proxy_that_resolves_its_name(proxy, fetch, kind, opening, seen):
    proxy.replies = [*opening, OK + b"Content-Length: 2\r\n\r\nhi"]
    request = Request("http://shop.test/a?b=%2F").derive(proxy=f"{kind}://{proxy.address}")
    assert (await fetch(request)).body == b"hi" and seen in proxy.heard


async def test_a_head_request_is_not_refused_for_the_size_that_it_reports(site, fetch):
    url = site.route("/", lambda request: web.Response(body=bytes(5000)))
    assert (await fetch(Request(url, "HEAD"), max_body=100)).status == 200
    assert (await failure(fetch(url, max_body=100))).cause == "body too large"
