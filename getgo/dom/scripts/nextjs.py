"""The data of a Next.js page: the pages router's JSON, or the app router's stream of React rows."""

import re
from base64 import b64decode
from math import inf, nan
from typing import Any

from turbohtml import Element

from getgo.dom.scripts.literals import literal_end, read_literal
from getgo.dom.scripts.unfolding import Allowance, as_mapping, reading, unfold
from getgo.errors import NoMatch
from getgo.messages.jsondata import read_json

_PUSH = re.compile(r"__next_f(?:\s*\|\|\s*\[\]\))?\.push\(\s*(?=\[)")
# Text and typed arrays state their length in bytes. Any other row ends with its line.
_ROW = re.compile(rb"([0-9a-f]*+):(?:([TAOoUSsLlGgMmVb])([0-9a-f]++),|([A-Zrx#]?)([^\n]*+)\n)")
_REFERENCE = re.compile(r"\$([L@QW]?)([0-9a-f]+)((?::.*)?)", re.S)
_CONSTANTS = {"$Infinity": inf, "$-Infinity": -inf, "$NaN": nan, "$-0": -0.0}
_ELEMENT_PARTS = {"type": 1, "key": 2, "props": 3}


def read_next(scripts: list[Element], page: str) -> Any:
    """The object in `__NEXT_DATA__`, or else a list of the stream's trees.

    Raises `NoMatch` if there is neither, and `ExtractError` if it cannot be read whole.
    """
    with reading("the Next.js data", page):
        for script in scripts:
            if script.attr("id") == "__NEXT_DATA__":
                return read_json(script.text)
        if stream := b"".join(chunk for script in scripts for chunk in _chunks(script.text)):
            return _Flight(stream).trees()
    raise NoMatch(f"{page} has no Next.js data: no script is __NEXT_DATA__ or pushes to self.__next_f.")


def _chunks(source: str) -> list[bytes]:
    chunks, end = [], 0
    while push := _PUSH.search(source, end):
        end = literal_end(source, push.end())
        match read_literal(source[push.end() : end]):
            case [1, str(text)]:
                chunks.append(text.encode(errors="replace"))
            case [3, str(binary)]:
                chunks.append(b64decode(binary))
    return chunks


class _Flight:
    def __init__(self, stream: bytes) -> None:
        self._allowance = Allowance(len(stream))
        self._rows: dict[str, Any] = {}
        self._used: set[str] = set()
        self._followed: dict[str, Any] = {}
        iterables: dict[str, list[Any]] = {}
        place = 0
        while place < len(stream):
            row = _ROW.match(stream, place)
            if row is None or (place := row.end() + int(row[3] or b"0", 16)) > len(stream):
                raise ValueError("its stream is damaged or cut short")
            name, tag = row[1].decode(), row[2] or row[4]
            if tag in (b"R", b"r", b"X", b"x"):
                # The later rows of this name are its members.
                self._rows[name] = iterables[name] = []
            elif tag in (b"", b"T"):
                # Text is escaped as the other rows have it, so that its dollar is not taken for a reference.
                value = re.sub(r"^\$", "$$", stream[row.end() : place].decode()) if tag else _model(row[5])
                if name in iterables:
                    iterables[name].append(value)
                else:
                    self._rows[name] = value
            else:
                # Code to load, a hint, an error or bytes.
                self._rows.setdefault(name, None)

    def trees(self) -> list[Any]:
        """The root, and then each row that nothing before it refers to."""
        trees = [
            unfold(f"${name}", self._follow, self._allowance)
            for name in sorted(self._rows, key=lambda name: int(name or "0", 16))
            if name not in self._used and isinstance(self._rows[name], list | dict)
        ]
        if not trees:
            raise ValueError("its stream is damaged or cut short")
        return trees

    def _follow(self, value: Any) -> Any:
        value = self._decoded(value)
        while _is_element(value):
            self._allowance.spend(value)
            value = self._decoded(value[3])
        return value

    def _decoded(self, value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith("$")):
            return value
        if value not in self._followed:
            self._followed[value] = self._meaning(value)
        return self._followed[value]

    def _meaning(self, text: str) -> Any:
        if (reference := _REFERENCE.fullmatch(text)) is None:
            if text[1:2] in ("$", "D"):
                return text[1:].removeprefix("D")
            # What is left is undefined, a symbol, a function or the like.
            return int(text[2:]) if text.startswith("$n") else _CONSTANTS.get(text)
        kind, name, path = reference.groups()
        if name not in self._rows:
            raise ValueError(f"row {name} of its stream is missing, as when a page is cut short")
        self._used.add(name)
        value = self._decoded(self._rows[name])
        for key in path.split(":")[1:]:
            place = key if not isinstance(value, list) else _ELEMENT_PARTS.get(key) or int(key)
            value = self._decoded(value[place])
        if kind == "Q":
            mapping = as_mapping([self._decoded(pair) for pair in value], self._decoded)
            return value if mapping is None else mapping
        return value


def _model(text: bytes) -> Any:
    return read_json(text) if text else None


def _is_element(value: Any) -> bool:
    return isinstance(value, list) and len(value) >= 4 and value[0] == "$"
