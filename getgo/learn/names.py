"""What an element can be called in a selector, and how likely each name is to last."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from getgo.dom.node import Node
from getgo.learn.tree import HEADINGS, place_of_type

GOOD, WEAK, BARE, POSITION = 1.0, 3.0, 2.0, 4.0
"""The costs of a meaningful name, a name for layout, a tag alone and a position."""


_MARKS_CHOICE = re.compile(r"(?:^|[-_])(?:active|selected|current|checked|chosen)$", re.IGNORECASE)
# ASP.NET puts the containers' names and numbers before the one that the author gave.
_NESTED_ID = re.compile(r".*(?:ctl|ctrl)\d+.*?(_[A-Za-z][A-Za-z\d]{3,})")
_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_STATE = re.compile(
    r"(?:^|(?<!price)[-_])(?:active|selected|current|open|closed|hover|focus|odd|even|alt|first|last|hidden|visible|show"
    r"|hide|disabled|loaded|loading|lazy\w*|expanded|collapsed|on|off)$|^(?:is|has|ng|first|last)[-_]",
    re.IGNORECASE,
)
_GENERATED = re.compile(
    r"^(?:css|sc|jsx|svelte|emotion|astro)-|\d{3}|\d[a-zA-Z]+\d|^_[^\W_]{5,}$|[a-z]\d+[a-zA-Z]{2}"
    r"|^(?=[a-zA-Z]{5,7}$)(?:[a-z]*[A-Z]{2}|(?:[a-z]{0,2}[A-Z]){2})"
)
# CSS modules keep the author's name, and add a hash that changes with each build.
_MODULE = re.compile(r"([A-Za-z][\w-]*?[a-z]__)(?=[\w-]*[\dA-Z])[\w-]{5,6}")
_LAYOUT = re.compile(
    r"\d|^..?$|^(?:col|row|grid|flex|clear|clearfix|clfx|container|wrapper|wrap|inner|left|right|center|block"
    r"|inline|relative|absolute|bold|small|large|gray|grey|border|rounded|shadow|truncate|group|nowrap)$"
    r"|^(?:col|d|[mp][trblxy]?|[wh]|bg|font|flex|pull|float|align|justify|items|border|rounded|shadow|fa|icon)-"
    r"|^text-(?:left|right|center|muted|xs|sm|base|lg|xl|white|black)",
    re.IGNORECASE,
)
_NAMING = ("itemprop", "itemtype", "data-testid", "data-test", "data-qa", "data-cy", "property", "name")
_RELATIONS = ("next", "prev", "author", "tag", "bookmark", "canonical")
_TELLING = frozenset({*HEADINGS, "time", "article", "address", "del", "title", "main"})


class Selector(NamedTuple):
    """CSS or a piece of it, or XPath if it starts with "/" or "./". A lower cost reads and lasts better."""

    css: str
    cost: float

    def then(self, joint: str, other: Selector) -> Selector:
        """The two joined by a combinator or a comma, at the cost of both."""
        return Selector(f"{self.css}{joint}{other.css}", self.cost + other.cost)

    def dearer(self, extra: float) -> Selector:
        return Selector(self.css, self.cost + extra)


def cheapest_first(selectors: Iterable[Selector]) -> list[Selector]:
    """Each once. Equal costs are ordered by text, so that a page always gives the same rules."""
    return sorted(set(selectors), key=lambda each: (each.cost, each.css))


def best_name(node: Node) -> Selector:
    """The cheapest of its `simple_selectors`. That is its tag, if it has nothing better."""
    return simple_selectors(node)[0]


def simple_selectors(node: Node) -> list[Selector]:
    """The simple selectors that match `node`, best first. None has a generated or state name."""
    attrs, tag = node.attrs, tag_of(node)
    found = [Selector(tag, GOOD + 0.3 if tag in _TELLING else BARE)]
    for position, (name, cost) in enumerate(_classes(attrs.get("class", ""))[:8]):
        found.append(Selector(tag + name, cost + position / 50 + len(name) / 500))
    if nested := _NESTED_ID.fullmatch(attrs.get("id", "")[:200]):
        found.append(Selector(f'[id$="{nested[1]}"]', GOOD + 0.1))
    elif id_cost := _cost(attrs.get("id", "")):
        found.append(Selector(f"#{attrs['id']}", id_cost))
    for name, value in attrs.items():
        if name in _NAMING and 0 < len(value) < 60 and not re.search(r"\d{3}", value):
            found.append(Selector(f"{tag}[{name}={css_string(value)}]", GOOD + 0.2))
        elif name == "rel":
            test = "~=" if " " in value else "="
            found += [
                Selector(f'{tag}[rel{test}"{each}"]', GOOD) for each in _RELATIONS if each in value.split()
            ]
        elif name.startswith("data-") and _cost(name) == GOOD and len(found) < 12:
            found.append(Selector(f"{tag}[{name}]", BARE + 0.2))
            if _cost(value) == GOOD:
                found.append(Selector(f"{tag}[{name}={css_string(value)}]", BARE + 0.3))
    return sorted(found, key=lambda step: step.cost)


def meaningful_names(node: Node) -> frozenset[str]:
    """The element's meaningful classes, and its item property."""
    names = frozenset(_meaningful(node.attr("class", default="")))
    return names | {role} if (role := node.attr("itemprop", default=None)) else names


