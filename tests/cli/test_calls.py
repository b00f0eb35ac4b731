"""Help, and what a wrong call gets."""

import subprocess
import sys
from dataclasses import fields
from importlib.metadata import version

import pytest

from getgo import Settings

COMMANDS = ["run", "status", "changes", "learn", "get", "shell", "try", "mcp"]


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)])
def test_help_fits_80_columns(getgo, words):
    result = getgo(*words, "--help")
    assert result.exit_code == 0
    assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize("words", ["--help", "run --help", "get --help", "try --help", "mcp --help"])
def test_help_loads_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "getgo", *words.split()]
    loaded = {line.split("|")[-1].strip() for line in subprocess.getoutput(" ".join(command)).splitlines()}
    assert "click" in loaded
    assert not loaded & {"aiohttp", "asyncio", "lxml", "turbohtml", "rich", "asyncpg"}


def test_a_run_off_a_terminal_loads_only_what_it_uses(shop):
    command = [sys.executable, "-X", "importtime", "-m", "getgo", "run", "shop.py", "-o", "out.jsonl"]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in told.splitlines()}
    assert "aiohttp" in loaded
    assert not loaded & {"rich", "asyncpg", "redis", "getgo.pages.api", "getgo.watch.secrets"}


def test_every_setting_with_a_flag_is_in_the_help(getgo):
    shown = getgo("run", "--help").stdout.replace("[no-]", "")
    for setting in fields(Settings):
        assert (f"--{setting.name.replace('_', '-')} " in shown) == bool(setting.metadata["flag"])


def test_the_version_is_the_packages(getgo):
    assert getgo("--version").stdout == f"getgo {version('getgo-scraper')}\n"


@pytest.mark.parametrize(
    ("call", "told"),
    [
        ("rnu", 'Did you mean "run"'),
        ("shop.toml", "getgo run shop.toml"),
        ("run none.toml", "does not exist"),
        ("run .", "is a directory"),
        ("run shop.toml --per-hots 2", "--per-host"),
        ("run shop.toml --per-host 0", "--per-host: Expected `int` >= 1"),
        ("run shop.toml --delay soon", "not a valid float"),
        ("run shop.toml --robots never", "--robots"),
        ("run shop.toml --allow (", "not a regular expression"),
        ("run shop.toml --client none", "no client"),
        ("run shop.toml --metrics web", "PORT"),
        ("run shop.toml --track", "SQLite or PostgreSQL"),
        ("run shop.toml --retry-failed", "state"),
        ("run shop.toml --task Front", "rules file"),
        ("run shop.toml -o out.cvs", 'Did you mean ".csv"'),
        ("run shop.toml -i none.txt", "none.txt cannot be read"),
        ("run shop.toml shop.test", "not an absolute http"),
        ("run shop.toml shop.py", "--urls"),
        ("run shop.toml --report shop.toml", "would overwrite"),
        ("run shop.toml -o a.json --report a.json", "would overwrite"),
        ("run shop.toml --report none/r.json", "cannot write"),
        ("run shop.py --watch", "rules file"),
        ("status none.csv", "no state"),
        ("changes none.db", "none.db"),
        ("get none.html", "neither a file nor a URL"),
        ("get .", "cannot be read"),
        ("get shop.py a[", "a["),
        ("get shop.py a --html --links", "one of --html and --links"),
        ("try shop.toml shop.py --page prodcut", 'Did you mean "product"'),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause_and_fetches_nothing(getgo, shop, call, told):
    result = getgo(*call.split())
    assert (result.exit_code, result.stdout, shop.paths) == (2, "", [])
    assert told in result.stderr


def test_a_wrong_header_is_refused_without_showing_it(getgo, shop):
    result = getgo("run", "shop.toml", "-H", "Bearer hunter2")
    assert result.exit_code == 2
    assert "hunter2" not in result.stderr


def test_a_mistake_in_rules_is_told_once_with_its_line(getgo, write):
    result = getgo("run", write("a.toml", '[[page]]\nname = "a"\neech = "li"\n'))
    assert result.exit_code == 2
    assert result.stderr.count("a.toml:3") == 1
