"""Calls in both directions between a process and its fork.

Messages are pickles, which never leave the pair of processes. Classes go by reference, so local ones work.
"""

import asyncio
import io
import pickle
import socket
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Any, cast

from getgo.errors import GetgoError, ItemError
from getgo.failures import describe, place_of

_CALL, _RESULT, _ERROR = range(3)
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
    """One end. `serve(*arguments)` answers the other end's `call(*arguments)`."""

    def __init__(self, serve: Callable[..., Awaitable[object]]) -> None:
        self.calls: dict[int, asyncio.Future[Any]] = {}
        """The calls that wait for an answer."""
        self.closed = asyncio.Event()
        self._serve = serve
        self._numbers = count()
        self._received = bytearray()
        self._serving: set[asyncio.Task[None]] = set()

    async def connect(self, line: socket.socket) -> None:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=line)

    async def call(self, *arguments: object) -> Any:
        """Raises what `serve` raised, or `PeerGone`."""
        if self.closed.is_set():
            raise PeerGone("the process that handled it ended")
        number = next(self._numbers)
        answer = self.calls[number] = asyncio.get_running_loop().create_future()
        try:
            self._send(_CALL, number, arguments)
            return await answer
        finally:
            del self.calls[number]

    async def close(self) -> None:
        self._transport.abort()
        await self.closed.wait()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()
        for task in self._serving:
            task.cancel()
        for answer in self.calls.values():
            if not answer.done():
                answer.set_exception(PeerGone("the process that handled it ended"))

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= (end := 8 + int.from_bytes(received[:8])):
            with memoryview(received) as view:
                kind, number, payload = pickle.loads(view[8:end])
            del received[:end]
            if kind == _CALL:
                self._serving.add(task := asyncio.create_task(self._answer(number, payload)))
                task.add_done_callback(self._serving.discard)
            elif (answer := self.calls.get(number)) and not answer.done():
                (answer.set_result if kind == _RESULT else answer.set_exception)(payload)

    async def _answer(self, number: int, arguments: tuple[object, ...]) -> None:
        try:
            self._send(_RESULT, number, await self._serve(*arguments))
        except BaseException as error:
            self._send(_ERROR, number, _portable(error))

    def _send(self, *message: object) -> None:
        if not self._transport.is_closing():
            pickled = _dumps(message)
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
    except (pickle.PicklingError, TypeError, AttributeError) as error:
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
