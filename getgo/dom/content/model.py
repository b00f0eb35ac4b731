"""The chance that a box's text is main content, by the weights that benchmarks/content/fit.py fitted.

The first chance is a weighted sum of what the box itself shows. The second adds its surroundings, through
one layer of a few hidden units. weights.txt has a row for each clue.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from math import tanh
from operator import add, mul

from getgo.dom.content.clues import BOX, LOOKS, OWN, PAGE, Surroundings, look_of, own_clues
from getgo.dom.content.layout import Box


class Layer:
    """Weighted sums. What many boxes share, their page and their look, is summed once."""

    def __init__(self, rows: dict[str, list[float]], of_page: Sequence[str], of_box: Sequence[str]) -> None:
        self._bias, self._of_looks = rows["bias"], [rows[name] for name in LOOKS]
        self._of_page, self._of_box = (
            [[rows[name][unit] for name in names] for unit in range(len(self._bias))]
            for names in (of_page, of_box)
        )

    def sums(
        self, page: Sequence[float], boxes: Iterable[tuple[Box, Sequence[float]]]
    ) -> Iterator[tuple[Box, list[float]]]:
        start = list(map(add, self._bias, (sum(map(mul, unit, page)) for unit in self._of_page)))

        @cache
        def for_look(look: int) -> list[tuple[list[float], float]]:
            rows = [row for bit, row in enumerate(self._of_looks) if look >> bit & 1]
            return list(zip(self._of_box, map(sum, zip(start, *rows, strict=True)), strict=True))

        for box, clues in boxes:
            yield box, [sum(map(mul, unit, clues), shared) for unit, shared in for_look(look_of(box))]


class Weights:
    """`table` has a line for each clue: its name, a tab, and its weights in the first chance, the second, and
    each hidden unit. The row `output` weighs the units."""

    def __init__(self, table: str) -> None:
        lines = (line.split("\t") for line in table.splitlines())
        rows = {name.strip(): [float(each) for each in numbers.split()] for name, numbers in lines}
        self._output = rows["output"][2:]
        self._first = Layer({name: row[:1] for name, row in rows.items()}, (), OWN)
        self._second = Layer({name: row[1:] for name, row in rows.items()}, PAGE, BOX)

    def give_first_chances(self, texts: list[Box]) -> None:
        for box, (odds,) in self._first.sums((), ((box, own_clues(box)) for box in texts)):
            box.chance = _chance(odds)

    def give_second_chances(self, texts: list[Box], surroundings: Surroundings) -> None:
        chances = {
            box: _chance(
                odds
                + sum([unit * weight for unit, weight in zip(units, self._output, strict=True) if unit > 0])
            )
            for box, (odds, *units) in self._second.sums(surroundings.of_page(), surroundings.of_boxes())
        }
        for box in texts:
            box.chance = chances.get(box, 0.0)


@cache
def fitted_weights() -> Weights:
    return Weights(files(__package__).joinpath("weights.txt").read_text(encoding="utf-8"))


def _chance(log_odds: float) -> float:
    return 0.5 + 0.5 * tanh(log_odds / 2) + 1e-9
