"""Reads a selector with jQuery's extensions, from cssselect's tokens.

cssselect's own grammar refuses much that a browser takes, such as `:not(a, b)`, so only the extensions
are picked out here, and the CSS between them goes to the tree's matcher as it was written.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cssselect.parser import tokenize
from turbohtml import query

from getgo.dom.select import filters
from getgo.dom.select.matching import Filter, Query, Step, matching

_CLOSERS = {"(": ")", "[": "]"}
_COMBINATORS = (">", "+", "~")
_MIXED_CASE = re.compile("[A-Z]|^viewbox$|^preserveaspectratio$")
_METHODS = {"text": "text(selector) or own_text(selector)", "attr": "attr(selector, name) or url(selector)"}


class Piece(NamedTuple):
    """A token, or a bracketed group of pieces, whose `kind` is then its opening bracket."""

    kind: str
    value: str
    source: str
    inside: tuple["Piece", ...] = ()


def parse_selector(selector: str) -> str | Query:
    """Plain CSS that means the same, if there is any; else a `Query`. Raises `ValueError`, `SyntaxError`."""
    compiled = _Reader().selector_list(pieces_of(selector), relative=True)
    return _as_css(compiled, ":scope ", " >") or compiled


def pieces_of(selector: str) -> list[Piece]:
    """The top-level pieces of `selector`. A delimiter's kind is the delimiter; white space's is "S"."""
    tokens = list(tokenize(selector))
    stack: list[tuple[str, int, list[Piece]]] = [("", 0, [])]
    for token, following in pairwise(tokens):
        value = token.value or ""
        kind = value if token.type == "DELIM" else token.type
        if kind in _CLOSERS:
            stack.append((kind, token.pos, []))
        elif kind == _CLOSERS.get(stack[-1][0]):
            opener, start, inside = stack.pop()
            stack[-1][2].append(Piece(opener, "", selector[start : token.pos + 1], tuple(inside)))
        else:
            stack[-1][2].append(Piece(kind, value, selector[token.pos : following.pos]))
    if len(stack) > 1:
        raise ValueError(f'a "{stack[-1][0]}" is never closed')
    return stack[0][2]


def split_list(pieces: list[Piece]) -> list[list[tuple[str, list[Piece]]]]:
    """For each selector of a list, its compounds, each with the combinator before it."""
    chains: list[list[tuple[str, list[Piece]]]] = [[]]
    combinator: str | None = " "
    for piece in [*pieces, Piece(",", ",", ",")]:
        if piece.kind == "S":
            combinator = combinator or " "
        elif piece.kind in (",", *_COMBINATORS):
            if combinator in _COMBINATORS or (piece.kind == "," and not chains[-1]):
                raise ValueError("a comma or combinator has nothing on one side")
            combinator = " " if piece.kind == "," else piece.kind
            if piece.kind == ",":
                chains.append([])
        else:
            if combinator:
                chains[-1].append((combinator, []))
            combinator = None
            chains[-1][-1][1].append(piece)
    return chains[:-1]


class _Reader:
    def __init__(self, anchored: bool = False) -> None:
        self.anchored = anchored
        """Every step must lie within the element that the selector starts from, as in `:has`."""
        self.positional = False

    def selector_list(self, pieces: list[Piece], relative: bool) -> Query:
        chains = [self._chain(compounds) for compounds in split_list(pieces)]
        if not relative and any(chain[0].combinator != " " for chain in chains):
            raise ValueError(":not() and :is() take no leading combinator")
        return Query(chains, self.positional)

    def _chain(self, compounds: list[tuple[str, list[Piece]]]) -> list[Step]:
        steps: list[Step] = []
        for combinator, pieces in compounds:
            if not steps and combinator == " " and [piece.value for piece in pieces[:2]] == [":", "scope"]:
                combinator, pieces = "", pieces[2:]
            step = self._step(combinator, pieces)
            if len(steps) == 1 and steps[0].combinator == " " and not (steps[0].filters or self.anchored):
                # The plain start of a selector is one call of the matcher.
                step = Step(" ", f"{steps.pop().css} {combinator} {step.css}", step.filters)
            steps.append(step)
        return steps

    def _step(self, combinator: str, pieces: list[Piece]) -> Step:
        runs: list[str] = [""]
        tests: list[Filter] = []
        for part in self._parts(pieces):
            if isinstance(part, str):
                runs[-1] += part
            else:
                tests.append(part)
                runs.append("")
        step = Step(combinator, runs[0] or "*")
        query.compile(step.css)
        for test, css in zip(tests, runs[1:], strict=True):
            step.filters += [test, matching(css)] if css else [test]
        return step

    def _parts(self, pieces: list[Piece]) -> Iterator[str | Filter]:
        """The simple selectors of a compound, each as plain CSS or as a filter."""
        if [piece.kind for piece in pieces[:3]] == ["*", "|", "IDENT"]:
            yield filters.local_name(pieces[2].value)
            pieces = pieces[3:]
        rest = pieces[::-1]
        while rest:
            piece = rest.pop()
            if piece.kind == "[":
                yield _attribute(piece)
            elif piece.kind != ":":
                yield _written(piece)
            elif len(rest) > 1 and rest[-1].kind == ":":
                name = rest[-2].value.lower()
                remedy = f"; leave it out and call {_METHODS[name]}" if name in _METHODS else ""
                raise ValueError(f"::{name} selects no element{remedy}")
            elif rest and rest[-1].kind == "IDENT":
                name = rest.pop().value.lower()
                yield (
                    self._function(name, rest.pop()) if rest and rest[-1].kind == "(" else self._pseudo(name)
                )
            else:
                raise ValueError('a ":" has no name after it')

    def _pseudo(self, name: str) -> str | Filter:
        if name in filters.POSITIONS:
            self.positional = True
            return filters.at_position(filters.POSITIONS[name])
        if name in ("empty", "parent"):
            return filters.emptiness(name == "empty")
        if name in ("checked", "selected"):
            return filters.chosen("input:checked" if name == "checked" else "option:checked:not(select *)")
        if name in ("visible", "hidden"):
            raise ValueError(f":{name} depends on layout; select by [hidden], [style] or a class")
        return filters.ALIASES.get(name) or _native(name)

    def _function(self, name: str, group: Piece) -> str | Filter:
        argument = group.source[1:-1].strip()
        if name == "contains":
            words = [piece for piece in group.inside if piece.kind != "S"]
            return filters.containing(words[0].value if [p.kind for p in words] == ["STRING"] else argument)
        if name in filters.INDEXED:
            if not re.fullmatch(r"[+-]?[0-9]+", argument):
                raise ValueError(f":{name}() takes a whole number")
            self.positional = True
            return filters.at_position(filters.INDEXED[name](int(argument)))
        if name not in ("not", "is", "where", "has"):
            return _native(name, group.source)
        inner = _Reader(anchored=name == "has").selector_list(list(group.inside), relative=name == "has")
        self.positional |= inner.positional
        if css := _as_css(inner, "", " >+~"):
            return f":{name}({css})"
        return {"not": inner.keep_others, "has": inner.keep_having}.get(name, inner.keep_matching)


def _written(piece: Piece) -> str:
    # The tree keeps an XML name as it is written, prefix and colon included.
    return "\\:" if piece.kind == "|" else piece.source


def _attribute(group: Piece) -> str | Filter:
    pieces = [piece for piece in group.inside if piece.kind != "S"]
    kinds = [piece.kind for piece in pieces]
    length = 3 if kinds[:3] == ["IDENT", "|", "IDENT"] else 1
    name = "".join(map(_written, pieces[:length]))
    test = group.source[1:-1].partition(pieces[length - 1].source)[2].strip() if pieces else ""
    if test.startswith("!="):
        return f":not([{name}{test[1:]}])"
    query.compile(f"[{name}{test}]")
    if length == 1 and _MIXED_CASE.search(name):
        return filters.mixed_case_attribute(pieces[0].value, test)
    return f"[{name}{test}]"


def _native(name: str, arguments: str = "") -> str:
    try:
        query.compile(f":{name}{arguments}")
    except ValueError:
        raise ValueError(
            f':{name}{arguments} is not a pseudo-class. If the colon is part of a name, write it as "\\:"'
        ) from None
    return f":{name}{arguments}"


def _as_css(compiled: Query, scope: str, may_lead: str) -> str | None:
    """`compiled` as plain CSS, if it has no filters and starts only with combinators in `may_lead`."""
    texts = []
    for chain in compiled.chains:
        lead = chain[0].combinator
        if not lead or lead not in may_lead or any(step.filters for step in chain):
            return None
        texts.append(
            (scope if lead != " " else "") + " ".join(f"{step.combinator} {step.css}" for step in chain)
        )
    return ",".join(texts)
