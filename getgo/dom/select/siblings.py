"""Queries that the tree answers by reading all of a node's siblings, which is quadratic if each row asks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Axis, Element
from turbohtml import Document as Tree

from getgo.dom.document import Document

# A test of siblings with a combinator after it, so that it may fall on the row or on what holds the rows.
_LOOKS_AROUND = re.compile(r"(?::nth-|:has|-of-type|~(?!=))(?=.*[\s>+~])", re.I | re.S)
_FEW_ROWS = 100

NEAREST = "getgo_nearest"
_AXES = {
    "following-sibling": Axis.NEXT_SIBLINGS,
    "preceding-sibling": Axis.PREVIOUS_SIBLINGS,
    "following": Axis.FOLLOWING,
    "preceding": Axis.PRECEDING,
}
_NEAREST_STEP = re.compile(r"(\s*(?:[a-z-]*\(\s*)*)(?:\./)?([a-z-]+)::(\*|[a-z][a-z0-9]*)\[1](.*)", re.S)


class RowCss(NamedTuple):
    """Plain CSS such as `li:nth-child(2n) a`. Once many rows have asked, the whole page is matched, once."""

    css: str

    def select(self, scope: Element | Tree, document: Document) -> list[Element]:
        """The matches from `scope`, in document order."""
        found = self._recall(scope, document)
        return scope.select(self.css) if found is None else list(found)

    def first(self, scope: Element | Tree, document: Document) -> Element | None:
        """The first match."""
        found = self._recall(scope, document)
        return scope.select_one(self.css) if found is None else next(found, None)

    def _recall(self, scope: Element | Tree, document: Document) -> Iterator[Element] | None:
        known = document.memo.get(self.css, 0)
        if isinstance(known, set):
            return filter(known.__contains__, scope.iter_elements())
        document.memo[self.css] = known + 1 if known < _FEW_ROWS else set(document.tree.select(self.css))
        return None


@lru_cache(maxsize=2048)
def for_rows(css: str) -> str | RowCss:
    """Plain `css` as it is, or as a `RowCss` if it needs to be one."""
    return RowCss(css) if _LOOKS_AROUND.search(css) and ":scope" not in css.lower() else css


class NearestStep(NamedTuple):
    """A first step such as `following-sibling::dd[1]`. In `rewritten`, the variable `NEAREST` is it."""

    axis: Axis
    tag: str | None
    rewritten: str

    def take(self, context: Element) -> list[Element]:
        """The value for that variable."""
        nearest = context.find(self.tag, axis=self.axis)
        return [] if nearest is None else [nearest]


@lru_cache(maxsize=2048)
def nearest_step(expression: str) -> NearestStep | None:
    """The step that the XPath `expression` starts with, if that asks for the nearest element of a name."""
    parts = _NEAREST_STEP.match(expression)
    if not parts or parts[2] not in _AXES:
        return None
    calls, axis, name, rest = parts.groups()
    return NearestStep(_AXES[axis], None if name == "*" else name, f"{calls}(${NEAREST}){rest}")
