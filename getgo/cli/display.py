"""What commands print. Every text passes through `printable`, and none is read as markup."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any

import click

from getgo.report import printable
from getgo.watch.summary import folded

_MOST_DRAWN = 500


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print a line, in a `click.style` if it goes to a terminal."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    # Nobody may be reading standard error any more, and the exit status must still tell how the run went.
    with suppress(OSError) if err else nullcontext():
        click.echo(click.style(text, **style) if style else text, err=err)


def paragraph(text: str, *, err: bool = False, **style: Any) -> None:
    """`say`, with long lines folded between words if they go to a terminal."""
    if (sys.stderr if err else sys.stdout).isatty():
        text = folded(printable(text), shutil.get_terminal_size().columns - 1)
    say(text, err=err, **style)


def as_json(value: Any) -> str:
    """`value` as one line of JSON that cannot drive a terminal. Raises `ItemError`."""
    from getgo.backends.stdout import json_line

    return json_line({"v": value})[len('{"v":') : -len("}\n")].decode()


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print columns. A terminal gets the first rows folded to its width; anything else all, a line each."""
    lines = [[printable(" ".join(cell.split())) for cell in row] for row in (headings, *rows)]
    if sys.stdout.isatty():
        return _draw(lines[0], lines[1:])
    widths = [min(100, max(map(len, column))) for column in zip(*lines, strict=True)]
    return say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def _draw(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(heading), overflow="fold") for heading in headings]
    drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows[:_MOST_DRAWN]:
        drawn.add_row(*map(Text, row))
    Console(width=shutil.get_terminal_size().columns).print(drawn)
    if len(rows) > _MOST_DRAWN:
        say(f"... and {len(rows) - _MOST_DRAWN:,} more rows. A pipe or a file gets them all.", dim=True)


def brief(text: str, most: int = 100) -> str:
    """`text`, with its end left out if it is long."""
    return text if len(text) <= most else text[: most - 3] + "..."
