"""JavaScript literals, read without running anything."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import chompjs

from getgo.dom.jsondata import read_json

STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
# A slash starts a regular expression only where a value is expected.
PATTERN = r"(?:(?<=[(,=:\[!&|?{;])|(?<=return))[ \t]*+/(?![*/])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,500}+/"
GAP = rf"(?:\s++|{COMMENT})*+"

_TOKEN = re.compile(rf"(?P<comment>{COMMENT})|(?P<string>{STRING})|{PATTERN}[a-z]*|[\w$.]+|\S", re.S)
_NUMBER = r"[-+]?(?:0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_WORDS = {"true": "true", "false": "false", "null": "null", "undefined": "null", "void 0": "null"}
_WORDS |= {"!0": "true", "!1": "false", "NaN": "NaN", "Infinity": "Infinity", "-Infinity": "-Infinity"}
_SCALAR = re.compile("|".join([STRING, _NUMBER, *_WORDS]), re.S)
_PARSE_CALL = re.compile(
    rf"JSON\.parse\({GAP}(?P<escaped>decodeURIComponent\(\s*)?(?P<text>{STRING})(?(escaped)\s*\)){GAP}\)",
    re.S,
)
# After a whole value comes the end of a statement, or a new line that does not carry the expression on.
_END = re.compile(rf"{GAP}(?:[;,)}}]|\Z|-->)|[ \t\r]*(?:{COMMENT})?[ \t\r]*\n{GAP}[\w$<]", re.S)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(\r\n|.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}


def literal_end(source: str, start: int) -> int | None:
    """Where the literal at `start` ends; None if what is there is computed, in whole or in part."""
    end = None
    if source.startswith(("{", "["), start):
        end = _closing(source, start)
    elif (found := _PARSE_CALL.match(source, start) or _SCALAR.match(source, start)) and not (
        found[0].startswith("`") and "${" in found[0]
    ):
        end = found.end()
    return end if end and _END.match(source, end) else None


def read_literal(literal: str) -> Any:
    """The value of a literal. A member that is computed comes as its source text. Raises `ValueError`."""
    if call := _PARSE_CALL.fullmatch(literal):
        text = _string(call["text"])
        return read_json(unquote(text) if call["escaped"] else text)
    with suppress(ValueError):
        return read_json(literal)
    return chompjs.parse_js_object(f"[{''.join(_plain_pieces(literal))}]", loader=read_json)[0]


def _closing(source: str, start: int) -> int | None:
    depth = 0
    for found in _BRACKET.finditer(source, start):
        depth += {"open": 1, "close": -1}.get(found.lastgroup or "", 0)
        if depth == 0:
            return found.end()
    return None


_BRACKET = re.compile(rf"(?P<open>[\[{{(])|(?P<close>[\]}})])|{STRING}|{COMMENT}|{PATTERN}", re.S)


def _plain_pieces(literal: str) -> Iterator[str]:
    """The literal with its comments gone, and each key or value that chompjs would misread made JSON."""
    run: list[re.Match[str]] = []
    depth = questions = 0
    previous = ""
    for token in _TOKEN.finditer(literal):
        text = token[0]
        if token["comment"]:
            continue
        if depth == 0 and (
            text in (",", "]", "}") or (text == ":" and not questions) or (not run and text in "[{")
        ):
            hole = not run and text == "," and previous in (",", "[")
            yield ("null" if hole else _plain(literal, run)) + text
            run, previous = [], text
            continue
        if depth == 0:
            questions += (
                text == "?"
                and literal[token.end() : token.end() + 1] not in ".?"
                and literal[token.start() - 1] != "?"
            ) - (text == ":")
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        run.append(token)
    yield _plain(literal, run)


def _plain(literal: str, run: list[re.Match[str]]) -> str:
    if not run:
        return ""
    source = literal[run[0].start() : run[-1].end()].strip()
    if source in _WORDS and not re.match(r"\s*:", literal[run[-1].end() : run[-1].end() + 20]):
        return _WORDS[source]
    if re.fullmatch(_NUMBER, source):
        return source.replace("_", "").lstrip("+")
    if all(token["string"] if place % 2 == 0 else token[0] == "+" for place, token in enumerate(run)):
        source = "".join(_string(token[0]) for token in run[::2])
    elif _PARSE_CALL.fullmatch(source):
        return json.dumps(read_literal(source), default=str)
    return json.dumps(source)


def _string(quoted: str) -> str:
    text = _ESCAPE.sub(_unescape, quoted[1:-1])
    # Two escapes may be the halves of one character.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])
