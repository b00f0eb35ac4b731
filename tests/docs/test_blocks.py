"""Every code block of the manual runs. reader.py says how. For one page: pytest tests/docs -k paging.md"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```" in page.read_text()]
SERVERS = {"postgres(?:ql)?": "dsn", "rediss?": "redis_url"}


@pytest.fixture
def follow(stand_ins, tmp_path, request):
    """Follows a page in an empty folder, and returns what went wrong."""

    def follow(page):
        code = "".join(page.read_text().split("```")[1::2])
        servers = {
            scheme: request.getfixturevalue(fixture)
            for scheme, fixture in SERVERS.items()
            if re.search(f"{scheme}://", code)
        }
        (tmp_path / "examples").symlink_to(ROOT / "examples")
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONUNBUFFERED": "1",
            # Compiling getgo for each command would double the time.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(tmp_path.parent / "bytecode"),
            "XDG_CONFIG_HOME": str(tmp_path / ".config"),
            "STAND_IN_SERVERS": json.dumps(servers),
        }
        done = subprocess.run(
            [sys.executable, "-X", "utf8", Path(__file__).with_name("reader.py"), page],
            cwd=tmp_path,
            env=os.environ | stand_ins | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return done.stderr or f"exit status {done.returncode}" if done.returncode else ""

    return follow


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, follow):
    if faults := follow(page):
        pytest.fail(faults, pytrace=False)


def test_each_kind_of_wrong_block_is_caught(follow, tmp_path):
    wrong = [
        ("python", "print(1); undefined"),
        ("text", "2"),
        ("toml", '[[page]]\neach = "li.nothing"\nfields = { name = "a" }'),
        ("sh", "getgo no-such-command"),
        ("sh", "date"),
        ("console", "$ getgo get https://shop.example/p/1 h1\nPersuasion"),
        ("python", "import socket; socket.getaddrinfo('localhost', 80)"),
    ]
    (page := tmp_path / "wrong.md").write_text("".join(f"```{kind}\n{text}\n```\n\n" for kind, text in wrong))
    faults = follow(page)
    assert len(re.findall(r"^wrong.md:\d+: ", faults, re.M)) == len(wrong)
    assert "the output is:\nEmma" in faults and "localhost has no stand-in" in faults
