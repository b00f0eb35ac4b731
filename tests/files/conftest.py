"""Playing the engine's part with a file, and reading each format back with another library."""

import csv
import gzip
import json
from decimal import Decimal

import openpyxl
import pyarrow.parquet
import pytest

from getgo.backends.files import File
from getgo.report import Report
from getgo.settings import Settings


@pytest.fixture(params=[".jsonl", ".jsonl.gz", ".json", ".csv", ".xlsx", ".parquet"])
def out(request, tmp_path):
    """An output path, in each format."""
    return tmp_path / f"out{request.param}"


@pytest.fixture(scope="session")
def commit():
    async def commit(file, *items):
        tx = file.begin()
        for item in items:
            tx.store(item)
        await tx.commit()

    return commit


@pytest.fixture(scope="session")
def write(commit):
    """One run without state. Keywords are those of its report."""

    async def write(path, items, **ending):
        file, report = File(path), Report(**{"finished": True} | ending)
        await file.start_run(Settings())
        await commit(file, *items)
        await file.end_run(report)
        return report

    return write


@pytest.fixture(scope="session")
def read():
    def read(path):
        match path.suffix.lower():
            case ".csv":
                with path.open(encoding="utf-8-sig", newline="") as file:
                    return list(csv.DictReader(file))
            case ".xlsx":
                header, *rows = list(openpyxl.load_workbook(path).active.values) or [()]
                return [dict(zip(header, row, strict=True)) for row in rows]
            case ".parquet":
                return pyarrow.parquet.read_table(path).to_pylist()
            case ".json":
                return json.loads(path.read_bytes(), parse_float=Decimal)
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
        return [json.loads(line, parse_float=Decimal) for line in data.decode().splitlines()]

    return read
