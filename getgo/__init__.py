"""getgo: an asyncio web-scraping framework."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass

logging.getLogger("getgo").addHandler(logging.NullHandler())

# Names load on first use, so that `getgo --help` does not wait for aiohttp and lxml.
_HOMES = {
    "dom.node": "Node",
    "engine.api": "arun run start stream",
    "engine.crawl": "Crawl",
    "engine.runners": "ConcurrentRunner SequentialRunner",
    "errors": "ExtractError FetchError GetgoError Halt ItemError NoMatch ParseError RunFailed "
    "SelectorError Skip StatusError StorageError UsageError",
    "fetch.cookies": "CookieJar",
    "fetch.render": "Render",
    "fetch.request": "Request",
    "fetch.response": "Response",
    "items.marks": "KeepIfNone Key",
    "login": "Login",
    "pages.api": "acrawl crawl",
    "pages.fields": "ajax css js json param request xpath",
    "pages.model": "Link Model Page",
    "pages.rules": "load_rules",
    "plugins": "Plugin",
    "protocols": "Client Context Database Runner Storer Tx",
    "report": "Failure Report",
    "settings": "Settings",
    "discover.sitemap": "Sitemap",
    "discover.feed": "Feed",
    "tasks": "Group HTMLTask JSONTask StorableTask Task TextTask XMLTask",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'getgo' has no attribute {name!r}")
        return getattr(import_module(f"getgo.{_HOME_OF[name]}"), name)
