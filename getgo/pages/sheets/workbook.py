"""The cells of an XLSX workbook, as the texts that were typed.

openpyxl and calamine hold every text of a workbook in memory. Here they wait in a temporary database.
"""

from __future__ import annotations

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import IO
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from lxml import etree

from getgo.errors import UsageError
from getgo.pages.sheets.header import (
    SEARCHED,
    FaultyCell,
    NumberCell,
    SheetLine,
    SheetRow,
    Wanted,
    header_among,
    no_header,
    rows_below,
)

_BUILT_IN = dict.fromkeys((*range(14, 18), 22, *range(27, 37), *range(50, 59)), "d")
_BUILT_IN |= dict.fromkeys((*range(18, 22), 45, 46, 47), "h")
_NO_CODE = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]|general', re.I)
_PADDED = re.compile(r'(?:0|\\.|"[^"]*"|[-+/() ])+')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")


def workbook_rows(file: IO[bytes], name: str, wanted: Wanted) -> Iterator[SheetRow]:
    """Those of the first visible sheet that has the wanted columns. Raises `UsageError`."""
    try:
        with ZipFile(file) as archive, closing(sqlite3.connect("")) as texts:
            book, tops = _Workbook(archive, texts), []
            for sheet in book.sheets:
                tops += (top := list(islice(book.lines(sheet), SEARCHED)))
                if header := header_among(top, wanted):
                    lines = _filled_down(book.lines(sheet), book.merged(sheet))
                    yield from rows_below(name, header, lines, wanted)
                    return
            raise no_header(name, tops, wanted)
    except UsageError:
        raise
    except (BadZipFile, ZlibError, EOFError, LookupError, ValueError, ArithmeticError, etree.XMLSyntaxError):
        raise UsageError(f"{name} is damaged, or is no XLSX workbook. Save it again as XLSX or CSV") from None


class _Workbook:
    def __init__(self, archive: ZipFile, texts: sqlite3.Connection) -> None:
        self._archive, self._texts = archive, texts
        parts, by_type = {}, {}
        for each in self._elements("xl/_rels/workbook.xml.rels", "Relationship"):
            path = posixpath.normpath(posixpath.join("/xl", each.attrib["Target"]))[1:]
            parts[each.get("Id")] = by_type[each.attrib["Type"].rpartition("/")[2]] = path
        self.sheets = [
            parts[next(value for key, value in each.items() if key.endswith("}id"))]
            for each in self._elements("xl/workbook.xml", "sheet")
            if each.get("state", "visible") == "visible"
        ]
        is_1904 = any(
            each.get("date1904") in ("1", "true") for each in self._elements("xl/workbook.xml", "workbookPr")
        )
        self._epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
        styles = by_type.get("styles")
        codes = _BUILT_IN | {
            int(each.attrib["numFmtId"]): each.get("formatCode", "")
            for formats in self._elements(styles, "numFmts")
            for each in formats
        }
        self._formats = [
            codes.get(int(each.get("numFmtId", 0)), "")
            for xfs in self._elements(styles, "cellXfs")
            for each in xfs
        ]
        texts.execute("CREATE TABLE texts (number INTEGER PRIMARY KEY, text)")
        shared = map(_text, self._elements(by_type.get("sharedStrings"), "si"))
        texts.executemany("INSERT INTO texts VALUES (?, ?)", enumerate(shared))
        self._shared = lru_cache(4096)(self._look_up)

    def lines(self, sheet: str) -> Iterator[SheetLine]:
        number = 0
        for row in self._elements(sheet, "row"):
            number = int(row.get("r") or number + 1)
            cells: list[str] = []
            for cell in row:
                if letters := cell.get("r"):
                    cells += [""] * (_column_number(letters.rstrip("0123456789")) - len(cells))
                cells.append(self._value(cell))
            yield number, cells

    def merged(self, sheet: str) -> dict[int, list[tuple[int, int]]]:
        """By its first line, the column and last line of each cell that spans several."""
        spans: dict[int, list[tuple[int, int]]] = {}
        with self._archive.open(sheet) as part:
            chunk = b""
            while more := part.read(2**20):
                for letters, first, last in _MERGED.findall(chunk := chunk[-100:] + more):
                    spans.setdefault(int(first), []).append((_column_number(letters.decode()), int(last)))
        return spans

    def _value(self, cell: etree._Element) -> str:
        kind, parts = cell.get("t", "n"), {str(each.tag).rpartition("}")[2]: each for each in cell}
        if "is" in parts:
            return _text(parts["is"])
        if not (value := parts["v"].text if "v" in parts else None):
            unknown = "f" in parts and kind != "str"
            return (
                FaultyCell("is a formula with no stored value. Open the workbook and save it")
                if unknown
                else ""
            )
        match kind:
            case "s":
                return self._shared(value)
            case "n":
                style = int(cell.get("s", 0))
                return self._number(value, self._formats[style] if style < len(self._formats) else "")
            case "b":
                return "TRUE" if value == "1" else "FALSE"
            case "e":
                return FaultyCell(f"has the error {value}")
        return value.strip()

    def _number(self, value: str, format: str) -> str:
        kind = _format_kind(format)
        if kind in ("date", "time") and 0 <= float(value) < 2_900_000:
            moment = (self._epoch + timedelta(seconds=round(float(value) * 86400))).isoformat(" ")
            return moment[11:] if kind == "time" and float(value) < 1 else moment.removesuffix(" 00:00:00")
        # Excel keeps 15 digits, and the rest of what it writes is noise.
        text = value if value.isdecimal() else f"{Decimal(f'{float(value):.15g}'):f}"
        if len(text) > 15 and text.isdecimal() and len(text.rstrip("0")) <= 15:
            return FaultyCell(f"is {text}: Excel keeps only 15 digits of a number. Format the column as text")
        return _padded(text, format) if kind == "padded" and text.isdecimal() else NumberCell(text)

    def _look_up(self, number: str) -> str:
        (text,) = self._texts.execute("SELECT text FROM texts WHERE number = ?", (int(number),)).fetchall()[0]
        return str(text)

    def _elements(self, path: str | None, tag: str) -> Iterator[etree._Element]:
        """Each is dropped when the next is asked for."""
        if path:
            with self._archive.open(path) as part:
                for _, element in etree.iterparse(part, tag="{*}" + tag, resolve_entities=False):
                    yield element
                    element.clear()
                    before, above = element.getprevious(), element.getparent()
                    if before is not None and above is not None:
                        above.remove(before)


