"""How many pages of Debian's PostgreSQL and Python manuals come out whole and clean.

python benchmarks/content/manuals.py    names each page whose Markdown is not that of its known article
"""

from pathlib import Path

from getgo.dom.parse import parse_html

# The folder, the article, and the tables of a page's own contents, which may be left out or not.
MANUALS = {
    "PostgreSQL": ("postgresql-doc-15", "body > :not(.navheader, .navfooter)", ".toc"),
    "Python": ("python3.11", ".body", ".contents, .genindex-jumpbox, .modindex-jumpbox"),
}

for name, (folder, article, contents) in MANUALS.items():
    paths, right = sorted(Path("/usr/share/doc", folder, "html").rglob("*.html")), 0
    for path in paths:
        root = parse_html(path.read_bytes(), f"https://docs.test/{path.name}")
        found = root.content().node
        for tree in (root, found):
            tree._element.remove(contents)
        got, wanted = (
            found.markdown().split(),
            " ".join(each.markdown() for each in root.css(article)).split(),
        )
        right += got == wanted
        if got != wanted:
            print(f"{path.name}: {len(got)} words for {len(wanted)}")
    print(f"{name}: {right} of {len(paths)}")
