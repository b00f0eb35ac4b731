import sys
from dataclasses import replace

import pytest
from servers import free_port, need

from getgo.errors import FetchError, UsageError
from getgo.fetch.browser.client import BrowserClient
from getgo.fetch.cookies import CookieJar
from getgo.fetch.curl import CurlClient
from getgo.fetch.http import HttpClient
from getgo.messages.request import Request
from getgo.settings import Settings
from getgo.testing.client_contract import ClientContract


class TestHttp(ClientContract):
    def make(self, settings):
        return HttpClient(settings)


class TestCurl(ClientContract):
    def make(self, settings):
        return CurlClient(settings)


class TestBrowser(ClientContract):
    @pytest.fixture(autouse=True)
    async def transports(self, chromium):
        self.below = HttpClient(Settings.of(max_body=1_000_000))
        yield
        await self.below.aclose()

    def make(self, settings):
        return BrowserClient(self.below, replace(settings, render=True), CookieJar())


async def test_curl_speaks_http2_as_chrome(open_session, start_server, authority, tmp_path):
    port, pem = free_port(), tmp_path / "leaf.pem"
    authority.leaf.private_key_and_cert_chain_pem.write_to_path(pem)
    folders = "".join(
        f"{each}_temp_path {tmp_path};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders}"
        f"server {{ listen 127.0.0.1:{port} ssl http2; ssl_certificate {pem}; ssl_certificate_key {pem};"
        'return 200 "$server_protocol $http_sec_ch_ua"; } }'
    )
    start_server(
        [need("nginx", "nginx-light", "/usr/sbin"), "-e", "stderr", "-c", tmp_path / "nginx.conf"], port
    )
    url = f"https://localhost:{port}/"
    session = await open_session(url, client="curl", ca_file=authority.file)
    text = (await session.fetch(Request(url))).text
    assert text.startswith("HTTP/2.0") and "Google Chrome" in text


async def test_curl_verifies_certificates(open_session, tls_site):
    session = await open_session(tls_site.url(), client="curl")
    with pytest.raises(FetchError, match="bad certificate"):
        await session.fetch(Request(tls_site.page("/")))
    assert tls_site.hits == []


async def test_curl_ignores_proxies_in_the_environment(open_session, site, make_site, monkeypatch):
    monkeypatch.setenv("http_proxy", (other := make_site()).origin)
    monkeypatch.setenv("no_proxy", "")
    session = await open_session(site.url(), client="curl")
    assert (await session.fetch(Request(site.page("/", "direct")))).text == "direct"
    assert other.hits == []


async def test_curl_can_be_chosen_for_one_request(open_session, site):
    session = await open_session(site.page("/"))
    await session.fetch(Request(site.url(), client="curl"))
    await session.fetch(Request(site.url()))
    assert ["sec-ch-ua" in hit.headers for hit in site.hits] == [True, False]


@pytest.mark.parametrize(("setting", "extra"), [({"client": "curl"}, "curl"), ({"render": True}, "browser")])
async def test_a_missing_extra_names_its_install_command(open_session, site, monkeypatch, setting, extra):
    monkeypatch.delitem(sys.modules, "getgo.fetch.curl")
    monkeypatch.setattr("getgo.errors.find_spec", lambda module: None)
    with pytest.raises(UsageError, match=rf'pip install "\.\[{extra}\]"'):
        await open_session(site.url(), **setting)
