"""Where start tasks come from: a task, any iterable, or whoever controls the crawl."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Collection, Iterable, Iterator
from itertools import islice

from getgo.errors import UsageError
from getgo.frontier.tickets import check_task
from getgo.protocols import AnyTask

Tasks = AnyTask | Iterable[AnyTask] | AsyncIterable[AnyTask]

CHUNK = 256
"""How many tasks are read from a lazy source at a time."""


class Starts:
    """Reads a run's start tasks. A collection is there whole; any other source is read as needed."""

    def __init__(self, tasks: Tasks) -> None:
        self.listed: list[AnyTask] | None = None
        self.error: Exception | None = None
        """What the source raised. It is not read further."""
        self._read: deque[AnyTask] = deque()
        self._iterator: Iterator[AnyTask] | None = None
        self._source: AsyncIterator[AnyTask] | None = None
        self._wanted = asyncio.Event()
        if hasattr(tasks, "request") or isinstance(tasks, str | bytes | dict):
            tasks = [tasks]  # type: ignore[list-item]
        if isinstance(tasks, Collection):
            self.listed = list(tasks)
            for task in self.listed:
                check_task(task)
            self._read.extend(self.listed)
        elif isinstance(tasks, Iterable):
            self._iterator = iter(tasks)
        elif isinstance(tasks, AsyncIterable):
            self._source = aiter(tasks)
        else:
            raise UsageError(f"expected a task or an iterable of tasks, not a {type(tasks).__name__}")

    @property
    def exhausted(self) -> bool:
        return not self._read and self._iterator is None and self._source is None

    @property
    def on_hand(self) -> bool:
        """`take` has something to give, or can find out at once that it has not."""
        return bool(self._read) or self._iterator is not None

    def take(self) -> list[AnyTask]:
        """The tasks on hand: all of a collection, or a chunk of a lazy source."""
        if self._iterator is not None:
            try:
                self._read.extend(islice(self._iterator, CHUNK))
            except Exception as error:
                self.error = error
            if self.error or len(self._read) < CHUNK:
                self._iterator = None
        tasks = list(self._read)
        self._read.clear()
        self._wanted.set()
        return tasks

    async def await_first(self) -> None:
        """Wait until an async source has given a task, or has ended."""
        if self._source is None:
            return
        try:
            self._read.append(await anext(self._source))
        except StopAsyncIteration:
            self._source = None
        except Exception as error:
            self.error, self._source = error, None

    async def pump(self, arrived: Callable[[], None]) -> None:
        """Read an async source, at most a chunk ahead of `take`."""
        if self._source is None:
            return
        try:
            async for task in self._source:
                self._read.append(task)
                arrived()
                if len(self._read) >= CHUNK:
                    self._wanted.clear()
                    await self._wanted.wait()
        except Exception as error:
            self.error = error
        self._source = None
        arrived()
