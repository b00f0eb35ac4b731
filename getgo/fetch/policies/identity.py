"""What a request says of its sender: user agent, referrer, cookies and the user's own headers."""

import os
from collections import deque
from collections.abc import Callable, Mapping
from importlib.metadata import version

from getgo.errors import UsageError
from getgo.fetch.cookie import check_cookie
from getgo.fetch.cookies import CookieJar
from getgo.messages.request import Request, check_headers, merge_headers
from getgo.messages.response import Response
from getgo.protocols import Client
from getgo.settings import Settings
from getgo.urls import origin_of

_LONGEST_REFERER = 4096
_REQUESTS_RECALLED = 256


class Identity:
    """Knows which headers each URL may be sent.

    Raises `UsageError` for a wrong `headers`, `cookies` or `user_agent` setting.
    """

    def __init__(self, settings: Settings) -> None:
        self.cookies, given = _read_cookies(settings.cookies)
        self.user_agent = user_agent(settings.user_agent)
        self.sent: deque[Mapping[str, str]] = deque(maxlen=_REQUESTS_RECALLED)
        """The headers of the last requests. A page may echo a cookie that has since been replaced."""
        self.on_send: Callable[[Mapping[str, str]], None] = self.sent.append
        self._for_all = check_headers({"User-Agent": self.user_agent})
        self._own = _spelt(check_headers(settings.headers or {}))
        if given:
            self._own["Cookie"] = _join_cookies(self._own.get("Cookie", ""), given)
        self._has_secrets = bool(self._own or settings.login)
        self._starts: dict[str, Mapping[str, str]] = {}
        self._granted: Mapping[str, str] = {}
        self._login_origin = ""

    def add_start(self, request: Request) -> None:
        """Let the request's origin and its twins have the user's headers, and its own Basic credentials."""
        authorization = request.headers.get("Authorization", "")
        basic = authorization.startswith("Basic ")
        if basic or self._has_secrets:
            for origin in _twins(origin_of(request.url)):
                headers = self._starts.setdefault(origin, self._own)
                if basic:
                    self._starts[origin] = merge_headers({"Authorization": authorization}, headers)

    def trusts(self, url: str) -> bool:
        """`url` is on a start origin or a twin of one."""
        return origin_of(url) in self._starts

    def grant(self, headers: Mapping[str, str], url: str | None) -> None:
        """Send what a login returned to the start origins, and to that of the login's `url`."""
        self._granted = _spelt(headers)
        self._login_origin = origin_of(url) if url else ""

    def headers_for(self, request: Request) -> dict[str, str]:
        """Every header of this try. Of two with one name, the more particular wins."""
        url = request.url
        headers = dict(self._for_all)
        if request.referer and (referer := referer_for(request.referer, url)):
            headers["Referer"] = referer
        if self._starts or self._granted:
            origin = origin_of(url)
            if own := self._starts.get(origin):
                headers = _over(headers, own)
            if self._granted and (own is not None or origin == self._login_origin):
                headers = _over(headers, self._granted)
        if kept := self.cookies.header_for(url):
            headers["Cookie"] = _join_cookies(headers.get("Cookie", ""), kept)
        return _over(headers, _spelt(request.headers)) if request.headers else headers


class Identified:
    """Sends each try with the identity's headers, and keeps the cookies that it is answered with."""

    def __init__(self, client: Client, identity: Identity) -> None:
        self._client = client
        self._identity = identity

    async def fetch(self, request: Request, /) -> Response:
        self._identity.on_send(headers := self._identity.headers_for(request))
        response = await self._client.fetch(request.derive(headers=headers))
        if "Set-Cookie" in response.headers:
            self._identity.cookies.receive(request.url, response.headers.getall("Set-Cookie"))
        return response


def user_agent(setting: str | None) -> str:
    """The User-Agent that the setting asks for."""
    if setting is None:
        return f"getgo/{version('getgo-scraper')}"
    if setting.lower() not in ("desktop", "mobile"):
        return setting
    from ua_generator import generate
    from ua_generator.options import Options

    return str(generate(device=setting.lower(), options=Options(latest_versions=True)).text)


def referer_for(page: str, url: str) -> str | None:
    """The Referer that a link from `page` to `url` sends, by strict-origin-when-cross-origin."""
    origin = origin_of(page) + "/"
    if url.startswith(origin) and len(page) <= _LONGEST_REFERER:
        return page.partition("#")[0]
    return None if page.startswith("https:") and url.startswith("http:") else origin


def _twins(origin: str) -> set[str]:
    scheme, _, host = origin.partition("://")
    other = host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"
    return {f"{each}://{name}" for each in (scheme, "https") for name in (host, other)}


def _spelt(headers: Mapping[str, str]) -> dict[str, str]:
    return {"Cookie" if name.lower() == "cookie" else name: value for name, value in headers.items()}


def _over(under: Mapping[str, str], over: Mapping[str, str]) -> dict[str, str]:
    headers = merge_headers(under, over)
    if "Cookie" in over:
        headers["Cookie"] = _join_cookies(under.get("Cookie", ""), over["Cookie"])
    return headers


def _join_cookies(under: str, over: str) -> str:
    """One Cookie header from two; where a name is in both, `over` wins."""
    if not under:
        return over
    taken = {pair.partition("=")[0].strip() for pair in over.split(";")} | {""}
    return "; ".join(
        [*(p.strip() for p in under.split(";") if p.partition("=")[0].strip() not in taken), over]
    )


def _read_cookies(setting: object) -> tuple[CookieJar, str]:
    """The session's jar, and the Cookie header for the start origins."""
    if isinstance(setting, CookieJar):
        return setting, ""
    jar, header = CookieJar(), ""
    if isinstance(setting, Mapping):
        for name, value in setting.items():
            check_cookie(str(name), value)
        header = "; ".join(f"{name}={value}" for name, value in setting.items())
    elif isinstance(setting, str) and "=" in setting and not os.path.isfile(setting):
        header = setting.strip().removeprefix("Cookie:").removeprefix("cookie:").strip(" ;")
        check_headers({"Cookie": header})
    elif isinstance(setting, str | os.PathLike):
        # Not named, since it may be a cookie's value given alone.
        if not os.path.exists(setting):
            raise UsageError("setting cookies is neither name=value pairs nor the path of a file that exists")
        jar.load(setting)
    elif setting is not None:
        raise UsageError("setting cookies takes a dict, 'a=1; b=2', a cookies.txt file or a CookieJar")
    return jar, header
