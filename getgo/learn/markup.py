"""A page's table, learnt from where its elements show the examples."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import log
from typing import Any

from getgo.dom.node import Node
from getgo.learn.choosing.each import choose_each
from getgo.learn.choosing.fields import choose_field
from getgo.learn.choosing.paging import choose_follow
from getgo.learn.choosing.single import choose_fields
from getgo.learn.finding.elements import PageIndex, Sighting
from getgo.learn.finding.records import RecordGuess, find_records, is_page_heading
from getgo.learn.names import lineage

_SAMPLE = 150
_MOST_GROUPS = 6
_ELEMENTS_TRIED = 60_000
"""Each group costs a pass over the page, so a large page gets fewer."""


def markup_table(
    index: PageIndex, found: list[list[Sighting]], others: Sequence[Node] = ()
) -> dict[str, Any]:
    """The `fields` for these sightings of each example and, for a list, `name`, `each` and `follow`.

    `others` are further pages of the same kind.
    """
    group, levels = best_group(index, found)
    return list_table(levels, others) if levels else {"fields": choose_fields(index, found, group, others)}


def list_table(levels: list[RecordGuess], others: Sequence[Node]) -> dict[str, Any]:
    """The table for a list, whose record is one of `levels`."""
    root = lineage(levels[0].node)[-1]
    record, selector, records = choose_each(root, levels, others)
    fields = record_fields(record, records + [each for other in others for each in other.css(selector)])
    named = re.fullmatch(r"\w+\.([A-Za-z][\w-]{,30})", selector)
    table: dict[str, Any] = {"name": named[1].replace("-", "_")} if named else {}
    follow = choose_follow(root, records)
    return table | {"each": selector} | ({"follow": follow} if follow else {}) | {"fields": fields}


def record_fields(record: RecordGuess, records: list[Node]) -> dict[str, dict[str, Any]]:
    """The options that read each of the record's values, in it and in `records`."""
    sample = [record.node, *records[:: len(records) // _SAMPLE + 1]]
    return {
        each.example.name: choose_field(
            each, record.group, record.node, {other: route.walk(other) for other in sample}
        )
        for each, route in zip(record.group, record.routes, strict=True)
    }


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
