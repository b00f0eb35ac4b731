"""Parquet, with the narrowest column types that hold every value."""

from __future__ import annotations

from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from getgo.backends.files.cells import Cell, Cells, read_rows, text_of

_GROUP_BYTES = 2**22
_GROUP_CELLS = 2**18
_PRECISION = 38

Convert = Callable[[Any], Any]


@dataclass
class _Column:
    """What has been seen in one column."""

    kinds: set[str] = field(default_factory=set)
    largest: int | Decimal = 0
    places: int = 0
    offsets: set[timedelta | None] = field(default_factory=set)

    def see(self, cell: Cell) -> None:
        if not isinstance(cell, list):
            self.kinds.add(type(cell).__name__)
            if type(cell) is int and abs(cell) > self.largest:
                self.largest = abs(cell)
            return
        kind, text = cell
        self.kinds.add(kind)
        if kind == "decimal":
            number = Decimal(text)
            self.largest = max(self.largest, number.copy_abs())
            self.places = max(self.places, -int(number.as_tuple().exponent))
        elif kind in ("datetime", "time"):
            self.offsets.add((datetime if kind == "datetime" else time).fromisoformat(text).utcoffset())

    def plan(self) -> tuple[Any, Convert]:
        """The column's Arrow type, and what makes a value of it from a cell. Text, if no other fits all."""
        import pyarrow as pa

        plain = {"str": pa.string(), "bool": pa.bool_(), "int": pa.int64(), "float": pa.float64()}
        digits = Decimal(self.largest).adjusted() + 1 + self.places
        match sorted(self.kinds):
            case ["str" | "bool" | "int" | "float" as kind] if self.largest < 2**63:
                return plain[kind], lambda cell: cell
            case ["float", "int"] if self.largest <= 2**53:
                return pa.float64(), float
            case ["decimal"] | ["int"] | ["decimal", "int"] if max(digits, self.places) <= _PRECISION:
                return pa.decimal128(_PRECISION, self.places), _reading(Decimal)
            case ["date"]:
                return pa.date32(), _reading(date.fromisoformat)
            case ["time"] if self.offsets == {None}:
                return pa.time64("us"), _reading(time.fromisoformat)
            case ["datetime"] if self.offsets == {None} or None not in self.offsets:
                return pa.timestamp("us", self._zone()), _reading(datetime.fromisoformat)
            case ["bytes"]:
                return pa.binary(), _reading(b64decode)
            case [kind] | ["list", kind] if kind.startswith("list"):
                return pa.list_(plain[kind[5:] or "str"]), _reading(msgspec.json.decode)
        return pa.string(), text_of

    def _zone(self) -> str | None:
        """A column has one zone: that of its values if they agree, and otherwise UTC.

        Polars reads only the offsets that the zone database names, which are whole hours.
        """
        offset, *others = self.offsets
        if offset is None:
            return None
        hours, rest = divmod(offset, timedelta(hours=1))
        return f"{hours:+03}:00" if hours and -12 <= hours <= 14 and not (others or rest) else "UTC"


def _reading(parse: Callable[[str], Any]) -> Convert:
    return lambda cell: parse(text_of(cell))


def write_parquet(tables: Mapping[str, Path], target: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns: defaultdict[str, _Column] = defaultdict(_Column)
    for source in tables.values():
        for row in read_rows(source):
            for name, cell in row.items():
                column = columns[name]
                if cell is not None:
                    column.see(cell)
    plans = {name: column.plan() for name, column in columns.items()}
    # DuckDB refuses a file without columns.
    schema = pa.schema([(name, kind) for name, (kind, _) in plans.items()] or [("empty", pa.string())])
    with target.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for source in tables.values():
            for rows in _groups(source, len(plans)):
                values = {
                    name: [None if (cell := row.get(name)) is None else convert(cell) for row in rows]
                    for name, (_, convert) in plans.items()
                }
                writer.write_table(pa.table(values, schema=schema))


def _groups(source: Path, width: int) -> Iterator[list[Cells]]:
    """Rows in groups of bounded size, however long or sparse they are."""
    most = _GROUP_CELLS // width + 1
    with source.open("rb") as file:
        while lines := file.readlines(_GROUP_BYTES):
            for first in range(0, len(lines), most):
                yield list(map(msgspec.json.decode, lines[first : first + most]))
