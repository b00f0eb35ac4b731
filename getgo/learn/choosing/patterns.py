"""The `re` that picks a value out of a longer text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from math import inf

from getgo.learn.finding.examples import Likeness, Value
from getgo.learn.texts import unlikeness
from getgo.pages.values.figures import captured

_Fragment = tuple[str, float]
"""A part of a pattern, and the doubt that it holds for other texts."""

TRIMMED = r"[^\s:|,;](?:.*[^\s|,;])?"
"""A text without the marks that set it off from its label or its neighbours."""
_LONGEST_FRAME = 60
_TOKEN = re.compile(r"\s*(?:[^\W\d_]+|\d+|\S)\s*")
_PREPOSITIONS = frozenset(
    {"by", "in", "on", "of", "at", "from", "to", "for", "von", "am", "par", "le", "de", "por"}
)
_OPENS_ASIDE = "(;|•·["
_ANY = "(.+?)"
_OWN_WORD = 3.0
"""The doubt of a word that may be the example's own."""


def pattern_for(value: Value, text: str, texts: list[str]) -> str | None:
    """A pattern that gives `value` in `text`, and its like in most of `texts`; None to take them whole."""
    frame, likeness = value.around(text), value.likeness(text)
    if likeness is not None and likeness < Likeness.START:
        return TRIMMED if re.search(r"^[:|,;]|[|,;]$", text) and re.fullmatch(TRIMMED, value.text) else None
    if frame is None or likeness is None:
        return None
    before, after = frame
    wanted = text[len(before) : len(text) - len(after)]
    others = [each[:1000] for each in dict.fromkeys(texts) if each and each != text][:30]
    if likeness is Likeness.START:
        if not _is_set_off(after, [text, *others]):
            return None
    elif len(before + after) > _LONGEST_FRAME and not (value.is_number or before.rstrip().endswith(":")):
        return None
    doubts: dict[str, float] = {}
    for pieces in product(_starts(before, others), _middles(wanted, value), _ends(after, value, others)):
        pattern = "".join(piece for piece, _ in pieces)
        if pieces[1][0] != _ANY or pieces[2][0]:
            doubts[pattern] = min(doubts.get(pattern, inf), sum(doubt for _, doubt in pieces))
    best: tuple[float, str | None] = (inf, None)
    for pattern in sorted(doubts, key=doubts.__getitem__):
        if doubts[pattern] < best[0] and picked(pattern, text) == wanted:
            found = [picked(pattern, each) for each in others]
            if found.count("") <= 0.5 * len(found):
                faults = sum(unlikeness(wanted, each) for each in found) / (len(found) or 1)
                best = min(best, (doubts[pattern] + 6 * faults, pattern), key=lambda pair: pair[0])
    return best[1]


def picked(pattern: str | None, text: str) -> str:
    """What a field with this `re` reads in `text`, or ""."""
    if pattern is None:
        return text
    found = re.search(pattern, text)
    return captured(found) if found else ""


def _is_set_off(after: str, texts: list[str]) -> bool:
    """Whether what follows a typed start is something else. Usually it is more of the value."""
    mark, longest = after.lstrip()[:1], max(map(len, texts))
    if longest > 2 * _LONGEST_FRAME or mark in ".!?":
        return False
    if mark in _OPENS_ASIDE:
        return sum(not set(_OPENS_ASIDE).isdisjoint(each) for each in texts) > 0.6 * len(texts)
    token = _TOKEN.findall(after)[0]
    is_mark = token in (", ", " - ", " – ", " — ", " / ") and longest <= _LONGEST_FRAME
    return (
        (is_mark or len(texts) > 2)
        and (longest <= _LONGEST_FRAME or not mark.isalnum())
        and all(re.search(_regex_of(token), each) for each in texts)
    )


