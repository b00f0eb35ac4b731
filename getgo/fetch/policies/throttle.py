"""Decides when each request may go on the wire."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from time import monotonic
from typing import Protocol

from getgo.errors import FetchError
from getgo.fetch.dates import read_http_date
from getgo.fetch.descriptors import spare_descriptors
from getgo.fetch.policies.lag import Lag
from getgo.fetch.policies.pace import Pace
from getgo.fetch.policies.stragglers import Stragglers
from getgo.messages.request import Request
from getgo.messages.response import Headers, Response
from getgo.protocols import Client, SharedHostLimits
from getgo.settings import Settings

LONGEST_HOLD = 600.0
"""While a Retry-After has more seconds than this to run, the host's requests fail instead of waiting."""

_HOSTS_KEPT = 2048
_STRAGGLERS_A_SLOT = 16


class Pacer(Protocol):
    """What the policies above a throttle tell it."""

    def slow_to(self, host: str, delay: float, /) -> None: ...

    def asleep(self) -> AbstractContextManager[None]: ...


class _Host(Pace):
    def __init__(self, per_host: int, delay: float) -> None:
        super().__init__(per_host, delay)
        self.active = 0
        self.timed_out = False
        """Its last request did."""
        self.queue: deque[tuple[str, asyncio.Future[None]]] = deque()
        self.timer: asyncio.TimerHandle | None = None


