"""Task identity, and the ticket that a task waits with."""

import copy
import os
import re
from collections.abc import Callable
from functools import lru_cache, partial
from hashlib import blake2b

import msgspec

from getgo.errors import BadURL, UsageError
from getgo.frontier.codec import Codec, fields_of_task
from getgo.messages.request import Request, as_request
from getgo.protocols import AdjustsRequest, AnyTask, ListsPages, Ticket
from getgo.settings import Settings
from getgo.tasks import Group, check_task
from getgo.urls import canonical

_Identity = tuple[bytes, str, str, int]
"""Key, URL, host and priority."""

_ABSOLUTE = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*:")
_CREDENTIALS = re.compile(r"^(\s*https?://)[^/?#]*@", re.IGNORECASE)


class Tickets:
    """Issues tickets. For state and worker processes, they hold the task as bytes."""

    def __init__(self, settings: Settings, knows: Callable[[bytes], bool]) -> None:
        self.knows = knows
        self.codec = Codec()
        self._settings = settings
        self._packing = settings.durable or settings.workers > 1
        self._of_url: dict[type, Callable[[str], _Identity]] = {}

    def for_start(self, task: AnyTask, *, again: bool = False) -> Ticket:
        """A start task's ticket. One with a bad URL has no host, and fails in its turn."""
        try:
            key, url, host, priority = self._identify(task)
        except BadURL as error:
            key, url, host, priority = digest(error.url), error.url, "", 0
        ticket = Ticket(os.urandom(16) if again else key, url, host, priority=priority, required=True)
        return self._fill(ticket, _without_credentials(task) if self._packing else task)

    def for_link(self, task: AnyTask, depth: int, referer: str, again: bool, required: bool) -> Ticket | None:
        """A follow-up's ticket, or None if the task is known. A `mailto:` link or the like has no host."""
        try:
            key, url, host, priority = self._identify(task)
        except BadURL as error:
            if required or not _ABSOLUTE.match(error.url):
                raise UsageError(f"cannot follow: {error}. Node.url and Node.links give such URLs.") from None
            key, url, host, priority = digest(error.url), error.url[:200], "", 0
        if again:
            key = os.urandom(16)
        elif self.knows(key):
            return None
        depth -= isinstance(task, ListsPages)
        return self._fill(Ticket(key, url, host, None, b"", depth, priority, referer, required), task)

    def task_of(self, ticket: Ticket) -> AnyTask:
        """The ticket's task, unpacked if need be."""
        if ticket.task is None:
            ticket.task = self.codec.unpack(ticket.packed)
        task: AnyTask = ticket.task
        return task

    def request_of(self, task: AnyTask) -> Request:
        """What the task asks for in this run."""
        request = task.request()
        return as_request(
            task.adjust(request, self._settings) if isinstance(task, AdjustsRequest) else request
        )

    def alias(self, ticket: Ticket, url: str) -> bytes | None:
        """The key that a ticket's task would have at `url`; None unless it is a GET known by its URL."""
        of_url = self._of_url.get(type(ticket.task)) or self._meet(type(ticket.task))
        if of_url(ticket.url)[0] != ticket.key:
            return None
        key = of_url(url)[0]
        return None if key == ticket.key else key

    def _meet(self, cls: type) -> Callable[[str], _Identity]:
        """Most links have been seen before, so each class remembers the identities of its last URLs."""
        self._of_url[cls] = lru_cache(maxsize=2**14)(partial(_of_request, self.codec.name_of(cls)))
        return self._of_url[cls]

    def _fill(self, ticket: Ticket, task: AnyTask) -> Ticket:
        if self._packing:
            ticket.packed = self.codec.pack(task)
        else:
            ticket.task = task
        return ticket

    def _identify(self, task: AnyTask) -> _Identity:
        try:
            request, own = task.request(), task.key()
        except (AttributeError, TypeError):
            check_task(task)
            raise
        if isinstance(task, AdjustsRequest):
            request = task.adjust(request, self._settings)
        of_url = self._of_url.get(type(task)) or self._meet(type(task))
        if type(request) is str and own is None and type(task) is not Group:
            return of_url(request)
        name = self.codec.name_of(type(task))
        identity = _of_request(name, request)
        if type(task) is Group:
            own = [self._identify(member)[0] for member in task.tasks]
        if own is None:
            return identity
        try:
            return digest(name, msgspec.json.encode(own, order="deterministic")), *identity[1:]
        except TypeError as error:
            raise UsageError(f"{type(task).__name__}.key must return plain data: {error}") from None


def digest(text: str, data: bytes = b"") -> bytes:
    """Sixteen bytes that stand for `text` and `data`, the same in every process and release."""
    return blake2b(text.encode(errors="surrogatepass") + b"\0" + data, digest_size=16).digest()


def _of_request(name: str, given: Request | str) -> _Identity:
    request = as_request(given)
    key = digest(f"{name} {request.method} {canonical(request.url)}", request.body or b"")
    return key, request.url, request.host, request.priority


def _without_credentials(task: AnyTask) -> AnyTask:
    """The session has a start URL's password from `add_start`, so state need not."""
    if type(task) is Group:
        return Group(*map(_without_credentials, task.tasks))
    for name, value in fields_of_task(task).items():
        if type(value) is str and _CREDENTIALS.match(value):
            task = copy.copy(task)
            object.__setattr__(task, name, _CREDENTIALS.sub(r"\1", value))
    return task
