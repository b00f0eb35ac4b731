"""Finds things by their schema.org type, in JSON-LD or in microdata that has its shape."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from getgo.dom.document import Document

Thing = dict[str, Any]

SCHEMA_ORG = re.compile(r"^https?://(?:www\.)?schema\.org/", re.I)
_TO_OTHERS = frozenset(
    """itemListElement isRelatedTo isSimilarTo isAccessoryOrSparePartFor isConsumableFor predecessorOf
    successorOf mentions citation""".split()  # noqa: SIM905
)


class Remoteness(NamedTuple):
    """How far a thing is from being what the page is about. It sorts nearest first."""

    aside: bool = False
    """It is in a carousel, or is related to something else."""
    nested: bool = False
    elsewhere: bool = True
    """Neither it nor what holds it has this page's URL."""


def every_thing(values: list[Any], document: Document) -> Iterator[tuple[Thing, Remoteness]]:
    """Each object at any depth, in page order."""
    stack: list[tuple[Any, Remoteness]] = [(values, Remoteness())]
    while stack:
        value, remoteness = stack.pop()
        if isinstance(value, list):
            stack += [(each, remoteness) for each in reversed(value)]
        elif isinstance(value, dict):
            if isinstance(url := value.get("url"), str) and _is_page(url, document):
                remoteness = remoteness._replace(elsewhere=False)
            yield value, remoteness
            for key, member in reversed(value.items()):
                if isinstance(member, list | dict):
                    # A trail of breadcrumbs ends at the page's own thing.
                    aside = remoteness.aside or (key in _TO_OTHERS and not is_a(value, "BreadcrumbList"))
                    nested = remoteness.nested or key not in ("@graph", "mainEntity")
                    stack.append((member, Remoteness(aside, nested, remoteness.elsewhere)))


def own_first(things: list[tuple[Thing, Remoteness]], wanted: str) -> list[tuple[Thing, Remoteness]]:
    """Those of the `wanted` type: the page's own first, and otherwise in page order."""
    return sorted((pair for pair in things if is_a(pair[0], wanted)), key=lambda pair: pair[1])


def is_a(thing: Thing, wanted: str) -> bool:
    """True if `wanted` is one of the thing's types, in full or as the last word of its URL."""
    short = SCHEMA_ORG.sub("", wanted)
    return any(wanted == name or short == re.split("[/:#]", name)[-1] for name in types_of(thing))


def types_of(thing: Thing) -> list[str]:
    types = thing.get("@type")
    return [name for name in (types if isinstance(types, list) else [types]) if isinstance(name, str)]


def _is_page(url: str, document: Document) -> bool:
    def bare(url: str) -> str:
        return url.partition("#")[0].rstrip("/")

    return bare(document.resolve(url) or url) in (bare(document.url), bare(document.url.partition("?")[0]))
