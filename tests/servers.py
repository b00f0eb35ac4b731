"""Throwaway PostgreSQL and Redis servers on loopback, which tests may crash and restart."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from glob import glob

import pytest


def need(program, package, *folders):
    """The path of `program`, looked for first in the folders of GETGO_SERVERS.

    Without it the test is skipped, or fails if GETGO_NO_SKIP is set.
    """
    folders = filter(None, [os.environ.get("GETGO_SERVERS"), *folders, os.environ["PATH"]])
    path = shutil.which(program, path=os.pathsep.join(folders))
    if path is None:
        missing(program, package)
    return path


def missing(what, package):
    give_up = pytest.fail if os.environ.get("GETGO_NO_SKIP") else pytest.skip
    give_up(f"{what} is missing; install it with: sudo apt-get install {package}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, seconds=30):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


class Server:
    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="getgo-test-")
        self.port = free_port()
        self.prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass


class PostgresServer(Server):
    def __init__(self):
        initdb = need("initdb", "postgresql", *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True))
        self._programs = os.path.dirname(os.path.realpath(initdb))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._numbers = itertools.count()

    def prepare(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def crash(self):
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", name)
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [os.path.join(self._programs, program), *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


class RedisServer(Server):
    def __init__(self, *options):
        self._program = need("redis-server", "redis-server")
        self._options = options or ("--appendonly", "yes", "--appendfsync", "always")

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(
            [*command, *self._options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_for_port(self.port)

    def crash(self):
        self._process.kill()
        self._process.wait()

    def emptied(self):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.flushall()
        return self.url
