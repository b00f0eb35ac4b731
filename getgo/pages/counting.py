"""Paging by `count`: the next number, and whether a list has ended.

Servers end a list in many ways: an empty page, an error status, the last or the first page again. Each of
those may also be a fault in the middle of it, so the pages around an end are asked before it is believed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from zlib import crc32

from msgspec import Struct

from getgo.errors import ExtractError, FetchError, PageRefused, ParseError, Skip
from getgo.messages.response import Response
from getgo.pages.onward import promise_of_more, second_pages
from getgo.pages.plan import Plan
from getgo.pages.read.field import Field
from getgo.pages.read.part import Part
from getgo.pages.spec.options import OF_THE_VISIT
from getgo.pages.spec.requests import Address
from getgo.pages.spec.template import with_parameter
from getgo.protocols import Context
from getgo.verdict.census import is_filled

PAST_THE_END = (400, 404, 410, 416)

Found = tuple[list[Part], list[dict[str, Any]] | None]
"""A page's records, and their rows if those have been read."""

_FIRST, _LAST = 3, 2
"""So many pages from each end of a list are remembered. Servers repeat no others."""


class PagesBefore(Struct, frozen=True, omit_defaults=True):
    """What a counted page knows of those before it."""

    pages: tuple[tuple[int, ...], ...]
    """A checksum for each row of the first and the last few."""
    before: Address
    between: int | None = None
    """A number that was stepped over on the way here, and may have rows of its own."""


class PageCounter:
    """One page's `count`, compiled. It serves all lists of that kind, and learns from them."""

    def __init__(self, plan: Plan, field: Field) -> None:
        self.plan, self.field = plan, field
        self.name, self.step = field.options["count"], field.options.get("step", 1)
        self.first = 0 if "step" in field.options else 1
        """The number of a page that has none."""
        self.longest = 0
        """The most rows that a page has had."""
        self.counts_from_one = False
        """A page with no number has been seen to be page 1."""
        self.has_paged = False
        """Counting has led to new rows, so the name is right."""
        self._in_path = [each for each in plan.patterns if each.has_in_path(self.name)]
        self._columns = [
            each.name
            for each in plan.reader.fields
            if not (each.is_fetched or each.source.kind in OF_THE_VISIT)
        ]
        key = [
            each.name for each in plan.reader.fields if each.name in plan.shape.key and not each.source.asked
        ]
        if key and set(key) <= set(self._columns):
            self._columns = key

    def number(self, address: Address) -> int | None:
        """Raises `ExtractError` if what the request has there is no whole number."""
        given = self._given(address)
        if given is None and address.body and not self._in_path:
            raise ExtractError(
                f"{self.field.label}: the POST to {address.url} has no {self.name} to count from. "
                "Write the first page's number where the site takes it, in the URL or in the body"
            )
        if given is not None and not str(given).isdecimal():
            raise ExtractError(
                f"{self.field.label}: {self.name} is {given!r} in {address.url}, so it cannot be counted"
            )
        return None if given is None else int(given)

    def numbered(self, address: Address, number: int) -> Address:
        """The same request, for another page."""
        given, url, body = self._given(address), address.url, address.body
        text = str(number).zfill(len(given) if isinstance(given, str) and given.startswith("0") else 0)
        if body and body.part(self.name) is not None:
            return Address(url, body.with_part(self.name, text if isinstance(given, str) else number))
        if not self._in_path:
            return Address(with_parameter(url, self.name, text), body)
        params = {**(self.plan.match(url) or {}), self.name: text}
        patterns = sorted(self._in_path, key=lambda each: not each.fits(url))
        for made in filter(None, (each.with_in_path(url, self.name, params) for each in patterns)):
            return Address(made, body)
        raise ExtractError(f"{self.field.label}: {url} lacks a parameter that {patterns[0].text!r} needs")

    def _given(self, address: Address) -> Any:
        given = address.body.part(self.name) if address.body else None
        if given is None and self._in_path:
            given = (self.plan.match(address.url) or {}).get(self.name)
        elif given is None:
            given = dict(parse_qsl(urlsplit(address.url).query)).get(self.name)
        return None if given == "" else given

    def checksums(self, records: list[Part], rows: list[dict[str, Any]]) -> list[int]:
        """One for each row: of its key, or else of the values that it has from the page."""
        values = [[row[name] for name in self._columns] for row in rows]
        sums = _checksums(values if self.plan.each else [row for row in values if any(map(is_filled, row))])
        if len(set(sums)) < len(sums):  # Rows that are alike within a page may well be alike on the next.
            return _checksums(each.node.text() if "node" in vars(each) else each.value for each in records)
        return sums


