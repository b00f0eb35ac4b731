"""A page as nested boxes, each with the text that is directly in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import or_

from turbohtml import CData, Element, Text

from getgo.dom.content.roles import ROLE_OF_TAG, ROLES, roles, roles_in
from getgo.dom.markdown.links import is_permalink
from getgo.dom.text import BLOCKS, UNSEEN, collapse, is_hidden, visible_text

_UNREAD = UNSEEN | {"svg", "select", "textarea", "video", "audio", "canvas", "rp", "rt", "annotation"}
ASIDES = frozenset({"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "mw-editsection"})
"""An inline element of these classes is there only for a screen reader, or to be clicked."""
_MAY_BE_ASIDE = re.compile("|".join(ASIDES)).search
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})

# Stands for a <br>. It counts as white space.
_LINE_BREAK = "\x1e"
_BOXES = (BLOCKS | {"noscript"}) - {"br"} - _UNREAD
# The ids of these are made from their words, so that `id="cookies"` is a topic and not a role.
_ANCHORED = HEADINGS | {"dt", "p", "li", "tr", "td"}
_RUNNING = {"p", "pre", "dt"}
_MENUS = roles("nav navigation footer bottom side popup social")
_TEASERS = roles("side related footer popup social promo comment")
_SKIPPABLE = _MENUS | _TEASERS | ROLES["noscript"]
_MUCH_PROSE = 1000
_LONGEST_NOTICE = 300
_NOTE = re.compile("note|admonition|callout")
# Most elements have none of these, and one search is cheaper than asking each.
_MARKED = (
    "[id], [role], [itemprop], [hidden], [aria-hidden=true], [style*=none], [style*=hidden], [href^='#']"
)
_HIDDEN, _POPUP, _COMMENT = ROLES["hidden"], ROLES["popup"], ROLES["comment"]
# Below this an element is read whole, since Python recurses only so far.
_DEEPEST = 400


class Box:
    """A block element. Sizes are in bytes, since a Chinese character says as much as three Latin ones."""

    __slots__ = """element tag parent named first_class kind roles look lead text size linked total
        total_linked texts pictures repeated chance mass kept held""".split()  # noqa: SIM905

    def __init__(self, element: Element, tag: str, parent: Box | None, named: int, first_class: str) -> None:
        self.element, self.tag, self.parent = element, tag, parent
        self.named = named
        """The roles that its own names give it, and those of inline elements around it."""
        self.first_class = first_class
        self.kind: int = hash((parent and parent.kind, tag, first_class))
        """The same for boxes that one template made, such as a thread's posts."""
        self.roles = self.look = 0
        """Its roles, with those of the boxes around it; and those with what its own text looks like."""
        self.lead = 0
        """The roles of the inline elements that its text starts in."""
        self.text = ""
        """Its first run, with white space collapsed."""
        self.size = self.linked = 0
        """The size of its own text, and of the part that is in links."""
        self.total = self.total_linked = self.texts = self.pictures = self.repeated = 0
        """Sums over itself and all inside it. Text is `repeated` if an earlier box has the same."""
        self.chance = self.mass = 0.0
        """The chance that its text is content, and the expected size of the content in it."""
        self.kept = False
        self.held = 0
        """The size of the kept text in it."""

    def lineage(self) -> Iterator[Box]:
        """This box and those around it, from the inside out."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


class Layout:
    """`boxes` are in page order, and so are `runs`, the pieces of text that lie between their edges."""

    def __init__(self, root: Element, skips_menus: bool, is_article: bool = False) -> None:
        self._skips_menus, self._is_article = skips_menus, is_article
        self._has_main = root.select_one("main") is not None
        self._prose = 0
        """The size of the long paragraphs so far. What looks like a teaser after many of them is one."""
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
        first_class = ""
        if classes := element.attr("class"):
            own, first_class = _read_classes(classes)
            named |= own
            if tag == "aside" and _NOTE.search(classes):
                tag = "div"
        if tag in ROLE_OF_TAG:
            named |= ROLE_OF_TAG[tag]
        if element in self._marked:
            named |= _other_roles(element, bool(classes))
        self.boxes.append(box := Box(element, tag, parent, named, first_class))
        if named & _SKIPPABLE and self._skips(box):
            return
        self._read(element, box, 0, in_link, depth)
        if self._pieces:
            self._end_run(box)
        if size := box.size:
            box.texts += 1
            box.total += size
            if size > 150 and tag == "p":
                self._prose += size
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

    def _skips(self, box: Box) -> bool:
        """Menus and teasers are half of a page, so it saves much time to leave the plainest empty."""
        element, named = box.element, box.named
        if box.parent and self._is_never_content(box, box.parent):
            return True
        if self._is_article and self._prose > _MUCH_PROSE and named & _TEASERS:
            return _is_only_links(element, 400 if named & _COMMENT else 150, "h1, pre, main, table")
        if self._skips_menus and named & _MENUS:
            # A class may be that of a whole layout, as `nav-open` is, so it is trusted less than a tag.
            others = "" if box.tag in ("nav", "footer") else ", p, article, tr + tr + tr"
            return _is_only_links(element, 50, "h1, pre, main" + others)
        return False

    def _is_never_content(self, box: Box, parent: Box) -> bool:
        """True for the page's own footer, a notice that it needs scripts, and a dialog that lies over it."""
        element = box.element
        if box.tag == "footer":
            return not (element.closest("article, main, blockquote") or element.select_one("h1, main, pre"))
        if box.tag == "noscript":
            return len(element.text.strip()) < _LONGEST_NOTICE and not element.select_one("h1")
        if box.named & _POPUP and parent.tag == "body":
            return self._has_main and not element.select_one("h1, main, article")
        return False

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
                            box.linked += len(text.strip()) if text.isascii() else _size(text.strip())
            elif (tag := child.tag) in _BOXES and depth <= _DEEPEST:
                if pieces:
                    self._end_run(box)
                if len(child):
                    self._read_box(child, tag, box, named, in_link, depth + 2)
            elif not len(child):
                if tag == "br":
                    pieces.append(_LINE_BREAK)
                elif tag == "img":
                    box.pictures += 1
            elif tag in _UNREAD or (tag == "a" and child in self._marked and _is_mark(child)):
                continue
            elif depth > _DEEPEST:
                pieces.append(f" {visible_text(child, False)} ")
            else:
                own = ROLE_OF_TAG.get(tag, 0)
                if classes := child.attr("class"):
                    if _MAY_BE_ASIDE(classes) and not ASIDES.isdisjoint(classes.split()):
                        continue
                    # Within a run of text, no role counts.
                    if not pieces:
                        own |= _read_classes(classes)[0]
                if pieces and box.tag not in _RUNNING and _is_new_phrase(pieces[-1], child):
                    pieces.append(" ")
                    self.set_apart.append(child)
                self._read(child, box, named | own, in_link or tag == "a", depth + 1)

    def _end_run(self, box: Box) -> None:
        run = "".join(self._pieces)
        self._pieces.clear()
        text = run.strip()
        # Only the plain space is printable, so most prose need not be split into words.
        if "  " in text or not text.isprintable():
            text = " ".join(text.split())
        if text:
            if box.tag == "pre" or (box.parent and box.parent.tag == "pre"):
                shown = run.replace(_LINE_BREAK, "\n").strip("\n").rstrip()
            elif _LINE_BREAK in run:
                shown = "\n".join(filter(None, map(collapse, run.split(_LINE_BREAK))))
            else:
                shown = text
            self.runs.append((box, shown))
            box.size += (size := len(text) if text.isascii() else _size(text))
            if text in self._seen:
                box.repeated += size
            self._seen.add(text)
            box.text = box.text or text


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


