"""Calls in both directions between a process and its fork.

Messages are pickles, which never leave the pair of processes. Classes go by reference, so local ones work.
"""

import asyncio
import io
import pickle
import socket
from itertools import count
from time import monotonic
from typing import Any, NamedTuple, cast

from getgo.errors import GetgoError, ItemError
from getgo.failures import describe, place_of

_ANSWER, _CALL, _TELL, _PING, _CANCEL = range(5)
_LINGER = 0.002
"""Messages go together, at the end of the loop's turn or after this many seconds of it."""
_LINGER_WHEN_BUSY = 0.015
_STUCK = 0.1
_BUFFER = 4 * 2**20
_shared_classes: dict[int, type] = {}


class PeerGone(GetgoError):
    """The other process ended before it answered."""

    cause = "worker died"


class Promise(NamedTuple):
    """An answer that is to come."""

    number: int
    future: asyncio.Future[Any]


def share_classes() -> None:
    """Note every class there is, before a fork: both sides then know it by its id."""
    _shared_classes.clear()
    unseen: list[type] = [object]
    while unseen:
        below: list[type] = type.__subclasses__(unseen.pop())
        unseen += [cls for cls in below if id(cls) not in _shared_classes]
        _shared_classes.update((id(cls), cls) for cls in below)


class Channel(asyncio.Protocol):
    """One end. What the other end calls or tells by name goes to that method of `served`, in order."""

    def __init__(self, served: object) -> None:
        self.closed = asyncio.Event()
        self.is_busy = False
        """It has work in hand for a while, so the present batch of messages may grow for longer."""
        self._served = served
        self._numbers = count()
        self._received = bytearray()
        self._expected: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._unsent: list[tuple[int, int, object]] = []
        self._news: dict[str, dict[Any, Any]] = {}
        self._flushed_at = self._heard_at = self._pinged_at = 0.0

    async def connect(self, line: socket.socket) -> None:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
        self._loop = asyncio.get_running_loop()
        await self._loop.create_unix_connection(lambda: self, sock=line)

    async def call(self, *name_and_arguments: object) -> Any:
        """What an async method returns. Raises what it raised, or `PeerGone`."""
        promise = self.expect()
        self.start(promise.number, *name_and_arguments)
        return await self.wait(promise)

    def expect(self) -> Promise:
        """The first answer with its number fulfils it: that of a call, or one that the other end `gives`."""
        promise = Promise(next(self._numbers), self._loop.create_future())
        if self.closed.is_set():
            promise.future.set_result(_gone())
        else:
            self._expected[promise.number] = promise.future
        return promise

    def start(self, number: int, *name_and_arguments: object) -> None:
        """Call an async method, whose answer is to have this number."""
        self._send(_CALL, number, name_and_arguments)

    async def wait(self, promise: Promise) -> Any:
        """Its value; or raises that, if it is an error. If the caller is cancelled, so is the call."""
        try:
            answer = await promise.future
        except asyncio.CancelledError:
            self.cancel(promise.number)
            raise
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def cancel(self, number: int) -> None:
        self._expected.pop(number, None)
        self._send(_CANCEL, number, None)

    def give(self, number: int, answer: object) -> None:
        """Fulfil one of the other end's promises, with a value or an error."""
        self._send(_ANSWER, number, portable(answer) if isinstance(answer, BaseException) else answer)

    def tell(self, *name_and_arguments: object) -> None:
        """Call a plain method."""
        self._send(_TELL, -1, name_and_arguments)

    def news(self, name: str) -> dict[Any, Any]:
        """A dict to fill now. That plain method is given it, before any message that is sent after this."""
        if (news := self._news.get(name)) is None:
            self.tell(name, news := self._news.setdefault(name, {}))
        return news

    def is_stuck(self) -> bool:
        """Whether something, such as a slow handler, has kept the other end from answering."""
        now = monotonic()
        if self._pinged_at > self._heard_at:
            return now - self._pinged_at > _STUCK
        if now - self._heard_at > _LINGER_WHEN_BUSY:
            self._pinged_at = now
            self._send(_PING, -1, None)
        return False

    def flush(self) -> None:
        """Send the messages that would wait for the end of the loop's turn."""
        messages, self._unsent, self._news = self._unsent, [], {}
        if messages and not self._transport.is_closing():
            self._write(messages)
        self._flushed_at, self.is_busy = monotonic(), False

    async def close(self) -> None:
        self._transport.abort()
        await self.closed.wait()
        await asyncio.gather(*self._serving.values(), return_exceptions=True)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()
        for task in self._serving.values():
            task.cancel()
        for number in list(self._expected):
            self._take(_ANSWER, number, _gone())

    def data_received(self, data: bytes) -> None:
        received, self._heard_at = self._received, monotonic()
        if not self._unsent:
            self._flushed_at = self._heard_at
        received += data
        while len(received) >= (end := 8 + int.from_bytes(received[:8])):
            with memoryview(received) as view:
                messages = pickle.loads(view[8:end])
            del received[:end]
            for message in messages:
                self._take(*message)

    def _take(self, kind: int, number: int, payload: Any) -> None:
        if kind == _ANSWER:
            if (future := self._expected.pop(number, None)) and not future.done():
                future.set_result(payload)
        elif kind == _CALL:
            self._serving[number] = self._loop.create_task(self._answer(number, *payload))
        elif kind == _TELL:
            getattr(self._served, payload[0])(*payload[1:])
        elif kind == _PING:
            self.give(number, None)
        elif task := self._serving.pop(number, None):
            task.cancel()

    async def _answer(self, number: int, name: str, *arguments: object) -> None:
        try:
            answer = await getattr(self._served, name)(*arguments)
        except BaseException as error:
            answer = error
        if self._serving.pop(number, None):
            self.give(number, answer)
            if monotonic() - self._flushed_at > (_LINGER_WHEN_BUSY if self.is_busy else _LINGER):
                self.flush()  # The next handler may be as slow as this one.

    def _send(self, kind: int, number: int, payload: object) -> None:
        self._unsent.append((kind, number, payload))
        if len(self._unsent) == 1:
            self._loop.call_soon(self._end_turn, self._unsent)

    def _end_turn(self, batch: object) -> None:
        if batch is not self._unsent:
            return
        if self.is_busy and (wait := self._flushed_at + _LINGER_WHEN_BUSY - monotonic()) > 0.001:
            self._loop.call_later(wait, self._end_turn, batch)
        else:
            self.flush()

    def _write(self, messages: list[tuple[int, int, object]]) -> None:
        try:
            pickled = _dumps(messages)
        except ItemError as error:
            kind, number, _ = messages[0]
            if len(messages) > 1:
                for message in messages:
                    self._write([message])
            elif kind == _CALL:
                self._take(_ANSWER, number, error)
            elif kind == _ANSWER:
                self._write([(_ANSWER, number, error)])
            else:
                raise
        else:
            self._transport.writelines([len(pickled).to_bytes(8), pickled])


def _gone() -> PeerGone:
    return PeerGone("the process that handled it ended")


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        return (_shared_class, (id(value),)) if id(value) in _shared_classes else NotImplemented


def _shared_class(number: int) -> type:
    return _shared_classes[number]


def _dumps(value: object) -> bytes:
    file = io.BytesIO()
    try:
        _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception as error:
        raise ItemError(f"a value cannot pass between worker processes: {error}") from None
    return file.getvalue()


def portable(error: BaseException) -> BaseException:
    """`error` with the line that raised it, or its description if it would not arrive whole."""
    try:
        vars(error)["getgo_place"] = place_of(error)
        pickle.loads(_dumps(error))
    except Exception:
        stand_in = GetgoError(describe(error))
        stand_in.cause = type(error).__name__
        return stand_in
    return error
