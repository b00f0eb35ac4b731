"""Files as a run's destination."""

from dataclasses import dataclass
from typing import Annotated

import pytest
from scrapers import Do

from getgo import KeepIfNone, RunFailed, TextTask, run
from getgo.backends.files import File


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


def test_parts_of_one_row_are_warned_of(site, tmp_path):
    @dataclass
    class Part:
        id: int
        price: Annotated[int | None, KeepIfNone] = None

    report = run(Do(site.page("/"), lambda ctx: ctx.store(Part(1))), tmp_path / "out.csv")
    assert [each[:36] for each in report.warnings] == ["part: a file does not merge items by"]
