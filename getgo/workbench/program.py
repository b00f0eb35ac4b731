"""From FILE and start URLs to the tasks and settings that the engine takes."""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from getgo.errors import UsageError
from getgo.frontier.seeds import lazily
from getgo.urls import normalize
from getgo.workbench.script import Script, fits, made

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


def checked_urls(urls: list[str]) -> list[str]:
    """The URLs on the command line. Raises `UsageError` for a bad one, unless a sheet is to fill it in."""
    for url in urls:
        try:
            normalize(url if "{" not in url else "http://filled.test/")
        except UsageError as error:
            hint = ". For a file of URLs, write --urls before it" if os.path.isfile(url) else ""
            raise UsageError(f"{error}{hint}") from None
    return urls


def given_urls(urls: list[str], sheets: Sequence[str], repeated: bool) -> Iterable[str] | None:
    """For task classes: `urls`, and those in `sheets`; None if there are none. Raises `UsageError`."""
    if not sheets:
        return urls or None
    from getgo.pages.sheets.files import MOST_LISTED, read_urls

    urls = [*urls, *(url for each in sheets for url in read_urls(each))]
    return iter(urls) if len(urls) > MOST_LISTED and not repeated else urls


def own_start(script: Script, has_sheets: bool) -> Any:
    """The start of a file of pages. Sheets take its place, unless it has `{names}` for them to fill."""
    from getgo.pages.starts import templates_among

    start = script.start()
    return start if not has_sheets or (isinstance(start, Collection) and templates_among(start)[0]) else None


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

    def make(each: Any) -> Any:
        return made(taker(), url=each) if isinstance(each, str) else each

    starts = urls or start
    is_single = isinstance(starts, str) or not isinstance(starts, Iterable | AsyncIterable)
    return make(starts) if is_single else lazily(make, starts)
