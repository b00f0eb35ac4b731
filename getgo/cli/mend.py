"""`getgo mend`: mended rules on standard output, and the evidence on standard error."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from getgo.cli.display import say
from getgo.cli.flags import Sectioned, setting_flags
from getgo.cli.mending import mender_for, show_diff, show_evidence


@click.command("mend", cls=Sectioned)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("output", metavar="OUT")
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--write", is_flag=True, help="Edit FILE, in place of printing.")
@setting_flags()
def mend_command(file: Path, output: str, urls: tuple[str, ...], write: bool, **flags: Any) -> None:
    """Print the rules file FILE with the selectors that a redesign broke relearnt. For a Python file of Page
    classes, print the changed lines.

    It goes by the rows of the last good run into OUT, which is - for standard output. Give the flags that the
    run has. The changes and their evidence go to standard error. If it cannot be sure, it exits 1.
    """
    from getgo.cli.run import run_settings
    from getgo.workbench.program import load_program

    program = load_program(file)
    own = {"name": file.stem} | program.settings
    settings, _ = run_settings(str(file.resolve()), own, flags, output, None, True, [])
    mended = mender_for(program, output, urls, settings).mend()
    is_python = file.suffix.lower() == ".py"
    if write and mended.changes:
        mended.write()
    elif not write:
        click.echo((mended.diff if is_python else mended.text).encode(), nl=False)
    if write or not is_python:
        show_diff(mended)
    show_evidence(mended)
    if not mended.changes:
        say("Nothing to mend: the selectors still give last night's rows.", err=True, bold=True)
    else:
        say(f"Wrote {file}." if write else f"With --write, this goes into {file}.", err=True, bold=True)
