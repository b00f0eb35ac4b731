"""Sheets that are text: CSV with any separator, and JSON lines."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, TextIO

from getgo.errors import ParseError, UsageError
from getgo.messages.encoding import decode_as, encoding_of
from getgo.messages.jsondata import read_json
from getgo.pages.sheets.header import (
    SEARCHED,
    FaultyCell,
    SheetLine,
    SheetRow,
    Wanted,
    header_among,
    plain_name,
    rows_below,
)

_SEPARATORS = ",;\t|"
_SAMPLE = 2**16
_NONE = "\x1f"
"""The separator of a sheet of one column, whose cells may have any of the others."""
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_GUARDED = re.compile(r"""="(.*)"|'([-=+@].*)""", re.S)
_SHORTENED = re.compile(r"\d[.,]\d{1,5}E\+[1-9]\d")


def as_text_file(file: IO[bytes], name: str) -> TextIO:
    """Decoded by its byte order mark; else as UTF-8; or as Windows-1252 if it looks like that."""
    head = file.read(4)
    encoding = next((each for mark, each in _MARKS.items() if head.startswith(mark)), None)
    if encoding is None and b"\0" in head:
        encoding = "utf-16-le" if head[0] else "utf-16-be"
    file.seek(0)
    encoding = encoding or _eight_bit(file, name)
    file.seek(0)
    return io.TextIOWrapper(file, encoding, newline="")


def _eight_bit(file: IO[bytes], name: str) -> str:
    has_utf8, first, others = False, 0, b""
    for number, line in enumerate(file, 1):
        if not line.isascii():
            try:
                has_utf8 |= bool(line.decode())
            except UnicodeError:
                first = first or number
                others += line[: _SAMPLE - len(others)]
    if not first:
        return "utf-8-sig"
    if has_utf8:
        raise UsageError(f"{name}:{first}: this line is not UTF-8, and others are. Save the file as UTF-8")
    if decode_as(others, guess := encoding_of(others, "text/csv")) != decode_as(others, "windows-1252"):
        raise UsageError(
            f"{name}:{first}: this line is not UTF-8, and may be {guess}. Save the file as UTF-8"
        )
    return "cp1252"


def json_rows(lines: Iterable[str], name: str, wanted: Wanted) -> Iterator[SheetRow]:
    """A key that a line lacks is left out of its row. Raises `UsageError`, naming the line."""
    columns = {plain_name(each): each for each in (*wanted.required, *wanted.optional)}
    for number, line in enumerate(lines, 1):
        if not (line := line.removeprefix("\ufeff").strip()):
            continue
        try:
            data = read_json(line, url=f"{name}:{number}: this line")
        except ParseError as error:
            raise UsageError(f"{error}. Put one whole object on each line") from None
        if not isinstance(data, dict):
            raise UsageError(f"{name}:{number}: this line is no JSON object. Put one on each line")
        row = {each: data[each] for each in columns.values() if each in data}
        if len(row) < len(columns):
            row = {
                columns[plain]: value for key, value in data.items() if (plain := plain_name(key)) in columns
            } | row
        yield f"{name}:{number}", row


class Delimited:
    """A CSV file. Its separator is the one that gives a header with the wanted columns."""

    def __init__(self, text: TextIO, name: str, wanted: Wanted) -> None:
        self._text, self._name, self._wanted = text, name, wanted
        head = list(islice(text, SEARCHED))
        readings = {each: list(_cells(head, each, name, strict=False)) for each in _SEPARATORS}
        headers = {
            each: header for each, lines in readings.items() if (header := header_among(lines, wanted))
        }
        self._separator = max(headers, key=lambda each: len(headers[each][1]), default=",")
        self.header = headers.get(self._separator)
        self.first_lines = [line for lines in readings.values() for line in lines]
        """As each separator would split them."""

    def rows(self) -> Iterator[SheetRow]:
        """Raises `UsageError`, naming the line."""
        assert self.header is not None
        self._text.seek(0)
        top, titles = self.header
        lines = islice(self._text, top - 1, None)
        cells = _cells(lines, self._separator if len(titles) > 1 else _NONE, self._name, top, len(titles))
        return rows_below(self._name, self.header, cells, self._wanted)


def _cells(
    lines: Iterable[str],
    separator: str,
    name: str,
    first: int = 1,
    width: int | None = None,
    strict: bool = True,
) -> Iterator[SheetLine]:
    reader, number = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), first
    try:
        for cells in reader:
            if width and any(each.strip() for each in cells[width:]):
                raise UsageError(
                    f"{name}:{number}: it has {len(cells)} cells, and the header has {width}. "
                    f"Put quotes around a value that has {separator!r} in it"
                )
            yield number, [_cell(each.strip()) for each in cells]
            number = first + reader.line_num
    except csv.Error as error:
        if strict:
            raise UsageError(
                f"{name}:{number}: its quotes do not pair up ({error}). Write a quote in a cell twice"
            ) from None


def _cell(text: str) -> str:
    """Without what keeps a spreadsheet from taking it for a number or a formula."""
    if text[:1] in "='" and (guarded := _GUARDED.fullmatch(text)):
        return guarded[1] or guarded[2] or ""
    if "E+" in text and _SHORTENED.fullmatch(text):
        return FaultyCell(
            f"is {text}: a spreadsheet has dropped its digits. Format the column as text, or save as XLSX"
        )
    return text
