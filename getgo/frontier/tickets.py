"""Task identity, and the ticket that a task waits with."""

import copy
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache, partial
from hashlib import blake2b
from types import NoneType
from typing import Any

import msgspec

from getgo.counts import Count, Examples, Measure
from getgo.dom.links import page_of
from getgo.errors import BadURL, UsageError
from getgo.frontier.codec import Codec, fields_of_task
from getgo.frontier.copies import Copies
from getgo.frontier.parameters import parameter_dropper
from getgo.messages.request import Request, as_request, request_with
from getgo.protocols import AnyTask, ChecksLink, ListsPages, Routed, Ticket
from getgo.settings import Settings
from getgo.tasks import Group, Kind, check_task
from getgo.urls import canonical, host_of, normalize, with_route, without_session

_Identity = tuple[bytes, str, str, int]
"""Key, URL, host and priority."""

_ABSOLUTE = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*:")
_CREDENTIALS = re.compile(r"^(\s*https?://)[^/?#]*@", re.IGNORECASE)
_COMPARISONS = 5000
_REMEMBERED = 2**14
_IGNORED = Count(Measure.IGNORED, "a link's parameter in ignore_params")
_COMPARABLE = (str, int, float, bool, Decimal, date, datetime, tuple, list, dict, NoneType)


