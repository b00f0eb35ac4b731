"""A scraper's file into an output: its run, its mending, and what it left there."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from getgo.errors import ExtractError, GetgoError, NoMatch, UnexpectedPage, UsageError
from getgo.report import CrawlTotals, Report

if TYPE_CHECKING:
    from getgo.learn.mending.api import Mender

SNAPSHOTS = ".getgo/snapshots"
_OF_SELECTORS = (NoMatch.cause, ExtractError.cause, UnexpectedPage.cause)


def run_defaults(output: str) -> dict[str, Any]:
    """The settings that a file's run has unless it says otherwise. Raises as `state_for` does."""
    return {"state": state_for(output), "snapshots": SNAPSHOTS}


def state_for(output: str) -> str | None:
    """Where a crawl into `output` keeps its state by default. Raises `UsageError` for an unknown format."""
    from getgo.installed import is_folder, open_backend
    from getgo.protocols import ExactlyOnce, Journal, SqlAddress, offers

    backend = open_backend(output)
    means = backend.exactly_once() if offers(backend, ExactlyOnce) else None
    if isinstance(means, SqlAddress):
        return output
    if is_folder(output):
        return os.path.join(output, ".getgo", "state")
    return f"{output}.state" if isinstance(means, Journal) else None


def prepare_run(
    program: Any,
    arguments: Sequence[str],
    lists: Sequence[str],
    task: str | None,
    watch: bool,
    settings: dict[str, Any],
) -> Callable[[str | None], Report]:
    """What runs `program` into an output, from the URLs in `arguments` and `lists`. Raises `UsageError`."""
    from getgo.workbench.program import checked_urls, given_urls, own_start, pages_of, script_tasks

    sheets = list(dict.fromkeys([*lists, *(each for each in arguments if each == "-")]))
    urls = checked_urls([each for each in arguments if each != "-"])
    if pages := pages_of(program, task):
        from getgo.pages.api import Scraper

        start = urls or (None if pages is program else own_start(program, bool(sheets)))
        return Scraper(pages, start, inputs=sheets or None, watch=watch, **settings).run
    from getgo.engine import api

    if watch:
        raise UsageError("only a rules file can be watched")
    return partial(
        api.run,
        script_tasks(program, given_urls(urls, sheets, bool(settings.get("repeat"))), task),
        **settings,
    )


def suggests_redesign(report: Report) -> bool:
    """The run failed in a way that a redesign would explain, and there is a baseline to mend from."""
    is_likely = any(map(report.causes.get, _OF_SELECTORS)) or (
        report.problems and report.finished and not report.failed
    )
    return bool(is_likely and report.verdict.has_baseline)


def prepare_mend(program: Any, output: str, urls: Sequence[str], settings: dict[str, Any]) -> Mender:
    """Raises `UsageError`."""
    from getgo.learn.mending.api import Mender
    from getgo.workbench.program import pages_of

    if not (pages := pages_of(program, None)):
        raise UsageError(f"{program.path} has no Page class. Tasks in code have no selectors to mend")
    start = list(urls) or (None if pages is program else program.start())
    return Mender(pages, output, start, settings)


async def crawls_at(where: str, name: str | None) -> list[CrawlTotals]:
    """The crawls of an output or a state, or the one called `name`. Raises `GetgoError` if there is none."""
    from getgo.backends.state import status

    # What is no output may still be a state file or a Redis URL.
    with suppress(UsageError):
        where = state_for(where) or where
    if not (crawls := [each for each in await status(where) if name in (None, each.name)]):
        raise GetgoError(f"there is no crawl{f' named {name!r}' if name else ''} in that state")
    return crawls


async def caveat_on_changes(db: str, name: str | None) -> str | None:
    """Few changes must not look like a quiet night if the crawl broke off, or was not tracked."""
    from getgo.backends.changes import last_tracked
    from getgo.backends.state import status

    crawls = [each for each in await status(db) if name in (None, each.name)]
    tracked, started = await last_tracked(db, name)
    if any(each.name == tracked and each.started > started + 0.001 for each in crawls):
        return f'Warning: the last run of "{tracked}" had no --track, so these changes are an earlier run\'s.'
    last = max(crawls, key=lambda each: each.started, default=None)
    if not (last and (last.failed or last.pending)):
        return None
    return (
        f'Warning: the crawl "{last.name}" is incomplete, with {last.failed:,} failed and {last.pending:,} '
        "pending. Changes may be missing, and no row is marked gone."
    )
