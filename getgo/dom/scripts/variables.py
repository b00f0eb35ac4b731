"""Finds what a page's scripts assign to a variable."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from turbohtml import Element

from getgo.dom.scripts.literals import GAP, OPAQUE, ends_value, literal_end, read_literal
from getgo.errors import ExtractError, NoMatch, nearest
from getgo.messages.jsondata import read_json

_GLOBALS = ("window", "self", "globalThis")
_ASSIGNED = re.compile(r"(?<![\w$])([\w$]{1,80})\s*=(?![=>])")


def read_variable(name: str, scripts: list[Element], page: str) -> Any:
    """The value of `name`, whose dots may lead to an assignment, into a literal, or both.

    Raises `NoMatch`, or `ExtractError` for a literal that cannot be read.
    """
    path = name.split(".")
    if len(path) > 1 and path[0] in _GLOBALS:
        del path[0]
    problem = ""
    for length in range(len(path), 0, -1):
        variable = ".".join(path[:length])
        try:
            found = _values(variable, scripts)
        except (ValueError, RecursionError) as error:
            raise ExtractError(f"the value of {variable!r} on {page} cannot be read: {error}") from None
        for value in found:
            with suppress(LookupError, TypeError, ValueError):
                for key in path[length:]:
                    value = value[int(key)] if isinstance(value, list) else value[key]
                return value
            problem = problem or f" {variable!r} is there, without {'.'.join(path[length:])!r}."
    if not problem:
        assigned = {each for script in scripts for each in _ASSIGNED.findall(script.text)}
        computed = " It is computed, or set only in a comment or a string." if path[-1] in assigned else ""
        problem = computed or nearest(path[-1], assigned)
    raise NoMatch(f"no script on {page} assigns a literal to {name!r}.{problem}")


def _values(variable: str, scripts: list[Element]) -> list[Any]:
    """The variable's value as a list of one, or an empty list."""
    best: tuple[int, str] | None = None
    for script in scripts:
        source, kind = script.text, (script.attr("type") or "").lower()
        if "json" in kind:
            if script.attr("id") == variable:
                return [read_json(source)]
        elif variable.rpartition(".")[2] in source and not any(word in kind for word in ("template", "html")):
            for depth, literal in _assignments(variable, source):
                # What runs on loading beats what a function may do later; then the last word stands.
                if best is None or depth <= best[0]:
                    best = (depth, literal)
    return [] if best is None else [read_literal(best[1])]


def _assignments(variable: str, source: str) -> Iterator[tuple[int, str]]:
    """Each literal that is assigned to `variable`, with how many braces it is inside."""
    scanner = _scanner(variable)
    depth = place = 0
    while found := scanner.search(source, place):
        place = found.end()
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if found.lastgroup == "assignment":
            start, place = place, literal_end(source, place)
            if place > start and ends_value(source, place):
                yield depth, source[start:place]


@lru_cache(maxsize=256)
def _scanner(variable: str) -> re.Pattern[str]:
    """Matches an assignment, a brace, or a string or comment, so as to step over what is in it."""
    first, *rest = (re.escape(part) for part in variable.split("."))
    member = r"""(?:\.{0}|\[\s*["']{0}["']\s*\])""".format
    target = rf"(?:(?:{'|'.join(_GLOBALS)}){member(first)}|{first}){''.join(map(member, rest))}"
    # As in `a = window.a = {...}`, the value may follow further targets.
    assignment = rf"(?<![\w$.]){target}\s*=(?![=>]){GAP}(?:[\w$.]++\s*=(?![=>]){GAP}){{0,8}}"
    return re.compile(rf"(?P<assignment>{assignment})|[{{}}]|{OPAQUE}", re.S)
