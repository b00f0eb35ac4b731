"""Paging by what the site says: the next page's URL, or a cursor for the request's body."""

from collections.abc import Callable
from urllib.parse import urlsplit
from zlib import crc32

from getgo.errors import PageRefused, UsageError
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.spec.requests import Address

_NO_CURSOR: tuple[object, ...] = (None, "", False, [], {})
_NO_MARK = "-"
"""Another field has led on, which may well lead back."""


def nexts_of(
    plan: Plan, page: Part, here: Address, route: Callable[[str], Plan | None]
) -> dict[str, tuple[Address, Field]]:
    """By link: the pages that are named as the next of this list, each with the field that names it."""
    nexts = {}
    for url, field in page.read.nexts.items():
        if (target := route(url)) is plan or (target is None and "link" in field.options):
            body = here.body if here.body and has_same_path(url, here.url) else None
            nexts[url] = Address(url, body), field
    if cursors := [(each, value) for each in plan.cursors if (value := each.read(page)) not in _NO_CURSOR]:
        first = cursors[0][0]
        if (body := here.body) is None:
            raise UsageError(f"{first.label}: {page.url} was not a POST, so it has no body. Use query")
        for field, value in cursors:
            body = body.with_part(field.options["body"], value)
        nexts[""] = Address(here.url, body), first
    return nexts


def first_page_mark(mark: str, field: Field, page: Part, records: list[Part], links: list[str]) -> str:
    """What stands for the first page of the list that `field` pages. `mark` is what this page was given.

    Raises `PageRefused` if this is the first page again: its next is known, so the list would end here.
    """
    spread = records[:: 1 + len(records) // 5]
    facts = [each.node.html() if "node" in vars(each) else each.value for each in spread] or links
    own = f"{field.label} {crc32(ascii(facts).encode())}" if facts else ""
    if own and own == mark:
        raise PageRefused(
            f"{field.label}: {page.url} was named as a next page, but repeats the first. The site may have "
            "ignored the cursor, so check its name. If the site ends a list in this way, add required = false"
        )
    return own if not mark else mark if mark.rpartition(" ")[0] == field.label else _NO_MARK


def has_same_path(url: str, other: str) -> bool:
    return urlsplit(url).path.rstrip("/") == urlsplit(other).path.rstrip("/")
