"""A table as records."""

from collections import Counter

from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.grid import Grid, Line, is_heading, lay_out
from getgo.dom.text import shown_text
from getgo.errors import ExtractError

MOST_CELLS = 5_000_000
"""Spans let a small page describe a vast grid, which is refused."""

_Texts = dict[Element | None, str]


def read_table(table: Element, document: Document) -> list[dict[str, str]]:
    """One dict for each row, all with the same keys. A cell that spans is repeated in each of its places.

    Raises `ExtractError` past `MOST_CELLS`.
    """
    try:
        grid = lay_out(table, MOST_CELLS)
    except OverflowError:
        raise ExtractError(
            f"a table on {document.name} spreads over more than {MOST_CELLS:,} cells"
        ) from None
    cells = set().union(*(line.cells for line in grid.titles + grid.headings + grid.body))
    texts = {cell: "" if cell is None else shown_text(cell, document.xml) for cell in cells}
    if _is_sideways(grid):
        return [_record(grid, texts)]
    names = _distinct([_heading(column, grid.headings, texts) for column in range(grid.width)])
    # Long tables repeat their headings.
    spoken = {tuple(map(texts.__getitem__, line.cells)) for line in grid.titles + grid.headings}
    rows = ((line, tuple(map(texts.__getitem__, line.cells))) for line in grid.body)
    return [
        dict(zip(names, row, strict=True)) for line, row in rows if not (row in spoken and is_heading(line))
    ]


def _is_sideways(grid: Grid) -> bool:
    """True if each row is a `th` and its `td`, as in a product's specifications or a wiki's infobox."""
    pairs = [[cell and cell.tag for cell in line.cells] for line in grid.body if line.banner is None]
    return bool(pairs) and not grid.headings and all(tags == ["th", "td"] for tags in pairs)


def _record(grid: Grid, texts: _Texts) -> dict[str, str]:
    """A text across both columns is named by the heading just above it, if there is one."""
    pairs, above = [], ""
    for line in grid.body:
        name, value = (texts[cell] for cell in line.cells)
        if line.banner is None:
            pairs.append((name, value))
        elif line.banner.tag == "td" and value:
            pairs.append((above, value))
        above = name if line.banner is not None and line.banner.tag == "th" else ""
    return dict(zip(_distinct([name for name, _ in pairs]), [value for _, value in pairs], strict=True))


def _heading(column: int, headings: list[Line], texts: _Texts) -> str:
    above = dict.fromkeys(line.cells[column] for line in headings)
    return " ".join(texts[cell] for cell in above if texts[cell])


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
