"""Why a selector found nothing."""

from difflib import get_close_matches
from itertools import pairwise

from turbohtml import Document as Tree
from turbohtml import Element

from getgo.dom.document import Document
from getgo.dom.select.jquery import Piece, pieces_of, split_list
from getgo.dom.select.selectors import select
from getgo.dom.unbuilt import advice_for, unbuilt
from getgo.report import quantity

_MOST_COMPARED = 3000


def explain(selector: str, scope: Element | Tree, document: Document) -> str:
    """Sentences that name the step of `selector` that failed, and similar names in the page."""
    if found := select(selector, scope, document):
        return f"It matches {quantity(len(found), 'element')}."
    sentences = [_explain_chain(chain, scope, document) for chain in split_list(pieces_of(selector))[:3]]
    if not (document.xml or document.has_routes):
        sentences.append(advice_for(unbuilt(document.tree)))
    return " ".join(sentences).rstrip()


def _explain_chain(chain: list[tuple[str, list[Piece]]], scope: Element | Tree, document: Document) -> str:
    reached, count = "", 0
    for combinator, pieces in chain:
        step = f"{combinator} {''.join(piece.source for piece in pieces)}".strip()
        attempt = f"{reached} {step}".strip()
        # From inside a page, the first steps may match the node itself or its ancestors.
        found = select(attempt, scope, document)
        if not found and pieces is not chain[-1][1] and isinstance(scope, Element):
            found = [
                e for e in select(attempt, document.tree, document) if e == scope or e in scope.ancestors
            ]
        if not found:
            failure = f"Nothing matches {step!r}."
            if reached:
                failure = f"{reached!r} matches {quantity(count, 'element')}, then {step!r} matches none."
            return " ".join([failure, *_hints(pieces, document)])
        reached, count = attempt, len(found)
    return ""


def _hints(pieces: list[Piece], document: Document) -> list[str]:
    hints = []
    for before, piece in pairwise([Piece("start", "", ""), *pieces]):
        if piece.kind == "HASH":
            ids = {name or "" for name in document.by_id}
            hints.append(_similar("ids", "#", piece.value, ids))
        elif piece.kind == "IDENT" and before.kind == ".":
            lists = {element.attr("class") or "" for element in document.tree.select("[class]")}
            hints.append(_similar("classes", ".", piece.value, set(" ".join(lists).split())))
        elif piece.kind == "IDENT" and before.kind == "start" and document.xml:
            tags = {element.tag.replace(":", "|") for element in document.tree.iter_elements()}
            hints.append(_similar("names", "", piece.value, tags))
        elif piece.value == "tr" and before.kind == "start" and document.tree.select_one("tbody > tr"):
            hints.append("As in a browser, rows are inside a tbody.")
    return [hint for hint in hints if hint]


def _similar(kind: str, mark: str, name: str, present: set[str]) -> str:
    if name in present:
        return f"The page has {mark}{name} elsewhere."
    names = sorted(present, key=lambda other: (abs(len(other) - len(name)), other))[:_MOST_COMPARED]
    containing = [other for other in names if len(name) > 2 and name.lower() in other.lower()]
    close = list(dict.fromkeys([*get_close_matches(name, names), *containing]))[:3]
    # A page's names may hold control characters, which must not reach a terminal.
    shown = ", ".join(mark + repr(other[:60])[1:-1] for other in close)
    return f"Similar {kind} in the page: {shown}." if close else ""
