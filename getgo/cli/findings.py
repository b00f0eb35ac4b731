"""How `getgo try` shows what it found."""

import sys
from collections.abc import Sequence
from typing import Any

from getgo.cli.display import as_json, brief, paragraph, say, table
from getgo.dryrun.trace import FieldTrace, Trace
from getgo.errors import ItemError
from getgo.items.shape import fields_of, label_of
from getgo.pages.visit import CarryingVisit, Visit
from getgo.report import quantity
from getgo.secrets import Secrets
from getgo.workbench.replay import Trial

_FEW = 5


class Findings:
    """Unless `whole`, lists and long values are cut short."""

    def __init__(self, whole: bool, secrets: Secrets) -> None:
        self.ok = True
        self.secrets = secrets
        self._most = sys.maxsize if whole else _FEW
        self._longest = sys.maxsize if whole else 60

    def show(self, trial: Trial) -> None:
        url = self.secrets.conceal(trial.response.url)
        say(f"{trial.name} on {url} (HTTP {trial.response.status})", bold=True)
        if trial.trace:
            self._fields(trial.trace, fetched="(see below)" if trial.links is None else "(not read)")
        if trial.has_unread:
            paragraph(f"\nSome fields need requests. To read them, try {url} in place of the saved page.")
        if trial.links is not None:
            self._list("Would follow", "link", trial.links)
        elif (result := trial.result).report.done:
            self._list("Would store", "item", [self._item(each) for each in result.items])
            self._list("Would follow", "link", list(map(_as_request, result.follows, result.urls)))
        for why, count in trial.left_out.items():
            say(f"Left out, {why}: {quantity(count, 'link')}.")
        self.ok &= not trial.errors
        for kind, colour, messages in (("Warning", "yellow", trial.warnings), ("Error", "red", trial.errors)):
            for message in messages:
                say()
                paragraph(f"{kind}: {self.secrets.conceal(message)}", fg=colour)

    def _fields(self, trace: Trace, *, fetched: str) -> None:
        """The first item that would fail, or else the first. `fetched` stands for what needs a request."""
        items = list(enumerate(trace.items, 1))
        if self._most < sys.maxsize:
            items = ([pair for pair in items if any(each.error for each in pair[1])] or items)[:1]
        if not items:
            say("\nNo items.")
        for number, item in items:
            say(f"\nItem {number} of {len(trace.items):,}:")
            if item:
                table(["field", "matches", "raw", "value"], [self._row(each, fetched) for each in item])
        for column in zip(*trace.items, strict=True):
            missed = [each for each in column if not (each.matches or each.error or each.fetched)]
            if 0 < len(missed) < len(column):
                paragraph(f"{column[0].name}: {column[0].source} misses in {len(missed):,} of the items.")

    def _row(self, field: FieldTrace, fetched: str) -> list[str]:
        value = "(error)" if field.error else fetched if field.fetched else self._shown(field.value)
        raw = "" if field.raw is None else self._shown(field.raw)
        return [
            field.name,
            "" if field.fetched and not field.matches else f"{field.matches:,}",
            "(the same)" if raw == value and len(raw) > 24 else raw,
            value,
        ]

    def _shown(self, value: Any) -> str:
        try:
            return brief(as_json(self.secrets.conceal_in_urls(value)), self._longest)
        except ItemError:
            return brief(repr(value), self._longest)

    def _item(self, item: Any) -> str:
        try:
            return brief(f"{label_of(item)} {as_json(fields_of(item))}", 5 * self._longest)
        except ItemError as error:
            self.ok = False
            return f"Error: {error}"

    def _list(self, title: str, noun: str, lines: Sequence[str]) -> None:
        say(f"\n{title} {quantity(len(lines), noun)}{':' if lines else '.'}")
        for line in lines[: self._most]:
            say(f"  {self.secrets.conceal(line)}")
        if len(lines) > self._most:
            say(f"  ... and {len(lines) - self._most:,} more; --all lists them.", dim=True)


def _as_request(task: object, url: str) -> str:
    if isinstance(task, CarryingVisit) and task.body:
        return f"POST {url} {task.body.text}"
    return url if isinstance(task, Visit) else f"{type(task).__name__} {url}"
