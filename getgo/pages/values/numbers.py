"""Numbers and prices as sites write them. What could be read in two ways is an error."""

import re
from decimal import Decimal

from getgo.dom.node import Node

_LONGEST = 1000
_PLAIN = re.compile(r"[$£€]?(-?\d+(?:\.(?:\d\d?|\d{4,}))?|-?\d+(?:\.\d+)?[eE][-+]?\d{1,3})", re.ASCII)
_SIGNS = str.maketrans("−–－٫．٬，’`", "---..,,''")
_NUMBER = re.compile(r"(?:(?<![\w.])\.)?\d+(?:[.,']\d+|\s\d{3}(?!\d)|€\d\d(?!\d))*")
_MONEY = re.compile("[$¢-¥₠-₿]")
_CURRENCY = r"(?:[A-Z]{0,2}[$¢-¥₠-₿]|[A-Z]{3})"
_PRICED = re.compile(rf"{_CURRENCY}|zł|Kč|kr|lei|Ft")
_MINUS = re.compile(rf"(?:(?<![\w-])-(?:{_CURRENCY}\s?)?|[$¢-¥₠-₿]\s?-)$")
_DOUBTFUL_SIGN = re.compile(rf"-\s+(?:{_CURRENCY}\s?)?#.*|#\s?-|\({_CURRENCY}\s?#\)|\(#\s?{_CURRENCY}\)")
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:(\D)(?:\d{2,3}\1)*\d{3})?|\d+")
_EITHER = re.compile(r"(?!0)\d{1,3}[.,]\d{3}")
_SUFFIX = re.compile(r"\s?([万萬億亿千천만억]|[^\W\d_]+)")
_POWERS = {
    3: "k thousand tsd tys тыс 千 천",
    4: "万 萬 만",
    5: "lakh lakhs lac lacs",
    6: "million millions millionen millones milhões milioni mn mln mio млн",
    7: "crore crores",
    8: "億 亿 억",
    9: "billion billions bil bn milliard milliards milliarde milliarden mld mrd млрд",
    12: "trillion trillions trn",
}
_POWER_OF = {word: power for power, words in _POWERS.items() for word in words.split()}
_POWER_OF_MONEY = {"m": 6, "mm": 6, "b": 9, "t": 12, "cr": 7}
_TWO_DIGITS = re.compile(r"\d\d")
_THREE_DIGITS = re.compile(r"\d{3}")


def read_number(text: str, point: str | None = None, *, whole: bool = False) -> Decimal:
    """The one number in `text`, whose decimal separator is `point` if that is known.

    `whole` says that an integer is expected, which settles "1,234". Raises `ValueError` with the remedy.
    """
    if len(text) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST:,} characters long. Pick the number out with re")
    if point != "," and (plain := _PLAIN.fullmatch(text)):
        return Decimal(plain[1])
    text = text.strip() if text.isascii() else text.translate(_SIGNS).strip()
    found = _NUMBER.search(text)
    if found is None:
        raise ValueError("it has no digits. Read it as str, or give it a value with map")
    digits, before, after = found[0], text[: found.start()], text[found.end() :]
    if any(each.isdecimal() or "¼" <= each <= "¾" or "⅐" <= each <= "⅞" for each in before + after):
        raise ValueError("it has more than one number. Pick one with re")
    if _DOUBTFUL_SIGN.fullmatch(f"{before}#{after}"):
        raise ValueError("it may or may not be negative. Pick the number out with re")
    power = _power(before, after)
    point = point or _point(digits, before, whole and not power)
    integer, _, fraction = digits.replace("€", point).partition(point)
    if not _GROUPED.fullmatch(integer or "0") or not (fraction or "0").isdecimal():
        raise ValueError(f'its digits are not grouped as they would be with decimal="{point}"')
    number = Decimal(f"{''.join(filter(str.isdecimal, integer))}.{fraction}")
    if power:
        number = Decimal(f"{Decimal(f'{number:f}e{power}'):f}")
    return number.copy_negate() if _MINUS.search(before) else number


def price_text(node: Node, selector: str | None = None) -> str | None:
    """An element's text, with raised cents kept apart: `$12<sup>99</sup>` must not read as 1299."""
    text = node.text(selector, default=None)
    if text and _THREE_DIGITS.search(text) and _PRICED.search(text):
        holder = node.first(selector) if selector else node
        for raised in holder.css("sup") if holder else ():
            if _TWO_DIGITS.fullmatch(cents := raised.text()):
                return re.sub(rf"(?<=\d){cents}(?![.,]?\d)", f"€{cents}", text, count=1)
    return text


def _point(digits: str, before: str, whole: bool) -> str:
    """The decimal separator, whether or not `digits` has one."""
    last = max(".", ",", key=digits.rfind)
    other = "," if last == "." else "."
    if digits.count(last) > 1 or (last in digits and "€" in digits):
        return other
    if not _EITHER.fullmatch(digits):
        return last
    # These currencies are written with a decimal point, where they come first.
    if whole or (
        last == "," and before.rstrip(" -").endswith(("$", "£", "¥", "￥", "₹")) and "R$" not in before
    ):
        return other
    raise ValueError(f'"{last}" may mark thousands or decimals. Set decimal="{other}" or decimal="{last}"')


def _power(before: str, after: str) -> int:
    """The power of ten that a suffix such as "k" stands for."""
    suffix = _SUFFIX.match(after)
    if suffix is None:
        return 0
    word, attached = suffix[1], suffix.start(1) == 0
    money = _MONEY.search(before + after)
    # In "$5 CR", a statement's credit, and in "$5 T-shirt" the letters are no multiplier.
    ends = word != "CR" and not after[suffix.end() :].startswith("-")
    if word == "M" or (money and ends and word.lower() in _POWER_OF_MONEY):
        return _POWER_OF_MONEY[word.lower()]
    if (attached and word in ("m", "b", "B")) or word.lower() in ("mil", "mill"):
        raise ValueError(f'"{word}" can mean several things. Pick the digits out with re, or use convert')
    return _POWER_OF.get(word.lower(), 0)
