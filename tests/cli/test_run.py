import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from servers import free_port

TEAS = ["Tea 1", "Tea 2", "Tea 3"]


def names(lines):
    return sorted(json.loads(line)["name"] for line in lines.splitlines())


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("file", ["shop.toml", "shop.py"])
def test_items_go_to_stdout_and_the_summary_to_stderr_and_no_file_is_left(getgo, shop, file):
    result = getgo("run", file)
    assert (result.exit_code, names(result.stdout)) == (0, TEAS)
    assert result.stderr.startswith("4 done, 0 failed")
    assert sorted(os.listdir()) == ["shop.py", "shop.toml"]


@pytest.mark.parametrize("file", ["shop.toml", "shop.py"])
def test_a_failure_exits_1_and_the_summary_gives_a_command_that_replays_it_offline(getgo, shop, file):
    shop.page("/p/2", '<h1>Tea 2</h1><p class="price-now">£2.50</p>')
    result = getgo("run", file)
    assert (result.exit_code, names(result.stdout)) == (1, ["Tea 1", "Tea 3"])
    assert "failed, no match (1)" in result.stderr
    command = re.search(r"getgo (try .*)", result.stderr)[1].split()
    shop.hits.clear()
    replay = getgo(*command)
    assert (replay.exit_code, shop.hits) == (1, [])
    assert "/p/2" in replay.stdout
    assert "Similar classes in the page: .price-now" in replay.stdout
    Path(file).write_text(Path(file).read_text().replace('".price"', '".price-now"'))
    assert getgo(*command).exit_code == 0


def test_flags_win_over_the_file_and_headers_merge(getgo, shop):
    with open("shop.toml", "a") as rules:
        rules.write(
            '[settings]\nuser_agent = "file"\nmax_pages = 1\nrender = true\nheaders = {A = "1", B = "2"}'
        )
    result = getgo("run", "shop.toml", "--user-agent", "flag", "--no-render", "-H", "b: x=y", "-H", "C=a:b")
    (hit,) = shop.hits
    assert result.exit_code == 0
    assert [hit.headers[name] for name in ("User-Agent", "A", "B", "C")] == ["flag", "1", "x=y", "a:b"]


@pytest.mark.parametrize("layout", ["{}\n{}\n", "\ufeff{}\r\n\r\n  {}  ", "# teas\n{}\n\n{}"])
def test_start_urls_come_from_a_file_or_stdin_however_it_was_saved(getgo, shop, layout):
    listed = layout.format(shop.url("/p/1"), shop.url("/p/2")).encode()
    Path("urls.txt").write_bytes(listed)
    assert names(getgo("run", "shop.toml", "--urls", "urls.txt").stdout) == TEAS[:2]
    assert names(getgo("run", "shop.toml", "-", shop.url("/p/3"), input=listed).stdout) == TEAS


def test_a_bad_or_empty_list_of_urls_is_refused_before_any_fetch(getgo, shop, write):
    bad = getgo("run", "shop.toml", "-i", write("urls.txt", f"{shop.url()}\nnonsense\n"))
    empty = getgo("run", "shop.toml", "-", input="\n")
    assert (bad.exit_code, empty.exit_code, shop.hits) == (2, 2, [])
    assert "urls.txt:2" in bad.stderr
    assert "has no URLs" in empty.stderr


@pytest.mark.parametrize("file", ["shop.toml", "shop.py"])
def test_with_an_output_the_same_command_resumes_and_says_so(getgo, shop, file):
    first = getgo("run", file, "-o", "out.jsonl", "--max-pages", "2")
    assert "The same command goes on" in first.stderr
    assert "shop: unfinished" in getgo("status", "out.jsonl").stdout
    second = getgo("run", file, "-o", "out.jsonl")
    assert re.match(r'Resuming "shop", begun \d+ seconds? ago', second.stderr)
    assert names(Path("out.jsonl").read_text()) == TEAS
    assert sorted(shop.paths) == ["/", "/p/1", "/p/2", "/p/3"]
    totals = json.loads(getgo("status", "out.jsonl.state", "--json").stdout)
    assert (totals["name"], totals["done"], totals["items"], totals["pending"]) == ("shop", 4, 3, 0)


