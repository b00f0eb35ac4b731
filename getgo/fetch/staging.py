"""Where downloads wait for their task to commit, and how they come by a name that is theirs alone.

Each process keeps its files in `FOLDER/.getgo-partial/TOKEN/`, under the names that they will take, and holds
a lock on `TOKEN.lock` beside it. So every process sees which names are promised, and which files a killed one
left. Names are chosen, taken and given up under a lock on the folder.
"""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, lock_descriptor

from getgo.errors import StorageError
from getgo.windows import is_open_elsewhere, move, unbounded, why_refused

PARTIAL = ".getgo-partial"
_POLL = 0.001


class Incoming:
    """A file that is being written. Leaving the `with` block removes it, unless it was staged."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._given = folder
        self._folder = unbounded(folder.resolve())
        with _locked(self._folder):
            if not _area_of(self._folder).exists():
                _open_area(self._folder)
            self._path = _area_of(self._folder) / f".{secrets.token_hex(8)}"
            self.file = self._path.open("x+b")

    def __enter__(self) -> Incoming:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):  # On a full disk closing fails too, and the first error says more.
            self.file.close()
        with _locked(self._folder):
            _remove(self._path)

    def stage(self, name: str) -> StagedFile:
        """Reserve `name`, or if different content has it, that name with a digest of this content."""
        self.file.close()  # Windows renames no open file.
        with _locked(self._folder):
            places = [self._folder, *(self._folder / PARTIAL).glob("*/")]
            for choice in self._names(name):
                if all(_is_free_for(self._path, place / choice) for place in places):
                    move(self._path, self._path.with_name(choice))
                    return StagedFile(self._given / choice, self._folder)
        raise FileExistsError(f"{name} and its other names are all taken by different files")

    def _names(self, name: str) -> Iterator[str]:
        yield name
        with self._path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        stem, suffix = os.path.splitext(name)
        stem, suffix = (stem[:-4], ".tar" + suffix) if stem.endswith(".tar") else (stem, suffix)
        for length in (8, 16, 64):
            yield f"{stem}-{digest[:length]}{suffix}"


@dataclass
class _Interest:
    """What the tasks of this process that want one file share."""

    tasks: int = 0
    created: int | None = None
    """The inode, if this process put the file where there was none."""


class StagedFile:
    """One task's claim on a downloaded file. It meets `getgo.ledger.Staged`."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.path = path
        self._waiting = _area_of(folder) / path.name
        self._final = folder / path.name
        self._interest = _interests.setdefault(self._final, _Interest())
        self._interest.tasks += 1
        self._wanted = True

    def publish(self) -> None:
        """Raises `StorageError` if the folder cannot be written, or another program took the name."""
        try:
            with _locked(self._final.parent):
                if self._wanted and self._waiting.exists():
                    self._move_in()
        except OSError as error:
            raise StorageError(f"cannot save {self.path}: {why_refused(error)}") from error

    def _move_in(self) -> None:
        if not _is_free_for(self._waiting, self._final):
            raise FileExistsError("a different file took that name during the download")
        before = _inode(self._final)
        if before is not None:
            if sys.platform == "win32" and (
                is_open_elsewhere(self._final) or not os.access(self._final, os.W_OK)
            ):
                _remove(self._waiting)  # It cannot be replaced, and has the same content.
                return
            shutil.copystat(self._final, self._waiting)
        # Replacing an equal file changes its inode, which tells the process that made it to leave it be.
        move(self._waiting, self._final)
        if before in (None, self._interest.created):
            self._interest.created = _inode(self._final)
        _remove(self._waiting)

    def discard(self) -> None:
        self._interest.tasks -= self._wanted
        last, self._wanted = self._wanted and not self._interest.tasks, False
        if last:
            with suppress(FileNotFoundError), _locked(self._final.parent):
                created, self._interest.created = self._interest.created, None
                if created is not None and created == _inode(self._final):
                    with suppress(PermissionError):  # Somebody has opened it already.
                        self._final.unlink()
                _remove(self._waiting)


class _Lock:
    """A sign of life, for as long as this object is kept."""

    def __init__(self, path: Path) -> None:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        weakref.finalize(self, os.close, descriptor)
        lock_descriptor(descriptor, poll_interval=_POLL)


_TOKEN = secrets.token_hex(8)
_locks: dict[Path, _Lock] = {}
_interests: weakref.WeakValueDictionary[Path, _Interest] = weakref.WeakValueDictionary()


def _area_of(folder: Path) -> Path:
    return folder / PARTIAL / f"{_TOKEN}-{os.getpid()}"


def _open_area(folder: Path) -> None:
    _sweep(folder / PARTIAL)
    _area_of(folder).mkdir(parents=True)
    path = _area_of(folder).with_suffix(".lock")
    # Sharing one locked file keeps a run with thousands of folders from running out of descriptors.
    # Windows allows 8,192 of them, and would let no name of that file be removed.
    if sys.platform != "win32":
        with suppress(StopIteration, RuntimeError, OSError):
            other, lock = next(reversed(_locks.items()))
            os.link(other, path)
            _locks[path] = lock
            return
    _locks[path] = _Lock(path)


def _remove(file: Path) -> None:
    """Remove a waiting file, and whatever that leaves empty."""
    with suppress(FileNotFoundError, PermissionError):  # What a virus scanner holds, the next run sweeps up.
        file.unlink()
    lock = file.parent.with_suffix(".lock")
    with suppress(OSError):
        file.parent.rmdir()
        _locks.pop(lock, None)
        lock.unlink()
        lock.parent.rmdir()


def _sweep(partial: Path) -> None:
    """Remove the areas whose process has died."""
    for area in {entry.with_suffix("") for entry in partial.glob("*")}:
        with suppress(OSError):
            with area.with_suffix(".lock").open("ab") as lock:
                if not lock_descriptor(lock.fileno(), blocking=False):
                    continue
            shutil.rmtree(area, ignore_errors=True)
            os.unlink(lock.name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":
        # A folder cannot be opened there. This file is removed as it is released.
        with FileLock(folder / f"{PARTIAL}.lock", poll_interval=_POLL):
            yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        lock_descriptor(descriptor, poll_interval=_POLL)
        yield
    finally:
        os.close(descriptor)


def _inode(path: Path) -> int | None:
    return path.lstat().st_ino if os.path.lexists(path) else None


def _is_free_for(file: Path, place: Path) -> bool:
    """Nothing is at `place`, or an ordinary file with the content of `file`."""
    if not os.path.lexists(place):
        return True
    if place.is_symlink() or not place.is_file() or place.stat().st_size != file.stat().st_size:
        return False
    with file.open("rb") as ours, place.open("rb") as theirs:
        return all(chunk == theirs.read(len(chunk)) for chunk in iter(lambda: ours.read(2**18), b""))
