"""Whether a value, as a person copies or types it, is some text of a page."""

from __future__ import annotations

import re
from contextlib import suppress
from decimal import Decimal
from enum import Enum

from getgo.learn.texts import AMOUNT, GLUED, fold, is_cut_from, without_markup, words_of
from getgo.pages.spec.options import Keys
from getgo.pages.values.numbers import read_number

_SYNONYMS = [
    set(words.split())
    for words in (
        "author by byline writer", "manufacturer brand maker make", "phone telephone tel",
        "company employer", "title name headline", "date published posted released", "genre category",
        "website web site url link", "rating rated", "description summary excerpt", "body content text",
    )
]  # fmt: skip
_SHORTEST_START = 6
_LONGEST_PART = 200


class Likeness(float, Enum):
    """How a text shows a value. The number is the doubt that it is what the user meant."""

    SAME = 0
    LOOSE = 0.3
    """But for case, accents, spacing and punctuation."""
    AMOUNT = 0.4
    """The same number, perhaps with a currency."""
    SLUG = 1.2
    """As in a URL: "red-anvil" for "Red anvil"."""
    START = 1.5
    """One is the start of the other."""
    NUMBER = 2
    """The same number, among words."""
    PART = 3
    """Somewhere in a longer text."""


class Value:
    """One typed value. The folded form of any text that shows it holds `needle`."""

    def __init__(self, typed: str) -> None:
        self.text = " ".join(typed.split())
        self._folded = fold(self.text)
        self._numbers = _numbers(self.text) if AMOUNT.fullmatch(self.text) else set()
        self.is_number = bool(self._numbers)
        self.needle = self._folded[:_SHORTEST_START]
        if self.is_number:
            self.needle = str(min(int(abs(each)) for each in self._numbers))
        words = (re.escape(word) for word in re.findall(r"[^\W_]+|[^\s'\"‘’“”]", self.text[:_LONGEST_PART]))
        # Scripts that put no spaces between words have no edges to look for.
        before, after = (r"(?<![A-Za-z\d])(?<!\d[.,])", r"(?![A-Za-z\d]|[.,]\d)")
        self._within = re.compile(before + r"[\s'\"‘’“”]*".join(words) + after, re.IGNORECASE)

    def likeness(self, text: str) -> Likeness | None:
        """How `text` shows this value, if it does."""
        folded = fold(text)
        if self.needle not in folded:
            return None
        if text == self.text:
            return Likeness.SAME
        if self.is_number:
            if not self._numbers.isdisjoint(_numbers(text)):
                if AMOUNT.fullmatch(text):
                    return Likeness.AMOUNT
                return None if GLUED.search(text) else Likeness.NUMBER
        elif folded == self._folded:
            is_slug = " " in self.text and re.fullmatch(r"\w+(?:[-_]\w+)+", text)
            return Likeness.SLUG if is_slug else Likeness.LOOSE
        elif (len(folded) >= _SHORTEST_START and is_cut_from(text, self.text)) or (
            folded.startswith(self._folded) and (len(self._folded) >= _SHORTEST_START or self.around(text))
        ):
            return Likeness.START
        return Likeness.PART if self.around(text) else None

    def around(self, text: str) -> tuple[str, str] | None:
        """What `text` has before and after this value."""
        found = self._within.search(text)
        return (text[: found.start()], text[found.end() :]) if found and found[0] else None


def _numbers(text: str) -> set[Decimal]:
    """What `text` may be as one number, with either decimal separator."""
    readings = set()
    for point in ".,":
        with suppress(ValueError):
            readings.add(read_number(text, point))
    return readings


class Example:
    """A field's name, and what the user gave for it: one value, or the `members` of a list."""

    def __init__(self, name: str, typed: list[str]) -> None:
        self.name = name
        self.words = words_of(name)
        self.whole = Value(", ".join(typed))
        self.is_list = len(typed) > 1
        pieces = typed if self.is_list or self.whole.is_number else typed[0].split(",")
        members = [Value(each) for each in pieces if each.strip()]
        self.members = members if 1 < len(members) <= 50 or self.is_list else []
        self.is_plural = bool(re.search(r"[^sui]s$", name))
        self.path: Keys | None = None
        """Where it is in the JSON, if it was taken from there."""

    @classmethod
    def found(cls, name: str, text: str, is_plural: bool, path: Keys | None = None) -> Example:
        """One that was taken from the page, and not typed, so its commas part no members."""
        example = cls(name, [text])
        example.is_plural, example.members, example.path = is_plural, [], path
        return example

    def is_shown_by(self, value: object) -> bool:
        """Whether a value that rules have read is this example, or its first member."""
        texts = {str(value), without_markup(str(value))}
        return any(
            each.likeness(text) is not None for each in (self.whole, *self.members[:1]) for text in texts
        )

    def name_overlap(self, text: str) -> float:
        """The share of the name's words that are in `text`, such as a label or a class."""
        shown = words_of(text)

        def share(word: str) -> float:
            start = word.removesuffix("s")[:5]
            if any(each.startswith(start) if len(start) > 3 else each in (word, start) for each in shown):
                return 1
            return 0.6 * any(word in each and not each.isdisjoint(shown) for each in _SYNONYMS)

        return sum(map(share, self.words)) / (len(self.words) or 1)
