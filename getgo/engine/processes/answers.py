"""The answers that a worker handles, as the first process sees them.

It seldom reads one, for the verdict or after a failure. So bodies go round a ring of shared memory, and only
those that are wanted are copied out.
"""

from functools import cached_property
from typing import Any
from weakref import ref

from multidict import CIMultiDict

from getgo.messages.response import Headers, Response

RING = 8 * 2**20

Packed = tuple[int, str, int, int | bytes]
"""The status, the headers and the size; then the place of the body in the ring, or the body itself."""


class RingWriter:
    """A worker's end. Places count on past the ring's end."""

    def __init__(self, ring: memoryview) -> None:
        self.released = 0
        """The first process has done with all that is before this place."""
        self._ring, self._end = ring, 0

    def pack(self, response: Response) -> Packed:
        body, place, room = response.body, self._end, len(self._ring)
        head, size = "\n".join(map(":".join, response.headers.items())), len(body)
        if place % room + size > room:
            place += -place % room
        if place + size > self.released + room or size > room // 2:
            return response.status, head, size, body
        self._ring[place % room : place % room + size] = body
        self._end = place + size
        return response.status, head, size, place


class RingReader:
    """The first process's end. It must unpack answers in the order in which they were packed."""

    def __init__(self, ring: memoryview) -> None:
        self._ring, self._end = ring, 0
        self._lent: list[ref[WorkersAnswer]] = []

    def unpack(self, url: str, packed: Packed) -> "WorkersAnswer":
        status, head, size, place = packed
        if isinstance(place, bytes):
            return WorkersAnswer(url, status, head, place)
        start, self._end = place % len(self._ring), place + size
        self._lent.append(ref(answer := WorkersAnswer(url, status, head, self._ring[start : start + size])))
        return answer

    def release(self) -> int:
        """Copy out the bodies of the answers that are still in use. Returns the writer's new `released`."""
        for each in self._lent:
            if (answer := each()) is not None:
                answer.body = answer.body
        self._lent.clear()
        return self._end


class WorkersAnswer(Response):
    """Its headers and body are made on demand."""

    handling: Any
    """Where its outcome will come from."""

    def __init__(self, url: str, status: int, head: str, body: memoryview | bytes) -> None:
        self.url, self.status, self._head, self._body = url, status, head, body

    @property
    def size(self) -> int:
        return len(self._body)

    @cached_property
    def headers(self) -> Headers:  # type: ignore[override]
        return CIMultiDict(line.partition(":")[::2] for line in self._head.split("\n") if line)

    @cached_property
    def body(self) -> bytes:  # type: ignore[override]
        return bytes(self._body)
