"""Numbers and prices as sites write them. What could be read in two ways is an error."""

import re
from decimal import Decimal

from getgo.pages.values.lexicon import number_words
from getgo.pages.values.locales import UNSTATED, Language, tidy
from getgo.pages.values.magnitudes import read_power
from getgo.pages.values.money import SYMBOL, is_negative

_LONGEST = 1000
PLAIN_NUMBER = re.compile(r"[$£€]?(-?\d+(?:\.(?:\d\d?|\d{4,}))?|-?\d+(?:\.\d+)?([eE])[-+]?\d{1,3})", re.ASCII)
"""What is the same number in every locale."""
_NUMBER = re.compile(r"(?:(?<![^\s$£€(+−~<>-])[.,])?\d+(?:[.,'٫٬]\d+|\s\d{3}(?!\d)|[€$]\d\d(?![.,]?\d))*")
_OTHER_NUMBER = re.compile(r"\d|[¼-¾⅐-⅞]")
_RAISED = re.compile("[.,]?[⁰¹²³⁴-⁹⁻₀-₉]")
_KELVIN = re.compile(r" ?K(?![A-Za-zč])")
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:(\D)(?:\d{2,3}\1)*\d{3})?|\d+")
_EITHER = re.compile(r"(?!0)\d{1,3}[.,]\d{3}")


def read_number(
    text: str, point: str | None = None, language: Language = UNSTATED, *, whole: bool = False
) -> Decimal:
    """The one number in `text`, whose decimal separator is `point` if that is known.

    `whole` says that an integer is expected, which settles "1,234". Raises `ValueError` with the remedy.
    """
    if len(text) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST:,} characters long. Pick the number out with re")
    if point != "," and (plain := PLAIN_NUMBER.fullmatch(text)):
        return Decimal(plain[1])
    text = " ".join(tidy(text).split())
    found = _NUMBER.search(text)
    if found is None:
        raise ValueError("it has no digits. Read it as str, or give it a value with map")
    digits, before, after = found[0], text[: found.start()], text[found.end() :]
    # "35€99" is one price, but "$35€32" is two.
    two_prices = SYMBOL.search(digits) and SYMBOL.search(before + after)
    if two_prices or _OTHER_NUMBER.search(before + after) or _RAISED.match(after):
        raise ValueError("it has more than one number. Pick one with re")
    if after.lstrip().startswith("¢") or (len(digits) > 3 and digits.isdecimal() and _KELVIN.match(after)):
        raise ValueError(f'"{after.strip()[0]}" can mean several things. Pick the digits out with re')
    negative = is_negative(before, after, whole or digits.isdecimal(), language)
    if "٫" in digits or "٬" in digits:
        # Arabic has marks of its own, which leave no doubt.
        digits, point = digits.replace("٬", "'").replace("٫", "."), "."
    # The decimal mark tells languages apart, unless it may be a mark of thousands.
    mark = "" if _EITHER.fullmatch(digits) else _point(digits, before, whole, language)
    power = read_power(before, after, mark if mark in digits else "", language)
    point = point or _point(digits, before, whole and not power, language)
    integer, _, fraction = SYMBOL.sub(point, digits).partition(point)
    if not _GROUPED.fullmatch(integer or "0") or not (fraction or "0").isdecimal():
        raise ValueError(f'its digits are not grouped as they would be with decimal="{point}"')
    number = Decimal(f"{''.join(filter(str.isdecimal, integer))}.{fraction}")
    if power:
        number = Decimal(f"{Decimal(f'{number:f}e{power}'):f}")
    return number.copy_negate() if negative else number


def _point(digits: str, before: str, whole: bool, language: Language) -> str:
    """The decimal separator, whether or not `digits` has one."""
    last = max(".", ",", key=digits.rfind)
    other = "," if last == "." else "."
    if digits.count(last) > 1 or (last in digits and SYMBOL.search(digits)):
        return other
    if not _EITHER.fullmatch(digits):
        return last
    if locale := language.settled:
        own = number_words(locale)
        if last == own.point:
            return last
        if last in own.groups:
            return other
    # These currencies are written with a decimal point, where they come first.
    if whole or (last == "," and before.rstrip(" -(").endswith(("$", "£", "¥", "₹")) and "R$" not in before):
        return other
    raise ValueError(
        f'"{last}" may mark thousands or decimals. Set locale, or decimal="{other}" or decimal="{last}"'
    )
