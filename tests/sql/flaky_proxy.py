"""A loopback TCP proxy in front of a test's PostgreSQL server, which loses what it is told to."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

COMMIT = b"COMMIT;\0"


class FlakyProxy:
    """Connect to `dsn`. `faults` counts the commits that it has spoilt."""

    def __init__(self, dsn):
        target = urlsplit(dsn)
        self._target = (target.hostname, target.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.dsn = dsn.replace(f":{target.port}/", f":{self._listener.getsockname()[1]}/")
        self.faults = 0
        self._plans = []
        self._stalled = threading.Lock()
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        _end(self._listener)
        self.drop()

    def lose_commit_reply(self):
        """The server gets the next COMMIT, and the client a closed connection in place of the reply."""
        self._plans.append(("reply", None))

    def lose_commit(self, then=None):
        """The next COMMIT never arrives. `then` is called, and only the client's side is closed."""
        self._plans.append(("request", then))

    def drop(self):
        """Close every connection now."""
        sockets, self._sockets = self._sockets, []
        _end(*sockets)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    _end(client)
                    continue
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [client, server]
                mute = threading.Event()
                for pump in (self._requests, self._replies):
                    threading.Thread(target=pump, args=(client, server, mute), daemon=True).start()

    def _requests(self, client, server, mute):
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                if data.endswith(COMMIT) and self._plans:
                    lost, then = self._plans.pop(0)
                    self.faults += 1
                    if lost == "request":
                        with self._stalled:
                            if then:
                                then()
                        return _end(client)
                    mute.set()
                server.sendall(data)
        return _end(client, server)

    def _replies(self, client, server, mute):
        with contextlib.suppress(OSError):
            while (data := server.recv(65536)) and not mute.is_set():
                client.sendall(data)
        with self._stalled:
            _end(client, server)


def _end(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
