"""Fits getgo/dom/content/weights.txt to the pages that are not held out. It needs numpy.

make fit-content                   writes the weights
make fit-content ARGS="--folds 4"  writes nothing, and scores each site by weights fitted to others
"""

import argparse
import gc
from collections import defaultdict
from pathlib import Path

import numpy as np
from labels import label_by_snippets, label_by_text
from sets import SCORES, pages_of, site_hash

from getgo.dom.content.choose import Choice
from getgo.dom.content.clues import BOX, LOOKS, OWN, PAGE, own_clues
from getgo.dom.content.excerpt import plain_text
from getgo.dom.content.head import Head
from getgo.dom.content.model import Weights
from getgo.dom.parse import parse_html

TABLE = Path(__file__).parents[2] / "getgo/dom/content/weights.txt"
NAMES = [*LOOKS, *PAGE, *BOX, "bias", "output"]
UNITS = 12


class Example:
    """A page, with a label and an importance for each of its boxes that has text."""

    def __init__(self, name, page):
        root = parse_html(page["html"], page["url"])
        self.name, self.page, self.choice = name, page, Choice(root._element, Head(root._document))
        runs = defaultdict(list)
        for box, run in self.choice.runs:
            runs[box] += run.split()
        texts = [" ".join(words) for words in runs.values()]
        is_whole = "text" in page
        labels = label_by_text(texts, page["text"] or "") if is_whole else label_by_snippets(texts, page)
        labelled = {box: label for box, label in zip(runs, labels, strict=True) if label is not None}
        true = sum(box.size * label for box, label in labelled.items())
        # Each page counts about the same, and a box by its size. Snippets tell nothing of a page's F1.
        scale = max((true + self.choice.boxes[0].total) / 2, 1000)
        scale /= 2 if name == "zyte" else 1  # Its pages are few, and its labels the most careful.
        self.targets = {
            box: (label, min((box.size + 15) / scale, 0.15), box.size) if is_whole else (label, 0.07, 0)
            for box, label in labelled.items()
            if true > 100 or not is_whole
        }


def train(examples, clues_of, units, f1_part, decay, dropout, rate, steps=300):
    """Rows for the clues, the bias and the output, by Adam on cross-entropy and each page's soft F1."""
    rows = [
        (number, box.look, *each.targets[box], *clues, 1)
        for number, each in enumerate(examples)
        for box, clues in clues_of(each.choice)
        if box in each.targets
    ]
    pages, looks = (np.array([row[at] for row in rows]) for at in (0, 1))
    table = np.array([row[2:] for row in rows], "f")
    labels, importance, sizes = table[:, :3].T.copy()
    clues = np.c_[looks[:, None] >> np.arange(len(LOOKS)) & 1, table[:, 3:]].astype("f")
    mean, spread = clues.mean(0), np.maximum(clues.std(0), 0.2)
    mean[-1], spread[-1] = 0, 1
    clues = (clues - mean) / spread
    importance *= np.where(sizes > 0, 1 - f1_part, 1) / importance.sum()
    true = np.bincount(pages, sizes * labels) + 1

    random = np.random.default_rng(0)
    weights = random.normal(0, 0.05, (clues.shape[1] + 1, 1 + units)).astype("f")
    speed = variance = 0
    for step in range(1, steps + 1):
        # Whole clues drop out, so that the model leans on none alone.
        present = np.r_[(random.random(len(mean) - 1) >= dropout) / (1 - dropout), 1].astype("f")[:, None]
        sums = clues @ (weights[:-1] * present)
        hidden = np.maximum(sums[:, 1:], 0)
        chances = 0.5 + 0.5 * np.tanh((sums[:, 0] + hidden @ weights[-1, 1:]) / 2)
        both = np.bincount(pages, sizes * chances) + true
        f1 = 2 * np.bincount(pages, sizes * chances * labels) / both
        gain = sizes * (2 * labels - f1[pages]) / both[pages] * chances * (1 - chances) / (true > 1).sum()
        error = (importance * (chances - labels) - f1_part * gain).astype("f")[:, None]
        back = np.c_[error, error * (hidden > 0) * weights[-1, 1:]]
        slope = np.r_[clues.T @ back * present, np.c_[0, error.T @ hidden]] + decay * weights
        speed, variance = 0.9 * speed + 0.1 * slope, 0.99 * variance + 0.01 * slope**2
        move = speed / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-8)
        weights -= (rate * (1 - step / steps) * move).astype("f")
    weights[:-1] /= spread[:, None]
    weights[-2] -= mean @ weights[:-1]
    return weights


def first_clues(choice):
    return [(box, own_clues(box)) for box in choice.texts]


def fit(examples):
    """The table of weights, as text."""
    weights = np.zeros((len(NAMES), 2 + UNITS))

    def table():
        lines = (
            f"{name:22}\t{''.join(f'{each:7.2f}' for each in row)}\n"
            for name, row in zip(NAMES, weights, strict=True)
        )
        return "".join(lines)

    def second_clues(choice):
        first.give_first_chances(choice.texts)
        surroundings = choice.surroundings()
        page = surroundings.of_page()
        return [(box, (*page, *clues)) for alike, clues in surroundings.of_boxes() for box in alike]

    examples = [each for each in examples if each.targets]
    rows = [NAMES.index(name) for name in (*LOOKS, *OWN, "bias")]
    weights[rows, :1] = train(examples, first_clues, 0, f1_part=0, decay=1e-4, dropout=0, rate=0.1)[:-1]
    first = Weights(table())
    weights[:, 1:] = train(examples, second_clues, UNITS, f1_part=0.85, decay=5e-4, dropout=0.15, rate=0.03)
    return table()


def cross_validate(examples, folds):
    for fold in range(folds):
        is_out = {each: site_hash(each.page) // 4 % folds == fold for each in examples}
        weights = Weights(fit([each for each in examples if not is_out[each]]))
        for each in filter(is_out.get, examples):
            each.choice.choose(weights)
    for name, score in SCORES.items():
        own = [each for each in examples if each.name == name]
        print(f"{name}: {score([each.page for each in own], [plain_text(each.choice) for each in own]):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--folds", type=int)
    folds = parser.parse_args().folds
    gc.disable()
    examples = [Example(name, page) for name in SCORES for page in pages_of(name, held_out=False)]
    if folds:
        cross_validate(examples, folds)
    else:
        TABLE.write_text(fit(examples))
