"""A folder with a Markdown file for each page. Commits go to a journal, as they do for any file."""

from __future__ import annotations

import json
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from getgo.backends.files.disk import sync
from getgo.backends.files.file import File
from getgo.backends.files.journal import JournalFolder, Mark
from getgo.backends.files.mirror import host_name, mark_of, parts_of
from getgo.backends.stdout import json_line
from getgo.errors import ItemError, StorageError, UsageError
from getgo.items.shape import fields_of

if TYPE_CHECKING:
    from getgo.settings import Settings

OWN = ".getgo"
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w-]*")
_json = json.JSONEncoder(ensure_ascii=False).encode


class Folder(File):
    """A Markdown file for each item, named after its `url`: its fields as front matter, then `markdown`.

    Earlier files are replaced or removed only by a good run, and only if they are as a run wrote them.
    """

    def _place(self, path: Path) -> tuple[_Pages, Path]:
        self._pages = _Pages(path)
        return self._pages, path / OWN / "baseline"

    async def start_run(self, settings: Settings) -> None:
        self._pages.crawl = settings.name or ""
        await super().start_run(settings)


class _Entry(msgspec.Struct, array_like=True):
    """A file that a crawl wrote. While it is being replaced, it may have either of two fingerprints."""

    url: str
    crawl: str
    fingerprints: list[tuple[int, int]]


class _Manifest(msgspec.Struct):
    home: str = ""
    """The host whose pages are not in a folder of its name."""
    files: dict[str, _Entry] = {}
    whole: set[str] = set()
    """The crawls that have had a good run."""
    written: int = -1
    """The time in the mark of the last journal that was written out."""


