"""Which boxes are the main content."""

from operator import attrgetter

from turbohtml import Element

from getgo.dom.content.clues import Surroundings, note_looks
from getgo.dom.content.head import Head
from getgo.dom.content.layout import Box, Layout
from getgo.dom.content.model import Weights
from getgo.dom.content.roles import FURNITURE
from getgo.dom.content.title import find_headline
from getgo.dom.content.whole import make_whole

# With less text than this outside its menus, a page may be a list of links.
_LEAST_TEXT = 40


class Choice:
    """An element's boxes, of which `choose` marks some as kept."""

    def __init__(self, element: Element, head: Head) -> None:
        layout = Layout(element, skips_menus=True, is_article=head.is_article and not head.is_forum)
        if layout.boxes[0].total < _LEAST_TEXT:
            layout = Layout(element, skips_menus=False)
        self.head, self.boxes, self.runs = head, layout.boxes, layout.runs
        self.set_apart = layout.set_apart
        self.texts = list(dict(self.runs))
        self.core = self.boxes[0]
        """The smallest box that holds nearly all that is kept."""
        note_looks(self.boxes, self.texts)
        self.headline = headline = find_headline(self.texts, head)
        if headline and headline.roles & FURNITURE and headline.size > 20 and headline.text in head.title:
            note_looks(self.boxes, self.texts, headline)

    def surroundings(self) -> Surroundings:
        return Surroundings([box for box in self.boxes if box.total], self.texts, self.headline, self.head)

    def choose(self, weights: Weights) -> None:
        if self.texts:
            weights.give_first_chances(self.texts)
            weights.give_second_chances(self.texts, self.surroundings())
            least = _least_chance(self.texts)
            for box in self.texts:
                box.kept = box.chance >= least
            self.core = make_whole(self.boxes, self.texts, self.headline, self.head)


def _least_chance(texts: list[Box]) -> float:
    """The chance down to which keeping boxes raises the expected F1, which is half of the best F1."""
    expected = sum([box.chance * box.size for box in texts])
    best = right = size = 0.0
    for box in sorted(texts, key=attrgetter("chance"), reverse=True):
        right, size = right + box.chance * box.size, size + box.size
        if right < best * (size + expected):
            break
        best = right / (size + expected)
    return best
