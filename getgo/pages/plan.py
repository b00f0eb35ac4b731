"""A page spec, compiled."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from types import GenericAlias
from typing import Any

from getgo.counts import Count, Measure
from getgo.errors import ExtractError, UsageError
from getgo.items.shape import Record, Shape, shape_of
from getgo.messages.encoding import encoding_of
from getgo.messages.render import Render
from getgo.messages.response import Response
from getgo.pages.read.carried import UNKNOWN, Carried
from getgo.pages.read.field import Field
from getgo.pages.read.part import PageRead, Part
from getgo.pages.read.reader import Reader, class_reader, walk
from getgo.pages.spec.check import check_page
from getgo.pages.spec.options import at, several
from getgo.pages.spec.template import UrlPattern
from getgo.pages.spec.types import PageSpec
from getgo.protocols import Context
from getgo.settings import check_setting

_NOT_ASCII = re.compile("%[89A-Fa-f]")
_PER_REQUEST = ("timeout", "priority", "render", "client", "plugins")


class Plan:
    """What to take from the pages whose URL matches. Raises `UsageError` for a wrong spec.

    `handle` takes an item and a context, in place of storing the item.
    """

    def __init__(self, spec: PageSpec, handle: Callable[[Any, Any], Any] | None = None) -> None:
        self.spec = spec = check_page(spec)
        self.name, self.handle, options = spec.name, handle, spec.options
        with at(label=spec.name):
            with at("url"):
                self.patterns = [UrlPattern(text) for text in several(options.get("url"))]
            self.request_options = {
                each: _request_option(each, options) for each in options if each in _PER_REQUEST
            }
            self.pipelines = check_setting("pipelines", options.get("pipelines"))
        params = list(dict.fromkeys(name for each in self.patterns for name in each.names))
        self.each = Field(spec.each, params) if spec.each else None
        self.expect = Field(spec.expect, params) if spec.expect else None
        follow = [Field(each, params) for each in spec.follow]
        self.follow = [each for each in follow if not each.options.keys() & {"count", "body"}]
        self.cursors = [each for each in follow if "body" in each.options]
        """The values that set parts of the body, for the next page."""
        counts = [each for each in follow if "count" in each.options]
        self.count = next(iter(counts), None)
        for each in counts[1:]:
            with at(*each.path, label=each.label):
                raise UsageError("a page can count only one number")
        if spec.cls is None:
            self.shape = _shape(spec)
            self.reader = Reader(partial(Record, self.shape), self.shape.key).define(spec.fields, params)
        else:
            if len(spec.key or ()) > 1:
                spec.cls.__key__ = spec.key
            self.shape = shape_of(spec.cls)
            # A class with no url may be the base of one that has.
            self.reader = class_reader(spec, params if self.patterns else None)
        self.names = frozenset(self.shape.columns)
        """Those of its fields."""
        fields = list(walk(self.reader))
        asking = [each for each in self.probes() if each.source.asked]
        self.columns = {each.source.asked for each in asking if each.source.kind == "column"}
        """The columns of the inputs that it asks for."""
        self.parents = {each.source.asked for each in asking if each.source.kind == "parent"}
        """The fields of a parent that it asks for."""
        self.needs_inputs = any(each.source.kind == "column" and not each.type.optional for each in asking)
        self.leads_on = bool(handle or any(each.options.get("follow") for each in (*fields, *self.follow)))
        """It may follow links, and so pass values on."""
        self.tried, self.led_nowhere = Count(Measure.TRIED, spec.name), Count(Measure.LED_NOWHERE, spec.name)
        self._tried = dict.fromkeys(
            [self.tried, *(each.tried for each in (self.each, *self.follow, *self.cursors) if each)], 1
        )

    def fits(self, url: str) -> bool:
        for pattern in self.patterns:
            if pattern.fits(url):
                return True
        return not self.patterns

    def match(self, url: str, response: Response | None = None) -> dict[str, str] | None:
        """The URL's parameters, or None if it is not this kind of page. `response` gives their encoding."""
        encoding = "UTF-8"
        if response and _NOT_ASCII.search(url):
            encoding = encoding_of(response.body, response.content_type)
        for pattern in self.patterns:
            if (params := pattern.match(url, encoding)) is not None:
                return params
        return None if self.patterns else {}

    def open(self, response: Response, parser: str, ctx: Context | None, carried: Carried = UNKNOWN) -> Part:
        """The whole page, for fields to read."""
        read = PageRead(partial(self.match, response.url, response), parser, ctx)
        read.counts.update(self._tried)
        read.request_options, read.carried = self.request_options, carried
        return Part(read, response, response.url, response)

    def check(self, page: Part) -> None:
        """Raise `ExtractError` if the page lacks what `expect` names."""
        if self.expect and not self.expect.source.first(page):
            source = self.expect.source
            error = ExtractError(f"{self.name}: expected {source} on {page.url}.{source.explain(page)}")
            error.cause = "unexpected page"
            raise error

    def records(self, page: Part) -> list[Part]:
        """The part that each item is read from."""
        if self.each:
            return self.each.parts(page)
        return [page] if self.reader.fields or self.handle else []

    def links(self, page: Part) -> list[str]:
        """Where the `follow` option leads, after the links that fields have gathered. Each comes once."""
        if not page.read.is_gathered:
            page.read.is_gathered = True
            for each in self.follow:
                each.gather(page)
        return list(dict.fromkeys(page.read.links))

    def probes(self) -> Iterator[Field]:
        """Everything whose matches are counted."""
        yield from filter(None, [self.each])
        yield from walk(self.reader)
        yield from filter(None, [*self.follow, *self.cursors, self.count])


def _shape(spec: PageSpec) -> Shape:
    types, key = {each.name: each.type for each in spec.fields}, spec.key or ()
    columns = {
        name: GenericAlias(list, each.kind) if each.many else each.kind for name, each in types.items()
    }
    keep = frozenset(each.name for each in spec.fields if each.options.get("keep"))
    return Shape(spec.table, columns, key, keep)


def _request_option(name: str, options: Any) -> Any:
    with at(name):
        if name == "render":
            return Render.of(options[name]) or False
        return options[name] if name == "priority" else check_setting(name, options[name])
