"""CSV that a spreadsheet opens as it should."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from getgo.backends.files.cells import Cell, read_rows, text_of

_FORMULA = re.compile(r"[\t\r]|[\s\0]*[-=+@＝＋－＠]")
_NEGATIVE = re.compile(r"-[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")


def write_csv(tables: Mapping[str, Path], target: Path) -> None:
    # The byte order mark is what makes Excel read UTF-8.
    with target.open("w", encoding="utf-8-sig", newline="") as file:
        plain, quoted = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
        for source in tables.values():
            for cells in _header_and_rows(source):
                texts = [_inert(cell) for cell in cells]
                # A spreadsheet may also split at these, and what follows would start a cell.
                joined = "".join(texts)
                (quoted if ";" in joined or "\t" in joined else plain).writerow(texts)


def _header_and_rows(source: Path) -> Iterator[Iterable[Cell]]:
    columns: dict[str, Cell] = {}
    for row in read_rows(source):
        columns.update(row)
    yield columns.keys()
    for row in read_rows(source):
        yield map(row.get, columns)


def _inert(cell: Cell) -> str:
    """The cell's text, after an apostrophe if a spreadsheet would take it for a formula."""
    text = cell if type(cell) is str else text_of(cell)
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text
