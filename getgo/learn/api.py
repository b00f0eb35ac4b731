"""From a page and a few of its values to a rules file that has been tried on that page and on others."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from getgo.dom.links import WEB
from getgo.dryrun.fetching import fetch_page
from getgo.dryrun.run import NOWHERE, finish_now
from getgo.errors import GetgoError, NoMatch, StatusError, UsageError
from getgo.fetch.session import Session
from getgo.learn.choosing.keys import choose_key
from getgo.learn.choosing.links import LinkField
from getgo.learn.choosing.types import add_types
from getgo.learn.drafts import Draft
from getgo.learn.finding.examples import Example
from getgo.learn.trials import (
    Check,
    Row,
    Table,
    check_of,
    fill_of,
    links_of,
    read_page,
    rows_of,
    url_of,
    warnings_of,
)
from getgo.learn.writing import write_rules
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.pages.read.part import Part, whole_page
from getgo.settings import Settings
from getgo.urls import canonical, host_of, origin_of, redact

Values = Mapping[str, str | Sequence[str]]
_FURTHER_RECORDS = 2
_LINKS_TRIED = 3
_PAGED = re.compile(r"\d|pag[ei]|cursor|after|from|offset|start")


@dataclass(frozen=True)
class Learned:
    """The rules that `learn` wrote, and what they gave when it tried them.

    A field that is read from a record's own page is not in `items`, but in the `checks` of such pages.
    """

    rules: str
    """The text of the rules file."""
    items: list[Row]
    """What the rules read on the example's page."""
    links: list[str]
    """Where their `follow` leads from there."""
    checks: list[Check] = field(default_factory=list)
    """One for each further page."""
    key: list[str] = field(default_factory=list)
    """The fields of the key; empty if none is evident."""
    warnings: list[str] = field(default_factory=list)
    """What the checks leave in doubt, as sentences."""

    @property
    def fill(self) -> dict[str, int]:
        """For each field, how many items have a value."""
        return fill_of(self.items)

    @property
    def ok(self) -> bool:
        """False if the rules read nothing on a page that was given as `also`."""
        return not any(each.problem for each in self.checks if each.role == "also")


def learn(
    response: Response | str,
    values: Values | None = None,
    *,
    also: Sequence[Response | str] = (),
    **settings: Any,
) -> Learned:
    """Write rules that read `values`, which are one record's, and every record like it.

    With no values, the rules read the page's main list. Given a URL, it also fetches the list's next page,
    and a few records' pages if a value is only there. Given a response, it follows no link. `also` are
    further pages of the same kind. `settings` say how to fetch; `render` and `parser` go into the rules.

    Raises `NoMatch` for a value that is not found, `ExtractError` if no rules can read it, `FetchError` for a
    given page that cannot be fetched, and `UsageError` for a wrong argument.
    """
    return finish_now(alearn(response, values, also=also, **settings))


async def alearn(
    response: Response | str,
    values: Values | None = None,
    *,
    also: Sequence[Response | str] = (),
    **settings: Any,
) -> Learned:
    """As `learn`, inside a running event loop."""
    examples = [_checked_example(name, given) for name, given in (values or {}).items()]
    checked = Settings.of(**settings)
    async with Session(checked) as session:
        learner = _Learner(session, checked, follows=isinstance(response, str))
        await learner.open(response, [also] if isinstance(also, str | Response) else also)
        return await learner.learn(examples)


def _checked_example(name: str, given: str | Sequence[str]) -> Example:
    typed = [given] if isinstance(given, str) else list(given) if isinstance(given, Sequence) else []
    if not (name and typed and all(isinstance(each, str) and each.strip() for each in typed)):
        raise UsageError(f"{name}={given!r}: give a name, and some text that the page shows")
    return Example(name, typed)


