"""Transports, the cache, sitemaps and feeds, downloads and rendering."""

from dataclasses import dataclass

from lab import Discard
from running import PAGES, Storable
from timing import Case

from getgo import Feed, Sitemap, StorableTask, run

MEGABYTE = 10**6


@dataclass
class Download(StorableTask):
    url: str
    file: str
    folder: str

    async def handle(self, response, ctx):
        await ctx.download(self.file, self.folder)


def fetching(name, size=PAGES, against="HTTP", cache=None, **settings):
    """`cache` is "cold" or "warm"."""

    def prepare(lab, size):
        tasks = [Storable(url) for url in lab.urls("listing", 20, size)]
        folder = cache and lab.path("cache")

        def action():
            return run(tasks, Discard(), cache=folder, **settings).done

        if cache == "warm":
            action()
        return action

    return Case(name, size, "pages", prepare, against)


def listed(kind):
    """The entries are read and followed, and stay pending."""

    def prepare(lab, size):
        [url] = lab.urls(kind.__name__.lower(), size, 1)
        return lambda: run(kind(url, Storable, since="2026-01-01"), Discard(), max_pages=1).pending

    return Case(f"`{kind.__name__}`", 5000, "URLs", prepare)


def download(lab, files, folder):
    pages = lab.urls("products", 1, len(files))
    return run(
        [Download(page, file, folder) for page, file in zip(pages, files, strict=True)], Discard()
    ).done


def small_files(lab, size):
    folder = lab.path("files")
    return lambda: download(lab, lab.urls("file", 20_000, size), folder)


def large_file(again):
    def prepare(lab, size):
        folder = lab.path("files")

        def action():
            download(lab, lab.urls("file", size * MEGABYTE, 1), folder)
            return (folder / "0").stat().st_size // MEGABYTE

        if again:
            action()
        return action

    return prepare


CASES = [
    fetching("HTTP", against=None),
    fetching('`client="curl"`', client="curl"),
    fetching("cache, filling", cache="cold"),
    fetching("cache, replaying", cache="warm"),
    fetching("rendering", 2, against=None, render=True),
    listed(Sitemap),
    listed(Feed),
    Case("downloads of 20 KB", 50, "files", small_files),
    Case("a large download", 10, "MB", large_file(again=False)),
    Case("a large download, again", 10, "MB", large_file(again=True)),
]
