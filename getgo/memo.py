"""A cache for the path of every link, which spares each hit the keeping of order that `lru_cache` does."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """`memo[key]` is `make(key)`. At `most` entries it starts anew."""

    __slots__ = ("_make", "_most")

    def __init__(self, make: Callable[[K], V], most: int = 2**14) -> None:
        self._make, self._most = make, most

    def __missing__(self, key: K) -> V:
        if len(self) >= self._most:
            self.clear()
        value = self[key] = self._make(key)
        return value
