"""JSON-LD, as sites really write it."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from turbohtml import Element

from getgo.dom.scripts.literals import read_literal
from getgo.errors import ExtractError

log = logging.getLogger("getgo")

_WRAPPER = re.compile(r"(?://|/\*)?\s*(?:<!\[CDATA\[|<!--)(?:\s*\*/)?")


def read_json_ld(scripts: list[Element], wanted: str | None, page: str) -> list[dict[str, Any]]:
    """The top-level objects, or every object of the `wanted` type.

    A broken block raises `ExtractError` if nothing else was found, and is otherwise logged.
    """
    blocks, problem = [], None
    for script in scripts:
        if (script.attr("type") or "").partition(";")[0].strip().lower() == "application/ld+json":
            try:
                blocks.append(_read_block(script.text.strip()))
            except (ValueError, RecursionError) as error:
                problem = f"a JSON-LD block on {page} cannot be read: {error}"
    found = [each for each in _objects(blocks, deep=wanted is not None) if not wanted or _is_a(each, wanted)]
    if problem and not found:
        raise ExtractError(problem)
    if problem:
        log.warning(problem)
    return found


def _read_block(source: str) -> Any:
    if _WRAPPER.match(source):
        source = _WRAPPER.sub("", source, count=1).rstrip("*/ \t\n").removesuffix("]]>").removesuffix("-->")
    source = source.rstrip("*/; \t\n").strip()
    if source and not source.startswith(("{", "[", "/")):
        raise ValueError("it is not an object or a list")
    return read_literal(source) if source else []


def _objects(blocks: list[Any], deep: bool) -> Iterator[dict[str, Any]]:
    stack = blocks[::-1]
    while stack:
        value = stack.pop()
        if isinstance(value, list):
            stack += reversed(value)
        elif isinstance(value, dict):
            if "@graph" not in value or "@type" in value:
                yield value
            stack.append(list(value.values()) if deep else value.get("@graph"))


def _is_a(thing: dict[str, Any], wanted: str) -> bool:
    types = thing.get("@type")
    return any(
        wanted in (name, re.split("[/:#]", name)[-1])
        for name in (types if isinstance(types, list) else [types])
        if isinstance(name, str)
    )
