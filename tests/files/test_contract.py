import json

import openpyxl
import pytest

from getgo.backends.files import File
from getgo.backends.stdout import Stdout
from getgo.testing.backend_contract import BackendContract


class TestStdout(BackendContract):
    lacks = frozenset({"keys", "delete", "tables"})

    @pytest.fixture
    def backend(self, capsys):
        self.capsys = capsys
        return Stdout()

    def read(self, backend, table):
        return [json.loads(line) for line in self.capsys.readouterr().out.splitlines()]


class TestFile(BackendContract):
    lacks = frozenset({"keys", "delete", "history"})

    @pytest.fixture
    def backend(self, out, read):
        self.read_file = read
        return File(out)

    def read(self, backend, table):
        path = backend.path
        if path.suffix == ".xlsx":
            header, *rows = openpyxl.load_workbook(path)[table].values
            return [dict(zip(header, row, strict=True)) for row in rows]
        return self.read_file(path if path.exists() else path.with_name(f"out.{table}{path.name[3:]}"))
