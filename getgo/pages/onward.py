"""Signs that a list goes on, although `count` found no second page. Its name may be misspelt or wrong."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from html import unescape
from urllib.parse import unquote

from getgo.dom.links import resolve
from getgo.errors import ParseError
from getgo.messages.response import Response
from getgo.pages.spec.template import with_parameter
from getgo.verdict.sequences import place_of_page

_USUAL = ("page", "paged", "page_number", "pageNumber", "offset", "start", "skip")
_OFFSET = re.compile(r"(?i)offset|start|skip|from")
_PAGE = re.compile(r"(?i)pag|seite|sida|strona|^(?:p|pg|pn)$")
_SIZE = re.compile(r"(?i)size|per|limit|count|_id")
_PARAMETER = re.compile(r"(?:[?&]|\\u0026)([\w%.\[\]-]{1,40})=(\d{1,9})(?![\w.-])")
_SECOND_IN_PATH = re.compile(r"""(?i)href=["']?([^"'\s<>]{0,300}page[/_-]?2(?:/|\.html?)?)["'\s>]""")
_MOST_TRIED = 4

_HAS_MORE = re.compile(r"(?i)has_?(?:more|next)\w*|next(?:_?(?:page|url|link|cursor|token|offset))*")
_PAGES = re.compile(r"(?i)(?:total|num|nb|last)_?pages?|pages|page_?count")
_TOTAL = re.compile(
    r"(?i)total(?:_?(?:count|results|items|hits|records|elements))?|count|num_?found|nb_?hits"
)


def second_pages(url: str, name: str, first: Response, rows: int) -> list[tuple[str, str]]:
    """Other URLs that the second page may have, each with what to write if so. `name` has been tried.

    They are those that the first page, which has so many `rows`, mentions; and then the likeliest.
    """
    text = unescape(f"{url} {first.headers.get('Link', '')} {first.text}")
    mentioned = [
        key
        for key, value in ((unquote(key), int(value)) for key, value in _PARAMETER.findall(text))
        if _second(key, rows) in (value, value + 1, value + rows) and not _SIZE.search(key)
    ]
    found = {}
    for href in _SECOND_IN_PATH.findall(text):
        if (link := resolve(first.url, href)) and place_of_page(link)[0] == place_of_page(url)[0]:
            found[link] = "Put its number in the page's url, and count that"
    for key in [*mentioned, *get_close_matches(name, _USUAL, 1), "page"]:
        if key != name and (number := _second(key, rows)):
            step = f", step = {rows}" * bool(_OFFSET.search(key))
            found[with_parameter(url, key, number)] = f'Write count = "{key}"{step}'
    return list(found.items())[:_MOST_TRIED]


def promise_of_more(first: Response) -> str | None:
    """What, in the header or the JSON of an answer, says that it is not the whole list."""
    if "next" in first.links:
        return f"its Link header names {first.links['next']}"
    with suppress(ParseError):
        members = list(_members({"": first.json()}, 6))
        longest = max((len(value) for _, value in members if type(value) is list), default=0)
        for key, value in members:
            most = 1 if _PAGES.fullmatch(key) else longest if _TOTAL.fullmatch(key) else None
            if value and (_HAS_MORE.fullmatch(key) if most is None else type(value) is int and value > most):
                return f'its "{key}" is {value!r:.100}'
    return None


def _second(key: str, rows: int) -> int | None:
    """What a parameter with this name would be on the second page."""
    return rows if _OFFSET.search(key) else 2 if _PAGE.search(key) else None


def _members(data: dict[str, object], depth: int) -> Iterator[tuple[str, object]]:
    """Those of nested objects too, but none of a list's."""
    for key, value in data.items():
        if type(value) is not dict:
            yield key, value
        elif depth:
            yield from _members(value, depth - 1)
