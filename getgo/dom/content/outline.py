"""A page as nested boxes, each with the text that is directly in it."""

from __future__ import annotations

from turbohtml import CData, Element, Text

from getgo.dom.text import BLOCKS, UNSEEN

UNREAD = UNSEEN | {"svg", "select", "textarea", "button", "video", "audio", "canvas", "rp", "annotation"}
_BOXES = BLOCKS - {"br"}


class Box:
    """A block element. `size` and `linked` measure its own text, and the totals that of all inside it."""

    __slots__ = ("element", "kept", "linked", "parent", "size", "total", "total_linked")

    def __init__(self, element: Element, parent: Box | None) -> None:
        self.element = element
        self.parent = parent
        self.size = self.linked = self.total = self.total_linked = 0
        self.kept = False


def boxes_of(root: Element) -> tuple[list[Box], list[tuple[Box, str]]]:
    """The boxes in page order, and each run of text with its box."""
    boxes, runs = [box := Box(root, None)], []
    pieces: list[str] = []

    def end_run() -> None:
        if text := " ".join("".join(pieces).split()):
            runs.append((box, text))
            box.size += len(text)
        pieces.clear()

    stack = [(iter(root), box, False)]
    while stack:
        children, box, in_link = stack[-1]
        for child in children:
            if type(child) is Text or type(child) is CData:
                pieces.append(child.data)
                box.linked += len(child.data.strip()) if in_link else 0
            elif type(child) is Element and (tag := child.tag) not in UNREAD:
                if tag in BLOCKS:
                    end_run()
                if tag in _BOXES:
                    boxes.append(Box(child, box))
                stack.append((iter(child), boxes[-1] if tag in _BOXES else box, in_link or tag == "a"))
                break
        else:
            stack.pop()
            if not stack or stack[-1][1] is not box:
                end_run()
    for box in reversed(boxes):
        box.total += box.size
        box.total_linked += box.linked
        if box.parent:
            box.parent.total += box.total
            box.parent.total_linked += box.total_linked
    return boxes, runs
