"""Keeps a crawl of public sites away from loopback, private and link-local addresses."""

import socket
from contextlib import suppress

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.resolver import ThreadedResolver

from getgo.counts import SkipKind
from getgo.errors import Skip
from getgo.fetch.addresses import address_of, is_private, name_of
from getgo.settings import Settings

_MOST_REMEMBERED = 10_000


class Guard(AbstractResolver):
    """A private host may be reached if it is a start host, or if every start host is private.

    Under `private_hosts`, only those may be reached.
    It is the HTTP transport's resolver, so the addresses that it checks are the ones connected to.
    """

    def __init__(self, settings: Settings) -> None:
        self._is_strict = settings.private_hosts is not None
        self._off = settings.private and not self._is_strict
        self._proxied = bool(settings.proxies) and not self._is_strict
        self._public = self._is_strict
        self._private_starts = set(settings.private_hosts or ())
        self._public_starts: set[str] = set()
        self._screened: set[str] = set()
        # The first answer for a start host settles its kind, so that it cannot turn private later.
        self._unsettled: set[str] = set()

    def add_start(self, host: str) -> None:
        """Note a host that the user named."""
        if self._is_strict:
            return
        name = name_of(host)
        if is_private(name):
            self._private_starts.add(name)
        elif self._proxied or address_of(name):
            self._public = True
        elif not self._off and name not in self._private_starts and name not in self._public_starts:
            self._unsettled.add(name)

    def suspects(self, host: str) -> bool:
        """`check_literal` might refuse `host`."""
        name = name_of(host)
        return name not in self._private_starts and is_private(name)

    async def check_literal(self, host: str) -> None:
        """Raise `Skip` if `host` is a forbidden address or localhost. Other names pass."""
        if self.suspects(host) and not await self._allows(name := name_of(host)):
            raise self._refusal(name)

    async def check(self, host: str) -> list[str]:
        """For a transport that resolves names itself: the addresses of `host` that it may connect to.

        Raises `Skip` if any is forbidden. The list is empty where the transport is free to choose, as
        behind a proxy, which does its own look-ups. Raises `OSError` if the name does not resolve.
        """
        await self.check_literal(host)
        name = name_of(host)
        if self._off or self._proxied or address_of(name):
            return []
        found = await self._look_up(name)
        if any(is_private(each["host"]) for each in found) and not await self._allows(name):
            raise self._refusal(name)
        return [each["host"] for each in found]

    async def screen(self, host: str) -> None:
        """`check`, for a client that cannot be told where to connect: once a host, and not for a start."""
        if host not in self._screened and name_of(host) not in self._unsettled:
            with suppress(OSError, UnicodeError):
                await self.check(host)
            _remember(self._screened, host)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        """The addresses of the name `host` that may be reached. Raises `Skip` if there are none."""
        found = await self._look_up(host, port, family)
        public = [each for each in found if not is_private(each["host"])]
        if len(public) == len(found) or await self._allows(host):
            return found
        if not public:
            raise self._refusal(host)
        return public

    async def close(self) -> None:
        """It holds nothing."""

    async def _look_up(
        self, name: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        # The system's resolver, unlike c-ares, follows VPNs, mDNS and nsswitch as a browser does.
        found = await ThreadedResolver().resolve(name, port, family)
        if name in self._unsettled:
            self._unsettled.remove(name)
            if all(is_private(each["host"]) for each in found):
                self._private_starts.add(name)
            else:
                self._public = True
                _remember(self._public_starts, name)
        return found

    async def _allows(self, name: str) -> bool:
        if self._off or name in self._private_starts:
            return True
        while self._unsettled and not self._public:
            try:
                await self._look_up(next(iter(self._unsettled)))
            except (OSError, UnicodeError):
                return False
        return not self._public

    def _refusal(self, name: str) -> Skip:
        remedy = "private_hosts does not list it" if self._is_strict else "the setting private allows it"
        return Skip(SkipKind.PRIVATE, f"{name} is not on the public internet; {remedy}")


def _remember(names: set[str], name: str) -> None:
    if len(names) >= _MOST_REMEMBERED:
        names.clear()
    names.add(name)
