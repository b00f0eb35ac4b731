"""The files of a response cache.

An entry is one file with a checksum. One that a kill or a second writer left torn reads as missing, so there
are no locks and no temporary files.
"""

import json
import os
import secrets
import zlib
from contextlib import suppress
from pathlib import Path

from getgo.errors import StorageError, UsageError
from getgo.messages.response import Response

VERSION = 1


class CacheFolder:
    """Raises `UsageError` if `path` cannot be made a cache, or holds one in a newer format."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(os.path.expanduser(path))
        try:
            os.makedirs(self._path, mode=0o700, exist_ok=True)
            version, salt = self._read_mark()
        except OSError as error:
            raise UsageError(f"setting cache: cannot use {path} as a folder: {error.strerror}") from None
        if version > VERSION:
            raise UsageError(
                f"the cache in {path} has format {version}, and this getgo reads format {VERSION}. "
                "Upgrade getgo, or use another folder."
            )
        self.salt = salt.encode()

    def read(self, key: str, url: str) -> Response | None:
        """The entry, if it is there and whole."""
        try:
            with open(self._file(key), "rb") as file:
                checksum, head, body = file.readline(), file.readline(), file.read()
        except OSError:
            return None
        if checksum != _checksum(head, body):
            return None
        status, headers = json.loads(head)
        return Response(url, status, [(name, value) for name, value in headers], body)

    def write(self, key: str, response: Response) -> None:
        """Keep all but the URL, which may hold a secret. Raises `StorageError`."""
        head = json.dumps([response.status, list(response.headers.items())]).encode() + b"\n"
        try:
            os.makedirs(os.path.dirname(self._file(key)), mode=0o700, exist_ok=True)
            with open(self._file(key), "wb") as file:
                file.writelines((_checksum(head, response.body), head, response.body))
        except OSError as error:
            raise StorageError(f"cannot write the cache in {self._path}: {error.strerror}") from error

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            try:
                os.unlink(self._file(key))
            except PermissionError:  # Windows removes no file that another run is reading.
                os.truncate(self._file(key), 0)

    def _file(self, key: str) -> str:
        return f"{self._path}/{key[:2]}/{key[2:]}"

    def _read_mark(self) -> tuple[int, str]:
        """The format and the salt. The first line counts, so processes that start together agree."""
        mark = Path(self._path, "getgo-cache")
        if not (mark.exists() and mark.stat().st_size):
            with mark.open("a") as file:
                file.write(f"{VERSION} {secrets.token_hex(16)}\n")
        version, _, salt = mark.read_text("ascii", "ignore").partition("\n")[0].partition(" ")
        if not version.isdecimal():
            raise UsageError(f"setting cache: {mark} is damaged. Delete the folder to start again.")
        return int(version), salt


def _checksum(head: bytes, body: bytes) -> bytes:
    return b"%08x\n" % zlib.crc32(body, zlib.crc32(head))
