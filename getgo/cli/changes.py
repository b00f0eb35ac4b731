"""`getgo changes`: what the last tracked run found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import as_json, brief, paragraph, say, table
from getgo.workbench.runs import caveat_on_changes

if TYPE_CHECKING:
    from getgo.backends.changes import Change

_KINDS = ("changed", "new", "gone")


@click.command("changes")
@click.argument("db")
@click.option("--name", metavar="TEXT", help="The last run of the crawl of this name.")
@click.option("--json", "in_json", is_flag=True, help="Print each change, whole, as a line of JSON.")
def changes_command(db: str, name: str | None, in_json: bool) -> None:
    """Show the rows that were new, changed or gone in the last `getgo run --track -o DB`."""
    import asyncio

    from getgo.backends import changes as tracked

    found = asyncio.run(tracked.changes(db, name))
    if in_json:
        for change in found:
            say(as_json(change))
    else:
        _print_tables(found)
    if caveat := asyncio.run(caveat_on_changes(db, name)):
        paragraph(caveat, err=True, fg="yellow")


def _print_tables(found: list[Change]) -> None:
    found.sort(key=lambda change: (change.table, _KINDS.index(change.kind)))
    for (title, edited), group in groupby(found, key=lambda change: (change.table, change.kind == "changed")):
        ours = list(group)
        key = f"{title} {', '.join(ours[0].key)}"
        table(
            ["", key, *(["field", "old", "new"] if edited else ["values"])],
            [[each.kind, _listed(each.key.values()), *cells] for each in ours for cells in _details(each)],
        )
        say()
    counts = Counter[str](change.kind for change in found)
    say(", ".join(f"{counts[kind]:,} {kind}" for kind in _KINDS), err=True)


def _details(change: Change) -> list[list[str]]:
    """A line for each field that changed, or one with the values of a new or gone row."""
    fields = change.old | change.new
    if change.kind != "changed":
        return [[brief(_listed(value for name, value in fields.items() if name not in change.key), 60)]]
    return [[name, *(brief(_plain(each.get(name))) for each in (change.old, change.new))] for name in fields]


def _listed(values: Iterable[Any]) -> str:
    return ", ".join(map(_plain, values))


def _plain(value: Any) -> str:
    return as_json(value) if value is None or isinstance(value, list | dict | bool) else str(value)
