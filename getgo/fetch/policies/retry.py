"""Tries again after a fault that may pass."""

import asyncio
import logging
import random

from getgo.errors import FetchError
from getgo.fetch.policies.throttle import Pacer
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings

_log = logging.getLogger("getgo")

_REPEATABLE = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
_NOT_ACTED_ON = (408, 429)


class Retried:
    """After the last try, its error is raised or its response returned."""

    def __init__(self, client: Client, throttle: Pacer, settings: Settings) -> None:
        self._client = client
        self._throttle = throttle
        self._retries = settings.retries

    async def fetch(self, request: Request, /) -> Response:
        tried = 0
        while True:
            try:
                response = await self._client.fetch(request)
            except FetchError as error:
                if (
                    tried == self._retries
                    or not error.transient
                    or (error.sent and not is_repeatable(request))
                ):
                    raise
                cause = error.cause
            else:
                if response.status < 408 or tried == self._retries or not _may_pass(request, response.status):
                    return response
                cause = f"HTTP {response.status}"
            _log.debug("retrying %s after %s", request.url, cause)
            with self._throttle.asleep():
                await asyncio.sleep(back_off(tried))
            tried += 1


def back_off(tried: int) -> float:
    """Seconds to wait: about a quarter, doubling with each retry up to about 30."""
    return 0.25 * 2.0 ** min(tried, 7) * random.uniform(0.75, 1.25)


def is_repeatable(request: Request) -> bool:
    """It may be sent again though it may have reached the server."""
    return request.idempotent or request.method in _REPEATABLE


def _may_pass(request: Request, status: int) -> bool:
    if status in request.accept:
        return False
    return status in _NOT_ACTED_ON or (500 <= status < 600 and is_repeatable(request))
