"""The formats, by extension. Each says how an item enters the journal and how the journal becomes a file."""

from __future__ import annotations

import gzip
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from getgo.backends.files.cells import row_line
from getgo.backends.files.csv import write_csv
from getgo.backends.files.parquet import write_parquet
from getgo.backends.files.xlsx import sheet_line, write_xlsx
from getgo.backends.stdout import json_line
from getgo.errors import UsageError, nearest

Tables = Mapping[str, Path]
"""The journal's file for each table."""


@dataclass(frozen=True)
class Format:
    line: Callable[[Any], bytes]
    """An item as a line of the journal. Raises `ItemError` for one that `write` could not hold."""
    write: Callable[[Tables, Path], None]
    """Make a file of the tables: none, one or, with `sheets`, any number."""
    sheets: bool = False
    verbatim: bool = False
    """A table's journal is already the file."""
    needs: str = ""
    """The module that the extra named like the extension installs."""


def _write_lines(tables: Tables, target: Path) -> None:
    target.touch()
    for source in tables.values():
        shutil.copyfile(source, target)


def _write_gzip(tables: Tables, target: Path) -> None:
    with gzip.GzipFile(target, "wb", compresslevel=6, mtime=0) as file:
        for source in tables.values():
            with source.open("rb") as lines:
                shutil.copyfileobj(lines, file)


def _write_array(tables: Tables, target: Path) -> None:
    with target.open("wb") as file:
        file.write(b"[")
        for source in tables.values():
            with source.open("rb") as lines:
                file.writelines(b"\n%b," % line[:-1] for line in lines)
            file.seek(-1, os.SEEK_CUR)  # the last comma
            file.write(b"\n")
        file.write(b"]\n")


_LINES = Format(json_line, _write_lines, verbatim=True)
FORMATS = {
    ".jsonl": _LINES,
    ".ndjson": _LINES,
    ".jsonl.gz": Format(json_line, _write_gzip),
    ".json": Format(json_line, _write_array),
    ".csv": Format(row_line, write_csv),
    ".xlsx": Format(sheet_line, write_xlsx, sheets=True, needs="xlsxwriter"),
    ".parquet": Format(row_line, write_parquet, needs="pyarrow"),
}


def extension_of(path: Path) -> str:
    """The key in `FORMATS` that `path` ends with, in any case. Raises `UsageError`."""
    for extension in FORMATS:
        if path.name.lower().endswith(extension):
            return extension
    raise UsageError(f"{path} must end in one of {', '.join(FORMATS)}.{nearest(path.suffix, FORMATS)}")
