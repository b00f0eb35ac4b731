"""Rules that keep the content whole, where a choice made box by box would leave holes in it."""

import re
from itertools import pairwise, takewhile

from getgo.dom.content.head import Head
from getgo.dom.content.layout import HEADINGS, Box
from getgo.dom.content.roles import ROLES, roles

FURNITURE = roles(
    "nav navigation footer bottom side comment social related promo popup byline control form noscript"
)
_MENUS = roles("nav navigation")
_CONTENTS = ROLES["contents"]
# In a manual, an aside is a note and a signature is a function's, unless they are mostly links.
_HARMLESS = roles("side byline related")
_PROSE = HEADINGS | {"p", "pre", "dt", "dd"}
_UNITS = {"table", "pre", "ul", "ol", "dl"}
_NO_MANUAL = re.compile("blogposting|news|product|forum|qapage")
_MANUAL_MAKER = re.compile("(?i)wiki|doc|sphinx|book|doxygen|vitepress|starlight|antora|texi")
_OF_MANUALS = "pre, code, .mw-editsection, .headerlink"
_OF_MAGAZINES = roles("comment promo popup review product")


def kept_sizes(boxes: list[Box]) -> dict[Box, int]:
    """How much kept text each box holds."""
    sizes = dict.fromkeys(boxes, 0)
    for box in reversed(boxes):
        if box.kept:
            sizes[box] += box.size
        if box.parent:
            sizes[box.parent] += sizes[box]
    return sizes


def make_whole(boxes: list[Box], texts: list[Box], headline: Box | None, head: Head) -> Box:
    """Take out menus and fill holes. Gives the core: the smallest box with nearly all of the content.

    A table, a list or a block of code is kept whole if much of it is, and so is the core of a manual's page.
    """
    held = kept_sizes(boxes)
    whole, is_manual = held[boxes[0]], _is_manual(boxes, head)
    core = [box for box in boxes if held[box] >= 0.98 * whole][-1]
    if is_manual and headline:
        around = set(headline.lineage())
        core = next(box for box in core.lineage() if box in around)
    own_styles = {box.style for box in boxes if held[box] * 2 > box.total and box.style[1]}
    # Between a headline and the first paragraph stand tabs and tools.
    opening = takewhile(lambda box: not box.kept or box is headline, texts)
    loose = (box for box in opening if box.tag == "div" and not box.roles & roles("table list caption"))
    tools = {box for box in loose if box.linked * 2 > box.size or box.size < 40}

    def is_furniture(box: Box) -> bool:
        if not box.named & FURNITURE or held[box] * 2 > box.total or box.style in own_styles:
            return False
        if box.named & FURNITURE & ~_HARMLESS:
            return box.tag not in _PROSE or box.linked > 0
        return box.tag not in _PROSE and box.total_linked * 2 > box.total

    menus, inside, filled = set(), set(), set()
    for box in boxes:
        parent = box.parent
        if parent in menus or (
            box.named & (_MENUS | _CONTENTS) and held[box] < 0.8 * whole and _is_menu(box)
        ):
            menus.add(box)
            box.kept = False
        elif box is core or (parent in inside and not is_furniture(box)):
            inside.add(box)
            if parent in filled or ((is_manual or box.tag in _UNITS) and held[box] > 0.4 * box.total):
                filled.add(box)
                box.kept = box not in tools
    for box, following in reversed(list(pairwise(texts))):
        if (
            following.kept
            and box in inside
            and (box.tag == "pre" or (box.tag in HEADINGS - {"h1"} and not box.linked))
        ):
            box.kept = True
    return core


def _is_manual(boxes: list[Box], head: Head) -> bool:
    """True for a page of a manual or a wiki, or any other where all between the menus is content."""
    if _NO_MANUAL.search(head.types):
        return False
    if _MANUAL_MAKER.search(head.meta.get("generator", "")):
        return True
    if len(boxes[0].element.select(_OF_MANUALS)) >= 2:
        return "article:published_time" not in head.meta
    return not head.types.strip() and not any(box.named & _OF_MAGAZINES for box in boxes if box.total)


def _is_menu(box: Box) -> bool:
    """True for a few words at a time with links among them, and for a table of this page's own contents."""
    is_links = box.total_linked * 2 > box.total
    if box.named & _MENUS:
        return is_links or (box.total_linked > 0 and box.total < 50 * box.texts)
    link = box.element.select_one("a[href]")
    return is_links and link is not None and "#" in (link.attr("href") or "")
