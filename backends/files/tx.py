"""A transaction on a file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from getgo.errors import UsageError
from getgo.items.shape import Shape, shape_for

Lines = Mapping[str, bytearray]


class FileTx:
    """Holds encoded items, by table, until it commits. It adds their shapes to `shapes`."""

    def __init__(
        self,
        line: Callable[[Any], bytes],
        append: Callable[[Lines], Awaitable[None]],
        shapes: dict[int, Shape],
    ) -> None:
        self._shapes = shapes
        self._line = line
        self._append = append
        self._lines: defaultdict[str, bytearray] | None = defaultdict(bytearray)

    def store(self, item: Any, /) -> None:
        """Raises `ItemError`, naming the field, for an item that the format cannot hold."""
        line, shape = self._line(item), shape_for(item)
        self._shapes[id(shape)] = shape
        self._pending()[shape.table] += line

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
