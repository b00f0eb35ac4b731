"""A folder of Markdown files: safe and stable names, and no file touched but its own."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import settings as trials
from hypothesis import strategies as st

from getgo import ItemError, Report, Settings
from getgo.backends.files import Folder
from getgo.backends.files.mirror import parts_of


def publish(folder, pages, *, good=True, name="crawl"):
    """One run that gives `pages`, a text for each path or URL."""

    async def one_run():
        output, report = Folder(folder), Report()
        await output.start_run(Settings.of(name=name))
        tx = output.begin()
        for path, text in pages.items():
            tx.store({"url": path if "://" in path else "http://a.test" + path, "markdown": text})
        await tx.commit()
        report.finished = good
        await output.end_run(report)
        return report.warnings

    return asyncio.run(one_run())


def texts(folder):
    return {
        each.relative_to(folder).as_posix(): each.read_text().split("\n")[-2]
        for each in folder.rglob("*.md")
        if each.is_file()
    }


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/", "index"),
        ("/a/b.html", "a/b"),
        ("/a/", "a/index"),
        ("/a.pdf", "a.pdf"),
        ("/list.php?page=2", "list_page=2"),
        ("/Caf%C3%A9", "Café"),
        ("/aux/con.html", "_aux/_con"),
        ("/a.md/b", "a.md_/b"),
        ("/.getgo/x", "getgo/x"),
        ("/..%2F..%2Fx", "_.._x"),
        ("/#/shop/7", "index_shop_7"),
    ],
)
def test_a_name_mirrors_its_url(path, name):
    assert "/".join(parts_of("http://a.test" + path, "a.test")) == name


PIECES = [
    *"aA/.?&:*\\ é",
    "%2F",
    "%2e",
    "%00",
    "%FF",
    "..",
    ".md",
    ".html",
    "index",
    "NUL",
    "e\u0301",
    "長" * 90,
]


@trials(max_examples=40)
@given(st.sets(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), max_size=12))
def test_every_page_has_a_file_of_its_own_that_any_disk_takes(tmp_path_factory, paths):
    folder = tmp_path_factory.mktemp("outer") / "site"
    publish(folder, {"/" + path: str(number) for number, path in enumerate(paths)})
    found = texts(folder)
    assert len({name.casefold() for name in found}) == len(set(found.values())) == len(paths)
    assert os.listdir(folder.parent) == ["site"]
    for name in found:
        assert len(name.encode()) <= 200
        assert not re.search(r'(?i)[<>:"|?*\\\0-\x1f]|[. ]/|(^|/)(\.|nul[./])', name)


def test_front_matter_keeps_any_text_on_its_line(tmp_path):
    title = 'a: "b"\n---\n\u2028\x85é'

    async def write():
        async with Folder(tmp_path) as output:
            tx = output.begin()
            tx.store({"url": "http://a.test/", "title": title, "date": None, "text": "x", "markdown": "# A"})
            with pytest.raises(ItemError, match="a url and a markdown"):
                tx.store({"name": "lamp"})
            await tx.commit()

    asyncio.run(write())
    first, url, line, *rest = (tmp_path / "index.md").read_text().splitlines()
    assert (first, url, rest) == ("---", 'url: "http://a.test/"', ["---", "", "# A"])
    assert json.loads(line.removeprefix("title: ")) == title


def test_a_page_keeps_its_name_when_rivals_come_and_go(tmp_path):
    publish(tmp_path, {"/Mill": "1", "/Mill/a": "2"})
    publish(tmp_path, {"/mill": "3", "/Mill": "1", "http://b.test:81/x": "4"})
    names = {text: name for name, text in texts(tmp_path).items()}
    assert (names["1"], names["4"], (tmp_path / "Mill").exists()) == ("Mill.md", "b.test_81/x.md", False)
    publish(tmp_path, {"/mill": "3"})
    assert texts(tmp_path) == {names["3"]: "3"}


def test_only_a_good_run_changes_earlier_files_and_only_those_that_differ(tmp_path):
    publish(tmp_path, {"/a": "1", "/b": "2", "/c": "3"})
    before = (tmp_path / "a.md").stat()
    assert "stay as they were" in publish(tmp_path, {"/b": "blocked", "/d": "blocked"}, good=False)[0]
    assert texts(tmp_path) == {"a.md": "1", "b.md": "2", "c.md": "3"}
    publish(tmp_path, {"/a": "1", "/b": "new"})
    assert (texts(tmp_path), (tmp_path / "a.md").stat().st_ino) == (
        {"a.md": "1", "b.md": "new"},
        before.st_ino,
    )


def test_files_of_the_user_and_of_other_crawls_are_never_touched(tmp_path):
    folder, outside = tmp_path / "site", tmp_path / "outside"
    publish(folder, {"/edited": "1", "/dropped": "2"})
    publish(folder, {"/blog": "other"}, name="another")
    outside.mkdir(), (folder / "link").symlink_to(outside)
    for name in ("edited.md", "dropped.md", "README.md", "file"):
        (folder / name).write_text("mine\n")
    warnings = publish(folder, {"/edited": "3", "/readme": "4", "/file/a": "5", "/link/a": "6"})
    assert sorted(texts(folder).values()) == ["3", "4", "5", "6", "mine", "mine", "mine", "other"]
    assert ("edited.md" in warnings[0], os.listdir(outside)) == (True, [])


def test_a_copy_without_the_manifest_gets_no_second_set_of_files(tmp_path):
    publish(tmp_path, {"/a": "1"})
    shutil.rmtree(tmp_path / ".getgo")
    publish(tmp_path, {"/a": "1"})
    publish(tmp_path, {"/a": "2"})
    assert texts(tmp_path) == {"a.md": "2"}


KILLED = """
import os, sys
from getgo.cli.main import main
left, replace = int(sys.argv.pop(1)), os.replace
def dying(*names):
    global left
    if not (left := left - 1):
        os.kill(os.getpid(), 9)
    replace(*names)
os.replace = dying
main()
"""


@pytest.mark.parametrize("step", [1, 3, 4, 5])
def test_a_kill_while_files_are_named_is_made_good_by_the_same_command(site, tmp_path, step):
    def crawl(step):
        words = [sys.executable, "-c", KILLED, str(step), "crawl", site.url(), "-qo", f"{tmp_path}/"]
        return subprocess.run(words).returncode

    def serve(link, text):
        site.page("/", f"<a href={link}>link</a><p>{text}"), site.page(link, f"<p>{link} {text}")

    serve("/a", "old")
    assert crawl(0) == 0
    serve("/b", "new")
    assert abs(crawl(step)) == 9
    assert set(texts(tmp_path).values()) <= {"old", "new", "/a old", "/b new"}
    assert (crawl(0), texts(tmp_path)) == (0, {"index.md": "new", "b.md": "/b new"})
