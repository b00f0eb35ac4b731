"""Places for a baseline, other than a database or state."""

import os
from pathlib import Path

from getgo.errors import StorageError
from getgo.windows import move


class BaselineFile:
    """A file, for one crawl."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.notes_path = self.path.with_name(f"{self.path.name.removesuffix('.baseline')}.pages")

    async def read_baseline(self, name: str, /) -> bytes | None:
        try:
            return self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StorageError(f"cannot read the baseline {self.path}: {error.strerror}.") from None

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        draft = self.path.with_name(f"{self.path.name}.new")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            move(draft, self.path)
        except OSError as error:
            raise StorageError(f"cannot write {self.path}: {error.strerror}.") from None


class BaselineInMemory:
    """For the runs of a repeating crawl."""

    def __init__(self) -> None:
        self._data: bytes | None = None

    async def read_baseline(self, name: str, /) -> bytes | None:
        return self._data

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        self._data = data
