"""JSON that a template wrote by hand. Only faults with one reading are mended; any other is refused."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from getgo.messages.jsondata import exact_number, read_json

# An HTML comment that starts with a value is a wrapper, and no remark.
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)|<!--(?!\s*+[{\[<]).*?(?:-->|\Z)"
_PIECE = re.compile(
    rf"""(?P<double>"(?:[^"\\]++|\\.)*+"?) | '(?P<single>(?:[^'\\]++|\\.)*+)'? | (?P<comment>{_COMMENT})
    | (?P<space>\xa0) | :\s*+(?P<code>0[0-9]++)(?=\s*+(?:[}}]|,\s*+["'}}]))""",
    re.S | re.X,
)
_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[\]}])', re.S)
_ESCAPE = re.compile(r'\\x[0-9a-fA-F]{2}|\\.|"', re.S)
_ENTITY = re.compile(r"&#?\w{1,32};")
_BETWEEN = re.compile(r"(?:[\s,;\ufeff]++|<!\[CDATA\[|\]\]>|<!--|-->)*+")
_decode = json.JSONDecoder(strict=False, parse_float=exact_number).raw_decode


def read_damaged(source: str) -> list[Any]:
    """The objects and lists in `source`, which holds one after another. Raises `ValueError`."""
    with suppress(ValueError):
        if isinstance(value := read_json(source), dict | list):
            return [value]
    if '"' not in source:
        source = _ENTITY.sub(lambda entity: html.unescape(entity[0]), source)
    source = _LAST_COMMA.sub(lambda found: found[1] or "", _PIECE.sub(_mended, source))
    values, place = [], 0
    while (between := _BETWEEN.match(source, place)) and (place := between.end()) < len(source):
        try:
            if source[place] not in "{[":
                raise json.JSONDecodeError("Expecting an object or a list", source, place)
            value, place = _decode(source, place)
        except json.JSONDecodeError as error:
            near = source[max(error.pos - 30, 0) : error.pos + 20]
            raise ValueError(f"{error.msg.removesuffix(' at')} near {near!r}") from None
        values.append(value)
    return values


def _mended(piece: re.Match[str]) -> str:
    text = piece[0]
    match piece.lastgroup:
        case "code":
            # A barcode or a postcode, whose zeros count.
            return f':"{piece["code"]}"'
        case "space":
            return " "
        case "comment":
            # After a quote that was not escaped, the rest of a text can look like a comment: href="//a.test".
            before = piece.string[piece.start() - 1 : piece.start()]
            is_ended = text.startswith("//") or text.endswith(("*/", "-->"))
            is_paired = text.startswith("<") or text.count('"') % 2 == 0
            return " " if is_ended and is_paired and before not in ('"', "'") else text
        case "single":
            return f'"{_ESCAPE.sub(_escape, piece["single"])}"' if text[1:].endswith("'") else text
    return '"' + _ESCAPE.sub(_escape, text[1:-1]) + text[1:][-1:]


def _escape(found: re.Match[str]) -> str:
    text = found[0]
    return "\\u00" + text[2:] if len(text) == 4 else {'"': '\\"', "\\'": "'"}.get(text, text)
