"""What a field takes from an element (its text, markup or an attribute), and how that becomes a URL."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from getgo.dom.links import WEB
from getgo.dom.node import Node
from getgo.errors import UsageError, nearest
from getgo.pages.read.part import Part
from getgo.pages.read.sources import Source
from getgo.pages.spec.options import Options, at
from getgo.pages.spec.requests import RequestTemplate
from getgo.pages.spec.template import UrlTemplate, with_parameter
from getgo.pages.spec.types import Link
from getgo.pages.values.convert import DATES, NUMBERS, as_text
from getgo.pages.values.figures import figures_text


def raw_reader(
    source: Source, options: Options, kind: Any, is_url: bool
) -> Callable[[Any, Part], Any] | None:
    """The function from a match to its raw value, if it has one; None where it is that already."""
    if not source.gives_elements:
        return None
    take = figures_reader(source, options, kind) or _taker(source.attribute, options, is_url or kind is Link)

    def link(match: Any, part: Part) -> Link | None:
        url = isinstance(match, Node) and part.resolve(take(match))
        return Link(match.text(), url) if url else None

    return link if kind is Link else lambda match, part: take(match) if isinstance(match, Node) else match


def figures_reader(source: Source, options: Options, kind: Any) -> Callable[[Node], str] | None:
    """The function that takes an element's text, if that is to be a number or a date."""
    if kind not in NUMBERS + DATES or source.attribute or options.get("html") or "format" in options:
        return None
    if not options.keys() & {"decimal", "own"}:
        return figures_text
    return partial(figures_text, point=options.get("decimal", "."), own=options.get("own", False))


def _taker(attribute: str | None, options: Options, is_url: bool) -> Callable[[Node], str | None]:
    if attribute:
        return lambda node: node.attr(None, attribute, default=None)
    if html := options.get("html"):
        return lambda node: node.html(inner=html != "outer")
    if options.get("markdown"):
        return Node.markdown
    if options.get("own"):
        return lambda node: node.own_text()
    if is_url and not options.keys() & {"url", "query"}:
        return _href
    return lambda node: node.text()


def _href(node: Node) -> str | None:
    if url := node.url(default=None) or node.attr(None, "content", default=None):
        return url
    # A feed or a sitemap has the URL as an element's text.
    return text if (text := node.text()).startswith(WEB) else None


def address(options: Options, params: Collection[str] | None) -> Callable[[Any, Part], str | None]:
    """The function from a raw value to an absolute URL: the value itself, or what `url` or `query` make."""
    with at("url"):
        template = UrlTemplate(options.get("url", "{value}"))
        check_names(template, ["value", *(params or ())])
    name = options.get("query")

    def make(value: Any, part: Part) -> str | None:
        # An API ends its paging with null, "" or false.
        if value is False or not (text := as_text(value)):
            return None
        if name:
            return with_parameter(part.url, name, text)
        if "url" not in options:
            return part.resolve(text)
        if (url := template.fill({**part.read.params, "value": text})) is None:
            raise ValueError(f"this URL lacks a parameter that {template.text!r} needs. Use query instead")
        return part.resolve(url)

    return make


def check_names(template: UrlTemplate | RequestTemplate, known: Collection[str]) -> None:
    """Raise `UsageError` if the template has a hole that nothing fills."""
    for name in template.names:
        if name not in known:
            choices = nearest(name, known) or f" It can use: {', '.join(known) or 'nothing'}."
            raise UsageError(f"nothing fills {{{name}}} in {template.text!r}.{choices}")
