"""Mending before a run, with nobody there to look: the mended rules go beside the user's file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from getgo.errors import UsageError
from getgo.learn.mending import CannotMend, Mended
from getgo.report import Report
from getgo.workbench.program import load_program
from getgo.workbench.runs import prepare_mend


class Unattended:
    """Chooses the `program` of a run with `--mend`, and is its plug-in. Raises `CannotMend` and `UsageError`.

    The rules are checked before the run, since a failed run's rows would stay in a database or a pipe.
    """

    def __init__(
        self, own: Any, output: str | None, arguments: Sequence[str], settings: dict[str, Any], watch: bool
    ) -> None:
        if watch or settings.get("repeat"):
            raise UsageError(
                "--mend checks the rules once, as a run begins, so it cannot go with --watch or --repeat"
            )
        if output in (None, "-") and not settings.get("baseline"):
            raise UsageError("--mend cannot read a baseline in the state. Give --baseline FILE, or an output")
        self.program, self._notes = own, list[str]()
        self.mended: Mended | None = None
        """What was mended just now, if anything."""
        beside = own.path.with_name(f"{own.path.stem}.mended{own.path.suffix}")
        digest = sha256(own.path.read_bytes()).hexdigest()[:16]
        stamp = f"# Mended by getgo from the file whose SHA-256 begins {digest}."
        urls = [each for each in arguments if each != "-"]
        # Once the user's file has been edited, what was mended from it is out of date.
        if beside.is_file() and stamp.encode() in beside.read_bytes():
            self.program = load_program(beside)
        elif beside.is_file():
            self._notes.append(f"{beside} is out of date, since {own.path} has been edited. Delete it.")
        mender = prepare_mend(self.program, output or "-", urls, settings)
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
            _stamped(mended, stamp).write(beside)
            self.program, self.mended, self._notes = load_program(beside), mended, []
        self._notes += mended.notes if mended else []
        if self.program is not own:
            self._notes.append(
                f"the site has changed, so this run read it with {beside} in place of {own.path}."
            )

    def adjusted(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings of the run. What an unfinished crawl has stored was read with the broken rules."""
        anew = {"fresh": True, "retry_failed": False} if self.mended else {}
        return settings | anew | {"plugins": (*settings.get("plugins", ()), self)}

    def review(self, report: Report) -> None:
        report.warnings += self._notes


def _stamped(mended: Mended, stamp: str) -> Mended:
    """With the comment that says which file it was mended from."""
    if stamp in mended.text:
        return mended
    newline = "\r\n" if "\r\n" in mended.text else "\n"
    text = mended.text if mended.text.endswith("\n") else mended.text + newline
    return replace(mended, text=text + stamp + newline)
