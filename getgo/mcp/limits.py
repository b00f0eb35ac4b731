"""What a model may name. Only the flags of `getgo mcp` widen it: no argument or rules file can."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from getgo.errors import UsageError
from getgo.installed import scheme_of
from getgo.messages.render import Render
from getgo.pages.spec.toml import Environment
from getgo.pages.spec.types import FieldSpec, PageSpec
from getgo.urls import redact
from getgo.workbench.runs import SNAPSHOTS

DOWNLOADS = "downloads"


class PathUse(Enum):
    """What becomes of a path. State names files and tasks, so no site may supply what is read as state."""

    READ = "It is read as data."
    OWN = "getgo writes it, or acts on what it says."
    RECEIVED = "A site chooses what is written there."


# These are allow-lists: a name that is in none of them is refused, as is any that getgo gains later.
_PLAIN_SETTINGS = """
    concurrency per_host delay retries timeout robots hosts allow deny nofollow noindex canonical
    ignore_params max_pages max_depth max_barren max_url max_body max_download min_items max_loss check_pages
    check_links headers user_agent login revalidate parser locale name fresh retry_failed lease incremental
    track"""
_PLAIN_OPTIONS = """
    url each follow expect key timeout priority wait_for actions capture images auto
    css xpath js json_ld microdata opengraph next_data nuxt_data content json param column parent request link
    count step ajax attr html markdown own exists re map type decimal order format tz locale query body
    default list required keep"""
_PATHS = {
    "ca_file": PathUse.READ, "baseline": PathUse.OWN, "cache": PathUse.OWN, "screenshot": PathUse.OWN,
    "snapshots": PathUse.RECEIVED, "download": PathUse.RECEIVED,
}  # fmt: skip
_OFF = [("snapshots", ""), ("render", False), ("private", False)]


class Refused(UsageError):
    """Something outside the limits, and the flag that would allow it."""

    def __init__(self, why: str, flag: str) -> None:
        super().__init__(f"{why}. Only the user can allow it, with: getgo mcp {flag}")


@dataclass(frozen=True)
class Limits:
    """The working folder is the process's. `settings` are the user's own, and win over all others."""

    python: bool = False
    paths: Collection[Path] = ()
    databases: Collection[str] = ()
    variables: Collection[str] = ()
    hosts: Collection[str] | None = ()
    """The private hosts that may be reached; None for any."""
    setting_names: Collection[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

    def confined(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that a model or a rules file has `given`, if they may. Raises `Refused`."""
        return {name: self._checked(name, value, _PLAIN_SETTINGS) for name, value in given.items()}

    def imposed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """`settings` under the user's own."""
        hosts = None if self.hosts is None else tuple(self.hosts)
        return {**settings, **self.settings, "private_hosts": hosts, "progress": False}

    def check_page(self, page: PageSpec) -> None:
        """Raises `UsageError`."""
        if page.table.casefold().startswith("getgo_"):
            raise UsageError(f"{page.name}: tables that start with getgo_ hold state. Choose another name")
        self._check_options(page.options)
        for each in _nested([page.each, page.expect, *page.follow, *page.fields]):
            self._check_options(each.options)

    def location(self, name: str) -> str:
        """An output or a state. A database may be named without its password. Raises `Refused`."""
        for url in self.databases:
            if name in (url, shown_database(url)):
                return url
        if scheme_of(name):
            raise Refused(
                f"{shown_database(name)} is not a file in the working folder", "--allow-database URL"
            )
        return self.path(name, PathUse.OWN)

    def path(self, name: str, use: PathUse) -> str:
        """`name`, if it and what getgo keeps beside and below it may be used so. Raises `UsageError`."""
        if name in ("", "-") or "\0" in name or ":" in os.path.splitdrive(name)[1]:
            raise UsageError(f"{redact(name)!r} is not a path. Name a file in the working folder")
        # Some settings expand a tilde, and some do not.
        for path in map(Path, {name, os.path.expanduser(name)}):
            real = Path(os.path.realpath(path))
            if any(map(real.is_relative_to, self.paths)):
                continue
            why = _objection(real, use) or next(
                (f"comes with the symbolic link {os.path.relpath(link)}" for link in _links_with(path, real)),
                None,
            )
            if why:
                raise Refused(f"{name} {why}", "--allow-path PATH")
        return name

    def _check_options(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            self._checked(name, value, _PLAIN_OPTIONS)

    def _checked(self, name: str, value: Any, plain: str) -> Any:
        if name in (*plain.split(), *self.setting_names) or value is None or (name, value) in _OFF:
            return value
        if name in _PATHS:
            return self.path(os.fspath(value), _PATHS[name])
        if name == "state":
            return value if value == "memory" else self.location(value)
        if name == "cookies":
            is_file = isinstance(value, str) and ("=" not in value or os.path.isfile(value))
            return self.path(value, PathUse.READ) if is_file else value
        if name == "render":
            self._check_options(vars(Render.of(value)))
        elif name == "private" and self.hosts is not None:
            raise Refused("private addresses are off limits", "--allow-host HOST")
        elif not (name == "private" or (name == "client" and value in ("http", "curl"))):
            raise Refused(f"{name} cannot be set here", f"--allow-setting {name}")
        return value


class AllowedVariables(Environment):
    """Expands only these `names`."""

    def __init__(self, names: Collection[str]) -> None:
        super().__init__()
        self._names = names

    def value_of(self, name: str) -> str:
        if name not in self._names:
            raise Refused(f"${{{name}}} would be read from the environment", f"--allow-env {name}")
        return super().value_of(name)


def shown_database(url: str) -> str:
    """A database's URL without any password, which may be in its query too."""
    return redact(url).partition("?")[0]


def _nested(fields: Iterable[FieldSpec | None]) -> Iterator[FieldSpec]:
    for each in filter(None, fields):
        yield each
        yield from _nested(each.fields or ())


def _objection(real: Path, use: PathUse) -> str | None:
    folder = Path.cwd().resolve()
    if not real.is_relative_to(folder):
        return f"is outside the working folder, {folder}"
    # On macOS and Windows, case makes no other name.
    inner = Path(str(real.relative_to(folder)).casefold())
    parts = inner.parts[inner.is_relative_to(".getgo") :]
    if not parts:
        return "is not a name of its own. Name a file or a folder inside it"
    if any(part.startswith(".") for part in parts):
        return "is hidden, as files with secrets and configuration are"
    is_received = inner.is_relative_to(DOWNLOADS) or inner.is_relative_to(SNAPSHOTS)
    if use is PathUse.RECEIVED and not is_received:
        return f'would hold what a site sends. Write "{DOWNLOADS}/{real.name}" in its place'
    if use is PathUse.OWN and is_received:
        return f"is among the files that sites have sent. Choose a name outside {DOWNLOADS}/"
    return None


def _links_with(*paths: Path) -> Iterator[str]:
    """The symbolic links below `paths`, and among their namesakes, such as a state or a journal."""
    for path in {each.parent.resolve() / each.name for each in paths}:
        stems = (path.name, path.name.partition(".")[0] + ".")
        unread = [each for each in _entries(path.parent) if each.name.lstrip(".").startswith(stems)]
        while unread:
            entry = unread.pop()
            if not entry.is_symlink():
                unread += _entries(entry) if entry.is_dir() else ()
            elif Path(entry) != path:
                yield entry.path


def _entries(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
