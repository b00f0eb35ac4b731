"""Limits on markup that is cheap to send and dear to parse."""

import re
from collections import Counter

MOST_ELEMENTS = 2_000_000
DEEPEST = 5_000
"""The HTML parser may search all open elements for each tag, so a page of many tags may nest only so deep."""
_MANY_TAGS = 150_000
SMALL = _MANY_TAGS * len("<p>")
"""Nothing this short is examined."""

# Each match passes over text, comments, scripts and childless elements, and ends in a tag if any is left.
_TAG = re.compile(
    r"""(?: [^<]++ | <!--.*?(?:-->|\Z) | <(?:script|style)\b.*?(?:</s(?:cript|tyle)|\Z) | <(?!/?[a-z])
        | <(?=[a-z])([^\s/<>]++)[^<>]*+>[^<]*+</\1> ){0,1000}
    (?: <(?P<end>/?)(?P<name>[a-z][^\s/<>]*+)(?P<rest>[^<>]*+) )?""",
    re.I | re.S | re.X,
)
_VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())  # noqa: SIM905
_ENDED_BY_THE_NEXT = frozenset("a dd dt li option p td th tr".split())  # noqa: SIM905
_LISTS = frozenset({"dl", "ol", "table", "ul"})


def excess_of(markup: bytes | str, *, html: bool) -> str | None:
    """What `markup` has too much of, if anything. It is judged by its tags, before any tree is built."""
    if len(markup) <= SMALL:
        return None
    tags = markup.count("<") if isinstance(markup, str) else markup.count(b"<")
    if tags <= _MANY_TAGS:
        return None
    text = markup if isinstance(markup, str) else markup.decode("latin-1")
    if tags - text.count("</") > MOST_ELEMENTS or tags > 2 * MOST_ELEMENTS:
        return f"more than {MOST_ELEMENTS:,} elements"
    if html and _is_too_deep(text):
        return f"more than {_MANY_TAGS:,} tags, nested more than {DEEPEST:,} deep"
    return None


def _is_too_deep(text: str) -> bool:
    stack: list[str] = []
    opened: Counter[str] = Counter()
    for tag in _TAG.finditer(text):
        if tag["name"] is None or (name := tag["name"].lower()) in _VOID:
            continue
        if opened[name] and (tag["end"] or (name in _ENDED_BY_THE_NEXT and stack[-1] not in _LISTS)):
            while (closed := stack.pop()) != name:
                opened[closed] -= 1
            opened[name] -= 1
        if not tag["end"] and not (opened["svg"] and tag["rest"].endswith("/")):
            stack.append(name)
            opened[name] += 1
            if len(stack) > DEEPEST:
                return True
    return False
