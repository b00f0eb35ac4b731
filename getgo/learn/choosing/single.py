"""Chooses the fields of a page about one thing.

Such a page shows a value in several places, and each place has many selectors. Further pages have no
labelled values, but they still tell: the right rule finds a like value there, after the same label, and
the one that the other places and the page's title agree on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import log
from typing import Any

from getgo.dom.node import Node
from getgo.learn.choosing.fields import Place, choose_field, field_options, fitting_selectors, locate
from getgo.learn.choosing.patterns import pattern_for, picked
from getgo.learn.finding.elements import PageIndex, Sighting, apart_from, label_at, read
from getgo.learn.finding.examples import Likeness
from getgo.learn.labels import stem
from getgo.learn.names import Selector, meaningful_names
from getgo.learn.texts import fold, unlikeness, words_of
from getgo.learn.tree import is_struck, lineage, root_of, title_of

_MOST_PLACES = 12
_MOST_SELECTORS = 40
_MISS = 2.5
"""The doubt of finding nothing on a further page. Finding something else is worse."""
_MARGINS = ("nav", "footer", "aside")


@dataclass
class _Candidate:
    """A selector for a sighting, with what it finds on each further page."""

    sighting: Sighting
    selector: str
    doubt: float
    places: list[Place | None]
    values: list[str]


def choose_fields(
    index: PageIndex, found: list[list[Sighting]], group: list[Sighting], others: Sequence[Node]
) -> dict[str, dict[str, Any]]:
    """Each example's options. `group` is the likeliest sighting of each, and `others` are further pages."""
    root, fields = index.root, {}
    for sightings, likeliest in zip(found, group, strict=True):
        if likeliest.others:
            fields[likeliest.example.name] = choose_field(likeliest, group, root, {root: likeliest.node})
            continue
        near = [each.node for each in group if each is not likeliest] + root.css("h1")[:2]
        rivals = [apart_from(each, group) for each in sightings if each.doubt < sightings[0].doubt + 3]
        ranked = sorted(
            ((_prior(each, near, index), each) for each in rivals[: 3 * _MOST_PLACES] if not each.others),
            key=lambda pair: pair[0],
        )
        candidates = [_Trial(each, others).best(prior, group, root) for prior, each in ranked[:_MOST_PLACES]]
        best = _likeliest(candidates)
        places = [(best.sighting.node, best.sighting.way), *filter(None, best.places)]
        options = field_options(best.sighting, group, root, best.selector, places, [root, *others])
        fields[likeliest.example.name] = options
    return fields


def _prior(sighting: Sighting, near: list[Node], index: PageIndex) -> float:
    """The doubt of a place. Values stand near one another and the heading, and not in the margins."""
    line = lineage(sighting.node)
    around = {each for node in near if node != sighting.node for each in lineage(node)}
    shared = next((each for each in line if each in around), index.root)
    is_marginal = any(each.tag in _MARGINS for each in line)
    return 3 * sighting.doubt + log(index.sizes[shared] + 10) / 3 + is_marginal


def _likeliest(candidates: list[_Candidate]) -> _Candidate:
    """The one with the least doubt, less its support.

    Another field may have the example's value by chance, and be shown more often. So support does not
    overturn a place that the page calls by the field's name.
    """
    plain = min(candidates, key=lambda each: each.doubt)
    rivals = [each for each in candidates if each.sighting.is_named or not plain.sighting.is_named]
    return min(rivals, key=lambda each: each.doubt - _support(each, candidates))


def _support(candidate: _Candidate, candidates: list[_Candidate]) -> float:
    """How far other places agree. That they all still show the example says little: so does a menu."""
    apart = [each for each in candidates if each.sighting.node != candidate.sighting.node]
    example, support = fold(candidate.sighting.example.whole.text), 0.0
    for page, value in enumerate(map(fold, candidate.values)):
        agreeing = {each.sighting.node for each in apart if value and fold(each.values[page]) == value}
        support += min(len(agreeing), 3) * (0.1 if value == example else 0.35)
    return support


