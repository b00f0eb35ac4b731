"""Rules files: pages, start URLs and settings in TOML. Nothing in one runs code."""

from __future__ import annotations

import dataclasses
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from getgo.discover.feed import Feed
from getgo.discover.sitemap import Sitemap
from getgo.errors import UsageError
from getgo.messages.render import Render
from getgo.pages.plan import Plan
from getgo.pages.router import Router, check_parents
from getgo.pages.spec import toml
from getgo.pages.spec.options import at, check_keys, path_of, several
from getgo.pages.spec.tables import specs_of_tables
from getgo.pages.starts import OneStart, start_template
from getgo.protocols import AnyTask
from getgo.report import printable
from getgo.secrets import Secrets
from getgo.settings import Settings, check_setting
from getgo.urls import normalize

_LARGEST = 2**22
_KEYS = ["start", "sitemap", "feed", "settings", "login", "page"]
# These name programs to run, or installed code to load.
_RUN_CODE = ("chromium", "plugins")
_CLIENTS = ("http", "curl")


@dataclass(frozen=True)
class Rules:
    """A rules file, as `load_rules` compiles it. Pass it to `crawl` or `Scraper`."""

    path: Path
    pages: Sequence[Plan]
    """One for each `[[page]]` table."""
    start: Sequence[OneStart] = dataclasses.field(repr=False)
    """Its URLs, its tables for POSTs, and tasks for its sitemaps and feeds."""
    settings: dict[str, Any] = dataclasses.field(repr=False)
    """Its `[settings]` and `[login]`, as keywords."""


def load_rules(path: str | os.PathLike[str]) -> Rules:
    """Read a rules file. Raises `UsageError`, with the file, the line and the nearest right spelling."""
    return compile_rules(Path(path), None, toml.Environment())


def compile_rules(path: Path, text: str | None, environment: toml.Environment) -> Rules:
    """As `load_rules`. Given `text`, that stands for the file."""
    try:
        text = _read(path) if text is None else text
        return _compile(path, toml.parse(text), environment)
    except UsageError as error:
        keys, message = path_of(error), Secrets(environment.used).conceal(str(error))
    # Raised out here, so that no traceback shows the first error, which may hold a secret.
    line = toml.line_of(text, keys) if text and keys else None
    place = f":{line}" if line else ": " + ".".join(map(str, keys)) if keys[1:] else ""
    raise UsageError(printable(f"{path}{place}: {message}"))


def compile_pages(tables: object) -> list[Plan]:
    """The `[[page]]` tables of a rules file. Raises `UsageError`."""
    plans = []
    for number, spec in enumerate(specs_of_tables(tables)):
        with at(number):
            plans.append(plan := Plan(spec))
            if not spec.fields and (plan.each or not plan.spec.follow):
                nothing = "" if plan.each else " and nothing to follow"
                raise UsageError(f"{spec.name}: it has no [page.fields]{nothing}")
            with at("client"):
                _setting("client", spec.options.get("client"))
    for number, plan in enumerate(plans):
        with at(number):
            check_parents(plan, plans)
    return plans


def _read(path: Path) -> str:
    try:
        with path.open("rb") as data, io.TextIOWrapper(data, toml.encoding_by_mark(data.peek(2))) as file:
            text = file.read(_LARGEST + 2).removeprefix("\ufeff")
    except UnicodeError:
        raise UsageError("it is not UTF-8 text. Save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"it cannot be read: {error.strerror}") from None
    if len(text) > _LARGEST:
        raise UsageError(
            f"it is over {_LARGEST:,} characters long. Keep long lists of URLs in a file of their own"
        )
    return text


def _compile(path: Path, top: dict[str, Any], environment: toml.Environment) -> Rules:
    check_keys(top, _KEYS, "a rules file")
    with at("page"):
        pages = compile_pages(top.pop("page", None))
    top = environment.expand(top)
    start: list[OneStart] = []
    for key in ("start", "sitemap", "feed"):
        for number, given in enumerate(several(top.get(key))):
            with at(key, number, label=key):
                start.append(_start(given, pages) if key == "start" else _listing(key, given))
    settings = {}
    for name, value in _table(top, "settings").items():
        with at("settings", name):
            settings[name] = _setting(name, value)
    if "login" in top:
        from getgo.login import Login

        table = _table(top, "login")
        with at("login"):
            check_keys(table, [each.name for each in dataclasses.fields(Login)], "[login]")
            settings["login"] = Login.of(table)
    if environment.used:
        settings["secrets"] = environment.used
    return Rules(path, pages, start, settings)


def _start(given: Any, pages: Sequence[Plan]) -> str | dict[str, Any]:
    template = start_template(given)
    if template.page:
        Router(pages).named(template.page)
    return given if isinstance(given, dict) else template.text


def _url(url: object) -> str:
    if not isinstance(url, str):
        raise UsageError(f"it takes URLs in quotes, not {url!r}")
    normalize(url)
    return url.strip()


def _listing(key: str, given: Any) -> AnyTask:
    table = given if isinstance(given, dict) else {"url": given}
    check_keys(table, ["url", "since", "match"], f"a {key}")
    if not isinstance(match := table.get("match", ""), str):
        raise UsageError(f"match is a regex in quotes, not {match!r}")
    kind = Sitemap if key == "sitemap" else Feed
    return kind(_url(table.get("url")), since=table.get("since"), match=match or None)


def _table(top: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := top.get(key, {}), dict):
        with at(key):
            raise UsageError(f"{key} is a table: write [{key}] above its keys")
    return table


def _setting(name: str, value: Any) -> Any:
    flags = {each.name: each.metadata["flag"] for each in dataclasses.fields(Settings)}
    if name in _KEYS:
        raise UsageError(f"{name} is not a setting. Put it at the top of the file, outside [settings]")
    if name in _RUN_CODE or (name == "client" and value not in (None, *_CLIENTS)):
        allowed = f" other than {' or '.join(_CLIENTS)}" if name == "client" else ""
        raise UsageError(f"a rules file runs no code, so it cannot set {name}{allowed}. Pass --{name}")
    if name in flags and flags[name] is None:
        raise UsageError(f"{name} can be set only in Python")
    return (Render.of(value) or False) if name == "render" else check_setting(name, value)
