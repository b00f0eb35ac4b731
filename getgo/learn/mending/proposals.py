"""The readings of a field that are worth trying, from where a few records show last night's values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import islice, product
from typing import Any

from getgo.dom.node import Node
from getgo.learn.choosing.fields import MEMBER, fitting_selectors, is_xpath, locate, source_options
from getgo.learn.choosing.patterns import pattern_for
from getgo.learn.finding.data import json_sources
from getgo.learn.finding.elements import LINKS, TEXT, Sighting, is_attribute, read
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.mending.readings import FieldReading
from getgo.learn.mending.scopes import Case, recompiled
from getgo.learn.mending.values import DATE_PATTERNS, StoredField, ValueKind
from getgo.learn.names import BARE, Selector, best_name, simple_selectors
from getgo.learn.surroundings import amounts_around, successors
from getgo.learn.texts import fold, words_of
from getgo.learn.tree import lineage
from getgo.pages.read.field import Field
from getgo.pages.spec.options import SOURCES, is_url, several
from getgo.pages.values.convert import DATES, NUMBERS

_OF_SOURCE = {*SOURCES, "json", "attr", "own"}
_OF_SPELLING = {"re", "format", "order", "decimal", "locale", "url"}
_MOST_PLACES, _MOST_SELECTORS = 8, 60
_AMOUNT_IN_TEXT = r"\S*\d(?:[\d.,]*\d)?(?: ?[^\w\s.,;)])?"


class Proposer:
    """Makes readings of one field in `cases`, and notes the records that they were `learnt_from`."""

    def __init__(self, stored: StoredField, cases: Sequence[Case]) -> None:
        self.learnt_from: set[Case] = set()
        self._stored, self._cases, self._old = stored, cases, stored.field
        self._matches = cache(
            lambda css, way: [locate(css, each.node, way) if each.node else [] for each in cases]
        )
        self._found: set[object] = set()
        self._kept = {name: each for name, each in self._old.options.items() if name not in _OF_SOURCE}

    def from_record(self, case: Case) -> list[FieldReading]:
        """Those that give the record's value of last night."""
        places = [] if self._old.options.get("exists") else self._places(case)
        readings = list(self._for_exists(case))
        for sighting in places:
            readings += self._by_selectors(case, sighting, self._selectors(case, sighting))
        # Scripts are slow to read, and what a reader sees is to be preferred.
        if not (places and self._old.source.gives_elements):
            readings += self._from_data(case)
        readings = [each for each in readings if case in each.agreeing]
        if readings or (self.learnt_from and (places or case.node is None)):
            self.learnt_from.add(case)
        return readings

    def repairs(self, reading: FieldReading, case: Case) -> list[FieldReading]:
        """`reading`, and another selector for records like `case`, such as those that are on sale."""
        source, record = reading.field.source, case.node
        if not (source.selector and record) or self._old.options.get("exists"):
            return []
        self.learnt_from.add(case)
        example = Example(self._stored.name, ["0"])
        live = successors(record)[:2] if self._stored.kind is ValueKind.NUMBER else []
        places = [Sighting(example, each, TEXT, Likeness.AMOUNT, 0) for each in live] or self._places(case)
        firsts = [source.selector]
        if (wrong := reading.nodes[case]) and "," not in source.selector:
            firsts += [f"{source.selector}:not({each})" for each in _exclusions_of(wrong, record)]
        seconds = [step for each in places[:3] for step in islice(self._selectors(case, each), 8)]
        both = [
            Selector(f"{first}, {css}", cost + BARE + len(first) / 100)
            for first, (css, cost) in product(firsts, seconds)
            if not is_xpath(css)
        ]
        alone = [Selector(each, len(each) / 100) for each in firsts[1:]]
        found = []
        for css, cost in sorted([*alone, *both], key=lambda step: step.cost):
            nodes = tuple(each.node and each.node.first(css) for each in self._cases)
            options = reading.field.options | source_options(css, source.attribute or TEXT)
            if self._is_new(nodes, sorted(options.keys())) and (field := recompiled(self._old, options)):
                found.append(FieldReading(self._stored, field, self._cases, nodes, reading.cost + cost))
        return found

    def _places(self, case: Case) -> list[Sighting]:
        stored, options = self._stored, self._old.options
        found = case.sightings(stored)
        if stored.kind is ValueKind.URL:
            found = [each for each in found if is_attribute(each.way)] or found
        elif options.get("html") or options.get("markdown"):
            found = [each for each in found if each.way == TEXT]
        number = stored.key_in(case.row) if stored.kind is ValueKind.NUMBER else None
        if not found and isinstance(number, Decimal):
            # The cents may have an element of their own.
            found = case.sightings(stored, int(number))
        found = found[:_MOST_PLACES]
        is_long = any(len(str(each)) > 200 for each in stored.values)
        height = 6 if is_long or options.get("html") or options.get("markdown") else 3
        if stored.kind is ValueKind.URL or (stored.kind is ValueKind.TEXT and height == 3):
            return found
        # A price may be split, or share its box with an old one; and a text goes on past its first words.
        above = [
            replace(each, node=node)
            for each in found[:3]
            if each.way == TEXT and not each.others and each.node != case.node
            for node in lineage(each.node, case.node)[1:height]
            if case.members.intersection(lineage(node))
        ]
        return found + above

    def _selectors(self, case: Case, sighting: Sighting) -> Iterator[Selector]:
        assert case.node is not None
        words = {fold(str(each)) for each in several(self._stored.of(case.row))}
        for css, cost in islice(fitting_selectors(sighting, [sighting], case.node), _MOST_SELECTORS):
            # A class such as "in-stock" is part of the value, and will be missing where the value is another.
            yield Selector(css, cost + 3 * any(len(each) > 3 and each in fold(css) for each in words))

    def _by_selectors(
        self, case: Case, sighting: Sighting, found: Iterator[Selector]
    ) -> Iterator[FieldReading]:
        way, many, tried = sighting.way, self._old.type.many, set()
        for css, cost in sorted(found, key=lambda step: step.cost):
            matches = self._matches(css, way)
            read_here = tuple(tuple(each if many else each[:1]) for each in matches), way
            if read_here in tried or read_here in self._found:
                continue
            tried.add(read_here)
            texts = [read(*each[0]) for each in matches if each]
            nodes = [each[0][0] if each else None for each in matches]
            is_link = self._stored.kind is ValueKind.URL and way in LINKS[:2]
            source = source_options(css, TEXT if is_link else way)
            for extra, field in self._fitting(case, source, self._patterns(sighting, texts)):
                self._found.add(read_here)
                doubt = cost + extra + sum(len(each) > 1 for each in matches) / len(matches) * (not many)
                yield FieldReading(self._stored, field, self._cases, nodes, doubt)

    def _fitting(self, case: Case, source: dict[str, Any], patterns: list[str]) -> list[tuple[float, Field]]:
        """The plainest few fields with this source that read the record's value, each with its extra cost."""
        stored, kind, found = self._stored, self._old.type.kind, list[tuple[float, Field]]()
        bare = {name: each for name, each in self._kept.items() if name not in _OF_SPELLING}
        if self._old.is_url and not is_url(bare):  # type: ignore[arg-type]
            bare["type"] = "url"
        marks: list[dict[str, str]] = [{}]
        marks += [{"decimal": each} for each in ",." if kind in NUMBERS]
        marks += [{"order": each} for each in ("dmy", "mdy") if kind in DATES]
        shapings = [bare, self._kept]
        shapings += [
            bare | pick | mark for pick in [{}, *({"re": each} for each in patterns)] for mark in marks
        ]
        then = stored.of(case.row)
        for number, shaping in enumerate(shapings):
            if shaping not in shapings[:number] and (field := recompiled(self._old, source | shaping)):
                value = case.read(stored, field)
                if not isinstance(value, Exception) and stored.key(value) == stored.key(then):
                    found.append((len(shaping.keys() - bare.keys()) + ("re" in shaping), field))
                    if len(found) >= len(marks) and (value == then or stored.kind is not ValueKind.TEXT):
                        break
        return found

    def _patterns(self, sighting: Sighting, texts: list[str]) -> list[str]:
        if self._stored.kind is ValueKind.DATE:
            return list(DATE_PATTERNS)
        if self._stored.kind is ValueKind.URL:
            return ["^[^#]+", "^[^?#]+"]
        value, text = sighting.example.whole, read(sighting.node, sighting.way)
        member = (sighting.example.members or [value])[0]
        # A theme may put a mark beside each value, such as # before a tag or ¶ after a heading.
        before, _, after = text.partition(member.text)
        is_marked = fold(text) == fold(member.text) and member.text in text != member.text
        found = [f"^{re.escape(before)}(.+){re.escape(after)}$".replace("\\#", "#")] if is_marked else []
        if self._old.type.many:
            return [*found, MEMBER, r"(?<=: )[^,]+|(?<=, )[^,]+"]
        found += filter(None, [pattern_for(value, text, texts)])
        return [*found, _AMOUNT_IN_TEXT] if self._stored.kind is ValueKind.NUMBER else found

    def _from_data(self, case: Case) -> Iterator[FieldReading]:
        """From JSON: the record's own, or for a whole page, what its scripts hold."""
        value = self._stored.of(case.row)
        if self._old.options.keys() & {"exists", "html", "markdown"} or (case.node and case.node.parent):
            return
        examples = self._stored.examples(value)
        if self._stored.kind is ValueKind.DATE:
            examples = [Example(self._stored.name, [str(self._stored.key(several(value)[0]))[:10]])]
        for source, example in product(json_sources(case.part, examples), examples):
            for leaf in source.find(example)[:_MOST_PLACES]:
                many = self._old.type.many and int in map(type, leaf.path)
                options = source.field(replace(leaf, many=many))
                options.pop("list", None)
                if self._is_new(options.get("json"), options):
                    for extra, field in self._fitting(case, options, []):
                        yield FieldReading(self._stored, field, self._cases, None, leaf.doubt + extra)

    def _for_exists(self, case: Case) -> Iterator[FieldReading]:
        """Any element may be there by chance, so its name must share a word with the field."""
        if not (self._old.options.get("exists") and case.node):
            return
        words = {each for each in words_of(f"{self._old.name} {self._old.source}") if len(each) > 3}
        words.discard("span")
        for css, cost in sorted({step for node in case.node.css("*") for step in simple_selectors(node)}):
            is_named = not words.isdisjoint(words_of(css)) and self._is_new(css, "")
            if is_named and (field := recompiled(self._old, {"css": css} | self._kept)):
                yield FieldReading(self._stored, field, self._cases, None, cost)

    def _is_new(self, found: object, how: object) -> bool:
        """Whether this has not been proposed before. From now on it has."""
        count = len(self._found)
        self._found.add((found, str(how)))
        return len(self._found) > count


def _exclusions_of(node: Node, record: Node) -> Iterator[str]:
    """Selectors, for `:not`, of an element that is read in place of the right one."""
    for height, each in enumerate(lineage(node, record)[:3]):
        names = [
            f".{name}" for name in each.attr("class", default="").split() if name.replace("-", "").isalnum()
        ]
        for name in [*(step.css for step in simple_selectors(each)[:3]), *names[:3]]:
            yield f"{name} *" if height else name
    for amount in amounts_around(node, record):
        for each in lineage(amount.node, node.parent)[:3]:
            if each != node:
                yield f":has({'' if node in lineage(each) else '~ '}{best_name(each).css})"
