"""Paging by what the site says: the next page's URL, or a cursor for the request's body."""

from collections.abc import Callable
from urllib.parse import urlsplit

from getgo.errors import UsageError
from getgo.pages.plan import Plan
from getgo.pages.read.part import Part
from getgo.pages.spec.requests import Address

_NO_CURSOR: tuple[object, ...] = (None, "", False, [], {})


def nexts_of(
    plan: Plan, page: Part, here: Address, route: Callable[[str], Plan | None]
) -> dict[str, tuple[Address, bool]]:
    """By link: the pages that are named as the next of this list, and whether each must be there."""
    nexts = {}
    for url, field in page.read.nexts.items():
        if (target := route(url)) is plan or (target is None and "link" in field.options):
            body = here.body if here.body and has_same_path(url, here.url) else None
            nexts[url] = Address(url, body), field.options.get("required", True)
    if cursors := [(each, value) for each in plan.cursors if (value := each.read(page)) not in _NO_CURSOR]:
        first = cursors[0][0]
        if (body := here.body) is None:
            raise UsageError(f"{first.label}: {page.url} was not a POST, so it has no body. Use query")
        for field, value in cursors:
            body = body.with_part(field.options["body"], value)
        nexts[""] = Address(here.url, body), first.options.get("required", True)
    return nexts


def has_same_path(url: str, other: str) -> bool:
    return urlsplit(url).path.rstrip("/") == urlsplit(other).path.rstrip("/")
