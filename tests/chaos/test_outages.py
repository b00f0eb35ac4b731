"""Paused workers, lost replies and crashed servers, with two workers on one crawl."""

import signal
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from servers import PostgresServer, RedisServer

pytestmark = pytest.mark.parametrize("kind", ["postgres", "redis"])


class LossyLink:
    """A TCP relay to the server at `url`, which can let a request through and lose its reply."""

    def __init__(self, url):
        self.lost = threading.Event()
        self._cues = None
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_reply(self, *cues):
        """Wait for a connection to send each of `cues` in turn, and cut it when the last is answered."""
        self.lost.clear()
        self._cues = cues
        return self.lost.wait(10)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server, doomed = socket.create_connection(("127.0.0.1", self._port)), threading.Event()
                for relay in (self._requests, self._replies):
                    threading.Thread(target=relay, args=(client, server, doomed), daemon=True).start()

    def _requests(self, client, server, doomed):
        seen = 0
        with suppress(OSError), server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := client.recv(2**16):
                cues = self._cues
                seen = seen + (cues[seen % len(cues)] in data) if cues else 0
                if cues and seen == len(cues):
                    self._cues = None
                    doomed.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _replies(self, client, server, doomed):
        with suppress(OSError), client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := server.recv(2**16)) and not doomed.is_set():
                client.sendall(data)
            if doomed.is_set():
                self.lost.set()
            client.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def lossy():
    links = []
    yield lambda url: links.append(LossyLink(url)) or links[-1]
    for link in links:
        link.close()


def test_a_worker_paused_past_its_lease_doubles_nothing_and_carries_on(
    trial, dsn, redis_url, kind, faults, totals
):
    trial.aim(dsn, dsn if kind == "postgres" else redis_url, lease=1)
    workers = trial.start(), trial.start()
    for _ in trial.moments(faults // 2):
        paused = trial.random.choice(workers)
        paused.send_signal(signal.SIGSTOP)
        trial.maze.open = False
        time.sleep(2)
        # The other worker now does some of the paused one's tasks, and the two race for the rest.
        trial.maze.open = True
        time.sleep(0.1)
        paused.send_signal(signal.SIGCONT)
        totals["pauses"] += 1
    trial.finish(*workers)
    trial.compare()


def test_a_worker_that_wakes_after_the_end_doubles_nothing(trial, dsn, redis_url, kind, totals):
    trial.aim(dsn, dsn if kind == "postgres" else redis_url, lease=1)
    paused = trial.start()
    for _ in trial.moments(1):
        paused.send_signal(signal.SIGSTOP)
    trial.finish(trial.start())
    paused.send_signal(signal.SIGCONT)
    totals["pauses"] += 1
    trial.finish(paused)
    trial.compare()


def test_lost_replies_lose_and_double_nothing(trial, dsn, redis_url, kind, lossy, faults, totals):
    postgres, redis = lossy(dsn), lossy(redis_url)
    if kind == "postgres":
        trial.aim(postgres.url, postgres.url)
        cues = [(postgres, b"WITH ended", b"COMMIT"), (postgres, b"WITH rooms", b"COMMIT")]
    else:
        trial.aim(postgres.url, redis.url)
        cues = [(postgres, b"INSERT INTO getgo_notes", b"COMMIT"), (redis, b"write"), (redis, b"claim")]
    worker = trial.start()
    for number in range(max(faults, len(cues))):
        link, *words = cues[number % len(cues)]
        assert link.lose_reply(*words), worker.log.read_text()
        totals["lost replies"] += 1
    trial.finish(worker)
    trial.compare()


def test_crashed_servers_are_ridden_out(trial, kind, faults, totals):
    with PostgresServer() as postgres, RedisServer() as redis:
        dsn = postgres.new_database()
        trial.aim(dsn, dsn if kind == "postgres" else redis.url)
        workers = trial.start(), trial.start()
        for number, _ in enumerate(trial.moments(faults)):
            server = redis if kind == "redis" and number % 2 else postgres
            server.crash()
            trial.maze.open = False
            time.sleep(0.2)
            server.start()
            trial.maze.open = True
            totals["server crashes"] += 1
        trial.finish(*workers)
        trial.compare()


def test_two_machines_keep_per_host_together(trial, site, dsn, redis_url, kind):
    trial.aim(dsn, dsn if kind == "postgres" else redis_url, per_host=3)
    trial.finish(trial.start(), trial.start())
    trial.compare()
    assert site.most_in_flight == 3
