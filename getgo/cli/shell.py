"""`getgo shell`: a Python prompt on one page."""

import code
import sys
from contextlib import suppress
from typing import Any

import click

import getgo
from getgo.cli.display import say
from getgo.cli.flags import Sectioned, page_flags, settings_from
from getgo.workbench.page import get_page, part_of


@click.command("shell", cls=Sectioned)
@click.argument("source", metavar="URL|FILE")
@page_flags
def shell_command(source: str, url: str | None, **flags: Any) -> None:
    """Open a Python prompt with the page as `root`, a Node, and as `response`.

    `fetch(url)` puts another page in their place. Tab completes names, and exit() leaves.
    """
    settings = settings_from(flags)
    names: dict[str, Any] = {"getgo": getgo}

    def load(source: str, url: str | None, settings: dict[str, Any]) -> None:
        response = get_page(source, url, settings, any_status=True)
        names.update(response=response, root=part_of(response, settings).node)
        say(f"HTTP {response.status}, {len(response.body):,} bytes, {response.url or source}", err=True)

    def fetch(url: str) -> None:
        """Load the page at `url`, which may be relative, as `root` and `response`."""
        target = names["root"].resolve(url) or url
        load(target, None, settings if _same_origin(target, source) else _without_credentials(settings))

    load(source, url, settings)
    names["fetch"] = fetch
    if sys.stdin.isatty():
        _complete(names)
    banner = 'root is the page and response the answer. Try root.text("title"), or fetch(url).'
    code.interact(banner, local=names, exitmsg="")


def _same_origin(url: str, other: str) -> bool:
    return url.lower().split("/", 3)[:3] == other.lower().split("/", 3)[:3]


def _without_credentials(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {"headers": None, "cookies": None}


def _complete(names: dict[str, Any]) -> None:
    if sys.platform == "win32":
        return
    with suppress(ImportError):
        import readline
        from rlcompleter import Completer

        readline.set_completer(Completer(names).complete)
        readline.parse_and_bind("tab: complete")
