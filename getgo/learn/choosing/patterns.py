"""The `re` that picks a value out of a longer text."""

from __future__ import annotations

import re

from getgo.learn.finding.examples import Likeness, Value

_LONGEST_FRAME = 60
_TOKEN = re.compile(r"\s*(?:[^\W\d_]+|\d+|\S)\s*")


def pattern_for(value: Value, text: str, texts: list[str]) -> str | None:
    """A pattern that gives `value` in `text`, and something in most of `texts`; None to take them whole."""
    frame, likeness = value.around(text), value.likeness(text)
    if frame is None or likeness is None or likeness < Likeness.START:
        return None
    before, after = frame
    is_start = likeness is Likeness.START
    if len(before + after) > _LONGEST_FRAME and not value.is_number:
        return None
    # What follows a start is more of the value, unless several short texts all go on in the same way.
    if is_start and (len(set(texts)) < 3 or max(map(len, texts)) > 2 * _LONGEST_FRAME or after[:1] in ".!?"):
        return None
    wanted = text[len(before) : len(text) - len(after)]
    middle = r"(-?\d+(?:[.,]\d+)*)" if value.is_number and wanted.strip("-")[0].isdigit() else "(.+?)"
    lefts, rights = _TOKEN.findall(before)[-3:], _TOKEN.findall(after)[:3]
    starts = [_literal(lefts[at:]) for at in reversed(range(len(lefts)))] or ["^"]
    ends = [_literal(rights[: at + 1]) for at in range(len(rights))] or ["$"]
    if value.is_number:
        starts, ends = [*starts, ""], [*ends, ""]
    elif after[:1].isspace() and not is_start and " " not in wanted:
        ends.append(r"(?:\s|$)")
    patterns = [start + middle + end for start in starts for end in ends]
    fitting = [each for each in patterns if (found := re.search(each, text)) and found[1] == wanted]
    counts = {each: sum(bool(re.search(each, other[:1000])) for other in texts) for each in fitting}
    best = max(counts, key=counts.__getitem__, default=None)
    needed = 1 if is_start else 0.6
    return best if best and counts[best] >= needed * len(texts) else None


def _literal(tokens: list[str]) -> str:
    return re.sub(r"\d+", r"\\d+", re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", "".join(tokens)))
