"""Finds the examples in JSON: a page's JSON-LD and script variables, or an API's answer."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from getgo.dom.node import Node
from getgo.errors import GetgoError
from getgo.learn.finding.examples import Example, Likeness
from getgo.learn.texts import fold, without_markup, words_of
from getgo.pages.read.part import Part, json_in
from getgo.pages.spec.options import Keys
from getgo.pages.values.convert import as_text

_ASSIGNMENT = re.compile(r"""(?<![\w$.])([A-Za-z_$][\w$.]{0,80})\s{0,9}=\s*(?:([\[{]|JSON\.parse)|["'`\d])""")
_MOST_VARIABLES = 40
_MOST_LEAVES = 20
_MOST_FIELDS = 30
_MOST_LINKS = 20
_BY_POSITION = 0.25
"""The doubt of taking one member of an array. It is less than that of any inexact match."""
_NEXT_KEYS = {"next", "nextpage", "nexturl", "nextpageurl", "nextlink"}
_URL_OR_PATH = re.compile(r"(?:https?:/)?/\S+|\?\S+")


@dataclass(frozen=True)
class Leaf:
    """A value in a document. With `many`, the path leads to an array of the example's members."""

    path: Keys
    doubt: float
    many: bool = False


class JsonSource:
    """Some JSON, and the options of the `source` that reads it.

    With `is_matches`, `data` is the list of that source's matches, and not one value.
    """

    def __init__(self, source: dict[str, Any], data: Any, is_matches: bool = False) -> None:
        self._source, self._data, self._is_matches = source, data, is_matches
        self.leaves = [(path, as_text(value)) for path, value in json_leaves(data)]

    def find(self, example: Example) -> list[Leaf]:
        """The places that hold `example`, the likeliest first."""
        if example.path is not None:
            return [Leaf(example.path, 0, example.is_plural)]
        found = []
        for path, text in self.leaves:
            likeness = example.whole.likeness(text)
            if likeness is None and re.search(r"&#?\w+;|</\w", text):
                likeness = example.whole.likeness(without_markup(text))
            if likeness is not None and likeness <= Likeness.START:
                keys = [each for each in path if isinstance(each, str)][-2:]
                overlap = 0.4 * example.name_overlap(str(keys)) + 0.05 * example.name_overlap(str(keys[-1:]))
                doubt = likeness - overlap
                found.append(Leaf(path, doubt, example.is_plural and _is_in_array(path[-1:])))
            elif example.members and _is_in_array(path[-2:]):
                likeness = example.members[0].likeness(text)
                if likeness is not None and likeness < Likeness.START:
                    found.append(Leaf(path, likeness, many=True))
        return sorted(found, key=lambda leaf: leaf.doubt)

    def field(self, leaf: Leaf) -> dict[str, Any]:
        """The options that read one value from a whole page."""
        path = _wildcard_path(leaf)[1 if self._is_matches else 0 :]
        options = self._source | ({"json": _query(path)} if path or not self._source else {})
        return options | {"list": True} if leaf.many else options

    def table(self, examples: list[Example], is_single: bool = False) -> tuple[float, dict[str, Any]] | None:
        """A page's table and its doubt, if all the examples are here. With `is_single`, it has no `each`."""
        found = [self.find(each) for each in examples]
        if not all(found):
            return None
        anchors = [] if is_single else min(found, key=len)[:_MOST_LEAVES]
        records = dict.fromkeys([(), *(each for leaf in anchors for each in self._members(leaf))])
        groups = [(each, self._group(each, found)) for each in records]
        record, group = min(
            ((each, group) for each, group in groups if group),
            key=lambda pair: sum(each.doubt for each in pair[1]),
        )
        named = {example.name: leaf for example, leaf in zip(examples, group, strict=True)}
        doubt = max(each.doubt for each in group)
        if not record:
            return doubt, {"fields": {name: self.field(leaf) for name, leaf in named.items()}}
        every = tuple(-1 if isinstance(key, int) else key for key in record)
        fields = {
            name: {"json": _query(_wildcard_path(leaf)[len(record) :])}
            | ({"list": True} if leaf.many else {})
            for name, leaf in named.items()
        }
        table = {"each": self.field(Leaf(every, 0))}
        return doubt - 0.1, table | self._follow() | {"fields": fields}

    def main_examples(self) -> list[Example]:
        """The plain values of one record of the largest array of objects, named by their keys."""
        arrays = Counter(path[:at] for path, _ in self.leaves if (at := _first_index(path)) < len(path) - 1)
        array = next((each for each, _ in arrays.most_common() if len(self._at(each)) > 1), None)
        if array is None:
            return []
        records: dict[str | int, dict[str, Example]] = defaultdict(dict)
        for path, text in self.leaves:
            member, *keys = path[len(array) :] if path[: len(array)] == array and path != array else (0,)
            is_list = _first_index(tuple(keys)) == len(keys) - 1
            words = [word for each in keys if each != "rendered" for word in words_of(str(each))]
            if words and text.strip() and len(keys) < 4 and (is_list or not _is_in_array(tuple(keys))):
                name = "_".join(words)
                records[member].setdefault(name, Example.found(name, text, is_list, path))
        return list(max(records.values(), key=len, default={}).values())[:_MOST_FIELDS]

    def _members(self, leaf: Leaf) -> list[Keys]:
        """The members of arrays that the leaf is in, outermost first. Any of them may be the record."""
        path = _wildcard_path(leaf)
        ends = [at for at, key in enumerate(path) if isinstance(key, int) and -1 not in path[: at + 1]]
        return [path[: at + 1] for at in ends if len(self._at(path[:at])) > 1]

    def _group(self, record: Keys, found: list[list[Leaf]]) -> list[Leaf]:
        """The likeliest leaf of each example in `record`; none unless it has them all."""
        group = []
        for leaves in found:
            inside = [each for each in leaves if _wildcard_path(each)[: len(record)] == record][:_MOST_LEAVES]
            if not inside:
                return []
            deeper = (sum(len(member) > len(record) for member in self._members(each)) for each in inside)
            weighed = [
                replace(each, doubt=each.doubt + _BY_POSITION * count)
                for each, count in zip(inside, deeper, strict=True)
            ]
            group.append(min(weighed, key=lambda leaf: leaf.doubt))
        return group

    def _follow(self) -> dict[str, Any]:
        """The link to an answer's next page, if it has one."""
        for path, text in () if self._source else self.leaves:
            is_next = not _is_in_array(path) and not _NEXT_KEYS.isdisjoint(
                fold(str(each)) for each in path[-2:]
            )
            if is_next and _URL_OR_PATH.fullmatch(text):
                return {"follow": [{"json": _query(path)}]}
        return {}

    def _at(self, path: Keys) -> Any:
        value = self._data
        for key in path:
            value = value[key]
        return value


def json_sources(page: Part, examples: list[Example]) -> list[JsonSource]:
    """The page itself if it is JSON, or else the JSON in its scripts that may hold the examples."""
    return [JsonSource({}, page.data)] if page.is_json else list(_in_scripts(page.node, examples))


def _in_scripts(root: Node, examples: list[Example]) -> Iterator[JsonSource]:
    """What cannot be read is passed over."""
    with suppress(GetgoError):
        kinds = (each.get("@type") for each in root.json_ld())
        for kind in dict.fromkeys(each if isinstance(each, str) else "" for each in kinds):
            yield JsonSource({"json_ld": kind or True}, root.json_ld(kind or None), is_matches=True)
    plain = 'script[type="application/json"]:not([id])'
    with suppress(GetgoError):
        yield JsonSource({"css": plain}, [json_in(each, "") for each in root.css(plain)], is_matches=True)
    for name in _variables(root, examples):
        with suppress(GetgoError):
            yield JsonSource({"js": name}, root.js(name))


def links_in(record: Any) -> list[tuple[str, str]]:
    """The JSONPath of each link in a record, and its key."""
    near = ((path, value) for path, value in json_leaves(record) if 0 < len(path) < 3)
    paths = [path for path, value in near if _URL_OR_PATH.fullmatch(as_text(value))]
    return [(_query(path), ".".join(map(str, path))) for path in paths[:_MOST_LINKS]]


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


def json_leaves(data: Any) -> Iterator[tuple[Keys, Any]]:
    """Each text, number and truth value, after the path to it."""
    stack: list[tuple[Keys, Any]] = [((), data)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            stack += reversed([((*path, key), member) for key, member in members])
        elif value is not None:
            yield path, value


def _is_in_array(path: Keys) -> bool:
    return any(isinstance(key, int) for key in path)


def _first_index(path: Keys) -> int:
    return next((at for at, key in enumerate(path) if isinstance(key, int)), len(path))


def _wildcard_path(leaf: Leaf) -> Keys:
    """The leaf's path; for a list, with -1 for every member of its array."""
    if not leaf.many:
        return leaf.path
    last = max(at for at, key in enumerate(leaf.path) if isinstance(key, int))
    return (*leaf.path[:last], -1, *leaf.path[last + 1 :])


def _query(path: Keys) -> str:
    def segment(key: str | int) -> str:
        if isinstance(key, str) and key.isascii() and key.isidentifier():
            return f".{key}"
        return "[*]" if key == -1 else f"[{json.dumps(key, ensure_ascii=False)}]"

    return "$" + "".join(map(segment, path))
