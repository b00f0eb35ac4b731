"""A folder with a Markdown file for each page. Commits go to a journal, as they do for any file."""

from __future__ import annotations

import json
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from getgo.backends.files.disk import sync
from getgo.backends.files.file import File
from getgo.backends.files.formats import Tables
from getgo.backends.files.journal import JournalFolder, Mark
from getgo.backends.files.mirror import host_name, mark_of, parts_of
from getgo.backends.stdout import json_line
from getgo.errors import ItemError, StorageError, UsageError
from getgo.items.shape import fields_of
from getgo.windows import move, unbounded

if TYPE_CHECKING:
    from getgo.settings import Settings

_OWN = ".getgo"
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w-]*")
_json = json.JSONEncoder(ensure_ascii=False).encode
_Print = tuple[int, int]
"""A file's size and checksum."""


class Folder(File):
    """A Markdown file for each item, named after its `url`: its fields as front matter, then `markdown`.

    Earlier files are replaced or removed only by a good run, and only if they are as a run wrote them.
    """

    def _place(self, path: Path) -> tuple[_Pages, Path]:
        self._pages = _Pages(path)
        return self._pages, path / _OWN / "baseline"

    async def start_run(self, settings: Settings) -> None:
        self._pages.crawl = settings.name or ""
        await super().start_run(settings)


class _Entry(msgspec.Struct, array_like=True):
    """A file that a crawl wrote. While it is being replaced, it may have either of two fingerprints."""

    url: str
    crawl: str
    fingerprints: list[_Print]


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
        self.path, self.crawl = unbounded(path), ""
        self.workspace = path / _OWN / "journal"
        self.line: Callable[[Any], bytes] = _line
        self._manifest = path / _OWN / "files.json"

    def check(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self._manifest.parents[1]} is not a folder. Choose another name.")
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
        # By URL: the number of the last row that has it, and the fingerprint of its file.
        pages = {row["url"]: (number, _fingerprint(_text(row))) for number, row in _rows(tables)}
        present = {name: self._fingerprint_of(name) for name in manifest.files}
        edited = [
            name for name, each in manifest.files.items() if present[name] not in (None, *each.fingerprints)
        ]
        for name in edited:
            del manifest.files[name]
        final = {
            name: each
            for name, each in manifest.files.items()
            if each.url in pages or each.crawl != self.crawl or not complete
        }
        gone, changed = manifest.files.keys() - final.keys(), {}
        for url, name in self._names(pages, manifest, gone).items():
            if complete or present.get(name) is None:
                number, fingerprint = pages[url]
                final[name] = _Entry(url, self.crawl, [fingerprint])
                if (before := present.get(name)) != fingerprint:
                    changed[number] = name
                    # Old and new are both recorded first, as a crash may leave either under the name.
                    manifest.files[name] = _Entry(url, self.crawl, [fingerprint, before or fingerprint])
        self._apply(manifest, ((changed[each], row) for each, row in _rows(tables) if each in changed), gone)
        manifest.files, manifest.written = final, journal.mark.written
        if complete:
            manifest.whole.add(self.crawl)
        self._write(manifest)
        return [f"edited, and so left alone from now on: {', '.join(edited[:10])}"] if edited else []

    def _names(
        self, pages: dict[str, tuple[int, _Print]], manifest: _Manifest, gone: set[str]
    ) -> dict[str, str]:
        """The name of each page: the one that it has, or else one that nothing has in any case."""
        hosts = set(map(host_name, pages))
        if manifest.home not in hosts and manifest.whole <= {self.crawl}:
            manifest.home = min(hosts) if len(hosts) == 1 else ""
        names = {each.url: name for name, each in manifest.files.items() if each.url in pages}
        taken = {each.casefold() for each in manifest.files.keys() - gone}
        freed = {each.casefold() for each in gone}
        listing = cache(lambda folder: {each.name.casefold() for each in folder.glob("*")})
        for url in sorted(pages.keys() - names.keys(), key=lambda url: (len(url), url.swapcase())):
            *folders, stem = parts_of(url, manifest.home)
            folder = self.path
            for each in folders:
                while (folder / each).is_symlink() or (folder / each).is_file():
                    each += "_"
                folder /= each
            for tries in count():
                file = folder / f"{stem}{mark_of(url + ' ' * tries) if tries else ''}.md"
                key = (name := file.relative_to(self.path).as_posix()).casefold()
                is_free = key in freed or file.name.casefold() not in listing(folder)
                # A file that is byte for byte this page's is from a copy of the folder, without its manifest.
                if key not in taken and (is_free or self._fingerprint_of(name) == pages[url][1]):
                    break
            names[url] = name
            taken.add(key)
        return names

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
                move(draft, target)
            for folder in {target.parent for _, target in staged}:
                sync(folder)

    def _fingerprint_of(self, name: str) -> _Print | None:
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
        move(draft, self._manifest)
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


def _rows(tables: Tables) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row of the journal's files, with its number."""
    number = count()
    for journal in tables.values():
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


def _fingerprint(data: bytes) -> _Print:
    return len(data), zlib.crc32(data)
