"""JSONPath, as RFC 9535 has it."""

import re
from collections.abc import Iterator
from typing import Any

from getgo.errors import ExtractError, SelectorError

_MEMBERS = re.compile(r"(\$(?:\['\w+'\])*)\[\*\]")


class JSONPath:
    """A compiled query. Raises `SelectorError`."""

    def __init__(self, text: str) -> None:
        # Imported here because it is slow to load, and most crawls read no JSON.
        import jsonpath_rfc9535 as library
        from jsonpath_rfc9535.selectors import NameSelector

        self._refusal = library.JSONPathError
        try:
            self._query = library.compile(text)
        except (library.JSONPathError, RecursionError) as error:
            remedy = "" if text.startswith("$") else f'. It starts with $, as in "$.{text}"'
            raise SelectorError(f"{text!r} is not a JSONPath: {error}{remedy}") from None
        self.text = text
        self.singular = self._query.singular_query()
        """It names one place, so it gives at most one value."""
        steps = [segment.selectors[0] for segment in self._query.segments]
        names = [step.name for step in steps if isinstance(step, NameSelector)]
        self.names = names if self.singular and len(names) == len(steps) else None
        """Its steps, if it is a plain chain of names such as `$.a.b`."""
        self._array = None
        if found := _MEMBERS.fullmatch(str(self._query)):
            self._array = JSONPath(found[1])

    def find(self, data: Any) -> list[Any]:
        """The values that the query selects. Raises `ExtractError` for data that is nested too deeply."""
        # The members of an array are most of what is asked for, and the library would wrap each one.
        if self._array and len(found := self._array.find(data)) == 1 and type(found[0]) is list:
            return found[0]
        try:
            return [node.value for node in self._query.finditer(data)]
        except self._refusal as error:
            raise ExtractError(f"JSONPath {self.text!r}: {error}") from None

    def placed(self, data: Any) -> Iterator[tuple[Any, list[Any]]]:
        """After `find`: each of its values, with the objects and arrays around it, the nearest first."""
        for node in self._query.finditer(data):
            around, above = [], node.parent
            while above is not None:
                around.append(above.value)
                above = above.parent
            yield node.value, around
