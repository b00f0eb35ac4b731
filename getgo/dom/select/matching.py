"""Runs selectors that go beyond plain CSS: a step at a time over whole sets, so nothing is walked twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from turbohtml import Document as Tree
from turbohtml import Element, Node, query

from getgo.dom.document import Document
from getgo.dom.select.siblings import for_rows

Filter = Callable[[list[Element], Document], list[Element]]


@dataclass(eq=False)
class Step:
    """A combinator, the plain CSS after it, and the filters that then narrow the set, in order.

    The combinator "" stays on the elements that the step starts from.
    """

    combinator: str
    css: str
    filters: list[Filter] = field(default_factory=list)

    def take(self, start: list[Element], document: Document) -> list[Element]:
        """Where this step leads from `start`. Both are in document order."""
        if self.combinator == " ":
            found = [each for element in _outermost(start) for each in element.select(self.css)]
        else:
            found = matching(self.css)(list(_FORWARD[self.combinator](start)), document)
            if len(start) > 1:
                found.sort(key=document.order.__getitem__)
        return self.narrow(found, document)

    def narrow(self, found: list[Element], document: Document) -> list[Element]:
        """The elements that pass every filter."""
        for keep in self.filters:
            found = keep(found, document)
        return found


@dataclass(eq=False)
class Query:
    """A selector list. `positional` says that some filter counts the elements, as `:eq` does."""

    chains: list[list[Step]]
    positional: bool

    def select(self, scope: Element | Tree, document: Document) -> list[Element]:
        """The matches from `scope`, in document order."""
        found = [_follow(chain, scope, document) for chain in self.chains]
        return found[0] if len(found) == 1 else sorted(set().union(*found), key=document.order.__getitem__)

    def first(self, scope: Element | Tree, document: Document) -> Element | None:
        """The first match. For `~ x`, asked of each row of a long list, it stops at the nearest."""
        [step, *more], *others = self.chains
        if step.combinator == "~" and not (more or others or self.positional):
            later = _elements(scope.next_siblings)
            return next(
                (each for each in later if each.matches(step.css) and step.narrow([each], document)), None
            )
        return next(iter(self.select(scope, document)), None)

    def keep_matching(self, elements: list[Element], document: Document) -> list[Element]:
        """The filter for `:is`."""
        kept: set[Element] = set()
        for chain in self.chains:
            if len(chain) == 1:
                kept.update(chain[0].narrow(matching(chain[0].css)(elements, document), document))
                continue
            if chain[0] not in document.memo:
                document.memo[chain[0]] = set(_follow(chain, document.tree, document))
            kept.update(document.memo[chain[0]].intersection(elements))
        return [element for element in elements if element in kept]

    def keep_others(self, elements: list[Element], document: Document) -> list[Element]:
        """The filter for `:not`."""
        matched = set(self.keep_matching(elements, document))
        return [element for element in elements if element not in matched]

    def keep_having(self, elements: list[Element], document: Document) -> list[Element]:
        """The filter for `:has`."""
        kept: set[Element] = set()
        for chain in self.chains:
            if self.positional:
                kept.update(element for element in elements if _follow(chain, element, document))
            else:
                kept.update(_starts_of_paths(chain, elements, document))
        return [element for element in elements if element in kept]


def matching(css: str) -> Filter:
    """The filter that keeps what plain `css` matches."""
    matcher = query.compile(css)
    return lambda elements, document: matcher.filter(elements)


def _follow(chain: list[Step], scope: Element | Tree, document: Document) -> list[Element]:
    first = chain[0]
    if first.combinator == " ":
        css = for_rows(first.css)
        found = first.narrow(
            scope.select(css) if isinstance(css, str) else css.select(scope, document), document
        )
    else:
        found = first.take([scope if isinstance(scope, Element) else document.root], document)
    for step in chain[1:]:
        found = step.take(found, document)
    return found


def _starts_of_paths(chain: list[Step], elements: list[Element], document: Document) -> list[Element]:
    """The `elements` from which `chain` leads somewhere: forward from all, then back from the ends."""
    levels = [elements]
    for step in chain:
        levels.append(step.take(levels[-1], document))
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