def first_name(node: Node) -> str:
    """The element's first meaningful class, as a selector spells it, or ""."""
    return next(iter(_meaningful(node.attr("class", default=""))), "")


def chosen_mark(node: Node) -> str:
    """What marks `node` as the chosen one of its siblings, as a selector spells it, or ""."""
    attrs = node.attrs
    if node.tag == "input":
        return ":checked" if "checked" in attrs else ""
    marks = [f'[{name}="true"]' for name in ("aria-selected", "aria-checked") if attrs.get(name) == "true"]
    classes = attrs.get("class", "").split()
    marks += [
        f".{name}"
        for name in classes
        if _MARKS_CHOICE.search(name) and _STATE.search(name) and _IDENTIFIER.fullmatch(name)
    ]
    if not marks or node.parent is None:
        return ""
    tag = tag_of(node)
    is_alone = len(node.parent.css(f"> {tag}{marks[0]}")) == 1
    return marks[0] if is_alone and node.parent.first(f"> {tag}:not({marks[0]})") else ""


def tag_of(node: Node) -> str:
    """The element's name as a selector spells it."""
    return re.sub(r"[^\w-]", r"\\\g<0>", node.tag)


def position(node: Node) -> Selector:
    """The element by its place among the siblings that have its tag."""
    return Selector(f"{tag_of(node)}:nth-of-type({place_of_type(node)})", POSITION)


def with_text(node: Node, text: str) -> Selector:
    """The element by a text in it."""
    return Selector(f"{tag_of(node)}:contains({css_string(text)})", GOOD)


def css_string(text: str) -> str:
    """`text` as a CSS string."""
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\{ord(found[0]):x} ", text) + '"'


@lru_cache(maxsize=4096)
def _meaningful(classes: str) -> tuple[str, ...]:
    return tuple(name for name, cost in _classes(classes) if cost < BARE)


def _classes(classes: str) -> list[tuple[str, float]]:
    found = []
    for name in classes.split():
        if module := _MODULE.fullmatch(name[:100]):
            found.append((f'[class*="{module[1]}"]', GOOD + 0.4))
        elif cost := _cost(name):
            found.append((f".{name}", cost))
    return sorted(found, key=lambda pair: pair[1])


def _cost(name: str) -> float | None:
    if len(name) > 80 or not _IDENTIFIER.fullmatch(name) or _STATE.search(name) or _GENERATED.search(name):
        return None
    return WEAK if _LAYOUT.search(name) else GOOD