def test_a_python_file_that_was_moved_resumes_under_its_name(getgo, shop):
    getgo("run", "shop.py", "-o", "out.jsonl", "--max-pages", "2")
    os.renames("shop.py", "elsewhere/teas.py")
    assert getgo("run", "elsewhere/teas.py", "-o", "out.jsonl", "--name", "shop").exit_code == 0
    assert (names(Path("out.jsonl").read_text()), len(shop.paths)) == (TEAS, 4)


def test_changed_start_urls_need_fresh(getgo, shop):
    getgo("run", "shop.toml", "-o", "out.jsonl", "--max-pages", "1")
    other = ["run", "shop.toml", shop.url("/p/1"), "-o", "out.jsonl"]
    assert (getgo(*other).exit_code, getgo(*other, "--fresh").exit_code) == (2, 0)


def test_state_memory_keeps_none(getgo, shop):
    getgo("run", "shop.toml", "-o", "out.jsonl", "--state", "memory")
    assert sorted(os.listdir()) == [".out.jsonl.baseline", "out.jsonl", "shop.py", "shop.toml"]


def test_sqlite_holds_its_own_state_and_failures_can_be_redone(getgo, shop):
    shop.page("/p/2", status=403)
    assert "--retry-failed" in getgo("run", "shop.toml", "-o", "shop.db").stderr
    assert "failed, HTTP 403 (1)" in getgo("status", "shop.db").stdout
    shop.page("/p/2", '<h1>Tea 2</h1><p class="price">2</p>')
    assert getgo("run", "shop.toml", "-o", "shop.db", "--retry-failed").exit_code == 0
    assert sqlite3.connect("shop.db").execute("select count(*) from product").fetchone() == (3,)
    assert len(shop.paths) == 5
    assert not Path("shop.db.state").exists()


def test_postgres_holds_its_own_state(getgo, shop, dsn):
    getgo("run", "shop.toml", "-o", dsn, "--max-pages", "2")
    assert "2 done, 0 failed, 0 skipped, 2 pending" in getgo("status", dsn).stdout
    assert getgo("status", dsn, "--name", "other").exit_code == 1


def test_status_reads_redis(getgo, shop, redis_url):
    getgo("run", "shop.toml", "--state", redis_url, "--max-pages", "1")
    assert "3 pending" in getgo("status", redis_url).stdout


def test_a_database_that_is_down_is_one_error_without_its_password(getgo, shop):
    dsn = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/shop"
    for result in (getgo("run", "shop.toml", "-o", dsn), getgo("status", dsn), getgo("changes", dsn)):
        assert result.exit_code == 1
        assert result.stderr.startswith("Error: ")
        assert "hunter2" not in result.stderr


def test_changes_shows_the_last_tracked_run(getgo, shop):
    getgo("run", "shop.toml", "-o", "shop.db", "--track")
    shop.page("/p/1", '<h1>Tea 1</h1><p class="price">£9.25</p>')
    shop.page("/p/3", '<h1>Tea \x1b[2J4</h1><p class="price">£4</p>')
    getgo("run", "shop.toml", "-o", "shop.db", "--track")
    shown = getgo("changes", "shop.db")
    assert [re.split(r"  +", line) for line in shown.stdout.splitlines() if line] == [
        ["", "product name", "field", "old", "new"],
        ["changed", "Tea 1", "price", "1.50", "9.25"],
        ["", "product name", "values"],
        ["new", "Tea \\x1b[2J4", "4"],
        ["gone", "Tea 3", "3.50"],
    ]
    assert shown.stderr == "1 changed, 1 new, 1 gone\n"
    lines = [json.loads(line) for line in getgo("changes", "shop.db", "--json").stdout.splitlines()]
    assert {line["kind"]: line["new"].get("price") for line in lines} == {
        "changed": 9.25,
        "new": 4,
        "gone": None,
    }


