"""The behaviour that every backend owes the engine, as pytest tests to inherit.

class TestMine(BackendContract):
    lacks = frozenset({"keys", "delete"})

    @pytest.fixture
    def backend(self, tmp_path):
        return Mine(tmp_path / "out")

    def read(self, backend, table):
        return backend.rows(table)
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec
import pytest

from getgo.awaiting import settled
from getgo.errors import ItemError
from getgo.items.marks import KeepIfNone, Key
from getgo.items.shape import fields_of
from getgo.protocols import Backend, Database, Tx
from getgo.report import Report
from getgo.settings import Settings

Rows = Iterable[Mapping[str, Any]]
Step = Callable[[Tx], Awaitable[None]]


@dataclass
class Note:
    number: int
    text: Any = "a"


class Reading(NamedTuple):
    number: int
    ratio: float
    price: Decimal
    sold: bool
    day: date
    missing: str | None


class Offer(msgspec.Struct):
    number: Annotated[int, Key]
    title: str | None = None
    price: Annotated[int | None, KeepIfNone] = None


def _storing(*items: Any, end: str = "commit") -> Step:
    async def step(tx: Tx) -> None:
        for item in items:
            await settled(tx.store(item))
        await settled(getattr(tx, end)())

    return step


def _run(backend: Database, *steps: Step) -> None:
    """One run on a loop of its own, with a transaction for each step."""

    async def run() -> None:
        if isinstance(backend, Backend):
            await backend.start_run(Settings())
        try:
            for step in steps:
                await step(await settled(backend.begin()))
        finally:
            if isinstance(backend, Backend):
                await backend.end_run(Report(finished=True))

    asyncio.run(run())


class BackendContract:
    """Subclass it under a name that starts with `Test`. Give it a `backend` fixture, and `read`."""

    lacks: ClassVar[frozenset[str]] = frozenset()
    """What the backend does not offer: `tables` (each item type apart), `keys` (upserts), `delete`,
    `history` (rows of earlier runs stay) and `reuse` (one object in a second run)."""

    def read(self, backend: Any, table: str) -> Rows | Awaitable[Rows]:
        """The rows of `table` after the run has ended, in any order; none if it does not exist."""
        raise NotImplementedError

    def same(self, stored: Any, value: Any) -> bool:
        """Whether `stored` stands for `value`. Text must be exact; the rest may be spelt as text."""
        if value is None or value == "":
            return stored in (None, "")
        if isinstance(value, bool):
            return str(stored).lower() in (str(value).lower(), str(int(value)))
        if isinstance(value, int | float | Decimal):
            return stored is not None and Decimal(str(stored)) == Decimal(str(value))
        if isinstance(value, date):
            return str(stored).removesuffix(" 00:00:00") == value.isoformat()
        if isinstance(value, list | dict) and isinstance(stored, str):
            stored = json.loads(stored)
        return bool(stored == value)

    def _needs(self, *features: str) -> None:
        if missing := self.lacks.intersection(features):
            pytest.skip(f"this backend lacks {', '.join(sorted(missing))}")

    def _expect(self, backend: Database, table: str, *items: Any) -> None:
        found = self.read(backend, table)
        found = asyncio.run(settled(found)) if isinstance(found, Awaitable) else found
        rows = sorted(found, key=lambda row: int(row["number"]))
        assert len(rows) == len(items), f"{table} has {len(rows)} rows, not {len(items)}"
        for row, item in zip(rows, items, strict=True):
            for name, value in fields_of(item).items():
                assert self.same(row.get(name), value), f"{name} is {row.get(name)!r}, not {value!r}"

    def test_committed_items_are_stored_and_rolled_back_ones_are_not(self, backend: Database) -> None:
        _run(
            backend,
            _storing(Note(1), Note(2)),
            _storing(Note(3), end="rollback"),
            _storing(),
            _storing(Note(4)),
        )
        self._expect(backend, "note", Note(1), Note(2), Note(4))

    def test_equal_items_without_a_key_are_all_kept(self, backend: Database) -> None:
        _run(backend, _storing(Note(1), Note(1)), _storing(Note(1)))
        self._expect(backend, "note", Note(1), Note(1), Note(1))

    def test_a_large_transaction_is_stored_whole(self, backend: Database) -> None:
        notes = [Note(number) for number in range(20_001)]
        _run(backend, _storing(*notes))
        self._expect(backend, "note", *notes)

    def test_typed_values_come_back(self, backend: Database) -> None:
        reading = Reading(-(2**40), 0.1, Decimal("1234.56"), True, date(2026, 3, 4), None)
        _run(backend, _storing(reading))
        self._expect(backend, "reading", reading)

    def test_text_stays_text(self, backend: Database) -> None:
        texts = [
            "007",
            "1.10",
            "null",
            " é中😀 ",
            'a,"b"\nc',
            "x'); DROP TABLE note; --",
            "\\N %s $1 {0}",
            "x" * 9000,
        ]
        notes = [Note(number, text) for number, text in enumerate(texts)]
        _run(backend, _storing(*notes))
        self._expect(backend, "note", *notes)

    def test_nested_values_come_back(self, backend: Database) -> None:
        note = Note(1, {"tags": ["a", "é"], "size": {"width": 2}})
        _run(backend, _storing(note))
        self._expect(backend, "note", note)

    def test_a_field_may_come_late_be_none_at_first_or_have_an_awkward_name(self, backend: Database) -> None:
        first = {"number": 1, "order": None}
        later = {"number": 2, "order": 3, 'Price ("€") {0} $1?': "x"}
        _run(backend, _storing(first), _storing(later))
        self._expect(backend, "items", dict.fromkeys(later) | first, later)

    def test_a_field_may_hold_an_int_and_then_a_float(self, backend: Database) -> None:
        _run(backend, _storing(Note(1, 2)), _storing(Note(2, 2.75)))
        self._expect(backend, "note", Note(1, 2), Note(2, 2.75))

    @pytest.mark.parametrize("bad", [object(), "\ud800", [float("nan")]], ids=["object", "surrogate", "nan"])
    def test_a_bad_item_is_named_and_spoils_only_its_transaction(self, backend: Database, bad: Any) -> None:
        async def spoilt(tx: Tx) -> None:
            with pytest.raises(ItemError, match=r"Note\.text"):
                await _storing(Note(2), Note(3, bad))(tx)
            await settled(tx.rollback())

        _run(backend, _storing(Note(1)), spoilt, _storing(Note(4)))
        self._expect(backend, "note", Note(1), Note(4))

    def test_each_type_has_its_own_table(self, backend: Database) -> None:
        self._needs("tables")
        _run(backend, _storing(Note(1), Offer(2), Note(3)))
        self._expect(backend, "note", Note(1), Note(3))
        self._expect(backend, "offer", Offer(2))

    def test_the_backend_serves_a_second_run_on_another_loop(self, backend: Database) -> None:
        self._needs("reuse")
        _run(backend, _storing(Note(1)))
        _run(backend, _storing(Note(2)))
        self._expect(backend, "note", *([] if "history" in self.lacks else [Note(1)]), Note(2))

    @pytest.mark.parametrize("together", [True, False], ids=["one transaction", "several"])
    def test_the_last_item_of_a_key_wins_but_for_kept_fields(self, backend: Database, together: bool) -> None:
        self._needs("keys")
        offers = [Offer(1, "a", 5), Offer(2, "b", 6), Offer(1), Offer(2, "c", 7)]
        _run(backend, *([_storing(*offers)] if together else map(_storing, offers)))
        self._expect(backend, "offer", Offer(1, None, 5), Offer(2, "c", 7))

    def test_deletes_and_stores_take_effect_in_order(self, backend: Database) -> None:
        self._needs("keys", "delete")

        async def mixed(tx: Any) -> None:
            await settled(tx.delete(Offer(1)))
            await settled(tx.store(Offer(1, "again")))
            await settled(tx.store(Offer(3)))
            await settled(tx.delete(Offer(3)))
            await settled(tx.commit())

        _run(backend, _storing(Offer(1, "a", 5), Offer(2)), mixed)
        self._expect(backend, "offer", Offer(1, "again"), Offer(2))
