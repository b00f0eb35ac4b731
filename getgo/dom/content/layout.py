"""A page as nested boxes, each with the text that is directly in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import CData, Element, Text

from getgo.dom.content.roles import ROLE_OF_TAG, ROLES, roles, roles_in
from getgo.dom.markdown.links import is_permalink
from getgo.dom.text import BLOCKS, UNSEEN, collapse, is_hidden, visible_text

_UNREAD = UNSEEN | {"svg", "select", "textarea", "video", "audio", "canvas", "rp", "rt", "annotation"}
ASIDES = frozenset({"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "mw-editsection"})
"""An inline element of these classes is there only for a screen reader, or to be clicked."""
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})

# Stands for a <br>. It counts as white space.
_LINE_BREAK = "\x1e"
_BOXES = (BLOCKS | {"noscript"}) - {"br"}
# The ids of these are made from their words, so that `id="cookies"` is a topic and not a role.
_ANCHORED = HEADINGS | {"dt", "p", "li", "tr", "td"}
_RUNNING = {"p", "pre", "dt"}
_MENUS = roles("nav footer popup social")
_MENU_TAGS = {"nav", "footer", "aside"}
_NOTE = re.compile("note|admonition|callout")
# Most elements have none of these, and one search is cheaper than asking each.
_MARKED = "[id], [role], [itemprop], [hidden], [aria-hidden=true], [style*=none], [style*=hidden]"
_HIDDEN = ROLES["hidden"]
# Below this an element is read whole, since Python recurses only so far.
_DEEPEST = 400


class Box:
    """A block element. Sizes are in bytes, since a Chinese character says as much as three Latin ones."""

    roles = 0
    """Its roles, with those of the boxes around it."""
    lead = 0
    """The roles of the inline elements that its text starts in."""
    text = ""
    """Its first run, with white space collapsed."""
    size = linked = 0
    """The size of its own text, and of the part that is in links."""
    look = 0
    clues: tuple[float, ...] = ()
    chance = mass = 0.0
    """The chance that its text is content, and the expected size of the content in it."""
    kept = False
    held = 0
    """The size of the kept text in it."""

    def __init__(self, element: Element, tag: str, parent: Box | None, named: int, first_class: str) -> None:
        self.element, self.tag, self.parent = element, tag, parent
        self.named = named
        """The roles that its own names give it, and those of inline elements around it."""
        self.first_class = first_class
        self.kind: int = hash((parent and parent.kind, tag, first_class))
        """The same for boxes that one template made, such as a thread's posts."""
        self.total = self.total_linked = self.texts = self.pictures = self.repeated = 0
        """Sums over itself and all inside it. Text is `repeated` if an earlier box has the same."""

    def lineage(self) -> Iterator[Box]:
        """This box and those around it, from the inside out."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


class Layout:
    """`boxes` are in page order, and so are `runs`, the pieces of text that lie between their edges."""

    def __init__(self, root: Element, skips_menus: bool) -> None:
        """Menus are half of a page's elements, so it saves much time to leave the plainest ones empty."""
        self._skips_menus = skips_menus
        self._marked = set(root.select(_MARKED))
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
        classes = element.attr("class") or ""
        own, first_class, _ = _read_classes(classes)
        if tag == "aside" and _NOTE.search(classes):
            tag = "div"
        named |= own | ROLE_OF_TAG.get(tag, 0)
        if element in self._marked:
            named |= _other_roles(element, bool(classes))
        self.boxes.append(box := Box(element, tag, parent, named, first_class))
        if (named & _MENUS or tag in _MENU_TAGS) and self._skips_menus and _is_only_links(element):
            return
        self._read(element, box, 0, in_link, depth)
        if self._pieces:
            self._end_run(box)
        if size := box.size:
            box.texts += 1
            box.total += size
            if box.linked:
                box.linked = min(box.linked, size)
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
            if type(child) is not Element:
                if type(child) is Text or type(child) is CData:
                    text = child.data
                    if pieces or not text.isspace():
                        if named and not (pieces or box.size):
                            box.lead = named
                        pieces.append(text)
                        if in_link:
                            box.linked += _size(text.strip())
            elif (tag := child.tag) in _UNREAD:
                continue
            elif depth > _DEEPEST:
                pieces.append(f" {visible_text(child, False)} ")
            elif tag in _BOXES:
                if pieces:
                    self._end_run(box)
                if len(child):
                    self._read_box(child, tag, box, named, in_link, depth + 2)
            elif tag == "br":
                pieces.append(_LINE_BREAK)
            elif tag == "img":
                box.pictures += 1
            elif tag != "a" or (child.attr("href") or "")[:1] != "#" or not is_permalink(child):
                own, _, is_aside = _read_classes(child.attr("class") or "")
                if is_aside:
                    continue
                own |= ROLE_OF_TAG.get(tag, 0)
                if pieces and box.tag not in _RUNNING and _is_new_phrase(pieces[-1], child):
                    pieces.append(" ")
                    self.set_apart.append(child)
                self._read(child, box, named | own, in_link or tag == "a", depth + 1)

    def _end_run(self, box: Box) -> None:
        run = "".join(self._pieces)
        self._pieces.clear()
        if text := " ".join(run.split()):
            if box.tag == "pre" or (box.parent and box.parent.tag == "pre"):
                shown = run.replace(_LINE_BREAK, "\n").strip("\n").rstrip()
            elif _LINE_BREAK in run:
                shown = "\n".join(filter(None, map(collapse, run.split(_LINE_BREAK))))
            else:
                shown = text
            self.runs.append((box, shown))
            box.size += (size := _size(text))
            if text in self._seen:
                box.repeated += size
            self._seen.add(text)
            box.text = box.text or text


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


@lru_cache(maxsize=4096)
def _read_classes(classes: str) -> tuple[int, str, bool]:
    """Their roles, the first without any number, and whether one is among `ASIDES`."""
    names = classes.split() or [""]
    found = 0
    for name in names:
        found |= roles_in(name)
    return found, names[0].rstrip("0123456789"), not ASIDES.isdisjoint(names)


def _other_roles(element: Element, has_class: bool) -> int:
    attr, tag = element.attr, element.tag
    found = _HIDDEN if attr("aria-hidden") == "true" or is_hidden(element) else 0
    is_anchor = tag in _ANCHORED or (tag == "section" and not has_class)
    for name in (attr("role"), attr("itemprop"), None if is_anchor else attr("id")):
        if name:
            found |= roles_in(name)
    return found


def _is_only_links(element: Element) -> bool:
    links = len(element.select("a"))
    # A class may be that of a whole layout, as `nav-open` is, so it is trusted less than a tag.
    content = "h1, pre, main" if element.tag in ("nav", "footer") else "h1, pre, main, p, article"
    if links < 3 or element.select_one(content):
        return False
    text = element.text
    return len(text) - text.count(" ") - text.count("\t") < 50 * links


def _is_new_phrase(before: str, element: Element) -> bool:
    """True for an element that touches another, and that only a style sheet sets apart: `Ann Lee|Editor`."""
    if len(before) < 2 or not before[-1].isalnum() or type(element.previous_sibling) is not Element:
        return False
    return (
        element.tag in ("a", "span", "time", "label")
        and element.text[:1].isupper()
        and not element.closest("pre, code")
    )
