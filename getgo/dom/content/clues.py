"""What is known of each box with text, as numbers for the model. Most lie between 0 and 1."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from math import log
from typing import NamedTuple

from getgo.dom.content.head import Head
from getgo.dom.content.layout import HEADINGS, Box
from getgo.dom.content.roles import ROLES, roles

TAGS = {"p": "p", "h1": "h1", "pre": "pre", "td": "cell", "th": "cell", "div": "div"}
TAGS |= dict.fromkeys(HEADINGS - {"h1"}, "heading") | dict.fromkeys(("li", "dt", "dd"), "item")
LOOKS = [*ROLES, *(f"is {name}" for name in dict.fromkeys(TAGS.values()))]
"""What a box is or is inside. Its `look` has a bit for each."""
_LOOK_OF_TAG = {tag: 1 << LOOKS.index(f"is {name}") for tag, name in TAGS.items()}
OWN = ["size", "long", "linked", "ends a sentence"]
_PARTS = ("comment", "prose", "main", "article", "card")
PAGE = [
    *("page mass", "page purity", "core share", "core purity", "commonest kind share"),
    *("article page", "product page", "forum page"),
    *(f"page in {role}" for role in _PARTS),
]
BOX = [
    *OWN,
    *("first chance", "in core", "repeated", "in title or summary"),
    *("parent purity", "parent share", "parent linked", "parent texts"),
    *("grandparent purity", "grandparent share"),
    *("branch purity", "branch share", "branch linked", "branch pictures", "branch text size"),
    *("trunk purity", "trunk share"),
    *("kind count", "kind size", "kind purity", "kind share", "kind log share", "kind linked"),
    *("previous chance", "next chance", "purity before", "purity after", "share before", "share after"),
    *("before headline", "from headline", "share with headline"),
]

# A box whose first chance is less than this part of the best is not looked at again.
_LEAST_CHANCE = 0.035
_GOOD = roles("prose main article")
_FORUM = re.compile(r"forum|thread|topic|/t/|discuss|communit|question|/comments/|board")
_STOPS = '.!?:"”。！？؟।'


def inherit_roles(boxes: list[Box]) -> None:
    """A wrapper around most of the page is no sidebar or form, whatever it is called."""
    most = 0.8 * (boxes[0].total - boxes[0].total_linked)
    for box in boxes:
        own = box.named if box.total - box.total_linked < most else box.named & _GOOD
        box.roles = own | box.parent.roles if box.parent else own & _GOOD


def look_of(box: Box) -> int:
    return box.roles | box.lead | _LOOK_OF_TAG.get(box.tag, 0)


def own_clues(box: Box) -> tuple[float, ...]:
    """The clues that `OWN` names."""
    size = min(log(box.size), 7) / 7
    return size, max(size - 0.55, 0), box.linked / box.size, box.text[-1] in _STOPS


class _Place(NamedTuple):
    """Where a box stands among those around it."""

    parent: Box
    """The nearest with more text."""
    branch: Box
    """The one that leaves the trunk, which is the boxes that hold much of the likely content."""
    with_headline: Box
    in_core: bool
    repeated: int
    """The size of the copy of earlier text that it is part of."""


class Surroundings:
    """Clues from where on the page the likely content lies, once each box has a first `chance`.

    A box's `mass` is the size of the likely content in it. That is some *share* of the page's, and some
    part of the box's own size, its *purity*.
    """

    def __init__(self, boxes: list[Box], texts: list[Box], headline: Box | None, head: Head) -> None:
        self._boxes, self._texts, self._headline, self._head = boxes, texts, headline, head
        self._kinds: defaultdict[int, list[float]] = defaultdict(lambda: [0, 0, 0, 0])
        for box in boxes:
            box.mass = box.chance * box.size
        for box in texts:
            sums = self._kinds[box.kind]
            sums[:] = sums[0] + 1, sums[1] + box.size, sums[2] + box.mass, sums[3] + box.linked
        for box in reversed(boxes):
            if box.parent:
                box.parent.mass += box.mass
        self._mass = mass = boxes[0].mass + 1e-9
        # The one box that is most nearly the likely content.
        self._core = max(boxes, key=lambda box: box.mass / (box.total / 2 + mass))

    def of_page(self) -> list[float]:
        """The clues that `PAGE` names."""
        types, url = self._head.types, self._head.url
        mass, core, total = self._mass, self._core, self._boxes[0].total
        return [
            _scale(mass, 100_000),
            mass / total,
            core.mass / mass,
            core.mass / core.total,
            max(sums[2] for sums in self._kinds.values()) / mass,
            "article" in types or "blogposting" in types,
            "product" in types,
            bool("forum" in types or "qapage" in types or _FORUM.search(url)),
            *(
                sum(box.size - box.linked for box in self._texts if box.roles & role) / total
                for role in (ROLES[name] for name in _PARTS)
            ),
        ]

    def of_boxes(self) -> Iterator[tuple[Box, tuple[float, ...]]]:
        """The clues that `BOX` names, for each box that has some chance."""
        summary = " ".join(
            [self._head.title, *(self._head.meta.get(name, "") for name in ("description", "og:description"))]
        )[:2000]
        mass, texts, places = self._mass, self._texts, self._places()
        masses = [0.0, *accumulate(box.chance * box.size for box in texts)]
        sizes = [0, *accumulate(box.size for box in texts)]
        chances = [0.0, *(box.chance for box in texts), 0.0]
        least = _LEAST_CHANCE * max(chances)
        top = texts.index(self._headline) if self._headline in texts else 0
        for at, box in enumerate(texts):
            if box.chance < least:
                continue
            parent, branch, with_headline, in_core, repeated = places[box]
            grandparent, trunk = places[parent].parent, branch.parent or branch
            count, size, kind_mass, linked = self._kinds[box.kind]
            start, end = max(at - 4, 0), min(at + 5, len(texts))
            clues = (
                *own_clues(box),
                box.chance,
                in_core,
                _scale(repeated, 2000),
                box.size > 15 and box.text[:40] in summary,
                parent.mass / parent.total,
                parent.mass / mass,
                parent.total_linked / parent.total,
                _scale(parent.texts, 100),
                grandparent.mass / grandparent.total,
                grandparent.mass / mass,
                branch.mass / branch.total,
                branch.mass / mass,
                branch.total_linked / branch.total,
                min(branch.pictures / branch.texts, 1),
                _scale(branch.total / branch.texts, 1000),
                trunk.mass / trunk.total,
                trunk.mass / mass,
                _scale(count, 60),
                _scale(size / count, 1000),
                kind_mass / size,
                kind_mass / mass,
                _scale(kind_mass / mass * 100, 100),
                linked / size,
                chances[at],
                chances[at + 2],
                (masses[at] - masses[start]) / (sizes[at] - sizes[start] + 1),
                (masses[end] - masses[at + 1]) / (sizes[end] - sizes[at + 1] + 1),
                masses[at] / mass,
                _scale(max(1 - masses[at + 1] / mass, 0) * 100, 100),
                at < top,
                _scale(abs(at - top), 300),
                with_headline.mass / mass,
            )
            yield box, clues

    def _places(self) -> dict[Box, _Place]:
        root = self._boxes[0]
        holders = set(self._headline.lineage() if self._headline else ())
        places = {root: _Place(root, root, root, root is self._core, 0)}
        for box in self._boxes:
            if box.total and (parent := box.parent):
                place = places[parent]
                places[box] = _Place(
                    parent if parent.total > box.total else place.parent,
                    box if parent.mass > 0.4 * self._mass else place.branch,
                    box if box in holders else place.with_headline,
                    place.in_core or box is self._core,
                    place.repeated or (box.total if box.repeated > 0.9 * box.total else 0),
                )
        return places


def _scale(amount: float, most: float) -> float:
    """0 for nothing and 1 from `most` on, by the logarithm."""
    return log(1 + amount, 1 + most) if amount < most else 1.0
