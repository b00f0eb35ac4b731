"""The `getgo` command: finds the subcommand, and turns its errors into a line and an exit status."""

import errno
import io
import os
import sys
from importlib import import_module
from typing import Any, TextIO

import click

from getgo.cli.display import paragraph
from getgo.errors import GetgoError, UsageError, nearest
from getgo.report import printable
from getgo.urls import redact
from getgo.windows import reader_has_left

# By name: the module that holds the command, and what `getgo --help` says without loading it.
_COMMANDS = {
    "run": ("run", "Run a rules file or a Python file."),
    "crawl": ("crawl", "Store a whole site as Markdown, with no selectors."),
    "status": ("status", "Show how far a crawl has come."),
    "changes": ("changes", "Show the rows that the last tracked run added, changed or lost."),
    "learn": ("learn", "Write a rules file from values that you see on a page."),
    "mend": ("mend", "Mend the selectors that a redesign broke, from the last good run's rows."),
    "get": ("get", "Print a page's matches, tables, JSON-LD or Markdown."),
    "shell": ("shell", "Open a Python prompt on a page."),
    "try": ("trial", "Show what a scraper makes of one page, storing nothing."),
    "mcp": ("mcp", "Serve these commands as tools for a model."),
}


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        if sys.platform == "win32":
            # A file or a pipe would get the system's code page, which lacks most characters.
            for stream in (sys.stdout, sys.stderr):
                if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
                    stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        # On Windows click would take the * and $ of selectors, and the % of URLs, for files and variables.
        try:
            return super().main(*arguments, **options, windows_expand_args=False)
        finally:
            try:
                print(end="", file=sys.stderr, flush=True)
            except OSError:
                _silence(sys.stderr)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            hint = f" To run it: getgo run {name}" if os.path.isfile(name) else nearest(name, _COMMANDS)
            ctx.fail(printable(redact(f'there is no command "{name}".{hint}')))
        module = _COMMANDS[name][0]
        command: click.Command = getattr(import_module(f"getgo.cli.{module}"), f"{module}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, about) for name, (_, about) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GetgoError as error:
            paragraph(f"Error: {redact(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            ctx.exit(130)
        except OSError as error:
            # The reader of a closed pipe has all that it wants, as with `head`.
            if failed := not reader_has_left(error):
                paragraph(f"Error: {redact(str(error))}", err=True)
            if not failed or error.errno == errno.ENOSPC:
                _silence(sys.stdout)
            ctx.exit(int(failed))


def _silence(stream: TextIO) -> None:
    """Python would try to flush it again at exit, and make the exit status 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="getgo COMMAND --help says more. The exit status is 0 when nothing failed, 1 when something did, "
    "and 2 on a wrong call or file.",
)
@click.version_option(package_name="getgo-scraper", message="getgo %(version)s")
def main() -> None:
    """Scrape web sites into files and databases."""
