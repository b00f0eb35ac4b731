"""Backends, frontiers, clients and plug-ins that installed packages offer through entry points."""

import os
import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from getgo.errors import UsageError, nearest
from getgo.urls import redact

# A URL may come with its quotes, or with the name of its variable. It is then wrong, but still no path.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://|^([A-Za-z][A-Za-z0-9+]+):$")
_KEYWORDS = re.compile(
    r"""(^|[\s;,'"])(password|pwd)\s*=|^\s*(dbname|service|host)\s*=\s*[\w-]+\s*$"""
    r"|(?=.*\s\w+\s*=)(^|.*\s)(host|hostaddr|dbname|service)\s*=",
    re.IGNORECASE,
)
"""PostgreSQL's `keyword=value` form, and anything else with a password. `host=a.test/b.csv` is a path."""


@cache
def _offered(kind: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=f"getgo.{kind}s")}


def load(kind: str, name: str) -> Any:
    """What is installed as `name` in the entry-point group `getgo.<kind>s`. Raises `UsageError`."""
    offered = _offered(kind)
    if name not in offered:
        choices = f" There are: {', '.join(sorted(offered))}." if offered else ""
        raise UsageError(f'no {kind} is installed for "{redact(name)}".{nearest(name, offered) or choices}')
    return offered[name].load()


def scheme_of(location: str) -> str | None:
    """The URL scheme of `location`, or None for a path. That of `keyword=value` pairs is postgresql."""
    if not _SCHEME.match(location) and _KEYWORDS.search(location):
        return "postgresql"
    scheme = (match[1] or match[2]).lower() if (match := _SCHEME.search(location)) else None
    return "postgresql" if scheme and scheme.startswith("postgresql+") else scheme


def without_secrets(location: str) -> str:
    """A path as it is, and a server's location without the places where a password may be."""
    if not (scheme := scheme_of(location)) or scheme in ("sqlite", "stdout"):
        return location
    address = location.partition("://")[2] if _SCHEME.match(location) else "..."
    address = re.split(r"[?&,;]\w*password=", address)[0].rpartition("@")[2]
    return f"{scheme}://{address.partition('?')[0]}"


def is_folder(location: str) -> bool:
    """It ends in a slash, or is a folder already and has no extension."""
    is_there = os.path.isdir(location) and not os.path.splitext(location)[1]
    return not scheme_of(location) and (location.endswith(("/", os.sep)) or is_there)


def open_backend(location: str) -> Any:
    """The backend for a URL, by its scheme, or for a path, by its extension. "-" is standard output."""
    if is_folder(location):
        return load("backend", "/")(location)
    location = "stdout:" if location == "-" else location
    endings = [name for name in _offered("backend") if name[0] == "." and location.lower().endswith(name)]
    name = scheme_of(location) or max(endings, key=len, default="." + location.rpartition(".")[2])
    if "." not in location and not scheme_of(location):
        raise UsageError(
            f'no backend is installed for "a file with no extension". Name one such as {location}.jsonl, '
            f"or write {location}/ for a folder of Markdown files."
        )
    return load("backend", name)(location)
