"""A model, compiled: its fields, and the order in which they can be read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from getgo.errors import UsageError
from getgo.pages.field import Field
from getgo.pages.options import at
from getgo.pages.part import Part, together
from getgo.pages.raw import check_names


class Reader:
    """Reads one item from a part. It exists before its fields, so that one of them can nest it."""

    def __init__(self, make: Callable[[dict[str, Any]], Any]) -> None:
        self.make = make
        self.fields: Sequence[Field] = ()
        self.is_late = False
        """A field needs requests of its own."""
        self._waves: list[list[Field]] = []

    def define(self, fields: Sequence[Field], params: Collection[str] | None) -> None:
        """Raises `UsageError` for `ajax` templates that name no field, or that need each other."""
        self.fields = fields
        self.is_late = any(each.is_late for each in fields)
        named = {each.name: each for each in fields}
        late = {each.name: each.ajax.names if each.ajax else [] for each in fields if each.is_late}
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

    def read(self, part: Part) -> Any:
        """The item. Raises `ExtractError`."""
        return self.make({each.name: each.read(part) for each in self.fields})

    async def aread(self, part: Part) -> Any:
        """As `read`, making together all the requests that do not wait for another's answer."""
        values = {each.name: None if each.is_late else each.read(part) for each in self.fields}
        for wave in self._waves:
            known = {**part.reading.params, **values}
            results = await together(each.aread(part, known) for each in wave)
            values.update(zip((each.name for each in wave), results, strict=True))
        return self.make(values)

    def walk(self, above: tuple[Reader, ...] = ()) -> Iterator[Field]:
        """Its fields, and those of the models nested in it."""
        for each in self.fields:
            yield each
            if (nested := each.want.nested) and nested not in (self, *above):
                yield from nested.walk((self, *above))
