"""Which boxes are the main content."""

import re

from getgo.dom.content.outline import Box

_FURNITURE = re.compile(
    r"nav|menu|footer|sidebar|aside|cookie|share|social|related|breadcrumb|comments|banner"
)


def choose(boxes: list[Box]) -> None:
    """Keep the box with the most prose and the least else, less the furniture in it."""
    furniture: set[Box | None] = set()
    prose = boxes[0].total - boxes[0].total_linked
    for box in boxes[1:]:
        names = f"{box.element.tag} {box.element.attr('class')} {box.element.attr('role')}".lower()
        is_small = box.total - box.total_linked < prose / 2
        if box.parent in furniture or (is_small and _FURNITURE.search(names)):
            furniture.add(box)
    worth = dict.fromkeys(boxes, 0.0)
    for box in reversed(boxes):
        worth[box] += -box.size / 2 if box in furniture else box.size - 1.5 * box.linked
        if box.parent:
            worth[box.parent] += worth[box]
    best = max(boxes, key=worth.__getitem__)
    for box in boxes:
        box.kept = box is best or bool(box.parent and box.parent.kept and box not in furniture)
