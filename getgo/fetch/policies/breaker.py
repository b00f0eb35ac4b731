"""Gives up on a host that hangs or bans, so that its remaining tasks fail at once."""

import math
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from getgo.errors import FetchError, Skip
from getgo.fetch.policies.throttle import Throttle
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings
from getgo.urls import origin_of

GIVEN_UP = "host given up"

_FURTHER_HANGS = 8
"""Pages that hang gather in a host's slots until they fill them all, so this many more must hang too."""
_REFUSALS, _REFUSALS_FROM_THE_START = 20, 100
# In units of `timeout`.
_PAUSES = (0, 1 / 60, 2 / 60, 4 / 60, 8 / 60)
_QUOTA_LASTS = 5
_HOSTS_KEPT = 4096


@dataclass(slots=True)
class _Streak:
    """What a host has failed at since it last answered."""

    since: float
    hung: set[str] = field(default_factory=set)
    refused: set[str] = field(default_factory=set)
    in_doubt: bool = False
    """A page that it once served is being asked for."""
    excused: int = 0
    """How many of the refusals proved to be the pages' own."""
    verdict: str = ""
    given_up_until: float = -math.inf


class Breaker:
    """Raises `FetchError` for `timeout` seconds after it gives a host up, and then tries it again.

    Pages may be forbidden one by one, so a host has banned us only if it also refuses what it once served.
    """

    def __init__(self, throttle: Throttle, settings: Settings) -> None:
        self._throttle = throttle
        self._timeout = settings.timeout
        self._most_hung = min(settings.per_host, settings.concurrency) + _FURTHER_HANGS
        self._streaks: dict[str, _Streak] = {}
        self._served: dict[str, Request] = {}

    async def fetch(self, request: Request, /) -> Response:
        host = request.host
        if (streak := self._streaks.get(host)) and streak.given_up_until > monotonic():
            raise FetchError(GIVEN_UP, request.url, streak.verdict, sent=False)
        try:
            response = await self._throttle.fetch(request)
        except FetchError as error:
            if error.cause == "timeout":
                self._note_hang(request)
            raise
        if response.status in (403, 429) and response.status not in request.accept:
            await self._note_refusal(request, response.status)
            return response
        self._streaks.pop(host, None)
        if response.status < 300 and request.method == "GET" and request.sink is None:
            if len(self._served) >= _HOSTS_KEPT:
                _forget_oldest(self._served)
            self._served[host] = request
        return response

    def _note_hang(self, request: Request) -> None:
        streak = self._streak(request.host)
        streak.hung.add(request.url)
        if len(streak.hung) >= self._most_hung:
            self._give_up(request.host, streak, f"{len(streak.hung)} URLs in a row timed out")

    async def _note_refusal(self, request: Request, status: int) -> None:
        streak, served = self._streak(request.host), self._served.get(request.host)
        streak.refused.add(request.url)
        enough = 2 * streak.excused + (_REFUSALS if served else _REFUSALS_FROM_THE_START)
        if streak.in_doubt or streak.given_up_until > monotonic() or len(streak.refused) < enough:
            return
        if status == 429 and monotonic() - streak.since < _QUOTA_LASTS * self._timeout:
            return  # The throttle is pacing it, and a quota may be renewed.
        streak.in_doubt = True
        try:
            witness = served or Request(origin_of(request.url) + "/robots.txt").derive(client=request.client)
            if await self._is_banned(witness, streak):
                verdict = f"it answered {status} to {len(streak.refused)} URLs in a row, and to {witness.url}"
                self._give_up(request.host, streak, verdict)
            else:
                streak.excused = len(streak.refused)
        finally:
            streak.in_doubt = False

    async def _is_banned(self, witness: Request, streak: _Streak) -> bool:
        """Ask for `witness` after each of some growing pauses, in which the host is left alone."""
        for pause in _PAUSES:
            self._throttle.hold(witness.host, pause * self._timeout)
            try:
                status = (await self._throttle.fetch(witness)).status
            except (FetchError, Skip):
                return False
            if status not in (403, 429) or self._streaks.get(witness.host) is not streak:
                return False
        return True

    def _give_up(self, host: str, streak: _Streak, why: str) -> None:
        streak.verdict = f"{why}. Try its tasks later, with retry_failed"
        streak.given_up_until = monotonic() + self._timeout
        self._throttle.turn_away(host, GIVEN_UP, streak.verdict)

    def _streak(self, host: str) -> _Streak:
        if host not in self._streaks:
            if len(self._streaks) >= _HOSTS_KEPT:
                _forget_oldest(self._streaks)
            self._streaks[host] = _Streak(monotonic())
        return self._streaks[host]


def _forget_oldest(by_host: dict[str, Any]) -> None:
    for host in list(by_host)[: len(by_host) // 2]:
        del by_host[host]
