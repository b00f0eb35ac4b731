"""What was made for Windows, as far as it can be seen on any system."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from loopback import eventually

from getgo import RunFailed, UsageError, crawl, load_rules, windows
from getgo.fetch.browser.program import find_chromium
from getgo.fetch.filenames import safe_name

GETGO = [sys.executable, "-m", "getgo"]
TEAS = ["茶 1", "茶 2", "茶 3"]


def names_in(path):
    return sorted(Path(path).read_text("utf-8-sig").splitlines()[1:])


@pytest.fixture
def opened_during_the_run(shop, excel):
    """Has out.csv opened as the last page is fetched. Closing what it gives closes the file."""
    Path("out.csv").write_text("name\nold\n")
    with ExitStack() as stack:
        shop.route("/p/3", lambda _: stack.enter_context(excel("out.csv")) or "<h1>茶 3</h1>")
        yield stack


@pytest.mark.parametrize("words", [["-o", "out.xlsx"], ["-o", "out.csv"], ["--report", "report.json"]])
def test_a_file_that_is_open_in_excel_is_named_before_any_request(getgo, shop, excel, words):
    Path(words[1]).write_text("mine")
    with excel(words[1]):
        refused = getgo("run", "shop.toml", *words)
    assert f"{words[1]} is open in another program, such as Excel. Close it" in refused.stderr
    assert (refused.exit_code, shop.hits, Path(words[1]).read_text()) == (2, [], "mine")
    assert getgo("run", "shop.toml", *words).exit_code == 0


def test_an_output_opened_during_the_run_is_written_by_the_same_command(getgo, shop, opened_during_the_run):
    failed = getgo("run", "shop.toml", "-o", "out.csv")
    assert (failed.exit_code, names_in("out.csv")) == (1, ["old"])
    assert "out.csv is open in another program, such as Excel" in failed.stderr
    assert getgo("run", "shop.toml", "-o", "out.csv").exit_code == 2
    opened_during_the_run.close()
    assert getgo("run", "shop.toml", "-o", "out.csv").exit_code == 0
    assert (names_in("out.csv"), len(shop.paths)) == (TEAS, 4)


def test_without_state_its_items_get_a_file_of_another_name(opened_during_the_run):
    with pytest.raises(RunFailed, match="open in another program") as failed:
        crawl(load_rules("shop.toml"), to="out.csv")
    (spare,) = Path().glob("out-*.csv")
    assert spare.name in str(failed.value)
    assert (names_in(spare), names_in("out.csv")) == (TEAS, ["old"])
    assert not Path("out.csv.journal").exists()


def test_the_file_of_one_item_type_counts_as_the_output(getgo, shop, excel):
    rules = (
        Path("shop.toml").read_text().replace('follow = ["a"]', 'follow = ["a"]\nfields = { first = "a" }')
    )
    Path("shop.toml").write_text(rules)
    assert getgo("run", "shop.toml", "-o", "out.csv").exit_code == 0
    one, _ = Path().glob("out.*.csv")
    with excel(one):
        assert f"{one} is open in another program" in getgo("run", "shop.toml", "-o", "out.csv").stderr
    assert len(shop.paths) == 4


def test_a_virus_scanner_is_outwaited(excel, monkeypatch):
    Path("old").write_text("old")
    Path("new").write_text("new")
    with ExitStack() as scanner:
        scanner.enter_context(excel("old"))
        monkeypatch.setattr(windows, "time", type("Time", (), {"sleep": lambda _: scanner.close()}))
        windows.move(Path("new"), Path("old"))
    assert Path("old").read_text() == "new"


@pytest.mark.parametrize("output", ["out.csv", "out.db"])
def test_a_run_keeps_another_out_until_it_is_killed_and_is_then_resumed(getgo, shop, output):
    shop.page("/p/3", wait=150)
    command = ["run", "shop.toml", "-o", os.path.abspath(output)]
    with subprocess.Popen([*GETGO, *command, "-q"]) as first:
        try:
            eventually(lambda: len(shop.paths) == 4, 90)
            eventually(lambda: "3 done" in getgo("status", output).stdout)
            assert "another run is" in getgo(*command).stderr
        finally:
            first.kill()
    shop.page("/p/3", "<h1>茶 3</h1>")
    resumed = getgo(*command)
    assert (resumed.exit_code, shop.paths[4:]) == (0, ["/p/3"])
    assert "3 items" in resumed.stderr and not list(Path().glob("*.lock")) + list(Path().glob("*.journal"))
    assert output == "out.db" or names_in(output) == TEAS


def test_rules_that_powershell_saved_run_and_can_be_mended(getgo, shop):
    Path("shop.toml").write_text(Path("shop.toml").read_text(), "utf-16", newline="\r\n")
    assert getgo("run", "shop.toml", "-o", "out.csv").exit_code == 0
    for number in (1, 2, 3):
        shop.page(f"/p/{number}", f"<h2>茶 {number}</h2>")
    assert getgo("mend", "shop.toml", "out.csv", "--write").exit_code == 0
    assert sorted(json.loads(line)["name"] for line in getgo("run", "shop.toml").stdout.splitlines()) == TEAS


def test_a_good_run_exits_0_although_nobody_reads_its_summary(shop):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [*GETGO, "run", "shop.toml", "-o", "out.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=buffered) as process:
        process.stderr.close()
    assert (process.returncode, names_in("out.csv")) == (0, TEAS)


def test_workers_says_why_not_before_anything_starts(getgo, shop, monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)
    refused = getgo("run", "shop.toml", "-o", "out.csv", "--workers", "2")
    assert "workers needs fork, which Windows lacks" in refused.stderr
    assert (refused.exit_code, shop.hits, os.listdir()) == (2, [], ["shop.toml"])


def test_commands_are_quoted_for_cmd_and_powershell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = ["getgo", r"C:\jobs\a.toml", "my site\\", "http://a.test/?b&c", "it's", 'a"b', ""]
    assert (
        windows.command_line(words)
        == r'getgo C:\jobs\a.toml "my site/" "http://a.test/?b&c" "it' + '\'s" "a""b" ""'
    )


@pytest.mark.parametrize("name", ["CON", "nul.txt", "CONOUT$", "com¹.pdf", "LPT1 .tar.gz"])
def test_no_download_is_named_after_a_device(name):
    assert safe_name(name) == "_" + name


@pytest.mark.parametrize(
    ("system", "best", "other"),
    [
        ("win32", "x64/Google/Chrome/Application/chrome.exe", "x86/Microsoft/Edge/Application/msedge.exe"),
        ("win32", "local/Google/Chrome/Application/chrome.exe", "x86/Microsoft/Edge/Application/msedge.exe"),
        (
            "win32",
            "x86/Microsoft/Edge/Application/msedge.exe",
            "local/ms-playwright/chromium-1200/chrome-win64/chrome.exe",
        ),
        (
            "darwin",
            "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
            "Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
        ),
        (
            "darwin",
            "Library/Caches/ms-playwright/chromium-1200/chrome-mac-arm64/Google Chrome for Testing.app"
            "/Contents/MacOS/Google Chrome for Testing",
            "Library/Caches/ms-playwright/chromium-1155/chrome-mac/Chromium.app/Contents/MacOS/Chromium",
        ),
        (
            "linux",
            ".cache/ms-playwright/chromium-1155/chrome-linux/chrome",
            ".cache/ms-playwright/chromium_headless_shell-999/chrome-linux/headless_shell",
        ),
    ],
)
def test_a_browser_is_found_where_it_is_installed(tmp_path, monkeypatch, system, best, other):
    places = {"PROGRAMFILES": "x64", "PROGRAMFILES(X86)": "x86", "LOCALAPPDATA": "local", "PATH": "none"}
    for name, folder in (places | {"HOME": "", "USERPROFILE": ""}).items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    for name in ("XDG_CACHE_HOME", "PLAYWRIGHT_BROWSERS_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("getgo.fetch.browser.program.sys", type("System", (), {"platform": system}))
    Path("chrome.exe").touch(0o755)
    with pytest.raises(UsageError, match="none was found"):
        find_chromium(None)
    for program in (tmp_path / other, tmp_path / best):
        program.parent.mkdir(parents=True)
        program.touch(0o755)
        assert Path(find_chromium(None)) == program


def test_a_rename_that_fails_at_the_last_moment_is_made_good_by_the_same_command(getgo, shop, monkeypatch):
    def refuse(staged, target):
        raise PermissionError(13, "Access is denied")

    Path("out.csv").write_text("name\nold\n")
    with monkeypatch.context() as patch:
        patch.setattr("getgo.backends.files.output._replace", refuse)
        assert getgo("run", "shop.toml", "-o", "out.csv").exit_code == 1
    assert getgo("run", "shop.toml", "-o", "out.csv").exit_code == 0
    assert (names_in("out.csv"), len(shop.paths)) == (TEAS, 4)


def test_a_windows_path_in_double_quotes_is_explained():
    Path("a.toml").write_text('[settings]\ncache = "C:\\Users\\me"')
    with pytest.raises(UsageError, match="Windows path in 'single quotes'"):
        load_rules("a.toml")
