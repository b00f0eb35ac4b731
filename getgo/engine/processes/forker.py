"""A small process that forks the workers, and ends them when its own parent has gone."""

import asyncio
import gc
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial

_GRACE = 0.3
"""Seconds that workers have to end by themselves."""


class Forker:
    """Forks at once, so that every worker starts from the program as it is now, whenever it is made."""

    def __init__(self, serve: Callable[[socket.socket], None]) -> None:
        self._line, theirs = socket.socketpair()
        parent = os.getpid()
        self._pid = _fork(lambda: _oversee(theirs, parent, serve), closing=self._line)
        theirs.close()

    def spawn(self) -> socket.socket:
        """A socket to a new process, which calls `serve` with the other end."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._line, [b"+"], [theirs.fileno()])
        return ours

    async def close(self) -> None:
        with self._line, suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        with suppress(ChildProcessError):
            while not os.waitpid(self._pid, os.WNOHANG)[0]:
                await asyncio.sleep(0.005)


def _fork(work: Callable[[], None], closing: socket.socket) -> int:
    _flush()
    if pid := os.fork():
        return pid
    try:
        closing.close()
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        _flush()
        os._exit(0)


def _oversee(line: socket.socket, parent: int, serve: Callable[[socket.socket], None]) -> None:
    signal.set_wakeup_fd(-1)
    # A terminal sends these to the whole process group. Only the parent is to act on them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    gc.freeze()
    workers: set[int] = set()
    while os.getppid() == parent:
        workers = _living(workers)
        if select.select([line], [], [], 0.2)[0]:
            _, handles, _, _ = socket.recv_fds(line, 1, 1)
            if not handles:
                break
            with socket.socket(fileno=handles[0]) as channel:
                workers.add(_fork(partial(serve, channel), closing=line))
    deadline = time.monotonic() + _GRACE
    while (workers := _living(workers)) and time.monotonic() < deadline:
        time.sleep(0.005)
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _living(pids: set[int]) -> set[int]:
    return {pid for pid in pids if not os.waitpid(pid, os.WNOHANG)[0]}


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
