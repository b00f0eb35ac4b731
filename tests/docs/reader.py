"""Follows a page of the manual from top to bottom, as a reader would: python reader.py PAGE

Every fenced block is picked up, also one inside an HTML comment, which can set the scene unseen. The page has
an empty folder with `examples/` in it, and the sites of conftest.py. PostgreSQL and Redis URLs become real.

    after "Save ... `NAME`:"  written to that file, which a later block must use
    python                    executed, with the names of the page's earlier blocks; it may `await`
    toml                      crawled, and must give rows or follow links. Without `start` it starts at the
                              shop; without `[[page]]` its fields are read from a blog post.
    sh                        each command must exit 0, or as its comment says: `# exits 1`
    console                   the same for each `$ command`; the lines under it are its whole output
    json                      parsed, if no block comes before it that printed it
    any other                 must be part of what the block before it printed, or of the file just named

In output, `...` stands for anything. White space, times and the names of snapshots are not compared.
"""

import ast
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import tomllib
import traceback
import types
from contextlib import contextmanager
from pathlib import Path

NOT_RUN = {
    r"pip install |python3? -m venv |\. \.venv/": "installs; tests/test_install.py does that",
    r"make ": "runs the tests or the demo",
    r"python examples/practice\.py": "serves until Ctrl-C; the stand-ins are the same sites",
    r"\[project\b": "a part of another package's pyproject.toml",
    r"0 3 \* \* \* ": "a line for a crontab",
    r"frontier → ": "a diagram",
}
"""By how a command or a block begins."""
PROGRAMS = {"getgo", "python", "pytest", "cat", "cp", "head", "ls", "export"}
"""Any other might reach the network."""

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
VARYING = {
    r"(?m)^\d\d:\d\d:\d\d .*": "",
    r"\bin [\d.]+ ?s\b": "in a moment",
    r"\d+ \w+ ago": "a while ago",
    r"snapshots/\w+": "snapshots/NAME",
    r"\s+": " ",
}


def is_run(text):
    return not any(re.match(start, text) for start in NOT_RUN)


def compare(shown, printed):
    steady = [shown, printed]
    for pattern, replacement in VARYING.items():
        steady = [re.sub(pattern, replacement, each).strip() for each in steady]
    pattern = ".*".join(re.escape(part.strip()) for part in steady[0].split("..."))
    assert re.fullmatch(pattern, steady[1]), f"the page shows:\n{shown}\nbut the output is:\n{printed}"


@contextmanager
def captured(reader):
    """At the level of descriptors, as getgo writes bytes to standard output."""
    kept = {number: os.dup(number) for number in (1, 2)}
    with tempfile.TemporaryFile("w+") as file:
        for number in kept:
            os.dup2(file.fileno(), number)
        try:
            yield
        finally:
            for number, copy in kept.items():
                os.dup2(copy, number)
                os.close(copy)
            file.seek(0)
            reader.printed = file.read()


class Reader:
    def __init__(self):
        self.printed = ""
        self.module = sys.modules["__main__"] = types.ModuleType("__main__")

    def follow(self, language, text, before, after):
        named = re.search(r"`([\w./-]+\.\w+)`[^`.]*:\s*\Z", before)
        assert not re.search(r"https?://[\d[]", text), "an address has no stand-in; write localhost:8000"
        if named and re.search(r"\b[Ss]ave\b", before):
            assert Path(named[1]).stem in "".join(code for _, code in BLOCK.findall(after)), "never used"
            Path(named[1]).write_text(text)
        elif language in ("sh", "console", "python", "toml"):
            getattr(self, language)(text)
        elif language == "json" and not self.printed:
            json.loads(text)
        elif is_run(text):
            file = named and Path(named[1]).is_file()
            compare(f"...{text}...", Path(named[1]).read_text("utf-8-sig") if file else self.printed)

    def sh(self, text):
        self.printed = "".join(map(self.command, text.replace("\\\n", "").splitlines()))

    def console(self, text):
        for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.M)[1:]:
            line, _, shown = step.partition("\n")
            self.printed = self.command(line)
            if shown.strip() and is_run(line):
                compare(shown, self.printed)

    def command(self, line):
        if not line.strip() or not is_run(line):
            return ""
        program = re.match(r"(?:\w+=\S* +)*(\S+)", line)[1]
        assert program in PROGRAMS, f"{program} is in neither PROGRAMS nor NOT_RUN"
        if program == "export":
            os.environ.update(re.findall(r"(\w+)=(\S*)", line))
        typed = re.sub(r"  +# .*", "", line)  # cmd knows no comments.
        done = subprocess.run(typed, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        status = re.search(r"# .*\bexits (\d+)", line)
        assert done.returncode == int(status[1] if status else 0), f"{line}\n{done.stdout}"
        return done.stdout

    def python(self, text):
        self.module.__file__ = str(file := Path("block.py").absolute())
        file.write_text(text)
        code = compile(text, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        with captured(self):
            if awaited := eval(code, vars(self.module)):
                asyncio.run(awaited)

    def toml(self, text):
        from getgo import crawl, load_rules

        keys = tomllib.loads(text)
        if not is_run(text):
            return
        start = None if keys.keys() & {"start", "sitemap", "feed"} else "http://localhost:8000/"
        if not isinstance(keys.get("page"), list):
            start, text = "http://localhost:8001/2026/03/loose-pages/", "[[page]]\n" + text
        Path("block.toml").write_text(text)
        with captured(self):
            report = crawl(load_rules("block.toml"), *filter(None, [start]), progress=True)
        assert not report.warnings and (report.items or report.done > 1), self.printed


def read(page):
    """Yields a message for each block that fails."""
    text, reader = page.read_text(), Reader()
    for scheme, url in json.loads(os.environ["STAND_IN_SERVERS"]).items():
        text = re.sub(rf"\b{scheme}://[^\s\"'`]+", url, text)
    if re.search(r"^ *(```|~~~)", BLOCK.sub("", text), re.M):
        yield f"{page.name}: a block is not run unless it has three backticks at the start of a line"
    for block in BLOCK.finditer(text):
        before = text[: block.start()].rstrip().rpartition("\n\n")[2]
        try:
            reader.follow(block[1], block[2], before, text[block.end() :])
        except Exception as error:
            why = str(error) if isinstance(error, AssertionError) else ""
            line = text.count("\n", 0, block.start()) + 1
            yield f"{page.name}:{line}: {why or traceback.format_exc(-3)}"


if __name__ == "__main__":
    assert socket.getaddrinfo.__module__ == "sitecustomize", "host names would reach the network"
    sys.path[0] = os.getcwd()
    sys.exit("\n\n".join(read(Path(sys.argv[1]))) or None)
