"""The README runs, and the manual matches the code."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture
def quotes(site):
    quote = '<div class="quote"><span class="text">{}</span> by <small class="author">{}</small></div>'
    first = quote.format("The world as we made it.", "Albert Einstein") + quote.format("Two.", "Jane Austen")
    site.page("/page/2/", quote.format("Three.", "André Gide"))
    return site.page("/", first + '<ul><li class="next"><a href="/page/2/">Next</a></ul>')


@pytest.mark.parametrize("code", blocks(ROOT / "README.md", "python"), ids=["task", "page"])
def test_the_readmes_python_runs(code, quotes, tmp_path):
    subprocess.run(
        [sys.executable, "-c", code.replace("https://quotes.toscrape.com/", quotes)], cwd=tmp_path, check=True
    )
    with open(tmp_path / "quotes.csv", encoding="utf-8-sig") as file:
        assert [row["author"] for row in csv.DictReader(file)] == [
            "Albert Einstein",
            "Jane Austen",
            "André Gide",
        ]


def test_the_readmes_commands_run(quotes, tmp_path):
    commands = blocks(ROOT / "README.md", "sh")[1].replace("https://quotes.toscrape.com/", quotes)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    rows = list(openpyxl.load_workbook(tmp_path / "quotes.xlsx").active.values)
    assert (len(rows), rows[-1]) == (4, ("Three.", "André Gide"))


def test_the_reference_is_current():
    written = subprocess.run([sys.executable, ROOT / "scripts/reference.py"], capture_output=True, text=True)
    assert written.stdout == (ROOT / "docs/settings.md").read_text(), "run: make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
