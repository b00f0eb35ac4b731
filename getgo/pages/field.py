"""One field, compiled: from its source's matches, through `re` and `map`, to a value of its type."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from reprlib import Repr
from typing import TYPE_CHECKING, Any

from getgo.errors import ExtractError, NoMatch, StatusError, UsageError
from getgo.pages.convert import as_text, converter
from getgo.pages.options import Options, at
from getgo.pages.part import Part, together
from getgo.pages.raw import Link, address, raw_reader
from getgo.pages.sources import Source
from getgo.pages.template import Template

if TYPE_CHECKING:
    from getgo.pages.reader import Reader

_SHORT = Repr()
_SHORT.maxstring = 100
_BLANK_IS_NONE = (int, float, Decimal, bool, date, datetime)


@dataclass(frozen=True)
class Want:
    """What a field's annotation asks for, or its `type`, `list` and `required` in a rules file."""

    kind: Any
    many: bool = False
    required: bool = False
    """With no value, its page fails."""
    optional: bool = False
    """If it never matches, the run only warns."""
    nullable: bool = False
    """With no value, a list is None rather than empty."""
    nested: Reader | None = None


class Field:
    """Raises `UsageError` for options that do not fit together. `params` are the names in the page's url."""

    def __init__(self, label: str, name: str, options: Options, want: Want, params: Collection[str] | None):
        self.label, self.name, self.options, self.want = label, name, options, want
        self.tried, self.missed = f"{label} tried", f"{label} missed"
        """The names that it is counted under."""
        self.source = Source(name, options, params, want.many)
        with at("ajax"):
            self.ajax = Template(options["ajax"]) if "ajax" in options else None
        self._exists = options.get("exists", False)
        self._follow = options.get("follow", False)
        self._folder = options.get("download")
        self._map = options.get("map")
        self.is_url = options.get("type") == "url" or bool(
            options.keys() & {"url", "query"} or self._follow or self._folder
        )
        self._check()
        self._raw = None if want.nested else raw_reader(self.source, options, want.kind, self.is_url)
        with at("re"):
            self._pattern = _compile(options["re"]) if "re" in options else None
        self._address = address(options, params) if self.is_url and want.kind is not Link else None
        self._convert: Callable[[Any], Any] | None = options.get("convert")
        if not (self._convert or want.nested or self.is_url or self._exists or want.kind is Link):
            self._convert = converter(want.kind, options)
        picks = self._pattern or self.source.attribute or self.is_url or want.kind is Link
        self._find = self.source.all if want.many or picks else self.source.first
        bare = options.keys() == {"css", "follow"} and self.source.attribute in (None, "href")
        self._bare_selector = self.source.selector if bare else None

    @property
    def is_late(self) -> bool:
        """It needs requests of its own, so it is read by `aread`."""
        return bool(self.ajax or self._folder or (self.want.nested and self.want.nested.is_late))

    def read(self, part: Part) -> Any:
        """The field's value in `part`. Raises `ExtractError`."""
        if (nested := self.want.nested) is not None:
            return self._result(nested.read(self.parts(part)), part)
        return self._result(self._values(part), part)

    async def aread(self, part: Part, known: Mapping[str, Any]) -> Any:
        """As `read`, making the field's requests. `known` holds what its `ajax` template may name."""
        try:
            if self.ajax:
                url = part.resolve(self.ajax.fill(known))
                if url is None:
                    return self._nothing(part, f"{self.ajax.text!r} made no http or https URL")
                part = await part.reading.fetch(url, render=bool(self.source.kind))
        except StatusError as error:
            self._tolerate(error)
            return self._nothing(part, str(error))
        if (nested := self.want.nested) is not None:
            return self._result(await nested.aread(self.parts(part)), part)
        values = self._values(part)
        if self._folder:
            paths = await together(self._download(part, url, self._folder) for url in values)
            values = [path for path in paths if path is not None]
        return self._result(values, part)

    def parts(self, part: Part) -> list[Part]:
        """A part for each match."""
        matches = self._find(part)
        if not matches:
            self._miss(part)
        return part.within(matches if self.want.many else matches[:1])

    def gather(self, part: Part) -> None:
        """Add the field's links to the reading. This is the path of every link in a crawl."""
        if self._bare_selector:
            part.reading.links += (links := part.node.links(self._bare_selector))
            if not links:
                self._miss(part)
        else:
            self._values(part)

    def raws(self, part: Part) -> list[Any]:
        """The matches as text or JSON values, before `re`, `map` and conversion."""
        matches = self._find(part)
        return self._raw(matches, part) if self._raw else matches

    def shape(self, raw: Any, part: Part) -> Any:
        """The value in one raw match, or None. Raises `ExtractError`."""
        if self._pattern:
            found = self._pattern.search(raw) if type(raw) is str else None
            return found and self._value(_captured(found), part)
        return self._value(raw, part)

    def _values(self, part: Part) -> list[Any]:
        raws = self.raws(part)
        if self._pattern:
            raws = [
                text for raw in raws if raw is not None for text in self._picked(self._pattern, raw, part)
            ]
        if not raws:
            self._miss(part)
        if self._exists:
            return [any(raw is not None for raw in raws)]
        values = []
        for raw in raws:
            if raw is not None and (value := self._value(raw, part)) is not None:
                values.append(value)
                if not self.want.many:
                    break
        if self._follow:
            part.reading.links += [getattr(each, "url", each).partition("#")[0] for each in values]
        return values

    def _picked(self, pattern: re.Pattern[str], raw: Any, part: Part) -> list[str]:
        if isinstance(raw, dict | list):
            raise ExtractError(
                f"{self.label}: re cannot search the JSON that {self.source} matched on {part.url}"
            )
        return [_captured(found) for found in pattern.finditer(as_text(raw))]

    def _value(self, raw: Any, part: Part) -> Any:
        value, kind = raw, self.want.kind
        try:
            if self._map is not None and (text := as_text(raw)) in self._map:
                value = self._map[text]
                if value is None or (type(value) is kind and kind is not str):
                    return value
            if self._address and (value := self._address(value, part)) is None:
                return None
            if type(value) is str and not value and kind in _BLANK_IS_NONE:
                return None
            return self._convert(value) if self._convert else value
        except (ValueError, ArithmeticError) as error:
            raise ExtractError(
                f"{self.label}: {self.source} matched {_SHORT.repr(raw)} on {part.url}, "
                f"which cannot be read as {getattr(kind, '__name__', kind)}: {error}."
            ) from error

    async def _download(self, part: Part, url: str, folder: str) -> object:
        try:
            path = await part.reading.download(url, folder)
        except StatusError as error:
            self._tolerate(error)
            return None
        return str(path) if self.want.kind is str else path

    def _tolerate(self, error: StatusError) -> None:
        if error.status not in (404, 410) or self.want.required:
            raise error

    def _miss(self, part: Part, why: str = "") -> None:
        reading = part.reading
        reading.counts[self.missed] = reading.counts.get(self.missed, 0) + 1
        if self.label not in reading.misses:
            reading.misses[self.label] = lambda: (
                f"{part.url}.{f' {why}.' if why else self.source.explain(part)}"
            )

    def _nothing(self, part: Part, why: str) -> Any:
        self._miss(part, why)
        if self.want.required:
            raise NoMatch(f"{self.label}: {why}, on {part.url}")
        return self._result([], part)

    def _result(self, values: list[Any], part: Part) -> Any:
        if values:
            return values if self.want.many else values[0]
        if "default" in self.options:
            return deepcopy(self.options["default"])
        if self.want.required:
            raise NoMatch(
                f"{self.label}: {self.source} found no value on {part.url}.{self.source.explain(part)} "
                "If that is to be expected, make the field optional."
            )
        return [] if self.want.many and not self.want.nullable else None

    def _check(self) -> None:
        options, want = self.options, self.want
        if want.nested:
            allowed = {"css", "xpath", "js", "json_ld", "json", "source", "ajax", "attr", "default", "list"}
            for name in options.keys() - allowed - {"required", "keep"}:
                with at(name):
                    raise UsageError(f"{name} is not for a field that has fields of its own")
            if self.source.attribute:
                raise UsageError('to read fields from the JSON in an attribute, add json="$"')
        elif self.source.kind is None and "json" not in options:
            raise UsageError("it has no source. Give css, xpath, json, js, json_ld, param or request")
        if self._exists and (want.kind is not bool or want.many):
            raise UsageError("exists is only for one bool")
        if options.get("required") and "default" in options:
            raise UsageError("it is required and has a default; give one")
        if self._folder and (self._follow or want.kind is Link or "convert" in options):
            raise UsageError("download gives a path, so it does not go with follow, convert or Link")
        if want.kind is Link and options.keys() & {"re", "map", "url", "query", "html"}:
            raise UsageError("a Link is read as it is. To shape its URL, make the field a str")
        if self.is_url and not self._folder and want.kind not in (str, Link) and "convert" not in options:
            raise UsageError("a URL is a str or a Link")


def _captured(found: re.Match[str]) -> str:
    """The first group that took part, or else the whole match."""
    if found.lastindex is None:
        return found[0]
    return found[1] or next(group for group in found.groups() if group is not None)


def _compile(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"re {pattern!r} is not a regular expression: {error}") from None
