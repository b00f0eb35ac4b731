"""`getgo run`: a rules file or a Python file, from start to summary."""

from __future__ import annotations

import gc
from functools import partial
from pathlib import Path
from typing import Any

import click

from getgo.cli.flags import FILE, Sectioned, setting_flags
from getgo.cli.launch import Launch, file_settings
from getgo.errors import UsageError
from getgo.workbench.runs import prepare_run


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
    from getgo.cli.mend import mend_advice, show_adopted
    from getgo.watch.summary import scraper_file
    from getgo.workbench.program import load_program, pages_of

    # The libraries stay to the end, so the collector need not look through them, now or at exit.
    if not gc.get_freeze_count():
        gc.freeze()
    settings = file_settings(file, program := load_program(file), flags, output)
    launch = Launch(report, quiet, [output, settings["state"], file, *lists])
    if not pages_of(program, task):
        if mend:
            raise UsageError("--mend is for rules and Page classes. Tasks in code have no selectors to mend")
    elif mend:
        from getgo.workbench.unattended import Unattended

        night = Unattended(program, output, arguments, settings, watch)
        if night.mended:
            show_adopted(night.mended, night.program.path)
        # A Python file's pipelines must meet the classes of the file that runs.
        settings = night.adjusted(file_settings(file, program := night.program, flags, output))
    else:
        launch.mend_advice = partial(mend_advice, file, output, flags)
    begin = prepare_run(program, arguments, lists, task, watch, launch.adjusted(settings))
    scraper_file.set(str(program.path))
    launch.run(partial(begin, output))
