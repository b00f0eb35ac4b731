"""What a text is, and how alike two texts are."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from html import unescape
from math import log

from getgo.pages.values.numbers import read_number

SENTENCE = 60
"""A text of more characters is prose."""
TITLE_WORDS = frozenset({"title", "name", "headline"})
"""The words by which a field or a class says that it is a record's title."""

_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|SEK|NOK|DKK|PLN|INR|BRL"
_CURRENCY = rf"(?:[A-Z]{{0,3}} ?[$¢-¥₠-₿]|{_CODES}|zł|Kč|kr\.?|Rp|руб\.?|лв\.?|[円元원])"
AMOUNT = re.compile(rf"[-−+]?({_CURRENCY}?) ?[-−]?\d(?:[\d.,' ]*\d)? ?({_CURRENCY}?)")
"""A number alone, or with its currency, which is one of the groups."""
GLUED = re.compile(r"[A-Za-z]-?\d")
"""Digits that are part of a code, such as "A7"."""
_NOISE = re.compile(r"[\W_]+")
_CUT = re.compile(r"(?:\.\.\.|…)\W*$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_a-z]+(?![a-z])")


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def has_word(text: str) -> bool:
    """Whether it has a letter or a digit, and so is more than marks."""
    return any(map(str.isalnum, text))


def fold(text: str) -> str:
    """`text` without case, accents, spacing and punctuation, unless it is all punctuation."""
    return _NOISE.sub("", unicodedata.normalize("NFKD", text).casefold()) or "".join(text.split())


def is_cut_from(short: str, full: str) -> bool:
    """Whether `short` is the start of `full` and an ellipsis."""
    return bool(_CUT.search(short[-12:])) and short != full and fold(full).startswith(fold(short))


def is_money(text: str) -> bool:
    """Whether `text` is a number with its currency."""
    return bool((found := AMOUNT.fullmatch(text)) and any(found.groups()))


@lru_cache(maxsize=4096)
def amount_in(text: str) -> Decimal | None:
    """The number, if the text is that and at most a currency."""
    for point in (None, ".", ",") if AMOUNT.fullmatch(text) else ():
        with suppress(ValueError):
            return read_number(text, point)
    return None


def without_markup(text: str) -> str:
    """What a reader would see of the HTML in a JSON string."""
    return " ".join(unescape(re.sub(r"<[^<>]*>", " ", text)).split())


def words_of(text: str) -> list[str]:
    """The words of a label or of a name such as `listPrice`, in lower case."""
    return [word.casefold() for word in _WORD.findall(text)]


def unlikeness(one: str, other: str) -> float:
    """From 0 to 1, how far two texts are from being values of one field. Nothing is like an empty one."""
    if not (one and other) or (other.endswith(":") and not one.endswith(":")):
        return 1
    pair = one[:200], other[:200]
    shares = [sum(map(str.isdigit, each)) / (sum(map(str.isalnum, each)) or 1) for each in pair]
    apart = (
        max(0, abs(shares[0] - shares[1]) - 0.15)
        + max(0, abs(log(min(len(one), 200) / len(pair[1]))) - 1.1) / 2
    )
    apart += 0.3 * (min(shares) == 0 and max(shares) > 0.25)
    if shares[0] > 0.3:
        marks = [set(re.findall(r"[^\w\s.,]", each)) for each in pair]
        apart += 0.3 * (marks[0] != marks[1])
    return min(1, apart)
