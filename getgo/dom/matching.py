"""Runs selectors that go beyond plain CSS: a step at a time over whole sets, so nothing is walked twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from turbohtml import Document, Element, Node, query

from getgo.dom.page import Page
from getgo.dom.siblings import for_rows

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
            found = matching(self.css)(list(_FORWARD[self.combinator](start)), page)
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

    def first(self, scope: Element | Document, page: Page) -> Element | None:
        """The first match. For `~ x`, asked of each row of a long list, it stops at the nearest."""
        [step, *more], *others = self.chains
        if step.combinator == "~" and not (more or others or self.positional):
            later = _elements(scope.next_siblings)
            return next(
                (each for each in later if each.matches(step.css) and step.narrow([each], page)), None
            )
        return next(iter(self.select(scope, page)), None)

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
            if self.positional:
                kept.update(element for element in elements if _follow(chain, element, page))
            else:
                kept.update(_starts_of_paths(chain, elements, page))
        return [element for element in elements if element in kept]


def matching(css: str) -> Filter:
    """The filter that keeps what plain `css` matches."""
    matcher = query.compile(css)
    return lambda elements, page: matcher.filter(elements)


def _follow(chain: list[Step], scope: Element | Document, page: Page) -> list[Element]:
    first = chain[0]
    if first.combinator == " ":
        css = for_rows(first.css)
        found = first.narrow(scope.select(css) if isinstance(css, str) else css.select(scope, page), page)
    else:
        found = first.take([scope if isinstance(scope, Element) else page.root], page)
    for step in chain[1:]:
        found = step.take(found, page)
    return found


def _starts_of_paths(chain: list[Step], elements: list[Element], page: Page) -> list[Element]:
    """The `elements` from which `chain` leads somewhere: forward from all, then back from the ends."""
    levels = [elements]
    for step in chain:
        levels.append(step.take(levels[-1], page))
    alive = levels.pop()
    for step in reversed(chain):
        sources = set(_BACKWARD[step.combinator](alive))
        alive = [element for element in levels.pop() if element in sources]
    return alive


def _elements(nodes: Iterable[Node]) -> Iterator[Element]:
    return (node for node in nodes if isinstance(node, Element))


def _outermost(elements: list[Element]) -> list[Element]:
    given = set(elements)
    return [element for element in elements if given.isdisjoint(element.ancestors)]


def _per_parent(elements: Iterable[Element]) -> Iterable[Element]:
    """Of the elements that share a parent, the last one given."""
    return {element.parent: element for element in elements}.values()


_Move = Callable[[list[Element]], Iterable[Element]]
_FORWARD: dict[str, _Move] = {
    "": iter,
    ">": lambda start: (child for each in start for child in _elements(each)),
    "+": lambda start: (after for each in start for after in islice(_elements(each.next_siblings), 1)),
    "~": lambda start: (
        after for each in _per_parent(start[::-1]) for after in _elements(each.next_siblings)
    ),
}
_BACKWARD: dict[str, _Move] = {
    "": iter,
    " ": lambda ends: (above for each in _per_parent(ends) for above in _elements(each.ancestors)),
    ">": lambda ends: (above for each in ends for above in islice(_elements(each.ancestors), 1)),
    "+": lambda ends: (before for each in ends for before in islice(_elements(each.previous_siblings), 1)),
    "~": lambda ends: (before for each in _per_parent(ends) for before in _elements(each.previous_siblings)),
}
