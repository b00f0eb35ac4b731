"""Rendering pages in headless Chromium, which has no network of its own.

The page and everything that it asks for are fetched by the client below. So every policy, from robots.txt to
proxies and the cache, holds for the browser without being written again.
"""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from getgo.errors import require
from getgo.messages.render import Render
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings

if TYPE_CHECKING:
    from getgo.fetch.browser.process import Chromium
    from getgo.fetch.browser.templates import PageTemplates
    from getgo.fetch.cookies import CookieJar

TABS = 8
"""The most pages that are open at once."""


class BrowserClient:
    """Renders the HTML answers of `client`, where the request or the run asks for that.

    Raises `UsageError` if Playwright or Chromium is missing, and `Halt` if Chromium does not start.
    """

    def __init__(self, client: Client, settings: Settings, jar: CookieJar, user_agent: str | None = None):
        self._client, self._settings, self._jar, self._user_agent = client, settings, jar, user_agent
        self._default = Render.of(settings.render)
        self._tabs = asyncio.Semaphore(TABS)
        self._chromium: Chromium | None = None
        self._templates: PageTemplates | None = None
        if self._default and not self._default.auto:
            self._chromium = self._prepare()

    async def fetch(self, request: Request, /) -> Response:
        render = Render.of(request.render) if request.render is not None else self._default
        if request.render is True:
            render = self._default or render
        if render is None or request.sink:
            return await self._client.fetch(request)
        is_auto = render.auto and request.render is not True and not request.route.strip("#!/")
        if not is_auto:
            self._chromium = self._chromium or self._prepare()
        response = await self._client.fetch(request.derive(render=False))
        wanted = 200 <= response.status < 300 or response.status in request.accept
        if not (wanted and response.body and response.may_be_html):
            return response
        if is_auto and not self._is_built_by_scripts(response):
            return response
        self._chromium = self._chromium or self._prepare()
        async with self._tabs:
            return await self._chromium.render(request, response, render)

    async def aclose(self) -> None:
        if self._chromium:
            await self._chromium.aclose()

    def _is_built_by_scripts(self, response: Response) -> bool:
        """As far as is known before it is read. The engine learns more from what its handler lacks."""
        if self._templates is None:
            from getgo.fetch.browser.templates import PageTemplates

            self._templates = PageTemplates(self._settings.parser)
        template = self._templates.of(response)
        if template and template.needs_browser:
            return True
        response.template = template
        return False

    def _prepare(self) -> Chromium:
        require("playwright", "browser", "render")
        from getgo.fetch.browser.process import Chromium

        return Chromium(self._client, self._settings, self._jar, self._user_agent)
