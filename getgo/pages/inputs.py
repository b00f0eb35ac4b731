"""From the rows of sheets to start tasks, each with the columns that the pages ask for."""

from __future__ import annotations

import os
import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import Any
from weakref import finalize

import msgspec

from getgo.errors import GetgoError, UsageError
from getgo.frontier.tickets import digest
from getgo.items.encode import to_json
from getgo.pages.plan import Plan
from getgo.pages.read.carried import Carried
from getgo.pages.read.part import PageRead, Part
from getgo.pages.sheets.files import checked_url, read_sheet
from getgo.pages.sheets.header import NumberCell, SheetRow, Wanted
from getgo.pages.spec.requests import Address, RequestTemplate
from getgo.pages.values.convert import NUMBERS
from getgo.pages.visit import CarryingVisit, Visit
from getgo.protocols import AnyTask
from getgo.urls import canonical, normalize, redact

Sheet = str | os.PathLike[str]
Sheets = Sheet | Iterable[Sheet | Mapping[str, Any]]
"""Files, or the rows themselves."""


class Inputs:
    """Start tasks: `others`, and one for each row and template. With no template, a row has a `url`.

    All rows are read and checked at once, and wait in a temporary file. Raises `UsageError`, naming the line.
    """

    def __init__(
        self,
        sheets: Sheets,
        templates: Sequence[RequestTemplate],
        others: Sequence[AnyTask],
        plans: Sequence[Plan],
        locale: str | None,
    ) -> None:
        self.count = len(others)
        self._others, self._is_templated = others, bool(templates)
        self._templates = templates or [RequestTemplate("{url}")]
        fields = [each for plan in plans for each in plan.probes() if each.source.kind == "column"]
        self._columns = sorted({each.source.asked for each in fields})
        self._numbers = {each.source.asked for each in fields if each.type.kind in NUMBERS}
        self._checked = [
            each
            for each in fields
            if (each.type.required or each.type.kind not in (str, Any))
            and not (each.is_url or each.is_fetched or each.nested)
        ]
        self._page = Part(PageRead(dict, "html5", None), None, "")
        self._page.read.locale = locale
        self._names = [name for each in self._templates for name in each.names]
        required = dict.fromkeys(
            self._names + [each.source.asked for each in fields if not each.type.optional]
        )
        wanted = Wanted(required, [each for each in self._columns if each not in required])
        self._spool = SpooledTemporaryFile(2**20)  # noqa: SIM115
        finalize(self, self._spool.close)
        # A database with no name is a temporary file, once it has outgrown its cache.
        with closing(sqlite3.connect("")) as self._copies:
            self._copies.execute("CREATE TABLE copies (key INTEGER PRIMARY KEY, number)")
            entries = map(self._entry, _rows(sheets, wanted))
            while some := list(islice(entries, 256)):
                pickle.dump(some, self._spool)
        self._end = self._spool.tell()

    def __iter__(self) -> Iterator[AnyTask]:
        yield from self._others
        position = 0
        while position < self._end:
            self._spool.seek(position)
            entries, position = pickle.load(self._spool), self._spool.tell()
            yield from chain.from_iterable(map(self._visits, entries))

    def _visits(self, entry: Any) -> Iterator[Visit]:
        if isinstance(entry, str):
            yield Visit(entry)
            return
        place, values, columns, copies = entry
        for template, copy in zip(self._templates, copies, strict=True):
            yield CarryingVisit.to_start(
                self._address(template, values), template, Carried(columns, copy, place)
            )

    def _entry(self, row: SheetRow | str) -> object:
        """What the temporary file has for a row. That is not its requests, which may hold secrets."""
        if isinstance(row, str) and not self._is_templated:
            self.count += 1
            return row
        place, cells = (redact(row), {"url": row}) if isinstance(row, str) else row
        values = {name: None if (cell := cells.get(name)) == "" else cell for name in self._names}
        try:
            columns = {name: self._text(name, cells[name]) for name in self._columns if name in cells}
            addresses = [self._address(each, values) for each in self._templates]
            self._page.read.carried, self._page.url = Carried(columns), "this line"
            for field in self._checked:
                if not (field.type.kind is str and type(cells.get(field.source.asked)) is str):
                    field.read(self._page)
        except GetgoError as error:
            raise UsageError(f"{place}: {error}") from None
        self.count += len(addresses)
        copies = [self._copy(checked_url(each.url, place), each, columns) for each in addresses]
        return place, values, columns, copies

    def _text(self, name: str, value: Any) -> str:
        if type(value) is str:
            return msgspec.json.encode(value).decode()
        is_number = type(value) is NumberCell and name in self._numbers
        return to_json(Decimal(value) if is_number else value, name).decode()

    def _address(self, template: RequestTemplate, values: dict[str, Any]) -> Address:
        if (address := template.fill(values)) is None:
            name = next(each for each in template.names if each in template.required and values[each] is None)
            remedy = f" If that is right, write {{{name}?}} there." * self._is_templated
            raise UsageError(f'it has nothing for "{name}", which the start needs.{remedy}')
        return address

    def _copy(self, url: str, address: Address, columns: dict[str, str]) -> int:
        """How many rows before this one were the same in all that is read of them."""
        key = (int.from_bytes(digest(f"{canonical(normalize(url))} {address.body} {columns}")[:7]),)
        # SQLite has RETURNING only from 3.35.
        if self._copies.execute("INSERT OR IGNORE INTO copies VALUES (?, 0)", key).rowcount:
            return 0
        self._copies.execute("UPDATE copies SET number = number + 1 WHERE key = ?", key)
        return int(self._copies.execute("SELECT number FROM copies WHERE key = ?", key).fetchone()[0])


def _rows(sheets: Sheets, wanted: Wanted) -> Iterator[SheetRow | str]:
    for number, each in enumerate([sheets] if isinstance(sheets, str | os.PathLike) else sheets, 1):
        if isinstance(each, Mapping):
            yield f"input {number}", dict(each)
        elif isinstance(each, str | os.PathLike):
            yield from read_sheet(each, wanted)
        else:
            raise UsageError(f"inputs takes files, or a dict for each row, not a {type(each).__name__}")
