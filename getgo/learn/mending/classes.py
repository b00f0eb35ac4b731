"""Puts changes into the source of `Page` classes, and leaves the rest of its text as it is."""

from __future__ import annotations

import ast
import inspect
import json
import re
import sys
import tokenize
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from getgo.learn.mending.diagnosis import CannotMend, RuleChange
from getgo.pages.plan import Plan
from getgo.pages.spec import fields as sources
from getgo.pages.spec.options import EMBEDDED, Keys
from getgo.pages.spec.types import Declared, FieldSpec, PageSpec

_FUNCTIONS = ("ajax", "css", "xpath", *EMBEDDED, "json")


class _NotEditable(Exception):
    """The source has no place of its own for a change, or no literal can say it."""


def file_of(plans: Sequence[Plan]) -> Path | None:
    """The file that defines the first of these classes, if it has one."""
    file = getattr(sys.modules.get(plans[0].spec.cls.__module__), "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


class PythonFile:
    """The text of a file of classes."""

    def __init__(self, path: Path) -> None:
        with tokenize.open(path) as source:
            self.encoding = source.encoding.removesuffix("-sig")
        self._path, self.text = path, path.read_bytes().decode(self.encoding)
        # The columns of a syntax tree count bytes.
        self._data = self.text.removeprefix("\ufeff").encode()
        self._tree = ast.parse(self._data.decode())
        self._lines = [0, *(each.end() for each in re.finditer(rb"\r\n?|\n", self._data))]
        self._edits: dict[tuple[int, int], str] = {}
        self._imported: set[str] = set()

    def edited(self, plans: Sequence[Plan], changes: Sequence[RuleChange]) -> str:
        """Raises `CannotMend` for a selector that is not written out in this file."""
        for change in changes:
            try:
                self._apply(change, plans[change.page].spec.cls, change.path)
            except _NotEditable:
                lines = [f"{each.label}: {each.options}" for each in changes]
                why = f"{change.label} is not written out for that page alone in {self._path}. Set by hand:"
                raise CannotMend([why, *lines], misreads=True) from None
        if self._imported:
            first = next(each for each in self._tree.body if isinstance(each, ast.ClassDef))
            imports = [each for each in self._tree.body if isinstance(each, ast.Import | ast.ImportFrom)]
            after = max((each.end_lineno or 0 for each in imports if each.lineno < first.lineno), default=0)
            newline = "\r\n" if "\r\n" in self.text else "\n"
            place = self._lines[after]
            self._edits[place, place] = f"from getgo import {', '.join(sorted(self._imported))}{newline}"
        data = self._data
        for (start, end), text in sorted(self._edits.items(), reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return "\ufeff" * self.text.startswith("\ufeff") + data.decode()

    def _apply(self, change: RuleChange, cls: Any, path: Keys) -> None:
        if len(path) > 2:
            model = next(each.model for each in cls.__declared__.fields if each.name == path[1])
            return self._apply(change, model, path[2:])
        node, names = self._written(cls, path), vars(sys.modules[cls.__module__])
        if path[0] == "follow":
            members = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
            if int(path[1]) >= len(members):
                last, new = members[-1], _python_literal(change.options["css"])
                if last is node:
                    return self._edit(node, f"[{self._source(node)}, {new}]")
                end = self._span(last)[1]
                self._edits[end, end] = self._edits.get((end, end), "") + f", {new}"
                return None
            node = members[int(path[1])]
        if path[0] != "fields" and not isinstance(node, ast.Call) and change.options.keys() == {"css"}:
            return self._edit(node, _python_literal(change.options["css"]))
        return self._call(node, dict(change.options), names)

    def _written(self, cls: Any, path: Keys) -> ast.expr:
        """The expression that declares it, in the class or the nearest base that has one."""
        for base in cls.__mro__:
            is_here = issubclass(base, Declared) and not base.__module__.startswith("getgo.")
            if not (is_here and Path(inspect.getfile(base)) == self._path):
                continue
            found = [
                each
                for each in ast.walk(self._tree)
                if isinstance(each, ast.ClassDef) and each.name == base.__name__
            ]
            for each in (*found[0].keywords, *found[0].body) if len(found) == 1 else ():
                if isinstance(each, ast.keyword) and each.arg == path[0]:
                    return each.value
                if (
                    isinstance(each, ast.AnnAssign)
                    and each.value
                    and ("fields", ast.unparse(each.target)) == path
                ):
                    return each.value
        raise _NotEditable

    def _call(self, node: ast.expr, options: dict[str, Any], names: dict[str, Any]) -> None:
        """A new selector changes one literal. Any other change is a new call, with the keywords that stay."""
        name = next(each for each in _FUNCTIONS if each in options)
        first = options.pop(name)
        call = node if isinstance(node, ast.Call) else ast.Call(ast.Name(""), [], [])
        written = {each.arg: each.value for each in call.keywords}
        keywords = {
            key: self._source(written[key])
            if _stays(key, written.get(key), value)
            else _python_literal(value)
            for key, value in options.items()
        }
        owner, dot, function = ast.unparse(call.func).rpartition(".")
        has_same_keywords = keywords == {key: self._source(each) for key, each in written.items()}
        if function == name and call.args and has_same_keywords:
            return self._edit(call.args[0], _python_literal(first))
        if not dot and names.get(name) is not getattr(sources, name):
            if name in names:
                raise _NotEditable
            self._imported.add(name)
        arguments = [] if first is True else [_python_literal(first)]
        arguments += [f"{key}={each}" for key, each in keywords.items()]
        return self._edit(node, f"{owner}{dot}{name}({', '.join(arguments)})")

    def _edit(self, node: ast.expr, text: str) -> None:
        if self._edits.setdefault(self._span(node), text) != text:
            raise _NotEditable

    def _span(self, node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset
        first, last = self._lines[node.lineno - 1], self._lines[node.end_lineno - 1]
        return first + node.col_offset, last + node.end_col_offset

    def _source(self, node: ast.expr) -> str:
        return self._data[slice(*self._span(node))].decode()


def _stays(key: str, written: ast.expr | None, value: Any) -> bool:
    """Whether a keyword's source is still right. Of those that are not literals, only `re` is relearnt."""
    if isinstance(written, ast.Constant) and key != "default":
        return bool(written.value == value)
    return written is not None and (key != "re" or type(value) is not str)


def _python_literal(value: Any) -> str:
    if type(value) is not str:
        try:
            ast.literal_eval(repr(value))
        except (ValueError, SyntaxError):
            raise _NotEditable from None
        return repr(value)
    if "\\" in value and value.isprintable() and '"' not in value and not value.endswith("\\"):
        return f'r"{value}"'
    return json.dumps(value, ensure_ascii=False) if value.isprintable() and '"' not in value else repr(value)


def changed_spec(spec: PageSpec, path: Keys, options: Any) -> PageSpec:
    """What the checked spec of a class will be once its source has the change. It is only for a digest."""
    role = str(path[0])
    if role == "follow":
        new, at = replace(spec.follow[0], options=options | {"follow": True}), int(path[1])
        return replace(spec, follow=(*spec.follow[:at], new, *spec.follow[at + 1 :]))
    if role != "fields":
        return replace(spec, **{role: replace(getattr(spec, role), options=options)})

    def changed(field: FieldSpec) -> FieldSpec:
        if not path[2:]:
            return replace(field, options=options)
        model = changed_spec(field.model.__declared__, path[2:], options)
        stand_in = type(field.model.__name__, (Declared,), {"__declared__": model})
        return replace(field, type=replace(field.type, kind=stand_in))

    return replace(
        spec, fields=tuple(changed(each) if each.name == path[1] else each for each in spec.fields)
    )
