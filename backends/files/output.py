"""Gives finished files their names, and decides which earlier files may go."""

from __future__ import annotations

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import msgspec

from getgo.backends.files.disk import checksum, sync
from getgo.backends.files.formats import FORMATS, Tables, extension_of
from getgo.backends.files.journal import JournalFolder, Mark
from getgo.backends.files.merging import merge
from getgo.backends.files.names import Names
from getgo.errors import StorageError, UsageError, require
from getgo.windows import close_it, move, stays_open_elsewhere

_RECEIPT = "written.json"
"""In a journal that is kept: by name, the size and checksum of each file that was made from it."""
_Receipt = dict[str, list[tuple[int, int]]]


class Publisher(Protocol):
    """Turns a journal into what the user asked for. `Output` says what each method does."""

    workspace: Path
    line: Callable[[Any], bytes]

    def check(self) -> None: ...

    def has_items(self) -> bool: ...

    def has_all(self, mark: Mark) -> bool: ...

    def own_files(self, journal: JournalFolder) -> set[Path]: ...

    def publish(self, journal: JournalFolder, *, complete: bool, last: bool) -> list[str]: ...


class Output:
    """The files that go by one name: out.csv, or out.TYPE.csv for each type, or those with ".partial"."""

    def __init__(self, path: Path) -> None:
        self.extension = extension_of(path)
        self.format = FORMATS[self.extension]
        self.line = self.format.line
        self.path = path
        self.workspace = path.with_name(path.name + ".journal")
        self._register = path.with_name(f".{path.name}.files")
        self._stem, self._suffix = path.name[: -len(self.extension)], path.name[-len(self.extension) :]

    def check(self) -> None:
        """Raise `UsageError` if the file cannot be made."""
        if self.format.needs:
            require(self.format.needs, self.extension[1:], f"Writing {self.path.name}")
        if self.path.exists() and not self.path.is_file():
            raise UsageError(f"{self.path} is not an ordinary file. Choose another name.")
        if sys.platform == "win32" and self.path.exists() and not os.access(self.path, os.W_OK):
            raise UsageError(f"{self.path} is read-only. Allow writing to it, or choose another name.")
        for path in (self.path, *self._listed()):
            if stays_open_elsewhere(path):
                raise UsageError(f"{close_it(path)}.")

    def has_items(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > len("[]\n")

    def targets(self, tables: Collection[str], *, partial: bool = False) -> dict[Path, list[str]]:
        """The files that `tables` go to."""
        stem = self._stem + ".partial" * partial
        if len(tables) < 2 or self.format.sheets:
            return {self.path.with_name(stem + self._suffix): list(tables)}
        names = Names(50, reserved=["partial"])
        return {
            self.path.with_name(f"{stem}.{names.take(table)}{self._suffix}"): [table]
            for table in sorted(tables)
        }

    def has_all(self, mark: Mark) -> bool:
        """The files were written after the last commit that `mark` records."""
        return all(
            path.exists() and path.stat().st_mtime_ns >= mark.written for path in self.targets(mark.parts)
        )

    def own_files(self, journal: JournalFolder) -> set[Path]:
        """What earlier runs of the journal's crawl wrote. Raises `UsageError` if one was edited."""
        own = set()
        for name, fingerprints in _read_receipt(journal).items():
            if (path := self.path.with_name(name)).exists():
                if _fingerprint(path) not in fingerprints:
                    raise UsageError(
                        f"{path} was changed after this crawl wrote it, and going on would overwrite that. "
                        "Move it away, and run again: it will be written anew with every item."
                    )
                own.add(path)
        return own

    def publish(self, journal: JournalFolder, *, complete: bool, last: bool) -> list[str]:
        """Write the journal's items under their names, and return what the user should be told.

        Unless the crawl is `complete`, a file that it did not write itself is never replaced.
        `last` says that the journal will not grow again, so that a file may share its bytes.
        """
        tables, own = journal.settle(), self.own_files(journal)
        siblings = self._siblings()
        ours = own | self._listed()
        partials = {path for path in ours if path.name.startswith(f"{self._stem}.partial.")}
        earlier = {self.path, *self.targets(tables), *ours} - own - partials
        kept = [] if complete else sorted(path for path in earlier if path.exists() and path.stat().st_size)
        if kept and not tables:
            return [f"the crawl is incomplete and has no items, so the earlier {_list(kept)} stays"]

        targets = self.targets(tables, partial=bool(kept))
        clashes = self._write(journal, tables, targets, own, last=last)
        # The partial files of another crawl hold items that an incomplete one may lack.
        stale = {self.path, *ours} if complete else own if kept else own | {self.path}
        for path in stale - targets.keys():
            path.unlink(missing_ok=True)
        self._relist(self._listed())
        sync(self.path.parent)

        notes = [
            f"{table}: items with one key had different values, and the last were kept ({count:,} rows). "
            "If they are different things, give a key that tells them apart."
            for table, count in clashes.items()
            if count
        ]
        if kept:
            notes.append(
                f"the crawl is incomplete, so the earlier {_list(kept)} stays; "
                f"its items are in {_list(targets)}"
            )
        elif len(targets) > 1:
            notes.append(f"each item type has a file of its own: {_list(targets)}")
        if strangers := siblings - stale - targets.keys() - set(kept):
            notes.append(f"not from this run: {_list(strangers)}")
        return notes

    def _write(
        self,
        journal: JournalFolder,
        tables: Tables,
        targets: dict[Path, list[str]],
        own: set[Path],
        *,
        last: bool,
    ) -> dict[str, int]:
        """Make every file, then name them. Returns, by table, in how many rows merged items differed."""
        staging = self.workspace / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            merged = {
                name: staging / f"merged-{part.file}"
                for name, part in journal.mark.parts.items()
                if part.keyed
            }
            clashes = {name: merge(tables[name], path) for name, path in merged.items()}
            tables = {**tables, **merged}
            for target, names in targets.items():
                staged = staging / target.name
                if self.format.verbatim and names and (last or names[0] in merged):
                    with suppress(OSError):  # not every file system has links
                        os.link(tables[names[0]], staged)
                if not staged.exists():
                    self.format.write({name: tables[name] for name in names}, staged)
                sync(staged)
            if held := next(filter(stays_open_elsewhere, targets), None):
                raise self._in_the_way(held, journal, [staging / target.name for target in targets])
            if journal.durable:
                # Old and new are both recorded first, as a crash may leave either under the name.
                receipt: _Receipt = {
                    path.name: [_fingerprint(path)] for path in {*own, *targets} if path.is_file()
                }
                for target in targets:
                    fingerprints = receipt.setdefault(target.name, [])
                    fingerprints.append(_fingerprint(staging / target.name))
                _write_receipt(journal, receipt)
            self._relist([*self._listed(), *(staging / target.name for target in targets)])
            for target in targets:
                _replace(staging / target.name, target)
            return clashes
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _in_the_way(self, held: Path, journal: JournalFolder, staged: list[Path]) -> StorageError:
        """No file has been replaced. Without state no later run would write these, so they get new names."""
        if journal.durable:
            return StorageError(f"{close_it(held)}: the items are kept, and no page is fetched again.")
        stamp = time.strftime("%Y%m%d-%H%M%S")
        spares = [
            self.path.with_name(f"{self._stem}-{stamp}{each.name[len(self._stem) :]}") for each in staged
        ]
        for each, spare in zip(staged, spares, strict=True):
            move(each, spare)
        journal.remove()
        return StorageError(f"{close_it(held)}, or take this run's items from {_list(spares)}.")

    def _siblings(self) -> set[Path]:
        pattern = re.compile(rf"{re.escape(self._stem)}(\.partial)?\.[\w-]+{re.escape(self._suffix)}")
        return {path for path in self.path.parent.iterdir() if pattern.fullmatch(path.name)}

    def _listed(self) -> set[Path]:
        """The files of other names that runs wrote for this output, and that nobody has edited since."""
        try:
            labels = msgspec.json.decode(self._register.read_bytes(), type=set[str])
        except (OSError, msgspec.DecodeError):
            return set()
        return {path for path in self._siblings() if path.is_file() and _label(path) in labels}

    def _relist(self, paths: Collection[Path]) -> None:
        """Losing this list only keeps a later run from removing the files."""
        if labels := sorted(_label(path) for path in paths if path.name != self.path.name):
            self._register.write_bytes(msgspec.json.encode(labels))
        else:
            self._register.unlink(missing_ok=True)


def _label(path: Path) -> str:
    """Editing or renaming the file makes this differ."""
    status = path.stat()
    return f"{path.name!a}/{status.st_size}/{status.st_mtime_ns}"


def _replace(staged: Path, target: Path) -> None:
    with suppress(OSError):  # a private file stays private
        shutil.copymode(target, staged)
    move(staged, target)


def _fingerprint(path: Path) -> tuple[int, int]:
    size = path.stat().st_size
    return size, checksum(path, size)


def _read_receipt(journal: JournalFolder) -> _Receipt:
    try:
        return msgspec.json.decode((journal.folder / _RECEIPT).read_bytes(), type=_Receipt)
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def _write_receipt(journal: JournalFolder, receipt: _Receipt) -> None:
    draft = journal.folder / f"{_RECEIPT}.new"
    draft.write_bytes(msgspec.json.encode(receipt))
    sync(draft)
    move(draft, journal.folder / _RECEIPT)
    sync(journal.folder)


def _list(paths: Collection[Path]) -> str:
    return ", ".join(sorted(path.name for path in paths))
