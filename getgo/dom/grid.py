"""A table's cells in the rows and columns where a browser puts them, and which rows are headings."""

import re
from collections import defaultdict
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from turbohtml import Element

from getgo.dom.text import is_hidden

_SPAN = re.compile(r"\s*\+?0*([0-9]{1,9})")
_Placed = list[tuple[int, int, Element]]
"""Each cell of a row, after its first column and the one past its last."""


class Line(NamedTuple):
    """One row. A cell that spans is in each of its places."""

    cells: list[Element | None]
    in_head: bool
    banner: Element | None
    """Its only cell, if that is a title or a note for the whole table or for a group of rows."""


class Grid(NamedTuple):
    width: int
    titles: list[Line]
    headings: list[Line]
    body: list[Line]


def lay_out(table: Element, most_cells: int) -> Grid:
    """Raises `OverflowError` if spans spread the table over more than `most_cells`."""
    rows = table.select(":scope > tr, :scope > * > tr")
    rows.sort(key=lambda row: {"thead": 0, "tfoot": 2}.get(_section(row), 1))
    placed = _place(rows, set(), most_cells)
    if hidden := _hidden_fillers(table, placed):
        placed = _place(rows, hidden, most_cells)
    # A column in which no cell begins has no width, which is why colspan="100%" works.
    columns = sorted({start for row in placed for start, _, _ in row})
    if len(columns) * len(rows) > most_cells:
        raise OverflowError
    number = {column: place for place, column in enumerate(columns)}
    lines = []
    for row, spans in zip(rows, placed, strict=True):
        cells: list[Element | None] = [None] * len(columns)
        for start, end, cell in spans:
            place = number[start]
            while place < len(columns) and columns[place] < end:
                cells[place] = cell
                place += 1
        if spans:
            only = cells[0] if len(spans) == 1 and len(columns) > 1 else None
            is_banner = only is not None and (only.tag == "th" or cells[1] is not None)
            lines.append(Line(cells, _section(row) == "thead", only if is_banner else None))
    titles = list(takewhile(lambda line: line.banner is not None or all(map(_is_blank, line.cells)), lines))
    headings = _headings(lines[len(titles) :])
    if not headings:
        titles = list(takewhile(lambda line: line.in_head or is_heading(line), titles))
    return Grid(len(columns), titles, headings, lines[len(titles) + len(headings) :])


def is_heading(line: Line) -> bool:
    """True for a row of `th` cells, whose corner may be an empty `td`."""
    corner, *rest = line.cells
    named = corner is not None and (corner.tag == "th" or (any(rest) and not corner.text.strip()))
    return named and all(cell is None or cell.tag == "th" for cell in rest)


def _headings(lines: list[Line]) -> list[Line]:
    head = list(takewhile(lambda line: line.in_head and line.banner is None, lines))
    rest = [line for line in lines[len(head) :] if not line.in_head]
    plain = sum(not is_heading(line) for line in head[1:])
    is_closed = any(_section(cell.parent) != "tfoot" for line in rest for cell in line.cells if cell)
    if head and is_closed and (plain <= 1 or _has_spans(head[0])):
        return head
    # Without its end tag a thead holds the data too.
    first = [line for line in lines[:1] if _opens_table(line)]
    headings = first + list(takewhile(lambda line: is_heading(line) and not line.banner, lines[len(first) :]))
    is_all = len(headings) == len(lines)
    return headings[: 1 + sum(1 for _ in takewhile(_has_spans, headings))] if is_all else headings


def _opens_table(line: Line) -> bool:
    """The first headings may leave a column of buttons blank, and in a `thead` they may all be `td`."""
    named = {cell for cell in line.cells if cell is not None and cell.tag == "th"}
    if len(named) > 1 and all(cell in named or _is_blank(cell) for cell in line.cells):
        return True
    return line.in_head and not named


def _is_blank(cell: Element | None) -> bool:
    return cell is None or (cell.tag == "td" and not cell.text.strip() and cell.select_one("img") is None)


def _has_spans(line: Line) -> bool:
    return any(cell is not None and cell == after for cell, after in pairwise(line.cells))


def _section(row: object) -> str:
    return row.parent.tag if isinstance(row, Element) and isinstance(row.parent, Element) else ""


def _place(rows: list[Element], left_out: set[Element], most_cells: int) -> list[_Placed]:
    placed: list[_Placed] = []
    for _, section in groupby(rows, lambda row: row.parent):
        # The cells that hang down from above, each with the last row that it reaches.
        hanging: list[tuple[int, int, Element, int]] = []
        for number, row in enumerate(section):
            hanging = [held for held in hanging if held[3] >= number]
            above = sorted((held[:3] for held in hanging), key=lambda span: -span[0])
            spans, column = above[::-1], 0
            for cell in row:
                if isinstance(cell, Element) and cell.tag in ("td", "th") and cell not in left_out:
                    while above and above[-1][0] <= column:
                        column = max(column, above.pop()[1])
                    end = column + min(_span(cell, "colspan") or 1, 1000)
                    spans.append((column, end, cell))
                    if (down := _span(cell, "rowspan") or len(rows)) > 1:
                        hanging.append((column, end, cell, number + down - 1))
                    column = end
            if len(spans) * len(rows) > most_cells:
                raise OverflowError
            placed.append(spans)
    return placed


def _hidden_fillers(table: Element, placed: list[_Placed]) -> set[Element]:
    """The hidden cells, which take no place; none if they form whole columns, since those hold data."""
    hidden = {cell for cell in table.select(":is(td, th):is([hidden], [style*=none i])") if is_hidden(cell)}
    kinds = defaultdict(set)
    for row in placed if hidden else ():
        for start, end, cell in row:
            if end - start == 1 or cell in hidden:
                kinds[start].add(cell in hidden)
    is_even = len({max(end for _, end, _ in row) for row in placed if len(row) > 1}) <= 1
    return set() if is_even and all(len(each) == 1 for each in kinds.values()) else hidden


def _span(cell: Element, name: str) -> int:
    stated = cell.attr(name)
    number = _SPAN.match(stated) if stated else None
    return int(number[1]) if number else 1
