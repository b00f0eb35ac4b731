"""Opens a file of inputs, and tells its format by what is in it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, TextIO

from getgo.errors import UsageError
from getgo.pages.sheets.header import SheetRow, Wanted, no_header
from getgo.pages.sheets.text import Delimited, as_text_file, json_rows
from getgo.urls import normalize, redact
from getgo.windows import why_refused

MOST_LISTED = 100_000
"""More starts than this become tasks as the crawl needs them."""

_COMMENT = re.compile(r"(?:^|\s)#.*")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def read_sheet(path: str | os.PathLike[str], wanted: Wanted) -> Iterator[SheetRow | str]:
    """The rows of a sheet; or if `url` is all that is required, the URLs of a plain list.

    "-" is standard input. Raises `UsageError`, naming the line; and at the end if there was nothing.
    """
    name, found = "<stdin>" if path == "-" else os.fspath(path), False
    try:
        with ExitStack() as stack:
            file: IO[bytes] = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if path == "-" or not file.seekable():
                copyfileobj(file, file := stack.enter_context(TemporaryFile()))
            for row in _rows(file, name, wanted):
                found = True
                yield row
    except UnicodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {why_refused(error)}") from None
    if not found:
        raise UsageError(f"{name} has no rows")


def _rows(file: IO[bytes], name: str, wanted: Wanted) -> Iterator[SheetRow | str]:
    file.seek(0)
    mark = file.read(4)
    file.seek(0)
    if mark == b"PK\3\4":
        from getgo.pages.sheets.workbook import workbook_rows

        yield from workbook_rows(file, name, wanted)
        return
    if mark == b"\xd0\xcf\x11\xe0":
        raise UsageError(
            f"{name} is an old XLS workbook, or has a password. Save it as XLSX or CSV, with none"
        )
    with as_text_file(file, name) as text:
        is_json = _JSON.match(text.read(4096)) or name.lower().endswith((".json", ".jsonl", ".ndjson"))
        text.seek(0)
        if is_json:
            yield from json_rows(text, name, wanted)
        elif (sheet := Delimited(text, name, wanted)).header:
            yield from sheet.rows()
        elif list(wanted.required) == ["url"] and not _is_table(sheet, name):
            text.seek(0)
            yield from _listed(text, name)
        else:
            raise no_header(name, sheet.first_lines, wanted)


def _is_table(sheet: Delimited, name: str) -> bool:
    """Whether a file with no column `url` was meant to have one."""
    first = next(
        (cells[0] for _, cells in sheet.first_lines if any(cells) and not cells[0].startswith("#")), ""
    )
    return name.lower().endswith((".csv", ".tsv")) and not first.lower().startswith("http")


def read_urls(source: str | os.PathLike[str] | TextIO) -> Iterator[str]:
    """The URLs in a file or stream, one a line, read lazily. Blank lines and `#` comments are passed over.

    A file may also be a sheet with a column `url`. Raises `UsageError`, naming the line, for anything else;
    and at the end if there was no URL.
    """
    if not isinstance(source, str | os.PathLike):
        return _listed(source, getattr(source, "name", "the list"))
    rows = read_sheet(source, Wanted(["url"]))
    return (
        row if isinstance(row, str) else checked_url(str(row[1].get("url") or ""), row[0]) for row in rows
    )


def _listed(lines: TextIO, name: str) -> Iterator[str]:
    found = False
    for number, line in enumerate(lines, 1):
        if url := _COMMENT.sub("", line.removeprefix("\ufeff")).strip().strip('"'):
            found = True
            yield checked_url(url, f"{name}:{number}")
    if not found:
        raise UsageError(f"{name} has no URLs")


def checked_url(url: str, place: str) -> str:
    """Raises `UsageError`, naming the place, unless it is one http or https URL."""
    try:
        normalize(url)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    if "\t" in url or " http" in url or "\n" in url:
        raise UsageError(f"{place}: {redact(url)[:200]!r} is more than a URL. Put one on each line")
    return url