@lru_cache(maxsize=4096)
def _read_classes(classes: str) -> tuple[int, str]:
    """Their roles, and the first without any number."""
    names = classes.split() or [""]
    return reduce(or_, map(roles_in, names)), names[0].rstrip("0123456789")


def _is_mark(link: Element) -> bool:
    return (link.attr("href") or "")[:1] == "#" and is_permalink(link)


def _other_roles(element: Element, has_class: bool) -> int:
    attr, tag = element.attr, element.tag
    found = _HIDDEN if attr("aria-hidden") == "true" or is_hidden(element) else 0
    is_anchor = tag in _ANCHORED or (tag == "section" and not has_class)
    for name in (attr("role"), attr("itemprop"), None if is_anchor else attr("id")):
        if name:
            found |= roles_in(name)
    return found


def _is_only_links(element: Element, most: int, content: str) -> bool:
    """True if it has fewer than `most` characters for each link, and no match of `content`."""
    links = len(element.select("a"))
    if links < 2 or element.select_one(content):
        return False
    text = element.text
    return len(text) - text.count(" ") - text.count("\t") < most * links


def _is_new_phrase(before: str, element: Element) -> bool:
    """True for an element that touches another, and that only a style sheet sets apart: `Ann Lee|Editor`."""
    if len(before) < 2 or not before[-1].isalnum() or type(element.previous_sibling) is not Element:
        return False
    return (
        element.tag in ("a", "span", "time", "label")
        and element.text[:1].isupper()
        and not element.closest("pre, code")
    )
