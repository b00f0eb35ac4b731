"""Every place where scripts write to one variable, and how sure it is that each is run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from getgo.dom.scripts.literals import GAP, OPAQUE, ends_value, literal_end

GLOBALS = ("window", "self", "globalThis")

_STEP = re.compile(
    r"""\s*+\.\s*+([\w$]++)| *+\[\s*+(?:"([^"\\]*+)"|'([^'\\]*+)'|([0-9]++))\s*+\]"""
    r"""| *+\[(?:[^\[\]]|\[[^\[\]]{0,99}+\]){1,99}+\]"""
)
# As in `a = window.a = {...}`, the value may follow further targets.
_ASSIGNS = re.compile(rf"\s*=(?![=>]){GAP}(?:[\w$.]++\s*=(?![=>]){GAP}){{0,8}}", re.S)
_FALLS_BACK = re.compile(rf"\s*(?:\|\||\?\?)=?{GAP}", re.S)
_ALTERS = re.compile(r"[ \t]*(?:\+\+|--)|\s*(?:[-+*/%&|^]|\*\*|<<|>>>?|&&)=")
_OPENS_CALL = re.compile(rf"\s*\({GAP}", re.S)
_ALTERING_METHODS = {"pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin"}
_FUNCTION = re.compile(r"(?:async\s+)?function\b|(?:\([^()]{0,200}\)|[\w$]+)\s*=>")
_NAMING = re.compile(r"(?<![\w$])([\w$]+)\s*[=:]\s*(?:async\s*)?\Z")
_AT_ONCE = re.compile(r"(?:(?:\A|[^\w$)\]\s]|\n)\s*\(|!)\s*(?:async\s*)?\Z")
_SPACE = re.compile(GAP, re.S)
_DEEPEST = 500
_MOST_ALIASES = 4
_WORD = re.compile(r"[\w$]+")


class Effect(Enum):
    SET = auto()
    DEFAULT = auto()
    """Sets what is not yet set, as `a = a || {}` does."""
    PUSH = auto()


@dataclass(frozen=True)
class Enclosure:
    """What lies between the top of a script and a place in it."""

    owner: int = 0
    """Numbers the function or block whose own variable of this name is meant; 0 is the page's."""
    function: int = 0
    conditions: frozenset[int] = frozenset()
    """Numbers the branches, loops and functions that may or may not be run."""
    named: tuple[tuple[int, str], ...] = ()
    """Those of them that are functions with a name, which run only if something uses it."""


class Write(NamedTuple):
    path: tuple[str | None, ...]
    """The steps from the variable; None is a computed one."""
    effect: Effect
    literal: str | None
    """None if the value is computed."""
    scope: Enclosure


@dataclass
class _Bracket:
    scope: Enclosure
    number: int
    guard: int = 0
    """Numbers the condition, such as an `if` or `&&`, that the current statement is under."""
    guarded_from: int = 0
    is_condition: bool = False
    is_body: bool = False
    """It is the block that a condition guards, so that its end is the statement's."""

    def here(self) -> Enclosure:
        scope = self.scope
        return replace(scope, conditions=scope.conditions | {self.guard}) if self.guard else scope


def find_writes(variable: str, sources: list[str]) -> Iterator[Write]:
    """The writes to `variable` and its members, in page order; then those through other names."""
    numbers = count(1)
    for source in sources:
        if variable in source:
            yield from _in_script(variable, source, numbers)
    # After `w = v`, a write to a member of `w` may be one to a member of `v`.
    aliasing = re.compile(rf"(?<![\w$.])([\w$]++) *+= *+{re.escape(variable)}(?= *+(?:[;,\n]|\Z))")
    for source in sources:
        aliases = dict.fromkeys(aliasing.findall(source) if variable in source else ())
        for alias in [each for each in aliases if each != variable][:_MOST_ALIASES]:
            for write in _in_script(alias, source, numbers):
                if write.path or write.effect is Effect.PUSH:
                    yield write._replace(literal=None, scope=replace(write.scope, owner=0))


def _in_script(variable: str, source: str, numbers: Iterator[int]) -> Iterator[Write]:
    scanner = _scanner(variable)
    stack, place, last = [_Bracket(Enclosure(), 0)], 0, source.rfind(variable)
    while place <= last and (found := scanner.search(source, place)):
        place, top = found.end(), stack[-1]
        match found.lastgroup:
            case "target":
                if found["declared"] and len(stack) > 1:
                    _declare(stack, found["declared"])
                scope = top.here()
                if found["global"]:
                    scope = replace(scope, owner=0)
                write, place = _write(source, found, scope)
                if write:
                    yield write
            case "function":
                stack.append(_function(variable, source, found, top.here(), next(numbers)))
            case "open" | "condition":
                is_body = found[0] == "{" and bool(top.guard) and found.start() == top.guarded_from
                stack.append(
                    _Bracket(top.here(), next(numbers), 0, 0, found.lastgroup == "condition", is_body)
                )
            case "close" if len(stack) > 1:
                closed = stack.pop()
                if closed.is_condition:
                    stack[-1].guard, stack[-1].guarded_from = next(numbers), _after_space(source, place)
                elif closed.is_body:
                    stack[-1].guard = 0
            case "guard":
                top.guard, top.guarded_from = next(numbers), _after_space(source, place)
            case "otherwise" if top.guard:
                top.guard = next(numbers)
            case "end" if place > top.guarded_from:
                top.guard = 0
        if len(stack) > _DEEPEST:
            raise ValueError("its script is nested too deeply")


