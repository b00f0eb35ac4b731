"""`getgo get`: a part of one page, on standard output."""

from __future__ import annotations

import sys
from typing import Any

import click

from getgo.cli.display import as_json, say, table
from getgo.cli.flags import Sectioned, page_flags, settings_from
from getgo.errors import UsageError

_FORMS = ("html", "links", "tables", "json_ld", "markdown", "content")


@click.command("get", cls=Sectioned)
@click.argument("source", metavar="URL|FILE")
@click.argument("selector", required=False)
@click.option("--attr", metavar="NAME", help="Print this attribute of each match.")
@click.option("--html", is_flag=True, help="Print the markup of each match.")
@click.option("--links", is_flag=True, help="Print the absolute URLs that the matches link to.")
@click.option("--tables", is_flag=True, help="Print the tables; off a terminal, rows as JSON lines.")
@click.option("--json-ld", is_flag=True, help="Print the JSON-LD objects as JSON lines.")
@click.option("--markdown", is_flag=True, help="Print each match as Markdown.")
@click.option(
    "--content", is_flag=True, help="Print the main content as Markdown, without menus and the like."
)
@page_flags
def get_command(source: str, selector: str | None, attr: str | None, url: str | None, **flags: Any) -> None:
    """Print the text of each match of SELECTOR, or with none the page as Markdown.

    SELECTOR is CSS, an XPath that starts with / or (, or a JSONPath that starts with $. FILE may be - for
    standard input. The exit status is 1 when nothing matches.

    \b
      getgo get https://quotes.toscrape.com/ span.text
      getgo get saved.html "li.next a" --attr href
    """
    forms = [form for form in _FORMS if flags.pop(form)] + ["attr"] * bool(attr)
    if len(forms) > 1:
        raise UsageError(f"give one of --{forms[0]} and --{forms[1]}".replace("_", "-"))
    from getgo.workbench.parts import get_parts

    found = get_parts(source, url, settings_from(flags), selector, next(iter(forms), None), attr)
    if found.form == "tables":
        _print_tables(found.values)
    else:
        say("\n".join(each if isinstance(each, str) else as_json(each) for each in found.values))


def _print_tables(tables: list[list[dict[str, str]]]) -> None:
    for number, rows in enumerate(tables):
        if number:
            say()
        if not sys.stdout.isatty():
            say("\n".join(map(as_json, rows)))
        elif len(rows) == 1:
            table(["column", "value"], list(rows[0].items()))
        else:
            table(list(rows[0]), [list(row.values()) for row in rows])
