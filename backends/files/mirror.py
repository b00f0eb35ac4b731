"""File names that mirror URLs, and are safe on any disk."""

import re
from hashlib import blake2b
from urllib.parse import unquote

from getgo.fetch.filenames import safe_name

_LONGEST_PART, _LONGEST_PATH = 100, 180
"""In bytes. Windows allows a path 260 characters, with those of the folder that it is in."""
_PAGE_SUFFIX = re.compile(r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|md)\Z")


def parts_of(url: str, home: str) -> list[str]:
    """The folders and the stem of the file for `url`. A host other than `home` has a folder of its own.

    Different URLs may give the same parts.
    """
    address, _, route = url.partition("://")[2].partition("#")
    address, _, query = address.partition("?")
    host, *folders, last = (address if "/" in address else address + "/").split("/")
    stem = "_".join(filter(None, [_PAGE_SUFFIX.sub("", last) or "index", query, route.strip("!/")]))
    parts = [_part(each) for each in [*[host] * (host_name(url) != home), *filter(None, folders), stem]]
    # A folder must not have the name of another page's file.
    parts[:-1] = [each + "_" * each.lower().endswith(".md") for each in parts[:-1]]
    if len("/".join(parts).encode()) > _LONGEST_PATH:
        while len("/".join(parts).encode()) > _LONGEST_PATH - 10:
            del parts[-2]
        parts[-1] += mark_of(url)
    return parts


def host_name(url: str) -> str:
    return re.split("[/?#]", url.partition("://")[2])[0].removeprefix("www.")


def mark_of(text: str) -> str:
    """What is added to a name to tell it from another."""
    return "~" + blake2b(text.encode(), digest_size=4).hexdigest()


def _part(escaped: str) -> str:
    name = safe_name(re.sub(r"[/\\]", "_", unquote(escaped, errors="backslashreplace"))) or "_"
    if len(name.encode()) <= _LONGEST_PART:
        return name
    return name.encode()[: _LONGEST_PART - 10].decode(errors="ignore") + mark_of(escaped)
