"""A page's table, learnt from where its elements show the examples."""

from __future__ import annotations

import re
from math import log
from typing import Any

from getgo.learn.each import choose_each
from getgo.learn.fields import choose_field
from getgo.learn.paging import choose_follow
from getgo.learn.records import Candidate, find_records
from getgo.learn.sightings import Sighting, Survey

_SAMPLE = 150
_MOST_SCENES = 6
_ELEMENTS_TRIED = 60_000
"""Each scene costs a pass over the page, so a large page gets fewer."""


def markup_table(survey: Survey, found: list[list[Sighting]]) -> dict[str, Any]:
    """The `fields` for these sightings of each example and, for a list, `name`, `each` and `follow`."""
    root = survey.root
    scene, levels = _best_scene(survey, found)
    if not levels:
        return {
            "fields": {
                each.example.name: choose_field(each, scene, root, {root: each.node}) for each in scene
            }
        }
    record, selector, records = choose_each(root, levels)
    sample = [record.node, *records[:: len(records) // _SAMPLE + 1]]
    fields = {
        each.example.name: choose_field(
            each, scene, record.node, {other: route.walk(other) for other in sample}
        )
        for each, route in zip(scene, record.routes, strict=True)
    }
    named = re.fullmatch(r"\w+\.([A-Za-z][\w-]{,30})", selector)
    table: dict[str, Any] = {"name": named[1].replace("-", "_")} if named else {}
    follow = choose_follow(root, records)
    return table | {"each": selector} | ({"follow": follow} if follow else {}) | {"fields": fields}


def _best_scene(survey: Survey, found: list[list[Sighting]]) -> tuple[list[Sighting], list[Candidate]]:
    """Of the places that show the examples about equally well, a heading's or the longest list's."""
    scenes = survey.scenes(found)
    count = min(_MOST_SCENES, _ELEMENTS_TRIED // survey.sizes[survey.root] + 1)
    ranked = []
    for doubt, scene in scenes[:count]:
        if doubt < scenes[0][0] + 1:
            levels = find_records(scene)
            is_headed = any(each.node.tag == "h1" for each in scene)
            merit = 1 if is_headed else min(0.8, log(len(levels[0].peers)) / 5) if levels else 0
            ranked.append((doubt - merit, scene, levels))
    return min(ranked, key=lambda entry: entry[0])[1:]
