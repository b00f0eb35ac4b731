"""The one record of settings: each is a keyword of `run`, a key under `[settings]` and a flag."""

# ruff: noqa: RUF009 - `_setting` returns a `field`, which ruff cannot see.

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, cast, get_type_hints

import msgspec

from getgo.errors import SettingError, UsageError, nearest

if TYPE_CHECKING:
    from getgo.fetch.cookies import CookieJar
    from getgo.messages.render import Render
    from getgo.protocols import Authenticator, Client, Runner
    from getgo.report import Failure

Natural = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Span = Annotated[float, msgspec.Meta(gt=0)]


def _setting(default: Any, about: str, *, flag: type | None = None, secret: bool = False) -> Any:
    """`flag` is what the setting is in a rules file or on the command line; None keeps it to Python.

    `list` is a repeated flag of strings, and `dict` a repeated flag of NAME=VALUE.
    """
    return field(default=default, repr=not secret, metadata={"about": about, "flag": flag})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every setting of a run. Build it with `Settings.of`, which checks names and values."""

    concurrency: Positive = _setting(
        32, "Requests in flight, not counting those stuck on slow hosts.", flag=int
    )
    per_host: Positive = _setting(8, "Requests in flight to one host.", flag=int)
    delay: Seconds = _setting(0.0, "Seconds between requests to one host.", flag=float)
    retries: Natural = _setting(3, "Retries after the first try.", flag=int)
    timeout: Span = _setting(60.0, "Seconds for one try at a page, queueing not counted.", flag=float)
    robots: Literal["followed", "all", "off"] = _setting(
        "followed", "Obey robots.txt for URLs that the crawl found (followed), for all, or off.", flag=str
    )

    hosts: tuple[str, ...] | None = _setting(
        None,
        "Follow links only to the start hosts and these: a name, *.name or *. "
        "Unset, pages and rules keep to the start hosts, and tasks go where they are told.",
        flag=list,
    )
    allow: tuple[str, ...] = _setting((), "Follow only URLs that match one of these regexes.", flag=list)
    deny: tuple[str, ...] = _setting((), "Follow no URL that matches one of these regexes.", flag=list)
    nofollow: bool = _setting(False, "Follow no link that its page marks nofollow.", flag=bool)
    noindex: bool = _setting(False, "Store nothing of a page that is marked noindex.", flag=bool)
    canonical: bool = _setting(
        False, "Store a page once, under its canonical URL, if that gives the same rows.", flag=bool
    )
    ignore_params: tuple[str, ...] = _setting(
        (),
        "Query parameters that make no other page: names, globs, or tracking for the usual ones.",
        flag=list,
    )
    max_pages: Natural | None = _setting(None, "Stop after this many pages; the rest is pending.", flag=int)
    max_depth: Natural | None = _setting(None, "Skip links deeper than this; starts are 0.", flag=int)
    max_barren: Positive = _setting(1000, "Take this many alike pages with no new row for a trap.", flag=int)
    max_url: Positive = _setting(4096, "Skip followed URLs longer than this.", flag=int)
    max_body: Positive = _setting(64 * 2**20, "Refuse a page of more decoded bytes than this.", flag=int)
    max_download: Positive = _setting(16 * 2**30, "Refuse a download of more bytes than this.", flag=int)
    min_items: Natural = _setting(0, "Fail a crawl that ends with fewer items than this.", flag=int)
    max_loss: Share = _setting(
        0.2, "Fail a run that lost more than this share of the last good run's rows or values.", flag=float
    )
    check_pages: bool = _setting(
        True, "Fail a page that is unlike those of its kind, as a block page is.", flag=bool
    )
    check_links: bool = _setting(
        False,
        "Check every link on each page, and report the dead ones with the pages that have them.",
        flag=bool,
    )
    baseline: str | None = _setting(
        None, "A file for the baseline. Unset, it is kept beside the output or state.", flag=str
    )
    private: bool = _setting(False, "Let a public crawl reach loopback and private addresses.", flag=bool)
    private_hosts: tuple[str, ...] | None = _setting(
        None, "The only private hosts that may be reached, whatever the starts are and private says."
    )

    headers: dict[str, str] | None = _setting(
        None, "Headers, sent to the start URLs' origins only.", flag=dict, secret=True
    )
    cookies: Any = _setting(
        None,
        "Cookies for the start URLs' origins: a dict or 'a=1; b=2'. Or a cookies.txt file, or a CookieJar.",
        flag=str,
        secret=True,
    )
    user_agent: str | None = _setting(
        None, "A string, or desktop or mobile for a random real one. Unset, it names getgo.", flag=str
    )
    proxies: tuple[str, ...] = _setting(
        (), "HTTP or SOCKS proxy URLs, or files that list them.", flag=list, secret=True
    )
    ca_file: str | None = _setting(None, "A PEM file of further certificates to trust.", flag=str)
    login: Any = _setting(None, "A Login, run first and again when the session expires.", secret=True)
    cache: str | None = _setting(None, "A folder that keeps responses and replays them.", flag=str)
    revalidate: bool = _setting(False, "Ask the server whether a cached response still holds.", flag=bool)
    render: Any = _setting(
        False,
        "Load pages in headless Chromium: true, a Render, or auto for those that scripts build.",
        flag=bool,
    )
    chromium: str | None = _setting(
        None, "The Chromium program. Unset, Chromium, Chrome or Edge is looked for.", flag=str
    )
    client: Any = _setting("http", "The transport: http, curl, an installed name, or a Client.", flag=str)
    plugins: tuple[Any, ...] = _setting((), "Plug-ins, or the names of installed ones.", flag=list)
    parser: Literal["html5", "lxml"] = _setting("html5", "The HTML parser: html5 or lxml.", flag=str)
    locale: str | None = _setting(None, "How pages write numbers and dates, such as de-DE.", flag=str)

    state: str | None = _setting(
        None, "Where the crawl's progress is kept: memory, a file, or a PostgreSQL or Redis URL.",
        flag=str, secret=True,
    )  # fmt: skip
    name: str | None = _setting(None, "The crawl's name in its state. Unset, its first task's.", flag=str)
    fresh: bool = _setting(False, "Drop an unfinished crawl's state and start anew.", flag=bool)
    retry_failed: bool = _setting(False, "Redo the failed tasks of the last crawl.", flag=bool)
    lease: Span = _setting(30.0, "Seconds of silence before a machine's tasks go to others.", flag=float)
    workers: Positive = _setting(1, "Processes that fetch and handle pages.", flag=int)
    repeat: Span | None = _setting(None, "Run again this many seconds after each start.", flag=float)
    incremental: bool = _setting(
        False,
        "Keep the last good run's rows of pages whose sitemap date or listing row is the same.",
        flag=bool,
    )
    track: bool = _setting(False, "Record new, changed and gone rows, in SQLite or PostgreSQL.", flag=bool)

    progress: bool = _setting(False, "Show live progress and a summary on standard error.")
    metrics: str | None = _setting(None, "Serve Prometheus metrics on this PORT or HOST:PORT.", flag=str)
    snapshots: str | None = _setting(None, "A folder for the responses behind failures.", flag=str)
    deps: Any = _setting(None, "Anything that handlers need, as ctx.deps.", secret=True)
    pipelines: tuple[Any, ...] = _setting((), "Functions that each item passes through; None drops it.")
    on_error: Any = _setting(None, "Called with each Failure; may answer retry, skip or stop.")
    secrets: dict[str, str] | None = _setting(
        None, "Values to keep out of state, reports and stored URLs, by name.", secret=True
    )
    router: Any = _setting(None, "The pages that read each Visit. A Scraper sets it.")

    @property
    def durable(self) -> bool:
        """The crawl's progress outlives this process."""
        return self.state not in (None, "memory")

    @classmethod
    def of(cls, **given: Any) -> Settings:
        """The defaults with `given` over them. Raises `UsageError` for an unknown name or a wrong value."""
        return cls(**{name: check_setting(name, value) for name, value in given.items()})


