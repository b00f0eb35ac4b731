"""What only Windows can show. run.py has pytest collect this file."""

import json
import os
import re
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from servers import free_port

from getgo import RunFailed, TextTask, run


def typed(line, status=0):
    """What `line` prints, when it is given to cmd."""
    done = subprocess.run(line, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == status, done.stderr.decode()
    return (done.stdout + done.stderr).decode()


@dataclass
class Download(TextTask):
    url: str
    file: str
    folder: str = "files"

    async def handle(self, text, ctx):
        ctx.store({"path": str(await ctx.download(self.file, self.folder))})


def test_drive_letters_and_backslashes_are_paths(shop):
    here = os.getcwd()
    Path("urls.txt").write_text(shop.url("/p/1"))
    places = rf'-i "{here}\urls.txt" --cache "{here}\cache" --state "{here}\a\s.state" -o "{here}\a\out.csv"'
    for _ in range(2):
        typed(rf'getgo run "{here}\shop.toml" {places}')
    assert (Path("a/out.csv").read_bytes().decode("utf-8-sig"), shop.paths) == ("name\r\n茶 1\r\n", ["/p/1"])
    assert "1 done" in typed(rf'getgo status "{here}\a\s.state"')


def test_what_goes_to_a_file_or_a_pipe_is_utf_8(shop):
    typed(f"getgo get {shop.url('/p/1')} h1 > out.txt")
    assert Path("out.txt").read_bytes() == "茶 1\n".encode()
    assert (
        sorted(json.loads(each)["name"] for each in typed("getgo run shop.toml -q").splitlines())[0] == "茶 1"
    )


def test_a_selector_is_not_taken_for_a_pattern_of_files(site):
    Path("ab").touch()
    assert typed(f'getgo get {site.page("/", "<a b>one</a>")} "a[b]"') == "one\n"


def test_a_command_that_the_summary_prints_can_be_typed(shop):
    shop.page("/p/2", "<h1>Denied</h1>", status=403)
    told = typed(f'getgo run "{os.path.abspath("shop.toml")}"', 1)
    again = subprocess.run(re.search(r"getgo try .*", told)[0], shell=True, capture_output=True)
    assert b"/p/2" in again.stdout + again.stderr and again.returncode != 2


def test_a_site_with_awkward_names_goes_into_a_folder(site):
    paths = ["/con", "/aux/nul.html", "/a:b", "/dot./x", "/Case", "/case", "/q?a=*"]
    site.page("/", "".join(f'<p><a href="{each}">page</a>' for each in paths))
    site.route("*", lambda request: f"<h1>Page</h1><p>This is all about {request.raw_path}, at some length.")
    for _ in range(2):
        assert "edited" not in typed(f"getgo crawl {site.url()} --no-render -o site\\")
        assert len(list(Path("site").rglob("*.md"))) == len(paths) + 1


def test_a_sheet_that_is_open_in_excel_is_read_or_named(getgo, shop, excel):
    Path("in.csv").write_text(f"url\n{shop.url('/p/1')}\n")
    with excel("in.csv"):
        assert "茶 1" in getgo("run", "shop.toml", "-i", "in.csv").stdout
    with excel("in.csv", readable=False):
        refused = getgo("run", "shop.toml", "-i", "in.csv")
    assert (refused.exit_code, len(shop.paths)) == (2, 1)
    assert "in.csv is open in another program, such as Excel" in refused.stderr


def test_a_page_that_is_open_elsewhere_is_replaced_by_the_same_command(getgo, site, excel):
    command = ["crawl", site.page("/", "<h1>Tea</h1><p>It is green."), "--no-render", "-o", "site\\"]
    getgo(*command)
    site.page("/", "<h1>Tea</h1><p>It is black.")
    with excel("site/index.md"):
        assert "index.md is open in another program" in getgo(*command).stderr
    site.hits.clear()
    assert (getgo(*command).exit_code, site.paths) == (0, [])
    assert "black" in Path("site/index.md").read_text()


def test_a_read_only_output_is_refused_at_the_start(getgo, shop):
    Path("out.csv").touch()
    os.chmod("out.csv", stat.S_IREAD)
    assert "out.csv is read-only" in getgo("run", "shop.toml", "-o", "out.csv").stderr
    assert not shop.hits


def test_a_download_that_is_open_elsewhere_can_be_fetched_again(site, excel):
    task = Download(site.page("/", "text"), site.page("/prices.xlsx", b"\r\n\x1a\n", type="application/zip"))
    run(task, [])
    with excel("files/prices.xlsx"):
        run(task, items := [])
    assert (items, os.listdir("files")) == ([{"path": "files\\prices.xlsx"}], ["prices.xlsx"])
    assert Path("files/prices.xlsx").read_bytes() == b"\r\n\x1a\n"


def test_a_download_may_pass_260_characters(site):
    file = site.page(f"/{'n' * 150}.pdf", b"%PDF", type="application/pdf")
    run(Download(site.page("/", "text"), file, "f" * 100), items := [])
    assert Path("\\\\?\\" + os.path.abspath(items[0]["path"])).read_bytes() == b"%PDF"


def test_a_page_may_pass_260_characters(site):
    """Once only: Wine 8 cannot resolve so long a path, as a second crawl would."""
    url = site.page(f"/{'a' * 80}/{'b' * 80}", "<h1>Tea</h1><p>It is green.")
    typed(f"getgo crawl {url} --no-render -o {'s' * 100}\\")
    (page,) = Path("\\\\?\\" + os.getcwd()).rglob("*.md")
    assert len(str(page)) > 260 and "green" in page.read_text()


def test_a_refused_connection_is_called_that():
    with pytest.raises(RunFailed, match=r"(?i)connection failed.*refused"):
        run(Download(f"http://127.0.0.1:{free_port()}/", ""), [], retries=0)


@pytest.mark.parametrize("client", ["http", "curl"])
def test_a_good_run_prints_no_warning(shop, client):
    done = subprocess.run(
        [sys.executable, "-m", "getgo", "run", "shop.toml", "-q", "--client", client], capture_output=True
    )
    assert (done.returncode, done.stderr, done.stdout.count(b"\n")) == (0, b"", 3)
