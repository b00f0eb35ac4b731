"""`getgo get`: a part of one page, on standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import as_json, say, table
from getgo.cli.flags import Sectioned, settings_from
from getgo.cli.page import get_page, page_flags, part_of
from getgo.errors import NoMatch, UsageError, nearest

if TYPE_CHECKING:
    from getgo.dom.node import Node
    from getgo.messages.response import Response
    from getgo.pages.read.part import Part

_FORMS = ("html", "links", "tables", "json_ld", "markdown", "content")


@click.command("get", cls=Sectioned)
@click.argument("source", metavar="URL|FILE")
@click.argument("selector", required=False)
@click.option("--attr", metavar="NAME", help="Print this attribute of each match.")
@click.option("--html", is_flag=True, help="Print the markup of each match.")
@click.option("--links", is_flag=True, help="Print the absolute URLs that the matches link to.")
@click.option("--tables", is_flag=True, help="Print the tables; off a terminal, rows as JSON lines.")
@click.option("--json-ld", is_flag=True, help="Print the JSON-LD objects as JSON lines.")
@click.option("--markdown", is_flag=True, help="Print each match as Markdown.")
@click.option(
    "--content", is_flag=True, help="Print the main content as Markdown, without menus and the like."
)
@page_flags
def get_command(source: str, selector: str | None, attr: str | None, url: str | None, **flags: Any) -> None:
    """Print the text of each match of SELECTOR, or with none the page as Markdown.

    SELECTOR is CSS, an XPath that starts with / or (, or a JSONPath that starts with $. FILE may be - for
    standard input. The exit status is 1 when nothing matches.

    \b
      getgo get https://quotes.toscrape.com/ span.text
      getgo get saved.html "li.next a" --attr href
    """
    forms = [form for form in _FORMS if flags.pop(form)] + ["attr"] * bool(attr)
    if len(forms) > 1:
        raise UsageError(f"give one of --{forms[0]} and --{forms[1]}".replace("_", "-"))
    settings = settings_from(flags)
    response = get_page(source, url, settings)
    try:
        _print(response, selector, attr, forms, settings)
    except NoMatch as error:
        if not response.template:
            from getgo.dom.unbuilt import with_advice

            raise NoMatch(with_advice(str(error), response)) from None
        _print(get_page(source, url, settings | {"render": True}), selector, attr, forms, settings)


def _print(
    response: Response, selector: str | None, attr: str | None, forms: list[str], settings: dict[str, Any]
) -> None:
    from getgo.dom.unbuilt import signs_in

    page = part_of(response, settings)
    if not (selector or forms) and "json" in response.content_type:
        selector = "$"
    matches, attr = _select(selector, page, attr) if selector else ([page.node], attr)
    form = forms[0] if forms else "attr" if attr else "text" if selector else "markdown"
    if form == "tables":
        return _print_tables(matches)
    lines = [line for match in matches for line in _lines(match, form, attr)]
    if not lines:
        raise NoMatch(_why_none(form, attr, matches[0], response.url))
    is_whole, is_blank = form in ("markdown", "content") and not selector, not any(lines)
    signs = signs_in(response) if is_whole or is_blank else None
    if signs and (signs.is_shell or (is_blank and response.template)):
        raise NoMatch("there is no text.")
    return say("\n".join(dict.fromkeys(lines) if form == "links" else lines))


def _select(selector: str, page: Part, attr: str | None) -> tuple[list[Any], str | None]:
    """The matches, and the attribute that is asked for, perhaps by `::attr(name)`."""
    from getgo.pages.read.sources import Source

    kind = "json" if selector[0] == "$" else "xpath" if selector.startswith(("/", "./", "(")) else "css"
    options: Any = {kind: selector}
    source = Source("", options, None, spread=False)
    if not (matches := source.all(page)):
        raise NoMatch(f"{source} matched nothing.{source.explain(page)}")
    return matches, attr or source.attribute


def _lines(match: Any, form: str, attr: str | None) -> Iterator[str]:
    from getgo.dom.node import Node
    from getgo.dom.pictures import EMBEDS

    if not isinstance(match, Node):
        yield match if isinstance(match, str) else as_json(match)
    elif form == "attr":
        if (value := match.attr(None, attr, default=None)) is not None:
            yield value
    elif form == "links":
        own = match.url(default=None) if match.tag in EMBEDS or match.attrs.keys() & {"href", "src"} else None
        yield from [own] if own else match.links()
    elif form == "json_ld":
        yield from map(as_json, match.json_ld())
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


def _print_tables(matches: list[Any]) -> None:
    from getgo.dom.node import Node

    nodes = [each for each in matches if isinstance(each, Node)]
    found = dict.fromkeys(
        each for node in nodes for each in ([node] if node.tag == "table" else node.css("table"))
    )
    if not (tables := [rows for each in found if (rows := each.table())]):
        raise NoMatch("there is no table with rows.")
    for number, rows in enumerate(tables):
        if number:
            say()
        if not sys.stdout.isatty():
            say("\n".join(map(as_json, rows)))
        elif len(rows) == 1:
            table(["column", "value"], list(rows[0].items()))
        else:
            table(list(rows[0]), [list(row.values()) for row in rows])
