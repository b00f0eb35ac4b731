import ssl
import subprocess
from contextlib import AsyncExitStack

import pytest
import trustme
from servers import free_port, need, wait_for_port

from getgo.fetch.session import Session
from getgo.messages.request import Request
from getgo.settings import Settings


@pytest.fixture
async def open_session():
    """Opens sessions whose start URL is `start`, and logs them in."""
    async with AsyncExitStack() as stack:

        async def make(start, **settings):
            session = await stack.enter_async_context(Session(Settings.of(**settings)))
            session.add_start(Request(start))
            await session.log_in()
            return session

        yield make


@pytest.fixture
def chromium():
    pytest.importorskip("playwright")
    return need("chromium", "chromium")


@pytest.fixture
def authority(tmp_path):
    """A certificate authority; `file` is its PEM, and `leaf` its certificate for loopback."""
    authority = trustme.CA()
    authority.file = tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(authority.file)
    authority.leaf = authority.issue_cert("127.0.0.1", "localhost")
    return authority


@pytest.fixture
def tls_site(make_site, authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.leaf.configure_cert(context)
    return make_site(ssl=context)


@pytest.fixture
def start_server():
    """Runs a server program until the test ends."""
    processes = []

    def start(command, port):
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        wait_for_port(port)

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def start_proxy(start_server, tmp_path):
    """Starts a real proxy and returns its URL. Sites see its connections come from 127.0.0.`mark`."""

    def start(scheme, mark=2, port=None):
        port = port or free_port()
        if scheme == "http":
            config = tmp_path / f"{port}.conf"
            config.write_text(f"Port {port}\nListen 127.0.0.1\nBind 127.0.0.{mark}\nBasicAuth ann hunter2\n")
            command = [need("tinyproxy", "tinyproxy-bin"), "-d", "-c", config]
        else:
            command = [need("microsocks", "microsocks"), "-i", "127.0.0.1", "-p", str(port)]
            command += ["-b", f"127.0.0.{mark}", "-u", "ann", "-P", "hunter2"]
        start_server(command, port)
        return f"{scheme}://ann:hunter2@127.0.0.1:{port}"

    return start
