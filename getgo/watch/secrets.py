"""Finds the secrets of a run, and takes them out of text that echoes them."""

import os
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from html import escape
from html.entities import html5
from itertools import islice
from urllib.parse import quote, unquote

from getgo.fetch.cookies import CookieJar
from getgo.frontier.codec import fields_of_task
from getgo.messages.request import as_request
from getgo.messages.response import Response
from getgo.protocols import AnyTask, Credentials, offers
from getgo.settings import Settings

MASK = "REDACTED"

_PUBLIC_HEADER = re.compile(
    r"accept.*|content-type|user-agent|referer|origin|host|sec-.*|x-requested-with", re.I
)
_SECRET_FIELD = re.compile(r"pass|pwd|secret|token|auth(?!or)|cookie|session|credential|api_?key", re.I)
# These say nothing, and to mask them would break most scripts and JSON.
_TRIVIAL = re.compile(r".{0,2}|true|false|null", re.I | re.S)
_WHOLE_WORD_BELOW = 8
# A debugging page lists the request's headers, which hold the session's own cookies and tokens.
_LISTED_HEADER = re.compile(
    r"""(?:cookie|authorization) (?:[\s"':=,]|&\#?\w+;|<[^<>]{1,80}>){1,40}
    ( (?:bearer|basic)\ [\w.~+/=-]+ | (?:[\w.-]{1,99}=[^\s"'<;&]*(?:;\ )?){1,99} )""",
    re.I | re.X,
)
_TOKEN = re.compile(r"(?:=|^\w+ )([\w.~+/=%:|-]{12,})")
_MOST_FROM_THE_PAGE = 40
_ESCAPED_BELOW = 128
"""A longer secret is sought only in a few whole spellings, since a page can supply it."""


def secrets_of(settings: Settings, task: AnyTask | None, response: Response) -> Iterator[str]:
    """The values that the run sent or was set with, and those that this response sets or lists."""
    yield from (settings.secrets or {}).values()
    yield from _in_headers(settings.headers or {})
    yield from _in_cookies(settings.cookies, response.url)
    if offers(settings.login, Credentials):
        yield from map(str, settings.login.fields.values())
    for proxy in settings.proxies:
        yield from map(unquote, re.findall(r":([^:/]*)@", proxy))
    set_here = (each.partition(";")[0] for each in response.headers.getall("Set-Cookie", ()))
    listed = (token for each in _LISTED_HEADER.finditer(response.text) for token in _TOKEN.findall(each[1]))
    yield from islice(_in_cookies(";".join(set_here), ""), _MOST_FROM_THE_PAGE)
    yield from (token[:8192] for token in islice(listed, _MOST_FROM_THE_PAGE))
    if task is not None:
        fields = fields_of_task(task).items()
        yield from (value for name, value in fields if isinstance(value, str) and _SECRET_FIELD.search(name))
        yield from _in_headers(as_request(task.request()).headers)


def tokens_in(sent: Iterable[Mapping[str, str]]) -> set[str]:
    """The cookies and credentials in these requests' headers, but for short ones, such as `view=list`."""
    return {value for headers in sent for value in _in_headers(headers) if len(value) >= _WHOLE_WORD_BELOW}


def concealer(secrets: Iterable[str]) -> re.Pattern[str]:
    """A pattern for each secret, as it is or with any of its characters escaped for a URL, HTML or JSON."""
    spellings = {each for secret in secrets for each in (secret, unquote(secret))}
    longest_first = sorted(
        (each for each in spellings if not _TRIVIAL.fullmatch(each)), key=len, reverse=True
    )
    return re.compile("|".join(map(_pattern, longest_first)) or "(?!)")


def _in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if name.lower() == "cookie":
            yield from _in_cookies(value, "")
        elif not _PUBLIC_HEADER.fullmatch(name):
            scheme, _, token = value.strip().partition(" ")
            yield from (value.strip(), token.strip())
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    yield b64decode(token).decode().partition(":")[2]


def _in_cookies(cookies: object, url: str) -> Iterator[str]:
    if isinstance(cookies, str | os.PathLike) and url and os.path.isfile(cookies):
        path, cookies = cookies, CookieJar()
        cookies.load(path)
    if isinstance(cookies, CookieJar):
        cookies = cookies.header_for(url)
    if isinstance(cookies, Mapping):
        yield from map(str, cookies.values())
    elif isinstance(cookies, str):
        yield from (pair.split("=", 1)[-1].strip(' "') for pair in cookies.split(";"))


def _pattern(secret: str) -> str:
    if len(secret) >= _ESCAPED_BELOW:
        in_url = quote(secret, safe="", errors="surrogatepass")
        return "|".join(map(re.escape, {secret, in_url, escape(secret), secret.replace("/", "\\/")}))
    body = "".join(each if each.isascii() and each.isalnum() else _escapes(each) for each in secret)
    # A short one counts only as a word of its own, which may follow an escape such as %3D or \n.
    if len(secret) < _WHOLE_WORD_BELOW:
        return rf"(?:(?<![A-Za-z0-9])|(?<=%\w\w)|(?<=\\\w)|(?<=\\u\w{{4}})){body}(?![A-Za-z0-9])"
    return body


@cache
def _escapes(character: str) -> str:
    code = ord(character)
    utf16 = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    forms = [
        re.escape(character),
        r"\\{1,3}" + re.escape(character),
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass")),
        "".join(rf"\\{{1,2}}u{unit}" for unit in utf16),
        rf"\\x{code:02x}|&#0*{code};|&#x0*{code:x};",
        *(f"&{name}" for name, meant in html5.items() if meant == character and name.endswith(";")),
        *([r"\+"] if character == " " else []),
    ]
    return f"(?i:{'|'.join(forms)})"
