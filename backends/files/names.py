"""Names for files and sheets, made from table names that may hold anything."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count


class Names:
    """Hands out safe names of at most `limit` characters, which differ in more than case."""

    def __init__(self, limit: int, reserved: Iterable[str]) -> None:
        self._limit = limit
        self._taken = set(reserved)

    def take(self, wanted: str) -> str:
        # Outside the basic plane a letter counts twice against a sheet name's limit.
        name = safe = re.sub(r"(?:[^\w-]|[^\0-\uffff])+", "_", wanted)[: self._limit] or "_"
        numbers = count(2)
        while name.casefold() in self._taken:
            suffix = f"_{next(numbers)}"
            name = safe[: self._limit - len(suffix)] + suffix
        self._taken.add(name.casefold())
        return name
