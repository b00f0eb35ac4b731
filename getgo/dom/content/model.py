"""The chance that a box's text is main content, by the weights that benchmarks/content/fit.py fitted.

The first chance is a weighted sum of what the box itself shows. The second adds its surroundings, through
one layer of a few hidden units. weights.txt has a row for each clue.
"""

from functools import cache, lru_cache
from itertools import count
from math import dist, hypot, tanh
from operator import add, mul
from pathlib import Path

from getgo.dom.content.clues import BOX, LOOKS, OWN, PAGE, Surroundings, own_clues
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
        (of_size, of_long, of_linked), of_look = self._of_own, self._of_look
        for box in texts:
            size, long, linked = own_clues(box)
            box.chance = _chance(of_look(box.look)[0] + of_size * size + of_long * long + of_linked * linked)

    def give_second_chances(self, texts: list[Box], surroundings: Surroundings) -> None:
        page = surroundings.of_page()
        starts = [
            sum(map(mul, row, page), start) for row, start in zip(self._of_page, self._lengths, strict=True)
        ]
        (direct, start, _, _), *units = zip(self._of_box, starts, self._output, count(1))
        found = []
        for alike, clues in surroundings.of_boxes():
            # a·b = (|a|² + |b|² - |a - b|²) / 2, and `dist` is five times as fast as a sum of products.
            of_look, length = self._of_look(alike[0].look), hypot(*clues) ** 2 / 2
            odds = start + of_look[1] + length - dist(direct, clues) ** 2 / 2
            for row, unit, weight, place in units:
                distance = dist(row, clues)
                unit += of_look[place] + length - distance * distance * 0.5
                if unit > 0.0:
                    odds += unit * weight
            found.append((alike, _chance(odds)))
        for box in texts:
            box.chance = 0.0
        for alike, chance in found:
            for box in alike:
                box.chance = chance

    def _sum_for_look(self, look: int) -> list[float]:
        if not look:
            return self._rows["bias"]
        last = look.bit_length() - 1
        return list(map(add, self._of_look(look ^ 1 << last), self._rows[LOOKS[last]]))


@cache
def fitted_weights() -> Weights:
    return Weights(Path(__file__).with_name("weights.txt").read_text(encoding="utf-8"))


def _chance(log_odds: float) -> float:
    return 0.5 + 0.5 * tanh(log_odds / 2) + 1e-9
