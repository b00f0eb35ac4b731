"""Prints the README's picture, from real commands on a terminal against the practice shop: make picture"""

import os
import pty
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from html import escape
from pathlib import Path
from urllib.request import urlopen

from rich.text import Text

COLUMNS, CELL, LINE, MARGIN = 80, 7.9, 17, 16
NIGHTLY = "getgo run books.toml -o books.db --track"
# What the shop does, a remark, and the command.
STEPS = [
    (
        "normal",
        "Type the values of one book, as you see them.",
        "getgo learn http://localhost:8000/ title=Emma price=11.39 > books.toml",
    ),
    ("normal", "Get them all.", NIGHTLY),
    ("sale", "The next night:", f"{NIGHTLY} --quiet && getgo changes books.db"),
]


def on_a_terminal(command, folder):
    """The lines that `command` leaves on the screen."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, COLUMNS))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "TERM": "xterm", "COLUMNS": str(COLUMNS)}
    subprocess.run(
        command, shell=True, check=True, cwd=folder, env=variables, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    written = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            written += chunk
    return [Text.from_ansi(line).plain.rstrip() for line in written.decode().rstrip().split("\r\n")]


def session(folder):
    for mode, remark, command in STEPS:
        urlopen(f"http://127.0.0.1:8000/switch/{mode}").close()
        yield from [("", ""), ("#8b949e", f"# {remark}"), ("#7ee787", f"$ {command}")]
        lines = on_a_terminal(command, folder)
        # The rest of what `learn` says would push the commands to install off the README's first screen.
        yield from (("#e6edf3", line) for line in ([*lines[:4], "..."] if "learn" in command else lines))


def svg(lines):
    size = f'width="{COLUMNS * CELL + 2 * MARGIN:.0f}" height="{len(lines) * LINE + MARGIN}"'
    font = 'font-family="Menlo, Consolas, monospace" font-size="13"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    yield f'<rect {size} rx="8" fill="#161b22"/>'
    for number, (colour, line) in enumerate(lines):
        if text := escape(line, quote=False).replace(" ", "\N{NO-BREAK SPACE}"):
            yield f'<text x="{MARGIN}" y="{number * LINE + 12}" fill="{colour}">{text}</text>'
    yield "</svg>"


practice = [sys.executable, Path(__file__).parents[1] / "examples/practice.py"]
with subprocess.Popen(practice, stdout=subprocess.PIPE) as sites, tempfile.TemporaryDirectory() as scratch:
    try:
        if not sites.stdout.readline():
            sys.exit("The practice sites did not start. Are they running already?")
        print("\n".join(svg(list(session(scratch)))))
    finally:
        sites.terminate()
