"""Compiles CSS selectors and XPath expressions, once each."""

from __future__ import annotations

import re
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import turbohtml
from turbohtml import Document as Tree
from turbohtml import Element

from getgo.dom.document import Document, is_shelf
from getgo.dom.select.siblings import NEAREST, RowCss, for_rows, nearest_step
from getgo.errors import SelectorError

if TYPE_CHECKING:
    from getgo.dom.select.matching import Query

_STRING = re.compile(r""""[^"\\]*"|'[^'\\]*'""")
# What the tree's matcher may refuse, or read otherwise than a browser. The rest never loads cssselect.
_BEYOND_PLAIN = re.compile(
    r"""(?:^|[,(])\s*[>+~] | [!|] | \[\s*(?:[a-z]*[A-Z]|viewbox|preserveaspectratio)
    | :(?!(?:nth-[a-z-]+|(?:first|last|only)-(?:child|of-type)|not|has|root|disabled)(?![\w-]))""",
    re.X,
)
_PREFIX = re.compile(r"([\w.-]+):(?=[\w*])")
_CALL = re.compile(r"(?<![\w:.-])(?!(?:and|or|div|mod)\b)([a-z][\w-]*)\s*\(")
_PROBE = turbohtml.parse("")

_MISSES: ContextVar[set[str] | None] = ContextVar("misses", default=None)


@lru_cache(maxsize=2048)
def compile_css(selector: str) -> str | RowCss | Query:
    """Plain CSS for the tree's own matcher, or an object if it needs more. Raises `SelectorError`."""
    if not isinstance(selector, str):
        raise SelectorError(f"a selector must be text, not {selector!r}")
    try:
        if not _BEYOND_PLAIN.search(_STRING.sub('""', selector)):
            _PROBE.select(selector)
            return for_rows(selector)
        from getgo.dom.select.jquery import parse_selector

        parsed = parse_selector(selector)
        return for_rows(parsed) if isinstance(parsed, str) else parsed
    except (ValueError, SyntaxError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else str(error).rstrip(".")
        if selector.lstrip("(. ").startswith("/"):
            problem = "it looks like XPath, which xpath() takes"
        raise SelectorError(f"{selector!r} is not a valid selector: {problem}") from None


def select(selector: str, scope: Element | Tree, document: Document) -> list[Element]:
    """The elements that `selector` finds from `scope`, in document order."""
    query = compile_css(selector)
    if not (found := scope.select(query) if isinstance(query, str) else query.select(scope, document)):
        note_miss(selector)
    return found


def select_one(selector: str, scope: Element | Tree, document: Document) -> Element | None:
    """The first element that `selector` finds from `scope`."""
    query = compile_css(selector)
    if (found := scope.select_one(query) if isinstance(query, str) else query.first(scope, document)) is None:
        note_miss(selector)
    return found


def evaluate(expression: str, context: Element, document: Document, variables: dict[str, Any]) -> list[Any]:
    """What an XPath gives; a number, string or truth value as a list of one. Raises `SelectorError`."""
    try:
        if document.xml and ":" in expression:
            found = context.xpath(expression, namespaces=document.namespaces, **variables)
        elif "::" in expression and (step := nearest_step(expression)):
            _compile_xpath(expression)  # So that an error speaks of what was written.
            found = _compile_xpath(step.rewritten)(context, **variables, **{NEAREST: step.take(context)})
        else:
            found = _compile_xpath(expression)(context, **variables)
    except (ValueError, TypeError) as error:
        raise SelectorError(f"{expression!r} is not a valid XPath on {document.name}: {error}") from None
    if not found:
        note_miss(expression)
    return [each for each in found if not is_shelf(each)] if isinstance(found, list) else [found]


def watch_misses() -> set[str]:
    """A set that gathers the selectors which find nothing from now on, in this asyncio task."""
    misses: set[str] = set()
    _MISSES.set(misses)
    return misses


def note_miss(selector: str) -> None:
    """Add to that set, if there is one."""
    if (misses := _MISSES.get()) is not None:
        misses.add(selector)


_compile_xpath = lru_cache(maxsize=2048)(turbohtml.XPath)


def check_css(selector: str) -> None:
    """Raise `SelectorError` unless `selector` is CSS, with or without jQuery's extensions."""
    compile_css(selector)


def check_xpath(expression: str) -> None:
    """Raise `SelectorError` unless `expression` is XPath 1.0. Prefixes are checked against each page."""
    try:
        _PROBE.xpath(expression, namespaces={prefix: prefix for prefix in _PREFIX.findall(expression)})
    except (ValueError, TypeError) as error:
        raise SelectorError(f"{expression!r} is not a valid XPath: {error}") from None
    # A function's name is looked up only when it is called, and the probe has little for predicates to test.
    for name in _CALL.findall(_STRING.sub("", expression)):
        try:
            _PROBE.xpath(f"{name}()")
        except (ValueError, TypeError) as error:
            if "unknown function" in str(error):
                raise SelectorError(f"{expression!r} is not a valid XPath: {error}") from None
