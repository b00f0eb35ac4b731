"""The two records that pass between the engine and a frontier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from getgo.report import Failure


class Ticket(Struct):
    """A task that waits its turn.

    A durable frontier stores every field but `task`; the engine rebuilds that from `packed`.
    """

    key: bytes
    """Sixteen bytes of identity. A frontier takes each key once."""
    url: str
    host: str
    task: Any = None
    packed: bytes = b""
    depth: int = 0
    """0 for a start task."""
    priority: int = 0
    referer: str | None = None
    required: bool = False
    """A 404 or 410 fails it."""


class Staged(Protocol):
    """A downloaded file that is not yet under its name."""

    path: Path
    """The name that it will take."""

    def publish(self) -> None:
        """Give it its name. Calling this again does nothing."""

    def discard(self) -> None:
        """Remove it, and undo `publish` unless the same file was there already or another task wants it."""


class Outcome(Struct):
    """How a task ended, and all that takes effect with it. With no `failure` or `skipped`, it is done."""

    ticket: Ticket
    items: Sequence[Any] = ()
    follows: Sequence[Ticket] = ()
    files: Sequence[Staged] = ()
    tally: Mapping[str, int] | None = None
    failure: Failure | None = None
    skipped: str | None = None
    """The reason."""
