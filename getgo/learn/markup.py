"""A page's table, learnt from where its elements show the examples."""

from __future__ import annotations

import re
from math import log
from typing import Any

from getgo.learn.choosing.each import choose_each
from getgo.learn.choosing.fields import choose_field
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.records import RecordGuess, find_records

_SAMPLE = 150
_MOST_GROUPS = 6
_ELEMENTS_TRIED = 60_000
"""Each group costs a pass over the page, so a large page gets fewer."""


def markup_table(index: PageIndex, found: list[list[Sighting]]) -> dict[str, Any]:
    """The `fields` for these sightings of each example and, for a list, `name`, `each` and `follow`."""
    root = index.root
    group, levels = _best_group(index, found)
    if not levels:
        return {
            "fields": {
                each.example.name: choose_field(each, group, root, {root: each.node}) for each in group
            }
        }
    record, selector, records = choose_each(root, levels)
    sample = [record.node, *records[:: len(records) // _SAMPLE + 1]]
    fields = {
        each.example.name: choose_field(
            each, group, record.node, {other: route.walk(other) for other in sample}
        )
        for each, route in zip(group, record.routes, strict=True)
    }
    named = re.fullmatch(r"\w+\.([A-Za-z][\w-]{,30})", selector)
    table: dict[str, Any] = {"name": named[1].replace("-", "_")} if named else {}
    follow = choose_follow(root, records)
    return table | {"each": selector} | ({"follow": follow} if follow else {}) | {"fields": fields}


def _best_group(index: PageIndex, found: list[list[Sighting]]) -> tuple[list[Sighting], list[RecordGuess]]:
    """Of the places that show the examples about equally well, a heading's or the longest list's."""
    groups = index.groups(found)
    count = min(_MOST_GROUPS, _ELEMENTS_TRIED // index.sizes[index.root] + 1)
    ranked = []
    for doubt, group in groups[:count]:
        if doubt < groups[0][0] + 1:
            levels = find_records(group)
            is_headed = any(each.node.tag == "h1" for each in group)
            merit = 1 if is_headed else min(0.8, log(len(levels[0].peers)) / 5) if levels else 0
            ranked.append((doubt - merit, group, levels))
    return min(ranked, key=lambda entry: entry[0])[1:]
