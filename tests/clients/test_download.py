import asyncio
import os
import subprocess
import sys
from base64 import b64encode
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.errors import FetchError, StatusError, StorageError
from getgo.fetch.download import download
from getgo.fetch.filenames import file_name
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings

OTHER_RUN = """
import sys
from pathlib import Path
from getgo.fetch.staging import Incoming

with Incoming(Path(sys.argv[1])) as incoming:
    incoming.file.write(sys.argv[2].encode())
    incoming.file.flush()
    staged = incoming.stage("a.bin")
print(staged.path.name, flush=True)
input()
staged.publish()
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "files"


@pytest.fixture
async def get(open_session, site, folder):
    session = await open_session(site.url(), retries=0)

    def get(path, body, into=folder, **settings):
        url = site.page(path, body, type="application/octet-stream")
        return download(session, Request(url), into, Settings.of(**settings))

    get.session = session
    return get


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def other_run(folder, content):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", OTHER_RUN, folder, content], **pipes)
    return process, process.stdout.readline().strip()


async def test_a_file_takes_its_name_only_when_published(get, folder):
    staged = await get("/a.bin", "one")
    assert staged.path == folder / "a.bin" and not staged.path.exists()
    staged.publish()
    staged.publish()
    assert contents(folder) == {"a.bin": "one"}


@pytest.mark.parametrize("published", [False, True])
async def test_a_discarded_file_leaves_nothing(get, folder, published):
    staged = await get("/a.bin", "one")
    if published:
        staged.publish()
    staged.discard()
    assert contents(folder) == {}


async def test_files_in_flight_that_want_one_name_each_keep_their_own_on_every_run(get, folder):
    async def run(order):
        files = await asyncio.gather(*(get(f"/{body}/a.bin", body) for body in order))
        for staged in files:
            staged.publish()
        return {staged.path.name: body for staged, body in zip(files, order, strict=True)}

    names = await run("xyz")
    assert len(names) == 3 and contents(folder) == names
    assert await run("zyx") == names == contents(folder)


@pytest.mark.parametrize("second", ["commits", "fails"])
async def test_a_file_stays_while_any_task_wants_it(get, folder, second):
    one, two = await get("/a.bin", "same"), await get("/a.bin", "same")
    one.publish()
    one.discard()
    one.discard()
    two.publish()
    if second == "fails":
        two.discard()
    assert contents(folder) == ({"a.bin": "same"} if second == "commits" else {})


async def test_a_file_that_was_there_already_survives_a_discard(get, folder):
    folder.mkdir()
    (folder / "a.bin").write_text("same")
    os.utime(folder / "a.bin", (1, 1))
    staged = await get("/a.bin", "same")
    staged.publish()
    staged.discard()
    assert contents(folder) == {"a.bin": "same"} and staged.path.stat().st_mtime == 1


async def test_a_link_in_the_folder_is_not_written_through(get, folder, tmp_path):
    folder.mkdir()
    (folder / "a.bin").symlink_to(tmp_path / "outside")
    (staged := await get("/a.bin", "one")).publish()
    assert staged.path.name != "a.bin" and not (tmp_path / "outside").exists()


async def test_a_file_that_another_program_wrote_meanwhile_is_not_overwritten(get, folder):
    staged = await get("/a.bin", "one")
    staged.path.write_text("theirs")
    with pytest.raises(StorageError, match="different file"):
        staged.publish()
    staged.discard()
    assert contents(folder) == {"a.bin": "theirs"}


async def test_two_runs_do_not_promise_one_name(get, folder):
    process, name = other_run(folder, "theirs")
    (staged := await get("/a.bin", "ours")).publish()
    process.communicate("\n")
    assert contents(folder) == {name: "theirs", staged.path.name: "ours"} and name == "a.bin"


async def test_a_discard_spares_the_same_file_that_another_run_committed(get, folder):
    (staged := await get("/a.bin", "same")).publish()
    other_run(folder, "same")[0].communicate("\n")
    staged.discard()
    assert contents(folder) == {"a.bin": "same"}


async def test_what_a_killed_run_left_is_removed_and_its_names_are_free(get, folder):
    process, _ = other_run(folder, "theirs")
    process.kill()
    process.communicate()
    (await get("/a.bin", "ours")).publish()
    assert contents(folder) == {"a.bin": "ours"}


async def test_many_folders_take_few_descriptors(get, folder):
    before = len(os.listdir("/dev/fd"))
    files = [await get("/a.bin", "one", folder / str(number)) for number in range(40)]
    assert len(os.listdir("/dev/fd")) < before + 10
    for staged in files:
        staged.discard()


async def test_a_failed_download_raises_and_leaves_nothing(get, site, folder):
    with pytest.raises(StatusError, match="404"):
        await download(get.session, Request(site.url("/missing"), accept=404), folder, Settings())
    with pytest.raises(FetchError, match="max_download"):
        await get("/a.bin", "x" * 100, max_download=99)
    with pytest.raises(TimeoutError):
        slow = Request(site.page("/slow", wait=30))
        await asyncio.wait_for(download(get.session, slow, folder, Settings()), 0.1)
    assert contents(folder) == {}


@pytest.mark.parametrize(
    ("path", "disposition", "name"),
    [
        ("/d/caf%C3%A9.pdf?v=1", "", "café.pdf"),
        ("/..%2F..%2Fx.txt", "", "x.txt"),
        ("/", "", "download.pdf"),
        ("/report", "inline", "report.pdf"),
        ("/x", 'attachment; filename="../../.bashrc"', "bashrc.pdf"),
        ("/x", r'attachment; filename="C:\\d\\a;b.txt"', "a;b.txt"),
        ("/x", "attachment; filename=a.txt; filename*=UTF-8''%E2%82%AC.txt", "€.txt"),
        ("/x", 'attachment; filename="é.txt"', "é.txt"),
        ("/x", 'attachment; filename="a\u202egpj.exe"', "a_gpj.exe"),
        ("/x.txt", 'attachment; filename=".."', "x.txt"),
        ("/NUL.txt", "", "_NUL.txt"),
        ("/-rf.txt", "", "rf.txt"),
        ("/get.php", "", "get.pdf"),
        ("/caf%E9.pdf", "", "café.pdf"),
        ("/x", 'attachment; filename="caf\udce9.pdf"', "café.pdf"),
        # Python 3.15 joins parts that are numbered wrongly. Before that, the URL gives the name.
        ("/ac", "attachment; filename*0=a; filename*=b; filename*1=c.pdf", "ac.pdf"),
    ],
)
def test_names(path, disposition, name):
    headers = {"Content-Disposition": disposition, "Content-Type": "application/pdf"}
    assert file_name(Response("http://h.test" + path, 200, headers)) == name


@given(
    st.sampled_from(["filename=", 'filename="', "filename*=", "filename*0*=", "filename*=x''"]),
    st.text(),
    st.integers(1, 99),
)
def test_any_suggestion_gives_a_plain_visible_name(start, text, times):
    name = file_name(
        Response("http://h.test/", 200, {"Content-Disposition": f"attachment; {start}{text * times}"})
    )
    assert name == os.path.basename(name) and name.isprintable() and name[0] not in ".-"
    assert len(name.encode()) < 190


@given(st.text("aé中 %;'", min_size=1).map("n{}x.txt".format))
def test_a_name_arrives_whole_in_each_way_to_write_it(name):
    word = b64encode(name.encode()).decode()
    for written in (f"*=UTF-8''{quote(name)}", f'="{quote(name)}"', f'="=?utf-8?B?{word}?="'):
        headers = {"Content-Disposition": "attachment; filename" + written}
        assert file_name(Response("http://h.test/", 200, headers)) == name
