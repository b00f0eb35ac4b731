"""The parts of one page that a selector and a form pick."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from getgo.dom.node import Node
from getgo.dom.pictures import EMBEDS
from getgo.dom.unbuilt import signs_in, with_advice
from getgo.errors import NoMatch, nearest
from getgo.messages.response import Response
from getgo.pages.read.part import Part
from getgo.pages.read.sources import Source
from getgo.workbench.page import get_page, part_of


@dataclass(frozen=True)
class PageParts:
    """Each of the `values` is text or JSON data; in the form "tables", a table's rows."""

    response: Response
    form: str
    values: list[Any]


def get_parts(
    source: str,
    url: str | None,
    settings: dict[str, Any],
    selector: str | None,
    form: str | None,
    attr: str | None,
) -> PageParts:
    """The matches of `selector` in the page that `get_page` gives, or else the whole page.

    `form` is text, attr, html, links, tables, json_ld, markdown or content. Unset, matches are text and a
    whole page is Markdown. Raises `NoMatch` if that leaves nothing, and what `get_page` raises.
    """
    response = get_page(source, url, settings)
    try:
        return _parts(response, settings, selector, form, attr)
    except NoMatch as error:
        if not response.template:
            raise NoMatch(with_advice(str(error), response)) from None
    return _parts(get_page(source, url, settings | {"render": True}), settings, selector, form, attr)


def _parts(
    response: Response, settings: dict[str, Any], selector: str | None, form: str | None, attr: str | None
) -> PageParts:
    page = part_of(response, settings)
    if not (selector or form) and page.is_json:
        selector = "$"
    matches, attr = _select(selector, page, attr) if selector else ([page.node], attr)
    form = form or ("attr" if attr else "text" if selector else "markdown")
    if form == "tables":
        return PageParts(response, form, _tables(matches))
    values = [value for match in matches for value in _values(match, form, attr)]
    if not values:
        raise NoMatch(_why_none(form, attr, matches[0], response.url))
    is_whole, is_blank = form in ("markdown", "content") and not selector, all(each == "" for each in values)
    signs = signs_in(response) if is_whole or is_blank else None
    if signs and (signs.is_shell or (is_blank and response.template)):
        raise NoMatch("there is no text.")
    if form == "links" and all(isinstance(each, str) for each in values):
        values = list(dict.fromkeys(values))
    return PageParts(response, form, values)


def _select(selector: str, page: Part, attr: str | None) -> tuple[list[Any], str | None]:
    """The matches, and the attribute that is asked for, perhaps by `::attr(name)`."""
    kind = "json" if selector[0] == "$" else "xpath" if selector.startswith(("/", "./", "(")) else "css"
    options: Any = {kind: selector}
    source = Source("", options, None, spread=False)
    if not (matches := source.all(page)):
        raise NoMatch(f"{source} matched nothing.{source.explain(page)}")
    return matches, attr or source.attribute


def _values(match: Any, form: str, attr: str | None) -> Iterator[Any]:
    if not isinstance(match, Node):
        yield match
    elif form == "attr":
        if (value := match.attr(None, attr, default=None)) is not None:
            yield value
    elif form == "links":
        own = match.url(default=None) if match.tag in EMBEDS or match.attrs.keys() & {"href", "src"} else None
        yield from [own] if own else match.links()
    elif form == "json_ld":
        yield from match.json_ld()
    elif form == "content":
        yield from filter(None, [match.content().markdown])
    else:
        yield getattr(match, form)()


def _why_none(form: str, attr: str | None, match: Node, url: str) -> str:
    if form == "attr":
        return f"no match has the attribute {attr!r}.{nearest(attr or '', match.attrs)}"
    if form == "links":
        return "there are no links." + ("" if url else " To make relative ones absolute, pass --url.")
    return (
        "there is no JSON-LD."
        if form == "json_ld"
        else "there is no text. If scripts write it, pass --render."
    )


def _tables(matches: list[Any]) -> list[Any]:
    nodes = [each for each in matches if isinstance(each, Node)]
    found = dict.fromkeys(
        each for node in nodes for each in ([node] if node.tag == "table" else node.css("table"))
    )
    if not (tables := [rows for each in found if (rows := each.table())]):
        raise NoMatch("there is no table with rows.")
    return tables
