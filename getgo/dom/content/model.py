"""The chance that a box's text is main content, by the weights that benchmarks/content/fit.py fitted.

The first chance is a weighted sum of what the box itself shows. The second adds its surroundings, through
one layer of a few hidden units. weights.txt has a row for each clue.
"""

from functools import cache, lru_cache
from math import dist, hypot, tanh
from operator import add, mul
from pathlib import Path

from getgo.dom.content.clues import BOX, LOOKS, OWN, PAGE, Surroundings
from getgo.dom.content.layout import Box


class Weights:
    """`table` has a line for each clue: its name, a tab, and its weights in the first chance, in the second,
    and in each hidden unit. The line `output` weighs the units."""

    def __init__(self, table: str) -> None:
        lines = (line.split("\t") for line in table.splitlines())
        self._rows = rows = {name.strip(): [*map(float, numbers.split())] for name, numbers in lines}
        self._output = rows["output"][1:]
        self._of_own = [rows[name][0] for name in OWN]
        self._of_page = list(zip(*(rows[name][1:] for name in PAGE), strict=True))
        self._of_box = list(zip(*(rows[name][1:] for name in BOX), strict=True))
        self._lengths = [hypot(*unit) ** 2 / 2 for unit in self._of_box]
        self._of_look = lru_cache(maxsize=4096)(self._sum_for_look)

    def give_first_chances(self, texts: list[Box]) -> None:
        of_own, of_look = self._of_own, self._of_look
        for box in texts:
            box.chance = _chance(sum(map(mul, of_own, box.clues), of_look(box.look)[0]))

    def give_second_chances(self, texts: list[Box], surroundings: Surroundings) -> None:
        page = surroundings.of_page()
        starts = list(map(add, (sum(map(mul, row, page)) for row in self._of_page), self._lengths))

        @cache
        def units_for(look: int) -> list[tuple[tuple[float, ...], float, float]]:
            return list(
                zip(self._of_box, map(add, starts, self._of_look(look)[1:]), self._output, strict=True)
            )

        chances = {}
        for alike, clues in surroundings.of_boxes():
            # a·b = (|a|² + |b|² - |a - b|²) / 2, and `dist` is five times as fast as a sum of products.
            length, odds = hypot(*clues) ** 2 / 2, None
            for row, start, weight in units_for(alike[0].look):
                distance = dist(row, clues)
                unit = start + length - distance * distance * 0.5
                if odds is None:  # The first sum counts as it is.
                    odds = unit
                elif unit > 0:
                    odds += unit * weight
            chance = _chance(odds or 0)
            for box in alike:
                chances[box] = chance
        for box in texts:
            box.chance = chances.get(box, 0.0)

    def _sum_for_look(self, look: int) -> list[float]:
        rows = [self._rows[name] for bit, name in enumerate(LOOKS) if look >> bit & 1]
        return list(map(sum, zip(self._rows["bias"], *rows, strict=True)))


@cache
def fitted_weights() -> Weights:
    return Weights(Path(__file__).with_name("weights.txt").read_text(encoding="utf-8"))


def _chance(log_odds: float) -> float:
    return 0.5 + 0.5 * tanh(log_odds / 2) + 1e-9
