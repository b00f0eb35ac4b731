"""Every name that a release's manual showed is still where it was."""

import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import getgo

NAMES = {
    "getgo": """
        Client ConcurrentRunner Context CookieJar Crawl Database ExtractError Failure Feed FetchError
        GetgoError Group HTMLTask Halt ItemError JSONTask KeepIfNone Key Link Login Model NoMatch Node
        Page PageContext ParseError Part Plugin Render Report Request Response RunFailed Runner Scraper
        SelectorError SequentialRunner Settings Sitemap Skip StatusError StorableTask StorageError Storer
        Task TextTask Tx UsageError Visit XMLTask acrawl ajax arun crawl css field js json json_ld
        load_rules param request run start stream xpath
        Scraper.active Scraper.start Scraper.use Model.read Model.read_all Model.aread Request.replace
        Crawl.add Crawl.pause Crawl.resume Crawl.stop Crawl.wait Crawl.report Crawl.headers_for
        Sitemap.visit Feed.visit""",
    "getgo.backends.changes": "Change changes",
    "getgo.backends.files": "File",
    "getgo.backends.postgres": "Postgres PostgresTx",
    "getgo.backends.sqlite": "SQLite",
    "getgo.backends.state": "status",
    "getgo.backends.stdout": "Stdout StdoutTx",
    "getgo.discover.entries": "read_entries",
    "getgo.dom.parse": "parse_html parse_xml",
    "getgo.fetch.body": "Body",
    "getgo.fetch.curl": "CurlClient",
    "getgo.learn": "learn",
    "getgo.pages.starts": "read_urls",
    "getgo.protocols": "Authenticator Backend Client Context Database Frontier Runner Storer Tx",
    "getgo.tasks": "Kind",
    "getgo.testing": "FakeClient RecordingStorer arun_on run_on",
    "getgo.testing.backend_contract": "BackendContract",
    "getgo.testing.client_contract": "ClientContract",
}
SETTINGS = """
    concurrency per_host delay retries timeout robots hosts allow deny max_pages max_depth max_url max_body
    max_download min_items private headers cookies user_agent proxies ca_file login cache revalidate render
    chromium client plugins parser state name fresh retry_failed lease workers repeat track progress metrics
    snapshots deps pipelines on_error"""
REPORT = """
    done failed skipped pending items seconds failures skips causes reasons problems warnings ok finished
    tally fill_rates resumed crawl summary as_json"""


@pytest.mark.parametrize("module", NAMES)
def test_a_released_name_is_there(module):
    assert all(resolve_name(f"{module}:{name}") for name in NAMES[module].split())


def test_the_released_settings_and_counts_are_there():
    assert set(SETTINGS.split()) <= {each.name for each in fields(getgo.Settings)}
    assert set(REPORT.split()) <= set(dir(getgo.Report()))


def test_each_deep_path_in_the_manual_exists():
    manual = "".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    groups = {"getgo.backends", "getgo.clients", "getgo.frontiers", "getgo.plugins"}
    assert all(map(resolve_name, set(re.findall(r"(?<![.\w])getgo(?:\.\w+)+", manual)) - groups))
    for module, names in re.findall(r"^from (getgo\S*) import (.*)", manual, re.M):
        assert all(getattr(import_module(module), name) for name in names.split(", "))
