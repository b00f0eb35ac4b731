"""The power of ten that a word beside a number stands for: "1.2k", "3,4 Mrd.", "elfu 12".

A word is asked of the language that is believed, then of English, then of every locale. One that is a
magnitude anywhere is never passed over, unless it is also an everyday unit.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from getgo.pages.values.lexicon import NumberWords, Scale, Scales, all_locales, number_words, unaccented
from getgo.pages.values.locales import Given, Language, Words, caseless, is_letter, words_in
from getgo.pages.values.money import COMMON_MONEY, SYMBOL, is_currency, is_priced

# English, and what sites write though CLDR does not.
_USUAL = {
    2: "hundred 百 백",
    3: "k thousand thousands",
    5: "lakh lakhs lac lacs",
    6: "million millions mio mln",
    7: "crore crores",
    9: "billion bn",
    12: "trillion trillions trn",
}
_POWER_OF = {word: power for power, words in _USUAL.items() for word in words.split()}
_POWER_OF_MONEY = {"m": 6, "mm": 6, "mn": 6, "cr": 7, "b": 9, "bil": 9, "bln": 9, "t": 12, "tn": 12}
_UNSURE = re.compile(
    r"(?:dozens?|dutzend|douzaines?|docenas?|hundreds|hundert|grand|kk|ngàn|тыщ|лям"
    r"|and a half|et demi|y medio|e mezzo|[十십半])(?![a-z])"
    r"|(?:[kmt]|md|mn|mrd|mio|bn)(?:eur|usd|chf|gbp|sek|nok|dkk|pln|kr)\b",
    re.I,
)
# "$5 T-shirt", "5 m²", a statement's "$5 CR", and 千克, which is a kilogram.
_NO_MAGNITUDE = re.compile(r"[TtB]-\w|[^\W\d]{1,2}[²³]|CR\b|[千兆][米克瓦卡焦赫帕]")
_UNITS = frozenset("m km mm t g l L h d min A a e y kr м т г л ч م".split())  # noqa: SIM905
# None of these is a magnitude anywhere, and knowing so spares most English crawls the pass over CLDR.
_EVERYDAY = frozenset(
    """available in left item items review reviews rating ratings result results product products comment
    comments point points vote votes view views star stars page pages day days year years each per off only
    of from now price was kg cm ml lb lbs oz gb mile miles""".split()  # noqa: SIM905
)
_LONGEST = 14
_MOST = 24
_IDEOGRAPH = re.compile("[\u3400-\u9fff\uac00-\ud7af]")


class _Match(NamedTuple):
    """What some scales make of the words around a number."""

    scales: set[Scale]
    ahead: Words
    behind: Words

    @property
    def power(self) -> int | None:
        powers = {each.power for each in self.scales}
        return powers.pop() if len(powers) == 1 else None


@lru_cache(maxsize=4096)
def read_power(before: str, after: str, point: str, language: Language) -> int:
    """The power of ten for the number between two tidy texts; `point` is its decimal mark, or "".

    Raises `ValueError` if a word beside it may be a magnitude, and nothing says which.
    """
    total = 0
    while True:
        power, words = _Surroundings(before, after, point, language).first_power()
        total += power
        for word in words:
            after = after.partition(word)[2]
        before, after = "".join(SYMBOL.findall(before)), after.lstrip(".")
        # Another may follow: "2 thousand million", "3千万".
        second = words_in(after)[0] if words and is_letter(after.lstrip()[:1]) else ""
        if total > _MOST or (second and second in "一二三四五六七八九"):
            raise ValueError("too much of it is in words. Use convert")
        if not (len(second) > 2 or _IDEOGRAPH.match(second)) or is_currency(second):
            return total


def _is_everyday(word: str) -> bool:
    return word in COMMON_MONEY or caseless(word) in _EVERYDAY


class _Surroundings:
    """The surroundings of one number."""

    def __init__(self, before: str, after: str, point: str, language: Language) -> None:
        self.before, self.after, self.point, self.language = before, after, point, language
        lead = SYMBOL.sub(" ", before).rstrip(" -−+")
        self.ahead = words_in(lead)[-_LONGEST:] if is_letter(lead.rstrip(".་")[-1:]) else ()
        trail = after.lstrip(" ")
        if trail[:1] == "-" or SYMBOL.match(trail):
            # "5-million" and "5 € Mio." have a magnitude, but "5-T" and "5 € m²" have none.
            trail = trail[1:].lstrip(" ") if len("".join(words_in(trail)[:1])) > 2 else ""
        self.behind = words_in(trail)[:_LONGEST] if is_letter(trail[:1]) else ()
        self.word = self.behind[0] if self.behind else ""
        self.attached = is_letter(after[:1])
        self.rest = trail[len(self.word) :]
        if _NO_MAGNITUDE.match(trail):
            self.behind, self.word = (), ""

    def first_power(self) -> tuple[int, Words]:
        """The power, and the words after the number that stand for it."""
        word = self.word
        if _UNSURE.match(self.after.lstrip()) or (self.ahead and _UNSURE.fullmatch(self.ahead[-1])):
            raise self._doubt()
        if all(map(_is_everyday, self.ahead[-1:] + self.behind[:1])):
            return 0, ()
        if locale := self.language.believed:
            own = number_words(locale)
            if (found := self._match(own.scales)) and (power := self._own(found, own)) is not None:
                return power, found.behind if power else ()
            if self.ahead and self.ahead[-1] in own.currencies:
                self.ahead = ()
            if word in own.currencies:
                return 0, ()
        if power := self._usual():
            return power, (word,)
        is_short = caseless(word) in _POWER_OF_MONEY or (self.attached and not word.isascii())
        if (locale := self.language.settled) and not is_short and (word,) in number_words(locale).units:
            self.behind, self.word = (), ""
        return self._foreign()

    def _match(self, scales: Scales) -> _Match | None:
        """The longest words around the number that `scales` has."""
        ahead, behind = (tuple(map(caseless, each)) for each in (self.ahead, self.behind))
        for end in range(len(behind), -1, -1):
            for start in range(len(ahead) + 1):
                if found := scales.get((ahead[start:], behind[:end])):
                    return _Match(found, self.ahead[start:], self.behind[:end])
        return None

    def _own(self, found: _Match, own: NumberWords) -> int | None:
        """What the believed language means by its own word; None leaves it to the others."""
        word, power = self.word, found.power
        is_small = found.behind == (word,) and len(word) == 1 and word.islower() and word != "k"
        # "71m" is no "71M".
        if is_small and not any(word in each.spelling for each in found.scales) and not self._is_money():
            return 0 if (word,) in own.units and word not in "mb" else None
        exact = {each.power for each in found.scales if self.after.startswith(each.spelling.rstrip("."))}
        if len(exact) == 1:
            power = min(exact)
        english = (_POWER_OF | _POWER_OF_MONEY).get(caseless(word))
        disputed = len(found.behind) == 1 and english not in (None, power)
        if power is None or (disputed and self.point not in ("", own.point)):
            raise self._doubt()
        if found.behind == (word,) and word in _UNITS and not self._is_money():
            is_unit = not self.attached and not self.rest.startswith(".") and (caseless(word),) in own.units
            if exact and (is_unit or self.language.given is not Given.FOR_FIELD):
                raise self._doubt()
            return power if exact else None
        if disputed and not exact and (re.search("[$£€]", self.before + self.rest) or not self._is_money()):
            raise self._doubt()
        return power if exact or len(found.behind) != 1 or len(word) > 1 or disputed else None

    def _usual(self) -> int | None:
        word, low = self.word, caseless(self.word)
        if low in _POWER_OF:
            # Where the decimal mark is a comma, a billion is mostly a million millions.
            return None if low == "billion" and self.point == "," else _POWER_OF[low]
        if low in _POWER_OF_MONEY:
            money = SYMBOL.search(self.before + self.rest)
            # Turkish "12 B" and Swedish "12 tn" are thousands, and Indonesian "3,4 M" is billions.
            if self.point == "." or (not self.point and self.attached):
                return (
                    _POWER_OF_MONEY[low] if money or word in ("M", "mn", "Cr") or self._is_short() else None
                )
            if money and money[0] in "$£€" and (low == "m" or (not self.point and money[0] in self.before)):
                return _POWER_OF_MONEY[low]
        return None

    def _is_short(self) -> bool:
        """As English writes "3.4B". A flat or a form may be "12B"."""
        return self.word in ("B", "T") and self.attached and bool(self.point)

    def _foreign(self) -> tuple[int, Words]:
        word, everywhere = self.word, all_locales()
        found = self._match(everywhere.scales)
        is_unit = word in _UNITS or (word, self.point) == ("mi", ".")
        # Beside a price a unit is unlikely, though "$5 a week" is not.
        is_unit &= not (self.attached and word in "mL") and (word in "Aaey" or not self._is_money())
        if found and is_unit and not found.ahead and found.behind == (word,):
            found = None
        if found is None:
            unknown = bool(word) and not is_unit and self._is_like_magnitude()
            # Chinese sites write 1.2w for 1.2万.
            unknown |= word == "w" and self.attached and (bool(self.point) or self.language.code == "zh")
            # A heading's magnitude may come first: "Mio. € 5".
            heading = self.ahead and len(self.ahead[-1]) > 2 and caseless(self.ahead[-1]) in _POWER_OF
            if unknown or heading:
                raise self._doubt()
            return 0, ()
        if found.power is None or found.ahead or not self._is_distinct(found):
            raise self._doubt()
        return found.power, found.behind

    def _is_like_magnitude(self) -> bool:
        """Whether the word is a magnitude's long name with another ending, or cut short."""
        word, stems = unaccented(caseless(self.word)), all_locales().stems
        may_be_cut = len(word) > 3 or (not word.isascii() and (self.attached or self.rest.startswith(".")))
        return word.startswith(stems) or (may_be_cut and any(each.startswith(word) for each in stems))

    def _is_distinct(self, found: _Match) -> bool:
        """Whether a word can hardly be anything but a magnitude, in a text whose language is not known."""
        text, key = "".join(found.behind), tuple(map(caseless, found.behind))
        if key in all_locales().units or (found.power == 12 and key[0].startswith("b")):
            return False
        if _IDEOGRAPH.match(text):
            return text not in "兆조"
        abbreviated = self.rest.startswith(".") or not re.search("[aeiou]", text, re.I)
        return len(text) > 3 or (len(text) == 3 and abbreviated)

    def _is_money(self) -> bool:
        return is_priced(self.before, self.rest.lstrip("."))

    def _doubt(self) -> ValueError:
        word = self.word or "".join(self.ahead[-1:])
        return ValueError(
            f'"{word}" can mean several things. If it is a magnitude, set the field\'s locale; '
            "if not, pick the digits out with re"
        )
