"""The committed items of a crawl, until they are written out: one file of JSON lines for each item type."""

from __future__ import annotations

import os
import shutil
import threading
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from getgo.backends.files.disk import checksum, sync
from getgo.errors import StorageError, UsageError
from getgo.windows import move

VERSION = 2
START_ANEW = "Restore it, or start the crawl anew with fresh=True (--fresh)."


class Segment(msgspec.Struct, frozen=True):
    """The committed lines of one item type. Whatever its file holds past `length` does not count."""

    file: str
    length: int = 0
    crc: int = 0
    keyed: bool = False
    """Some of its lines have a label, which gives their key and ends in a tab. JSON has no bare tab."""


class Versioned(msgspec.Struct, frozen=True):
    version: int = VERSION


class Mark(Versioned, frozen=True):
    """How far a journal had come after a commit. The crawl's state records it."""

    parts: dict[str, Segment] = {}
    written: int = 0
    """The file system's time of the last commit, in nanoseconds."""


def read_mark(data: bytes, output: Path) -> Mark:
    """Raises `UsageError` for a mark that this getgo did not write."""
    try:
        if (version := msgspec.json.decode(data, type=Versioned).version) > VERSION:
            raise UsageError(
                f"the journal of {output} has format {version}, and this getgo reads up to {VERSION}. "
                "Upgrade getgo to resume the crawl."
            )
        return msgspec.json.decode(data, type=Mark)
    except msgspec.DecodeError as error:
        raise UsageError(f"the crawl's state does not describe {output}: {error}. {START_ANEW}") from None


class JournalFolder:
    """The files in `folder`. `mark` alone says what is committed, so moving it commits or rewinds."""

    def __init__(self, folder: Path, mark: Mark, *, durable: bool) -> None:
        self.folder = folder
        self.mark = mark
        self.durable = durable
        # A commit that was cancelled goes on in its thread.
        self._busy = threading.Lock()

    def create(self) -> None:
        """Start empty."""
        self.remove()
        self.folder.mkdir()
        if self.durable:
            for folder in self.folder.parents[:2]:
                sync(folder)

    def append(self, lines: Mapping[str, bytearray]) -> Mark:
        """Write `lines`, by table, and return the mark that commits them."""
        with self._busy:
            parts, written = dict(self.mark.parts), self.mark.written
            for table, data in lines.items():
                part = parts.get(table) or Segment(f"{len(parts) + 1}.jsonl")
                written = self._extend(part, data)
                parts[table] = Segment(
                    part.file,
                    part.length + len(data),
                    zlib.crc32(data, part.crc),
                    part.keyed or b"\t" in data,
                )
            return Mark(parts=parts, written=written)

    def settle(self) -> dict[str, Path]:
        """Check every committed byte, cut off the rest, and return each table's file.

        Raises `StorageError`, with nothing cut, if a file is not as it was written.
        """
        with self._busy:
            paths = {table: self.folder / part.file for table, part in self.mark.parts.items()}
            for part in self.mark.parts.values():
                if checksum(self._whole(part), part.length) != part.crc:
                    raise self._changed(part)
            for table, part in self.mark.parts.items():
                if paths[table].stat().st_size > part.length:
                    os.truncate(paths[table], part.length)
            return paths

    def remove(self) -> None:
        """Remove it in one step, so that a crash leaves all of it or none."""
        removed = self.folder.with_name("removed")
        shutil.rmtree(removed, ignore_errors=True)
        with suppress(FileNotFoundError):
            move(self.folder, removed)
        shutil.rmtree(removed, ignore_errors=True)

    def _extend(self, part: Segment, data: bytearray) -> int:
        with self._whole(part).open("ab") as file:
            file.truncate(part.length)
            file.write(data)
            file.flush()
            if self.durable:
                os.fsync(file.fileno())
                if not part.length:
                    sync(self.folder)
            return os.fstat(file.fileno()).st_mtime_ns

    def _whole(self, part: Segment) -> Path:
        path = self.folder / part.file
        if part.length and (not path.exists() or path.stat().st_size < part.length):
            raise self._changed(part)
        return path

    def _changed(self, part: Segment) -> StorageError:
        path = self.folder / part.file
        return StorageError(f"{path} held this crawl's items, and was changed or removed. {START_ANEW}")
