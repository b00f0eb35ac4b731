"""The requests that a handler makes while it runs."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from getgo.errors import StatusError
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, Staged, Ticket
from getgo.secrets import Secrets
from getgo.settings import Settings


class Subrequests(Protocol):
    """Makes them here, or in the process that has the run's client."""

    async def fetch(self, request: Request, /) -> Response: ...

    async def download(self, request: Request, folder: str | Path, /) -> Path: ...


class LocalSubrequests:
    """Those of one attempt. `files` are its downloads."""

    def __init__(self, client: Client, settings: Settings, ticket: Ticket) -> None:
        self.files: list[Staged] = []
        self._client, self._settings, self._ticket = client, settings, ticket
        self._under_way: set[asyncio.Task[Any] | None] = set()

    async def fetch(self, request: Request, /) -> Response:
        with self._noted():
            response = await self._client.fetch(afresh(request, self._ticket, self._settings))
            await self.keep_picture(accepted(request, response))
            return response

    async def keep_picture(self, response: Response) -> None:
        """Make a download of the answer's screenshot, if it has one."""
        if response.picture:
            from getgo.fetch.download import keep_picture

            url = Secrets(self._settings.secrets).conceal(response.url)
            self.files.append(await keep_picture(url, *response.picture))
            response.screenshot, response.picture = self.files[-1].path, None

    async def download(self, request: Request, folder: str | Path, /) -> Path:
        from getgo.fetch.download import download

        with self._noted():
            self.files.append(
                await download(
                    self._client, afresh(request, self._ticket, self._settings), folder, self._settings
                )
            )
        return self.files[-1].path

    def close(self) -> None:
        """Discard `files`, and cancel what is under way: `gather` leaves the rest running when one fails."""
        for task in filter(None, self._under_way):
            task.cancel()
        for file in self.files:
            file.discard()

    @contextmanager
    def _noted(self) -> Iterator[None]:
        self._under_way.add(task := asyncio.current_task())
        try:
            yield
        finally:
            self._under_way.discard(task)


def afresh(request: Request, ticket: Ticket, settings: Settings) -> Request:
    """A retry or a second look must not be given the cached answer again."""
    again = ticket.retries or ticket.second_look or settings.retry_failed
    return request.derive(caching="refresh") if again and request.caching == "use" else request


def accepted(request: Request, response: Response) -> Response:
    """`response`, unless its status is outside 2xx and the request's `accept`. Raises `StatusError`."""
    if 200 <= response.status < 300 or response.status in request.accept:
        return response
    raise StatusError(response)


def only_reads(request: Request) -> bool:
    """Whether it may be sent again although it was answered."""
    return request.method == "GET" or request.idempotent
