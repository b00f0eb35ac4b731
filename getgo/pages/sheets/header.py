"""Finds a sheet's header among its first rows, and names the cells below it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from getgo.errors import UsageError, nearest

SheetLine = tuple[int, Sequence[str]]
"""A line's number, and its cells without the space around them."""
SheetRow = tuple[str, dict[str, Any]]
"""Its place, as `FILE:LINE`, and the wanted values. An empty cell is None."""

SEARCHED = 100
"""So many lines may stand above the header."""


class Wanted(NamedTuple):
    """The columns to read."""

    required: Collection[str]
    optional: Collection[str] = ()


class NumberCell(str):
    """The text of a cell that holds a number, so that no locale applies to it."""


class FaultyCell(str):
    """In place of a cell that has no value to be believed: why."""


def plain_name(name: str) -> str:
    """A column's name, whatever its case and however its words are joined."""
    return re.sub(r"[\s_\ufeff-]+", "", unicodedata.normalize("NFKC", name).casefold())


def header_among(lines: Iterable[SheetLine], wanted: Wanted) -> SheetLine | None:
    """The first line that has every required column, if one has."""
    required, last = set(map(plain_name, wanted.required)), None
    for number, cells in lines:
        if required <= set(map(plain_name, cells)):
            if sum(map(bool, cells)) > 1 or last:
                # Above a header of several columns, a title may be the name of one.
                return (number, cells) if sum(map(bool, cells)) > 1 else last
            last = number, cells
        elif last and any(cells):
            break
    return last


def no_header(name: str, lines: Sequence[SheetLine], wanted: Wanted) -> UsageError:
    """The error that names what the likeliest header lacks."""
    required = set(map(plain_name, wanted.required))
    filled = [(number, [each for each in cells if each]) for number, cells in lines if any(cells)]
    if not filled:
        return UsageError(f"{name} is empty")
    number, cells = max(
        filled, key=lambda line: (len(required & set(map(plain_name, line[1]))), len(line[1]))
    )
    missing = next(each for each in wanted.required if plain_name(each) not in map(plain_name, cells))
    return UsageError(
        f'{name}:{number}: there is no column "{missing}" among {", ".join(cells)[:200]!r}.'
        + (nearest(missing, cells) or " The sheet needs a header that names it.")
    )


def rows_below(
    name: str, header: SheetLine, lines: Iterable[SheetLine], wanted: Wanted
) -> Iterator[SheetRow]:
    """Blank lines and repeats of the header are passed over. Raises `UsageError`, naming the line."""
    top, titles = header
    names = list(map(plain_name, titles))
    places: dict[str, int] = {}
    for column in (*wanted.required, *wanted.optional):
        found = [place for place, each in enumerate(names) if each == plain_name(column)]
        if len(found) > 1 and len(found := [place for place in found if titles[place] == column]) != 1:
            raise UsageError(f'{name}:{top}: two columns are named "{column}". Rename one')
        if found:
            places[column] = found[0]
    for number, cells in lines:
        if number <= top or not any(cells) or (cells == titles and len(titles) > 1):
            continue
        row = {
            column: (cells[place] or None) if place < len(cells) else None for column, place in places.items()
        }
        for column, value in row.items():
            if type(value) is FaultyCell:
                raise UsageError(f'{name}:{number}: the cell for "{column}" {value}')
        yield f"{name}:{number}", row
