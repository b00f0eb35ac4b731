"""Currencies beside a number, and the signs that stand around both."""

from __future__ import annotations

import re
from functools import lru_cache

from getgo.pages.values.lexicon import all_locales, number_words
from getgo.pages.values.locales import Language, is_letter

SYMBOL = re.compile("[$¢-¥֏؋৳฿៛₠-⃀﷼]")
# Known without loading CLDR, which also lacks some of these.
COMMON_MONEY = frozenset(
    "USD EUR GBP CHF JPY CNY CAD AUD INR TL zł Kč kr Kr lei Ft Rp Rs R RM руб грн 円 元 원".split()  # noqa: SIM905
)
_AFTER_MINUS = re.compile(r"(.*?)([-−—])( ?)([^-−—]*)", re.S)
_BRACKETED = re.compile(r"(.*)\(([^()]*)\0([^()]*)\)(.*)", re.S)
_LOSS = re.compile(r"[▲△▼▽↓⬇➖⁻]\W*$|\b(?:minus|negative|moins|menos|meno|минус)\W*$|[负負]$|マイナス$", re.I)
_DOUBT = "it may or may not be negative. Pick the number out with re"


@lru_cache(maxsize=1024)
def is_currency(text: str) -> bool:
    """Whether all of a tidy `text` is a currency's symbol or code."""
    text = text.strip(". ")
    if text in COMMON_MONEY or (SYMBOL.search(text) and re.fullmatch(r"[A-Za-z]{0,3} ?\W ?[A-Z]{0,3}", text)):
        return True
    if not 0 < len(text) < 15 or re.search("[a-z]{5}", text) or not any(map(is_letter, text)):
        return False
    if re.fullmatch("[A-Z]{3}", text):
        from babel.numbers import is_currency as is_code

        return is_code(text)
    return text in all_locales().currencies


def is_priced(before: str, after: str) -> bool:
    """Whether a currency stands next to the number that comes between these texts."""
    beside = [*before.rstrip(" -−+(").split()[-1:], *re.split("[ /,)*]", after.strip())[:1]]
    return any(map(SYMBOL.search, beside)) or any(is_currency(each.lstrip("-−+(")) for each in beside)


def is_negative(before: str, after: str, is_count: bool, language: Language) -> bool:
    """Whether the number between these texts is below zero. Raises `ValueError` if that is in doubt.

    `is_count` says that it looks like one, as in "(22)".
    """
    if _LOSS.search(before) or re.match(r" ?(?:DR|Dr)\b\W*$", after):
        raise ValueError(_DOUBT)
    if _minus_leads(before):
        return True
    if (trailing := re.fullmatch(r"([^-−]*)[-−]([^-−]*)", after)) and not after.startswith(
        (",-", ".-", ":-")
    ):
        around = [each for each in map(str.strip, trailing.groups()) if each not in ("", "%")]
        if not after.endswith("/-") and not trailing[2][:1].isalpha() and all(map(is_currency, around)):
            if (locale := language.settled) and number_words(locale).minus_follows:
                return True
            raise ValueError(_DOUBT)
    return _in_brackets(before, after, is_count)


def _minus_leads(before: str) -> bool:
    found = _AFTER_MINUS.fullmatch(before)
    if not found:
        return False
    label, dash, gap, between = found.groups()
    glued = is_letter(label[-1:])
    if between.strip() not in ("", "%") and not is_currency(between):
        # "-Rp 5" has a sign, "- Price 5" and "T-shirt 5" have none, and "-foo 5" may have.
        if gap or glued or ":" in between or (label and len(between.split()) > 1):
            return False
        raise ValueError(_DOUBT)
    if dash == "−":
        return True
    last = "".join(label.split()[-1:])
    if gap or between.startswith(" ") or dash == "—" or label.endswith(("-", "+", "/")):
        if is_letter(label.rstrip()[-1:]) and not is_currency(last):
            return False
    elif not glued or is_currency(last):
        return True
    elif label[-1].lower() != label[-1].upper():
        # In a script that has spaces, "SKU-12" is a code.
        return False
    raise ValueError(_DOUBT)


def _in_brackets(before: str, after: str, is_count: bool) -> bool:
    """Accountants write a loss as ($5.00) or $(5.00)."""
    found = "(" in before and _BRACKETED.fullmatch(f"{before}\0{after}")
    if not found:
        return False
    left, opening, closing, right = map(str.strip, found.groups())
    inside, outside = ([each for each in pair if each] for pair in ((opening, closing), (left, right)))
    if not all(each == "%" or is_currency(each) for each in inside):
        # "(22 available)" is a remark, but the word in "(xyz 5.00)" may be a currency that CLDR lacks.
        if closing or outside or is_count or SYMBOL.search(opening):
            return False
        raise ValueError(_DOUBT)
    if inside and inside != ["%"]:
        if outside:
            raise ValueError(_DOUBT)
        return True
    if outside and all(map(is_currency, outside)):
        return True
    if not is_count or is_priced(left, right):
        raise ValueError(_DOUBT)
    return False
