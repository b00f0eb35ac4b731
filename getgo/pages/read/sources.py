"""Where a field's matches come from. A match is an element, a text or a JSON value."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from getgo.dom.node import Node
from getgo.dom.select.selectors import check_css, check_xpath
from getgo.errors import ExtractError, NoMatch, UsageError, nearest
from getgo.pages.read.jsonpath import JSONPath
from getgo.pages.read.part import Part, json_in
from getgo.pages.spec.options import (
    CARRIED,
    EMBEDDED,
    SOURCES,
    Options,
    at,
    gives_elements,
    selector_and_attribute,
)
from getgo.pages.values.convert import NUMBERS
from getgo.urls import host_of

Find = Callable[[Part], list[Any]]

_JOINING = re.compile(r"\s*(?:string|normalize-space)\s*\((.*)\)\s*", re.S)
_REQUEST: dict[str, Find] = {
    "url": lambda part: [part.url],
    "host": lambda part: [host_of(part.url)] if part.url else [],
    "path": lambda part: [urlsplit(part.url).path],
    "status": lambda part: [part.response.status] if part.response else [],
    "screenshot": lambda part: [str(path)] if (path := part.response and part.response.screenshot) else [],
}


class Source:
    """A field's source, compiled. With none among the options, the one match is the part itself.

    `params` are the names in the page's url, if known. With `spread`, a JSON array stands for its members.
    `kind` is the field's type. For a number, an XPath that only joins an element's text gives the element.
    """

    def __init__(
        self,
        name: str,
        options: Options,
        params: Collection[str] | None,
        spread: bool,
        kind: Any = None,
    ) -> None:
        given = [each for each in SOURCES if each in options]
        self.kind = given[0] if given else None
        selector, self.attribute = selector_and_attribute(options)
        self.selector = selector if selector.strip() else ""
        query: Any = options.get(self.kind or "")
        self.asked: str = (name if query is True else query) if self.kind in CARRIED else ""
        """The name of the column, or of the parent's field."""
        self._shown = "" if not given else f'"{query}"' if self.kind == "css" else f"{self.kind} {query!r}"
        if self.asked:
            self._shown = f'{self.kind} "{self.asked}"'
        self._is_exact = kind in (Decimal, str)
        if kind in NUMBERS and self.kind == "xpath" and "json" not in options:
            query = _without_joining(query)
        with at(*given):
            self.all: Find = self._compile(name, query, params, spread)
        with at("json"):
            self.path = JSONPath(options["json"]) if "json" in options else None
        if self.path:
            self.all = _through(self.all, self.path, self.kind, self.attribute, spread)
            self._shown = f"{self._shown} json {self.path.text!r}".strip()
            self.attribute = None
        elif spread and self.kind in ("js", *CARRIED):
            self.all = _through(self.all, JSONPath("$"), self.kind, None, spread)
        self.gives_elements = gives_elements(options)
        self.first: Find = self._first if self.selector and self.gives_elements else self.all
        """As `all`, but it may stop after one match."""

    def __str__(self) -> str:
        return self._shown

    def explain(self, part: Part) -> str:
        """Why nothing matched in `part`, as a sentence to append, or ""."""
        if self.kind in EMBEDDED and part.node.parent is not None:
            return " Only what is inside the record is read."
        if not self.selector:
            return ""
        if part.node.first(self.selector) is None:
            return f" {part.node.explain(self.selector)}".rstrip()
        return " The element is there, but holds no such value."

    def _first(self, part: Part) -> list[Any]:
        node = part.node.first(self.selector)
        return [] if node is None else [node]

    def _compile(self, name: str, query: Any, params: Collection[str] | None, spread: bool) -> Find:
        match self.kind:
            case "css":
                if not (query := self.selector):
                    return lambda part: [part.node]
                check_css(query)
                return lambda part: part.node.css(query)
            case "xpath":
                check_xpath(query)
                return lambda part: [_whole(each) for each in part.node.xpath(query)]
            case "js":
                return lambda part: _if_there(Node.js, part.node, query)
            case "json_ld" | "microdata":
                read, of = getattr(Node, self.kind), query if isinstance(query, str) else None
                return lambda part: read(part.node, of)
            case "opengraph":
                key = query.removeprefix("og:").replace(":", "_")
                return lambda part: _properties(part.node.opengraph(), key)
            case "next_data" | "nuxt_data":
                read = getattr(Node, self.kind)
                return _through(
                    lambda part: _if_there(read, part.node), JSONPath(query), self.kind, None, spread
                )
            case "content":
                return lambda part: _listed(getattr(part.content, query) or None)
            case "param":
                return _parameter(name if query is True else query, params)
            case "column" | "parent" as source:
                return lambda part: part.read.carried.find(source, self.asked, exact=self._is_exact)
            case "link":
                return lambda part: _related(part, query.lower())
            case "request":
                return _REQUEST[query]
            case "source":
                return lambda part: _listed(query(part))
        return lambda part: [part]


def _through(find: Find, path: JSONPath, kind: str | None, attribute: str | None, spread: bool) -> Find:
    """`find`, then `path` in each match. A match in the markup is JSON text."""
    select = path.find

    def in_matches(part: Part) -> list[Any]:
        matches = find(part)
        if kind in ("css", "xpath"):
            if attribute:
                matches = [text for node in matches if (text := node.attr(None, attribute, default=None))]
            matches = [json_in(each, part.url) for each in matches]
        return [value for each in matches for value in select(each)]

    whole: Find = in_matches if kind else lambda part: select(part.data)
    if not (spread and path.singular):
        return whole
    # An empty array still matched, which a null stands for.
    return lambda part: [member for each in whole(part) for member in _listed(each) or [None]]


def _without_joining(expression: str) -> str:
    if found := _JOINING.fullmatch(expression):
        inner = _without_joining(found[1].strip() or ".")
        # In "string(a) or string(b)" the outer brackets are no pair, and "count(a)" gives no element.
        with suppress(UsageError):
            check_xpath(inner)
            return expression if re.match(r"[\w-]+\s*\(", inner) else f"({inner})[1]"
    return expression


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _whole(value: Any) -> Any:
    """XPath has only floats, and `count` is not 4.0."""
    return int(value) if type(value) is float and value.is_integer() else value


def _if_there(read: Callable[..., Any], *arguments: Any) -> list[Any]:
    try:
        return [read(*arguments)]
    except NoMatch:
        return []


def _properties(graph: dict[str, Any], key: str) -> list[Any]:
    """A property that may repeat has all its values under its plural."""
    return _listed(graph.get(f"{key}s") or graph.get(key))


def _related(part: Part, relation: str) -> list[str]:
    response = part.response
    if response and relation in response.links:
        return [response.links[relation]]
    if (
        response
        and not response.body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        and "html" not in response.content_type
    ):
        return []
    return part.node.links(f":is(a, link, area)[href][rel~={json.dumps(relation)} i]")[:1]


def _parameter(name: str, params: Collection[str] | None) -> Find:
    if params is not None and name not in params:
        raise UsageError(f"the page's url has no {{{name}}}.{nearest(str(name), params)}")

    def find(part: Part) -> list[str]:
        value = part.read.params.get(name)
        if value and "\ufffd" in value and "%EF%BF%BD" not in part.url.upper():
            raise ExtractError(
                f"{{{name}}} in {part.url} is neither UTF-8 nor in the page's encoding. "
                'Read it as it is escaped, with request("url", re=...).'
            )
        return [] if value is None else [value]

    return find
