"""A page's structure without its words: its tags and classes, or the keys of its JSON."""

import re
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from getgo.errors import ParseError
from getgo.messages.response import Response

JSON = "json "
"""Starts the name of each part of a JSON answer."""

_LONGEST = 2**19
_MOST_PARTS = 600
_TAG = re.compile(rb"<([a-zA-Z][a-zA-Z0-9-]{0,30})([^<>]{0,2000})>\s{0,200}([^<]{0,60})")
_CLASS = re.compile(rb"""\sclass\s?=\s?(?:"([^"]*)|'([^']*)|([^\s"']+))""", re.IGNORECASE)
_KIND_OF_INPUT = re.compile(rb"""\s(?:type|name)=["']?(password|search|q|s|query)\b""", re.IGNORECASE)
_DIGITS = re.compile(rb"\d+")


class Showing(NamedTuple):
    """How one part shows on a page."""

    times: int
    text: int
    """A checksum of the first text in it; 0 for none."""


Outline = dict[str, Showing]
"""By `tag.class.class`, where a tag may be `input password` or `input search`; or by `json key: type`."""


def outline_of(response: Response) -> Outline:
    """It is read from the bytes, so it is the same for every kind of task and needs no tree."""
    body = response.body
    if body[:200].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
        with suppress(ParseError):
            return _of_json(response.json())
    groups: dict[tuple[bytes, bytes], list[int]] = {}
    for tag, attributes, text in _TAG.findall(body, 0, _LONGEST):
        if tag == b"input" and (kind := _KIND_OF_INPUT.search(attributes)):
            tag = b"input password" if kind[1].lower() == b"password" else b"input search"
        classes = _CLASS.search(attributes) if b"=" in attributes else None
        group = groups.setdefault((tag, classes[classes.lastindex or 0] if classes else b""), [0, 0])
        group[0] += 1
        group[1] = group[1] or (crc32(text) if text else 0)
    outline: Outline = {}
    for (tag, names), (times, checksum) in groups.items():
        part = b".".join([tag.lower(), *sorted(_DIGITS.sub(b"0", names).split())])[:100].decode("latin-1")
        if known := outline.get(part):
            outline[part] = Showing(known.times + times, known.text or checksum)
        elif len(outline) < _MOST_PARTS:
            outline[part] = Showing(times, checksum)
    return outline


def _of_json(data: object) -> Outline:
    members = list(data.items())[:_MOST_PARTS] if isinstance(data, dict) else [("", data)]
    outline = {}
    for key, value in members:
        kind = "list" if isinstance(value, list) else "object" if isinstance(value, dict) else "value"
        if value is not None:
            outline[f"{JSON}{ascii(re.sub('[0-9]+', '0', key[:40]))[1:-1]}: {kind}"] = Showing(
                1, int(bool(value))
            )
    return outline
