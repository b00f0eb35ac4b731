"""One cookie, and the two ways it is written: a Set-Cookie header and a line of cookies.txt."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from getgo.errors import BadURL, UsageError
from getgo.fetch.addresses import address_of, name_of
from getgo.fetch.dates import read_cookie_date
from getgo.urls import host_of, normalize

_UNSENDABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f;]")
_INTEGER = re.compile(r"[+-]?[0-9]+")
_LONGEST, _LONGEST_CACHED = 8192, 400
_LINE = re.compile(
    r"(?P<http_only>#HttpOnly_)?(?P<domain>[^#\s]\S*)\s+(?P<wide>TRUE|FALSE)\s+(?P<path>/.*?)\s+"
    r"(?P<secure>TRUE|FALSE)(?:\s+(?P<expires>-?\d+(?:\.\d+)?)(?:\t| +)|\t\t)(?P<name>\S*)\s*(?P<value>.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Cookie:
    """`expires` is in seconds since the epoch. Unless `host_only`, subdomains of `domain` get it too."""

    name: str
    value: str = field(repr=False)
    domain: str
    path: str = "/"
    expires: float | None = None
    secure: bool = False
    http_only: bool = False
    host_only: bool = True

    def is_live(self, now: float) -> bool:
        """It has not expired."""
        return self.expires is None or self.expires > now

    def covers(self, path: str) -> bool:
        """`path` is its own or lies below it."""
        return path == self.path or path.startswith(self.path.removesuffix("/") + "/")


def check_cookie(name: str, value: str) -> None:
    """Raise `UsageError` unless the pair can go in a Cookie header. The value may be secret."""
    if not isinstance(value, str) or "=" in name or _UNSENDABLE.search(name + value):
        raise UsageError(f"cookie {name!r} must be text without semicolons or control characters")


@lru_cache(maxsize=1024)
def domains_of(name: str) -> tuple[str, ...]:
    """A host name and each domain above it. An address has none above it."""
    labels = [name] if address_of(name) else name.split(".")
    return tuple(".".join(labels[start:]) for start in range(len(labels)))


class _Attributes(NamedTuple):
    """What follows the name and value in a Set-Cookie header."""

    domain: str
    """Empty if the cookie is for its host alone."""
    path: str
    max_age: float | None
    expires: float | None
    secure: bool
    http_only: bool


def parse_set_cookie(header: str, host: str, path: str) -> Cookie | None:
    """The cookie that a page at `host` and `path` sets, or None if it may not."""
    pair, _, rest = header.partition(";")
    name, value = _split(pair) if "=" in pair else ("", pair.strip(" \t"))
    if not (name or value) or len(pair) > _LONGEST or _UNSENDABLE.search(pair):
        return None
    if not name and ("=" in value or value.lower().startswith(("__secure-", "__host-"))):
        return None  # Sent back, it would pass for a cookie with a name.
    read = _cached_attributes if len(rest) <= _LONGEST_CACHED else _read_attributes
    if (attributes := read(rest, host)) is None:
        return None
    domain, own_path, max_age, expires, secure, http_only = attributes
    if name.lower().startswith(("__secure-", "__host-")) and not secure:
        return None
    if name.lower().startswith("__host-") and (domain or own_path != "/"):
        return None
    if max_age is not None:
        expires = time.time() + max_age
    path = own_path if own_path.startswith("/") else path.rpartition("/")[0] or "/"
    return Cookie(name, value, domain or host, path, expires, secure, http_only, not domain)


def _read_attributes(text: str, host: str) -> _Attributes | None:
    """None if they name a domain for which `host` may set no cookie."""
    given = {key.lower(): value for key, value in map(_split, text.split(";"))}
    domain = given.get("domain", "").removeprefix(".").lower()
    if domain and domain not in domains_of(host):
        return None
    if domain and (address_of(host) or _suffixes().is_public(domain)):
        if domain != host:
            return None
        domain = ""
    max_age = min(float(age), 2**31) if _INTEGER.fullmatch(age := given.get("max-age", "")) else None
    expires = read_cookie_date(given.get("expires", ""))
    return _Attributes(
        domain, given.get("path", ""), max_age, expires, "secure" in given, "httponly" in given
    )


# Many sites set their cookies anew on every page, with the same attributes.
_cached_attributes = lru_cache(maxsize=1024)(_read_attributes)


def read_cookies_txt(path: str | os.PathLike[str]) -> Iterator[Cookie]:
    """The cookies of a Netscape cookies.txt, its tabs kept or turned to spaces. Raises `UsageError`."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"cannot read the cookies in {path}: {why}") from None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if match := _LINE.fullmatch(line):
            expires = float(match["expires"] or 0)
            yield Cookie(
                match["name"],
                match["value"],
                _domain_in(match["domain"]),
                match["path"],
                expires if expires > 0 else None,
                secure=match["secure"].upper() == "TRUE",
                http_only=bool(match["http_only"]),
                host_only=match["wide"].upper() == "FALSE",
            )
        elif line and (line.startswith("#HttpOnly_") or not line.startswith("#")):
            raise UsageError(
                f"{path}, line {number}: not in the Netscape cookies.txt format, "
                "whose columns are domain, subdomains, path, secure, expiry, name and value"
            )


def _domain_in(column: str) -> str:
    """A domain as URLs spell it, with its leading dot. wget adds the port, which no cookie is bound to."""
    host = column.removeprefix(".")
    try:
        return column.removesuffix(host) + name_of(host_of(normalize(f"http://{host}/")))
    except BadURL:
        return column.lower()  # Such as an IPv6 address, which curl writes without brackets.


def _split(pair: str) -> tuple[str, str]:
    name, _, value = pair.partition("=")
    return name.strip(" \t"), value.strip(" \t")


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
