"""A table as records."""

import re
from collections import Counter
from itertools import groupby, takewhile

from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.text import visible_text
from getgo.errors import ExtractError

MOST_CELLS = 5_000_000
"""Spans let a small page describe a vast grid, which is refused."""

_SPAN = re.compile(r"\s*\+?0*([0-9]{1,9})")
_Row = list[Element | None]


def read_table(table: Element, document: Document) -> list[dict[str, str]]:
    """One dict for each row, all with the same keys. A cell that spans is repeated in each of its places.

    Raises `ExtractError` past `MOST_CELLS`.
    """
    rows = _rows(table)
    grid = _grid(rows, document)
    texts = {cell: visible_text(cell, document.xml) for cell in set().union(*grid) if cell is not None}
    filled = [(row, cells) for row, cells in zip(rows, grid, strict=True) if cells]
    headings = [cells for _, cells in takewhile(lambda pair: _is_heading(*pair, texts), filled)]
    if table.select_one(":scope > thead > tr"):
        headings = [cells for row, cells in filled if _section(row) == "thead"]
    elif len(headings) == len(filled):
        headings = headings[:1]
    # Long tables repeat their headings.
    spoken = {tuple(texts[cell] for cell in cells if cell) for cells in headings}
    body = [
        cells
        for row, cells in filled[len(headings) :]
        if not (_is_heading(row, cells, texts) and tuple(texts[cell] for cell in cells if cell) in spoken)
    ]
    values = [[texts[cell] if cell else "" for cell in cells] for cells in body]
    if _is_sideways(body) and all(len(set(cells)) == 1 for cells in headings):
        return [dict(zip(_distinct([row[0] for row in values]), [row[1] for row in values], strict=True))]
    width = max(map(len, grid), default=0)
    names = _distinct([_heading(column, headings, texts) for column in range(width)])
    return [dict(zip(names, row + [""] * (width - len(row)), strict=True)) for row in values]


def _rows(table: Element) -> list[Element]:
    """The table's own rows, as they are shown: the head first and the foot last."""
    rows = table.select(":scope > tr, :scope > * > tr")
    return sorted(rows, key=lambda row: {"thead": 0, "tfoot": 2}.get(_section(row), 1))


def _section(row: Element) -> str:
    return row.parent.tag if isinstance(row.parent, Element) else ""


def _grid(rows: list[Element], document: Document) -> list[_Row]:
    grid: list[_Row] = []
    width = 0
    for _, section in groupby(rows, lambda row: row.parent):
        # For each column, the cell that hangs down into it and the last row that it reaches.
        hanging: dict[int, tuple[Element, int]] = {}
        for number, row in enumerate(section):
            hanging = {column: held for column, held in hanging.items() if held[1] >= number}
            placed = {column: cell for column, (cell, _) in hanging.items()}
            column = 0
            for cell in row:
                if not isinstance(cell, Element) or cell.tag not in ("td", "th"):
                    continue
                while column in placed:
                    column += 1
                across, down = min(_span(cell, "colspan") or 1, 1000), _span(cell, "rowspan") or len(rows)
                width = max(width, column + across)
                if width * len(rows) > MOST_CELLS:
                    raise ExtractError(
                        f"a table on {document.name} spreads over more than {MOST_CELLS:,} cells"
                    )
                for place in range(column, column + across):
                    placed[place] = cell
                    if down > 1:
                        hanging[place] = (cell, number + down - 1)
            grid.append([placed.get(place) for place in range(max(placed, default=-1) + 1)])
    return grid


def _span(cell: Element, name: str) -> int:
    stated = cell.attr(name)
    number = _SPAN.match(stated) if stated else None
    return int(number[1]) if number else 1


def _is_heading(row: Element, cells: _Row, texts: dict[Element, str]) -> bool:
    """A row in `thead`, or one of `th` cells, whose corner may be an empty `td`."""
    if _section(row) == "thead":
        return True
    corner, *rest = cells
    named = corner is not None and (corner.tag == "th" or (bool(rest) and not texts[corner]))
    return named and all(cell is None or cell.tag == "th" for cell in rest)


def _is_sideways(body: list[_Row]) -> bool:
    """True if each row is a `th` and its `td`, as in a product's specifications."""
    return bool(body) and all([cell and cell.tag for cell in cells] == ["th", "td"] for cells in body)


def _heading(column: int, headings: list[_Row], texts: dict[Element, str]) -> str:
    above = dict.fromkeys(cells[column] for cells in headings if column < len(cells))
    return " ".join(texts[cell] for cell in above if cell and texts[cell])


def _distinct(names: list[str]) -> list[str]:
    """A blank name becomes its number from 1; a repeated one gets " 2", " 3" and so on."""
    uses: Counter[str] = Counter()
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        stem = name = name or str(number)
        while name in taken:
            uses[stem] += 1
            name = f"{stem} {uses[stem] + 1}"
        taken[name] = None
    return list(taken)