class _Trial:
    """Tries a sighting's selectors on further pages."""

    def __init__(self, sighting: Sighting, others: Sequence[Node]) -> None:
        self._sighting, self._others = sighting, others
        self._own = (sighting.node, sighting.way)
        self._text, value = read(*self._own), sighting.example.whole
        self._pattern = cache(lambda *texts: pattern_for(value, self._text, list(texts)))
        self._label = label_at(*self._own)
        self._misfit = cache(self._place_misfit)
        self._is_in_title = len(value.text) > 3 and _is_in_title(value.text, sighting.node)

    def best(self, prior: float, group: list[Sighting], root: Node) -> _Candidate:
        """The least doubtful candidate. Selectors come by cost, so the search ends once one is sound."""
        candidates: list[_Candidate] = []
        for step in islice(fitting_selectors(self._sighting, group, root), _MOST_SELECTORS):
            if candidates and prior + step.cost - 1 > min(each.doubt for each in candidates):
                break
            candidates.append(self._try(step, prior, root))
        return min(candidates, key=lambda each: each.doubt)

    def _try(self, step: Selector, prior: float, root: Node) -> _Candidate:
        sighting = self._sighting
        matches = [locate(step.css, each, sighting.way) for each in (root, *self._others)]
        places = [each[0] if each else None for each in matches[1:]]
        texts = [read(*each) if each else "" for each in places]
        pattern = self._pattern(*texts)
        example, *values = (picked(pattern, each) for each in (self._text, *texts))
        doubt = prior + step.cost + 1.2 * any(map(_is_ambiguous, matches))
        if sighting.likeness > Likeness.START and pattern is None:
            doubt += 5
        miss, strictness = _MISS, 4
        if self._label and stem(self._label.text) in step.css:
            # After a sure label may stand anything, such as "N/A"; and a page without it may lack the value.
            miss, strictness = (_MISS - 1, 2) if self._label.is_marked else (miss, strictness)
            is_proven = any(places) and not self._label.is_marked
            doubt -= max(is_proven, 0.7 * sighting.example.name_overlap(self._label.text))
        for place, value in zip(places, values, strict=True):
            if not (place and value):
                doubt += miss
                continue
            doubt += self._misfit(place) + strictness * unlikeness(example, value) + 0.3 * (value == example)
            doubt += 1.5 * (self._is_in_title and not _is_in_title(value[:30], place[0]))
        return _Candidate(sighting, step.css, doubt, places, values)

    def _place_misfit(self, place: Place) -> float:
        """How unlike the example's surroundings are those of a place on another page."""
        node, own = place[0], self._sighting.node
        mine, theirs = _ancestry(own), _ancestry(node)
        misfit = 1.5 * (1 - len(mine & theirs) / len(mine | theirs)) + 3 * (is_struck(node) > is_struck(own))
        label = label_at(*place)
        if self._label is None:
            return misfit + bool(label and label.is_marked)
        words = words_of(stem(self._label.text))
        other = words_of(stem(label.text)) if label else []
        if words == other:
            return misfit
        if not self._label.is_marked:
            return misfit + 1.2 * (self._label.text in root_of(node).xpath("string(.)")[0])
        is_akin = set(words) & set(other) or (meaningful_names(own) and mine == theirs and not other)
        return misfit + (1.5 if is_akin else 3)


def _ancestry(node: Node) -> set[tuple[int, str]]:
    return {
        (height, name)
        for height, each in enumerate(lineage(node)[:-2][:6] or [node])
        for name in (each.tag, *meaningful_names(each))
    }


def _is_ambiguous(places: list[Place]) -> bool:
    """Whether the first match is so by luck: others say something else, and are not its fellows in a run."""
    if len(places) < 2 or len({read(*each) for each in places[:5]}) == 1:
        return False
    return len({each.parent for each, _ in places}) > 1 or places[0][0].tag != "a"


def _is_in_title(text: str, node: Node) -> bool:
    return fold(text) in fold(title_of(node))
