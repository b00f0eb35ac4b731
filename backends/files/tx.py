"""A transaction on a file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from getgo.errors import UsageError
from getgo.items.shape import table_of

Lines = Mapping[str, bytearray]


class FileTx:
    """Holds encoded items, by table, until it commits."""

    def __init__(self, line: Callable[[Any], bytes], append: Callable[[Lines], Awaitable[None]]) -> None:
        self._line = line
        self._append = append
        self._lines: defaultdict[str, bytearray] | None = defaultdict(bytearray)

    def store(self, item: Any, /) -> None:
        """Raises `ItemError`, naming the field, for an item that the format cannot hold."""
        line = self._line(item)
        self._pending()[table_of(item)] += line

    async def commit(self) -> None:
        """Raises `StorageError` if the disk refuses; nothing then took effect."""
        lines, self._lines = self._pending(), None
        await self._append(lines)

    def rollback(self) -> None:
        self._lines = None

    def _pending(self) -> defaultdict[str, bytearray]:
        if self._lines is None:
            raise UsageError("this transaction has ended. A Tx is used once: call begin() again.")
        return self._lines