def _filled_down(lines: Iterator[SheetLine], merged: dict[int, list[tuple[int, int]]]) -> Iterator[SheetLine]:
    """A merged cell has its value in every row that it spans."""
    above: dict[int, tuple[str, int]] = {}
    for number, cells in lines:
        if above := {column: span for column, span in above.items() if span[1] >= number}:
            row = [*cells, *[""] * (max(above) + 1 - len(cells))]
            cells = (
                [above[at][0] if at in above else each for at, each in enumerate(row)] if any(row) else row
            )
        above |= {at: (cells[at], last) for at, last in merged.get(number, ()) if at < len(cells)}
        yield number, cells


def _text(element: etree._Element) -> str:
    """Of all its runs, but not of the guide to their sound."""
    runs = (
        element
        if len(element) == 1 and not len(element[0])
        else element.xpath("*[local-name()='t'] | *[local-name()='r']/*[local-name()='t']")
    )
    text = "".join([each.text or "" for each in runs])
    return (_ESCAPED.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text).strip()


@lru_cache(1024)
def _column_number(letters: str) -> int:
    if len(letters) > 3:
        raise ValueError(letters)
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


@lru_cache(1024)
def _format_kind(format: str) -> str:
    code = _NO_CODE.sub("", format).lower()
    if re.search("[dy]|mmm", code):
        return "date"
    if re.search("[hs]", code):
        return "time"
    return "padded" if "00" in code and _PADDED.fullmatch(format) else ""


def _padded(digits: str, format: str) -> str:
    """As a format such as `000` or `00000\\-0000` shows a whole number."""
    parts = re.findall(r'\\.|"[^"]*"|.', format)
    digits = digits.zfill(parts.count("0"))
    extra = len(digits) - parts.count("0")
    places = iter([digits[: extra + 1], *digits[extra + 1 :]])
    return "".join(next(places) if each == "0" else each.removeprefix("\\").strip('"') for each in parts)
