"""An element's text for a number or a date, in which the digits of separate elements stay apart."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from getgo.dom.node import Node
from getgo.dom.runs import Shown, TextRun, simple_text, text_runs
from getgo.pages.values.locales import tidy
from getgo.pages.values.money import SYMBOL, is_currency, is_priced

_DIGIT = re.compile(r"\d")
_NOTE_MARK = re.compile(r"\s*(?:\[[^]]*]|\(?\d+\)|[*†‡§]+\d*|[a-j])\s*")
_WHOLE_AT_END = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,' ]\d{2,3})*[.,' ]\d{3}|\d+)$")
_AS_POWER = str.maketrans("23", "²³")
# Stands for the decimal mark that a page leaves to its layout. No parsed text holds a NUL.
_POINT = "\0"
# The most that is looked at on either side of a gap.
_NEAR = 40


class Figures(str):
    """The text of an element that has others in it. `points` are the offsets of added decimal marks.

    `with_struck` is the text with what is struck out, if that was left out.
    """

    points: tuple[int, ...] = ()
    with_struck: Figures | None = None

    def picked(self, pattern: re.Pattern[str], every: bool) -> list[str]:
        """What `pattern` captures. It need not expect the added marks, and it still captures them.

        What is struck out is searched if `every` match is wanted, or if nothing else matches.
        """
        if self.with_struck and every:
            return self.with_struck.picked(pattern, every)
        bare = "".join(self[a + 1 : b] for a, b in pairwise((-1, *self.points, len(self))))
        places = [at - count for count, at in enumerate(self.points)]
        spans = [_captured_span(found) for found in pattern.finditer(bare)]
        texts = [self[a + bisect_right(places, a) : b + bisect_left(places, b)] for a, b in spans]
        texts = texts or list(map(captured, pattern.finditer(self)))
        return texts or (self.with_struck.picked(pattern, every) if self.with_struck else [])


def captured(found: re.Match[str]) -> str:
    """What a field's `re` gives: the first group that took part, or else the whole match."""
    if found.lastindex is None:
        return found[0]
    return found[1] or found.string[slice(*_captured_span(found))]


def _captured_span(found: re.Match[str]) -> tuple[int, int]:
    groups = range(1, found.re.groups + 1)
    return found.span(next((each for each in groups if found.start(each) >= 0), 0))


@dataclass
class _Chunk:
    """A run that is not blank. `gap` is the space before it; `parted` says that an edge is there too."""

    text: str
    look: Shown
    gap: str
    parted: bool


def figures_text(node: Node, point: str = ".", own: bool = False) -> str:
    """As `Node.text`, less hidden text, footnote marks and old prices, with `point` before split cents."""
    if (text := simple_text(node, own)) is not None:
        return text
    runs = list(text_runs(node, own))
    seen = [each for each in runs if Shown.HIDDEN not in each.look]
    runs = list(_without_notes(seen if any(each.text.strip() for each in seen) else runs))
    whole = _joined(runs, point)
    struck = "".join(each.text for each in runs if Shown.STRUCK in each.look)
    if not _DIGIT.search(struck):
        return whole
    current = _joined(
        [each._replace(text=" ") if Shown.STRUCK in each.look else each for each in runs], point
    )
    # What is left of "<del>$50</del> -30%" is no price.
    if not _DIGIT.search(current) or (SYMBOL.search(struck) and not SYMBOL.search(current)) or "%" in current:
        return whole
    current.with_struck = whole
    return current


def _without_notes(runs: list[TextRun]) -> Iterator[TextRun]:
    for marked, group in groupby(runs, lambda run: bool(run.look & (Shown.RAISED | Shown.NOTE))):
        members = list(group)
        text = "".join(each.text for each in members)
        noted = any(each.look & (Shown.LINKED | Shown.NOTE) for each in members) and len(text.strip()) < 4
        if marked and (noted or _NOTE_MARK.fullmatch(text)):
            yield TextRun("", Shown.PLAIN, True)
        else:
            yield from members


def _chunks(runs: list[TextRun]) -> list[_Chunk]:
    chunks: list[_Chunk] = []
    gap, parted = "", False
    for run in runs:
        if text := run.text.strip():
            chunks.append(_Chunk(text, run.look, gap + run.text[: run.text.index(text[0])], parted))
            gap, parted = run.text[len(run.text.rstrip()) :], False
        else:
            gap, parted = gap + run.text, parted or run.is_edge
    return chunks


def _joined(runs: list[TextRun], point: str) -> Figures:
    chunks, parts, left = _chunks(runs), [], ""
    for at, chunk in enumerate(chunks):
        text, joint = chunk.text, " " if chunk.gap else ""
        if chunk.parted and Shown.RAISED in chunk.look and text in ("2", "3") and left[-1:].isalpha():
            text = text.translate(_AS_POWER)
        elif at and chunk.parted and re.search(r"\d[.,]?$", left) and re.match(r"[.,]?\d", text):
            rest = "".join(each.gap[:1] + each.text[:_NEAR] for each in chunks[at + 1 : at + 4])
            joint = _joint(tidy(left), chunks[at - 1].look, chunk, tidy(rest))
        parts.append(joint + text)
        left = (left + parts[-1])[-_NEAR:]
    marked = " ".join("".join(parts).split())
    points = tuple(found.start() for found in re.finditer(_POINT, marked))
    # After "1.299" the mark is a comma, and after "1,299" a point.
    text = re.sub(r"([.,]\d{3})?\0", lambda m: m[1] + ".,"[m[1][0] == "."] if m[1] else point, marked)
    half = text[: len(text) // 2].strip()
    # Shops write a price once for the eye and once for screen readers.
    if SYMBOL.search(half) and _DIGIT.search(half) and text in (half + half, f"{half} {half}"):
        return Figures(half)
    figures = Figures(text)
    figures.points = points
    return figures


def _joint(left: str, left_look: Shown, chunk: _Chunk, rest: str) -> str:
    """What goes between digits that end one element and digits that begin the next."""
    text, look = tidy(chunk.text), chunk.look
    has_mark = left[-1] in ".," or text[0] in ".,"
    unlike = (look ^ left_look) & (Shown.ASIDE | Shown.STRUCK)
    cents = None if unlike else re.fullmatch(r"[.,]?\d\d(\D*)", text)
    if cents and (whole := _WHOLE_AT_END.search(left.rstrip(".,"))):
        after = (cents[1] + rest).strip()
        styled = bool(look & (Shown.RAISED | Shown.CENTS)) and not after.startswith("%")
        # In "$35" and "12 reviews", or "20% off", the second number is a thing of its own.
        ends = not after or after[0] in "/*" or is_currency(after.split()[0])
        is_cents = styled or (ends and (text[0] in ".," or not chunk.gap))
        if is_cents and (Shown.CENTS in look or is_priced(left[: whole.start()], after)):
            return "" if has_mark else _POINT
    if has_mark and not (chunk.gap or unlike or (Shown.RAISED in look and text[0] not in ".,")):
        return ""
    if chunk.gap in ("\u202f", "\u2009") and not has_mark:
        # A thin space is there to group digits.
        return " "
    # After a space alone, three digits would be the next group of the same number.
    return " | " if re.match(r"\d{3}(?!\d)", text) and not has_mark else " "