def test_the_report_is_written_for_a_failed_run_too(getgo, shop):
    shop.page("/p/2", "denied", status=403)
    getgo("run", "shop.toml", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert (report["ok"], report["done"], report["causes"]) == (False, 3, {"HTTP 403": 1})
    assert Path(report["failures"][0]["snapshot"]).read_text() == "denied"


def test_quiet_speaks_only_of_a_failed_run_and_snapshots_can_be_off(getgo, shop):
    assert getgo("run", "shop.toml", "-q").stderr == ""
    shop.page("/p/2", "denied", status=403)
    assert "HTTP 403" in getgo("run", "shop.toml", "-q", "--snapshots", "").stderr
    assert not Path(".getgo").exists()


def test_status_answers_during_a_run_and_ctrl_c_exits_130_with_the_summary(getgo, shop, spawn):
    shop.page("/p/3", wait=120)
    process = spawn("run", "shop.toml", "-o", "out.csv", "--report", "report.json")
    until(lambda: len(shop.paths) == 4)
    until(lambda: "3 done" in getgo("status", "out.csv").stdout)
    process.send_signal(signal.SIGINT)
    told = process.communicate()[1]
    assert process.returncode == 130
    assert told.startswith("Stopped: 3 done, 0 failed, 0 skipped, 1 pending")
    assert json.loads(Path("report.json").read_text())["pending"] == 1


def test_watch_takes_an_edit_and_says_so(shop, spawn):
    process = spawn("run", "shop.toml", "--watch", "--repeat", "0.3", "--state", "memory")
    assert "name" in process.stdout.readline()
    Path("shop.toml").write_text(Path("shop.toml").read_text() + 'title = "h1"\n')
    assert any("title" in line for line in process.stdout)
    process.terminate()
    assert "took new rules" in process.communicate()[1]


def test_workers_run_a_python_file(shop, spawn):
    assert names(spawn("run", "shop.py", "--workers", "2").communicate()[0]) == TEAS


@pytest.mark.parametrize("call", ["run shop.toml -q", "get shop.toml"])
def test_a_reader_that_leaves_is_no_failure(shop, spawn, call):
    reading, writing = os.pipe()
    os.close(reading)
    process = spawn(*call.split(), stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == ("", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_one_line(shop, spawn):
    with open("/dev/full", "w") as full:
        process = spawn("get", "shop.toml", stdout=full)
    assert (process.communicate()[1], process.returncode) == (
        "Error: [Errno 28] No space left on device\n",
        1,
    )


def test_on_a_terminal_progress_is_live_and_leaves_the_items_whole(shop, on_terminal):
    for number in (2, 3):
        shop.page(f"/p/{number}", f'<h1>Tea {number}</h1><p class="price">1</p>', wait=0.5 * number)
    sent, lines = on_terminal("run", "shop.toml")
    assert re.search(r"\r\d done, \d queued, 0 failed, .* pages/s, .* left", sent)
    assert names("\n".join(lines[:3])) == TEAS
    assert lines[3].startswith("4 done, 0 failed")


def test_no_live_line_is_drawn_where_another_program_may_print(shop, on_terminal):
    shop.page("/p/3", '<h1>Tea 3</h1><p class="price">1</p>', wait=0.5)
    sent, _ = on_terminal("run", "shop.toml", stdout=subprocess.PIPE)
    assert sent.startswith("4 done, 0 failed")


def test_the_quotes_example_gives_all_100(getgo, site, data):
    rules = Path(__file__).parents[2] / "examples" / "quotes.toml"
    result = getgo("run", str(rules), site.folder(data / "sites" / "quotes"))
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 100)
