"""A page as nested boxes, each with the text that is directly in it."""

from __future__ import annotations

from collections.abc import Iterator

from turbohtml import CData, Element, Text

from getgo.dom.content.roles import ROLE_OF_TAG, ROLES, roles_in
from getgo.dom.markdown.links import is_permalink
from getgo.dom.text import BLOCKS, UNSEEN, is_hidden, visible_text

_UNREAD = UNSEEN | {"svg", "select", "textarea", "video", "audio", "canvas", "rp", "rt", "annotation"}
ASIDES = frozenset({"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "mw-editsection"})
"""An inline element of these classes is there only for a screen reader, or to be clicked."""
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
LINE_BREAK = "\x1e"
"""Stands for a `<br>` in a run. It counts as white space."""

_BOXES = (BLOCKS | {"noscript"}) - {"br"}
# The ids of these are made from their words, so that `id="cookies"` is a topic and not a role.
_ANCHORED = HEADINGS | {"dt", "p", "li", "tr", "td"}
_RUNNING = {"p", "pre", "dt"}
_HIDDEN = ROLES["hidden"]
# Below this an element is read whole, since Python recurses only so far.
_DEEPEST = 400


class Box:
    """A block element. Sizes are in bytes, since a Chinese character says as much as three Latin ones."""

    __slots__ = (
        "chance",
        "element",
        "kept",
        "kind",
        "lead",
        "linked",
        "mass",
        "named",
        "parent",
        "pictures",
        "repeated",
        "roles",
        "size",
        "style",
        "tag",
        "text",
        "texts",
        "total",
        "total_linked",
    )  # fmt: skip

    def __init__(self, element: Element, tag: str, parent: Box | None, named: int, classes: str) -> None:
        self.element, self.tag, self.parent = element, tag, parent
        self.style = tag, classes.partition(" ")[0].rstrip("0123456789")
        self.kind: int = hash((parent and parent.kind, self.style))
        """The same for boxes that one template made, such as a thread's posts."""
        self.named = named
        """The roles that its own names give it, and those of inline elements around it."""
        self.lead = 0
        """The roles of the inline elements that its text starts in."""
        self.text = ""
        """Its first run, with white space collapsed."""
        self.size = self.linked = 0
        """The size of its own text, and of the part that is in links."""
        self.total = self.total_linked = self.texts = self.pictures = self.repeated = 0
        """Sums over itself and all inside it. Text is `repeated` if an earlier box has the same."""
        self.roles = 0
        """Its roles, with those of the boxes around it."""
        self.chance = self.mass = 0.0
        self.kept = False

    def lineage(self) -> Iterator[Box]:
        """This box and those around it, from the inside out."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


class Layout:
    """`boxes` are in page order, and so are `runs`, the pieces of text that lie between their edges."""

    def __init__(self, root: Element) -> None:
        self.boxes: list[Box] = []
        self.runs: list[tuple[Box, str]] = []
        self.set_apart: list[Element] = []
        """The inline elements before which a space was added."""
        self._pieces: list[str] = []
        self._seen: set[str] = set()
        self._read_box(root, root.tag, None, 0, False, 0)

    def _read_box(
        self, element: Element, tag: str, parent: Box | None, named: int, in_link: bool, depth: int
    ) -> None:
        named |= ROLE_OF_TAG.get(tag, 0)
        classes = ""
        if attributes := element.attrs:
            classes = element.attr("class") or ""
            for name in attributes:
                if name in ("class", "role", "itemprop") or (
                    name == "id" and tag not in _ANCHORED and (classes or tag != "section")
                ):
                    named |= roles_in(element.attr(name) or "")
                elif (name in ("hidden", "style") and is_hidden(element)) or (
                    name == "aria-hidden" and element.attr(name) == "true"
                ):
                    named |= _HIDDEN
        self.boxes.append(box := Box(element, tag, parent, named, classes))
        self._read(element, box, 0, in_link, depth)
        if self._pieces:
            self._end_run(box)
        if box.size:
            box.linked = min(box.linked, box.size)
            box.texts += 1
            box.total += box.size
            box.total_linked += box.linked
        if parent:
            parent.pictures += box.pictures
            if box.total:
                parent.total += box.total
                parent.total_linked += box.total_linked
                parent.texts += box.texts
                parent.repeated += box.repeated

    def _read(self, element: Element, box: Box, named: int, in_link: bool, depth: int) -> None:
        """`named` are the roles of the inline elements between `box` and here."""
        pieces = self._pieces
        for child in element:
            if type(child) is Text or type(child) is CData:
                text = child.data
                if pieces or text.strip():
                    if not (pieces or box.size):
                        box.lead = named
                    pieces.append(text)
                    if in_link:
                        box.linked += len(text.strip().encode(errors="replace"))
            elif type(child) is not Element or (tag := child.tag) in _UNREAD:
                continue
            elif depth > _DEEPEST:
                pieces.append(f" {visible_text(child, False)} ")
            elif tag in _BOXES:
                if pieces:
                    self._end_run(box)
                self._read_box(child, tag, box, named, in_link, depth + 2)
            elif tag == "br":
                pieces.append(LINE_BREAK)
            elif tag == "img":
                box.pictures += 1
            elif tag != "a" or (child.attr("href") or "")[:1] != "#" or not is_permalink(child):
                own = ROLE_OF_TAG.get(tag, 0)
                if classes := child.attr("class"):
                    if not ASIDES.isdisjoint(classes.split()):
                        continue
                    own |= roles_in(classes)
                if pieces and box.tag not in _RUNNING and _is_new_phrase(pieces[-1], child):
                    pieces.append(" ")
                    self.set_apart.append(child)
                self._read(child, box, named | own, in_link or tag == "a", depth + 1)

    def _end_run(self, box: Box) -> None:
        run = "".join(self._pieces)
        self._pieces.clear()
        if text := " ".join(run.split()):
            self.runs.append((box, run))
            box.size += (size := len(text.encode(errors="replace")))
            box.repeated += size * (text in self._seen)
            self._seen.add(text)
            box.text = box.text or text


def _is_new_phrase(before: str, element: Element) -> bool:
    """True for an element that touches another, and that only a style sheet sets apart: `Ann Lee|Editor`."""
    if len(before) < 2 or not before[-1].isalnum() or type(element.previous_sibling) is not Element:
        return False
    return (
        element.tag in ("a", "span", "time", "label")
        and element.text[:1].isupper()
        and not element.closest("pre, code")
    )