def _starts(before: str, others: list[str]) -> Iterator[_Fragment]:
    """What the pattern may have before its group. `before` is what the text has there."""
    if not before.strip():
        yield r"^\s*" if before else "^", 0
        return
    yield "", 0.7
    tokens = _TOKEN.findall(before)[-3:]
    for at in range(len(tokens)):
        words = "".join(tokens[at:]).lstrip(" " * (at < len(tokens) - 1))
        is_label = before.rstrip().endswith(":") and at == max(0, len(tokens) - 2)
        yield _regex_of(words), 0.2 if is_label else _doubt_of_words(words, others)
    if not (mark := tokens[-1]).strip().isalnum():
        yield f".*{_regex_of(mark)}", 0.9
        yield f"^(?:.*?{_regex_of(mark)}){{{before.count(mark)}}}", 1.2
    yield rf"^(?:\S+ ){{{len(before.split())}}}", 2


def _middles(wanted: str, value: Value) -> Iterator[_Fragment]:
    """Groups that capture the value."""
    if value.is_number and wanted.strip("-")[0].isdigit():
        yield r"(-?\d+(?:[.,]\d+)*)", 0
        if wanted.isdecimal() and len(wanted) > 3:
            yield rf"\b(\d{{{len(wanted)}}})\b", 0.8
        return
    yield _ANY, 0.4
    yield (r"(\S+)" if " " not in wanted else rf"(\S+(?: \S+){{{wanted.count(' ')}}})"), 1.5
    if re.search(r"\d", wanted) and len(tokens := re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+|.", wanted)) < 12:
        number = r"\d+(?:[.,]\d+)*" if value.is_number or re.search(r"\d[.,]\d", wanted) else r"\d+"
        shapes = (
            number if each[0].isdigit() else r"[^\W\d]+" if each.isalpha() else _regex_of(each)
            for each in tokens
        )
        # Dates, prices and telephone numbers keep their shape. Names with a digit in them do not.
        yield f"({''.join(shapes)})", 0 if sum(map(str.isalpha, tokens)) < 2 else 1.6


def _ends(after: str, value: Value, others: list[str]) -> Iterator[_Fragment]:
    """What the pattern may have after its group."""
    yield "", 0.4
    if not after.strip():
        yield r"\s*$" if after else "$", 0
        return
    tokens = _TOKEN.findall(after)[:3]
    if (mark := tokens[0].strip()) in _OPENS_ASIDE:
        yield rf" ?(?:[{_OPENS_ASIDE[:3] if mark in _OPENS_ASIDE[:3] else _regex_of(mark)}]|$)", 0.2
    elif not mark.isalnum():
        yield f"(?:{_regex_of(tokens[0])}|$)", 0.6
    elif value.is_number and mark.isalpha():
        # A unit, which may be singular in another record.
        yield _regex_of(re.sub(r"(?<=\w\w)s$", "", tokens[0].rstrip())), 0.1
    if label := re.match(r" [^\W\d][\w -]{,20}:", after):
        yield (r"(?: [^\W\d]+:|$)" if label[0].count(" ") == 1 else f"(?:{_regex_of(label[0])}|$)"), 0.4
    for at in range(len(tokens)):
        words = "".join(tokens[: at + 1])
        yield _regex_of(words), _doubt_of_words(words, others)


def _doubt_of_words(words: str, others: list[str]) -> float:
    """That of these characters being in every text. Words are the template's if other texts have them."""
    own = set(re.findall(r"[^\W\d_]+", words.casefold())) - _PREPOSITIONS
    sharing = sum(bool(re.search(_regex_of(words), each)) for each in others)
    is_shared = len(others) > 1 and sharing > 0.8 * len(others)
    return (0.5 if not own else 0.8 if is_shared else _OWN_WORD) + len(words) / 100 + 2 * (not words.strip())


def _regex_of(text: str) -> str:
    """A regex for this text, with any digits in place of its own."""
    escaped = re.sub(r"\d+", r"\\d+", re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text))
    # "by " must not match the end of "Toby ".
    is_short_word = text[:1].isalpha() and text.isascii() and text.endswith(" ") and len(text) < 6
    return rf"\b{escaped}" if is_short_word else escaped
