"""JSON-LD, as sites really write it."""

import logging
from collections import defaultdict
from contextlib import suppress
from typing import Any

from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.scripts.damaged import read_damaged
from getgo.dom.scripts.things import Thing, every_thing, own_first, types_of
from getgo.dom.scripts.unfolding import Allowance
from getgo.errors import ExtractError

log = logging.getLogger("getgo")

_MOST_HOPS = 3
_POINTER = {"@id", "@type"}
# A reference may repeat a little of what it refers to.
_REFERENCE = _POINTER | {"name", "url"}


def read_json_ld(scripts: list[Element], wanted: str | None, document: Document) -> list[Thing]:
    """The top-level objects, or every object of the `wanted` type, with references by `@id` filled in.

    A broken block raises `ExtractError` if it may hold what is wanted, and is otherwise logged.
    """
    blocks, broken, size = [], {}, 0
    for script in scripts:
        if (script.attr("type") or "").partition(";")[0].strip().lower() == "application/ld+json":
            size += len(source := script.text)
            try:
                blocks += read_damaged(source)
            except (ValueError, ArithmeticError, RecursionError) as error:
                broken[source] = f"a JSON-LD block on {document.name} cannot be read: {error}"
    things = list(every_thing(blocks, document))
    graph = _Graph([thing for thing, _ in things], document)
    has_own = True
    if wanted:
        aside = {graph.name(thing) for thing, remoteness in things if remoteness.aside} - {""}
        ranked = own_first(
            [
                # In a flat graph, a carousel's members stand beside it.
                (thing, at._replace(aside=True) if at.elsewhere and graph.name(thing) in aside else at)
                for thing, at in things
                if not (at.nested and graph.is_told_elsewhere(thing))
            ],
            wanted,
        )
        found = [thing for thing, _ in ranked]
        has_own = any(not (at.aside or at.nested) for _, at in ranked)
    else:
        found = _top_level(blocks)
    for source, problem in broken.items():
        if not found or (not has_own and f"{wanted}" in source):
            raise ExtractError(problem)
        log.warning(problem)
    # In a closely knit graph each hop multiplies the size.
    for hops in range(_MOST_HOPS if graph.has_references else 0, 0, -1):
        with suppress(OverflowError, RecursionError):
            allowance = Allowance(size)
            return [graph.filled(thing, (), hops, allowance) for thing in found]
    return found


def _top_level(blocks: list[Any]) -> list[Thing]:
    found, stack = [], blocks[::-1]
    while stack:
        value = stack.pop()
        if isinstance(value, list):
            stack += reversed(value)
        elif isinstance(value, dict):
            if "@graph" not in value or "@type" in value:
                found.append(value)
            stack.append(value.get("@graph"))
    return found


class _Graph:
    """What the page says of each `@id`."""

    def __init__(self, things: list[Thing], document: Document) -> None:
        self._names = {
            name: document.resolve(name) or name
            for name in {thing["@id"] for thing in things if isinstance(thing.get("@id"), str)} - {""}
        }
        # Sites give one id to both a page and its product, so a reference with a type finds that type only.
        told: defaultdict[tuple[str, str], list[Thing]] = defaultdict(list)
        for thing in things:
            if (name := self.name(thing)) and not thing.keys() <= _POINTER:
                for kind in {"", *types_of(thing)[:8]}:
                    told[name, kind].append(thing)
        self._told = {key: _agreed(accounts) for key, accounts in told.items()}
        self.has_references = any(map(self._adds_to, things))

    def name(self, thing: Thing) -> str:
        """Its absolute `@id`, or ""."""
        name = thing.get("@id")
        return self._names.get(name, "") if isinstance(name, str) else ""

    def is_told_elsewhere(self, thing: Thing) -> bool:
        return "@type" in thing and bool(self._adds_to(thing))

    def filled(self, value: Any, inside: tuple[str, ...], hops: int, allowance: Allowance) -> Any:
        """A copy of `value`. A reference stays one after `hops` others, or `inside` what it refers to."""
        allowance.spend(value)
        if isinstance(value, list):
            return [self.filled(each, inside, hops, allowance) for each in value]
        if not isinstance(value, dict):
            return value
        name = self.name(value)
        if hops and name not in inside and (told := self._adds_to(value)):
            value, hops = told | value, hops - 1
        inside = (*inside, name) if name else inside
        return {key: self.filled(each, inside, hops, allowance) for key, each in value.items()}

    def _adds_to(self, thing: Thing) -> Thing | None:
        if "@id" not in thing or not thing.keys() <= _REFERENCE:
            return None
        told = self._told.get((self.name(thing), next(iter(types_of(thing)), "")))
        if told is None or told.keys() <= thing.keys():
            return None
        return told if "name" not in thing or told.get("name", thing["name"]) == thing["name"] else None


def _agreed(accounts: list[Thing]) -> Thing:
    """The members that no two accounts dispute; none if they are plainly of different things."""
    members: Thing = {}
    disputed = {
        key for each in accounts for key, value in each.items() if members.setdefault(key, value) != value
    }
    if disputed & {"@type", "name"}:
        return {}
    return {key: value for key, value in members.items() if key not in disputed}
