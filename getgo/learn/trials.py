"""Runs a page's table on pages that are at hand, and says what that showed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from getgo.dryrun.run import NOWHERE
from getgo.errors import ExtractError, GetgoError
from getgo.items.shape import fields_of
from getgo.learn.choosing.types import choose_type
from getgo.learn.finding.examples import Example
from getgo.pages.read.part import Part
from getgo.pages.rules import compile_pages
from getgo.pages.spec.options import several
from getgo.urls import redact

Table = dict[str, Any]
"""A `[[page]]` table."""
Row = dict[str, Any]
Role = Literal["also", "next", "detail"]


@dataclass(frozen=True)
class Check:
    """What the rules read on a further page. Nobody has said what is right there, so look at `items`."""

    url: str
    """"" for a saved page that has none."""
    role: Role
    """It was given, or is the list's next page, or a record's own."""
    items: list[Row]
    problem: str | None = None
    """Why nothing was read."""

    @classmethod
    def of(cls, table: Table, page: Part, role: Role) -> Check:
        url = "" if page.url == NOWHERE else redact(page.url)
        try:
            items = read_page(table, page)[0]
        except GetgoError as error:
            return cls(url, role, [], redact(str(error)))
        fill = fill_of(items)
        is_read = any(count for name, count in fill.items() if "request" not in table["fields"][name])
        return cls(url, role, items, None if is_read else "the rules find nothing there")

    @property
    def fill(self) -> dict[str, int]:
        """For each field, how many items have a value."""
        return fill_of(self.items)


def has_value(value: object) -> bool:
    return value not in (None, "", [])


def fill_of(items: list[Row]) -> dict[str, int]:
    return {name: sum(has_value(item[name]) for item in items) for name in (items[0] if items else ())}


def read_page(table: Table, page: Part, records: bool = True) -> tuple[list[Row], list[str]]:
    """The items and links that a crawl would take from the page. Raises `ExtractError`."""
    (plan,) = compile_pages([{"key": []} | table])
    assert page.response is not None
    part = plan.open(page.response, page.read.parser, None)
    if "node" in vars(page):
        part.node = page.node
    items = plan.reader.read(plan.records(part)) if records else []
    return [dict(fields_of(each)) for each in items], plan.links(part)


def rows_of(table: Table, page: Part) -> list[Row]:
    """The page's items; none if it fails."""
    try:
        return read_page(table, page)[0]
    except GetgoError:
        return []


def add_types(
    table: Table, examples: list[Example], pages: list[Part], are_given: bool = True
) -> list[list[Row]]:
    """Give each field the type that all its values on `pages` have. Returns each page's rows without types.

    A field that does not read its example on the first is dropped; if they `are_given`, that raises
    `ExtractError`.
    """
    rows = [read_page(table, pages[0])[0], *(rows_of(table, each) for each in pages[1:])]
    for example in examples:
        options = table["fields"][example.name]
        values = [[value for row in each for value in several(row[example.name])] for each in rows]
        if not (values[0] if "type" in options else any(map(example.is_shown_by, values[0]))):
            if not are_given and len(table["fields"]) > 1:
                del table["fields"][example.name]
                continue
            raise ExtractError(
                f"{example.name} is in the page, but no rule was found to read it. Try another record"
            )
        typed = {} if "type" in options else choose_type(example, [each for page in values for each in page])
        # The page's language, or an element inside the value, may still stand in the way.
        alone = table | {"follow": [], "fields": {example.name: options | typed}}
        if typed and all(rows_of(alone, page) for page, found in zip(pages, rows, strict=True) if found):
            options |= typed
    return rows


def warnings_of(table: Table, items: list[Row], checks: list[Check]) -> list[str]:
    """What the checks leave in doubt, as sentences."""
    read = [each for each in checks if not each.problem]
    further = [row for each in read if each.role != "detail" for row in each.items]
    details = [row for each in read if each.role == "detail" for row in each.items]
    found = []
    for name, options in table["fields"].items():
        first, *others = [row[name] for row in (details if "ajax" in options else [items[0], *further])]
        if "ajax" in options and not others:
            found.append(f"{name} could be tried on no other record's page.")
        elif others and not any(map(has_value, others)):
            found.append(f"{name} has no value on any further page, so its rule may fit only the example.")
        elif others and others.count(first) == len(others) and ("ajax" in options or "each" not in table):
            found.append(f"{name} is the same on every page, so its rule may read the site's fixed text.")
    if "each" in table and any(each.items == items for each in read):
        found.append("A further page has the same records, so they may be a menu or a sidebar.")
    return found
