"""The chosen boxes as plain text, and as a copy that is a document of its own."""

from collections.abc import Container
from copy import deepcopy

import turbohtml
from turbohtml import Element, Text

from getgo.dom.content.choose import Choice
from getgo.dom.content.layout import ASIDES, Box
from getgo.dom.content.roles import FURNITURE, ROLES, roles
from getgo.dom.content.whole import sum_kept
from getgo.dom.document import Document

_CLUTTER = ", ".join(
    [
        "head",
        "script:not([type^='math/tex'])",
        "style",
        "select",
        "input:not([type=checkbox])",
        "textarea",
        *(f".{each}" for each in ASIDES),
    ]
)
_NO_FIGURE = FURNITURE | roles("top header hidden")
_CELLS = ("td", "th")


def plain_text(choice: Choice) -> str:
    """A line for each paragraph or row, with tabs between cells. Code keeps its white space."""
    pieces: list[str] = []
    last: Box | None = None
    for box, run in choice.runs:
        if box.kept:
            in_row = last and box.tag in _CELLS and last.tag in _CELLS and box.parent is last.parent
            pieces.append("\t" if in_row else "\n")
            pieces.append(run)
            last = box
    return "".join(pieces[1:])


def excerpt_of(choice: Choice, document: Document) -> tuple[Element, Document]:
    """A `<body>` with the kept boxes, the headline, and the pictures that stand among them."""
    excerpt = Document(turbohtml.parse(""), document.url, document.encoding)
    excerpt.base, excerpt.has_routes, excerpt.source = document.base, document.has_routes, document.source
    body, root = excerpt.root.select("body")[0], choice.boxes[0]
    shown = _shown(choice)
    holders: set[Box | None] = {root, *shown}
    for box in reversed(choice.boxes):
        if box in holders:
            holders.add(box.parent)
    copy = deepcopy(root.element)
    twins = dict(zip(root.element.iter_elements(None, True), copy.iter_elements(None, True), strict=True))
    boxes = {twins[box.element]: box for box in choice.boxes if box.parent in holders}
    for element in choice.set_apart:
        twins[element].insert_before(Text(" "))
    for twin, box in boxes.items():
        if box in holders:
            if box not in shown:
                _drop_own_content(twin, boxes)
        elif box.tag in _CELLS:
            twin.clear()
        else:
            twin.extract()
    body.append(copy)
    body.remove(_CLUTTER).strip_tags(":scope :is(html, body)")
    for element in body.select("li, h1, h2, h3, h4, h5, h6"):
        if not element.text.strip() and element.select_one("img") is None:
            element.extract()
    if lang := root.element.attr("lang"):
        body.attrs["lang"] = lang
    return body, excerpt


def _shown(choice: Choice) -> set[Box]:
    """In the core, a picture with or without a caption goes with the text around it."""
    sum_kept(choice.boxes)
    shown = {box for box in choice.boxes if box.kept or box is choice.headline}
    inside: set[Box | None] = set()
    figures: set[Box] = set()
    for box in choice.boxes:
        parent = box.parent
        if box is choice.core or (parent in inside and box.held):
            inside.add(box)
            if not box.size:
                shown.add(box)
        elif parent and not box.named & _NO_FIGURE:
            has_caption = box.pictures and box.named & ROLES["caption"] and box.total_linked * 2 < box.total
            is_among_text = parent in inside and parent.held * 2 >= parent.total
            if parent in figures or (is_among_text and (has_caption or not box.total)):
                figures.add(box)
    return shown | figures


def _drop_own_content(element: Element, boxes: Container[Element]) -> None:
    """Empty the element of all but the boxes in it."""
    stack = [element]
    while stack:
        for child in list(stack.pop()):
            if not isinstance(child, Element) or child.tag in ("img", "br", "hr"):
                child.extract()
            elif child not in boxes:
                stack.append(child)
