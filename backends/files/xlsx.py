"""Excel workbooks: a sheet for each item type, and further sheets for what one cannot hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from getgo.backends.files.cells import Cell, Cells, read_rows, row_of, text_of
from getgo.backends.files.names import Names
from getgo.errors import ItemError
from getgo.items.encode import to_json
from getgo.items.shape import label_of

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767
_DIGITS = 15
_FIRST_DAY = "1900-03-01"  # Excel's calendar has a 29 February 1900
_MOMENTS: dict[str, tuple[type[date | time], str]] = {
    "date": (date, "yyyy-mm-dd"),
    "datetime": (datetime, "yyyy-mm-dd hh:mm:ss"),
    "time": (time, "hh:mm:ss"),
}


def sheet_line(item: Any) -> bytes:
    """The item's row for the journal. Raises `ItemError` if a cell could not hold one of its values."""
    row = row_of(item)
    line = to_json(row, label_of(item)) + b"\n"
    if len(line) > MAX_TEXT:
        for name, cell in row.items():
            length = max(len(text.encode("utf-16-le")) // 2 for text in (str(name), text_of(cell)))
            if length > MAX_TEXT:
                raise ItemError(
                    f"{label_of(item)}.{name!s:.80} has {length:,} characters, and a cell of a workbook "
                    f"holds {MAX_TEXT:,}. Shorten it, or write to another format, such as .jsonl."
                )
    return line


def write_xlsx(tables: Mapping[str, Path], target: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    workbook = Workbook(target, {"constant_memory": True, "tmpdir": target.parent, "use_zip64": True})
    book = _Book(workbook)
    for table, source in tables.items():
        count, widths = _measure(source)
        columns = list(widths.items())
        for first in range(0, len(columns), MAX_COLUMNS):
            rows = read_rows(source)
            for _ in range(0, count, MAX_ROWS - 1):
                book.add_sheet(table, dict(columns[first : first + MAX_COLUMNS]), islice(rows, MAX_ROWS - 1))
    try:
        workbook.close()
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _measure(source: Path) -> tuple[int, dict[str, int]]:
    """How many rows there are, and the longest text in each column."""
    count = 0
    widths: dict[str, int] = {}
    for row in read_rows(source):
        count += 1
        for name, cell in row.items():
            if (width := len(text_of(cell))) > widths.get(name, -1):
                widths[name] = width
    return count, widths


class _Exact(float):
    """XlsxWriter asks for 16 digits, and a float can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self).upper()


class _Book:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._names = Names(31, reserved=["history"])
        self._bold = workbook.add_format({"bold": True, "bottom": 1})
        self._style = cache(lambda pattern: workbook.add_format({"num_format": pattern}))

    def add_sheet(self, table: str, widths: dict[str, int], rows: Iterable[Cells]) -> None:
        sheet = self._workbook.add_worksheet(self._names.take(table))
        sheet.freeze_panes(1, 0)
        places = {name: place for place, name in enumerate(widths)}
        for name, place in places.items():
            sheet.set_column(place, place, min(max(widths[name], len(name) + 2, 6) + 2, 60))
            sheet.write_string(0, place, name, self._bold)
        number = 0
        for number, row in enumerate(rows, 1):
            for name, cell in row.items():
                if cell is not None and name in places:
                    self._write(sheet, number, places[name], cell)
        sheet.autofilter(0, 0, number, len(places) - 1)

    def _write(self, sheet: Any, row: int, column: int, cell: Cell) -> None:
        """Write a typed cell if Excel holds the value exactly, and otherwise its text."""
        match cell:
            case str():
                sheet.write_string(row, column, cell)
            case bool():
                sheet.write_boolean(row, column, cell)
            case int() if abs(cell) < 10**_DIGITS:
                sheet.write_number(row, column, cell, self._style("0"))
            case float():
                sheet.write_number(row, column, _Exact(cell))
            case ["decimal", text] if pattern := _decimal_pattern(Decimal(text)):
                sheet.write_number(row, column, _Exact(text), self._style(pattern))
            case [kind, text] if kind in _MOMENTS and (moment := _moment(kind, text)):
                pattern = _MOMENTS[kind][1] + ".000" * ("." in text)
                sheet.write_datetime(row, column, moment, self._style(pattern))
            case _:
                sheet.write_string(row, column, text_of(cell))


def _decimal_pattern(number: Decimal) -> str | None:
    """The number format that shows its places, as in 19.90. None if it has too many digits."""
    places = max(-int(number.as_tuple().exponent), 0)
    if max(number.adjusted() + 1, 0) + places > _DIGITS:
        return None
    return "0." + "0" * places if places else "0"


def _moment(kind: str, text: str) -> date | time | None:
    """None for what Excel lacks: time zones, parts of a millisecond and early dates."""
    moment = _MOMENTS[kind][0].fromisoformat(text)
    if getattr(moment, "tzinfo", None) or getattr(moment, "microsecond", 0) % 1000:
        return None
    return moment if kind == "time" or text >= _FIRST_DAY else None
