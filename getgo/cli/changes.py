"""`getgo changes`: what the last tracked run found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from getgo.cli.display import as_json, brief, say, table

if TYPE_CHECKING:
    from getgo.backends.changes import Change

_KINDS = ("changed", "new", "gone")


@click.command()
@click.argument("db")
@click.option("--name", metavar="TEXT", help="The last run of the crawl of this name.")
@click.option("--json", "in_json", is_flag=True, help="Print each change, whole, as a line of JSON.")
def changes(db: str, name: str | None, in_json: bool) -> None:
    """Show the rows that were new, changed or gone in the last `getgo run --track -o DB`."""
    import asyncio

    from getgo.backends import changes as tracked

    found = asyncio.run(tracked.changes(db, name))
    if in_json:
        for change in found:
            say(as_json(change))
        return
    found.sort(key=lambda change: (change.table, _KINDS.index(change.kind)))
    for title, group in groupby(found, key=lambda change: change.table):
        ours = list(group)
        key = f"{title} {', '.join(ours[0].key)}"
        table(["", key, "field", "old", "new"], [row for change in ours for row in _rows(change)])
        say()
    counts = Counter[str](change.kind for change in found)
    say(", ".join(f"{counts[kind]:,} {kind}" for kind in _KINDS), err=True)


def _rows(change: Change) -> Iterator[list[str]]:
    key = ", ".join(map(_plain, change.key.values()))
    if change.kind != "changed":
        yield [change.kind, key, "", "", ""]
        return
    for field in change.old | change.new:
        yield [
            change.kind,
            key,
            field,
            *(brief(_plain(each.get(field))) for each in (change.old, change.new)),
        ]


def _plain(value: Any) -> str:
    return as_json(value) if value is None or isinstance(value, list | dict | bool) else str(value)
