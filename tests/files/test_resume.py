"""A file under durable state: crashes, edits and full disks."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from getgo.backends.files import File
from getgo.errors import StorageError, UsageError
from getgo.report import CrawlTotals, Report
from getgo.settings import Settings

A, B, C = {"v": "a"}, {"v": "b"}, {"v": "c"}


@pytest.fixture
def go_on(commit):
    """One run with state, from `mark`. Returns the next mark."""

    async def go_on(path, mark, *items, **ending):
        file = File(path)
        file.resume(mark)
        await file.start_run(Settings())
        await commit(file, *items)
        mark = file.mark()
        await file.end_run(Report(**ending))
        return mark

    return go_on


def journal_of(out):
    return Path(f"{out}.journal/crawl/1.jsonl")


@contextmanager
def files_limited_to(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_a_resume_replaces_the_crawls_own_file(out, go_on, read):
    mark = await go_on(out, None, A, pending=2)
    assert read(out) == [A]
    mark = await go_on(out, mark, B, pending=1)
    assert read(out) == [A, B]
    await go_on(out, mark, C, finished=True)
    assert (read(out), os.listdir(out.parent)) == ([A, B, C], [out.name])


async def test_an_earlier_file_stays_until_the_crawl_is_complete(out, go_on, write, read):
    await write(out, [C])
    mark = await go_on(out, None, A, pending=1)
    mark = await go_on(out, mark, B, finished=True, crawl=CrawlTotals(failed=1))
    assert read(out) == [C]
    await go_on(out, mark, finished=True)
    assert (read(out), os.listdir(out.parent)) == ([A, B], [out.name])


async def test_retrying_failures_adds_to_the_earlier_rows(out, go_on, read):
    mark = await go_on(out, None, A, finished=True, failed=1)
    await go_on(out, mark, B, finished=True)
    assert read(out) == [A, B]


async def test_what_the_state_did_not_record_is_cut_off(out, go_on, read):
    mark = await go_on(out, None, A, pending=1)
    await go_on(out, mark, B, pending=1)
    with journal_of(out).open("ab") as file:
        file.write(b'{"torn')
    await go_on(out, mark, C, finished=True)
    assert read(out) == [A, C]


async def test_a_rewind_takes_commits_back(out, commit, read):
    file = File(out)
    file.resume(None)
    await file.start_run(Settings())
    await commit(file, C)
    file.rewind(None)
    await commit(file, A)
    mark = file.mark()
    await commit(file, B)
    file.rewind(mark)
    await file.end_run(Report(finished=True))
    assert read(out) == [A]


async def test_a_run_without_state_leaves_an_unfinished_crawl_resumable(out, go_on, write, read):
    await write(out, [C])
    mark = await go_on(out, None, A, pending=1)
    await write(out, [C, C])
    await go_on(out, mark, B, finished=True)
    assert read(out) == [A, B]


@pytest.mark.parametrize("edit", [b"", b'{"v":"x"}\n', b'{"v":"new"}\n{"v":"a"}\n'])
async def test_an_edited_journal_is_refused_and_left(out, go_on, read, edit):
    mark = await go_on(out, None, A, pending=1)
    journal_of(out).write_bytes(edit)
    with pytest.raises(StorageError, match=r"1\.jsonl .* was changed"):
        File(out).resume(mark)
    assert (journal_of(out).read_bytes(), read(out)) == (edit, [A])


async def test_a_removed_journal_is_an_error(tmp_path, go_on, read):
    out = tmp_path / "out.csv"
    mark = await go_on(out, None, A, pending=1)
    journal_of(out).parent.rename(tmp_path / "elsewhere")
    with pytest.raises(StorageError, match="is gone"):
        await go_on(out, mark, B, finished=True)
    assert read(out) == [A]


async def test_an_older_file_does_not_pass_for_the_crawls_output(tmp_path, go_on):
    out = tmp_path / "out.csv"
    mark = await go_on(out, None, A, finished=True)
    os.utime(out, (0, 0))
    with pytest.raises(StorageError, match="is gone"):
        File(out).resume(mark)


async def test_an_edited_output_is_refused_until_it_is_moved_away(out, go_on, read):
    mark = await go_on(out, None, A, pending=1)
    with out.open("ab") as file:
        file.write(b"my note")
    with pytest.raises(UsageError, match="was changed after"):
        File(out).resume(mark)
    assert out.read_bytes().endswith(b"my note")
    out.rename(out.with_name("mine"))
    await go_on(out, mark, B, finished=True)
    assert read(out) == [A, B]


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(UsageError, match="Upgrade getgo"):
        File(tmp_path / "out.csv").resume(b'{"version":3,"parts":7}')


async def test_a_commit_that_does_not_fit_takes_no_effect(out, commit, read):
    async with File(out) as file:
        await commit(file, A)
        with files_limited_to(100), pytest.raises(StorageError, match="cannot write"):
            await commit(file, *[B] * 100)
        await commit(file, C)
    assert read(out) == [A, C]


# After a failed write, XlsxWriter leaves its temporary files for the collector to close.
@pytest.mark.filterwarnings("error", "ignore:unclosed file.*staging/tmp:ResourceWarning")
async def test_an_output_that_does_not_fit_destroys_nothing(out, go_on, read):
    mark = await go_on(out, None, A, B, pending=1)
    with files_limited_to(15), pytest.raises(StorageError, match="items are kept in"):
        await go_on(out, mark, finished=True)
    assert read(out) == [A, B]
    await go_on(out, mark, finished=True)
    assert (read(out), os.listdir(out.parent)) == ([A, B], [out.name])


def test_a_kill_at_each_step_loses_and_doubles_nothing(out, read):
    script = Path(__file__).with_name("killed_crawl.py")
    endings = subprocess.check_output([sys.executable, script, out], text=True).split()
    assert endings.count(str(-signal.SIGKILL)) == len(endings) - 1 > 30
    for step in range(len(endings)):
        folder = out.parent / str(step)
        assert os.listdir(folder) == [out.name]
        assert read(folder / out.name) == [{"v": f"item {n}"} for n in range(3)]
