"""Starting and restarting Chromium."""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from functools import partial

from playwright.async_api import Browser, Error, Playwright, async_playwright

from getgo.errors import FetchError, Halt
from getgo.fetch.browser.network import Network
from getgo.fetch.browser.program import find_chromium
from getgo.fetch.browser.tab import Crashed, Tab, first_line
from getgo.fetch.cookies import CookieJar
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings

log = logging.getLogger("getgo")

_FEATURES_OFF = """
    WebUIOmniboxPopup WebUIOmniboxAimPopup RenderDocument SpareRendererForSitePerProcess
    AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync
    DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter
    OptimizationHints PaintHolding ThirdPartyStoragePartitioning Translate"""
"""The first line saves work for each window and page. The rest is from Playwright's own list.

Chromium reads only the last such list, so those have to be repeated.
"""
_FLAGS = (
    "--disable-features=" + ",".join(_FEATURES_OFF.split()),
    "--disable-background-networking",
    # What is not routed through getgo, such as a WebSocket or a preconnect, reaches nothing: not even an IP.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_CLOSE_SECONDS = 10
_OPENING, _LAST_OPENING = 5.0, 20.0
"""Opening a page needs no network, and hangs with no crash event if it is given a renderer that has died."""


class Chromium:
    """One browser, started for the first page and again after a crash."""

    def __init__(self, client: Client, settings: Settings, jar: CookieJar, user_agent: str | None) -> None:
        self._settings, self._user_agent = settings, user_agent
        self._program = find_chromium(settings.chromium)
        self._network_for = partial(Network, client, jar)
        self._starting = asyncio.Lock()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._network: Network | None = None

    async def render(self, request: Request, document: Response, render: Render) -> Response:
        """`document` as its scripts leave it. A crash is retried `retries` times."""
        timeout = request.timeout or self._settings.timeout
        for left in reversed(range(self._settings.retries + 1)):
            opening = _OPENING if left else _LAST_OPENING
            try:
                return await Tab(await self._running(), request, render, document, opening).read(timeout)
            except Crashed:
                log.warning("the browser crashed on %s", document.url)
        raise FetchError("browser crashed", document.url, transient=True)

    async def aclose(self) -> None:
        playwright, browser = self._playwright, self._browser
        self._playwright = self._browser = self._network = None
        for close in (browser and browser.close, playwright and playwright.stop):
            if close:
                with suppress(Exception):  # Either may be dead already.
                    await asyncio.wait_for(close(), _CLOSE_SECONDS)

    async def _running(self) -> Network:
        async with self._starting:
            if not (self._network and self._browser and self._browser.is_connected()):
                await self.aclose()
                try:
                    self._network = await self._start()
                except Error as error:
                    raise Halt(f"{self._program} did not start: {first_line(error)}") from error
            return self._network

    async def _start(self) -> Network:
        self._playwright = await async_playwright().start()
        launch = partial(
            self._playwright.chromium.launch, executable_path=self._program, args=_FLAGS, handle_sigint=False
        )
        if sys.platform == "win32" or os.geteuid() != 0:  # Chromium has no sandbox for root.
            try:
                self._browser = await launch(chromium_sandbox=True)
            except Error:
                log.warning("Chromium's sandbox does not work on this system; going on without it")
        self._browser = self._browser or await launch()
        context = await self._browser.new_context(
            user_agent=self._user_agent, service_workers="block", accept_downloads=False
        )
        network = self._network_for(context, await self._browser.new_browser_cdp_session())
        await network.intercept()
        return network
