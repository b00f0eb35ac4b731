"""Where on a page each followed link was: in which row, or by itself as a "next" link is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from getgo.dom.links import page_of
from getgo.dom.node import Node
from getgo.items.shape import fields_of
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.spec.types import Link


@dataclass(slots=True)
class LinkOrigin:
    """Where one link was on its page."""

    rows: list[Any] = field(default_factory=list)
    """The items whose link it is. Without `each`, that is the page's one item."""
    is_alone: bool = False
    """Some selector gave no other link."""
    is_computed: bool = False
    """A `handle` gave it, so it may be its row's link or the page's."""


def origins_of(
    plan: Plan, page: Part, records: Sequence[Part], items: Sequence[Any]
) -> dict[str, LinkOrigin]:
    """By URL, for all of `plan.links(page)`, which comes first. `items` were read from `records`."""
    origins = {url: LinkOrigin() for url in page.read.links}
    rendered = bool(page.response and page.response.rendered)
    rows: dict[str, dict[int, Any]] = {url: {} for url in origins}

    def note(found: Sequence[tuple[str, Any]]) -> None:
        known = [(link, item) for url, item in found if (link := page_of(url, rendered)) in origins]
        for url, item in known:
            if item is not None:
                rows[url][id(item)] = item
        if len({url for url, _ in known}) == 1:
            origins[known[0][0]].is_alone = True

    for each in plan.reader.fields:
        if each.nested or each.options.get("follow"):
            note([(url, item) for item in items for url in _followed_urls(each, item)])
    places = {_identity(record.value): item for record, item in zip(records, items, strict=True)}
    for each in plan.follow:
        note(list(_placed(each, page, places if plan.each else {})))
    for url, origin in origins.items():
        origin.rows = list(rows[url].values() if plan.each else items)
    return origins


def _followed_urls(source: Field, item: Any) -> Iterator[str]:
    """The URLs that a field of the item follows."""
    value = fields_of(item).get(source.name)
    for each in filter(None, value if isinstance(value, list) else [value]):
        if source.nested:
            yield from (url for inner in source.nested.fields for url in _followed_urls(inner, each))
        elif source.options.get("follow"):
            yield each.url if type(each) is Link else str(each)


def _placed(follow: Field, page: Part, places: dict[object, Any]) -> Iterator[tuple[str, Any]]:
    """Each link of a `follow` option, with the item of the nearest record around it, or None."""
    by_url = None
    for url, around in follow.placed(page):
        if around is not None:
            yield url, next((places[at] for each in around if (at := _identity(each)) in places), None)
        else:
            by_url = _by_url(places) if by_url is None else by_url
            yield from ((url, item) for item in by_url.get(url, [None]))


def _by_url(places: dict[object, Any]) -> dict[str, list[Any]]:
    """For matches that have no place, such as an XPath's attributes: the items that have each URL."""
    found: dict[str, list[Any]] = {}
    for place, item in places.items():
        own = [place.url(default=""), *place.links()] if isinstance(place, Node) else []
        for url in (*own, *(each for each in fields_of(item).values() if type(each) is str)):
            found.setdefault(url, []).append(item)
    return found


def _identity(value: object) -> object:
    return value if isinstance(value, Node) else id(value)
