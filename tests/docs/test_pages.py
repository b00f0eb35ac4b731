"""The manual matches the code, and its links hold."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", ["settings", "api"])
def test_the_reference_is_current(name):
    written = subprocess.run([sys.executable, ROOT / f"scripts/{name}.py"], capture_output=True, text=True)
    assert written.stdout == (ROOT / f"docs/{name}.md").read_text(), f"run: make reference\n{written.stderr}"


def texts(node):
    """The strings in the code under `node`, docstrings aside, with … for what is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)):
            yield from texts(child)


def test_each_quoted_message_is_in_the_source():
    files = [*ROOT.glob("getgo/**/*.py"), *ROOT.glob("backends/**/*.py")]
    source = "\n".join(text for file in files for text in texts(ast.parse(file.read_text())))
    cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/messages.md").read_text(), re.M)
    quoted = re.findall(r"`(.*?)`", " ".join(cells))
    assert len(quoted) > 50
    assert [each for each in quoted if each not in source] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []
