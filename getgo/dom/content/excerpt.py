"""A copy of the chosen boxes, as a document of its own."""

from copy import deepcopy

import turbohtml

from getgo.dom.content.outline import Box
from getgo.dom.document import Document


def excerpt_of(boxes: list[Box], document: Document) -> tuple[turbohtml.Element, Document]:
    top = next(box for box in boxes if box.kept).element
    copy = deepcopy(top)
    twins = dict(zip(top.iter_elements(), copy.iter_elements(), strict=True))
    for box in boxes:
        if not box.kept and box.parent and box.parent.kept:
            twins[box.element].extract()
    excerpt = Document(turbohtml.parse(""), document.url, document.encoding)
    excerpt.base = document.base
    excerpt.root.select("body")[0].append(copy)
    return copy, excerpt
