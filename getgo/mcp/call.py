"""One call of a tool: what its arguments name, taken within the limits."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from getgo.errors import UsageError, nearest
from getgo.mcp.limits import AllowedVariables, Limits, PathUse, Refused
from getgo.mcp.steering import Steering
from getgo.messages.request import merge_headers
from getgo.pages.rules import Rules, compile_rules
from getgo.secrets import Secrets
from getgo.settings import check_setting
from getgo.watch.saved import Saved
from getgo.workbench.page import is_web_address, saved_page
from getgo.workbench.script import Script

_A_PAGE_TABLE = re.compile(rb"^\s*(\[\[\s*page\s*\]\]|page\s*=)", re.MULTILINE)


class Call:
    """Tools reach files, settings and the environment only through this. Its methods raise `UsageError`."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self.steering = limits, Steering()
        self._variables = AllowedVariables(limits.variables)

    @property
    def secrets(self) -> Secrets:
        """The variables of this call, and the others that are too long to be in a page by chance."""
        values = {name: os.environ.get(name, "") for name in self.limits.variables}
        return Secrets({name: each for name, each in values.items() if len(each) >= 8} | self._variables.used)

    def source(self, url: str) -> str:
        """A web address, or the path of a saved page."""
        if is_web_address(url):
            return url
        if ":" in url and not Path(url).drive:
            raise UsageError("give a URL that starts with http:// or https://, or the path of a saved page")
        return self.limits.path(url, PathUse.READ)

    def page(self, url: str, saved_from: str | None = None) -> str | Saved:
        return url if is_web_address(self.source(url)) else saved_page(url, saved_from)

    def program(self, file: str | None, text: str | None = None) -> Rules | Script:
        """The scraper in `file`, or the rules in `text`, which is not saved."""
        path = Path("rules" if file is None else self.limits.path(file, PathUse.OWN))
        if text is None and path.suffix.lower() == ".py":
            if not self.limits.python:
                raise Refused(f"{file} is Python, and only rules files are run", "--allow-python")
            return Script(path)
        if text is None and not path.is_file():
            others = [str(each) for each in path.parent.glob("*.toml")]
            raise UsageError(
                f"there is no file {file}.{nearest(str(path), others)} run saves one, given rules"
            )
        rules = compile_rules(path, text, self._variables)
        for plan in rules.pages:
            self.limits.check_page(plan.spec)
        own = {name: value for name, value in rules.settings.items() if name != "secrets"}
        return replace(rules, settings=self.limits.confined(own))

    def settings(
        self, given: Mapping[str, Any] | None, under: Mapping[str, Any] | None = None, **named: Any
    ) -> dict[str, Any]:
        """Those that the model has `given` or `named`, over those `under` them, which are within limits."""
        stated = {name: each for name, each in (*(given or {}).items(), *named.items()) if each is not None}
        checked = {name: check_setting(name, each) for name, each in self._variables.expand(stated).items()}
        settings = self.limits.imposed({**(under or {}), **self.limits.confined(checked)})
        if "headers" in checked:
            settings["headers"] = merge_headers((under or {}).get("headers") or {}, checked["headers"])
        return settings | {"secrets": (settings.get("secrets") or {}) | self._variables.used or None}

    def save(self, file: str, text: str, *, may_replace: bool) -> bool:
        """Write a rules file. False if it has that text already."""
        path = Path(self.limits.path(file, PathUse.OWN))
        if path.suffix.lower() != ".toml":
            raise UsageError(f"rules are saved as a .toml file, such as {path.stem}.toml")
        if path.exists():
            if (before := path.read_bytes()) == text.encode():
                return False
            if not _A_PAGE_TABLE.search(before):
                raise UsageError(f"{file} exists, and is not a rules file. Choose another name")
            if not may_replace:
                raise UsageError(f"{file} has other rules. Choose another name, or pass replace: true")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return True
