"""What each link carries on to its page.

A page is read once for each set of values that reaches it. So a link carries only what may still be asked
for, and a parent's value never comes twice into one kind of page, except by paging or down a tree.
"""

from __future__ import annotations

import re
from typing import Any
from zlib import crc32

from getgo.items.encode import to_json
from getgo.items.shape import fields_of
from getgo.pages.origins import LinkOrigin
from getgo.pages.plan import Plan
from getgo.pages.read.carried import Carried, Passed
from getgo.pages.router import Router
from getgo.urls import without_index
from getgo.verdict.sequences import place_of_page

_ENDS = 10
"""So many of the first and of the last pages on the way are remembered."""
_ENDING = re.compile(r"(?:\.html?|[-_/,]p?)$")
_PAGE_NUMBER = re.compile(r"(?i)[/_?&-]page[/=_-]?\d+|\.html?\b|/(?=\?|$)")


class Descent:
    """The links of the page at `url`, which was read by `plan` and had `carried`."""

    def __init__(self, router: Router, plan: Plan, url: str, carried: Carried) -> None:
        self._router, self._plan, self._url, self.carried = router, plan, url, carried
        self._trail = (*carried.trail, Passed(plan.name, _checksum(url), bool(carried.parent)))
        self._given = plan.names & router.parents
        self._passed = {each.kind: each for each in sorted(self._trail, key=lambda each: each.had_parents)}

    def along(self, url: str, origin: LinkOrigin) -> list[Carried]:
        """What a link that some page matches carries, once for each row that has it."""
        target = self._router.route(url)
        assert target is not None
        if target is self._plan and self._is_paging(url, origin):
            return [self.carried]
        (column, copy), line = self._columns_for(target), self.carried.line
        if not self._router.parents:
            return [Carried(column, copy, line)]
        parents: list[dict[str, str]] = [{}]
        # If it leads back, or sideways as to a related post, what came this way is not true of that page.
        if not (passed := self._passed.get(target.name)) or self._is_branch(url, target, origin):
            parents = [self._parents_for(target, row) for row in origin.rows or [None]]
        wants = bool(target.parents or (passed and passed.had_parents)) and not self.carried.is_partial
        trail = self._trail[:_ENDS] + self._trail[_ENDS:][-_ENDS:]
        return [Carried(column, copy, line, each, trail, is_reserve=wants and not each) for each in parents]

    def _columns_for(self, target: Plan) -> tuple[dict[str, str], int]:
        column = self.carried.column
        if target.leads_on:
            return column, self.carried.copy
        asked = {name: value for name, value in column.items() if name in target.columns}
        return asked, self.carried.copy if asked else 0

    def _parents_for(self, target: Plan, row: Any) -> dict[str, str]:
        values = dict(self.carried.parent)
        if row is not None:
            fields = fields_of(row)
            values |= {name: to_json(fields[name], name).decode() for name in self._given}
        wanted = set(target.parents)
        if target.leads_on:
            ahead = (each for each in self._router.plans if each.name not in self._passed)
            wanted |= {name for each in ahead for name in each.parents} - target.names
        return {name: value for name, value in values.items() if name in wanted}

    def _is_paging(self, url: str, origin: LinkOrigin) -> bool:
        """Whether it leads to more of the same, for which all that was carried here holds too."""
        plan = self._plan
        if not (plan.parents or self._given) and self._is_below(url):
            return True
        if plan.each and origin.rows and not origin.is_computed:
            return False
        if plan.parents and not plan.each:
            # From one post to the next is no paging, though their URLs may differ only in a number.
            return _PAGE_NUMBER.sub("", url) == _PAGE_NUMBER.sub("", self._url)
        return origin.is_alone or _is_same_list(url, self._url)

    def _is_below(self, url: str) -> bool:
        return url.startswith(without_index(self._url).rstrip("/") + "/")

    def _is_branch(self, url: str, target: Plan, origin: LinkOrigin) -> bool:
        """Whether it goes down a tree of one kind of page, such as from a category to a subcategory."""
        if target is not self._plan or not (origin.rows and self._given & target.parents):
            return False
        if any(each.url == _checksum(url) for each in self._trail):
            return False
        if target.each or self._is_below(url):
            return True
        # Where pages of another kind are its parents, one of its own kind is not.
        *above, here = self._trail
        givers = (each for each in self._router.plans if each.leads_on and not each.parents)
        is_child = here.had_parents and above[-1].kind != here.kind
        return not (is_child or any(each.names & target.parents for each in givers))


def _is_same_list(url: str, other: str) -> bool:
    """Whether they differ only in numbers, or in parameters that one adds, such as an order."""
    (path, *ours), (other_path, *theirs) = (
        place_of_page(without_index(each))[0].split("&") for each in (url, other)
    )
    return _ENDING.sub("", path) == _ENDING.sub("", other_path) and (
        set(ours) <= set(theirs) or set(theirs) <= set(ours)
    )


def _checksum(url: str) -> int:
    return crc32(url.encode(errors="replace"))
