"""`getgo mend`, the line that suggests it, and how changes are shown."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import paragraph, say
from getgo.cli.flags import FILE, Sectioned, flag_of, setting_flags
from getgo.cli.launch import file_settings
from getgo.installed import without_secrets
from getgo.report import Report
from getgo.settings import Settings
from getgo.windows import command_line
from getgo.workbench.runs import prepare_mend, suggests_redesign

if TYPE_CHECKING:
    from getgo.learn.mending import Mended

_OF_ONE_RUN = {"state", "fresh", "retry_failed", "max_loss", "max_pages", "workers", "repeat", "track"}


@click.command("mend", cls=Sectioned)
@click.argument("file", type=FILE)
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
    from getgo.workbench.program import load_program

    program = load_program(file)
    mended = prepare_mend(program, output, urls, file_settings(file, program, flags, output)).mend()
    is_python = file.suffix.lower() == ".py"
    if write and mended.changes:
        mended.write()
    elif not write:
        click.echo((mended.diff if is_python else mended.text).encode(), nl=False)
    if write or not is_python:
        _show_diff(mended)
    _show_evidence(mended)
    for note in mended.notes:
        paragraph(f"warning: {note}", err=True, fg="yellow")
    if not mended.changes:
        say("Nothing to mend: the selectors still give last night's rows.", err=True, bold=True)
    else:
        say(f"Wrote {file}." if write else f"With --write, this goes into {file}.", err=True, bold=True)


def mend_advice(file: Path, output: str | None, flags: dict[str, Any], report: Report) -> str:
    """The command to try, if the run failed in a way that a redesign would explain."""
    if not suggests_redesign(report):
        return ""
    words, private = ["getgo", "mend", str(file), without_secrets(output or "-")], []
    for setting in fields(Settings):
        flag, value = flag_of(setting.name), flags.get(setting.name)
        if value in (None, ()) or setting.name in _OF_ONE_RUN:
            continue
        if not setting.repr:
            private.append(flag)
        elif isinstance(value, bool):
            words.append(flag if value else f"--no-{flag[2:]}")
        else:
            words += [
                word for each in (value if type(value) is tuple else [value]) for word in (flag, str(each))
            ]
    also = f", with this run's {' and '.join(private)}" if private else ""
    return f"  if the site has a new design, mend the selectors{also}:\n    {command_line(words)}"


def show_adopted(mended: Mended, path: Path) -> None:
    """Say what `getgo run --mend` has changed. Its notes go into the run's report."""
    say(f"The site has changed. The mended rules are in {path}.", err=True, bold=True)
    _show_diff(mended)
    _show_evidence(mended)


def _show_diff(mended: Mended) -> None:
    for line in mended.diff.replace("\r\n", "\n").split("\n")[2:]:
        if line.startswith(("+", "-")):
            say(line, err=True, fg="green" if line[0] == "+" else "red")


def _show_evidence(mended: Mended) -> None:
    for change in mended.changes:
        paragraph(f"{change.label}: {change.evidence}", err=True)
