"""A model, compiled: its fields, and the order in which they can be read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

from getgo.errors import NoMatch, UsageError
from getgo.pages.read.columns import column_reader
from getgo.pages.read.fetched import read_fetched
from getgo.pages.read.field import Field, NestedReader
from getgo.pages.read.part import Part, together
from getgo.pages.read.raw import check_names
from getgo.pages.spec.classes import has_own_parts, maker
from getgo.pages.spec.options import at
from getgo.pages.spec.types import FieldSpec, PageSpec
from getgo.pages.values.convert import TYPES

_FOREIGN = {"convert", "source", "xpath"}


class Reader:
    """Reads one item from a part. It exists before its fields, so that one of them can nest it."""

    def __init__(self, make: Callable[[dict[str, Any]], Any], key: Sequence[str] = ()) -> None:
        self.make = make
        self.fields: Sequence[Field] = ()
        self.is_fetched = False
        """A field needs requests of its own."""
        self._key = key
        self._waves: list[list[Field]] = []

    def define(self, specs: Sequence[FieldSpec], params: Collection[str] | None) -> Self:
        """Compile checked specs. Raises `UsageError`, also for `ajax` templates that need each other."""
        self.fields = fields = [Field(each, params, _nested(each, params)) for each in specs]
        self.is_fetched = any(each.is_fetched for each in fields)
        self.unshared = all(
            each.type.kind in TYPES.values() and not each.options.keys() & _FOREIGN for each in fields
        )
        """Its items hold only new lists and plain values, so storing one need not copy it."""
        self._blank = dict.fromkeys(each.name for each in fields)
        self._tried = [each.tried for each in fields]
        self._columns = [(each.name, column_reader(each)) for each in fields if not each.is_fetched]
        named = {each.name: each for each in fields}
        needing = {each.name: each.ajax.names if each.ajax else [] for each in fields if each.is_fetched}
        for each in fields:
            if each.ajax:
                with at(*each.path, "ajax", label=each.label):
                    single = [name for name, other in named.items() if not other.type.many]
                    check_names(each.ajax, [*single, *(params or ())])
        order = TopologicalSorter({name: needing.keys() & needs for name, needs in needing.items()})
        try:
            order.prepare()
        except CycleError as error:
            first = error.args[1][0]
            with at(*named[first].path, label=named[first].label):
                raise UsageError(
                    f"its ajax URL needs its own value: {' needs '.join(error.args[1])}"
                ) from None
        while ready := order.get_ready():
            self._waves.append([named[name] for name in ready])
            order.done(*ready)
        return self

    def read(self, parts: list[Part]) -> list[Any]:
        """An item for each part. Raises `ExtractError`."""
        return list(map(self.make, self.rows(parts)))

    async def aread(self, parts: list[Part], rows: list[dict[str, Any]] | None = None) -> list[Any]:
        """As `read`, making together all the requests that do not wait for another's answer."""
        rows = self.rows(parts) if rows is None else rows
        if not self.is_fetched:
            return list(map(self.make, rows))
        return await together(map(self._complete, rows, parts))

    def rows(self, parts: list[Part]) -> list[dict[str, Any]]:
        """The values in each part, with None for those that need requests."""
        if not parts:
            return []
        parts[0].read.count(self._tried, len(parts))
        rows = [self._blank.copy() for _ in parts]
        for name, column in self._columns:
            values = column(parts)
            if name in self._key and len(self._key) == 1 and "" in values:
                label = next(each.label for each in self.fields if each.name == name)
                raise NoMatch(f"{label}: the key is empty on {parts[0].url}, so items would share a row")
            for row, value in zip(rows, values, strict=True):
                row[name] = value
        return rows

    async def _complete(self, row: dict[str, Any], part: Part) -> Any:
        for wave in self._waves:
            known = {**part.read.params, **row}
            values = await together(read_fetched(each, part, known) for each in wave)
            row.update(zip((each.name for each in wave), values, strict=True))
        return self.make(row)


def walk(reader: NestedReader, above: tuple[NestedReader, ...] = ()) -> Iterator[Field]:
    """A reader's fields, and those of the models nested in it."""
    for each in reader.fields:
        yield each
        if each.nested and each.nested not in (reader, *above):
            yield from walk(each.nested, (reader, *above))


def class_reader(spec: PageSpec, params: Collection[str] | None) -> Reader:
    """Compile the checked spec of a class, and leave both on it. Raises `UsageError`."""
    spec.cls.__declared__ = spec
    spec.cls.__reader__ = reader = Reader(maker(spec), spec.key or ())
    reader.define(spec.fields, params).unshared &= not has_own_parts(spec)
    return reader


def _nested(spec: FieldSpec, params: Collection[str] | None) -> Reader | None:
    if spec.fields is not None:
        return Reader(dict).define(spec.fields, params)
    reader: Reader | None = spec.model and spec.model.__reader__
    return reader