_Path = str | os.PathLike[str] | None
_Texts = str | Sequence[str] | None


class Keywords(TypedDict, total=False):
    """The settings as they may be given, for type checkers. None stands for the default."""

    concurrency: int
    per_host: int
    delay: float | None
    retries: int | None
    timeout: float
    robots: Literal["followed", "all", "off"] | None
    hosts: _Texts
    allow: _Texts
    deny: _Texts
    nofollow: bool | None
    noindex: bool | None
    canonical: bool | None
    ignore_params: _Texts
    max_pages: int | None
    max_depth: int | None
    max_barren: int | None
    max_url: int | None
    max_body: int | None
    max_download: int | None
    min_items: int | None
    max_loss: float | None
    check_pages: bool | None
    check_links: bool | None
    baseline: _Path
    private: bool | None
    private_hosts: Sequence[str] | None
    headers: Mapping[str, str] | None
    cookies: Mapping[str, str] | CookieJar | _Path
    user_agent: str | None
    proxies: _Texts | _Path
    ca_file: _Path
    login: Authenticator | Callable[[Client], object] | None
    cache: _Path
    revalidate: bool | None
    render: bool | Literal["auto"] | Render | Mapping[str, Any] | None
    chromium: _Path
    client: str | Client | None
    plugins: Sequence[object] | None
    parser: Literal["html5", "lxml"] | None
    locale: str | None
    state: _Path
    name: str | None
    fresh: bool | None
    retry_failed: bool | None
    lease: float | None
    workers: int | None
    repeat: float | None
    incremental: bool | None
    track: bool | None
    progress: bool | None
    metrics: int | str | None
    snapshots: _Path
    deps: object
    pipelines: Sequence[Callable[[Any], object]] | None
    on_error: Callable[[Failure], object] | None
    secrets: Mapping[str, str] | None
    router: object


