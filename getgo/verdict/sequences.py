"""Which list a page's URL is in, and its number there."""

import re
from collections.abc import Iterable

_PAGING = re.compile(r"(?i)(?:[/_-]?page[/_-]?\d*|\d+)(?:\.\w+|/)?$")
_NUMBER = re.compile(r"(?i)(?<![a-z_])([a-z_]*+)(?:%5D|\])?[=/-]?(?<!%)(?<!%\d)(\d{1,9})")
_OF_PAGE = re.compile(r"(?i)page_?(?:|d|no|num|number)|offset|start|skip")
_OF_SIZE = re.compile(r"(?i)(?:limit|size|per_?page|^count|^rows)$")


def place_of_page(url: str) -> tuple[str, int]:
    """The sequence that a page is in, and its number there; 0 if it has none."""
    path, _, query = url.partition("?")
    names = sorted(pair for pair in query.split("&") if pair and not any(map(str.isdecimal, pair)))
    if (start := path.find("/", 8)) > 0:
        path = (path[:start] + _PAGING.sub("", path[start:])).rstrip("/")
    number = _number_in(url)
    return "&".join([path, *names]), int(number[2]) if number else 0


def is_next_page(url: str, before: str) -> bool:
    """Whether it is the page after `before`. A number that is not called a page may be an id."""
    if _named_number(url) is None:
        return False
    earlier, number = place_of_page(before)
    return place_of_page(url) == (earlier, (number or 1) + 1)


def begins_list(url: str, links: Iterable[str]) -> bool:
    """Whether it is a list's first page, and one of its `links` leads to the second."""
    second = place_of_page(url)[0], 2
    if not any(place_of_page(each) == second for each in links if "page" in each):
        return False
    return _named_number(url) in (None, 0, 1)


def page_after(url: str, before: str) -> str:
    """The URL of a numbered page, with its number raised by as much as it was since the page `before`."""
    found = _number_in(url)
    assert found
    number = int(found[2])
    step = number - place_of_page(before)[1]
    following = number + (step if step > 2 else 1)  # A first page often has no number.
    return f"{url[: found.start(2)]}{following:0{len(found[2])}}{url[found.end() :]}"


def _named_number(url: str) -> int | None:
    """Its number, if that is called a page's."""
    found = _number_in(url)
    return int(found[2]) if found and _OF_PAGE.fullmatch(found[1]) else None


def _number_in(url: str) -> re.Match[str] | None:
    """The one that is named as a page's, or else the last that is not a page's size."""
    numbers = [each for each in _NUMBER.finditer(url, url.find("/", 8)) if not _OF_SIZE.search(each[1])]
    named = [each for each in numbers if _OF_PAGE.fullmatch(each[1])]
    return (named or numbers)[-1] if numbers else None
