"""The payload of a Nuxt page, in either form that the devalue library writes."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from math import inf, isnan, nan
from typing import Any

from turbohtml import Element

from getgo.dom.scripts.literals import LiteralReader, literal_end, read_literal
from getgo.dom.scripts.unfolding import Allowance, as_mapping, reading, unfold
from getgo.errors import NoMatch
from getgo.messages.jsondata import read_json

_ASSIGNED = re.compile(
    r"""(?:window\.__NUXT__|window\[["']__NUXT__["']\])\s*=\s*(?=[({]|function\b)(?!\{\})"""
)
_CONSTANTS = {-1: None, -2: None, -3: nan, -4: inf, -5: -inf, -6: -0.0}
_SPARSE = -7
_CALL = re.compile(r"((?:new )?[\w.]+)\((.*)\)", re.S)
_ENDS = re.compile(r"\s*[;}]")
_MINIFIED = {"1/0": inf, "-1/0": -inf}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_nuxt(scripts: list[Element], page: str) -> Any:
    """Raises `NoMatch` if the page holds no payload, and `ExtractError` if it cannot be read whole."""
    with reading("the Nuxt data", page):
        for script in scripts:
            if script.attr("id") == "__NUXT_DATA__" or script.attr("data-nuxt-data") is not None:
                return _from_table(script.text)
        for script in scripts:
            if assigned := _ASSIGNED.search(source := script.text):
                start = assigned.end()
                if source[start] == "{":
                    source, start = source[start : literal_end(source, start)], 0
                allowance = Allowance(len(source))
                return unfold(_Program(source[start:], {}, allowance).result(), _plain, allowance)
    raise NoMatch(f"{page} has no Nuxt data: no script is __NUXT_DATA__ or assigns to window.__NUXT__.")


def _from_table(source: str) -> Any:
    """Nuxt 3 and later: a list of values, in which the members of each are places in the list."""
    table = read_json(source)
    allowance = Allowance(len(source))

    @cache
    def at(place: int) -> Any:
        match table[place] if place >= 0 else _CONSTANTS[place]:
            case ["Date" | "RegExp" | "URL" | "URLSearchParams" | "Object", plain, *_] as tagged:
                return plain if tagged[0] == "Object" or isinstance(plain, str) else follow(plain)
            case ["BigInt", digits]:
                return int(digits)
            case ["Set", *members]:
                return members
            case ["null", *members]:
                return dict(zip(members[::2], members[1::2], strict=True))
            case ["Map", *members]:
                pairs = list(map(list, zip(members[::2], members[1::2], strict=True)))
                mapping = as_mapping(pairs, follow)
                return pairs if mapping is None else mapping
            case ["EmptyRef" | "EmptyShallowRef", inner]:
                return None if (text := str(follow(inner))) == "_" else read_literal(text.replace("0n", "0"))
            case [str(kind), *_] if "Array" in kind or kind == "DataView":
                return None
            case [str(), inner]:
                # Vue's refs and reactive objects, or a type of the site's own.
                return follow(inner)
            case [str(), str(text), *_]:
                return text
            case [first, length, *members] if first == _SPARSE:
                allowance.spend(None, times=length)
                held = dict(zip(members[::2], members[1::2], strict=True))
                return [held.get(place, -1) for place in range(length)]
            case value:
                return value

    def follow(reference: Any) -> Any:
        return reference if isinstance(reference, list) else at(reference)

    return unfold(0, follow, allowance)


class _Map(list[Any]):
    """The pairs of a Map, to which later statements may add."""

    mapping: dict[str, Any] | None = None


def _plain(value: Any) -> Any:
    if not isinstance(value, _Map):
        return value
    value.mapping = value.mapping or as_mapping(value, _plain)
    return value if value.mapping is None else value.mapping


class _Program(LiteralReader):
    """Nuxt 2: `(function(a,b){b.x=a;return {y:b}}(1,{}))`, whose arguments are the shared values."""

    def __init__(self, source: str, names: dict[str, Any], allowance: Allowance) -> None:
        super().__init__(source)
        self._names, self._allowance = names, allowance

    def result(self) -> Any:
        if self._token == "{":
            return self.whole()
        self._takes("(")
        self._expect("function", "(")
        parameters = []
        while not self._takes(")"):
            parameters.append(self._word())
            self._pass_comma(")")
        body = _Program(self._source[self._start :], {}, self._allowance)
        self._end = literal_end(self._source, self._start)
        self._advance()
        self._takes(")")
        arguments = self._arguments()
        body._names = dict.fromkeys(parameters) | dict(zip(parameters, arguments, strict=False))
        body._expect("{")
        while not body._takes("return"):
            body._statement()
        # A minifier moves the statements to here, with commas between them.
        while body._token.partition(".")[0] in body._names and not _ENDS.match(body._source, body._end):
            body._statement()
        return body._value()

    def _statement(self) -> None:
        name, _, member = self._word().partition(".")
        target, key = self._names[name], member
        if self._token == "(" and isinstance(target, list):
            while member in ("add", "set"):
                arguments = self._arguments()
                target += [arguments] if member == "set" else arguments
                member = self._word()[1:] if self._token.startswith(".") else ""
        else:
            if not member:
                self._expect("[")
                key = self._value()
                self._expect("]")
            self._expect("=")
            target[key if isinstance(target, list) else str(key)] = self._value()
        if not self._takes(","):
            self._expect(";")

    def _computed(self, source: str) -> Any:
        if source in self._names:
            return self._names[source]
        if source in _MINIFIED:
            return _MINIFIED[source]
        if source.startswith("/"):
            return source[1 : source.rindex("/")]
        if re.fullmatch("-?[0-9]+n", source):
            return int(source[:-1])
        if call := _CALL.fullmatch(source):
            # Each call inside another is read again.
            self._allowance.spend(None, times=len(source) // 4)
            match call[1], _Program(f"({call[2]})", self._names, self._allowance)._arguments():
                case "new Date", [int(milliseconds) | float(milliseconds)]:
                    if isnan(milliseconds):
                        return None
                    moment = _EPOCH + timedelta(milliseconds=milliseconds)
                    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
                case "Array", [int(length)]:
                    self._allowance.spend(None, times=length)
                    return [None] * length
                case "Object.create", [None]:
                    return {}
                case "Object.create", [None, dict(described)]:
                    return {key: each["value"] for key, each in described.items()}
                case "new Map", [list(pairs)]:
                    return _Map(pairs)
                case ("Object.assign", [{}, value]) | ("new Set" | "Object" | "BigInt", [value]):
                    return int(value) if call[1] == "BigInt" else value
                case "new RegExp" | "new URL", [str(text), *_]:
                    return text
        if source in ("new Set", "new Map"):
            return [] if source == "new Set" else _Map()
        raise ValueError(f"only running it would give {source[:40]!r}")

    def _arguments(self) -> list[Any]:
        self._expect("(")
        arguments = []
        while not self._takes(")"):
            arguments.append(self._value())
            self._pass_comma(")")
        return arguments

    def _word(self) -> str:
        word = self._token
        self._advance()
        return word

    def _takes(self, token: str) -> bool:
        if is_there := self._token == token:
            self._advance()
        return is_there

    def _expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self._takes(token):
                raise ValueError(f'"{token}" is missing at character {self._start}')