class Tickets:
    """Issues tickets. For state and worker processes, they hold the task as bytes."""

    def __init__(self, settings: Settings, knows: Callable[[bytes], bool]) -> None:
        self.knows = knows
        self.codec = Codec()
        self.copies = Copies()
        self._settings = settings
        self._has_reserves = settings.router is not None and settings.router.has_reserves
        self._packing = settings.durable or settings.workers > 1
        self.counts: dict[Count, int] = {}
        """Those that wait to be put in an outcome."""
        self.without_ignored = parameter_dropper(settings.ignore_params)
        self._examples = Examples()
        self._named: set[str] = set()
        self._first_fields: dict[bytes, AnyTask] = {}
        self.comparisons_left = _COMPARISONS
        self._of_url: dict[type, Callable[[str], _Identity]] = {}
        self.known_urls: dict[type, set[str]] = {}
        """For each class whose tasks are known by their `url` alone, some that are known."""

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
        if self.comparisons_left and not again:
            self.compare(key, task, url)
        if has_ignored := self._settings.ignore_params and self.without_ignored(url) != url:
            self._examples.count(self.counts, _IGNORED, url)
        if again:
            key = os.urandom(16)
        elif self.knows(key):
            if not (self.comparisons_left or has_ignored):
                self._note_known(task)
            return None
        depth -= isinstance(task, ListsPages)
        return self._fill(Ticket(key, url, host, None, b"", depth, priority, referer, required), task)

    def key_of(self, task: AnyTask) -> bytes:
        """Its identity. Raises `BadURL`."""
        return self._identify(task)[0]

    def task_of(self, ticket: Ticket) -> AnyTask:
        """The ticket's task, unpacked if need be."""
        if ticket.task is None:
            ticket.task = self.codec.unpack(ticket.packed)
        task: AnyTask = ticket.task
        return task

    def request_of(self, task: AnyTask, ticket: Ticket | None = None) -> Request:
        """What the task asks for in this run. Its `ticket` may have that URL in order already."""
        request = task.request()
        if isinstance(task, Routed):
            request = task.adjust(request, self._settings)
        if ticket and ticket.host and request == ticket.url and "#" not in ticket.url:
            return request_with({"url": ticket.url, "host": host_of(ticket.url)})
        return as_request(request)

    def kind_of(self, task: AnyTask, url: str) -> str:
        """The kind of page that the task takes `url` for."""
        return task.kind_at(url, self._settings) if isinstance(task, Routed) else type(task).__name__

    def for_second_look(self, task: AnyTask, depth: int, referer: str | None) -> Ticket:
        """The ticket with which a task reads its page once more. Raises `BadURL`."""
        key, url, host, priority = self._identify(task)
        ticket = Ticket(
            digest("second look", key), url, host, None, b"", depth, priority, referer, second_look=True
        )
        return self._fill(ticket, _without_credentials(task) if self._packing else task)

    def variant_of(self, task: AnyTask) -> bytes | None:
        """A digest of what tells a start task from another with its identity. None if nothing can."""
        fields = {name: value for name, value in fields_of_task(task).items() if name != "url"}
        if task.key() is not None or isinstance(task, Group):
            return None
        request = self.request_of(task)
        headers = {name.lower(): value for name, value in request.headers.items()}
        if isinstance(task, Routed):
            fields.clear()
        if without_session(request.url) != request.url:
            fields["url"] = request.url
        if not (fields or headers):
            return None
        try:
            return digest("", msgspec.json.encode((fields, headers), enc_hook=repr, order="deterministic"))
        except (TypeError, ValueError, RecursionError):
            return digest(repr((fields, headers)))

    def alias(self, ticket: Ticket, url: str) -> bytes | None:
        """The key that a ticket's task would have at `url`; None unless it is a GET known by its URL."""
        task = ticket.task
        cls, salt = (
            (task.known_as or type(task), task.salt) if isinstance(task, Routed) else (type(task), b"")
        )
        name = self.codec.name_of(cls)
        if _salted(self._key(name, ticket.url), salt) != ticket.key:
            return None
        key = _salted(self._key(name, page_of(with_route(url), True)), salt)
        return None if key == ticket.key else key

    def moved(self, ticket: Ticket, url: str) -> Ticket | None:
        """The ticket of the same task at another `url`; None unless it is a GET of its `url` field."""
        task = copy.copy(self.task_of(ticket))
        if "url" not in fields_of_task(task) or self.request_of(task).method != "GET":
            return None
        object.__setattr__(task, "url", url)
        with suppress(BadURL):
            key, url, host, priority = self._identify(task)
            return self._fill(Ticket(key, url, host, None, b"", ticket.depth, priority, ticket.url), task)
        return None

    def compare(self, key: bytes, task: AnyTask, url: str) -> None:
        """Note a field in which a link differs from the first with its key, among a run's first links."""
        self.comparisons_left -= 1
        if isinstance(task, Routed | Group | ChecksLink) or task.key() is not None:
            return
        first = self._first_fields.setdefault(key, task)
        if first is not task:
            old, new = fields_of_task(first), fields_of_task(task)
            for name, value in new.items():
                if (
                    type(value) in _COMPARABLE
                    and value != old.get(name)
                    and not self._is_spelling_of(value, url)
                ):
                    if (label := f"{type(task).__name__}.{name}") not in self._named:
                        self.counts[Count(Measure.DIFFERED, label, url)] = 1
                    self._named.add(label)
        if not self.comparisons_left:
            self._first_fields.clear()

    def take_counts(self) -> dict[Count, int]:
        counts, self.counts = self.counts, {}
        return counts

    def _note_known(self, task: Any) -> None:
        cls = type(task)
        if cls.request is Kind.request and cls.key is Kind.key and type(task.url) is str:
            known = self.known_urls.setdefault(cls, set())
            if len(known) >= _REMEMBERED:
                known.clear()
            known.add(task.url)

    def _meet(self, cls: type) -> Callable[[str], _Identity]:
        """Most links have been seen before, so each class remembers the identities of its last URLs."""
        self._of_url[cls] = lru_cache(_REMEMBERED)(partial(self._of_request, self.codec.name_of(cls)))
        return self._of_url[cls]

    def _fill(self, ticket: Ticket, task: AnyTask) -> Ticket:
        if self._has_reserves:
            ticket.in_reserve = isinstance(task, Routed) and task.is_reserve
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
        if isinstance(task, Routed):
            request = task.adjust(request, self._settings)
            if task.known_as:
                key, *rest = self._of_request(self.codec.name_of(task.known_as), request)
                return _salted(key, task.salt), *rest  # type: ignore[return-value]
        of_url = self._of_url.get(type(task)) or self._meet(type(task))
        if type(request) is str and own is None and type(task) is not Group:
            return of_url(request)
        name = self.codec.name_of(type(task))
        identity = self._of_request(name, request)
        if type(task) is Group:
            own = [self._identify(member)[0] for member in task.tasks]
        if own is None:
            return identity
        try:
            return digest(name, msgspec.json.encode(own, order="deterministic")), *identity[1:]
        except TypeError as error:
            raise UsageError(f"{type(task).__name__}.key must return plain data: {error}") from None

    def _of_request(self, name: str, given: Request | str) -> _Identity:
        if type(given) is str and "#" not in given and "@" not in given:
            return self._key(name, url := normalize(given)), url, host_of(url), 0
        request = as_request(given)
        url = request.url
        if request.route:
            url = page_of(
                url + request.route, bool(self._settings.render if request.render is None else request.render)
            )
        return self._key(name, url, request.method, request.body), url, request.host, request.priority

    def _key(self, name: str, url: str, method: str = "GET", body: bytes | None = None) -> bytes:
        address, mark, route = self.without_ignored(url).partition("#")
        return digest(f"{name} {method} {canonical(without_session(address))}{mark}{route}", body or b"")

    def _is_spelling_of(self, value: object, url: str) -> bool:
        with suppress(BadURL):
            return type(value) is str and self._key("", normalize(value)) == self._key("", url)
        return False


def digest(text: str, data: bytes = b"") -> bytes:
    """Sixteen bytes that stand for `text` and `data`, the same in every process and release."""
    return blake2b(text.encode(errors="surrogatepass") + b"\0" + data, digest_size=16).digest()


def _salted(key: bytes, salt: bytes) -> bytes:
    return digest("salted", key + salt) if salt else key


def _without_credentials(task: AnyTask) -> AnyTask:
    """The session has a start URL's password from `add_start`, so state need not."""
    if type(task) is Group:
        return Group(*map(_without_credentials, task.tasks))
    for name, value in fields_of_task(task).items():
        if type(value) is str and _CREDENTIALS.match(value):
            task = copy.copy(task)
            object.__setattr__(task, name, _CREDENTIALS.sub(r"\1", value))
    return task