class _Pages:
    """Writes a journal out. `crawl` names the crawl, which removes no file of another."""

    def __init__(self, path: Path) -> None:
        self.path, self.crawl = path, ""
        self.workspace = path / OWN / "journal"
        self.line: Callable[[Any], bytes] = _line
        self._manifest = path / OWN / "files.json"

    def check(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is not a folder. Choose another name.")
        self._read()

    def has_items(self) -> bool:
        return any(each.crawl == self.crawl for each in self._read().files.values())

    def has_all(self, mark: Mark) -> bool:
        return self._read().written == mark.written

    def own_files(self, journal: JournalFolder) -> set[Path]:
        """An edited file is never overwritten, so none stands in the way of a resume."""
        return set()

    def publish(self, journal: JournalFolder, *, complete: bool, last: bool) -> list[str]:
        """Unless the crawl is `complete`, only a first crawl adds files, and none is replaced or removed."""
        tables, manifest = journal.settle(), self._read()
        if not complete and self.crawl in manifest.whole:
            return [f"the crawl is incomplete, so the files in {self.path.name} stay as they were"]
        pages = {
            fields["url"]: (place, _fingerprint(_text(fields))) for place, fields in _rows(tables.values())
        }
        hosts = set(map(host_name, pages))
        if manifest.home not in hosts and manifest.whole <= {self.crawl}:
            manifest.home = min(hosts) if len(hosts) == 1 else ""
        present = {name: self._fingerprint_of(name) for name in manifest.files}
        own = {
            name: each for name, each in manifest.files.items() if present[name] in (None, *each.fingerprints)
        }
        edited = sorted(manifest.files.keys() - own.keys())
        gone = {
            name
            for name, each in own.items()
            if complete and each.crawl == self.crawl and each.url not in pages
        }
        names = {each.url: name for name, each in own.items() if name not in gone}
        self._name(
            sorted(pages.keys() - names.keys(), key=lambda url: (len(url), url)), names, gone, manifest.home
        )

        final = {name: each for name, each in own.items() if name not in gone}
        changed = {}
        for url, (place, fingerprint) in pages.items():
            before = present.get(name := names[url])
            if complete or before is None:
                final[name] = _Entry(url, self.crawl, [fingerprint])
                if before != fingerprint:
                    changed[place] = name
        # Old and new are both recorded first, as a crash may leave either under a name.
        manifest.files = own | {
            name: _Entry(each.url, each.crawl, [*each.fingerprints, *filter(None, [present.get(name)])])
            for name, each in final.items()
        }
        self._apply(
            manifest,
            ((changed[place], fields) for place, fields in _rows(tables.values()) if place in changed),
            gone,
        )
        manifest.files, manifest.written = final, journal.mark.written
        manifest.whole |= {self.crawl} if complete else set()
        self._write(manifest)
        return [f"changed since they were written, and so left alone: {', '.join(edited[:10])}"] * bool(
            edited
        )

    def _name(self, urls: list[str], names: dict[str, str], gone: set[str], home: str) -> None:
        """Add a name for each of `urls` that no other page has, in any case, and no stranger's file."""
        taken = {each.casefold() for each in names.values()}
        freed = {each.casefold() for each in gone}
        listings: dict[Path, set[str]] = {}
        for url in urls:
            *folders, stem = parts_of(url, home)
            folder = self.path
            for each in folders:
                while (folder / each).is_symlink() or (folder / each).is_file():
                    each += "_"
                folder /= each
            if folder not in listings:
                listings[folder] = (
                    {each.casefold() for each in os.listdir(folder)} if folder.exists() else set()
                )
            for tries in count():
                file = folder / f"{stem}{mark_of(url + ' ' * tries) if tries else ''}.md"
                key = (name := file.relative_to(self.path).as_posix()).casefold()
                if key not in taken and (key in freed or file.name.casefold() not in listings[folder]):
                    break
            names[url] = name
            taken.add(key)

    def _apply(self, manifest: _Manifest, files: Iterator[tuple[str, Any]], gone: set[str]) -> None:
        """Make every file out of sight, so that a full disk changes nothing. Then name them."""
        staging, staged = self.workspace / "staging", []
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, staging, ignore_errors=True)
            for number, (name, fields) in enumerate(files):
                (draft := staging / str(number)).write_bytes(_text(fields))
                staged.append((draft, self.path / name))
            for draft, _ in staged:
                sync(draft)
            self._write(manifest)
            for name in gone:
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs((self.path / name).parent)
            for draft, target in staged:
                target.parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):  # a private file stays private
                    shutil.copymode(target, draft)
                draft.replace(target)
            for folder in {target.parent for _, target in staged}:
                sync(folder)

    def _fingerprint_of(self, name: str) -> tuple[int, int] | None:
        path = self.path / name
        if not os.path.lexists(path):
            return None
        is_inside = path.is_file() and path.resolve() == self.path.resolve() / name
        return _fingerprint(path.read_bytes()) if is_inside else (-1, -1)

    def _read(self) -> _Manifest:
        try:
            return msgspec.json.decode(self._manifest.read_bytes(), type=_Manifest)
        except FileNotFoundError:
            return _Manifest()
        except msgspec.DecodeError as error:
            raise StorageError(
                f"{self._manifest} lists the files that getgo wrote, and is damaged: {error}. "
                "Restore it, or write to an empty folder."
            ) from None

    def _write(self, manifest: _Manifest) -> None:
        draft = self.workspace / self._manifest.name
        draft.write_bytes(msgspec.json.encode(manifest))
        sync(draft)
        draft.replace(self._manifest)
        sync(self._manifest.parent)


def _line(item: Any) -> bytes:
    fields = fields_of(item)
    url, markdown = fields.get("url"), fields.get("markdown")
    if not (isinstance(url, str) and "://" in url and isinstance(markdown, str)):
        raise ItemError(
            f"a folder takes items with a url and a markdown text, and this has {', '.join(fields)}. "
            "Give it those fields, or write to a file such as items.jsonl."
        )
    return json_line(item)


def _rows(journals: Iterable[Path]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row of the journal's files, with its number."""
    number = count()
    for journal in journals:
        with journal.open("rb") as lines:
            yield from ((next(number), msgspec.json.decode(line.rpartition(b"\t")[2])) for line in lines)


def _text(fields: dict[str, Any]) -> bytes:
    """Values are written as JSON, which YAML reads as the same values whatever they hold."""
    lines = [
        f"{name if _PLAIN_KEY.fullmatch(name) else _json(name)}: {_json(value)}\n"
        for name, value in fields.items()
        if value is not None and name not in ("markdown", "text")
    ]
    head = _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", "".join(lines))
    return f"---\n{head}---\n\n{fields['markdown'].strip()}\n".encode()


def _fingerprint(data: bytes) -> tuple[int, int]:
    return len(data), zlib.crc32(data)
