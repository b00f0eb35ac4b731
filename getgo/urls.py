"""URLs as a browser writes them, and the parts of them that policies compare."""

import re
from functools import lru_cache

from ada_url import join_url

from getgo.errors import BadURL

_CREDENTIALS = re.compile(r"(?<=://)[^/?#\s]*@")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
# Only names that mean nothing else: a `sid` or a `session_id` may be what the page is about.
_SESSION_IN_QUERY = re.compile(r"(?i)(?:phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)=")
_SESSION_IN_PATH = re.compile(r"(?i);jsessionid=[^/;]*|/\((?:[a-z]\([\w-]+\))*s\(\w{24}\)[\w()-]*\)(?=/)")
_INDEX_PAGE = re.compile(r"(?i)^([^?#]*/)(?:index|default)\.(?:[sx]?html?|php|aspx?|jsp|cfm|cgi)(?=[?#]|\Z)")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]*")
# An origin or none, and then a path and query in which the parser would change nothing.
_PLAIN_PATH = re.compile(
    r"((?:https?:)?//[\w.:-]++|(?!//))"
    # An atomic group, since before Python 3.11.5 a possessive one keeps a part of the round that failed.
    r"((?>(?:/(?!\.|%2[eE])[\w!$%&()*+,.:;=@~-]*+)+)(?:\?[\w!$%&()*+,./:;=?@~-]*+)?)",
    re.ASCII,
)


def join(base: str, href: str) -> str:
    """`href` made absolute by the WHATWG rules. Raises `ValueError` if it is no URL."""
    # Most URLs are plain, in an origin or folder met before, and the parser costs five times this.
    if (plain := _PLAIN_PATH.fullmatch(href)) and (root := _web_folder(base, plain[1] + "/")):
        return root + plain[2][1:]
    cut = href.rfind("/") + 1
    if _PLAIN_NAME.fullmatch(href, cut) and (folder := _web_folder(base, href[:cut] or "./")):
        return folder + href[cut:]
    return join_url(base, href)


@lru_cache(maxsize=1024)
def _web_folder(base: str, href: str) -> str | None:
    try:
        url = join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


def normalize(url: str) -> str:
    """`url` as it goes on the wire: parsed by the WHATWG rules, without its fragment.

    Raises `BadURL` unless it is an absolute http or https URL.
    """
    try:
        href = join("about:blank", url)
    except (ValueError, AttributeError):
        href = ""
    if not href.startswith(("http://", "https://")):
        raise BadURL(redact(str(url)))
    return href.partition("#")[0]


def canonical(url: str) -> str:
    """One spelling for normalised URLs that differ only in needless or lower-case escapes."""
    return _ESCAPE.sub(_plainest, url) if "%" in url else url


def route_of(url: str) -> str:
    """The fragment of an absolute URL if it is a client-side route, `#/...` or `#!...`; otherwise ""."""
    fragment = join("about:blank", url).partition("#")[2] if "#" in url else ""
    return "#" + fragment if fragment.startswith(("/", "!")) else ""


def with_route(url: str) -> str:
    """`url` normalised, with its client-side route if it has one. Raises `BadURL`."""
    return normalize(url) + route_of(url)


def without_index(url: str) -> str:
    """`url` less a last name such as index.html, which servers give for the folder."""
    return _INDEX_PAGE.sub(r"\1", url)


def without_session(url: str) -> str:
    """A normalised URL less the session ids that web frameworks put in links."""
    if not ("=" in url or "/(" in url):
        return url
    address, mark, query = url.partition("?")
    pairs = query.split("&")
    kept = [each for each in pairs if not _SESSION_IN_QUERY.match(each)]
    return _SESSION_IN_PATH.sub("", address) + (mark + "&".join(kept) if kept else "")


def _plainest(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()


def host_of(url: str) -> str:
    """The host of a normalised URL without credentials, with its port unless that is the default."""
    return url.split("/", 3)[2]


def origin_of(url: str) -> str:
    """The scheme and host of a normalised URL, such as `https://shop.test`."""
    return url[: url.index("/", 8)]


def redact(text: str) -> str:
    """`text` without the user name and password of any URL in it."""
    return _CREDENTIALS.sub("", text) if "@" in text else text
