"""Finds the examples in JSON: a page's JSON-LD and script variables, or an API's answer."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

from getgo.dom.node import Node
from getgo.errors import GetgoError
from getgo.learn.finding.examples import Example, Likeness, fold
from getgo.pages.read.part import json_in
from getgo.pages.values.convert import as_text

Path = tuple[str | int, ...]
_ASSIGNMENT = re.compile(r"""(?<![\w$.])([A-Za-z_$][\w$.]{0,80})\s{0,9}=\s*(?:([\[{]|JSON\.parse)|["'`\d])""")
_MOST_VARIABLES = 40
_MOST_ANCHORS = 20


@dataclass(frozen=True)
class Leaf:
    """A value in a document. With `many`, the path leads to an array of the example's members."""

    path: Path
    doubt: float
    many: bool = False


class JsonSource:
    """Some JSON, and the options that name it as a source. With `several`, it is the source's matches."""

    def __init__(self, source: dict[str, Any], data: Any, several: bool = False) -> None:
        self._source, self._data, self._several = source, data, several
        self.leaves = list(_leaves(data))

    def find(self, example: Example) -> list[Leaf]:
        """The places that hold `example`, the likeliest first."""
        found = []
        for path, text in self.leaves:
            likeness = example.whole.likeness(text)
            if likeness is not None and likeness <= Likeness.START:
                doubt = likeness - example.name_overlap(str(path[-1:])) / 4
                found.append(Leaf(path, doubt, example.is_plural and _is_in_array(path[-1:])))
            elif example.members and _is_in_array(path[-2:]):
                likeness = example.members[0].likeness(text)
                if likeness is not None and likeness < Likeness.START:
                    found.append(Leaf(path, likeness, many=True))
        return sorted(found, key=lambda leaf: leaf.doubt)

    def field(self, leaf: Leaf) -> dict[str, Any]:
        """The options that read one value from a whole page."""
        path = _spread(leaf)[self._several :]
        options = self._source | ({"json": _query(path)} if path or not self._source else {})
        return options | {"list": True} if leaf.many else options

    def table(self, examples: list[Example]) -> tuple[float, dict[str, Any]] | None:
        """A page's `each` and `fields`, with their doubt, if all the examples are here."""
        found = [self.find(each) for each in examples]
        if not all(found):
            return None
        groups = [
            [_nearest(anchor, each) for each in found] for anchor in min(found, key=len)[:_MOST_ANCHORS]
        ]
        group = min(groups, key=lambda leaves: sum(each.doubt for each in leaves) - len(_shared(leaves)))
        record = _shared(group)
        while record and not (isinstance(record[-1], int) and len(self._at(record[:-1])) > 1):
            record = record[:-1]
        named = {example.name: leaf for example, leaf in zip(examples, group, strict=True)}
        doubt = max(each.doubt for each in group)
        if not record:
            return doubt, {"fields": {name: self.field(leaf) for name, leaf in named.items()}}
        every = tuple(-1 if isinstance(key, int) else key for key in record)
        fields = {
            name: {"json": _query(_spread(leaf)[len(record) :])} | ({"list": True} if leaf.many else {})
            for name, leaf in named.items()
        }
        return doubt - 0.1, {"each": self.field(Leaf(every, 0)), "fields": fields}

    def _at(self, path: Path) -> Any:
        value = self._data
        for key in path:
            value = value[key]
        return value


def documents(root: Node, examples: list[Example]) -> Iterator[JsonSource]:
    """The JSON in a page. What cannot be read is passed over."""
    with suppress(GetgoError):
        kinds = (each.get("@type") for each in root.json_ld())
        for kind in dict.fromkeys(each if isinstance(each, str) else "" for each in kinds):
            yield JsonSource({"json_ld": kind or True}, root.json_ld(kind or None), several=True)
    plain = 'script[type="application/json"]:not([id])'
    with suppress(GetgoError):
        yield JsonSource({"css": plain}, [json_in(each, "") for each in root.css(plain)], several=True)
    for name in _variables(root, examples):
        with suppress(GetgoError):
            yield JsonSource({"js": name}, root.js(name))


def _variables(root: Node, examples: list[Example]) -> list[str]:
    """The names worth reading. Each costs a pass over the scripts, so those near an example come first."""
    needles = [(each.members or [each.whole])[0].needle for each in examples]
    ranks = {each.attr("id"): (True, 0) for each in root.css("script[type*=json][id]")}
    for script in root.css("script:not([type*=json])"):
        source = script.text()
        for found, following in pairwise([*_ASSIGNMENT.finditer(source), None]):
            assert found is not None
            text = fold(source[found.start() : following.start() if following else None])
            is_near = any(needle in text for needle in needles)
            if is_near or found[2]:
                name = found[1].removeprefix("window.")
                ranks[name] = max(ranks.get(name, (False, 0)), (is_near, len(text)))
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MOST_VARIABLES]


def _leaves(data: Any) -> Iterator[tuple[Path, str]]:
    stack: list[tuple[Path, Any]] = [((), data)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            stack += reversed([((*path, key), member) for key, member in members])
        elif value is not None:
            yield path, as_text(value)


def _is_in_array(path: Path) -> bool:
    return any(isinstance(key, int) for key in path)


def _spread(leaf: Leaf) -> Path:
    """The leaf's path; for a list, with -1 for every member of its array."""
    if not leaf.many:
        return leaf.path
    last = max(at for at, key in enumerate(leaf.path) if isinstance(key, int))
    return (*leaf.path[:last], -1, *leaf.path[last + 1 :])


def _shared(leaves: list[Leaf]) -> Path:
    levels = zip(*map(_spread, leaves), strict=False)
    return tuple(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1 and keys[0] != -1, levels))


def _nearest(anchor: Leaf, leaves: list[Leaf]) -> Leaf:
    return min(leaves, key=lambda leaf: leaf.doubt - 2 * len(_shared([anchor, leaf])))


def _query(path: Path) -> str:
    def segment(key: str | int) -> str:
        if isinstance(key, str) and key.isascii() and key.isidentifier():
            return f".{key}"
        return "[*]" if key == -1 else f"[{json.dumps(key, ensure_ascii=False)}]"

    return "$" + "".join(map(segment, path))
