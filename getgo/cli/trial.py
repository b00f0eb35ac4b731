"""`getgo try`: what a scraper makes of one page."""

from pathlib import Path
from typing import Any

import click

from getgo.cli.flags import FILE, Sectioned, page_flags, pairs, setting_flags, settings_from
from getgo.workbench.page import is_web_address, saved_page


@click.command("try", cls=Sectioned)
@click.argument("file", type=FILE)
@click.argument("source", metavar="[URL|SAVED]", required=False)
@click.option("--page", metavar="NAME", help="Read it with this page, whatever its URL.")
@click.option("--task", metavar="CLASS", help="Handle it with this task class.")
@click.option(
    "--with",
    "fields",
    metavar="NAME=VALUE",
    multiple=True,
    help="A field of that task; or a column, or a parent's field.",
)
@click.option("-i", "--inputs", "sheet", metavar="FILE", help="Take the first row of this sheet.")
@click.option("--all", "whole", is_flag=True, help="Show every item and link, and long values whole.")
@setting_flags(["locale"])
@page_flags
def trial_command(
    file: Path,
    source: str | None,
    page: str | None,
    task: str | None,
    fields: tuple[str, ...],
    sheet: str | None,
    whole: bool,
    url: str | None,
    **flags: Any,
) -> None:
    """Show what the rules file or Python file FILE makes of one page. Nothing is stored or followed.

    The page is the file's first start, unless you give one. A saved page is read with no network. The exit
    status is 1 if the page would fail.
    """
    from getgo.cli.findings import Findings
    from getgo.secrets import Secrets
    from getgo.workbench.program import load_program
    from getgo.workbench.replay import Replay

    program = load_program(file, partly=True)
    where = source if source is None or is_web_address(source) else saved_page(source, url)
    settings = settings_from(flags, program.settings)
    findings = Findings(whole, Secrets(settings.get("secrets")))
    findings.show(Replay(program, where, settings).run(page, task, pairs("--with", fields), sheet))
    if not findings.ok:
        raise click.exceptions.Exit(1)
