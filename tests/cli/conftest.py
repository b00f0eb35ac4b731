import os
import struct
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from click.testing import CliRunner

from getgo.cli.main import main

COMMAND = [sys.executable, "-m", "getgo"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))


@pytest.fixture
def getgo():
    """Runs a command in this process. An error that would end in a traceback is raised."""
    return lambda *words, input=None: CliRunner().invoke(main, words, input=input, catch_exceptions=False)


@pytest.fixture
def spawn():
    """Starts a command as a process of its own."""
    started = []

    def start(*words, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        started.append(subprocess.Popen([*COMMAND, *words], text=True, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def on_terminal(spawn):
    """Runs a command on a terminal of 80 columns. Gives what it sent, and the lines that then show."""
    fcntl, pty, termios = map(pytest.importorskip, ("fcntl", "pty", "termios"))

    def run(*words, **streams):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
        spawn(*words, env=environment, **{"stdout": theirs, "stderr": theirs} | streams)
        os.close(theirs)
        sent = b""
        try:
            while chunk := os.read(ours, 65536):
                sent += chunk
        except OSError:
            pass  # Linux ends a terminal's output with EIO.
        os.close(ours)
        return sent.decode(), [shown(line) for line in sent.decode().split("\r\n")]

    def shown(line):
        screen = ""
        for part in line.split("\r"):
            screen = part + screen[len(part) :]
        return screen.rstrip()

    return run


@pytest.fixture
def write():
    def write_file(name, text):
        Path(name).write_text(dedent(text))
        return name

    return write_file


@pytest.fixture
def shop(site, write):
    """A front page that links to three products, and shop.toml and shop.py, which each read them."""
    site.page("/", "".join(f'<a href="/p/{number}">product</a>' for number in (1, 2, 3)))
    for number in (1, 2, 3):
        site.page(f"/p/{number}", f'<h1>Tea {number}</h1><p class="price">£{number}.50</p>')
    write(
        "shop.toml",
        f"""
        start = ["{site.url()}"]
        [[page]]
        name = "front"
        url = "/"
        follow = ["a"]
        [[page]]
        name = "product"
        url = "/p/{{id}}"
        key = ["name"]
        [page.fields]
        name = "h1"
        price = {{ css = ".price", type = "decimal", required = true }}
        """,
    )
    write(
        "shop.py",
        f"""
        from dataclasses import dataclass
        from getgo import HTMLTask, run

        @dataclass
        class Front(HTMLTask):
            url: str

            def handle(self, root, ctx):
                for rank, url in enumerate(root.links()):
                    ctx.follow(Product(url, rank))

        @dataclass
        class Product(HTMLTask):
            url: str
            rank: int

            def handle(self, root, ctx):
                ctx.store({{"name": root.text("h1"), "price": root.text(".price"), "rank": self.rank}})

        start = [Front("{site.url()}")]

        if __name__ == "__main__":
            run(start, progress=True, snapshots="kept")
        """,
    )
    return site
