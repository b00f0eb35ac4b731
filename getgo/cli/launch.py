"""What the commands that crawl share: their settings, the report file, and how they end."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import paragraph, say
from getgo.cli.flags import settings_from
from getgo.errors import RunFailed, UsageError
from getgo.report import Report
from getgo.windows import close_it, stays_open_elsewhere
from getgo.workbench.runs import run_defaults

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl


def file_settings(file: Path, program: Any, flags: dict[str, Any], output: str | None) -> dict[str, Any]:
    """As `run_settings`, for the `program` that was loaded from `file`, or mended from it."""
    return run_settings(str(file.resolve()), {"name": file.stem} | program.settings, flags, output)


def run_settings(
    scraper: str, own: dict[str, Any], flags: dict[str, Any], output: str | None
) -> dict[str, Any]:
    """The defaults, then the scraper's `own` settings, then `flags`. `scraper` names a baseline."""
    from getgo.installed import open_backend
    from getgo.protocols import KeepsBaseline, offers

    settings = settings_from(flags, run_defaults(output or "-") | {"progress": True} | own)
    if settings["state"] in (None, "memory") and not offers(open_backend(output or "-"), KeepsBaseline):
        name = sha256(os.fsencode(scraper)).hexdigest()[:16]
        settings.setdefault("baseline", os.path.join(click.get_app_dir("getgo"), "baselines", name))
    return settings


class Launch:
    """One command's run. As its plug-in, it speaks of resuming, and writes the report file.

    Raises `UsageError` if that file cannot be written, or is one of the `needed` files.
    """

    def __init__(self, report_file: Path | None, quiet: bool, needed: list[Any]) -> None:
        if report_file:
            _check_report(report_file, needed)
        self.mend_advice: Callable[[Report], str] | None = None
        self._report_file, self._quiet = report_file, quiet
        self._crawl: Crawl | None = None

    def adjusted(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings to run with."""
        progress = settings["progress"] and not self._quiet
        return settings | {"progress": progress, "plugins": (*settings.get("plugins", ()), self)}

    def run(self, begin: Callable[[], Report]) -> None:
        """Crawl, say what to type next, and exit 1 if the run failed."""
        from getgo.watch.summary import summary

        try:
            begin()
        except RunFailed as failed:
            if self._crawl is None:
                paragraph("Error: " + "\n".join(failed.report.problems), err=True)
            elif not self._crawl.settings.progress:
                paragraph(summary(failed.report), err=True)
            raise click.exceptions.Exit(1) from None
        finally:
            if self._crawl:
                self._advise(self._crawl)

    def on_start(self, crawl: Crawl) -> None:
        from getgo.watch.summary import age

        self._crawl = crawl
        if crawl.report.resumed and (totals := crawl.report.crawl):
            paragraph(
                f'Resuming "{totals.name}", begun {age(totals.started)} (--fresh starts anew).\n'
                f"So far {totals.done:,} done, {totals.failed:,} failed, {totals.pending:,} pending.",
                err=True,
            )

    def on_stop(self, report: Report) -> None:
        if self._report_file:
            self._report_file.write_text(json.dumps(report.as_json(), indent=2) + "\n", encoding="utf-8")

    def _advise(self, crawl: Crawl) -> None:
        if self.mend_advice and (advice := self.mend_advice(crawl.report)):
            say(advice, err=True)
        if crawl.settings.progress and (totals := crawl.report.crawl):
            if totals.pending:
                say("The same command goes on from here.", err=True)
            elif totals.failed:
                say("The same command with --retry-failed redoes only the failures.", err=True)


def _check_report(report: Path, needed: list[Any]) -> None:
    if report.resolve() in [Path(each).expanduser().resolve() for each in needed if each]:
        raise UsageError(
            f"--report would overwrite {report}, which this run needs. Give it a file of its own"
        )
    if stays_open_elsewhere(report):
        raise UsageError(f"{close_it(report)}.")
    if not os.access(report if report.exists() else report.parent, os.W_OK):
        raise UsageError(f"--report cannot write {report}: its folder is missing, or it is read-only")
