"""What surviving a crash asks of the file system: a lock, syncs and checksums."""

from __future__ import annotations

import os
import sqlite3
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

from getgo.errors import StorageError, UsageError
from getgo.windows import why_refused

_CHUNK = 2**20
_WINDOWS = sys.platform == "win32"
"""There an open file cannot be removed, a folder cannot be opened, and only a writer can sync."""


class Lock:
    """Makes `folder` and keeps others out of it, until `release` or the end of the process."""

    def __init__(self, folder: Path, output: Path) -> None:
        self._path = folder / "lock"
        while True:
            folder.mkdir(parents=True, exist_ok=True)
            # The last holder removes both as it leaves, and a lock on a removed file keeps nobody out.
            with suppress(FileNotFoundError), ExitStack() as attempt:
                file = attempt.enter_context(self._path.open("ab"))
                if not lock_descriptor(file.fileno(), blocking=False):
                    break
                if _WINDOWS or os.path.samestat(os.fstat(file.fileno()), self._path.stat()):
                    self._held = attempt.pop_all()
                    return
        raise UsageError(f"another run is writing {output}. Wait for it to end, or choose another file.")

    def release(self) -> None:
        """Let go, and remove the folder if it is empty."""
        with self._held, suppress(OSError):
            if _WINDOWS:
                self._held.close()
            self._path.unlink()
            self._path.parent.rmdir()


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    if _WINDOWS and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if _WINDOWS else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def checksum(path: Path, length: int) -> int:
    """The CRC-32 of the first `length` bytes."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(min(length, _CHUNK)):
            crc = zlib.crc32(chunk, crc)
            length -= len(chunk)
    return crc


@contextmanager
def writing(output: Path, remedy: str = "") -> Iterator[None]:
    """Turn what the system refuses into a `StorageError`."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        why = why_refused(error) if isinstance(error, PermissionError) and _WINDOWS else error
        raise StorageError(f"cannot write {output}: {why}. {remedy}".strip()) from error
