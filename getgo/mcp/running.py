"""The tools that work on a crawl and its output: `run`, `mend`, `status` and `changes`."""

import asyncio
import dataclasses
import os
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from getgo.backends.changes import changes
from getgo.counts import SkipKind
from getgo.errors import RunFailed, UsageError
from getgo.installed import scheme_of
from getgo.items.shape import fields_of
from getgo.learn.mending import CannotMend
from getgo.mcp.answers import ChangesAnswer, MendAnswer, Row, RunAnswer, StatusAnswer
from getgo.mcp.call import Call
from getgo.mcp.limits import PathUse
from getgo.mcp.looking import MoreSettings, Offset
from getgo.pages.rules import Rules
from getgo.report import Failure, Report
from getgo.windows import command_line
from getgo.workbench.program import checked_urls
from getgo.workbench.runs import (
    caveat_on_changes,
    crawls_at,
    prepare_mend,
    prepare_run,
    run_defaults,
    suggests_redesign,
)
from getgo.workbench.script import Script

_Output = Annotated[str, Field(description="The output that was given to run.")]
_Name = Annotated[str | None, Field(description="The crawl's name: its rules file without .toml.")]
_Urls = Annotated[list[str] | None, Field(description="Start URLs, in place of the rules' own.")]


def run_tool(
    call: Call,
    file: Annotated[str, Field(description="The rules file, such as shop.toml.")],
    output: Annotated[str, Field(description="A .csv, .xlsx, .json, .jsonl, .parquet or .db (SQLite) file.")],
    rules: Annotated[str | None, Field(description="Save this text as file first.")] = None,
    replace: Annotated[
        bool, Field(description="Replace other rules, or an output that no run wrote.")
    ] = False,
    urls: _Urls = None,
    inputs: Annotated[
        str | None, Field(description="A file of start URLs, or a sheet that fills the start's {names}.")
    ] = None,
    max_pages: Annotated[int | None, Field(description="Stop after this many pages. 0 only saves.")] = None,
    max_seconds: Annotated[float | None, Field(gt=0, description="Stop after this long.")] = None,
    track: Annotated[
        bool | None, Field(description="Record changed rows, for changes. Needs .db, on every run.")
    ] = None,
    fresh: Annotated[bool | None, Field(description="Start anew, in place of resuming.")] = None,
    retry_failed: Annotated[bool | None, Field(description="Redo only the last crawl's failures.")] = None,
    settings: MoreSettings = None,
) -> RunAnswer:
    """Crawl with a rules file into an output. Given `rules`, it saves them as `file` first.

    A crawl that was stopped or cancelled goes on when you call again. A finished one runs anew, and is
    compared with the last good run: if the site has changed or blocks it, this fails and the good data stays.
    The data is whole only if `ok` and `finished`. `command`, in the working folder, runs it with no model.
    """
    program, location = call.program(file, rules), call.limits.location(output)
    named = {"max_pages": max_pages, "track": track, "fresh": fresh, "retry_failed": retry_failed}
    chosen = call.settings(settings, _own_settings(call, program, location), **named)
    chosen["plugins"] = (*chosen.get("plugins", ()), call.steering)
    sheets = [call.limits.path(inputs, PathUse.READ)] if inputs else []
    state = chosen["state"] or ""
    if os.path.isfile(location) and not (replace or os.path.exists(state) or scheme_of(state)):
        raise UsageError(
            f"{output} exists, and has no crawl's state. Choose another name, or pass replace: true"
        )
    if rules is not None and call.save(file, rules, may_replace=replace):
        # What an unfinished crawl has stored was read with other rules.
        chosen |= {"fresh": True, "retry_failed": False}
    begin = prepare_run(program, checked_urls(urls or []), sheets, None, False, chosen)
    call.steering.stop_after(max_seconds)
    try:
        report = begin(location)
    except RunFailed as failed:
        report = failed.report
    answer = _told(report)
    answer.items = [fields_of(each) for each in call.steering.items]
    words = ["getgo", "run", file, *(urls or ()), "-o", output, *["-i", inputs or ""] * bool(inputs)]
    answer.command = command_line([*words, *["--track"] * bool(track)])
    if settings:
        answer.advice.append("command lacks this call's settings. Put those that it needs in the rules.")
    return answer


