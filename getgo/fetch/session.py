"""One client with every policy, stacked in the order that they must apply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Self

from getgo.fetch.browser.client import BrowserClient
from getgo.fetch.guard import Guard
from getgo.fetch.policies.breaker import Breaker
from getgo.fetch.policies.identity import Identified, Identity
from getgo.fetch.policies.redirects import Redirected
from getgo.fetch.policies.retry import Retried
from getgo.fetch.policies.robots import Reader, RobotsObeyed
from getgo.fetch.policies.throttle import Pacer, Throttle
from getgo.fetch.transports import Transports
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client, SharedHostLimits, hook_of
from getgo.settings import Settings

if TYPE_CHECKING:
    from getgo.fetch.policies.relogin import LoggedIn


class Session:
    """The client of one run. Use it with `async with`. Raises `UsageError` for a setting that cannot work.

    A request passes, in order: its own plug-ins, the run's, the browser, the login, redirects, and then
    for each hop robots.txt, the cache, retries, the breaker, the throttle, the identity, proxies and the
    transport.
    """

    def __init__(self, settings: Settings, plugins: Sequence[object] = ()) -> None:
        self._closing = AsyncExitStack()
        self.guard = Guard(settings)
        self.identity = Identity(settings)
        self.cookies = self.identity.cookies
        self._logged_in: LoggedIn | None = None

        client: Client = self._owned(Transports(settings, self.guard))
        if settings.proxies:
            from getgo.fetch.policies.proxies import Proxied

            client = Proxied(client, settings)
        # Cookies are read below the throttle, as they may change while a request waits its turn.
        self.throttle = Throttle(Identified(client, self.identity), settings)
        self.breaker = Breaker(self.throttle, settings)
        client, self.robots = above_the_limits(self.breaker, self.throttle, settings)
        if self.robots:
            self._owned(self.robots)
        if settings.login:
            from getgo.fetch.policies.relogin import LoggedIn

            client = self._logged_in = LoggedIn(
                client, settings.login, self.identity.trusts, self.identity.grant
            )
        self._client = _wrapped(
            self._owned(BrowserClient(client, settings, self.cookies, self.identity.user_agent)), plugins
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._closing.aclose()

    async def fetch(self, request: Request, /) -> Response:
        """The final answer, whatever its status. Raises `FetchError`, `Skip` or `Halt`."""
        if request.plugins:
            return await _wrapped(self._client, request.plugins).fetch(request.derive(plugins=()))
        return await self._client.fetch(request)

    def add_start(self, request: Request) -> None:
        """Note a request that the user gave: its origin may have the user's headers and cookies."""
        self.guard.add_start(request.host)
        self.identity.add_start(request)

    def headers_for(self, request: Request) -> Mapping[str, str]:
        """The headers that `request` would be sent with now, cookies and credentials included."""
        return self.identity.headers_for(request)

    async def log_in(self) -> None:
        """Run `login`, if it is set. Raises `Halt` if the site refuses."""
        if self._logged_in:
            await self._logged_in.log_in()

    def share(self, host_limits: SharedHostLimits) -> None:
        """Obey the limits that other machines share, too."""
        self.throttle.host_limits = host_limits

    def _owned(self, client: Any) -> Any:
        self._closing.push_async_callback(client.aclose)
        return client


def above_the_limits(
    client: Client, throttle: Pacer, settings: Settings, reader: Reader | None = None
) -> tuple[Client, RobotsObeyed | None]:
    """`client` under retries, the cache, robots.txt and redirects. The second is to be closed."""
    client, robots = Retried(client, throttle, settings), None
    if settings.cache:
        from getgo.fetch.policies.cache import Cached

        client = Cached(client, settings)
    if settings.robots != "off":
        client = robots = RobotsObeyed(client, throttle, settings, reader)
    return Redirected(client), robots


def _wrapped(client: Client, plugins: Iterable[object]) -> Client:
    """`client` inside the plug-ins' wrappers, the first outermost."""
    for plugin in reversed(list(plugins)):
        if wrap := hook_of(plugin, "wrap"):
            client = wrap(client)
    return client
