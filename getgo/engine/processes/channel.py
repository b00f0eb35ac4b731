"""Calls in both directions between a process and its fork.

Messages are pickles, which never leave the pair of processes. Classes go by reference, so local ones work.
"""

import asyncio
import io
import pickle
import socket
from itertools import count
from time import monotonic
from typing import Any, cast

from getgo.errors import GetgoError, ItemError
from getgo.failures import describe, place_of

_CALL, _CANCEL, _RESULT, _ERROR = range(4)
_LINGER = 0.002
"""Messages go together, at the end of the loop's turn or after this many seconds of it."""
_BUFFER = 4 * 2**20
_shared_classes: dict[int, type] = {}


class PeerGone(GetgoError):
    """The other process ended before it answered."""

    cause = "worker died"


def share_classes() -> None:
    """Note every class there is, before a fork: both sides then know it by its id."""
    _shared_classes.clear()
    unseen: list[type] = [object]
    while unseen:
        below: list[type] = type.__subclasses__(unseen.pop())
        unseen += [cls for cls in below if id(cls) not in _shared_classes]
        _shared_classes.update((id(cls), cls) for cls in below)


class Channel(asyncio.Protocol):
    """One end. The other end's `call(name, *arguments)` is answered by that async method of `served`."""

    def __init__(self, served: object) -> None:
        self.calls: dict[int, asyncio.Future[Any]] = {}
        """The calls that wait for an answer."""
        self.closed = asyncio.Event()
        self._served = served
        self._numbers = count()
        self._received = bytearray()
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._unsent: list[tuple[int, int, object]] = []
        self._turn_began = 0.0

    async def connect(self, line: socket.socket) -> None:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
        self._loop = asyncio.get_running_loop()
        await self._loop.create_unix_connection(lambda: self, sock=line)

    async def call(self, *name_and_arguments: object) -> Any:
        """Raises what the method raised, or `PeerGone`. If the caller is cancelled, so is the method."""
        if self.closed.is_set():
            raise PeerGone("the process that handled it ended")
        number = next(self._numbers)
        answer = self.calls[number] = self._loop.create_future()
        try:
            self._send(_CALL, number, name_and_arguments)
            return await answer
        finally:
            del self.calls[number]
            if answer.cancelled():
                self._send(_CANCEL, number, None)

    def tell(self, *name_and_arguments: object) -> None:
        """A call whose answer is not wanted."""
        self._send(_CALL, next(self._numbers), name_and_arguments)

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
        for answer in self.calls.values():
            if not answer.done():
                answer.set_exception(PeerGone("the process that handled it ended"))

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= (end := 8 + int.from_bytes(received[:8])):
            with memoryview(received) as view:
                messages = pickle.loads(view[8:end])
            del received[:end]
            for message in messages:
                self._take(*message)
        self._turn_began = monotonic()

    def _take(self, kind: int, number: int, payload: Any) -> None:
        if kind == _CALL:
            self._serving[number] = self._loop.create_task(self._answer(number, *payload))
        elif kind == _CANCEL:
            if task := self._serving.pop(number, None):
                task.cancel()
        elif (answer := self.calls.get(number)) and not answer.done():
            (answer.set_result if kind == _RESULT else answer.set_exception)(payload)

    async def _answer(self, number: int, name: str, *arguments: object) -> None:
        try:
            self._send(_RESULT, number, await getattr(self._served, name)(*arguments))
        except BaseException as error:
            self._send(_ERROR, number, _portable(error))
        finally:
            self._serving.pop(number, None)

    def _send(self, kind: int, number: int, payload: object) -> None:
        self._unsent.append((kind, number, payload))
        if kind == _RESULT and monotonic() - self._turn_began > _LINGER:
            self._flush()  # The next handler may be as slow as this one.
        elif len(self._unsent) == 1:
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        messages, self._unsent = self._unsent, []
        if messages and not self._transport.is_closing():
            self._write(messages)
        self._turn_began = monotonic()

    def _write(self, messages: list[tuple[int, int, object]]) -> None:
        try:
            pickled = _dumps(messages)
        except ItemError as error:
            kind, number, _ = messages[0]
            if len(messages) > 1:
                for message in messages:
                    self._write([message])
            elif kind == _CALL:
                self._take(_ERROR, number, error)
            else:
                self._write([(_ERROR, number, error)])
        else:
            self._transport.writelines([len(pickled).to_bytes(8), pickled])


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


def _portable(error: BaseException) -> BaseException:
    """`error` with the line that raised it, or its description if it would not arrive whole."""
    try:
        vars(error)["getgo_place"] = place_of(error)
        pickle.loads(_dumps(error))
    except Exception:
        stand_in = GetgoError(describe(error))
        stand_in.cause = type(error).__name__
        return stand_in
    return error
