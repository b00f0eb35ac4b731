"""Sending every request through one of a list of proxies."""

import asyncio
import logging
import os
import random
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from getgo.errors import FetchError, Halt, UsageError, require
from getgo.fetch.faults import PROXY_ERROR
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings
from getgo.urls import redact

log = logging.getLogger("getgo")

FIRST_REST, LONGEST_REST = 0.5, 300.0
"""Seconds. A proxy's rest doubles with each failure in a row."""

_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}
_HOST = r"(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])"
_SPELLINGS = (
    re.compile(rf"(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?{_HOST}:(?P<port>[0-9]{{1,5}})/?"),
    re.compile(rf"{_HOST}:(?P<port>[0-9]{{1,5}}):(?P<user>[^:]+):(?P<password>.*)"),
    re.compile(rf"(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?{_HOST}(?P<port>)/?"),
)
_COMMENT = re.compile(r"(^|\s)#.*")


@dataclass(repr=False, eq=False)
class _Proxy:
    url: str
    strikes: int = 0
    """Failures in a row, whoever's fault they were."""
    faults: int = 0
    """Those that were certainly the proxy's."""
    rested_at: float = 0.0
    rests_until: float = 0.0
    last_error: str = ""


class Proxied:
    """Sets `request.proxy` at random, and rests the proxies that fail. It never goes direct.

    Raises `UsageError` for a list that cannot be read, and `Halt` once every proxy has failed its first try
    and `retries` more in a row.
    """

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._retries = settings.retries
        self._proxies = [_Proxy(url) for url in read_proxies(settings.proxies)]
        self._random = random.Random()

    async def fetch(self, request: Request, /) -> Response:
        while True:
            proxy = await self._choose()
            started = time.monotonic()
            try:
                response = await self._client.fetch(request.derive(proxy=proxy.url))
            except FetchError as error:
                if error.cause == PROXY_ERROR:
                    self._rest(proxy, started, str(error), at_fault=True)
                    continue
                # A time-out may be the site's doing, and a dead site must not stop the run.
                if error.transient:
                    self._rest(proxy, started, error.cause, at_fault=False)
                raise
            if _is_refusal(response):
                self._rest(proxy, started, "it refused the user name or password", at_fault=True)
                continue
            proxy.faults = 0
            if response.status in (502, 503, 504):
                self._rest(proxy, started, f"HTTP {response.status}", at_fault=False)
            else:
                proxy.strikes, proxy.rests_until = 0, 0.0
            return response

    async def _choose(self) -> _Proxy:
        while True:
            now = time.monotonic()
            # One draw usually does, so that a long list costs nothing per request.
            if (drawn := self._random.choice(self._proxies)).rests_until <= now:
                return drawn
            ready = [proxy for proxy in self._proxies if proxy.rests_until <= now]
            if usable := ready or [proxy for proxy in self._proxies if not proxy.faults]:
                return self._random.choice(usable)
            await asyncio.sleep(min(FIRST_REST, *(proxy.rests_until - now for proxy in self._proxies)))

    def _rest(self, proxy: _Proxy, started: float, why: str, *, at_fault: bool) -> None:
        if started >= proxy.rested_at:  # Requests that were under way together saw one failure.
            proxy.strikes += 1
            proxy.faults += at_fault
            proxy.last_error = redact(why)
            proxy.rested_at = time.monotonic()
            doublings = (proxy.faults or proxy.strikes) - 1
            proxy.rests_until = proxy.rested_at + min(FIRST_REST * 2 ** min(doublings, 16), LONGEST_REST)
            log.info("resting the proxy %s: %s", redact(proxy.url), proxy.last_error)
        if all(each.faults > self._retries for each in self._proxies):
            raise Halt(
                f"every proxy is down ({len(self._proxies)} listed), and nothing is fetched without one. "
                f"The last was {redact(proxy.url)}: {proxy.last_error}"
            ) from None


def _is_refusal(response: Response) -> bool:
    """Tinyproxy answers a wrong password with a 401 of its own, where others send 407."""
    from_proxy = response.url.startswith("http:") and response.headers.get("Server", "").startswith(
        "tinyproxy"
    )
    return from_proxy and response.status == 401


def read_proxies(entries: Iterable[str]) -> list[str]:
    """The distinct proxies that these URLs and files name, each as `scheme://[user:password@]host:port`.

    Raises `UsageError`, which names the place of a bad entry but not its text, as that may hold a password.
    """
    urls: list[str] = []
    for number, entry in enumerate(entries, 1):
        if ":" in os.path.splitdrive(entry)[1] and not os.path.exists(entry):
            urls.append(_parse(entry.strip(), f"entry {number}"))
        else:
            urls += _read_file(entry)
    if any(url.startswith("socks") for url in urls):
        require("aiohttp_socks", "socks", "A SOCKS proxy")
    return list(dict.fromkeys(urls))


def _read_file(path: str) -> list[str]:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(
            f"proxies: cannot read the file {path.rpartition('@')[2]}: {error.strerror}"
        ) from None
    except UnicodeDecodeError:
        raise UsageError(f"proxies: {path} is not UTF-8 text. Save it as UTF-8.") from None
    lines = (_COMMENT.sub("", line).strip() for line in text.splitlines())
    urls = [_parse(line, f"line {number} of {path}") for number, line in enumerate(lines, 1) if line]
    if not urls:
        raise UsageError(f"proxies: {path} lists no proxy")
    return urls


def _parse(text: str, place: str) -> str:
    named, _, address = text.partition("://") if "://" in text else ("", "", text)
    scheme = named.lower() or "http"
    match = next(filter(None, (spelling.fullmatch(address) for spelling in _SPELLINGS)), None)
    port = int(match["port"] or (_PORTS.get(scheme, 0) if named else 0)) if match else 0
    if match is None or scheme not in _PORTS or not 0 < port < 65536 or len(text.split()) > 1:
        raise UsageError(
            f"proxies: {place} is not a proxy. Write one a line, as [SCHEME://][USER:PASSWORD@]HOST:PORT "
            f"or HOST:PORT:USER:PASSWORD, where SCHEME is one of {', '.join(_PORTS)}."
        )
    user, password = (quote(unquote(match[part] or ""), safe="") for part in ("user", "password"))
    credentials = f"{user}:{password}@" if user or password else ""
    return f"{scheme}://{credentials}{match['host'].lower()}:{port}"
