"""Chooses a field's selector: the plainest that picks the same thing in every record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from math import inf, sqrt
from typing import Any

from getgo.dom.node import Node
from getgo.learn.choosing.patterns import TRIMMED, pattern_for
from getgo.learn.choosing.selectors import selectors, xpaths
from getgo.learn.finding.elements import (
    CHOSEN,
    CHOSEN_VALUE,
    LINE,
    LINKS,
    OWN,
    TEXT,
    Sighting,
    is_attribute,
    later_paragraphs,
    line_number,
    read,
)
from getgo.learn.finding.examples import Likeness
from getgo.learn.finding.records import RecordGuess
from getgo.learn.finding.routes import Route
from getgo.learn.labels import LINES
from getgo.learn.names import BARE, POSITION, Selector, cheapest_first, meaningful_names
from getgo.learn.texts import fold, is_cut_from, is_money
from getgo.learn.tree import is_struck, lineage, tag_path

Expected = dict[Node, Node | None]
"""By record, the element that should hold the field, where that is known."""
Place = tuple[Node, str]
"""An element, and the way to read it."""
_RECORDS_TRIED = 150
_LOOK_AHEAD = 1
_MOST_ALTERNATIVES = 8
_CHAINS = re.compile(r'(?! )(?:"[^"]*"|\((?:"[^"]*"|[^")])*\)|[^,"(])+')
_FULL_FORMS = ("title", "aria-label", "alt")
MEMBER = r"[^,\s](?:[^,]*[^,\s])?"
"""One of the values in a text that has commas between them."""


def record_fields(record: RecordGuess, records: list[Node]) -> dict[str, dict[str, Any]]:
    """The options that read each of the record's values, in it and in `records`."""
    sample = [record.node, *records[:: len(records) // _RECORDS_TRIED + 1]]
    return {
        each.example.name: choose_field(each, record.group, record.node, _expected(each, route, sample))
        for each, route in zip(record.group, record.routes, strict=True)
    }


def _expected(sighting: Sighting, route: Route, records: list[Node]) -> Expected:
    """Where the route leads. In a sale, a price has other markup, but is the only one not struck out."""
    expected = {each: route.walk(each) for each in records}
    if sighting.example.words == ["price"] and sighting.way == TEXT and not is_struck(sighting.node):
        for record, node in expected.items():
            if node is None or is_struck(node):
                prices = (each for each in record.css("*")[:200] if is_money(each.text()))
                live = [each for each in prices if not (is_struck(each) or each.first("del, s"))]
                expected[record] = live[-1] if len({each.text() for each in live}) == 1 else None
    return expected


def choose_field(
    sighting: Sighting, group: list[Sighting], record: Node, expected: Expected
) -> dict[str, Any]:
    """The field's options, apart from its type. On a page about one thing, `record` is the root."""
    nodes = [each for each in expected.values() if each]
    way = _full_form(nodes) or TEXT if sighting.way == TEXT else sighting.way
    best = _surest(fitting_selectors(sighting, group, record), sighting, record, expected, way)
    missed = ((each, node) for each, node in expected.items() if node and not locate(best.css, each, way))
    other, node = next(missed, (None, None))
    # Records of two designs may need a selector for each.
    if other and node and not (is_xpath(best.css) or sighting.others or line_number(way)):
        alternatives = islice(
            fitting_selectors(replace(sighting, node=node), group, other), _MOST_ALTERNATIVES
        )
        both = (
            best.then(", ", each) for each in alternatives if each.cost < POSITION and not is_xpath(each.css)
        )
        best = _surest([best, *both], sighting, record, expected, way)
    places = [place for each in expected for place in locate(best.css, each, way)[:1]]
    return field_options(sighting, group, record, best.css, places, list(expected))


def _surest(
    steps: Iterable[Selector], sighting: Sighting, record: Node, expected: Expected, way: str
) -> Selector:
    """The selector with the least doubt. `steps` are by cost, so the rest need no trial once one is sound."""
    least, best = inf, Selector("", inf)
    for step in steps:
        if step.cost > least + _LOOK_AHEAD:
            break
        if (doubt := step.cost + _faults(step, sighting, record, expected, way)) < least:
            least, best = doubt, step
    return best


def fitting_selectors(sighting: Sighting, group: list[Sighting], record: Node) -> Iterator[Selector]:
    """The selectors that read `sighting` in its record, cheapest first. There is always one."""
    proposed, members = _candidates(sighting, group, record), {sighting.node, *sighting.others}
    holders, text, count = _holders(sighting, record), read(sighting.node, sighting.way), 0
    for step in proposed:
        found = locate(step.css, record, sighting.way)
        if sighting.others:
            fits = members <= {node for node, _ in found}
        else:
            fits = bool(found) and found[0][0] in holders and read(*found[0]) == text
        if fits:
            count += 1
            yield step
    if not count:
        yield from proposed[:1] or selectors(sighting.node, record)


def locate(selector: str, scope: Node, way: str) -> list[Place]:
    """What CSS or XPath finds in `scope`. Of lines, that is only the first."""
    if not is_xpath(selector):
        return [(node, way) for node in scope.css(selector)]
    if not line_number(way):
        return [(node, way) for node in scope.xpath(selector)]
    line = f"({selector})[1]"
    return [
        (node, f"{LINE}{scope.xpath(f'count({line}/preceding-sibling::{LINES})')[0] + 1:.0f}")
        for node in scope.xpath(f"{line}/..")
    ]


def field_options(
    sighting: Sighting,
    group: list[Sighting],
    record: Node,
    selector: str,
    places: list[Place],
    scopes: list[Node],
) -> dict[str, Any]:
    """The options that read `sighting` by `selector`, which finds `places` in the records, `scopes`."""
    way, many = sighting.way, bool(sighting.others)
    way = places[0][1] if way == TEXT and places else way
    if not many and (run := _run_selector(sighting, group, record, scopes)):
        selector, many = run, True
    # Without the attribute's name, a picture that loads late gives its real address too.
    is_picture = sighting.node.tag == "img" and sighting.example.whole.text == sighting.node.url(default=None)
    options = source_options(selector, TEXT if is_picture else way)
    if sighting.example.is_list and not many:
        options["re"], many = MEMBER, True
    elif is_picture or (way in LINKS and sighting.likeness < Likeness.START):
        options["type"] = "url"
    elif not many:
        texts = [read(*each) for each in places]
        pattern = pattern_for(sighting.example.whole, read(sighting.node, way), texts)
        # XPath does not count a no-break space as space.
        is_padded = line_number(way) and any("\xa0" in "".join(node.xpath(LINES)) for node, _ in places)
        if pattern or is_padded:
            options["re"] = pattern or TRIMMED
        if pattern and is_padded:
            options["xpath"] = f'normalize-space(translate({selector}, "\xa0", " "))'
    return options | {"list": True} if many else options


def source_options(selector: str, way: str) -> dict[str, Any]:
    """The options that read what `selector` finds, in this way."""
    if line_number(way) and is_xpath(selector):
        return {"xpath": f"normalize-space({selector})"}
    if way in (CHOSEN, CHOSEN_VALUE):
        selector = ", ".join(f"{each} option:selected" for each in _CHAINS.findall(selector))
        way = TEXT if way == CHOSEN else "value"
    own = {"own": True} if way == OWN or line_number(way) else {}
    if not is_attribute(way):
        return {"xpath" if is_xpath(selector) else "css": selector} | own
    return {"xpath": selector, "attr": way} if is_xpath(selector) else {"css": f"{selector}::attr({way})"}


def is_xpath(selector: str) -> bool:
    """Whether a proposed selector is XPath, and not CSS."""
    return selector.startswith(("/", "./"))


def _candidates(sighting: Sighting, group: list[Sighting], record: Node) -> list[Selector]:
    line = line_number(sighting.way)
    by_css = (
        step.dearer(0.3 * lift)
        for lift, holder in enumerate(_holders(sighting, record) if not line else ())
        for step in selectors(holder, record)
    )
    by_xpath = () if sighting.way in (CHOSEN, CHOSEN_VALUE) else xpaths(sighting.node, line, record)
    values = [fold(each.example.whole.text) for each in group]
    found = (each for each in {*by_css, *by_xpath} if not _quotes_a_value(each.css, values))
    return cheapest_first(found)


def _holders(sighting: Sighting, record: Node) -> list[Node]:
    """The element, and those around it that have no other text."""
    node = sighting.node
    if sighting.way != TEXT or sighting.others or node == record:
        return [node]
    around = takewhile(lambda each: each not in (record, record.parent), lineage(node)[1:3])
    return [node, *takewhile(lambda each: each.text() == node.text(), around)]


def _quotes_a_value(selector: str, values: list[str]) -> bool:
    """Whether a label in the selector is really this record's own text."""
    labels = map(fold, re.findall(r'(?:contains\(|space\(\)=|[.)], )"(.*?)"', selector))
    return any(value.startswith(label) for label in labels for value in values)


def _faults(step: Selector, sighting: Sighting, example: Node, expected: Expected, way: str) -> float:
    """The doubt from the records in which the selector picks another element than expected."""
    faults = 0.0
    is_telling = step.cost < BARE and len(locate(step.css, example, way)) == 1
    is_current = sighting.example.whole.is_number and not is_struck(sighting.node)
    for record, node in expected.items():
        places = locate(step.css, record, way)
        found = [each for each, _ in places]
        if sighting.others:
            faults += 0.1 * (len({tag_path(one, record) for one in found}) > 1)
            faults += 0.1 * (len({meaningful_names(one) for one in found}) > 1)
            faults += node is not None and node not in found
        elif found and is_current and is_struck(found[0]):
            faults += 1
        elif node is not None and not (is_current and is_struck(node)):
            is_right = found and (found[0] == node or read(*places[0]) == read(node, way))
            faults += (not is_right) + (len(found) > 1) * 0.03 / sqrt(len(expected))
        elif found:
            # A meaningful name still says what the element is, where a record has another shape.
            faults += -0.1 if is_telling else 0.5
    return 50 * faults / sqrt(len(expected))


def _run_selector(sighting: Sighting, group: list[Sighting], record: Node, scopes: list[Node]) -> str | None:
    """The selector for a list, if the one value that was given is of a kind that comes in runs."""
    node = sighting.node
    if node == record or node.tag in ("td", "th") or sighting.way.startswith((LINE, CHOSEN)):
        return None
    rest = later_paragraphs(sighting)
    goes_on = bool(rest) and not any(each.node in rest for each in group)
    if not (goes_on or meaningful_names(node) or node.tag in ("a", "li")):
        return None
    for step in [each for each in _candidates(sighting, group, record) if not is_xpath(each.css)][:12]:
        runs = [found for each in scopes if len(found := each.css(step.css)) > 1]
        own = record.css(step.css)
        is_whole = own == [node] and bool(meaningful_names(node)) and len(runs) * 3 > len(scopes)
        is_start = goes_on and own[:1] == [node]
        is_wanted = (is_whole and record.parent) or sighting.example.is_plural or is_start
        if node in own and runs and is_wanted and all(map(_is_run, runs)):
            return step.css
    return None


def _is_run(nodes: list[Node]) -> bool:
    homes = {each.parent.parent if each.parent and each.parent.tag == "li" else each.parent for each in nodes}
    return len(homes) == 1 and len({meaningful_names(each) for each in nodes}) == 1


def _full_form(nodes: list[Node]) -> str | None:
    """The attribute that has every element's text in full, if some of the texts are cut short."""
    for name in _FULL_FORMS:
        pairs = [(each.text(), " ".join(read(each, name).split())) for each in nodes]
        cut = [is_cut_from(*pair) for pair in pairs]
        if any(cut) and all(is_cut or text == full for is_cut, (text, full) in zip(cut, pairs, strict=True)):
            return name
    return None
