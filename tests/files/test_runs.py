"""Files as a run's destination."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo import KeepIfNone, RunFailed, TextTask, run
from getgo.backends.files import File
from getgo.backends.sqlite import SQLite


@dataclass
class Word(TextTask):
    url: str

    def handle(self, text, ctx):
        ctx.store({"word": object() if text == "bad" else text})


@pytest.fixture
def tasks(site):
    for word in ("a", "b", "c"):
        site.page(f"/{word}", word)
    return [Word(site.url(f"/{word}")) for word in ("a", "b", "c")]


def words(rows):
    return sorted(row["word"] for row in rows)


def test_a_bad_item_fails_its_own_task_and_a_retry_completes_the_file(site, tasks, out, read):
    state = out.with_name("state.db")
    site.page("/b", "bad")
    with pytest.raises(RunFailed, match="word"):
        run(tasks, out, state=state)
    assert words(read(out)) == ["a", "c"]
    site.page("/b", "b")
    run(tasks, out, state=state, retry_failed=True)
    assert words(read(out)) == ["a", "b", "c"]
    assert list(out.parent.glob("out*")) == [out]


def test_a_transaction_on_a_file_writes_all_or_nothing(site, tasks, tmp_path, read):
    out = tmp_path / "out.csv"
    run(tasks, File(out).begin())
    site.page("/b", "bad")
    with pytest.raises(RunFailed):
        run(tasks, File(out).begin())
    assert words(read(out)) == ["a", "b", "c"]


ITEMS = st.lists(
    st.tuples(st.booleans(), st.integers(0, 3), *[st.none() | st.integers(0, 2)] * 2), max_size=12
)


@dataclass
class Listed:
    id: int
    price: int | None
    stock: int | None
    __table__ = "part"


@dataclass
class Detailed:
    id: int
    price: Annotated[int | None, KeepIfNone]
    note: int | None
    __table__ = "part"


@given(ITEMS)
async def test_items_with_one_key_make_the_row_that_they_make_in_sql(tmp_path_factory, values):
    folder, rows = tmp_path_factory.mktemp("merged"), {}
    for backend in (File(folder / "out.jsonl"), SQLite(folder / "out.db")):
        async with backend:
            for is_listed, *fields in [(True, 9, 1, 1), (False, 9, None, 1), *values]:
                (tx := backend.begin()).store((Listed if is_listed else Detailed)(*fields))
                await tx.commit()
    for row in map(json.loads, (folder / "out.jsonl").read_text().splitlines()):
        assert (
            rows.setdefault(row["id"], whole := tuple(map(row.get, ("id", "price", "stock", "note"))))
            is whole
        )
    with closing(sqlite3.connect(folder / "out.db")) as db:
        assert sorted(db.execute("SELECT id, price, stock, note FROM part")) == sorted(rows.values())


def test_every_format_merges_by_key_across_a_resume_and_says_when_values_differed(site, out, read):
    @dataclass
    class Part(TextTask):
        url: str

        def handle(self, text, ctx):
            ctx.store(Detailed(1, int(text) or None, int(text)))
            ctx.store(Detailed(10 + int(text), 0, 0))

    tasks = [Part(site.page(f"/{text}", text)) for text in "70"]
    run(tasks, out, state=out.with_name("state"), max_pages=1)
    (warning,) = run(tasks, out, state=out.with_name("state")).warnings
    assert [[str(value) for value in row.values()] for row in read(out)] == [
        ["1", "7", "0"],
        ["17", "0", "0"],
        ["10", "0", "0"],
    ]
    assert warning.startswith("part: items with one key had different values")
