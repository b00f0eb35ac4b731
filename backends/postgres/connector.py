"""Where connections come from: a DSN, or the user's own connection or pool."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlencode

import asyncpg
from asyncpg.exceptions import TargetServerAttributeNotMatched

from getgo.backends.postgres.address import ServerAddress, parse_address
from getgo.backends.postgres.catalog import PostgresTable
from getgo.backends.postgres.tls import context_for
from getgo.errors import StorageError, UsageError

if TYPE_CHECKING:
    from asyncpg.pool import PoolConnectionProxy

Source: TypeAlias = "str | asyncpg.Connection[Any] | asyncpg.Pool[Any] | PoolConnectionProxy[Any]"

OLDEST = 12
_LEAST_COMMAND_SECONDS = 10
_DAY = 24 * 3600


class Connector:
    """Lends one connection at a time. It closes only those that it opened.

    Raises `UsageError` for a connection string that cannot be used.
    """

    def __init__(self, source: Source, patience: float) -> None:
        if not isinstance(source, str | asyncpg.Connection | asyncpg.Pool):
            raise UsageError(
                f"PostgreSQL takes a URL, or an asyncpg connection or pool, not a {type(source).__name__}"
            )
        self.dsn = source if isinstance(source, str) else None
        self.patience = patience
        self.reached = False
        """It has connected since it was last closed, so a failure to connect may pass."""
        self.tables: dict[str, PostgresTable] = {}
        self._source: Any = source
        self._own: asyncpg.Connection[Any] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn = asyncio.Lock()
        self._address = None if self.dsn is None else parse_address(self.dsn)

    def __str__(self) -> str:
        return (
            f"PostgreSQL at {self._address.label}" if self._address and self._address.label else "PostgreSQL"
        )

    @property
    def renewable(self) -> bool:
        """A lost connection can be replaced."""
        return self.dsn is not None or isinstance(self._source, asyncpg.Pool)

    def turn(self) -> asyncio.Lock:
        """The lock to hold while using a connection. Raises `UsageError` if it belongs to another loop."""
        loop = asyncio.get_running_loop()
        # asyncpg has no public way to ask, and a query from the wrong loop would spoil the user's connection.
        if getattr(self._source, "_loop", loop) is not loop:
            raise UsageError(
                "this asyncpg connection or pool belongs to another event loop. "
                "Use `await arun(...)` in the loop that opened it, or pass a postgresql:// URL."
            )
        if loop is not self._loop:
            self.abandon()
            self._loop, self._turn = loop, asyncio.Lock()
        return self._turn

    async def acquire(self) -> Any:
        connection: Any
        if isinstance(self._source, asyncpg.Pool):
            connection = await self._source.acquire(timeout=self.patience)
        elif self._address is None:
            connection = self._source
        elif self._own is None or self._own.is_closed():
            connection = self._own = await self._connect(self._address)
        else:
            connection = self._own
        if (version := connection.get_server_version().major) < OLDEST:
            await self.release(connection)
            raise UsageError(f"{self} is version {version}, and getgo needs {OLDEST} or later")
        self.reached = True
        return connection

    async def _connect(self, address: ServerAddress) -> asyncpg.Connection[Any]:
        try:
            for host, port in address.hosts[:-1]:
                with suppress(OSError, asyncpg.CannotConnectNowError, TargetServerAttributeNotMatched):
                    return await self._connect_to(host, port, address)
            return await self._connect_to(*address.hosts[-1], address)
        except (OSError, asyncpg.PostgresError, TargetServerAttributeNotMatched) as error:
            if self.reached:
                raise
            raise StorageError(f"cannot connect to {self}: {str(error) or 'no answer'}") from None
        except (ValueError, OverflowError) as error:
            raise UsageError(f"cannot connect to {self}: {error}") from None

    async def _connect_to(
        self, host: str | None, port: int | None, address: ServerAddress
    ) -> asyncpg.Connection[Any]:
        async with asyncio.timeout(address.timeout):
            # Without named statements it also works through a pooler such as PgBouncer.
            return await asyncpg.connect(
                f"postgresql://?{urlencode(address.parameters)}",
                host=host,
                port=port,
                ssl=await context_for(host, port, address.parameters, address.binds_channel),
                timeout=_DAY,
                command_timeout=max(self.patience, _LEAST_COMMAND_SECONDS),
                statement_cache_size=0,
            )

    async def release(self, connection: Any) -> None:
        if isinstance(self._source, asyncpg.Pool):
            await self._source.release(connection)

    def abandon(self) -> None:
        """Drop the connection without a word to the server, which then rolls back."""
        own, self._own = self._own, None
        if own:
            with suppress(RuntimeError):  # Its loop is closed.
                own.terminate()

    async def aclose(self) -> None:
        if self._own and self._loop is asyncio.get_running_loop():
            async with self._turn:
                with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
                    await self._own.close(timeout=2)
        self.abandon()
        self.reached = False
        self.tables.clear()
