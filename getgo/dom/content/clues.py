"""What is known of each box with text, as numbers for the model. Most lie between 0 and 1."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from math import log

from getgo.dom.content.head import Head
from getgo.dom.content.layout import HEADINGS, Box
from getgo.dom.content.roles import FURNITURE, ROLES, roles

TAGS = {"p": "p", "h1": "h1", "pre": "pre", "td": "cell", "th": "cell", "div": "div"}
TAGS |= dict.fromkeys(HEADINGS - {"h1"}, "heading") | dict.fromkeys(("li", "dt", "dd"), "item")
_ENDS = dict.fromkeys('.!:"”。！।', "stop") | dict.fromkeys("?？؟", "question") | dict.fromkeys("…]", "cut")
LOOKS = [
    *ROLES,
    *(f"is {name}" for name in dict.fromkeys(TAGS.values())),
    *(f"ends in a {name}" for name in dict.fromkeys(_ENDS.values())),
]
"""What a box is or is inside. Its `look` has a bit for each."""
_LOOK_OF_TAG = {tag: 1 << LOOKS.index(f"is {name}") for tag, name in TAGS.items()}
_LOOK_OF_END = {end: 1 << LOOKS.index(f"ends in a {name}") for end, name in _ENDS.items()}
OWN = ["size", "long", "linked"]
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
    *("kind count", "kind size", "kind purity", "kind share", "kind small share", "kind linked"),
    *("previous chance", "next chance", "purity before", "purity after", "share before", "share after"),
    *("text before", "near furniture", "furniture of its own"),
    *("before headline", "from headline", "share with headline"),
    *("in headline's article", "outside its article", "comment on an article", "outside an article body"),
]

# A box whose first chance is less than this part of the best is not looked at again.
_LEAST_CHANCE = 0.045
_GOOD = roles("prose main article")
_COMMENT, _PROSE, _POPUP = ROLES["comment"], ROLES["prose"], ROLES["popup"]
_IN_ROWS = {"td", "th", "li"}


def note_looks(boxes: list[Box], texts: list[Box], headline: Box | None = None) -> None:
    """Give each box its `roles`, and one with text its `look`. `headline` is given if it is sure."""
    # A wrapper around most of the page, or around its heading and much else, is no sidebar or form,
    # whatever it is called. But a notice about cookies may be longer than all the rest.
    unlinked = boxes[0].total - boxes[0].total_linked
    headed = {each for box in texts if box.tag == "h1" for each in box.lineage()}
    around = set(headline.lineage()) if headline else ()
    boxes[0].roles = boxes[0].named & _GOOD
    for box in boxes:
        if parent := box.parent:
            if own := box.named:
                size = box.total - box.total_linked
                if (size >= 0.4 * unlinked and box in headed) or (size > 1000 and box in around):
                    own &= _GOOD
                elif size >= 0.8 * unlinked:
                    own &= _GOOD | _POPUP if headed else _GOOD
            box.roles = own | parent.roles
    for box in texts:
        box.look = box.roles | box.lead | _LOOK_OF_TAG.get(box.tag, 0) | _LOOK_OF_END.get(box.text[-1], 0)


def own_clues(box: Box) -> tuple[float, float, float]:
    """The clues that `OWN` names."""
    size = log(box.size) / 7 if box.size < 1096 else 1.0
    return size, size - 0.55 if size > 0.55 else 0.0, box.linked / box.size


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
        self._boxes, self._texts, self._headline, self._head = boxes, texts, headline, head
        self._kinds: dict[int, list[float]] = {}
        for box in boxes:
            box.mass = 0.0
        for box in texts:
            box.mass = box.chance * box.size
            if sums := self._kinds.get(box.kind):
                sums[0] += 1
                sums[1] += box.size
                sums[2] += box.mass
                sums[3] += box.linked
            else:
                self._kinds[box.kind] = [1, box.size, box.mass, box.linked]
        for box in reversed(boxes):
            if box.parent:
                box.parent.mass += box.mass
        self._mass = mass = boxes[0].mass + 1e-9
        # The one box that is most nearly the likely content.
        large = [box for box in boxes if box.mass > 0.1 * mass] or boxes
        self._core = max(large, key=lambda box: box.mass / (box.total / 2 + mass))

    def of_page(self) -> list[float]:
        """The clues that `PAGE` names."""
        mass, core, total = self._mass, self._core, self._boxes[0].total
        sizes: dict[int, int] = {}
        for box in self._texts:
            sizes[box.roles] = sizes.get(box.roles, 0) + box.size - box.linked
        return [
            log(mass + 1) / 12,
            mass / total,
            core.mass / mass,
            core.mass / core.total,
            max(sums[2] for sums in self._kinds.values()) / mass,
            self._head.is_article,
            "product" in self._head.types,
            self._head.is_forum,
            *(sum([size for look, size in sizes.items() if look & ROLES[name]]) / total for name in _PARTS),
        ]

    def of_boxes(self) -> Iterator[tuple[list[Box], tuple[float, ...]]]:
        """The clues that `BOX` names, for the boxes with some chance. A row of like boxes shares them."""
        summary = " ".join(
            [self._head.title, *(self._head.meta.get(name, "") for name in ("description", "og:description"))]
        )[:2000]
        mass, texts, places = self._mass, self._texts, self._places()
        masses = [0.0, *accumulate([box.chance * box.size for box in texts])]
        sizes = [0, *accumulate([box.size for box in texts])]
        chances = [0.0, *[box.chance for box in texts], 0.0]
        top = texts.index(self._headline) if self._headline in texts else 0
        around = list(self._headline.lineage()) if self._headline else []
        in_article = around[: next((at + 1 for at, box in enumerate(around) if box.tag == "article"), 0)]
        article_size = min(in_article[-1].mass / 1500, 1.0) if in_article else 0.0
        is_article = float(self._head.is_article and not self._head.is_forum)
        body = sum([box.chance * box.size for box in texts if box.roles & (_PROSE | _COMMENT) == _PROSE])
        body_size = is_article * min(body / 1500, 1.0)
        for at, alike in self._groups(places):
            box, after = alike[0], at + len(alike)
            parent, branch, with_headline, in_core, repeated = places[box]
            grandparent, trunk = places[parent][0], branch.parent or branch
            count, kind_size, kind_mass, kind_linked = self._kinds[box.kind]
            start, end = at - 4 if at > 4 else 0, after + 4 if after + 4 < len(texts) else len(texts)
            distance, rest = at - top if at > top else top - at, abs(mass - masses[after])
            clues = (
                *own_clues(box),
                box.chance,
                1.0 if in_core else 0.0,
                repeated / (repeated + 60),
                1.0 if box.size > 15 and box.text[:40] in summary else 0.0,
                parent.mass / parent.total,
                parent.mass / mass,
                parent.total_linked / parent.total,
                parent.texts / (parent.texts + 10),
                grandparent.mass / grandparent.total,
                grandparent.mass / mass,
                branch.mass / branch.total,
                branch.mass / mass,
                branch.total_linked / branch.total,
                branch.pictures / (branch.pictures + branch.texts),
                branch.total / (branch.total + 60 * branch.texts),
                trunk.mass / trunk.total,
                trunk.mass / mass,
                count / (count + 8),
                kind_size / (kind_size + 60 * count),
                kind_mass / kind_size,
                kind_mass / mass,
                kind_mass / (kind_mass + 0.08 * mass),
                kind_linked / kind_size,
                chances[at],
                chances[after + 1],
                (masses[at] - masses[start]) / (sizes[at] - sizes[start] + 1),
                (masses[end] - masses[after]) / (sizes[end] - sizes[after] + 1),
                masses[at] / mass,
                rest / (rest + 0.08 * mass),
                sizes[at] / (sizes[at] + 5000),
                1.0 if (box.named | parent.named) & FURNITURE else 0.0,
                1.0 if box.roles & FURNITURE & ~with_headline.roles else 0.0,
                1.0 if at < top else 0.0,
                distance / (distance + 20),
                with_headline.mass / mass,
                1.0 if with_headline in in_article else 0.0,
                0.0 if with_headline in in_article else article_size,
                is_article if box.roles & _COMMENT else 0.0,
                0.0 if box.roles & _PROSE else body_size,
            )
            yield alike, clues

    def _groups(self, places: dict[Box, _Place]) -> list[tuple[int, list[Box]]]:
        """Each run of like cells or items in one branch, or of like paragraphs, after its place."""
        least = _LEAST_CHANCE * max([box.chance for box in self._texts])
        groups: list[tuple[int, list[Box]]] = []
        first = None
        for at, box in enumerate(self._texts):
            if box.chance < least:
                first = None
            elif first and box.kind == first.kind and _is_like(box, first, places):
                groups[-1][1].append(box)
            else:
                groups.append((at, [first := box]))
        return groups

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


def _is_like(box: Box, other: Box, places: dict[Box, _Place]) -> bool:
    if box.look != other.look or abs(box.chance - other.chance) >= 0.15:
        return False
    if box.tag in _IN_ROWS:
        return places[box][1] is places[other][1]
    return box.parent is other.parent and box.repeated == other.repeated
