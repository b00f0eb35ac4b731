"""What a worker gets from the first process's session: slots, robots.txt rules and addresses."""

import asyncio
import socket
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from getgo.engine.processes.answers import RingReader
from getgo.engine.processes.channel import Channel
from getgo.engine.processes.cookies import Changes
from getgo.engine.processes.slots import Timing
from getgo.engine.subrequests import Subrequests
from getgo.fetch.session import Session
from getgo.messages.request import Request, request_with
from getgo.messages.response import Response


class Lender(Channel):
    """The line to one worker, which calls the public methods below by name."""

    ring: RingReader

    def __init__(
        self,
        session: Session,
        workers: int,
        on_cookies: Callable[["Lender", Changes], None],
        on_end: Callable[["Lender"], None],
    ) -> None:
        super().__init__(self)
        self.jobs: dict[int, str] = {}
        """By the number of its call, each task that it has; with its host, if it is to fetch it too."""
        self.subrequests: dict[int, Subrequests] = {}
        self._session, self._workers, self._on_cookies, self._on_end = session, workers, on_cookies, on_end
        self._loans: dict[int, tuple[Request, asyncio.Future[Response]]] = {}
        self._held = Counter[str]()
        self._sleepers: list[AbstractContextManager[None]] = []

    async def lend(self, number: int, fields: dict[str, Any]) -> Response | None:
        """Take the request through the breaker and the throttle, for which the whole loan is one request."""
        request = request_with(fields)
        request.borrower = partial(self._hand_over, number, request)
        try:
            return await self._session.breaker.fetch(request)
        finally:
            request.borrower = None  # The breaker may send it again.

    async def _hand_over(self, number: int, request: Request) -> Response | None:
        host, throttle = request.host, self._session.throttle
        request.borrower, limit = None, throttle.limit_of(host)
        if self._held[host] >= limit - 1 > 0:
            return None  # With all of a host's slots, a worker that a handler blocks would stop the others.
        ended: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
        self._loans[number] = request, ended
        self._held[host] += 1
        # Other machines have a say in each request.
        self.give(number, 0 if throttle.host_limits else limit // self._workers)
        try:
            return await ended
        finally:
            del self._loans[number]
            self._held[host] -= 1
            if not self._held[host]:
                del self._held[host]

    def take_back(
        self, number: int, url: str, ending: tuple[int, Timing, dict[str, str]] | Exception
    ) -> None:
        request, ended = self._loans[number]
        request.url = url
        if ended.done():
            pass
        elif isinstance(ending, Exception):
            ended.set_exception(ending)
        else:
            response = Response(url, ending[0], ending[2])
            response.timing = ending[1]
            ended.set_result(response)

    def note_answers(self, times: Mapping[str, list[Timing]]) -> None:
        for host, each in times.items():
            for timing in each:
                self._session.throttle.note_answer(host, *timing)

    def note_headers(self, sent: Iterable[Iterable[tuple[str, str]]]) -> None:
        self._session.identity.sent.extend(map(dict, sent))

    def note_sleep(self, begins: bool) -> None:
        if begins:
            self._sleepers.append(self._session.throttle.asleep())
            self._sleepers[-1].__enter__()
        else:
            self._sleepers.pop().__exit__(None, None, None)

    def slow_to(self, host: str, delay: float) -> None:
        self._session.throttle.slow_to(host, delay)

    def take_cookies(self, changes: Changes) -> None:
        self._on_cookies(self, changes)

    async def read_robots(self, origin: str) -> object:
        """In a list, since an error alone would be raised."""
        assert self._session.robots
        return [await self._session.robots.rules_of(origin)]

    async def resolve(self, host: str, port: int, family: socket.AddressFamily) -> object:
        return await self._session.guard.resolve(host, port, family)

    async def subrequest(self, number: int, request: Request, folder: str | Path | None) -> object:
        while number in self.jobs and number not in self.subrequests:
            await asyncio.sleep(0)  # The task's answer has only just come.
        subrequests = self.subrequests[number]
        return await (subrequests.fetch(request) if folder is None else subrequests.download(request, folder))

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._on_end(self)
        while self._sleepers:
            self.note_sleep(False)
