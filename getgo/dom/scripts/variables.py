"""Finds the value that a page's scripts leave in a variable."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from turbohtml import Element

from getgo.dom.scripts.literals import read_literal
from getgo.dom.scripts.writes import GLOBALS, Effect, Write, find_writes
from getgo.errors import ExtractError, NoMatch, nearest
from getgo.messages.jsondata import read_json

_ASSIGNED = re.compile(r"(?<![\w$])([\w$]{1,80})\s*=(?![=>])")
_UNKNOWN = object()
"""Stands for a value, or for the rest of a list, that only running the script would give."""


def read_variable(name: str, scripts: list[Element], page: str) -> Any:
    """The value of `name`, whose dots may lead to an assignment, into a literal, or both.

    Raises `NoMatch`, or `ExtractError` for a literal that cannot be read or that is changed by computing.
    """
    path = name.split(".")
    if len(path) > 1 and path[0] in GLOBALS:
        del path[0]
    try:
        known = _from_json(path, scripts) or _from_code(path, scripts)
        if known is None:
            assigned = {each for script in scripts for each in _ASSIGNED.findall(script.text)}
            computed = (
                " It is computed, or set only in a comment or a string." if path[-1] in assigned else ""
            )
            problem = computed or nearest(path[-1], assigned)
        else:
            depth, value = known
            with suppress(LookupError):
                value = _member(value, path[depth:])
                if (place := _unknown_in(value)) is None:
                    return value
                remedy = "Ask for another member by its dotted name, or render" if place else "Render"
                raise ValueError(
                    f"a script changes {'.'.join([*path, *place])!r} in a way that only running it "
                    f"would show. {remedy} the page"
                )
            problem = f" {'.'.join(path[:depth])!r} is there, without {'.'.join(path[depth:])!r}."
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise ExtractError(f"the value of {name!r} on {page} cannot be read: {error}") from None
    raise NoMatch(f"no script on {page} assigns a literal to {name!r}.{problem}")


def _from_json(path: list[str], scripts: list[Element]) -> tuple[int, Any] | None:
    """How many steps of `path` are the id of a JSON script, and its value."""
    named = {
        each.attr("id"): each for each in reversed(scripts) if "json" in (each.attr("type") or "").lower()
    }
    for depth in range(len(path), 0, -1):
        if script := named.get(".".join(path[:depth])):
            return depth, read_json(script.text)
    return None


def _from_code(path: list[str], scripts: list[Element]) -> tuple[int, Any] | None:
    """How many steps of `path` lead to a literal, and its value after the writes that bear on `path`."""
    sources = [
        each.text for each in scripts if not re.search("(?i)json|template|html", each.attr("type") or "")
    ]
    variable, *wanted = path
    writes = [
        write
        for write in find_writes(variable, sources)
        if all(step in (None, key) for step, key in zip(write.path, wanted, strict=False))
    ]
    starts = [
        write
        for write in writes
        if write.literal and write.effect is not Effect.PUSH and list(write.path) == wanted[: len(write.path)]
    ]
    if not starts:
        return None
    # What runs on loading beats what may run later, and the page's variable beats a function's own.
    surest = min(reversed(starts), key=lambda each: (len(each.scope.conditions), each.scope.owner != 0)).scope
    writes = [write for write in writes if write.scope.owner == surest.owner]
    sure = [write for write in writes if write.scope.conditions <= surest.conditions]
    unsure = [write for write in writes if not write.scope.conditions <= surest.conditions]
    if variable == "dataLayer":
        # Google's tag manager logs events here for as long as a page is open.
        unsure = [write for write in unsure if write.effect is not Effect.PUSH]
    uses = Counter(re.findall(r"[\w$]+", " ".join(sources)) if any(w.scope.named for w in unsure) else ())
    top: dict[str, Any] = {}
    for write in sure:
        _apply(top, write, wanted, True)
    for write in unsure:
        if all(uses[name] > 1 or number in surest.conditions for number, name in write.scope.named):
            _apply(top, write, wanted, False)
    depth = min(len(write.path) for write in starts if write.scope.owner == surest.owner)
    try:
        return depth + 1, _member(top, ["", *wanted[:depth]])
    except LookupError:
        return None


def _apply(top: dict[str, Any], write: Write, wanted: list[str], is_sure: bool) -> None:
    """Make `write` to the variable, which is `top[""]`."""
    path, effect = write.path, write.effect
    value = _UNKNOWN if write.literal is None else read_literal(write.literal)
    if None in path:
        # Any member may be meant.
        path, effect, value = path[: path.index(None)], Effect.SET, _UNKNOWN
    holder: Any = top
    key: Any = ""
    for depth, step in enumerate(path):
        inner = holder.setdefault(key, {}) if isinstance(holder, dict) else holder[key]
        if inner is _UNKNOWN and is_sure and len(path) <= len(wanted):
            # What is asked for is set outright, whatever holds it.
            inner = holder[key] = {}
        if isinstance(inner, dict):
            # Trackers add members of their own. Leaving one out makes no other wrong.
            if inner and step not in inner and depth >= len(wanted) and (value is _UNKNOWN or not is_sure):
                return
            holder, key = inner, step
        elif isinstance(inner, list) and step and step.isdecimal() and int(step) <= len(inner):
            if _is_open(inner) and int(step) >= len(inner) - 1:
                return
            inner += [None] * (int(step) == len(inner))
            holder, key = inner, int(step)
        else:
            holder[key] = _UNKNOWN
            return
    old = holder.get(key) if isinstance(holder, dict) else holder[key]
    if effect is Effect.PUSH:
        if isinstance(old, list) and not _is_open(old):
            old.append(value if is_sure else _UNKNOWN)
    elif not (effect is Effect.DEFAULT and (old or isinstance(old, list | dict))):
        holder[key] = value if is_sure or old == value else _UNKNOWN


def _is_open(members: list[Any]) -> bool:
    return bool(members) and members[-1] is _UNKNOWN


def _member(value: Any, path: Sequence[str]) -> Any:
    """Raises `LookupError`."""
    for key in path:
        if isinstance(value, list) and re.fullmatch("-?[0-9]+", key):
            value = _UNKNOWN if _is_open(value) and not 0 <= int(key) < len(value) else value[int(key)]
        elif isinstance(value, dict):
            value = value[key]
        elif value is not _UNKNOWN:
            raise LookupError(key)
    return value


def _unknown_in(value: Any) -> list[str] | None:
    """The steps to the first part of `value` that is not known."""
    if isinstance(value, list | dict):
        for key, member in enumerate(value) if isinstance(value, list) else value.items():
            if (place := _unknown_in(member)) is not None:
                return [str(key), *place]
    return [] if value is _UNKNOWN else None
