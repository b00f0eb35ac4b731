"""A pytest plug-in for Wine: it lends the servers that run.py started, and leaves tests out."""

import asyncio
import os
import secrets
import socket
import subprocess
from asyncio.windows_events import IocpProactor
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

import asyncpg
import pytest
import servers

from getgo.engine.processes.pool import WorkerPool

LEFT_OUT = {
    "it needs Linux programs": """chaos test_install.py *test_mypy_* *named_like_a_library* jobs/test_orders*
        jobs/test_link_audit_example* jobs/test_price_monitor* *no_module_that_windows_lacks*
        test_layout.py""",
    "it needs fork": """*/test_workers*.py cli/*test_workers* *test_a_signal_leaves* *kill_at_each_step*
        *a_job_with_workers*""",
    "it needs Chromium": "*test_chromium_reads* *a_page_that_scripts_build*",
    "it expects Unix": "*non_blocking_pipe* *few_descriptors* *its_owner_alone* *written_exactly*a/b.png*",
    "it forbids the connection that asyncio makes to itself on Windows": "testing/test_offline.py",
    "asyncio's server cannot reset a connection on Windows": "*test_a_close_ends_only_a_body*",
    "Wine 8 makes no symbolic links": """*test_a_link_in_the_folder* *links_are_followed*
        *leaves_the_folder?link? *no_link_leads_out*""",
    "lxml has an older libxml2 on Windows": "*lxml_raises_where* *lxml_gives_a_real_element*?lxml?",
    "it names addresses other than loopback": "fetch/test_guard.py",
    "it is slow under Wine": "learn mending nights *the_postgresql_manual* *concurrent_pushes_back*",
}
"""By reason: patterns for the ids of tests, less "tests/"."""

# Wine 8 refuses these options, which redis-py sets if Python has them.
del socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT

# Under Wine, a loop that is run again and again, as by Hypothesis, now and then misses a thread's wake-up.
_select = IocpProactor.select
IocpProactor.select = lambda self, timeout=None: _select(self, 1 if timeout is None else min(timeout, 1))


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
    def emptied(self):
        import redis

        number = int(os.environ.get("PYTEST_XDIST_WORKER", "0").removeprefix("gw")) % 16
        url = f"{os.environ['LENT_REDIS'].rpartition('/')[0]}/{number}"
        with redis.Redis.from_url(url) as client:
            client.flushdb()
        return url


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
    if name.startswith("docs/") and "::" in name and "[README.md]" not in name:
        return "the other pages are written for a Unix shell"
    return next(
        (why for why, some in LEFT_OUT.items() if any(fnmatchcase(name, each) for each in some.split())), None
    )


def pytest_ignore_collect(collection_path, config):
    return True if reason_against(collection_path.relative_to(config.rootpath).as_posix()) else None


def pytest_collection_modifyitems(items):
    for item in items:
        if why := reason_against(item.nodeid) or ("tab" in item.fixturenames and "it needs Chromium"):
            item.add_marker(pytest.mark.skip(why))
