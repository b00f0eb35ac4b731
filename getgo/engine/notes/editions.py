"""Which run's notebook of pages an `incremental` run may trust."""

import re
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version

import msgspec

from getgo.errors import StorageError
from getgo.frontier.code import sources_of
from getgo.frontier.codec import fields_of_task
from getgo.frontier.seeds import Seeds
from getgo.protocols import Credentials, Notebooks, offers
from getgo.report import Report, printable
from getgo.settings import Settings
from getgo.tasks import members
from getgo.verdict.baseline import Baseline

_INDEX = 2**60
"""The notebook that lists each crawl's others, whose numbers are above it."""
_READING = "locale parser render user_agent headers cookies secrets nofollow noindex canonical ignore_params"
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def edition_of(settings: Settings, seeds: Seeds) -> str:
    """A digest of all that decides a page's rows, but for the page. The first start tasks stand for all."""
    tasks = {type(member): member for task in seeds.first_tasks for member in members(task)}
    named = [each for task in tasks.values() for each in fields_of_task(task).values() if callable(each)]
    facts = (
        version("getgo-scraper"),
        seeds.keys.total,
        seeds.rules,
        settings.router and settings.router.edition(),
        sorted(map(sources_of, (*tasks, *named))),
        [getattr(settings, name) for name in _READING.split()],
        settings.login.fields if offers(settings.login, Credentials) else None,
    )
    return blake2b(_ADDRESS.sub("", ascii(facts)).encode(), digest_size=8).hexdigest()


class Shelf:
    """A crawl's notebooks: `book` is this run's, and `trusted` the last good run's, if it still holds."""

    def __init__(self, notebooks: Notebooks, crawl: str, started: float, edition: str) -> None:
        self.notebooks, self.edition = notebooks, edition
        self.book = _book_of(started, edition)
        self.trusted: int | None = None
        self._name = printable(crawl)

    async def open(self, last: Baseline | None, report: Report, *, fresh: bool) -> None:
        """Choose `trusted`, and drop the notebooks of runs that failed."""
        theirs = _book_of(last.started, last.edition) if last else self.book
        await self._keep_only({self.book, theirs})
        if last and last.edition != self.edition:
            why = "had other rules, code, inputs or settings" if last.edition else "was not incremental"
            report.warnings.append(f"every page is fetched, since the last good run {why}")
        elif last and not fresh:
            self.trusted = theirs

    async def drop_earlier(self) -> None:
        """Once this run is the baseline. If that fails, the next run does it."""
        with suppress(StorageError):
            await self._keep_only({self.book})

    async def _keep_only(self, books: set[int]) -> None:
        listed = (await self.notebooks.read_notes(_INDEX, [self._name])).get(self._name, b"[]")
        for book in msgspec.json.decode(listed, type=set[int]) - books:
            await self.notebooks.drop_notes(book)
        await self.notebooks.write_notes(_INDEX, {self._name: msgspec.json.encode(books)})


def _book_of(started: float, edition: str) -> int:
    return _INDEX + 1 + int.from_bytes(blake2b(f"{started!r} {edition}".encode(), digest_size=7).digest())
