"""Runs a page's table on pages that are at hand, and says what that showed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from getgo.dryrun.run import NOWHERE
from getgo.errors import GetgoError
from getgo.items.shape import fields_of
from getgo.pages.plan import Plan
from getgo.pages.read.part import Part
from getgo.pages.rules import compile_pages
from getgo.urls import redact

Table = dict[str, Any]
"""A `[[page]]` table."""
Row = dict[str, Any]
Role = Literal["also", "next", "detail"]


@dataclass(frozen=True)
class Check:
    """What the rules read on a further page. Nobody has said what is right there, so look at `items`."""

    url: str
    """Empty for a saved page that has none."""
    role: Role
    """The page was given as `also`, is the list's `next`, or is a record's own `detail` page."""
    items: list[Row]
    """What was read."""
    problem: str | None = None
    """Why nothing was read."""

    @property
    def fill(self) -> dict[str, int]:
        """For each field, how many items have a value."""
        return fill_of(self.items)


def url_of(page: Part) -> str:
    """Empty for a saved page that has none."""
    return "" if page.url == NOWHERE else page.url


def has_value(value: object) -> bool:
    return value not in (None, "", [])


def fill_of(items: list[Row]) -> dict[str, int]:
    """For each field, how many items have a value."""
    return {name: sum(has_value(item[name]) for item in items) for name in (items[0] if items else ())}


def open_page(table: Table, page: Part) -> tuple[Plan, Part]:
    """The table compiled, and `page` ready for it to read. It is not parsed again."""
    (plan,) = compile_pages([{"key": []} | table])
    assert page.response is not None
    part = plan.open(page.response, page.read.parser, None)
    vars(part).update({name: vars(page)[name] for name in ("node", "data") if name in vars(page)})
    return plan, part


def read_page(table: Table, page: Part) -> tuple[list[Row], list[str]]:
    """The items and links that a crawl would take from the page. Raises `ExtractError`."""
    plan, part = open_page(table, page)
    return [dict(fields_of(each)) for each in plan.reader.read(plan.records(part))], plan.links(part)


def links_of(table: Table, page: Part) -> list[str]:
    """Where the table's `follow` leads from the page."""
    plan, part = open_page(table, page)
    return plan.links(part)


def rows_of(table: Table, page: Part) -> list[Row]:
    """The page's items; none if it fails."""
    try:
        return read_page(table, page)[0]
    except GetgoError:
        return []


def check_of(table: Table, page: Part, role: Role) -> Check:
    """What the table reads on a further page. A failure becomes its `problem`."""
    url = url_of(page)
    try:
        items = read_page(table, page)[0]
    except GetgoError as error:
        return Check(url, role, [], redact(str(error)))
    fill = fill_of(items)
    is_read = any(count for name, count in fill.items() if "request" not in table["fields"][name])
    return Check(url, role, items, None if is_read else "the rules find nothing there")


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
