"""A kind of page, compiled. A `Page` class and a `[[page]]` table each become one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from getgo.errors import ExtractError, UsageError
from getgo.items.shape import Shape
from getgo.messages.render import Render
from getgo.messages.response import Response
from getgo.pages.counts import missed_name, tried_name
from getgo.pages.read.field import Field
from getgo.pages.read.part import PageRead, Part
from getgo.pages.read.reader import Reader
from getgo.pages.read.want import FieldType
from getgo.pages.spec.options import Options, PageOptions, Spec, at, checked, several
from getgo.pages.spec.template import Pattern
from getgo.protocols import Context
from getgo.settings import check_setting

_PER_REQUEST = ("timeout", "priority", "render", "client", "plugins")


class Plan:
    """What to take from the pages whose URL matches. Raises `UsageError` for a wrong option."""

    reader: Reader
    shape: Shape
    handle: Callable[[Any, Any], Any] | None = None
    """Takes an item and a context, in place of storing the item."""

    def __init__(self, name: str, options: PageOptions) -> None:
        self.name = name
        self.dead_end = missed_name(f"{name} links")
        """The name that counts its pages from which no link was taken."""
        with at(label=name):
            checked(options, PageOptions)
            with at("url"):
                self.patterns = [Pattern(text) for text in several(options.get("url"))]
            self.params = list(dict.fromkeys(name for each in self.patterns for name in each.names))
            self.request_options = {
                each: _request_option(each, options) for each in options if each in _PER_REQUEST
            }
            self.pipelines = check_setting("pipelines", options.get("pipelines"))
        self.each = self._selector("each", options["each"], nested=True) if "each" in options else None
        self.expect = (
            self._selector("expect", options["expect"], nested=True) if "expect" in options else None
        )
        self.follow = [
            self._selector("follow", each, number)
            for number, each in enumerate(several(options.get("follow")))
        ]
        self._tried = tried_name([name, *(each.label for each in (self.each, *self.follow) if each)])

    def fits(self, url: str) -> bool:
        return not self.patterns or any(pattern.fits(url) for pattern in self.patterns)

    def match(self, url: str) -> dict[str, str] | None:
        """The URL's parameters, or None if it is not this kind of page."""
        for pattern in self.patterns:
            if (params := pattern.match(url)) is not None:
                return params
        return None if self.patterns else {}

    def open(self, response: Response, parser: str, ctx: Context | None) -> Part:
        """The whole page, for fields to read."""
        reading = PageRead(partial(self.match, response.url), parser, ctx)
        reading.counts[self._tried] = 1
        reading.request_options = self.request_options
        return Part(reading, response, response.url, response)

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
        for each in self.follow:
            each.gather(page)
        return list(dict.fromkeys(page.reading.links))

    def probes(self) -> Iterator[Field]:
        """Everything whose matches are counted."""
        yield from filter(None, [self.each])
        yield from self.reader.walk()
        yield from self.follow

    def _selector(self, role: str, given: object, number: int = 0, *, nested: bool = False) -> Field:
        label = f"{self.name} {role}" + (f" {number + 1}" if number else "")
        with at(role, *([] if nested else [number]), label=label):
            given = (
                {"css": given}
                if isinstance(given, str)
                else given.options
                if isinstance(given, Spec)
                else given
            )
            if not isinstance(given, dict):
                raise UsageError(f"it takes a selector, or a source such as json, not {given!r}")
            options: Options = checked(given, Options)
            if options.keys() & {"ajax", "download"}:
                raise UsageError("ajax and download are only for fields")
            if not nested:
                return Field(
                    label, role, options | {"follow": True}, FieldType(str, True, optional=True), self.params
                )
            want = FieldType(Any, True, optional=options.get("required") is False, nested=Reader(dict))
            return Field(label, role, options, want, self.params)


def _request_option(name: str, options: Any) -> Any:
    with at(name):
        if name == "render":
            return Render.of(options[name]) or False
        return options[name] if name == "priority" else check_setting(name, options[name])
