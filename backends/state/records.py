"""Tickets and outcomes in the form that every store keeps them."""

from __future__ import annotations

import struct
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct

from getgo.backends.state.format1 import TALLY, counts_in_tally
from getgo.counts import Count
from getgo.errors import UsageError
from getgo.protocols import Outcome, Ticket
from getgo.report import Failure, printable
from getgo.secrets import Secrets
from getgo.urls import host_of, redact

FORMAT = 2
"""The version of the tables, the keys and these records."""

# A task's states. SQL indexes those above READY together, since they are few or seldom read.
# Only format 1 kept tasks DEEP, past `max_depth`.
DONE, READY, LEASED, SUSPECT, DEEP, FAILED = range(6)

SUSPECTED = 2
"""A task is a suspect once this many workers have died holding it. One death says nothing."""

ENDLESS = 2**31 - 1
_COUNT = "count:"
LONGEST = 600
"""Hosts and names are cut to this many characters, which any index can hold."""

_PLACE = struct.Struct(">QQ")
_MIDDLE = 2**63 - 1
_encode = msgspec.msgpack.Encoder().encode


class _Body(Struct, array_like=True):
    url: str
    packed: bytes
    priority: int
    referer: str | None
    required: bool
    second_look: bool = False


_decode_body = msgspec.msgpack.Decoder(_Body).decode

TaskRow = tuple[bytes, str, bytes, int, int, bytes]
"""A new task: key, host, place, depth, state and body. Places sort by priority, then age."""

Claimed = tuple[bytes, bytes, str, int, int, bytes]
"""A leased task: place, key, host, depth, strikes and body."""


class Seat(Struct, frozen=True):
    """One worker in one crawl."""

    crawl: int
    worker: str
    lease: float


class ClaimSize(Struct, frozen=True):
    """What one claim may take: `total` tasks, `rooms[host]` of a host, and `room` of any other host."""

    total: int
    room: int
    rooms: dict[str, int]


class StateBatch(Struct):
    """What one commit changes."""

    rows: Sequence[TaskRow] = ()
    done: Sequence[bytes] = ()
    failed: dict[bytes, bytes] = {}
    """Encoded failures, by key."""
    counts: dict[str, int] = {}
    """What to add to the crawl's counts. The store works out `pending`."""
    mark: bytes | None = None
    """How far the output file has come."""

    @property
    def ended(self) -> list[bytes]:
        return [*self.done, *self.failed]


class Batcher:
    """Turns tickets into rows and outcomes into batches."""

    def __init__(self, secrets: Secrets, knows: Callable[[bytes], bool]) -> None:
        self._secrets = secrets
        self._knows = knows
        self._age = 0

    def rows(self, tickets: Iterable[Ticket]) -> list[TaskRow]:
        """A row for each key that may be new, at the least depth given for it."""
        # The clock orders tasks across runs and machines, with no counter for them to share.
        age = max(self._age, time.time_ns())
        rows: dict[bytes, TaskRow] = {}
        for ticket in tickets:
            key, depth = ticket.key, ticket.depth
            if (key in rows and rows[key][3] <= depth) or self._knows(key):
                continue
            age += 1
            priority = ticket.priority and max(-_MIDDLE, min(_MIDDLE, ticket.priority))
            body = _Body(
                ticket.url, ticket.packed, priority, ticket.referer, ticket.required, ticket.second_look
            )
            if self._secrets:
                _rewrite(body, self._secrets.seal)
            place = _PLACE.pack(_MIDDLE - priority, age)
            rows[key] = (key, ticket.host[:LONGEST], place, depth, READY, _encode(body))
        self._age = age
        return list(rows.values())

    def batch(self, outcomes: Sequence[Outcome]) -> StateBatch:
        done, failed, follows = [], {}, list[Ticket]()
        counts = Counter[Count]()
        items = skipped = 0
        for outcome in outcomes:
            follows += outcome.follows
            if outcome.failure:
                failed[outcome.ticket.key] = _encode_failure(outcome.failure)
                continue
            done.append(outcome.ticket.key)
            items += len(outcome.items)
            skipped += outcome.skipped is not None
            for count, amount in outcome.counts.items():
                counts[count] += amount
        sums = Counter(done=len(done) - skipped, skipped=skipped, failed=len(failed), items=items)
        for count, amount in counts.items():
            sums[_name_of(count)] += amount
        return StateBatch(self.rows(follows), done, failed, dict(sums))


def _name_of(count: Count) -> str:
    subject = printable(count.subject)[:LONGEST]
    example = printable(count.example)[: LONGEST - len(subject)]
    return _COUNT + msgspec.json.encode((count.measure, subject, example)).decode()


def decode_counts(amounts: Mapping[str, int]) -> Counter[Count]:
    """The typed counts among a crawl's."""
    counts = Counter[Count]()
    for name, amount in amounts.items():
        if name.startswith(_COUNT):
            counts[msgspec.json.decode(name.removeprefix(_COUNT), type=Count)] += amount
        elif name.startswith(TALLY):
            counts.update(dict.fromkeys(counts_in_tally(name.removeprefix(TALLY)), amount))
    return counts


def heads(rows: Iterable[TaskRow]) -> dict[str, bytes]:
    """For each host, the first place among the `rows`."""
    first: dict[str, bytes] = {}
    for _, host, place, *_ in rows:
        if host not in first or place < first[host]:
            first[host] = place
    return first


def ticket_of(claimed: Claimed, secrets: Secrets) -> Ticket:
    """Raises `UsageError` if the task holds a secret that this run was not given."""
    _, key, host, depth, _, data = claimed
    body = _decode_body(data)
    if "\0" in body.url or b"\0" in body.packed or "\0" in (body.referer or ""):
        try:
            _rewrite(body, secrets.unseal)
        except KeyError as error:
            raise UsageError(
                f"the crawl's state needs the secret {error.args[0]}, which is not set"
            ) from None
    host = host if len(host) < LONGEST else host_of(body.url)
    return Ticket(
        key,
        body.url,
        host,
        None,
        body.packed,
        depth,
        body.priority,
        body.referer,
        body.required,
        body.second_look,
    )


def _rewrite(body: _Body, change: Callable[[str], str]) -> None:
    body.url, body.packed = change(body.url), change(body.packed.decode()).encode()
    body.referer = body.referer and change(body.referer)


def _encode_failure(failure: Failure) -> bytes:
    texts = (failure.url, failure.cause, failure.message, failure.snapshot or "")
    return _encode((*(printable(redact(text)) for text in texts), failure.attempt, failure.referer))


def decode_failure(data: bytes) -> Failure:
    url, cause, message, snapshot, attempt, *referer = msgspec.msgpack.decode(data)
    return Failure(url, cause, message, attempt, snapshot=snapshot or None, referer=next(iter(referer), None))
