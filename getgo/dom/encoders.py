"""Text as the bytes that a browser sends from a page in some encoding, in a query or a form."""

from collections.abc import Callable
from functools import cache

from getgo.messages.encoding import decode_as

_SENT_AS_UTF8 = ("UTF-16LE", "UTF-16BE", "REPLACEMENT")
_PYTHON_CODECS = {"UTF-8": "utf-8", "GB18030": "gb18030", "ISO-2022-JP": "iso2022_jp"}
# The first bytes of two-byte characters. Those left out are read but never written.
_LEADS = {
    "BIG5": range(0xA1, 0xFF),
    "EUC-JP": range(0x8E, 0xFF),
    "EUC-KR": range(0x81, 0xFF),
    "GBK": range(0x81, 0xFF),
    "SHIFT_JIS": [*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)],
}


def sending_encoding(encoding: str) -> str:
    """The encoding in which a page in `encoding` sends text."""
    return "UTF-8" if encoding.upper() in _SENT_AS_UTF8 else encoding


def encode(text: str, encoding: str, missing: Callable[[int], bytes] = b"&#%d;".__mod__) -> bytes:
    """`text` in a WHATWG encoding; `missing` gives the bytes for a code point that it lacks."""
    name = sending_encoding(encoding).upper()
    if name in _PYTHON_CODECS:
        return text.encode(_PYTHON_CODECS[name], "xmlcharrefreplace")
    table = _table(name)
    return b"".join(table.get(character) or missing(ord(character)) for character in text)


@cache
def _table(name: str) -> dict[str, bytes]:
    """The browser's decoder turned round: Python's codecs of the same names differ from it."""
    sequences = [bytes([byte]) for byte in range(0x100)]
    sequences += [bytes([lead, trail]) for lead in _LEADS.get(name, ()) for trail in range(0x40, 0xFF)]
    table = {decode_as(sequence, name): sequence for sequence in reversed(sequences)}
    table.pop("\ufffd", None)
    return table | ({"¥": b"\\", "‾": b"~"} if name in ("SHIFT_JIS", "EUC-JP") else {})
