"""How much text each long page gave. Where any text makes a row, nothing else tells a notice from a page."""

from collections.abc import Sequence
from struct import Struct
from zlib import crc32

_RECORD = Struct(">4sHH")
"""The start of a task's key, a checksum of its first text, and the length of all its texts."""
MOST_BYTES = 10_000 * _RECORD.size
_LONG, _NOTICE = 400, 1000


class Lengths:
    """`packed` is this run's records, and `known` the last good run's."""

    def __init__(self, known: bytes) -> None:
        self.packed = bytearray()
        self._known = {key: (title, length) for key, title, length in _RECORD.iter_unpack(known)}

    def note(self, key: bytes, texts: Sequence[str]) -> None:
        """`texts` are the values of the page's one row."""
        if len(self.packed) < MOST_BYTES and (length := sum(map(len, texts))) >= _LONG:
            self.packed += _RECORD.pack(key, _checksum(texts[0]), min(length, 2**16 - 1))

    def objection(self, key: bytes, texts: Sequence[str]) -> str | None:
        """An edit keeps a page's title, which is usually its first text. A notice has its own."""
        if not (self._known and texts) or (length := sum(map(len, texts))) >= _NOTICE:
            return None
        title, before = self._known.get(key[:4], (0, 0))
        if 3 * length < before and title != _checksum(texts[0]):
            return f"it now begins {texts[0][:80]!r}, and gave {length} characters in place of {before:,}"
        return None


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace")) % 2**16
