"""Flags made from the settings record, and help that lists them in sections."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import Field, fields
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

import click

from getgo.errors import SettingError, UsageError
from getgo.settings import Settings, check_setting

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
F = TypeVar("F", bound=Callable[..., Any])

# Each section starts at the setting named here and runs, in the record's order, to the next.
_SECTIONS = {
    "concurrency": "Pace",
    "hosts": "Scope and limits",
    "headers": "Fetching",
    "state": "State and processes",
    "progress": "Watching",
}
_METAVARS = {
    "robots": "MODE", "hosts": "HOST", "allow": "REGEX", "deny": "REGEX", "max_body": "BYTES",
    "max_download": "BYTES", "proxies": "URL", "ca_file": "FILE", "cache": "FOLDER", "chromium": "FILE",
    "client": "NAME", "plugins": "NAME", "parser": "NAME", "state": "WHERE", "metrics": "PORT",
    "snapshots": "FOLDER", "max_loss": "SHARE", "baseline": "FILE", "ignore_params": "NAME",
    int: "N", float: "SECONDS", dict: "NAME=VALUE",
}  # fmt: skip
# The record's words for these speak of Python objects, or of defaults that `getgo run` changes.
_ABOUT = {
    "cookies": "Cookies for the start URLs' origins, as 'a=1; b=2'. Or a cookies.txt file.",
    "render": "Load pages in headless Chromium. With auto, only those that scripts build.",
    "client": "The transport: http, curl or an installed name.",
    "plugins": "An installed plug-in.",
    "state": "Where progress is kept: memory, a file, or a PostgreSQL or Redis URL. Unset, in or beside OUT.",
    "name": "The crawl's name in its state. Unset, FILE without its extension, or the URL's folder.",
    "snapshots": 'A folder for the responses behind failures, or "" to save none. Unset, .getgo/snapshots.',
}
_FETCHING = [
    "retries", "timeout", "max_body", "headers", "cookies", "user_agent", "proxies", "ca_file", "cache",
    "render", "chromium", "client", "parser",
]  # fmt: skip
_RENDER = {"true": True, "false": False}
_PAIR = re.compile(r"\s*([^:=\s]+)\s*[:=]\s*(.*?)\s*", re.DOTALL)


class _Flag(click.Option):
    """The flag of one setting. Left out, its value is None or (), so that the file's setting stands."""

    def __init__(self, setting: Field[Any], section: str) -> None:
        kind, flag = setting.metadata["flag"], flag_of(setting.name)
        self.section = section
        metavar = _METAVARS.get(setting.name) or _METAVARS.get(kind, "TEXT")
        about = _ABOUT.get(setting.name, setting.metadata["about"]) + " Repeatable." * (kind in (list, dict))
        default: Any = setting.default
        if default:
            shown = f"{default // 2**20:,} MiB" if metavar == "BYTES" else str(default).removesuffix(".0")
            about += f" [{shown}]"
        if setting.name == "render":
            super().__init__(["--render"], type=lambda value: _RENDER.get(value, value), help=about)
        elif kind is bool:
            super().__init__([f"{flag}/--no-{flag[2:]}"], default=None, help=about)
        else:
            super().__init__(
                ["-H", flag] if setting.name == "headers" else [flag],
                type=kind if kind in (int, float) else str,
                multiple=kind in (list, dict),
                metavar=metavar,
                help=about,
            )

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        if self.is_flag or self.name == "render":
            return f"--[no-]{self.opts[0][2:]}" + " [auto]" * (not self.is_flag), self.help or ""
        return super().get_help_record(ctx)


class Sectioned(click.Command):
    """A command whose help lists its own options first, and then the settings by topic."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Spell out a bare `--render`, as click would take the URL that follows it for its value."""
        spelt = {"--render": "--render=true", "--no-render": "--render=false"}
        args = [
            each if (each, after) == ("--render", "auto") else spelt.get(each, each)
            for each, after in zip_longest(args, args[1:])
        ]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", "Options"), []).append(record)
        width = max(len(flag) for records in sections.values() for flag, _ in records)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl([(flag.ljust(width), about) for flag, about in records])


def setting_flags(only: Collection[str] | None = None) -> Callable[[F], F]:
    """Give a command a flag for each setting that has one, or for those in `only`, under one heading."""
    flags, section = [], ""
    for setting in fields(Settings):
        section = "Fetching" if only else _SECTIONS.get(setting.name, section)
        if setting.metadata["flag"] and (only is None or setting.name in only):
            flags.append(_Flag(setting, section))

    def add(command: F) -> F:
        # Click gathers a function's options here, last first.
        vars(command).setdefault("__click_params__", []).extend(reversed(flags))
        return command

    return add


def page_flags(command: F) -> F:
    """Give a `Sectioned` command `--url` and the fetch flags. `settings_from` reads the latter."""
    url = click.option("--url", metavar="URL", help="The address that a saved page came from.")
    return url(setting_flags(_FETCHING)(command))


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def settings_from(flags: Mapping[str, Any], under: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The settings that `flags` give, over those in `under`. Headers are merged by name.

    Raises `UsageError`, naming the flag.
    """
    settings = dict(under or {})
    for name, value in flags.items():
        if value is None or value == ():
            continue
        flag = flag_of(name)
        if name == "headers":
            from getgo.messages.request import merge_headers

            value = merge_headers(settings.get(name) or {}, pairs(flag, value))
        try:
            settings[name] = check_setting(name, value)
        except SettingError as error:
            raise UsageError(f"{flag}: {error.fault}") from None
    return settings


def pairs(flag: str, given: Collection[str]) -> dict[str, str]:
    """`NAME=VALUE` or `NAME: VALUE` arguments as a dict. Raises `UsageError`, without the secret value."""
    matches = [match for each in given if (match := _PAIR.fullmatch(each))]
    if len(matches) < len(given):
        raise UsageError(f'{flag} takes NAME=VALUE or "NAME: VALUE"')
    return {match[1]: match[2] for match in matches}
