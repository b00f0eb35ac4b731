"""getgo: an asyncio web-scraping framework."""

import logging
from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from getgo.counts import SkipKind as SkipKind
    from getgo.discover.feed import Feed as Feed
    from getgo.discover.sitemap import Sitemap as Sitemap
    from getgo.dom.forms.form import Form as Form
    from getgo.dom.node import Node as Node
    from getgo.engine.api import arun as arun
    from getgo.engine.api import run as run
    from getgo.engine.api import start as start
    from getgo.engine.api import stream as stream
    from getgo.engine.attempt import Attempt as Attempt
    from getgo.engine.crawl import Crawl as Crawl
    from getgo.engine.runners import ConcurrentRunner as ConcurrentRunner
    from getgo.engine.runners import SequentialRunner as SequentialRunner
    from getgo.errors import ExtractError as ExtractError
    from getgo.errors import FetchError as FetchError
    from getgo.errors import GetgoError as GetgoError
    from getgo.errors import Halt as Halt
    from getgo.errors import ItemError as ItemError
    from getgo.errors import NoMatch as NoMatch
    from getgo.errors import ParseError as ParseError
    from getgo.errors import ReceiptsExist as ReceiptsExist
    from getgo.errors import RunFailed as RunFailed
    from getgo.errors import SelectorError as SelectorError
    from getgo.errors import Skip as Skip
    from getgo.errors import StatusError as StatusError
    from getgo.errors import StorageError as StorageError
    from getgo.errors import UnexpectedPage as UnexpectedPage
    from getgo.errors import UsageError as UsageError
    from getgo.fetch.cookies import CookieJar as CookieJar
    from getgo.items.marks import KeepIfNone as KeepIfNone
    from getgo.items.marks import Key as Key
    from getgo.login import Login as Login
    from getgo.messages.render import Render as Render
    from getgo.messages.request import Request as Request
    from getgo.messages.response import Response as Response
    from getgo.pages.api import Scraper as Scraper
    from getgo.pages.api import acrawl as acrawl
    from getgo.pages.api import crawl as crawl
    from getgo.pages.model import Model as Model
    from getgo.pages.model import Page as Page
    from getgo.pages.read.part import Part as Part
    from getgo.pages.rules import Rules as Rules
    from getgo.pages.rules import load_rules as load_rules
    from getgo.pages.spec.fields import ajax as ajax
    from getgo.pages.spec.fields import column as column
    from getgo.pages.spec.fields import content as content
    from getgo.pages.spec.fields import count as count
    from getgo.pages.spec.fields import css as css
    from getgo.pages.spec.fields import field as field
    from getgo.pages.spec.fields import js as js
    from getgo.pages.spec.fields import json as json
    from getgo.pages.spec.fields import json_ld as json_ld
    from getgo.pages.spec.fields import link as link
    from getgo.pages.spec.fields import microdata as microdata
    from getgo.pages.spec.fields import next_data as next_data
    from getgo.pages.spec.fields import nuxt_data as nuxt_data
    from getgo.pages.spec.fields import opengraph as opengraph
    from getgo.pages.spec.fields import param as param
    from getgo.pages.spec.fields import parent as parent
    from getgo.pages.spec.fields import request as request
    from getgo.pages.spec.fields import xpath as xpath
    from getgo.pages.spec.types import Link as Link
    from getgo.pages.visit import PageContext as PageContext
    from getgo.pages.visit import Visit as Visit
    from getgo.protocols import Authenticator as Authenticator
    from getgo.protocols import Backend as Backend
    from getgo.protocols import Client as Client
    from getgo.protocols import Context as Context
    from getgo.protocols import Database as Database
    from getgo.protocols import ExactlyOnce as ExactlyOnce
    from getgo.protocols import Outcome as Outcome
    from getgo.protocols import Plugin as Plugin
    from getgo.protocols import Receipts as Receipts
    from getgo.protocols import Runner as Runner
    from getgo.protocols import Storer as Storer
    from getgo.protocols import Ticket as Ticket
    from getgo.protocols import Tx as Tx
    from getgo.report import CrawlTotals as CrawlTotals
    from getgo.report import Failure as Failure
    from getgo.report import Guarantee as Guarantee
    from getgo.report import Report as Report
    from getgo.report import Skipped as Skipped
    from getgo.settings import Keywords as Keywords
    from getgo.settings import Settings as Settings
    from getgo.tasks import Group as Group
    from getgo.tasks import HTMLTask as HTMLTask
    from getgo.tasks import JSONTask as JSONTask
    from getgo.tasks import Kind as Kind
    from getgo.tasks import StorableTask as StorableTask
    from getgo.tasks import Task as Task
    from getgo.tasks import TextTask as TextTask
    from getgo.tasks import XMLTask as XMLTask
    from getgo.website.api import Website as Website

# A script in a checkout imports this folder, which has no backends/ in it. The installed copy has.
__path__ = extend_path(__path__, __name__)
logging.getLogger("getgo").addHandler(logging.NullHandler())

# Names load on first use, so that `getgo --help` does not wait for aiohttp and lxml.
_HOMES = {
    "counts": "SkipKind",
    "discover.feed": "Feed",
    "discover.sitemap": "Sitemap",
    "dom.forms.form": "Form",
    "dom.node": "Node",
    "engine.api": "arun run start stream",
    "engine.attempt": "Attempt",
    "engine.crawl": "Crawl",
    "engine.runners": "ConcurrentRunner SequentialRunner",
    "errors": "ExtractError FetchError GetgoError Halt ItemError NoMatch ParseError ReceiptsExist "
    "RunFailed SelectorError Skip StatusError StorageError UnexpectedPage UsageError",
    "fetch.cookies": "CookieJar",
    "items.marks": "KeepIfNone Key",
    "login": "Login",
    "messages.render": "Render",
    "messages.request": "Request",
    "messages.response": "Response",
    "pages.api": "Scraper acrawl crawl",
    "pages.model": "Model Page",
    "pages.read.part": "Part",
    "pages.rules": "Rules load_rules",
    "pages.spec.fields": """ajax column content count css field js json json_ld link microdata
        next_data nuxt_data opengraph param parent request xpath""",
    "pages.spec.types": "Link",
    "pages.visit": "PageContext Visit",
    "protocols": "Authenticator Backend Client Context Database ExactlyOnce Outcome Plugin Receipts "
    "Runner Storer Ticket Tx",
    "report": "CrawlTotals Failure Guarantee Report Skipped",
    "settings": "Keywords Settings",
    "tasks": "Group HTMLTask JSONTask Kind StorableTask Task TextTask XMLTask",
    "website.api": "Website",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'getgo' has no attribute {name!r}")
        return getattr(import_module(f"getgo.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
