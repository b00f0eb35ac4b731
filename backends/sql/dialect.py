"""What the shared logic asks of each database."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from getgo.backends.sql.batch import RowGroup

Notify = Callable[[str], None]
"""Tells the user how a value had to be adapted."""


@dataclass(kw_only=True)
class Column:
    """A column as the database has it."""

    name: str
    type: str
    slot: str
    """A parameter for it, with `{}` for the parameter's number."""
    required: bool
    defaulted: bool
    """An insert that leaves it out gets a value from the database."""
    computed: bool

    def takes(self, values: Sequence[Any]) -> bool:
        """True only if every value can go to the driver as it is."""
        raise NotImplementedError

    def fit(self, value: Any, note: Notify) -> Any:
        """The parameter that stores `value`. Raises `ValueError`, with any reason, if it would change."""
        raise NotImplementedError


@dataclass(kw_only=True)
class Table:
    """A table as the database has it."""

    name: str
    sql: str
    """What statements call it."""
    columns: Mapping[str, Column]
    unique: list[frozenset[str]]
    """The sets of columns that `ON CONFLICT` can name."""
    indexed: set[str]
    """The columns that lead an index."""
    owned: bool = True
    """This user may add an index."""
    parents: Sequence[str] = ()
    """The `sql` of the tables that its foreign keys point to."""


@dataclass
class Need:
    """What a batch asks of one column."""

    place: str
    declared: type | None
    values: list[Any]

    @property
    def naive(self) -> bool:
        """It has times of day, none with a zone."""
        return {value.tzinfo for value in self.values if isinstance(value, datetime)} == {None}


class Dialect(Protocol):
    """One database, inside one transaction."""

    overriding: str
    """What lets an insert give a value to an identity column."""
    row_locks: bool
    """Transactions write side by side, locking the rows that they touch."""
    text_slot: str
    """A parameter for text, as in `Column.slot`."""

    async def create(self, table: str, definitions: str, needs: Mapping[str, Need], /) -> None:
        """Make a table, which the caller has locked."""

    def fold(self, name: str, /) -> str:
        """The same for any two identifiers that the database cannot tell apart."""

    async def describe(self, table: str, /, *, again: bool = False) -> Table | None:
        """The table, if it exists: as last seen, unless `again`."""

    def find(self, table: Table | None, field: str, /) -> str:
        """The name of the field's column, whether it exists yet or not."""

    def moment(self, when: datetime, /) -> object:
        """The parameter for a time with a zone."""

    def type_for(self, table: Table | None, need: Need, /) -> str:
        """The type of a new column."""

    async def refit(
        self, table: Table, needs: Mapping[str, Need], key: Sequence[str], note: Notify, /
    ) -> list[str]:
        """Statements that make room for the values, to follow those that add columns."""

    def index(self, table: Table, key: Sequence[str], /) -> str:
        """The statement that makes lookups by `key` fast, and constrains nothing."""

    async def lock(self, table: str, /) -> None:
        """Wait for any other transaction that has locked this name, and hold it to the end of this one."""

    async def alter(self, statements: Sequence[str], /) -> None: ...

    async def fetch(self, sql: str, runs: Sequence[Sequence[Any]], /) -> list[Sequence[Any]]:
        """Run `sql` once for each list of parameters, and return all the rows."""

    def objection(self, error: Exception, group: RowGroup, /) -> str | None:
        """Where and why the database refused the group's rows. None if the fault is not theirs."""

    def is_duplicate(self, error: Exception, /) -> bool:
        """Whether the objection is that of a unique index."""


def quoted(*names: str) -> str:
    """Identifiers as SQL, separated by commas."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)
