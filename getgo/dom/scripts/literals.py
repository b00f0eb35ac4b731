"""JavaScript literals, read without running anything."""

import re
from contextlib import suppress
from math import inf, nan
from typing import Any
from urllib.parse import unquote

from getgo.messages.jsondata import exact_number, read_json

STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
# A slash starts a regular expression only where a value is expected.
PATTERN = (
    r"(?:(?<=[(,=:\[!&|?{;])|(?<=return))[ \t]*+/(?![*/])"
    r"(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,500}+/"
)
OPAQUE = rf"{STRING}|{COMMENT}|{PATTERN}|\\."
"""Source in which names and brackets mean nothing."""
GAP = rf"(?:\s++|{COMMENT})*+"

_TOKEN = re.compile(rf"({PATTERN}[a-z]*)|{GAP}({STRING}|[\w$.]+|\\.|\S|\Z)", re.S)
_BRACKET = re.compile(rf"(?P<open>[\[{{(])|(?P<close>[\]}})])|{OPAQUE}", re.S)
_NUMBER = r"[-+]?(?:0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_WORDS: dict[str, object] = {"true": True, "!0": True, "false": False, "!1": False}
_WORDS |= {"null": None, "undefined": None, "void 0": None, "NaN": nan, "Infinity": inf, "-Infinity": -inf}
_SCALAR = re.compile("|".join([STRING, _NUMBER, *_WORDS]), re.S)
_STRINGS = re.compile(rf"(?:{STRING})(?>(?:{GAP}\+{GAP}(?:{STRING}))*)", re.S)
_AFTER_VALUE = (",", "]", "}", ")", ";", "")
_PARSE_CALL = re.compile(
    rf"JSON\.parse\({GAP}(?P<escaped>decodeURIComponent\(\s*)?(?P<text>{STRING})(?(escaped)\s*\)){GAP}\)",
    re.S,
)
# After a whole value comes the end of a statement, or a new line that does not carry the expression on.
_END = re.compile(rf"{GAP}(?:[;,)}}]|\Z|-->)|[ \t\r]*+(?:{COMMENT})?+[ \t\r]*+\n{GAP}[\w$<]", re.S)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(\r\n|.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}


def literal_end(source: str, start: int) -> int:
    """Where the literal at `start` ends, or `start` if there is none."""
    if source.startswith(("{", "["), start):
        return _closing(source, start)
    found = _PARSE_CALL.match(source, start) or _SCALAR.match(source, start)
    return start if found is None or (found[0].startswith("`") and "${" in found[0]) else found.end()


def ends_value(source: str, place: int) -> bool:
    """True if nothing at `place` carries on the expression before it."""
    return _END.match(source, place) is not None


def read_literal(literal: str) -> Any:
    """The value of a literal. A member that is computed comes as its source text. Raises `ValueError`."""
    if literal.startswith(("{", "[")):
        with suppress(ValueError):
            return read_json(literal)
    return LiteralReader(literal).whole()


def _closing(source: str, start: int) -> int:
    depth = 0
    for found in _BRACKET.finditer(source, start):
        depth += {"open": 1, "close": -1}.get(found.lastgroup or "", 0)
        if depth == 0:
            return found.end()
    return len(source)


class LiteralReader:
    """Reads values token by token. Raises `ValueError`."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._end = 0
        self._advance()

    def whole(self) -> Any:
        value = self._value()
        if self._token:
            raise ValueError(f"unexpected {self._token[:20]!r} at character {self._start}")
        return value

    def _advance(self) -> None:
        self._before = self._end
        found = _TOKEN.match(self._source, self._end)
        assert found is not None
        self._token, (self._start, self._end) = found[1] or found[2], found.span(1 if found[1] else 2)

    def _value(self) -> Any:
        start = self._start
        if self._token in ("{", "["):
            value = self._object() if self._token == "{" else self._array()
            if self._token in _AFTER_VALUE:
                return value
        tokens = self._skip_expression()
        source = self._source[start : self._before].strip()
        if source in _WORDS:
            return _WORDS[source]
        if re.fullmatch(_NUMBER, source):
            return _number(source.replace("_", ""))
        if call := _PARSE_CALL.fullmatch(source):
            return read_json(unquote(_string(call["text"])) if call["escaped"] else _string(call["text"]))
        if _STRINGS.fullmatch(source):
            return "".join(map(_string, tokens[::2]))
        if not tokens:
            raise ValueError(f"a value is missing at character {start}")
        return self._computed(source)

    def _computed(self, source: str) -> Any:
        return source

    def _array(self) -> list[Any]:
        items = []
        self._advance()
        while self._token != "]":
            items.append(None if self._token == "," else self._value())
            self._pass_comma("]")
        self._advance()
        return items

    def _object(self) -> dict[str, Any]:
        members = {}
        self._advance()
        while self._token != "}":
            key = self._token
            if key != "[":
                self._advance()
            if self._token == ":":
                self._advance()
                members[_string(key) if key[0] in "'\"" else key] = self._value()
            elif key[:1] in "'\"0123456789" and self._token != "(":
                raise ValueError(f"a colon is missing at character {self._start}")
            else:
                # A method, a spread, a shorthand or a computed key holds no data.
                self._skip_expression()
            self._pass_comma("}")
        self._advance()
        return members

    def _pass_comma(self, closer: str) -> None:
        if self._token == ",":
            self._advance()
        elif self._token != closer:
            raise ValueError(f'"{closer}" is missing at character {self._start}')

    def _skip_expression(self) -> list[str]:
        """Go on to the end of a member, and give its outermost tokens."""
        tokens: list[str] = []
        while self._token not in _AFTER_VALUE:
            if tokens and tokens[-1][0] in "'\"" and self._token[0] in "'\"":
                raise ValueError(f"a comma is missing at character {self._start}")
            tokens.append(self._token)
            if self._token in ("(", "[", "{"):
                self._end = _closing(self._source, self._start)
            self._advance()
        return tokens


def _number(source: str) -> object:
    if "x" in source.lower():
        return int(source, 16)
    if re.fullmatch("[-+]?0[0-7]+", source):
        return int(source, 8)
    return int(source) if source.lstrip("+-").isdigit() else exact_number(source)


def _string(quoted: str) -> str:
    text = _ESCAPE.sub(_unescape, quoted[1:-1])
    # Two escapes may be the halves of one character.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else _ESCAPED.get(escape[4], escape[4])
