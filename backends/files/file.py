"""The file backend: commits go to a journal, which becomes the output when the run ends."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from getgo.backends.files.disk import Lock, writing
from getgo.backends.files.journal import START_ANEW, JournalFolder, Mark, read_mark
from getgo.backends.files.merging import label
from getgo.backends.files.output import Output, Publisher
from getgo.errors import StorageError, UsageError
from getgo.items.shape import shape_for
from getgo.protocols import Journal
from getgo.verdict.keepers import BaselineFile

if TYPE_CHECKING:
    from getgo.report import Report
    from getgo.settings import Settings

Lines = Mapping[str, bytearray]

log = logging.getLogger("getgo")


class File(Journal):
    """A file of items, in the format that its extension names. Raises `UsageError` for an unknown one.

    It is written when the run ends, or the `async with` around it. Outside both, each commit writes it anew.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._output, baseline = self._place(self.path)
        self._journal: JournalFolder | None = None
        self._held = ExitStack()
        self._entered = self._running = False
        self._complete = True
        self._baseline = BaselineFile(baseline)
        self.notes_path = self._baseline.notes_path
        self._loose: Lines = {}
        """What was committed outside a run and outside `async with`."""

    def _place(self, path: Path) -> tuple[Publisher, Path]:
        """What writes the output, and where its baseline is."""
        real = Path(os.path.realpath(path))
        return Output(real if real.suffix == path.suffix else path), path.with_name(f".{path.name}.baseline")

    async def start_run(self, settings: Settings) -> None:
        """Raises `UsageError` for a missing extra or a second writer, `StorageError` for a closed folder."""
        if self._running:
            raise self._busy()
        self._open()
        self._running = True

    async def end_run(self, report: Report) -> None:
        """Write the output, and say in `report.warnings` where the items are if not under its name."""
        self._running = False
        self._complete &= report.ok and report.finished and not report.pending
        if not self._entered:
            report.warnings += await asyncio.to_thread(self._close)

    def begin(self) -> FileTx:
        """Raises what `start_run` does, if no run has started."""
        if self._journal:
            return FileTx(self._output.line, self._append)
        with self._locked():
            return FileTx(self._output.line, self._write_anew)

    async def read_baseline(self, name: str, /) -> bytes | None:
        return await self._baseline.read_baseline(name) or (b"" if self._output.has_items() else None)

    async def write_baseline(self, name: str, data: bytes, /) -> None:
        await self._baseline.write_baseline(name, data)

    async def __aenter__(self) -> Self:
        self._open()
        self._entered = True
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._entered = False
        self._complete &= kind is None
        for note in await asyncio.to_thread(self._close):
            log.warning("%s: %s", self.path, note)

    # What a durable state calls

    def exactly_once(self) -> Self:
        return self

    def resume(self, mark: bytes | None) -> None:
        """Before `start_run`: lock, cut the journal back to `mark`, and sync every commit from now on.

        None starts a new crawl. Raises what `start_run` does; `StorageError` if the journal was edited and
        `UsageError` if the output was, and nothing is then changed.
        """
        if self._entered:
            raise UsageError(f"with state, the run opens and closes {self.path}. Leave out `async with`.")
        if self._running:
            raise self._busy()
        recorded = Mark() if mark is None else read_mark(mark, self.path)
        with self._opening(recorded, durable=True) as journal:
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
        if not self._journal:
            with self._opening(Mark(), durable=False) as journal:
                journal.create()

    @contextmanager
    def _locked(self) -> Iterator[ExitStack]:
        with writing(self.path), ExitStack() as held:
            self._output.check()
            held.callback(Lock(self._output.workspace, self.path).release)
            yield held

    @contextmanager
    def _opening(self, mark: Mark, *, durable: bool) -> Iterator[JournalFolder]:
        """Take the lock, and keep it if the journal is prepared without an error."""
        self._release()
        with self._locked() as held:
            # A run without state has a journal of its own, and leaves that of an unfinished crawl alone.
            journal = JournalFolder(self._output.workspace / "run", mark, durable=False)
            if durable:
                journal.remove()
                journal = JournalFolder(self._output.workspace / "crawl", mark, durable=True)
            yield journal
            self._held = held.pop_all()
        self._journal, self._complete = journal, True
        self._turn = asyncio.Lock()

    def _opened(self) -> JournalFolder:
        if not self._journal:
            raise UsageError(f"{self.path} is closed. Commit before the run or the `async with` ends.")
        return self._journal

    async def _append(self, lines: Lines) -> None:
        journal = self._opened()
        if not lines:
            return
        async with self._turn:
            with writing(self.path, "What was committed before is kept."):
                if not journal.folder.exists():
                    raise self._journal_gone()
                if journal.durable:
                    journal.mark = await asyncio.to_thread(journal.append, lines)
                else:
                    journal.mark = journal.append(lines)

    async def _write_anew(self, lines: Lines) -> None:
        if self._journal:
            raise self._busy()
        empty = bytearray()
        tables = {**self._loose, **lines}
        every = {table: self._loose.get(table, empty) + lines.get(table, empty) for table in tables}
        async with self:
            await self._append(every)
        self._loose = every

    def _close(self) -> list[str]:
        journal = self._opened()
        last = self._complete or not journal.durable
        again = ", and the same run again writes them out" if journal.durable else " until the next run"
        notes = []
        try:
            with writing(self.path, f"The items are kept in {journal.folder}{again}."):
                if journal.folder.exists():
                    notes = self._output.publish(journal, complete=self._complete, last=last)
                elif not (journal.durable and self._output.has_all(journal.mark)):
                    raise self._journal_gone()
                if last:
                    journal.remove()
        finally:
            self._release()
        return notes

    def _release(self) -> None:
        self._journal = None
        self._held.close()

    def _busy(self) -> UsageError:
        return UsageError(f"this File is in use by another run or commit. Wait for it to end: {self.path}")

    def _journal_gone(self) -> StorageError:
        return StorageError(f"{self._output.workspace} held this crawl's items, and is gone. {START_ANEW}")


class FileTx:
    """Holds encoded items, by table, until it commits."""

    def __init__(
        self,
        line: Callable[[Any], bytes],
        append: Callable[[Lines], Awaitable[None]],
    ) -> None:
        self._line = line
        self._append = append
        self._lines: defaultdict[str, bytearray] | None = defaultdict(bytearray)

    def store(self, item: Any, /) -> None:
        """Raises `ItemError`, naming the field, for an item that the format cannot hold."""
        line, shape = self._line(item), shape_for(item)
        self._pending()[shape.table] += label(item, shape) + line if shape.key else line

    async def commit(self) -> None:
        """Raises `StorageError` if the disk refuses; nothing then took effect."""
        lines, self._lines = self._pending(), None
        await self._append(lines)

    def rollback(self) -> None:
        self._lines = None

    def _pending(self) -> defaultdict[str, bytearray]:
        if self._lines is None:
            raise UsageError("this transaction has ended. A Tx is used once: call begin() again.")
        return self._lines
