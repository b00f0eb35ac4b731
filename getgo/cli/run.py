"""`getgo run`: a rules file or a Python file, from start to summary."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import paragraph, say
from getgo.cli.flags import Sectioned, setting_flags, settings_from
from getgo.errors import RunFailed, UsageError
from getgo.report import Report
from getgo.windows import close_it, stays_open_elsewhere
from getgo.workbench.runs import prepare_run, run_defaults

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("run", cls=Sectioned)
@click.argument("file", type=FILE)
@click.argument("arguments", metavar="[URL]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .csv, .xlsx, .json, .jsonl, .parquet or .db file, a PostgreSQL URL, or a folder/ for "
    "Markdown files. Unset, items go to standard output as JSON lines.",
)
@click.option(
    "-i",
    "--inputs",
    "--urls",
    "lists",
    metavar="FILE",
    multiple=True,
    help="Start URLs, one on each line; or a CSV, XLSX or JSON lines sheet that fills the start's {names}.",
)
@click.option("--task", metavar="CLASS", help="The task class that takes the start URLs.")
@click.option("--watch", is_flag=True, help="Take new rules when the rules file changes.")
@click.option(
    "--mend", is_flag=True, help="After a redesign, run with mended rules, and leave them beside FILE."
)
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the report as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress, and a summary only of a failed run.")
@setting_flags()
def run_command(
    file: Path,
    arguments: tuple[str, ...],
    output: str | None,
    lists: tuple[str, ...],
    task: str | None,
    watch: bool,
    mend: bool,
    report: Path | None,
    quiet: bool,
    **flags: Any,
) -> None:
    """Run the rules file or Python file FILE.

    URLs replace the file's own start, and - reads them from standard input. Flags win over the file's
    settings. With -o the crawl keeps its state, and the same command resumes it. Defaults are in [brackets].
    """
    from getgo.cli.mending import Unattended, mend_advice
    from getgo.watch.summary import scraper_file
    from getgo.workbench.program import load_program, pages_of

    def settings_for(program: Any) -> tuple[dict[str, Any], _Usher]:
        own = {"name": file.stem} | program.settings
        return run_settings(str(file.resolve()), own, flags, output, report, quiet, [file, *lists])

    settings, usher = settings_for(program := load_program(file))
    if not pages_of(program, task):
        if mend:
            raise UsageError("--mend is for rules and Page classes. Tasks in code have no selectors to mend")
    elif mend:
        night = Unattended(program, output, arguments, settings, watch)
        # A Python file's pipelines must meet the classes of the file that runs.
        settings, usher = settings_for(program := night.program)
        settings = night.adjusted(settings)
    else:
        usher.mend_advice = partial(mend_advice, file, output, flags)
    begin = prepare_run(program, arguments, lists, task, watch, settings)
    scraper_file.set(str(program.path))
    carry_out(partial(begin, output), usher, settings)


def run_settings(
    scraper: str,
    own: dict[str, Any],
    flags: dict[str, Any],
    output: str | None,
    report: Path | None,
    quiet: bool,
    inputs: list[Any],
) -> tuple[dict[str, Any], _Usher]:
    """The defaults, then the scraper's `own` settings, then `flags`. `scraper` names a baseline."""
    from getgo.installed import open_backend
    from getgo.protocols import KeepsBaseline, offers

    defaults = run_defaults(output or "-") | {"progress": True}
    settings = settings_from(flags, defaults | own)
    settings["progress"] &= not quiet
    if settings["state"] in (None, "memory") and not offers(open_backend(output or "-"), KeepsBaseline):
        name = sha256(os.fsencode(scraper)).hexdigest()[:16]
        settings.setdefault("baseline", os.path.join(click.get_app_dir("getgo"), "baselines", name))
    _check_report(report, [output, settings["state"], *inputs])
    usher = _Usher(report)
    settings["plugins"] = (*settings.get("plugins", ()), usher)
    return settings, usher


def carry_out(begin: Callable[[], Report], usher: _Usher, settings: dict[str, Any]) -> None:
    """Run a crawl, and end as the command should."""
    from getgo.watch.summary import summary

    try:
        begin()
    except RunFailed as failed:
        if not (usher.crawl and settings["progress"]):
            paragraph(
                summary(failed.report) if usher.crawl else "Error: " + "\n".join(failed.report.problems),
                err=True,
            )
        raise click.exceptions.Exit(1) from None
    finally:
        usher.advise()


def _check_report(report: Path | None, others: list[Any]) -> None:
    if report is None:
        return
    if report.resolve() in [Path(each).expanduser().resolve() for each in others if each]:
        raise UsageError(
            f"--report would overwrite {report}, which this run needs. Give it a file of its own"
        )
    if stays_open_elsewhere(report):
        raise UsageError(f"{close_it(report)}.")
    if not os.access(report if report.exists() else report.parent, os.W_OK):
        raise UsageError(f"--report cannot write {report}: its folder is missing, or it is read-only")


class _Usher:
    """The plug-in that speaks of the command itself: resuming, the report file, and what to type next."""

    def __init__(self, report_file: Path | None) -> None:
        self.crawl: Crawl | None = None
        self.mend_advice: Callable[[Report], str] | None = None
        self._report_file = report_file

    def on_start(self, crawl: Crawl) -> None:
        from getgo.watch.summary import age

        self.crawl = crawl
        if crawl.report.resumed and (totals := crawl.report.crawl):
            paragraph(
                f'Resuming "{totals.name}", begun {age(totals.started)} (--fresh starts anew).\n'
                f"So far {totals.done:,} done, {totals.failed:,} failed, {totals.pending:,} pending.",
                err=True,
            )

    def on_stop(self, report: Report) -> None:
        if self._report_file:
            self._report_file.write_text(json.dumps(report.as_json(), indent=2) + "\n", encoding="utf-8")

    def advise(self) -> None:
        if self.crawl and self.mend_advice and (advice := self.mend_advice(self.crawl.report)):
            say(advice, err=True)
        if self.crawl and self.crawl.settings.progress and (totals := self.crawl.report.crawl):
            if totals.pending:
                say("The same command goes on from here.", err=True)
            elif totals.failed:
                say("The same command with --retry-failed redoes only the failures.", err=True)
