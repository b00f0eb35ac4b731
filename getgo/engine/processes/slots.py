"""How a worker stays within the run's limits: each request goes on a slot of the first process's throttle.

Asking for one costs as much as a small page. So while a host answers well and quickly and requests wait for
it, a worker keeps its share of the slots for a moment, and sends request after request on them.
"""

import asyncio
import random
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from getgo.engine.processes.channel import Channel, portable
from getgo.fetch.policies.lag import Lag
from getgo.fetch.policies.throttle import is_pushback
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings

_TERMS = (0.2, 0.6)
"""Seconds for which a slot is kept. They vary, so that the slots do not all fall due together."""
_QUICK = 0.05
_SENT = frozenset(
    "url host route method headers body idempotent timeout found referer markup max_body caching".split()  # noqa: SIM905
)
_FOR_THE_THROTTLE = ("Retry-After", "Date")

Timing = tuple[float, float]
"""When a request was sent, by the clock that all processes share, and how many seconds it took."""


@dataclass(slots=True, eq=False)
class _Loan:
    number: int
    share: int
    """How many of the host's slots a worker may keep."""
    due: float
    last: tuple[str, int, Timing] | None = None
    """The URL, status and timing of its last answer, if the first process has not been told of that."""


@dataclass(slots=True)
class _Lane:
    """This worker's slots on one host, and the requests that wait for them."""

    claims: int = 0
    """Slots that it holds or has asked for."""
    kept: set[_Loan] = field(default_factory=set)
    waiting: deque[asyncio.Future[_Loan | None]] = field(default_factory=deque)

    def wake(self, loan: _Loan | None) -> bool:
        """Give the first that waits a slot, or with None its turn to ask for one. False if none waits."""
        while self.waiting:
            if not (turn := self.waiting.popleft()).done():
                turn.set_result(loan)
                return True
        return False


class Slots:
    """Takes the place of the breaker and the throttle, above `client`."""

    def __init__(self, client: Client, parent: Channel, settings: Settings) -> None:
        self._client, self._parent = client, parent
        self._per_host = min(settings.per_host, settings.concurrency)
        self._may_keep = settings.concurrency // settings.workers
        self._lanes: dict[str, _Lane] = {}
        self._lag = Lag()

    async def fetch(self, request: Request, /) -> Response:
        host, lag = request.host, self._lag
        loan = await self._wait_for_slot(request)
        if isinstance(loan, Response):
            return loan
        if loan.last:
            self._parent.news("note_answers").setdefault(host, []).append(loan.last[2])
            loan.last = None
        clock = lag.clock(started := monotonic())
        try:
            response = await self._client.fetch(request)
        except BaseException as error:
            ending = portable(error) if isinstance(error, Exception) else None
            self._give_back(host, loan, request.url, ending)
            raise
        now, status = monotonic(), response.status
        timing = started, lag.clock(now) - clock
        if status >= 400 and (status == 403 or is_pushback(response)):
            headers = {name: response.headers[name] for name in _FOR_THE_THROTTLE if name in response.headers}
            self._give_back(host, loan, request.url, (status, timing, headers))
            self.recall(host)
            self._parent.flush()
        else:
            loan.last = request.url, status, timing
            if not (now < loan.due and timing[1] < _QUICK and self._pass_on(host, loan)):
                self._return(host, loan)
        return response

    def recall(self, host: str) -> None:
        """Send no more on the slots that are kept for `host`."""
        for loan in self._lanes[host].kept if host in self._lanes else ():
            loan.due = 0.0

    def slow_to(self, host: str, delay: float, /) -> None:
        self._parent.tell("slow_to", host, delay)
        self.recall(host)

    @contextmanager
    def asleep(self) -> Iterator[None]:
        self._parent.tell("note_sleep", True)
        try:
            yield
        finally:
            self._parent.tell("note_sleep", False)

    async def _wait_for_slot(self, request: Request) -> _Loan | Response:
        """A slot; or the answer, if the first process has sent it, as it does where a host is paced."""
        host = request.host
        while (lane := self._lanes.get(host)) and lane.claims >= self._per_host:
            lane.waiting.append(turn := asyncio.get_running_loop().create_future())
            try:
                if loan := await (turn if lane.kept else self._asleep_until(turn)):
                    return loan
            except asyncio.CancelledError:
                if not turn.cancelled() and (loan := turn.result()):
                    self._return(host, loan)
                elif not turn.cancelled():
                    lane.wake(None)
                raise
        self._lanes.setdefault(host, _Lane()).claims += 1
        promise, lent = self._parent.expect(), None
        self._parent.start(promise.number, "lend", promise.number, fields_of_request(request))
        try:
            lent = await self._parent.wait(promise)
        finally:
            if type(lent) is not int:
                self._end_claim(host)
        if isinstance(lent, Response):
            return lent
        self._lag.watchers += 1
        return _Loan(promise.number, lent, monotonic() + random.uniform(*_TERMS))

    async def _asleep_until(self, turn: asyncio.Future[_Loan | None]) -> _Loan | None:
        with self.asleep():
            return await turn

    def _pass_on(self, host: str, loan: _Loan) -> bool:
        """Give the slot to a request that waits, if one does and it is within this worker's share."""
        lane = self._lanes[host]
        if not ((loan in lane.kept or (self._may_keep and len(lane.kept) < loan.share)) and lane.wake(loan)):
            return False
        self._may_keep -= loan not in lane.kept
        lane.kept.add(loan)
        self._parent.is_busy = True
        return True

    def _return(self, host: str, loan: _Loan) -> None:
        assert loan.last
        url, status, timing = loan.last
        self._give_back(host, loan, url, (status, timing, {}))

    def _give_back(self, host: str, loan: _Loan, url: str, ending: object) -> None:
        """`ending` is the status, timing and headers of the last answer; or an error; or None."""
        if ending is None:
            self._parent.cancel(loan.number)
        else:
            self._parent.tell("take_back", loan.number, url, ending)
        self._lag.watchers -= 1
        self._may_keep += loan in self._lanes[host].kept
        self._lanes[host].kept.discard(loan)
        self._end_claim(host)

    def _end_claim(self, host: str) -> None:
        lane = self._lanes[host]
        lane.claims -= 1
        lane.wake(None)
        if not (lane.claims or lane.waiting):
            del self._lanes[host]


def fields_of_request(request: Request) -> dict[str, Any]:
    """What another process needs of it. Any attribute of the user's own might not pickle."""
    fields = {name: value for name, value in vars(request).items() if name in _SENT}
    if request.accept:
        fields["accept"] = tuple(request.accept)
    return fields
