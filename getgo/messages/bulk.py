"""Limits on markup that is cheap to send and dear to parse."""

from time import thread_time

from turbohtml import IncrementalParser

MOST_ELEMENTS = 2_000_000
MOST_DELAY = 3.0
"""Seconds of CPU by which the HTML parser may fall behind a tenth of its usual speed."""
_SECONDS_A_BYTE = 2e-7
_MANY_TAGS = 50_000
SMALL = _MANY_TAGS * len("<p>")
"""Nothing this short is examined."""
_PIECE = 4096


def excess_of(markup: bytes | str, *, html: bool, encoding: str | None = None) -> str | None:
    """What `markup` has too much of, if anything. `encoding` is its WHATWG name, if that is known."""
    tags = markup.count("<") if isinstance(markup, str) else markup.count(b"<")
    if tags <= _MANY_TAGS:
        return None
    if tags > MOST_ELEMENTS:
        ends = markup.count("</") if isinstance(markup, str) else markup.count(b"</")
        if tags - ends > MOST_ELEMENTS or tags > 2 * MOST_ELEMENTS:
            return f"more than {MOST_ELEMENTS:,} elements"
    if html and _is_too_slow(markup, encoding or "windows-1252"):
        return f"markup so deeply nested that it holds the parser up for more than {MOST_DELAY:g} s"
    return None


def _is_too_slow(markup: bytes | str, encoding: str) -> bool:
    """A trial in pieces, as a whole parse cannot be stopped. Past a depth of 512 it turns quadratic."""
    parser, began = IncrementalParser(encoding=encoding, positions=False), thread_time()
    for start in range(0, len(markup), _PIECE):
        parser.feed(markup[start : start + _PIECE])
        if thread_time() - began > MOST_DELAY + start * _SECONDS_A_BYTE:
            return True
    return False
