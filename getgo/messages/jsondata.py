"""JSON as servers really send it."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from math import isinf
from typing import Any

import msgspec

from getgo.errors import ParseError
from getgo.messages.encoding import decode

# A JSONP call, or a prefix that keeps a browser from running the answer as a script.
_PADDING = re.compile(
    r"""\s*(?:/\*\*/\s*)?
    (?: \)\]\}',? | while\s*\(1\); | for\s*\(;;\);
      | (?:typeof\ [\w$.]+\ ===?\ ["']function["']\ &&\ |[\w$.]+\s*&&\s*)? (?P<call>[\w$.\[\]]+\s*\() )""",
    re.X,
)
_FLOAT_DIGITS = 17


def exact_number(digits: str) -> float | Decimal:
    """A float, unless the number has more digits or a larger exponent than any float is written with."""
    value = float(digits)
    if len(digits) > _FLOAT_DIGITS or isinf(value):
        significant = digits.lower().partition("e")[0].replace(".", "").strip("-0")
        if len(significant) > _FLOAT_DIGITS or isinf(value):
            return Decimal(digits)
    return value


_strict = msgspec.json.Decoder(float_hook=exact_number).decode
_lenient = json.JSONDecoder(strict=False, parse_float=exact_number).decode


def read_json(body: bytes | str, content_type: str = "", url: str = "") -> Any:
    """The value in `body`, which may be JSONP, or hold a BOM, `NaN` or raw line breaks in its strings.

    No digit is lost: a number too long for a float is a `Decimal`. Raises `ParseError`.
    """
    with suppress(ValueError, ArithmeticError, RecursionError):
        return _strict(body)
    # Without a charset JSON is not searched for a <meta>, even when it is served as HTML.
    text = (
        body if isinstance(body, str) else decode(body, "application/json;" + content_type.partition(";")[2])
    )
    try:
        return _lenient(_unpadded(text))
    except RecursionError:
        problem = "it is nested too deeply"
    except (ValueError, ArithmeticError) as error:
        problem = str(error) if text.strip() else "it is empty"
        if text.lstrip().startswith("<"):
            problem = "it is HTML or XML, perhaps an error or login page"
    raise ParseError(f"{url or 'the text'} is not JSON: {problem}")


def _unpadded(text: str) -> str:
    padding = _PADDING.match(text)
    if padding is None:
        return text
    rest = text[padding.end() :]
    return rest.rstrip("; \t\r\n").removesuffix(")") if padding["call"] else rest