def mend_tool(
    call: Call,
    file: Annotated[str, Field(description="The rules file.")],
    output: _Output,
    write: Annotated[bool, Field(description="Put the mended rules in the file.")] = False,
    urls: _Urls = None,
    settings: MoreSettings = None,
) -> MendAnswer:
    """Relearn the selectors that a redesign broke, from the rows of the last good run into `output`.

    Use it when rules that worked now fail. It proves each change on the live pages, and fails if it cannot be
    sure. With `write`, call `run` next.
    """
    program, location = call.program(file), call.limits.location(output)
    chosen = call.settings(settings, _own_settings(call, program, location))
    try:
        mended = prepare_mend(program, location, urls or (), chosen).mend()
    except CannotMend as error:
        advice = (
            "Look at the page with get. If it has the data, learn new rules and run them with replace: true."
        )
        return MendAnswer(errors=error.reasons, advice=[advice])
    answer = MendAnswer(changed=bool(mended.changes), warnings=list(mended.notes))
    answer.evidence = [f"{each.label}: {each.evidence}" for each in mended.changes]
    if not mended.changes:
        answer.advice.append("Nothing to mend: the selectors still give the last good run's rows.")
    elif write:
        mended.write()
        answer.diff, answer.written = mended.diff, True
        answer.advice.append("Call run with fresh: true.")
    else:
        answer.diff, answer.rules = mended.diff, mended.text
        answer.advice.append("The file is unchanged. To change it, call again with write: true.")
    return answer


def status_tool(call: Call, output: _Output, name: _Name = None) -> StatusAnswer:
    """Show how far the crawl into `output` has come, and what failed, while it runs or after."""
    location = call.limits.location(output)
    return StatusAnswer(
        crawls=[
            {"name": each.name, "started": datetime.fromtimestamp(int(each.started), UTC)}
            | {"done": each.done, "failed": each.failed, "skipped": each.skipped, "pending": each.pending}
            | {"item_count": each.items, "failures": _by_cause(each.failures)}
            for each in asyncio.run(crawls_at(location, name))
        ]
    )


def changes_tool(
    call: Call,
    output: _Output,
    kind: Annotated[Literal["new", "changed", "gone"] | None, Field(description="List only these.")] = None,
    name: _Name = None,
    offset: Offset = 0,
) -> ChangesAnswer:
    """List the rows that were new, changed or gone in the last `run` with `track` into a database."""
    location = call.limits.location(output)
    found = asyncio.run(changes(location, name))
    counts, listed = (
        Counter(each.kind for each in found),
        [each for each in found if kind in (None, each.kind)],
    )
    answer = ChangesAnswer(new=counts["new"], changed=counts["changed"], gone=counts["gone"])
    answer.total, answer.offset = len(listed), offset
    answer.changes = [
        {"kind": each.kind, "table": each.table, "key": each.key, "old": each.old, "new": each.new}
        for each in listed[offset:]
    ]
    answer.warnings = list(filter(None, [asyncio.run(caveat_on_changes(location, name))]))
    return answer


def _own_settings(call: Call, program: Rules | Script, location: str) -> dict[str, Any]:
    """Those of `getgo run`, so that it shares a crawl's state and baseline with the tools."""
    defaults = run_defaults(location)
    call.limits.path(defaults["snapshots"], PathUse.RECEIVED)
    return defaults | {"name": program.path.stem} | program.settings


def _told(report: Report) -> RunAnswer:
    whole = report.crawl or report
    answer = RunAnswer(finished=report.finished, resumed=report.resumed)
    # Failures and warnings have fields of their own.
    answer.summary = dataclasses.replace(report, causes=Counter(), problems=[], warnings=[]).summary()
    answer.done, answer.failed, answer.skipped = whole.done, whole.failed, whole.skipped
    answer.pending, answer.item_count, answer.warnings = report.pending, whole.items, report.warnings
    answer.fill_rates = report.fill_rates
    answer.failures = _by_cause(report.failures or whole.failures)
    if not report.ok:
        answer.errors = report.problems + [each.pop("message") for each in answer.failures] or [
            answer.summary
        ]
    # A run skips a private address, which for a start leaves the data short.
    answer.errors += [
        f"{each.url} was not fetched: {each.reason}"
        for each in report.skips
        if each.kind is SkipKind.PRIVATE and not each.referer
    ]
    if suggests_redesign(report):
        answer.advice.append(
            "If the site has a new design, call mend. Accepting the loss would replace good data, so look at "
            "the page with get first."
        )
    elif whole.failed:
        answer.advice.append("try shows why a snapshot fails. retry_failed: true redoes only the failures.")
    if report.pending:
        answer.advice.append("The crawl is unfinished. Call run again to go on from here.")
    return answer


def _by_cause(failures: Sequence[Failure]) -> list[Row]:
    """For each cause, how many are listed, and the first."""
    firsts = {each.cause: each for each in reversed(failures)}
    return [
        {"cause": cause, "count": count}
        | {name: getattr(firsts[cause], name) for name in ("url", "message", "snapshot", "referer")}
        for cause, count in Counter(each.cause for each in failures).most_common()
    ]
