"""A page's table, learnt from where its elements show the examples."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import log
from typing import Any

from getgo.dom.node import Node
from getgo.learn.choosing.each import choose_each
from getgo.learn.choosing.fields import record_fields
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.finding.records import RecordGuess, find_records, is_page_heading
from getgo.learn.names import lineage

_MOST_GROUPS = 6
_MOST_ANCHORS = 3
_ELEMENTS_TRIED = 60_000
"""Each group costs a pass over the page, so a large page gets fewer."""


def list_table(levels: list[RecordGuess], others: Sequence[Node]) -> dict[str, Any]:
    """The table for a list, whose record is one of `levels`."""
    root = lineage(levels[0].node)[-1]
    record, selector, records = choose_each(root, levels, others)
    fields = record_fields(record, records + [each for other in others for each in other.css(selector)])
    named = re.fullmatch(r"\w+\.([A-Za-z][\w-]{,30})", selector)
    table: dict[str, Any] = {"name": named[1].replace("-", "_")} if named else {}
    follow = choose_follow(root, records)
    return table | {"each": selector} | ({"follow": follow} if follow else {}) | {"fields": fields}


def best_group(index: PageIndex, found: list[list[Sighting]]) -> tuple[list[Sighting], list[RecordGuess]]:
    """Of the places that show the examples about equally well, a heading's or the longest list's."""
    groups = index.groups(found)
    count = min(_MOST_GROUPS, _ELEMENTS_TRIED // index.sizes[index.root] + 1)
    ranked = []
    for doubt, group in groups[:count]:
        if doubt < groups[0][0] + 1:
            levels = find_records(group)
            is_headed = any(map(is_page_heading, group))
            merit = 1 if is_headed else min(0.8, log(len(levels[0].peers)) / 5) if levels else 0
            ranked.append((doubt - merit, group, levels))
    return min(ranked, key=lambda entry: entry[0])[1:]


def listed_examples(
    index: PageIndex, found: list[list[Sighting]], levels: list[RecordGuess]
) -> list[Example]:
    """The examples that one record of a list shows. `levels` are the records that show them all, if any."""
    if levels:
        return [each[0].example for each in found]
    best: list[Example] = []
    for sightings in found[:_MOST_ANCHORS] if len(found) > 1 else ():
        if records := best_group(index, [sightings])[1]:
            inside = {records[-1].node, *records[-1].node.css("*")}
            shown = [
                each
                for each in found
                if any(one.node in inside and one.likeness < Likeness.PART for one in each)
            ]
            # A lone brand or genre in a menu makes no list of a page about one thing.
            is_enough = len(shown) > 1 or sightings is found[0]
            if is_enough and len(best) < len(shown) < len(found) and best_group(index, shown)[1]:
                best = [each[0].example for each in shown]
        elif sightings is found[0]:
            break
    return best
