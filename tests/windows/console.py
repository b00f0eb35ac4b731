"""Windows' getgo in a console, which Wine joins to a terminal. run.py has Linux's pytest run this file."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time
from pathlib import Path

import pytest
from loopback import eventually

PYTHON = Path(__file__).parents[2] / "build/windows/python/python.exe"
PROGRAM = """
import sys, time
from dataclasses import dataclass
from getgo import TextTask, run, start

@dataclass
class Page(TextTask):
    url: str

    def handle(self, text, ctx):
        while True:
            try:
                print("stuck", flush=True)
                time.sleep(150)
            except KeyboardInterrupt:
                raise
            except BaseException:
                if sys.argv[2] != "stubborn":
                    raise

if sys.argv[2] == "thread":
    start(Page(sys.argv[1]), []).wait()
run(Page(sys.argv[1]), [])
"""


class Console:
    def __init__(self, *words):
        self.sent = b""
        self.pid, self._terminal = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
            os.environ.update(LANG="C.UTF-8", LC_ALL="C.UTF-8", TERM="xterm")
            os.environ["PYTHONPYCACHEPREFIX"] = f"Z:{PYTHON.parents[1]}/bytecode"
            os.execvp("wine", ["wine", str(PYTHON), *words])
        self.status = None

    @property
    def text(self):
        """Wine draws a space as a step to the right."""
        text = re.sub(r"\x1b\[\d*C", " ", self.sent.decode(errors="replace"))
        return re.sub(r"\x1b\[[\d;?]*\w", "", text)

    def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.text
            self._read()

    def shows(self, text):
        self.until(lambda: text in self.text)

    def press_ctrl_c(self):
        os.write(self._terminal, b"\x03")

    def exit_status(self):
        self.until(self._has_ended)
        while self._read():
            pass
        return self.status

    def close(self):
        if not self._has_ended():
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        os.close(self._terminal)

    def _has_ended(self):
        if self.status is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.status = os.waitstatus_to_exitcode(ended[1])
        return self.status is not None

    def _read(self):
        try:
            chunk = os.read(self._terminal, 65536) if select.select([self._terminal], [], [], 0.1)[0] else b""
        except OSError:  # Linux ends a terminal's output with EIO.
            chunk = b""
        self.sent += chunk
        return chunk


@pytest.fixture
def console():
    opened = []
    yield lambda *words: opened.append(Console(*words)) or opened[-1]
    for each in opened:
        each.close()


def test_progress_is_live_and_ctrl_c_stops_a_run_that_then_goes_on(console, shop):
    shop.page("/p/3", wait=150)
    first = console("-m", "getgo", "run", "shop.toml", "-o", "out.csv")
    first.shows("pages/s")
    first.until(lambda: len(shop.paths) == 4 and "2 items" in first.text)
    first.press_ctrl_c()
    assert first.exit_status() == 130
    assert "The same command goes on from here." in first.text and "Traceback" not in first.text
    shop.page("/p/3", "<h1>茶 3</h1>")
    assert console("-m", "getgo", "run", "shop.toml", "-o", "out.csv").exit_status() == 0
    assert (len(Path("out.csv").read_text().splitlines()), shop.paths[4:]) == (4, ["/p/3"])


def test_items_and_tables_show_in_any_script(console, shop):
    shop.page("/t", "<table><tr><th>name<th>price<tr><td>Чай<td>€3<tr><td>Thé<td>€4</table>")
    shop.page("/p/1", "<h1>Чай</h1>")
    for words in (["run", "shop.toml"], ["get", shop.url("/t"), "--tables"]):
        shown = console("-m", "getgo", *words)
        assert shown.exit_status() == 0, shown.text
        assert "Чай" in shown.text and "[0m" not in shown.text


def test_ctrl_c_stops_a_handler_that_sleeps(console, shop):
    (running := console("-c", PROGRAM, shop.url(), "plain")).shows("stuck")
    running.press_ctrl_c()
    assert running.exit_status() == 130
    assert "Interrupted: 0 done" in running.text


def test_a_second_ctrl_c_ends_a_run_that_will_not_stop(console, shop):
    (running := console("-c", PROGRAM, shop.url(), "stubborn")).shows("stuck")
    running.press_ctrl_c()
    running.until(lambda: running.text.count("stuck") == 2)
    running.press_ctrl_c()
    assert running.exit_status() != 0


def test_ctrl_c_reaches_a_thread_that_waits_for_a_crawl(console, site):
    running = console("-c", PROGRAM, site.page("/", wait=150), "thread")
    eventually(lambda: site.paths, 90)
    running.press_ctrl_c()
    assert running.exit_status() != 0
    assert "KeyboardInterrupt" in running.text
