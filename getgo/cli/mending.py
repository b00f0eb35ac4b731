"""Mending as the commands do it: the line that suggests it, `getgo run --mend`, and how changes are shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from getgo.cli.display import paragraph, say
from getgo.errors import UsageError
from getgo.installed import without_secrets
from getgo.report import Report
from getgo.settings import Settings
from getgo.windows import command_line
from getgo.workbench.runs import prepare_mend, suggests_redesign

if TYPE_CHECKING:
    from getgo.learn.mending import Mended
    from getgo.learn.mending.api import Mender

_OF_ONE_RUN = {"state", "fresh", "retry_failed", "max_loss", "max_pages", "workers", "repeat", "track"}


def mend_advice(file: Path, output: str | None, flags: dict[str, Any], report: Report) -> str:
    """The command to try, if the run failed in a way that a redesign would explain."""
    if not suggests_redesign(report):
        return ""
    words, private = ["getgo", "mend", str(file), without_secrets(output or "-")], []
    for setting in fields(Settings):
        flag, value = "--" + setting.name.replace("_", "-"), flags.get(setting.name)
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
    also = f", with this run's {' and '.join(private)}" * bool(private)
    return f"  if the site has a new design, mend the selectors{also}:\n    {command_line(words)}"


class Unattended:
    """Chooses the `program` of a run with `--mend`, and is its plug-in. Raises `CannotMend` and `UsageError`.

    The rules are checked before the run, since a failed run's rows would stay in a database or a pipe.
    """

    def __init__(
        self, own: Any, output: str | None, arguments: Sequence[str], settings: dict[str, Any], watch: bool
    ) -> None:
        from getgo.learn.mending import CannotMend
        from getgo.workbench.program import load_program

        if watch or settings.get("repeat"):
            raise UsageError(
                "--mend checks the rules once, as a run begins, so it cannot go with --watch or --repeat"
            )
        if output in (None, "-") and not settings.get("baseline"):
            raise UsageError("--mend cannot read a baseline in the state. Give --baseline FILE, or an output")
        self.program, self._notes, self._is_new = own, list[str](), False
        self._beside = beside = own.path.with_name(f"{own.path.stem}.mended{own.path.suffix}")
        digest = sha256(own.path.read_bytes()).hexdigest()[:16]
        stamp = f"# Mended by getgo from the file whose SHA-256 begins {digest}."
        urls = [each for each in arguments if each != "-"]
        # Once the user's file has been edited, what was mended from it is out of date.
        if beside.is_file() and stamp.encode() in beside.read_bytes():
            self.program = load_program(beside)
        elif beside.is_file():
            self._notes.append(f"{beside} is out of date, since {own.path} has been edited. Delete it.")
        mender = mender_for(self.program, output or "-", urls, settings)
        try:
            mended = mender.mend() if mender.has_baseline else None
        except CannotMend as error:
            if error.misreads and settings.get("max_loss") != 1:
                advice = (
                    "Nothing was run, since the rules would give wrong values. --max-loss 1 runs them anyway."
                )
                raise CannotMend([*error.reasons, advice]) from None
            self._notes, mended = self._notes + [f"not mended: {each}" for each in error.reasons], None
        if mended and mended.changes:
            self._adopt(mended, stamp)
        self._notes += mended.notes if mended else []
        if self.program is not own:
            self._notes.append(
                f"the site has changed, so this run read it with {beside} in place of {own.path}."
            )

    def adjusted(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings of the run. What an unfinished crawl has stored was read with the broken rules."""
        anew = {"fresh": True, "retry_failed": False} if self._is_new else {}
        return settings | anew | {"plugins": (*settings["plugins"], self)}

    def review(self, report: Report) -> None:
        report.warnings += self._notes

    def _adopt(self, mended: Mended, stamp: str) -> None:
        from getgo.workbench.program import load_program

        newline = "\r\n" if "\r\n" in mended.text else "\n"
        ending = newline * (not mended.text.endswith("\n")) + stamp + newline
        replace(mended, text=mended.text + ending * (stamp not in mended.text)).write(self._beside)
        say(f"The site has changed. The mended rules are in {self._beside}.", err=True, bold=True)
        show_diff(mended)
        show_evidence(replace(mended, notes=()))
        self.program, self._notes, self._is_new = load_program(self._beside), [], True


def mender_for(program: Any, output: str, urls: Sequence[str], settings: dict[str, Any]) -> Mender:
    # The last plug-in speaks for the command's own run.
    return prepare_mend(program, output, urls, settings | {"plugins": settings["plugins"][:-1]})


def show_diff(mended: Mended) -> None:
    for line in mended.diff.splitlines()[2:]:
        if line[0] in "+-":
            say(line, err=True, fg="green" if line[0] == "+" else "red")


def show_evidence(mended: Mended) -> None:
    for change in mended.changes:
        paragraph(f"{change.label}: {change.evidence}", err=True)
    for note in mended.notes:
        paragraph(f"warning: {note}", err=True, fg="yellow")
