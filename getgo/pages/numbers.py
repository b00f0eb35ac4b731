"""Numbers and prices as sites write them. What could be read in two ways is an error."""

import re
from decimal import Decimal

_LONGEST = 1000
_PLAIN = re.compile(r"[$£€]?(-?\d+(?:\.(?:\d\d?|\d{4,}))?|-?\d+(?:\.\d+)?[eE][-+]?\d{1,3})", re.ASCII)
_SIGNS = str.maketrans("−–－٫．٬，’`", "---..,,''")
_NUMBER = re.compile(r"(?:(?<![\w.])\.)?\d+(?:[.,']\d+|\s\d{3}(?!\d)|€\d\d(?!\d))*")
_CURRENCY = r"(?:[A-Z]{0,2}[$¢-¥₠-₿]|[A-Z]{3})"
_MINUS = re.compile(rf"(?:(?<![\w-])-(?:{_CURRENCY}\s?)?|[$¢-¥₠-₿]\s?-)$")
_DOUBTFUL_SIGN = re.compile(rf"-\s+(?:{_CURRENCY}\s?)?#.*|#\s?-|\({_CURRENCY}\s?#\)|\(#\s?{_CURRENCY}\)")
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:(\D)(?:\d{2,3}\1)*\d{3})?|\d+")
_EITHER = re.compile(r"(?!0)\d{1,3}[.,]\d{3}")
_SUFFIX = re.compile(r"\s?([万萬億亿千]|[^\W\d_]+)")
_POWERS = {
    3: "k thousand tsd тыс 千",
    4: "万 萬",
    5: "lakh lakhs",
    6: "million millions millionen mn mln mio млн",
    7: "crore crores",
    8: "億 亿",
    9: "billion billions bn mrd млрд",
    12: "trillion",
}
_POWER_OF = {word: power for power, words in _POWERS.items() for word in words.split()}


def read_number(text: str, point: str | None = None, *, whole: bool = False) -> Decimal:
    """The one number in `text`, whose decimal separator is `point` if that is known.

    `whole` says that an integer is expected, which settles "1,234". Raises `ValueError` with the remedy.
    """
    if len(text) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST:,} characters long. Pick the number out with re")
    if point != "," and (plain := _PLAIN.fullmatch(text)):
        return Decimal(plain[1])
    # Imported here because it compiles a table of every currency.
    from price_parser.parser import parse_number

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
    number = parse_number(re.sub(r"[\s']", "", integer) + point + fraction, point)
    assert number is not None
    if power:
        number = Decimal(f"{Decimal(f'{number:f}e{power}'):f}")
    return number.copy_negate() if _MINUS.search(before) else number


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
    money = re.search(r"[$¢-¥₠-₿]", before + after)
    if word == "M" or (money and word in ("m", "b", "B")):
        return 6 if word in "mM" else 9
    if attached and word in ("m", "b", "B"):
        raise ValueError(
            f'"{word}" may be a unit or a multiplier. Pick the digits out with re, or use convert'
        )
    return _POWER_OF.get(word.lower(), 0)
