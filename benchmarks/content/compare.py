"""getgo beside trafilatura on the held-out pages: scores, and CPU time with parsing included.

make bench-content [ARGS=--tuning]    with --tuning, on the pages that the weights were fitted to
"""

import sys
from collections import defaultdict
from statistics import fmean
from time import process_time

import trafilatura
from sets import SCORES, pages_of, score_wcxb

from getgo.dom.parse import parse_html

FACTS = ("title", "author", "date")


def getgo_text(page):
    return parse_html(page["html"], page["url"]).content().text


def trafilatura_text(page):
    return trafilatura.extract(page["html"], page["url"], include_comments=False) or ""


def getgo_all(page):
    content = parse_html(page["html"], page["url"]).content()
    return {name: getattr(content, name) for name in (*FACTS, "language", "markdown")}


def trafilatura_all(page):
    found = trafilatura.extract_with_metadata(
        page["html"],
        page["url"],
        output_format="markdown",
        include_comments=False,
        include_links=True,
        include_images=True,
    )
    return {name: getattr(found, name, None) for name in FACTS}


def measure(pages):
    """Each way's results and its CPU milliseconds a page. They take turns, so that load hits all alike."""
    results, times = defaultdict(list), defaultdict(float)
    for number, page in enumerate(pages):
        # getgo caches what class names mean, so each of its ways goes first on half of the pages.
        ways = (getgo_text, trafilatura_text, getgo_all, trafilatura_all)
        for way in ways if number % 2 else ways[::-1]:
            start = process_time()
            results[way].append(way(page))
            times[way] += (process_time() - start) * 1000 / len(pages)
    return results, times


def row(*cells):
    print("|", " | ".join(f"{each:.3f}" if isinstance(each, float) else each for each in cells), "|")


def is_same(found, true):
    return (found or "").lower().split() == true.lower().split()


def main():
    print(f"| | getgo | trafilatura {trafilatura.__version__} |\n|---|--:|--:|")
    for way in (getgo_all, trafilatura_all):
        way({"html": "<p>The first call imports what it needs.", "url": "https://example.com/"})
    for name, score in SCORES.items():
        pages = pages_of(name, held_out="--tuning" not in sys.argv)
        results, times = measure(pages)
        texts = results[getgo_text], results[trafilatura_text]
        row(f"F1, {name}, {len(pages)} pages", *(score(pages, each) for each in texts))
        for kind in sorted({page["type"] for page in pages if "type" in page}):
            places = [place for place, page in enumerate(pages) if page["type"] == kind]
            part = [pages[place] for place in places]
            row(f"{kind}, {len(part)}", *(score_wcxb(part, [each[at] for at in places]) for each in texts))
        for fact in (each for each in FACTS if each in pages[0]):
            labelled = [(place, page[fact]) for place, page in enumerate(pages) if page[fact]]
            found = results[getgo_all], results[trafilatura_all]
            matches = (fmean(is_same(each[at][fact], true) for at, true in labelled) for each in found)
            row(f"{fact} matches, {len(labelled)}", *matches)
        for what, ours, theirs in (
            ("text", getgo_text, trafilatura_text),
            ("all", getgo_all, trafilatura_all),
        ):
            ratio = times[ours] / times[theirs]
            row(f"CPU ms, {what}", f"{times[ours]:.1f} ({ratio:.2f} of it)", f"{times[theirs]:.1f}")


if __name__ == "__main__":
    main()
