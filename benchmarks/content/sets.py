"""Three public sets of labelled pages, each split by site into a part to tune on and a part held out."""

import json
import lzma
import os
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit
from zlib import crc32

from publicsuffixlist import PublicSuffixList

DATA = Path(os.environ.get("CONTENT_SETS") or Path(__file__).parents[3] / "shared/data/content")
SUFFIXES = PublicSuffixList()
WORD = re.compile(r"\w+")


def site_hash(page):
    """The same for all pages of a site, in every set."""
    host = urlsplit(page["url"] or "").hostname or ""
    return crc32((SUFFIXES.privatesuffix(host) or host or page["html"]).encode(errors="replace"))


def pages_of(name, held_out):
    """A quarter of the sites is held out."""
    with lzma.open(DATA / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        return [page for page in map(json.loads, lines) if (site_hash(page) % 4 == 0) == held_out]


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def shingles(text, length):
    words = WORD.findall(text)
    return Counter(tuple(words[at : at + length]) for at in range(max(len(words) - length + 1, bool(words))))


def overlap(found, true):
    """Precision and recall."""
    shared = (found & true).total()
    return (shared / found.total(), shared / true.total()) if shared else (float(found == true),) * 2


def score_wcxb(pages, texts):
    """The mean F1 of lower-cased words."""
    return fmean(
        f1(*overlap(shingles(text.lower(), 1), shingles((page["text"] or "").lower(), 1)))
        for page, text in zip(pages, texts, strict=True)
    )


def score_zyte(pages, texts):
    """F1 of the mean precision and recall of four-word shingles."""
    pairs = [
        overlap(shingles(text, 4), shingles(page["text"], 4)) for page, text in zip(pages, texts, strict=True)
    ]
    return f1(*map(fmean, zip(*pairs, strict=True)))


def score_trafilatura(pages, texts):
    """F1 over the snippets that a text must have and must not."""
    right = wrong = wanted = 0
    for page, text in zip(pages, texts, strict=True):
        text = " ".join(text.split())
        right += sum(" ".join(each.split()) in text for each in page["with"])
        wrong += sum(" ".join(each.split()) in text for each in page["without"])
        wanted += len(page["with"])
    return 2 * right / (right + wrong + wanted)


SCORES = {"wcxb": score_wcxb, "zyte": score_zyte, "trafilatura": score_trafilatura}
