"""How `getgo try` shows what it found."""

import sys
from collections.abc import Sequence
from typing import Any

from getgo.cli.display import as_json, brief, paragraph, say, table
from getgo.dryrun.run import Result
from getgo.dryrun.trace import FieldTrace, Trace
from getgo.errors import ItemError
from getgo.items.shape import fields_of, label_of
from getgo.messages.response import Response
from getgo.pages.visit import CarryingVisit, Visit
from getgo.secrets import Secrets

_FEW = 5


class Findings:
    """Prints each part as it is given. Unless `whole`, lists and long values are cut short."""

    def __init__(self, whole: bool) -> None:
        self.ok = True
        self.secrets = Secrets()
        self._most = sys.maxsize if whole else _FEW
        self._longest = sys.maxsize if whole else 60

    def heading(self, name: str, response: Response) -> None:
        say(f"{name} on {self.secrets.conceal(response.url)} (HTTP {response.status})", bold=True)

    def fields(self, trace: Trace, *, fetched: str) -> None:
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

    def unread(self, url: str) -> None:
        url = self.secrets.conceal(url)
        paragraph(f"\nSome fields need requests. To read them, try {url} in place of the saved page.")

    def outcome(self, result: Result) -> None:
        """The items and follow-ups of a task that ran."""
        if result.report.done:
            self._list("Would store", "item", [self._item(each) for each in result.items])
            self.links(list(map(_followed, result.follows, result.urls)))

    def links(self, urls: Sequence[str]) -> None:
        self._list("Would follow", "link", urls)

    def left_out(self, *, unmatched: int, out_of_scope: int) -> None:
        for count, why in ((unmatched, "no page's url matches"), (out_of_scope, "out of scope")):
            if count:
                say(f"Left out, {why}: {_count(count, 'link')}.")

    def faults(self, result: Result, trace: Trace) -> None:
        """Each field's first error, and whatever else failed or skipped the task."""
        report, columns = result.report, zip(*trace.items, strict=True)
        firsts = (next(filter(None, (each.error for each in column)), None) for column in columns)
        errors = list(filter(None, firsts))
        errors += [
            each.message for each in report.failures if str(each.error) not in errors
        ] + report.problems
        warnings = result.warnings + [f"the task was skipped: {reason}" for reason in report.reasons]
        self.ok &= not errors
        for kind, colour, messages in (("Warning", "yellow", warnings), ("Error", "red", errors)):
            for message in messages:
                say()
                paragraph(f"{kind}: {self.secrets.conceal(message)}", fg=colour)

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
        say(f"\n{title} {_count(len(lines), noun)}{':' if lines else '.'}")
        for line in lines[: self._most]:
            say(f"  {self.secrets.conceal(line)}")
        if len(lines) > self._most:
            say(f"  ... and {len(lines) - self._most:,} more; --all lists them.", dim=True)


def _followed(task: object, url: str) -> str:
    if isinstance(task, CarryingVisit) and task.body:
        return f"POST {url} {task.body.text}"
    return url if isinstance(task, Visit) else f"{type(task).__name__} {url}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