class CountedPage:
    """One page of a counted list. `route` is the router's."""

    def __init__(
        self,
        counter: PageCounter,
        address: Address,
        counted: PagesBefore | None,
        route: Callable[[str], Plan | None],
        ctx: Context,
    ) -> None:
        self.nexts: list[tuple[Address, PagesBefore]] = []
        """The pages to go on to."""
        self._counter, self._address, self._counted = counter, address, counted
        self._route, self._ctx = route, ctx
        self._pages = counted.pages if counted else ()
        self._seen = {row for page in self._pages for row in page}
        self._given = counter.number(address)
        self._number = counter.first if self._given is None else self._given

    async def read(self, page: Part) -> Found | None:
        """None if the page is past the list's end. Raises `PageRefused` if it only seems to be."""
        counter, counted, self._page = self._counter, self._counted, page
        records, rows, sums = self._look(page)
        is_new = not self._seen.issuperset(sums)
        if is_new:
            self._remember(sums)
        if counted:
            page.read.count([counter.field.tried])
            if counted.between is not None and not counter.counts_from_one:
                await self._look_between(counted.between, is_new)
        if is_new:
            counter.has_paged |= counted is not None
            self._go_on(self._number + counter.step, None if counted else self._stepped_over(len(sums)))
        if is_new or counted is None:
            return records, rows
        counter.field.miss(page, "The page gave no new row")
        await self._check_end(counted)
        if not (counter.has_paged or self.nexts or len(self._pages) > 1) and self._ctx.settings.check_pages:
            await self._check_name(counted.before, is_repeat=bool(sums))
        return None

    def _remember(self, sums: list[int]) -> None:
        self._seen.update(sums)
        self._pages = (*self._pages[:_FIRST], *(*self._pages[_FIRST:], tuple(sums))[-_LAST:])
        self._counter.longest = max(self._counter.longest, len(sums))

    def _go_on(self, number: int, between: int | None = None) -> None:
        address = self._counter.numbered(self._address, number)
        self.nexts.append((address, PagesBefore(self._pages, self._address, between)))

    def _stepped_over(self, rows: int) -> int | None:
        """The number that the step from a list's first page passes, if it may have rows of its own."""
        if self._counter.step > 1:
            return self._number + rows if rows < self._counter.step else None
        # Some sites count from 0, so their page 1 is the second.
        return self._number if self._given is None and self._number else None

    async def _look_between(self, number: int, is_new: bool) -> None:
        """Fetch a number that was stepped over, and go on to it if it has new rows."""
        counter = self._counter
        if self._seen.issuperset(sums := await self._rows_at(counter.numbered(self._address, number))):
            counter.counts_from_one |= is_new and counter.step == 1 and set(sums) <= set(self._pages[0])
        elif counter.step == 1:
            self._go_on(number)
            self._remember(sums)
        else:
            size = len(self._pages[0])
            raise ExtractError(
                f"{counter.field.label}: step is {counter.step}, but the first page had {size} rows, "
                f"so those after them would be lost. Write step = {size}"
            )

    async def _check_end(self, counted: PagesBefore) -> None:
        """Raise `PageRefused` if the pages around this one show that the list goes on."""
        counter, status = self._counter, self._ctx.response.status
        ahead = self._number + counter.step
        fault = ""
        if not self._seen.issuperset(await self._rows_at(counter.numbered(self._address, ahead))):
            if not self._ctx.settings.check_pages:
                return self._go_on(ahead)
            fault = "the page after it has more rows"
        elif len(counted.pages[-1]) >= counter.longest and self._ctx.settings.check_pages:
            # The page before was full, so nothing shows that it was the last.
            if not await self._rows_at(counted.before):
                fault = "the page before it now has none either"
            elif not self._seen.issuperset(await self._rows_at(self._address)):
                fault = "it had some when it was asked again"
        if fault:
            gave = f"answered HTTP {status}" if status >= 400 else "gave no new row"
            raise PageRefused(
                f"{counter.plan.name}: {self._address.url} ({counter.name} {self._number}) {gave}, "
                f"but the list has not ended: {fault}"
            )
        return None

    async def _check_name(self, first: Address, *, is_repeat: bool) -> None:
        """A server that does not know the name repeats its first page, or refuses the request."""
        counter, response = self._counter, self._ctx.response
        if not (is_repeat or response.status >= 400):
            return
        if not is_repeat:
            response = await self._fetch(first)
        told = f"{counter.plan.name}: counting {counter.name} gave no second page of {first.url}, but"
        is_first = (counter.number(first) or 0) <= 1
        for url, remedy in second_pages(first.url, counter.name, response, len(self._pages[0])) * is_first:
            with suppress(FetchError, ExtractError, ParseError, Skip):  # It is only a guess.
                sums = await self._rows_at(Address(url, first.body))
                if 2 * len(self._seen.intersection(sums)) < len(sums):
                    raise PageRefused(f"{told} {url} is one. {remedy}")
        if is_repeat and is_first and (promise := promise_of_more(response)):
            raise PageRefused(f"{told} {promise}. Check the name in count")

    async def _fetch(self, address: Address) -> Response:
        return await self._ctx.fetch(
            address.request(accept=PAST_THE_END, **self._counter.plan.request_options)
        )

    async def _rows_at(self, address: Address) -> list[int]:
        with closing((page := self._open(await self._fetch(address))).read):
            return self._look(page)[2]

    def _open(self, response: Response) -> Part:
        return self._counter.plan.open(response, self._page.read.parser, self._ctx, self._page.read.carried)

    def _look(self, page: Part) -> tuple[list[Part], list[dict[str, Any]] | None, list[int]]:
        """A page without `each` has its links for rows, if it follows any."""
        plan, response = self._counter.plan, page.value
        if self._counted and is_blank(response):
            return [], None, []
        records = plan.records(page)
        if plan.follow and not plan.each:
            links = (url for url in plan.links(page) if self._route(url) not in (None, plan))
            return records, None, _checksums(links)
        return records, (rows := plan.reader.rows(records)), self._counter.checksums(records, rows)


def is_blank(response: Response) -> bool:
    """Whether the answer for a counted page has nothing to read."""
    return response.status >= 400 or not response.body.strip()


def _checksums(values: Iterable[object]) -> list[int]:
    return [crc32(ascii(each).encode()) for each in values]
