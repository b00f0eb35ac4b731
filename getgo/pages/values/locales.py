"""Whose way of writing a value is in, and what CLDR says of it. babel is imported when first needed."""

from __future__ import annotations

import pickle
import re
import unicodedata
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from getgo.errors import UsageError

if TYPE_CHECKING:
    from babel import Locale

Words = tuple[str, ...]

UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The scripts in which nothing shows where a word ends."""
_WORD = re.compile(rf"\d+|[{UNSPACED}]|[^\s\d{UNSPACED}]+")
# A currency's code or an "AM" may touch another word.
_CODE_EDGE = re.compile(
    "(?<=[\u0370-\u1dff])(?=[A-Z])|(?<=[A-Z])(?=[\u0370-\u1dff])|(?<=[a-z]{2})(?=[A-Z]{3})"
)
_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}")
_ALIKE = {"’": "'", "`": "'", "ʼ": "'", "،": ",", "⹁": ",", "‐": "-", "‑": "-", "‒": "-", "–": "-", "﹣": "-"}


class Given(IntEnum):
    """Who named a language. The later, the more it is believed."""

    BY_PAGE = 0
    FOR_RUN = 1
    FOR_FIELD = 2


class Language(NamedTuple):
    """A language tag. A page's says whose words to read; the user's also settles marks and order."""

    tag: str = ""
    given: Given = Given.BY_PAGE

    @property
    def code(self) -> str:
        return self.tag.replace("_", "-").partition("-")[0].lower()

    @property
    def settled(self) -> Locale | None:
        """The locale, if the user named it."""
        return find_locale(self.tag) if self.given else None

    @property
    def believed(self) -> Locale | None:
        """The locale whose words to read. Templates say English whatever the page is in."""
        if self.given or (self.tag and self.code != "en") or self.tag.lower() == "en-in":
            return find_locale(self.tag) or find_locale(self.code)
        return None


UNSTATED = Language()


@lru_cache(maxsize=256)
def find_locale(tag: str) -> Locale | None:
    """The locale that CLDR has for a tag such as "de-CH"."""
    if not _TAG.fullmatch(tag):
        return None
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(tag.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None


def check_locale(tag: str | None) -> None:
    """Raise `UsageError` unless `tag` is None or names a locale."""
    if tag is not None and (find_locale(tag) is None or Language(tag).code == "und"):
        code = Language(tag).code
        example = code if code != "und" and find_locale(code) else "de-DE"
        raise UsageError(f'locale {tag!r} is not one that CLDR has. Give a language tag, such as "{example}"')


def data_of(locale: Locale) -> Mapping[str, Any]:
    """All that CLDR says of a locale. Some of it has no property in babel."""
    return locale._data


def every_locale() -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each locale's name and what it does not inherit. babel's own loader would keep them all in memory."""
    from babel import localedata

    for name in sorted(localedata.locale_identifiers()):
        with open(localedata.resolve_locale_filename(name), "rb") as file:
            yield name, pickle.load(file)


def leaves(tree: object) -> Iterator[tuple[Any, str]]:
    """The texts and patterns in nested CLDR data, each with its last key."""
    if isinstance(tree, Mapping):
        for key in tree:
            # Some locales have an alias of something that they lack.
            value = tree.get(key)
            if isinstance(value, Mapping):
                yield from leaves(value)
            elif isinstance(text := getattr(value, "pattern", value), str):
                yield key, text


def tidy(text: str) -> str:
    """`text` with ASCII digits, spaces and look-alike marks, and without invisible direction marks."""
    return text if text.isascii() else "".join(map(_tidied, unicodedata.normalize("NFC", text)))


@lru_cache(maxsize=4096)
def _tidied(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if "！" <= character <= "～" or "￠" <= character <= "￦":
        return unicodedata.normalize("NFKC", character)
    kind = unicodedata.category(character)
    return "" if kind == "Cf" else " " if kind == "Zs" else _ALIKE.get(character, character)


def is_letter(character: str) -> bool:
    """Vowel signs count, though `str.isalpha` leaves them out."""
    return bool(character) and unicodedata.category(character)[0] in "LM"


def words_in(text: str) -> Words:
    """The words and numbers of a tidy text, as written. In an unspaced script each letter is a word."""
    text = _CODE_EDGE.sub(" ", text)
    return tuple(_WORD.findall("".join([c if c.isdecimal() or is_letter(c) else " " for c in text])))


@lru_cache(maxsize=4096)
def caseless(word: str) -> str:
    """A word without case, or a number without leading zeros."""
    return word.lstrip("0") if word.isdecimal() else word.casefold().replace("i̇", "i").replace("ı", "i")


def key_of(text: str) -> Words:
    """What a name from CLDR is looked up by."""
    return tuple(map(caseless, words_in(tidy(text))))
