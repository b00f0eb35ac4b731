"""A new process, from its start to its end."""

import subprocess
import sys

from models import RULES
from timing import Case

SCRIPT = """
import sys
from getgo import HTMLTask, run

class Title(HTMLTask):
    url = sys.argv[1]

    def handle(self, root, ctx):
        ctx.store({"title": root.text("title")})

run(Title())
"""


def starting(name, *arguments):
    """In `arguments`, URL stands for a page's."""

    def prepare(lab, size):
        rules = lab.path("rules.toml")
        rules.write_text(RULES)
        [url] = lab.urls("listing", 20, 1)
        command = [sys.executable, *(url if each == "URL" else each for each in arguments)]
        return lambda: int(subprocess.run(command, cwd=rules.parent, capture_output=True).returncode == 0)

    return Case(name, 1, "start", prepare, grows=False)


CASES = [
    starting("Python alone", "-c", "pass"),
    starting("`import getgo`", "-c", "import getgo"),
    starting("a script of one page", "-c", SCRIPT, "URL"),
    starting("`getgo --help`", "-m", "getgo", "--help"),
    starting("`getgo get`", "-m", "getgo", "get", "URL", "h1"),
    starting(
        "`getgo run`, one page to a file", "-m", "getgo", "run", "rules.toml", "URL", "-o", "items.jsonl"
    ),
]
