"""A pytest plug-in for Wine: it lends the servers that run.py started, and leaves tests out."""

import asyncio
import os
import secrets
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

import asyncpg
import pytest
import servers

from getgo.engine.processes.pool import WorkerPool

LEFT_OUT = {
    "it starts Linux programs": "chaos test_install.py *test_mypy_* *test_a_file_named_like_a_library*",
    "it needs fork": "engine/test_workers.py cli/*test_workers* *test_a_signal_leaves* *kill_at_each_step*",
    "Wine 8 makes no symbolic links": "*test_a_link_in_the_folder* *links_are_followed*",
    "it uses a Unix call": "*test_a_non_blocking_pipe* *take_few_descriptors*",
    "asyncio's server cannot reset a connection on Windows": "*test_a_close_ends_only_a_body*",
    "it names addresses other than loopback": "fetch/test_guard.py",
}
"""By reason: patterns for the ids of tests, less "tests/"."""

# Wine 8 refuses these options, which redis-py sets if Python has them.
del socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT


class Lent:
    def __init__(self, *options):
        if options:
            self.crash()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def __getattr__(self, name):
        self.crash()

    def crash(self):
        pytest.skip("it needs a server of its own")


class LentPostgres(Lent):
    def new_database(self):
        async def create():
            connection = await asyncpg.connect(first)
            await connection.execute(f"CREATE DATABASE {name}")
            await connection.close()

        first, name = os.environ["LENT_POSTGRES"], f"test_{secrets.token_hex(8)}"
        with ThreadPoolExecutor() as thread:
            thread.submit(asyncio.run, create()).result()
        return f"{first.rpartition('/')[0]}/{name}"


class LentRedis(Lent):
    url = os.environ["LENT_REDIS"]
    emptied = servers.RedisServer.emptied


servers.PostgresServer, servers.RedisServer = LentPostgres, LentRedis


@pytest.fixture(autouse=True, scope="session")
def own_code_page():
    """UTF-8 is for the tests' own files. The commands that they start keep Windows' code page."""
    del os.environ["PYTHONUTF8"]


@pytest.fixture(autouse=True)
def unix_only(request, monkeypatch):
    """Ends a test that sends a signal, which console.py does by key, or that asks for workers."""

    def signalled(process, number):
        process.kill()
        pytest.skip("it sends a Unix signal")

    monkeypatch.setattr(subprocess.Popen, "send_signal", signalled)
    if not request.node.nodeid.startswith("tests/windows"):
        monkeypatch.setattr(WorkerPool, "__init__", lambda *_: pytest.skip("it needs fork"))


def reason_against(name):
    name = name.removeprefix("tests/")
    return next(
        (why for why, some in LEFT_OUT.items() if any(fnmatchcase(name, each) for each in some.split())), None
    )


def pytest_ignore_collect(collection_path, config):
    return True if reason_against(collection_path.relative_to(config.rootpath).as_posix()) else None


def pytest_collection_modifyitems(items):
    for item in items:
        if why := reason_against(item.nodeid) or ("tab" in item.fixturenames and "it needs Chromium"):
            item.add_marker(pytest.mark.skip(why))
