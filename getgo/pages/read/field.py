"""One field, compiled: from its source's matches, through `re` and `map`, to a value of its type."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from reprlib import Repr
from typing import Any, Protocol

from getgo.counts import Count, Measure
from getgo.dom.links import page_of
from getgo.dom.node import Node
from getgo.errors import ExtractError, NoMatch, UsageError
from getgo.pages.read.part import Part
from getgo.pages.read.raw import address, raw_reader
from getgo.pages.read.sources import Source
from getgo.pages.spec.options import EMBEDDED, at, is_url, several
from getgo.pages.spec.requests import RequestTemplate
from getgo.pages.spec.types import FieldSpec, Link
from getgo.pages.values.convert import DATES, NUMBERS, as_text, converter, plain_converter
from getgo.pages.values.figures import Figures, captured

_SHORT = Repr()
_SHORT.maxstring = 100
_BLANK_IS_NONE = (bool, *NUMBERS, *DATES)


class NestedReader(Protocol):
    """What reads the fields within a field."""

    fields: Sequence[Field]
    is_fetched: bool

    def read(self, parts: list[Part]) -> list[Any]: ...

    async def aread(self, parts: list[Part]) -> list[Any]: ...


class Field:
    """Compiles a checked spec. Raises `UsageError` for bad syntax. `params` are those of the page's url."""

    def __init__(self, spec: FieldSpec, params: Collection[str] | None, nested: NestedReader | None = None):
        self.label, self.name, self.options, self.type = spec.label, spec.name, spec.options, spec.type
        self.path, self.nested = spec.path, nested
        self.tried, self.missed = Count(Measure.TRIED, spec.label), Count(Measure.MISSED, spec.label)
        with at(*spec.path, label=spec.label):
            self._compile(spec, params)

    def _compile(self, spec: FieldSpec, params: Collection[str] | None) -> None:
        name, options, kind, many = spec.name, spec.options, spec.type.kind, spec.type.many
        nested = self.nested or spec.fields is not None
        self.source = Source(name, options, params, many, kind)
        with at("ajax"):
            self.ajax = RequestTemplate(options["ajax"]) if "ajax" in options else None
        self._exists = options.get("exists", False)
        self._follow = options.get("follow", False)
        self._map = options.get("map")
        self.is_url = is_url(options)
        self._raw = None if nested else raw_reader(self.source, options, kind, self.is_url)
        with at("re"):
            self._pattern = _regex(options["re"]) if "re" in options else None
        self._address = address(options, params) if self.is_url and kind is not Link else None
        self._convert: Callable[..., Any] | None = options.get("convert")
        self._is_localized = kind in NUMBERS + DATES and not self._convert
        is_data = self.source.kind in (*EMBEDDED, "parent")
        self._for_machines = is_data or self.source.attribute in ("content", "value")
        self.plain = plain_converter(kind, options) if self._is_localized else None
        """Converts a text that needs no language, and gives None for any other."""
        if not (self._convert or nested or self.is_url or self._exists or kind is Link):
            self._convert = converter(kind, options)
        picks = self._pattern or self.source.attribute or self.is_url or kind is Link
        self._find = self.source.all if many or picks else self.source.first
        bare = options.keys() == {"css", "follow"} and self.source.attribute in (None, "href")
        is_one_value = self.source.kind is None and self.source.path and self.source.path.singular
        self._is_next = is_one_value or options.keys() & {"link", "query"}
        self._bare_selector = self.source.selector if bare else None

    @property
    def is_fetched(self) -> bool:
        """It needs requests of its own, so it is read by `read_fetched`."""
        return bool(self.ajax or "download" in self.options or (self.nested and self.nested.is_fetched))

    def read(self, part: Part) -> Any:
        """The field's value in `part`. Raises `ExtractError`."""
        if (nested := self.nested) is not None:
            return self.result(nested.read(self.parts(part)), part)
        return self.result(self.values(part), part)

    def parts(self, part: Part) -> list[Part]:
        """A part for each match."""
        matches = self._find(part)
        if not matches:
            self.miss(part)
        return part.within(matches if self.type.many else matches[:1])

    def gather(self, part: Part) -> None:
        """Add the field's links to the reading. This is the path of every link in a crawl."""
        if self._bare_selector:
            part.read.links += (links := part.node.links(self._bare_selector))
            if not links:
                self.miss(part)
        elif len(links := self.values(part)) == 1 and self._is_next:
            part.read.nexts[part.read.links[-1]] = self

    def placed(self, part: Part) -> Iterator[tuple[str, Iterable[Any] | None]]:
        """Each link that `gather` adds, with what is around it from the inside out, if that is known."""
        found: Iterable[tuple[Any, Iterable[Any] | None]]
        if self._bare_selector:
            for match in part.node.css(self._bare_selector):
                for link in [match] if match.attr(None, "href", default=None) else match.css("a") or [match]:
                    yield link.url(default=""), _around(link)
            return
        if self.source.kind is None and self.source.path:
            placed = self.source.path.placed(part.data)
            found = ((raw, around) for each, around in placed for raw in several(each))
        else:
            found = ((raw, _around(each) if type(each) is Node else None) for raw, each in self._found(part))
        for raw, around in found:
            texts = self._picked(self._pattern, raw, part) if self._pattern and raw is not None else [raw]
            yield from (
                (url, around) for each in texts if each is not None and (url := self._value(each, part, None))
            )

    def raws(self, part: Part) -> list[Any]:
        """The matches as text or JSON values, before `re`, `map` and conversion."""
        return [str(raw) if type(raw) is Figures else raw for raw, _ in self._found(part)]

    def _found(self, part: Part) -> list[tuple[Any, Any]]:
        """Each raw value, and the match that it is from."""
        take, matches = self._raw, self._find(part)
        if take is None:
            return [(match, match) for match in matches]
        return [(raw, match) for match in matches if (raw := take(match, part)) is not None]

    def shape(self, raw: Any, part: Part, match: Any = None) -> Any:
        """The value in one raw match, or None. Raises `ExtractError`."""
        if pattern := self._pattern:
            if type(raw) is str:
                raw = (found := pattern.search(raw)) and captured(found)
            else:
                raw = next(iter(raw.picked(pattern, False)), None) if type(raw) is Figures else None
        return None if raw is None else self._value(raw, part, match)

    def values(self, part: Part) -> list[Any]:
        """The values in `part`; unless the field is a list, at most one. Raises `ExtractError`."""
        found = self._found(part)
        if pattern := self._pattern:
            found = [
                (text, match)
                for raw, match in found
                if raw is not None
                for text in self._picked(pattern, raw, part)
            ]
        raws = [raw for raw, _ in found]
        if self._exists:
            if not raws:
                self.miss(part)
            return [any(raw is not None for raw in raws)]
        values = []
        for raw, match in found:
            if raw is not None and (value := self._value(raw, part, match)) is not None:
                values.append(value)
                if not self.type.many:
                    break
        # An element that a script would have filled is a miss. A null in JSON is the site's answer.
        is_unfilled = values and self.source.gives_elements and all(each == "" for each in values)
        if is_unfilled or (not values and None not in raws):
            self.miss(part)
        if self._follow:
            rendered = bool(part.response and part.response.rendered)
            part.read.links += [
                page_of(each.url if type(each) is Link else each, rendered) for each in values
            ]
        return values

    def _picked(self, pattern: re.Pattern[str], raw: Any, part: Part) -> list[str]:
        if isinstance(raw, dict | list):
            raise ExtractError(
                f"{self.label}: re cannot search the JSON that {self.source} matched on {part.url}"
            )
        if type(raw) is Figures:
            return raw.picked(pattern, self.type.many)
        return [captured(found) for found in pattern.finditer(as_text(raw))]

    def _value(self, raw: Any, part: Part, match: Any) -> Any:
        value = raw = str(raw) if type(raw) is Figures else raw
        kind = self.type.kind
        try:
            if self._map is not None and (text := as_text(raw)) in self._map:
                value = self._map[text]
                if value is None or (type(value) is kind and kind is not str):
                    return value
            if self._address and (value := self._address(value, part)) is None:
                return None
            if type(value) is str and not value and kind in _BLANK_IS_NONE:
                return None
            if self.plain and type(value) is str and (plain := self.plain(value)) is not None:
                return plain
            if self._convert and self._is_localized:
                return self._convert(value, part.language(match, self._for_machines))
            return self._convert(value) if self._convert else value
        except (ValueError, ArithmeticError) as error:
            raise ExtractError(
                f"{self.label}: {self.source} matched {_SHORT.repr(raw)} on {part.url}, "
                f"which cannot be read as {getattr(kind, '__name__', kind)}: {error}."
            ) from error

    def miss(self, part: Part, why: str = "") -> None:
        """Count that `part` has nothing for this field."""
        part.read.miss(self.missed, lambda: f"{part.url}.{f' {why}.' if why else self.source.explain(part)}")

    def result(self, values: list[Any], part: Part) -> Any:
        """What the item holds, given the field's values. Raises `NoMatch` if one is required."""
        if values:
            return values if self.type.many else values[0]
        if "default" in self.options:
            return deepcopy(self.options["default"])
        if self.type.required and not (self.source.asked and part.read.carried.is_partial):
            raise NoMatch(
                f"{self.label}: {self.source} found no value on {part.url}.{self.source.explain(part)} "
                "If that is to be expected, make the field optional."
            )
        return [] if self.type.many and not self.type.nullable else None


def _around(node: Node | None) -> Iterator[Node]:
    while node is not None:
        yield node
        node = node.parent


def _regex(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"re {pattern!r} is not a regular expression: {error}") from None