class Throttle:
    """Enforces `concurrency`, `per_host` and each host's pace. A slot is held only on the wire.

    A straggler keeps its place on its host, but gives the run's slot to the other hosts.
    """

    def __init__(self, client: Client, settings: Settings) -> None:
        self.waiting = 0
        """How many requests are asleep for their host's sake, or are stragglers."""
        self.on_wait: Callable[[], None] = lambda: None
        """Called when one falls asleep."""
        self.on_slow: Callable[[str], None] = lambda host: None
        """Called when a host is to be given less than before."""
        self.host_limits: SharedHostLimits | None = None
        self._client = client
        self._settings = settings
        self._free = settings.concurrency
        self._hosts: dict[str, _Host] = {}
        self._sweep_at = _HOSTS_KEPT
        self._starved: dict[_Host, None] = {}
        """The hosts that lack only one of the run's slots, in turn."""
        self._lenders = _Host(settings.concurrency, 0.0)
        """Stands for no host: the queue in which a slot that was lent is taken back."""
        self._lag = Lag(self._pass_stragglers)
        most = min(_STRAGGLERS_A_SLOT * (settings.concurrency - 1), spare_descriptors(settings.concurrency))
        self._stragglers = Stragglers(most)

    def slow_to(self, host: str, delay: float) -> None:
        """Keep at least `delay` seconds between requests to `host`."""
        known = self._hosts.get(host) or self._meet(host)
        if delay > known.delay:
            known.delay = delay
            self.on_slow(host)

    def hold(self, host: str, seconds: float) -> None:
        """Start no request to `host` for this long."""
        known = self._hosts.get(host) or self._meet(host)
        known.held_until = max(known.held_until, monotonic() + seconds)
        self.on_slow(host)

    def limit_of(self, host: str) -> int:
        """How many requests at once a host that has one in flight is given now."""
        return int(self._hosts[host].limit)

    def note_answer(self, host: str, started: float, seconds: float) -> None:
        """A slot that a worker process keeps has brought a good answer."""
        known, now = self._hosts.get(host) or self._meet(host), monotonic()
        known.served("", started, now)
        known.timed(seconds, started, now)

    def turn_away(self, host: str, cause: str, detail: str) -> None:
        """Fail the requests that are waiting for `host`."""
        while host in self._hosts and (queue := self._hosts[host].queue):
            url, turn = queue.popleft()
            if not turn.cancelled():
                turn.set_exception(FetchError(cause, url, detail, sent=False))

    @contextmanager
    def asleep(self) -> Iterator[None]:
        """Count the caller as `waiting`."""
        self.waiting += 1
        try:
            self.on_wait()
            yield
        finally:
            self.waiting -= 1

    async def fetch(self, request: Request, /) -> Response:
        host = self._hosts.get(request.host) or self._meet(request.host)
        now = monotonic()
        if (
            self._free > 0
            and not host.queue
            and host.active + 1 <= host.limit
            and host.opens_at(request.url) <= now
        ):
            self._take(host, now)
        else:
            await self._wait(host, request.url)
        try:
            if self.host_limits is None:
                return await self._send(host, request)
            return await self._send_in_common(self.host_limits, host, request)
        finally:
            self._release(host)

    async def _send(self, host: _Host, request: Request) -> Response:
        lag, stragglers = self._lag, self._stragglers
        started = host.last_start = monotonic()
        clock = lag.clock(started)
        lag.watchers += 1
        # A download is long by its nature, and holds a file too.
        if watched := None if request.sink else object():
            stragglers.watch(watched, clock, suspect=host.timed_out)
        try:
            paced = host.delay or host.gap
            response = await self._client.fetch(request.derive(paced=True) if paced else request)
        except FetchError as error:
            host.timed_out = error.cause == "timeout"
            if host.timed_out:
                host.timed(monotonic() - started, started, monotonic())
            raise
        finally:
            lag.watchers -= 1
            if watched and stragglers.release(watched):
                self.waiting -= 1
                self._free -= 1
        now, host.timed_out = monotonic(), False
        started, seconds = response.timing or (started, lag.clock(now) - clock)
        if response.status >= 400 and is_pushback(response):
            wait = retry_after(response.headers)
            host.refused(request.url, response.status, wait, started, now)
            self.on_slow(request.host)
            if self.host_limits and (wait or host.gap):
                self.host_limits.hold(
                    request.host, min(max(host.held_until - now, 0), LONGEST_HOLD), host.gap
                )
        else:
            host.served(request.url, started, now)
            if watched:
                host.timed(seconds, started, now)
                stragglers.answered(seconds)
        return response

    def _pass_stragglers(self) -> None:
        if found := self._stragglers.find(self._lag.clock(monotonic())):
            self._free += found
            self.waiting += found
            self._feed_starved()
            self.on_wait()

    async def _send_in_common(self, host_limits: SharedHostLimits, host: _Host, request: Request) -> Response:
        """Wait for the other machines too, lending the run's slot to other hosts meanwhile."""
        self._release(self._lenders)
        lent = True
        try:
            with self.asleep():
                await host_limits.enter(request.host, int(host.limit), max(host.delay, host.gap))
            try:
                await self._wait(self._lenders, request.url)
                lent = False
                return await self._send(host, request)
            finally:
                host_limits.leave(request.host)
        finally:
            if lent:
                self._take(self._lenders, monotonic())

    async def _wait(self, host: _Host, url: str) -> None:
        turn = asyncio.get_running_loop().create_future()
        host.queue.append((url, turn))
        self._admit(host)
        try:
            if turn.done() or host in self._starved:
                await turn
            else:
                with self.asleep():
                    await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and turn.exception() is None:
                self._release(host)
            raise

    def _take(self, host: _Host, now: float) -> None:
        self._free -= 1
        host.active += 1
        host.last_start = now

    def _release(self, host: _Host) -> None:
        self._free += 1
        host.active -= 1
        if self._starved:
            self._feed_starved()
        if host.queue:
            self._admit(host)

    def _feed_starved(self) -> None:
        while self._starved and self._free > 0:
            host = next(iter(self._starved))
            del self._starved[host]
            self._admit(host)

    def _admit(self, host: _Host) -> None:
        """Start what may start of the host's queue, and arrange to be called again for the rest."""
        while host.queue:
            url, turn = host.queue[0]
            now = monotonic()
            if turn.cancelled():
                pass
            elif (held := host.held_until - now) > LONGEST_HOLD:
                detail = f"the host asks for a rest of {held:,.0f} s, and the limit is {LONGEST_HOLD:g} s"
                turn.set_exception(FetchError("long Retry-After", url, detail, sent=False))
            elif host.active + 1 > host.limit:
                return
            elif (wait := host.opens_at(url) - now) > 0:
                if host.timer:
                    host.timer.cancel()
                host.timer = turn.get_loop().call_later(max(wait, 0.001), self._admit, host)
                return
            elif self._free <= 0:
                self._starved[host] = None
                return
            else:
                self._take(host, now)
                turn.set_result(None)
            host.queue.popleft()

    def _meet(self, name: str) -> _Host:
        if len(self._hosts) >= self._sweep_at:
            now = monotonic()
            self._hosts = {
                name: host
                for name, host in self._hosts.items()
                if host.active or host.queue or host.opens_at("") > now
            }
            self._sweep_at = 2 * len(self._hosts) + _HOSTS_KEPT
        settings = self._settings
        host = self._hosts[name] = _Host(min(settings.per_host, settings.concurrency), settings.delay)
        return host


def is_pushback(response: Response) -> bool:
    """Whether an answer with an error status asks for less load."""
    return response.status in (429, 503) or "Retry-After" in response.headers


def retry_after(headers: Headers) -> float | None:
    """The seconds that Retry-After asks for. A date is read by the server's own clock, if it gives that."""
    value = headers.get("Retry-After", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    until = read_http_date(value)
    return None if until is None else max(0, until - (read_http_date(headers.get("Date", "")) or time.time()))
