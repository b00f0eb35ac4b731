"""The file backend: commits go to a journal, which becomes the output when the run ends."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from getgo.backends.files.disk import Lock, writing
from getgo.backends.files.journal import START_ANEW, Journal, Mark, read_mark
from getgo.backends.files.output import Output
from getgo.errors import StorageError, UsageError, require
from getgo.items.shape import table_of

if TYPE_CHECKING:
    from getgo.report import Report
    from getgo.settings import Settings

Lines = Mapping[str, bytearray]

log = logging.getLogger("getgo")


class FileTx:
    """Holds encoded items, by table, until it commits."""

    def __init__(self, line: Callable[[Any], bytes], append: Callable[[Lines], Awaitable[None]]) -> None:
        self._line = line
        self._append = append
        self._lines: defaultdict[str, bytearray] | None = defaultdict(bytearray)

    def store(self, item: Any, /) -> None:
        """Raises `ItemError`, naming the field, for an item that the format cannot hold."""
        line = self._line(item)
        self._pending()[table_of(item)] += line

    async def commit(self) -> None:
        """Raises `StorageError` if the disk refuses; nothing then took effect."""
        lines, self._lines = self._pending(), None
        if lines:
            await self._append(lines)

    def rollback(self) -> None:
        self._lines = None

    def _pending(self) -> defaultdict[str, bytearray]:
        if self._lines is None:
            raise UsageError("this transaction has ended. A Tx is used once: call begin() again.")
        return self._lines


class File:
    """A file of items, in the format that its extension names. Raises `UsageError` for an unknown one.

    It is written when the run ends. Outside a run, use `async with`, or call `aclose` after the last commit.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._output = Output(self.path)
        self._lock: Lock | None = None
        self._journal: Journal | None = None
        self._running = False
        self._by_hand = False
        self._spoilt = False
        self._turn = asyncio.Lock()

    async def start_run(self, settings: Settings) -> None:
        """Raises `UsageError` for a missing extra or a second writer, `StorageError` for a closed folder."""
        if self._running:
            raise UsageError(f"another run is writing {self.path}. Wait for it to end.")
        self._open()
        self._running = True

    async def end_run(self, report: Report) -> None:
        """Write the output, and say in `report.warnings` where the items are if not under its name."""
        self._running = False
        complete = report.ok and report.finished and not report.pending
        if self._by_hand:
            self._spoilt |= not complete
        else:
            report.warnings += await asyncio.to_thread(self._close, complete)

    def begin(self) -> FileTx:
        if not self._journal:
            self._open()
            self._by_hand = True
        return FileTx(self._output.format.line, self._append)

    async def aclose(self) -> None:
        """Write the output of what was committed outside a run, or in runs inside `async with`."""
        for note in await asyncio.to_thread(self._close, not self._spoilt):
            log.warning("%s: %s", self.path, note)

    async def __aenter__(self) -> Self:
        self._open()
        self._by_hand = True
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._spoilt |= kind is not None
        await self.aclose()

    # What a durable state calls

    def resume(self, mark: bytes | None) -> None:
        """Before `start_run`: lock, cut the journal back to `mark`, and sync every commit from now on.

        None starts a new crawl. Raises what `start_run` does; `StorageError` if the journal was edited and
        `UsageError` if the output was, and nothing is then changed.
        """
        if self._journal:
            raise UsageError(f"{self.path} is open already. With state, let the run open and close it.")
        recorded = Mark() if mark is None else read_mark(mark, self.path)
        with self._opening("crawl", recorded, durable=True) as journal:
            if mark is not None and journal.folder.exists():
                self._output.own_files(journal)
                journal.settle()
            elif not recorded.parts:
                journal.create()
            elif not self._output.has_all(recorded):
                raise self._journal_gone()
            # Otherwise the crawl was written out whole, and ended before its state could say so.

    def mark(self) -> bytes:
        """What to record after a commit, for `resume` and `rewind`."""
        return msgspec.json.encode(self._opened().mark)

    def rewind(self, mark: bytes | None) -> None:
        """Take back the commits since `mark`, or all of them for None."""
        self._opened().mark = Mark() if mark is None else read_mark(mark, self.path)

    def _open(self) -> None:
        # A run without state has a journal of its own, and leaves that of an unfinished crawl alone.
        if not self._journal:
            with self._opening("run", Mark(), durable=False) as journal:
                journal.create()

    @contextmanager
    def _opening(self, name: str, mark: Mark, *, durable: bool) -> Iterator[Journal]:
        output = self._output
        if output.format.needs:
            require(output.format.needs, output.extension[1:], f"Writing {self.path.name}")
        with writing(self.path):
            if self.path.exists() and not self.path.is_file():
                raise UsageError(f"{self.path} is not an ordinary file. Choose another name.")
            self._lock = Lock(output.workspace, self.path)
            self._journal = Journal(output.workspace / name, mark, durable=durable)
            try:
                yield self._journal
            except BaseException:
                self._release()
                raise

    def _opened(self) -> Journal:
        if not self._journal:
            raise UsageError(f"{self.path} is closed. Commit before the run or the `async with` ends.")
        return self._journal

    async def _append(self, lines: Lines) -> None:
        async with self._turn:
            journal = self._opened()
            with writing(self.path, "What was committed before is kept."):
                if not journal.folder.exists():
                    raise self._journal_gone()
                if journal.durable:
                    journal.mark = await asyncio.to_thread(journal.append, lines)
                else:
                    journal.mark = journal.append(lines)

    def _close(self, complete: bool) -> list[str]:
        if not (journal := self._journal):
            return []
        again = ", and the same run again writes them out" if journal.durable else " until the next run"
        try:
            with writing(self.path, f"The items are kept in {journal.folder} as JSON lines{again}."):
                if journal.durable and not journal.folder.exists() and self._output.has_all(journal.mark):
                    return []
                notes = self._output.publish(journal, complete=complete)
                if complete or not journal.durable:
                    journal.remove()
                return notes
        finally:
            self._release()

    def _release(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = self._journal = None
        self._by_hand = self._spoilt = False
        self._turn = asyncio.Lock()  # the next run may have another loop

    def _journal_gone(self) -> StorageError:
        return StorageError(f"{self._output.workspace} held this crawl's items, and is gone. {START_ANEW}")
