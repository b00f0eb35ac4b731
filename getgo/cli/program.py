"""From FILE and start URLs to the tasks and settings that the engine takes."""

from __future__ import annotations

import os
import sys
from collections.abc import AsyncIterable, AsyncIterator, Callable, Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from getgo.cli.script import Script, fits, made
from getgo.errors import UsageError
from getgo.urls import normalize

if TYPE_CHECKING:
    from getgo.pages.rules import Rules


def load_program(path: Path, *, partly: bool = False) -> Script | Rules:
    """A Python file, by its extension, or else a rules file. Raises `UsageError`."""
    if path.suffix.lower() == ".py":
        return Script(path, partly=partly)
    from getgo.pages.rules import load_rules

    return load_rules(path)


def pages_of(program: Script | Rules, task: str | None) -> Any:
    """What to give a `Scraper`; None if the file is to be run as tasks."""
    if isinstance(program, Script):
        return None if task else program.pages or None
    if task:
        raise UsageError(f"--task is for a Python file, and {program.path} is a rules file")
    return program


def given_urls(arguments: Sequence[str], files: Sequence[str]) -> list[str]:
    """The arguments, and the URLs in `files`; "-" is standard input. Raises `UsageError` for a bad one."""
    urls = [each for each in arguments if each != "-"]
    for url in urls:
        try:
            normalize(url)
        except UsageError as error:
            hint = ". For a file of URLs, write --urls before it" if os.path.isfile(url) else ""
            raise UsageError(f"{error}{hint}") from None
    if sources := dict.fromkeys([*files, *(each for each in arguments if each == "-")]):
        from getgo.pages.starts import read_urls

        for source in sources:
            if source == "-":
                sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")  # type: ignore[union-attr]
            urls += read_urls(sys.stdin if source == "-" else source)
    return urls


def script_tasks(script: Script, urls: Iterable[str] | None, name: str | None) -> Any:
    """The start tasks of a file of task classes: one for each of `urls`, or else the file's own."""
    start = script.start()
    if urls is None and start is None:
        cls = script.task_class(name, None, with_url=False)
        if not fits(cls, with_url=False):
            raise UsageError(f"there is nowhere to start. Give URLs, or set `start = [...]` in {script.path}")
        return made(cls)

    @cache  # Chosen at the first URL, since the file's own start may hold none.
    def taker() -> type:
        cls = script.task_class(name, start, with_url=True)
        if not fits(cls, with_url=True):
            raise UsageError(
                f"{cls.__name__} cannot be made from a URL alone. Make url its one required field, "
                "or give its tasks as `start = [...]`"
            )
        return cls

    return _each(lambda each: made(taker(), url=each) if isinstance(each, str) else each, urls or start)


def _each(make: Callable[[Any], Any], start: Any) -> Any:
    """What is lazy stays lazy."""

    async def arriving() -> AsyncIterator[Any]:
        async for each in start:
            yield make(each)

    if isinstance(start, AsyncIterable):
        return arriving()
    if isinstance(start, str) or not isinstance(start, Iterable):
        return make(start)
    return list(map(make, start)) if isinstance(start, Collection) else map(make, start)