class RunKeywords(Keywords, total=False):
    """The keywords of `run`."""

    runner: Runner | None


def layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> RunKeywords:
    """Both sets of settings. Those in `over` win unless they are None, and their plug-ins come after."""
    plugins = [each for given in (under, over) for each in check_setting("plugins", given.get("plugins"))]
    stated = {name: value for name, value in over.items() if value is not None}
    return cast(RunKeywords, {**under, **stated, "plugins": tuple(plugins)})


def check_setting(name: str, value: Any) -> Any:
    """`value` in the form that the setting `name` keeps it. Raises `UsageError`."""
    known = {each.name: each for each in fields(Settings)}
    if name not in known:
        raise UsageError(f'"{name}" is not a setting.{nearest(name, known)}')
    if value is None and name not in ("concurrency", "per_host", "timeout"):
        return known[name].default
    if isinstance(value, os.PathLike) and name not in ("cookies", "deps"):
        value = os.fspath(value)
    if isinstance(value, Mapping):
        value = value if name == "deps" else dict(value)
    elif name == "metrics" and type(value) is int:
        value = str(value)
    elif known[name].metadata["flag"] is list and isinstance(value, str):
        value = (value,)
    try:
        value = msgspec.convert(value, _types()[name])
    except msgspec.ValidationError as error:
        about = known[name].metadata["about"]
        raise SettingError(name, f"{error}. {about}") from None
    functions: tuple[Callable[..., Any], ...] = {"pipelines": value, "on_error": (value,)}.get(name, ())
    if not all(map(callable, functions)):
        raise UsageError(f"setting {name} takes functions, not {value!r}")
    return value


@cache
def _types() -> dict[str, Any]:
    return get_type_hints(Settings, include_extras=True)
