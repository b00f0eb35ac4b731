"""Cuts JSON data down to a size, and says what was left out."""

import json
from collections.abc import Callable
from itertools import islice
from typing import Any

_DEEPEST = 32
"""Clients refuse JSON that is nested far deeper."""
_LEAST = 100
"""The room that a member of an object is worth showing in."""
_LONGEST_KEY = 200


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Cutter:
    """Each text passes through `conceal` before it is cut, so that no half of a secret is left."""

    def __init__(self, conceal: Callable[[str], str]) -> None:
        self.cuts: list[str] = []
        """Each names a place by numbers and the outermost key alone, since inner keys are a page's words."""
        self._conceal = conceal

    def fit(self, value: Any, room: int, place: str = "", depth: int = 0) -> Any:
        """`value` in about `room` bytes of JSON: the start of a text or a list, a share of each member."""
        if isinstance(value, str):
            return self._text(self._conceal(value), room, place, depth)
        if not isinstance(value, list | dict):
            return value if _size(value) <= max(room, _LEAST) else self._text(str(value), room, place, depth)
        if depth > _DEEPEST:
            self.cuts.append(f"{place}: what is nested over {_DEEPEST} deep is null")
            return None
        if isinstance(value, list):
            return self._list(value, room - 2, place, depth)
        return self._object(value, room - 2, place, depth)

    def _text(self, text: str, room: int, place: str, depth: int) -> str:
        kept = text[: max(room, 0)]
        while kept and (size := _size(kept)) > room:
            kept = kept[: len(kept) * room // size]
        self._note(place, depth, len(kept), len(text), "characters")
        return kept

    def _list(self, entries: list[Any], room: int, place: str, depth: int) -> list[Any]:
        kept: list[Any] = []
        for entry in entries:
            # Only the first is cut to fit, and a list, such as a table after a small one.
            if kept and _size(entry) > room and not (isinstance(entry, list) and _size(entry[:1]) < room):
                break
            noted = len(self.cuts)
            kept.append(self.fit(entry, room, f"{place}[{len(kept)}]" if depth == 1 else place, depth + 1))
            room -= _size(kept[-1]) + 1
            if isinstance(entry, list) and len(self.cuts) > noted:
                break
        self._note(place, depth, len(kept), len(entries), "entries")
        return kept

    def _object(self, members: dict[str, Any], room: int, place: str, depth: int) -> dict[str, Any]:
        sizes, spare = dict[str, int](), room
        for key, value in islice(members.items(), max(room, 0)):
            size = _size(value)
            spare -= _size(key[:_LONGEST_KEY]) + 2 + min(size, _LEAST)
            if spare < 0:
                break
            sizes[key] = size
        self._note(place, depth, len(sizes), len(members), "members")
        names = {key: self.fit(key, _LONGEST_KEY, place, _DEEPEST) for key in sizes}
        room -= sum(_size(name) + 2 for name in names.values())
        kept = {}
        # The small ones go first, and leave what they do not need to the others.
        for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
            share = max(room // (len(sizes) - done), min(sizes[key], _LEAST, room))
            kept[key] = self.fit(members[key], share, place or key, depth + 1)
            room -= _size(kept[key])
        return {names[key]: kept[key] for key in sizes}

    def _note(self, place: str, depth: int, kept: int, whole: int, unit: str) -> None:
        if kept < whole:
            inner = "a value in " * (depth > 1 + place.endswith("]"))
            self.cuts.append(f"{inner}{place}: the first {kept:,} of {whole:,} {unit}")


def _size(value: Any) -> int:
    return len(compact_json(value).encode())
