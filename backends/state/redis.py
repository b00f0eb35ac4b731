"""State in Redis."""

from __future__ import annotations

import secrets
import struct
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Self

from redis import exceptions
from redis.asyncio import Redis

from getgo.backends.sql.database import Patience
from getgo.backends.state.records import FORMAT, Claimed, ClaimSize, Seat, StateBatch, TaskRow
from getgo.backends.state.redis_script import KEYS, SCRIPT
from getgo.backends.state.store import NOTES_AT_ONCE, Requeued, Swaps
from getgo.errors import LeaseLost, StorageError, UsageError
from getgo.installed import without_secrets

OLDEST = 6
PATIENCE = 60.0
"""Seconds for which a server that has gone away is waited for."""

_TASK = struct.Struct(">BBI16sH")
_KEY_SIZE = 16
_Argument = bytes | str | int | float


class RedisStore:
    """A `SharedStore`. Every operation may be sent twice, so one whose reply is lost is sent again."""

    def __init__(self, url: str, *, reached: bool = False) -> None:
        self.label = without_secrets(url)
        self.warnings: Sequence[str] = ()
        self.location = url
        self._reached = reached
        try:
            self._redis = Redis.from_url(url, protocol=2, socket_timeout=20, socket_connect_timeout=10)
            self._redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]  # Reads its options.
        except (TypeError, ValueError, exceptions.RedisError):
            raise UsageError(
                "the state's Redis URL is malformed, or has an unknown option. Write it as redis://host:6379/0."
            ) from None
        self._script = self._redis.register_script(SCRIPT)

    def twin(self) -> Self:
        return type(self)(self.location, reached=True)

    async def connect(self, name: str | None, /) -> bool:
        if name is None:
            return True
        info = await self._patiently(self._info)
        if int((version := str(info.get("redis_version", OLDEST))).partition(".")[0]) < OLDEST:
            raise UsageError(f"{self.label} is Redis {version}, and getgo needs {OLDEST}.0 or later")
        # The volatile policies take only keys that expire, and none of these does.
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise UsageError(
                f"{self.label} may evict the crawl's keys: its maxmemory-policy is {policy}. "
                "Set that to noeviction, or keep the state elsewhere."
            )
        if not info:
            self.warnings = [
                f"{self.label} does not let this user run INFO, so getgo cannot tell whether it evicts keys "
                "or persists each write. Add +info to the user's ACL."
            ]
        elif not info.get("aof_enabled"):
            self.warnings = [
                f"{self.label} does not persist each write, so a restart of it can lose the crawl's state. "
                "Set appendonly to yes."
            ]
        await self.swap(0, {"format": (None, b"%d" % FORMAT)})
        return True

    async def _info(self) -> dict[str, Any]:
        try:
            return dict(await self._redis.info())
        except exceptions.NoPermissionError:
            return {}

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def notes(self, crawl: int, names: Collection[str] | None = None, /) -> dict[str, bytes]:
        if names is None:
            return await self._hash(crawl, "notes")
        values = await self._command("HMGET", _key(crawl, "notes"), *names) if names else []
        return {name: value for name, value in zip(names, values, strict=True) if value is not None}

    async def swap(self, crawl: int, swaps: Swaps, /) -> set[str]:
        triples = [(name, old or b"", new or b"") for name, (old, new) in swaps.items()]
        return {name.decode() for name in await self._call(crawl, "swap", *_listed(triples))}

    async def put_notes(self, crawl: int, notes: Mapping[str, bytes], /) -> None:
        await self._command("HSET", _key(crawl, "notes"), *_listed(notes.items())[1:])

    async def notes_after(self, crawl: int, cursor: str, /) -> tuple[str, list[bytes]]:
        after, notes = await self._command("HSCAN", _key(crawl, "notes"), cursor or 0, "COUNT", NOTES_AT_ONCE)
        return str(after or ""), list(notes.values())

    async def drop_notes(self, crawl: int, /) -> None:
        await self._command("UNLINK", _key(crawl, "notes"))

    async def write(self, seat: Seat, batch: StateBatch, /, *, fenced: bool) -> int:
        ended = _listed([(key, batch.failed.get(key, b"")) for key in batch.ended])
        rows = _listed([_pack(row) for row in batch.rows])
        arguments = secrets.token_bytes(8), int(fenced), *ended, *rows, *_listed(batch.counts.items())
        result: int | list[bytes] = await self._call(seat, "write", *arguments)
        if isinstance(result, list):
            raise LeaseLost(result)
        return result

    async def claim(self, seat: Seat, want: ClaimSize, /) -> Sequence[Claimed]:
        tasks = await self._call(seat, "claim", want.total, want.room, *_listed(want.rooms.items()))
        return [*map(_unpack, tasks)]

    async def claim_suspects(self, seat: Seat, strikes: int, limit: int, /) -> Sequence[Claimed]:
        return [*map(_unpack, await self._call(seat, "claim_suspects", strikes, limit))]

    async def lost(self, seat: Seat, keys: Sequence[bytes], /) -> list[bytes]:
        return list(await self._call(seat, "lost", *_listed([(key, b"") for key in keys])))

    async def claim_keys(self, seat: Seat, claims: Sequence[tuple[bytes, bytes]], /) -> list[bool]:
        return list(map(bool, await self._call(seat, "claim_keys", *_listed(claims))))

    async def requeue(self, seat: Seat, which: Requeued, /) -> None:
        cursor = b"0"
        while (cursor := await self._call(seat, "requeue", which, cursor)) != b"0":
            pass

    async def busy(self, crawl: int, /) -> bool:
        return bool(await self._command("EXISTS", *(_key(crawl, k) for k in ("ready", "leased", "suspects"))))

    async def counts(self, crawl: int, /) -> dict[str, int]:
        return {name: int(amount) for name, amount in (await self._hash(crawl, "counts")).items()}

    async def failures(self, crawl: int, limit: int, /) -> list[bytes]:
        found: dict[bytes, bytes] = {}
        cursor = None
        while cursor != 0 and len(found) < limit:
            cursor, page = await self._command("HSCAN", _key(crawl, "failed"), cursor or 0, "COUNT", limit)
            found |= page
        return list(found.values())[:limit]

    async def drop(self, crawl: int, /, *, whole: bool) -> None:
        await self._command("UNLINK", *(_key(crawl, name) for name in (KEYS if whole else KEYS[:-2])))

    async def renew(self, seat: Seat, /) -> None:
        await self._call(seat, "renew", seat.lease)

    async def leases(self, crawl: int, /) -> tuple[float, dict[str, float]]:
        now, pairs = await self._call(crawl, "leases")
        return float(now), dict(zip(map(bytes.decode, pairs[::2]), map(float, pairs[1::2]), strict=True))

    async def revoke(self, crawl: int, workers: Sequence[str], /) -> None:
        await self._command("HDEL", _key(crawl, "workers"), *workers)

    async def _hash(self, crawl: int, name: str) -> dict[str, bytes]:
        pairs = await self._command("HGETALL", _key(crawl, name))
        return {field.decode(): value for field, value in pairs.items()}

    async def _call(self, seat: Seat | int, operation: str, *arguments: _Argument) -> Any:
        seat = seat if isinstance(seat, Seat) else Seat(seat, "", 0)
        keys = [_key(seat.crawl, name) for name in KEYS]
        values = [operation, seat.worker, *arguments]
        return await self._patiently(lambda: self._script(keys, values))

    async def _command(self, *words: _Argument) -> Any:
        return await self._patiently(lambda: self._redis.execute_command(*words))  # type: ignore[no-untyped-call]

    async def _patiently(self, send: Callable[[], Awaitable[Any]]) -> Any:
        """A server is waited for only if it answered last time. If not, its URL may well be wrong."""
        patience = Patience(PATIENCE)
        while True:
            try:
                result = await send()
            except (exceptions.RedisError, OSError) as error:
                if not (self._reached and _may_pass(error) and await patience.wait()):
                    self._reached = False
                    raise StorageError(f"cannot use the crawl's state in {self.label}: {error}") from error
            else:
                self._reached = True
                return result


def _may_pass(error: Exception) -> bool:
    passing = exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError, OSError
    return isinstance(error, passing) and not isinstance(error, exceptions.AuthenticationError)


def _key(crawl: int, name: str) -> str:
    return f"getgo:{{{crawl}}}:{name}"


def _listed(groups: Collection[Iterable[_Argument]]) -> list[_Argument]:
    return [len(groups), *chain.from_iterable(groups)]


def _pack(row: TaskRow) -> tuple[bytes, bytes]:
    key, host, place, depth, state, body = row
    name = host.encode()
    return key, _TASK.pack(state, 0, depth, place, len(name)) + name + body


def _unpack(task: bytes) -> Claimed:
    _, strikes, depth, place, length = _TASK.unpack_from(task, _KEY_SIZE)
    rest = task[_KEY_SIZE + _TASK.size :]
    return place, task[:_KEY_SIZE], rest[:length].decode(), depth, strikes, rest[length:]
