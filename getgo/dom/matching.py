"""Runs selectors that go beyond plain CSS: a step at a time over whole sets, so nothing is walked twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from turbohtml import Document, Element, Node, query

from getgo.dom.page import Page

Filter = Callable[[list[Element], Page], list[Element]]


@dataclass(eq=False)
class Step:
    """A combinator, the plain CSS after it, and the filters that then narrow the set, in order.

    The combinator "" stays on the elements that the step starts from.
    """

    combinator: str
    css: str
    filters: list[Filter] = field(default_factory=list)

    def take(self, start: list[Element], page: Page) -> list[Element]:
        """Where this step leads from `start`. Both are in document order."""
        if self.combinator == " ":
            found = [each for element in _outermost(start) for each in element.select(self.css)]
        else:
            found = matching(self.css)(list(_NEIGHBOURS[self.combinator](start)), page)
            if len(start) > 1:
                found.sort(key=page.order.__getitem__)
        return self.narrow(found, page)

    def narrow(self, found: list[Element], page: Page) -> list[Element]:
        """The elements that pass every filter."""
        for keep in self.filters:
            found = keep(found, page)
        return found


@dataclass(eq=False)
class Query:
    """A selector list. `positional` says that some filter counts the elements, as `:eq` does."""

    chains: list[list[Step]]
    positional: bool

    def select(self, scope: Element | Document, page: Page) -> list[Element]:
        """The matches from `scope`, in document order."""
        found = [_follow(chain, scope, page) for chain in self.chains]
        return found[0] if len(found) == 1 else sorted(set().union(*found), key=page.order.__getitem__)

    def keep_matching(self, elements: list[Element], page: Page) -> list[Element]:
        """The filter for `:is`."""
        kept: set[Element] = set()
        for chain in self.chains:
            if len(chain) == 1:
                kept.update(chain[0].narrow(matching(chain[0].css)(elements, page), page))
                continue
            if chain[0] not in page.memo:
                page.memo[chain[0]] = set(_follow(chain, page.document, page))
            kept.update(page.memo[chain[0]].intersection(elements))
        return [element for element in elements if element in kept]

    def keep_others(self, elements: list[Element], page: Page) -> list[Element]:
        """The filter for `:not`."""
        matched = set(self.keep_matching(elements, page))
        return [element for element in elements if element not in matched]

    def keep_having(self, elements: list[Element], page: Page) -> list[Element]:
        """The filter for `:has`."""
        kept: set[Element] = set()
        for chain in self.chains:
            if chain[0].combinator == "~" and not self.positional:
                kept.update(_before_last_match(chain, elements, page))
            else:
                kept.update(element for element in elements if _follow(chain, element, page))
        return [element for element in elements if element in kept]


def matching(css: str) -> Filter:
    """The filter that keeps what plain `css` matches."""
    matcher = query.compile(css)
    return lambda elements, page: matcher.filter(elements)


def _follow(chain: list[Step], scope: Element | Document, page: Page) -> list[Element]:
    first = chain[0]
    if first.combinator == " ":
        found = first.narrow(scope.select(first.css), page)
    else:
        found = first.take([scope if isinstance(scope, Element) else page.root], page)
    for step in chain[1:]:
        found = step.take(found, page)
    return found


def _before_last_match(chain: list[Step], elements: list[Element], page: Page) -> Iterator[Element]:
    """The siblings of `elements` for which `:has(~ ...)` holds: all before the last one that matches."""
    anchored = [Step("", chain[0].css, chain[0].filters), *chain[1:]]
    for parent in {element.parent for element in elements}:
        siblings = list(_elements(parent or ()))
        while siblings and not _follow(anchored, siblings.pop(), page):
            pass
        yield from siblings


def _elements(nodes: Iterable[Node]) -> Iterator[Element]:
    return (node for node in nodes if isinstance(node, Element))


def _outermost(elements: list[Element]) -> list[Element]:
    given = set(elements)
    return [element for element in elements if given.isdisjoint(element.ancestors)]


def _later_siblings(elements: list[Element]) -> Iterator[Element]:
    firsts = {element.parent: element for element in reversed(elements)}
    return (each for element in firsts.values() for each in _elements(element.next_siblings))


_NEIGHBOURS: dict[str, Callable[[list[Element]], Iterable[Element]]] = {
    "": iter,
    ">": lambda start: (child for element in start for child in _elements(element)),
    "+": lambda start: (each for element in start for each in islice(_elements(element.next_siblings), 1)),
    "~": _later_siblings,
}
