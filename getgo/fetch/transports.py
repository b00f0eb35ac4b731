"""Hands each request to the transport that it, or the run, names."""

from typing import Any

from getgo.errors import UsageError
from getgo.fetch.guard import Guard
from getgo.fetch.http import HttpClient
from getgo.installed import load
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, Closable, Offline, offers
from getgo.settings import Settings


class Transports:
    """Makes each transport on first use, and lets no request past the guard.

    Raises `UsageError` at once if the run's own transport is unknown or not installed.
    """

    def __init__(self, settings: Settings, guard: Guard) -> None:
        self._settings = settings
        self._guard = guard
        self._made: dict[str, Any] = {}
        self._default: Client = settings.client
        self._offline = isinstance(settings.client, Offline)
        if isinstance(settings.client, str):
            self._default = self._named(settings.client)
        elif not offers(settings.client, Client):
            raise UsageError("setting client takes a name, or an object with an async fetch(request) method")

    async def fetch(self, request: Request, /) -> Response:
        if self._offline:
            return await self._default.fetch(request)
        name = request.client
        client = self._default if name is None else self._named(name)
        if self._guard.suspects(request.host):
            await self._guard.check_literal(request.host)
        if request.proxy and self._settings.private_hosts is not None:
            await self._guard.screen(request.host)
        if (name or self._settings.client) not in ("http", "curl"):
            await self._guard.screen(request.host)
        elif request.borrower and not request.paced and (response := await request.borrower()):
            return response
        return await client.fetch(request)

    async def aclose(self) -> None:
        """Close the transports made here. A user's own stays open."""
        while self._made:
            if offers(client := self._made.popitem()[1], Closable):
                await client.aclose()

    def _named(self, name: str) -> Client:
        client: Client | None = self._made.get(name)
        if client is None:
            client = self._made[name] = self._make(name)
        return client

    def _make(self, name: str) -> Any:
        if name == "http":
            return HttpClient(self._settings, self._guard)
        if name == "curl":
            from getgo.fetch.curl import CurlClient

            return CurlClient(self._settings, self._guard)
        return load("client", name)(self._settings)
