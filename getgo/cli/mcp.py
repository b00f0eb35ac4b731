"""`getgo mcp`: the commands as tools for a model."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from getgo.cli.flags import Sectioned, setting_flags, settings_from
from getgo.errors import UsageError, require

_THE_USERS = [
    "per_host", "delay", "robots", "max_body", "max_download", "user_agent", "proxies", "ca_file", "chromium",
    "client", "plugins",
]  # fmt: skip


@click.command("mcp", cls=Sectioned)
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False),
    metavar="FOLDER",
    help="The working folder. Unset, the current one.",
)
@click.option("--allow-path", metavar="PATH", multiple=True, help="Use any file under PATH. Repeatable.")
@click.option("--allow-database", metavar="URL", multiple=True, help="Store in this database. Repeatable.")
@click.option("--allow-env", metavar="NAME", multiple=True, help="Expand ${NAME}. Repeatable.")
@click.option("--allow-host", metavar="HOST", multiple=True, help="Reach this private host. Repeatable.")
@click.option("--allow-private", is_flag=True, help="Reach private hosts as getgo run does.")
@click.option("--allow-setting", metavar="NAME", multiple=True, help="Take any value for it. Repeatable.")
@click.option("--allow-python", is_flag=True, help="Run Python files, which can do anything.")
@click.option(
    "--max-answer",
    type=click.IntRange(min=5000),
    default=20_000,
    metavar="BYTES",
    help="Cut each answer to this size. [20,000]",
)
@setting_flags(_THE_USERS)
def mcp_command(
    folder: str | None,
    allow_path: tuple[str, ...],
    allow_database: tuple[str, ...],
    allow_env: tuple[str, ...],
    allow_host: tuple[str, ...],
    allow_private: bool,
    allow_setting: tuple[str, ...],
    allow_python: bool,
    max_answer: int,
    **flags: Any,
) -> None:
    """Serve get, learn, try, run, mend, status and changes as Model Context Protocol tools, on standard input
    and output.

    Unless a flag allows it, a tool runs no Python, keeps to the working folder, reads no environment variable
    and reaches no private address. Settings given here win over those of the model and of rules files.
    """
    require("mcp", "mcp", "getgo mcp")
    from getgo.mcp.limits import Limits
    from getgo.mcp.server import Server

    if folder:
        os.chdir(folder)
    elif Path.home().resolve().is_relative_to(Path.cwd().resolve()):
        # That is where many clients start their servers.
        raise UsageError(f"the tools would have all of {Path.cwd()}. Choose their folder with --folder")
    limits = Limits(
        python=allow_python,
        paths=[Path(each).expanduser().resolve() for each in allow_path],
        databases=allow_database,
        variables=allow_env,
        hosts=None if allow_private else list(map(_host, allow_host)),
        setting_names=allow_setting,
        settings=settings_from(flags),
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The SDK diverts what a scraper prints only while it serves, so none may wait in a buffer.
        sys.stdout.reconfigure(line_buffering=True)
    Server(limits, max_answer).run()


def _host(given: str) -> str:
    """A name or an address, as the guard spells it."""
    from getgo.fetch.addresses import address_of, name_of
    from getgo.urls import host_of, normalize

    if address := address_of(given.strip("[]")):
        return str(address)
    if {*":/*"} & {*given}:
        raise UsageError(f"--allow-host takes one name or address, and opens all its ports. Not: {given}")
    return name_of(host_of(normalize(f"http://{given}")))
