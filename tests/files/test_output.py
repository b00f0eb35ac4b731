"""Which name a run's items take, and what happens to earlier files."""

import os
from dataclasses import dataclass

import pytest

from getgo.backends.files import File
from getgo.errors import StorageError, UsageError
from getgo.items.shape import Record, Shape
from getgo.report import Report
from getgo.settings import Settings

OLD, NEW = [{"a": "old"}], [{"a": "new"}]


@dataclass
class Book:
    a: str


@dataclass
class Author:
    a: str


def names(folder):
    return sorted(name for name in os.listdir(folder) if not name.endswith(".files"))


async def test_the_output_takes_its_name_at_the_end_and_nothing_else_stays(out, write, read, commit):
    await write(out, OLD)
    out.chmod(0o600)
    file = File(out)
    await file.start_run(Settings())
    await commit(file, *NEW)
    assert read(out) == OLD
    await file.end_run(report := Report(finished=True))
    assert (read(out), report.warnings, names(out.parent)) == (NEW, [], [out.name])
    assert out.stat().st_mode & 0o777 == 0o600 or os.name == "nt"


@pytest.mark.parametrize("ending", [{"failed": 1}, {"finished": False}, {"problems": ["too few"]}])
async def test_an_incomplete_run_keeps_the_earlier_file_and_its_own_items(out, write, read, ending):
    await write(out, OLD)
    report = await write(out, NEW, **ending)
    partial = out.with_name(out.name.replace("out", "out.partial"))
    assert (read(out), read(partial)) == (OLD, NEW)
    assert partial.name in report.warnings[0]


async def test_an_incomplete_run_takes_a_name_that_is_free_or_empty(out, write, read):
    out.touch()
    report = await write(out, NEW, failed=1)
    assert (read(out), report.warnings, names(out.parent)) == (NEW, [], [out.name])


async def test_a_failed_run_without_items_changes_nothing(out, write, read):
    await write(out, OLD)
    report = await write(out, [], failed=1)
    assert (read(out), names(out.parent)) == (OLD, [out.name])
    assert "no items" in report.warnings[0]


async def test_each_type_has_a_file_with_a_safe_name(tmp_path, write, read):
    odd = [Record(Shape(table), {"a": table}) for table in ("../up", "partial", "BOOK")]
    report = await write(tmp_path / "out.csv", [Book("b"), *odd])
    assert {name: read(tmp_path / name)[0]["a"] for name in names(tmp_path)} == {
        "out._up.csv": "../up",
        "out.BOOK.csv": "BOOK",
        "out.book_2.csv": "b",
        "out.partial_2.csv": "partial",
    }
    assert "out.book_2.csv" in report.warnings[0]


async def test_a_complete_run_removes_the_files_that_it_supersedes(tmp_path, write):
    out = tmp_path / "out.csv"
    await write(out, OLD)
    await write(out, [Book("b"), Author("a")])
    assert names(tmp_path) == ["out.author.csv", "out.book.csv"]
    await write(out, NEW, failed=1)
    assert names(tmp_path) == ["out.author.csv", "out.book.csv", "out.partial.csv"]
    await write(out, [Book("b")])
    assert os.listdir(tmp_path) == ["out.csv"]


async def test_files_that_a_person_made_or_edited_are_named_and_left(tmp_path, write):
    await write(tmp_path / "out.csv", [Book("b"), Author("a")])
    (tmp_path / "out.book.csv").write_text("edited")
    (tmp_path / "out.author.csv").rename(tmp_path / "out.keep.csv")
    (tmp_path / "out.mine.csv").write_text("mine")
    report = await write(tmp_path / "out.csv", NEW)
    assert report.warnings == ["not from this run: out.book.csv, out.keep.csv, out.mine.csv"]
    assert len(names(tmp_path)) == 4


async def test_a_second_writer_is_refused_and_does_no_harm(out, commit, read):
    async with File(out) as file:
        await commit(file, *NEW)
        with pytest.raises(UsageError, match="another run is writing"):
            await File(out).start_run(Settings())
        with pytest.raises(UsageError, match="another run is writing"):
            File(out).resume(None)
    assert read(out) == NEW


async def test_a_wrong_place_is_known_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(StorageError, match="cannot write"):
        await File(tmp_path / "file" / "out.csv").start_run(Settings())
    with pytest.raises(UsageError, match="not an ordinary file"):
        await File(tmp_path / "folder.csv").start_run(Settings())


async def test_a_missing_extra_is_known_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("getgo.errors.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"\[parquet\]"):
        await File(tmp_path / "out.parquet").start_run(Settings())


async def test_folders_are_made_and_links_are_followed(tmp_path, write, read):
    await write(tmp_path / "data" / "real.csv", OLD)
    (tmp_path / "link.csv").symlink_to("data/real.csv")
    await write(tmp_path / "link.csv", NEW)
    assert read(tmp_path / "data" / "real.csv") == NEW


async def test_outside_a_run_each_commit_writes_the_file(out, commit, read):
    file = File(out)
    await commit(file, *OLD)
    assert read(out) == OLD
    await commit(file, *NEW)
    assert (read(out), names(out.parent)) == (OLD + NEW, [out.name])


async def test_runs_inside_async_with_share_the_file(out, commit, read):
    async with File(out) as file:
        for items in (OLD, NEW):
            await file.start_run(Settings())
            await commit(file, *items)
            await file.end_run(Report(finished=True))
    assert read(out) == OLD + NEW


async def test_an_error_inside_async_with_keeps_the_earlier_file(tmp_path, write, commit, read, caplog):
    await write(tmp_path / "out.csv", OLD)
    with pytest.raises(ZeroDivisionError):
        async with File(tmp_path / "out.csv") as file:
            await commit(file, *NEW)
            raise ZeroDivisionError
    assert (read(tmp_path / "out.csv"), read(tmp_path / "out.partial.csv")) == (OLD, NEW)
    assert "out.partial.csv" in caplog.text
