"""The text of a rules file: its tables, the line of each key, and `${NAME}` from the environment."""

from __future__ import annotations

import os
import re
import tomllib
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from getgo.errors import UsageError
from getgo.pages.spec.options import at

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_MAY_CLOSE = re.compile(r"""[]}]|"{3}|'{3}""")
# Finding a line parses the file up to it, once for each line that may end a value that spans several.
_MOST_CLOSERS = 1000


def encoding_by_mark(head: bytes) -> str:
    """Windows PowerShell saves `getgo learn > rules.toml` as UTF-16."""
    return "utf-16" if head.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"


def parse(text: str) -> dict[str, Any]:
    """Raises `UsageError`, whose message has the line."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise UsageError("its values are nested too deeply") from None
    except ValueError as error:
        is_backslash = "nescaped" in str(error) or "hex value" in str(error)
        hint = ". Put a regex or a Windows path in 'single quotes'" * is_backslash
        raise UsageError(f"it is not valid TOML: {error}{hint}") from None


def line_of(text: str, path: Sequence[str | int]) -> int | None:
    """The line that sets the key at `path`, or as much of `path` as the file has."""
    lines = text.split("\n")
    wanted = _depth(tomllib.loads(text), path)
    closers = [number for number, line in enumerate(lines, 1) if _MAY_CLOSE.search(line)]
    if not wanted or len(closers) > _MOST_CLOSERS:
        return None

    def is_set_by(count: int) -> bool:
        for end in (count, *(number for number in closers if number > count)):
            with suppress(tomllib.TOMLDecodeError):
                return _depth(tomllib.loads("\n".join(lines[:end])), path) == wanted
        return True

    return bisect_left(range(len(lines)), True, key=is_set_by)


def _depth(table: Any, path: Sequence[str | int]) -> int:
    for depth, key in enumerate(path):
        keys = table if isinstance(table, dict) else range(len(table)) if type(table) is list else ()
        if key not in keys:
            return depth
        table = table[key]
    return len(path)


class Environment:
    """Fills in `${NAME}`, and notes the values that it `used`. `$${NAME}` is those characters."""

    def __init__(self) -> None:
        self.used: dict[str, str] = {}

    def expand(self, value: Any) -> Any:
        """`value` with every string in it filled in. Raises `UsageError` for a variable that is not set."""
        if isinstance(value, str):
            return _VARIABLE.sub(self._fill, value)
        if isinstance(value, list):
            return [self.expand(each) for each in value]
        if isinstance(value, dict):
            return {key: self._expand_at(key, each) for key, each in value.items()}
        return value

    def value_of(self, name: str) -> str:
        """Raises `UsageError`."""
        if name not in os.environ:
            raise UsageError(f"the environment variable {name} is not set")
        return os.environ[name]

    def _expand_at(self, key: str, value: Any) -> Any:
        with at(key):
            return self.expand(value)

    def _fill(self, found: re.Match[str]) -> str:
        escaped, name = found.groups()
        if escaped:
            return found[0][1:]
        return self.used.setdefault(name, self.value_of(name))