def _after_space(source: str, place: int) -> int:
    return space.end() if (space := _SPACE.match(source, place)) else place


def _declare(stack: list[_Bracket], word: str) -> None:
    """From here on, the name means a variable of the function or, with `let` and `const`, of the block."""
    owner = stack[-1].scope.function if word == "var" else stack[-1].number
    for bracket in reversed(stack):
        if not owner or bracket.number < owner:
            break
        bracket.scope = replace(bracket.scope, owner=owner)


def _function(variable: str, source: str, head: re.Match[str], scope: Enclosure, number: int) -> _Bracket:
    before = source[max(head.start() - 60, 0) : head.start()]
    parameters = _WORD.findall(head["parameters"] or head["arrow"] or "")
    scope = replace(scope, function=number, owner=number if variable in parameters else scope.owner)
    if not _AT_ONCE.search(before):
        naming = _NAMING.search(before)
        name = naming[1] if naming else "" if before.rstrip().endswith(("(", ",")) else head["name"]
        # The browser calls an `onload` though nothing names it again.
        named = ((number, name),) if name and not name.startswith(("onload", "onready")) else ()
        scope = replace(scope, conditions=scope.conditions | {number}, named=scope.named + named)
    return _Bracket(scope, number)


def _write(source: str, target: re.Match[str], scope: Enclosure) -> tuple[Write | None, int]:
    """What is done to the variable at `target`, and where to read on."""
    steps: list[str | None] = []
    place = target.end()
    while step := _STEP.match(source, place):
        steps.append(step[step.lastindex] if step.lastindex else None)
        place = step.end()
    path, effect = tuple(steps), Effect.SET
    if call := _OPENS_CALL.match(source, place):
        if path and path[-1] == "push":
            end = literal_end(source, call.end())
            is_whole = end > call.end() and source.startswith(")", _after_space(source, end))
            literal = source[call.end() : end] if is_whole else None
            # A literal that never ends is not searched again from each call inside it.
            return Write(path[:-1], Effect.PUSH, literal, scope), end if end == len(source) else place
        alters = path and path[-1] in _ALTERING_METHODS
        return Write(path[:-1], effect, None, scope) if alters else None, place
    if target["altering"] or _ALTERS.match(source, place):
        return Write(path, effect, None, scope), place
    if assigns := _ASSIGNS.match(source, place):
        start = assigns.end()
        written = source[target.start("variable") : place].strip("'\"")
        for same in (written, *(f"{each}.{written}" for each in GLOBALS)):
            if source.startswith(same, start) and (falls := _FALLS_BACK.match(source, start + len(same))):
                effect, start = Effect.DEFAULT, falls.end()
    elif (falls := _FALLS_BACK.match(source, place)) and "=" in falls[0].lstrip()[:3]:
        effect, start = Effect.DEFAULT, falls.end()
    else:
        return None, place
    if path and _FUNCTION.match(source, start):
        # A method is no data.
        return None, place
    end = literal_end(source, start)
    if end > start and ends_value(source, end):
        return Write(path, effect, source[start:end], scope), end
    return Write(path, effect, None, scope), max(start, end)


@lru_cache(maxsize=256)
def _scanner(variable: str) -> re.Pattern[str]:
    """Matches the variable, what shapes the flow of a script, or a string or comment to step over."""
    name, top = re.escape(variable), "|".join(GLOBALS)
    start = r"(?<![\w$.])"
    altering = (
        rf"\+\+|--|{start}delete\s+|(?:Object\.(?:assign|definePropert\w+)|\.extend)\(\s*(?:true\s*,\s*)?"
    )
    kinds = {
        "target": rf"(?:(?P<altering>{altering})|{start}(?P<declared>var|let|const)\s+)?{start}"
        rf"""(?P<global>(?:{top})(?:\.|(?P<quoted>\[\s*["'])))?(?P<variable>{name})(?(quoted)["']\s*\]|(?![\w$]))""",
        "function": rf"(?:{start}function\b[\s*]*+(?P<name>[\w$]*+)\s*+\((?P<parameters>[^()]{{0,2000}}+)\)"
        rf"|(?P<arrow>\([^()]{{0,200}}+\)|{start}[\w$]++)\s*+=>)\s*+\{{",
        "condition": rf"{start}(?:if|for|while|switch|catch)\s*+\(",
        "guard": rf"&&|\|\||\?(?!\.)|=>|{start}else(?![\w$])",
        "otherwise": ":",
        "open": r"[(\[{]",
        "close": r"[)\]}]",
        # A line ends a statement unless an operator carries it on.
        "end": r";|(?<![,:=+(&|?\s])[ \t\r]*+\n(?=\s*+[\w$])",
    }
    return re.compile("|".join([*(f"(?P<{kind}>{each})" for kind, each in kinds.items()), OPAQUE]), re.S)
