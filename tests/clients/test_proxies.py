import asyncio
import logging

import pytest
from servers import free_port

from getgo.errors import FetchError, Halt, UsageError
from getgo.fetch.policies.proxies import read_proxies
from getgo.messages.request import Request

clients = pytest.mark.parametrize("client", ["http", "curl"])
schemes = pytest.mark.parametrize("scheme", ["http", "socks5"])


@pytest.fixture(autouse=True)
def short_rests(monkeypatch):
    monkeypatch.setattr("getgo.fetch.policies.proxies.FIRST_REST", 0.02)


def caller(site):
    return site.route("/who", lambda request: request.remote)


@clients
@schemes
async def test_requests_go_through_a_proxy_with_a_password(
    open_session, start_proxy, site, tls_site, authority, scheme, client
):
    session = await open_session(
        site.url(), proxies=start_proxy(scheme), client=client, ca_file=authority.file
    )
    for each in (site, tls_site):
        assert (await session.fetch(Request(caller(each)))).text == "127.0.0.2"
        assert "Proxy-Authorization" not in each.hits[0].headers


async def test_every_live_proxy_is_used_and_a_dead_one_costs_no_request(open_session, start_proxy, site):
    proxies = [start_proxy("http", 2), start_proxy("socks5", 3), f"127.0.0.1:{free_port()}"]
    session = await open_session(site.url(), proxies=proxies, retries=0)
    answers = await asyncio.gather(*(session.fetch(Request(caller(site), "POST")) for _ in range(60)))
    assert {answer.text for answer in answers} == {"127.0.0.2", "127.0.0.3"}
    assert len(site.hits) == 60


async def test_a_rested_proxy_is_used_again_when_it_is_back(open_session, start_proxy, site, caplog):
    caplog.set_level(logging.INFO, "getgo")
    port = free_port()
    session = await open_session(site.url(), proxies=[start_proxy("http"), f"ann:hunter2@127.0.0.1:{port}"])
    async with asyncio.timeout(30):
        while "resting" not in caplog.text:
            await session.fetch(Request(caller(site)))
        start_proxy("http", 3, port)
        while (await session.fetch(Request(caller(site)))).text != "127.0.0.3":
            pass
    assert "hunter2" not in caplog.text


@clients
@schemes
@pytest.mark.parametrize("fault", ["down", "wrong password"])
@pytest.mark.parametrize("tls", [False, True])
async def test_with_no_working_proxy_the_run_halts_and_never_goes_direct(
    open_session, start_proxy, site, tls_site, scheme, client, fault, tls
):
    target = tls_site if tls else site
    proxy = f"{scheme}://ann:hunter2@127.0.0.1:{free_port()}" if fault == "down" else start_proxy(scheme)
    session = await open_session(target.url(), proxies=proxy.replace("hunter2", "hunter3"), client=client)
    with pytest.raises(Halt, match="every proxy is down") as raised:
        await session.fetch(Request(caller(target)))
    assert target.hits == [] and "hunter" not in str(raised.value)


@clients
@schemes
async def test_a_dead_site_is_not_blamed_on_the_proxy(open_session, start_proxy, site, scheme, client):
    session = await open_session(site.url(), proxies=start_proxy(scheme), client=client, retries=0)
    for _ in range(2):
        with pytest.raises(FetchError, match="connection failed"):
            await session.fetch(Request(f"https://127.0.0.1:{free_port()}/"))
    assert (await session.fetch(Request(caller(site)))).text == "127.0.0.2"


def test_a_list_is_read_as_people_save_it(tmp_path):
    file = tmp_path / "proxies.txt"
    file.write_bytes(
        b"\xef\xbb\xbf# mine\r\n\r\n  A.test:8080  \r\nSOCKS5://u:p#1@b.test # slow\r\nc.test:81:u:p@ss\r\n"
        b"u:p%40ss@c.test:81\r\nhttp://[::1]:3128/\r\n"
    )
    assert read_proxies([str(file), "a.test:8080"]) == [
        "http://a.test:8080",
        "socks5://u:p%231@b.test:1080",
        "http://u:p%40ss@c.test:81",
        "http://[::1]:3128",
    ]


@pytest.mark.parametrize("line", ["a.test", "ftp://u:hunter2@a.test:1", "u:hunter2@a.test:99999", "a:1,b:2"])
def test_a_bad_line_is_named_but_not_quoted(tmp_path, line):
    (file := tmp_path / "proxies.txt").write_text(f"a.test:1\n{line}\n")
    with pytest.raises(UsageError, match=r"line 2 of .*proxies\.txt") as raised:
        read_proxies([str(file)])
    assert "hunter2" not in str(raised.value)


def test_an_empty_or_missing_list_is_refused(tmp_path):
    (file := tmp_path / "proxies.txt").write_text("# none yet\n")
    with pytest.raises(UsageError, match="lists no proxy"):
        read_proxies([str(file)])
    with pytest.raises(UsageError, match="cannot read"):
        read_proxies([str(tmp_path / "other.txt")])
