"""A model, compiled: its fields, and the order in which they can be read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from getgo.errors import NoMatch, UsageError
from getgo.pages.counts import tried_name
from getgo.pages.read.columns import column_reader
from getgo.pages.read.fetched import read_fetched
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part, together
from getgo.pages.read.raw import check_names
from getgo.pages.spec.options import at
from getgo.pages.values.convert import TYPES

_FOREIGN = {"convert", "source", "xpath"}


class Reader:
    """Reads one item from a part. It exists before its fields, so that one of them can nest it."""

    def __init__(self, make: Callable[[dict[str, Any]], Any]) -> None:
        self.make = make
        self.fields: Sequence[Field] = ()
        self.is_fetched = False
        """A field needs requests of its own."""
        self.key: Sequence[str] = ()
        """The fields that identify an item."""
        self._waves: list[list[Field]] = []

    def define(self, fields: Sequence[Field], params: Collection[str] | None) -> None:
        """Raises `UsageError` for `ajax` templates that name no field, or that need each other."""
        self.fields = fields
        self.is_fetched = any(each.is_fetched for each in fields)
        self.unshared = all(
            each.want.kind in TYPES.values() and not each.options.keys() & _FOREIGN for each in fields
        )
        """Its items hold only new lists and plain values, so storing one need not copy it."""
        self._blank = dict.fromkeys(each.name for each in fields)
        self.tried = tried_name(each.label for each in fields)
        self._columns = [(each.name, column_reader(each)) for each in fields if not each.is_fetched]
        named = {each.name: each for each in fields}
        late = {each.name: each.ajax.names if each.ajax else [] for each in fields if each.is_fetched}
        for each in fields:
            if each.ajax:
                with at("fields", each.name, "ajax", label=each.label):
                    single = [name for name, other in named.items() if not other.want.many]
                    check_names(each.ajax, [*single, *(params or ())])
        order = TopologicalSorter({name: late.keys() & needs for name, needs in late.items()})
        try:
            order.prepare()
        except CycleError as error:
            first = error.args[1][0]
            with at("fields", first, label=named[first].label):
                raise UsageError(
                    f"its ajax URL needs its own value: {' needs '.join(error.args[1])}"
                ) from None
        while ready := order.get_ready():
            self._waves.append([named[name] for name in ready])
            order.done(*ready)

    def read(self, parts: list[Part]) -> list[Any]:
        """An item for each part. Raises `ExtractError`."""
        return list(map(self.make, self._rows(parts)))

    async def aread(self, parts: list[Part]) -> list[Any]:
        """As `read`, making together all the requests that do not wait for another's answer."""
        if not self.is_fetched:
            return self.read(parts)
        return await together(map(self._complete, self._rows(parts), parts))

    def _rows(self, parts: list[Part]) -> list[dict[str, Any]]:
        if not parts:
            return []
        parts[0].reading.count(self.tried, len(parts))
        rows = [self._blank.copy() for _ in parts]
        for name, column in self._columns:
            values = column(parts)
            if name in self.key and len(self.key) == 1 and "" in values:
                label = next(each.label for each in self.fields if each.name == name)
                raise NoMatch(f"{label}: the key is empty on {parts[0].url}, so items would share a row")
            for row, value in zip(rows, values, strict=True):
                row[name] = value
        return rows

    async def _complete(self, row: dict[str, Any], part: Part) -> Any:
        for wave in self._waves:
            known = {**part.reading.params, **row}
            values = await together(read_fetched(each, part, known) for each in wave)
            row.update(zip((each.name for each in wave), values, strict=True))
        return self.make(row)

    def walk(self, above: tuple[Reader, ...] = ()) -> Iterator[Field]:
        """Its fields, and those of the models nested in it."""
        for each in self.fields:
            yield each
            if (nested := each.want.nested) and nested not in (self, *above):
                yield from nested.walk((self, *above))