class _Learner:
    """The pages of one call, and the order in which they are fetched and learnt from."""

    def __init__(self, session: Session, settings: Settings, follows: bool) -> None:
        self._session, self._settings, self._follows = session, settings, follows
        self._is_rendered = bool(settings.render) and settings.render != "auto"
        self._checks: list[Check] = []

    async def open(self, first: Response | str, also: Sequence[Response | str]) -> None:
        self._page = await self._part(first, is_given=True)
        pages = [self._page, *[await self._part(each, is_given=True) for each in also]]
        # A page that is given twice proves nothing.
        bodies = {each.response.body: each for each in reversed(pages) if each.response}
        self._also = [each for each in pages[1:] if each in bodies.values()]

    async def learn(self, examples: list[Example]) -> Learned:
        draft = Draft(self._page, examples, self._also)
        if self._follows and (listed := draft.only_listed()):
            try:
                return await self._finish(listed, examples)
            except NoMatch:
                # If the page shows every value somewhere, it may be about one thing after all.
                if draft.missing:
                    raise
                self._checks.clear()
        if draft.missing:
            raise draft.not_found(self._advice())
        return await self._finish(draft, examples)

    async def _finish(self, draft: Draft, asked: list[Example]) -> Learned:
        """The rules for `draft`, and for what else was `asked` for, which must be on a record's own page."""
        page, address = self._page, url_of(self._page)
        table, others = await self._with_next_page(draft)
        rows = add_types(table, draft.examples, [page, *others], are_given=bool(asked))
        links = draft.links(table, rows[0], others)
        key = choose_key(table, rows, links, address)
        linked = {}
        if elsewhere := [each for each in asked if each not in draft.examples]:
            # What this page shows too, such as a thread's title, may be on an author's page by chance.
            links = [each for each in links if each.is_own or not draft.is_all_shown]
            linked = await self._linked_fields(table, draft.example_row(rows[0]), links, elsewhere)
        items, urls = read_page(table, page)
        checks = [check_of(table, each, "also" if each in self._also else "next") for each in others]
        checks += self._checks
        fields = table["fields"] | linked
        table["fields"] = {each.name: fields[each.name] for each in asked} | fields
        settings = {"render": True} if self._is_rendered else {}
        parser = {} if self._settings.parser == "html5" else {"parser": self._settings.parser}
        rules = write_rules(address, table, settings | parser)
        return Learned(rules, items, urls, checks, key, warnings_of(table, items, checks))

    async def _with_next_page(self, draft: Draft) -> tuple[Table, list[Part]]:
        """The table, and the further pages that it was fitted to."""
        table = draft.table(self._also)
        if (following := await self._next_page(table)) is None:
            return table, self._also
        table = draft.table([*self._also, following])
        if rows_of(table, following) or _PAGED.search(following.url.removeprefix(origin_of(following.url))):
            return table, [*self._also, following]
        table.pop("follow", None)
        self._checks.append(Check(following.url, "next", [], "it has no such records, so it is not followed"))
        return table, self._also

    async def _next_page(self, table: Table) -> Part | None:
        if not (self._follows and "follow" in table):
            return None
        known = {canonical(each.url) for each in self._also}
        links = links_of(table, self._page)
        url = next((each for each in links if self._leads_on(each) and canonical(each) not in known), None)
        try:
            return await self._part(url) if url else None
        except GetgoError as error:
            self._checks.append(Check(redact(url or ""), "next", [], redact(str(error))))
            return None

    async def _linked_fields(
        self, table: Table, at: int, links: list[LinkField], examples: list[Example]
    ) -> Table:
        """The fields for values on a page that the record number `at` links to. Adds that link to `table`."""
        tried, missing = [], examples
        for link in [each for each in links if self._leads_on(each.urls[at])][:_LINKS_TRIED]:
            url = link.urls[at]
            tried.append(redact(url))
            with suppress(GetgoError):
                draft = Draft(await self._part(url), examples, [], is_single=True)
                missing = min(missing, draft.missing, key=len)
                if not draft.missing:
                    return await self._fields_behind(draft, table, link, url)
        looked = f"\nNor is it on the record's own pages: {', '.join(tried)}" if tried else ""
        missing = missing or examples
        raise Draft(self._page, missing, []).not_found(looked + self._advice(), missing)

    async def _fields_behind(self, draft: Draft, table: Table, link: LinkField, url: str) -> Table:
        urls = [each for each in dict.fromkeys(link.urls) if each != url and self._leads_on(each)]
        pages, failures = [], []
        # Records that are far apart in a list differ most.
        for other in urls[:: -max(1, len(urls) // _FURTHER_RECORDS)][:_FURTHER_RECORDS]:
            try:
                pages.append(await self._part(other))
            except GetgoError as error:
                failures.append(Check(redact(other), "detail", [], redact(str(error))))
        own = draft.table(pages)
        add_types(own, draft.examples, [draft.page, *pages])
        self._checks += [check_of(own, each, "detail") for each in (draft.page, *pages)] + failures
        table["fields"].setdefault(link.name, link.options)
        return {name: {"ajax": f"{{{link.name}}}"} | options for name, options in own["fields"].items()}

    async def _part(self, page: Response | str, is_given: bool = False) -> Part:
        if isinstance(page, str):
            request = Request(page)
            if is_given:
                self._session.add_start(request)
            page = await fetch_page(self._session, request)
            if not 200 <= page.status < 300:
                raise StatusError(page)
        elif not isinstance(page, Response):
            raise UsageError(f"a page to learn from is a URL or a Response, not a {type(page).__name__}")
        self._is_rendered |= page.rendered
        page = copy(page)
        page.url = redact(page.url) if page.url.startswith(WEB) else NOWHERE
        return whole_page(page, self._settings.parser)

    def _leads_on(self, url: str | None) -> bool:
        """Whether it is another page of the same host."""
        own = self._page.url
        return url is not None and host_of(url) == host_of(own) and canonical(url) != canonical(own)

    def _advice(self) -> str:
        if self._page.is_json or self._is_rendered:
            return ""
        return "\nIf a script adds it after the page has loaded, try again with --render."
