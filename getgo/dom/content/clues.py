"""What is known of each box with text, as numbers for the model. Most lie between 0 and 1."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate
from math import log, log1p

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
    *("in headline's article", "outside its article", "comment on an article", "outside an article body"),
]

# A box whose first chance is less than this part of the best is not looked at again.
_LEAST_CHANCE = 0.045
_GOOD = roles("prose main article")
_COMMENT, _PROSE = ROLES["comment"], ROLES["prose"]
_FORUM = re.compile(r"forum|thread|topic|/t/|discuss|communit|question|/comments/|board")
_IN_ROWS = {"td", "th", "li"}
_STOPS = '.!?:"”。！？؟।'


def note_own_clues(boxes: list[Box]) -> None:
    """Give each box its `roles`, and one with text its `look` and the `clues` that `OWN` names."""
    # A wrapper around most of the page is no sidebar or form, whatever it is called.
    most = 0.8 * (boxes[0].total - boxes[0].total_linked)
    for box in boxes:
        own = box.named if box.total - box.total_linked < most else box.named & _GOOD
        box.roles = own | box.parent.roles if box.parent else own & _GOOD
        if box.size:
            box.look = box.roles | box.lead | _LOOK_OF_TAG.get(box.tag, 0)
            size = log(box.size) / 7 if box.size < 1096 else 1.0
            long = size - 0.55 if size > 0.55 else 0.0
            box.clues = size, long, box.linked / box.size, 1.0 if box.text[-1] in _STOPS else 0.0


_Place = tuple[Box, Box, Box, bool, int]
"""Around a box: the nearest with more text; the branch, which leaves the trunk of boxes that hold much of the
likely content; and the nearest that has the headline too. Then whether it is in the core, and the size of the
copy of earlier text that it is part of."""


class Surroundings:
    """Clues from where on the page the likely content lies, once each box has a first `chance`.

    A box's `mass` is the size of the likely content in it. That is some *share* of the page's, and some
    part of the box's own size, its *purity*.
    """

    def __init__(self, boxes: list[Box], texts: list[Box], headline: Box | None, head: Head) -> None:
        boxes = [box for box in boxes if box.total]
        self._boxes, self._texts, self._headline, self._head = boxes, texts, headline, head
        self._is_article = "article" in head.types or "blogposting" in head.types
        self._is_forum = "forum" in head.types or "qapage" in head.types or bool(_FORUM.search(head.url))
        self._kinds: defaultdict[int, list[float]] = defaultdict(lambda: [0, 0, 0, 0])
        for box in boxes:
            box.mass = box.chance * box.size
        for box in texts:
            sums = self._kinds[box.kind]
            sums[0] += 1
            sums[1] += box.size
            sums[2] += box.mass
            sums[3] += box.linked
        for box in reversed(boxes):
            if box.parent:
                box.parent.mass += box.mass
        self._mass = mass = boxes[0].mass + 1e-9
        # The one box that is most nearly the likely content.
        self._core = max(boxes, key=lambda box: box.mass / (box.total / 2 + mass))

    def of_page(self) -> list[float]:
        """The clues that `PAGE` names."""
        mass, core, total = self._mass, self._core, self._boxes[0].total
        return [
            _scale(mass, 100_000),
            mass / total,
            core.mass / mass,
            core.mass / core.total,
            max(sums[2] for sums in self._kinds.values()) / mass,
            self._is_article,
            "product" in self._head.types,
            self._is_forum,
            *(
                sum(box.size - box.linked for box in self._texts if box.roles & role) / total
                for role in (ROLES[name] for name in _PARTS)
            ),
        ]

    def of_boxes(self) -> Iterator[tuple[list[Box], tuple[float, ...]]]:
        """The clues that `BOX` names, for the boxes with some chance. A row of like boxes shares them."""
        summary = " ".join(
            [self._head.title, *(self._head.meta.get(name, "") for name in ("description", "og:description"))]
        )[:2000]
        mass, texts, places = self._mass, self._texts, self._places()
        masses = [0.0, *accumulate(box.chance * box.size for box in texts)]
        sizes = [0, *accumulate(box.size for box in texts)]
        chances = [0.0, *(box.chance for box in texts), 0.0]
        of_parent = cache(partial(self._of_parent, places))
        of_branch, of_kind = cache(self._of_branch), cache(self._of_kind)
        top = texts.index(self._headline) if self._headline in texts else 0
        around = list(self._headline.lineage()) if self._headline else []
        in_article = around[: next((at + 1 for at, box in enumerate(around) if box.tag == "article"), 0)]
        article_size = min(in_article[-1].mass / 1500, 1.0) if in_article else 0.0
        is_article = float(self._is_article and not self._is_forum)
        body = sum(box.chance * box.size for box in texts if box.roles & (_PROSE | _COMMENT) == _PROSE)
        body_size = is_article * min(body / 1500, 1.0)
        for at, alike in self._groups(places):
            box = alike[0]
            parent, branch, with_headline, in_core, repeated = places[box]
            start, end = at - 4 if at > 4 else 0, min(at + 5, len(texts))
            clues = (
                *box.clues,
                box.chance,
                float(in_core),
                _scale(repeated, 2000) if repeated else 0.0,
                float(box.size > 15 and box.text[:40] in summary),
                *of_parent(parent),
                *of_branch(branch),
                *of_kind(box.kind),
                chances[at],
                chances[at + 2],
                (masses[at] - masses[start]) / (sizes[at] - sizes[start] + 1),
                (masses[end] - masses[at + 1]) / (sizes[end] - sizes[at + 1] + 1),
                masses[at] / mass,
                _scale(abs(1 - masses[at + 1] / mass) * 100, 100),
                float(at < top),
                _scale(abs(at - top), 300),
                with_headline.mass / mass,
                float(with_headline in in_article),
                0.0 if with_headline in in_article else article_size,
                is_article if box.roles & _COMMENT else 0.0,
                0.0 if box.roles & _PROSE else body_size,
            )
            yield alike, clues

    def _groups(self, places: dict[Box, _Place]) -> list[tuple[int, list[Box]]]:
        """Each run of like cells or items in one branch, or else each box alone, after its place."""
        least = _LEAST_CHANCE * max(box.chance for box in self._texts)
        groups: list[tuple[int, list[Box]]] = []
        for at, box in enumerate(self._texts):
            if box.chance >= least:
                first = groups[-1][1][0] if groups and box.tag in _IN_ROWS else None
                if first and _is_like(box, first) and places[box][1] is places[first][1]:
                    groups[-1][1].append(box)
                else:
                    groups.append((at, [box]))
        return groups

    def _of_parent(self, places: dict[Box, _Place], parent: Box) -> tuple[float, ...]:
        grandparent = places[parent][0]
        return (
            parent.mass / parent.total,
            parent.mass / self._mass,
            parent.total_linked / parent.total,
            _scale(parent.texts, 100),
            grandparent.mass / grandparent.total,
            grandparent.mass / self._mass,
        )

    def _of_branch(self, branch: Box) -> tuple[float, ...]:
        trunk = branch.parent or branch
        return (
            branch.mass / branch.total,
            branch.mass / self._mass,
            branch.total_linked / branch.total,
            min(branch.pictures / branch.texts, 1),
            _scale(branch.total / branch.texts, 1000),
            trunk.mass / trunk.total,
            trunk.mass / self._mass,
        )

    def _of_kind(self, kind: int) -> tuple[float, ...]:
        count, size, mass, linked = self._kinds[kind]
        share = mass / self._mass
        return (
            _scale(count, 60),
            _scale(size / count, 1000),
            mass / size,
            share,
            _scale(share * 100, 100),
            linked / size,
        )

    def _places(self) -> dict[Box, _Place]:
        root, core, trunk_mass = self._boxes[0], self._core, 0.4 * self._mass
        holders = set(self._headline.lineage() if self._headline else ())
        places = {root: (root, root, root, root is core, 0)}
        for box in self._boxes:
            if parent := box.parent:
                larger, branch, with_headline, in_core, repeated = places[parent]
                places[box] = (
                    parent if parent.total > box.total else larger,
                    box if parent.mass > trunk_mass else branch,
                    box if box in holders else with_headline,
                    in_core or box is core,
                    repeated or (box.total if box.repeated > 0.9 * box.total else 0),
                )
        return places


def _is_like(box: Box, other: Box) -> bool:
    return box.kind == other.kind and box.look == other.look and abs(box.chance - other.chance) < 0.15


def _scale(amount: float, most: float) -> float:
    """0 for nothing and 1 from `most` on, by the logarithm."""
    return log1p(amount) / log1p(most) if amount < most else 1.0
